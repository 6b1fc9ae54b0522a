//! The fitted clustering.

use std::fmt;
use std::sync::Arc;

use crate::cut::{Cut, Regions};
use crate::grid::heights;
use crate::{ClusteringBuilder, Contour, Kde, Points, Result, contour};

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
#[derive(Clone)]
pub struct Clustering {
    kde: Kde,
    pub(crate) cut: Cut,
    regions: Arc<Regions>,
    labels: Arc<[Option<usize>]>,
}

impl Clustering {
    /// The most columns that a sample may have.
    pub const MAX_DIMENSION: usize = 3;

    /// The most nodes that the [grid](crate#the-grid) may have. That many take about 1 GiB.
    pub const MAX_NODES: usize = 1 << 25;

    /// Fits with the default settings, which choose the number of clusters.
    pub fn fit<'a>(sample: impl Into<Points<'a>>) -> Result<Self> {
        Self::builder().fit(sample)
    }

    /// Starts from the default settings.
    pub fn builder() -> ClusteringBuilder {
        ClusteringBuilder::default()
    }

    /// `cut` has passed its [check](Cut::check).
    pub(crate) fn new(kde: Kde, cut: Cut) -> Result<Self> {
        let row_heights = heights(&kde, kde.points())?;
        let mut regions = cut.apply(&kde, &row_heights)?;
        let mut labels = regions.label(kde.points(), &row_heights);
        regions.number_by_mass(&mut labels, kde.shares());
        Ok(Self { kde, cut, regions: Arc::new(regions), labels: labels.into() })
    }

    /// The cluster of each row of the sample, or `None` for noise.
    ///
    /// Clusters count from 0, by the falling total weight of their rows. Of two that tie, the one
    /// with the earlier row comes first.
    pub fn labels(&self) -> &[Option<usize>] {
        &self.labels
    }

    /// The cluster of each point, or `None` for noise. On the sample, it gives the
    /// [`labels`](Self::labels).
    pub fn predict<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<Option<usize>>> {
        let points = points.into();
        Ok(self.regions.label(points, &heights(&self.kde, points)?))
    }

    /// The number of clusters. One that lies between rows can hold none of them.
    pub fn cluster_count(&self) -> usize {
        self.regions.partition.cluster_count()
    }

    /// The density below which a point is noise.
    ///
    /// After a cut at a [level](ClusteringBuilder::level) or a [mass](ClusteringBuilder::mass),
    /// every other point has a cluster. A cut that keeps peaks has a low level, `k_s(0) / (e^2 n)`
    /// for the effective size `n`, and a component of `{f >= level}` that holds no kept peak is
    /// noise too.
    pub fn level(&self) -> f64 {
        match self.cut {
            Cut::Level(level) => level,
            _ => self.log_level().exp(),
        }
    }

    /// The log of [`level`](Self::level), which is finite in any units.
    pub fn log_level(&self) -> f64 {
        match self.cut {
            Cut::Level(level) => level.ln(),
            _ => self.regions.level + self.kde.log_kernel_peak(),
        }
    }

    /// The density estimate.
    pub fn kde(&self) -> &Kde {
        &self.kde
    }

    /// One contour for each cluster, in their order. They are traced on each call.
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
    /// In three dimensions.
    pub fn contours(&self) -> Result<Vec<Contour>> {
        contour::trace(&self.regions, self.log_level())
    }
}

impl fmt::Debug for Clustering {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Clustering")
            .field("kde", &self.kde)
            .field("cut", &self.cut)
            .field("level", &self.level())
            .field("clusters", &self.cluster_count())
            .finish_non_exhaustive()
    }
}
