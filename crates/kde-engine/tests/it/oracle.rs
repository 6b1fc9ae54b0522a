//! The density as a plain log-sum-exp, which shares no code with the engines.

use nalgebra::{DMatrix, DVector};

use super::case::Case;
use kde_engine::UnitKernel;

/// The "few ulps" of the bound, for a distance and for a log.
const ULPS: f64 = 8.0 * f64::EPSILON;

pub(super) struct Oracle<'a> {
    case: &'a Case,
    kernel: UnitKernel,
    /// The lower Cholesky factor of the bandwidth matrix.
    factor: DMatrix<f64>,
    log_weights: Vec<f64>,
}

impl<'a> Oracle<'a> {
    pub(super) fn new(case: &'a Case) -> Self {
        let dimension = case.settings.dimension;
        let factor = match case.metric.matrix() {
            Some(matrix) => matrix.clone().cholesky().unwrap().l(),
            None => DMatrix::from_diagonal(&DVector::from_column_slice(case.metric.per_axis())),
        };
        let log_weights = match &case.weights {
            Some(weights) => weights.iter().map(|weight| weight.ln()).collect(),
            None => vec![0.0; case.settings.rows],
        };
        Self {
            case,
            kernel: case.settings.kernel.in_dimension(dimension).unwrap(),
            factor,
            log_weights,
        }
    }

    /// The least and greatest log density, if each distance and each log may be a few ulps off.
    pub(super) fn log_density(&self, point: &[f64], left_out: Option<usize>) -> (f64, f64) {
        let rows = self.case.rows.chunks(point.len()).zip(&self.log_weights).enumerate();
        let mut offset = DVector::zeros(point.len());
        let terms = rows.filter(|(row, _)| Some(*row) != left_out).map(|(_, (x, &log_weight))| {
            offset.iter_mut().zip(point.iter().zip(x)).for_each(|(to, (a, b))| *to = a - b);
            match self.case.metric.matrix() {
                Some(_) => {
                    assert!(self.factor.solve_lower_triangular_mut(&mut offset))
                }
                _ => offset
                    .iter_mut()
                    .enumerate()
                    .for_each(|(axis, x)| *x /= self.factor[(axis, axis)]),
            }
            (log_weight, offset.norm())
        });
        let terms = Vec::from_iter(terms);
        let log_total = log_sum(self.log_weights.iter().copied());
        let log_volume = pairwise(self.factor.diagonal().map(f64::ln).as_slice());
        let log_peak = self.kernel.log_peak() - log_volume;
        let bound = |sign: f64| {
            let term = |&(log_weight, r): &(f64, f64)| {
                log_weight + self.kernel.log_profile(r * (1.0 - sign * ULPS))
            };
            let sum = log_sum(terms.iter().map(term));
            let rounding = ULPS * (sum.abs().min(f64::MAX) + log_total.abs() + log_peak.abs());
            sum - log_total + log_peak + sign * rounding
        };
        (bound(-1.0), bound(1.0))
    }
}

/// A plain sum of hundreds of terms would lose more than the least tolerance.
fn pairwise(terms: &[f64]) -> f64 {
    let (left, right) = terms.split_at(terms.len() / 2);
    if terms.len() <= 4 { terms.iter().sum() } else { pairwise(left) + pairwise(right) }
}

fn log_sum(logs: impl Iterator<Item = f64>) -> f64 {
    let logs = Vec::from_iter(logs);
    let largest = logs.iter().copied().fold(f64::MIN, f64::max);
    largest + pairwise(&Vec::from_iter(logs.iter().map(|log| (log - largest).exp()))).ln()
}
