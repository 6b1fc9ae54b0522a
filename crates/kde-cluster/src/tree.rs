//! The merge tree of any graph whose vertices have heights, and its cuts.
//!
//! Each vertex *climbs* to a peak by moving to its highest neighbour again and again, and those
//! that reach the same peak make its *basin*. As a level falls, the components above it appear at
//! peaks and join at saddles. One sweep from the highest vertex down finds them with a union-find
//! structure, as in ToMATo (Chazal, Guibas, Oudot and Skraba, 2013).

use petgraph::unionfind::UnionFind;

/// The basin of a vertex that is below the tree's cutoff.
const NO_BASIN: u32 = u32::MAX;

/// The top of a basin, and the branch of the tree that it heads.
pub(crate) struct Branch {
    pub(crate) vertex: usize,
    pub(crate) height: f64,
    /// The height at which it joins a higher peak; minus infinity if it joins none above the
    /// cutoff.
    pub(crate) saddle_height: f64,
    /// The highest peak of the component that it joins there.
    pub(crate) parent: Option<usize>,
}

/// An edge between two basins that are in different components above its height.
pub(crate) struct Saddle {
    pub(crate) height: f64,
    pub(crate) basins: [usize; 2],
}

pub(crate) struct MergeTree {
    basin_of: Vec<u32>,
    /// One for each basin, from the highest down.
    peaks: Vec<Branch>,
    /// A spanning forest of the basins, from the highest edge down.
    saddles: Vec<Saddle>,
}

impl MergeTree {
    /// The tree of the vertices at or above `cutoff`. Of two equal vertices, the earlier is higher.
    pub(crate) fn new<N: Iterator<Item = usize>>(
        heights: &[f64],
        cutoff: f64,
        neighbours: impl Fn(usize) -> N,
    ) -> Self {
        let mut falling: Vec<(f64, usize)> =
            heights.iter().copied().zip(0..).filter(|&(height, _)| height >= cutoff).collect();
        falling.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));

        let mut basin_of = vec![NO_BASIN; heights.len()];
        let (mut peaks, mut saddles) = (Vec::new(), Vec::new());
        let mut components = UnionFind::<usize>::new_empty();
        // The highest peak of each component, under the component's representative.
        let mut highest = Vec::new();
        let mut higher = Vec::new();
        for (height, vertex) in falling {
            higher.clear();
            higher.extend(neighbours(vertex).filter(|&other| basin_of[other] != NO_BASIN));
            let Some(&uphill) = higher.iter().max_by(|&&a, &&b| heights[a].total_cmp(&heights[b]))
            else {
                basin_of[vertex] = peaks.len() as u32;
                highest.push(components.new_set());
                let saddle_height = f64::NEG_INFINITY;
                peaks.push(Branch { vertex, height, saddle_height, parent: None });
                continue;
            };
            basin_of[vertex] = basin_of[uphill];
            for &other in higher.iter().filter(|&&other| basin_of[other] != basin_of[vertex]) {
                let basins = [vertex, other].map(|end| basin_of[end] as usize);
                let [a, b] = basins.map(|basin| highest[components.find_mut(basin)]);
                if components.union(a, b) {
                    highest[components.find_mut(a)] = a.min(b);
                    let lower = &mut peaks[a.max(b)];
                    (lower.saddle_height, lower.parent) = (height, Some(a.min(b)));
                    saddles.push(Saddle { height, basins });
                }
            }
        }
        Self { basin_of, peaks, saddles }
    }

    pub(crate) fn peaks(&self) -> &[Branch] {
        &self.peaks
    }

    pub(crate) fn basin(&self, vertex: usize) -> Option<usize> {
        Some(self.basin_of[vertex]).filter(|&basin| basin != NO_BASIN).map(|basin| basin as usize)
    }

    /// From the weight in each basin, that in each peak's branch: its basin and its descendants'.
    pub(crate) fn branch_weights(&self, mut weights: Vec<f64>) -> Vec<f64> {
        for (peak, branch) in self.peaks.iter().enumerate().rev() {
            branch.parent.iter().for_each(|&parent| weights[parent] += weights[peak]);
        }
        weights
    }

    /// The highest peak of each component of `{height >= level}`.
    pub(crate) fn highest_at(&self, level: f64) -> Vec<usize> {
        let is_highest = |peak: &Branch| peak.saddle_height < level && level <= peak.height;
        (0..self.peaks.len()).filter(|&peak| is_highest(&self.peaks[peak])).collect()
    }

    /// One cluster for each kept peak. Every other basin joins the cluster that it meets first on
    /// the way down to `cutoff`. The work depends on the number of peaks alone.
    pub(crate) fn cut(&self, kept: &[usize], cutoff: f64) -> Partition {
        let mut groups = UnionFind::new(self.peaks.len());
        let mut owner = vec![None; self.peaks.len()];
        for (cluster, &peak) in kept.iter().enumerate() {
            owner[peak] = Some(cluster);
        }
        let mut borders = vec![f64::NEG_INFINITY; kept.len()];
        for &Saddle { height, basins: [a, b] } in &self.saddles {
            match [a, b].map(|basin| owner[groups.find_mut(basin)]) {
                [Some(a), Some(b)] => {
                    [a, b].into_iter().for_each(|c| borders[c] = borders[c].max(height))
                }
                _ if height < cutoff => {}
                [one, other] => {
                    groups.union(a, b);
                    owner[groups.find_mut(a)] = one.or(other);
                }
            }
        }
        let cluster_of = (0..self.peaks.len()).map(|basin| owner[groups.find_mut(basin)]).collect();
        Partition { peaks: kept.to_vec(), borders, cluster_of }
    }

    /// Whether the top of each basin is joined to its cluster's peak at that cluster's level.
    pub(crate) fn joined_at(&self, partition: &Partition, levels: &[f64]) -> Vec<bool> {
        let mut cores = UnionFind::new(self.peaks.len());
        for &Saddle { height, basins: [a, b] } in &self.saddles {
            if partition.cluster_of[a].is_some_and(|cluster| height >= levels[cluster]) {
                cores.union(a, b);
            }
        }
        let clusters = partition.cluster_of.iter().enumerate();
        clusters
            .map(|(basin, of)| of.is_some_and(|c| cores.equiv(basin, partition.peaks[c])))
            .collect()
    }
}

/// For the saved form.
#[cfg(feature = "serde")]
impl MergeTree {
    pub(crate) fn from_parts(
        basins: &[Option<u32>],
        peaks: Vec<Branch>,
        saddles: Vec<Saddle>,
    ) -> Self {
        let basin_of = basins.iter().map(|basin| basin.unwrap_or(NO_BASIN)).collect();
        Self { basin_of, peaks, saddles }
    }

    pub(crate) fn saddles(&self) -> &[Saddle] {
        &self.saddles
    }
}

/// The basins of a tree, grouped into clusters.
pub(crate) struct Partition {
    /// Each cluster's peak.
    pub(crate) peaks: Vec<usize>,
    /// The greatest height at which each cluster meets another.
    pub(crate) borders: Vec<f64>,
    /// The cluster of each basin.
    pub(crate) cluster_of: Vec<Option<usize>>,
}
