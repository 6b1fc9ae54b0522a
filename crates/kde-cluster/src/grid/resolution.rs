//! How fine the grid must be, and down to what density it must extend.

use kde_core::UnitKernel;

use crate::{Kde, Kernel, Result, height, rows};

/// By dimension. The crest of a Gaussian ridge passes within half a step of a node on each axis
/// across it, so the grid sees its height to 0.02%, 0.4% and 3%.
const STEPS_PER_DEVIATION: [f64; 3] = [32.0, 6.0, 3.0];

/// A row counts as isolated if the density at it is under this many times that of one row alone, so
/// that all other rows together add less than half a row.
const ISOLATED: f64 = 1.5;

/// An isolated row takes up to 4000 nodes. If there are more such rows than this, as in a heavy
/// tail, the grid leaves them all out.
const MOST_ISOLATED_ROWS: usize = 128;

/// The step of a grid, and the heights down to which it extends.
pub(crate) struct Extent {
    /// In bandwidths.
    pub(crate) step: f64,
    /// The grid grows from the rows that are at least this high.
    pub(crate) least_seed: f64,
    /// It covers everything connected to them that is at least this high.
    pub(crate) level: f64,
    /// Within the rows' bounding box it goes on down to this height, where the tree ends.
    pub(crate) cutoff: f64,
}

impl Extent {
    /// The extent for a cut that keeps peaks: down to the noise height.
    pub(crate) fn of_peaks(kde: &Kde, row_heights: &[f64]) -> Self {
        let (cutoff, isolated) = (height::noise(kde), isolated_height(kde));
        let heights = rows::counted(kde).map(|row| row_heights[row]);
        let are_many =
            heights.clone().filter(|&height| height < isolated).nth(MOST_ISOLATED_ROWS).is_some();
        // If every row is isolated, none is left out.
        let are_skipped = are_many && heights.into_iter().any(|height| height >= isolated);
        let least_seed = if are_skipped { isolated } else { cutoff };
        Self { step: peak_step(kde), least_seed, level: cutoff, cutoff }
    }

    /// An estimate of the number of nodes in [the peaks' grid](Self::of_peaks). The mean of `1 / f`
    /// over the rows estimates the volume that they fill.
    pub(crate) fn nodes_for_peaks(kde: &Kde, draw: rows::Draw) -> Result<f64> {
        const PROBES: usize = 4096;

        let drawn = draw(kde, PROBES);
        let isolated = isolated_height(kde);
        let probes = height::of_rows(kde, &drawn.rows)?.into_iter().zip(drawn.weights);
        let volume: f64 = probes
            .filter(|&(height, _)| height >= isolated)
            .map(|(height, weight)| weight * (-height).exp())
            .sum();
        let log_cell = kde.kernel().log_peak() + kde.dimension() as f64 * peak_step(kde).ln();
        Ok(volume * (-log_cell).exp())
    }

    /// An estimate of the number of that grid's nodes that one wide kernel covers.
    pub(crate) fn nodes_for_wide_kernel(kde: &Kde) -> f64 {
        /// It falls to the noise height two standard deviations out on each side.
        const DEVIATIONS: f64 = 4.0;

        let width = DEVIATIONS * kde.kernel().deviation() * height::wide_factor(kde);
        (width / peak_step(kde)).powi(kde.dimension() as i32)
    }

    /// The extent that finds every component above a level, even one that holds no row.
    pub(crate) fn above(kde: &Kde, level: f64) -> Self {
        let cutoff = level - search_depth(kde);
        Self { step: step_at(kde, level), least_seed: cutoff, level, cutoff }
    }

    /// The extent for a cut at a level: down to the noise height, or further if the level needs it.
    /// Where bandwidths differ widely, low densities would take most of the nodes, so it stops at
    /// the level.
    pub(crate) fn of_level(kde: &Kde, row_heights: &[f64], level: f64) -> Self {
        let usual = Self { step: fine_step(kde), ..Self::of_peaks(kde, row_heights) };
        let deeper = Self::above(kde, level);
        if usual.covers(&deeper) && !height::widths_differ(kde) { usual } else { deeper }
    }

    /// Whether this covers [the peaks](Self::of_peaks) on the same nodes. A finer grid would move
    /// the basins' borders, so that labels would depend on the cuts that came before.
    pub(crate) fn covers_peaks(&self, kde: &Kde, row_heights: &[f64]) -> bool {
        let peaks = Self::of_peaks(kde, row_heights);
        self.covers(&peaks) && self.step >= peaks.step
    }

    /// Whether this covers all that another does, as finely.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.step <= other.step && self.least_seed <= other.least_seed && self.level <= other.level
    }
}

/// The height below which a row is [`ISOLATED`].
fn isolated_height(kde: &Kde) -> f64 {
    height::one_row(kde) + ISOLATED.ln()
}

/// The step that resolves the narrowest kernel.
fn fine_step(kde: &Kde) -> f64 {
    height::factor_quantile(kde, 0.0) * kde.kernel().deviation()
        / STEPS_PER_DEVIATION[kde.dimension() - 1]
}

/// The step that tells peaks apart, which is the fine step unless bandwidths differ.
///
/// Then the grid spans the wide kernels, and at the fine step its size would grow as the `d`th
/// power of their ratio to the narrowest. So it follows the median kernel, as long as the narrowest
/// keeps enough nodes to show its peak.
fn peak_step(kde: &Kde) -> f64 {
    /// Two Gaussians need over two deviations between them to have two peaks, and so three steps.
    const LEAST_STEPS_PER_DEVIATION: f64 = 1.5;

    let ratio = height::factor_quantile(kde, 0.5) / height::factor_quantile(kde, 0.0);
    fine_step(kde) * ratio.min(STEPS_PER_DEVIATION[kde.dimension() - 1] / LEAST_STEPS_PER_DEVIATION)
}

/// The step for the region above a level.
///
/// It is the fine step, unless the level is far out in a heavy tail. Then the region holds a wide
/// ball around even the lowest kernel, and the density changes slowly at its edge. The kernel's
/// standard deviation is replaced by the smaller of half that ball's radius and the distance over
/// which the kernel falls by a factor of `e` there.
fn step_at(kde: &Kde, level: f64) -> f64 {
    let kernel = kde.kernel();
    let lightest = rows::counted(kde).map(|row| kde.data().weight(row)).fold(1.0, f64::min);
    let lowest = lightest.ln() - kde.dimension() as f64 * height::factor_quantile(kde, 1.0).ln();
    let radius = reach(kernel, level - lowest);
    let decay = reach(kernel, level - lowest - 1.0) - radius;
    fine_step(kde) * (decay.min(radius / 2.0) / kernel.deviation()).max(1.0)
}

/// The radius at which one kernel falls to this height.
fn reach(kernel: &UnitKernel, height: f64) -> f64 {
    /// Keeps the reciprocal of any step within the range of a bandwidth.
    const LOG_RADIUS_LIMIT: f64 = 680.0;

    let (mut inside, mut outside) = (-LOG_RADIUS_LIMIT, LOG_RADIUS_LIMIT);
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = inside.midpoint(outside);
        *(if kernel.log_profile(middle.exp()) >= height { &mut inside } else { &mut outside }) =
            middle;
    }
    inside.exp()
}

/// How far below a level a search from the rows must go to find every component above it.
///
/// Cover the directions from a peak with cones of 60 degrees: 2, 6 or 20 of them, by dimension.
/// With `c` cones, the rows in one of them give at least `1 / c` of the peak's density. The nearest
/// of those rows is no further from any other than the peak is, and no kernel profile rises with
/// distance. So a path leads from the peak to a row and falls by at most `ln c`.
///
/// The Gaussian has a better bound. At a peak the Laplacian is not positive, so some row is within
/// `sqrt(d)`. Since `ln f + r^2 / 2` is convex, the path to it falls by at most `d / 2`.
fn search_depth(kde: &Kde) -> f64 {
    const CONES: [f64; 3] = [2.0, 6.0, 20.0];
    /// The grid follows the path only to the nearest node.
    const SLACK: f64 = 0.25;

    let dimension = kde.dimension();
    match kde.kernel().kernel() {
        Kernel::Gaussian if kde.factors().is_none() => dimension as f64 / 2.0 + SLACK,
        _ => CONES[dimension - 1].ln() + SLACK,
    }
}
