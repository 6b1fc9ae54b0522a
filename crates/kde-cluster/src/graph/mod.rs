//! The nearest-neighbour graph of the rows, which carries the tree where no grid would fit.
//!
//! An edge is as high as the lowest of its two ends and its midpoint.

mod edges;

use std::cmp::Reverse;

use kde_core::{Neighbour, RowIndex};
use petgraph::unionfind::UnionFind;

use crate::noise::Prominence;
use crate::tree::MergeTree;
use crate::{Kde, Points, Result, Support, height, rows};

/// How a graph is built. It is always the default, except while a `clustering/1` record is loaded.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub(crate) draw: rows::Draw,
    /// The most rows whose distance from a [thinned](Graph::thinned) graph's subsample is measured.
    pub(crate) remote_rows: usize,
    /// The neighbours among which a vertex [looks for a higher one](Graph::add_ascents).
    pub(crate) ascent_neighbours: usize,
    /// On a thinned graph, the vertices that need a higher neighbour may look further: at this many
    /// neighbours in all. Its vertices are sparse for the bandwidth, so more are peaks by chance.
    pub(crate) ascent_pairs: usize,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            draw: rows::subsample,
            remote_rows: 1 << 15,
            ascent_neighbours: 64,
            ascent_pairs: 1 << 14,
        }
    }
}

/// The numbers of two vertices.
type Edge = [usize; 2];

pub(crate) struct Graph {
    /// The row at each vertex, in order. No two are at one place.
    pub(crate) rows: Vec<usize>,
    index: RowIndex,
    edges: Vec<Edge>,
}

impl Graph {
    /// A graph of these distinct rows with no edges, which is enough to place points on a saved
    /// tree.
    pub(crate) fn without_edges(kde: &Kde, rows: Vec<usize>) -> Result<Self> {
        Ok(Self { index: kde.index_rows(&rows)?, rows, edges: Vec::new() })
    }

    /// The neighbour graph of these rows, with the shortest edges that make it connected.
    pub(crate) fn connected(kde: &Kde, rows: Vec<usize>) -> Result<Self> {
        let mut graph = Self::without_edges(kde, rows::distinct(kde.points(), rows))?;
        graph.edges = edges::to_neighbours(kde, &graph.rows, &graph.index, f64::INFINITY)?;
        edges::connect(kde, &graph.rows, &mut graph.edges)?;
        Ok(graph)
    }

    /// A graph of bounded size, for a sample that has more rows. Its vertices are a subsample, and
    /// some rows that are remote from it, so that a cluster which the subsample missed has vertices too.
    pub(crate) fn thinned(kde: &Kde, rules: Rules) -> Result<Self> {
        const DRAWN: usize = 4096;
        const REMOTE: usize = 2048;
        /// The distance to this many rows is quick to find, and rules out most of a large sample.
        const LANDMARKS: usize = 512;

        let distances = |rows: &[usize], drawn: usize| -> Result<Vec<(usize, Neighbour)>> {
            let index = kde.index_rows(&(rules.draw)(kde, drawn).rows)?;
            Ok(rows.iter().copied().zip(edges::nearest(kde, &index, rows, 1)?).collect())
        };
        let farther =
            |a: &(_, Neighbour), b: &(_, Neighbour)| b.1.distance.total_cmp(&a.1.distance);
        let mut vertices = Vec::from_iter(rows::counted(kde));
        if vertices.len() > rules.remote_rows {
            let mut all = distances(&vertices, LANDMARKS)?;
            all.select_nth_unstable_by(rules.remote_rows, farther);
            vertices = all[..rules.remote_rows].iter().map(|&(row, _)| row).collect();
        }
        // The ranks that are taken thin out from the farthest row inward, so that the vertices in a
        // long tail lead back to the subsample without a gap.
        let mut all = distances(&vertices, DRAWN)?;
        all.sort_unstable_by(farther);
        let thinning = all.len() as f64 / REMOTE as f64;
        let rank = |at: usize| (at as f64 * thinning.powf(at as f64 / REMOTE as f64)) as usize;
        vertices = (0..REMOTE).map(|at| all[rank(at)].0).collect();
        vertices.extend((rules.draw)(kde, DRAWN).rows);
        Self::connected(kde, vertices)
    }

    /// Joins each vertex that has no higher neighbour to the nearest higher vertex, as in quick shift
    /// (Vedaldi and Soatto, 2008). In many dimensions, a vertex on a slope can be above all of its
    /// neighbours by chance, and would pass for a peak.
    pub(crate) fn add_ascents(
        &mut self,
        kde: &Kde,
        heights: &[f64],
        rules: Rules,
        is_thinned: bool,
    ) -> Result<()> {
        /// In kernel widths. A longer edge could hide a valley on each side of its midpoint.
        const REACH: f64 = 3.0;

        let tops = self.tops(&self.climbs(heights));
        let least = rules.ascent_neighbours;
        let pairs = if is_thinned { rules.ascent_pairs } else { 0 };
        let count = self.rows.len().min(least.max(pairs / tops.len().max(1)));
        let height = |row: usize| heights[self.vertex(row)];
        let reach = REACH * kernel_width(kde);
        let nearest = edges::nearest(kde, &self.index, &tops, count)?;
        let ascent = |(&top, near): (&usize, &[Neighbour])| {
            let rank = near.iter().position(|other| height(other.row) > height(top))?;
            (rank < least || near[rank].distance < reach).then_some((top, near[rank]))
        };
        let ascents = tops.iter().zip(nearest.chunks(count)).filter_map(ascent).collect();
        self.edges.extend(edges::unobstructed(kde, &self.rows, &self.index, ascents)?);
        Ok(())
    }

    /// The row at the vertex nearest to each point.
    pub(crate) fn nearest(&self, points: Points) -> Result<Vec<Neighbour>> {
        Ok(self.index.nearest(points, 1)?)
    }

    /// The vertex at one of [`Self::rows`].
    pub(crate) fn vertex(&self, row: usize) -> usize {
        vertex_of(&self.rows, row)
    }

    /// The merge tree of an estimate of the same sample, which has these heights at the vertices.
    ///
    /// Most midpoints are never needed. Rows that climb to one peak are joined through it, at least
    /// as high as by any edge between them.
    pub(crate) fn tree(&self, kde: &Kde, mut heights: Vec<f64>) -> Result<MergeTree> {
        let climbs = self.climbs(&heights);
        let mut basins = UnionFind::new(heights.len());
        let mut neighbours = vec![Vec::new(); heights.len()];
        let join = |neighbours: &mut Vec<Vec<usize>>, a: usize, b: usize| {
            neighbours[a].push(b);
            neighbours[b].push(a);
        };
        for (&[a, b], dip) in climbs.iter().zip(self.dips(kde, &climbs, &heights)?) {
            if dip.is_none() {
                basins.union(a, b);
                join(&mut neighbours, a, b);
            }
        }
        let edges = self.edges.iter().copied().chain(self.between_tops(kde, &climbs)?);
        let crossings = Vec::from_iter(edges.filter(|&[a, b]| !basins.equiv(a, b)));
        for (&[a, b], dip) in crossings.iter().zip(self.dips(kde, &crossings, &heights)?) {
            // A dip is a vertex of its own, below both of its neighbours and so never a peak.
            if let Some(dip) = dip {
                heights.push(dip);
                neighbours.push(vec![a, b]);
            } else {
                join(&mut neighbours, a, b);
            }
        }
        Ok(MergeTree::new(&heights, f64::MIN, |vertex| neighbours[vertex].iter().copied()))
    }

    /// The prominence that a peak can have from the spacing of the rows alone: half of the root
    /// mean square change in `sqrt(count)` along an edge. In a high dimension that far exceeds
    /// sampling noise.
    pub(crate) fn mesh_error(&self, kde: &Kde, heights: &[f64]) -> f64 {
        let prominence = Prominence::new(kde);
        let roots = Vec::from_iter(heights.iter().map(|&height| prominence.count(height).sqrt()));
        let squares: f64 = self.edges.iter().map(|&[a, b]| (roots[a] - roots[b]).powi(2)).sum();
        (squares / self.edges.len().max(1) as f64).sqrt() / 2.0
    }

    /// More edges, among nearby vertices that have no higher neighbour. Where rows come in tight
    /// clumps or layers, their nearest neighbours never lead from one to the next.
    fn between_tops(&self, kde: &Kde, climbs: &[Edge]) -> Result<Vec<Edge>> {
        /// In kernel widths. Layers one width apart have no valley between them, and their tops
        /// need not be opposite each other.
        const REACH: f64 = 1.5;

        let tops = self.tops(climbs);
        let reach = REACH * kernel_width(kde);
        let edges = edges::to_neighbours(kde, &tops, &kde.index_rows(&tops)?, reach)?;
        Ok(edges.into_iter().map(|edge| edge.map(|top| self.vertex(tops[top]))).collect())
    }

    /// The rows of the vertices from which none of these climbs starts.
    fn tops(&self, climbs: &[Edge]) -> Vec<usize> {
        let is_top =
            |vertex: &usize| climbs.binary_search_by_key(vertex, |climb| climb[0]).is_err();
        (0..self.rows.len()).filter(is_top).map(|vertex| self.rows[vertex]).collect()
    }

    /// The edge from each vertex to its highest neighbour, where that is higher.
    fn climbs(&self, heights: &[f64]) -> Vec<Edge> {
        let rank = |vertex: usize| (heights[vertex], Reverse(vertex));
        let mut uphill = Vec::from_iter(0..heights.len());
        for [from, to] in self.edges.iter().flat_map(|&[a, b]| [[a, b], [b, a]]) {
            if rank(to) > rank(uphill[from]) {
                uphill[from] = to;
            }
        }
        uphill.into_iter().enumerate().filter(|(from, to)| from != to).map(Edge::from).collect()
    }

    /// The height of each edge's midpoint, if it is lower than both ends.
    fn dips(&self, kde: &Kde, edges: &[Edge], heights: &[f64]) -> Result<Vec<Option<f64>>> {
        /// Bounds the memory for midpoints: 32 MiB an array.
        const BATCH_VALUES: usize = 1 << 22;

        let mut dips = Vec::with_capacity(edges.len());
        for edges in edges.chunks(BATCH_VALUES.div_ceil(kde.dimension())) {
            let [from, to] =
                [0, 1].map(|end| Vec::from_iter(edges.iter().map(|edge| self.rows[edge[end]])));
            let middles = halfway(kde, &kde.points_at(&from)?, &to)?;
            let middles = height::at(kde, Points::from_row_major(&middles, kde.dimension())?)?;
            dips.extend(edges.iter().zip(middles).map(|(&[a, b], middle)| {
                (middle < heights[a].min(heights[b]) - 2.0 * kde.tolerance()).then_some(middle)
            }));
        }
        Ok(dips)
    }
}

/// Two standard deviations of the median kernel, in bandwidths. Two Gaussians so close have one
/// peak.
fn kernel_width(kde: &Kde) -> f64 {
    2.0 * kde.kernel().deviation() * height::factor_quantile(kde, 0.5)
}

fn vertex_of(rows: &[usize], row: usize) -> usize {
    rows.partition_point(|&other| other < row)
}

/// The point halfway from each point to a row, the shorter way around any period or sphere.
pub(crate) fn halfway(kde: &Kde, points: &[f64], rows: &[usize]) -> Result<Vec<f64>> {
    let mut middles = kde.points_at(rows)?;
    if let Some(place) = kde.place() {
        let pairs = middles.chunks_mut(kde.dimension()).zip(points.chunks(kde.dimension()));
        pairs.for_each(|(middle, point)| place.halve(middle, point));
    }
    for ((middle, &x), &support) in
        middles.iter_mut().zip(points).zip(kde.supports().iter().cycle())
    {
        let (row, half) = (*middle, support.width() / 2.0);
        *middle = match support {
            Support::Periodic { .. } if (support.fold(x) - row).abs() > half => {
                support.fold(x).midpoint(row) + half
            }
            Support::Periodic { .. } => support.fold(x).midpoint(row),
            Support::Longitude(_) | Support::Latitude(_) => row,
            _ => x.midpoint(row),
        };
    }
    Ok(middles)
}
