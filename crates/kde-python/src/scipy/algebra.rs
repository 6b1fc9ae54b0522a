//! The linear algebra for data of few dimensions, which have a point in each column, as in SciPy.
//!
//! BLAS would do, but its calls cost more than a small job's sums, and after a large one its idle
//! threads spin on the cores that those sums need.

use kde_core::nalgebra::{DMatrix, DVectorView};
use numpy::ndarray::Array2;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{Matrix, Numbers, Table, from_matrix};

/// A Cholesky pivot below this fraction of its variable's mean or standard deviation may be only
/// rounding error.
const LEAST_SPREAD: f64 = 1e-6;

/// The unbiased covariance under weights that sum to 1, and its lower Cholesky factor. It is `None`
/// unless that is clearly positive definite.
#[pyfunction]
#[pyo3(signature = (dataset, weights, /))]
pub(crate) fn covariance<'py>(
    dataset: Table<'py>,
    weights: Numbers<'py>,
) -> PyResult<Option<[Matrix<'py>; 2]>> {
    let (py, data, weights) =
        (dataset.py(), dataset.as_array(), DVectorView::from(weights.as_slice()?));
    if weights.len() != data.ncols() {
        return Ok(None);
    }
    let mut offsets = DMatrix::from_iterator(data.ncols(), data.nrows(), data.iter().copied());
    let (means, roots) = (offsets.tr_mul(&weights), weights.map(f64::sqrt));
    for (mut column, mean) in offsets.column_iter_mut().zip(&means) {
        column.zip_apply(&roots, |x, root| *x = (*x - mean) * root);
    }
    let covariance =
        offsets.tr_mul(&offsets) / (weights.sum() - weights.norm_squared() / weights.sum());
    let is_clear = |factor: &DMatrix<f64>| {
        let scale = |at: usize| covariance[(at, at)].sqrt().max(means[at].abs());
        (0..means.len()).all(|at| factor[(at, at)] > LEAST_SPREAD * scale(at))
    };
    match covariance.clone().cholesky().map(|factor| factor.unpack()).filter(is_clear) {
        Some(factor) => Ok(Some([from_matrix(py, covariance)?, from_matrix(py, factor)?])),
        None => Ok(None),
    }
}

/// `factor^-1 (x - origin)` for each point, one in each row. The factor is lower triangular.
#[pyfunction]
#[pyo3(signature = (points, origin, factor, /))]
pub(crate) fn whitened<'py>(
    points: Table<'py>,
    origin: Numbers<'py>,
    factor: Table<'py>,
) -> Matrix<'py> {
    let (py, points, origin, factor) =
        (points.py(), points.as_array(), origin.as_array(), factor.as_array());
    let mut rows = Array2::zeros((points.ncols(), points.nrows()));
    for (at, values) in points.outer_iter().enumerate() {
        let (line, scale) = (factor.row(at), factor[(at, at)].recip());
        for (mut row, value) in rows.outer_iter_mut().zip(values) {
            let rest = (0..at)
                .fold(value - origin[at], |rest, other| (-line[other]).mul_add(row[other], rest));
            row[at] = rest * scale;
        }
    }
    rows.into_pyarray(py)
}
