//! The training rows' leave-one-out scores, which p-values are measured against.
//!
//! A training row's score sums over `n - 1` rows and a new point's over `n`. New points are ranked
//! among the rows' *sums*, on the scale of the whole sample's density. Had the point joined the
//! sample, all `n + 1` sums would be exchangeable and its rank uniform; leaving its term out only
//! lowers the rows' sums, so the p-value errs upward. Dividing those sums by `n - 1` would raise
//! them instead, and flag too much on tied data.

use crate::Kde;
use crate::ranking::{Ranking, Subject};

#[derive(Debug)]
pub(crate) struct Calibration {
    /// Each row's log density under the other rows, unless only one row has any weight.
    pub(crate) left_out: kde_core::Result<Vec<f64>>,
    pub(crate) new_points: Ranking,
}

impl Calibration {
    pub(crate) fn new(kde: &Kde, left_out: kde_core::Result<Vec<f64>>) -> Self {
        let log_sum = |(row, share): (usize, f64)| match &left_out {
            Ok(log_densities) => log_densities[row] + (-share).ln_1p(),
            Err(_) => f64::NEG_INFINITY,
        };
        let log_sums = kde.shares().enumerate().map(log_sum);
        Self { new_points: Ranking::new(kde, log_sums, Subject::NewPoint), left_out }
    }
}
