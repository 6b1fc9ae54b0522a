//! The covariance of a table's columns, and which of them depend on the others.

use nalgebra::{DMatrix, DVector};

use super::table::StandardisedRows;
use crate::parallel;

/// A column depends on earlier ones if they explain all but this part of its variance. That allows
/// for values written with six digits.
const UNEXPLAINED: f64 = 1e-9;

/// In a bandwidth matrix, a dependent column gets this much variance of its own, so that the matrix
/// is positive definite. The kernel is then a tenth as wide across the rows' subspace as along it.
const OWN_VARIANCE: f64 = 0.01;

pub(super) struct Covariance {
    /// Positive definite, if there is a `factor`.
    matrix: DMatrix<f64>,
    /// The columns that are not linear functions of earlier ones, in order. A column that is
    /// neither here nor in `dependent` is constant in the table.
    pub(super) free: Vec<usize>,
    pub(super) dependent: Vec<usize>,
    /// The free columns' Cholesky factor. `None` if the rows are too few to show any dependence.
    pub(super) factor: Option<DMatrix<f64>>,
}

impl Covariance {
    pub(super) fn new(table: &StandardisedRows) -> Self {
        let (columns, rows) = table.values.shape();
        let varies = |&at: &usize| table.values.row(at).iter().any(|&x| x != table.values[at]);
        let varying = Vec::from_iter((0..columns).filter(varies));
        let weights = DVector::from_fn(rows, |row, _| table.weights[row] * table.downweights[row]);
        if rows <= varying.len() || weights.sum() == 0.0 {
            let matrix = DMatrix::zeros(0, 0);
            return Self { matrix, free: varying, dependent: Vec::new(), factor: None };
        }
        let weights = &weights / weights.sum();
        let (mean, mut offsets) = (&table.values * &weights, table.values.clone());
        for (mut row, weight) in offsets.column_iter_mut().zip(&weights) {
            row -= &mean;
            row *= weight.sqrt();
        }
        let mut matrix = &offsets * offsets.transpose();

        let (mut free, mut dependent) = (Vec::new(), Vec::new());
        // A Cholesky factorisation, which skips each column whose residual variance is negligible.
        let mut lower = DMatrix::<f64>::zeros(columns, varying.len());
        for &at in &varying {
            parallel::check_stop();
            let before = lower.view((at, 0), (columns - at, free.len()));
            let left = matrix.column(at).rows_range(at..) - before * before.row(0).transpose();
            if left[0] > UNEXPLAINED * matrix[(at, at)] {
                let scaled = &left / left[0].sqrt();
                lower.column_mut(free.len()).rows_range_mut(at..).copy_from(&scaled);
                free.push(at);
            } else {
                dependent.push(at);
            }
        }
        for at in (0..columns).filter(|at| free.binary_search(at).is_err()) {
            matrix[(at, at)] += OWN_VARIANCE;
        }
        let factor = lower.columns(0, free.len()).select_rows(&free);
        Self { matrix, free, dependent, factor: Some(factor) }
    }

    pub(super) fn deviations(&self) -> impl Iterator<Item = f64> {
        (0..self.matrix.nrows()).map(|at| self.matrix[(at, at)].sqrt())
    }

    pub(super) fn correlation(&self) -> DMatrix<f64> {
        let deviations = Vec::from_iter(self.deviations());
        // From the lower half alone, so that it is exactly symmetric.
        self.matrix.map_with_location(|a, b, _| {
            self.matrix[(a.max(b), a.min(b))] / (deviations[a] * deviations[b])
        })
    }
}
