//! What a detector says about a batch of points.

use crate::calibration::Rating;
use crate::ranking::Ranking;
use crate::scorer::Score;

/// The log density, score, p-value and flag of each point, in the order of the points.
///
/// If the flags come from an `alpha`, a point is novel exactly where its p-value is at most that.
///
/// ```
/// let sample: Vec<f64> = (0..99).map(f64::from).collect();
/// let scores = kde_novelty::NoveltyDetector::fit(&sample)?.score(&[50.0, 500.0])?;
/// assert_eq!(scores.p_values(), [1.0, 0.01]);
/// assert_eq!(scores.flags(), [false, true]);
/// # Ok::<(), kde_novelty::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    log_densities: Vec<f64>,
    scores: Vec<f64>,
    p_values: Vec<f64>,
    flags: Vec<bool>,
    log_threshold: f64,
}

impl Scores {
    pub(crate) fn new(ratings: &[Rating], ranking: &Ranking, threshold: Score) -> Self {
        let scores = ratings.iter().map(|rating| rating.score);
        Self {
            log_densities: ratings.iter().map(|rating| rating.log_density).collect(),
            scores: scores.clone().map(Score::log_density).collect(),
            p_values: scores.clone().map(|score| ranking.p_value(score)).collect(),
            flags: scores.map(|score| score < threshold).collect(),
            log_threshold: threshold.log_density(),
        }
    }

    /// The log density at each point, in the data's units and in the columns that it has.
    pub fn log_densities(&self) -> &[f64] {
        &self.log_densities
    }

    /// Each point's [score](crate#the-score). Lower is more novel. It is the log density, unless
    /// columns are skewed or the point has gaps.
    pub fn scores(&self) -> &[f64] {
        &self.scores
    }

    /// For each point, how often a nominal point would score as low.
    pub fn p_values(&self) -> &[f64] {
        &self.p_values
    }

    /// Whether each point is novel.
    pub fn flags(&self) -> &[bool] {
        &self.flags
    }

    /// The least score that is nominal among these points. Where it is minus infinity, those
    /// of density 0 are flagged [by how far out they are](crate::NoveltyDetectorBuilder#compact-kernels).
    pub fn log_threshold(&self) -> f64 {
        self.log_threshold
    }
}
