//! Points sorted into the occupied cells of an unbounded regular grid, in up to three dimensions.
//!
//! Cells are found by hashing, so a far outlier costs one cell and empty space costs nothing.

use std::ops::Range;

use fearless_simd::dispatch;
use rustc_hash::FxHashMap;

use super::Model;
use super::coordinates::Coordinates;
use crate::parallel;

pub(super) const MAX_AXES: usize = 3;

/// A cell's index along each axis, and 0 for the axes that the data does not have.
pub(super) type Key = [i64; MAX_AXES];

/// Indexes stop here, and the last cells reach to infinity. Below it, rounding puts a point at most
/// `2^-14` of a cell's width outside its cell.
pub(super) const LAST_INDEX: i64 = 1 << 38;

pub(super) struct Bucket {
    pub(super) key: Key,
    /// Its part of [`Buckets::points`].
    pub(super) span: Range<usize>,
}

pub(super) struct Buckets {
    /// In order of their keys.
    pub(super) buckets: Vec<Bucket>,
    /// The points' indexes, bucket by bucket, and increasing within a bucket.
    pub(super) points: Vec<u32>,
}

impl Buckets {
    /// Sorts the rows of positive weight. Cell `k` starts at `k * width`.
    pub(super) fn of_rows(model: &Model, widths: &[f64]) -> Self {
        Self::new(model, model.rows(), widths, |row| model.sample.counts(row))
    }

    pub(super) fn new(
        model: &Model,
        points: Coordinates,
        widths: &[f64],
        include: impl Fn(usize) -> bool + Sync,
    ) -> Self {
        /// A piece of this many points is sorted within the second-level cache.
        const PIECE: usize = 1 << 15;

        let mut pieces =
            parallel::map(points.len() > PIECE, parallel::spans(points.len(), PIECE), |span| {
                let included = span.filter(|&point| include(point));
                dispatch!(model.level, _ => match widths.len() {
                    1 => Self::of_piece::<1>(points, widths, included),
                    2 => Self::of_piece::<2>(points, widths, included),
                    _ => Self::of_piece::<3>(points, widths, included),
                })
            });
        if pieces.len() == 1 { pieces.remove(0) } else { Self::merge(&pieces) }
    }

    pub(super) fn points_of(&self, bucket: &Bucket) -> &[u32] {
        &self.points[bucket.span.clone()]
    }

    /// A counting sort, over the cells in the order in which they turn up.
    #[inline(always)]
    fn of_piece<const D: usize>(
        points: Coordinates,
        widths: &[f64],
        included: impl Iterator<Item = usize>,
    ) -> Self {
        let per_unit: [f64; D] = std::array::from_fn(|axis| widths[axis].recip());
        let mut numbers = FxHashMap::<[i64; D], u32>::default();
        let mut counts = Vec::new();
        let mut numbered = Vec::with_capacity(included.size_hint().1.unwrap_or(0));
        for point in included {
            let (x, mut cell) = (points.high(point), [0; D]);
            for axis in 0..D {
                cell[axis] = index_of(x[axis] * per_unit[axis]);
            }
            let number = numbers.get(&cell).copied().unwrap_or_else(|| {
                numbers.insert(cell, counts.len() as u32);
                counts.push(0);
                counts.len() as u32 - 1
            });
            counts[number as usize] += 1;
            numbered.push((point as u32, number));
        }

        let mut cells = Vec::from_iter(numbers);
        cells.sort_unstable();
        let (mut buckets, mut end) = (Vec::with_capacity(cells.len()), 0);
        for (cell, number) in cells {
            let count = std::mem::replace(&mut counts[number as usize], end);
            let key = std::array::from_fn(|axis| cell.get(axis).copied().unwrap_or(0));
            buckets.push(Bucket { key, span: end..end + count });
            end += count;
        }
        let mut points = vec![0; end];
        for (point, number) in numbered {
            let next = &mut counts[number as usize];
            points[*next] = point;
            *next += 1;
        }
        Self { buckets, points }
    }

    fn merge(pieces: &[Self]) -> Self {
        let parts = pieces.iter().flat_map(|piece| {
            piece.buckets.iter().map(|bucket| (bucket.key, piece.points_of(bucket)))
        });
        let mut parts = Vec::from_iter(parts);
        parts.sort_by_key(|part| part.0);
        let mut points = Vec::with_capacity(pieces.iter().map(|piece| piece.points.len()).sum());
        let buckets = parts.chunk_by(|a, b| a.0 == b.0).map(|parts| {
            let start = points.len();
            parts.iter().for_each(|part| points.extend_from_slice(part.1));
            Bucket { key: parts[0].0, span: start..points.len() }
        });
        Self { buckets: buckets.collect(), points }
    }
}

/// The index of the cell that holds a position given in cell widths.
#[inline(always)]
pub(super) fn index_of(position: f64) -> i64 {
    (position.floor() as i64).clamp(-LAST_INDEX, LAST_INDEX)
}
