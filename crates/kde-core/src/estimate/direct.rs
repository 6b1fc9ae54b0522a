//! The marginal density at a few points, summed straight from the model's rows.
//!
//! A table may have thousands of patterns of gaps with a query or two in each. A model for each
//! pattern would then cost many times what its sums do.
//!
//! # Error bound
//!
//! Offsets are taken from the query before they are whitened, in plain `f64`. An offset of length
//! `r` is at most `r` bandwidths along any column, so with `k` columns its whitened length is off
//! by at most `k eps c r`, where `c` is the Frobenius norm of the whitening matrix times the
//! widths. So under the Gaussian or the exponential kernel, a term's fall below the peak, in logs,
//! is off by at most `2 k eps c` times itself. That is checked against the tolerance for the
//! deepest term that is kept.

use kde_engine::Metric;
use nalgebra::DMatrix;

use super::Definition;
use crate::{Kernel, UnitKernel};

/// Rows are whitened this many at a time, which stay in cache.
const BLOCK: usize = 256;

/// A term this far below the largest, in logs, is dropped. Even 2^32 of them are under 1e-13 of it.
const DEPTH: f64 = 53.0;

/// The log density at a point of these columns, under this kernel and bandwidth for them. `None` if
/// the model has supports, factors or a compact kernel, or the tolerance cannot be certified.
pub(crate) fn log_density(
    definition: &Definition,
    columns: &[usize],
    (kernel, metric): (&UnitKernel, &Metric),
    point: &[f64],
) -> Option<f64> {
    let is_smooth = matches!(kernel.kernel(), Kernel::Gaussian | Kernel::Exponential);
    let (sample, width) = (&definition.sample, columns.len());
    if !is_smooth
        || definition.factors.is_some()
        || definition.has_images()
        || sample.given_log_weights().is_some()
    {
        return None;
    }
    // It maps offsets that are in each column's bandwidths.
    let whitening = metric.matrix().map(|_| {
        let mut matrix = DMatrix::zeros(width, width);
        for (axis, image) in matrix.as_mut_slice().chunks_mut(width).enumerate() {
            let widths = metric.per_axis().iter().enumerate();
            metric.write_offset(
                widths.map(|(at, &h)| (if at == axis { h } else { 0.0 }, 0.0)),
                image,
            );
        }
        matrix
    });
    let scales = Vec::from_iter(metric.per_axis().iter().map(|width| width.recip()));

    let (mut squares, mut offsets) =
        (Vec::with_capacity(sample.len()), DMatrix::zeros(width, BLOCK));
    let mut whitened = offsets.clone();
    for rows in sample.values().chunks(BLOCK * sample.dimension()) {
        let rows = rows.chunks_exact(sample.dimension());
        for (offset, row) in offsets.as_mut_slice().chunks_exact_mut(width).zip(rows.clone()) {
            for (((to, &column), x), scale) in
                offset.iter_mut().zip(columns).zip(point).zip(&scales)
            {
                *to = (row[column] - x) * scale;
            }
        }
        whitening.iter().for_each(|matrix| matrix.mul_to(&offsets, &mut whitened));
        let block = if whitening.is_some() { &whitened } else { &offsets };
        squares.extend(block.column_iter().take(rows.len()).map(|offset| offset.norm_squared()));
    }
    if !squares.iter().all(|square| square.is_finite()) {
        return None;
    }

    let fall = |square: f64| {
        if *kernel.kernel() == Kernel::Gaussian { 0.5 * square } else { square.sqrt() }
    };
    let (least, nearest) = sample
        .counted_rows()
        .map(|row| (squares[row], row))
        .fold((f64::MAX, 0), |a, b| if b.0 < a.0 { b } else { a });
    let (least, deepest) = (fall(least), DEPTH - sample.log_weight(nearest));
    let terms = sample.counted_rows().map(|row| (row, fall(squares[row]) - least));
    let sum: f64 = terms
        .filter(|term| term.1 < deepest)
        .map(|(row, drop)| sample.weight(row) * (-drop).exp())
        .sum();
    let condition = whitening.map_or(1.0, |matrix| matrix.norm());
    let error =
        f64::EPSILON * (width as f64 * condition * 2.0 * (least + deepest) + sample.len() as f64);
    (sum.is_normal() && error < definition.tolerance)
        .then(|| kernel.log_peak() - metric.log_volume() + sum.ln() - least)
}
