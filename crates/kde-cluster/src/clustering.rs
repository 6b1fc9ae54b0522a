//! The fitted clustering.

use std::fmt;
use std::sync::Arc;

use crate::contour::{self, Cores};
use crate::graph::Rules;
use crate::hierarchy::{Hierarchy, Mesh, Need};
use crate::noise::Prominence;
use crate::regions::Regions;
use crate::table::Input;
use crate::{ClusteringBuilder, Contour, Cut, Error, Kde, Points, Result, significance};

/// The clusters of a kernel density estimate. The model is immutable, and clones share it.
///
/// ```
/// use kde_cluster::Clustering;
///
/// let sample = [9.0, 0.0, 0.4, 0.9, 9.3, 30.0];
/// let clustering = Clustering::builder().bandwidth(1.0).level(0.1).fit(&sample)?;
/// assert_eq!(clustering.labels(), [Some(1), Some(0), Some(0), Some(0), Some(1), None]);
/// assert_eq!(clustering.predict(&[0.2, 5.0])?, [Some(0), None]);
/// # Ok::<(), kde_cluster::Error>(())
/// ```
///
/// # What is connected
///
/// A point's own density decides whether it is above a level, to the estimate's tolerance. The grid
/// or the graph decides what is connected to what. A point above the level that they join to
/// nothing takes the cluster of the nearest peak.
///
/// ## The grid
///
/// The corners of a cell are all neighbours. The step follows the narrowest kernel:
///
/// | Dimensions | Step, in the kernel's standard deviations | Error in the height of a Gaussian ridge |
/// |---|---|---|
/// | 1 | 1/32 | 0.02% |
/// | 2 | 1/6 | 0.4% |
/// | 3 | 1/3 | 3% |
///
/// - A gap narrower than a cell's diagonal may be bridged, and a ridge within that error of the
///   level may be cut. The error is larger for the sharper Cauchy and exponential kernels.
/// - Peaks are found on the estimate itself, so a component smaller than a cell is not missed,
///   unless it holds no row and no gradient leads to it.
/// - The grid is sparse. It grows outward from the rows while the density is high enough to matter,
///   so far outliers, large offsets such as timestamps, and the choice of units cost nothing.
/// - In three dimensions, a cut that keeps peaks takes the graph if over 8192 rows would fill a
///   million nodes, as heavy tails can.
/// - For a level far out in a heavy tail, the step grows with the radius at which the lightest
///   row's kernel falls to that level.
/// - With adaptive bandwidths, a cut that keeps peaks takes the step of the median kernel, up to
///   2/3 of the narrowest one's deviation. In three dimensions it takes the graph instead, if a
///   tenth of the kernels are over four times as wide as the narrowest; in fewer, if one of those
///   would fill a million nodes, and there are then no contours. A cut at a level or a mass builds
///   the fine grid, which for such kernels goes no lower than the cut needs.
///
/// ## The graph
///
/// Its vertices are the distinct rows. Distances are in bandwidths, the shorter way around any
/// period.
///
/// - Each vertex is joined to its 10 nearest neighbours. An edge longer than four of the kernel's
///   deviations is left out if a third vertex is within a quarter of its length from its midpoint.
/// - The shortest edges that connect the graph are added.
/// - A vertex with no higher neighbour is joined to the nearest higher one among its 64 nearest,
///   unless a third vertex lies near their midpoint. On a large sample's graph it may look further,
///   within six deviations. Those that still have none are joined to their 10 nearest of that kind,
///   within three deviations.
/// - An edge is as high as the least density at its two ends and its midpoint.
/// - Any other point goes with its nearest vertex. A component that holds no row is not seen.
///
/// ## How far the tree goes
///
/// | | `fit` builds | A cut extends it |
/// |---|---|---|
/// | Grid | down to `1/e^2` of the density at an isolated row, leaving such rows out if there are over 128 | for a level under a few times that density |
/// | Graph | on all rows. Past 8192 rows, a cut that keeps peaks takes 4096 drawn by weight and 2048 that are far from those, with heights good to 0.1% | to all rows, for a level or a mass |
#[derive(Clone)]
pub struct Clustering {
    pub(crate) hierarchy: Arc<Hierarchy>,
    /// The number of significant peaks, if they were counted on another estimate than this one.
    pub(crate) found: Option<usize>,
    pub(crate) cut: Cut,
    /// The log of the level, if the cut is at a level or a mass.
    pub(crate) log_level: Option<f64>,
    pub(crate) regions: Arc<Regions>,
    /// `None` if the estimate is of the table as it was given.
    pub(crate) input: Option<Arc<Input>>,
}

impl Clustering {
    /// The most nodes that the [grid](crate::Clustering#the-grid) may have. That many take about 1 GiB.
    pub const MAX_NODES: usize = 1 << 25;

    /// Fits with the default settings, which choose the number of clusters.
    pub fn fit<'a>(sample: impl Into<Points<'a>>) -> Result<Self> {
        Self::builder().fit(sample)
    }

    /// Starts from the default settings.
    pub fn builder() -> ClusteringBuilder {
        ClusteringBuilder::default()
    }

    /// Builds the tree and cuts it. `cut` has passed its [check](Cut::check), and `log_level` is
    /// [its level](Cut::log_level).
    pub(crate) fn new(
        kde: Kde,
        found: Option<usize>,
        cut: Cut,
        log_level: Option<f64>,
    ) -> Result<Self> {
        let need = Need::of(&kde, log_level);
        Self::on(Hierarchy::new(kde, need, Rules::default())?.into(), found, cut, log_level)
    }

    /// Cuts a tree that [serves](Hierarchy::serves) the cut.
    pub(crate) fn on(
        hierarchy: Arc<Hierarchy>,
        found: Option<usize>,
        cut: Cut,
        log_level: Option<f64>,
    ) -> Result<Self> {
        let regions = match (Need::of(&hierarchy.kde, log_level), cut) {
            (Need::Level(level), _) => Regions::above(&hierarchy, level),
            (_, Cut::Clusters(wanted)) => {
                let ranked = Prominence::new(&hierarchy.kde).ranked(&hierarchy.tree);
                let Some(kept) = ranked.get(..wanted) else {
                    let error = Error::TooFewPeaks { wanted, found: ranked.len() };
                    let whole = hierarchy.with_isolated_rows().ok_or(error)??;
                    return Self::on(whole.into(), found, cut, log_level);
                };
                Regions::around(&hierarchy, kept)
            }
            _ => Regions::around(&hierarchy, &significance::kept(&hierarchy, found)?),
        };
        Ok(Self { regions: Arc::new(regions?), hierarchy, found, cut, log_level, input: None })
    }

    /// Cuts the same tree elsewhere. The density and its bandwidth stay as they are.
    ///
    /// ```
    /// use kde_cluster::{Clustering, Cut};
    ///
    /// let fitted = Clustering::builder().bandwidth(1.0).fit(&[-2.0, -2.0, 2.0, 2.0])?;
    /// assert_eq!(fitted.with_cut(Cut::Level(0.06))?.cluster_count(), 2);
    /// assert_eq!(fitted.with_cut(Cut::Mass(0.99))?.cluster_count(), 1);
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    ///
    /// It takes one pass over the rows, and the search for a mass's level. A level that
    /// [the tree does not reach](crate::Clustering#how-far-the-tree-goes) extends it first, and the model that
    /// is returned keeps that tree for later cuts.
    pub fn with_cut(&self, cut: Cut) -> Result<Self> {
        cut.check()?;
        self.cut_at(cut, cut.log_level(self.kde())?)
    }

    /// The same, given [the cut's level](Cut::log_level).
    pub(crate) fn cut_at(&self, cut: Cut, log_level: Option<f64>) -> Result<Self> {
        let recut = if self.hierarchy.serves(Need::of(self.kde(), log_level))? {
            Self::on(Arc::clone(&self.hierarchy), self.found, cut, log_level)
        } else {
            Self::new(self.kde().clone(), self.found, cut, log_level)
        };
        recut?.of_table(self.input.clone())
    }

    /// Where the tree is cut.
    pub fn cut(&self) -> Cut {
        self.cut
    }

    /// The cluster of each row of the sample, or `None` for noise.
    ///
    /// Clusters count from 0, by the falling total weight of their rows. Of two that tie, the one
    /// with the earlier row comes first.
    pub fn labels(&self) -> &[Option<usize>] {
        &self.regions.labels
    }

    /// The cluster of one point, or `None` for noise.
    ///
    /// ```
    /// let rows = vec![vec![0.0, 0.0], vec![0.5, 0.0], vec![9.0, 9.0]];
    /// let clustering = kde_cluster::Clustering::builder().bandwidth(1.0).level(0.01).fit(&rows)?;
    /// assert_eq!(clustering.predict_at(&[9.0, 8.5])?, Some(1));
    /// assert_eq!(clustering.predict(&rows[..0])?, []);
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    pub fn predict_at(&self, point: &[f64]) -> Result<Option<usize>> {
        Ok(self.predict(Points::single(point))?[0])
    }

    /// The cluster of each point, or `None` for noise. On the sample, it gives the
    /// [`labels`](Self::labels).
    pub fn predict<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<Option<usize>>> {
        self.with_coordinates(points.into(), |points| self.label(points))
    }

    /// The number of clusters. One that lies between rows can hold none of them.
    pub fn cluster_count(&self) -> usize {
        self.regions.partition.peaks.len()
    }

    /// The density below which a point is noise.
    ///
    /// After a cut at a [level](ClusteringBuilder::level) or a [mass](ClusteringBuilder::mass),
    /// every other point has a cluster. A cut that keeps peaks has a low level, `k_s(0) / (e^2 n)`
    /// for the effective size `n` (above four dimensions, `e^(d/2)`), and a component of
    /// `{f >= level}` that holds no kept peak is noise too.
    pub fn level(&self) -> f64 {
        match self.cut {
            Cut::Level(level) => level,
            _ => self.log_level().exp(),
        }
    }

    /// The log of [`level`](Self::level), which is finite in any units.
    pub fn log_level(&self) -> f64 {
        self.log_level.unwrap_or_else(|| self.regions.level + self.kde().log_kernel_peak())
    }

    /// The density estimate. If the table has categories, it is of [their coordinates](Self::coding).
    /// That of a very wide table is [of its principal components](Self::is_of_components).
    pub fn kde(&self) -> &Kde {
        &self.hierarchy.kde
    }

    /// One contour for each cluster, in their order; more where the ends of a period cut a cluster
    /// into pieces. They are traced on each call.
    ///
    /// ```
    /// use kde_cluster::{Clustering, Outline};
    ///
    /// let disc = Clustering::builder().bandwidth(1.0).level(0.05).fit(&[[0.0, 0.0]])?;
    /// let Outline::Polygon { exterior, holes } = &disc.contours()?[0].outline else { panic!() };
    /// assert!(exterior.iter().all(|[x, y]| (x.hypot(*y) - 1.521_746).abs() < 1e-5));
    /// assert!(holes.is_empty());
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Above two dimensions, with categories, and where adaptive bandwidths differ too much for [a
    /// grid](crate::Clustering#the-grid).
    pub fn contours(&self) -> Result<Vec<Contour>> {
        let Hierarchy { kde, mesh, tree, .. } = &*self.hierarchy;
        if let Some(coding) = self.coding() {
            let column = (0..coding.width).find(|at| !coding.numeric_columns().contains(at));
            return Err(kde_core::Error::Categorical { column: column.unwrap_or(0) }.into());
        } else if self.dimension() > 2 {
            return Err(Error::NoContours { found: self.dimension() });
        }
        let Mesh::Grid(grid, _) = mesh else { return Err(Error::NoGrid) };
        let cores = Cores::new(grid, tree, &self.regions.partition, self.regions.level);
        contour::trace(&cores, kde.log_kernel_peak())
    }
}

impl fmt::Debug for Clustering {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Clustering")
            .field("kde", self.kde())
            .field("cut", &self.cut)
            .field("level", &self.level())
            .field("clusters", &self.cluster_count())
            .finish_non_exhaustive()
    }
}
