//! The settings of a detector, checked once in `fit`.

use std::sync::Arc;

use kde_core::Settings;
use kde_core::columns::Johnson;
use kde_core::data::{Sample, Table};

use crate::calibration::Calibration;
use crate::detector::Cut;
use crate::{
    Bandwidth, Error, Kde, Kernel, NoveltyDetector, Points, Result, TableKde, gaps, overlap,
};

/// Settings for a [`NoveltyDetector`]. No setter fails: [`fit`](Self::fit) checks everything.
///
/// | Setting | Default | Range |
/// |---|---|---|
/// | [`alpha`](Self::alpha) | 0.05 | above 0 and below 1; at least `1 / (rows + 1)` |
/// | [`threshold`](Self::threshold) | from `alpha` | positive and finite |
/// | [`calibration`](Self::calibration) | the training rows, each left out in turn | rows within the bounds, in the sample's units |
/// | [`kernel`](Self::kernel) | Gaussian | any [`Kernel`] |
/// | [`bandwidth`](Self::bandwidth) | the default rule | any [`Bandwidth`] |
/// | [`weights`](Self::weights) | equal | finite, not negative, not all 0 |
/// | [`support`](Self::support) | unbounded | any [`Support`](crate::Support) |
/// | [`categorical`](Self::categorical) | none | any columns |
/// | [`adaptive`](Self::adaptive) | one bandwidth for all rows | any [`Adaptive`](crate::Adaptive) |
/// | [`tolerance`](Self::tolerance) | 1e-6 | 1e-12 to 0.1 |
///
/// A value may be NaN, for a [gap](#gaps).
///
/// Of `alpha` and `threshold`, the one set last holds. Weights count in the p-values as well as in
/// the density. A point out of bounds has the least possible p-value. Scores within the tolerance
/// of one another tie, in favour of nominal, so a loose tolerance flags less.
///
/// ```
/// use kde_novelty::NoveltyDetector;
///
/// let detector = NoveltyDetector::builder().bandwidth(1.0).threshold(0.05).fit(&[0.0])?;
/// assert_eq!(detector.is_novel(&[2.0, 2.1])?, [false, true]);
/// # Ok::<(), kde_novelty::Error>(())
/// ```
///
/// # Where the false-alarm rate is approximate
///
/// Without a calibration set, these settings fall outside the conditions, and the rate is
/// approximate. The tests check each by simulation.
///
/// | Setting | Effect |
/// |---|---|
/// | A bandwidth rule, as by default | The rule has seen the rows and not the new points, which raises the rate a little. With under 10 rows a column and under 500 in all, they are split into ten folds, and each is scored under a bandwidth chosen on the rest |
/// | A rule of `Shape::Covariance` | A matrix would fit the rows far too well, so they are scored in ten folds however many they are. That takes ten more searches |
/// | `Adaptive::Abramson` | A row has a small effect on its neighbours' bandwidths. Given factors keep the guarantee if each depends on its own row alone |
/// | Skewed columns, categories | The maps and the categories' smoothing are chosen from the rows, as a bandwidth is |
/// | Gaps in the nominal rows | A row's filled values come from other rows, which raises the rate a little: to about 6% at `alpha` 0.05 with a fifth of the cells empty |
/// | Weights | `n` is the effective size, and `k` is `n` times those rows' fraction of the total weight. The rate is for the population that the weights describe |
///
/// Supports and kernels do not affect the guarantee.
///
/// # Repeated rows
///
/// A copy would predict its row perfectly, so that every new point would look worse than the
/// training rows. Each row is therefore scored without its copies too, and an outlier that was
/// recorded twice is still flagged. Equal rows are not copies if rounded or categorical columns
/// explain them, or if they are common: more than about 30 among 1000 single rows.
///
/// # Gaps
///
/// A point with gaps is ranked among nominal rows that are scored on the same columns, so the rate
/// holds where gaps fall at random. Its score is that of a complete row with the same p-value. The
/// nominal rows are those with the fewest gaps: at least half of all, and at least 200.
///
/// Each pattern of gaps needs those rows scored anew. In a large table a point is therefore ranked
/// among only as many as settle its p-value, which leaves a standard error of up to a quarter of
/// that p-value, and no effect of the other points in the batch.
///
/// # Calibration sets
///
/// A calibration set must be in the training rows' units. One that missed a scaling would score
/// below every new point, and nothing would be flagged. So it is an error if, in some column, at
/// least 90% of its values are outside the training rows' range by more than a tenth of that range.
/// A set that has only drifted, even by three standard deviations, is valid.
///
/// The check skips constant and periodic columns, and needs 15 rows on each side. It cannot see
/// wrong units that put the set inside the training rows' range.
///
/// # Large samples
///
/// With over 100,000 rows and more than three columns (a place counts as three), new points are ranked among a random
/// subsample of the training rows: 32,768 of them, or `100 / alpha` if that is more. Each is still
/// scored under all the other rows, so the guarantee holds. The least p-value is one over the
/// subsample's size plus one; a smaller `alpha` lowers it. The density always sums every row, and
/// `score_training_rows` scores them all.
///
/// # Compact kernels
///
/// Beyond a compact kernel's reach the density is exactly 0, and in many dimensions most nominal
/// points may lie there. Points of density 0 rank below all others, and among themselves by the
/// density under a Gaussian kernel of the same deviation. So the rate holds and a far outlier is
/// flagged, even where the threshold is 0.
///
/// # Constant columns
///
/// A column that is constant in the sample has no scale. Unless you give the bandwidth, a point
/// that differs there by more than rounding is scored as if it lay `n` kernel deviations off, so it
/// is flagged whatever the units. If all rows are equal, every point that differs from them is
/// flagged. In a sparse table, where some rows are alone in differing in a column, it is scored as
/// those rows are, which keeps the rate. A periodic column is not treated so.
#[derive(Clone, Debug)]
#[must_use]
pub struct NoveltyDetectorBuilder {
    settings: Settings,
    cut: Cut,
    /// The checked calibration set. An error in it is reported by `fit`.
    calibration: Option<kde_core::Result<Arc<Table>>>,
}

impl Default for NoveltyDetectorBuilder {
    fn default() -> Self {
        let cut = Cut::Alpha(NoveltyDetector::DEFAULT_ALPHA);
        Self { settings: Settings::default(), cut, calibration: None }
    }
}

impl NoveltyDetectorBuilder {
    /// The false-alarm rate: a point is novel where its p-value is at most this.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { cut: Cut::Alpha(alpha), ..self }
    }

    /// The least density of a nominal point, in the data's units.
    pub fn threshold(self, gamma: f64) -> Self {
        Self { cut: Cut::Threshold(gamma), ..self }
    }

    /// Nominal points that are not in the sample, drawn as new points will be. P-values are then
    /// ranks among these, each counted once, and [the guarantee](crate#the-guarantee) holds however
    /// the density was fitted. [`NoveltyDetector::score_with_fdr`] needs them.
    ///
    /// They may have drifted from the sample, but must [overlap it](crate::NoveltyDetectorBuilder#calibration-sets).
    pub fn calibration<'a>(self, points: impl Into<Points<'a>>) -> Self {
        Self {
            calibration: Some(Settings::default().check_table(points.into()).map(Arc::new)),
            ..self
        }
    }

    kde_core::setters!();

    /// Checks the settings and the sample of nominal points, and sets the threshold.
    pub fn fit<'a>(&self, sample: impl Into<Points<'a>>) -> Result<NoveltyDetector> {
        let table = self.settings.check_table(sample.into())?;
        let held_out = self.calibration.clone().transpose().map_err(Error::Calibration)?;
        // One draw for each gap keeps one kernel for each row, which can then be left out.
        let filled = table.filled_for_density(1);
        let builder = Kde::builder().settings(self.settings.clone()).even_if_constant();
        let mut densities = vec![builder.fit_filled(&table, &filled, &[])?];
        let maps = self.maps(&table);
        if maps.iter().any(Option::is_some) {
            densities.push(builder.fit_filled(&table, &filled, &maps)?);
        }
        let held_out = held_out.map(|set| self.reference_set(&set, &densities[0])).transpose()?;
        let originals = table.originals().into();
        let calibration = Calibration::new(densities, originals, held_out, self.cut.rate())?;
        NoveltyDetector::new(calibration.into(), self.cut)
    }

    /// Each column's map, if it is skewed. There are none if a threshold, a bandwidth, a compact
    /// kernel or adaptive widths were given, since the score is then the plain log density.
    fn maps(&self, table: &Table) -> Vec<Option<Johnson>> {
        let Settings { kernel, bandwidth, adaptive, supports, .. } = &self.settings;
        let is_free = matches!(self.cut, Cut::Alpha(_))
            && bandwidth.as_ref().is_none_or(|given| *given == Bandwidth::default())
            && !kernel.as_ref().is_some_and(Kernel::is_compact)
            && adaptive.is_none();
        let map = |(column, profile): (usize, Option<_>)| {
            let is_line = supports.get(&column).is_none_or(|of| of.is_linear());
            Johnson::fit(&profile.filter(|_| is_line)?)
        };
        if is_free {
            table.profiles().into_iter().enumerate().map(map).collect()
        } else {
            Vec::new()
        }
    }

    /// The calibration rows that have the fewest gaps, with those filled from the set itself.
    fn reference_set(&self, set: &Table, density: &TableKde) -> Result<Sample> {
        let (mut settings, values, width) = (Settings::default(), set.values(), set.dimension());
        settings.categorical = self.settings.categorical.clone();
        let prepare = || {
            let points = Points::from_row_major(&values, width)?;
            let values = density.checked(points)?;
            let set = settings.check_table(Points::from_row_major(&values, width)?)?;
            set.check_no_column_is_empty()?;
            Sample::new(Points::from_row_major(&set.filled(1, None).values, width)?, None)
        };
        let filled = prepare().map_err(Error::Calibration)?;
        overlap::check(density, &filled)?;
        let kept = filled.select(&gaps::reference_rows(&filled, set.gaps(), width));
        Ok(Sample::new(Points::from_row_major(&kept, width)?, None)?)
    }
}
