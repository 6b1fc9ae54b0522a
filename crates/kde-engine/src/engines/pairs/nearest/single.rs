//! The search for one query at a time, which allows periodic columns.
//!
//! The distance to a box is rounded as the distance to a point is, so it never exceeds that of a
//! point inside.

use super::super::leaf::RUN_ROWS;
use super::super::partition::{self, THREADED_POINTS};
use super::{Neighbour, Space};
use crate::input::coordinates::Coordinates;
use crate::parallel;
use crate::simd::dispatch;

/// Queries are shared out this many at a time.
const PIECE: usize = 256;

pub(super) struct SingleQueryTree {
    root: Node,
}

struct Node {
    /// The least and greatest coordinate on each axis.
    sides: Vec<(f64, f64)>,
    content: Content,
}

enum Content {
    Leaf { rows: Vec<usize>, axes: Vec<[f64; RUN_ROWS]> },
    Fork(Box<[Node; 2]>),
}

impl SingleQueryTree {
    pub(super) fn new(space: &Space, values: &[f64], rows: &[usize]) -> Self {
        let points = &mut Vec::from_iter(0..rows.len());
        Self { root: Node::new(space.coordinates(values), rows, points, 0) }
    }

    /// Each query's nearest rows, with squared distances. Of rows that tie, the first one that the
    /// search meets is the nearer.
    pub(super) fn nearest_squares(
        &self,
        space: &Space,
        queries: &[f64],
        count: usize,
    ) -> Vec<Neighbour> {
        let dimension = space.scale.len();
        let mut found =
            vec![Neighbour { row: 0, distance: 0.0 }; queries.len() / dimension * count];
        let pieces = queries.chunks(PIECE * dimension).zip(found.chunks_mut(PIECE * count));
        parallel::map(queries.len() > PIECE * dimension, pieces, |(queries, found)| {
            let mut pending = Vec::new();
            for (query, found) in queries.chunks(dimension).zip(found.chunks_mut(count)) {
                dispatch!(space.level, _ => self.search(space, query, &mut pending, found));
            }
        });
        found
    }

    #[inline(always)]
    fn search<'a>(
        &'a self,
        space: &Space,
        query: &[f64],
        pending: &mut Vec<(f64, &'a Node)>,
        found: &mut [Neighbour],
    ) {
        let (mut filled, last) = (0, found.len() - 1);
        pending.push((0.0, &self.root));
        while let Some((bound, node)) = pending.pop() {
            match &node.content {
                _ if filled > last && bound >= found[last].distance => {}
                Content::Fork(children) => {
                    let [a, b] =
                        [0, 1].map(|at| (space.to_box(query, &children[at]), &children[at]));
                    pending.extend(if a.0 <= b.0 { [b, a] } else { [a, b] });
                }
                Content::Leaf { rows, axes } => {
                    for (&row, distance) in rows.iter().zip(space.to_points(query, axes)) {
                        if filled > last && distance >= found[last].distance {
                            continue;
                        }
                        let mut at = filled.min(last);
                        while at > 0 && found[at - 1].distance > distance {
                            found[at] = found[at - 1];
                            at -= 1;
                        }
                        found[at] = Neighbour { row, distance };
                        filled += 1;
                    }
                }
            }
        }
    }
}

impl Space {
    #[inline(always)]
    fn to_points(&self, query: &[f64], axes: &[[f64; RUN_ROWS]]) -> [f64; RUN_ROWS] {
        let mut squares = [0.0; RUN_ROWS];
        for (((values, x), &scale), &period) in
            axes.iter().zip(query).zip(&self.scale).zip(&self.periods)
        {
            for (square, value) in squares.iter_mut().zip(values) {
                let gap = (value - x).abs();
                *square += shorter_square(gap, period - gap, scale);
            }
        }
        squares
    }

    #[inline(always)]
    fn to_box(&self, query: &[f64], node: &Node) -> f64 {
        let mut square = 0.0;
        for (((&(low, high), &x), &scale), &period) in
            node.sides.iter().zip(query).zip(&self.scale).zip(&self.periods)
        {
            let (direct, longest) = ((low - x).max(x - high).max(0.0), (high - x).max(x - low));
            square += shorter_square(direct, period - longest, scale);
        }
        square
    }
}

/// The square of the shorter way along an axis. The way `around` is NaN if the other overflowed.
#[inline(always)]
fn shorter_square(direct: f64, around: f64, scale: f64) -> f64 {
    let gap = scale * if around < direct { around } else { direct };
    gap * gap
}

impl Node {
    fn new(coordinates: Coordinates, rows: &[usize], points: &mut [usize], depth: usize) -> Self {
        let span = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
        if points.len() <= RUN_ROWS {
            // Spare slots repeat the last point.
            let point = |slot: usize| coordinates.high(points[slot.min(points.len() - 1)]);
            let axis = |axis: usize| std::array::from_fn(|slot| point(slot)[axis]);
            let axes: Vec<[f64; RUN_ROWS]> = (0..coordinates.dimension()).map(axis).collect();
            let side = |values: &[f64; RUN_ROWS]| {
                values.iter().fold((f64::MAX, f64::MIN), |side, &x| span(side, (x, x)))
            };
            let sides = axes.iter().map(side).collect();
            let rows = points.iter().map(|&point| rows[point]).collect();
            return Self { sides, content: Content::Leaf { rows, axes } };
        }
        let threaded = points.len() > THREADED_POINTS;
        let count = partition::cut(coordinates, points, RUN_ROWS, depth).count;
        let (below, above) = points.split_at_mut(count);
        let child = |points| Self::new(coordinates, rows, points, depth + 1);
        let (below, above) = parallel::join(threaded, || child(below), || child(above));
        let sides = below.sides.iter().zip(&above.sides).map(|(&a, &b)| span(a, b)).collect();
        Self { sides, content: Content::Fork(Box::new([below, above])) }
    }
}
