//! The algorithms that evaluate the kernel sum, and the choice among them.
//!
//! [`pairs`] can answer any query, in logs. [`lattice`] and [`scatter`] are faster where they apply.
//! They give plain sums, and NaN for each query that they cannot [`vouch`] for, which goes on to
//! [`pairs`].

mod buckets;
mod coordinates;
mod falloff;
mod lattice;
mod model;
mod pairs;
mod plain;
mod plan;
mod queries;
mod scale;
mod scatter;
#[cfg(test)]
mod tests;
mod vector;
mod vouch;

pub(crate) use model::Model;
pub use plan::Engine;
pub(crate) use queries::Queries;
pub(crate) use scale::Scale;

use crate::parallel::{self, Cache};
use crate::{Error, Grid, Result};
use lattice::Lattice;
use pairs::{Leaves, Tiles, Tree};
use plan::Planner;
use scatter::stamp;
use scatter::sweep::Sweep;
use vouch::Bound;

/// Queries that have to be listed are taken this many at a time, so the lists take little memory.
const BATCH: usize = 1 << 20;

/// A model with what has been built for it so far.
pub(crate) struct Engines {
    model: Model,
    forced: Option<Engine>,
    planner: Planner,
    tiles: Cache<Tiles>,
    tree: Cache<Tree>,
    lattice: Cache<Lattice>,
}

impl Engines {
    pub(crate) fn new(model: Model, forced: Option<Engine>) -> Result<Self> {
        if let Some(engine) = forced
            && let Some(needs) = engine.needs(&model)
        {
            return Err(Error::UnsuitableEngine { engine, needs });
        }
        let (planner, tiles, tree, lattice) = Default::default();
        Ok(Self { model, forced, planner, tiles, tree, lattice })
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    pub(crate) fn plan(&self, queries: &Queries) -> Engine {
        match self.forced {
            Some(Engine::Stamp | Engine::Sweep) => Engine::Tree,
            Some(engine) => engine,
            None => self.planner.at_points(&self.model, queries),
        }
    }

    pub(crate) fn plan_grid(&self, grid: &Grid) -> Engine {
        self.forced.unwrap_or_else(|| self.planner.on_grid(&self.model, grid))
    }

    pub(crate) fn evaluate(&self, queries: &Queries, scale: Scale) -> Vec<f64> {
        if queries.len() == 0 {
            return Vec::new();
        }
        self.evaluate_with(self.plan(queries), queries, Bound::AtPoints, scale)
    }

    pub(crate) fn evaluate_grid(&self, grid: &Grid) -> Vec<f64> {
        let (model, engine) = (&self.model, self.plan_grid(grid));
        let sums = match engine {
            Engine::Lattice if lattice::filters_onto(model, grid) => {
                Some(Lattice::sums_on(model, grid))
            }
            Engine::Stamp => {
                stamp::rulers(model, grid).map(|rulers| stamp::sums(model, grid, &rulers))
            }
            Engine::Sweep => Sweep::new(model, grid).map(|sweep| sweep.sums()),
            _ => None,
        };
        if let Some(sums) = sums {
            return self.complete(sums, Scale::Linear, |nodes| {
                Queries::at(model, grid.nodes(nodes.iter().copied()))
            });
        }
        let mut values = Vec::with_capacity(grid.len());
        for nodes in parallel::spans(grid.len(), BATCH) {
            let queries = Queries::at(model, grid.nodes(nodes));
            values.extend(self.evaluate_with(engine, &queries, Bound::OnGrid, Scale::Linear));
        }
        values
    }

    fn evaluate_with(
        &self,
        engine: Engine,
        queries: &Queries,
        bound: Bound,
        scale: Scale,
    ) -> Vec<f64> {
        let model = &self.model;
        let mut values = match engine {
            Engine::Lattice => {
                let lattice = self.lattice.get_or_build(|| Lattice::new(model));
                let sums = lattice.sums(model, queries, bound, || self.tree());
                return self.complete(sums, scale, |handed_on| queries.select(handed_on));
            }
            Engine::Tile => self.tiles.get_or_build(|| Tiles::new(model)).log_sums(model, queries),
            _ => self.tree().log_sums(model, queries),
        };
        scale.convert_logs(model, &mut values);
        values
    }

    /// Turns sums into densities, and evaluates again those that are NaN.
    fn complete<'a>(
        &self,
        mut values: Vec<f64>,
        scale: Scale,
        select: impl Fn(&[usize]) -> Queries<'a>,
    ) -> Vec<f64> {
        for missing in scale.convert_sums(&self.model, &mut values).chunks(BATCH) {
            let planned = || self.planner.last_resort(&self.model, missing.len());
            let engine = self.forced.map_or_else(planned, |_| Engine::Tree);
            let exact = self.evaluate_with(engine, &select(missing), Bound::AtPoints, scale);
            missing.iter().zip(exact).for_each(|(&at, value)| values[at] = value);
        }
        values
    }

    fn tree(&self) -> &Tree {
        self.tree.get_or_build(|| Tree::new(&self.model))
    }
}
