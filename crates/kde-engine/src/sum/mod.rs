//! [`KernelSum`], the entry point: it plans a call, runs the engine, and completes the result.
//!
//! The [tile and tree](crate::engines::pairs) engines can answer any query, and return logs. The
//! [lattice] and [grid](crate::engines::scatter) engines are faster where
//! they apply. They return sums, with NaN for each that they cannot
//! [certify](crate::engines::certify), and those queries fall back to the tile or the tree.

mod gradient;
mod scale;

pub use {gradient::Gradients, scale::Scale};

use crate::engines::certify::Bound;
use crate::engines::lattice::{self, Lattice};
use crate::engines::pairs::{Leaves, Tiles, Tree};
use crate::engines::scatter::stamp;
use crate::engines::scatter::sweep::Sweep;
use crate::input::queries::BACKGROUNDS;
use crate::parallel::{self, Cache};
use crate::plan::Planner;
use crate::{Engine, Error, Grid, Model, Queries, Result};
use scale::Conversion;

/// Grid nodes that have to be listed as points are taken this many at a time, which keeps the list
/// to 8 MB a column.
pub const BATCH: usize = 1 << 20;

/// A [`Model`] that can be evaluated. Each engine's index is built on first use, and kept.
///
/// # Panics
///
/// For speed, the methods do not check their arguments again. They may panic, or return meaningless
/// values, unless [`Queries`] were made from this sum's own [`model`](Self::model) by the rules
/// stated there, and a [`Grid`] has one axis for each column.
pub struct KernelSum {
    model: Model,
    forced: Option<Engine>,
    planner: Planner,
    tiles: Tiles,
    tree: Cache<Tree>,
    lattice: Cache<Lattice>,
    gradient_lattice: Cache<lattice::GradientLattice>,
}

impl KernelSum {
    /// Checks the model. With `forced`, that engine runs in place of the planner's choice.
    ///
    /// # Errors
    ///
    /// If the model's parts differ in size, its tolerance is outside [`Model::TOLERANCES`], or it
    /// does not suit the forced engine.
    pub fn new(model: Model, forced: Option<Engine>) -> Result<Self> {
        model.check()?;
        if let Some(engine) = forced
            && let Some(needs) = engine.needs(&model)
        {
            return Err(Error::UnsuitableEngine { engine, needs });
        }
        let (planner, tiles, tree, lattice, gradient_lattice) = Default::default();
        Ok(Self { model, forced, planner, tiles, tree, lattice, gradient_lattice })
    }

    /// The model that is summed.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The engine that [`Self::evaluate`] runs for these queries.
    pub fn plan(&self, queries: &Queries) -> Engine {
        match self.forced {
            Some(Engine::Stamp | Engine::Sweep) => Engine::Tree,
            Some(engine) => engine,
            None => self.planner.at_points(&self.model, queries),
        }
    }

    /// The engine that [`Self::evaluate_grid`] runs for this grid.
    pub fn plan_grid(&self, grid: &Grid) -> Engine {
        self.forced.unwrap_or_else(|| self.planner.on_grid(&self.model, grid))
    }

    /// The value at each query, within the model's relative tolerance.
    pub fn evaluate(&self, queries: &Queries, scale: Scale) -> Vec<f64> {
        self.evaluate_on(None, queries, scale)
    }

    /// [`Self::evaluate`] on a given engine, or with `None` on the planned one. An engine that is
    /// not for points stands for the tree.
    ///
    /// # Panics
    ///
    /// It may panic if the engine is the lattice and the model does not suit it. An engine from
    /// [`Self::plan`] always does.
    pub fn evaluate_on(&self, engine: Option<Engine>, queries: &Queries, scale: Scale) -> Vec<f64> {
        if queries.len() == 0 {
            return Vec::new();
        }
        let engine = engine.unwrap_or_else(|| self.plan(queries));
        let conversion = Conversion { scale, log_peak: self.model.log_peak };
        self.evaluate_with(engine, queries, Bound::AtPoints, conversion)
    }

    /// Whether each log density is at least `log_level`.
    ///
    /// A first pass finds each sum only to within 5% of the level, and stops once a sum is clearly
    /// above it. Only the queries that it leaves undecided are summed to the full tolerance.
    pub fn reaches(&self, queries: Queries, log_level: f64) -> Vec<bool> {
        /// A wider margin makes the first pass cheaper, and leaves more queries for the second.
        const MARGIN: f64 = 0.05;
        let (level, tolerance) = ((log_level - self.model.log_peak).exp(), self.model.tolerance);
        let (below, above) =
            (level * (1.0 - MARGIN - tolerance), level * (1.0 + MARGIN + tolerance));
        let (background, count) = (MARGIN * level / tolerance, queries.len());
        if count == 0 || !BACKGROUNDS.contains(&background) {
            let logs = self.evaluate(&queries, Scale::Log);
            return logs.iter().map(|&log| log >= log_level).collect();
        }
        let engine = Some(self.plan(&queries));
        let mut queries = queries.with_backgrounds(vec![background; count]);
        // Well clear of `above`, whatever the rounding.
        queries.stop_ratio = 1.01 * above / background;
        let sums = self.evaluate_on(engine, &queries, Scale::Sum);

        let mut answers = Vec::from_iter(sums.iter().map(|&sum| sum >= level));
        let close = Vec::from_iter((0..count).filter(|&at| (below..=above).contains(&sums[at])));
        let logs = self.evaluate_on(engine, &queries.select(&close).strict(), Scale::Log);
        close.into_iter().zip(logs).for_each(|(at, log)| answers[at] = log >= log_level);
        answers
    }

    /// The density at each node, times `exp(log_mass)`. The error is at most the tolerance times
    /// the larger of the node's value and [`Model::grid_background`] times the grid's largest value.
    pub fn evaluate_grid(&self, grid: &Grid, log_mass: f64) -> Vec<f64> {
        let conversion =
            Conversion { scale: Scale::Linear, log_peak: self.model.log_peak + log_mass };
        let (model, engine) = (&self.model, self.plan_grid(grid));
        if let Some(sums) = self.certified_on_grid(engine, grid) {
            return self.complete(sums, conversion, |nodes| {
                Queries::at(model, grid.nodes(nodes.iter().copied()))
            });
        }
        let mut values = Vec::with_capacity(grid.len());
        for nodes in parallel::spans(grid.len(), BATCH) {
            let queries = Queries::at(model, grid.nodes(nodes));
            values.extend(self.evaluate_with(engine, &queries, Bound::OnGrid, conversion));
        }
        values
    }

    /// The sums that an engine computes straight onto a grid, before any fallback: NaN marks each
    /// node that it cannot certify. `None` if the engine would take the nodes as points.
    pub fn certified_on_grid(&self, engine: Engine, grid: &Grid) -> Option<Vec<f64>> {
        let model = &self.model;
        match engine {
            _ if engine.needs(model).is_some() => None,
            Engine::Lattice => {
                lattice::filters_onto(model, grid).then(|| Lattice::sums_on(model, grid))
            }
            Engine::Stamp => {
                stamp::rulers(model, grid).map(|rulers| stamp::sums(model, grid, &rulers))
            }
            Engine::Sweep => Sweep::new(model, grid).map(|sweep| sweep.sums()),
            _ => None,
        }
    }

    /// The sums that the lattice computes at points, before any fallback: NaN marks each that it
    /// cannot certify. `None` if the model does not suit the lattice.
    pub fn certified_on_lattice(&self, queries: &Queries) -> Option<Vec<f64>> {
        Lattice::needs(&self.model).is_none().then(|| self.lattice_sums(queries, Bound::AtPoints))
    }

    fn lattice_sums(&self, queries: &Queries, bound: Bound) -> Vec<f64> {
        let lattice = self.lattice.get_or_build(|| Lattice::new(&self.model));
        lattice.sums(&self.model, queries, bound, || self.tree())
    }

    fn evaluate_with(
        &self,
        engine: Engine,
        queries: &Queries,
        bound: Bound,
        conversion: Conversion,
    ) -> Vec<f64> {
        let model = &self.model;
        let mut values = match engine {
            Engine::Lattice => {
                let sums = self.lattice_sums(queries, bound);
                return self.complete(sums, conversion, |uncertified| queries.select(uncertified));
            }
            Engine::Tile => self.tiles.log_sums(model, queries),
            _ => self.tree().log_sums(model, queries),
        };
        conversion.convert_logs(&mut values);
        values
    }

    /// Turns sums into densities, and evaluates again those that are NaN.
    fn complete<'a>(
        &self,
        mut values: Vec<f64>,
        conversion: Conversion,
        select: impl Fn(&[usize]) -> Queries<'a>,
    ) -> Vec<f64> {
        for missing in conversion.convert_sums(&self.model, &mut values).chunks(BATCH) {
            let planned = || self.planner.fallback(&self.model, missing.len());
            let engine = self.forced.map_or_else(planned, |_| Engine::Tree);
            let exact = self.evaluate_with(engine, &select(missing), Bound::AtPoints, conversion);
            missing.iter().zip(exact).for_each(|(&at, value)| values[at] = value);
        }
        values
    }

    fn tree(&self) -> &Tree {
        self.tree.get_or_build(|| Tree::new(&self.model))
    }
}
