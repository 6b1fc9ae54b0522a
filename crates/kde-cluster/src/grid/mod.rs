//! The sparse grid on which the density is evaluated in up to three dimensions.
//!
//! The submodules do not use the data's units. A *position* counts grid steps, along axes on which
//! the kernel is spherical.

mod density;
mod frame;
mod modes;
mod nodes;
mod resolution;

pub(crate) use density::GridDensity;
pub(crate) use nodes::{Nodes, Offset, Site};
pub(crate) use resolution::Extent;

use crate::tree::MergeTree;
use crate::{Kde, Points, Result, height, rows};

/// Nodes are at whole numbers. Axes past the sample's dimension hold 0.
pub(crate) type Position = kde_core::nalgebra::Vector3<f64>;

/// A position whose height is known.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    position: Position,
    height: f64,
}

pub(crate) struct Grid {
    pub(crate) density: GridDensity,
    pub(crate) nodes: Nodes,
}

impl Grid {
    pub(crate) const MAX_DIMENSION: usize = 3;

    /// Grows a grid outward from the rows. Also gives its tree, and each row's basin.
    pub(crate) fn build(
        kde: &Kde,
        row_heights: &[f64],
        extent: &Extent,
    ) -> Result<(Self, MergeTree, Vec<Option<u32>>)> {
        let (density, rows) = GridDensity::new(kde, row_heights, extent.step)?;
        let (low, high) = density.surroundings(&rows);
        let spreads = |at: Position, height: f64| {
            height >= extent.level || (height >= extent.cutoff && low <= at && at <= high)
        };
        let mut grid = Self { nodes: Nodes::new(kde.dimension(), density.periods()), density };
        let is_seed = |row: &Spot| row.height >= extent.least_seed;
        let seeds = rows.iter().copied().filter(is_seed).map(|row| row.position);
        grid.nodes.flood(&grid.density, seeds, spreads)?;
        modes::raise_peaks(&mut grid.nodes, &grid.density, extent.cutoff)?;

        let finish = |grid: &mut Self| -> Result<_> {
            grid.nodes.flood(&grid.density, [], spreads)?;
            let tree = MergeTree::new(grid.nodes.heights(), extent.cutoff, |node| {
                grid.nodes.neighbours(node)
            });
            let basins = grid.basins(&tree, kde.points());
            Ok((tree, basins))
        };
        let (mut tree, mut basins) = finish(&mut grid)?;
        // A row that is higher than the peak it climbs to lies on a peak that no gradient leads to,
        // as under the uniform kernel. A node is moved onto it.
        let is_hidden = |&(spot, row): &(Spot, usize)| {
            let top =
                basins[row].map_or(extent.cutoff, |basin| tree.peaks()[basin as usize].height);
            is_seed(&spot) && spot.height > top + height::error(kde)
        };
        let hidden = Vec::from_iter(rows.into_iter().zip(rows::counted(kde)).filter(is_hidden));
        if !hidden.is_empty() {
            hidden.into_iter().for_each(|(spot, _)| grid.nodes.raise(spot));
            (tree, basins) = finish(&mut grid)?;
        }
        Ok((grid, tree, basins))
    }

    /// The peak that each point climbs to from its cell's highest corner, if the grid reaches it.
    pub(crate) fn basins(&self, tree: &MergeTree, points: Points) -> Vec<Option<u32>> {
        let basin = |point: &[f64]| {
            tree.basin(self.nodes.highest_corner(self.density.frame.position(point))?)
        };
        let values = points.to_row_major();
        values.chunks(points.dimension()).map(|point| Some(basin(point)? as u32)).collect()
    }

    /// Where a node is, in the data's units.
    pub(crate) fn point(&self, node: usize) -> Vec<f64> {
        let position = self.density.folded(self.nodes.site(node).cast() + self.nodes.shift(node));
        let columns = 0..self.density.dimension();
        let mut point =
            Vec::from_iter(columns.map(|column| self.density.frame.coordinate(&position, column)));
        if let Some(place) = self.density.kde.place() {
            point[place.longitude] =
                self.density.kde.data().own_longitude(place, point[place.longitude]);
        }
        point
    }
}
