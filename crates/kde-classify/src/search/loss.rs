//! The loss that judges a candidate on the held-out rows.

use super::fold::Query;

/// Added to each probability, so that no row, however far out or mislabelled, costs more than 16.
const FLOOR: f64 = 1e-7;

/// What one density for each class says of one held-out row.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    /// The probability of the row's class.
    pub(super) right: f64,
    /// The log of prior times density, summed over the classes.
    pub(super) log_total: f64,
}

/// A log loss that doubts every label a little.
///
/// Where no held-out row is wrong, the plain log loss falls for ever as the kernel narrows. But `n`
/// successes only show that the chance of a mistake is about `1 / (2 n + 2)` (its mean under
/// Jeffreys's prior), so each row counts as wrong with that chance.
pub(super) struct Loss {
    /// They sum to the rows' effective number, so a loss is a log likelihood, in nats.
    weights: Vec<f64>,
    doubt: f64,
}

impl Loss {
    pub(super) fn new<'a>(queries: impl Iterator<Item = &'a Query>) -> Self {
        let mut queries = Vec::from_iter(queries.copied());
        let size = effective_size(&mut queries);
        let weights = queries.iter().map(|query| query.weight).collect();
        Self { weights, doubt: 0.5 / (size + 1.0) }
    }

    pub(super) fn rows(&self) -> usize {
        self.weights.len()
    }

    /// The total over the rows, from the probability that each one's class got.
    pub(super) fn of(&self, rights: impl Iterator<Item = f64>) -> f64 {
        let loss = |right: f64| (1.0 - self.doubt) * cost(right) + self.doubt * cost(1.0 - right);
        rights.zip(&self.weights).map(|(right, weight)| weight * loss(right)).sum()
    }

    pub(super) fn of_verdicts(&self, verdicts: &[Verdict]) -> f64 {
        self.of(verdicts.iter().map(|verdict| verdict.right))
    }

    /// The mean over the rows, without the doubt.
    pub(super) fn mean(&self, verdicts: &[Verdict]) -> f64 {
        let costs = verdicts.iter().map(|verdict| cost(verdict.right));
        let total: f64 = costs.zip(&self.weights).map(|(cost, weight)| weight * cost).sum();
        (total / self.weights.iter().sum::<f64>()).max(0.0)
    }
}

/// Returns `(sum w)^2 / sum w^2`, and scales the weights to sum to it.
pub(super) fn effective_size(queries: &mut [Query]) -> f64 {
    let total: f64 = queries.iter().map(|query| query.weight).sum();
    let size = queries.iter().map(|query| (query.weight / total).powi(2)).sum::<f64>().recip();
    queries.iter_mut().for_each(|query| query.weight *= size / total);
    size
}

fn cost(probability: f64) -> f64 {
    -(probability + FLOOR).ln()
}

/// Whether a loss is less than another by more than rounding. So on a plateau the order of the
/// options decides, and not the units.
pub(super) fn beats(loss: f64, other: f64) -> bool {
    /// In nats: far above the error of the kernel sums, far below any evidence.
    const TIE: f64 = 1e-3;
    loss < other - TIE
}

/// The first of the options that no later one [`beats`], with its loss.
pub(super) fn best<T>(options: impl IntoIterator<Item = (f64, T)>) -> Option<(f64, T)> {
    options.into_iter().reduce(|best, next| if beats(next.0, best.0) { next } else { best })
}
