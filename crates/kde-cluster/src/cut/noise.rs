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

    /// The peaks that stand out, of these, which are in order from the highest.
    ///
    /// A real peak is no chance for noise to pass, so the test steps up as Hochberg's does: the
    /// best `j` of `m` pass if the last of them would pass without the others, among `m - j + 1`.
    pub(super) fn significant(&self, peaks: &[Peak]) -> Vec<usize> {
        let could_pass = |peak: &Peak| self.score(peak.height, f64::NEG_INFINITY) >= critical(1);
        let mut rivals: Vec<(f64, usize)> = (peaks.iter().zip(0..).skip(1))
            .filter(|(peak, _)| could_pass(peak))
            .map(|(peak, index)| (self.score(peak.height, peak.saddle_height), index))
            .collect();
        rivals.sort_by(|a, b| b.0.total_cmp(&a.0));
        let passes = |&j: &usize| rivals[j - 1].0 >= critical(rivals.len() - j + 1);
        let passed = (1..=rivals.len()).rev().find(passes).unwrap_or(0);
        let highest = peaks.first().filter(|peak| could_pass(peak)).map(|_| 0);
        highest.into_iter().chain(rivals[..passed].iter().map(|&(_, index)| index)).collect()
    }

    /// How many deviations a peak stands above its saddle.
    ///
    /// A peak forms wherever a row happens to be, so one row's worth of it is no evidence, and a
    /// lone row scores 0.
    fn score(&self, height: f64, saddle_height: f64) -> f64 {
        let rows = |height: f64| height.exp() * self.effective_size;
        let deviations = |rows: f64| 2.0 * (rows.max(0.0) * self.row_count).sqrt();
        deviations(rows(height) - 1.0) - deviations(rows(saddle_height))
    }
}

/// The score that noise seldom gives any of so many rivals to the highest peak.
///
/// The largest of `k` standard normal values is seldom above `sqrt(2 ln k)`. Along a flat ridge,
/// the worst case, a peak can be that far up and its saddle that far down.
fn critical(rivals: usize) -> f64 {
    2.0 * (2.0 * (rivals as f64 + 1.0).ln()).sqrt()
}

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
