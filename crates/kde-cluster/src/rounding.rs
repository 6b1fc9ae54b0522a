//! The least bandwidths at which a column's rounding makes no valleys in the density.
//!
//! A bandwidth chosen for estimating the density keeps a binary column's values apart, and may show
//! a mode at each round number. Those are modes of the estimate, but they are not clusters.

use kde_core::data::{Sample, Ties};
use kde_core::recording_step;

/// The least standard deviation, in rounding steps. On evenly filled steps a Gaussian of deviation
/// `s` leaves a relative ripple of `2 exp(-2 pi^2 s^2)`, which is 3e-5 here.
const ON_STEPS: f64 = 0.75;

/// The least standard deviation for a binary column, as a fraction of its gap. Two Gaussians have
/// one mode from here on. So one binary column makes no clusters, but several correlated ones do.
const ON_TWO_VALUES: f64 = 0.5;

/// At this fraction of their distance, two values are separate modes at most candidate bandwidths.
const APART: f64 = 0.125;

/// A gap of up to this many rounding steps counts as one, since the step is only an estimate.
const ONE_STEP: f64 = 1.01;

/// One column's distinct values.
pub(crate) struct Values {
    /// Between each value and the next.
    gaps: Vec<f64>,
    /// The rounding step, or 0 if no two rows are equal.
    step: f64,
    has_ties: bool,
}

impl Values {
    pub(crate) fn of_column(sample: &Sample, column: usize) -> Self {
        let counts = Vec::from_iter(Ties::of_column(sample, column).counts());
        let gaps = counts.array_windows().map(|[low, high]| high.0 - low.0).collect();
        let has_ties = counts.iter().any(|&(_, count)| count > 1);
        Self { gaps, step: if has_ties { recording_step(sample, column) } else { 0.0 }, has_ties }
    }

    /// The least standard deviation that the kernel may have along this column, or 0.
    pub(crate) fn least_width(&self) -> f64 {
        // A few values with no gap in common are categories, and not the result of rounding.
        let steps = self.gaps.iter().filter(|&&gap| gap <= ONE_STEP * self.step);
        match self.gaps[..] {
            [gap] if self.has_ties => ON_TWO_VALUES * gap,
            _ if steps.count() < 2 => 0.0,
            _ => ON_STEPS * self.step,
        }
    }

    /// A standard deviation that separates all the values, if there are several.
    pub(crate) fn separating_width(&self) -> Option<f64> {
        Some(APART * self.gaps.iter().copied().reduce(f64::min)?)
    }
}
