//! The last step of the search: fitting the chosen candidates to all rows of each class.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::Arc;

use kde_core::columns::Johnson;
use kde_core::dense::Entries;
use kde_core::{FittedBandwidth, UnitKernel};

use super::candidates::Candidate;
use super::fold::Fold;
use super::metric::Metric;
use super::table::Table;
use crate::density::in_units;
use crate::nalgebra::DMatrix;
use crate::training::{Class, Training};
use crate::{Bandwidth, Kde, Result, rules};

/// The column scales that a bandwidth matrix can take as they are. It holds their squares, which
/// must fit in an `f64` with room to spare.
const MATRIX_SCALES: RangeInclusive<f64> = 1e-100..=1e100;

/// The [units](crate::ClassDensity::units) that the chosen candidates need, from the table of the
/// columns as they are. `overall` has the bandwidths of the constant columns.
pub(super) fn units<'c>(
    overall: &FittedBandwidth,
    table: &Table,
    mut chosen: impl Iterator<Item = &'c Candidate>,
) -> Option<Arc<[f64]>> {
    let scales = scales(overall, table);
    let are_needed = !scales.iter().all(|scale| MATRIX_SCALES.contains(scale))
        && chosen.any(|candidate| candidate.metrics[0].entries() == Entries::All);
    // Division by a power of two is exact. No support needs converting, since a matrix is tried
    // only where all columns are unbounded.
    let power = |scale: f64| 2f64.powi((scale.log2() as i32).min(f64::MAX_EXP - 1));
    let unit = |scale: &f64| if MATRIX_SCALES.contains(scale) { 1.0 } else { power(*scale) };
    are_needed.then(|| scales.iter().map(unit).collect())
}

/// Each column's unit in the table or, if it is constant, its bandwidth.
fn scales(overall: &FittedBandwidth, table: &Table) -> Vec<f64> {
    let mut scales = overall.per_axis().to_vec();
    table.columns.iter().for_each(|column| scales[column.index] = column.units.unit);
    scales
}

/// Converts candidates from the search's standardised units to those of their estimates.
pub(super) struct Assembly<'a> {
    training: &'a Training,
    /// A fold that holds nothing out, for the class means.
    fold: Fold<'a>,
    /// What each column of `training` is divided by.
    divisors: Vec<f64>,
    /// The [`scales`], divided likewise.
    scales: Vec<f64>,
    /// Each column's map, from the density's units to the estimates'.
    pub(super) maps: Vec<Option<Johnson>>,
}

impl<'a> Assembly<'a> {
    pub(super) fn new(
        training: &'a Training,
        overall: &FittedBandwidth,
        table: &'a Table,
        units: Option<&[f64]>,
    ) -> Self {
        // A mapped column has no unit, so there the map takes the division.
        let column = |at: usize| match (training.map_of(at), units.map_or(1.0, |units| units[at])) {
            (Some(map), unit) => (1.0, map.in_units_of(unit)),
            (None, unit) => (unit, None),
        };
        let (divisors, maps): (Vec<_>, _) = (0..training.dimension()).map(column).unzip();
        let scales = in_units(&scales(overall, table), &divisors);
        Self { training, fold: Fold::without(table, &[]), divisors, scales, maps }
    }

    /// Each class's estimates for one component.
    pub(super) fn estimates(&self, candidate: &Candidate) -> Result<Vec<Vec<Kde>>> {
        let (fraction_drawn, kernel) = (self.fold.table.fraction_drawn, &candidate.kernel);
        // The optimal bandwidth is proportional to `n^(-1/(d+4))`, so one chosen on a subsample is
        // narrowed for all rows. That rate does not hold for rows shrunk toward their mean.
        let narrowing = match candidate.recipe.pull {
            0.0 => fraction_drawn.powf(1.0 / (kernel.dimension() as f64 + 4.0)),
            _ => 1.0,
        };
        let bandwidth =
            |metric: &Metric| self.bandwidth(kernel, &metric.widened(candidate.width * narrowing));
        let bandwidths = Vec::from_iter(candidate.metrics.iter().map(bandwidth));
        let estimates = |(at, bandwidth)| {
            let mut class = self.shrunk(at, candidate.recipe.pull);
            if self.divisors.iter().any(|&divisor| divisor != 1.0) {
                class.to_mut().values = in_units(&class.values, &self.divisors);
            }
            self.training.estimates(&class, kernel.kernel(), bandwidth)
        };
        (0..self.training.classes.len()).zip(bandwidths.iter().cycle()).map(estimates).collect()
    }

    fn bandwidth(&self, kernel: &UnitKernel, metric: &Metric) -> Bandwidth {
        let (columns, training) = (&self.fold.table.columns, self.training);
        let (deviations, covariance) = metric.spread();
        let mut widths = self.scales.clone();
        for column in columns {
            widths[column.index] *= deviations[column.coordinates.start] / kernel.deviation();
        }
        for (column, width) in widths.iter_mut().enumerate() {
            *width = width
                .min(training.widest_deviation(column) / kernel.deviation())
                .clamp(1e-300, 1e300);
        }
        let correlations = covariance.map(|covariance| {
            let mut all = DMatrix::identity(widths.len(), widths.len());
            for (at, &entry) in rules::correlations(&covariance).iter().enumerate() {
                all[(columns[at % columns.len()].index, columns[at / columns.len()].index)] = entry;
            }
            all
        });
        rules::bandwidth(widths, correlations)
    }

    /// A class with its rows shrunk toward its mean.
    fn shrunk(&self, at: usize, shrinkage: f64) -> Cow<'a, Class> {
        let (class, dimension) = (&self.training.classes[at], self.training.dimension());
        let (rows, weights) = match shrinkage {
            0.0 => return Cow::Borrowed(class),
            1.0 => (1, None),
            _ => (class.values.len() / dimension, class.weights.clone()),
        };
        let mut values = class.values[..rows * dimension].to_vec();
        for column in &self.fold.table.columns {
            let mean = column.units.value(self.fold.classes[at].mean[column.coordinates.start]);
            for value in values[column.index..].iter_mut().step_by(dimension) {
                *value = (1.0 - shrinkage) * *value + shrinkage * mean;
            }
        }
        Cow::Owned(Class { values, weights, adaptive: Vec::new(), ..*class })
    }
}
