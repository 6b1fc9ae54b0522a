//! Everything that defines an estimate, checked.

use std::sync::Arc;

use crate::data::Sample;
use crate::{FittedBandwidth, Kernel, Support, UnitKernel};

#[derive(Clone)]
pub(crate) struct Definition {
    /// Its rows of positive weight lie in the supports.
    pub(crate) sample: Arc<Sample>,
    pub(crate) kernel: UnitKernel,
    pub(crate) bandwidth: FittedBandwidth,
    /// Each row's multiple of the bandwidth.
    pub(crate) factors: Option<Vec<f64>>,
    /// One for each column.
    pub(crate) supports: Vec<Support>,
    pub(crate) tolerance: f64,
}

impl Definition {
    /// Whether any column has a bound or a period.
    pub(crate) fn has_images(&self) -> bool {
        self.supports.iter().any(|support| support.has_images())
    }

    /// Whether the kernel is a product over the columns.
    pub(crate) fn is_product(&self) -> bool {
        *self.kernel.kernel() == Kernel::Gaussian && self.bandwidth.matrix().is_none()
    }

    /// `log k_s(0)`, for a factor of 1.
    pub(crate) fn log_peak(&self) -> f64 {
        self.kernel.log_peak() - self.bandwidth.metric.log_volume()
    }

    pub(crate) fn factor(&self, row: usize) -> f64 {
        self.factors.as_ref().map_or(1.0, |factors| factors[row])
    }

    /// The least and greatest factor of the rows of positive weight.
    pub(crate) fn factor_range(&self) -> (f64, f64) {
        let Some(factors) = &self.factors else { return (1.0, 1.0) };
        let factors = self.sample.counted_rows().map(|row| factors[row]);
        factors.fold((f64::MAX, 0.0), |(least, most), factor| (least.min(factor), most.max(factor)))
    }

    /// Whether a point lies in the supports.
    pub(crate) fn contains(&self, point: &[f64]) -> bool {
        self.supports.iter().zip(point).all(|(support, &x)| support.contains(x))
    }
}
