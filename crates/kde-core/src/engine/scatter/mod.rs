//! The engines that add each row's kernel straight onto a grid: [`stamp`] and [`sweep`].
//!
//! Both need a diagonal bandwidth and up to three dimensions. The grid is cut into slabs along its
//! first axis. Each slab is one piece of work, and takes the rows that reach it.

pub(super) mod stamp;
pub(super) mod sweep;

use std::ops::Range;

use super::Model;
use super::buckets::{Buckets, MAX_AXES, index_of};
use crate::{Axis, Grid, parallel};

/// What the model lacks for either engine, if anything.
fn needs(model: &Model) -> Option<&'static str> {
    if model.dimension() > MAX_AXES {
        Some("at most 3 columns")
    } else if model.bandwidth.whitening().is_some() {
        Some("a scalar or per-axis bandwidth")
    } else {
        None
    }
}

/// One axis of a grid, as seen by kernels that reach a given number of bandwidths.
#[derive(Clone, Copy)]
pub(super) struct Ruler {
    start: f64,
    per_unit: f64,
    pub(super) len: usize,
    /// The kernel's reach, in steps.
    pub(super) radius: f64,
    /// In steps, the most that rounding moves a node and a point within reach of it.
    uncertainty: f64,
}

impl Ruler {
    pub(super) fn all(model: &Model, grid: &Grid, reach: f64) -> Vec<Self> {
        let ruler = |(axis, width): (&Axis, &f64)| {
            let (per_unit, radius) = (axis.step().recip(), reach * width / axis.step());
            let magnitude = axis.start().abs().max(axis.end().abs()) * per_unit;
            let uncertainty = 4.0 * f64::EPSILON * (magnitude / 4.0 + axis.len() as f64 + radius);
            Self { start: axis.start(), per_unit, len: axis.len(), radius, uncertainty }
        };
        grid.axes().iter().zip(model.bandwidth.per_axis()).map(ruler).collect()
    }

    /// Whether positions in steps are accurate enough to find a point's nodes.
    fn is_sound(&self) -> bool {
        self.uncertainty < 1.0 && self.per_unit.is_normal()
    }

    #[inline(always)]
    fn position(&self, x: f64) -> f64 {
        (x - self.start) * self.per_unit
    }

    /// Those of `nodes` that may lie within `radius` steps of a position.
    #[inline(always)]
    fn near(&self, position: f64, radius: f64, nodes: &Range<usize>) -> Range<usize> {
        let within = |node: f64| (node as i64).clamp(nodes.start as i64, nodes.end as i64) as usize;
        let radius = radius + self.uncertainty;
        within((position - radius).ceil())..within((position + radius).floor() + 1.0)
    }
}

/// The rows, sorted for slabs of a given thickness.
struct Slabs<'a> {
    grid: &'a Grid,
    thickness: usize,
    /// In the data's units along the first axis: the kernels' reach, and the buckets' width.
    reach: f64,
    width: f64,
    rows: Buckets,
}

impl<'a> Slabs<'a> {
    /// `bytes` is the working memory for each node of the first axis.
    fn new(model: &Model, grid: &'a Grid, rulers: &[Ruler], bytes: usize) -> Self {
        /// Slabs this large stay near the processor, and this many share out evenly.
        const SLAB_BYTES: usize = 1 << 20;
        const LEAST_SLABS: usize = 16;
        /// Rows are also sorted along the other axes, into cells about this many nodes wide.
        const CELL_NODES: f64 = 64.0;

        let thickness = (SLAB_BYTES / bytes).min(rulers[0].len / LEAST_SLABS).max(1);
        let nodes = |axis| if axis == 0 { thickness as f64 / 2.0 } else { CELL_NODES };
        let width =
            |(axis, ruler): (usize, &Ruler)| nodes(axis).max(ruler.radius / 4.0) / ruler.per_unit;
        let widths = Vec::from_iter(rulers.iter().enumerate().map(width));
        let reach = (rulers[0].radius + 2.0 * rulers[0].uncertainty) / rulers[0].per_unit;
        Self { grid, thickness, reach, width: widths[0], rows: Buckets::of_rows(model, &widths) }
    }

    /// The number of the grid's nodes in a slab.
    fn size(&self) -> usize {
        self.thickness * self.grid.len() / self.grid.axes()[0].len()
    }

    /// Calls `work` with each slab's nodes on the first axis, its rows, and its output.
    fn for_each<Output: Send, Scratch>(
        &self,
        outputs: impl Iterator<Item = Output>,
        scratch: impl Fn() -> Scratch + Sync + Send,
        work: impl Fn(&mut Scratch, Range<usize>, &[u32], Output) + Sync + Send,
    ) {
        let (axis, buckets) = (&self.grid.axes()[0], &self.rows.buckets);
        let slabs = parallel::spans(axis.len(), self.thickness).zip(outputs);
        let threaded = self.rows.points.len() + self.grid.len() / 8 > 4096;
        parallel::map_with(threaded, slabs, scratch, |scratch, (nodes, output)| {
            let first = index_of((axis.node(nodes.start) - self.reach) * self.width.recip());
            let last = index_of((axis.node(nodes.end - 1) + self.reach) * self.width.recip());
            let near = &buckets[buckets.partition_point(|bucket| bucket.key[0] < first)..];
            let near = &near[..near.partition_point(|bucket| bucket.key[0] <= last)];
            if let (Some(first), Some(last)) = (near.first(), near.last()) {
                work(scratch, nodes, &self.rows.points[first.span.start..last.span.end], output);
            }
        });
    }
}
