//! Sums the terms of a density over its parts and images. Each term gets as high a background as
//! the [error bound](super) allows, which makes distant terms cheap.

use kde_engine::{BATCH, Scale, probes};

use super::{BACKGROUND_BUDGET, CUTOFF_BUDGET, Call, Estimate, Part};
use crate::numeric::log_sum_exp;
use crate::{Engine, parallel};

/// The first guess at a background, as a fraction of one row's peak. It is low enough for most
/// points near the rows, and high enough for the engine's lattice to certify every term.
const FIRST_BACKGROUND: f64 = 1e-3;

/// This many queries tell whether most are near a part.
const PROBES: usize = 32;

impl Estimate {
    /// The log of the sum of all parts' densities at each point itself, without its other images.
    ///
    /// A valid background needs a lower bound on the density, which is not known yet. So a first
    /// pass guesses the background, and a second repeats the queries whose sums show that the guess
    /// was too high.
    pub(super) fn sum_parts(&self, call: Call) -> Vec<f64> {
        if let [part] = &self.parts[..] {
            let mut logs = part.sum.evaluate(&self.queries(0, call), Scale::Log);
            logs.iter_mut().for_each(|log| *log += part.log_mass);
            return logs;
        }
        // Sums and the background are relative to the highest part.
        let log_unit = self.parts.iter().map(Part::log_unit).fold(f64::MIN, f64::max);
        let height = |part: &Part| (part.log_unit() - log_unit).exp();
        let row_peaks =
            self.parts.iter().map(|part| height(part) / part.model().sources.len() as f64);
        let background = FIRST_BACKGROUND * row_peaks.fold(0.0, f64::max);

        let (mut sums, budget) = (vec![0.0; self.count(call)], self.background_budget());
        for (at, part) in self.parts.iter().enumerate() {
            let height = height(part);
            let log_background = (background / height).ln();
            // What the narrower parts have added allows a higher background.
            let backgrounds = |_, sum: f64| background.max(budget * sum) / height;
            let add = |sum, term| sum + height * term;
            self.add_part((at, Scale::Sum), call, &mut sums, |_| log_background, backgrounds, add);
        }

        // Where the guess was too high, the first sum less its error gives a background that is
        // not.
        let (backgrounds, tolerance) =
            (background * self.parts.len() as f64, self.definition.tolerance);
        let low = Vec::from_iter(
            (0..sums.len()).filter(|&query| BACKGROUND_BUDGET * sums[query] < backgrounds),
        );
        let least =
            |&query: &usize| (sums[query] - tolerance * backgrounds).max(0.0) / (1.0 + tolerance);
        let log_backgrounds =
            Vec::from_iter(low.iter().map(|at| (least(at) * budget).ln() + log_unit));

        let mut again = vec![f64::NEG_INFINITY; low.len()];
        self.on_subset(call, &low, |call| {
            for (at, part) in self.parts.iter().enumerate() {
                let log_background = |query: usize| log_backgrounds[query] - part.log_unit();
                let background = |query, _| log_background(query).exp();
                let add = |log, term| log_sum_exp([log, term + part.log_mass]);
                self.add_part((at, Scale::Log), call, &mut again, log_background, background, add);
            }
        });
        let mut logs = Vec::from_iter(sums.iter().map(|sum| sum.ln() + log_unit));
        low.into_iter().zip(again).for_each(|(query, log)| logs[query] = log);
        logs
    }

    /// Adds the term of the part with index `at` to each query's value, by `add`. `background`
    /// gives a query's background from its index and its value so far, and is never below
    /// `exp(log_least_background)`.
    ///
    /// A query is skipped if its distance from the bounding box of the part's rows shows that the
    /// whole term is within the error that this least background allows.
    fn add_part(
        &self,
        (at, scale): (usize, Scale),
        call: Call,
        values: &mut [f64],
        log_least_background: impl Fn(usize) -> f64,
        background: impl Fn(usize, f64) -> f64,
        add: impl Fn(f64, f64) -> f64,
    ) {
        let part = &self.parts[at];
        let (kernel, log_tolerance) = (&part.model().kernel, part.model().tolerance.ln());
        let (count, dimension) = (self.count(call), self.dimension());
        let is_near = |&query: &usize| {
            let point = call.points[query * dimension..][..dimension].iter().enumerate();
            let gaps = point.map(|(column, &x)| part.gap(column, x));
            kernel.log_profile(gaps.fold(0.0, f64::max))
                > log_least_background(query) + log_tolerance
        };
        // Where most queries are near, finding the others costs more than their terms do.
        let are_few = 2 * probes(count, PROBES).filter(is_near).count() <= PROBES;
        let near = are_few.then(|| Vec::from_iter((0..count).filter(is_near)));
        let len = near.as_ref().map_or(count, Vec::len);
        let queries = (0..len).map(|at| near.as_ref().map_or(at, |near| near[at]));
        let backgrounds = queries.clone().map(|query| background(query, values[query])).collect();
        let sum = |call: Call| {
            part.sum.evaluate(&self.queries(at, call).with_backgrounds(backgrounds), scale)
        };
        let terms =
            if let Some(near) = &near { self.on_subset(call, near, sum) } else { sum(call) };
        queries.zip(terms).for_each(|(query, term)| values[query] = add(values[query], term));
    }

    /// Adds the terms at each point's other images to its value. `add` takes a value and the log of
    /// a term. `log_least` turns a value into the log of the density that the errors may be
    /// relative to.
    pub(super) fn add_images(
        &self,
        call: Call,
        values: &mut [f64],
        log_least: impl Fn(f64) -> f64 + Sync,
        add: impl Fn(f64, f64) -> f64 + Sync,
    ) {
        /// The queries are shared among threads in few pieces, so that those of one piece are still
        /// dense enough to share their work.
        const PIECES: usize = 8;
        const LEAST_PIECE: usize = 1 << 14;

        let (whole, size) = (call, values.len().div_ceil(PIECES).max(LEAST_PIECE));
        for (at, part) in self.parts.iter().enumerate() {
            // If a lattice served the points themselves, it is built already, and serves their
            // images too.
            let planned = part.sum.plan(&self.queries(at, Call::at(call.points)));
            let engine = (planned == Engine::Lattice).then_some(planned);
            let threaded = values.len() > size;
            let pieces = values.chunks_mut(size).zip(call.points.chunks(size * self.dimension()));
            parallel::map(threaded, pieces.enumerate(), |(piece, (values, points))| {
                let call =
                    Call::at(points).leaving_out(call.left_out.map(|it| &it[piece * size..]));
                let least = |(at, &value)| log_least(value).max(whole.log_background(at));
                let log_least = Vec::from_iter((piece * size..).zip(&*values).map(least));
                self.image_terms((at, engine), call, &log_least, |query, term| {
                    values[query] = add(values[query], term);
                });
            });
        }
    }

    /// Evaluates one part at the other images of each point that is in the supports. `visit` gets
    /// the point's index and the log of each term.
    fn image_terms(
        &self,
        (at, engine): (usize, Option<Engine>),
        call: Call,
        log_least: &[f64],
        mut visit: impl FnMut(usize, f64),
    ) {
        let (part, dimension) = (&self.parts[at], self.dimension());
        let Ok(images) = self.images(part) else { return };
        let log_budget = self.background_budget().ln();
        let log_cutoff = (CUTOFF_BUDGET * self.definition.tolerance / self.parts.len() as f64).ln();
        let (mut points, mut owners, mut backgrounds) = (Vec::new(), Vec::new(), Vec::new());
        for (query, point) in call.points.chunks(dimension).enumerate() {
            let (log_least, listed) = (log_least[query] - part.log_unit(), points.len());
            if self.definition.contains(point) {
                images.list(point, log_least + log_cutoff, &mut points, drop);
            }
            if points.len() > listed {
                let count = (points.len() - listed) / dimension;
                owners.resize(owners.len() + count, query);
                backgrounds.resize(owners.len(), (log_least + log_budget).exp() / count as f64);
            }
            if points.len() < BATCH && (query + 1) * dimension < call.points.len() {
                continue;
            }
            let rows = call.left_out.map(|rows| Vec::from_iter(owners.iter().map(|&at| rows[at])));
            let batch = Call::at(&points).leaving_out(rows.as_deref());
            let queries =
                self.queries(at, batch).with_backgrounds(std::mem::take(&mut backgrounds));
            let terms = part.sum.evaluate_on(engine, &queries, Scale::Log);
            owners.drain(..).zip(terms).for_each(|(at, term)| visit(at, term + part.log_mass));
            points.clear();
        }
    }

    /// The most that one part's backgrounds may add up to, as a fraction of the density.
    fn background_budget(&self) -> f64 {
        BACKGROUND_BUDGET / self.parts.len() as f64
    }
}
