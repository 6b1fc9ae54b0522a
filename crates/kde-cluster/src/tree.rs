//! The merge tree of any graph whose vertices have heights, and its cuts.
//!
//! Each vertex climbs to a peak, and those that reach the same one make its basin. As a level
//! falls, the components above it appear at peaks and join at saddles.

use petgraph::unionfind::UnionFind;

/// The basin of a vertex that is below the tree's floor.
const NO_BASIN: u32 = u32::MAX;

pub(crate) struct Peak {
    pub(crate) height: f64,
    /// The height at which it joins a higher peak; minus infinity if none above the floor.
    pub(crate) saddle_height: f64,
}

/// Where two basins meet that nothing higher joins.
struct Saddle {
    height: f64,
    basins: [usize; 2],
}

pub(crate) struct MergeTree {
    basin_of: Vec<u32>,
    /// One for each basin, from the highest down.
    peaks: Vec<Peak>,
    /// A spanning forest of the basins, from the highest edge down.
    saddles: Vec<Saddle>,
}

impl MergeTree {
    /// The tree of the vertices at or above `floor`. Of two equal vertices, the earlier is higher.
    pub(crate) fn new<N: Iterator<Item = usize>>(
        heights: &[f64],
        floor: f64,
        neighbours: impl Fn(usize) -> N,
    ) -> Self {
        let mut falling: Vec<(f64, usize)> =
            heights.iter().copied().zip(0..).filter(|&(height, _)| height >= floor).collect();
        falling.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));

        let mut basin_of = vec![NO_BASIN; heights.len()];
        let (mut peaks, mut saddles) = (Vec::new(), Vec::new());
        let mut components = UnionFind::<usize>::new_empty();
        // The highest peak of each component, under the component's representative.
        let mut summit = Vec::new();
        let mut higher = Vec::new();
        for (height, vertex) in falling {
            higher.clear();
            higher.extend(neighbours(vertex).filter(|&other| basin_of[other] != NO_BASIN));
            let Some(&uphill) = higher.iter().max_by(|&&a, &&b| heights[a].total_cmp(&heights[b]))
            else {
                basin_of[vertex] = peaks.len() as u32;
                summit.push(components.new_set());
                peaks.push(Peak { height, saddle_height: f64::NEG_INFINITY });
                continue;
            };
            basin_of[vertex] = basin_of[uphill];
            for &other in higher.iter().filter(|&&other| basin_of[other] != basin_of[vertex]) {
                let basins = [vertex, other].map(|end| basin_of[end] as usize);
                let [a, b] = basins.map(|basin| summit[components.find_mut(basin)]);
                if components.union(a, b) {
                    summit[components.find_mut(a)] = a.min(b);
                    peaks[a.max(b)].saddle_height = height;
                    saddles.push(Saddle { height, basins });
                }
            }
        }
        Self { basin_of, peaks, saddles }
    }

    pub(crate) fn peaks(&self) -> &[Peak] {
        &self.peaks
    }

    pub(crate) fn basin(&self, vertex: usize) -> Option<usize> {
        Some(self.basin_of[vertex]).filter(|&basin| basin != NO_BASIN).map(|basin| basin as usize)
    }

    /// The highest peak of each component of `{height >= level}`.
    pub(crate) fn summits_at(&self, level: f64) -> Vec<usize> {
        let is_summit = |peak: &Peak| peak.saddle_height < level && level <= peak.height;
        (0..self.peaks.len()).filter(|&peak| is_summit(&self.peaks[peak])).collect()
    }

    /// One cluster for each kept peak. Every other basin joins the cluster that it meets first on
    /// the way down. No core reaches below `level`. The work depends on the number of peaks alone.
    pub(crate) fn cut(&self, kept: &[usize], level: f64) -> Partition {
        let basins = 0..self.peaks.len();
        let mut groups = UnionFind::new(basins.len());
        let mut owner = vec![None; basins.len()];
        for (cluster, &peak) in kept.iter().enumerate() {
            owner[peak] = Some(cluster);
        }
        let mut core_levels = vec![level; kept.len()];
        for &Saddle { height, basins: [a, b] } in &self.saddles {
            match [a, b].map(|basin| owner[groups.find_mut(basin)]) {
                [Some(a), Some(b)] => {
                    for cluster in [a, b] {
                        core_levels[cluster] = core_levels[cluster].max(height.next_up());
                    }
                }
                [one, other] => {
                    groups.union(a, b);
                    owner[groups.find_mut(a)] = one.or(other);
                }
            }
        }
        let cluster_of: Vec<_> = basins.clone().map(|basin| owner[groups.find(basin)]).collect();

        let mut cores = UnionFind::new(basins.len());
        for &Saddle { height, basins: [a, b] } in &self.saddles {
            if cluster_of[a].is_some_and(|cluster| height >= core_levels[cluster]) {
                cores.union(a, b);
            }
        }
        let in_core = |basin: usize| cluster_of[basin].is_some_and(|c| cores.equiv(basin, kept[c]));
        Partition { in_core: basins.map(in_core).collect(), cluster_of, core_levels }
    }
}

/// The basins of a tree, grouped into clusters.
///
/// A cluster's core is the component around its peak, down to just above where it meets another
/// cluster. No two cores are adjacent.
pub(crate) struct Partition {
    cluster_of: Vec<Option<usize>>,
    /// Whether the basin's top is part of its cluster's core.
    in_core: Vec<bool>,
    core_levels: Vec<f64>,
}

impl Partition {
    pub(crate) fn cluster_count(&self) -> usize {
        self.core_levels.len()
    }

    pub(crate) fn cluster(&self, basin: usize) -> Option<usize> {
        self.cluster_of[basin]
    }

    /// The cluster whose core holds a vertex of this basin and height.
    pub(crate) fn core(&self, basin: usize, height: f64) -> Option<usize> {
        self.cluster(basin).filter(|&c| self.in_core[basin] && height >= self.core_levels[c])
    }

    pub(crate) fn core_level(&self, cluster: usize) -> f64 {
        self.core_levels[cluster]
    }

    /// Puts the clusters in this order, and gives the new number of each.
    pub(crate) fn reorder(&mut self, order: &[usize]) -> Vec<usize> {
        let mut numbers = vec![0; order.len()];
        for (number, &cluster) in order.iter().enumerate() {
            numbers[cluster] = number;
        }
        self.core_levels = order.iter().map(|&cluster| self.core_levels[cluster]).collect();
        self.cluster_of.iter_mut().flatten().for_each(|cluster| *cluster = numbers[*cluster]);
        numbers
    }
}
