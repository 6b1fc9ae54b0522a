//! The algorithms that evaluate the kernel sum, and the choice among them.

mod pairs;
mod plain;
mod plan;
#[cfg(test)]
mod tests;
mod vector;

use std::borrow::Cow;

use fearless_simd::Level;

pub use plan::Engine;

use crate::parallel::Cache;
use crate::sample::Sample;
use crate::{FittedBandwidth, Grid, Result, UnitKernel};
use pairs::{Tiles, Tree};

/// Everything that defines the estimate.
#[derive(Debug)]
pub(crate) struct Model {
    pub(crate) sample: Sample,
    pub(crate) kernel: UnitKernel,
    pub(crate) bandwidth: FittedBandwidth,
    pub(crate) tolerance: f64,
}

/// Finite points of the model's width, one after another.
pub(crate) struct Queries<'a> {
    values: Cow<'a, [f64]>,
    dimension: usize,
    /// For each query, the row of the sample at which it lies and whose term is left out.
    left_out: Option<Vec<usize>>,
}

impl<'a> Queries<'a> {
    pub(crate) fn at(values: &'a [f64], dimension: usize) -> Self {
        Self { values: values.into(), dimension, left_out: None }
    }

    pub(crate) fn leaving_out(sample: &'a Sample) -> Self {
        let left_out = Some((0..sample.len()).collect());
        Self { left_out, ..Self::at(sample.values(), sample.dimension()) }
    }

    fn len(&self) -> usize {
        self.values.len() / self.dimension
    }

    fn point(&self, query: usize) -> &[f64] {
        &self.values[query * self.dimension..][..self.dimension]
    }

    fn left_out(&self, query: usize) -> Option<usize> {
        self.left_out.as_ref().map(|rows| rows[query])
    }
}

/// Whether results are densities or their logs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scale {
    Linear,
    Log,
}

/// A model with the indexes built for it so far.
pub(crate) struct Engines {
    model: Model,
    forced: Option<Engine>,
    level: Level,
    log_peak: f64,
    tiles: Cache<Tiles>,
    tree: Cache<Tree>,
}

impl Engines {
    pub(crate) fn new(model: Model, forced: Option<Engine>) -> Result<Self> {
        let log_peak = model.kernel.log_peak() - model.bandwidth.log_volume();
        let (tiles, tree) = Default::default();
        Ok(Self { model, forced, level: Level::new(), log_peak, tiles, tree })
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    /// `log k_s(0)`. Engines sum the profile, which is 1 at 0; this turns a sum into a density.
    pub(crate) fn log_peak(&self) -> f64 {
        self.log_peak
    }

    pub(crate) fn plan(&self, queries: Queries) -> Engine {
        self.forced.unwrap_or_else(|| plan::choose(&self.model, queries.len()))
    }

    pub(crate) fn evaluate(&self, queries: Queries, scale: Scale) -> Vec<f64> {
        let Self { model, level, .. } = self;
        let mut values = match self.forced.unwrap_or_else(|| plan::choose(model, queries.len())) {
            Engine::Tile => {
                let tiles = self.tiles.get_or_build(|| Tiles::new(model, *level));
                pairs::log_sums(tiles, model, *level, &queries)
            }
            Engine::Tree => {
                let tree = self.tree.get_or_build(|| Tree::new(model, *level));
                pairs::log_sums(tree, model, *level, &queries)
            }
        };
        for value in &mut values {
            *value += self.log_peak;
            if scale == Scale::Linear {
                *value = value.exp();
            }
        }
        values
    }

    pub(crate) fn evaluate_grid(&self, grid: &Grid) -> Vec<f64> {
        /// Nodes are listed this many at a time, so their coordinates take little memory.
        const BATCH: usize = 1 << 18;
        let mut values = Vec::with_capacity(grid.len());
        for start in (0..grid.len()).step_by(BATCH) {
            let nodes = grid.nodes(start..grid.len().min(start + BATCH));
            values.extend(self.evaluate(Queries::at(&nodes, grid.axes().len()), Scale::Linear));
        }
        values
    }
}
