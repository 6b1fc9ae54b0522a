//! The kernel's profile in vector form, as a ratio to its value at an anchor.
//!
//! Far from the data every term underflows, but its ratio to a term of about the same distance does
//! not. Each query keeps such an [`Anchor`], and its sum is relative to the profile there.

use std::f64::consts::{FRAC_PI_2, LOG2_E};

use fearless_simd::prelude::*;
use kde_kernels::SUPPORT_SQUARED;

use super::EXP_SHARE;
use crate::engine::Model;
use crate::engine::vector::{Exp2, Vector, polynomial};
use crate::{Kernel, UnitKernel};

/// Exponential ratios are kept between `2^-900` and `2^1000`, clear of the ends of `f64`.
const EXPONENTS: (f64, f64) = (-900.0, 1000.0);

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

/// The distance that a query's ratios are relative to.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    /// The distance, in the form that is cheapest for [`Falloff::ratios`].
    pub(super) key: f64,
    pub(super) log_profile: f64,
}

#[derive(Clone, Copy)]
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
    /// Evaluated one value at a time.
    Custom,
}

pub(super) struct Falloff<'a> {
    kernel: &'a UnitKernel,
    shape: Shape,
    exp2: Exp2,
}

impl<'a> Falloff<'a> {
    pub(super) fn new(model: &'a Model) -> Self {
        let kernel = &model.kernel;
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
        Self { kernel, shape, exp2: Exp2::within(EXP_SHARE * model.tolerance) }
    }

    /// The largest slope of the log profile as a function of `r^2`.
    pub(super) fn log_slope(&self) -> f64 {
        match self.shape {
            Shape::Gaussian => 0.5,
            Shape::Cauchy { halves } => halves as f64 / 2.0,
            _ => f64::INFINITY,
        }
    }

    pub(super) fn anchor(&self, r_squared: f64) -> Anchor {
        let r_squared = r_squared.max(0.0);
        let log_profile = || self.kernel.log_profile(r_squared.sqrt()).max(f64::MIN);
        let (key, log_profile) = match self.shape {
            Shape::Gaussian => (r_squared, -0.5 * r_squared),
            Shape::Exponential => (r_squared.sqrt(), log_profile()),
            Shape::Cauchy { .. } => (1.0 + r_squared, log_profile()),
            Shape::Custom => (log_profile(), log_profile()),
            // A built-in compact profile is 0 or above 1e-50, so it needs no anchor.
            _ => (0.0, 0.0),
        };
        Anchor { key, log_profile }
    }

    /// `profile(r) / profile(anchor)` for each `r^2`. With `NEARER`, `r` may be any amount nearer
    /// than the anchor, and a ratio that would overflow comes out as at least `2^1000`.
    #[inline(always)]
    pub(super) fn ratios<S: Simd, const N: usize, const NEARER: bool>(
        &self,
        mut values: [Vector<S>; N],
        anchors: [Vector<S>; N],
    ) -> [Vector<S>; N] {
        let simd = values[0].simd;
        let (zero, one) = (Vector::splat(simd, 0.0), Vector::splat(simd, 1.0));
        // A macro, since a closure would not be compiled for the caller's instruction set.
        macro_rules! each {
            (|$value:ident, $anchor:pat_param| $result:expr) => {{
                for (slot, $anchor) in values.iter_mut().zip(anchors) {
                    let $value = *slot;
                    *slot = $result;
                }
                values
            }};
        }
        match self.shape {
            Shape::Gaussian => self
                .exp2
                .of(each!(|r2, anchor| { bounded::<S, NEARER>((anchor - r2) * (0.5 * LOG2_E)) })),
            Shape::Exponential => self
                .exp2
                .of(each!(|r2, anchor| { bounded::<S, NEARER>((anchor - r2.sqrt()) * LOG2_E) })),
            Shape::Cauchy { halves } => half_power(each!(|r2, anchor| anchor / (r2 + 1.0)), halves),
            Shape::Uniform => each!(|r2, _| r2.simd_le(SUPPORT_SQUARED).select(one, zero)),
            Shape::Triangular => each!(|r2, _| (one - r2.sqrt()).max(zero)),
            Shape::Epanechnikov => each!(|r2, _| (one - r2).max(zero)),
            Shape::Biweight => half_power(each!(|r2, _| (one - r2).max(zero)), 4),
            Shape::Triweight => half_power(each!(|r2, _| (one - r2).max(zero)), 6),
            Shape::Cosine => each!(|r2, _| {
                let inside = r2.min(one);
                (one - inside) * polynomial(inside, &COSINE_SERIES)
            }),
            Shape::Custom => {
                each!(|r2, anchor| Vector::load_array(simd, self.custom(*r2, *anchor)))
            }
        }
    }

    #[inline(never)]
    fn custom<const N: usize>(&self, r_squared: [f64; N], anchors: [f64; N]) -> [f64; N] {
        std::array::from_fn(|at| {
            (self.kernel.log_profile(r_squared[at].sqrt()) - anchors[at]).exp()
        })
    }
}

#[inline(always)]
fn bounded<S: Simd, const ABOVE: bool>(exponent: Vector<S>) -> Vector<S> {
    let exponent = exponent.max(EXPONENTS.0);
    if ABOVE { exponent.min(EXPONENTS.1) } else { exponent }
}

/// `x^(halves / 2)` for `halves >= 2`, by repeated squaring.
#[inline(always)]
fn half_power<S: Simd, const N: usize>(bases: [Vector<S>; N], halves: usize) -> [Vector<S>; N] {
    let (mut powers, whole) = (bases, halves / 2);
    for bit in (0..whole.ilog2()).rev() {
        for (power, base) in powers.iter_mut().zip(bases) {
            *power = if (whole >> bit) & 1 == 1 { *power * *power * base } else { *power * *power };
        }
    }
    if halves % 2 == 1 {
        for (power, base) in powers.iter_mut().zip(bases) {
            *power *= base.sqrt();
        }
    }
    powers
}
