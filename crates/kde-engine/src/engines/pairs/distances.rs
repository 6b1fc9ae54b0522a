//! Squared distances, in bandwidths, from one query to a run of rows and from a block to a box.

use fearless_simd::prelude::*;

use super::lanes::{LANE_VECTORS, LANES, Lanes};
use super::leaf::{RUN_VECTORS, RowRun};
use crate::Model;
use crate::input::coordinates::Coordinates;
use crate::simd::{Vector, WIDTH};

pub(super) type RunSquares<S> = [Vector<S>; RUN_VECTORS];

/// `|u|^2 + |v|^2 - 2 u.v` for each of `N` lanes, where `rows` holds `|v|^2` and then `-2 v`.
#[inline(always)]
pub(super) fn by_product<S: Simd, const N: usize>(
    simd: S,
    rows: &[RowRun],
    (offsets, norms): (&[Lanes], &Lanes),
    lanes: [usize; N],
) -> [RunSquares<S>; N] {
    let mut squares = [rows[0].load(simd); N];
    for (squares, lane) in squares.iter_mut().zip(lanes) {
        for square in squares {
            *square += norms[lane % LANES];
        }
    }
    for (rows, offsets) in rows[1..].iter().zip(offsets) {
        let rows = rows.load(simd);
        for at in 0..N {
            let offset = Vector::splat(simd, offsets[lanes[at] % LANES]);
            for (square, x) in squares[at].iter_mut().zip(rows) {
                *square = x.mul_add(offset, *square);
            }
        }
    }
    squares
}

/// The squared distance between two points, from their differences.
#[inline(always)]
pub(super) fn between<S: Simd>(simd: S, a: (Coordinates, usize), b: (Coordinates, usize)) -> f64 {
    let [(first, scale), (second, _)] = [a, b].map(|(of, point)| (of.high(point), of.scale));
    let lows = a.0.lows(a.1).zip(b.0.lows(b.1));
    let gap = |axis: usize| match lows {
        Some((a, b)) => (first[axis] - second[axis]) + (a[axis] - b[axis]),
        None => (first[axis] - second[axis]) * scale[axis],
    };
    let (mut squares, mut done) = ([Vector::splat(simd, 0.0); 2], 0);
    if lows.is_none() {
        let pairs = first.as_chunks().0.iter().zip(second.as_chunks().0);
        for ((a, b), scale) in pairs.zip(scale.as_chunks().0) {
            let gap = Vector::load_array_ref(simd, a) - Vector::load_array_ref(simd, b);
            let gap = gap * Vector::load_array_ref(simd, scale);
            // Two sums take turns, so that neither waits for the other.
            squares = [squares[1], gap.mul_add(gap, squares[0])];
        }
        done = scale.len() / WIDTH * WIDTH;
    }
    (done..scale.len())
        .fold((squares[0] + squares[1]).reduce_sum(), |sum, axis| sum + gap(axis).powi(2))
}

/// `sum ((x - q) * scale)^2`. With `COMMON`, all axes have one scale, which is applied once at the
/// end. That halves the multiplications.
#[inline(always)]
pub(super) fn by_difference<S: Simd, const COMMON: bool>(
    simd: S,
    rows: &[RowRun],
    queries: &[Lanes],
    scale: &[f64],
    lane: usize,
) -> RunSquares<S> {
    let mut squares = [Vector::splat(simd, 0.0); RUN_VECTORS];
    for ((rows, queries), &scale) in rows.iter().zip(queries).zip(scale) {
        let query = Vector::splat(simd, queries[lane]);
        for (square, x) in squares.iter_mut().zip(rows.load(simd)) {
            let gap = if COMMON { x - query } else { (x - query) * scale };
            *square = gap.mul_add(gap, *square);
        }
    }
    if COMMON {
        for square in &mut squares {
            *square *= scale[0] * scale[0];
        }
    }
    squares
}

/// Whether [`by_difference`] is faster and safe with `COMMON`. Within this range, a square
/// that overflows is outside a compact kernel, and one that underflows is nothing beside its
/// radius.
pub(super) fn has_common_scale(model: &Model) -> bool {
    let scale = model.scale[0];
    let is_safe = model.kernel.kernel().is_compact() && (1e-100..1e100).contains(&scale);
    is_safe && model.dimension() > 2 && model.scale.iter().all(|&other| other == scale)
}

/// `sum ((x_high - q_high) + (x_low - q_low))^2`, where `rows` holds the high parts, then the low.
#[inline(always)]
pub(super) fn by_split_difference<S: Simd>(
    simd: S,
    rows: &[RowRun],
    high: &[Lanes],
    low: &[Lanes],
    lane: usize,
) -> RunSquares<S> {
    let mut squares = [Vector::splat(simd, 0.0); RUN_VECTORS];
    let (rows_high, rows_low) = rows.split_at(high.len());
    for ((rows_high, rows_low), (high, low)) in
        rows_high.iter().zip(rows_low).zip(high.iter().zip(low))
    {
        let (rows_high, rows_low) = (rows_high.load(simd), rows_low.load(simd));
        for (at, square) in squares.iter_mut().enumerate() {
            let gap = (rows_high[at] - high[lane]) + (rows_low[at] - low[lane]);
            *square = gap.mul_add(gap, *square);
        }
    }
    squares
}

/// Writes each query's offsets from a centre, and returns their squared lengths.
#[inline(always)]
pub(super) fn to_centre<S: Simd>(
    simd: S,
    centre: &[f64],
    [high, low]: [&[Lanes]; 2],
    scale: &[f64],
    offsets: &mut [Lanes],
) -> [Vector<S>; LANE_VECTORS] {
    let mut norms = [Vector::splat(simd, 0.0); LANE_VECTORS];
    let axes = high.iter().zip(low).zip(centre.iter().zip(scale));
    for (((high, low), (&centre, &scale)), stored) in axes.zip(offsets) {
        let (mut offsets, low) = (high.load(simd), low.load(simd));
        for at in 0..LANE_VECTORS {
            offsets[at] = ((offsets[at] - centre) + low[at]) * scale;
            norms[at] = offsets[at].mul_add(offsets[at], norms[at]);
        }
        stored.store(offsets);
    }
    norms
}

/// For each query, a lower bound on its squared distance to any row in the box, or with `FARTHEST`
/// an upper bound.
#[inline(always)]
pub(super) fn to_box<S: Simd, const FARTHEST: bool>(
    simd: S,
    corners: &[f64],
    queries: &[Lanes],
    scale: &[f64],
) -> [Vector<S>; LANE_VECTORS] {
    let (least, greatest) = corners.split_at(scale.len());
    let mut squares = [Vector::splat(simd, 0.0); LANE_VECTORS];
    for (((queries, &least), &greatest), &scale) in
        queries.iter().zip(least).zip(greatest).zip(scale)
    {
        for (square, query) in squares.iter_mut().zip(queries.load(simd)) {
            let gap = if FARTHEST {
                (query - least).max(-query + greatest) * scale
            } else {
                (query.max(least).min(greatest) - query) * scale
            };
            *square = gap.mul_add(gap, *square);
        }
    }
    // Rounding must not put a row's distance outside the bounds.
    let slack = (scale.len() + 4) as f64 * f64::EPSILON;
    for square in &mut squares {
        *square *= if FARTHEST { 1.0 + slack } else { 1.0 - slack };
    }
    squares
}
