//! The result of a cut: which cluster each part of space belongs to.

use crate::Points;
use crate::grid::{Lattice, Position, Terrain};
use crate::tree::{MergeTree, Partition};

/// What becomes of a point above the level that the grid joins to no cluster.
pub(super) enum Strays {
    /// Its component was not kept.
    AreNoise,
    /// Every component was kept, so it lies in a sliver that the grid cannot see.
    JoinNearest,
}

pub(crate) struct Regions {
    pub(crate) terrain: Terrain,
    pub(crate) lattice: Lattice,
    pub(super) tree: MergeTree,
    pub(crate) partition: Partition,
    /// The height below which a point is noise.
    pub(crate) level: f64,
    pub(super) strays: Strays,
}

impl Regions {
    /// The cluster of each point, given its height.
    pub(crate) fn label(&self, points: Points, heights: &[f64]) -> Vec<Option<usize>> {
        let label = |(point, &height): (&[f64], &f64)| {
            (height >= self.level).then(|| self.cluster_at(self.terrain.frame.position(point)))?
        };
        points.to_row_major().chunks_exact(points.dimension()).zip(heights).map(label).collect()
    }

    fn cluster_at(&self, position: Position) -> Option<usize> {
        let basin = self.lattice.highest_corner(position).and_then(|node| self.tree.basin(node));
        basin.and_then(|basin| self.partition.cluster(basin)).or_else(|| match self.strays {
            Strays::AreNoise => None,
            Strays::JoinNearest => {
                let distance = |node| (self.lattice.site(node) - position).norm_squared();
                let nearest = self.cores().min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)));
                nearest.map(|(_, cluster)| cluster)
            }
        })
    }

    /// The cluster whose core holds a node.
    pub(crate) fn core(&self, node: usize) -> Option<usize> {
        self.partition.core(self.tree.basin(node)?, self.lattice.heights()[node])
    }

    /// Each node that is in a core, with its cluster.
    pub(crate) fn cores(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.lattice.heights().len()).filter_map(|node| Some((node, self.core(node)?)))
    }

    /// Numbers the clusters, here and in the sample's labels, by the falling weight of their rows,
    /// then by their first row.
    pub(crate) fn number_by_mass(
        &mut self,
        labels: &mut [Option<usize>],
        shares: impl Iterator<Item = f64>,
    ) {
        /// Masses are compared in these units, so that the rounding of the weights breaks no tie.
        const GRAIN: f64 = 1.0 / (1u64 << 40) as f64;

        let count = self.partition.cluster_count();
        let (mut masses, mut first_rows) = (vec![0.0; count], vec![usize::MAX; count]);
        for (row, (label, share)) in labels.iter().zip(shares).enumerate() {
            if let Some(cluster) = label.filter(|_| share > 0.0) {
                masses[cluster] += share;
                first_rows[cluster] = first_rows[cluster].min(row);
            }
        }
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by_key(|&cluster| {
            (-(masses[cluster] / GRAIN).round() as i64, first_rows[cluster])
        });
        let numbers = self.partition.reorder(&order);
        labels.iter_mut().flatten().for_each(|cluster| *cluster = numbers[*cluster]);
    }
}
