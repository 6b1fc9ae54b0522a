//! The running sums of a few queries, and the rule for skipping rows.
//!
//! A set of rows is skipped for a query when its upper bound, its weight times the profile at its
//! least distance, fits in a part of what is left of `SKIP_SHARE * tolerance * the sum so far`.
//! Sums only grow, so all that is skipped stays within that share of the final sum. A query's floor
//! counts as part of its sum here.

use fearless_simd::prelude::*;

use super::lanes::{LANE_VECTORS, LANES, LaneSet, Lanes};
use super::leaf::Leaf;
use super::moments::{Moments, Monomials};
use super::node::Node;
use super::pulls::{Places, Pull, Pulls};
use super::squares::Squares;
use super::{FAR_SQUARED, ROUNDING_SHARE, SKIP_SHARE, distances};
use crate::engine::falloff::{Anchor, Falloff, Work};
use crate::engine::vector::Vector;
use crate::engine::{Model, Queries};
use crate::numeric::two_sum;

/// One skip may take this part of what is left of the budget, so some remains for later ones.
const SKIP_PORTION: f64 = 1.0 / 8.0;

/// `2^32`. The anchor moves to a row whose ratio would be larger.
const LARGEST_RATIO: f64 = (1u64 << 32) as f64;

/// `2^-760`. Raised shares and clamped ratios add at most `2^-880 * 2^32` a row, which for up to
/// `2^40` rows is under `2^-48` of a sum this large.
const LEAST_SUM: f64 = f64::from_bits((1023 - 760) << 52);

/// A query's squared distance to the row at which it lies is below this, despite rounding.
const OWN_ROW_SQUARED: f64 = 0.1;

/// Up to [`LANES`] queries that visit the leaves together.
pub(in crate::engine) struct Block<'a> {
    model: &'a Model,
    queries: &'a Queries<'a>,
    falloff: &'a Falloff<'a>,
    monomials: Option<Monomials>,
    /// The scale of every axis, where distances may be scaled after they are summed.
    common_scale: Option<f64>,
    first_anchor: Anchor,
    /// A log sum below this might have gained from rows past `FAR_SQUARED`.
    least_log_sum: f64,

    members: LaneSet,
    left_out: [Option<usize>; LANES],
    /// The coordinates of the rows left out, one entry an axis, and a bound on each one's `r^2`.
    own: Vec<Lanes>,
    own_squares: Lanes,
    /// The queries' coordinates, one entry an axis.
    high: Vec<Lanes>,
    low: Vec<Lanes>,

    anchor_keys: Lanes,
    anchor_logs: Lanes,
    /// Relative to the anchors: the sums, their rounding errors, the bounds skipped so far, and the
    /// floors.
    sums: Lanes,
    lost: Lanes,
    skipped: Lanes,
    floors: Lanes,
    /// The sums' gradients, if they are wanted.
    pulls: Option<Pulls>,
    /// The part of a sum that may be skipped.
    skip_tolerance: f64,

    /// For the leaf in hand: offsets from its centre, and squared distances to its rows.
    offsets: Vec<Lanes>,
    squares: Squares,
}

impl<'a> Block<'a> {
    pub(super) fn new(model: &'a Model, queries: &'a Queries, falloff: &'a Falloff) -> Self {
        /// `-ln` of a part too small to matter at any tolerance.
        const NEGLIGIBLE: f64 = 32.0;
        let zeros = Lanes::splat(0.0);
        let axes = vec![zeros; model.dimension()];
        let least_scale = model.scale.iter().copied().fold(f64::MAX, f64::min);
        let reach = FAR_SQUARED.sqrt().min(f64::MAX * least_scale) / 2.0;
        Self {
            model,
            queries,
            monomials: Monomials::new(model, queries.len()),
            common_scale: distances::common_scale(model),
            first_anchor: falloff.anchor(FAR_SQUARED),
            falloff,
            least_log_sum: model.kernel.log_profile(reach) + NEGLIGIBLE,
            members: LaneSet::default(),
            left_out: [None; LANES],
            own: if queries.leave_rows_out() { axes.clone() } else { Vec::new() },
            own_squares: zeros,
            high: axes.clone(),
            low: axes.clone(),
            anchor_keys: zeros,
            anchor_logs: zeros,
            sums: zeros,
            lost: zeros,
            skipped: zeros,
            floors: zeros,
            pulls: None,
            skip_tolerance: SKIP_SHARE * falloff.tolerance,
            offsets: axes,
            squares: Squares::new(queries.len().min(LANES)),
        }
    }

    pub(super) fn with_pulls(self, pull: Pull) -> Self {
        let pulls = Some(Pulls::new(pull, self.model.dimension()));
        Self { pulls, skip_tolerance: self.skip_tolerance * pull.skip_portion(), ..self }
    }

    /// Takes up these queries, with the sums that they start from.
    pub(super) fn start(&mut self, queries: &[usize], sum: impl Fn(usize) -> f64) {
        self.members = LaneSet::first(queries.len());
        self.anchor_keys = Lanes::splat(self.first_anchor.key);
        self.anchor_logs = Lanes::splat(self.first_anchor.log_profile);
        [self.sums, self.lost, self.skipped, self.floors] = [Lanes::splat(0.0); 4];
        self.pulls.iter_mut().for_each(|pulls| pulls.axes.fill(Lanes::splat(0.0)));
        let coordinates = self.queries.coordinates();
        for (lane, &query) in queries.iter().enumerate() {
            self.sums[lane] = sum(query);
            if self.queries.floor(query) > 0.0 {
                self.start_at_floor(lane, self.queries.floor(query));
            }
            if self.queries.leave_rows_out() {
                self.note_own_row(lane, query);
            }
            for (axis, &high) in coordinates.high(query).iter().enumerate() {
                self.high[axis][lane] = high;
                self.low[axis][lane] = coordinates.low(query, axis);
            }
        }
    }

    fn start_at_floor(&mut self, lane: usize, floor: f64) {
        let height = if self.falloff.has_anchors() { floor.min(1.0) } else { 1.0 };
        let anchor = self.falloff.anchor_at_height(height);
        (self.anchor_keys[lane], self.anchor_logs[lane]) = (anchor.key, anchor.log_profile);
        self.floors[lane] = floor / height;
    }

    fn note_own_row(&mut self, lane: usize, query: usize) {
        let row = self.queries.left_out(query);
        let is_away = row.is_some_and(|row| self.queries.square_to(query, row) > 0.0);
        self.left_out[lane] = row;
        self.own_squares[lane] = if is_away { f64::INFINITY } else { OWN_ROW_SQUARED };
        let rows = self.model.rows();
        for (axis, own) in self.own.iter_mut().enumerate() {
            own[lane] = row.map_or(f64::MAX, |row| rows.high(row)[axis]);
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
        let (scale, log_scale) = match self.floors[lane] {
            floor if floor > sum => (floor, floor.ln() + self.anchor_logs[lane]),
            _ => (sum, log_sum),
        };
        ((scale == 0.0 || scale >= LEAST_SUM) && log_scale >= self.least_log_sum).then_some(log_sum)
    }

    /// Writes the gradient of the lane's log sum, unless that sum is 0.
    pub(super) fn write_log_gradient(&self, lane: usize, gradient: &mut [f64]) {
        let sum = self.sums[lane] + self.lost[lane];
        if let Some(pulls) = self.pulls.as_ref().filter(|_| sum > 0.0) {
            gradient
                .iter_mut()
                .zip(&pulls.axes)
                .for_each(|(slope, axis)| *slope = axis[lane] / sum);
        }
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

    /// Those of `lanes` whose kernel covers the node. None whose own row may be in it and, with
    /// `only_outside`, none that lie in its box.
    #[inline(always)]
    pub(super) fn covering<S: Simd>(
        &self,
        simd: S,
        mut lanes: LaneSet,
        node: &Node,
        only_outside: bool,
    ) -> LaneSet {
        let all = |value| [Vector::splat(simd, value); LANE_VECTORS];
        let (corners, high, scale) = (&node.corners, &self.high, &self.model.scale);
        if self.model.kernel.kernel().is_compact() {
            lanes = lanes.above(all(1.0), distances::to_box::<S, true>(simd, corners, high, scale));
        }
        for (applies, points) in [(only_outside, high), (self.queries.leave_rows_out(), &self.own)]
        {
            if applies {
                lanes = lanes
                    .above(distances::to_box::<S, false>(simd, corners, points, scale), all(0.0));
            }
        }
        lanes
    }

    /// Adds a node by its moments to those of `lanes` whose kernel covers it, and returns the rest.
    #[inline(always)]
    pub(super) fn add_moments<S: Simd>(&mut self, simd: S, lanes: LaneSet, node: &Node) -> LaneSet {
        let Some(monomials) = self.monomials.as_ref().filter(|terms| 2 * terms.len() <= node.count)
        else {
            return lanes;
        };
        let covered = self.covering(simd, lanes, node, false);
        if covered.is_empty() {
            return lanes;
        }
        let (moments, scale) = (Moments::of(self.model, monomials, node), &self.model.scale);
        let norms = distances::to_centre(
            simd,
            &moments.centre,
            [&self.high, &self.low],
            scale,
            &mut self.offsets,
        );
        let totals = moments.evaluate(simd, monomials, &self.offsets, norms);
        let least = monomials.rounding * node.weight / (ROUNDING_SHARE * self.falloff.tolerance);
        let taken = covered.above(totals, [Vector::splat(simd, least); LANE_VECTORS]);
        if let Some(pulls) = &mut self.pulls {
            moments.add_gradient(simd, monomials, (&self.offsets, norms), taken, pulls);
        }
        self.add(simd, taken.only(totals));
        lanes.without(taken)
    }

    /// Adds a leaf's rows to the sums of `lanes`.
    #[inline(always)]
    pub(super) fn add_leaf<S: Simd>(&mut self, simd: S, lanes: LaneSet, leaf: &Leaf) {
        let mut lanes = self.measure(simd, lanes, leaf);
        if !leaf.narrowing.is_empty() {
            self.squares.narrow(simd, lanes, leaf);
        }
        if self.falloff.has_anchors() || self.queries.leave_rows_out() {
            let nearest = self.nearest(simd, lanes, leaf);
            let ratios = self.ratios(simd, nearest.load(simd));
            lanes = self.skip(simd, lanes, ratios, leaf.weight);
            for lane in lanes.above(ratios, [Vector::splat(simd, LARGEST_RATIO); LANE_VECTORS]) {
                self.move_anchor(lane, nearest[lane]);
            }
        }
        if let Some(pulls) = &mut self.pulls {
            let Self { high, low, offsets, squares, .. } = self;
            let [terms, totals] =
                pulls.weigh(simd, self.falloff, (lanes, leaf), squares, &self.anchor_keys);
            let places = Places { high, low, offsets, scale: &self.model.scale };
            pulls.add_leaf(simd, (lanes, leaf), squares, &totals, places);
            return self.add(simd, terms.load(simd));
        }
        let mut totals = self.squares.totals(simd, self.falloff, lanes, leaf, &self.anchor_keys);
        if leaf.merged {
            for lane in lanes {
                if let Some(row) =
                    self.left_out[lane].filter(|row| leaf.rows.binary_search(row).is_ok())
                {
                    totals[lane] *= 1.0 - self.model.sample.raised_share(row) / leaf.weight;
                }
            }
        }
        self.add(simd, totals.load(simd));
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, terms: [Vector<S>; LANE_VECTORS]) {
        let (mut sums, mut lost) = (self.sums.load(simd), self.lost.load(simd));
        for at in 0..LANE_VECTORS {
            let error;
            (sums[at], error) = two_sum(sums[at], terms[at]);
            lost[at] += error;
        }
        self.sums.store(sums);
        self.lost.store(lost);
    }

    /// Fills `squares`, and returns the lanes that are not too far away for that.
    #[inline(always)]
    #[rustfmt::skip]
    fn measure<S: Simd>(&mut self, simd: S, mut lanes: LaneSet, leaf: &Leaf) -> LaneSet {
        let Self { high, low, offsets, squares, .. } = self;
        let (high, low, scale) = (&high[..], &low[..], &self.model.scale[..]);
        if let Some(centre) = &leaf.centre {
            let mut norms = Lanes::splat(0.0);
            norms.store(distances::to_centre(simd, centre, [high, low], scale, offsets));
            lanes = lanes.above([Vector::splat(simd, FAR_SQUARED); LANE_VECTORS], norms.load(simd));
            let offsets = &offsets[..];
            squares.fill(simd, lanes, leaf, #[inline(always)] |run, lane| distances::by_product(simd, run, offsets, norms[lane], lane));
        } else if self.model.bandwidth.whitening().is_some() {
            squares.fill(simd, lanes, leaf, #[inline(always)] |run, lane| distances::by_split_difference(simd, run, high, low, lane));
        } else if let Some(scale) = self.common_scale {
            squares.fill(simd, lanes, leaf, #[inline(always)] |run, lane| distances::by_unscaled_difference(simd, run, high, scale, lane));
        } else {
            squares.fill(simd, lanes, leaf, #[inline(always)] |run, lane| distances::by_difference(simd, run, high, scale, lane));
        }
        lanes
    }

    /// Takes out of `squares` any row to be left out, and returns each lane's least `r^2`.
    #[inline(always)]
    fn nearest<S: Simd>(&mut self, simd: S, lanes: LaneSet, leaf: &Leaf) -> Lanes {
        let mut nearest = Lanes::splat(f64::INFINITY);
        for lane in lanes {
            nearest[lane] = self.squares.least(simd, lane);
        }
        if self.queries.leave_rows_out() && !leaf.merged {
            for lane in lanes.above(self.own_squares.load(simd), nearest.load(simd)) {
                let slot_of = |own: usize| leaf.rows.iter().position(|&row| row == own);
                if let Some(slot) = self.left_out[lane].and_then(slot_of) {
                    nearest[lane] = self.squares.remove(lane, slot, leaf);
                }
            }
        }
        nearest
    }

    #[inline(always)]
    fn ratios<S: Simd>(
        &self,
        simd: S,
        squares: [Vector<S>; LANE_VECTORS],
    ) -> [Vector<S>; LANE_VECTORS] {
        let mut values = Lanes::splat(0.0);
        values.store(squares);
        self.falloff.apply(simd, Bounds { simd, values: &mut values, anchors: &self.anchor_keys });
        values.load(simd)
    }

    /// Charges `weight * ratio` to each of `lanes` that can afford it, and returns the rest.
    #[inline(always)]
    fn skip<S: Simd>(
        &mut self,
        simd: S,
        mut lanes: LaneSet,
        mut bounds: [Vector<S>; LANE_VECTORS],
        weight: f64,
    ) -> LaneSet {
        let (mut allowed, mut skipped) = (self.sums.load(simd), self.skipped.load(simd));
        if self.queries.has_floors() {
            let (sums, mut ceilings) = (allowed, self.floors.load(simd));
            for at in 0..LANE_VECTORS {
                allowed[at] += ceilings[at];
                ceilings[at] *= self.queries.ceiling;
            }
            lanes = lanes.without(lanes.above(sums, ceilings));
        }
        for at in 0..LANE_VECTORS {
            bounds[at] *= weight;
            let budget = allowed[at] * self.skip_tolerance;
            allowed[at] = (budget - skipped[at]) * SKIP_PORTION;
        }
        let kept = lanes.above(bounds, allowed);
        for (skipped, charge) in skipped.iter_mut().zip(lanes.without(kept).only(bounds)) {
            *skipped += charge;
        }
        self.skipped.store(skipped);
        kept
    }

    fn move_anchor(&mut self, lane: usize, r_squared: f64) {
        let anchor = self.falloff.anchor(r_squared);
        if self.sums[lane] + self.floors[lane] > 0.0 {
            let shrink = (self.anchor_logs[lane] - anchor.log_profile).exp();
            for values in [&mut self.sums, &mut self.lost, &mut self.skipped, &mut self.floors] {
                values[lane] *= shrink;
            }
            self.pulls
                .iter_mut()
                .flat_map(|pulls| &mut pulls.axes)
                .for_each(|axis| axis[lane] *= shrink);
        }
        (self.anchor_keys[lane], self.anchor_logs[lane]) = (anchor.key, anchor.log_profile);
    }
}

/// Replaces each lane's least squared distance by the greatest ratio.
struct Bounds<'a, S> {
    simd: S,
    values: &'a mut Lanes,
    anchors: &'a Lanes,
}

impl<S: Simd> Work<Vector<S>> for Bounds<'_, S> {
    const BOUNDS: bool = true;

    #[inline(always)]
    fn with(self, ratio: impl Fn(Vector<S>, Vector<S>) -> Vector<S>) {
        let (mut values, anchors) = (self.values.load(self.simd), self.anchors.load(self.simd));
        for (value, anchor) in values.iter_mut().zip(anchors) {
            *value = ratio(*value, anchor);
        }
        self.values.store(values);
    }
}
