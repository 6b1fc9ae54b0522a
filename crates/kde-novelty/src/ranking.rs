//! Where a score falls among nominal rows' scores: p-values, and their inverse.

use kde_core::numeric::accurate_sum;

use crate::scorer::Score;

/// What is being ranked among the `n` reference rows.
#[derive(Clone, Copy, Debug, PartialEq)]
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

/// The p-value as a rising step function of the score. Thresholds are read from the same
/// steps, so `p <= alpha` exactly where the score is under the threshold for `alpha`.
#[derive(Debug)]
pub(crate) struct Ranking {
    /// The least score that has each p-value, from the lowest up. The last p-value is 1.
    steps: Vec<Step>,
}

#[derive(Debug)]
struct Step {
    score: Score,
    p_value: f64,
}

impl Ranking {
    /// From each row's score and weight. Together they count as their effective number.
    pub(crate) fn new(rows: Vec<(Score, f64)>, tolerance: f64, subject: Subject) -> Self {
        let size = effective_size(rows.iter().map(|row| row.1));
        // Relative to the heaviest, equal weights are exactly 1 and their ranks are whole numbers.
        let heaviest = rows.iter().map(|row| row.1).fold(0.0, f64::max);
        let rows = rows.into_iter().map(|row| (row.0, row.1 / heaviest)).filter(|row| row.1 > 0.0);
        let mut rows = Vec::from_iter(rows.map(|row| (row.0.least_tie(tolerance), row.1)));
        rows.sort_unstable_by(|a, b| a.0.order(&b.0));
        let total: f64 = rows.iter().map(|row| row.1).sum();
        let rows_per_weight = size / total;

        let mut below = 0.0;
        let step = |(score, weight)| {
            below += weight;
            let rank = if below < total { size.min(below * rows_per_weight) } else { size };
            Step { score, p_value: subject.p_value(rank, size) }
        };
        Self { steps: [(Score::LOWEST, 0.0)].into_iter().chain(rows).map(step).collect() }
    }

    pub(crate) fn p_value(&self, score: Score) -> f64 {
        self.steps[self.steps.partition_point(|step| step.score <= score) - 1].p_value
    }

    /// The least score whose p-value is above `alpha`, which is below 1.
    pub(crate) fn threshold(&self, alpha: f64) -> Score {
        self.steps[self.steps.partition_point(|step| step.p_value <= alpha)].score
    }

    /// The least score whose p-value is 1.
    pub(crate) fn highest(&self) -> Score {
        self.steps[self.steps.len() - 1].score
    }

    /// The least score whose p-value here is at least that of `score` among `others`. If `score` is
    /// below all the others and no row here has so low a p-value, it is put as far below these rows.
    pub(crate) fn equivalent(&self, score: Score, others: &Self) -> Score {
        let p_value = others.p_value(score) * (1.0 - 4.0 * f64::EPSILON);
        let at = self.steps.partition_point(|step| step.p_value < p_value);
        match (at, self.steps[1].score, score) {
            (0, Score::Positive(least), Score::Positive(log)) => {
                let below = least - (others.steps[1].score.log_density() - log);
                Score::of(below.min(least.next_down()))
            }
            _ => self.steps[at].score,
        }
    }
}

/// Kish's effective sample size, `(sum w)^2 / sum w^2`.
pub(crate) fn effective_size(weights: impl Iterator<Item = f64> + Clone) -> f64 {
    let heaviest = weights.clone().fold(0.0, f64::max);
    let total = accurate_sum(weights.clone().map(|weight| weight / heaviest));
    total * (total / accurate_sum(weights.map(|weight| (weight / heaviest).powi(2))))
}
