//! Ranks a point that has gaps among nominal rows that are scored on the same columns.
//!
//! Its density in fewer columns cannot be compared with that of a complete row. So it gets a p-value
//! among the reference rows' scores in its own columns, and then the score of a complete row with
//! that p-value. If gaps fall at random, the p-value is as valid as a complete row's.
//!
//! Scoring every reference row for each of thousands of patterns would take too long. As in the
//! sequential p-values of Besag and Clifford (1991), the rows are scored in a fixed random order, and
//! a point's p-value is settled once enough of them score no higher than it does. So it does not
//! depend on the other points, and only a novel point needs many rows.

use kde_core::data::{Pattern, Sample, by_pattern, fullest_rows, patterns};

use crate::calibration::{Calibration, Rating};
use crate::ranking::{Ranking, Subject};
use crate::scale::RowScorer;
use crate::scorer::{Score, Scorer};
use crate::{Points, Result};

/// A filled row is not exchangeable with a real one, so the reference is the rows with the fewest
/// gaps: at least half of all, and this many.
const LEAST_ROWS: usize = 200;

/// A p-value is settled once this many rows score no higher than the point, or more where the budget
/// allows. Its relative standard error is then at most `1 / sqrt(16)`.
const LEAST_BELOW: f64 = 16.0;

/// The work that scoring those rows may take, counted in differences of two numbers. It is divided
/// among all possible patterns with the same number of gaps, and stands for about a second.
const BUDGET: f64 = 2.5e9;

/// About this many rows are scored in all, for each that must score no higher than a point.
const SCORED_PER_BELOW: f64 = 8.0;

/// A p-value is not refined beyond this many rows, unless the false-alarm rate needs more.
const ENOUGH_ROWS: f64 = 8192.0;

/// The rows of a sample that serve as the reference, given the places of its gaps.
pub(crate) fn reference_rows(sample: &Sample, gaps: &[usize], width: usize) -> Vec<usize> {
    fullest_rows(sample, gaps, width, (sample.counted_rows().count() / 2).max(LEAST_ROWS))
}

/// The nominal rows, in the order in which they are scored.
pub(crate) struct Reference<'a> {
    calibration: &'a Calibration,
    subject: Subject,
    /// The calibration set, if that is the reference.
    set: Option<&'a Sample>,
    order: Vec<usize>,
    /// The ranking of complete rows.
    complete: &'a Ranking,
    /// A p-value under this may be rounded up.
    least_rate: f64,
}

/// One scale, in the columns of one pattern.
struct Projected {
    scorer: Scorer,
    /// `None` if no training row is to be scored.
    row_scorer: Option<RowScorer>,
}

impl<'a> Reference<'a> {
    pub(crate) fn new(
        calibration: &'a Calibration,
        subject: Subject,
        least_rate: f64,
    ) -> Result<Self> {
        let is_new = subject == Subject::NewPoint;
        let set = calibration.held_out.as_deref().filter(|_| is_new);
        let order = match set {
            Some(set) => set.subsample(usize::MAX).rows,
            None => {
                let (density, rows) = (calibration.density(), &calibration.reference_rows);
                let values = Points::from_row_major(&density.filled_rows(), density.dimension())?
                    .select(rows);
                let sample =
                    Sample::new(Points::from_row_major(&values, density.dimension())?, None)?;
                sample.subsample(usize::MAX).rows.into_iter().map(|at| rows[at]).collect()
            }
        };
        let complete = if is_new { calibration.ranking() } else { calibration.ranking_of_rows() };
        Ok(Self { calibration, subject, set, order, complete, least_rate })
    }

    /// Rates points, or all training rows, that have NaN for their gaps. `complete` rates those
    /// that have none.
    pub(crate) fn rate(
        &self,
        values: &[f64],
        complete: impl Fn(&Pattern) -> Result<Vec<Rating>> + Sync + Send,
    ) -> Result<Vec<Rating>> {
        let width = self.calibration.density().dimension();
        by_pattern(&patterns(values, width), |pattern| match pattern.columns.len() {
            0 => Ok(vec![
                Rating { log_density: 0.0, score: self.complete.highest() };
                pattern.rows.len()
            ]),
            count if count == width => complete(pattern),
            _ => self.rate_pattern(pattern),
        })
    }

    fn rate_pattern(&self, pattern: &Pattern) -> Result<Vec<Rating>> {
        let sample = self.calibration.density().numbers().data();
        let enough = self.enough_below(pattern);
        let scales = self
            .project(&pattern.columns, pattern.rows.len() + (SCORED_PER_BELOW * enough) as usize)?;
        let score = |scale: &Projected| match (&scale.row_scorer, self.subject) {
            (Some(row_scorer), Subject::TrainingRow) => row_scorer.sums(&pattern.rows),
            _ => scale.scorer.at(&pattern.values),
        };
        let mut ratings =
            self.calibration.ratings(&scales.iter().map(score).collect::<Result<Vec<_>, _>>()?);

        let most = (ENOUGH_ROWS.max(LEAST_BELOW / self.least_rate) as usize).min(self.order.len());
        let (mut open, mut scored) = (Vec::from_iter(0..ratings.len()), Vec::new());
        while !open.is_empty() {
            let count = (2 * scored.len()).max(2 * enough as usize).min(most);
            scored.extend(self.scores(
                &scales,
                &pattern.columns,
                &self.order[scored.len()..count],
            )?);
            let tolerance = self.calibration.density().numbers().tolerance();
            let ranking = Ranking::new(scored.clone(), tolerance, Subject::NewPoint);
            open.retain(|&at| {
                let score = &mut ratings[at].score;
                let is_settled = count == most || ranking.p_value(*score) * count as f64 > enough;
                if is_settled {
                    *score = self.complete.equivalent(*score, &ranking);
                }
                !is_settled
            });
        }
        // A training row's sum lacks its own weight.
        for (rating, &row) in
            ratings.iter_mut().zip(&pattern.rows).filter(|_| self.subject == Subject::TrainingRow)
        {
            let log = -sample.log_weight_without(row);
            *rating =
                Rating { log_density: rating.log_density + log, score: rating.score.plus(log) };
        }
        Ok(ratings)
    }

    /// How many rows must score no higher than a point of this pattern to settle its p-value.
    fn enough_below(&self, pattern: &Pattern) -> f64 {
        let density = self.calibration.density();
        let (width, gaps) =
            (density.dimension() as f64, density.dimension() - pattern.columns.len());
        // The binomial coefficient `C(width, gaps)`.
        let patterns: f64 = (0..gaps).map(|at| (width - at as f64) / (at + 1) as f64).product();
        (BUDGET / (patterns * density.rows() as f64 * width)).max(LEAST_BELOW)
    }

    fn project(&self, columns: &[usize], queries: usize) -> Result<Vec<Projected>> {
        let mut scales = Vec::new();
        for scale in &self.calibration.scales {
            let row_scorer = self
                .set
                .is_none()
                .then(|| scale.row_scorer()?.projection(columns, queries))
                .transpose()?;
            let scorer = match row_scorer.as_ref().and_then(RowScorer::only_scorer) {
                Some(scorer) => scorer.clone(),
                None => scale.scorer.projection(columns, queries)?,
            };
            scales.push(Projected { scorer, row_scorer });
        }
        Ok(scales)
    }

    /// The scores of some reference rows in these columns, and their weights.
    fn scores(
        &self,
        scales: &[Projected],
        columns: &[usize],
        rows: &[usize],
    ) -> Result<Vec<(Score, f64)>> {
        let values = self.set.map_or(Vec::new(), |set| {
            let moved = self.calibration.constants.moved(set.select(rows).into(), set.dimension());
            moved
                .chunks(set.dimension())
                .flat_map(|row| columns.iter().map(|&at| row[at]))
                .collect()
        });
        let score = |scale: &Projected| match &scale.row_scorer {
            Some(row_scorer) => row_scorer.sums(rows),
            None => scale.scorer.at(&values),
        };
        let scores =
            self.calibration.combined(&scales.iter().map(score).collect::<Result<Vec<_>, _>>()?);
        let sample = self.set.unwrap_or(self.calibration.density().numbers().data());
        Ok(scores.into_iter().zip(rows.iter().map(|&row| sample.raised_weight(row))).collect())
    }
}
