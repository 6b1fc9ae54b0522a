//! Checking an engine's results against the error bound.
//!
//! An engine that approximates knows a bound on each sum's error. Where that bound is too large for
//! the tolerance, the sum is replaced by NaN, and the query falls back to the tile or the tree.

use crate::simd::{between, dispatch};
use crate::{Model, Queries, parallel};

/// Sums are checked this many at a time.
const PIECE: usize = 1 << 16;

/// Which error bound a call promises.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bound {
    AtPoints,
    OnGrid,
}

/// Certifies sums whose errors are all at most `relative * exact + absolute`, where `relative` is
/// below the tolerance.
///
/// A grid's bound has an absolute part in proportion to its largest sum. If that covers `absolute`,
/// every sum passes. Otherwise each must be large enough to pass by itself.
pub(crate) fn uniformly(
    model: &Model,
    bound: Bound,
    sums: &mut [f64],
    relative: f64,
    absolute: f64,
) {
    // An exact sum of at least `enough` has room for the absolute error.
    let enough = absolute / (model.tolerance - relative);
    let least = |exact: f64| exact * (1.0 + relative) + absolute;
    let is_large = |sum: &f64| *sum >= least(enough / model.grid_background);
    if bound == Bound::OnGrid && sums.iter().any(is_large) {
        return sums.iter_mut().for_each(|sum| *sum = if *sum < 0.0 { 0.0 } else { *sum });
    }
    let least = least(enough);
    parallel::map(sums.len() > PIECE, sums.chunks_mut(PIECE), |sums| {
        dispatch!(model.level, _ => for sum in sums {
            *sum = if *sum >= least { *sum } else { f64::NAN };
        });
    });
}

/// [`uniformly`], for Gaussian sums whose queries have backgrounds or rows to leave out. Such a
/// row's term is subtracted here, which cancels if it is most of the sum, so each query is checked
/// by itself.
pub(crate) fn one_by_one(
    model: &Model,
    queries: &Queries,
    sums: &mut [f64],
    relative: f64,
    absolute: f64,
) {
    let gaussian = |square: f64| if square == 0.0 { 1.0 } else { (-0.5 * square).exp() };
    parallel::map(sums.len() > PIECE, sums.chunks_mut(PIECE).enumerate(), |(piece, sums)| {
        for (query, sum) in (piece * PIECE..).zip(sums) {
            let error = (relative * *sum + absolute) / (1.0 - relative);
            let rest = *sum - queries.left_out_term(query, gaussian);
            let is_certified =
                error <= model.tolerance * (rest - error + queries.background(query));
            *sum = if is_certified { rest.max(f64::MIN_POSITIVE) } else { f64::NAN };
        }
    });
}

/// For sums on a grid that each have an error bound of their own. A sum that its error could make 0
/// is not certified, so that a compact kernel's support is exact.
pub(crate) fn each(model: &Model, sums_and_errors: &[[f64; 2]]) -> Vec<f64> {
    let least = sums_and_errors.iter().map(|[sum, error]| sum - error);
    let background = model.grid_background
        * least.fold(0.0, |most, least| if least > most { least } else { most });
    let checked = sums_and_errors.iter().map(|&[sum, error]| {
        let is_certified = (sum >= error)
            & (error <= model.tolerance * between(sum - error, background, f64::MAX));
        if is_certified { sum } else { f64::NAN }
    });
    checked.collect()
}
