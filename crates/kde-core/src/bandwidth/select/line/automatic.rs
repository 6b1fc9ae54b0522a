//! The default for one column: partitioned cross-validation, held under the plug-in.
//!
//! Least-squares cross-validation sees structure on any scale, but its minimum is noisy, mostly
//! towards narrow widths. Counting the variance term `p` times gives the criterion for a `p`-th of the
//! rows, averaged over all such parts. That has a wider and much steadier minimum, which the rate
//! `n^(-1/5)` carries back to the whole sample. Its other risk is to smooth over a feature that only
//! the whole sample shows, and Sheather-Jones, which errs on the wide side itself, limits that.

use std::f64::consts::SQRT_2;

use super::super::conversion;
use super::Line;

/// On normal mixtures of 50 to 20,000 rows, 2 to 4 parts are within 3% of each other in error.
const PARTS: f64 = 3.0;

/// How much wider than Sheather-Jones the result may be: about that rule's own noise.
const LEEWAY: f64 = 1.1;

impl Line {
    pub(in super::super) fn automatic(&mut self) -> f64 {
        let growth = PARTS.powf(conversion::rate(1));
        let start = LEEWAY * growth * self.sheather_jones();
        let closeness_of_a_part = |line: &mut Self, width: f64| {
            let variance = line.pairs.own_density(SQRT_2 * width) / line.size;
            line.closeness(width) - (PARTS - 1.0) * variance
        };
        self.best_below(start, closeness_of_a_part) / growth
    }
}
