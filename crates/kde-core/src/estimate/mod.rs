//! Evaluates an estimate, with its supports and per-row bandwidths, as a sum of plain kernel sums.
//!
//! The engine's [`KernelSum`] knows one bandwidth and no supports. So the rows are split into
//! [`parts`] of similar bandwidth, each with a `KernelSum` of its own, and a query is replaced by
//! its [`images`]: its reflections in the bounds and its shifts by the periods. The density is the
//! sum of one positive *term* for each part at each image.
//!
//! # The way of a query
//!
//! [`Kde::log_density`](crate::Kde::log_density) checks the points and calls
//! [`Estimate::evaluate`], which goes one of three ways.
//!
//! 1. With no supports and no factors, the estimate is [plain](Estimate::plain), and the points go
//!    straight to [`KernelSum::evaluate`].
//! 2. Otherwise [`Estimate::sum_terms`] adds up the [`terms`]: those at the point itself in
//!    [`Estimate::sum_parts`], then those at its other images in [`Estimate::add_images`]. Both end
//!    in a part's `KernelSum`.
//! 3. For a Gaussian with many images, the [`route`] may replace that by the [`separable`] form, or
//!    by a Fourier [`series`]. Points that the series cannot certify go back to `sum_terms`.
//!
//! A model with a longitude and a latitude first embeds them in space: see [`sphere`].
//!
//! # Error bound
//!
//! Most terms lie far in their part's tail, where relative accuracy is costly and of no use. So
//! each term is asked for with a *background*, a value below which only its absolute error matters:
//! the engine returns it to within `TERM_BUDGET * tolerance * (term + background)`.
//!
//! The backgrounds of the terms at the point itself add up to at most `BACKGROUND_BUDGET` times a
//! known lower bound on the density, and so do the backgrounds at its other images. Distant images
//! are dropped by two cut-offs, each of which loses at most `CUTOFF_BUDGET * tolerance` of the
//! density. In all that is `3/4 * (1 + 2/10) + 2/32 < 1` of the tolerance.

mod definition;
pub(crate) mod direct;
mod geometry;
mod gradient;
mod grid;
mod images;
mod parts;
mod route;
mod separable;
mod series;
mod sphere;
mod terms;

pub(crate) use definition::Definition;
pub(crate) use geometry::Geometry;
pub(crate) use gradient::{LogGradients, WeightedMeans};
pub(crate) use parts::Part;
pub(crate) use separable::FLAT_WIDTHS;

use kde_engine::{GRID_BACKGROUND, KernelSum, Queries, Scale, Separable, select_rows};

use crate::numeric::{exp_each, log_sum_exp};
use crate::types::wrapped;
use crate::{Engine, Result, parallel};
use images::Images;
use parts::Slot;
use route::Route;

// The division of the tolerance, which the module's error bound adds up.
const TERM_BUDGET: f64 = 3.0 / 4.0;
const BACKGROUND_BUDGET: f64 = 1.0 / 10.0;
const CUTOFF_BUDGET: f64 = 1.0 / 32.0;

/// A [`Definition`], arranged for evaluation.
pub(crate) struct Estimate {
    pub(crate) definition: Definition,
    pub(crate) parts: Vec<Part>,
    /// Where each row of the sample is among the parts. It is empty if there are no factors.
    slots: Vec<Option<Slot>>,
    route: Route,
    /// The algorithm that the user asked for, if any.
    pub(crate) forced: Option<Engine>,
    separable: parallel::Cache<(Separable, Vec<separable::AxisImages>)>,
    /// On a grid, the background is this fraction of the largest value.
    grid_background: f64,
    /// The index behind the distribution functions.
    pub(crate) cumulative: parallel::Cache<Result<kde_engine::CdfIndex>>,
}

/// The queries of one call: finite points, one after another, and for a leave-one-out sum the row
/// that each one leaves out, if any.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    points: &'a [f64],
    left_out: Option<&'a [Option<usize>]>,
    /// For each query, the log of a density that may be added to its own in the error bound.
    log_backgrounds: Option<&'a [f64]>,
}

impl<'a> Call<'a> {
    pub(crate) fn at(points: &'a [f64]) -> Self {
        Self { points, left_out: None, log_backgrounds: None }
    }

    pub(crate) fn leaving_out(self, left_out: Option<&'a [Option<usize>]>) -> Self {
        Self { left_out, ..self }
    }

    pub(crate) fn with_log_backgrounds(self, log_backgrounds: Option<&'a [f64]>) -> Self {
        Self { log_backgrounds, ..self }
    }

    fn log_background(self, query: usize) -> f64 {
        self.log_backgrounds.map_or(f64::NEG_INFINITY, |logs| logs[query])
    }

    fn left_out(self, query: usize) -> Option<usize> {
        self.left_out.and_then(|rows| rows[query])
    }
}

impl Estimate {
    /// `forced` is the algorithm that the user asked for, in place of the planner's choice.
    pub(crate) fn new(definition: Definition, forced: Option<Engine>) -> Result<Self> {
        Self::with_grid_background(definition, forced, GRID_BACKGROUND)
    }

    /// Like [`new`](Self::new), with another background for grids. A chunk of a sample needs a
    /// lower one.
    pub(crate) fn with_grid_background(
        definition: Definition,
        forced: Option<Engine>,
        grid_background: f64,
    ) -> Result<Self> {
        let is_plain = definition.factors.is_none() && !definition.has_images();
        let tolerance = definition.tolerance * if is_plain { 1.0 } else { TERM_BUDGET };
        let is_route = |engine: &Engine| matches!(engine, Engine::Separable | Engine::Series);
        let in_parts = forced.filter(|engine| !(is_route(engine) && definition.has_images()));
        let (parts, slots) = parts::split(&definition, tolerance, grid_background, in_parts)?;
        let (route, separable, cumulative) = Default::default();
        let estimate = Self {
            definition,
            parts,
            slots,
            route,
            forced,
            separable,
            grid_background,
            cumulative,
        };
        Ok(Self { route: Route::new(&estimate)?, ..estimate })
    }

    /// The algorithm that [`Self::evaluate`] runs at these points, for the part with the most rows.
    pub(crate) fn plan(&self, points: &[f64]) -> Engine {
        self.route.engine(points.len() / self.dimension()).unwrap_or_else(|| {
            let sum = self.main_sum();
            sum.plan(&Queries::at(sum.model(), wrapped(&self.definition.supports, points)))
        })
    }

    /// The one kernel sum that is the whole estimate, if there are no supports and no factors.
    pub(crate) fn plain(&self) -> Option<&KernelSum> {
        (self.slots.is_empty() && !self.definition.has_images()).then(|| &self.parts[0].sum)
    }

    /// The kernel sum of the part that has the most rows.
    pub(crate) fn main_sum(&self) -> &KernelSum {
        &self.parts[self.main_part()].sum
    }

    fn main_part(&self) -> usize {
        (0..self.parts.len()).max_by_key(|&at| self.parts[at].model().sources.len()).unwrap_or(0)
    }

    /// What lists a query's images for one part. Once the estimate is made, this can fail only on
    /// the separable route, which does not need it.
    fn images<'a>(&'a self, part: &'a Part) -> Result<Images<'a>> {
        let log_negligible = (CUTOFF_BUDGET * self.definition.tolerance).ln();
        Images::new(part.model(), &self.definition.supports, log_negligible)
    }

    /// The density or its log at each query. The module's comment follows the way from here.
    pub(crate) fn evaluate(&self, call: Call, scale: Scale) -> Vec<f64> {
        if let Some(sum) = self.plain() {
            return sum.evaluate(&self.queries(0, call), scale);
        }
        let points = wrapped(&self.definition.supports, call.points);
        let call = Call { points: &points, ..call };
        let mut logs = match self.route.series(self.count(call)) {
            Some(series) => {
                let mut logs = series.logs(&self.definition, call);
                let missing = Vec::from_iter((0..logs.len()).filter(|&at| logs[at].is_nan()));
                let exact = self.on_subset(call, &missing, |call| self.sum_terms(call));
                missing.into_iter().zip(exact).for_each(|(at, log)| logs[at] = log);
                logs
            }
            None => self.sum_terms(call),
        };
        if scale == Scale::Linear {
            logs.iter_mut().for_each(|log| *log = log.exp());
        }
        logs
    }

    /// The log densities, as sums of positive terms. Periodic columns must be wrapped already.
    fn sum_terms(&self, call: Call) -> Vec<f64> {
        if call.points.is_empty() {
            return Vec::new();
        } else if self.route.is_separable {
            return self.separable_logs(call);
        }
        let mut logs = self.sum_parts(call);
        if self.definition.has_images() {
            self.add_images(call, &mut logs, |log| log, |log, term| log_sum_exp([log, term]));
            for (log, point) in logs.iter_mut().zip(call.points.chunks(self.dimension())) {
                *log = if self.definition.contains(point) { *log } else { f64::NEG_INFINITY };
            }
        }
        logs
    }

    /// Whether each log density is at least `log_level`.
    pub(crate) fn reaches(&self, call: Call, log_level: f64) -> Vec<bool> {
        if let Some(sum) = self.plain() {
            return sum.reaches(self.queries(0, call), log_level);
        } else if self.route.engine(self.count(call)).is_some() {
            return self.evaluate(call, Scale::Log).iter().map(|&log| log >= log_level).collect();
        }
        // The largest part's term is a lower bound on the density, and settles most points. The
        // rest are summed in full.
        let points = wrapped(&self.definition.supports, call.points);
        let (at, dimension) = (self.main_part(), self.dimension());
        let queries = self.queries(at, Call { points: &points, ..call });
        let mut answers = self.parts[at].sum.reaches(queries, log_level - self.parts[at].log_mass);

        let is_inside =
            |query: usize| self.definition.contains(&points[query * dimension..][..dimension]);
        let is_open = |&query: &usize| !(answers[query] && is_inside(query));
        let open = Vec::from_iter((0..answers.len()).filter(is_open));
        let logs = self.on_subset(call, &open, |call| self.evaluate(call, Scale::Log));
        open.into_iter().zip(logs).for_each(|(query, log)| answers[query] = log >= log_level);
        answers
    }

    /// Runs `work` on only these queries of a call. Their indexes must be in increasing order.
    fn on_subset<T>(&self, call: Call, queries: &[usize], work: impl FnOnce(Call) -> T) -> T {
        if queries.len() == self.count(call) {
            return work(call);
        }
        let points = select_rows(call.points, self.dimension(), queries);
        let rows = call.left_out.map(|rows| Vec::from_iter(queries.iter().map(|&at| rows[at])));
        let logs = call.log_backgrounds.map(|logs| select_rows(logs, 1, queries));
        work(Call { points: &points, left_out: rows.as_deref(), log_backgrounds: logs.as_deref() })
    }

    fn count(&self, call: Call) -> usize {
        call.points.len() / self.dimension()
    }

    fn dimension(&self) -> usize {
        self.definition.sample.dimension()
    }

    /// The call as the engine takes it, for the part with this index. A row to leave out is
    /// renumbered within the part, or dropped if it is in another part.
    fn queries<'a>(&'a self, part: usize, call: Call<'a>) -> Queries<'a> {
        let mut queries = Queries::at(self.parts[part].model(), call.points);
        if let (Some(logs), [only]) = (call.log_backgrounds, &self.parts[..]) {
            let mut backgrounds = Vec::from_iter(logs.iter().map(|log| log - only.log_unit()));
            exp_each(&mut backgrounds);
            queries = queries.with_backgrounds(backgrounds);
        }
        let Some(rows) = call.left_out else { return queries };
        let in_part = |row: usize| match self.slots.get(row) {
            None => Some(row as u32),
            Some(slot) => slot.filter(|slot| slot.part as usize == part).map(|slot| slot.row),
        };
        queries.leaving_out(rows.iter().map(|row| row.and_then(in_part)).collect())
    }
}
