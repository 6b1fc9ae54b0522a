//! The running sums of a few queries, and the rule for skipping rows.
//!
//! A set of rows is skipped for a query when its upper bound, its weight times the profile at its
//! least distance, fits in a part of what is left of `SKIP_SHARE * tolerance * the sum so far`.
//! Sums only grow, so all that is skipped stays within that share of the final sum.

use fearless_simd::prelude::*;

use super::leaf::{self, LEAF_RUNS, Leaf, RUN_ROWS, RUN_VECTORS, Run};
use super::moments::{Moments, Monomials};
use super::node::Node;
use super::{FAR_SQUARED, ROUNDING_SHARE, SKIP_SHARE, distances};
use crate::engine::falloff::{Anchor, Falloff};
use crate::engine::vector::{Packed, Vector, WIDTH};
use crate::engine::{Model, Queries};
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

/// A query's squared distance to the row at which it lies is below this, despite rounding.
const OWN_ROW_SQUARED: f64 = 0.1;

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

/// Up to [`LANES`] queries that visit the leaves together.
pub(in crate::engine) struct Block<'a> {
    model: &'a Model,
    queries: &'a Queries<'a>,
    falloff: &'a Falloff<'a>,
    monomials: Option<Monomials>,
    first_anchor: Anchor,
    /// A log sum below this might have gained from rows past `FAR_SQUARED`.
    least_log_sum: f64,

    members: LaneSet,
    left_out: [Option<usize>; LANES],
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
    pub(super) fn new(model: &'a Model, queries: &'a Queries, falloff: &'a Falloff) -> Self {
        /// `-ln` of a part too small to matter at any tolerance.
        const NEGLIGIBLE: f64 = 32.0;
        let zeros = Lanes::splat(0.0);
        let axes = vec![zeros; model.dimension()];
        let widest = model.scale.iter().copied().fold(f64::MAX, f64::min);
        let reach = FAR_SQUARED.sqrt().min(f64::MAX * widest) / 2.0;
        Self {
            model,
            queries,
            monomials: Monomials::new(model, queries.len()),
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
            squares: vec![[Run::splat(0.0); LEAF_RUNS]; queries.len().min(LANES)],
        }
    }

    /// Takes up these queries, with the sums that they start from.
    pub(super) fn start(&mut self, queries: &[usize], sum: impl Fn(usize) -> f64) {
        self.members = LaneSet((1 << queries.len()) - 1);
        self.anchor_keys = Lanes::splat(self.first_anchor.key);
        self.anchor_logs = Lanes::splat(self.first_anchor.log_profile);
        [self.sums, self.lost, self.skipped] = [Lanes::splat(0.0); 3];
        let coordinates = self.queries.coordinates();
        for (lane, &query) in queries.iter().enumerate() {
            self.sums[lane] = sum(query);
            self.left_out[lane] = self.queries.left_out(query);
            for (axis, &high) in coordinates.high(query).iter().enumerate() {
                self.high[axis][lane] = high;
                self.low[axis][lane] = coordinates.low(query, axis);
            }
        }
    }

    pub(super) fn model(&self) -> &'a Model {
        self.model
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
        let nearest = distances::to_box::<S, false>(simd, corners, &self.high, &self.model.scale);
        let ratios = self.ratios(simd, nearest);
        self.skip(simd, lanes, ratios, weight)
    }

    /// Adds a node by its moments to those of `lanes` whose kernel covers it, and returns the rest.
    #[inline(always)]
    pub(super) fn add_moments<'m, S: Simd>(
        &mut self,
        simd: S,
        lanes: LaneSet,
        node: &Node,
        moments: impl FnOnce(&Monomials) -> &'m Moments,
    ) -> LaneSet {
        let Some(monomials) = self.monomials.as_ref().filter(|terms| 2 * terms.len() <= node.count)
        else {
            return lanes;
        };
        let all = |value| [Vector::splat(simd, value); LANE_VECTORS];
        let (corners, scale) = (&node.corners, &self.model.scale);
        let mut covered =
            lanes.above(all(1.0), distances::to_box::<S, true>(simd, corners, &self.high, scale));
        if self.queries.leave_rows_out() {
            // A query in the box may be one of its rows.
            covered = covered
                .above(distances::to_box::<S, false>(simd, corners, &self.high, scale), all(0.0));
        }
        if covered.is_empty() {
            return lanes;
        }
        let moments = moments(monomials);
        let norms = distances::to_centre(
            simd,
            &moments.centre,
            [&self.high, &self.low],
            scale,
            &mut self.offsets,
        );
        let totals = moments.evaluate(simd, monomials, &self.offsets, norms);
        let least = monomials.rounding * node.weight / (ROUNDING_SHARE * self.falloff.tolerance);
        let taken = covered.above(totals, all(least));
        let mut stored = Lanes::splat(0.0);
        stored.store(totals);
        for lane in taken {
            self.add(lane, stored[lane]);
        }
        LaneSet(lanes.0 & !taken.0)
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
                    self.falloff.ratios::<S, _, RUN_VECTORS, false>(squares.load(simd), anchors);
                for (at, shares) in run[0].load(simd).into_iter().enumerate() {
                    totals[at % 2] = ratios[at].mul_add(shares, totals[at % 2]);
                }
            }
            let mut total = (totals[0] + totals[1]).reduce_sum();
            if leaf.merged
                && let Some(row) = self.left_out[lane]
                && leaf.rows.binary_search(&row).is_ok()
            {
                total *= 1.0 - leaf::share(self.model, row) / leaf.weight;
            }
            self.add(lane, total);
        }
    }

    #[inline(always)]
    fn add(&mut self, lane: usize, term: f64) {
        let (sum, error) = two_sum(self.sums[lane], term);
        self.sums[lane] = sum;
        self.lost[lane] += error;
    }

    /// Fills `squares`. Returns the lanes that are not too far away, and their least `r^2`.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, mut lanes: LaneSet, leaf: &Leaf) -> (LaneSet, Lanes) {
        let scale = &self.model.scale;
        let mut norms = Lanes::splat(0.0);
        if let Some(centre) = &leaf.centre {
            norms.store(distances::to_centre(
                simd,
                centre,
                [&self.high, &self.low],
                scale,
                &mut self.offsets,
            ));
            lanes = lanes.above([Vector::splat(simd, FAR_SQUARED); LANE_VECTORS], norms.load(simd));
        }
        let mut nearest = Lanes::splat(f64::INFINITY);
        for lane in lanes {
            let mut least = Vector::splat(simd, f64::INFINITY);
            let runs = leaf.data.chunks_exact(leaf.stride).zip(&mut self.squares[lane]);
            for (run, stored) in runs {
                let rows = &run[1..];
                let squares = if leaf.centre.is_some() {
                    distances::by_product(simd, rows, &self.offsets, norms[lane], lane)
                } else if self.model.bandwidth.whitening().is_some() {
                    distances::by_split_difference(simd, rows, &self.high, &self.low, lane)
                } else {
                    distances::by_difference(simd, rows, &self.high, scale, lane)
                };
                stored.store(squares);
                least = least.min(squares[0].min(squares[1]).min(squares[2].min(squares[3])));
            }
            nearest[lane] = least.reduce_min();
        }
        if self.queries.leave_rows_out() && !leaf.merged {
            for lane in lanes
                .above([Vector::splat(simd, OWN_ROW_SQUARED); LANE_VECTORS], nearest.load(simd))
            {
                if let Some(slot) =
                    leaf.rows.iter().position(|&row| Some(row) == self.left_out[lane])
                {
                    let squares = &mut self.squares[lane][..leaf.rows.len().div_ceil(RUN_ROWS)];
                    squares[slot / RUN_ROWS][slot % RUN_ROWS] = f64::INFINITY;
                    let others = squares.iter().flat_map(|run| run.0.as_flattened());
                    nearest[lane] = others.copied().fold(f64::INFINITY, f64::min);
                }
            }
        }
        (lanes, nearest)
    }

    #[inline(always)]
    fn ratios<S: Simd>(
        &self,
        simd: S,
        squares: [Vector<S>; LANE_VECTORS],
    ) -> [Vector<S>; LANE_VECTORS] {
        self.falloff.ratios::<S, _, LANE_VECTORS, true>(squares, self.anchor_keys.load(simd))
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
            let budget = allowed[at] * (SKIP_SHARE * self.falloff.tolerance);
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
