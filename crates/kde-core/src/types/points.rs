//! The one borrowed view through which points come in.

use std::borrow::Cow;

use nalgebra::{Dim, IsContiguous, Matrix, RawStorage};

use crate::{Error, Result, Support};

/// A borrowed table of points, one in each row.
///
/// Functions take `impl Into<Points>`, so a reference to the data is enough:
///
/// | You have | Pass |
/// |---|---|
/// | One column: a `Vec`, slice or array of `f64` | `&values` |
/// | Rows: a `Vec`, slice or array of `[f64; D]`, `Vec<f64>` or `&[f64]` | `&rows` |
/// | Columns, in the same forms | [`Points::from_columns(&columns)`](Self::from_columns) |
/// | One row after another in a flat slice | [`Points::from_row_major(&values, width)?`](Self::from_row_major) |
/// | A nalgebra matrix with a point in each row | `&matrix` |
///
/// ```
/// use kde_core::{Points, nalgebra::DMatrix};
///
/// let flat = [1.0, 2.0, 3.0, 4.0];
/// let rows = vec![vec![1.0, 2.0], vec![3.0, 4.0]];
/// let (x, y) = (vec![1.0, 3.0], vec![2.0, 4.0]);
/// assert_eq!(*Points::from(&rows).to_row_major(), flat);
/// assert_eq!(*Points::from_columns(&[&x, &y]).to_row_major(), flat);
/// assert_eq!(*Points::from(&DMatrix::from_row_slice(2, 2, &flat)).to_row_major(), flat);
/// assert_eq!(Points::from(&flat).dimension(), 1);
/// ```
///
/// Rows or columns of unequal lengths are an error in the call that is given them.
#[derive(Clone, Copy, Debug)]
pub struct Points<'a> {
    lines: Storage<'a>,
    len: usize,
    dimension: usize,
    /// Whether the lines are the columns.
    column_major: bool,
}

/// A table's rows, or its columns, as they lie in memory.
#[derive(Clone, Copy, Debug)]
enum Storage<'a> {
    /// One after another.
    Flat(&'a [f64]),
    Vecs(&'a [Vec<f64>]),
    BorrowedVecs(&'a [&'a Vec<f64>]),
    Slices(&'a [&'a [f64]]),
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

    /// Views a list of columns.
    pub fn from_columns<C: AsRef<[f64]>>(columns: &'a [C]) -> Self
    where
        &'a [C]: Into<Self>,
    {
        let Self { lines, len, dimension, .. } = columns.into();
        Self { lines, len: dimension, dimension: len, column_major: true }
    }

    /// Views one point.
    pub fn single(point: &'a [f64]) -> Self {
        Self::of_rows(Storage::Flat(point), 1, point.len())
    }

    /// Views values that are known to make whole rows.
    pub(crate) fn whole_rows(values: &'a [f64], dimension: usize) -> Self {
        Self::of_rows(Storage::Flat(values), values.len() / dimension, dimension)
    }

    fn of_rows(lines: Storage<'a>, len: usize, dimension: usize) -> Self {
        Self { lines, len, dimension, column_major: false }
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

    /// The values, one point after another. They are copied unless they lie that way already. A row
    /// or column that is not as long as the first is all NaN.
    pub fn to_row_major(&self) -> Cow<'a, [f64]> {
        if let Storage::Flat(values) = self.lines
            && (!self.column_major || self.dimension == 1)
        {
            return Cow::Borrowed(values);
        }
        let gap = vec![f64::NAN; self.line_length()];
        let lines = self.lines().map(|line| if line.len() == gap.len() { line } else { &gap });
        let mut values = Vec::with_capacity(self.len * self.dimension);
        if self.column_major {
            let columns = Vec::from_iter(lines);
            (0..self.len).for_each(|row| values.extend(columns.iter().map(|column| column[row])));
        } else {
            lines.for_each(|row| values.extend_from_slice(row));
        }
        Cow::Owned(values)
    }

    fn line_length(&self) -> usize {
        if self.column_major { self.len } else { self.dimension }
    }

    fn lines(&self) -> impl Iterator<Item = &[f64]> {
        let length = self.line_length();
        let count = if self.column_major { self.dimension } else { self.len };
        (0..count).map(move |at| match self.lines {
            Storage::Flat(values) => &values[at * length..][..length],
            Storage::Vecs(lines) => &lines[at][..],
            Storage::BorrowedVecs(lines) => &lines[at][..],
            Storage::Slices(lines) => lines[at],
        })
    }

    /// The values, one point after another, if every point has `width` of them and all are finite.
    pub fn checked(self, width: usize) -> Result<Cow<'a, [f64]>> {
        match self.dimension {
            // An empty list of rows cannot say how wide it is.
            0 if self.is_empty() => Ok(Cow::default()),
            found if found == width => self.to_finite_row_major(),
            found => Err(Error::QueryWidth { expected: width, found }),
        }
    }

    /// Like [`checked`](Self::checked), but NaN is allowed, as a gap.
    pub fn checked_with_gaps(self, width: usize) -> Result<Cow<'a, [f64]>> {
        match self.checked(width) {
            Err(error) if error.is_gap() => {}
            checked => return checked,
        }
        let values = self.to_row_major();
        match values.iter().position(|value| value.is_infinite()) {
            Some(at) => {
                Err(Error::NotFinite { row: at / width, column: at % width, value: values[at] })
            }
            None => Ok(values),
        }
    }

    /// The points with these indexes, one after another.
    ///
    /// # Panics
    ///
    /// If an index is out of range.
    pub fn select(&self, indexes: &[usize]) -> Vec<f64> {
        kde_engine::select_rows(&self.to_row_major(), self.dimension, indexes)
    }

    /// Like [`to_row_major`](Self::to_row_major), but an error for a bad shape or a value that is
    /// not finite.
    pub(crate) fn to_finite_row_major(self) -> Result<Cow<'a, [f64]>> {
        self.check_shape()?;
        let values = self.to_row_major();
        kde_engine::check_finite(&values, self.dimension)?;
        Ok(values)
    }

    pub(crate) fn check_shape(&self) -> Result<()> {
        self.check_lengths()?;
        if self.dimension == 0 {
            Err(Error::NoColumns)
        } else if self.len > Self::MAX_LEN {
            Err(Error::TooManyPoints { count: self.len })
        } else {
            Ok(())
        }
    }

    fn check_lengths(&self) -> Result<()> {
        if let Storage::Flat(_) = self.lines {
            return Ok(());
        }
        let expected = self.line_length();
        match self.lines().map(<[f64]>::len).enumerate().find(|&(_, found)| found != expected) {
            None => Ok(()),
            Some((column, found)) if self.column_major => {
                Err(Error::UnevenColumn { column, expected, found })
            }
            Some((row, found)) => Err(Error::UnevenRow { row, expected, found }),
        }
    }
}

impl<'a> From<&'a [f64]> for Points<'a> {
    fn from(values: &'a [f64]) -> Self {
        Self::whole_rows(values, 1)
    }
}

impl<'a, const D: usize> From<&'a [[f64; D]]> for Points<'a> {
    fn from(rows: &'a [[f64; D]]) -> Self {
        Self::of_rows(Storage::Flat(rows.as_flattened()), rows.len(), D)
    }
}

impl<'a> From<&'a [Vec<f64>]> for Points<'a> {
    fn from(rows: &'a [Vec<f64>]) -> Self {
        Self::of_rows(Storage::Vecs(rows), rows.len(), rows.first().map_or(0, Vec::len))
    }
}

impl<'a> From<&'a [&Vec<f64>]> for Points<'a> {
    fn from(rows: &'a [&Vec<f64>]) -> Self {
        let dimension = rows.first().map_or(0, |row| row.len());
        Self::of_rows(Storage::BorrowedVecs(rows), rows.len(), dimension)
    }
}

impl<'a> From<&'a [&[f64]]> for Points<'a> {
    fn from(rows: &'a [&[f64]]) -> Self {
        Self::of_rows(Storage::Slices(rows), rows.len(), rows.first().map_or(0, |row| row.len()))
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
        Self { lines: Storage::Flat(matrix.as_slice()), len, dimension, column_major: true }
    }
}

impl<'a> From<&Points<'a>> for Points<'a> {
    fn from(points: &Points<'a>) -> Self {
        *points
    }
}

/// The points, with each periodic column brought into its period.
pub(crate) fn wrapped<'a>(
    supports: &[Support],
    values: impl Into<Cow<'a, [f64]>>,
) -> Cow<'a, [f64]> {
    let mut values = values.into();
    for (column, support) in
        supports.iter().enumerate().filter(|(_, s)| matches!(s, Support::Periodic { .. }))
    {
        for at in (column..values.len()).step_by(supports.len()) {
            if !support.contains(values[at]) {
                values.to_mut()[at] = support.fold(values[at]);
            }
        }
    }
    values
}
