//! Where a score falls among the training rows' scores: p-values, and their inverse.

use crate::Kde;

/// What is being ranked among the `n` training rows.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Subject {
    /// One more point: `p = (1 + rank) / (n + 1)`.
    NewPoint,
    /// One of the rows, which its rank already counts: `p = rank / n`.
    TrainingRow,
}

impl Subject {
    /// `rank` is the number of the `rows` that score no higher. With weights neither is whole, and
    /// a light row still counts as one.
    pub(crate) fn p_value(self, rank: f64, rows: f64) -> f64 {
        match self {
            Self::NewPoint => (1.0 + rank) / (rows + 1.0),
            Self::TrainingRow => (rank.max(1.0) / rows).min(1.0),
        }
    }
}

/// The p-value as a rising step function of the log score. Thresholds are read from the same
/// steps, so `p <= alpha` exactly where the score is under the threshold for `alpha`.
#[derive(Debug)]
pub(crate) struct Ranking {
    /// The least score that has each p-value, from minus infinity up. The last p-value is 1.
    steps: Vec<Step>,
}

#[derive(Debug)]
struct Step {
    score: f64,
    p_value: f64,
}

impl Ranking {
    /// From one log score for each row of `kde`.
    pub(crate) fn new(kde: &Kde, scores: impl Iterator<Item = f64>, subject: Subject) -> Self {
        // Relative to the heaviest, equal weights are exactly 1 and their ranks are whole numbers.
        let heaviest = kde.shares().fold(0.0, f64::max);
        let mut rows: Vec<(f64, f64)> = scores
            .zip(kde.shares())
            .filter(|&(_, share)| share > 0.0)
            .map(|(score, share)| (least_tie(score, kde.tolerance()), share / heaviest))
            .collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total: f64 = rows.iter().map(|row| row.1).sum();
        let size = effective_rows(kde);
        let rows_per_weight = size / total;

        let mut below = 0.0;
        let step = |(score, weight)| {
            below += weight;
            let rank = if below < total { size.min(below * rows_per_weight) } else { size };
            Step { score, p_value: subject.p_value(rank, size) }
        };
        Self { steps: [(f64::NEG_INFINITY, 0.0)].into_iter().chain(rows).map(step).collect() }
    }

    pub(crate) fn p_value(&self, score: f64) -> f64 {
        self.steps[self.steps.partition_point(|step| step.score <= score) - 1].p_value
    }

    /// The least score whose p-value is above `alpha`, which is below 1.
    pub(crate) fn threshold(&self, alpha: f64) -> f64 {
        self.steps[self.steps.partition_point(|step| step.p_value <= alpha)].score
    }
}

/// The effective size, as a whole number where it is one but for rounding. With equal weights, a
/// p-value such as 1/20 must equal an `alpha` of 0.05 and not miss it by an ulp.
pub(crate) fn effective_rows(kde: &Kde) -> f64 {
    /// The rounding of the few operations behind a ratio of accurate sums.
    const ROUNDING: f64 = 16.0 * f64::EPSILON;
    let size = kde.effective_size();
    if (size - size.round()).abs() <= ROUNDING * size { size.round() } else { size }
}

/// The least log score that may equal `score` in exact arithmetic, when each of the two is within
/// the relative `tolerance`.
pub(crate) fn least_tie(score: f64, tolerance: f64) -> f64 {
    /// The rounding of two logs, relative to their size.
    const ROUNDING: f64 = 8.0 * f64::EPSILON;
    // 2 atanh(t) = ln((1 + t) / (1 - t)).
    score - 2.0 * tolerance.atanh() - ROUNDING * score.abs().max(1.0)
}
