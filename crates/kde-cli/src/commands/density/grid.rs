//! The grid of `--grid`, and its log densities to the same relative error as at any other query.
//!
//! The grid engines are fast, but bound only the absolute error in the tails, so the nodes there
//! are evaluated again as points. Unless the kernel is compact or the grid is on a sphere, the
//! tails cover so much of the grid that it is faster to evaluate every node as a point.

use anyhow::Result;
use kde_core::{Grid, Kde, Points, Support};

use crate::arguments::Span;
use crate::model::Estimates;
use crate::queries::Batch;
use crate::report;

/// [`Kde::density_on`] keeps its relative error down to this fraction of the grid's largest value.
const LEAST_ACCURATE_FRACTION: f64 = 1e-6;

/// The grid that shows every estimate, within any limits that were given for its columns.
pub(super) fn lay_out(
    estimates: &Estimates,
    sizes: &[usize],
    limits: &[Option<Span>],
) -> Result<Grid> {
    let grids = estimates.each.iter().map(|kde| kde.default_grid(sizes));
    let (grids, inside): (Vec<_>, Vec<_>) = grids.collect::<Result<_, _>>()?;
    let least = inside.into_iter().flatten().reduce(f64::min);
    if let Some(inside) = least.filter(|_| limits.iter().all(Option::is_none)) {
        let percent = (1e4 * inside).floor() / 100.0;
        report::line(format_args!("grid: holds at least {percent}% of the probability"));
    }
    spanning(&grids, estimates.supports(), limits)
}

/// The smallest grid that covers all these. Any `limits` replace the ends of its axes.
pub(super) fn spanning(
    grids: &[Grid],
    supports: &[Support],
    limits: &[Option<Span>],
) -> Result<Grid> {
    let mut axes = Vec::new();
    for grid in grids {
        for (at, (axis, &support)) in grid.axes().iter().zip(supports).enumerate() {
            match axes.get_mut(at) {
                Some((ends, _)) => *ends = joined(*ends, (axis.start(), axis.end()), support),
                None => axes.push(((axis.start(), axis.end()), axis.len())),
            }
        }
    }
    for (((ends, _), limits), &support) in axes.iter_mut().zip(limits).zip(supports) {
        *ends = limits.map_or(Ok(*ends), |limits| limits.over(*ends, support))?;
    }
    Ok(Grid::new(axes.into_iter().map(|((low, high), size)| (low, high, size)))?)
}

/// The shortest interval that covers two others. For longitudes it takes the shorter way around.
fn joined(first: (f64, f64), second: (f64, f64), support: Support) -> (f64, f64) {
    let Support::Longitude(sphere) = support else {
        return (first.0.min(second.0), first.1.max(second.1));
    };
    let shift = sphere.turn()
        * ((first.0.midpoint(first.1) - second.0.midpoint(second.1)) / sphere.turn()).round();
    let (west, east) = (first.0.min(second.0 + shift), first.1.max(second.1 + shift));
    if east - west < sphere.turn() { (west, east) } else { support.ends() }
}

pub(super) struct GridDensities {
    densities: Vec<f64>,
    least_accurate: f64,
}

impl GridDensities {
    /// `None` where the nodes are better evaluated as points.
    pub(super) fn new(estimates: &Estimates, grid: &Grid) -> Result<Option<Self>> {
        let kde = estimates.each[0].textbook().numbers();
        if estimates.is_grouped || !(kde.kernel().kernel().is_compact() || kde.place().is_some()) {
            return Ok(None);
        }
        let densities = kde.density_on(grid)?;
        let least_accurate =
            LEAST_ACCURATE_FRACTION * densities.iter().copied().fold(0.0, f64::max);
        Ok(Some(Self { densities, least_accurate }))
    }

    pub(super) fn logs(&self, kde: &Kde, nodes: &Batch) -> Result<Vec<f64>> {
        let densities = &self.densities[nodes.start..][..nodes.points.len()];
        // In extreme units a density underflows or overflows where its log does not.
        let is_accurate = |density: f64| density >= self.least_accurate && density.is_normal();
        let tails: Vec<usize> =
            (0..densities.len()).filter(|&at| !is_accurate(densities[at])).collect();
        let points = nodes.points.select(&tails);
        let exact = kde.log_density(Points::from_row_major(&points, kde.dimension())?)?;
        let mut logs: Vec<f64> = densities.iter().map(|density| density.ln()).collect();
        tails.into_iter().zip(exact).for_each(|(at, log)| logs[at] = log);
        Ok(logs)
    }
}
