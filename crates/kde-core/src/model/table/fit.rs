//! Fitting a [`TableKde`].

use std::f64::consts::TAU;
use std::sync::Arc;

use super::TableKde;
use crate::columns::{self, CategoricalKernel, Categories, Column, Johnson};
use crate::data::{Filled, Sample, Table};
use crate::{
    Bandwidth, Error, FittedBandwidth, Kde, KdeBuilder, Points, Repair, Result, Weights, select,
};

/// Tables with categories and gaps.
impl KdeBuilder {
    /// Fits to rows that may have [categorical](Self::categorical) columns, and NaN for a gap.
    ///
    /// The bandwidth is that of the numeric columns alone. Each categorical column's smoothing is
    /// chosen by leave-one-out likelihood.
    pub fn fit_table<'a>(&self, rows: impl Into<Points<'a>>) -> Result<TableKde> {
        self.fit_checked(&self.settings.check_table(rows.into())?)
    }

    /// [`fit_table`](Self::fit_table), for a table that was checked with these settings.
    pub fn fit_checked(&self, table: &Table) -> Result<TableKde> {
        if table.gaps().is_empty() && self.settings.categorical.is_empty() {
            return Ok(self.fit_sample(Arc::clone(&table.sample))?.into());
        }
        self.fit_filled(table, &table.filled_for_density(table.draws()), &[])
    }

    /// Fits to a table that was checked with these settings and then filled, after mapping its
    /// columns. Those past the end of `maps` have none. The bandwidth is in the mapped scale.
    pub fn fit_filled(
        &self,
        table: &Table,
        filled: &Filled,
        maps: &[Option<Johnson>],
    ) -> Result<TableKde> {
        table.check_no_column_is_empty()?;
        let kind = |column: usize| {
            if !table.is_categorical(column) {
                return maps.get(column).copied().flatten().into();
            }
            let (categories, weights) = Categories::of_column(table, column);
            let size = table.sample().effective_size();
            let rows = Vec::from_iter(weights.iter().map(|weight| weight * size));
            Column::Categorical(CategoricalKernel::new(categories, &rows, 1.0))
        };
        let mut columns = Vec::from_iter((0..table.dimension()).map(kind));
        let (numbers, indexes) = split(&columns, &filled.values);
        let numeric = Vec::from_iter((0..columns.len()).filter(|&at| !table.is_categorical(at)));

        let mut builder = self.clone();
        builder.settings = self.settings.for_filled(filled, &numeric);
        for (&at, support) in &mut builder.settings.supports {
            *support = columns[numeric[at]].map().map_or(*support, |map| map.support(*support));
        }
        let points = Points::whole_rows(&numbers, numeric.len().max(1));
        let sample = Arc::new(builder.settings.check(points)?);
        let (len, width) = (table.sample().len(), table.dimension());
        let fullest = table.fullest_rows();
        let kde = match numeric[..] {
            [] => no_numbers(&sample, self.settings.tolerance),
            _ if table.gaps().is_empty() => builder.fit_sample(sample),
            _ => builder.fit_with_pilot(&fullest, table.sample(), sample),
        };
        let kde = kde.map_err(|error| error.in_columns(&numeric))?;

        let mut kernels = Vec::from_iter(columns.iter().filter_map(Column::categorical).cloned());
        if !kernels.is_empty() && width > 1 {
            let distinct = fullest.into_iter().filter(|&row| table.originals()[row] == row);
            let subsample = table.ordered(None).only(distinct)?.subsample(select::SMOOTHING_ROWS);
            select::smoothing(kde.euclidean().definition(), &subsample, &indexes, &mut kernels);
        }
        let slots = columns.iter_mut().filter(|column| column.categorical().is_some());
        slots.zip(kernels).for_each(|(slot, kernel)| *slot = Column::Categorical(kernel));
        let filled = (table.gaps().to_vec(), filled.rows[len..].to_vec());
        let fitted = TableKde::new(columns, kde, indexes, filled);
        fitted.sums()?;
        Ok(fitted)
    }

    /// Fits the sample, with a bandwidth that the rule chooses from these rows alone, under their
    /// weights in `table`. If a column that varies is constant in them, it chooses from all rows.
    fn fit_with_pilot(&self, rows: &[usize], table: &Sample, sample: Arc<Sample>) -> Result<Kde> {
        if !matches!(self.settings.bandwidth, None | Some(Bandwidth::Rule(_))) {
            return self.fit_sample(sample);
        }
        let mut settings = self.settings.clone();
        settings.weights = table.given_weights().map(|all| Points::from(all).select(rows).into());
        settings.adaptive = None;
        let values = sample.select(rows);
        let pilot =
            Kde::builder().settings(settings).fit(Points::whole_rows(&values, sample.dimension()));
        let hides_variation = |chosen: &FittedBandwidth| {
            let varies = |column| sample.range(column).0 < sample.range(column).1;
            let is_lost =
                |it: &Repair| matches!(*it, Repair::ConstantColumn { column } if varies(column));
            chosen.repairs().iter().any(is_lost)
        };
        match pilot {
            Ok(pilot) if !hides_variation(pilot.bandwidth()) => {
                self.fit_as_chosen(sample, pilot.bandwidth())
            }
            Ok(_) | Err(Error::NoSpread) => self.fit_sample(sample),
            Err(error) => Err(error),
        }
    }
}

/// Rows with no gaps, as their mapped numbers and their categories' indexes. Where there is no
/// numeric column, each row has the number 0.
pub(super) fn split(columns: &[Column], values: &[f64]) -> (Vec<f64>, Vec<usize>) {
    let (mut numbers, mut indexes) = (Vec::with_capacity(values.len()), Vec::new());
    for (&value, column) in values.iter().zip(columns.iter().cycle()) {
        match column {
            Column::Number => numbers.push(value),
            Column::Skewed(map) => numbers.push(map.apply(value)),
            Column::Categorical(kernel) => indexes.push(kernel.categories().index(value)),
        }
    }
    if numbers.is_empty() {
        numbers.resize(values.len() / columns.len(), 0.0);
    }
    (numbers, indexes)
}

/// What stands for the numeric columns where there are none: an estimate with these rows' weights,
/// of a column of zeros, whose density at 0 is 1.
pub(crate) fn no_numbers(rows: &Sample, tolerance: f64) -> Result<Kde> {
    let mut builder = Kde::builder().bandwidth(TAU.sqrt().recip()).tolerance(tolerance);
    builder.settings.weights = rows.weights();
    builder.fit(&vec![0.0; rows.len()])
}

/// The estimate of some rows under other weights, with a further column for each of `widths`.
/// `more` has their values, one row after another.
pub(crate) fn with_more_columns(
    kde: &Kde,
    rows: &[usize],
    weights: Option<Weights>,
    more: &[f64],
    widths: &[f64],
) -> Result<Kde> {
    let bandwidth = columns::extend(&kde.bandwidth().into(), kde.dimension(), widths)?;
    let mut builder = kde.to_builder().bandwidth(bandwidth);
    builder.settings.weights = weights;
    builder.settings.adaptive = kde.factors().map(|all| Points::from(all).select(rows).into());
    let row = |(at, &row): (usize, &usize)| {
        kde.data().row(row).iter().chain(&more[at * widths.len()..][..widths.len()])
    };
    let values = Vec::from_iter(rows.iter().enumerate().flat_map(row).copied());
    builder.fit(Points::whole_rows(&values, kde.dimension() + widths.len()))
}
