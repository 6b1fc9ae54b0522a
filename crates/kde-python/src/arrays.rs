//! NumPy's arrays as the libraries' points, and the libraries' results as arrays, with no copy.

use kde_core::nalgebra::DMatrix;
use kde_core::{Grid, Points};
use numpy::ndarray::{Array2, ShapeBuilder};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::run::{Failure, run, value_error};

/// An argument with a point in each row.
pub(crate) type Table<'py> = PyReadonlyArray2<'py, f64>;

/// An argument with one number for each row or column.
pub(crate) type Numbers<'py> = PyReadonlyArray1<'py, f64>;

/// A result of one dimension.
pub(crate) type Vector<'py, T = f64> = Bound<'py, PyArray1<T>>;

/// A result of two dimensions, or a table that is yet to be borrowed.
pub(crate) type Matrix<'py> = Bound<'py, PyArray2<f64>>;

/// Whether `points` needs no conversion and has `width` columns. A subclass of `ndarray` is not
/// plain, since it may have a mask.
#[pyfunction]
#[pyo3(signature = (points, width, /))]
pub(crate) fn is_plain(points: &Bound<'_, PyAny>, width: Option<usize>) -> bool {
    let Ok(table) = points.cast_exact::<PyArray2<f64>>() else { return false };
    table.is_c_contiguous() && table.is_aligned() && Some(table.shape()[1]) == width
}

pub(crate) fn points<'a>(table: &'a Table<'_>) -> PyResult<Points<'a>> {
    if !table.is_c_contiguous() {
        return Err(value_error("the rows are not one after another in memory"));
    }
    Points::from_row_major(table.as_slice()?, table.shape()[1]).map_err(value_error)
}

/// Runs work that gives one value for each point.
pub(crate) fn at_each<'py, T: Element, E: Into<Failure> + Send>(
    table: &Matrix<'py>,
    work: impl FnOnce(Points<'_>) -> Result<Vec<T>, E> + Send,
) -> PyResult<Vector<'py, T>> {
    let py = table.py();
    // For one point, copying it and its result is cheaper than borrowing NumPy's memory.
    if table.shape()[0] == 1 {
        let point = table.to_vec()?;
        return Ok(run(py, || work(Points::single(&point)))?.to_pyarray(py));
    }
    let table = table.try_readonly()?;
    let points = points(&table)?;
    Ok(run(py, || work(points))?.into_pyarray(py))
}

/// The array keeps the matrix's order: one column after another.
pub(crate) fn from_matrix(py: Python<'_>, matrix: DMatrix<f64>) -> PyResult<Matrix<'_>> {
    let array = Array2::from_shape_vec(matrix.shape().f(), matrix.data.into());
    Ok(array.map_err(value_error)?.into_pyarray(py))
}

/// The nodes along each axis.
pub(crate) fn from_axes<'py>(py: Python<'py>, grid: &Grid) -> Vec<Vector<'py>> {
    grid.axes().iter().map(|axis| Vec::from_iter(axis.nodes()).into_pyarray(py)).collect()
}

/// From one row after another.
pub(crate) fn from_rows(py: Python<'_>, values: Vec<f64>, width: usize) -> PyResult<Matrix<'_>> {
    let array = Array2::from_shape_vec((values.len() / width, width), values);
    Ok(array.map_err(value_error)?.into_pyarray(py))
}
