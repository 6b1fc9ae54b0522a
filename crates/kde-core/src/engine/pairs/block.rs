//! The running sums of a few queries, and the rule for skipping rows.
//!
//! A set of rows is skipped for a query when its upper bound, its weight times the profile at its
//! least distance, fits in a part of what is left of `SKIP_SHARE * tolerance * the sum so far`.
//! Sums only grow, so all that is skipped stays within that share of the final sum.

use fearless_simd::prelude::*;

use super::coordinates::Coordinates;
use super::falloff::{Anchor, Falloff};
use super::leaf::{self, LEAF_RUNS, Leaf, RUN_ROWS, RUN_VECTORS, Run};
use super::{FAR_SQUARED, SKIP_SHARE, distances};
use crate::engine::Model;
use crate::engine::vector::{Packed, Vector, WIDTH};
use crate::numeric::two_sum;

/// One value for each query of a block.
pub(super) type Lanes = Packed<LANE_VECTORS>;
pub(super) const LANE_VECTORS: usize = 2;
pub(super) const LANES: usize = LANE_VECTORS * WIDTH;

/// One skip may take this part of what is left of the budget, so some remains for later ones.
const SKIP_PORTION: f64 = 1.0 / 8.0;

/// `2^32`. The anchor moves to a row whose ratio would be larger.
const LARGEST_RATIO: f64 = (1u64 << 32) as f64;

/// `2^-760`. Raised shares and clamped ratios add at most `2^-880 * 2^32` a row, which for up to
/// `2^40` rows is under `2^-48` of a sum this large.
const LEAST_SUM: f64 = f64::from_bits((1023 - 760) << 52);

/// Some of a block's queries, as one bit for each lane.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct LaneSet(u64);

impl LaneSet {
    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(super) fn len(self) -> u32 {
        self.0.count_ones()
    }

    /// The members whose value is above their limit.
    #[inline(always)]
    fn above<S: Simd>(
        self,
        values: [Vector<S>; LANE_VECTORS],
        limits: [Vector<S>; LANE_VECTORS],
    ) -> Self {
        let mut bits = 0;
        for at in 0..LANE_VECTORS {
            bits |= values[at].simd_gt(limits[at]).to_bitmask() << (at * WIDTH);
        }
        Self(self.0 & bits)
    }
}

impl Iterator for LaneSet {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then_some(self.0.trailing_zeros() as usize % LANES)?;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}

/// A row to leave out of one query's sum.
#[derive(Clone, Copy)]
pub(super) struct LeftOut {
    pub(super) row: usize,
    /// Where it stands in the engine's order.
    pub(super) place: usize,
}

/// Up to [`LANES`] queries that visit the leaves together.
pub(in crate::engine) struct Block<'a> {
    model: &'a Model,
    coordinates: &'a Coordinates<'a>,
    falloff: Falloff<'a>,
    first_anchor: Anchor,
    /// A log sum below this might have gained from rows past `FAR_SQUARED`.
    least_log_sum: f64,

    members: LaneSet,
    left_out: [Option<LeftOut>; LANES],
    /// The queries' coordinates, one entry an axis.
    high: Vec<Lanes>,
    low: Vec<Lanes>,

    anchor_keys: Lanes,
    anchor_logs: Lanes,
    /// Relative to the anchors: the sums, their rounding errors, and the bounds skipped so far.
    sums: Lanes,
    lost: Lanes,
    skipped: Lanes,

    /// For the leaf in hand: offsets from its centre, and squared distances to its rows.
    offsets: Vec<Lanes>,
    squares: Vec<[Run; LEAF_RUNS]>,
}

impl<'a> Block<'a> {
    pub(super) fn new(model: &'a Model, coordinates: &'a Coordinates, lanes: usize) -> Self {
        /// `-ln` of a part too small to matter at any tolerance.
        const NEGLIGIBLE: f64 = 32.0;
        let falloff = Falloff::new(model);
        let zeros = Lanes::splat(0.0);
        let axes = vec![zeros; coordinates.dimension()];
        let widest = coordinates.scale.iter().copied().fold(f64::MAX, f64::min);
        let reach = FAR_SQUARED.sqrt().min(f64::MAX * widest) / 2.0;
        Self {
            model,
            coordinates,
            first_anchor: falloff.anchor(FAR_SQUARED),
            falloff,
            least_log_sum: model.kernel.log_profile(reach) + NEGLIGIBLE,
            members: LaneSet::default(),
            left_out: [None; LANES],
            high: axes.clone(),
            low: axes.clone(),
            anchor_keys: zeros,
            anchor_logs: zeros,
            sums: zeros,
            lost: zeros,
            skipped: zeros,
            offsets: axes,
            squares: vec![[Run::splat(0.0); LEAF_RUNS]; lanes.min(LANES)],
        }
    }

    /// Starts empty sums for these queries.
    pub(super) fn start(&mut self, queries: &[usize], left_out: impl Fn(usize) -> Option<LeftOut>) {
        self.members = LaneSet((1 << queries.len()) - 1);
        for (lane, &query) in queries.iter().enumerate() {
            self.left_out[lane] = left_out(query);
            for (axis, &high) in self.coordinates.high(query).iter().enumerate() {
                self.high[axis][lane] = high;
                self.low[axis][lane] = self.coordinates.low(query, axis);
            }
        }
        self.anchor_keys = Lanes::splat(self.first_anchor.key);
        self.anchor_logs = Lanes::splat(self.first_anchor.log_profile);
        [self.sums, self.lost, self.skipped] = [Lanes::splat(0.0); 3];
    }

    pub(super) fn members(&self) -> LaneSet {
        self.members
    }

    /// The lane's result, unless the ends of `f64`'s range may have touched it.
    pub(super) fn log_sum(&self, lane: usize) -> Option<f64> {
        let sum = self.sums[lane] + self.lost[lane];
        let log_sum = sum.ln() + self.anchor_logs[lane];
        ((sum == 0.0 || sum >= LEAST_SUM) && log_sum >= self.least_log_sum).then_some(log_sum)
    }

    /// Those of `lanes` whose coordinate on `axis` is above `value`.
    #[inline(always)]
    pub(super) fn above<S: Simd>(
        &self,
        simd: S,
        lanes: LaneSet,
        axis: usize,
        value: f64,
    ) -> LaneSet {
        lanes.above(self.high[axis].load(simd), [Vector::splat(simd, value); LANE_VECTORS])
    }

    /// Skips the rows in a box for those of `lanes` that can do without them, and returns the rest.
    #[inline(always)]
    pub(super) fn skip_box<S: Simd>(
        &mut self,
        simd: S,
        lanes: LaneSet,
        corners: &[f64],
        weight: f64,
    ) -> LaneSet {
        let nearest = distances::to_box(simd, corners, &self.high, &self.coordinates.scale);
        let ratios = self.ratios(simd, nearest);
        self.skip(simd, lanes, ratios, weight)
    }

    /// Adds a leaf's rows to the sums of `lanes`.
    #[inline(always)]
    pub(super) fn add_leaf<S: Simd>(&mut self, simd: S, lanes: LaneSet, leaf: &Leaf) {
        let (lanes, nearest) = self.measure(simd, lanes, leaf);
        let ratios = self.ratios(simd, nearest.load(simd));
        let lanes = self.skip(simd, lanes, ratios, leaf.weight);
        for lane in lanes.above(ratios, [Vector::splat(simd, LARGEST_RATIO); LANE_VECTORS]) {
            self.move_anchor(lane, nearest[lane]);
        }
        for lane in lanes {
            let anchors = [Vector::splat(simd, self.anchor_keys[lane]); RUN_VECTORS];
            let mut totals = [Vector::splat(simd, 0.0); 2];
            for (run, squares) in leaf.data.chunks_exact(leaf.stride).zip(&self.squares[lane]) {
                let ratios =
                    self.falloff.ratios::<S, RUN_VECTORS, false>(squares.load(simd), anchors);
                for (at, shares) in run[0].load(simd).into_iter().enumerate() {
                    totals[at % 2] = ratios[at].mul_add(shares, totals[at % 2]);
                }
            }
            let mut total = (totals[0] + totals[1]).reduce_sum();
            if leaf.merged
                && let Some(left_out) = self.left_out_of(leaf, lane)
            {
                total *= 1.0 - leaf::share(self.model, left_out.row) / leaf.weight;
            }
            let (sum, error) = two_sum(self.sums[lane], total);
            self.sums[lane] = sum;
            self.lost[lane] += error;
        }
    }

    /// Fills `squares`. Returns the lanes that are not too far away, and their least `r^2`.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, mut lanes: LaneSet, leaf: &Leaf) -> (LaneSet, Lanes) {
        let scale = &self.coordinates.scale;
        let mut norms = Lanes::splat(0.0);
        if let Some(centre) = &leaf.centre {
            norms.store(self.centre_on(simd, centre));
            lanes = lanes.above([Vector::splat(simd, FAR_SQUARED); LANE_VECTORS], norms.load(simd));
        }
        let mut nearest = Lanes::splat(f64::INFINITY);
        for lane in lanes {
            let left_out = self.left_out_of(leaf, lane).filter(|_| !leaf.merged);
            let slot = left_out.map_or(usize::MAX, |left_out| left_out.place - leaf.places.start);
            let mut least = Vector::splat(simd, f64::INFINITY);
            let runs = leaf.data.chunks_exact(leaf.stride).zip(&mut self.squares[lane]);
            for (at, (run, stored)) in runs.enumerate() {
                let rows = &run[1..];
                let mut squares = if leaf.centre.is_some() {
                    distances::by_product(simd, rows, &self.offsets, norms[lane], lane)
                } else if self.coordinates.has_low_parts() {
                    distances::by_split_difference(simd, rows, &self.high, &self.low, lane)
                } else {
                    distances::by_difference(simd, rows, &self.high, scale, lane)
                };
                stored.store(squares);
                if at == slot / RUN_ROWS {
                    stored[slot % RUN_ROWS] = f64::INFINITY;
                    squares = stored.load(simd);
                }
                least = least.min(squares[0].min(squares[1]).min(squares[2].min(squares[3])));
            }
            nearest[lane] = least.reduce_min();
        }
        (lanes, nearest)
    }

    /// Fills `offsets`, and returns their squared lengths.
    #[inline(always)]
    fn centre_on<S: Simd>(&mut self, simd: S, centre: &[f64]) -> [Vector<S>; LANE_VECTORS] {
        let mut norms = [Vector::splat(simd, 0.0); LANE_VECTORS];
        let axes = self.high.iter().zip(&self.low).zip(centre.iter().zip(&self.coordinates.scale));
        for (((high, low), (&centre, &scale)), stored) in axes.zip(&mut self.offsets) {
            let (mut offsets, low) = (high.load(simd), low.load(simd));
            for at in 0..LANE_VECTORS {
                offsets[at] = ((offsets[at] - centre) + low[at]) * scale;
                norms[at] = offsets[at].mul_add(offsets[at], norms[at]);
            }
            stored.store(offsets);
        }
        norms
    }

    #[inline(always)]
    fn left_out_of(&self, leaf: &Leaf, lane: usize) -> Option<LeftOut> {
        self.left_out[lane].filter(|left_out| leaf.places.contains(&left_out.place))
    }

    #[inline(always)]
    fn ratios<S: Simd>(
        &self,
        simd: S,
        squares: [Vector<S>; LANE_VECTORS],
    ) -> [Vector<S>; LANE_VECTORS] {
        self.falloff.ratios::<S, LANE_VECTORS, true>(squares, self.anchor_keys.load(simd))
    }

    /// Charges `weight * ratio` to each of `lanes` that can afford it, and returns the rest.
    #[inline(always)]
    fn skip<S: Simd>(
        &mut self,
        simd: S,
        lanes: LaneSet,
        mut bounds: [Vector<S>; LANE_VECTORS],
        weight: f64,
    ) -> LaneSet {
        let (mut allowed, mut skipped) = (self.sums.load(simd), self.skipped.load(simd));
        for at in 0..LANE_VECTORS {
            bounds[at] *= weight;
            let budget = allowed[at] * (SKIP_SHARE * self.model.tolerance);
            allowed[at] = (budget - skipped[at]) * SKIP_PORTION;
        }
        let kept = lanes.above(bounds, allowed);
        for at in 0..LANE_VECTORS {
            let bits = (lanes.0 & !kept.0) >> (at * WIDTH);
            let charged = fearless_simd::mask64x8::from_bitmask(simd, bits);
            skipped[at] = charged.select(skipped[at] + bounds[at], skipped[at]);
        }
        self.skipped.store(skipped);
        kept
    }

    fn move_anchor(&mut self, lane: usize, r_squared: f64) {
        let anchor = self.falloff.anchor(r_squared);
        if self.sums[lane] > 0.0 {
            let shrink = (self.anchor_logs[lane] - anchor.log_profile).exp();
            for values in [&mut self.sums, &mut self.lost, &mut self.skipped] {
                values[lane] *= shrink;
            }
        }
        (self.anchor_keys[lane], self.anchor_logs[lane]) = (anchor.key, anchor.log_profile);
    }
}
