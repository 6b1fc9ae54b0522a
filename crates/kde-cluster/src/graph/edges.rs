//! The graph's edges: to each vertex's nearest neighbours, and the shortest that join up the rest.

use kde_core::{Neighbour, RowIndex};
use petgraph::unionfind::UnionFind;

use super::{Edge, halfway, kernel_width, vertex_of};
use crate::{Kde, Points, Result};

/// Enough that an even spread of rows seldom has a gap, and few enough to follow a thin shape.
const NEIGHBOURS: usize = 10;

/// Distances within this relative error of one another tie. Otherwise rounding error, and so the
/// data's units, would decide their order.
const TIE: f64 = 1e-7;

/// An edge is obstructed if a third row lies within this fraction of its length from its midpoint.
const CLEARANCE: f64 = 0.25;

/// From each of these distinct rows, which `index` holds, to its nearest neighbours within `reach`.
pub(super) fn to_neighbours(
    kde: &Kde,
    rows: &[usize],
    index: &RowIndex,
    reach: f64,
) -> Result<Vec<Edge>> {
    // The row itself, and one more to show a tie for the last place.
    let count = rows.len().min(NEIGHBOURS + 2);
    // A shorter edge cannot hide a valley on each side of its midpoint.
    let long = 2.0 * kernel_width(kde);
    let (mut edges, mut doubtful) = (Vec::new(), Vec::new());
    for (from, near) in nearest(kde, index, rows, count)?.chunks(count).enumerate() {
        let limit =
            near.get(NEIGHBOURS + 1).map_or(f64::INFINITY, |next| next.distance * (1.0 - TIE));
        let untied = near.partition_point(|neighbour| neighbour.distance < limit);
        let ends = near[..if untied > 1 { untied } else { count }].iter();
        for to in ends.filter(|to| to.row != rows[from] && to.distance <= reach * (1.0 + TIE)) {
            // A row that obstructs the edge would be no further than this from its start.
            let may_be_obstructed = near[1].distance < (0.5 + CLEARANCE) * to.distance;
            if to.distance > long * (1.0 + TIE) && may_be_obstructed {
                doubtful.push((rows[from], *to));
            } else {
                edges.push([from, vertex_of(rows, to.row)]);
            }
        }
    }
    edges.extend(unobstructed(kde, rows, index, doubtful)?);
    edges.iter_mut().for_each(|edge| edge.sort_unstable());
    edges.sort_unstable();
    edges.dedup();
    Ok(edges)
}

/// The edges from rows to their neighbours that have no third row near their middle. Any other can
/// be high there and still cross two valleys.
pub(super) fn unobstructed(
    kde: &Kde,
    rows: &[usize],
    index: &RowIndex,
    pairs: Vec<(usize, Neighbour)>,
) -> Result<Vec<Edge>> {
    let (from, to): (Vec<usize>, Vec<usize>) =
        pairs.iter().map(|(from, to)| (from, to.row)).unzip();
    let middles = halfway(kde, &kde.points_at(&from)?, &to)?;
    let thirds = index.nearest(Points::from_row_major(&middles, kde.dimension())?, 1)?;
    let clear = pairs
        .into_iter()
        .zip(thirds)
        .filter(|((_, to), third)| third.distance >= CLEARANCE * (1.0 - TIE) * to.distance);
    Ok(clear.map(|((from, to), _)| [from, to.row].map(|row| vertex_of(rows, row))).collect())
}

/// Adds the shortest edges that join the components, by Borůvka's method: each round at least
/// halves their number.
pub(super) fn connect(kde: &Kde, rows: &[usize], edges: &mut Vec<Edge>) -> Result<()> {
    let mut components = UnionFind::new(rows.len());
    let mut left = rows.len() - edges.iter().filter(|&&[a, b]| components.union(a, b)).count();
    while left > 1 {
        for [a, b] in shortest_exits(kde, rows, components.clone().into_labeling())? {
            if components.union(a, b) {
                edges.push([a, b]);
                left -= 1;
            }
        }
    }
    Ok(())
}

/// The shortest edge out of each component.
///
/// Any two components differ in some bit of their numbers. So a search each way across each bit
/// finds, for every vertex, the nearest in another component.
fn shortest_exits(kde: &Kde, rows: &[usize], roots: Vec<usize>) -> Result<Vec<Edge>> {
    let distinct = Vec::from_iter((0..rows.len()).filter(|&vertex| roots[vertex] == vertex));
    let component = |row: usize| vertex_of(&distinct, roots[vertex_of(rows, row)]);
    let mut exits: Vec<Option<(usize, Neighbour)>> = vec![None; distinct.len()];
    for bit in 0..=(distinct.len() - 1).ilog2() {
        let (even, odd): (Vec<usize>, _) =
            rows.iter().partition(|&&row| (component(row) >> bit) & 1 == 0);
        for (from, to) in [(&even, &odd), (&odd, &even)] {
            for (&row, found) in from.iter().zip(nearest(kde, &kde.index_rows(to)?, from, 1)?) {
                let exit = &mut exits[component(row)];
                if exit.is_none_or(|(_, best)| found.distance < best.distance * (1.0 - TIE)) {
                    *exit = Some((row, found));
                }
            }
        }
    }
    let edge = |(from, to): (usize, Neighbour)| [from, to.row].map(|row| vertex_of(rows, row));
    Ok(exits.into_iter().flatten().map(edge).collect())
}

pub(super) fn nearest(
    kde: &Kde,
    index: &RowIndex,
    rows: &[usize],
    count: usize,
) -> Result<Vec<Neighbour>> {
    Ok(index.nearest(Points::from_row_major(&kde.points_at(rows)?, kde.dimension())?, count)?)
}
