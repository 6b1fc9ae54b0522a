//! The filters of the sphere's [lattice](super::lattice), and their application to lines of nodes.

use fearless_simd::Level;
use fearless_simd::prelude::*;

use crate::simd::{Vector, WIDTH, dispatch};

/// A filter reaches this many nodes to each side.
pub(super) const REACH: usize = 32;

/// Sums are formed this many at a time, in registers.
pub(super) const BLOCK: usize = VECTORS * WIDTH;
const VECTORS: usize = 8;

/// `sum taps[t] * line[at + t]` over all the pairs of taps and a line, for `at` up to `len`, which
/// is a multiple of [`BLOCK`].
pub(super) fn correlate(level: Level, pairs: &[(&[f64], &[f64])], len: usize) -> Vec<f64> {
    let mut sums = vec![0.0; len];
    dispatch!(level, simd => for (block, slots) in sums.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let mut totals = [Vector::splat(simd, 0.0); VECTORS];
        for (taps, line) in pairs {
            let line = &line[block * BLOCK..][..BLOCK + taps.len() - 1];
            // Taps that are a vector apart share all their loads but one.
            for first in 0..WIDTH.min(taps.len()) {
                let (start, rest) = line[first..].as_chunks().0.split_at(VECTORS - 1);
                let mut window = [Vector::splat(simd, 0.0); VECTORS];
                for (slot, values) in window.iter_mut().zip(start) {
                    *slot = Vector::load_array_ref(simd, values);
                }
                for (step, values) in rest.iter().enumerate() {
                    let tap = taps[first + step * WIDTH];
                    window[VECTORS - 1] = Vector::load_array_ref(simd, values);
                    for at in 0..VECTORS {
                        totals[at] = window[at].mul_add(tap, totals[at]);
                        window[at] = window[(at + 1).min(VECTORS - 1)];
                    }
                }
            }
        }
        for (total, slots) in totals.iter().zip(slots.as_chunks_mut().0) {
            total.store_array(slots);
        }
    });
    sums
}

/// The taps that undo a Gaussian whose standard deviation is one node. They are the start of the
/// series of `exp(x^2 / 2)` in `s = sin^2(x / 2)`, where `x` is the frequency, and so are maximally
/// flat.
pub(super) fn sharpening() -> Vec<f64> {
    // `x^2 / 2 = sum (4 s)^n / (n^2 C(2n, n))`. These are its coefficients, each times its `n`.
    let mut weighted = vec![0.0, 2.0];
    for n in 1..REACH {
        weighted.push(weighted[n] * (2 * n) as f64 / (2 * n + 1) as f64);
    }
    let mut series = vec![1.0];
    for n in 1..=REACH {
        series.push((1..=n).map(|k| weighted[k] * series[n - k]).sum::<f64>() / n as f64);
    }
    // By Horner's rule. Multiplying by `s` is filtering by (-1/4, 1/2, -1/4).
    let mut taps = vec![0.0; 2 * REACH + 1];
    for coefficient in series.into_iter().rev() {
        let tap = |at: usize| taps.get(at).copied().unwrap_or(0.0);
        taps = (0..taps.len())
            .map(|at| 0.5 * tap(at) - 0.25 * (tap(at.wrapping_sub(1)) + tap(at + 1)))
            .collect();
        taps[REACH] += coefficient;
    }
    taps
}

/// Lagrange's weights for the nodes from `1 - REACH` to `REACH`, at a point from 0 up to 1. The
/// barycentric formula divides by the distance to each node, so the point is kept off both ends.
pub(super) fn interpolation(point: f64) -> [f64; 2 * REACH] {
    let (point, mut binomial) = (point.clamp(1e-100, 1f64.next_down()), 1.0);
    let weights: [f64; 2 * REACH] = std::array::from_fn(|at| {
        let weight = binomial / (point - (at as f64 - (REACH - 1) as f64));
        binomial *= -((2 * REACH - 1 - at) as f64) / (at + 1) as f64;
        weight
    });
    let total: f64 = weights.iter().sum();
    weights.map(|weight| weight / total)
}
