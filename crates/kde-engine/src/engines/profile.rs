//! The kernel's profile on vectors, as a ratio to its value at a reference distance.
//!
//! Far from the data every term underflows, but its ratio to a term at about the same distance does
//! not. So each query keeps a [`Reference`], and its sum is relative to the profile there. This is
//! the shift of the log-sum-exp trick, for any kernel.

use std::f64::consts::{FRAC_PI_2, LOG2_E};

use fearless_simd::prelude::*;
use kde_kernels::SUPPORT_SQUARED;

use crate::simd::{Exp2, LEAST_EXPONENT, Numbers, polynomial};
use crate::{Kernel, Model, UnitKernel};

/// The part of the tolerance that the polynomial for `exp` may use.
const EXP_FRACTION: f64 = 1.0 / 8.0;

/// The part of it that a mixture may lose by leaving out its narrow terms.
const NEGLECT_FRACTION: f64 = 1.0 / 32.0;

/// An upper bound is capped at 2 to this power, short of overflow.
const GREATEST_EXPONENT: f64 = 1000.0;

/// `cos(pi r / 2) / (1 - r^2)` as a series in `r^2`; the first term left out is 3e-18. The zero at
/// the edge is factored out, so the error stays relative there.
const COSINE_SERIES: [f64; 11] = {
    let mut series = [1.0; 11];
    let (mut term, mut power) = (1.0, 1);
    while power < series.len() {
        term *= -FRAC_PI_2 * FRAC_PI_2 / (2 * power * (2 * power - 1)) as f64;
        series[power] = series[power - 1] + term;
        power += 1;
    }
    series
};

/// `2^-899`, just above the least ratio that `exp` returns here. In a gradient a lower ratio must
/// count as 0, since it may be multiplied by a vast offset.
const LEAST_RATIO: f64 = f64::from_bits((1023 - 899) << 52);

/// `(pi / 2) sin(pi r / 2) / r` as a series in `r^2`; the first term left out is 3e-18.
const SINE_SERIES: [f64; 11] = {
    let (mut series, mut power) = ([FRAC_PI_2 * FRAC_PI_2; 11], 1);
    while power < series.len() {
        series[power] *= -series[power - 1] / (2 * power * (2 * power + 1)) as f64;
        power += 1;
    }
    series
};

/// The distance that a query's ratios are relative to.
#[derive(Clone, Copy)]
pub(crate) struct Reference {
    /// The distance, in the form that is cheapest for [`VectorProfile::apply`].
    pub(crate) key: f64,
    pub(crate) log_profile: f64,
}

/// Groups of profiles, as the bits of [`ProfileLoop::PROFILES`].
pub(crate) mod group {
    pub(crate) const GAUSSIAN: u8 = 1;
    /// The Epanechnikov, biweight, triweight and cosine kernels.
    pub(crate) const SMOOTH_COMPACT: u8 = 2;
    /// The uniform and triangular kernels.
    pub(crate) const ROUGH_COMPACT: u8 = 4;
    pub(crate) const CAUCHY: u8 = 8;
    /// The Gaussian mixtures that stand for a part of the Cauchy kernel.
    pub(crate) const MIXTURE: u8 = 16;
    /// The exponential kernel, and custom ones.
    pub(crate) const OTHER: u8 = 32;
}

/// A loop over values of the profile. It is compiled once for each profile, with the formula
/// inlined.
///
/// These copies are much of the crate's build time, so a loop says which of them it can meet.
pub(crate) trait ProfileLoop<V> {
    /// The [groups](group) of profiles that the loop is compiled for.
    const PROFILES: u8 = u8::MAX;

    /// The one polynomial for `exp` that the loop uses, or `None` to follow the tolerance.
    const EXP2: Option<Exp2> = None;

    /// Whether the ratios serve as upper bounds. `r` may then be any amount nearer than the
    /// reference: what would overflow comes out as at least `2^1000`.
    const BOUNDS: bool = false;

    /// Runs the loop. `ratio` maps `r^2` and a reference's key to the ratio. For a differentiable
    /// profile `p`, `derivative` maps `r^2` and that ratio to `-2 dp / d(r^2)`, on the same scale.
    fn run(self, ratio: impl Formula<V>, derivative: impl Formula<V>);
}

/// A function of two vectors.
pub(crate) trait Formula<V>: Fn(V, V) -> V {}

impl<V, F: Fn(V, V) -> V> Formula<V> for F {}

/// `weight * exp(-r^2 / (2 variance))`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GaussianTerm {
    pub(crate) weight: f64,
    pub(crate) variance: f64,
}

/// The `p` of a kernel whose profile is `(1 - r^2)^p`.
pub(crate) fn polynomial_power(kernel: &Kernel) -> Option<usize> {
    let by_power = [Kernel::Uniform, Kernel::Epanechnikov, Kernel::Biweight, Kernel::Triweight];
    by_power.iter().position(|polynomial| polynomial == kernel)
}

/// A [`GaussianTerm`] as `weight * 2^(rate * r^2)`.
struct MixtureTerm {
    weight: f64,
    rate: f64,
    /// The `r^2` past which it is negligible beside the mixture's widest term.
    until: f64,
}

enum Shape {
    Gaussian,
    Exponential,
    /// `(1 + r^2)^(-halves / 2)`.
    Cauchy {
        halves: usize,
    },
    Uniform,
    Triangular,
    Epanechnikov,
    Biweight,
    Triweight,
    Cosine,
    /// A part of the profile, at most 1.
    Mixture(Vec<MixtureTerm>),
    /// Evaluated one value at a time.
    Custom,
}

/// A kernel's profile, ready to be evaluated on vectors to a given tolerance.
pub(crate) struct VectorProfile<'a> {
    kernel: &'a UnitKernel,
    shape: Shape,
    exp2: Exp2,
    /// The relative error allowed in a sum of these values.
    pub(crate) tolerance: f64,
}

impl<'a> VectorProfile<'a> {
    pub(crate) fn new(model: &'a Model) -> Self {
        Self::of_kernel(&model.kernel, model.tolerance)
    }

    pub(crate) fn of_kernel(kernel: &'a UnitKernel, tolerance: f64) -> Self {
        let shape = match kernel.kernel() {
            Kernel::Gaussian => Shape::Gaussian,
            Kernel::Exponential => Shape::Exponential,
            Kernel::Cauchy => Shape::Cauchy { halves: kernel.dimension() + 1 },
            Kernel::Uniform => Shape::Uniform,
            Kernel::Triangular => Shape::Triangular,
            Kernel::Epanechnikov => Shape::Epanechnikov,
            Kernel::Biweight => Shape::Biweight,
            Kernel::Triweight => Shape::Triweight,
            Kernel::Cosine => Shape::Cosine,
            _ => Shape::Custom,
        };
        Self::with_shape(kernel, shape, tolerance)
    }

    /// Some Gaussians, from narrow to wide, in place of the model's profile. They must not exceed
    /// it.
    pub(crate) fn mixture(model: &'a Model, terms: &[GaussianTerm], tolerance: f64) -> Self {
        let widest = terms[terms.len() - 1];
        let negligible = NEGLECT_FRACTION * tolerance / terms.len() as f64 * widest.weight;
        let term = |&GaussianTerm { weight, variance }: &GaussianTerm| {
            let gap = 0.5 / variance - 0.5 / widest.variance;
            MixtureTerm {
                weight,
                rate: -0.5 * LOG2_E / variance,
                until: (weight / negligible).ln() / gap,
            }
        };
        Self::with_shape(&model.kernel, Shape::Mixture(terms.iter().map(term).collect()), tolerance)
    }

    fn with_shape(kernel: &'a UnitKernel, shape: Shape, tolerance: f64) -> Self {
        Self { kernel, shape, exp2: Exp2::within(EXP_FRACTION * tolerance), tolerance }
    }

    /// The largest slope of the log profile as a function of `r^2`.
    pub(crate) fn log_slope(&self) -> f64 {
        match self.shape {
            Shape::Gaussian => 0.5,
            Shape::Cauchy { halves } => halves as f64 / 2.0,
            _ => f64::INFINITY,
        }
    }

    pub(crate) fn reference(&self, r_squared: f64) -> Reference {
        let r_squared = r_squared.max(0.0);
        let log_profile = || self.kernel.log_profile(r_squared.sqrt()).max(f64::MIN);
        let (key, log_profile) = match self.shape {
            Shape::Gaussian => (r_squared, -0.5 * r_squared),
            Shape::Exponential => (r_squared.sqrt(), log_profile()),
            Shape::Cauchy { .. } => (1.0 + r_squared, log_profile()),
            Shape::Custom => (log_profile(), log_profile()),
            // A built-in compact profile is 0 or above 1e-50, and a mixture adds to a sum that is
            // far from underflow, so they need no reference.
            _ => (0.0, 0.0),
        };
        Reference { key, log_profile }
    }

    /// A reference where the profile has this height, which is from 1e-200 to 1.
    pub(crate) fn reference_at_height(&self, height: f64) -> Reference {
        let log_profile = height.ln();
        let key = match self.shape {
            Shape::Gaussian => -2.0 * log_profile,
            Shape::Exponential => -log_profile,
            Shape::Cauchy { halves } => (-2.0 * log_profile / halves as f64).exp(),
            Shape::Custom => log_profile,
            _ => return self.reference(0.0),
        };
        Reference { key, log_profile }
    }

    /// Whether [`Self::square_at`] can turn a height of the profile into a distance.
    pub(crate) fn has_inverse(&self) -> bool {
        !matches!(self.shape, Shape::Custom | Shape::Mixture(_))
    }

    /// The log of the profile at `r^2`.
    #[inline(always)]
    pub(crate) fn log_at(&self, r_squared: f64) -> f64 {
        match self.shape {
            Shape::Gaussian => -0.5 * r_squared,
            _ => self.kernel.log_profile(r_squared.sqrt()),
        }
    }

    /// An `r^2` past which the log of a profile that [has an inverse](Self::has_inverse) is at
    /// most `log`.
    #[inline(always)]
    pub(crate) fn square_at(&self, log: f64) -> f64 {
        match self.shape {
            Shape::Gaussian => -2.0 * log,
            Shape::Exponential => -log * log.abs(),
            Shape::Cauchy { halves } => (-2.0 * log / halves as f64).exp_m1(),
            _ => SUPPORT_SQUARED,
        }
    }

    /// Whether ratios depend on the reference.
    pub(crate) fn uses_references(&self) -> bool {
        matches!(
            self.shape,
            Shape::Gaussian | Shape::Exponential | Shape::Cauchy { .. } | Shape::Custom
        )
    }

    /// Runs a loop with this kernel's formulas: see [`ProfileLoop::run`].
    #[inline(always)]
    #[rustfmt::skip]
    pub(crate) fn apply<S: Simd, V: Numbers<S>, W: ProfileLoop<V>>(&self, simd: S, work: W) {
        use group::*;
        let (zero, one) = (V::splat(simd, 0.0), V::splat(simd, 1.0));
        // Macros, to compile each formula into a loop of its own.
        macro_rules! with {
            ($group:ident, |$r2:ident, $reference:pat_param| $ratio:expr) => { with!($group, |$r2, $reference| $ratio, |_, _| zero) };
            ($group:ident, |$r2:ident, $reference:pat_param| $ratio:expr, |$square:pat_param, $value:pat_param| $derivative:expr) => {
                if const { W::PROFILES & $group != 0 } {
                    simd.vectorize(#[inline(always)] || work.run(
                        #[inline(always)] |$r2: V, $reference: V| $ratio,
                        #[inline(always)] |$square: V, $value: V| $derivative,
                    ))
                } else {
                    unreachable!("an engine runs only the kernels that it accepts")
                }
            };
        }
        macro_rules! with_exp2 {
            ($exp2:ident, $($formulas:tt)*) => {
                match self.exp2 {
                    _ if const { W::EXP2.is_some() } => { let $exp2 = self.exp2; with!($($formulas)*) }
                    Exp2::Degree3 => { let $exp2 = Exp2::Degree3; with!($($formulas)*) }
                    Exp2::Degree5 => { let $exp2 = Exp2::Degree5; with!($($formulas)*) }
                    Exp2::Degree7 => { let $exp2 = Exp2::Degree7; with!($($formulas)*) }
                    Exp2::Degree10 => { let $exp2 = Exp2::Degree10; with!($($formulas)*) }
                }
            };
        }
        match self.shape {
            Shape::Gaussian => with_exp2!(exp2, GAUSSIAN, |r2, reference| power::<S, V, W>(exp2, (reference - r2) * (0.5 * LOG2_E)), |_, ratio| (ratio - LEAST_RATIO).max(0.0)),
            Shape::Exponential => with_exp2!(exp2, OTHER, |r2, reference| power::<S, V, W>(exp2, (reference - r2.sqrt()) * LOG2_E)),
            Shape::Cauchy { halves } => with!(CAUCHY, |r2, reference| half_power(reference / (r2 + 1.0), halves), |r2, ratio| ratio * halves as f64 / (r2 + 1.0)),
            Shape::Uniform => with!(ROUGH_COMPACT, |r2, _| r2.simd_le(SUPPORT_SQUARED).select(one, zero)),
            Shape::Triangular => with!(ROUGH_COMPACT, |r2, _| (one - r2.sqrt()).max(zero)),
            Shape::Epanechnikov => with!(SMOOTH_COMPACT, |r2, _| (one - r2).max(zero), |r2, _| r2.simd_lt(1.0).select(one + one, zero)),
            Shape::Biweight => with!(SMOOTH_COMPACT, |r2, _| half_power((one - r2).max(zero), 4), |r2, _| (one - r2).max(zero) * 4.0),
            Shape::Triweight => with!(SMOOTH_COMPACT, |r2, _| half_power((one - r2).max(zero), 6), |r2, _| half_power((one - r2).max(zero), 4) * 6.0),
            Shape::Cosine => with!(SMOOTH_COMPACT, |r2, _| (one - r2.min(one)) * polynomial(r2.min(one), &COSINE_SERIES), |r2, _| r2.simd_lt(1.0).select(polynomial(r2, &SINE_SERIES), zero)),
            // For a gradient, the caller has already divided each term by its variance.
            Shape::Mixture(ref terms) => with!(MIXTURE, |r2, _| {
                let (mut sum, nearest) = (zero, r2.reduce_min());
                for term in terms.iter().filter(|term| nearest <= term.until) {
                    sum = power::<S, V, W>(self.exp2, r2 * term.rate).mul_add(term.weight, sum);
                }
                sum
            }, |_, ratio| (ratio - LEAST_RATIO).max(0.0)),
            Shape::Custom => with!(OTHER, |r2, reference| {
                let mut ratios = r2.sqrt();
                self.custom(ratios.as_mut_slice(), reference.as_slice());
                ratios
            }),
        }
    }

    /// Replaces distances by ratios.
    #[inline(never)]
    fn custom(&self, values: &mut [f64], references: &[f64]) {
        for (value, reference) in values.iter_mut().zip(references) {
            *value = (self.kernel.log_profile(*value) - reference).exp();
        }
    }
}

#[inline(always)]
fn power<S: Simd, V: Numbers<S>, W: ProfileLoop<V>>(exp2: Exp2, exponent: V) -> V {
    let exponent = exponent.max(LEAST_EXPONENT);
    W::EXP2.unwrap_or(exp2).of(if W::BOUNDS { exponent.min(GREATEST_EXPONENT) } else { exponent })
}

/// `x^(halves / 2)` for `halves >= 2`, by repeated squaring.
#[inline(always)]
fn half_power<S: Simd, V: Numbers<S>>(base: V, halves: usize) -> V {
    let (mut power, whole) = (base, halves / 2);
    for bit in (0..whole.ilog2()).rev() {
        power = if (whole >> bit) & 1 == 1 { power * power * base } else { power * power };
    }
    if halves % 2 == 1 { power * base.sqrt() } else { power }
}
