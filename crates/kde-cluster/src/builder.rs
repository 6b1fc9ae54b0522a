//! The settings of a clustering, checked once in `fit`.

use kde_core::KdeBuilder;

use crate::cut::Cut;
use crate::{Bandwidth, Clustering, Kernel, Points, Result};

/// Settings for a [`Clustering`]. No setter fails: [`fit`](Self::fit) checks everything.
///
/// | Setting | Default | Range |
/// |---|---|---|
/// | [`kernel`](Self::kernel), [`bandwidth`](Self::bandwidth), [`weights`](Self::weights), [`tolerance`](Self::tolerance) | as on [`KdeBuilder`] | as there |
/// | [`level`](Self::level) | not set | positive and finite |
/// | [`mass`](Self::mass) | not set | above 0 and below 1 |
/// | [`clusters`](Self::clusters) | not set | from 1 to the number of peaks |
///
/// Of the last three, the one set last counts. With none, the clusters are the peaks that
/// [stand out from sampling noise](crate#the-automatic-choice).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ClusteringBuilder {
    density: KdeBuilder,
    cut: Cut,
}

impl ClusteringBuilder {
    /// The kernel's shape: a built-in one or a [`Profile`](crate::Profile).
    pub fn kernel(self, kernel: impl Into<Kernel>) -> Self {
        Self { density: self.density.kernel(kernel), ..self }
    }

    /// The kernel's width, or the rule that chooses it. A smaller one finds finer clusters.
    pub fn bandwidth(self, bandwidth: impl Into<Bandwidth>) -> Self {
        Self { density: self.density.bandwidth(bandwidth), ..self }
    }

    /// One relative weight for each row. A row of weight 0 gets a label and has no other effect.
    pub fn weights(self, weights: impl AsRef<[f64]>) -> Self {
        Self { density: self.density.weights(weights), ..self }
    }

    /// The relative error allowed in the density that decides whether a point is noise.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { density: self.density.tolerance(tolerance), ..self }
    }

    /// Makes the clusters the connected components of `{f >= level}`. The rest is noise.
    ///
    /// ```
    /// let builder = kde_cluster::Clustering::builder().bandwidth(1.0);
    /// let count = |l| builder.clone().level(l).fit(&[-2.0, 2.0]).map(|c| c.cluster_count());
    /// assert_eq!([count(0.05)?, count(0.06)?, count(0.2)?], [1, 2, 0]);
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    pub fn level(self, level: f64) -> Self {
        Self { cut: Cut::Level(level), ..self }
    }

    /// Cuts at the highest [`level`](Self::level) whose region holds this much of the estimate's
    /// probability. The probability is summed on the grid: for a continuous kernel, to 0.005 or so.
    ///
    /// ```
    /// let one_sigma = kde_cluster::Clustering::builder().bandwidth(1.0).mass(0.6827).fit(&[0.0])?;
    /// assert!((one_sigma.level() - one_sigma.kde().density_at(&[1.0])?).abs() < 1e-4);
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    pub fn mass(self, mass: f64) -> Self {
        Self { cut: Cut::Mass(mass), ..self }
    }

    /// Keeps this many peaks: those whose `sqrt(f)` stands highest above the saddle that leads to a
    /// higher peak. Points join the peak that they climb to.
    ///
    /// ```
    /// let sample = [0.0, 0.5, 1.0, 4.5, 5.0, 9.5];
    /// let two = kde_cluster::Clustering::builder().bandwidth(1.0).clusters(2).fit(&sample)?;
    /// assert_eq!(two.labels(), [0, 0, 0, 1, 1, 1].map(Some));
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    pub fn clusters(self, count: usize) -> Self {
        Self { cut: Cut::Clusters(count), ..self }
    }

    /// Checks the settings and the sample, fits the density, and finds its clusters.
    pub fn fit<'a>(&self, sample: impl Into<Points<'a>>) -> Result<Clustering> {
        let sample = sample.into();
        self.cut.check(sample.dimension())?;
        Clustering::new(self.density.fit(sample)?, self.cut)
    }
}
