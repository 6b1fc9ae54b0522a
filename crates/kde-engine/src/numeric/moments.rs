//! Quadratic forms and weighted moments of many points, on vector instructions. Each point is a row
//! of a matrix, so that eight values of one column lie side by side.

use fearless_simd::Level;
use fearless_simd::prelude::*;
use nalgebra::{DMatrix, DVector};

use crate::simd::{Vector, WIDTH, dispatch, load_padded, store_cut};

/// `|L (x - centre)|^2` for each point `x`. Only the lower triangle of `L` is read.
///
/// # Panics
///
/// Unless the centre and `L` have a row for each column of the points.
pub fn squared_lengths(
    points: &DMatrix<f64>,
    centre: &DVector<f64>,
    lower: &DMatrix<f64>,
) -> DVector<f64> {
    let (mut squares, by_rows) = (vec![0.0; points.nrows()], lower.transpose());
    dispatch!(Level::new(), simd => {
        let zero = Vector::splat(simd, 0.0);
        let mut offsets = vec![zero; centre.len()];
        for (block, squares) in squares.chunks_mut(WIDTH).enumerate() {
            load_offsets(simd, points, centre, block, &mut offsets);
            let mut square = zero;
            for (at, entries) in by_rows.as_slice().chunks(centre.len()).enumerate() {
                let mut coordinate = zero;
                for (offset, &entry) in offsets[..=at].iter().zip(entries) {
                    coordinate = offset.mul_add(entry, coordinate);
                }
                square = coordinate.mul_add(coordinate, square);
            }
            store_cut(square, squares);
        }
    });
    squares.into()
}

/// The total weight of some points, their mean and their covariance. Each point's weight is the
/// product of its two `factors`. The sums are taken about `near`, which keeps their digits if it is
/// near the mean.
///
/// # Panics
///
/// Unless `near` has a value for each column, and each of the factors one for each point.
pub fn moments(
    points: &DMatrix<f64>,
    factors: [&[f64]; 2],
    near: &DVector<f64>,
) -> (f64, DVector<f64>, DMatrix<f64>) {
    let dimension = near.len();
    // The weights; then for each column its offsets, and their products with those of the columns
    // up to it.
    let sums: Vec<f64> = dispatch!(Level::new(), simd => {
        let zero = Vector::splat(simd, 0.0);
        let (mut offsets, mut sums) = (vec![zero; dimension], vec![zero; (dimension + 1) * (dimension + 2) / 2]);
        for (block, (first, second)) in factors[0].chunks(WIDTH).zip(factors[1].chunks(WIDTH)).enumerate() {
            load_offsets(simd, points, near, block, &mut offsets);
            let (weight, mut next) = (load_padded(simd, first, 0.0) * load_padded(simd, second, 0.0), 1);
            sums[0] += weight;
            for (at, &offset) in offsets.iter().enumerate() {
                let weighted = weight * offset;
                sums[next] += weighted;
                for (sum, &other) in sums[next + 1..].iter_mut().zip(&offsets[..=at]) {
                    *sum = weighted.mul_add(other, *sum);
                }
                next += at + 2;
            }
        }
        sums.iter().map(|sum| sum.as_slice().iter().sum()).collect()
    });
    let mean_of = |a: usize, place: usize| sums[(a + 1) * (a + 2) / 2 + place] / sums[0];
    let shift = DVector::from_fn(dimension, |a, _| mean_of(a, 0));
    let entry = |a: usize, b: usize| mean_of(a.max(b), 1 + a.min(b)) - shift[a] * shift[b];
    (sums[0], near + &shift, DMatrix::from_fn(dimension, dimension, entry))
}

/// Each column of one block of points, less the centre. Past the last point the offsets are 0.
#[inline(always)]
fn load_offsets<S: Simd>(
    simd: S,
    points: &DMatrix<f64>,
    centre: &DVector<f64>,
    block: usize,
    offsets: &mut [Vector<S>],
) {
    let (len, values) = (points.nrows(), points.as_slice());
    for (column, (offset, &centre)) in offsets.iter_mut().zip(centre.as_slice()).enumerate() {
        *offset =
            load_padded(simd, &values[column * len + block * WIDTH..(column + 1) * len], centre)
                - centre;
    }
}
