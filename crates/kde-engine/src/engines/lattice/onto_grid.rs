//! The Gaussian sum on a grid: rows are spread as usual, then filtered straight onto its nodes.

use rustc_hash::FxHashMap;

use super::design::{Design, Filter};
use super::field::{Field, Transfer};
use super::sparse::bucket_widths;
use super::{GAUSSIAN, lattice_error, most_nodes, spare_variance};
use crate::engines::buckets::{self, Buckets, LAST_INDEX, Run};
use crate::{Axis, GRID_BACKGROUND, Grid, Kernel, Model};

/// In standard deviations. `exp(-7.6^2 / 2)` is 3e-13, so the absolute error fits the grid's bound
/// whenever the grid's largest sum is over 1e-6 of the kernel's peak.
const RADIUS: f64 = 7.6;

/// Past this, no window has room for rows of different bandwidths.
const LARGEST_UNEVEN_RADIUS: f64 = 7.9;

pub(crate) fn grid_design(model: &Model) -> Design {
    // The absolute error falls as `exp(-radius^2 / 2)`, and must keep up with a lowered
    // `grid_background`.
    let radius = (RADIUS * RADIUS + 2.0 * (GRID_BACKGROUND / model.grid_background).ln()).sqrt();
    let spare = spare_variance(model);
    let radius = if spare > 0.0 { radius.min(LARGEST_UNEVEN_RADIUS) } else { radius };
    Design::new(&GAUSSIAN, spare, model.dimension(), lattice_error(model), radius, f64::MAX)
}

/// Whether the lattice can go straight onto the grid, and not through its nodes as points.
pub(crate) fn filters_onto(model: &Model, grid: &Grid) -> bool {
    let has_exact_indexes = |(axis, scale): (&Axis, &f64)| {
        axis.start().abs().max(axis.end().abs()) * scale < LAST_INDEX as f64
    };
    *model.kernel.kernel() == Kernel::Gaussian
        && model.dimension() > 1
        && model.metric.whitening().is_none()
        && grid.axes().iter().zip(&model.scale).all(has_exact_indexes)
        && grown_nodes(model, grid) <= (2 * (most_nodes(model) + grid.len())) as f64
}

/// The most values that filtering holds beyond the spread rows. A long, thin grid makes many: its
/// long axis is filled in while the others still have all the lattice's nodes.
pub(crate) fn grown_nodes(model: &Model, grid: &Grid) -> f64 {
    let design = grid_design(model);
    let (width, reach) = (design.width as f64, design.filter(&GAUSSIAN[0], 1).reach);
    let sizes = Vec::from_iter(grid.axes().iter().zip(&model.scale).enumerate().map(
        |(at, (axis, scale))| {
            let ((low, high), per_unit) = (model.sources.range(at), scale / design.step);
            let span =
                ((high - low) * per_unit).min((axis.end() - axis.start()) * per_unit + 2.0 * reach);
            (span + 2.0 * width, axis.len().next_multiple_of(design.width) as f64)
        },
    ));
    let field = |filtered: usize| -> f64 {
        let size = |at: usize| if at < filtered { sizes[at].1 } else { sizes[at].0 };
        (0..sizes.len()).map(size).product()
    };
    let fields = (1..=sizes.len()).map(field).filter(|&nodes| nodes > field(0));
    let transfers: f64 = sizes.iter().map(|sizes| sizes.1 * (2.0 * reach + width)).sum();
    fields.fold(0.0, f64::max) + transfers
}

/// The sum at each node, and the absolute part of its error.
pub(super) fn sums(model: &Model, grid: &Grid) -> (Vec<f64>, f64) {
    let design = grid_design(model);
    let (filter, widths) = (design.filter(&GAUSSIAN[0], 1), bucket_widths(model, &design));
    let all = Buckets::of_rows(model, &widths);
    let mut routes =
        Vec::from_iter(grid.axes().iter().zip(&widths).map(|(axis, &bucket_width)| Routes {
            model,
            design: &design,
            filter,
            axis,
            bucket_width,
            from: FxHashMap::default(),
        }));
    let in_reach = |bucket: &&[Run]| {
        routes.iter().zip(bucket[0].key).all(|(routes, index)| {
            !(routes.targets(index).is_empty() && routes.targets(index + 1).is_empty())
        })
    };
    let runs = all.runs();
    let buckets = Vec::from_iter(buckets::by_cell(&runs).filter(in_reach));

    let mut result = Field::new(model, &design);
    // Isolated buckets take `2^d` blocks each, so this many can be spread within the memory.
    let batch = (2 * most_nodes(model) / result.block_nodes()) >> model.dimension();
    for buckets in buckets.chunks(batch.max(1)) {
        let mut source = Field::spread(model, &design, &widths, &buckets.concat(), |_| true);
        for (axis, routes) in routes.iter_mut().enumerate() {
            source.blocks.keys().for_each(|key| routes.prepare(key[axis]));
            let from = |index| routes.from[&index].iter().map(|(target, to)| (*target, to));
            let mut next = Field::new(model, &design);
            let target = if axis + 1 == model.dimension() { &mut result } else { &mut next };
            target.add_filtered(&source, axis, from, |_| true);
            source = next;
        }
    }
    (flatten(&result, grid, design.width), design.absolute_error(&GAUSSIAN))
}

/// Along one axis, the ways from the lattice's blocks to blocks of the grid's nodes.
struct Routes<'a> {
    model: &'a Model,
    design: &'a Design,
    filter: Filter,
    axis: &'a Axis,
    bucket_width: f64,
    from: FxHashMap<i64, Vec<(i64, Transfer)>>,
}

impl Routes<'_> {
    /// The grid's blocks that may be within reach of a block of the lattice.
    fn targets(&self, source: i64) -> std::ops::Range<usize> {
        let width = self.design.width;
        let middle = source as f64 * self.bucket_width;
        let reach = self.bucket_width * (0.6 + self.filter.reach / width as f64);
        let nodes = self.axis.nodes_between(middle - reach, middle + reach);
        if nodes.is_empty() { 0..0 } else { nodes.start / width..nodes.end.div_ceil(width) }
    }

    fn prepare(&mut self, source: i64) {
        if self.from.contains_key(&source) {
            return;
        }
        let width = self.design.width;
        let position = |node: usize| {
            let x = self.axis.node(node.min(self.axis.len() - 1));
            let offset = buckets::offset_in(source, self.bucket_width, x);
            offset * (width as f64 / self.bucket_width) + (width / 2 - 1) as f64
        };
        let transfer = |target: usize| {
            let targets = Vec::from_iter((target * width..(target + 1) * width).map(position));
            Some((target as i64, Transfer::new(self.model.level, &self.filter, 1.0, &targets)?))
        };
        let transfers = self.targets(source).filter_map(transfer).collect();
        self.from.insert(source, transfers);
    }
}

/// Lists a field on the grid's blocks in the order of the grid's nodes.
fn flatten(field: &Field, grid: &Grid, width: usize) -> Vec<f64> {
    let mut sums = vec![0.0; grid.len()];
    let (last, others) = (grid.axes().len() - 1, &grid.axes()[..grid.axes().len() - 1]);
    let line_len = grid.axes()[last].len();
    for (line, sums) in sums.chunks_mut(line_len).enumerate() {
        let (mut key, mut rest, mut in_block, mut stride) = ([0; 3], line, 0, width / 4);
        for (index, axis) in key.iter_mut().zip(others).rev() {
            *index = (rest % axis.len() / width) as i64;
            in_block += rest % axis.len() % width * stride;
            (rest, stride) = (rest / axis.len(), stride * width);
        }
        for (index, sums) in sums.chunks_mut(width).enumerate() {
            key[last] = index as i64;
            if let Some(block) = field.blocks.get(&key) {
                for (sums, four) in sums.chunks_mut(4).zip(&block[in_block..]) {
                    sums.iter_mut().zip(four.0).for_each(|(to, from)| *to = from);
                }
            }
        }
    }
    sums
}
