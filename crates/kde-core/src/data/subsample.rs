//! The one way in which a search chooses some of a sample's rows, and deals them into folds.
//!
//! The method is priority sampling (Duffield, Lund and Thorup, 2007). Each row draws `u` uniformly
//! from 0 to 1, and the rows with the highest priorities `w / u` are kept. With the next priority
//! as a threshold, a kept row has the weight `max(w, threshold)`, which makes every weighted sum
//! unbiased. Under equal weights this is simple random sampling without replacement.
//!
//! The random numbers have a fixed seed, and go to the rows in an [`order`] of their values.
//! So the same rows are chosen, in the same order, whatever the order of the table, the units of
//! its columns and weights, and its rows of weight 0.

use rand::distr::Open01;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::{Sample, order};

/// The size of a pilot subsample, which gives a first look at a column. It finds a quantile to
/// within about 1% of the weight.
pub(crate) const PILOT_ROWS: usize = 8192;

/// Above this many rows, sorting them would take longer than a search does. The random numbers then
/// go to the rows in the order given.
const MOST_SORTED_ROWS: usize = 100_000;

/// Some rows of positive weight, in a random order, that stand for a whole sample.
#[derive(Clone, Debug, PartialEq)]
pub struct Subsample {
    /// Their indexes in the sample.
    pub rows: Vec<usize>,
    /// The part of the sample's weight that each stands for. They sum to 1.
    pub weights: Vec<f64>,
    /// Whether they are all of its rows of positive weight.
    pub is_whole: bool,
}

impl Sample {
    /// A random subsample of `count` rows, or all of them if there are no more.
    ///
    /// ```
    /// use kde_core::data::Sample;
    ///
    /// let values = |rows: &[f64]| -> kde_core::Result<_> {
    ///     let sample = Sample::new(rows.into(), None)?;
    ///     Ok(sample.select(&sample.subsample(2).rows))
    /// };
    /// assert_eq!(values(&[1.0, 2.0, 3.0, 4.0])?, values(&[3.0, 1.0, 4.0, 2.0])?);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn subsample(&self, count: usize) -> Subsample {
        if self.counted_rows().nth(MOST_SORTED_ROWS).is_some() {
            return self.subsample_in_given_order(count);
        }
        self.draw(Some(self.sorted_rows.get_or_build(|| order::sorted_rows(self))), count)
    }

    /// Like [`subsample`](Self::subsample) but with no sort, for work whose result does not depend
    /// on which rows it gets.
    pub(crate) fn subsample_in_given_order(&self, count: usize) -> Subsample {
        let counted = self.weights_with_zeros().map(|_| Vec::from_iter(self.counted_rows()));
        self.draw(counted.as_deref(), count)
    }

    /// All rows, dealt at random into `count` folds. The rows of weight 0 are in the first.
    pub fn folds(&self, count: usize) -> Vec<Vec<usize>> {
        let (rows, count) = (self.subsample(usize::MAX).rows, count.max(1));
        let fold = |first| Vec::from_iter(rows.iter().copied().skip(first).step_by(count));
        let mut folds = Vec::from_iter((0..count).map(fold));
        let weights = self.weights_with_zeros().into_iter().flatten().enumerate();
        folds[0].extend(weights.filter(|&(_, &weight)| weight == 0.0).map(|(row, _)| row));
        folds
    }

    /// `order` lists the rows of positive weight. `None` stands for every row, in the order given.
    fn draw(&self, order: Option<&[usize]>, count: usize) -> Subsample {
        let (len, row) =
            (order.map_or(self.len(), <[_]>::len), |at| order.map_or(at, |all| all[at]));
        let (count, weight) = (count.clamp(1, len), |at| self.raised_weight(row(at)));
        let is_even = self.given_weights().is_none() || (1..len).all(|at| weight(at) == weight(0));
        let (positions, threshold) = if is_even {
            (rand::seq::index::sample(&mut internal_rng(0), len, count).into_vec(), 0.0)
        } else {
            let priorities = priorities((0..len).map(weight), 0);
            let threshold = threshold(&priorities, count).unwrap_or(0.0);
            let mut positions = Vec::from_iter((0..len).filter(|&at| priorities[at] > threshold));
            positions.sort_by(|&a, &b| priorities[b].total_cmp(&priorities[a]));
            (positions, threshold)
        };
        let weights = Vec::from_iter(positions.iter().map(|&at| weight(at).max(threshold)));
        let total = kde_engine::numeric::accurate_sum(weights.iter().copied());
        Subsample {
            rows: positions.into_iter().map(row).collect(),
            weights: weights.into_iter().map(|weight| weight / total).collect(),
            is_whole: count == len,
        }
    }
}

impl Subsample {
    /// Each row's index and weight.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone {
        self.rows.iter().copied().zip(self.weights.iter().copied())
    }

    /// Kish's effective sample size, `1 / sum w^2`.
    pub fn effective_size(&self) -> f64 {
        self.weights.iter().map(|weight| weight * weight).sum::<f64>().recip()
    }
}

/// Each row's priority: its weight divided by a uniform random number.
pub(crate) fn priorities(weights: impl Iterator<Item = f64>, seed: u64) -> Vec<f64> {
    let mut rng = internal_rng(seed);
    weights.map(|weight| weight / rng.sample::<f64, _>(Open01)).collect()
}

/// The highest priority that is left out when `count` are kept, if any is.
pub(crate) fn threshold(priorities: &[f64], count: usize) -> Option<f64> {
    let descending = |a: &f64, b: &f64| b.total_cmp(a);
    (priorities.len() > count)
        .then(|| *priorities.to_vec().select_nth_unstable_by(count, descending).1)
}

/// The generator with which a fit chooses among the rows. It is PCG64 on a stream of its own. If it
/// shared the stream of [`seeded_rng`](crate::seeded_rng), data simulated with that generator would
/// be correlated with the choice of its rows.
pub fn internal_rng(seed: u64) -> Pcg64 {
    /// The first 128 bits of the fraction of pi. Any constant would do.
    const STREAM: u128 = 0x243f_6a88_85a3_08d3_1319_8a2e_0370_7344;
    Pcg64::new(Pcg64::seed_from_u64(seed).random(), STREAM)
}
