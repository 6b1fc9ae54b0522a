//! The checked, owned centres of the kernels, and their weights.

use std::f64::consts::GOLDEN_RATIO;
use std::ops::Range;
use std::sync::Arc;

use super::weights::Weights;
use crate::error::check_count;
use crate::numeric::log_sum_exp;
use crate::{Error, Result, parallel};

/// A pass over this many values is worth another thread.
const THREADED_VALUES: usize = 1 << 17;

/// The kernels' centres, called rows, and their weights. All values are finite, and at least one
/// weight is positive.
///
/// # Panics
///
/// A method that takes the index of a row or a column may panic if it is out of range.
#[derive(Debug)]
pub struct Sources {
    values: Vec<f64>,
    dimension: usize,
    /// `None` where all are 1.
    weights: Option<Weights>,
    /// The heaviest row's part of the total weight, which itself may overflow.
    largest_weight: f64,
    /// The least and greatest value of each column, among the rows of positive weight.
    ranges: Vec<(f64, f64)>,
}

#[allow(clippy::len_without_is_empty, reason = "there is at least one row")]
impl Sources {
    /// Copies rows of `dimension` values that follow one another. The weights are relative, and
    /// `None` makes them equal.
    ///
    /// # Errors
    ///
    /// If there are no rows, the sizes disagree, a value is not finite, a weight is negative or not
    /// finite, or all weights are 0.
    pub fn new(values: &[f64], dimension: usize, weights: Option<Arc<[f64]>>) -> Result<Self> {
        let len = values.len().div_ceil(dimension.max(1)).clamp(1, u32::MAX as usize);
        check_count("values", values.len(), len * dimension.max(1))?;
        check_count("columns", dimension, dimension.max(1))?;
        let weights = weights.map(|weights| Weights::new(weights, len)).transpose()?;
        let total =
            || weights.as_ref().map_or(len as f64, |weights| weights.relative_sum(|weight| weight));
        let threaded = values.len() > THREADED_VALUES;
        let (ranges, (values, largest_weight)) = parallel::join(
            threaded,
            || checked_ranges(values, dimension, with_zeros(&weights)),
            || (parallel::copy(threaded, values), total().recip()),
        );
        Ok(Self { values, dimension, weights, largest_weight, ranges: ranges? })
    }

    /// The same from the logs of the weights, which are finite and have 0 as their largest. A log
    /// sum is then right even where only rows whose weights underflow are near.
    pub fn with_log_weights(values: &[f64], dimension: usize, logs: Arc<[f64]>) -> Result<Self> {
        let largest = logs.iter().copied().fold(f64::MIN, f64::max);
        if let Some(&value) = logs.iter().find(|log| !log.is_finite() || largest != 0.0) {
            return Err(Error::OutOfRange { what: "log weight", value });
        }
        let nearest = logs.iter().map(|log| log.exp().max(0f64.next_up())).collect();
        let mut sources = Self::new(values, dimension, Some(nearest))?;
        if let Some(weights) = &mut sources.weights {
            weights.logs = weights.given.iter().any(|weight| !weight.is_normal()).then_some(logs);
        }
        Ok(sources)
    }

    /// The logs of the weights as given, if any weight underflows.
    pub fn given_log_weights(&self) -> Option<&Arc<[f64]>> {
        self.weights.as_ref()?.logs.as_ref()
    }

    /// The number of rows, including those of weight 0.
    pub fn len(&self) -> usize {
        self.values.len() / self.dimension
    }

    /// The number of columns.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// All rows, one after another.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// One row's coordinates.
    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.dimension..][..self.dimension]
    }

    /// These rows, one after another.
    pub fn select(&self, rows: &[usize]) -> Vec<f64> {
        select_rows(&self.values, self.dimension, rows)
    }

    /// The weights as they were given, before normalisation.
    #[inline]
    pub fn given_weights(&self) -> Option<&[f64]> {
        self.weights.as_ref().map(|weights| &*weights.given)
    }

    /// The weights, if any is 0.
    pub fn weights_with_zeros(&self) -> Option<&[f64]> {
        with_zeros(&self.weights)
    }

    /// The rows whose weight is positive.
    pub fn counted_rows(&self) -> impl Iterator<Item = usize> + Clone {
        self.counted_among(0..self.len())
    }

    /// Those of some rows whose weight is positive.
    pub(crate) fn counted_among(&self, rows: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        let weights = self.weights_with_zeros();
        rows.filter(move |&row| weights.is_none_or(|weights| weights[row] > 0.0))
    }

    /// The row's normalised weight: its part of the total. It can underflow where
    /// [`Self::log_weight`] does not.
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights.given[row] / weights.largest)
            * self.largest_weight
    }

    /// [`Self::weight`], but at least `2^-880`, so that the term of a row of positive weight does
    /// not underflow to 0.
    #[inline]
    pub fn raised_weight(&self, row: usize) -> f64 {
        self.weight(row).max(f64::from_bits((1023 - 880) << 52))
    }

    /// Writes the normalised weights of the rows from `first` on.
    #[inline(always)]
    pub fn write_weights(&self, first: usize, slots: &mut [f64]) {
        let Some(weights) = &self.weights else { return slots.fill(self.largest_weight) };
        for (slot, weight) in slots.iter_mut().zip(&weights.given[first..]) {
            *slot = weight / weights.largest * self.largest_weight;
        }
    }

    /// The log of the row's normalised weight.
    pub fn log_weight(&self, row: usize) -> f64 {
        let weight = self.weight(row);
        match &self.weights {
            Some(Weights { logs: Some(logs), .. }) => logs[row] - self.log_total_weight(),
            Some(weights) if !weight.is_normal() => {
                weights.given[row].ln() - self.log_total_weight()
            }
            _ => weight.ln(),
        }
    }

    /// `log(1 - w)` for the row's normalised weight `w`, without cancellation.
    pub fn log_weight_without(&self, row: usize) -> f64 {
        let weight = self.weight(row);
        if weight <= 0.75 {
            return (-weight).ln_1p();
        }
        // 1 - weight would cancel. At most one row is this heavy.
        let others = self.counted_rows().filter(|&other| other != row);
        log_sum_exp(others.map(|other| self.log_weight(other)))
    }

    /// The log of the sum of the weights as they were given.
    pub fn log_total_weight(&self) -> f64 {
        self.weights.as_ref().map_or(0.0, |weights| weights.largest.ln()) - self.largest_weight.ln()
    }

    /// Kish's effective sample size, `(sum w)^2 / sum w^2`.
    pub fn effective_size(&self) -> f64 {
        let Some(weights) = &self.weights else { return self.len() as f64 };
        let total = weights.relative_sum(|weight| weight);
        total * (total / weights.relative_sum(|weight| weight * weight))
    }

    /// The least and greatest value of a column, among the rows of positive weight.
    pub fn range(&self, column: usize) -> (f64, f64) {
        self.ranges[column]
    }

    /// A fixed, stratified sample of up to `count` rows of positive weight. See [`probes`].
    pub fn probes(&self, count: usize) -> impl Iterator<Item = usize> {
        let counted = self.weights_with_zeros().map(|_| Vec::from_iter(self.counted_rows()));
        let len = counted.as_ref().map_or(self.len(), Vec::len);
        probes(len, count).map(move |at| counted.as_ref().map_or(at, |rows| rows[at]))
    }

    /// The largest [`Self::weight`].
    pub fn largest_weight(&self) -> f64 {
        self.largest_weight
    }
}

/// A fixed, stratified sample of up to `count` indexes below `len`: one from each of as many equal
/// spans. Its place in the span follows the golden ratio, so no period in the data lines up with
/// it.
pub fn probes(len: usize, count: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
    // The golden ratio's multiples, modulo 1, never fall into a cycle.
    let count = count.min(len);
    (0..count).map(move |at| {
        let (start, end) = (at * len / count, (at + 1) * len / count);
        start + ((at as f64 * GOLDEN_RATIO).fract() * (end - start) as f64) as usize
    })
}

/// Checks that all values are finite, and finds each column's range, in one pass.
fn checked_ranges(
    values: &[f64],
    dimension: usize,
    weights: Option<&[f64]>,
) -> Result<Vec<(f64, f64)>> {
    /// With no row to skip, narrow rows are taken several at a time to fill vector registers.
    const SLOTS: usize = 256;
    let width = if weights.is_some() { dimension } else { SLOTS.next_multiple_of(dimension) };
    let (mut least, mut greatest) = (vec![f64::MAX; width], vec![f64::MIN; width]);
    let mut finite = true;
    for (at, values) in values.chunks(width).enumerate() {
        finite &= are_finite(values);
        if weights.is_none_or(|weights| weights[at] > 0.0) {
            for ((least, greatest), &value) in least.iter_mut().zip(&mut greatest).zip(values) {
                *least = if value < *least { value } else { *least };
                *greatest = if value > *greatest { value } else { *greatest };
            }
        }
    }
    if !finite {
        return Err(first_not_finite(values, dimension));
    }
    let range = |column: usize| {
        let slots = (column..width).step_by(dimension);
        slots.fold((f64::MAX, f64::MIN), |(low, high), at| {
            (low.min(least[at]), high.max(greatest[at]))
        })
    };
    Ok((0..dimension).map(range).collect())
}

fn with_zeros(weights: &Option<Weights>) -> Option<&[f64]> {
    weights.as_ref().filter(|weights| weights.has_zeros).map(|weights| &*weights.given)
}

/// Some of the rows of a table that has `width` columns, one after another.
///
/// # Panics
///
/// If a row is out of range.
pub fn select_rows(values: &[f64], width: usize, rows: &[usize]) -> Vec<f64> {
    rows.iter().flat_map(|&row| &values[row * width..][..width]).copied().collect()
}

/// Checks rows of `dimension` values.
///
/// # Errors
///
/// [`Error::NotFinite`], for the first value that is not finite.
///
/// # Panics
///
/// If there is such a value and `dimension` is 0.
pub fn check_finite(values: &[f64], dimension: usize) -> Result<()> {
    let (first, second) = values.split_at(values.len() / 2);
    let threaded = values.len() > THREADED_VALUES;
    match parallel::join(threaded, || are_finite(first), || are_finite(second)) {
        (true, true) => Ok(()),
        _ => Err(first_not_finite(values, dimension)),
    }
}

/// With no early exit, this compiles to vector instructions.
fn are_finite(values: &[f64]) -> bool {
    values.iter().fold(true, |finite, value| finite & (value * 0.0 == 0.0))
}

fn first_not_finite(values: &[f64], dimension: usize) -> Error {
    let at = values.iter().take_while(|value| value.is_finite()).count();
    Error::NotFinite { row: at / dimension, column: at % dimension, value: values[at] }
}
