//! The separable form of a Gaussian estimate with supports.
//!
//! The Gaussian is a product over the columns, so a row's sum over all images is the product of its
//! sums over each column's images. The work then grows with the sum of the columns' numbers of
//! images, and not with their product. The engine's [`Separable`] does this in one pass over all
//! rows for each point.

use kde_engine::{Separable, SeparableSum, parallel};

use super::{Call, Definition, Estimate, LogGradients};
use crate::Support;

/// A Gaussian whose standard deviation is this many widths of its support is flat to 1e-19 once it
/// is folded. So a wider one can be narrowed to that.
pub(crate) const FLAT_WIDTHS: f64 = 3.0;

/// Points are shared out in pieces that visit about this many values: a millisecond's work.
const PIECE_VALUES: usize = 1 << 18;

impl Estimate {
    /// The log densities at wrapped points.
    pub(super) fn separable_logs(&self, call: Call) -> Vec<f64> {
        self.folded_sums(call, |sum| sum.log)
    }

    pub(super) fn separable_gradients(&self, points: &[f64]) -> LogGradients {
        let sums = self.folded_sums(Call::at(points), |sum| sum);
        let logs = sums.iter().map(|sum| sum.log).collect();
        let sharpness = Some(sums.iter().map(|sum| sum.sharpness).collect());
        let gradients = sums.into_iter().flat_map(|sum| sum.gradient).collect();
        LogGradients { logs, gradients, sharpness }
    }

    fn folded_sums<T: Send>(&self, call: Call, keep: impl Fn(SeparableSum) -> T + Sync) -> Vec<T> {
        /// A point's own work is like that of this many rows.
        const POINT_ROWS: usize = 64;

        let (whole, dimension) = (&self.definition, self.dimension());
        let (separable, columns) = self.separable.get_or_build(|| {
            let deviation = |column, factor| deviation(whole, column, factor);
            (
                Separable::new(&whole.sample, |row| whole.factor(row), deviation),
                AxisImages::all(whole),
            )
        });
        let sum = |query: usize| match &call.points[query * dimension..][..dimension] {
            point if whole.contains(point) => {
                let images = columns.iter().zip(point).map(|(column, &x)| column.images(x));
                separable.sum(&Vec::from_iter(images), call.left_out(query))
            }
            _ => SeparableSum {
                log: f64::NEG_INFINITY,
                sharpness: 0.0,
                gradient: vec![0.0; dimension],
            },
        };
        let size = PIECE_VALUES.div_ceil((whole.sample.len() + POINT_ROWS) * dimension);
        let pieces = parallel::spans(call.points.len() / dimension, size);
        let sums = parallel::map(pieces.len() > 1, pieces, |queries| {
            Vec::from_iter(queries.map(sum).map(&keep))
        });
        sums.into_iter().flatten().collect()
    }
}

/// Lists the images of a coordinate along one column.
pub(super) struct AxisImages {
    support: Support,
    /// The distance at which the widest kernel becomes negligible.
    reach: f64,
}

impl AxisImages {
    pub(super) fn all(whole: &Definition) -> Vec<Self> {
        /// The cut-off is this much stricter than the tolerance. That covers all the images past
        /// the first one left out, and their steeper gradients.
        const MARGIN: f64 = 1000.0;
        let deviations =
            (2.0 * (MARGIN * whole.supports.len() as f64 / whole.tolerance).ln()).sqrt();
        let widest = whole.factor_range().1;
        let column =
            |(at, &support)| Self { support, reach: deviations * deviation(whole, at, widest) };
        whole.supports.iter().enumerate().map(column).collect()
    }

    /// A coordinate and its images that can matter, each with its derivative by the coordinate.
    pub(super) fn images(&self, x: f64) -> Vec<(f64, f64)> {
        let (support, (low, high)) = (self.support, self.support.ends());
        // Relative to the coordinate's own term, an image's term is largest for a row at the end of
        // the support nearest to that image.
        let matters = |copy: i32| {
            let end = if copy < 0 { low } else { high };
            let [far, own] = [support.image(x, copy), x].map(|x| (x - end).abs() / self.reach);
            (far - own) * (far + own) <= 1.0
        };
        let image = |copy| (support.image(x, copy), if support.mirrors(copy) { -1.0 } else { 1.0 });
        support.copies(matters).map(image).collect()
    }
}

/// A kernel's standard deviation along a column, narrowed to [`FLAT_WIDTHS`].
fn deviation(whole: &Definition, column: usize, factor: f64) -> f64 {
    let flat = FLAT_WIDTHS * whole.supports[column].width();
    (factor * whole.bandwidth.per_axis()[column]).min(flat)
}
