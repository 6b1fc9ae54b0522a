//! [`TableKde`]: a [`Kde`] for a table whose columns are of any kind, and whose rows may have gaps.
//!
//! [`fit`] fills the gaps, maps the columns and chooses the smoothing. [`density`] answers
//! queries, with the [`sums`] over the categories.

mod bound;
mod density;
mod fit;
mod sums;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use kde_engine::parallel::Cache;

use crate::columns::{CategoricalKernel, Column, Johnson};
use crate::{Error, Kde, Place, Points, Result};
pub(crate) use fit::{no_numbers, with_more_columns};
use sums::Sums;

/// A kernel density estimate of a table that may have categorical columns, skewed ones and gaps.
///
/// `f(x, c) = sum_i w_i k_s(T(x) - T(x_i)) |T'(x)| prod_j K_j(c_j, c_ij)`, where `T` applies the
/// skewed columns' [maps](Johnson) and `K_j` is a [categorical kernel](CategoricalKernel). It is a
/// density in the numeric columns and a probability in the others, within the tolerance of that
/// sum.
///
/// A gap is NaN. A query gets the density of the columns that it has. A training row's gaps are
/// [filled](crate::data::Table::filled) from near rows. With no categories, maps or gaps, the
/// estimate is exactly a [`Kde`].
///
/// ```
/// use kde_core::Kde;
///
/// let (cat, dog) = (0.0, 1.0);
/// let pets = [[4.1, cat], [3.8, cat], [f64::NAN, cat], [21.0, dog], [24.5, dog], [19.0, f64::NAN]];
/// let kde = Kde::builder().categorical([1]).bandwidth(2.0).fit_table(&pets)?;
/// let densities = kde.density(&[[4.0, cat], [4.0, dog], [4.0, 7.0], [4.0, f64::NAN]])?;
/// assert!((densities[..3].iter().sum::<f64>() / densities[3] - 1.0).abs() < 1e-5);
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone)]
pub struct TableKde(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub(crate) columns: Vec<Column>,
    /// The estimate of the numeric columns after their maps, or else [`no_numbers`].
    pub(crate) kde: Kde,
    /// The index of each categorical column's category, for one row of `kde` after another.
    pub(crate) indexes: Vec<usize>,
    /// The positions, among the table's cells, of those that were filled.
    pub(crate) gaps: Vec<usize>,
    /// The estimate's last rows are further copies of these rows of the table, with their gaps
    /// filled by other draws.
    pub(crate) copies: Vec<usize>,
    is_plain: bool,
    sums: Cache<Result<Sums>>,
}

/// What was fitted.
impl TableKde {
    pub(crate) fn new(
        columns: Vec<Column>,
        kde: Kde,
        indexes: Vec<usize>,
        (gaps, copies): (Vec<usize>, Vec<usize>),
    ) -> Self {
        let is_plain = !columns.is_empty() && columns.iter().all(|of| *of == Column::Number);
        Self(Arc::new(Parts {
            columns,
            kde,
            indexes,
            gaps,
            copies,
            is_plain,
            sums: Cache::default(),
        }))
    }

    /// The estimate in the data's own units, from one that was fitted after these maps. Columns
    /// past the end of the list have none.
    pub fn of_mapped(kde: Kde, maps: &[Option<Johnson>]) -> Self {
        let columns = (0..kde.dimension()).map(|at| maps.get(at).copied().flatten().into());
        Self::of_parts(columns.collect(), kde, Vec::new())
    }

    /// Builds one from each column's kind and the estimate of the numeric columns after their maps.
    /// `indexes` has the [index](crate::columns::Categories::index) of each category, for one of
    /// that estimate's rows after another.
    ///
    /// # Panics
    ///
    /// Unless the three agree in size.
    pub fn of_parts(columns: Vec<Column>, numbers: Kde, indexes: Vec<usize>) -> Self {
        let categorical = columns.iter().filter_map(Column::categorical).count();
        assert_eq!(numbers.dimension() + categorical, columns.len());
        assert_eq!(indexes.len(), categorical * numbers.data().len());
        Self::new(columns, numbers, indexes, Default::default())
    }

    /// For one row of the [`numbers`](Self::numbers) after another, the index of each category.
    pub fn indexes(&self) -> &[usize] {
        &self.0.indexes
    }

    /// Each column's kind.
    pub fn columns(&self) -> &[Column] {
        &self.0.columns
    }

    /// The number of columns.
    pub fn dimension(&self) -> usize {
        self.columns().len()
    }

    /// The number of rows that were given.
    pub fn rows(&self) -> usize {
        self.0.kde.data().len() - self.0.copies.len()
    }

    /// The positions of the gaps among the values of those rows, one row after another.
    pub fn gaps(&self) -> &[usize] {
        &self.0.gaps
    }

    /// The columns that are not categorical.
    pub fn numeric_columns(&self) -> Vec<usize> {
        (0..self.dimension()).filter(|&at| self.columns()[at].categorical().is_none()).collect()
    }

    /// The estimate of the [numeric columns](Self::numeric_columns) alone, after their maps. It has
    /// the bandwidth, the weights and the filled rows. If there is no numeric column, it is that of
    /// a column of zeros, whose density there is 1.
    pub fn numbers(&self) -> &Kde {
        &self.0.kde
    }

    /// The columns that are a longitude and a latitude, if any are.
    pub fn place(&self) -> Option<Place> {
        let (place, numeric) = (self.0.kde.place()?, self.numeric_columns());
        Some(Place {
            longitude: numeric[place.longitude],
            latitude: numeric[place.latitude],
            ..place
        })
    }

    /// The points one after another, if they are of the right width and have only numbers and gaps.
    /// Half of a place counts as a gap.
    pub fn checked<'a>(&self, points: Points<'a>) -> Result<Cow<'a, [f64]>> {
        let values = points.checked_with_gaps(self.dimension())?;
        match self.place() {
            Some(place) => place.checked(values, self.dimension()),
            None => Ok(values),
        }
    }

    /// The same estimate as a [`Kde`], for grids, CDFs, levels, gradients and modes.
    ///
    /// # Errors
    ///
    /// If a column is categorical or has a map.
    pub fn as_kde(&self) -> Result<&Kde> {
        match self.columns().iter().position(|column| *column != Column::Number) {
            Some(column) => Err(Error::NotPlainNumbers { column }),
            None => Ok(&self.0.kde),
        }
    }

    /// The same model around other [`numbers`](Self::numbers), such as those of another bandwidth.
    ///
    /// # Panics
    ///
    /// Unless they have as many rows and columns.
    pub fn with_numbers(&self, kde: Kde) -> Self {
        let Parts { columns, kde: old, indexes, gaps, copies, .. } = &*self.0;
        assert_eq!((kde.data().len(), kde.dimension()), (old.data().len(), old.dimension()));
        Self::new(columns.clone(), kde, indexes.clone(), (gaps.clone(), copies.clone()))
    }

    /// The estimate of these columns, which must exist. `queries` is about how many points it will
    /// be asked for, which affects only its speed.
    ///
    /// Under the Gaussian and Cauchy kernels it is the marginal. Any other kernel keeps its shape,
    /// and its standard deviation along each column.
    pub fn projection(&self, columns: &[usize], queries: usize) -> Result<Self> {
        if columns.iter().copied().eq(0..self.dimension()) {
            return Ok(self.clone());
        }
        let (Parts { kde, indexes, gaps, copies, .. }, width) = (&*self.0, self.dimension());
        let (numeric, categorical) = self.positions(columns);
        let kde = match numeric[..] {
            [] => no_numbers(kde.data(), kde.tolerance())?,
            _ => kde.projection(&numeric, queries)?,
        };
        let rows = indexes.chunks(self.kernels().count().max(1));
        let indexes = rows.flat_map(|row| categorical.iter().map(|&at| row[at])).collect();
        let mut positions = vec![None; width];
        columns.iter().enumerate().for_each(|(at, &column)| positions[column] = Some(at));
        let moved = |at: &usize| Some(at / width * columns.len() + positions[at % width]?);
        let mut gaps = Vec::from_iter(gaps.iter().filter_map(moved));
        gaps.sort_unstable();
        let columns = columns.iter().map(|&column| self.columns()[column].clone()).collect();
        Ok(Self::new(columns, kde, indexes, (gaps, copies.clone())))
    }

    /// These columns' positions among the numeric ones, and among the categorical ones.
    pub(crate) fn positions(&self, columns: &[usize]) -> (Vec<usize>, Vec<usize>) {
        let (all, mut positions) = (self.numeric_columns(), (Vec::new(), Vec::new()));
        for &column in columns {
            match all.binary_search(&column) {
                Ok(position) => positions.0.push(position),
                Err(before) => positions.1.push(column - before),
            }
        }
        positions
    }

    pub(crate) fn kernels(&self) -> impl Iterator<Item = &CategoricalKernel> + Clone {
        self.columns().iter().filter_map(Column::categorical)
    }
}

/// The rows that were given.
impl TableKde {
    /// [`Kde::effective_size`] of the rows that were given, however many copies fill their gaps.
    pub fn effective_size(&self) -> f64 {
        match self.0.copies[..] {
            [] => self.numbers().effective_size(),
            _ => self.shares().iter().map(|weight| weight * weight).sum::<f64>().recip(),
        }
    }

    /// Each given row's normalised weight, with that of its copies.
    pub fn shares(&self) -> Vec<f64> {
        let mut weights = Vec::from_iter(self.numbers().shares());
        let of_copies = weights.split_off(self.rows());
        self.0.copies.iter().zip(of_copies).for_each(|(&row, weight)| weights[row] += weight);
        weights
    }

    /// The model with each row's first copy alone, which has the whole of its weight.
    pub fn without_copies(&self) -> Result<Self> {
        let (parts, len) = (&*self.0, self.rows());
        if parts.copies.is_empty() {
            return Ok(self.clone());
        }
        let weights = Some(self.shares().into());
        let kde = with_more_columns(&parts.kde, &Vec::from_iter(0..len), weights, &[], &[])?;
        let indexes = parts.indexes[..len * self.kernels().count()].to_vec();
        Ok(Self::new(parts.columns.clone(), kde, indexes, (parts.gaps.clone(), Vec::new())))
    }

    /// The rows that were given, one after another, with their gaps filled. A skewed column's
    /// values have been mapped there and back.
    pub fn filled_rows(&self) -> Vec<f64> {
        let (sample, width) = (self.0.kde.data(), self.kernels().count());
        let row = |at: usize| self.join(sample.row(at), &self.0.indexes[at * width..][..width]);
        (0..self.rows()).flat_map(row).collect()
    }

    /// One row's values, from its mapped numbers and its categories' indexes.
    pub(crate) fn join(&self, numbers: &[f64], indexes: &[usize]) -> impl Iterator<Item = f64> {
        let (mut numbers, mut indexes) = (numbers.iter().copied(), indexes.iter());
        self.columns().iter().filter_map(move |column| match column {
            Column::Number => numbers.next(),
            Column::Skewed(map) => numbers.next().map(|z| map.invert(z)),
            // Only a row of weight 0 can have a category that was not seen.
            Column::Categorical(kernel) => indexes
                .next()
                .map(|&at| kernel.categories().values().get(at).copied().unwrap_or(f64::MAX)),
        })
    }
}

impl From<Kde> for TableKde {
    fn from(kde: Kde) -> Self {
        Self::of_mapped(kde, &[])
    }
}

impl fmt::Debug for TableKde {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("TableKde")
            .field("columns", &self.columns())
            .field("numbers", self.numbers())
            .field("gaps", &self.gaps().len())
            .finish_non_exhaustive()
    }
}
