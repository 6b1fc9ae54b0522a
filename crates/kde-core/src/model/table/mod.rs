//! [`TableKde`]: a [`Kde`] for a table whose columns are of any kind, and whose rows may have gaps.
//!
//! [`fit`] fills the gaps, maps the columns and chooses the smoothing. A query goes to the
//! [projection](TableKde::projection) on the columns that it has, and there to the [`sums`].

mod bound;
mod fit;
mod sums;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use kde_engine::parallel::Cache;

use crate::columns::{CategoricalKernel, Column, Johnson};
use crate::data::{Pattern, by_pattern, patterns, with_gaps};
use crate::{Error, Kde, Place, Points, Result};
pub(crate) use fit::{no_numbers, with_more_columns};
use sums::Sums;

/// A kernel density estimate of a table that may have categorical columns, skewed ones and gaps.
///
/// `f(x, c) = sum_i w_i k_s(T(x) - T(x_i)) |T'(x)| prod_j K_j(c_j, c_ij)`, where `T` applies the
/// skewed columns' [maps](Johnson) and `K_j` is a [categorical kernel](CategoricalKernel). It is a
/// density in the numeric columns and a probability in the others, within the tolerance of that sum.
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
    /// For one of its rows after another, the index of each categorical column's category.
    pub(crate) indexes: Vec<usize>,
    /// The places, among the table's cells, of those that were filled.
    pub(crate) gaps: Vec<usize>,
    /// The estimate's last rows are further copies of these rows of the table.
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

    /// From each column's kind, the estimate of the numeric ones after their maps, and for one of
    /// its rows after another, the [index](crate::columns::Categories::index) of each category.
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

    /// The places of the gaps among the values of those rows, one row after another.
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

    /// The estimate of these columns, which must exist, for about so many queries.
    ///
    /// Under the Gaussian and Cauchy kernels it is the marginal. Any other kernel keeps its shape,
    /// and its standard deviation along each column.
    pub fn projection(&self, columns: &[usize], queries: usize) -> Result<Self> {
        if columns.iter().copied().eq(0..self.dimension()) {
            return Ok(self.clone());
        }
        let (Parts { kde, indexes, gaps, copies, .. }, width) = (&*self.0, self.dimension());
        let (numeric, categorical) = self.places(columns);
        let kde = match numeric[..] {
            [] => no_numbers(kde.data(), kde.tolerance())?,
            _ => kde.projection(&numeric, queries)?,
        };
        let rows = indexes.chunks(self.kernels().count().max(1));
        let indexes = rows.flat_map(|row| categorical.iter().map(|&at| row[at])).collect();
        let mut places = vec![None; width];
        columns.iter().enumerate().for_each(|(at, &column)| places[column] = Some(at));
        let moved = |at: &usize| Some(at / width * columns.len() + places[at % width]?);
        let mut gaps = Vec::from_iter(gaps.iter().filter_map(moved));
        gaps.sort_unstable();
        let columns = columns.iter().map(|&column| self.columns()[column].clone()).collect();
        Ok(Self::new(columns, kde, indexes, (gaps, copies.clone())))
    }

    /// These columns' places among the numeric ones, and among the categorical ones.
    pub(crate) fn places(&self, columns: &[usize]) -> (Vec<usize>, Vec<usize>) {
        let (all, mut places) = (self.numeric_columns(), (Vec::new(), Vec::new()));
        for &column in columns {
            match all.binary_search(&column) {
                Ok(place) => places.0.push(place),
                Err(before) => places.1.push(column - before),
            }
        }
        places
    }

    pub(crate) fn kernels(&self) -> impl Iterator<Item = &CategoricalKernel> + Clone {
        self.columns().iter().filter_map(Column::categorical)
    }
}

/// The density at points.
impl TableKde {
    /// The density at each point, in the columns that it has.
    pub fn density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        let points = points.into();
        self.plainly(|kde| kde.density(points))
            .unwrap_or_else(|| Ok(self.log_density(points)?.into_iter().map(f64::exp).collect()))
    }

    /// The log density at each point, in the columns that it has. With none, it is 0.
    pub fn log_density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        let points = points.into();
        self.plainly(|kde| kde.log_density(points))
            .unwrap_or_else(|| self.log_sums_without(&self.checked(points)?, None))
    }

    /// The log density at checked points, less the term of any row that each leaves out.
    pub(crate) fn log_sums_without(
        &self,
        values: &[f64],
        left_out: Option<&[Option<usize>]>,
    ) -> Result<Vec<f64>> {
        if !values.iter().any(|x| x.is_nan()) {
            return self.whole_log_sums(values, left_out);
        }
        by_pattern(&patterns(values, self.dimension()), |pattern| {
            let rows = left_out.map(|all| Vec::from_iter(pattern.rows.iter().map(|&at| all[at])));
            match rows.is_none().then(|| self.direct_log_density(pattern)).flatten() {
                Some(logs) => Ok(logs),
                None if pattern.columns.is_empty() => Ok(vec![0.0; pattern.rows.len()]),
                None => self
                    .projection(&pattern.columns, pattern.rows.len())?
                    .whole_log_sums(&pattern.values, rows.as_deref()),
            }
        })
    }

    /// The log density at a pattern's points, if they are few and have only numbers.
    fn direct_log_density(&self, pattern: &Pattern) -> Option<Vec<f64>> {
        let (numeric, categorical) = self.places(&pattern.columns);
        let maps = pattern.columns.iter().map(|&column| self.columns()[column].map());
        let cells = pattern.values.iter().zip(maps.clone().cycle());
        let mapped = categorical
            .is_empty()
            .then(|| cells.map(|(&x, map)| map.map_or(x, |map| map.apply(x))))?;
        let logs = self.0.kde.projected_log_density(&numeric, &Vec::from_iter(mapped))?;
        let log_jacobian = |row: &[f64]| -> f64 {
            maps.clone().zip(row).filter_map(|(map, &x)| Some(map?.log_jacobian(x))).sum()
        };
        Some(
            logs.into_iter()
                .zip(pattern.values.chunks(numeric.len()))
                .map(|(log, row)| log + log_jacobian(row))
                .collect(),
        )
    }

    /// Whether the log density at each point is at least `log_level`.
    pub fn log_density_reaches<'a>(
        &self,
        points: impl Into<Points<'a>>,
        log_level: f64,
    ) -> Result<Vec<bool>> {
        let points = points.into();
        self.plainly(|kde| kde.log_density_reaches(points, log_level)).unwrap_or_else(|| {
            let logs = self.log_density(points)?.into_iter();
            logs.map(|log| log.partial_cmp(&log_level).map(|it| it.is_ge()).ok_or(Error::NanLevel))
                .collect()
        })
    }

    /// The answer of a plain `Kde`, if the model is one and the points have no gaps.
    fn plainly<T>(&self, work: impl FnOnce(&Kde) -> Result<T>) -> Option<Result<T>> {
        self.0
            .is_plain
            .then(|| work(&self.0.kde))
            .filter(|it| !it.as_ref().is_err_and(Error::is_gap))
    }

    /// [`log_sums_without`](Self::log_sums_without), for points with no gaps.
    fn whole_log_sums(
        &self,
        values: &[f64],
        left_out: Option<&[Option<usize>]>,
    ) -> Result<Vec<f64>> {
        let (numbers, indexes) = fit::split(self.columns(), values);
        let mut logs = self.log_sums(&numbers, &indexes, left_out)?;
        let rows = values.chunks(self.dimension());
        logs.iter_mut().zip(rows).for_each(|(log, row)| *log += self.log_jacobian(row));
        Ok(logs)
    }

    /// `ln |T'(x)|` at one point, over the skewed columns that it has.
    pub fn log_jacobian(&self, point: &[f64]) -> f64 {
        let present = self.columns().iter().zip(point).filter(|(_, x)| !x.is_nan());
        present.filter_map(|(column, &x)| Some(column.map()?.log_jacobian(x))).sum()
    }

    /// For each row that was given, the log density in the columns that it has, of the estimate
    /// from all other rows. The others' gaps are filled by one draw each.
    pub fn leave_one_out_log_density(&self) -> Result<Vec<f64>> {
        if self.0.is_plain && self.gaps().is_empty() && self.0.copies.is_empty() {
            return self.0.kde.leave_one_out_log_density();
        }
        let single = self.without_copies()?;
        let (sample, values) = (single.numbers().data(), single.filled_rows());
        if sample.counted_rows().nth(1).is_none() {
            return Err(Error::NothingLeft);
        }
        let rows = Vec::from_iter((0..self.rows()).map(Some));
        let sums = single.log_sums_without(&with_gaps(&values, self.gaps()), Some(&rows))?;
        Ok((0..).zip(sums).map(|(row, sum)| sum - sample.log_weight_without(row)).collect())
    }

    /// [`Kde::leave_one_out_log_sums_at`] for these rows as they were filled, in the mapped scale:
    /// with no Jacobian.
    pub fn mapped_sums_without(&self, rows: &[usize]) -> Result<Vec<f64>> {
        if self.dimension() == 0 {
            return Ok(vec![0.0; rows.len()]);
        }
        let (numbers, width) = (self.0.kde.points_at(rows)?, self.kernels().count());
        let indexes = rows.iter().flat_map(|row| &self.0.indexes[row * width..][..width]);
        let left_out = Vec::from_iter(rows.iter().copied().map(Some));
        self.log_sums(&numbers, &Vec::from_iter(indexes.copied()), Some(&left_out))
    }

    /// The log density in the mapped scale, with no Jacobian, at points that are given as to
    /// [`of_parts`](Self::of_parts).
    ///
    /// # Panics
    ///
    /// It may, unless each point has a valid index for each categorical column.
    pub fn mapped_log_density(&self, numbers: Points, indexes: &[usize]) -> Result<Vec<f64>> {
        self.log_sums(&self.0.kde.checked(numbers)?, indexes, None)
    }

    /// The rows that were given, one after another, with their gaps filled. A skewed column's values
    /// have been mapped there and back.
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
