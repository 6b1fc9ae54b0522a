//! The tile engine: every block against every leaf, with the rows in the order given.
//!
//! Threads normally divide the queries among them. Queries that fit in one block divide the rows
//! instead, in strips. Each strip's sum keeps the relative bound, and so their total does.

use std::ops::Range;
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::Simd;

use super::block::Block;
use super::lanes::LANES;
use super::leaf::{LEAF_ROWS, Leaf, Packer};
use super::partition::THREADED_POINTS;
use super::screen::ORIGIN_PROBES;
use super::{JOBS, Leaves, is_worth_threads};
use crate::engines::profile::VectorProfile;
use crate::parallel::{self, Cache};
use crate::{Model, Queries};

/// A strip has at least this many rows. Its sums start from 0, so it can skip few of its first rows.
const LEAST_STRIP: usize = 64 * LEAF_ROWS;

#[derive(Default)]
pub(crate) struct Tiles {
    /// The leaves of each strip.
    strips: Cache<Vec<Vec<Leaf>>>,
    has_answered: AtomicBool,
}

impl Tiles {
    /// For each query, `log sum_i w_i * profile(r_i)`.
    pub(crate) fn log_sums(&self, model: &Model, queries: &Queries) -> Vec<f64> {
        // Each strip would spend the whole of a background's allowance.
        let by_strips = queries.len() <= LANES
            && !queries.has_backgrounds()
            && model.sources.len() > LEAST_STRIP
            && is_worth_threads(model, queries);
        let is_first = !self.has_answered.swap(true, Ordering::Relaxed);
        if !by_strips {
            return self.leaves(model).log_sums(model, queries);
        }

        let (profile, members) = (VectorProfile::new(model), Vec::from_iter(0..queries.len()));
        let new_block = || {
            let mut block = Block::new(model, queries, &profile);
            block.start(&members, |_| 0.0);
            block
        };
        let blocks = if is_first {
            // To keep the leaves takes longer than to sum them, so that waits for a second call. The
            // leaves are the same either way, and so are the result's bits.
            let packer = packer(model);
            parallel::map(true, strips(model), |strip| {
                let mut block = new_block();
                for rows in Vec::from_iter(model.sources.counted_among(strip)).chunks(LEAF_ROWS) {
                    Strips(&[vec![packer.leaf(rows, None)]]).fill(slice::from_mut(&mut block));
                }
                block
            })
        } else {
            parallel::map(true, self.leaves(model).0.chunks(1), |strip| {
                let mut block = new_block();
                Strips(strip).fill(slice::from_mut(&mut block));
                block
            })
        };
        let mut total = new_block();
        blocks.iter().for_each(|block| total.absorb(block));
        members.iter().map(|&lane| total.final_log_sum(lane)).collect()
    }

    /// All the leaves, which are packed on first use.
    pub(crate) fn leaves(&self, model: &Model) -> Strips<'_> {
        Strips(self.strips.get_or_build(|| {
            let packer = packer(model);
            let threaded = model.sources.len() * model.dimension().div_ceil(4) >= THREADED_POINTS;
            parallel::map(threaded, strips(model), |strip| {
                let rows = Vec::from_iter(model.sources.counted_among(strip));
                parallel::map(threaded, rows.chunks(LEAF_ROWS), |rows| packer.leaf(rows, None))
            })
        }))
    }
}

fn strips(model: &Model) -> impl Iterator<Item = Range<usize>> {
    let rows = model.sources.len();
    parallel::spans(rows, (rows / JOBS).next_multiple_of(LEAF_ROWS).max(LEAST_STRIP))
}

fn packer(model: &Model) -> Packer<'_> {
    let packer = Packer::new(model);
    packer.around(&Vec::from_iter(model.sources.probes(ORIGIN_PROBES))).unwrap_or(packer)
}

/// The leaves of some strips.
pub(crate) struct Strips<'a>(&'a [Vec<Leaf>]);

impl Leaves for Strips<'_> {
    const WANTS_NEIGHBOURS: bool = false;

    #[inline(always)]
    fn add_to<S: Simd>(&self, simd: S, blocks: &mut [Block]) {
        for leaf in self.0.iter().flatten() {
            for block in &mut *blocks {
                block.add_leaf(simd, block.members(), leaf);
            }
        }
    }
}
