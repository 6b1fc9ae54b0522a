//! The sampling noise of the estimate.
//!
//! `f` has a variance of about `f R / n`, where `R` is the integral of the squared kernel. So
//! `n f / R` behaves like a Poisson count, and twice its square root has a deviation of 1 at any
//! height.

use kde_core::UnitKernel;

use crate::Kde;
use crate::tree::Peak;

pub(super) struct Noise {
    /// What one row adds to the count where it lies: `k(0) / R`.
    row_count: f64,
    effective_size: f64,
}

impl Noise {
    pub(super) fn new(kde: &Kde) -> Self {
        let row_count = integral(kde.kernel(), 1.0) / integral(kde.kernel(), 2.0);
        Self { row_count, effective_size: kde.effective_size() }
    }

    /// How many deviations a peak stands above its saddle.
    ///
    /// A peak forms wherever a row happens to be, so one row's worth of it is no evidence, and a
    /// lone row scores 0.
    pub(super) fn score(&self, peak: &Peak) -> f64 {
        let rows = |height: f64| height.exp() * self.effective_size;
        let deviations = |rows: f64| 2.0 * (rows.max(0.0) * self.row_count).sqrt();
        deviations(rows(peak.height) - 1.0) - deviations(rows(peak.saddle_height))
    }
}

/// The score that noise gives any of so many peaks with a chance of about [`FALSE_ALARM_RATE`].
///
/// The difference between the noise at a peak and at its saddle has a variance of at most 2, so it
/// passes `z` with a chance below `exp(-z^2 / 4) / 2`.
pub(super) fn critical_score(rivals: usize) -> f64 {
    2.0 * (rivals.max(1) as f64 / (2.0 * FALSE_ALARM_RATE)).ln().sqrt()
}

const FALSE_ALARM_RATE: f64 = 0.05;

/// The integral of a power of the profile, up to a factor that depends on the dimension alone: the
/// midpoint rule in `ln r`, within a factor of `e^16` of the deviation. It is good to 1%.
fn integral(kernel: &UnitKernel, power: f64) -> f64 {
    const NODES_PER_UNIT: i32 = 64;

    let term = |node: i32| {
        let log_radius = (f64::from(node) + 0.5) / f64::from(NODES_PER_UNIT);
        let log_profile = kernel.log_profile(kernel.deviation() * log_radius.exp());
        (power * log_profile + kernel.dimension() as f64 * log_radius).exp()
    };
    (-16 * NODES_PER_UNIT..16 * NODES_PER_UNIT).map(term).sum()
}
