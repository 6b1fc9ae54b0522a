//! Lower bounds on squared distances, from a matrix product of 16-bit integers.
//!
//! In many dimensions no box rules a row out, yet few rows matter to a query. This product takes a
//! quarter of the instructions and of the memory of one in `f64`, and tells which rows those can
//! be.
//!
//! # Error bound
//!
//! Let `u` and `v` be the offsets of a query and a row from a common origin, in bandwidths. Each is
//! scaled to the length `N = 32767` and rounded to whole numbers, which moves it by at most
//! `p = sqrt(d) / (2 N)` of its length. The product of those is exact, since it is under `2^31`. By
//! the Cauchy-Schwarz inequality, it gives `2 u.v` to within `2 (2 p + p^2) |u| |v|`. That, and the
//! rounding of the few steps in `f32`, is at most `k (|u|^2 + |v|^2)`, where `k` is
//! [`relative_error`]. So
//!
//! ```text
//! bound = (1 - k) (|u|^2 + |v|^2) - 2 product <= r^2 <= bound + 2 k (|u|^2 + |v|^2).
//! ```
//!
//! The origin lies among the rows, so it does not matter how far they are from 0.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, i16x32, i32x16};

use super::lanes::{LANES, LaneSet, Lanes};
use super::leaf::{LEAF_RUNS, RUN_ROWS, RowRun};
use crate::input::coordinates::Coordinates;
use crate::probes;
use crate::simd::{ROUNDER, Vector, dispatch, fills_registers, out_of_line};

/// With fewer columns, a distance in `f64` costs no more than the work around this product.
pub(crate) const LEAST_DIMENSION: usize = 24;

/// At most this many rows of a tree share an origin. Each query is rounded once for all of them.
pub(super) const ORIGIN_ROWS: usize = 2048;

/// An origin is the median of this many rows.
pub(super) const ORIGIN_PROBES: usize = 15;

const LENGTH: f64 = i16::MAX as f64;

/// A squared length is held in an `f32` if it is at most this. A point that is farther out has the
/// bound 0 to every other. The reciprocal is added to each error, which covers any underflow.
const LARGEST_SQUARE: f64 = 1e30;

/// One number for each row of a run.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Run<T>([[T; 16]; 2]);

/// A point among some rows, from which they are measured.
pub(super) type Origin = Arc<[f64]>;

/// Each column's median on a few of the rows.
pub(super) fn origin(coordinates: Coordinates, rows: &[usize]) -> Origin {
    let mut values = Vec::new();
    let probes =
        Vec::from_iter(probes(rows.len(), ORIGIN_PROBES).map(|at| coordinates.high(rows[at])));
    let median = |axis: usize| {
        values.clear();
        values.extend(probes.iter().map(|row| row[axis]));
        *values.select_nth_unstable_by(probes.len() / 2, f64::total_cmp).1
    };
    (0..coordinates.dimension()).map(median).collect()
}

fn relative_error(dimension: usize) -> f64 {
    let moved = (dimension as f64).sqrt() / (2.0 * LENGTH);
    moved * (2.0 + moved) + 8.0 * f64::from(f32::EPSILON)
}

/// What the bound needs of a rounded point's length.
#[derive(Clone, Copy, Default)]
struct Length {
    /// Its part of the bound, `(1 - k) |u|^2`.
    square: f32,
    /// The bandwidths that 1 stands for.
    unit: f32,
    /// Its part of the distance from the bound to the upper one, `2 k |u|^2`.
    slack: f64,
}

/// Rounds points to whole numbers.
struct Rounder {
    /// Padded with 0 to a whole number of vectors.
    offsets: Vec<f64>,
    whole: Vec<i16>,
    error: f64,
}

impl Rounder {
    fn new(dimension: usize) -> Self {
        let len = dimension.next_multiple_of(16);
        Self { offsets: vec![0.0; len], whole: vec![0; len], error: relative_error(dimension) }
    }

    /// The point's length, and its whole numbers, two to a word.
    #[inline(always)]
    fn round<S: Simd>(
        &mut self,
        simd: S,
        (coordinates, point): (Coordinates, usize),
        origin: &[f64],
    ) -> (Length, impl Iterator<Item = i32>) {
        coordinates.write_offsets(point, origin, &mut self.offsets);
        let mut squares = Vector::splat(simd, 0.0);
        for offsets in self.offsets.as_chunks().0 {
            let offsets = Vector::load_array_ref(simd, offsets);
            squares = offsets.mul_add(offsets, squares);
        }
        let (square, least) = (squares.reduce_sum(), LARGEST_SQUARE.recip());
        let length = if square <= LARGEST_SQUARE {
            let unit = (square + least).sqrt() / LENGTH;
            let scale = unit.recip();
            for (whole, offset) in self.whole.iter_mut().zip(&self.offsets) {
                *whole = (offset * scale + ROUNDER).to_bits() as i16;
            }
            let error = self.error * square + least;
            Length { square: (square - error) as f32, unit: unit as f32, slack: 2.0 * error }
        } else {
            Length { square: f32::MIN / 4.0, unit: 0.0, slack: f64::INFINITY }
        };
        let word = |&[low, high]: &[i16; 2]| i32::from(high) << 16 | i32::from(low as u16);
        (length, self.whole.as_chunks().0.iter().map(word))
    }
}

/// The rows of a leaf, rounded and packed for the matrix product.
pub(super) struct Panel {
    origin: Origin,
    /// For each run, a word for each pair of axes.
    words: Box<[Run<i32>]>,
    /// For each run, its rows' [`Length::square`], and `-2` times their units. Spare slots are
    /// infinitely far away.
    lengths: Box<[[Run<f32>; 2]]>,
    /// The greatest [`Length::slack`].
    slack: f64,
}

impl Panel {
    pub(super) fn new(level: Level, rows: (Coordinates, &[usize]), origin: &Origin) -> Self {
        let (coordinates, rows) = rows;
        let (runs, pairs) = (rows.len().div_ceil(RUN_ROWS), origin.len().div_ceil(2));
        let mut words = vec![Run::default(); runs * pairs].into_boxed_slice();
        let spare = [Run([[f32::INFINITY; 16]; 2]), Run::default()];
        let (mut lengths, mut slack) = (vec![spare; runs].into_boxed_slice(), 0.0);
        let mut rounder = Rounder::new(origin.len());
        dispatch!(level, simd => for (at, &row) in rows.iter().enumerate() {
            let (run, half, slot) = (at / RUN_ROWS, at / 16 % 2, at % 16);
            let (length, of_row) = rounder.round(simd, (coordinates, row), origin);
            for (words, word) in words[run * pairs..][..pairs].iter_mut().zip(of_row) {
                words.0[half][slot] = word;
            }
            lengths[run][0].0[half][slot] = length.square;
            lengths[run][1].0[half][slot] = -2.0 * length.unit;
            slack = length.slack.max(slack);
        });
        Self { origin: origin.clone(), words, lengths, slack }
    }
}

/// A block's queries, rounded, and their bounds to the rows of one panel.
pub(super) struct Screen {
    rounder: Rounder,
    /// The address of the origin in use, and the lanes that have been rounded about it.
    rounded: (usize, LaneSet),
    /// For each pair of axes, each lane's word.
    words: Vec<[i32; LANES]>,
    lengths: [Length; LANES],
    bounds: Vec<[Run<f32>; LEAF_RUNS]>,
    runs: usize,
}

impl Screen {
    pub(super) fn new(dimension: usize) -> Self {
        Self {
            rounder: Rounder::new(dimension),
            rounded: Default::default(),
            words: vec![[0; LANES]; dimension.div_ceil(2)],
            lengths: Default::default(),
            bounds: vec![Default::default(); LANES],
            runs: 0,
        }
    }

    /// Forgets the queries.
    pub(super) fn clear(&mut self) {
        self.rounded = Default::default();
    }

    /// Finds the bounds from each of `lanes` to the panel's rows. `points` has each lane's query.
    #[inline(always)]
    pub(super) fn measure<S: Simd>(
        &mut self,
        simd: S,
        lanes: LaneSet,
        (queries, points): (Coordinates, &[usize]),
        panel: &Panel,
    ) {
        let address = panel.origin.as_ptr().addr();
        let done = if self.rounded.0 == address { self.rounded.1 } else { LaneSet::default() };
        for lane in lanes.without(done) {
            let (length, words) = self.rounder.round(simd, (queries, points[lane]), &panel.origin);
            self.words.iter_mut().zip(words).for_each(|(words, word)| words[lane] = word);
            self.lengths[lane] = length;
        }
        (self.rounded, self.runs) = ((address, done.with(lanes)), panel.lengths.len());
        match fills_registers::<S>() {
            true => out_of_line!(simd, self.multiply::<S, 8>(simd, lanes, panel)),
            false => out_of_line!(simd, self.multiply::<S, 2>(simd, lanes, panel)),
        }
    }

    /// Takes `N` lanes at a time, so that each load of the rows serves them all.
    #[inline(always)]
    fn multiply<S: Simd, const N: usize>(&mut self, simd: S, lanes: LaneSet, panel: &Panel) {
        let runs = panel.words.chunks(self.words.len()).zip(&panel.lengths);
        for (run, (rows, [squares, units])) in runs.enumerate().take(LEAF_RUNS) {
            for group in lanes.groups::<N>() {
                let mut products = [[i32x16::splat(simd, 0); 2]; N];
                for (rows, words) in rows.iter().zip(&self.words) {
                    let first: i16x32<S> = i32x16::load_array_ref(simd, &rows.0[0]).bitcast();
                    let second: i16x32<S> = i32x16::load_array_ref(simd, &rows.0[1]).bitcast();
                    for at in 0..N {
                        let word: i16x32<S> =
                            i32x16::splat(simd, words[group[at] % LANES]).bitcast();
                        products[at][0] += first.pairwise_dot_product(word);
                        products[at][1] += second.pairwise_dot_product(word);
                    }
                }
                for at in 0..N {
                    let Length { square, unit, .. } = self.lengths[group[at] % LANES];
                    for (half, &product) in products[at].iter().enumerate() {
                        let scale = f32x16::load_array_ref(simd, &units.0[half]) * unit;
                        let sum = f32x16::load_array_ref(simd, &squares.0[half]) + square;
                        let bounds = f32x16::float_from(product).mul_add(scale, sum);
                        bounds.max(0.0).store_array(&mut self.bounds[group[at]][run].0[half]);
                    }
                }
            }
        }
    }

    /// For each lane, the most by which a squared distance to the panel can exceed its bound.
    #[inline(always)]
    pub(super) fn slacks(&self, panel: &Panel) -> Lanes {
        let mut slacks = Lanes::splat(panel.slack);
        (0..LANES).for_each(|lane| slacks[lane] += self.lengths[lane].slack);
        slacks
    }

    #[inline(always)]
    pub(super) fn least<S: Simd>(&self, simd: S, lane: usize) -> f64 {
        let mut least = f32x16::splat(simd, f32::INFINITY);
        for Run([first, second]) in &self.bounds[lane][..self.runs] {
            let first = f32x16::load_array_ref(simd, first);
            least = least.min(first.min(f32x16::load_array_ref(simd, second)));
        }
        least.reduce_min().into()
    }

    /// Puts a row infinitely far from a query.
    #[inline(always)]
    pub(super) fn remove(&mut self, lane: usize, slot: usize) {
        self.bounds[lane][slot / RUN_ROWS].0.as_flattened_mut()[slot % RUN_ROWS] = f32::INFINITY;
    }

    /// The slots whose bounds may be as low as `limit`.
    #[inline(always)]
    pub(super) fn within<S: Simd>(&self, simd: S, lane: usize, limit: f64) -> Slots {
        let (limit, mut slots) = ((limit as f32).next_up(), 0);
        for Run(halves) in self.bounds[lane][..self.runs].iter().rev() {
            let low = f32x16::load_array_ref(simd, &halves[0]).simd_lt(limit).to_bitmask();
            let high = f32x16::load_array_ref(simd, &halves[1]).simd_lt(limit).to_bitmask();
            slots = slots << RUN_ROWS | u128::from(high << 16 | low);
        }
        Slots(slots)
    }

    #[inline(always)]
    pub(super) fn write_bounds(&self, lane: usize, squares: &mut [RowRun]) {
        for (squares, bounds) in squares.iter_mut().zip(&self.bounds[lane][..self.runs]) {
            let pairs = squares.0.as_flattened_mut().iter_mut().zip(bounds.0.as_flattened());
            pairs.for_each(|(square, &bound)| *square = bound.into());
        }
    }
}

/// Some of a leaf's slots, as one bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct Slots(u128);

impl Slots {
    #[inline(always)]
    pub(super) fn and(self, others: Self) -> Self {
        Self(self.0 & others.0)
    }

    #[inline(always)]
    pub(super) fn len(&self) -> u32 {
        self.0.count_ones()
    }
}

impl Iterator for Slots {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let slot = (self.0 != 0).then_some(self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(slot)
    }
}
