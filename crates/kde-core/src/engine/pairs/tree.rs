//! The tree engine: a kd-tree of leaves, walked from near to far so that sums grow early and far
//! nodes can be skipped.

use fearless_simd::{Level, Simd};

use super::Leaves;
use super::block::Block;
use super::leaf::{LEAF_ROWS, Leaf, Packer, Places};
use super::partition::{self, THREADED_POINTS};
use crate::engine::Model;
use crate::parallel;

pub(in crate::engine) struct Tree {
    root: Node,
    places: Places,
}

enum Node {
    Leaf(Leaf),
    Fork(Box<Fork>),
}

struct Fork {
    weight: f64,
    corners: Box<[f64]>,
    axis: usize,
    value: f64,
    /// The rows below `value` on `axis`, then those above.
    children: [Node; 2],
}

impl Tree {
    pub(in crate::engine) fn new(model: &Model, level: Level) -> Self {
        let mut rows: Vec<usize> = model.sample.counted_rows().collect();
        let root = Node::new(&Packer::new(model, level), &mut rows, 0, 0);
        Self { root, places: Places::new(rows) }
    }
}

impl Node {
    fn new(packer: &Packer, rows: &mut [usize], first_place: usize, depth: usize) -> Self {
        if rows.len() <= LEAF_ROWS || packer.can_merge(rows) {
            return Self::Leaf(packer.leaf(rows, first_place));
        }
        let threaded = rows.len() >= THREADED_POINTS;
        let cut = partition::cut(&packer.coordinates, rows, LEAF_ROWS, depth);
        let (below, above) = rows.split_at_mut(cut.count);
        let (below, above) = parallel::join(
            threaded,
            || Self::new(packer, below, first_place, depth + 1),
            || Self::new(packer, above, first_place + cut.count, depth + 1),
        );
        let dimension = packer.coordinates.dimension();
        let pairs = below.corners().iter().zip(above.corners()).enumerate();
        let corners = pairs.map(|(at, (a, &b))| if at < dimension { a.min(b) } else { a.max(b) });
        Self::Fork(Box::new(Fork {
            weight: below.weight() + above.weight(),
            corners: corners.collect(),
            axis: cut.axis,
            value: cut.value,
            children: [below, above],
        }))
    }

    #[inline(always)]
    fn weight(&self) -> f64 {
        match self {
            Self::Leaf(leaf) => leaf.weight,
            Self::Fork(fork) => fork.weight,
        }
    }

    #[inline(always)]
    fn corners(&self) -> &[f64] {
        match self {
            Self::Leaf(leaf) => &leaf.corners,
            Self::Fork(fork) => &fork.corners,
        }
    }
}

impl Leaves for Tree {
    const WANTS_NEIGHBOURS: bool = true;

    fn places(&self) -> &Places {
        &self.places
    }

    #[inline(always)]
    fn add_to<S: Simd>(&self, simd: S, block: &mut Block) {
        let mut pending = Vec::with_capacity(32);
        pending.push((&self.root, block.members()));
        while let Some((node, lanes)) = pending.pop() {
            let lanes = block.skip_box(simd, lanes, node.corners(), node.weight());
            if lanes.is_empty() {
                continue;
            }
            match node {
                Node::Leaf(leaf) => block.add_leaf(simd, lanes, leaf),
                Node::Fork(fork) => {
                    let above = block.above(simd, lanes, fork.axis, fork.value);
                    let nearer = usize::from(2 * above.len() > lanes.len());
                    pending.push((&fork.children[1 - nearer], lanes));
                    pending.push((&fork.children[nearer], lanes));
                }
            }
        }
    }
}
