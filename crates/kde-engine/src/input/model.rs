//! What every engine works from.

use std::ops::RangeInclusive;
use std::sync::Arc;

use fearless_simd::Level;

use crate::error::check_count;
use crate::input::coordinates::{Coordinates, Whitened};
use crate::parallel::Cache;
use crate::{Error, Metric, Result, Sources, UnitKernel};

/// On a grid, a value under this fraction of the largest has the same absolute error bound as a
/// value at that fraction. The far tails then cost little, and no picture or integral shows it.
pub const GRID_BACKGROUND: f64 = 1e-6;

/// The bandwidths within one model differ by at most a factor of 2, so `r^2` by a factor of 4.
pub(crate) const MOST_NARROWING: f64 = 4.0;

/// The definition of a sum `f(x) = sum_i w_i k_H(x - x_i)`, and the accuracy that is wanted.
///
/// [`KernelSum::new`](crate::KernelSum::new) checks that the parts agree. To change `sources`,
/// `kernel` or `metric`, make a new model, since other fields are derived from them.
pub struct Model {
    /// The rows `x_i`, and their weights `w_i`.
    pub sources: Arc<Sources>,
    /// The kernel `k`, with bandwidth 1.
    pub kernel: UnitKernel,
    /// The bandwidth matrix `H`.
    pub metric: Metric,
    /// For rows with narrower kernels of their own: the factor, from 1 to 4, that multiplies each
    /// row's squared distances. The kernel's peak stays as it is. The range is not checked, and the
    /// error bound needs it.
    pub narrowing: Option<Vec<f64>>,
    /// The relative error that is allowed.
    pub tolerance: f64,
    /// [`GRID_BACKGROUND`] by default. A caller that adds up several grids lowers it. It must be
    /// positive.
    pub grid_background: f64,
    /// `log k_H(0)`. The engines sum the profile, which is 1 at 0, and this turns a sum into a
    /// density.
    pub log_peak: f64,
    /// The vector instructions to use.
    pub level: Level,
    /// Bandwidths per unit of each of the engines' [`Coordinates`].
    pub(crate) scale: Vec<f64>,
    /// For each column, the size of the largest coordinate that [`Coordinates`] can work with.
    limits: Vec<f64>,
    whitened_rows: Cache<Option<Whitened>>,
}

impl Model {
    /// A model with one bandwidth for all rows, on the processor's best vector instructions.
    pub fn new(sources: Arc<Sources>, kernel: UnitKernel, metric: Metric, tolerance: f64) -> Self {
        let log_peak = kernel.log_peak() - metric.log_volume();
        // Past this, a difference from a row that matters might overflow.
        const LARGEST: f64 = 1e290;
        let limit = |stretch: f64| match metric.whitening() {
            // A double-double resolves `eps` of a bandwidth only up to `1 / eps` bandwidths from 0.
            Some(_) => (stretch * f64::EPSILON).recip().min(LARGEST),
            None => LARGEST,
        };
        let (scale, limits) =
            (metric.coordinate_scales(), metric.stretches().into_iter().map(limit).collect());
        let (level, whitened_rows) = (Level::new(), Cache::default());
        Self {
            sources,
            kernel,
            metric,
            narrowing: None,
            tolerance,
            grid_background: GRID_BACKGROUND,
            log_peak,
            level,
            scale,
            limits,
            whitened_rows,
        }
    }

    /// The tolerances that the engines can keep.
    pub const TOLERANCES: RangeInclusive<f64> = 1e-13..=0.1;

    /// Checks that the parts agree with one another, and are in range.
    pub(crate) fn check(&self) -> Result<()> {
        check_count("bandwidths", self.metric.per_axis().len(), self.sources.dimension())?;
        check_count("the kernel's dimensions", self.kernel.dimension(), self.sources.dimension())?;
        if let Some(narrowing) = &self.narrowing {
            check_count("narrowing factors", narrowing.len(), self.sources.len())?;
        }
        match Self::TOLERANCES.contains(&self.tolerance) {
            true => Ok(()),
            false => Err(Error::OutOfRange { what: "tolerance", value: self.tolerance }),
        }
    }

    pub(crate) fn dimension(&self) -> usize {
        self.scale.len()
    }

    /// Whether the engines' coordinates hold a query, in the data's units, well enough.
    pub(crate) fn can_represent(&self, point: &[f64]) -> bool {
        point.iter().zip(&self.limits).all(|(x, limit)| x.abs() < *limit)
    }

    /// The sample's rows in the engines' coordinates.
    pub(crate) fn rows(&self) -> Coordinates<'_> {
        let values = self.sources.values();
        self.coordinates(values, self.whitened_rows.get_or_build(|| self.whiten(values)))
    }

    pub(crate) fn whiten(&self, values: &[f64]) -> Option<Whitened> {
        self.metric.whitening().map(|matrix| Whitened::new(values, matrix, self.level))
    }

    /// Views points in the engines' coordinates, given what [`Self::whiten`] made of them.
    pub(crate) fn coordinates<'a>(
        &'a self,
        values: &'a [f64],
        whitened: &'a Option<Whitened>,
    ) -> Coordinates<'a> {
        Coordinates::new(values, whitened.as_ref(), &self.scale)
    }
}
