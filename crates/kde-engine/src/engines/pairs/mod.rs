//! The engines that sum over pairs of a query and a row: [`Tiles`] and [`Tree`].
//!
//! Both pass [leaves](leaf) of up to 128 rows to a [block](block::Block) of up to 32 queries. The
//! tile engine passes every leaf. The tree engine skips those that cannot matter, as in the tree
//! methods of Gray and Moore (2003), "Nonparametric density estimation: toward computational
//! tractability".
//!
//! # Error bound
//!
//! Every term is positive and nothing is ever subtracted from a sum, so relative errors in the
//! terms bound the relative error in the sum. The tolerance is split three ways:
//!
//! - 1/8 for the polynomial that stands for `exp` ([`profile`](crate::engines::profile));
//! - 1/8 for rounding in squared distances ([`leaf`]) or in a node's [`moments`] or [`endpoints`];
//! - 5/8 for rows that are skipped, whose upper bounds add up to at most that part of the sum so
//!   far ([`sums`]). In many dimensions, four of those eighths go instead to the rows whose
//!   distances are known only from the [`screen`].
//!
//! The last eighth covers the rounding of the sums and of those bounds, and a mixture's
//! neglected terms. A query whose sum may have met the ends of
//! `f64`'s range goes on to [`log_space`](super::log_space).

mod block;
mod distances;
mod endpoints;
mod gradient_sums;
mod gradients;
mod lanes;
mod leaf;
mod moments;
mod nearest;
mod node;
mod partition;
mod screen;
mod squares;
mod sums;
mod tile;
mod tree;

use fearless_simd::Simd;

pub(crate) use endpoints::uses_endpoints;
pub(crate) use gradient_sums::Derivative;
pub(crate) use gradients::log_gradients;
pub(crate) use leaf::is_screened;
pub use nearest::{NearestTree, Neighbour};
pub(crate) use tile::Tiles;
pub(crate) use tree::Tree;

use crate::engines::profile::VectorProfile;
use crate::simd::dispatch;
use crate::{Model, Queries, parallel};
use block::Block;
use lanes::LANES;
use leaf::RUN_ROWS;

pub(crate) const ROUNDING_FRACTION: f64 = 1.0 / 8.0;
const SKIP_FRACTION: f64 = 5.0 / 8.0;
const SCREEN_FRACTION: f64 = 4.0 / 8.0;

/// A squared distance past which a row is ignored, since larger ones may overflow.
const FAR_SQUARED: f64 = 1e300;

/// Enough jobs to share out evenly.
const JOBS: usize = 32;

fn is_worth_threads(model: &Model, queries: &Queries) -> bool {
    /// About 50 microseconds of work, in coordinates of pairs.
    const THREADED_WORK: usize = 1_000_000;
    // A query costs at least as much as two runs of rows, and a pair as much as 8 coordinates.
    let each = (model.sources.len() + 2 * RUN_ROWS) * (model.dimension() + 8);
    queries.len().saturating_mul(each) > THREADED_WORK
}

/// An arrangement of rows into leaves.
pub(crate) trait Leaves: Sync + Sized {
    /// Whether the engine gains when a block's queries lie close together.
    const WANTS_NEIGHBOURS: bool;

    /// Adds every leaf to each block, or has the block skip it.
    fn add_to<S: Simd>(&self, simd: S, blocks: &mut [Block]);

    /// [`Self::add_to`] on the model's vector instructions.
    fn fill(&self, blocks: &mut [Block]) {
        dispatch!(blocks[0].model().level, simd => self.add_to(simd, blocks));
    }

    /// For each query, `log sum_i w_i * profile(r_i)`.
    fn log_sums(&self, model: &Model, queries: &Queries) -> Vec<f64> {
        self.log_sums_from(model, queries, &VectorProfile::new(model), |_| 0.0)
    }

    /// For each query, the log of its `start` plus its sum of `profile`. Only a profile without
    /// references can start above 0.
    fn log_sums_from(
        &self,
        model: &Model,
        queries: &Queries,
        profile: &VectorProfile,
        start: impl Fn(usize) -> f64 + Sync,
    ) -> Vec<f64> {
        /// More blocks than this would push one another out of the second-level cache.
        const MOST_SHARED: usize = 8;
        const MOST_JOBS: usize = 1024;

        let count = queries.len();
        let threaded = count > LANES && is_worth_threads(model, queries);
        let new_block = || Block::new(model, queries, profile);
        // Sums some groups of queries, each in a block, and writes their results in that order.
        let sum_groups = |blocks: &mut Vec<_>, groups: &[&[usize]], sums: &mut [f64]| {
            parallel::check_stop();
            blocks.resize_with(groups.len().max(blocks.len()), new_block);
            blocks.iter_mut().zip(groups).for_each(|(block, group)| block.start(group, &start));
            self.fill(&mut blocks[..groups.len()]);
            let members = blocks.iter().zip(groups);
            let found = members
                .flat_map(|(block, group)| (0..group.len()).map(|lane| block.final_log_sum(lane)));
            sums.iter_mut().zip(found).for_each(|(sum, found)| *sum = found);
        };

        let mut log_sums = vec![0.0; count];
        if Self::WANTS_NEIGHBOURS {
            let mut order = Vec::from_iter(0..count);
            let groups = partition::groups(queries.coordinates(), &mut order, LANES);
            let sums = parallel::map_with(threaded, &groups, Vec::new, |blocks, &group| {
                let mut sums = [0.0; LANES];
                sum_groups(blocks, &[group], &mut sums);
                sums
            });
            for (group, sums) in groups.iter().zip(sums) {
                group.iter().zip(sums).for_each(|(&query, sum)| log_sums[query] = sum);
            }
        } else {
            // Wide rows come from memory, and several blocks then share each leaf's stay in cache.
            let shared = if is_screened(model) { count / (JOBS * LANES) } else { 1 };
            let size = shared.clamp(1, MOST_SHARED) * LANES;
            // With few rows, a job for each block would cost more than its sums.
            let job = size * (count / (size * MOST_JOBS)).max(1);
            let jobs = log_sums.chunks_mut(job).zip(parallel::spans(count, job));
            parallel::map_with(threaded, jobs, Vec::new, |blocks, (sums, span)| {
                let order = Vec::from_iter(span);
                let groups = Vec::from_iter(order.chunks(LANES));
                for (groups, sums) in groups.chunks(size / LANES).zip(sums.chunks_mut(size)) {
                    sum_groups(blocks, groups, sums);
                }
            });
        }
        log_sums
    }
}
