//! An upper bound on the density, from the distance to the box around the rows.

use std::borrow::Cow;

use super::{TableKde, fit};
use crate::{Kernel, Points, Result};

impl TableKde {
    /// For each point, a value that its log density does not exceed. It costs about as much as one
    /// kernel does, and is of use far from the rows. It is infinite for a point with a gap, and for
    /// a model with categories, bounds, periods, adaptive factors or a custom kernel.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth(1.0).fit_table(&[0.0, 1.0])?;
    /// let (bound, log) = (kde.log_density_bounds(&[9.0])?[0], kde.log_density(&[9.0])?[0]);
    /// assert!(log < bound && bound < log + 1.0);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn log_density_bounds<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        /// Takes off more than the rounding of a distance.
        const SHORTER: f64 = 1.0 - 1e-9;

        let (kde, width) = (self.numbers(), self.dimension());
        let values = points.into().checked_with_gaps(width)?;
        if self.kernels().next().is_some()
            || kde.definition().has_images()
            || kde.factors().is_some()
            || matches!(kde.kernel().kernel(), Kernel::Custom(_))
        {
            return Ok(vec![f64::INFINITY; values.len() / width]);
        }
        let mapped = match self.0.is_plain {
            true => Cow::Borrowed(&*values),
            false => fit::split(self.columns(), &values).0.into(),
        };
        let widths = kde.bandwidth().per_axis().iter().enumerate();
        let sides = Vec::from_iter(widths.map(|(at, width)| (kde.data().range(at), width.recip())));
        let (is_diagonal, log_peak) = (kde.bandwidth().matrix().is_none(), kde.log_kernel_peak());
        let bound = |(point, mapped): (&[f64], &[f64])| {
            if point.iter().any(|x| x.is_nan()) {
                return f64::INFINITY;
            }
            let gap = |(x, ((low, high), scale)): (&f64, &((f64, f64), f64))| {
                (low - x).max(x - high).max(0.0) * scale
            };
            let gaps = mapped.iter().zip(&sides).map(gap);
            // Under a matrix, a point is at least as far away as it is in any one column.
            let distance = match is_diagonal {
                true => gaps.map(|gap| gap * gap).sum::<f64>().sqrt(),
                false => gaps.fold(0.0, f64::max),
            };
            let log_jacobian = if self.0.is_plain { 0.0 } else { self.log_jacobian(point) };
            log_peak + kde.kernel().log_profile(SHORTER * distance.min(1e150)) + log_jacobian
        };
        Ok(values.chunks(width).zip(mapped.chunks(width)).map(bound).collect())
    }
}
