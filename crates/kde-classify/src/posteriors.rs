//! From each class's log of prior times density to probabilities and a decision.

use std::sync::Arc;

use kde_core::numeric::{least_tie, log_sum_exp};

use crate::costs::Costs;

/// The probability of each class at each point, in the order of
/// [`Classifier::classes`](crate::Classifier::classes).
///
/// ```
/// let classifier = kde_classify::Classifier::builder().bandwidth(1.0).fit(&[0.0, 4.0], [7, 9])?;
/// let posteriors = classifier.posteriors(&[2.0, 1000.0])?;
/// assert!(posteriors.probabilities(0).all(|probability| (probability - 0.5).abs() < 1e-15));
/// assert_eq!(posteriors.most_probable(1), 1);
/// assert!((posteriors.log_probabilities(1)[0] + 3992.0).abs() < 1e-5);
/// # Ok::<(), kde_classify::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Posteriors {
    /// One point after another.
    logs: Vec<f64>,
    classes: usize,
    unreached: Vec<usize>,
    costs: Option<Arc<Costs>>,
    tolerance: f64,
}

impl Posteriors {
    /// The most values (points times classes) in one table: 2 GiB of them.
    pub const MAX_VALUES: usize = 1 << 28;

    /// Normalises `scores`: for one point after another, each class's log of prior times density.
    pub(crate) fn new(
        mut scores: Vec<f64>,
        log_priors: &[f64],
        costs: Option<Arc<Costs>>,
        tolerance: f64,
    ) -> Self {
        let mut unreached = Vec::new();
        for (point, scores) in scores.chunks_exact_mut(log_priors.len()).enumerate() {
            if scores.iter().all(|score| score.is_infinite()) {
                scores.copy_from_slice(log_priors);
                unreached.push(point);
                normalise(scores, 0.0);
            } else {
                normalise(scores, tolerance);
            }
        }
        Self { logs: scores, classes: log_priors.len(), unreached, costs, tolerance }
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.logs.len() / self.classes
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.logs.is_empty()
    }

    /// The log probabilities at a point, which stay finite where a probability underflows.
    ///
    /// # Panics
    ///
    /// Like a slice's index, `point` must be less than [`len`](Self::len), here and below.
    pub fn log_probabilities(&self, point: usize) -> &[f64] {
        &self.logs[point * self.classes..][..self.classes]
    }

    /// The probabilities at a point. They sum to 1.
    pub fn probabilities(&self, point: usize) -> impl ExactSizeIterator<Item = f64> + Clone {
        self.log_probabilities(point).iter().map(|log| log.exp())
    }

    /// The index of the most probable class at a point; of several, the first.
    pub fn most_probable(&self, point: usize) -> usize {
        index_of_greatest(self.log_probabilities(point))
    }

    /// The index of the class to predict at a point: the one of least expected
    /// [cost](crate::ClassifierBuilder::costs), or without costs the most probable; of several, the
    /// first.
    pub fn decision(&self, point: usize) -> usize {
        match &self.costs {
            Some(costs) => {
                costs.cheapest(&Vec::from_iter(self.probabilities(point)), self.tolerance)
            }
            None => self.most_probable(point),
        }
    }

    /// The points, in order, at which prior times density is 0 for every class, as it is beyond a
    /// compact kernel's reach. Their probabilities are the priors.
    pub fn unreached(&self) -> &[usize] {
        &self.unreached
    }
}

/// The index of the greatest value; of several, the first.
pub(crate) fn index_of_greatest(values: &[f64]) -> usize {
    (1..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}

/// Turns scores, of which one at least is finite, into log probabilities. Those that the error of
/// the densities cannot tell from the best become equal to it, so that an exact tie has the same
/// answer whatever the units, the order of the rows or the batch.
fn normalise(scores: &mut [f64], tolerance: f64) {
    /// The rounding error of a log prior. It is a difference of logs of `f64` values, which reach
    /// 745 in size, and a few operations each add a relative error of `EPSILON`.
    const PRIOR_ROUNDING: f64 = 745.0 * 8.0 * f64::EPSILON;

    let best = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let tie = least_tie(best, tolerance) - PRIOR_ROUNDING;
    for score in &mut *scores {
        *score = if *score >= tie { 0.0 } else { *score - best };
    }
    // Below -746 the exponential is 0. Skipping those saves time where there are many classes.
    let total = log_sum_exp(scores.iter().copied().filter(|&score| score > -746.0));
    scores.iter_mut().for_each(|score| *score -= total);
}
