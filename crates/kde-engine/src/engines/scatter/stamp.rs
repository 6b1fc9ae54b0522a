//! The stamp engine: each row adds its kernel to the nodes in the box around it.
//!
//! It suits kernels that reach few nodes.
//!
//! # Error bound
//!
//! Terms are positive, and come from the same distances and profiles as in the tile engine. They
//! are added one at a time, for a relative error of at most `n eps / 2`. The Gaussian is cut off,
//! which adds an absolute error of its value there.

use fearless_simd::prelude::*;

use super::{Region, Ruler, add_regions};
use crate::engines::buckets::{self, Run};
use crate::engines::certify::{self, Bound};
use crate::engines::profile::{Formula, ProfileLoop, VectorProfile, group};
use crate::simd::{Four, Quad, dispatch};
use crate::{Grid, Kernel, Model};

/// The part of the tolerance for relative errors: half for the additions, and half for the terms.
const RELATIVE_FRACTION: f64 = 0.5;

/// The profiles of the kernels that a stamp [takes](takes_kernel), on the plane or the sphere.
pub(crate) const PROFILES: u8 = group::GAUSSIAN | group::SMOOTH_COMPACT | group::ROUGH_COMPACT;

/// Whether this is the Gaussian or a built-in compact kernel.
pub(crate) fn takes_kernel(kernel: &Kernel) -> bool {
    *kernel == Kernel::Gaussian || (kernel.is_compact() && !matches!(kernel, Kernel::Custom(_)))
}

/// What the model lacks for this engine, if anything.
pub(crate) fn needs(model: &Model) -> Option<&'static str> {
    if !takes_kernel(model.kernel.kernel()) {
        Some("the Gaussian or a built-in compact kernel")
    } else if model.sources.len() as f64 * f64::EPSILON > RELATIVE_FRACTION * model.tolerance {
        Some("a looser tolerance for this many rows")
    } else {
        super::needs(model)
    }
}

/// The grid's axes, if this engine can work on it.
pub(crate) fn rulers(model: &Model, grid: &Grid) -> Option<Vec<Ruler>> {
    /// For 1 to 3 dimensions, the least width of a cell of rows, in steps. Each cell has a region
    /// to set up and add, however narrow the kernel is.
    const LEAST_CELL: [f64; 3] = [256.0, 32.0, 12.0];

    let reach = if model.kernel.kernel().is_compact() { 1.0 } else { gaussian_reach(model) };
    Ruler::all(model, grid, reach, |_, radius| {
        f64::max(2.0 * radius, LEAST_CELL[model.dimension() - 1])
    })
}

/// The Gaussian's value where it is cut off. This absolute error fits the grid's bound whenever the
/// grid's largest sum is over a thousandth of one row's peak.
pub(crate) fn cut_off(model: &Model) -> f64 {
    1e-3 * model.grid_background * model.tolerance / model.sources.len() as f64
}

/// The distance, in bandwidths, at which the Gaussian falls to its [`cut_off`].
pub(crate) fn gaussian_reach(model: &Model) -> f64 {
    (-2.0 * cut_off(model).ln()).sqrt()
}

/// The sum at each node, or NaN where it cannot be certified.
pub(crate) fn sums(model: &Model, grid: &Grid, rulers: &[Ruler]) -> Vec<f64> {
    let profile = VectorProfile::new(model);
    let mut sums = add_regions(model, rulers, |region, runs| {
        dispatch!(model.level, simd => Stamp::new(model, grid, rulers, region).fill(simd, &profile, runs))
    })
    .into_flattened();
    let is_compact = model.kernel.kernel().is_compact();
    if is_compact && sums.iter().all(|&sum| sum == 0.0) {
        return sums;
    }
    // A compact kernel is off only by the weights that were raised to `2^-880`, or 1e-265.
    let absolute = if is_compact { 1e-250 } else { cut_off(model) };
    certify::uniformly(
        model,
        Bound::OnGrid,
        &mut sums,
        RELATIVE_FRACTION * model.tolerance,
        absolute,
    );
    sums
}

/// One region's layout. Missing axes come first, with one node at no distance from any row.
struct Stamp<'a> {
    model: &'a Model,
    rulers: &'a [Ruler],
    region: &'a Region,
    /// The nodes' coordinates on each axis. The last is padded with infinitely far ones.
    axes: [Vec<f64>; 3],
    /// The planes, lines and fours of columns that each row takes.
    window: [usize; 3],
}

impl<'a> Stamp<'a> {
    fn new(model: &'a Model, grid: &Grid, rulers: &'a [Ruler], region: &'a Region) -> Self {
        let (mut axes, mut window) = (std::array::from_fn(|_| vec![0.0]), [1; 3]);
        for ((axis, ruler), at) in grid.axes().iter().zip(rulers).zip(3 - rulers.len()..) {
            axes[at] = region.nodes[at].clone().map(|node| axis.node(node)).collect();
            window[at] = ruler.window().min(region.nodes[at].len());
        }
        let columns = region.nodes[2].len().next_multiple_of(4);
        axes[2].resize(columns, f64::INFINITY);
        window[2] = (window[2] + 3).div_ceil(4).min(columns / 4);
        Self { model, rulers, region, axes, window }
    }

    #[inline(always)]
    fn fill<S: Simd>(&self, simd: S, profile: &VectorProfile, runs: &[Run]) -> Vec<[f64; 1]> {
        let ([planes, lines, fours], columns) = (self.window, self.axes[2].as_chunks::<4>().0);
        let mut sums = vec![Four::default(); self.region.lines() * columns.len()];
        // For each four nodes of a window, their squared distances and their offset in `sums`.
        let mut squares = vec![Four::default(); planes * lines * fours];
        let offset = |at: usize| {
            (at / fours / lines * self.axes[1].len() + at / fours % lines) * columns.len()
                + at % fours
        };
        let offsets = Vec::from_iter((0..planes * lines * fours).map(offset));

        for (x, &row) in buckets::points(runs, self.rulers.len()) {
            let [Some((z0, z, z_scale)), Some((y0, y, y_scale)), Some((x0, x, x_scale))] =
                [self.place(0, x), self.place(1, x), self.place(2, x)]
            else {
                continue;
            };
            let x0 = (x0 / 4).min(columns.len() - fours);
            let mut slots = squares.chunks_exact_mut(fours);
            for plane in &self.axes[0][z0..][..planes] {
                let dz = (plane - z) * z_scale;
                for (line, slots) in self.axes[1][y0..][..lines].iter().zip(&mut slots) {
                    let dy = Quad::splat(simd, (line - y) * y_scale);
                    let across = dy.mul_add(dy, dz * dz);
                    for (slot, nodes) in slots.iter_mut().zip(&columns[x0..]) {
                        let dx = (Quad::load_array_ref(simd, nodes) - x) * x_scale;
                        slot.0 = *dx.mul_add(dx, across);
                    }
                }
            }
            let sums = &mut sums[(z0 * self.axes[1].len() + y0) * columns.len() + x0..];
            let weight = self.model.sources.raised_weight(row as usize);
            profile
                .apply(simd, AddRow { simd, squares: &squares, offsets: &offsets, weight, sums });
        }
        let mut nodes = Vec::with_capacity(self.region.len());
        for line in sums.chunks(columns.len()) {
            nodes.extend((0..self.region.nodes[2].len()).map(|at| [line[at / 4].0[at % 4]]));
        }
        nodes
    }

    /// On one axis: the first node in the region that a row takes, its coordinate, and the scale.
    /// `None` if it reaches no node.
    #[inline(always)]
    fn place(&self, at: usize, row: &[f64]) -> Option<(usize, f64, f64)> {
        let Some(axis) = (at + row.len()).checked_sub(3) else { return Some((0, 0.0, 0.0)) };
        let (ruler, nodes) = (&self.rulers[axis], &self.region.nodes[at]);
        let near = Ruler::near(ruler.position(row[axis]), ruler.reach(), nodes);
        let last = if at == 2 { nodes.len() } else { nodes.len() - self.window[at] };
        let first = (near.start - nodes.start).min(last);
        (!near.is_empty()).then_some((first, row[axis], self.model.scale[axis]))
    }
}

/// Adds a row's weight times the profile, at some squared distances, to the sums at some offsets.
struct AddRow<'a, S> {
    simd: S,
    squares: &'a [Four],
    offsets: &'a [usize],
    weight: f64,
    sums: &'a mut [Four],
}

impl<S: Simd> ProfileLoop<Quad<S>> for AddRow<'_, S> {
    const PROFILES: u8 = PROFILES;

    #[inline(always)]
    fn run(self, ratio: impl Formula<Quad<S>>, _: impl Formula<Quad<S>>) {
        let at_peak = Quad::splat(self.simd, 0.0);
        for (squares, &offset) in self.squares.iter().zip(self.offsets) {
            self.sums[offset].add(ratio(squares.load(self.simd), at_peak) * self.weight);
        }
    }
}
