//! Cross-validation in any dimension, on the estimator's own engines.
//!
//! A [`Table`] holds the rows that the [`Budget`] allows, in units of each column's spread. Columns
//! that depend on others are set aside. [`Trials`] scores bandwidths on the rest, and the best is
//! carried to the whole sample at the rate `n^(-1/(d+4))`.

mod budget;
mod covariance;
mod fence;
mod table;
mod trials;
mod tuning;

use super::column::Column;
use super::{Choice, conversion};
use crate::{Kernel, Repair, Result, Shape, UnitKernel};
use budget::Budget;
use covariance::Covariance;
use table::Table;
pub(super) use trials::Criterion;
use trials::Trials;
use tuning::Tuning;

/// A search of each column costs the square of their number, and past this many finds mostly noise.
const MOST_AXES: usize = 64;

/// `None` if there are too few distinct rows.
pub(super) fn choose(
    criterion: Criterion,
    shape: Shape,
    columns: &[Column],
    kernel: &UnitKernel,
) -> Result<Option<Choice>> {
    // The integral of a squared estimate is a kernel sum only for the Gaussian.
    let tried = match criterion {
        Criterion::LeastSquares => &Kernel::Gaussian,
        Criterion::Likelihood => kernel.kernel(),
    };
    let asked = if columns.len() == 1 { Shape::Scaled } else { shape };
    let searches_axes = asked == Shape::PerAxis && columns.len() <= MOST_AXES;
    let budget = Budget::new(criterion, tried, columns, searches_axes);
    let Some(table) = Table::new(columns, budget.rows) else { return Ok(None) };
    let covariance = Covariance::new(&table);
    let free = &covariance.free;
    if free.is_empty() {
        return Ok(None);
    }
    let shape = match asked {
        Shape::PerAxis if !searches_axes => Shape::Scaled,
        Shape::Covariance if covariance.factor.is_none() => Shape::Scaled,
        shape => shape,
    };

    let kernel = conversion::in_subspace(kernel, free.len())?;
    let (tried, converted) = match criterion {
        Criterion::LeastSquares => {
            (tried.in_dimension(free.len())?, conversion::canonical(&kernel))
        }
        Criterion::Likelihood => (kernel, 1.0),
    };
    // The log of each column's width at a factor of 1, in its spreads.
    let mut log_widths = match shape {
        Shape::Scalar => Vec::from_iter(table.spreads.iter().map(|spread| -spread.ln())),
        Shape::Covariance => covariance.deviations().map(f64::ln).collect(),
        Shape::Scaled | Shape::PerAxis => vec![0.0; columns.len()],
    };
    let mut values = table.values.select_rows(free);
    let mut floors =
        Vec::from_iter(free.iter().map(|&at| conversion::floor(&tried, table.step(at))));
    let mut start = Vec::from_iter(free.iter().map(|&at| log_widths[at]));
    if let (Shape::Covariance, Some(factor)) = (shape, &covariance.factor) {
        factor.solve_lower_triangular_mut(&mut values);
        let least = floors.iter().zip(&start).map(|(floor, log)| floor / log.exp());
        floors = vec![least.fold(f64::INFINITY, f64::min); free.len()];
        start.fill(0.0);
    }
    let supports = free.iter().map(|&at| table.supports[at]).collect();
    let trials = Trials::new(criterion, tried, &values, &table.shares, supports, budget.queries)?;
    let changes = Tuning::new(&trials, &floors, start).run(searches_axes);

    // A dependent column adds to the distances between rows, so all widths grow to make up for it.
    let log_extent = |columns: &mut dyn Iterator<Item = usize>| {
        0.5 * crate::log_sum_exp(Vec::from_iter(columns.map(|at| -2.0 * log_widths[at])))
    };
    let log_growth = match shape {
        Shape::Covariance => 0.0,
        _ => {
            log_extent(&mut free.iter().chain(&covariance.dependent).copied())
                - log_extent(&mut free.iter().copied())
        }
    };
    let mean_change = changes.iter().sum::<f64>() / free.len() as f64;
    for (at, log_width) in log_widths.iter_mut().enumerate() {
        *log_width += log_growth + free.binary_search(&at).map_or(mean_change, |at| changes[at]);
    }
    let factor = converted * table.shortfall.powf(-conversion::rate(free.len()));
    let width = |(log, spread): (&f64, &f64)| (log + spread.ln()).exp() * factor;

    let collinear =
        covariance.dependent.iter().map(|&at| Repair::Collinear { column: columns[at].index });
    let mut repairs = Vec::from_iter(collinear);
    repairs.extend(table.has_merged.then_some(Repair::RepeatedRows));
    repairs.extend((shape != asked).then_some(Repair::TooManyColumns));
    Ok(Some(Choice {
        widths: log_widths.iter().zip(&table.spreads).map(width).collect(),
        steps: table.steps,
        correlation: (shape == Shape::Covariance).then(|| covariance.correlation()),
        repairs,
    }))
}
