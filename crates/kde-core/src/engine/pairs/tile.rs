//! The tile engine: every block against every leaf, with the rows in the order given.

use fearless_simd::{Level, Simd};

use super::Leaves;
use super::block::Block;
use super::leaf::{LEAF_ROWS, Leaf, Packer, Places};
use super::partition::THREADED_POINTS;
use crate::engine::Model;
use crate::parallel;

pub(in crate::engine) struct Tiles {
    leaves: Vec<Leaf>,
    places: Places,
}

impl Tiles {
    pub(in crate::engine) fn new(model: &Model, level: Level) -> Self {
        let packer = Packer::new(model, level);
        let rows: Vec<usize> = model.sample.counted_rows().collect();
        let pieces = rows.chunks(LEAF_ROWS).enumerate();
        let leaves = parallel::map(rows.len() >= THREADED_POINTS, pieces, |(at, rows)| {
            packer.leaf(rows, at * LEAF_ROWS)
        });
        Self { leaves, places: Places::new(rows) }
    }
}

impl Leaves for Tiles {
    const WANTS_NEIGHBOURS: bool = false;

    fn places(&self) -> &Places {
        &self.places
    }

    #[inline(always)]
    fn add_to<S: Simd>(&self, simd: S, block: &mut Block) {
        for leaf in &self.leaves {
            block.add_leaf(simd, block.members(), leaf);
        }
    }
}
