//! Summing polynomials that each hold on an interval of a line, by a difference array and prefix
//! sums.
//!
//! A *chord* is the interval in which a line of the grid crosses a row's kernel. Its polynomial is
//! added to a table where the chord begins, and subtracted where it ends.
//!
//! # Error bound
//!
//! A table has its own origin, within a bandwidth of its rows and two of its nodes, so the terms of
//! a row's polynomial add up to at most `10^p` times its weight. After `k` chords have begun, a
//! running sum has been rounded at most `4 k` times, since adding 0 is exact. Rounded positions
//! move a term by at most `p` times the error in `r^2`. A count is carried beside the coefficients,
//! exactly; chords err on the long side, so where it is 0 the sum is 0.

use fearless_simd::prelude::*;
use fearless_simd::u64x4;

use crate::simd::{Four, Quad, ROUNDER};

/// A chord's beginning adds `BEGUN + 1` to the count and its end subtracts 1, so one number holds
/// both the chords begun and those still open. With fewer than `2^26` rows, it is exact in an
/// `f64`.
pub(super) const BEGUN: f64 = (1 << 26) as f64;

/// Chords are entered this many fours at a time.
pub(super) const FOURS: usize = 32;

/// A table starts with this many entries that take the empty chords, which saves a branch.
pub(super) const SPARE: usize = 16;

/// The count, then the coefficients from the lowest.
pub(super) type Entry<const N: usize> = [Four; N];

/// The kernel `(1 - r^2)^power`, measured along a line of the grid.
pub(super) struct Parabola {
    pub(super) power: usize,
    /// In steps.
    pub(super) radius: f64,
    /// The most that rounded positions move `r^2`.
    pub(super) slack: f64,
    pub(super) largest_weight: f64,
}

/// A batch of chords, one for each of some rows.
pub(super) struct Chords {
    /// The rows' weights, and their offsets from their table's origin, in bandwidths.
    pub(super) weights: [[f64; 4]; FOURS],
    pub(super) offsets: [[f64; 4]; FOURS],
    /// `1 - r^2` at each chord's middle.
    heights: [[f64; 4]; FOURS],
    /// Indexes in the table, in the low halves.
    begins: [[u64; 4]; FOURS],
    ends: [[u64; 4]; FOURS],
}

impl Chords {
    pub(super) fn new() -> Self {
        let ([weights, offsets, heights], [begins, ends]) =
            ([[[0.0; 4]; FOURS]; 3], [[[0; 4]; FOURS]; 2]);
        Self { weights, offsets, heights, begins, ends }
    }

    /// Sets four chords, given their middles in steps, the range of nodes that they are clipped
    /// to, and the index in the table that node 0 of their line would have.
    #[inline(always)]
    pub(super) fn cut<S: Simd>(
        &mut self,
        four: usize,
        parabola: &Parabola,
        (middles, heights): (Quad<S>, Quad<S>),
        (first, past_last): (f64, f64),
        line: Quad<S>,
    ) {
        let widened = heights + parabola.slack;
        let half = widened.abs().sqrt() * parabola.radius;
        // Adding `ROUNDER` rounds to a whole node. A tie is a node at the widened end, and can go
        // either way.
        let (line, after) = (line + ROUNDER, middles + 0.5);
        let (begin, end) = ((after - half).max(first) + line, (after + half).min(past_last) + line);
        let is_cut = begin.simd_lt(end) & widened.simd_ge(0.0);

        let spare = u64x4::load_array(line.simd, [0, 1, 2, 3]) + (4 * four % SPARE) as u64;
        self.begins[four] = *is_cut.select(begin.to_bits(), spare);
        self.ends[four] = *is_cut.select(end.to_bits(), spare);
        self.heights[four] = *heights;
    }

    /// Enters the first `len` chords in the table.
    #[inline(always)]
    pub(super) fn enter<S: Simd, const N: usize>(
        &self,
        simd: S,
        power: usize,
        len: usize,
        table: &mut [Entry<N>],
    ) {
        let (weights, offsets) = (self.weights.as_flattened(), self.offsets.as_flattened());
        let heights = self.heights.as_flattened();
        let (begins, ends) = (self.begins.as_flattened(), self.ends.as_flattened());
        for at in 0..len.min(4 * FOURS) {
            let entry = expand::<S, N>(simd, power, heights[at], offsets[at]);
            add_entry(&mut table[begins[at] as u32 as usize], entry, weights[at], BEGUN + 1.0);
            add_entry(&mut table[ends[at] as u32 as usize], entry, -weights[at], -1.0);
        }
    }
}

impl Parabola {
    /// One rounding of a row's polynomial, relative to its weight. A tenth more allows for rows
    /// just outside their cells.
    #[inline(always)]
    pub(super) fn rounding(&self) -> f64 {
        1.1 * 10f64.powi(self.power as i32) * f64::EPSILON
    }

    /// Adds a line's running sum, and a bound on its error, to each node. The first lies `offset`
    /// steps from the table's origin.
    #[inline(always)]
    pub(super) fn resolve<S: Simd, const N: usize>(
        &self,
        simd: S,
        line: &[Entry<N>],
        offset: f64,
        nodes: &mut [[f64; 2]],
    ) {
        let rounding = self.rounding() * self.largest_weight;
        let (misplaced, per_step) =
            (self.power as f64 * self.slack * self.largest_weight, self.radius.recip());
        let (mut running, mut steps) = ([Quad::splat(simd, 0.0); N], 0.0);
        for (entry, [sum, error]) in line.iter().zip(nodes) {
            for (sums, terms) in running.iter_mut().zip(entry) {
                *sums += terms.load(simd);
            }
            let begun = (running[0][0] * BEGUN.recip()).floor();
            let open = running[0][0] - begun * BEGUN;
            if open > 0.0 {
                let u = (offset + steps) * per_step;
                *sum += (1..4 * N).rfold(0.0, |value, at| value * u + running[at / 4][at % 4]);
                *error += rounding * begun * (2.0 * begun + 16.0) + misplaced * open;
            }
            steps += 1.0;
        }
    }
}

/// Adds a polynomial times a weight to an entry, and `count` to its count.
#[inline(always)]
pub(super) fn add_entry<S: Simd, const N: usize>(
    entry: &mut Entry<N>,
    terms: [Quad<S>; N],
    weight: f64,
    count: f64,
) {
    for (four, (sums, terms)) in entry.iter_mut().zip(terms).enumerate() {
        let count = [if four == 0 { count } else { 0.0 }, 0.0, 0.0, 0.0];
        sums.add(terms.mul_add(weight, Quad::load_array(terms.simd, count)));
    }
}

/// A count of 0, then the coefficients of `(height - (u - centre)^2)^power` as a polynomial in `u`.
#[inline(always)]
pub(super) fn expand<S: Simd, const N: usize>(
    simd: S,
    power: usize,
    height: f64,
    centre: f64,
) -> [Quad<S>; N] {
    let quad = |values| Quad::load_array(simd, values);
    // The parabola is `(height - centre^2) + 2 centre u - u^2`.
    let times_centre = quad([0.0, -1.0, 0.0, 0.0]).mul_add(centre, quad([0.0, 0.0, 2.0, 0.0]));
    let lifted = quad([0.0, 1.0, 0.0, 0.0]).mul_add(height, quad([0.0, 0.0, 0.0, -1.0]));
    let parabola = times_centre.mul_add(centre, lifted);
    let mut entry = [quad([0.0; 4]); N];
    entry[0] = parabola;
    if N > 1 {
        let (constant, linear) = (parabola[1], parabola[2]);
        for _ in 1..power {
            let mut lower = quad([0.0; 4]);
            for terms in &mut entry {
                let (times_u, times_square) = (lower.slide::<3>(*terms), lower.slide::<2>(*terms));
                lower = *terms;
                *terms = terms.mul_add(constant, times_u.mul_sub(linear, times_square));
            }
        }
    }
    entry
}
