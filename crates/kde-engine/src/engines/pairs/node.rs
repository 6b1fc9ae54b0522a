//! The tree's nodes, and how they are built.
//!
//! In up to three dimensions, the top of a large tree is made from [`buckets`] in one pass over the
//! rows, and each subtree below it is built when a query first needs it. A few queries, such as
//! those that another engine hands on, then pay only for the rows near them.

use super::endpoints::Endpoints;
use super::leaf::{self, LEAF_ROWS, Leaf, Packer};
use super::moments::Moments;
use super::partition::{self, THREADED_POINTS};
use super::screen::ORIGIN_ROWS;
use crate::Model;
use crate::engines::buckets::{self, LAST_INDEX, Run};
use crate::parallel::{self, Cache};

/// The top of the tree ends at nodes of about this many rows.
pub(super) const DEFERRED_ROWS: usize = 16 * LEAF_ROWS;

pub(super) struct Node {
    /// At least the sum of its rows' weights.
    pub(super) weight: f64,
    pub(super) count: usize,
    /// The least corner of a box around its rows, then the greatest.
    pub(super) corners: Box<[f64]>,
    /// Whether the box is small enough to fit in a compact kernel.
    pub(super) is_small: bool,
    pub(super) moments: Cache<Box<Moments>>,
    pub(super) ends: Cache<Box<Endpoints>>,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Leaf(Leaf),
    /// The rows below `value` on `axis`, then those above.
    Fork {
        axis: usize,
        value: f64,
        children: Box<[Node; 2]>,
    },
    Deferred {
        rows: Vec<u32>,
        subtree: Cache<Box<Node>>,
    },
}

impl Node {
    /// A whole subtree.
    pub(super) fn of_rows(packer: &Packer, rows: &mut [usize], depth: usize) -> Self {
        let around = if rows.len() <= ORIGIN_ROWS { packer.around(rows) } else { None };
        let packer = around.as_ref().unwrap_or(packer);
        if rows.len() <= LEAF_ROWS || packer.can_merge(rows) {
            let corners = leaf::corners(packer.coordinates, rows);
            let leaf = packer.leaf(rows, Some(&corners));
            return Self::new(packer.model, leaf.weight, rows.len(), corners, Kind::Leaf(leaf));
        }
        let threaded = rows.len() * packer.model.dimension().div_ceil(16) > THREADED_POINTS;
        let cut = partition::cut(packer.coordinates, rows, LEAF_ROWS, depth);
        let (below, above) = rows.split_at_mut(cut.count);
        let subtree = |rows| Self::of_rows(packer, rows, depth + 1);
        let children = parallel::join(threaded, || subtree(below), || subtree(above));
        Self::fork(packer.model, cut.axis, cut.value, children.into())
    }

    /// The top of a tree, over the runs of some cells of these widths.
    pub(super) fn of_buckets(model: &Model, widths: &[f64], buckets: &mut [&[Run]]) -> Self {
        let extents: Vec<(i64, i64)> = (0..widths.len())
            .map(|axis| {
                let indexes = buckets.iter().map(|bucket| bucket[0].key[axis]);
                indexes.fold((i64::MAX, i64::MIN), |(low, high), at| (low.min(at), high.max(at)))
            })
            .collect();
        let count = buckets.iter().map(|bucket| buckets::count(bucket)).sum();
        if count <= DEFERRED_ROWS || buckets.len() == 1 {
            let mut rows = Vec::with_capacity(count);
            buckets.iter().copied().flatten().for_each(|run| rows.extend_from_slice(run.points));
            let weight = match model.sources.given_weights() {
                Some(_) => rows.iter().map(|&row| model.sources.raised_weight(row as usize)).sum(),
                None => count as f64 * model.sources.weight(0),
            };
            let kind = Kind::Deferred { rows, subtree: Cache::default() };
            return Self::new(model, weight, count, cell_corners(&extents, widths), kind);
        }

        let length = |axis: usize| {
            (extents[axis].1 - extents[axis].0) as f64 * widths[axis] * model.scale[axis]
        };
        let axes = (0..widths.len()).filter(|&axis| extents[axis].0 < extents[axis].1);
        let axis = axes.max_by(|&a, &b| length(a).total_cmp(&length(b))).unwrap_or(0);
        let half = buckets.len() / 2;
        let middle =
            buckets.select_nth_unstable_by_key(half, |bucket| bucket[0].key[axis]).1[0].key[axis];
        let middle = middle.max(extents[axis].0 + 1);
        let first_above = partition::move_to_front(buckets, |bucket| bucket[0].key[axis] < middle);
        let (below, above) = buckets.split_at_mut(first_above);
        let subtree = |buckets| Self::of_buckets(model, widths, buckets);
        let children =
            parallel::join(count > 16 * THREADED_POINTS, || subtree(below), || subtree(above))
                .into();
        Self::fork(model, axis, middle as f64 * widths[axis], children)
    }

    pub(super) fn rows(&self) -> Vec<usize> {
        let (mut rows, mut pending) = (Vec::with_capacity(self.count), vec![self]);
        while let Some(node) = pending.pop() {
            match &node.kind {
                Kind::Leaf(leaf) => rows.extend_from_slice(&leaf.rows),
                Kind::Fork { children, .. } => pending.extend(children.iter().rev()),
                Kind::Deferred { rows: listed, .. } => {
                    rows.extend(listed.iter().map(|&row| row as usize))
                }
            }
        }
        rows
    }

    fn fork(model: &Model, axis: usize, value: f64, children: [Self; 2]) -> Self {
        let [below, above] = &children;
        let corners = leaf::around_both(&below.corners, &above.corners);
        let (weight, count) = (below.weight + above.weight, below.count + above.count);
        let kind = Kind::Fork { axis, value, children: Box::new(children) };
        Self::new(model, weight, count, corners, kind)
    }

    fn new(model: &Model, weight: f64, count: usize, corners: Box<[f64]>, kind: Kind) -> Self {
        let is_small = leaf::radius_squared(&corners, &model.scale) < 1.0;
        let (moments, ends) = Default::default();
        Self { weight, count, corners, is_small, moments, ends, kind }
    }
}

/// The box around a range of cells on each axis.
fn cell_corners(extents: &[(i64, i64)], widths: &[f64]) -> Box<[f64]> {
    /// In cell widths, more than rounding can put a point outside its cell.
    const MARGIN: f64 = 1.0 / 1024.0;
    let side = |index: i64, offset: f64, width: f64| match index {
        LAST_INDEX if offset > 0.0 => f64::INFINITY,
        _ if index == -LAST_INDEX && offset < 0.0 => f64::NEG_INFINITY,
        _ => (index as f64 + offset) * width,
    };
    let axes = || extents.iter().zip(widths);
    let least = axes().map(|(extent, &width)| side(extent.0, -MARGIN, width));
    least.chain(axes().map(|(extent, &width)| side(extent.1, 1.0 + MARGIN, width))).collect()
}
