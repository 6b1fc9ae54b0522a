//! Everything that defines an estimate, checked.

use std::sync::Arc;

use crate::data::Sample;
use crate::{FittedBandwidth, Kernel, Place, Support, UnitKernel};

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
        self.kernel.log_peak() - self.bandwidth.metric.log_volume() - self.log_mass_on_sphere(1.0)
    }

    pub(crate) fn place(&self) -> Option<Place> {
        Place::of(&self.supports)
    }

    /// The log of the mass that a kernel with this factor has at chords up to the sphere's
    /// diameter, or 0 if there is no place.
    pub(crate) fn log_mass_on_sphere(&self, factor: f64) -> f64 {
        self.place().map_or(0.0, |place| {
            let width = factor * self.bandwidth.per_axis()[place.longitude];
            self.kernel.mass_in_disc(2.0 * place.sphere.radius() / width).ln()
        })
    }

    /// Whether an offset drawn from a row's kernel, in the data's units and for a factor of 1,
    /// leads to a point. On a sphere, it does not if it is longer than the diameter.
    pub(crate) fn admits(&self, row: usize, offset: &[f64]) -> bool {
        self.place().is_none_or(|place| {
            self.factor(row) * offset[place.longitude].hypot(offset[place.latitude])
                <= 2.0 * place.sphere.radius()
        })
    }

    /// Replaces an offset from a row, in the data's units and for a factor of 1, by the point that
    /// it leads to.
    pub(crate) fn displace(&self, row: usize, point: &mut [f64]) {
        let (centre, factor) = (self.sample.row(row), self.factor(row));
        let step = self.place().map(|place| {
            (place, place.columns().map(|at| std::mem::take(&mut point[at]) * factor))
        });
        for ((x, centre), support) in point.iter_mut().zip(centre).zip(&self.supports) {
            *x = support.fold((centre + *x * factor).clamp(f64::MIN, f64::MAX));
        }
        if let Some((place, step)) = step {
            place.step(point, step);
            point[place.longitude] = self.sample.own_longitude(place, point[place.longitude]);
        }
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
