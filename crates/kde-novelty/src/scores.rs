//! What a detector says about a batch of points.

use crate::ranking::Ranking;

/// The log density, p-value and flag of each point, in the order of the points.
///
/// A point is novel exactly where its log density is below [`log_threshold`](Self::log_threshold)
/// and, if the detector has an `alpha`, exactly where its p-value is at most that.
///
/// ```
/// let sample: Vec<f64> = (0..99).map(f64::from).collect();
/// let scores = kde_novelty::NoveltyDetector::fit(&sample)?.score(&[50.0, 500.0])?;
/// assert_eq!(scores.p_values(), [1.0, 0.01]);
/// assert!(scores.flags().eq([false, true]));
/// # Ok::<(), kde_novelty::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    log_densities: Vec<f64>,
    p_values: Vec<f64>,
    log_threshold: f64,
}

impl Scores {
    pub(crate) fn new(log_densities: Vec<f64>, ranking: &Ranking, log_threshold: f64) -> Self {
        let p_values = log_densities.iter().map(|&score| ranking.p_value(score)).collect();
        Self { log_densities, p_values, log_threshold }
    }

    /// The log density at each point. Lower is more novel.
    pub fn log_densities(&self) -> &[f64] {
        &self.log_densities
    }

    /// For each point, how often a nominal point would score as low.
    pub fn p_values(&self) -> &[f64] {
        &self.p_values
    }

    /// Whether each point is novel.
    pub fn flags(&self) -> impl ExactSizeIterator<Item = bool> + Clone {
        self.log_densities.iter().map(|&score| score < self.log_threshold)
    }

    /// The least log density that is nominal among these points.
    pub fn log_threshold(&self) -> f64 {
        self.log_threshold
    }
}
