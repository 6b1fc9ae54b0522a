//! What a clustering says of each cluster, and of the whole tree.

use kde_core::seeded_rng;

use crate::height::TIE;
use crate::hierarchy::Mesh;
use crate::significance::Scores;
use crate::{Clustering, Points, Result, rows};

/// The draws that measure the clusters' masses, with a standard error of at most 0.002.
const DRAWS: usize = 1 << 16;

/// This many are drawn at a time, to bound the memory in a high dimension.
const BATCH: usize = 1 << 12;

/// One cluster, from [`Clustering::clusters`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cluster {
    /// Where the cluster is densest. On [the graph](crate::Clustering#the-graph) it is the cluster's densest
    /// row, unless gradient ascent from there reaches a mode within the cluster. A categorical column has
    /// the nearest category, or NaN if it plays no part.
    pub mode: Vec<f64>,
    /// The density at the mode.
    pub density: f64,
    /// That density, less the density at which the cluster's peak joins a higher one.
    pub prominence: f64,
    /// The probability, under the estimate, of the points that have its label. It is measured on
    /// draws with a fixed seed, and has a standard error of `sqrt(mass (1 - mass)) / 256`.
    pub mass: f64,
    /// The total normalised weight of the rows that have its label. Without weights, that is their
    /// fraction of the rows.
    pub share: f64,
    /// Its peak's index in [`Clustering::tree`].
    pub peak: usize,
    /// The [evidence](crate#the-automatic-choice) that its peak is more than sampling noise. If the
    /// density has a single mode, the chance that any cluster but the highest gets a value up to
    /// `p` is at most `p`, for `p` up to 0.05. The cluster with the highest peak has 0.
    pub p_value: f64,
}

/// A peak of the density, and the branch that it heads in [`Clustering::tree`].
///
/// As a level falls, a component appears at the peak, and at the saddle it joins its parent's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Peak {
    /// Where it is. On [the graph](crate::Clustering#the-graph), that is at a row.
    pub mode: Vec<f64>,
    /// The log density there, [as the tree knows it](crate::Clustering#how-far-the-tree-goes).
    pub log_density: f64,
    /// The log density at which it joins its parent; minus infinity if it has none.
    pub log_saddle_density: f64,
    /// The highest peak of the component that it joins, as an index below its own. The highest peak
    /// has none, nor has one that joins nothing as far down as the tree goes.
    pub parent: Option<usize>,
    /// The total normalised weight of the rows that climb to it or to one of its descendants.
    pub share: f64,
    /// The cluster that it is in.
    pub cluster: Option<usize>,
}

/// Describing the clusters.
impl Clustering {
    /// Each cluster's mode, size and evidence, in the clusters' order. They are worked out on
    /// each call.
    ///
    /// ```
    /// let sample = [0.0, 0.0, 0.0, 10.0];
    /// let clusters = kde_cluster::Clustering::builder().bandwidth(1.0).clusters(2).fit(&sample)?.clusters()?;
    /// assert!((clusters[1].mode[0] - 10.0).abs() < 1e-2);
    /// assert_eq!((clusters[0].share, clusters[1].share), (0.75, 0.25));
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    pub fn clusters(&self) -> Result<Vec<Cluster>> {
        let (hierarchy, listed) = (&self.hierarchy, self.listed_peaks());
        let masses = self.masses()?;
        let weights = rows::weights_by(self.kde(), self.labels().iter().copied(), masses.len());
        let p_values = Scores::of(hierarchy)?.p_values(&self.regions.partition.peaks);
        let describe = |(cluster, &peak): (usize, &usize)| {
            let branch = &hierarchy.tree.peaks()[peak];
            let (mode, log_density) = self.mode(cluster, peak)?;
            let log_saddle = branch.saddle_height + self.kde().log_kernel_peak();
            Ok(Cluster {
                mode: self.to_row(mode),
                density: log_density.exp(),
                prominence: (log_density + (-(log_saddle - log_density).exp()).ln_1p()).exp(),
                p_value: p_values[cluster],
                mass: masses[cluster],
                share: weights[cluster],
                peak: listed.partition_point(|&other| other < peak),
            })
        };
        self.regions.partition.peaks.iter().enumerate().map(describe).collect()
    }

    /// The cluster tree, as its peaks from the highest down. To draw it, give each peak a bar from
    /// its saddle to its top, and a line at its saddle across to its parent's bar.
    ///
    /// ```
    /// let tree = kde_cluster::Clustering::builder().bandwidth(1.0).fit(&[-2.0, 2.0])?.tree();
    /// assert_eq!((tree.len(), tree[0].parent, tree[1].parent), (2, None, Some(0)));
    /// assert!((tree[1].log_saddle_density.exp() - 0.053_991).abs() < 1e-6);
    /// # Ok::<(), kde_cluster::Error>(())
    /// ```
    pub fn tree(&self) -> Vec<Peak> {
        let (branches, listed) = (self.hierarchy.tree.peaks(), self.listed_peaks());
        let weights = self.hierarchy.tree.branch_weights(self.hierarchy.basin_weights());
        let log_peak = self.kde().log_kernel_peak();
        let describe = |&peak: &usize| {
            let branch = &branches[peak];
            let mut ancestors =
                std::iter::successors(branch.parent, |&above| branches[above].parent);
            Peak {
                mode: self.to_row(self.hierarchy.point(peak)),
                log_density: branch.height + log_peak,
                log_saddle_density: branch.saddle_height + log_peak,
                parent: ancestors.find_map(|ancestor| listed.binary_search(&ancestor).ok()),
                share: weights[peak].min(1.0),
                cluster: self.regions.partition.cluster_of[peak]
                    .filter(|_| branch.height >= self.regions.level),
            }
        };
        listed.iter().map(describe).collect()
    }

    /// The peaks that head a cluster, or are more than the estimate's error on a plateau.
    fn listed_peaks(&self) -> Vec<usize> {
        let (branches, partition) = (self.hierarchy.tree.peaks(), &self.regions.partition);
        let is_kept =
            |peak: usize| partition.cluster_of[peak].is_some_and(|c| partition.peaks[c] == peak);
        let stands_out = |peak: usize| branches[peak].height - branches[peak].saddle_height > TIE;
        (0..branches.len()).filter(|&peak| is_kept(peak) || stands_out(peak)).collect()
    }

    /// A cluster's mode, and the log density there.
    fn mode(&self, cluster: usize, peak: usize) -> Result<(Vec<f64>, f64)> {
        let (kde, point) = (self.kde(), self.hierarchy.point(peak));
        let log_density = self.hierarchy.tree.peaks()[peak].height + kde.log_kernel_peak();
        if !matches!(self.hierarchy.mesh, Mesh::Grid(..)) {
            match kde.climb(Points::single(&point)) {
                Ok(modes) => {
                    for mode in modes {
                        if mode.log_density > log_density
                            && self.label(Points::single(&mode.point))? == [Some(cluster)]
                        {
                            return Ok((mode.point, mode.log_density));
                        }
                    }
                }
                Err(kde_core::Error::NotDifferentiable { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok((point, log_density))
    }

    fn masses(&self) -> Result<Vec<f64>> {
        let (mut rng, mut masses) = (seeded_rng(0), vec![0.0; self.cluster_count()]);
        for _ in 0..DRAWS / BATCH {
            let mut drawn = self.kde().sample(BATCH, &mut rng)?;
            // A draw beside a row at the end of `f64`'s range can overflow.
            drawn.apply(|x| *x = x.clamp(f64::MIN, f64::MAX));
            for cluster in self.label((&drawn).into())?.into_iter().flatten() {
                masses[cluster] += 1.0 / DRAWS as f64;
            }
        }
        Ok(masses)
    }
}
