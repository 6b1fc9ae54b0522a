//! The saved form of a cluster tree, and of the grid or graph that places a point on it.
//!
//! A height is `ln(f / k_s(0))`. None is infinite, since some formats cannot write that.

use serde::{Deserialize, Serialize};

use super::{Restored, require};
use crate::Kde;
use crate::graph::Graph;
use crate::grid::{Extent, Grid, GridDensity, Nodes};
use crate::hierarchy::{Hierarchy, Mesh};
use crate::tree::{Branch, MergeTree, Saddle};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SavedHierarchy {
    vertices: SavedVertices,
    /// The peak that each vertex climbs to.
    basins: Vec<Option<u32>>,
    /// From the highest down.
    peaks: Vec<SavedPeak>,
    /// The height at which two basins meet, from the highest down.
    saddles: Vec<(f64, [usize; 2])>,
    /// The hierarchy's `mesh_error`.
    graininess: f64,
    row_heights: Vec<Option<f64>>,
    row_basins: Vec<Option<u32>>,
}

/// Its vertex and height, then its parent and the height at which it joins that.
type SavedPeak = (usize, f64, Option<(usize, f64)>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedVertices {
    Grid(SavedGrid),
    /// The row at each vertex.
    Graph(Vec<usize>),
    ThinnedGraph(Vec<usize>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedGrid {
    step: f64,
    least_seed: f64,
    level: f64,
    cutoff: f64,
    /// Where each block of nodes is.
    blocks: Vec<[i64; 3]>,
    /// Of the nodes that have a basin. The others are lower than all of these.
    heights: Vec<f64>,
    /// The nodes that were moved onto a peak, and by how many steps.
    shifts: Vec<(usize, [f64; 3])>,
}

impl SavedHierarchy {
    pub(super) fn new(hierarchy: &Hierarchy) -> Self {
        let Hierarchy { mesh, tree, mesh_error, row_heights, row_basins, .. } = hierarchy;
        let (count, vertices) = match mesh {
            Mesh::Grid(grid, extent) => (
                grid.nodes.heights().len(),
                SavedVertices::Grid(SavedGrid::new(&grid.nodes, extent, tree)),
            ),
            Mesh::Graph(graph) => (graph.rows.len(), SavedVertices::Graph(graph.rows.clone())),
            Mesh::ThinnedGraph(graph) => {
                (graph.rows.len(), SavedVertices::ThinnedGraph(graph.rows.clone()))
            }
        };
        let peak = |peak: &Branch| {
            (peak.vertex, peak.height, peak.parent.map(|parent| (parent, peak.saddle_height)))
        };
        Self {
            vertices,
            basins: (0..count).map(|vertex| Some(tree.basin(vertex)? as u32)).collect(),
            peaks: tree.peaks().iter().map(peak).collect(),
            saddles: tree.saddles().iter().map(|saddle| (saddle.height, saddle.basins)).collect(),
            graininess: *mesh_error,
            row_heights: row_heights.iter().map(|&at| at.is_finite().then_some(at)).collect(),
            row_basins: row_basins.clone(),
        }
    }

    pub(super) fn restore(self, kde: Kde) -> Restored<Hierarchy> {
        require(self.is_sound(kde.points().len()), "the tree's peaks, saddles and rows disagree")?;
        let Self { vertices, basins, peaks, saddles, graininess, row_heights, row_basins } = self;
        let row_heights =
            Vec::from_iter(row_heights.iter().map(|at| at.unwrap_or(f64::NEG_INFINITY)));
        let graph = |rows: Vec<usize>| -> Restored<Graph> {
            let is_sound = rows.len() == basins.len() && rows.is_sorted_by(|a, b| a < b);
            require(is_sound, "the graph needs one row for each vertex, in order")?;
            Ok(Graph::without_edges(&kde, rows)?)
        };
        let mesh = match vertices {
            SavedVertices::Grid(grid) => grid.restore(&kde, &row_heights, &basins)?,
            SavedVertices::Graph(rows) => Mesh::Graph(graph(rows)?),
            SavedVertices::ThinnedGraph(rows) => Mesh::ThinnedGraph(graph(rows)?),
        };
        let branch = |(vertex, height, joins): SavedPeak| Branch {
            vertex,
            height,
            saddle_height: joins.map_or(f64::NEG_INFINITY, |(_, height)| height),
            parent: joins.map(|(parent, _)| parent),
        };
        let tree = MergeTree::from_parts(
            &basins,
            peaks.into_iter().map(branch).collect(),
            saddles.into_iter().map(|(height, basins)| Saddle { height, basins }).collect(),
        );
        Ok(Hierarchy { kde, mesh, tree, mesh_error: graininess, row_heights, row_basins })
    }

    /// Whether every index is in range and every height is finite.
    fn is_sound(&self, rows: usize) -> bool {
        let is_peak = |peak: usize| peak < self.peaks.len();
        let is_branch = |(at, &(vertex, height, joins)): (usize, &SavedPeak)| {
            vertex < self.basins.len()
                && height.is_finite()
                && joins.is_none_or(|(parent, saddle)| parent < at && saddle <= height)
        };
        let is_saddle =
            |&(height, [a, b]): &(f64, [usize; 2])| height.is_finite() && is_peak(a) && is_peak(b);
        [self.row_heights.len(), self.row_basins.len()] == [rows; 2]
            && self.basins.iter().chain(&self.row_basins).flatten().all(|&at| is_peak(at as usize))
            && self.peaks.iter().enumerate().all(is_branch)
            && self.saddles.iter().all(is_saddle)
            && self.row_heights.iter().flatten().chain([&self.graininess]).all(|x| x.is_finite())
    }
}

impl SavedGrid {
    fn new(nodes: &Nodes, extent: &Extent, tree: &MergeTree) -> Self {
        let &Extent { step, least_seed, level, cutoff } = extent;
        let all = nodes.heights().iter().enumerate();
        let heights = all.filter_map(|(node, &height)| tree.basin(node).and(Some(height)));
        let shifts = (0..nodes.heights().len()).map(|node| (node, nodes.shift(node).into()));
        let shifts = shifts.filter(|(_, shift)| *shift != [0.0; 3]).collect();
        let blocks = nodes.keys().map(Into::into).collect();
        Self { step, least_seed, level, cutoff, blocks, heights: heights.collect(), shifts }
    }

    fn restore(self, kde: &Kde, row_heights: &[f64], basins: &[Option<u32>]) -> Restored<Mesh> {
        let Self { step, least_seed, level, cutoff, blocks, heights, shifts } = self;
        let is_sound = kde.dimension() <= Grid::MAX_DIMENSION
            && step > 0.0
            && [step, least_seed, level, cutoff].iter().chain(&heights).all(|x| x.is_finite())
            && heights.len() == basins.iter().flatten().count()
            && shifts.iter().flat_map(|(_, shift)| shift).all(|steps| steps.abs() <= 1.0);
        require(is_sound, "the grid's step, heights or shifts are not possible")?;

        let mut heights = heights.into_iter();
        let height = |basin: &Option<u32>| basin.and_then(|_| heights.next());
        let heights = basins.iter().map(height).map(|at| at.unwrap_or(f64::NEG_INFINITY));
        let (density, _) = GridDensity::new(kde, row_heights, step)?;
        let nodes = Nodes::from_parts(
            &density,
            blocks.into_iter().map(Into::into),
            heights.collect(),
            shifts.into_iter().map(|(node, shift)| (node, shift.into())).collect(),
        );
        let nodes = nodes.ok_or("the grid's blocks do not match its nodes")?;
        let extent = Extent { step, least_seed, level, cutoff };
        Ok(Mesh::Grid(Box::new(Grid { density, nodes }), extent))
    }
}
