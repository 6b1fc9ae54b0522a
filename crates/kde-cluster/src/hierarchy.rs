//! The cluster tree of an estimate (Hartigan, 1975), with the grid or graph that places any point
//! on it.

use kde_core::Neighbour;

use crate::graph::{self, Graph, Rules};
use crate::grid::{Extent, Grid};
use crate::tree::MergeTree;
use crate::{Kde, Points, Result, height, rows};

/// Above this many rows, a cut that keeps peaks builds its graph on a subsample: a *thinned* graph.
/// The full graph needs a sum at every row, which takes quadratic time.
const MOST_ROWS_UNTHINNED: usize = 8192;

/// The tolerance of the sums on a thinned graph. The spacing of its rows causes far greater errors.
const THINNED_TOLERANCE: f64 = 1e-3;

/// How much of the tree a cut needs.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// The peaks above the noise height.
    Peaks,
    /// Every component above this height.
    Level(f64),
}

impl Need {
    pub(crate) fn of(kde: &Kde, log_level: Option<f64>) -> Self {
        /// The rounding of a height, so that a plateau at exactly the level is inside. Logs of
        /// `f64` values reach 745, whose ulp is 1e-13.
        const ROUNDING: f64 = 5e-13;

        log_level.map_or(Self::Peaks, |log| Self::Level(log - kde.log_kernel_peak() - ROUNDING))
    }
}

/// An estimate, its merge tree, and each row's place on that tree.
pub(crate) struct Hierarchy {
    pub(crate) kde: Kde,
    pub(crate) mesh: Mesh,
    pub(crate) tree: MergeTree,
    /// The prominence that the spacing of the mesh's vertices alone can give a peak.
    pub(crate) mesh_error: f64,
    /// The height at each row. On a thinned graph, they only tell whether it reaches the noise
    /// height.
    pub(crate) row_heights: Vec<f64>,
    /// The peak that each row climbs to.
    pub(crate) row_basins: Vec<Option<u32>>,
}

/// The vertices at which the density is evaluated, and the edges between them.
pub(crate) enum Mesh {
    Grid(Box<Grid>, Extent),
    Graph(Graph),
    ThinnedGraph(Graph),
}

impl Hierarchy {
    pub(crate) fn new(kde: Kde, need: Need, rules: Rules) -> Result<Self> {
        if suits_grid(&kde, need, rules.draw)? {
            let row_heights = height::at(&kde, kde.points())?;
            let extent = match need {
                Need::Peaks => Extent::of_peaks(&kde, &row_heights),
                Need::Level(level) => Extent::of_level(&kde, &row_heights, level),
            };
            return Self::on_grid(kde, row_heights, extent);
        }
        let (mut graph, row_heights, heights, summed): (_, Vec<f64>, Vec<f64>, _);
        let is_thinned = is_thinned(&kde, need);
        if is_thinned {
            graph = Graph::thinned(&kde, rules)?;
            let themselves = (0..kde.points().len()).map(|row| Neighbour { row, distance: 0.0 });
            let noise = height::noise(&kde);
            let reaches = height::reach_near(&kde, kde.points(), themselves, noise)?.into_iter();
            row_heights = reaches.map(|is| if is { noise } else { f64::NEG_INFINITY }).collect();
            let tolerance = kde.tolerance().max(THINNED_TOLERANCE);
            summed = kde.to_builder().tolerance(tolerance).fit(kde.points())?;
            heights = height::of_rows(&summed, &graph.rows)?;
        } else {
            graph = Graph::connected(&kde, rows::counted(&kde).collect())?;
            row_heights = height::at(&kde, kde.points())?;
            heights = graph.rows.iter().map(|&row| row_heights[row]).collect();
            summed = kde.clone();
        }
        graph.add_ascents(&kde, &heights, rules, is_thinned)?;
        let (mesh_error, tree) = (graph.mesh_error(&kde, &heights), graph.tree(&summed, heights)?);
        let mesh = if is_thinned { Mesh::ThinnedGraph(graph) } else { Mesh::Graph(graph) };
        let unplaced = Self { kde, mesh, tree, mesh_error, row_heights, row_basins: Vec::new() };
        Ok(Self { row_basins: unplaced.basins(unplaced.kde.points())?, ..unplaced })
    }

    fn on_grid(kde: Kde, row_heights: Vec<f64>, extent: Extent) -> Result<Self> {
        let (grid, tree, row_basins) = Grid::build(&kde, &row_heights, &extent)?;
        let mesh = Mesh::Grid(Box::new(grid), extent);
        Ok(Self { kde, mesh, tree, mesh_error: 0.0, row_heights, row_basins })
    }

    /// A tree with a peak at every isolated row, if this one's grid left those rows out.
    pub(crate) fn with_isolated_rows(&self) -> Option<Result<Self>> {
        let Mesh::Grid(_, extent) = &self.mesh else { return None };
        let whole = Extent { least_seed: extent.cutoff, ..*extent };
        (!extent.covers(&whole))
            .then(|| Self::on_grid(self.kde.clone(), self.row_heights.clone(), whole))
    }

    /// Whether this is the tree that a cut needs, so that no other has to be built.
    pub(crate) fn serves(&self, need: Need) -> Result<bool> {
        if matches!(self.mesh, Mesh::Grid(..)) != suits_grid(&self.kde, need, rows::subsample)? {
            return Ok(false);
        }
        Ok(match (&self.mesh, need) {
            (Mesh::Grid(_, extent), Need::Peaks) => {
                extent.covers_peaks(&self.kde, &self.row_heights)
            }
            (Mesh::Grid(_, extent), Need::Level(level)) => {
                extent.covers(&Extent::above(&self.kde, level))
            }
            (Mesh::Graph(_), _) => !is_thinned(&self.kde, need),
            (Mesh::ThinnedGraph(_), _) => is_thinned(&self.kde, need),
        })
    }

    /// The peak that each of these checked points climbs to, if the mesh reaches the point.
    pub(crate) fn basins(&self, points: Points) -> Result<Vec<Option<u32>>> {
        let basin = |vertex: usize| self.tree.basin(vertex).map(|basin| basin as u32);
        Ok(match &self.mesh {
            Mesh::Grid(grid, _) => grid.basins(&self.tree, points),
            Mesh::Graph(graph) => {
                graph.nearest(points)?.iter().map(|near| basin(graph.vertex(near.row))).collect()
            }
            // A row that is not a vertex may be far from them all, and high only by its own kernel.
            // So a point joins its nearest vertex only if their midpoint is above the noise height.
            Mesh::ThinnedGraph(graph) => {
                let (kde, nearest) = (&self.kde, graph.nearest(points)?);
                let rows = Vec::from_iter(nearest.iter().map(|near| near.row));
                let middles = graph::halfway(kde, &points.to_row_major(), &rows)?;
                let middles = Points::from_row_major(&middles, points.dimension())?;
                let halves =
                    nearest.iter().map(|&near| Neighbour { distance: near.distance / 2.0, ..near });
                let are_joined = height::reach_near(kde, middles, halves, height::noise(kde))?;
                let placed = |(row, is_joined)| basin(graph.vertex(row)).filter(|_| is_joined);
                rows.into_iter().zip(are_joined).map(placed).collect()
            }
        })
    }

    /// Where a peak is, in the data's units.
    pub(crate) fn point(&self, peak: usize) -> Vec<f64> {
        let vertex = self.tree.peaks()[peak].vertex;
        match &self.mesh {
            Mesh::Grid(grid, _) => grid.point(vertex),
            Mesh::Graph(graph) | Mesh::ThinnedGraph(graph) => {
                self.kde.data().row(graph.rows[vertex]).to_vec()
            }
        }
    }

    /// The fraction of the total weight in each basin.
    pub(crate) fn basin_weights(&self) -> Vec<f64> {
        let basins = self.row_basins.iter().map(|basin| basin.map(|basin| basin as usize));
        rows::weights_by(&self.kde, basins, self.tree.peaks().len())
    }
}

/// Whether to build the tree on a grid, and not on a graph.
///
/// In three dimensions there are no contours to draw, so only a cut at a level needs the grid.
/// Other cuts do without it where it would be too large: where it must both resolve narrow kernels
/// and span wide ones, or must span a large sample's heavy tails. In one or two dimensions it is
/// given up only where a single wide kernel would cover too many nodes.
fn suits_grid(kde: &Kde, need: Need, draw: rows::Draw) -> Result<bool> {
    /// This many nodes, with those around them, take about ten seconds. A million rows from a
    /// normal distribution fill a quarter as many.
    const MOST_NODES: f64 = 1e6;

    Ok(match (kde.dimension(), need) {
        (Grid::MAX_DIMENSION, Need::Peaks) if height::widths_differ(kde) => false,
        (Grid::MAX_DIMENSION, Need::Peaks) if is_thinned(kde, need) => {
            // A place and one more column are summed in four dimensions, where the heights of all
            // the rows would take time in proportion to the square of their number.
            kde.place().is_none() && Extent::nodes_for_peaks(kde, draw)? <= MOST_NODES
        }
        (1 | 2, Need::Peaks) => Extent::nodes_for_wide_kernel(kde) <= MOST_NODES,
        (dimension, _) => dimension <= Grid::MAX_DIMENSION,
    })
}

fn is_thinned(kde: &Kde, need: Need) -> bool {
    matches!(need, Need::Peaks) && rows::counted(kde).nth(MOST_ROWS_UNTHINNED).is_some()
}
