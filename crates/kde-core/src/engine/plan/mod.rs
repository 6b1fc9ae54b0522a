//! The choice of an engine, by the cost of building it and running the call on it.
//!
//! A plan never depends on what is already built, or the same call could give different bits at
//! different times. Small calls are instead planned as if they were one of many.

mod costs;
mod survey;

use std::fmt;

use super::Model;
use super::lattice::{self, Lattice};
use super::scatter::{stamp, sweep};
use crate::{Grid, Kernel};
use costs::{Cost, Costs};
use survey::Survey;

/// A batch is planned as if it had at least this many queries.
const LEAST_BATCH: usize = 256;

/// Queries that come one at a time are taken to number this many.
const SINGLE_QUERIES: usize = 1 << 14;

/// An algorithm for the kernel sum. All keep the same error bound and differ only in speed.
///
/// [`Kde::plan`](crate::Kde::plan) and [`Kde::plan_on`](crate::Kde::plan_on) tell which one a call
/// would use, and [`KdeBuilder::engine`](crate::KdeBuilder::engine) forces one. Each hands the
/// queries that it cannot vouch for to the tree.
///
/// ```
/// use kde_core::{Engine, Kde};
///
/// let sample: Vec<f64> = (0..100_000).map(|i| f64::from(i).sin()).collect();
/// assert_eq!(Kde::fit(&sample)?.plan(&sample)?, Engine::Lattice);
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Every query against every row, in vector registers.
    Tile,
    /// A kd-tree of tiles, which skips the rows that cannot matter, and sums those deep inside a
    /// polynomial kernel from their moments.
    Tree,
    /// Smoothing on a lattice: for the Gaussian and Cauchy kernels, in up to three dimensions.
    Lattice,
    /// Each row added to the nodes near it: for grids of up to three dimensions, with the Gaussian
    /// or a compact kernel.
    Stamp,
    /// Running sums along the lines of a grid of up to three dimensions: for the Epanechnikov,
    /// biweight and triweight kernels.
    Sweep,
}

impl Engine {
    /// Every engine.
    pub const ALL: [Self; 5] = [Self::Tile, Self::Tree, Self::Lattice, Self::Stamp, Self::Sweep];

    /// What the model lacks for this engine, if anything.
    pub(super) fn needs(self, model: &Model) -> Option<&'static str> {
        match self {
            Self::Tile | Self::Tree => None,
            Self::Lattice => Lattice::needs(model),
            Self::Stamp => stamp::needs(model),
            Self::Sweep => sweep::needs(model),
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The costs that depend on the model alone.
pub(super) struct Planner {
    survey: Survey,
    at_points: Vec<(Engine, Cost)>,
}

impl Planner {
    pub(super) fn new(model: &Model) -> Self {
        let survey = Survey::new(model);
        let costs = Costs::new(model, &survey);
        let mut at_points = vec![(Engine::Tile, costs.tile()), (Engine::Tree, costs.tree())];
        if Engine::Lattice.needs(model).is_none() {
            at_points.push((Engine::Lattice, costs.lattice()));
        }
        Self { survey, at_points }
    }

    pub(super) fn at_points(&self, queries: usize) -> Engine {
        let expected = if queries == 1 { SINGLE_QUERIES } else { queries.max(LEAST_BATCH) };
        cheapest(self.totals(expected))
    }

    /// The engine for queries that another could not vouch for.
    pub(super) fn last_resort(&self, queries: usize) -> Engine {
        cheapest(self.totals(queries.max(LEAST_BATCH)).filter(|option| option.0 != Engine::Lattice))
    }

    pub(super) fn on_grid(&self, model: &Model, grid: &Grid) -> Engine {
        let costs = Costs::new(model, &self.survey);
        let cost = |engine: Engine| match engine {
            _ if engine.needs(model).is_some() => None,
            Engine::Lattice if filters_onto(model, grid) => Some(costs.lattice_onto(grid)),
            Engine::Stamp => costs.stamp(grid),
            Engine::Sweep => costs.sweep(grid),
            _ => self.totals(grid.len()).find(|option| option.0 == engine).map(|option| option.1),
        };
        cheapest(Engine::ALL.into_iter().filter_map(|engine| Some((engine, cost(engine)?))))
    }

    fn totals(&self, queries: usize) -> impl Iterator<Item = (Engine, f64)> {
        self.at_points.iter().map(move |(engine, cost)| (*engine, cost.total(queries as f64)))
    }
}

/// Whether the lattice goes straight onto the grid, and not through its nodes as points.
pub(super) fn filters_onto(model: &Model, grid: &Grid) -> bool {
    *model.kernel.kernel() == Kernel::Gaussian
        && model.dimension() > 1
        && model.bandwidth.whitening().is_none()
        && lattice::can_index(model, grid)
}

fn cheapest(options: impl Iterator<Item = (Engine, f64)>) -> Engine {
    let priced = options.filter(|option| !option.1.is_nan());
    priced.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(Engine::Tree, |option| option.0)
}
