//! The weights of some rows, and how much evidence a gain in likelihood on them is.

use kde_core::nalgebra::DVector;

/// The rows are dealt into this many blocks, which folds are made of. A chain's are contiguous.
pub(crate) const BLOCKS: u8 = 40;

#[derive(Clone)]
pub(crate) struct Weighting {
    /// They sum to 1.
    pub(crate) weights: DVector<f64>,
    /// For each row, the sum of the squared weights of the independent rows that it stands for.
    pub(crate) squares: DVector<f64>,
    pub(crate) blocks: Vec<u8>,
    pub(crate) is_chain: bool,
    /// Kish's effective sample size.
    pub(crate) size: f64,
    /// The least autocorrelation time of any gain.
    least_time: f64,
}

/// A gain in log likelihood and its standard error, in the nats of independent rows.
pub(crate) struct Gain {
    pub(crate) nats: f64,
    pub(crate) error: f64,
}

impl Weighting {
    /// From relative weights. With no squares, each row stands for itself.
    pub(crate) fn new(
        weights: DVector<f64>,
        squares: Option<DVector<f64>>,
        blocks: Vec<u8>,
        is_chain: bool,
    ) -> Self {
        let total = weights.sum();
        let weights = weights / total;
        let squares = squares.map_or_else(|| weights.map(|w| w * w), |all| all / total / total);
        Self { size: squares.sum().recip(), weights, squares, blocks, is_chain, least_time: 1.0 }
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let blocks = rows.iter().map(|&row| self.blocks[row]).collect();
        let squares = Some(self.squares.select_rows(rows));
        Self::new(self.weights.select_rows(rows), squares, blocks, self.is_chain)
    }

    /// The rows of all the parts in turn. A part weighs as much as its effective size.
    pub(crate) fn join<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let (mut weights, mut squares, mut blocks, mut is_chain) = (vec![], vec![], vec![], false);
        for part in parts {
            weights.extend(part.weights.iter().map(|weight| weight * part.size));
            squares.extend(part.squares.iter().map(|square| square * part.size * part.size));
            blocks.extend(&part.blocks);
            is_chain = part.is_chain;
        }
        Self::new(weights.into(), Some(squares.into()), blocks, is_chain)
    }

    /// The same, where every gain is taken to be at least as autocorrelated as these values.
    pub(crate) fn as_slow_as(&self, values: &DVector<f64>) -> Self {
        Self { least_time: self.moments(values)[2], ..self.clone() }
    }

    /// The total of each row's gain in log density. A chain's rows count for less, by the gains'
    /// autocorrelation time.
    pub(crate) fn gain(&self, gains: &DVector<f64>) -> Gain {
        let [mean, variance, time] = self.moments(gains);
        Gain { nats: self.size * mean / time, error: self.size * (variance / time).sqrt() }
    }

    /// The values' mean, its variance if they were independent, and their integrated
    /// autocorrelation time. That is estimated by batch means, with the blocks as the batches.
    fn moments(&self, values: &DVector<f64>) -> [f64; 3] {
        let mean = values.dot(&self.weights);
        let deviations = values.add_scalar(-mean);
        let variance = deviations.map(|x| x * x).dot(&self.squares);
        let mut batches = [0.0; BLOCKS as usize];
        if self.is_chain {
            let terms = deviations.iter().zip(&self.weights).zip(&self.blocks);
            terms.for_each(|((x, weight), &block)| batches[usize::from(block)] += x * weight);
        }
        let time = batches.iter().map(|sum| sum * sum).sum::<f64>() / variance;
        [mean, variance, time.max(self.least_time)]
    }
}
