//! The steps that the cuts share: grow the grid, build its tree, and keep some peaks.

use super::Regions;
use super::regions::Strays;
use crate::grid::{self, Lattice, Position, Spot, Terrain};
use crate::tree::MergeTree;
use crate::{Kde, Result};

/// A grid that grows to cover the region above a level.
pub(super) struct Survey {
    pub(super) terrain: Terrain,
    pub(super) rows: Vec<Spot>,
    pub(super) lattice: Lattice,
}

impl Survey {
    pub(super) fn new(kde: &Kde, row_heights: &[f64], step: f64) -> Result<Self> {
        let (terrain, rows) = Terrain::new(kde, row_heights, step)?;
        Ok(Self { lattice: Lattice::new(kde.dimension()), terrain, rows })
    }

    /// Grows the grid from the rows at or above `least`, past each node that `spreads`.
    pub(super) fn flood(
        &mut self,
        least: f64,
        spreads: impl Fn(Position, f64) -> bool,
    ) -> Result<()> {
        let seeds = self.rows.iter().filter(|row| row.height >= least);
        self.lattice.flood(&self.terrain, seeds.map(|row| row.position), spreads)
    }

    fn floor(&self, level: f64) -> f64 {
        level - grid::search_depth(self.terrain.kde.kernel())
    }

    /// Covers every component above the level, even one that holds no row.
    pub(super) fn cover(&mut self, level: f64) -> Result<()> {
        let floor = self.floor(level);
        // The paths from the peaks to the rows stay in the rows' bounding box.
        let first = self.rows[0].position;
        let (low, high) = self.rows.iter().fold((first, first), |(low, high), row| {
            (low.inf(&row.position), high.sup(&row.position))
        });
        let (low, high) = (low.add_scalar(-1.0), high.add_scalar(1.0));
        self.flood(floor, |at, height| {
            height >= level || (height >= floor && low <= at && at <= high)
        })
    }

    /// The level has been [covered](Self::cover).
    pub(super) fn components(mut self, level: f64) -> Result<Regions> {
        let floor = self.floor(level);
        grid::capture_small_components(&mut self.lattice, &self.terrain, &self.rows, floor, level)?;
        let tree = self.tree(floor);
        let kept = tree.summits_at(level);
        Ok(self.into_regions(tree, &kept, level, Strays::JoinNearest))
    }

    pub(super) fn tree(&self, floor: f64) -> MergeTree {
        MergeTree::new(self.lattice.heights(), floor, |node| self.lattice.neighbours(node))
    }

    pub(super) fn into_regions(
        self,
        tree: MergeTree,
        kept: &[usize],
        level: f64,
        strays: Strays,
    ) -> Regions {
        let Self { terrain, lattice, .. } = self;
        Regions { partition: tree.cut(kept, level), terrain, lattice, tree, level, strays }
    }
}
