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
mod scatter;
#[cfg(test)]
mod tests;
mod vector;
mod vouch;

use fearless_simd::dispatch;

pub(crate) use model::Model;
pub use plan::Engine;
pub(crate) use queries::Queries;

use crate::parallel::{self, Cache};
use crate::{Error, Grid, Result};
use lattice::Lattice;
use pairs::{Leaves, Tiles, Tree};
use plan::Planner;
use scatter::stamp;
use scatter::sweep::Sweep;
use vouch::Bound;

/// Whether results are densities or their logs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scale {
    Linear,
    Log,
}

/// A model with what has been built for it so far.
pub(crate) struct Engines {
    model: Model,
    forced: Option<Engine>,
    planner: Cache<Planner>,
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
            None => self.planner().at_points(queries.len()),
        }
    }

    pub(crate) fn plan_grid(&self, grid: &Grid) -> Engine {
        self.forced.unwrap_or_else(|| self.planner().on_grid(&self.model, grid))
    }

    pub(crate) fn evaluate(&self, queries: &Queries, scale: Scale) -> Vec<f64> {
        if queries.len() == 0 {
            return Vec::new();
        }
        self.evaluate_with(self.plan(queries), queries, Bound::AtPoints, scale)
    }

    pub(crate) fn evaluate_grid(&self, grid: &Grid) -> Vec<f64> {
        /// Nodes are listed this many at a time, so their coordinates take little memory.
        const BATCH: usize = 1 << 20;

        let (model, engine) = (&self.model, self.plan_grid(grid));
        let sums = match engine {
            Engine::Lattice if plan::filters_onto(model, grid) => {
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
        for value in &mut values {
            *value += model.log_peak;
            if scale == Scale::Linear {
                *value = value.exp();
            }
        }
        values
    }

    /// Turns sums into densities, and evaluates again those that are NaN.
    fn complete<'a>(
        &self,
        mut values: Vec<f64>,
        scale: Scale,
        select: impl Fn(&[usize]) -> Queries<'a>,
    ) -> Vec<f64> {
        const PIECE: usize = 1 << 15;
        const BATCH: usize = 1 << 20;

        let Model { level, log_peak, .. } = self.model;
        // In two factors, since the peak may overflow where a density does not.
        let root_peak = (0.5 * log_peak).exp().min(f64::MAX);
        let threaded = values.len() > PIECE;
        let handed_on = parallel::map(
            threaded,
            values.chunks_mut(PIECE).enumerate(),
            |(piece, values)| {
                dispatch!(level, simd => {
                    let mut missing = Vec::new();
                    if values.iter().fold(false, |any, value| any | value.is_nan()) {
                        missing.extend((0..values.len()).filter(|&at| values[at].is_nan()).map(|at| piece * PIECE + at));
                    }
                    match scale {
                        Scale::Linear => vector::update(simd, values, #[inline(always)] |sum| sum * root_peak * root_peak),
                        Scale::Log => vector::update(simd, values, #[inline(always)] |sum| vector::ln(sum) + log_peak),
                    }
                    missing
                })
            },
        );
        for missing in handed_on.concat().chunks(BATCH) {
            let engine = self
                .forced
                .map_or_else(|| self.planner().last_resort(missing.len()), |_| Engine::Tree);
            let exact = self.evaluate_with(engine, &select(missing), Bound::AtPoints, scale);
            missing.iter().zip(exact).for_each(|(&at, value)| values[at] = value);
        }
        values
    }

    fn planner(&self) -> &Planner {
        self.planner.get_or_build(|| Planner::new(&self.model))
    }

    fn tree(&self) -> &Tree {
        self.tree.get_or_build(|| Tree::new(&self.model))
    }
}
