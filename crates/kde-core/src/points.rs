//! The one borrowed view through which points come in.

use std::borrow::Cow;

use nalgebra::{Dim, IsContiguous, Matrix, RawStorage};

use crate::{Error, Result, parallel};

/// A pass over this many values is worth another thread.
pub(crate) const THREADED_VALUES: usize = 1 << 17;

/// A borrowed table of points, one in each row.
///
/// Functions take `impl Into<Points>`, so a reference to the data is enough:
///
/// ```
/// use kde_core::{Points, nalgebra::DMatrix};
///
/// let one_dimension = Points::from(&[1.0, 2.0, 3.0]);
/// assert_eq!((one_dimension.len(), one_dimension.dimension()), (3, 1));
///
/// let matrix = DMatrix::from_row_slice(2, 2, &[1.0, 2.0, 3.0, 4.0]);
/// let flat = [1.0, 2.0, 3.0, 4.0];
/// assert_eq!(*Points::from(&matrix).to_row_major(), flat);
/// assert_eq!(*Points::from(&[[1.0, 2.0], [3.0, 4.0]]).to_row_major(), flat);
/// assert_eq!(*Points::from_row_major(&flat, 2)?.to_row_major(), flat);
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Points<'a> {
    values: &'a [f64],
    len: usize,
    dimension: usize,
    column_major: bool,
}

impl<'a> Points<'a> {
    /// The most points that one call takes.
    pub const MAX_LEN: usize = u32::MAX as usize;

    /// Views a flat slice that holds one point after another, each of `width` values.
    pub fn from_row_major(values: &'a [f64], width: usize) -> Result<Self> {
        if width == 0 {
            return Err(Error::NoColumns);
        }
        if !values.len().is_multiple_of(width) {
            return Err(Error::Ragged { values: values.len(), width });
        }
        Ok(Self::whole_rows(values, width))
    }

    /// Views one point.
    pub fn single(point: &'a [f64]) -> Self {
        Self { values: point, len: 1, dimension: point.len(), column_major: false }
    }

    /// Views values that are known to make whole rows.
    pub(crate) fn whole_rows(values: &'a [f64], dimension: usize) -> Self {
        Self { values, len: values.len() / dimension, dimension, column_major: false }
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of columns.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The values, one point after another. Only a nalgebra matrix is copied.
    pub fn to_row_major(&self) -> Cow<'a, [f64]> {
        if !self.column_major || self.dimension == 1 {
            return Cow::Borrowed(self.values);
        }
        let Self { values, len, .. } = *self;
        (0..len).flat_map(|row| values.iter().copied().skip(row).step_by(len)).collect()
    }

    /// Like [`to_row_major`](Self::to_row_major), but an error where there are no columns, too
    /// many points, or a value that is not finite.
    pub fn to_finite_row_major(&self) -> Result<Cow<'a, [f64]>> {
        self.check_shape()?;
        let values = self.to_row_major();
        let (first, second) = values.split_at(values.len() / 2);
        if parallel::join(
            values.len() > THREADED_VALUES,
            || are_finite(first),
            || are_finite(second),
        ) != (true, true)
        {
            check_finite(&values, self.dimension)?;
        }
        Ok(values)
    }

    pub(crate) fn check_shape(&self) -> Result<()> {
        if self.dimension == 0 {
            Err(Error::NoColumns)
        } else if self.len > Self::MAX_LEN {
            Err(Error::TooManyPoints { count: self.len })
        } else {
            Ok(())
        }
    }
}

/// Some of the rows of a table that has `width` columns, one after another.
pub(crate) fn select_rows(values: &[f64], width: usize, rows: &[usize]) -> Vec<f64> {
    rows.iter().flat_map(|&row| &values[row * width..][..width]).copied().collect()
}

/// With no early exit, this compiles to vector instructions.
pub(crate) fn are_finite(values: &[f64]) -> bool {
    values.iter().fold(true, |finite, value| finite & (value * 0.0 == 0.0))
}

/// Names the first value that is not finite. It is slower than [`are_finite`].
pub(crate) fn check_finite(values: &[f64], dimension: usize) -> Result<()> {
    match values.iter().position(|value| !value.is_finite()) {
        Some(at) => {
            Err(Error::NotFinite { row: at / dimension, column: at % dimension, value: values[at] })
        }
        None => Ok(()),
    }
}

impl<'a> From<&'a [f64]> for Points<'a> {
    fn from(values: &'a [f64]) -> Self {
        Self::whole_rows(values, 1)
    }
}

impl<'a, const D: usize> From<&'a [[f64; D]]> for Points<'a> {
    fn from(rows: &'a [[f64; D]]) -> Self {
        Self { values: rows.as_flattened(), len: rows.len(), dimension: D, column_major: false }
    }
}

impl<'a, T, const N: usize> From<&'a [T; N]> for Points<'a>
where
    &'a [T]: Into<Self>,
{
    fn from(rows: &'a [T; N]) -> Self {
        rows.as_slice().into()
    }
}

impl<'a, T> From<&'a Vec<T>> for Points<'a>
where
    &'a [T]: Into<Self>,
{
    fn from(rows: &'a Vec<T>) -> Self {
        rows.as_slice().into()
    }
}

impl<'a, R: Dim, C: Dim, S> From<&'a Matrix<f64, R, C, S>> for Points<'a>
where
    S: RawStorage<f64, R, C> + IsContiguous,
{
    fn from(matrix: &'a Matrix<f64, R, C, S>) -> Self {
        let (len, dimension) = matrix.shape();
        Self { values: matrix.as_slice(), len, dimension, column_major: true }
    }
}

impl<'a> From<&Points<'a>> for Points<'a> {
    fn from(points: &Points<'a>) -> Self {
        *points
    }
}
