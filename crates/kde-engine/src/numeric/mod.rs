//! Sums that keep their digits, and plain numerical work on vector instructions.

mod double_double;
mod moments;
mod slices;

use std::ops::{Add, Sub};

pub use double_double::DoubleDouble;
pub use moments::{moments, squared_lengths};
pub use slices::{add_logs, exp_each, ln_each, softmax};

/// `ln(sum(exp(x)))` without overflow or underflow; `-inf` for no terms.
///
/// ```
/// let sum = kde_engine::numeric::log_sum_exp([-1000.0, -1000.0]);
/// assert_eq!(sum, -1000.0 + 2f64.ln());
/// ```
pub fn log_sum_exp<I>(logs: I) -> f64
where
    I: IntoIterator<Item = f64, IntoIter: Clone>,
{
    let logs = logs.into_iter();
    let largest = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    if largest.is_infinite() {
        return largest;
    }
    largest + accurate_sum(logs.map(|log| (log - largest).exp())).ln()
}

/// The least log density that may equal `log_density` in exact arithmetic, when each of the two
/// was computed within the relative `tolerance`. Counting those from here up as ties makes a
/// decision the same whatever the units, the order of the rows or the batch.
///
/// ```
/// let (high, low) = (1.01_f64.ln(), 0.99_f64.ln());
/// assert!(low >= kde_engine::numeric::least_tie(high, 0.01));
/// assert!(low < kde_engine::numeric::least_tie(high, 0.009));
/// ```
pub fn least_tie(log_density: f64, tolerance: f64) -> f64 {
    /// The rounding of two logs, relative to their size.
    const ROUNDING: f64 = 8.0 * f64::EPSILON;
    // 2 atanh(t) = ln((1 + t) / (1 - t)): the gap between the two ends of the error bound.
    log_density - 2.0 * tolerance.atanh() - ROUNDING * log_density.abs().max(1.0)
}

/// A compensated sum (Sum2 of Ogita, Rump and Oishi, 2005). It is as accurate as if it were added
/// up in twice the precision and then rounded.
pub fn accurate_sum(terms: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, lost) = terms.into_iter().fold((0.0, 0.0), |(sum, lost), term| {
        let (sum, error) = two_sum(sum, term);
        (sum, lost + error)
    });
    sum + lost
}

/// The rounded sum and its exact rounding error (Knuth's algorithm).
#[inline(always)]
pub fn two_sum<T: Copy + Add<Output = T> + Sub<Output = T>>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}
