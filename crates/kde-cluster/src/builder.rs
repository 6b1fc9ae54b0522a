//! The settings of a clustering, checked once in `fit`.

use kde_core::data::with_gaps;
use kde_core::{KdeBuilder, Settings};

use crate::components::{Components, MOST_COLUMNS};
use crate::search::{self, Selection};
use crate::table::Input;
use crate::{Bandwidth, Clustering, Cut, Error, Kde, Points, Result, Rule, Shape, table};

/// A chosen bandwidth that shows fewer peaks than were asked for is halved up to this many times.
/// By then it is 4096 times narrower.
const MOST_HALVINGS: usize = 12;

/// Settings for a [`Clustering`]. No setter fails: [`fit`](Self::fit) checks everything.
///
/// | Setting | Default | Range |
/// |---|---|---|
/// | [`kernel`](Self::kernel), [`weights`](Self::weights), [`support`](Self::support), [`categorical`](Self::categorical), [`adaptive`](Self::adaptive), [`tolerance`](Self::tolerance) | as on [`KdeBuilder`] | as there |
/// | [`bandwidth`](Self::bandwidth) | chosen for the cut | as there |
/// | [`level`](Self::level) | not set | positive and finite |
/// | [`mass`](Self::mass) | not set | above 0 and below 1 |
/// | [`clusters`](Self::clusters) | not set | from 1 to the number of peaks |
///
/// Of the last three, the one set last counts. With none, the clusters are the peaks that
/// [stand out from sampling noise](crate#the-automatic-choice).
///
/// A smaller bandwidth finds finer clusters. The default, [`Rule::Auto`],
/// [searches](crate#the-automatic-choice) for one that shows the clusters. A level or a mass is a
/// statement about the density, so with those it is the bandwidth of [`Kde::fit`].
///
/// A value may be NaN, for a gap. A row of weight 0 still gets a label. A cluster may lie across
/// the ends of a period:
///
/// ```
/// use kde_cluster::{Clustering, Support};
///
/// let degrees = Support::Periodic { start: 0.0, end: 360.0 };
/// let winds = [355.0, 358.0, 1.0, 4.0, 178.0, 180.0, 183.0];
/// let clustering = Clustering::builder().support(0, degrees).bandwidth(5.0).fit(&winds)?;
/// assert_eq!(clustering.labels(), [0, 0, 0, 0, 1, 1, 1].map(Some));
/// # Ok::<(), kde_cluster::Error>(())
/// ```
///
/// # The search for a bandwidth
///
/// - It tries six bandwidths, from 0.5 to 2.8 times the one of greatest leave-one-out likelihood,
///   and wider ones where rows are still isolated at those. It sees up to 8192 rows (4096 above
///   three dimensions), so its cost is bounded.
/// - If a column has narrow peaks by itself, as when groups differ in that column alone, it
///   also searches with widths in proportion to the columns' own bandwidths.
/// - Up to 512 correlated columns are also searched on their principal components. If those show
///   more clusters, the bandwidth is a matrix. In two or three columns it follows slanting bands,
///   and in more it is very wide in all but the leading directions. This needs columns with no
///   bounds or period, and spreads from 1e-140 to 1e140.
/// - With another kernel than the Gaussian, bounds or adaptive widths, the clusters are counted on
///   the plain Gaussian estimate.
///
/// Rounding makes no clusters, because the kernel is kept wide enough to smooth it away:
///
/// | Values | The kernel's standard deviation |
/// |---|---|
/// | Counts, ratings, or any even steps | is at least 3/4 of a step |
/// | Point masses at five or more round numbers | is at least 3/4 of their spacing |
/// | Two values, as in a binary column | is at least half of the gap between them. Independent binary columns make no clusters, but several correlated ones do |
/// | A few points with many copies each, not on even steps | is small enough to make each a cluster |
///
/// A number of clusters that you ask for overrides these limits.
///
/// # Categories and gaps
///
/// Each category gets a coordinate of 0 or 1 (of over 64, the most frequent do), and the clusters
/// are those of the numbers and these coordinates. `kde`, the densities and the levels refer to
/// them too. A categorical column that is independent of all others gets none, since it would only
/// cut every cluster into the same pieces. Nor does one whose 64 most frequent categories hold
/// under half of the rows. A bandwidth that you give is for the numeric columns, and Silverman's
/// rule supplies the others.
///
/// A training row's gaps are filled from near rows. A row or a query with gaps is labelled as if it
/// had the missing values of the row that is nearest in its other columns. One with no value at all
/// is noise.
///
/// # Wide tables
///
/// Above 512 columns, as with embeddings or gene expression, every row is about equally far from
/// every other. The automatic bandwidth then clusters the standardised columns' leading principal
/// components: those that stand above chance, from 2 to 32 of them. `kde`, the densities and the
/// levels refer to those components, while queries and modes keep the table's columns. A row with
/// gaps is projected by the columns that it has. A given bandwidth, level, mass or support keeps
/// the columns themselves.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ClusteringBuilder {
    settings: Settings,
    cut: Cut,
}

impl ClusteringBuilder {
    kde_core::setters!();

    /// Makes the clusters the connected components of `{f >= level}`. The rest is noise.
    ///
    /// ```
    /// let builder = kde_cluster::Clustering::builder().bandwidth(1.0);
    /// let count = |l| builder.clone().level(l).fit(&[-2.0, 2.0]).map(|c| c.cluster_count());
    /// assert_eq!([count(0.05)?, count(0.06)?, count(0.2)?], [1, 2, 0]);
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    pub fn level(self, level: f64) -> Self {
        self.cut(Cut::Level(level))
    }

    /// Cuts at the highest [`level`](Self::level) whose region holds this much of the estimate's
    /// probability, as [`Kde::levels_holding`](crate::Kde::levels_holding) finds it. That is the
    /// highest-density region of Hyndman (1996).
    ///
    /// ```
    /// let one_sigma = kde_cluster::Clustering::builder().bandwidth(1.0).mass(0.6827).fit(&[0.0])?;
    /// assert!((one_sigma.level() - one_sigma.kde().density_at(&[1.0])?).abs() < 1e-4);
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    pub fn mass(self, mass: f64) -> Self {
        self.cut(Cut::Mass(mass))
    }

    /// Keeps this many peaks: those whose `sqrt(f)` stands highest above the saddle that leads to a
    /// higher peak. Points join the peak that they climb to. Unless the bandwidth is given, it is
    /// narrowed until the density has enough peaks.
    ///
    /// ```
    /// let sample = [0.0, 0.5, 1.0, 4.5, 5.0, 9.5];
    /// let two = kde_cluster::Clustering::builder().bandwidth(1.0).clusters(2).fit(&sample)?;
    /// assert_eq!(two.labels(), [0, 0, 0, 1, 1, 1].map(Some));
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    pub fn clusters(self, count: usize) -> Self {
        self.cut(Cut::Clusters(count))
    }

    /// Any of those three, or the automatic cut, as a value.
    pub fn cut(self, cut: Cut) -> Self {
        Self { cut, ..self }
    }

    /// Checks the settings and the sample, fits the density, and finds its clusters.
    pub fn fit<'a>(&self, sample: impl Into<Points<'a>>) -> Result<Clustering> {
        let sample = sample.into();
        self.cut.check()?;
        let is_wide = sample.dimension() > MOST_COLUMNS
            && self.searches()
            && self.settings.supports.is_empty();
        if self.settings.categorical.is_empty() && !is_wide {
            match self.fit_numbers(sample, Shape::Scaled) {
                Err(Error::Density(cause)) if cause.is_gap() => {}
                fitted => return fitted,
            }
        }
        let (input, values, settings) =
            table::prepare(&self.settings.check_table(sample)?, &self.settings)?;
        let (builder, width) = (Self { settings, cut: self.cut }, input.coding.dimension());
        let points = Points::from_row_major(&values, width)?;
        if is_wide && let Some(components) = Components::leading(&builder.settings.check(points)?)?
        {
            // A row with only gaps stays at the centre.
            let mut projected = components.project(&with_gaps(&values, &input.gaps));
            let gaps = Vec::from_iter((0..projected.len()).filter(|&at| projected[at].is_nan()));
            gaps.iter().for_each(|&at| projected[at] = 0.0);
            let points = Points::from_row_major(&projected, components.count())?;
            let fitted = builder.fit_numbers(points, components.shape())?;
            return fitted
                .of_table(Some(Input { gaps, components: Some(components), ..input }.into()));
        }
        match builder.fit_numbers(points, Shape::Scaled) {
            Err(Error::Density(cause)) => Err(cause.in_columns(&input.coding.columns()).into()),
            fitted => fitted?.of_table(Some(input.into())),
        }
    }

    /// Whether the bandwidth is to be chosen for showing the clusters.
    fn searches(&self) -> bool {
        matches!(self.settings.bandwidth, None | Some(Bandwidth::Rule(Rule::Auto)))
            && matches!(self.cut, Cut::Auto | Cut::Clusters(_))
    }

    /// Any search starts from a kernel of this shape.
    fn fit_numbers(&self, sample: Points, shape: Shape) -> Result<Clustering> {
        let fit = |density: KdeBuilder| {
            let kde = density.fit(sample)?;
            let log_level = self.cut.log_level(&kde)?;
            Clustering::new(kde, None, self.cut, log_level)
        };
        let density = Kde::builder().settings(self.settings.clone());
        if !self.searches() {
            return fit(density);
        }
        let wanted = if let Cut::Clusters(count) = self.cut { Some(count) } else { None };
        // The search takes its rows, kernel and supports from a pilot estimate.
        let mut fixed = self.settings.clone();
        fixed.adaptive = None;
        let pilot =
            Kde::builder().settings(fixed).bandwidth(Rule::Scott).even_if_constant().fit(sample)?;
        let Selection { mut bandwidth, repairs } = search::choose(&pilot, wanted, shape)?;
        let chosen =
            |bandwidth: &Bandwidth| density.clone().bandwidth(bandwidth.clone()).repairs(&*repairs);
        let kde = chosen(&bandwidth).fit(sample)?;
        let found = if wanted.is_none() { search::count_on_plain(&kde)? } else { None };
        let mut fitted = Clustering::new(kde, found, self.cut, None);

        // The search saw only some rows, on a graph, so the whole sample may show fewer peaks.
        for _ in 0..MOST_HALVINGS {
            let Err(Error::TooFewPeaks { found: so_far, .. }) = fitted else { break };
            bandwidth = halved(bandwidth);
            fitted = match fit(chosen(&bandwidth)) {
                Err(error @ Error::TooFewPeaks { found, .. }) if found >= so_far => Err(error),
                Err(_) => break,
                narrower => narrower,
            };
        }
        fitted
    }
}

fn halved(bandwidth: Bandwidth) -> Bandwidth {
    match bandwidth {
        Bandwidth::Matrix(matrix) => (matrix / 4.0).into(),
        Bandwidth::PerAxis(widths) => Vec::from_iter(widths.iter().map(|width| width / 2.0)).into(),
        other => other,
    }
}
