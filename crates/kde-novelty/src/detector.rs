//! The fitted detector.

use std::fmt;
use std::sync::Arc;

use kde_core::numeric::least_tie;

use crate::calibration::Calibration;
use crate::ranking::{Ranking, Subject};
use crate::scorer::Score;
use crate::{Error, Kde, NoveltyDetectorBuilder, Points, Result, Scores, TableKde};

/// The boundary between nominal and novel, as the user gave it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cut {
    Alpha(f64),
    Threshold(f64),
}

impl Cut {
    /// The false-alarm rate that the calibration must resolve.
    pub(crate) fn rate(self) -> f64 {
        if let Self::Alpha(alpha) = self { alpha } else { 1.0 }
    }

    fn check(self) -> Result<()> {
        match self {
            Self::Alpha(alpha) if alpha > 0.0 && alpha < 1.0 => Ok(()),
            Self::Alpha(value) => Err(Error::InvalidAlpha { value }),
            Self::Threshold(gamma) if gamma > 0.0 && gamma.is_finite() => Ok(()),
            Self::Threshold(value) => Err(Error::InvalidThreshold { value }),
        }
    }
}

/// A novelty detector: `x` is nominal where the density `f(x)` is at least a threshold `gamma`.
///
/// A new point's conformal p-value is `(1 + k) / (n + 1)`, where `k` of `n` nominal rows score no
/// higher. Those rows are the calibration set if there is one, and otherwise the training rows,
/// each left out of its own sum. Scores within the tolerance tie. With `alpha`, `gamma` is the
/// density below which that p-value is at most `alpha`, and a fresh nominal point is flagged with
/// at most that probability, in any dimension, under [these conditions](crate#the-guarantee).
///
/// ```
/// let mut sample: Vec<f64> = (0..29).map(f64::from).collect();
/// sample.push(400.0);
/// let scores = kde_novelty::NoveltyDetector::fit(&sample)?.score_training_rows()?;
/// assert_eq!(scores.flags().iter().position(|&is_novel| is_novel), Some(29));
/// # Ok::<(), kde_novelty::Error>(())
/// ```
#[derive(Clone)]
pub struct NoveltyDetector {
    pub(crate) calibration: Arc<Calibration>,
    pub(crate) cut: Cut,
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

    /// The same detector at another false-alarm rate. It shares the density and, unless that is
    /// of [too few rows](crate::NoveltyDetectorBuilder#large-samples), the calibration.
    ///
    /// ```
    /// let sample: Vec<f64> = (0..99).map(f64::from).collect();
    /// let lenient = kde_novelty::NoveltyDetector::fit(&sample)?;
    /// let strict = lenient.with_alpha(0.01)?;
    /// assert!(strict.threshold() < lenient.threshold());
    /// assert_eq!(strict.with_threshold(0.002)?.alpha(), None);
    /// # Ok::<(), kde_novelty::Error>(())
    /// ```
    pub fn with_alpha(&self, alpha: f64) -> Result<Self> {
        let Calibration { scales, held_out, drawn, .. } = &*self.calibration;
        let cut = Cut::Alpha(alpha);
        if drawn.as_ref().is_none_or(|drawn| drawn.suffice_for(alpha)) {
            return Self::new(self.calibration.clone(), cut);
        }
        let calibration = Calibration::of_scales(scales.clone(), held_out.clone());
        Self::new(calibration.drawn_for(alpha)?.into(), cut)
    }

    /// The same detector with `gamma` as the least density of a nominal point. Its score is the log
    /// density from then on, even if columns are skewed.
    pub fn with_threshold(&self, gamma: f64) -> Result<Self> {
        let Calibration { scales, held_out, .. } = &*self.calibration;
        let calibration = Calibration::of_scales(scales[..1].to_vec(), held_out.clone());
        Self::new(calibration.drawn_for(1.0)?.into(), Cut::Threshold(gamma))
    }

    pub(crate) fn new(calibration: Arc<Calibration>, cut: Cut) -> Result<Self> {
        cut.check()?;
        if let Cut::Alpha(alpha) = cut {
            calibration.check_size(alpha, Subject::NewPoint)?;
            // The rows are scored now, since the threshold's accessors cannot return an error.
            if calibration.set_size().is_none() {
                calibration.reference()?;
            }
        }
        Ok(Self { calibration, cut })
    }

    /// The density of the nominal points, in the data's units.
    pub fn density(&self) -> &TableKde {
        self.calibration.density()
    }

    /// That density's [numeric columns](TableKde::numbers), with their bandwidth and any repair.
    pub fn kde(&self) -> &Kde {
        self.density().numbers()
    }

    /// The second density that [the score](crate#the-score) takes in, if some columns are skewed.
    pub fn mapped_density(&self) -> Option<&TableKde> {
        self.calibration.scales.get(1).map(|scale| &scale.scorer.density)
    }

    /// The number of rows in the calibration set, if one was given.
    pub fn calibration_size(&self) -> Option<usize> {
        self.calibration.set_size()
    }

    /// The false-alarm rate, or `None` if the threshold was given.
    pub fn alpha(&self) -> Option<f64> {
        match self.cut {
            Cut::Alpha(alpha) => Some(alpha),
            Cut::Threshold(_) => None,
        }
    }

    /// `gamma`: the exponential of [`log_threshold`](Self::log_threshold). In many dimensions it may
    /// underflow or overflow where that does not.
    pub fn threshold(&self) -> f64 {
        match self.cut {
            Cut::Alpha(_) => self.log_threshold().exp(),
            Cut::Threshold(gamma) => gamma,
        }
    }

    /// The least [score](crate#the-score) at which a new point is nominal. Unless columns are skewed,
    /// that is a log density.
    ///
    /// It is minus infinity when about `alpha` of the nominal rows or more have a density of 0.
    /// Such points are then flagged [by how far out they are](crate::NoveltyDetectorBuilder#compact-kernels).
    pub fn log_threshold(&self) -> f64 {
        self.least_nominal().log_density()
    }

    fn least_nominal(&self) -> Score {
        match self.cut {
            Cut::Alpha(alpha) => self.calibration.ranking().threshold(alpha),
            // A density that is `gamma` but for rounding is nominal.
            Cut::Threshold(gamma) => Score::Positive(least_tie(gamma.ln(), 0.0)),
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
    ///
    /// This is faster than [`score`](Self::score), since a point's sum stops as soon as its bounds
    /// are on one side of the threshold. The flag is the exact sum's, unless that is within the
    /// tolerance of the threshold.
    pub fn is_novel<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<bool>> {
        let (points, log_threshold) = (points.into(), self.log_threshold());
        let values = self.calibration.prepared(points)?;
        let is_plain = self.mapped_density().is_none() && !values.iter().any(|x| x.is_nan());
        if log_threshold == f64::NEG_INFINITY || !is_plain {
            return Ok(self.score(points)?.flags().to_vec());
        }
        let points = Points::from_row_major(&values, self.density().dimension())?;
        Ok(negated(self.density().log_density_reaches(points, log_threshold)?))
    }

    /// The log density, p-value and flag of each new point.
    ///
    /// A training row passed here scores too high, because of its own kernel. Use
    /// [`score_training_rows`](Self::score_training_rows) for those.
    pub fn score<'a>(&self, points: impl Into<Points<'a>>) -> Result<Scores> {
        let ratings = self.calibration.rate_points(points.into(), self.alpha().unwrap_or(0.0))?;
        Ok(Scores::new(&ratings, self.calibration.ranking(), self.least_nominal()))
    }

    /// The log density, p-value and flag of each training row, under the density of all other rows.
    /// A row's [copies](crate::NoveltyDetectorBuilder#repeated-rows) are left out with it.
    ///
    /// The p-value is `k / n`, where `k` counts the row itself. A given threshold applies as it is.
    /// With `alpha`, these rows have [their own threshold](Scores::log_threshold), close to the one
    /// for new points, because each is scored on `n - 1` rows and ranked among `n`. For the same
    /// reason it takes one more row to flag any. A calibration set plays no part.
    pub fn score_training_rows(&self) -> Result<Scores> {
        let ratings = self.calibration.rate_rows(self.alpha().unwrap_or(0.0))?;
        let rows = ratings.iter().map(|rating| rating.score).zip(self.kde().shares());
        let ranking = Ranking::new(rows.collect(), self.kde().tolerance(), Subject::TrainingRow);
        let threshold = match self.cut {
            Cut::Alpha(alpha) => {
                self.calibration.check_size(alpha, Subject::TrainingRow)?;
                ranking.threshold(alpha)
            }
            Cut::Threshold(_) => self.least_nominal(),
        };
        Ok(Scores::new(&ratings, &ranking, threshold))
    }

    /// Whether each training row is an outlier: the flags of
    /// [`score_training_rows`](Self::score_training_rows). On a table of plain numbers with no
    /// weights, sums may stop early as in [`is_novel`](Self::is_novel).
    ///
    /// ```
    /// let builder = kde_novelty::NoveltyDetector::builder().bandwidth(1.0).threshold(0.01);
    /// assert_eq!(builder.fit(&[0.0, 1.0, 9.0])?.flag_training_rows()?, [false, false, true]);
    /// # Ok::<(), kde_novelty::Error>(())
    /// ```
    pub fn flag_training_rows(&self) -> Result<Vec<bool>> {
        let (kde, rows) = (self.kde(), self.kde().points().len() as f64);
        let is_plain = kde.weights().is_none()
            && self.calibration.scales[0].leaves_out_single_rows()
            && self.density().as_kde().is_ok()
            && self.density().gaps().is_empty();
        let flags = match self.cut {
            _ if !is_plain || rows == 1.0 || self.mapped_density().is_some() => None,
            Cut::Alpha(alpha) => self.flag_lowest_rows(alpha)?,
            // Each sum lacks one row's weight, so the threshold is multiplied by `1 - 1 / n` to match.
            Cut::Threshold(_) => Some(negated(
                kde.leave_one_out_reaches(self.log_threshold() + (-rows.recip()).ln_1p())?,
            )),
        };
        flags.map_or_else(|| Ok(self.score_training_rows()?.flags().to_vec()), Ok)
    }

    /// The flags of a large, plain sample. Its subsample gives a level that is almost surely above
    /// the threshold, and only the rows under that are scored in full. It is `None` if there is no
    /// subsample, or the level turns out to be too low.
    fn flag_lowest_rows(&self, alpha: f64) -> Result<Option<Vec<bool>>> {
        const ABOVE: Score = Score::Positive(f64::MAX);
        /// The level's false-alarm rate exceeds `alpha` by this many standard errors.
        const STANDARD_ERRORS: f64 = 5.0;

        let Some(drawn) = &self.calibration.drawn else { return Ok(None) };
        let surely_more = alpha + STANDARD_ERRORS * (alpha / drawn.rows.len() as f64).sqrt();
        let level = self.calibration.ranking().threshold(surely_more.min(0.5)).log_density();
        let reaches = self.kde().leave_one_out_reaches(level)?;
        let low = Vec::from_iter((0..reaches.len()).filter(|&row| !reaches[row]));
        let mut scores = vec![ABOVE; reaches.len()];
        for (&row, score) in low.iter().zip(self.calibration.scales[0].left_out_at(&low)?) {
            scores[row] = score;
        }
        let rows = scores.iter().map(|&score| (score, 1.0)).collect();
        let threshold =
            Ranking::new(rows, self.kde().tolerance(), Subject::TrainingRow).threshold(alpha);
        Ok((threshold.log_density() < level)
            .then(|| scores.iter().map(|&score| score < threshold).collect()))
    }
}

fn negated(flags: Vec<bool>) -> Vec<bool> {
    flags.into_iter().map(|flag| !flag).collect()
}

impl fmt::Debug for NoveltyDetector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("NoveltyDetector")
            .field("density", self.density())
            .field("calibration_size", &self.calibration_size())
            .field("alpha", &self.alpha())
            .field("log_threshold", &self.log_threshold())
            .finish_non_exhaustive()
    }
}
