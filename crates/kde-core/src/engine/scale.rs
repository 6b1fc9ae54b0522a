//! From the engines' sums of the profile to densities or their logs.

use fearless_simd::dispatch;

use super::Model;
use super::vector::{ln, update};
use crate::parallel;

/// Values are converted this many at a time.
const PIECE: usize = 1 << 15;

/// Whether results are densities or their logs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scale {
    Linear,
    Log,
}

impl Scale {
    pub(super) fn convert_logs(self, model: &Model, logs: &mut [f64]) {
        parallel::map(logs.len() > PIECE, logs.chunks_mut(PIECE), |logs| {
            for log in logs {
                *log += model.log_peak;
                if self == Self::Linear {
                    *log = log.exp();
                }
            }
        });
    }

    /// Returns the indexes of the sums that were NaN. For logs, the others must be normal numbers.
    pub(super) fn convert_sums(self, model: &Model, sums: &mut [f64]) -> Vec<usize> {
        // In two factors, since the peak may overflow where a density does not.
        let (log_peak, root_peak) = (model.log_peak, (0.5 * model.log_peak).exp().min(f64::MAX));
        let convert = |(piece, sums): (usize, &mut [f64])| {
            let mut missing = Vec::new();
            dispatch!(model.level, simd => {
                if sums.iter().fold(false, |any, sum| any | sum.is_nan()) {
                    let indexes = (piece * PIECE..).zip(&*sums);
                    missing.extend(indexes.filter(|(_, sum)| sum.is_nan()).map(|(at, _)| at));
                }
                match self {
                    Self::Linear => update(simd, sums, #[inline(always)] |sum| sum * root_peak * root_peak),
                    Self::Log => update(simd, sums, #[inline(always)] |sum| ln(sum) + log_peak),
                }
            });
            missing
        };
        parallel::map(sums.len() > PIECE, sums.chunks_mut(PIECE).enumerate(), convert).concat()
    }
}
