//! Control of the false-discovery rate over a batch of points.

use crate::ranking::Subject;
use crate::{Error, NoveltyDetector, Points, Result, Scores};

/// Controlling false discoveries.
impl NoveltyDetector {
    /// Scores a batch, and flags as many of its points as it can while the false-discovery rate
    /// stays at most `rate`. That is the expected fraction of nominal points *among those flagged*.
    /// `alpha` and the threshold play no part.
    ///
    /// This is the procedure of Benjamini and Hochberg (1995): of `m` p-values, flag the `k` least,
    /// for the greatest `k` with `p_(k) <= rate * k / m`. It is valid for conformal p-values from
    /// one [calibration set](crate::NoveltyDetectorBuilder::calibration), if the batch's nominal
    /// points and that set are independent draws from one distribution (Bates, Candès, Lei, Romano
    /// and Sesia, 2023).
    ///
    /// No p-value is below `1 / (n + 1)` for `n` calibration rows. So, of `m` points, either none
    /// is flagged or at least `m / (rate * (n + 1))` are: rare novelties need a large set.
    ///
    /// ```
    /// let readings: Vec<f64> = (0..400).map(|minute| f64::from(minute).sin()).collect();
    /// let (sample, calibration) = readings.split_at(200);
    /// let detector = kde_novelty::NoveltyDetector::builder().calibration(calibration).fit(sample)?;
    /// assert_eq!(detector.score_with_fdr(&[0.9, 3.0, -0.8], 0.1)?.flags(), [false, true, false]);
    /// # Ok::<(), kde_novelty::Error>(())
    /// ```
    pub fn score_with_fdr<'a>(&self, points: impl Into<Points<'a>>, rate: f64) -> Result<Scores> {
        if !(rate > 0.0 && rate < 1.0) {
            return Err(Error::InvalidRate { value: rate });
        }
        if self.calibration_size().is_none() {
            return Err(Error::NoCalibrationSet);
        }
        self.calibration.check_size(rate, Subject::NewPoint)?;
        let ratings = self.calibration.rate_points(points.into(), 0.0)?;
        let ranking = self.calibration.ranking();
        let p_values = ratings.iter().map(|rating| ranking.p_value(rating.score)).collect();
        Ok(Scores::new(&ratings, ranking, ranking.threshold(greatest_discovery(p_values, rate))))
    }
}

/// The greatest `p_(k)` that is at most `rate * k / m`, or 0 if there is none.
fn greatest_discovery(mut p_values: Vec<f64>, rate: f64) -> f64 {
    /// P-values are fractions and often meet that bound exactly, which rounding must not undo.
    const ROUNDING: f64 = 1.0 + 4.0 * f64::EPSILON;
    p_values.sort_unstable_by(f64::total_cmp);
    let bound = |at: usize| rate * ((at + 1) as f64 / p_values.len() as f64 * ROUNDING).min(1.0);
    (0..p_values.len()).rfind(|&at| p_values[at] <= bound(at)).map_or(0.0, |at| p_values[at])
}
