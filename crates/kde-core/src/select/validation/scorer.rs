//! Scores a bandwidth by leave-one-out cross-validation. [`Rule`](crate::Rule) gives the two
//! criteria.

use std::f64::consts::SQRT_2;
use std::sync::Arc;

use kde_engine::{Metric, Scale};
use kde_kernels::Tails;
use nalgebra::DMatrix;

use super::budget::Budget;
use crate::data::Sample;
use crate::data::spread;
use crate::data::subsample::Subsample;
use crate::estimate::{Call, Definition, Estimate};
use crate::numeric::log_sum_exp;
use crate::types::DEFAULT_TOLERANCE;
use crate::{Kernel, Points, Result, Support, UnitKernel};

/// Outliers are judged against this quantile of the rows' leave-one-out log densities, or against
/// the second lowest if there are few rows.
const LOW_QUANTILE: f64 = 0.05;

/// So that one outlier cannot decide the bandwidth, each log density is clipped from below, at that
/// quantile minus this. For normal data in one dimension, that affects the rows past 4.9 standard
/// deviations: one in a million.
const DEPTH: f64 = 10.0;

#[derive(Clone, Copy)]
pub(super) enum Criterion {
    LeastSquares,
    Likelihood,
}

impl Criterion {
    /// The kernel to score. The integral of a squared estimate is a kernel sum only for the
    /// Gaussian.
    pub(super) fn tried(self, kernel: &UnitKernel) -> &Kernel {
        match self {
            Self::LeastSquares => &Kernel::Gaussian,
            Self::Likelihood => kernel.kernel(),
        }
    }
}

pub(super) struct Scorer {
    criterion: Criterion,
    pub(super) sample: Arc<Sample>,
    pub(super) kernel: UnitKernel,
    supports: Vec<Support>,
    /// See [`Budget::reflects`].
    reflects: bool,
    /// The rows that are scored: their indexes, values and normalised weights.
    pub(super) rows: Vec<usize>,
    points: Vec<f64>,
    weights: Vec<f64>,
}

impl Scorer {
    /// Each column of `values` is a row of the sample.
    pub(super) fn new(
        criterion: Criterion,
        kernel: UnitKernel,
        values: &DMatrix<f64>,
        weights: &[f64],
        supports: Vec<Support>,
        budget: &Budget,
    ) -> Result<Self> {
        let weights = weights.iter().any(|&weight| weight != weights[0]).then(|| weights.into());
        let sample =
            Sample::new(Points::whole_rows(values.as_slice(), values.nrows()), weights.as_ref())?;
        let Subsample { rows, weights, .. } = sample.subsample(budget.queries);
        let points = sample.select(&rows);
        let (sample, reflects) = (Arc::new(sample), budget.reflects);
        Ok(Self { criterion, sample, kernel, supports, reflects, rows, points, weights })
    }

    /// The widest bandwidth to try on an axis. A point's images are the product of those along each
    /// column of finite width, so the more such columns there are, the narrower each kernel stays.
    pub(super) fn widest(&self, axis: usize) -> f64 {
        let is_endless = |support: &&Support| self.reflects && support.width().is_finite();
        let finite = self.supports.iter().filter(is_endless).count();
        // A compact kernel's deviation is less than its bandwidth, which stays within half of the
        // width.
        let support = self.supports[axis];
        support.widest_deviation(1).min(support.widest_deviation(finite) / self.kernel.deviation())
    }

    /// Higher is better. A bandwidth that makes no model, or is hopelessly narrow, scores minus
    /// infinity.
    pub(super) fn score(&self, widths: &[f64]) -> f64 {
        let score = match self.criterion {
            Criterion::LeastSquares => self.least_squares(widths),
            Criterion::Likelihood => self.likelihood(widths),
        };
        score.ok().filter(|score| score.is_finite()).unwrap_or(f64::NEG_INFINITY)
    }

    /// The mean leave-one-out log density, clipped at [`DEPTH`]. Only outliers are clipped.
    /// Clipping a fixed fraction of the lowest scores would reward moving mass out of the tails,
    /// and so narrow the kernel on any data.
    fn likelihood(&self, widths: &[f64]) -> Result<f64> {
        let logs = self.left_out(widths)?;
        let sorted = spread::sorted(logs.into_iter().zip(self.weights.iter().copied()).collect());
        let level = LOW_QUANTILE.max((sorted.len() as f64).recip());
        // The margin keeps equal weights from summing to just either side of it.
        let least = spread::value_at(&sorted, level + 1e-9) - DEPTH;
        Ok(sorted.iter().map(|&(log, weight)| weight * log.max(least)).sum())
    }

    /// `log(2 * mean leave-one-out density - integral of f^2)`. For a Gaussian, that integral is
    /// the mean, at the rows, of the estimate whose bandwidth is `sqrt 2` times as wide.
    fn least_squares(&self, widths: &[f64]) -> Result<f64> {
        let log_mean = |logs: Vec<f64>| {
            log_sum_exp(logs.iter().zip(&self.weights).map(|(log, weight)| log + weight.ln()))
        };
        let wider = Vec::from_iter(widths.iter().map(|width| SQRT_2 * width));
        let squared = log_mean(self.log_densities(&wider, Call::at(&self.points))?);
        let left_out = log_mean(self.left_out(widths)?);
        Ok(left_out + (2.0 - (squared - left_out).exp()).ln())
    }

    /// The leave-one-out log density at each row that is scored.
    fn left_out(&self, widths: &[f64]) -> Result<Vec<f64>> {
        let rows = Vec::from_iter(self.rows.iter().copied().map(Some));
        let sums = self.log_densities(widths, Call::at(&self.points).leaving_out(Some(&rows)))?;
        let normalised = |(sum, &row)| sum - self.sample.log_weight_without(row);
        Ok(sums.into_iter().zip(&self.rows).map(normalised).collect())
    }

    fn log_densities(&self, widths: &[f64], call: Call) -> Result<Vec<f64>> {
        let (sample, supports, log_mass) = if self.reflects {
            (self.sample.clone(), self.supports.clone(), 0.0)
        } else {
            let sample = self.cut_off(widths)?;
            let log_mass = sample.log_total_weight();
            (Arc::new(sample), vec![Support::Unbounded; widths.len()], log_mass)
        };
        let definition = Definition {
            sample,
            kernel: self.kernel.clone(),
            bandwidth: Metric::diagonal(widths.to_vec())?.into(),
            factors: None,
            supports,
            tolerance: DEFAULT_TOLERANCE,
        };
        let logs = Estimate::new(definition, None)?.evaluate(call, Scale::Log);
        Ok(logs.into_iter().map(|log| log + log_mass).collect())
    }

    /// The sample for truncated kernels. Each row's weight is divided by its kernel's mass inside
    /// the supports, taken from a Gaussian of the same standard deviation. That estimate has about
    /// the same best bandwidth as the reflected one.
    fn cut_off(&self, widths: &[f64]) -> Result<Sample> {
        let normal = Tails::new(&Kernel::Gaussian)?;
        let inside = |((x, support), width): ((&f64, &Support), &f64)| {
            let ((low, high), deviation) = (support.ends(), width * self.kernel.deviation());
            let [from, to] = [low, high].map(|end| ((end - x) / deviation).into());
            normal.between(from, to, support.width() / deviation)
        };
        let weight = |row: usize| {
            let columns = self.sample.row(row).iter().zip(&self.supports).zip(widths);
            self.sample.weight(row) / columns.map(inside).product::<f64>()
        };
        let weights = Vec::from_iter((0..self.sample.len()).map(weight));
        Sample::new(self.sample.points(), Some(&weights.into()))
    }
}
