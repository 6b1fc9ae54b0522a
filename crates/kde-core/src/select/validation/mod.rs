//! Cross-validation in any dimension, on the estimator's own engines.
//!
//! The [`StandardisedRows`] are as many as the [`Budget`] allows, with each column scaled by its
//! [`Summary`]. The [`Covariance`] shows which columns are linear functions of others, and those
//! are set aside. On the remaining *free* columns, the [`Optimiser`] searches for the bandwidth
//! that the [`Scorer`] rates highest. That bandwidth is then rescaled to the size of the whole
//! sample, at the rate `n^(-1/(d+4))`.

mod budget;
mod covariance;
mod optimiser;
mod scorer;
mod summary;
mod table;

use super::column::Column;
use super::{Selection, conversion};
use crate::numeric::log_sum_exp;
use crate::{Repair, Result, Rule, Shape, UnitKernel};
use budget::Budget;
use covariance::Covariance;
use optimiser::Optimiser;
use scorer::{Criterion, Scorer};
use summary::Summary;
use table::StandardisedRows;

/// Optimising each column's width takes time in proportion to the square of their number, and past
/// this many it fits mostly noise.
const MOST_AXES: usize = 64;

/// A standard deviation of more than this many times a column's [robust scale](Summary::core) is
/// due to its tails, as for a lognormal whose log has a deviation over 1. The default rule scales a
/// column by no more than that.
const HEAVY_TAILS: f64 = 2.0;

/// The robust scale counts as at least this fraction of the standard deviation, so that its log is
/// finite.
const LEAST_CORE: f64 = 1e-9;

/// Runs the cross-validation. Returns `None` if there are too few distinct rows.
pub(super) fn choose(
    rule: Rule,
    columns: &[Column],
    kernel: &UnitKernel,
) -> Result<Option<Selection>> {
    let (criterion, shape) = match rule {
        Rule::LeastSquares(shape) => (Criterion::LeastSquares, shape),
        Rule::Likelihood(shape) => (Criterion::Likelihood, shape),
        _ => (Criterion::Likelihood, Shape::Scaled),
    };
    let asked = if columns.len() == 1 { Shape::Scaled } else { shape };
    let searches_axes = asked == Shape::PerAxis && columns.len() <= MOST_AXES;
    let budget = Budget::new(criterion, criterion.tried(kernel), columns, searches_axes);
    let Some(table) = StandardisedRows::new(columns, budget.rows) else { return Ok(None) };
    let covariance = Covariance::new(&table);
    if covariance.free.is_empty() {
        return Ok(None);
    }
    let shape = match asked {
        Shape::PerAxis if !searches_axes => Shape::Scaled,
        Shape::Covariance if covariance.factor.is_none() => Shape::Scaled,
        shape => shape,
    };
    let kernel = conversion::in_subspace(kernel, covariance.free.len())?;
    let covers_tails = rule == Rule::Auto;
    let validation = Validation {
        criterion,
        shape,
        covers_tails,
        size: columns[0].sample.whole_size(),
        budget,
        table: &table,
        covariance: &covariance,
    };
    let widths = validation.widths(&kernel)?;

    let collinear = |&at: &usize| Repair::Collinear { column: columns[at].index };
    let mut repairs = Vec::from_iter(covariance.dependent.iter().map(collinear));
    let with_masses =
        columns.iter().zip(&table.summaries).filter(|(_, found)| !found.masses.is_empty());
    repairs.extend(with_masses.map(|(column, _)| Repair::Heaped { column: column.index }));
    repairs.extend(table.has_merged.then_some(Repair::RepeatedRows));
    repairs.extend((shape != asked).then_some(Repair::TooManyColumns));
    let correlation = (shape == Shape::Covariance).then(|| covariance.correlation());
    let steps = table.summaries.iter().map(|summary| summary.step).collect();
    Ok(Some(Selection { widths, steps, correlation, repairs }))
}

/// One cross-validation: what was asked for, and the data that it runs on.
struct Validation<'a> {
    criterion: Criterion,
    shape: Shape,
    /// Whether each column's kernel must reach across the gaps in its tails.
    covers_tails: bool,
    /// The whole sample's effective size.
    size: f64,
    budget: Budget,
    table: &'a StandardisedRows,
    covariance: &'a Covariance,
}

impl Validation<'_> {
    /// Each column's bandwidth in the data's units, for a kernel in the free columns.
    fn widths(&self, kernel: &UnitKernel) -> Result<Vec<f64>> {
        let (free, summaries) = (&self.covariance.free, &self.table.summaries);
        let (tried, converted) = match self.criterion {
            Criterion::Likelihood => (kernel.clone(), 1.0),
            Criterion::LeastSquares => (
                self.criterion.tried(kernel).in_dimension(free.len())?,
                conversion::canonical(kernel),
            ),
        };
        // The log of each column's width at a factor of 1, in its spreads.
        let base = match self.shape {
            Shape::Scalar => Vec::from_iter(summaries.iter().map(|summary| -summary.spread.ln())),
            Shape::Covariance => self.covariance.deviations().map(f64::ln).collect(),
            _ if self.covers_tails => {
                let scale = |summary: &Summary| HEAVY_TAILS * summary.core / summary.spread;
                summaries.iter().map(|summary| scale(summary).clamp(LEAST_CORE, 1.0).ln()).collect()
            }
            Shape::Scaled | Shape::PerAxis => vec![0.0; summaries.len()],
        };
        let factors = self.log_factors(tried, &base)?;
        let mean = factors.iter().sum::<f64>() / factors.len() as f64;
        let common = converted.ln() + self.log_growth(&base)
            - conversion::rate(free.len()) * self.table.size_ratio.ln();
        let width = |at: usize| {
            let factor = free.binary_search(&at).map_or(mean, |at| factors[at]);
            let width = (summaries[at].spread.ln() + base[at] + factor + common).exp();
            width.max(self.tail_minimum(&summaries[at], kernel))
        };
        Ok((0..summaries.len()).map(width).collect())
    }

    /// The log of the best factor on each free column's base width.
    fn log_factors(&self, kernel: UnitKernel, base: &[f64]) -> Result<Vec<f64>> {
        let (table, free) = (self.table, &self.covariance.free);
        let mut values = table.values.select_rows(free);
        let minimum = |&at: &usize| {
            let summary = &table.summaries[at];
            conversion::min_bandwidth(&kernel, summary.step)
                .max(self.tail_minimum(summary, &kernel))
                / summary.spread
        };
        let mut minima = Vec::from_iter(free.iter().map(minimum));
        let mut start = Vec::from_iter(free.iter().map(|&at| base[at]));
        // A covariance shape is a scalar one on the whitened rows.
        if let (Shape::Covariance, Some(factor)) = (self.shape, &self.covariance.factor) {
            factor.solve_lower_triangular_mut(&mut values);
            let least = minima.iter().zip(&start).map(|(minimum, log)| minimum / log.exp());
            minima = vec![least.fold(f64::INFINITY, f64::min); free.len()];
            start.fill(0.0);
        }
        let supports = free.iter().map(|&at| table.supports[at]).collect();
        let scorer =
            Scorer::new(self.criterion, kernel, &values, &table.weights, supports, &self.budget)?;
        // A binary column always scores best at its minimum width, where any new value would have a
        // density near 0. Under a common factor it pulls the other columns' widths down with it,
        // and so does the peak of a heavy-tailed column. So the other columns are optimised again
        // without them.
        let is_peaked =
            |at: usize| table.summaries[at].is_binary || (self.covers_tails && base[at] < 0.0);
        let others = Vec::from_iter((0..free.len()).filter(|&axis| !is_peaked(free[axis])));
        let optimiser = Optimiser::new(&scorer, &minima, start);
        Ok(match self.shape {
            Shape::Scaled => optimiser.run(&others, &[]),
            Shape::PerAxis => optimiser.run(&[], &others),
            Shape::Scalar | Shape::Covariance => optimiser.run(&[], &[]),
        })
    }

    /// The least width that bridges the gaps in a column's tails. In a heavy tail the gaps stay
    /// wide however many rows there are, so it is at most the normal reference rule for the robust
    /// scale.
    fn tail_minimum(&self, summary: &Summary, kernel: &UnitKernel) -> f64 {
        let thumb = summary.core * conversion::normal_reference(kernel.dimension(), self.size);
        if self.covers_tails {
            summary.profile.tail_gap.min(thumb) / kernel.deviation()
        } else {
            0.0
        }
    }

    /// The log of the factor by which all widths grow to allow for dependent columns. The search
    /// left them out, but under a diagonal bandwidth they add to the distances between rows.
    fn log_growth(&self, base: &[f64]) -> f64 {
        if self.shape == Shape::Covariance {
            return 0.0;
        }
        let Covariance { free, dependent, .. } = self.covariance;
        let log_variance = |&at: &usize| -2.0 * base[at];
        let all = log_sum_exp(free.iter().chain(dependent).map(log_variance));
        0.5 * (all - log_sum_exp(free.iter().map(log_variance)))
    }
}
