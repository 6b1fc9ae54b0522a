//! The fitted detector.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::calibration::Calibration;
use crate::ranking::{Ranking, Subject, effective_rows, least_tie};
use crate::{Error, Kde, NoveltyDetectorBuilder, Points, Result, Scores};

/// Where nominal ends and novel begins, as the user asked for it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cut {
    Alpha(f64),
    Threshold(f64),
}

/// A novelty detector: `x` is nominal where the density `f(x)` is at least a threshold `gamma`.
///
/// A new point's p-value is `(1 + k) / (n + 1)`, where `k` of the `n` training rows score no
/// higher when each is left out of its own sum. Scores within the tolerance tie. With `alpha`,
/// `gamma` is the density below which that p-value is at most `alpha`.
///
/// A fresh nominal point is then flagged with probability at most `alpha`, in any dimension, if it
/// and the rows are exchangeable and equally weighted and the bandwidth was chosen apart from them.
/// With a bandwidth rule the rate is approximate. So it is with weights, where `n` is the
/// [effective size](Kde::effective_size) and `k` is `n` times those rows' share of the weight.
///
/// ```
/// let mut sample: Vec<f64> = (0..29).map(f64::from).collect();
/// sample.push(400.0);
/// let scores = kde_novelty::NoveltyDetector::fit(&sample)?.score_training_rows()?;
/// assert_eq!(scores.flags().position(|is_novel| is_novel), Some(29));
/// # Ok::<(), kde_novelty::Error>(())
/// ```
#[derive(Clone)]
pub struct NoveltyDetector {
    kde: Kde,
    pub(crate) cut: Cut,
    /// With a given threshold, only p-values need it.
    calibration: Arc<OnceLock<Calibration>>,
}

/// Fitting, and what was fitted.
impl NoveltyDetector {
    /// The false-alarm rate unless the builder says otherwise.
    pub const DEFAULT_ALPHA: f64 = 0.05;

    /// Fits to a sample of nominal points, with the default settings.
    pub fn fit<'a>(sample: impl Into<Points<'a>>) -> Result<Self> {
        Self::builder().fit(sample)
    }

    /// Starts from the default settings.
    pub fn builder() -> NoveltyDetectorBuilder {
        NoveltyDetectorBuilder::default()
    }

    pub(crate) fn new(kde: Kde, cut: Cut, calibration: Option<Calibration>) -> Result<Self> {
        let calibration = Arc::new(calibration.map(OnceLock::from).unwrap_or_default());
        let detector = Self { kde, cut, calibration };
        match cut {
            Cut::Alpha(alpha) if alpha > 0.0 && alpha < 1.0 => {
                detector.check_size(alpha, Subject::NewPoint)?;
                detector.left_out()?;
            }
            Cut::Alpha(value) => return Err(Error::InvalidAlpha { value }),
            Cut::Threshold(gamma) if gamma > 0.0 && gamma.is_finite() => {}
            Cut::Threshold(value) => return Err(Error::InvalidThreshold { value }),
        }
        Ok(detector)
    }

    /// Refuses an `alpha` that is below the least possible p-value.
    fn check_size(&self, alpha: f64, subject: Subject) -> Result<()> {
        let rows = effective_rows(&self.kde);
        if subject.p_value(0.0, rows) <= alpha {
            return Ok(());
        }
        // 1 / alpha may round either way, so ask the p-value itself.
        let about = (1.0 / alpha).floor() - 1.0;
        let needed = about + f64::from(Subject::NewPoint.p_value(0.0, about) > alpha);
        Err(Error::TooFewRows { alpha, needed: needed as usize, rows })
    }

    fn calibration(&self) -> &Calibration {
        // Not `get_or_init`: a pool's thread that waits for its sums may take up another task that
        // comes here, and would then wait for itself.
        self.calibration.get().unwrap_or_else(|| {
            let calibration = Calibration::new(&self.kde, self.kde.leave_one_out_log_density());
            self.calibration.get_or_init(|| calibration)
        })
    }

    pub(crate) fn left_out(&self) -> Result<&[f64]> {
        Ok(self.calibration().left_out.as_deref().map_err(Clone::clone)?)
    }

    /// The density of the nominal points, with its bandwidth and any repair.
    pub fn kde(&self) -> &Kde {
        &self.kde
    }

    /// The false-alarm rate, or `None` if the threshold was given.
    pub fn alpha(&self) -> Option<f64> {
        match self.cut {
            Cut::Alpha(alpha) => Some(alpha),
            Cut::Threshold(_) => None,
        }
    }

    /// `gamma`: the least density at which a new point is nominal. In many dimensions it may
    /// underflow or overflow where [`log_threshold`](Self::log_threshold) does not.
    pub fn threshold(&self) -> f64 {
        match self.cut {
            Cut::Alpha(_) => self.log_threshold().exp(),
            Cut::Threshold(gamma) => gamma,
        }
    }

    /// The least log density at which a new point is nominal.
    ///
    /// It is minus infinity, and **no new point is novel**, when about `alpha` of the training rows
    /// or more have no other row within a compact kernel's reach: a density of 0 is then too common
    /// among nominal points to flag. A wider bandwidth or the Gaussian kernel avoids this.
    pub fn log_threshold(&self) -> f64 {
        match self.cut {
            Cut::Alpha(alpha) => self.calibration().new_points.threshold(alpha),
            // A density that is `gamma` but for rounding is nominal.
            Cut::Threshold(gamma) => least_tie(gamma.ln(), 0.0),
        }
    }
}

/// Scoring.
impl NoveltyDetector {
    /// Whether one new point is novel.
    pub fn is_novel_at(&self, point: &[f64]) -> Result<bool> {
        Ok(self.is_novel(Points::single(point))?[0])
    }

    /// Whether each new point is novel.
    pub fn is_novel<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<bool>> {
        let log_threshold = self.log_threshold();
        Ok(self.kde.log_density(points)?.into_iter().map(|score| score < log_threshold).collect())
    }

    /// The log density, p-value and flag of each new point.
    ///
    /// A training row passed here is hidden by its own kernel: use
    /// [`score_training_rows`](Self::score_training_rows).
    pub fn score<'a>(&self, points: impl Into<Points<'a>>) -> Result<Scores> {
        let log_densities = self.kde.log_density(points)?;
        Ok(Scores::new(log_densities, &self.calibration().new_points, self.log_threshold()))
    }

    /// The log density, p-value and flag of each training row, under the density of all other rows.
    ///
    /// The p-value is `k / n`, where `k` counts the row itself. A given threshold applies as it is.
    /// With `alpha`, these rows have [their own](Scores::log_threshold), close to the one for new
    /// points, because each sees `n - 1` rows and is ranked among `n`; and it takes one more row.
    pub fn score_training_rows(&self) -> Result<Scores> {
        let log_densities = self.left_out()?;
        let ranking = Ranking::new(&self.kde, log_densities.iter().copied(), Subject::TrainingRow);
        let log_threshold = match self.cut {
            Cut::Alpha(alpha) => {
                self.check_size(alpha, Subject::TrainingRow)?;
                ranking.threshold(alpha)
            }
            Cut::Threshold(_) => self.log_threshold(),
        };
        Ok(Scores::new(log_densities.to_vec(), &ranking, log_threshold))
    }
}

impl fmt::Debug for NoveltyDetector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("NoveltyDetector")
            .field("kde", &self.kde)
            .field("alpha", &self.alpha())
            .field("log_threshold", &self.log_threshold())
            .finish_non_exhaustive()
    }
}
