//! The search for a block of queries at a time. The [screen](super::super::screen) bounds their
//! distances to a leaf's rows from below, and only the rows that could be among the nearest are
//! measured.

use fearless_simd::prelude::*;

use super::super::distances;
use super::super::lanes::{LANES, LaneSet, Lanes};
use super::super::leaf::{self, LEAF_ROWS};
use super::super::partition::{self, THREADED_POINTS};
use super::super::screen::{self, ORIGIN_ROWS, Origin, Panel, Screen};
use super::{Neighbour, Space};
use crate::input::coordinates::Coordinates;
use crate::parallel;
use crate::simd::{Vector, dispatch};

/// Stands in a list until a row takes its place.
const NONE: Neighbour = Neighbour { row: usize::MAX, distance: f64::INFINITY };

pub(super) struct ScreenedTree {
    values: Vec<f64>,
    /// Each point's label.
    rows: Vec<usize>,
    root: Node,
}

struct Node {
    corners: Box<[f64]>,
    content: Content,
}

enum Content {
    Leaf {
        points: Vec<usize>,
        panel: Panel,
    },
    /// The points below `value` on `axis`, then those above.
    Fork {
        axis: usize,
        value: f64,
        children: Box<[Node; 2]>,
    },
}

impl ScreenedTree {
    pub(super) fn new(space: &Space, values: Vec<f64>, rows: &[usize]) -> Self {
        let root = Node::new(space, &values, &mut Vec::from_iter(0..rows.len()), None, 0);
        Self { values, rows: rows.to_vec(), root }
    }

    /// Each query's nearest rows, with squared distances. Of rows that tie, the lowest is the
    /// nearer, unless they all lie at the query.
    pub(super) fn nearest_squares(
        &self,
        space: &Space,
        queries: &[f64],
        count: usize,
    ) -> Vec<Neighbour> {
        let (dimension, queries) = (space.scale.len(), space.coordinates(queries));
        let mut order = Vec::from_iter(0..queries.values().len() / dimension);
        let mut found = vec![NONE; order.len() * count];
        let groups = partition::groups(queries, &mut order, LANES);
        let new_screen = || Screen::new(dimension);
        let lists = parallel::map_with(groups.len() > 1, &groups, new_screen, |screen, group| {
            let mut lists = vec![NONE; group.len() * count];
            dispatch!(space.level, simd => self.search(simd, screen, (queries, group), &mut lists));
            lists
        });
        for (group, lists) in groups.iter().zip(lists) {
            for (query, list) in group.iter().zip(lists.chunks(count)) {
                found[query * count..][..count].copy_from_slice(list);
            }
        }
        found
    }

    /// Fills a list for each of a group of queries.
    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        screen: &mut Screen,
        (queries, group): (Coordinates, &[usize]),
        lists: &mut [Neighbour],
    ) {
        let Some(count) = lists.len().checked_div(group.len()) else { return };
        let rows = Coordinates::new(&self.values, None, queries.scale);
        let mut axes = vec![Lanes::splat(0.0); queries.dimension()];
        for (lane, &query) in group.iter().enumerate() {
            axes.iter_mut().zip(queries.high(query)).for_each(|(axis, &x)| axis[lane] = x);
        }
        screen.clear();
        // The squared distance at the end of each list.
        let mut limits = Lanes::splat(f64::INFINITY);
        let mut pending = vec![(&self.root, LaneSet::first(group.len()))];
        while let Some((node, lanes)) = pending.pop() {
            let mut to_box = distances::to_box::<S, false>(simd, &node.corners, &axes, rows.scale);
            // A list that is not full takes even a row that is infinitely far away.
            for square in &mut to_box {
                *square = square.min(f64::MAX);
            }
            let lanes = lanes.above(limits.load(simd), to_box);
            match &node.content {
                _ if lanes.is_empty() => {}
                Content::Fork { axis, value, children } => {
                    let above =
                        lanes.above(axes[*axis].load(simd), [Vector::splat(simd, *value); _]);
                    let nearer = usize::from(2 * above.len() > lanes.len());
                    pending.extend([(&children[1 - nearer], lanes), (&children[nearer], lanes)]);
                }
                Content::Leaf { points, panel } => {
                    screen.measure(simd, lanes, (queries, group), panel);
                    for lane in lanes {
                        let list = &mut lists[lane * count..][..count];
                        for slot in screen.within(simd, lane, limits[lane]) {
                            let point = points[slot];
                            let distance =
                                distances::between(simd, (queries, group[lane]), (rows, point));
                            insert(list, Neighbour { row: self.rows[point], distance });
                        }
                        limits[lane] = list[count - 1].distance;
                    }
                }
            }
        }
    }
}

/// Puts a row in its place in a sorted list, unless it is beyond the end.
#[inline(always)]
fn insert(list: &mut [Neighbour], new: Neighbour) {
    let is_farther = |old: Neighbour| (old.distance, old.row) > (new.distance, new.row);
    let mut at = list.len() - 1;
    if is_farther(list[at]) {
        while at > 0 && is_farther(list[at - 1]) {
            list[at] = list[at - 1];
            at -= 1;
        }
        list[at] = new;
    }
}

impl Node {
    fn new(
        space: &Space,
        values: &[f64],
        points: &mut [usize],
        origin: Option<&Origin>,
        depth: usize,
    ) -> Self {
        let coordinates = space.coordinates(values);
        let own = (origin.is_none() && points.len() <= ORIGIN_ROWS)
            .then(|| screen::origin(coordinates, points));
        let origin = origin.or(own.as_ref());
        if let Some(origin) = origin.filter(|_| points.len() <= LEAF_ROWS) {
            let panel = Panel::new(space.level, (coordinates, points), origin);
            let content = Content::Leaf { points: points.to_vec(), panel };
            return Self { corners: leaf::corners(coordinates, points), content };
        }
        let threaded = points.len() * coordinates.dimension().div_ceil(16) > THREADED_POINTS;
        let partition::Cut { axis, value, count } =
            partition::cut(coordinates, points, LEAF_ROWS, depth);
        let (below, above) = points.split_at_mut(count);
        let child = |points| Self::new(space, values, points, origin, depth + 1);
        let (below, above) = parallel::join(threaded, || child(below), || child(above));
        let corners = leaf::around_both(&below.corners, &above.corners);
        Self { corners, content: Content::Fork { axis, value, children: Box::new([below, above]) } }
    }
}
