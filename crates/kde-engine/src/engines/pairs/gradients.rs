//! Log sums with their gradients, from blocks that keep [gradient sums](super::gradient_sums).

use super::block::Block;
use super::lanes::LANES;
use super::{Derivative, Leaves, partition};
use crate::engines::log_space;
use crate::engines::profile::VectorProfile;
use crate::{Gradients, Model, Queries, parallel};

/// About 50 microseconds of pairs.
const THREADED_PAIRS: usize = 50_000;

/// Like [`Leaves::log_sums_from`], with each log's gradient. No query may leave a row out.
pub(crate) fn log_gradients(
    leaves: &impl Leaves,
    model: &Model,
    queries: &Queries,
    (profile, derivative): (&VectorProfile, Derivative),
    start: impl Fn(usize) -> f64 + Sync,
) -> Gradients {
    let (count, width) = (queries.len(), 1 + model.dimension());
    let mut order = Vec::from_iter(0..count);
    let groups = partition::groups(queries.coordinates(), &mut order, LANES);
    let threaded = count > LANES && count.saturating_mul(model.sources.len()) > THREADED_PAIRS;
    let new_block = || Block::new(model, queries, profile).with_gradients(derivative);
    let by_group = parallel::map_with(threaded, &groups, new_block, |block, &group| {
        block.start(group, &start);
        leaves.fill(std::slice::from_mut(block));
        let mut values = vec![0.0; group.len() * width];
        for (lane, (&query, values)) in group.iter().zip(values.chunks_mut(width)).enumerate() {
            let (point, gradient) = (queries.point(query), &mut values[1..]);
            block.write_log_gradient(lane, gradient);
            values[0] = block.log_sum(lane).unwrap_or_else(|| {
                log_space::log_sum_and_gradient(model, derivative, point, gradient)
            });
        }
        values
    });

    let mut found = Gradients::empty(count, model.dimension());
    for (group, values) in groups.iter().zip(by_group) {
        for (&query, values) in group.iter().zip(values.chunks(width)) {
            found.set(query, values[0], &values[1..]);
        }
    }
    found
}
