//! The tile engine: every block against every leaf, with the rows in the order given.

use fearless_simd::Simd;

use super::Leaves;
use super::block::Block;
use super::leaf::{LEAF_ROWS, Leaf, Packer};
use super::partition::THREADED_POINTS;
use crate::{Model, parallel};

pub(crate) struct Tiles {
    leaves: Vec<Leaf>,
}

impl Tiles {
    pub(crate) fn new(model: &Model) -> Self {
        let (packer, rows) = (Packer::new(model), Vec::from_iter(model.sources.counted_rows()));
        let packer = packer.around(&rows).unwrap_or(packer);
        let threaded = rows.len() * model.dimension().div_ceil(4) >= THREADED_POINTS;
        Self {
            leaves: parallel::map(threaded, rows.chunks(LEAF_ROWS), |rows| packer.leaf(rows, None)),
        }
    }
}

impl Leaves for Tiles {
    const WANTS_NEIGHBOURS: bool = false;

    #[inline(always)]
    fn add_to<S: Simd>(&self, simd: S, blocks: &mut [Block]) {
        for leaf in &self.leaves {
            for block in &mut *blocks {
                block.add_leaf(simd, block.members(), leaf);
            }
        }
    }
}
