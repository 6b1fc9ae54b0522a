//! A window's length of nodes along `x`, held in the widest registers.

use fearless_simd::prelude::*;

use crate::simd::{Four, Quad, Vector};

/// The longest window has this many whole vectors.
const MOST_VECTORS: usize = 4;

/// `FOURS` fours of values: whole vectors, and any odd four. The compiler drops what is not used.
#[derive(Clone, Copy)]
pub(super) struct Strip<S: Simd, const FOURS: usize> {
    vectors: [Vector<S>; MOST_VECTORS],
    odd: Quad<S>,
}

impl<S: Simd, const FOURS: usize> Strip<S, FOURS> {
    const HAS_ODD: bool = FOURS % 2 == 1;

    #[inline(always)]
    pub(super) fn zero(simd: S) -> Self {
        Self { vectors: [Vector::splat(simd, 0.0); MOST_VECTORS], odd: Quad::splat(simd, 0.0) }
    }

    #[inline(always)]
    pub(super) fn load(simd: S, fours: &[Four]) -> Self {
        let (mut strip, fours) = (Self::zero(simd), &fours[..FOURS]);
        for at in 0..FOURS / 2 {
            strip.vectors[at] = fours[2 * at].load(simd).combine(fours[2 * at + 1].load(simd));
        }
        if Self::HAS_ODD {
            strip.odd = fours[FOURS - 1].load(simd);
        }
        strip
    }

    #[inline(always)]
    pub(super) fn store(self, fours: &mut [Four]) {
        let fours = &mut fours[..FOURS];
        for at in 0..FOURS / 2 {
            let (low, high) = self.vectors[at].split();
            (fours[2 * at].0, fours[2 * at + 1].0) = (*low, *high);
        }
        if Self::HAS_ODD {
            fours[FOURS - 1].0 = *self.odd;
        }
    }

    /// Adds `other` times a factor.
    #[inline(always)]
    pub(super) fn add(&mut self, other: &Self, factor: f64) {
        for at in 0..FOURS / 2 {
            self.vectors[at] = other.vectors[at].mul_add(factor, self.vectors[at]);
        }
        if Self::HAS_ODD {
            self.odd = other.odd.mul_add(factor, self.odd);
        }
    }

    /// Four numbers that add up to the dot product.
    #[inline(always)]
    pub(super) fn dot(&self, other: &Self) -> Quad<S> {
        let mut products = self.vectors[0] * other.vectors[0];
        for at in 1..FOURS / 2 {
            products = self.vectors[at].mul_add(other.vectors[at], products);
        }
        let (low, high) = products.split();
        if Self::HAS_ODD { self.odd.mul_add(other.odd, low + high) } else { low + high }
    }
}
