//! Chooses the smoothing of each categorical column, by leave-one-out likelihood.
//!
//! Hold the bandwidth and the other columns' kernels fixed, and let `t` be the fraction of a row's
//! left-out sum that comes from rows of its own category. Its likelihood is then proportional to
//! `(1 - e) t + e p`, whose log is concave in the smoothing `e`. The columns take turns at
//! maximising it. Hall, Racine and Li (2004) show that cross-validation smooths an irrelevant
//! column away like this.
//!
//! The sums are over a subsample, and use a Gaussian with the kernel's standard deviation.

use super::conversion;
use crate::columns::CategoricalKernel;
use crate::data::Subsample;
use crate::estimate::Definition;
use crate::parallel;

/// The most rows in the subsample. With so many, a column of 5000 categories still has a match for
/// about half of them.
pub(crate) const ROWS: usize = 4096;

/// One turn of all the columns may visit this many pairs of rows. That sets the number of rows that
/// are scored, within the limits `QUERIES`.
const PAIRS: usize = 1 << 24;
const QUERIES: (usize, usize) = (256, 1024);

/// The turns that each column gets.
const TURNS: usize = 3;

/// Every column starts half smoothed, so that those which matter only together are found.
const START: f64 = 0.5;

/// A column is taken as independent of the others, with a smoothing of 1, unless less smoothing
/// raises the log likelihood by this much. About one independent column in a hundred passes by
/// chance.
const LEAST_GAIN: f64 = 3.0;

/// Sets the kernels' smoothing. `indexes` has each row's category in each of their columns.
pub(crate) fn choose(
    definition: &Definition,
    subsample: &Subsample,
    indexes: &[usize],
    kernels: &mut [CategoricalKernel],
) {
    let (rows, width) = (&subsample.rows, kernels.len());
    if rows.len() < 2 {
        return;
    }
    let count = (PAIRS / (rows.len() * width)).clamp(QUERIES.0, QUERIES.1).min(rows.len());
    let is_large = count * rows.len() > 1 << 16;
    let mut terms = numeric_terms(definition, subsample, count);
    let weights = &subsample.weights[..count];
    let size = weights.iter().sum::<f64>() / weights.iter().map(|w| w * w).sum::<f64>();

    for turn in 0..=TURNS {
        for (column, kernel) in kernels.iter_mut().enumerate() {
            let own = Vec::from_iter(rows.iter().map(|row| indexes[row * width + column]));
            let old = kernel.clone();
            let odds = |(query, terms): (usize, &Vec<f64>)| {
                let (mut same, mut others) = (0.0, 0.0);
                for (&term, &index) in terms.iter().zip(&own) {
                    same += if index == own[query] { term } else { 0.0 };
                    others += if index == own[query] { 0.0 } else { term };
                }
                let same = same / old.log_advantage(own[query]).exp();
                let p = old.frequency(own[query], definition.sample.weight(rows[query]));
                (same / (same + others).max(f64::MIN_POSITIVE) / p, weights[query] * size)
            };
            kernel.smoothing = match turn {
                0 => START,
                _ => best(&parallel::map(is_large, terms.iter().enumerate(), odds)),
            };
            if kernel.smoothing != old.smoothing {
                parallel::map(is_large, terms.iter_mut().zip(&own), |(terms, &index)| {
                    let change = (kernel.log_advantage(index) - old.log_advantage(index)).exp();
                    rescale(terms, |row| if own[row] == index { change } else { 1.0 });
                });
            }
        }
    }
}

/// For each of the first `count` rows, every other row's weight times its kernel there, up to a
/// common factor.
fn numeric_terms(definition: &Definition, subsample: &Subsample, count: usize) -> Vec<Vec<f64>> {
    /// Offsets are kept within this many bandwidths, so that their squares are finite.
    const FARTHEST: f64 = 1e100;

    let Definition { sample, kernel, bandwidth, .. } = definition;
    let (width, thinning) =
        (sample.dimension(), sample.effective_size() / subsample.effective_size());
    let widening = if subsample.is_whole { 1.0 } else { thinning.powf(conversion::rate(width)) };
    // The origin is a typical row, and not one with a missing-value code.
    let origin = |column: usize| {
        crate::data::median(&mut Vec::from_iter(
            subsample.rows.iter().map(|&at| sample.row(at)[column]),
        ))
    };
    let (origin, mut points) =
        (Vec::from_iter((0..width).map(origin)), vec![0.0; width * subsample.rows.len()]);
    for (point, &row) in points.chunks_mut(width).zip(&subsample.rows) {
        let pairs = sample.row(row).iter().copied().zip(origin.iter().copied());
        bandwidth.metric.write_offset(pairs, point);
        for x in point {
            // An offset that overflowed may be NaN.
            let scaled = if x.is_nan() { FARTHEST } else { *x / (widening * kernel.deviation()) };
            *x = scaled.clamp(-FARTHEST, FARTHEST);
        }
    }
    parallel::map(count > 64, points.chunks(width).take(count).enumerate(), |(query, point)| {
        let square = |other: &[f64]| point.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum();
        let mut squares: Vec<f64> = points.chunks(width).map(square).collect();
        squares[query] = f64::INFINITY;
        let least = squares.iter().copied().fold(f64::INFINITY, f64::min);
        squares
            .iter()
            .zip(&subsample.weights)
            .map(|(square, w)| w * (0.5 * (least - square)).exp())
            .collect()
    })
}

/// Multiplies each term by its factor, and keeps their sum near 1.
fn rescale(terms: &mut [f64], factor: impl Fn(usize) -> f64) {
    let unit = terms.iter().sum::<f64>().max(1e-200).recip();
    terms.iter_mut().enumerate().for_each(|(row, term)| *term *= unit * factor(row));
}

/// The `e` that maximises `sum w ln((1 - e) odds + e)`, given each row's `odds` and `w`. It is at
/// least `1 / (n + 1)`, since `n` rows cannot show that an exception is rarer.
fn best(rows: &[(f64, f64)]) -> f64 {
    let derivative = |e: f64| {
        rows.iter().map(|(odds, w)| w * (1.0 - odds) / ((1.0 - e) * odds + e)).sum::<f64>()
    };
    let (mut low, mut high) = ((rows.iter().map(|row| row.1).sum::<f64>() + 1.0).recip(), 1.0);
    // Bisection on the derivative, to within 1e-12.
    for _ in 0..40 {
        let middle = low.midpoint(high);
        *(if derivative(middle) > 0.0 { &mut low } else { &mut high }) = middle;
    }
    let gain: f64 = rows.iter().map(|(odds, w)| w * ((1.0 - low) * odds + low).ln()).sum();
    if gain > LEAST_GAIN { low } else { 1.0 }
}
