//! The engines that sum over pairs of a query and a row: [`Tiles`] and [`Tree`].
//!
//! Both hand [leaves](leaf) of rows to a [block](block::Block) of neighbouring queries.
//!
//! # Error bound
//!
//! Every term is positive and nothing is ever subtracted from a sum, so relative errors in the
//! terms bound the relative error in the sum. The tolerance is split three ways:
//!
//! - 1/8 for the polynomial that stands for `exp` ([`falloff`]);
//! - 1/8 for rounding in squared distances ([`leaf`]);
//! - 5/8 for rows that are skipped, whose upper bounds add up to at most that part of the sum so far
//!   ([`block`]).
//!
//! The last eighth covers the rounding of the sums. A query whose sum may have met the ends of
//! `f64`'s range goes on to [`plain`](super::plain).

mod block;
mod coordinates;
mod distances;
mod falloff;
mod leaf;
mod partition;
mod tile;
mod tree;

use fearless_simd::{Level, Simd, dispatch};

pub(super) use tile::Tiles;
pub(super) use tree::Tree;

use super::{Model, Queries, plain};
use crate::parallel;
use block::{Block, LANES, LeftOut};
use coordinates::Coordinates;
use leaf::Places;

const EXP_SHARE: f64 = 1.0 / 8.0;
const DISTANCE_SHARE: f64 = 1.0 / 8.0;
const SKIP_SHARE: f64 = 5.0 / 8.0;

/// A squared distance past which a row is ignored, since larger ones may overflow.
const FAR_SQUARED: f64 = 1e300;

/// An arrangement of all the rows into leaves.
pub(super) trait Leaves: Sync {
    /// Whether the engine gains when a block's queries lie close together.
    const WANTS_NEIGHBOURS: bool;

    fn places(&self) -> &Places;

    /// Adds every leaf to the block, or has the block skip it.
    fn add_to<S: Simd>(&self, simd: S, block: &mut Block);
}

/// For each query, `log sum_i share_i * profile(r_i)`.
pub(super) fn log_sums<L: Leaves>(
    leaves: &L,
    model: &Model,
    level: Level,
    queries: &Queries,
) -> Vec<f64> {
    /// About 50 microseconds of pairs.
    const THREADED_PAIRS: usize = 100_000;

    let coordinates = Coordinates::new(&queries.values, &model.bandwidth, level);
    let mut order: Vec<usize> = (0..queries.len()).collect();
    let groups = if L::WANTS_NEIGHBOURS {
        partition::groups(&coordinates, &mut order, LANES)
    } else {
        order.chunks(LANES).collect()
    };
    let threaded = groups.len() > 1 && queries.len() * model.sample.len() > THREADED_PAIRS;
    let new_block = || Block::new(model, &coordinates, queries.len());
    let sums = parallel::map_with(threaded, &groups, new_block, |block, &group| {
        block.start(group, |query| {
            let row = queries.left_out(query)?;
            Some(LeftOut { row, place: leaves.places().of(row)? })
        });
        dispatch!(level, simd => leaves.add_to(simd, block));
        let mut sums = [0.0; LANES];
        for (lane, &query) in group.iter().enumerate() {
            sums[lane] =
                block.log_sum(lane).filter(|_| coordinates.in_range(query)).unwrap_or_else(|| {
                    plain::log_sum(model, queries.point(query), queries.left_out(query))
                });
        }
        sums
    });

    let mut log_sums = vec![0.0; queries.len()];
    for (group, sums) in groups.iter().zip(sums) {
        group.iter().zip(sums).for_each(|(&query, sum)| log_sums[query] = sum);
    }
    log_sums
}
