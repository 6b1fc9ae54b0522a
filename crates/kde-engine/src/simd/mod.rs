//! Vector types, the choice of vector instructions at run time, and elementary functions.
//!
//! Code that is generic over [`Simd`] must be `#[inline(always)]` all the way down from a
//! `dispatch!`, closures included. It is then compiled once for each instruction set. Otherwise it
//! is compiled for the baseline processor alone, and runs many times slower.

mod functions;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f64x4, f64x8};

pub(crate) use functions::{Exp2, LEAST_EXPONENT, ln, polynomial, powers};

/// Runs an expression on a token's vector instructions, in a function of its own.
///
/// The expression is then compiled once for each instruction set, however often the code around it
/// is inlined or copied. The function is declared at the call, so that it is compiled with the
/// calling module.
macro_rules! out_of_line {
    ($simd:expr, $work:expr) => {{
        #[inline(never)]
        fn run<T>(simd: impl fearless_simd::Simd, work: impl FnOnce() -> T) -> T {
            simd.vectorize(work)
        }
        run(
            $simd,
            #[inline(always)]
            || $work,
        )
    }};
}
pub(crate) use out_of_line;

/// Runs an expression with the token of a [`Level`]'s vector instructions.
///
/// On x86-64 the expression is compiled for AVX-512, AVX2 and the baseline. `fearless_simd`'s own
/// macro adds SSE4.2, which is a quarter of the build's time for processors from before 2013.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($level:expr, $simd:pat => $work:expr) => {{
        let level: fearless_simd::Level = $level;
        match (level.as_avx512(), level.as_avx2(), level.as_sse2()) {
            (Some(token), ..) => dispatch!(@on token, $simd => $work),
            (_, Some(token), _) => dispatch!(@on token, $simd => $work),
            (.., Some(token)) => dispatch!(@on token, $simd => $work),
            _ => unreachable!("every x86-64 processor has SSE2"),
        }
    }};
    (@on $token:ident, $simd:pat => $work:expr) => {{
        let $simd = $token;
        $crate::simd::out_of_line!($token, $work)
    }};
}
#[cfg(target_arch = "x86_64")]
pub(crate) use dispatch;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use fearless_simd::dispatch;

/// Runs plain loops, compiled for the processor's best vector instructions. The closure, and what
/// it calls, must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    dispatch!(Level::new(), _ => work())
}

/// Eight numbers: one AVX-512 register, two of AVX2, four of NEON.
pub(crate) type Vector<S> = f64x8<S>;

pub(crate) const WIDTH: usize = 8;

/// Four numbers, for rows too short to fill a [`Vector`].
pub(crate) type Quad<S> = f64x4<S>;

/// A [`Quad`] in memory, aligned so that no load straddles two cache lines.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(crate) struct Four(pub(crate) [f64; 4]);

impl Four {
    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S) -> Quad<S> {
        Quad::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub(crate) fn add<S: Simd>(&mut self, terms: Quad<S>) {
        self.0 = *(self.load(terms.simd) + terms);
    }
}

/// A [`Vector`] or a [`Quad`].
pub(crate) trait Numbers<S: Simd>:
    SimdFloat<S, Element = f64, Bits: SimdBase<S, Element = u64>>
{
}

impl<S: Simd> Numbers<S> for Vector<S> {}
impl<S: Simd> Numbers<S> for Quad<S> {}

/// `N` vectors in memory, aligned so that no load straddles two cache lines.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Packed<const N: usize>(pub(crate) [[f64; WIDTH]; N]);

impl<const N: usize> Packed<N> {
    pub(crate) const fn splat(value: f64) -> Self {
        Self([[value; WIDTH]; N])
    }

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S) -> [Vector<S>; N] {
        let mut vectors = [Vector::splat(simd, 0.0); N];
        for (vector, values) in vectors.iter_mut().zip(&self.0) {
            *vector = Vector::load_array_ref(simd, values);
        }
        vectors
    }

    #[inline(always)]
    pub(crate) fn store<S: Simd>(&mut self, vectors: [Vector<S>; N]) {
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

/// Replaces each value by a function of it.
#[inline(always)]
pub(crate) fn update<S: Simd>(
    simd: S,
    values: &mut [f64],
    function: impl Fn(Vector<S>) -> Vector<S>,
) {
    let (whole, rest) = values.as_chunks_mut();
    for values in whole {
        *values = *function(Vector::load_array_ref(simd, values));
    }
    if let [first, ..] = *rest {
        store_cut(function(load_padded(simd, rest, first)), rest);
    }
}

/// The first values of a slice, and `padding` for any that it lacks.
#[inline(always)]
pub(crate) fn load_padded<S: Simd>(simd: S, values: &[f64], padding: f64) -> Vector<S> {
    if let Some(whole) = values.first_chunk() {
        return Vector::load_array_ref(simd, whole);
    }
    let mut padded = [padding; WIDTH];
    padded[..values.len()].copy_from_slice(values);
    Vector::load_array(simd, padded)
}

/// Writes as many of a vector's values as the slice has room for.
#[inline(always)]
pub(crate) fn store_cut<S: Simd>(vector: Vector<S>, values: &mut [f64]) {
    match values.first_chunk_mut() {
        Some(whole) => vector.store_array(whole),
        None => values.copy_from_slice(&vector.as_slice()[..values.len()]),
    }
}

/// [`f64::clamp`] in two instructions. NaN gives `low`.
#[inline(always)]
pub fn between(x: f64, low: f64, high: f64) -> f64 {
    let x = if x > low { x } else { low };
    if x < high { x } else { high }
}

/// Converts a whole number from 0 to `2^32 - 1`, in a way that compiles to vector instructions.
#[inline(always)]
pub fn to_index(whole: f64) -> u32 {
    (whole + ROUNDER).to_bits() as u32
}

/// Adding this rounds a small number to an integer, and leaves that in the sum's lowest bits.
pub(crate) const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// Whether a [`Vector`] is one register. There are then enough registers for several sums at once.
pub(crate) const fn fills_registers<S: Simd>() -> bool {
    S::f64s::LEN == WIDTH
}
