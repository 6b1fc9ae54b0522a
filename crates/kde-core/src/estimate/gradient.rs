//! The gradient of the log density. For terms `t_j`, it is the weighted mean
//! `sum_j t_j grad(log t_j) / sum_j t_j`.
//!
//! As in the density, each term has a background. A narrower part has a steeper gradient, so its
//! backgrounds are lowered by the ratio of its bandwidth to the widest part's.

use kde_engine::{BATCH, Gradients, Queries, Scale};

use super::{BACKGROUND_BUDGET, CUTOFF_BUDGET, Call, Estimate, Part};
use crate::Engine;
use crate::types::wrapped;

/// Images are dropped by the size of their terms, but a distant term's gradient is larger than the
/// term by about its distance in bandwidths. The cut-off is this much stricter to cover that.
const STEEPNESS: f64 = 32.0;

/// The log density at some points, and its gradient in the units of the estimate's bandwidth.
pub(crate) struct LogGradients {
    pub(crate) logs: Vec<f64>,
    /// One point after another.
    pub(crate) gradients: Vec<f64>,
    /// At each point, the mean of `1 / factor` over its terms, weighted by their sizes: the inverse
    /// of the local bandwidth. `None` if all factors are 1.
    pub(crate) sharpness: Option<Vec<f64>>,
}

/// Images that wait to be evaluated. Each has the index of its query, the bits of its mirrored
/// columns, and its background.
#[derive(Default)]
struct Batch {
    points: Vec<f64>,
    owners: Vec<usize>,
    mirrors: Vec<u32>,
    backgrounds: Vec<f64>,
}

impl Estimate {
    /// The algorithm that each part would use for these points.
    pub(crate) fn plans(&self, points: &[f64]) -> Vec<Engine> {
        let points = wrapped(&self.definition.supports, points);
        let plan = |part: &Part| part.sum.plan(&Queries::at(part.model(), &*points));
        self.parts.iter().map(plan).collect()
    }

    /// The log density at each point, and its gradient in the data's units, one point after
    /// another.
    pub(super) fn log_gradients_in_units(&self, call: Call) -> (Vec<f64>, Vec<f64>) {
        let LogGradients { logs, mut gradients, .. } =
            self.log_gradients(call, &self.plans(call.points));
        let (metric, mut in_bandwidths) =
            (&self.definition.bandwidth.metric, vec![0.0; self.dimension()]);
        for gradient in gradients.chunks_mut(self.dimension()) {
            in_bandwidths.copy_from_slice(gradient);
            (0..)
                .zip(gradient)
                .for_each(|(at, partial)| *partial = metric.partial_derivative(at, &in_bandwidths));
        }
        (logs, gradients)
    }

    /// The log density and its gradient at each point, with the algorithms from
    /// [`plans`](Self::plans). The kernel must be differentiable.
    pub(crate) fn log_gradients(&self, call: Call, plans: &[Engine]) -> LogGradients {
        if let Some(sum) = self.plain() {
            let Gradients { mut logs, gradients } = sum.gradients(plans[0], &self.queries(0, call));
            logs.iter_mut().for_each(|log| *log += sum.model().log_peak);
            return LogGradients { logs, gradients, sharpness: None };
        }
        let (points, dimension) =
            (wrapped(&self.definition.supports, call.points), self.dimension());
        if self.route.is_separable {
            return self.separable_gradients(&points);
        }
        let logs = self.evaluate(Call { points: &points, ..call }, Scale::Log);
        let mut means = WeightedMeans::new(logs.len(), dimension);
        let widest = self.parts.iter().map(|part| self.factor_of(part)).fold(0.0, f64::max);
        let log_cutoff = (CUTOFF_BUDGET * self.definition.tolerance / STEEPNESS).ln();
        for (part, &engine) in self.parts.iter().zip(plans) {
            let factor = self.factor_of(part);
            let log_budget = (factor / widest / self.parts.len() as f64).ln();
            let images = self.definition.has_images().then(|| self.images(part).ok()).flatten();
            let mut batch = Batch::default();
            for (query, point) in points.chunks(dimension).enumerate() {
                if logs[query].is_finite() {
                    let log_least =
                        logs[query].max(call.log_background(query)) - part.log_unit() + log_budget;
                    batch.points.extend_from_slice(point);
                    batch.mirrors.push(0);
                    if let Some(images) = &images {
                        let mirrors = |mirror| batch.mirrors.push(mirror);
                        images.list(point, log_least + log_cutoff, &mut batch.points, mirrors);
                    }
                    let count = batch.mirrors.len() - batch.owners.len();
                    batch.owners.resize(batch.mirrors.len(), query);
                    let background = BACKGROUND_BUDGET * log_least.exp() / count as f64;
                    batch.backgrounds.resize(batch.mirrors.len(), background);
                }
                if batch.points.len() < BATCH && query + 1 < logs.len() {
                    continue;
                }
                let Batch { points, owners, mirrors, backgrounds } = std::mem::take(&mut batch);
                let queries = Queries::at(part.model(), points).with_backgrounds(backgrounds);
                let Gradients { logs, mut gradients } = part.sum.gradients(engine, &queries);
                for (at, gradient) in gradients.chunks_mut(dimension).enumerate() {
                    for column in images.iter().flat_map(|images| images.mirrored(mirrors[at])) {
                        gradient[column] = -gradient[column];
                    }
                    let gradient = gradient.iter().map(|x| x / factor);
                    means.add(owners[at], logs[at] + part.log_unit(), factor.recip(), gradient);
                }
            }
        }
        LogGradients { logs, ..means.finish() }
    }

    /// A part's bandwidth over the estimate's.
    fn factor_of(&self, part: &Part) -> f64 {
        part.model().metric.per_axis()[0] / self.definition.bandwidth.per_axis()[0]
    }
}

/// For each point, running sums over its terms. They are held relative to the largest term so far,
/// so that they do not underflow.
pub(crate) struct WeightedMeans {
    log_largest: Vec<f64>,
    /// The sum of the terms, then of each times its sharpness, then times its log's gradient.
    sums: Vec<f64>,
    width: usize,
}

impl WeightedMeans {
    pub(crate) fn new(points: usize, dimension: usize) -> Self {
        let width = 2 + dimension;
        Self { log_largest: vec![f64::MIN; points], sums: vec![0.0; points * width], width }
    }

    pub(crate) fn add(
        &mut self,
        point: usize,
        log_term: f64,
        sharpness: f64,
        gradient: impl Iterator<Item = f64>,
    ) {
        let sums = &mut self.sums[point * self.width..][..self.width];
        let excess = log_term - self.log_largest[point];
        let (term, shrink) =
            if excess > 0.0 { (1.0, (-excess).exp()) } else { (excess.exp(), 1.0) };
        self.log_largest[point] = self.log_largest[point].max(log_term);
        for (sum, value) in sums.iter_mut().zip([1.0, sharpness].into_iter().chain(gradient)) {
            *sum =
                (*sum * shrink + term * value.clamp(f64::MIN, f64::MAX)).clamp(f64::MIN, f64::MAX);
        }
    }

    pub(crate) fn finish(self) -> LogGradients {
        let (mut logs, mut gradients, mut sharpness) = (self.log_largest, Vec::new(), Vec::new());
        for (log, sums) in logs.iter_mut().zip(self.sums.chunks(self.width)) {
            *log += sums[0].ln();
            // The largest term is 1, if there is any.
            let total = sums[0].max(1.0);
            sharpness.push(sums[1] / total);
            gradients.extend(sums[2..].iter().map(|sum| sum / total));
        }
        LogGradients { logs, gradients, sharpness: Some(sharpness) }
    }
}
