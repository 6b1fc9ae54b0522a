//! The choice of an engine, by the cost of building it and running the call on it.
//!
//! A plan never depends on what is already built, or the same call could give different bits at
//! different times. Small calls are instead planned as if they were one of many.
//!
//! A single query is planned as one of 16,384, and a batch as if it had 256 queries (above three
//! dimensions, at most four times its own).

mod costs;
mod images;
mod subsample;

use std::fmt;

use crate::engines::buckets::MAX_AXES;
use crate::engines::lattice::{self, Lattice};
use crate::engines::scatter::{stamp, sweep};
use crate::parallel::Cache;
use crate::{Grid, Model, Queries};
use costs::{ALONE, Cost, Costs, LISTING, TREE_ENTRY};
pub use images::{ImageJob, ImagePlan};
use subsample::PairDistances;

/// A small batch is planned as if it had up to this many queries, since more calls tend to follow
/// and to reuse the index.
const LEAST_BATCH: usize = 256;

/// Queries that come one at a time are taken to number this many.
const SINGLE_QUERIES: usize = 1 << 14;

/// Queries that an engine could not certify lie where rows are sparse, so the tree skips more for
/// them. They are taken to cost it this many times less than a typical query: a rough figure, which
/// affects only speed.
const FALLBACK_SAVING: f64 = 4.0;

/// An algorithm for the kernel sum. All keep the same error bound and differ only in speed.
///
/// A planner chooses one for each call, unless one is forced. Those that approximate hand each
/// query that they cannot certify to one that sums pairs.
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
    /// Every query against every row, one column at a time: for a Gaussian with bounds or periods.
    Separable,
    /// A short Fourier series: for a wide Gaussian where every column has two bounds or a period.
    Series,
}

impl Engine {
    /// Every engine.
    pub const ALL: [Self; 7] = [
        Self::Tile,
        Self::Tree,
        Self::Lattice,
        Self::Stamp,
        Self::Sweep,
        Self::Separable,
        Self::Series,
    ];

    /// What the model lacks for this engine, if anything.
    pub(crate) fn needs(self, model: &Model) -> Option<&'static str> {
        match self {
            Self::Tile | Self::Tree => None,
            Self::Lattice => Lattice::needs(model),
            Self::Separable | Self::Series => Some("the Gaussian kernel, with bounds or periods"),
            _ if model.narrowing.is_some() => Some("rows that share their bandwidths"),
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

/// Chooses engines for one model. It measures a subsample of the rows when first needed, and keeps
/// the result.
#[derive(Default)]
pub(crate) struct Planner {
    distances: Cache<PairDistances>,
    costs: Cache<PointCosts>,
}

struct PointCosts {
    tile: Cost,
    tree: Cost,
    lattice: Option<Cost>,
}

impl Planner {
    pub(crate) fn at_points(&self, model: &Model, queries: &Queries) -> Engine {
        if is_trivial(model, queries.len()) {
            return Engine::Tile;
        }
        let expected = match queries.len() {
            1 => SINGLE_QUERIES,
            count if model.dimension() <= MAX_AXES => count.max(LEAST_BATCH),
            // Here a tree costs more to build, and saves a few scattered queries less.
            count => count.max(LEAST_BATCH.min(4 * count)),
        };
        let in_range = subsample::part_in_range(model, queries);
        let (exact, cost) = self.exact(model, expected, in_range);
        let cost = if queries.len() == 1 { ALONE * cost } else { cost };
        match self.costs(model).lattice {
            Some(lattice) if lattice.total(expected) < in_range * cost => Engine::Lattice,
            _ => exact,
        }
    }

    /// The engine for queries that another could not certify.
    pub(crate) fn fallback(&self, model: &Model, queries: usize) -> Engine {
        if is_trivial(model, queries) {
            return Engine::Tile;
        }
        self.tile_or_tree(model, queries.max(LEAST_BATCH), |query| query / FALLBACK_SAVING).0
    }

    pub(crate) fn on_grid(&self, model: &Model, grid: &Grid) -> Engine {
        if is_trivial(model, grid.len()) {
            return Engine::Tile;
        }
        let (costs, listing) =
            (Costs::new(model, self.distances(model)), LISTING * grid.len() as f64);
        let cost = |engine: Engine| match engine {
            _ if engine.needs(model).is_some() => None,
            Engine::Lattice if lattice::filters_onto(model, grid) => Some(costs.lattice_onto(grid)),
            Engine::Lattice => Some(listing + self.costs(model).lattice?.total(grid.len())),
            Engine::Stamp => costs.stamp(grid),
            Engine::Sweep => costs.sweep(grid),
            _ => None,
        };
        let options = Engine::ALL.into_iter().filter_map(|engine| Some((engine, cost(engine)?)));
        let (exact, cost) = self.exact(model, grid.len(), 1.0);
        options.fold((exact, listing + cost), cheaper).0
    }

    /// The cheaper of the engines that answer any query.
    fn exact(&self, model: &Model, queries: usize, part_in_range: f64) -> (Engine, f64) {
        // A query that no compact kernel reaches stops at the tree's root.
        self.tile_or_tree(model, queries, |query| match model.kernel.kernel().is_compact() {
            true => TREE_ENTRY + part_in_range * (query - TREE_ENTRY),
            false => query,
        })
    }

    /// The cheaper of the two, with its cost. `adjust` maps the tree's cost for a typical query to
    /// its cost for one of these.
    fn tile_or_tree(
        &self,
        model: &Model,
        queries: usize,
        adjust: impl Fn(f64) -> f64,
    ) -> (Engine, f64) {
        let PointCosts { tile, mut tree, .. } = *self.costs(model);
        tree.query = adjust(tree.query);
        cheaper((Engine::Tile, tile.total(queries)), (Engine::Tree, tree.total(queries)))
    }

    fn distances(&self, model: &Model) -> &PairDistances {
        self.distances.get_or_build(|| PairDistances::new(model))
    }

    fn costs(&self, model: &Model) -> &PointCosts {
        self.costs.get_or_build(|| {
            let costs = Costs::new(model, self.distances(model));
            let lattice = Engine::Lattice.needs(model).is_none().then(|| costs.lattice());
            PointCosts { tile: costs.tile(), tree: costs.tree(), lattice }
        })
    }
}

/// Whether summing every pair takes about as long as making a plan.
fn is_trivial(model: &Model, queries: usize) -> bool {
    model.sources.len() <= 1024 && model.sources.len().max(32) * queries <= 10_000
}

/// The second only if it is known to cost less.
fn cheaper(first: (Engine, f64), second: (Engine, f64)) -> (Engine, f64) {
    if second.1 < first.1 { second } else { first }
}
