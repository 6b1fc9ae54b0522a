//! Exponentials and logs of whole slices, on vector instructions.

use std::f64::consts::LOG2_E;

use fearless_simd::Level;

use crate::parallel;
use crate::simd::{Exp2, between, dispatch, ln, update};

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
