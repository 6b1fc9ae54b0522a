//! Checking an engine's results against the error bound.
//!
//! An engine that approximates knows a bound on each sum's error. Where that bound is too large for
//! the tolerance, the sum is replaced by NaN, which hands the query on to the tree.

use fearless_simd::dispatch;

use super::vector::between;
use super::{Model, Queries};
use crate::parallel;

/// On a grid, the error may be relative to this part of the largest value.
pub(super) const GRID_FLOOR: f64 = 1e-6;

/// Sums are checked this many at a time.
const PIECE: usize = 1 << 16;

/// Which error bound a call promises.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bound {
    AtPoints,
    OnGrid,
}

/// For errors of at most `relative * exact + absolute`, where `relative` is below the tolerance.
pub(super) fn uniformly(
    model: &Model,
    bound: Bound,
    sums: &mut [f64],
    relative: f64,
    absolute: f64,
) {
    // An exact sum of at least `enough` has room for the absolute error.
    let enough = absolute / (model.tolerance - relative);
    let least = |exact: f64| exact * (1.0 + relative) + absolute;
    let is_large = |sum: &f64| *sum >= least(enough / GRID_FLOOR);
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

/// Takes each query's own row out of its sum, which cancels where that row is most of it.
pub(super) fn leaving_out(
    model: &Model,
    queries: &Queries,
    sums: &mut [f64],
    relative: f64,
    absolute: f64,
) {
    for (query, sum) in sums.iter_mut().enumerate() {
        let error = (relative * *sum + absolute) / (1.0 - relative);
        let rest = *sum - queries.left_out_share(query);
        *sum = if error <= model.tolerance * (rest - error) { rest } else { f64::NAN };
    }
}

/// For sums on a grid that each have an error bound of their own. A sum that its error could make 0
/// is not vouched for, so that a compact kernel's support is exact.
pub(super) fn each(model: &Model, sums_and_errors: &[[f64; 2]]) -> Vec<f64> {
    let least = sums_and_errors.iter().map(|[sum, error]| sum - error);
    let floor = GRID_FLOOR * least.fold(0.0, |most, least| if least > most { least } else { most });
    let checked = sums_and_errors.iter().map(|&[sum, error]| {
        let is_sure =
            (sum >= error) & (error <= model.tolerance * between(sum - error, floor, f64::MAX));
        if is_sure { sum } else { f64::NAN }
    });
    checked.collect()
}
