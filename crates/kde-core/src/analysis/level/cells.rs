//! The distribution of `f(X)` from a grid, in one or two dimensions.
//!
//! Counting whole cells as inside or outside a region would leave an error of the order of the
//! step. Instead, the densities in a cell are taken as spread evenly over a range that has their
//! true mean and variance. That cancels the error of second order as well.

use crate::numeric::accurate_sum;
use crate::{Grid, Kde, Kernel};

/// The grid has at least this many cells to the kernel's deviation, along each axis.
const CELLS_PER_DEVIATION: f64 = 4.0;

/// By dimension, a coarser grid is refined to this many cells, which take a few milliseconds.
const FEWEST_CELLS: [f64; 2] = [65_536.0, 262_144.0];

/// The same for an estimate with supports or factors, where each node is a sum of many terms.
const FEWEST_COMPOSED_CELLS: [f64; 2] = [65_536.0, 8192.0];

/// More cells would take over 100 MB, and longer than draws do.
const MOST_CELLS: f64 = 2_097_152.0;

/// With factors, a node costs what a draw does, and this many are twice the draws.
const MOST_ADAPTIVE_CELLS: f64 = 262_144.0;

/// In bandwidths. Under 1e-11 of a kernel's mass lies further out along an axis.
const GAUSSIAN_REACH: f64 = 7.0;
const EXPONENTIAL_REACH: f64 = 26.0;

/// The most that the cells' mean densities may differ in total from the densities at their centres,
/// as a fraction of the mass. For a lone row, the error in a probability is up to 0.6 times that
/// fraction.
const MOST_CURVATURE: f64 = 4e-4;

/// Densities here are multiples of the kernel's peak, so that units do not matter.
pub(super) struct Cells {
    log_peak: f64,
    ranges: Vec<Densities>,
    /// The largest density at a node.
    highest: f64,
    /// See [`MOST_CURVATURE`].
    curvature: f64,
}

/// The densities in one cell.
#[derive(Clone, Copy)]
struct Densities {
    low: f64,
    high: f64,
}

impl Cells {
    /// `None` where no grid of a fair size resolves the estimate.
    pub(super) fn new(kde: &Kde) -> Option<Self> {
        let is_plain = kde.geometry.euclidean().plain().is_some();
        let fewest = if is_plain { FEWEST_CELLS } else { FEWEST_COMPOSED_CELLS };
        let fewest = *fewest.get(kde.dimension() - 1)?;
        let most = if kde.factors().is_some() { MOST_ADAPTIVE_CELLS } else { MOST_CELLS };
        let spans = resolving_spans(kde)?;
        let mut count = spans.iter().map(|span| span.cells).product::<f64>().max(fewest);
        while count <= most {
            let cells = Self::on(kde, &centres(&spans, count)?);
            if cells.curvature < MOST_CURVATURE {
                return Some(cells);
            }
            // That difference falls as the square of the step. This aims at a quarter of what is
            // allowed.
            count *= (4.0 * cells.curvature / MOST_CURVATURE).powf(0.5 * spans.len() as f64);
        }
        None
    }

    fn on(kde: &Kde, grid: &Grid) -> Self {
        let log_peak = kde.log_kernel_peak();
        let densities = kde.geometry.euclidean().evaluate_grid(&grid.0, log_peak);
        let mut curvature = 0.0;
        let range = |(node, &density): (usize, &f64)| {
            let (mut mean, mut squared_slope, mut stride) = (density, 0.0, 1);
            for (axis, support) in grid.axes().iter().zip(kde.supports()).rev() {
                let (index, last) = (node / stride % axis.len(), axis.len() - 1);
                // Past a bound lies the mirror image, and past an open end next to nothing.
                let wrap = if support.is_periodic() { last * stride } else { 0 };
                let behind = densities[if index > 0 { node - stride } else { node + wrap }];
                let ahead = densities[if index < last { node + stride } else { node - wrap }];
                mean += (ahead - 2.0 * density + behind) / 24.0;
                squared_slope += ((ahead - behind) / 2.0).powi(2);
                stride *= axis.len();
            }
            curvature += f64::abs(mean - density);
            let half = f64::sqrt(squared_slope) / 2.0;
            Densities { low: mean - half, high: mean + half }
        };
        let ranges = densities.iter().enumerate().map(range).filter(|range| range.high > 0.0);
        let ranges = Vec::from_iter(ranges);
        let highest = densities.iter().copied().fold(0.0, f64::max);
        Self { log_peak, ranges, highest, curvature: curvature / densities.iter().sum::<f64>() }
    }

    /// The log of the highest level with at most this part of the mass below it.
    pub(super) fn log_quantile(&self, part: f64) -> f64 {
        let mut left = part * accurate_sum(self.ranges.iter().map(Densities::mass));
        let (mut low, mut high, mut open) = (0.0f64, self.highest, self.ranges.clone());
        // Each halving settles the cells that no level in the bracket cuts.
        while low.next_up() < high {
            let middle = low.midpoint(high);
            let below: f64 = open.iter().map(|range| range.mass_below(middle)).sum();
            *(if below <= left { &mut low } else { &mut high }) = middle;
            open.retain(|range| {
                left -= if range.high < low { range.mass() } else { 0.0 };
                range.high >= low && range.low < high
            });
        }
        low.ln() + self.log_peak
    }
}

/// Masses are in units of the cell's volume.
impl Densities {
    fn mass(&self) -> f64 {
        self.mass_below(f64::MAX)
    }

    fn mass_below(&self, level: f64) -> f64 {
        let (bottom, top) = (self.low.max(0.0), self.high.min(level));
        if level <= bottom {
            0.0
        } else if self.low == self.high {
            top
        } else {
            bottom.midpoint(top) * ((top - bottom) / (self.high - self.low))
        }
    }
}

/// A stretch of one axis, and the cells along it that resolve the kernel.
struct Extent {
    start: f64,
    end: f64,
    cells: f64,
}

/// The sides of a box that holds the estimate's mass.
fn resolving_spans(kde: &Kde) -> Option<Vec<Extent>> {
    let reach = match kde.kernel().kernel() {
        // These profiles may jump, so the density need not be nearly linear within a cell.
        Kernel::Uniform | Kernel::Custom(_) => return None,
        Kernel::Gaussian => GAUSSIAN_REACH,
        Kernel::Exponential if kde.dimension() == 1 => EXPONENTIAL_REACH,
        kernel => kernel.is_compact().then_some(1.0)?,
    };
    let definition = kde.definition();
    let (narrowest, widest) = definition.factor_range();
    let step = narrowest * kde.kernel().deviation() / CELLS_PER_DEVIATION;
    let span = |(column, stretch): (usize, f64)| {
        let (least, greatest) = definition.sample.range(column);
        let margin = reach * widest * kde.bandwidth().per_axis()[column];
        let support = kde.supports()[column];
        let (start, end) = match support.ends() {
            ends if support.is_periodic() => ends,
            (low, high) => (low.max(least - margin), high.min(greatest + margin)),
        };
        Extent { start, end, cells: ((end - start) * stretch / step).max(2.0) }
    };
    Some(kde.bandwidth().metric.stretches().into_iter().enumerate().map(span).collect())
}

/// The centres of about `count` cells that tile the box.
fn centres(spans: &[Extent], count: f64) -> Option<Grid> {
    let least: f64 = spans.iter().map(|span| span.cells).product();
    let refinement = (count / least).powf(1.0 / spans.len() as f64);
    let axes = spans.iter().map(|&Extent { start, end, cells }| {
        let cells = (cells * refinement).round();
        let half = (end - start) / cells / 2.0;
        (start + half, end - half, cells as usize)
    });
    Grid::new(axes).ok()
}
