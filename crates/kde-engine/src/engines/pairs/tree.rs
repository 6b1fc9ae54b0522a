//! The tree engine: a kd-tree of leaves, walked from near to far so that sums grow early and far
//! nodes can be skipped.

use fearless_simd::Simd;

use super::Leaves;
use super::block::Block;
use super::endpoints::{Endpoints, uses_endpoints};
use super::leaf::{Packer, RUN_ROWS};
use super::node::{DEFERRED_ROWS, Kind, Node};
use crate::Model;
use crate::engines::buckets::{self, Buckets, MAX_AXES};

pub(crate) struct Tree {
    root: Node,
}

impl Tree {
    pub(crate) fn new(model: &Model) -> Self {
        if !Self::is_lazy(model) {
            let mut rows: Vec<usize> = model.sources.counted_rows().collect();
            let root = Node::of_rows(&Packer::new(model), &mut rows, 0);
            return Self { root };
        }
        let widths = cell_widths(model);
        let buckets = Buckets::of_rows(model, &widths);
        let runs = buckets.runs();
        Self {
            root: Node::of_buckets(model, &widths, &mut Vec::from_iter(buckets::by_cell(&runs))),
        }
    }

    /// Whether subtrees are built only as queries need them.
    pub(crate) fn is_lazy(model: &Model) -> bool {
        model.dimension() <= MAX_AXES && model.sources.len() > 2 * DEFERRED_ROWS
    }
}

impl Leaves for Tree {
    const WANTS_NEIGHBOURS: bool = true;

    #[inline(always)]
    fn add_to<S: Simd>(&self, simd: S, blocks: &mut [Block]) {
        for block in blocks {
            self.walk(simd, block);
        }
    }
}

impl Tree {
    #[inline(always)]
    fn walk<S: Simd>(&self, simd: S, block: &mut Block) {
        let model = block.model();
        let uses_endpoints = uses_endpoints(model);
        let mut pending = Vec::with_capacity(32);
        pending.push((&self.root, block.members()));
        while let Some((node, lanes)) = pending.pop() {
            let mut lanes = block.skip_box(simd, lanes, &node.corners, node.weight);
            if node.is_small && !lanes.is_empty() {
                lanes = block.add_moments(simd, lanes, node);
            }
            if uses_endpoints && node.count > RUN_ROWS && !lanes.is_empty() {
                let beside = block.covering(simd, lanes, node, true);
                if !beside.is_empty() {
                    block.add_leaf(simd, beside, &Endpoints::of(model, node).leaf);
                }
                lanes = lanes.without(beside);
            }
            match &node.kind {
                _ if lanes.is_empty() => {}
                Kind::Leaf(leaf) => block.add_leaf(simd, lanes, leaf),
                Kind::Fork { axis, value, children } => {
                    let above = block.above(simd, lanes, *axis, *value);
                    let nearer = usize::from(2 * above.len() > lanes.len());
                    pending.push((&children[1 - nearer], lanes));
                    pending.push((&children[nearer], lanes));
                }
                Kind::Deferred { subtree, .. } => {
                    let build = || Node::of_rows(&Packer::new(model), &mut node.rows(), 0);
                    pending.push((subtree.get_or_build(|| build().into()), lanes));
                }
            }
        }
    }
}

/// Widths for cells, equal in bandwidths, that cut the bulk of the rows into deferred nodes.
fn cell_widths(model: &Model) -> Vec<f64> {
    const PROBES: usize = 256;
    /// With more, each piece of the sort would hold only a row or two of each.
    const MOST_CELLS: f64 = 512.0;
    let rows = model.rows();
    let mut lengths: Vec<f64> = (0..model.dimension())
        .map(|axis| {
            let probes = model.sources.probes(PROBES).map(|row| rows.high(row)[axis]);
            let mut values = Vec::from_iter(probes);
            values.sort_unstable_by(f64::total_cmp);
            let trimmed = values.len() / 20;
            (values[values.len() - 1 - trimmed] - values[trimmed]) * model.scale[axis]
        })
        .collect();
    // An axis that is shorter than a cell does not multiply their number.
    lengths.sort_unstable_by(|a, b| b.total_cmp(a));
    let cells = (2.0 * model.sources.len() as f64 / DEFERRED_ROWS as f64).min(MOST_CELLS);
    let side =
        |axes: usize| (lengths[..axes].iter().product::<f64>() / cells).powf(1.0 / axes as f64);
    let side = (1..=lengths.len()).map(side).fold(0.0, f64::max);
    let side = if side.is_normal() { side } else { 1.0 };
    model.scale.iter().map(|scale| (side / scale).clamp(1e-295, 1e295)).collect()
}
