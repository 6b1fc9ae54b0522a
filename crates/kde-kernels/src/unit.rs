//! A kernel as a density.

use std::{fmt, sync::Arc};

use rand::Rng;

use crate::{
    Kernel, KernelError, Profile,
    built_in::Family,
    geometry::{draw_normal, log_ball_volume, norm},
    profile::Relative,
    quadrature::Quadrature,
    shells::Shells,
};

/// A kernel `k` with bandwidth 1, normalised in a given dimension by [`Kernel::in_dimension`].
///
/// With bandwidth `s` in `d` dimensions, the density at `y` is `k(y / s) / s^d`.
///
/// ```
/// use kde_kernels::Kernel;
///
/// let cauchy = Kernel::Cauchy.in_dimension(1)?;
/// assert_eq!(cauchy.value(&[1e200]), 0.0);
/// assert!((cauchy.log_value(&[1e200]) + 922.178767083).abs() < 1e-9);
/// # Ok::<(), kde_kernels::KernelError>(())
/// ```
#[derive(Clone)]
pub struct UnitKernel {
    kernel: Kernel,
    dimension: usize,
    log_peak: f64,
    deviation: f64,
    log_roughness: f64,
    law: Law,
}

#[derive(Clone)]
enum Law {
    BuiltIn(Family),
    Custom(Arc<Shells>),
}

impl UnitKernel {
    pub(crate) fn new(kernel: &Kernel, dimension: usize) -> Result<Self, KernelError> {
        if dimension == 0 {
            return Err(KernelError::ZeroDimension);
        }
        let law = match kernel {
            Kernel::Gaussian => Law::BuiltIn(Family::Gaussian),
            Kernel::Cauchy => Law::BuiltIn(Family::Cauchy),
            Kernel::Exponential => Law::BuiltIn(Family::Exponential),
            Kernel::Triangular => Law::BuiltIn(Family::Triangular),
            Kernel::Cosine => Law::BuiltIn(Family::Cosine),
            Kernel::Uniform => Law::BuiltIn(Family::Beta { power: 0 }),
            Kernel::Epanechnikov => Law::BuiltIn(Family::Beta { power: 1 }),
            Kernel::Biweight => Law::BuiltIn(Family::Beta { power: 2 }),
            Kernel::Triweight => Law::BuiltIn(Family::Beta { power: 3 }),
            Kernel::Custom(_) if dimension > Profile::MAX_DIMENSION => {
                return Err(KernelError::TooManyDimensions { dimension });
            }
            Kernel::Custom(profile) => {
                Law::Custom(Arc::new(Shells::new(&Relative::new(profile)?, dimension)?))
            }
        };
        let d = dimension as f64;
        let (log_peak, deviation, log_squared_mass) = match &law {
            Law::BuiltIn(family) => {
                (family.log_peak(d), family.deviation(d), family.log_squared_mass(d))
            }
            Law::Custom(shells) => {
                let (log_ball, deviation) =
                    (log_ball_volume(d), custom_deviation(shells, dimension)?);
                let squared = Shells::new(&shells.profile().squared(), dimension)?;
                (-shells.log_mass() - log_ball, deviation, squared.log_mass() + log_ball)
            }
        };
        let log_roughness = 2.0 * log_peak + log_squared_mass;
        Ok(Self { kernel: kernel.clone(), dimension, log_peak, deviation, log_roughness, law })
    }

    /// The kernel's shape.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The number of dimensions in which it integrates to 1.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// `log k(0)`, which is finite even where `k(0)` would overflow or underflow.
    pub fn log_peak(&self) -> f64 {
        self.log_peak
    }

    /// `log(k(r) / k(0))` at distance `r` from the centre: at most 0, and never NaN.
    ///
    /// It is minus infinity outside the support (see [`SUPPORT_SQUARED`](crate::SUPPORT_SQUARED)),
    /// and where `r` is infinite or NaN. The sign of `r` is ignored.
    #[inline]
    pub fn log_profile(&self, r: f64) -> f64 {
        match &self.law {
            _ if r.is_nan() => f64::NEG_INFINITY,
            Law::BuiltIn(family) => family.log_profile(r.abs(), self.dimension as f64),
            Law::Custom(shells) => shells.profile().log_height(r.abs()),
        }
    }

    /// `log k(point)`. Only the point's distance from the origin counts, so its number of
    /// coordinates is not checked.
    pub fn log_value(&self, point: &[f64]) -> f64 {
        self.log_peak + self.log_profile(norm(point.iter().copied()))
    }

    /// `k(point)`. In a far tail or a high dimension, prefer [`log_value`](Self::log_value).
    pub fn value(&self, point: &[f64]) -> f64 {
        self.log_value(point).exp()
    }

    /// The standard deviation along one axis, which converts a bandwidth between kernels.
    ///
    /// The Cauchy kernel has none, and gives that of the Gaussian whose marginal has the same
    /// quartiles. A custom profile that has none gives that of the Gaussian with the same median
    /// radius.
    pub fn deviation(&self) -> f64 {
        self.deviation
    }

    /// `log R(k)`, where the roughness `R(k)` is the integral of `k^2`.
    ///
    /// From `n` rows at bandwidth `s`, an estimate `f` has a variance of about `f R(k) / (n s^d)`.
    ///
    /// ```
    /// let kernel = kde_kernels::Kernel::Epanechnikov.in_dimension(1)?;
    /// assert!((kernel.log_roughness().exp() - 0.6).abs() < 1e-15);
    /// # Ok::<(), kde_kernels::KernelError>(())
    /// ```
    pub fn log_roughness(&self) -> f64 {
        self.log_roughness
    }

    /// The probability that the first two coordinates lie within `radius` of 0. The kernel must
    /// have at least two dimensions, and be compact, Gaussian or exponential.
    ///
    /// ```
    /// let kernel = kde_kernels::Kernel::Uniform.in_dimension(2)?;
    /// assert!((kernel.mass_in_disc(0.5) - 0.25).abs() < 1e-12);
    /// # Ok::<(), kde_kernels::KernelError>(())
    /// ```
    pub fn mass_in_disc(&self, radius: f64) -> f64 {
        const PIECES: u32 = 16;

        let d = self.dimension as f64;
        // Under 1e-19 of an exponential kernel's mass lies further out.
        let reach = if self.kernel.is_compact() { 1.0 } else { 50.0 + 4.0 * d };
        if self.kernel == Kernel::Gaussian {
            return -(-0.5 * radius * radius).exp_m1();
        } else if radius >= reach {
            return 1.0;
        }
        // Area in the plane is uniform in the squared distance, so taking `radius^2` from that
        // keeps volumes. The mass outside is thus that of `k(sqrt(s^2 + radius^2))` over all space.
        let log_unit = self.log_peak + log_ball_volume(d) + d.ln();
        let shell = |s: f64| {
            (log_unit + (d - 1.0) * s.ln() + self.log_profile(s.hypot(radius).min(reach))).exp()
        };
        let length = (reach * reach - radius * radius).sqrt() / f64::from(PIECES);
        let mut quadrature = Quadrature::with_budget(usize::MAX);
        let pieces = (0..PIECES).map(|piece| f64::from(piece) * length);
        1.0 - pieces
            .filter_map(|from| quadrature.integrate(shell, from, from + length, 1e-15))
            .sum::<f64>()
    }

    /// Draws one point from the kernel, exactly, in time proportional to the dimension.
    ///
    /// `out` should have [`dimension`](Self::dimension) entries. A shorter slice gets the first
    /// coordinates, and a longer one is padded with zeros.
    ///
    /// ```
    /// use rand::SeedableRng;
    ///
    /// let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
    /// let mut point = [0.0; 3];
    /// let kernel = kde_kernels::Kernel::Biweight.in_dimension(3)?;
    /// kernel.sample_into(&mut rng, &mut point);
    /// assert!(kernel.value(&point) > 0.0);
    /// # Ok::<(), kde_kernels::KernelError>(())
    /// ```
    pub fn sample_into<R: Rng + ?Sized>(&self, rng: &mut R, out: &mut [f64]) {
        let length = draw_normal(rng, self.dimension, out);
        let radius = match &self.law {
            Law::BuiltIn(family) => family.draw_radius(rng, self.dimension, length),
            Law::Custom(shells) => shells.draw_radius(rng),
        };
        for coordinate in out {
            *coordinate = *coordinate / length * radius;
        }
    }
}

impl fmt::Debug for UnitKernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("UnitKernel")
            .field("kernel", &self.kernel)
            .field("dimension", &self.dimension)
            .finish_non_exhaustive()
    }
}

/// `E[r^2] / d` is the profile's mass in `d + 2` dimensions over `d + 2` times its mass in `d`.
fn custom_deviation(shells: &Shells, dimension: usize) -> Result<f64, KernelError> {
    let higher = dimension + 2;
    match Shells::new(shells.profile(), higher) {
        Ok(moment) => {
            Ok((0.5 * (moment.log_mass() - shells.log_mass() - (higher as f64).ln())).exp())
        }
        Err(KernelError::InfiniteIntegral { .. }) => {
            let gaussian = Relative::new(&Profile::unbounded_log("gaussian", |r| -0.5 * r * r))?;
            Ok(shells.median_radius() / Shells::new(&gaussian, dimension)?.median_radius())
        }
        Err(error) => Err(error),
    }
}
