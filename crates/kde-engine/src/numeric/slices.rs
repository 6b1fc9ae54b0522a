//! Exponentials and logs of whole slices, on vector instructions.

use std::f64::consts::LOG2_E;

use fearless_simd::Level;
use fearless_simd::prelude::*;
use nalgebra::DVector;

use crate::parallel;
use crate::simd::{Exp2, Vector, WIDTH, between, dispatch, ln, load_padded, store_cut, update};

/// `exp(-LARGEST)` and `exp(LARGEST)` are normal numbers, with room to spare.
const LARGEST: f64 = 600.0;

/// Replaces each `x` by `exp(x)`, after moving it to within 600 of 0. NaN counts as -600.
pub fn exp_each(values: &mut [f64]) {
    dispatch!(Level::new(), simd => {
        values.iter_mut().for_each(|x| *x = between(*x, -LARGEST, LARGEST));
        update(simd, values, #[inline(always)] |x| Exp2::Degree10.of(x * LOG2_E));
    });
}

/// Replaces each value, which must be a positive normal number, by its natural log.
#[allow(clippy::redundant_closure, reason = "only a closure can be marked for inlining here")]
pub fn ln_each(values: &mut [f64]) {
    dispatch!(Level::new(), simd => update(simd, values, #[inline(always)] |x| ln(x)));
}

/// Replaces each log by `ln(exp(log) + exp(term))`, for the term in its place.
///
/// ```
/// let mut logs = [0.0, f64::NEG_INFINITY];
/// kde_engine::numeric::add_logs(&mut logs, &mut [0.0, -2000.0]);
/// assert!((logs[0] - 2f64.ln()).abs() < 1e-15 && logs[1] == -2000.0);
/// ```
///
/// The terms are overwritten.
pub fn add_logs(logs: &mut [f64], terms: &mut [f64]) {
    const PIECE: usize = 1 << 13;
    let is_large = logs.len() > 4 * PIECE;
    parallel::map(
        is_large,
        logs.chunks_mut(PIECE).zip(terms.chunks_mut(PIECE)),
        |(logs, terms)| {
            for (log, term) in logs.iter_mut().zip(&mut *terms) {
                (*log, *term) = (log.max(*term), -(*log - *term).abs());
            }
            exp_each(terms);
            terms.iter_mut().for_each(|ratio| *ratio += 1.0);
            ln_each(terms);
            logs.iter_mut().zip(terms).for_each(|(log, gain)| *log += *gain);
        },
    );
}

/// The softmax over the terms, at each of some points. Each of `terms`, of which there must be at
/// least one, holds its finite log at every point.
///
/// Each log is replaced by its term's fraction of the point's sum. The result is the log of each
/// sum, to within 1e-10.
pub fn softmax(terms: &mut [DVector<f64>]) -> DVector<f64> {
    /// A term under 2 to this power times the largest, about 1e-27, gets the fraction 0.
    const LOWEST: f64 = -90.0;
    let mut logs = vec![0.0; terms[0].len()];
    dispatch!(Level::new(), simd => {
        let (mut own, least) = (vec![Vector::splat(simd, 0.0); terms.len()], Exp2::Degree7.of(Vector::splat(simd, LOWEST)));
        for (start, logs) in (0..).step_by(WIDTH).zip(logs.chunks_mut(WIDTH)) {
            let (mut largest, mut total) = (Vector::splat(simd, f64::MIN), Vector::splat(simd, 0.0));
            for (own, terms) in own.iter_mut().zip(&*terms) {
                *own = load_padded(simd, &terms.as_slice()[start..], 0.0);
                largest = largest.max(*own);
            }
            for own in &mut own {
                *own = Exp2::Degree7.of(((*own - largest) * LOG2_E).max(LOWEST)) - least;
                total += *own;
            }
            let inverse = Vector::splat(simd, 1.0) / total;
            for (own, terms) in own.iter().zip(&mut *terms) {
                store_cut(*own * inverse, &mut terms.as_mut_slice()[start..]);
            }
            store_cut(largest + ln(total), logs);
        }
    });
    logs.into()
}
