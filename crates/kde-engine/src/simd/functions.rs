//! Polynomials, `2^x` and `ln x` on vectors, each with a known error.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::prelude::*;

use super::{Numbers, Quad, ROUNDER, Vector};

/// The polynomial with these coefficients, lowest first.
#[inline(always)]
pub(crate) fn polynomial<S: Simd, V: Numbers<S>, const N: usize>(
    x: V,
    coefficients: &[f64; N],
) -> V {
    let mut value = V::splat(x.token(), coefficients[N - 1]);
    for &coefficient in coefficients[..N - 1].iter().rev() {
        value = value.mul_add(x, coefficient);
    }
    value
}

/// `(1, x, x^2, x^3)`.
#[inline(always)]
pub(crate) fn powers<S: Simd>(x: Quad<S>) -> Quad<S> {
    let lanes = |odd| Quad::load_array(x.simd, odd);
    let odd = x.mul_add(lanes([0.0, 1.0, 0.0, 1.0]), lanes([1.0, 0.0, 1.0, 0.0]));
    odd * (x * x).mul_add(lanes([0.0, 0.0, 1.0, 1.0]), lanes([1.0, 1.0, 0.0, 0.0]))
}

/// The natural log of positive normal numbers, to within `2 eps * max(1, |ln x|)`.
#[inline(always)]
pub(crate) fn ln<S: Simd>(x: Vector<S>) -> Vector<S> {
    /// `ln m = 2 atanh z = z (2 + 2 z^2 / 3 + ..)` for `z = (m - 1) / (m + 1)`, where
    /// `|z| < 0.172`.
    const SERIES: [f64; 10] = {
        let (mut series, mut term) = ([0.0; 10], 0);
        while term < series.len() {
            series[term] = 2.0 / (2 * term + 1) as f64;
            term += 1;
        }
        series
    };
    // x = 2^k m, with m from 1/sqrt(2) to sqrt(2).
    let biased = (x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> MANTISSA_BITS;
    let mantissa = Vector::from_bits(x.to_bits() + 1f64.to_bits() - (biased << MANTISSA_BITS));
    let exponent = Vector::from_bits(biased + ROUNDER.to_bits()) - (ROUNDER + 1023.0);
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    exponent.mul_add(LN_2, z * polynomial(z * z, &SERIES))
}

/// A way to compute `2^x`: the minimax polynomial of some degree on `[-1/2, 1/2]`, from the Remez
/// exchange, times a power of two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Exp2 {
    Degree3,
    Degree5,
    Degree7,
    Degree10,
}

impl Exp2 {
    const ALL: [Self; 4] = [Self::Degree3, Self::Degree5, Self::Degree7, Self::Degree10];

    /// The cheapest whose relative error is at most `error`, or else the most accurate.
    pub(crate) fn within(error: f64) -> Self {
        Self::ALL.into_iter().find(|exp2| exp2.error() <= error).unwrap_or(Self::Degree10)
    }

    /// The greatest relative error.
    fn error(self) -> f64 {
        match self {
            Self::Degree3 => 7.5e-5,
            Self::Degree5 => 7.5e-8,
            Self::Degree7 => 4.1e-11,
            Self::Degree10 => 5e-16,
        }
    }

    /// `2^x`, for `x` from -1020 to 1020.
    #[inline(always)]
    pub(crate) fn of<S: Simd, V: Numbers<S>>(self, x: V) -> V {
        match self {
            Self::Degree3 => exp2(x, &DEGREE_3),
            Self::Degree5 => exp2(x, &DEGREE_5),
            Self::Degree7 => exp2(x, &DEGREE_7),
            Self::Degree10 => exp2(x, &DEGREE_10),
        }
    }
}

/// Callers raise the argument of [`Exp2::of`] to this. It leaves room to multiply the result by
/// small factors before the normal numbers end at `2^-1022`.
pub(crate) const LEAST_EXPONENT: f64 = -900.0;

const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;

#[inline(always)]
fn exp2<S: Simd, V: Numbers<S>, const TERMS: usize>(x: V, coefficients: &[f64; TERMS]) -> V {
    let rounded = x + ROUNDER;
    let fraction = x - (rounded - ROUNDER);
    V::from_bits(
        polynomial(fraction, coefficients).to_bits() + (rounded.to_bits() << MANTISSA_BITS),
    )
}

const DEGREE_3: [f64; 4] =
    [0.9999280735393952, 0.6932609854606236, 0.24261112219321804, 0.05517166905803795];

const DEGREE_5: [f64; 6] = [
    1.0000000716546849,
    0.6931469670647601,
    0.2402211972384019,
    0.05550713273498806,
    0.009675541334444837,
    0.001327647199225587,
];

const DEGREE_7: [f64; 8] = [
    0.9999999999616819,
    0.693147180728447,
    0.24022651198157585,
    0.0555041035344798,
    0.00961802725366845,
    0.0013333922563538755,
    0.00015469291141688497,
    1.5201921594573214e-05,
];

#[allow(clippy::approx_constant, reason = "a fitted coefficient, near ln 2")]
const DEGREE_10: [f64; 11] = [
    1.0,
    0.6931471805599497,
    0.24022650695908768,
    0.05550410866445883,
    0.009618129108034602,
    0.001333355822856187,
    0.00015403529961120784,
    1.5252658116348333e-05,
    1.3215662838954957e-06,
    1.0208537941214528e-07,
    7.03727835328324e-09,
];

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use super::*;
    use crate::simd::dispatch;

    #[test]
    fn ln_keeps_its_stated_error() {
        for step in -100_000..=100_000 {
            for x in [(f64::from(step) * 0.007).exp(), 1.0 + f64::from(step) * 9e-6] {
                let value = dispatch!(Level::new(), simd => ln(Vector::splat(simd, x))[0]);
                assert!(
                    (value - x.ln()).abs() <= 2.0 * f64::EPSILON * x.ln().abs().max(1.0),
                    "{x}"
                );
            }
        }
    }

    #[test]
    fn each_exp2_keeps_its_stated_error() {
        for method in Exp2::ALL {
            for step in -100_000..=100_000 {
                let x = f64::from(step) * 0.010_197_3;
                let value = dispatch!(Level::new(), simd => method.of(Vector::splat(simd, x))[0]);
                assert!((value / x.exp2() - 1.0).abs() <= method.error(), "{method:?} at {x}");
            }
        }
    }
}
