//! What the kernel asks of the grid: how fine it is, and how far below a level it goes.

use kde_core::UnitKernel;

use crate::{Kde, Kernel};

/// By dimension. The crest of a Gaussian ridge passes within half a step of a node on each axis
/// across it, so the grid sees its height to 0.02%, 0.4% and 3%.
const STEPS_PER_DEVIATION: [f64; 3] = [32.0, 6.0, 3.0];

/// The step, in bandwidths, that resolves a single kernel.
pub(crate) fn fine_step(kernel: &UnitKernel) -> f64 {
    kernel.deviation() / STEPS_PER_DEVIATION[kernel.dimension() - 1]
}

/// The step, in bandwidths, for the region above a level.
///
/// It is the fine step, unless the level is far out in a heavy tail. Then the region holds a wide
/// ball around even the lightest row, the density changes slowly at its edge, and the smaller of
/// those two scales takes the place of the deviation.
pub(crate) fn step_at(kde: &Kde, level: f64) -> f64 {
    let kernel = kde.kernel();
    let lightest = kde.shares().filter(|&share| share > 0.0).fold(1.0, f64::min);
    let radius = reach(kernel, level - lightest.ln());
    let falloff = reach(kernel, level - lightest.ln() - 1.0) - radius;
    fine_step(kernel) * (falloff.min(radius / 2.0) / kernel.deviation()).max(1.0)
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
/// Cover the directions from a peak with cones of 60 degrees: 2, 6 or 20 of them. The rows in one
/// cone give at least their part of the peak's density, and a walk from the peak to the nearest of
/// them ends up no further from any, since no profile rises. So a path leads from the peak to a row
/// and never falls below that part. At a Gaussian peak the Laplacian is not positive, so some row
/// is within `sqrt(d)`, and `ln f + r^2 / 2` is convex, so the path to it falls by at most `d / 2`.
pub(crate) fn search_depth(kernel: &UnitKernel) -> f64 {
    const CONES: [f64; 3] = [2.0, 6.0, 20.0];
    /// The grid follows the path only to the nearest node.
    const SLACK: f64 = 0.25;

    let dimension = kernel.dimension();
    match kernel.kernel() {
        Kernel::Gaussian => dimension as f64 / 2.0 + SLACK,
        _ => CONES[dimension - 1].ln() + SLACK,
    }
}
