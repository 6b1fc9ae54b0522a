//! From the chosen candidates to class densities of all rows, in the data's units.

use kde_core::{FittedBandwidth, UnitKernel};

use super::fold::Fold;
use super::library::Candidate;
use super::metric::Metric;
use crate::nalgebra::DMatrix;
use crate::training::{Class, Training};
use crate::{Bandwidth, Kde, Result, rules};

pub(super) struct Assembly<'a> {
    pub(super) training: &'a Training<'a>,
    /// It has the bandwidths of the constant columns.
    pub(super) overall: &'a FittedBandwidth,
    pub(super) fold: &'a Fold<'a>,
}

impl Assembly<'_> {
    /// Each class's estimates for one component.
    pub(super) fn estimates(&self, candidate: &Candidate) -> Result<Vec<Vec<Kde>>> {
        let (part_drawn, kernel) = (self.fold.table.part_drawn, &candidate.kernel);
        // The best bandwidth goes as n^(-1/(d+4)). A single kernel for a class has no such law.
        let shrink = match candidate.recipe.pull {
            0.0 => part_drawn.powf(1.0 / (kernel.dimension() as f64 + 4.0)),
            _ => 1.0,
        };
        let bandwidth =
            |metric: &Metric| self.bandwidth(kernel, &metric.widened(candidate.width * shrink));
        let bandwidths = Vec::from_iter(candidate.metrics.iter().map(bandwidth));
        let classes = self.training.classes.iter().zip(bandwidths.iter().cycle()).enumerate();
        let estimates = |(at, (class, bandwidth))| match candidate.recipe.pull {
            0.0 => self.training.estimates(class, kernel.kernel(), bandwidth),
            pull => self.training.estimates(&self.pulled(at, pull), kernel.kernel(), bandwidth),
        };
        classes.map(estimates).collect()
    }

    fn bandwidth(&self, kernel: &UnitKernel, metric: &Metric) -> Bandwidth {
        let (columns, training) = (&self.fold.table.columns, self.training);
        let (deviations, covariance) = metric.spread();
        let mut widths = self.overall.per_axis().to_vec();
        for column in columns {
            widths[column.index] =
                deviations[column.coordinates.start] * column.units.unit / kernel.deviation();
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

    /// A class with its rows moved toward its mean.
    fn pulled(&self, at: usize, pull: f64) -> Class {
        let (class, dimension) = (&self.training.classes[at], self.training.dimension());
        let (rows, weights) = match pull {
            1.0 => (1, None),
            _ => (self.training.size_of(class), class.weights.clone()),
        };
        let mut values = class.values[..rows * dimension].to_vec();
        for column in &self.fold.table.columns {
            let mean = column.units.value(self.fold.classes[at].mean[column.coordinates.start]);
            for value in values[column.index..].iter_mut().step_by(dimension) {
                *value = (1.0 - pull) * *value + pull * mean;
            }
        }
        Class { values, weights, log_weight: class.log_weight, adaptive: Vec::new() }
    }
}
