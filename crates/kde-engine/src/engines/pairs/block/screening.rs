//! Measuring a leaf by the [screen](super::super::screen)'s lower bounds, with only the nearest
//! rows measured again in `f64`.
//!
//! # Error bound
//!
//! A row whose bound `b` stands for its squared distance has a term that is too large, by at most
//! `w p(b) min(1, slope * slack)`. Here `w` is its weight, `slope` is the greatest slope of `ln p`
//! in `r^2`, and `slack` is how far `r^2` can exceed `b`. Let `L` be a value that the query's final
//! sum and background are known to reach: the sum so far, or the least that the leaf's nearest row
//! can add. A leaf of weight `W` is allowed the error `A = W * SCREEN_FRACTION * tolerance * L`,
//! and the leaves' weights add up to 1.
//!
//! Most rows are so far that their errors are each under `w / W` of an eighth of `A`. The `k`
//! others share the rest of `A` equally, and those whose error would be greater are measured again.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;

use super::super::lanes::{LANES, LaneSet, Lanes};
use super::super::leaf::{Leaf, RUN_ROWS};
use super::super::screen::{Panel, Screen, Slots};
use super::super::sums::Sums;
use super::super::{SCREEN_FRACTION, distances};
use super::Block;
use crate::engines::profile::VectorProfile;
use crate::simd::{Vector, ln};

/// The screen is switched off for fewer than this many leaves before it is tried again.
const LONGEST_REST: u32 = 32;

/// Where most rows matter the screen only adds work. It is then switched off for some leaves, and
/// for twice as many each time that it fails again: an exponential back-off.
pub(super) struct Screening {
    screen: Screen,
    /// The leaves that are still to be taken without the screen.
    rest: u32,
    next_rest: u32,
    /// The lanes and slots to measure again.
    pairs: Vec<[u8; 2]>,
}

impl Screening {
    pub(super) fn new(dimension: usize) -> Self {
        Self { screen: Screen::new(dimension), rest: 0, next_rest: 0, pairs: Vec::new() }
    }

    pub(super) fn clear(&mut self) {
        self.screen.clear();
        (self.rest, self.next_rest) = (0, 0);
    }

    /// Notes whether the screen saved time on a leaf.
    fn note(&mut self, has_paid: bool) {
        self.next_rest =
            if has_paid { self.next_rest / 2 } else { LONGEST_REST.min(2 * self.next_rest + 1) };
        self.rest = if has_paid { 0 } else { self.next_rest / 2 };
    }
}

/// What one query's work on one leaf costs, in cycles of a processor with AVX-512.
struct Costs {
    /// Every row in `f64`.
    whole: u32,
    /// Every row's bound, and then the choice of those to measure again.
    bounds: u32,
    choice: u32,
    /// One row in `f64`.
    single: u32,
}

impl Costs {
    #[inline(always)]
    fn new(dimension: usize) -> Self {
        let dimension = dimension.min(1 << 12) as u32;
        Self {
            whole: 20 + 9 * dimension,
            bounds: 35 + 2 * dimension,
            choice: 80,
            single: 12 + dimension / 2,
        }
    }
}

impl Block<'_> {
    /// Skips the leaf for some of `lanes`, and fills `squares` for some. It returns the latter, and
    /// then the rest, which need so many rows that it is cheaper to measure them all.
    #[inline(always)]
    pub(super) fn screen<S: Simd>(
        &mut self,
        simd: S,
        lanes: LaneSet,
        (leaf, panel): (&Leaf, &Panel),
    ) -> [LaneSet; 2] {
        let (none, queries) = (LaneSet::default(), self.queries.coordinates());
        let Some(screening) = &mut self.screening else { return [none, lanes] };
        if screening.rest > 0 {
            screening.rest -= 1;
            return [none, lanes];
        }
        let Screening { screen, pairs, .. } = screening;
        screen.measure(simd, lanes, (queries, &self.points), panel);
        let mut nearest = Lanes::splat(f64::INFINITY);
        for lane in lanes {
            nearest[lane] = screen.least(simd, lane);
        }
        for lane in lanes.above(self.own_squares.load(simd), nearest.load(simd)) {
            if let Some(slot) = self.left_out[lane].and_then(|own| leaf.slot_of(own)) {
                screen.remove(lane, slot);
                nearest[lane] = screen.least(simd, lane);
            }
        }
        let ratios = self.sums.ratios(simd, nearest.load(simd));
        let needed = self.sums.skip(simd, lanes, ratios, leaf.weight);
        if needed.is_empty() {
            screening.note(true);
            return [none; 2];
        }

        let bounds = (&*screen, &nearest, &screen.slacks(panel));
        let slots = uncertain_slots(simd, needed, bounds, leaf, (&self.sums, self.profile));
        let (costs, mut filled) = (Costs::new(queries.dimension()), none);
        pairs.clear();
        for lane in needed.filter(|&lane| slots[lane].len() * costs.single < costs.whole) {
            screen.write_bounds(lane, self.squares.runs_mut(lane));
            pairs.extend(slots[lane].map(|slot| [lane as u8, slot as u8]));
            filled = filled.with(LaneSet::of(lane));
        }
        let rows = self.model.rows();
        for [lane, slot] in pairs.iter().map(|pair| pair.map(usize::from)) {
            let square =
                distances::between(simd, (queries, self.points[lane]), (rows, leaf.rows[slot]));
            self.squares.runs_mut(lane)[slot / RUN_ROWS][slot % RUN_ROWS] = square;
        }
        for lane in filled {
            self.squares.find_least(simd, lane, leaf);
        }

        let whole = needed.without(filled);
        let spent = lanes.len() * costs.bounds
            + needed.len() * costs.choice
            + pairs.len() as u32 * costs.single;
        screening.note(spent < lanes.without(whole).len() * costs.whole);
        [filled, whole]
    }
}

/// For each of `lanes`, the rows whose bounds may not stand for their distances. Each step is a
/// loop of its own, so that the processor can overlap the lanes.
#[inline(always)]
fn uncertain_slots<S: Simd>(
    simd: S,
    lanes: LaneSet,
    (screen, nearest, slacks): (&Screen, &Lanes, &Lanes),
    leaf: &Leaf,
    (sums, profile): (&Sums, &VectorProfile),
) -> [Slots; LANES] {
    let [log_least_weight, log_count] = leaf.log_weights;
    // The log of the profile at which a row's error is `w / W` of the leaf's allowance.
    let mut logs = sums.logs_so_far(simd);
    for lane in lanes {
        let least_term = profile.log_at(nearest[lane] + slacks[lane]) + log_least_weight;
        logs[lane] = logs[lane].max(least_term);
    }
    let mut allowed = logs.load(simd);
    for (allowed, slack) in allowed.iter_mut().zip(slacks.load(simd)) {
        let error = (slack * profile.log_slope()).min(1.0).max(f64::EPSILON);
        *allowed += ln(Vector::splat(simd, SCREEN_FRACTION * profile.tolerance) / error);
    }
    logs.store(allowed);

    let (mut slots, mut divisors) = ([Slots::default(); LANES], Lanes::splat(1.0));
    // First the `k` rows whose errors may be over `w / W` of an eighth, `2^-3`, of the allowance.
    // Each of those may then have `7 / (8 k)` of it.
    for lane in lanes {
        slots[lane] = screen.within(simd, lane, profile.square_at(logs[lane] - 3.0 * LN_2));
        divisors[lane] = f64::from(slots[lane].len().max(1)) * (8.0 / 7.0);
    }
    for (allowed, divisors) in allowed.iter_mut().zip(divisors.load(simd)) {
        *allowed += -ln(divisors) + log_count;
    }
    logs.store(allowed);
    for lane in lanes {
        slots[lane] = slots[lane].and(screen.within(simd, lane, profile.square_at(logs[lane])));
    }
    slots
}
