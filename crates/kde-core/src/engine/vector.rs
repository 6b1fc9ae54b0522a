//! Vector arithmetic that the engines share.
//!
//! Code that is generic over [`Simd`] is `#[inline(always)]` down from a `dispatch!`, which is how
//! it comes to be compiled for each instruction set.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x8};

/// Eight numbers: one AVX-512 register, two of AVX2, four of NEON.
pub(super) type Vector<S> = f64x8<S>;

pub(super) const WIDTH: usize = 8;

/// `N` vectors in memory, aligned so that no load straddles two cache lines.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct Packed<const N: usize>(pub(super) [[f64; WIDTH]; N]);

impl<const N: usize> Packed<N> {
    pub(super) const fn splat(value: f64) -> Self {
        Self([[value; WIDTH]; N])
    }

    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> [Vector<S>; N] {
        let mut vectors = [Vector::splat(simd, 0.0); N];
        for (vector, values) in vectors.iter_mut().zip(&self.0) {
            *vector = Vector::load_array_ref(simd, values);
        }
        vectors
    }

    #[inline(always)]
    pub(super) fn store<S: Simd>(&mut self, vectors: [Vector<S>; N]) {
        for (vector, values) in vectors.iter().zip(&mut self.0) {
            vector.store_array(values);
        }
    }
}

impl<const N: usize> std::ops::Index<usize> for Packed<N> {
    type Output = f64;

    #[inline(always)]
    fn index(&self, index: usize) -> &f64 {
        &self.0.as_flattened()[index]
    }
}

impl<const N: usize> std::ops::IndexMut<usize> for Packed<N> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut f64 {
        &mut self.0.as_flattened_mut()[index]
    }
}

/// The polynomial with these coefficients, lowest first.
#[inline(always)]
pub(super) fn polynomial<S: Simd, const N: usize>(
    x: Vector<S>,
    coefficients: &[f64; N],
) -> Vector<S> {
    let mut value = Vector::splat(x.simd, coefficients[N - 1]);
    for &coefficient in coefficients[..N - 1].iter().rev() {
        value = value.mul_add(x, coefficient);
    }
    value
}

/// A way to compute `2^x`: the minimax polynomial of some degree on `[-1/2, 1/2]`, from the Remez
/// exchange, times a power of two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Exp2 {
    Degree3,
    Degree5,
    Degree7,
    Degree9,
}

impl Exp2 {
    const ALL: [Self; 4] = [Self::Degree3, Self::Degree5, Self::Degree7, Self::Degree9];

    /// The cheapest whose relative error is at most `error`, or else the most accurate.
    pub(super) fn within(error: f64) -> Self {
        Self::ALL.into_iter().find(|exp2| exp2.error() <= error).unwrap_or(Self::Degree9)
    }

    pub(super) fn error(self) -> f64 {
        match self {
            Self::Degree3 => 7.5e-5,
            Self::Degree5 => 7.5e-8,
            Self::Degree7 => 4.1e-11,
            Self::Degree9 => 1.4e-14,
        }
    }

    /// `2^x`, for `x` from -1020 to 1020.
    #[inline(always)]
    pub(super) fn of<S: Simd, const N: usize>(self, x: [Vector<S>; N]) -> [Vector<S>; N] {
        match self {
            Self::Degree3 => exp2(x, &DEGREE_3),
            Self::Degree5 => exp2(x, &DEGREE_5),
            Self::Degree7 => exp2(x, &DEGREE_7),
            Self::Degree9 => exp2(x, &DEGREE_9),
        }
    }
}

/// Adding this rounds a small number to an integer, and leaves that in the sum's lowest bits.
pub(super) const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

#[inline(always)]
fn exp2<S: Simd, const N: usize, const TERMS: usize>(
    mut values: [Vector<S>; N],
    coefficients: &[f64; TERMS],
) -> [Vector<S>; N] {
    for x in &mut values {
        let rounded = *x + ROUNDER;
        let fraction = *x - (rounded - ROUNDER);
        let exponent: u64x8<S> = rounded.to_bits() << (f64::MANTISSA_DIGITS - 1);
        *x = Vector::from_bits(polynomial(fraction, coefficients).to_bits() + exponent);
    }
    values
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

const DEGREE_9: [f64; 10] = [
    1.0000000000000127,
    0.693147180559871,
    0.24022650695649653,
    0.05550410866868561,
    0.009618129192067245,
    0.0013333557617604443,
    0.0001540343494807179,
    1.5252984838653427e-05,
    1.3259405609345135e-06,
    1.0150336705309649e-07,
];

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn each_exp2_keeps_its_stated_error() {
        for method in Exp2::ALL {
            for step in -100_000..=100_000 {
                let x = f64::from(step) * 0.010_197_3;
                let value =
                    dispatch!(Level::new(), simd => method.of([Vector::splat(simd, x)])[0][0]);
                assert!((value / x.exp2() - 1.0).abs() <= method.error(), "{method:?} at {x}");
            }
        }
    }
}
