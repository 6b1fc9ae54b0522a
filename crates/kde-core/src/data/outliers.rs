//! Distinguishes a column's outliers from its tails, so that its spread can be measured without the
//! outliers.
//!
//! As with Tukey's fences, a cut-off is set at a multiple of a central range. It is then moved
//! outward for as long as the rows continue without a wide gap. Rows past it are downweighted
//! smoothly, so that the spread is a continuous function of their values.

use super::TIE_MARGIN;
use super::spread::{self, Entry};

/// The central range leaves out this much of the weight at each end, or one row if that is more.
const TAIL: f64 = 0.025;

/// The cut-off starts this many central ranges from the middle: 12 standard deviations of a normal.
const RANGES: f64 = 3.0;

/// A row inside the cut-off moves it out to this many times the row's own distance. A heavy tail
/// thins out by smaller ratios than this, while an outlier stands further apart.
const GAP_RATIO: f64 = 6.1 + TIE_MARGIN;

/// A row whose factor is this small is over 1e20 ranges out. Dropping it keeps the squares of the
/// others in range.
const NEGLIGIBLE: f64 = 1e-100;

/// A column's central range, and the cut-off past which a row is an outlier.
#[derive(Clone)]
pub(crate) struct Outliers {
    low: f64,
    high: f64,
    /// The distance from the middle of the central range. It is infinite if the central rows are
    /// all equal.
    cutoff: f64,
}

impl Outliers {
    pub(crate) fn new(sorted: &[Entry], size: f64) -> Self {
        let tail = (size - 1.0).recip().clamp(TAIL, 0.25);
        let (low, high) = spread::central_range(sorted, tail, size);
        let cutoff =
            if spread::coincide(low, high) { f64::INFINITY } else { RANGES * (high - low) };

        let distances = sorted.iter().map(|entry| (entry.0 - low.midpoint(high)).abs());
        let mut outer = Vec::from_iter(distances.filter(|distance| GAP_RATIO * distance > cutoff));
        outer.sort_unstable_by(f64::total_cmp);
        let extend = |cutoff: f64, distance: f64| {
            if distance <= cutoff { GAP_RATIO * distance } else { cutoff }
        };
        Self { low, high, cutoff: outer.into_iter().fold(cutoff, extend) }
    }

    pub(crate) fn middle(&self) -> f64 {
        self.low.midpoint(self.high)
    }

    /// The factor on the weight of a row with this value: `min(1, cutoff / distance)^4`. It falls
    /// faster than the squared distance grows, so a far outlier adds nothing to a variance.
    pub(crate) fn downweight(&self, value: f64) -> f64 {
        (self.cutoff / (value - self.middle()).abs()).min(1.0).powi(4)
    }

    /// The standard deviation of these entries, with the outliers downweighted.
    pub(crate) fn deviation(&self, entries: &[Entry]) -> f64 {
        let weighed =
            entries.iter().map(|&(value, weight)| (value, weight * self.downweight(value)));
        let kept = spread::normalised(weighed.filter(|entry| entry.1 > NEGLIGIBLE).collect());
        spread::deviation(kept.iter().copied(), 1.0)
    }

    /// The root mean square, over all `size` rows, of the gaps between the tails' distinct values.
    ///
    /// A new row in a tail lands about one such gap from the sample, which costs a Gaussian kernel
    /// `gap^2 / (2 s^2)` in log density. For a bandwidth below the result, that cost outweighs all
    /// that a narrower kernel gains.
    pub(crate) fn tail_gap(&self, distinct: &[Entry], size: f64) -> f64 {
        let weighed = |gap: f64, (value, weight): Entry| match self.downweight(value) {
            downweight if gap > 0.0 && downweight > 0.0 => {
                gap * (downweight * weight.min(size.recip())).sqrt()
            }
            _ => 0.0,
        };
        let gaps = distinct.array_windows().flat_map(|&[lower, upper]: &[Entry; 2]| {
            [
                weighed(upper.0.min(self.low) - lower.0, lower),
                weighed(upper.0 - lower.0.max(self.high), upper),
            ]
        });
        kde_kernels::norm(gaps)
    }
}
