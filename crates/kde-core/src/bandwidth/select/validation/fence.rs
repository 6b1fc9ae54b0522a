//! Keeps a column's outliers out of its variance.

use super::super::spread::{self, Entry};

/// The central range leaves out this much of the weight at each end, or one row if that is more.
const TAIL: f64 = 0.025;

/// A row counts in full up to this many central ranges from their middle: 12 deviations of a normal.
const RANGES: f64 = 3.0;

pub(super) struct Fence {
    pub(super) middle: f64,
    /// Infinite where the central rows are all equal.
    reach: f64,
}

impl Fence {
    pub(super) fn new(sorted: &[Entry], size: f64) -> Self {
        let tail = (size - 1.0).recip().clamp(TAIL, 0.25);
        let (low, high) = spread::central_range(sorted, tail, size);
        let reach = if spread::coincide(low, high) { f64::INFINITY } else { RANGES * (high - low) };
        Self { middle: low.midpoint(high), reach }
    }

    /// The part of its weight that a row with this value keeps. It falls faster than the row's
    /// squared distance grows, so a far outlier adds nothing to a variance.
    pub(super) fn influence(&self, value: f64) -> f64 {
        (self.reach / (value - self.middle).abs()).min(1.0).powi(4)
    }

    /// The deviation of these entries, by their influence.
    pub(super) fn deviation(&self, entries: &[Entry]) -> f64 {
        let weighed = entries.iter().map(|&(value, share)| (value, share * self.influence(value)));
        let kept = Vec::from_iter(weighed.filter(|entry| entry.1 > NEGLIGIBLE));
        let total: f64 = kept.iter().map(|entry| entry.1).sum();
        spread::deviation(kept.iter().map(|&(value, share)| (value, share / total)), 1.0)
    }
}

/// A row whose influence is this small is over 1e20 ranges out. Dropping it keeps the squares of the
/// others in range.
const NEGLIGIBLE: f64 = 1e-100;
