//! The stamp engine: each row adds its kernel to the nodes in the box around it.
//!
//! It suits kernels that reach few nodes.
//!
//! # Error bound
//!
//! Terms are positive, and come from the same distances and profiles as in the tile engine. They
//! are added one at a time, for a relative error of at most `n eps / 2`. The Gaussian is cut off,
//! which adds an absolute error of its value there.

use std::ops::Range;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::{Ruler, Slabs};
use crate::engine::Model;
use crate::engine::falloff::Falloff;
use crate::engine::vector::{Four, Quad};
use crate::engine::vouch::{self, Bound, GRID_FLOOR};
use crate::{Grid, Kernel};

/// The part of the tolerance for relative errors: half for the additions, and half for the terms.
const RELATIVE_SHARE: f64 = 0.5;

/// Lines are stamped this many at a time.
const LINES: usize = 2;

/// What the model lacks for this engine, if anything.
pub(in crate::engine) fn needs(model: &Model) -> Option<&'static str> {
    let kernel = model.kernel.kernel();
    if matches!(kernel, Kernel::Custom(_)) || !(kernel.is_compact() || *kernel == Kernel::Gaussian)
    {
        Some("the Gaussian or a built-in compact kernel")
    } else if model.sample.len() as f64 * f64::EPSILON > RELATIVE_SHARE * model.tolerance {
        Some("a looser tolerance for this many rows")
    } else {
        super::needs(model)
    }
}

/// The grid's axes, if this engine can work on it.
pub(in crate::engine) fn rulers(model: &Model, grid: &Grid) -> Option<Vec<Ruler>> {
    let reach =
        if model.kernel.kernel().is_compact() { 1.0 } else { (-2.0 * cut_off(model).ln()).sqrt() };
    Some(Ruler::all(model, grid, reach)).filter(|rulers| rulers.iter().all(Ruler::is_sound))
}

/// The Gaussian's value where it is cut off: below the bound's floor, if the grid's largest sum is
/// over a thousandth of one row's peak.
fn cut_off(model: &Model) -> f64 {
    1e-3 * GRID_FLOOR * model.tolerance / model.sample.len() as f64
}

/// The sum at each node, or NaN where it cannot be vouched for.
pub(in crate::engine) fn sums(model: &Model, grid: &Grid, rulers: &[Ruler]) -> Vec<f64> {
    let slabs = Slabs::new(model, grid, rulers, size_of::<f64>() * grid.len() / rulers[0].len);
    let axes = Vec::from_iter(
        grid.axes().iter().map(|axis| Vec::from_iter(axis.nodes().chain([f64::INFINITY; 4]))),
    );
    let falloff = Falloff::new(model);
    let mut sums = vec![0.0; grid.len()];
    slabs.for_each(sums.chunks_mut(slabs.size()), Vec::new, |padded, first_axis, rows, sums| {
        let mut nodes = Vec::from_iter(rulers.iter().map(|ruler| 0..ruler.len));
        nodes[0] = first_axis;
        let line_len = nodes[nodes.len() - 1].len();
        let stride = line_len.div_ceil(4);
        padded.clear();
        padded.resize((sums.len() / line_len + LINES) * stride, Four::default());
        let slab = Slab { model, falloff: &falloff, rulers, axes: &axes, nodes: &nodes, stride };
        dispatch!(model.level, simd => slab.stamp(simd, rows, padded));
        for (sums, line) in sums.chunks_mut(line_len).zip(padded.chunks(stride)) {
            sums.iter_mut()
                .zip(line.iter().flat_map(|four| four.0))
                .for_each(|(to, from)| *to = from);
        }
    });
    // A compact kernel loses only terms that underflow.
    let absolute = if model.kernel.kernel().is_compact() { 1e-290 } else { cut_off(model) };
    vouch::uniformly(model, Bound::OnGrid, &mut sums, RELATIVE_SHARE * model.tolerance, absolute);
    sums
}

struct Slab<'a> {
    model: &'a Model,
    falloff: &'a Falloff<'a>,
    rulers: &'a [Ruler],
    /// The nodes' coordinates on each axis, and four that are infinitely far away.
    axes: &'a [Vec<f64>],
    /// The slab's part of each axis.
    nodes: &'a [Range<usize>],
    /// The length of a line along the last axis, in fours.
    stride: usize,
}

impl Slab<'_> {
    #[inline(always)]
    fn stamp<S: Simd>(&self, simd: S, rows: &[u32], padded: &mut [Four]) {
        let (last, scale) = (self.rulers.len() - 1, &self.model.scale);
        let anchors = [Quad::splat(simd, 0.0); LINES];
        // For each line that the row reaches, where it starts and its squared distance.
        let (mut lines, mut planes) = (Vec::new(), Vec::new());
        for &row in rows {
            let (x, share) =
                (self.model.sample.row(row as usize), self.model.sample.share(row as usize));
            lines.clear();
            lines.push((0, 0.0));
            for axis in 0..last {
                std::mem::swap(&mut lines, &mut planes);
                lines.clear();
                let (near, nodes) = (self.near(axis, x[axis]), &self.nodes[axis]);
                for &(plane, square) in &planes {
                    for node in near.clone() {
                        let gap =
                            Quad::splat(simd, (x[axis] - self.axes[axis][node]) * scale[axis]);
                        lines.push((
                            plane * nodes.len() + node - nodes.start,
                            gap.mul_add(gap, square)[0],
                        ));
                    }
                }
            }
            let spare_line = padded.len() / self.stride - 1;
            lines.resize(lines.len().next_multiple_of(LINES), (spare_line, f64::INFINITY));

            let (near, start) = (self.near(last, x[last]), self.nodes[last].start);
            let fours = (near.start - start) / 4..if near.is_empty() {
                0
            } else {
                (near.end - start).div_ceil(4)
            };
            for four in fours {
                let nodes = Quad::from_slice(simd, &self.axes[last][start + 4 * four..][..4]);
                let gaps = (nodes - x[last]) * scale[last];
                for lines in lines.as_chunks::<LINES>().0 {
                    let mut squares = anchors;
                    for (square, line) in squares.iter_mut().zip(lines) {
                        *square = gaps.mul_add(gaps, line.1);
                    }
                    let values = self.falloff.ratios::<S, _, LINES, false>(squares, anchors);
                    for (value, line) in values.into_iter().zip(lines) {
                        padded[line.0 * self.stride + four].add(value * share);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn near(&self, axis: usize, x: f64) -> Range<usize> {
        let ruler = &self.rulers[axis];
        ruler.near(ruler.position(x), ruler.radius, &self.nodes[axis])
    }
}
