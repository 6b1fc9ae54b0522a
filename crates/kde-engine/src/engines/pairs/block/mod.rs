//! A few neighbouring queries, and how a leaf or a whole node is added to their [`Sums`].

mod screening;

use fearless_simd::prelude::*;

use screening::Screening;

use super::gradient_sums::{Derivative, GradientLoop, GradientSums, Places};
use super::lanes::{LANE_VECTORS, LANES, LaneSet, Lanes};
use super::leaf::{Leaf, RUN_ROWS, is_screened, remeasured_square};
use super::moments::{Moments, Monomials};
use super::node::Node;
use super::squares::Squares;
use super::sums::Sums;
use super::{FAR_SQUARED, ROUNDING_FRACTION, SCREEN_FRACTION, distances};
use crate::engines::log_space;
use crate::engines::profile::VectorProfile;
use crate::simd::{Vector, fills_registers, out_of_line};
use crate::{Model, Queries};

/// `2^32`. The reference moves to a row whose ratio would be larger. It then moves seldom, and sums
/// stay far from overflow.
const LARGEST_RATIO: f64 = (1u64 << 32) as f64;

/// A query's squared distance to the row at which it lies is below this, despite rounding.
const OWN_ROW_SQUARED: f64 = 0.1;

/// Up to [`LANES`] queries that visit the leaves together.
pub(crate) struct Block<'a> {
    model: &'a Model,
    queries: &'a Queries<'a>,
    profile: &'a VectorProfile<'a>,
    monomials: Option<Monomials>,
    /// Whether all axes have one scale, which may be applied after the squares are summed.
    has_common_scale: bool,

    members: LaneSet,
    /// Each lane's query, and the row that it leaves out.
    points: [usize; LANES],
    left_out: [Option<usize>; LANES],
    /// The coordinates of the rows left out, one entry an axis, and a bound on each one's `r^2`.
    own: Vec<Lanes>,
    own_squares: Lanes,
    /// The queries' coordinates, one entry an axis.
    high: Vec<Lanes>,
    low: Vec<Lanes>,

    sums: Sums<'a>,
    /// The sums' gradients, if they are wanted.
    gradients: Option<GradientSums>,

    /// For the leaf in hand: offsets from its centre, and squared distances to its rows.
    offsets: Vec<Lanes>,
    squares: Squares,
    screening: Option<Screening>,
}

impl<'a> Block<'a> {
    pub(super) fn new(model: &'a Model, queries: &'a Queries, profile: &'a VectorProfile) -> Self {
        let zeros = Lanes::splat(0.0);
        let axes = vec![zeros; model.dimension()];
        let screening = is_screened(model).then(|| Screening::new(model.dimension()));
        let mut sums = Sums::new(model, queries, profile);
        if screening.is_some() {
            sums.skip_tolerance -= SCREEN_FRACTION * profile.tolerance;
        }
        Self {
            model,
            queries,
            monomials: Monomials::new(model, queries.len()),
            has_common_scale: distances::has_common_scale(model),
            profile,
            members: LaneSet::default(),
            points: [0; LANES],
            left_out: [None; LANES],
            own: if queries.leave_rows_out() { axes.clone() } else { Vec::new() },
            own_squares: zeros,
            high: axes.clone(),
            low: axes.clone(),
            sums,
            gradients: None,
            offsets: axes,
            squares: Squares::new(queries.len().min(LANES)),
            screening,
        }
    }

    pub(super) fn with_gradients(mut self, derivative: Derivative) -> Self {
        self.sums.skip_tolerance *= derivative.skip_fraction();
        Self { gradients: Some(GradientSums::new(self.model.dimension())), screening: None, ..self }
    }

    /// Takes up these queries, with the sums that they start from.
    pub(super) fn start(&mut self, queries: &[usize], sum: impl Fn(usize) -> f64) {
        self.members = LaneSet::first(queries.len());
        self.points[..queries.len()].copy_from_slice(queries);
        self.sums.clear();
        self.screening.iter_mut().for_each(Screening::clear);
        self.gradients.iter_mut().for_each(|gradients| gradients.axes.fill(Lanes::splat(0.0)));
        let coordinates = self.queries.coordinates();
        for (lane, &query) in queries.iter().enumerate() {
            self.sums.start(lane, sum(query), self.queries.background(query));
            if self.queries.leave_rows_out() {
                self.note_own_row(lane, query);
            }
            for (axis, &high) in coordinates.high(query).iter().enumerate() {
                self.high[axis][lane] = high;
                self.low[axis][lane] = coordinates.low(query, axis);
            }
        }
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

    /// The lane's log sum, unless the ends of `f64`'s range may have touched it.
    pub(super) fn log_sum(&self, lane: usize) -> Option<f64> {
        let point = self.queries.point(self.points[lane]);
        self.sums.log_sum(lane).filter(|_| self.model.can_represent(point))
    }

    /// [`Self::log_sum`], or else the sum over all the model's rows in [`log_space`].
    pub(super) fn final_log_sum(&self, lane: usize) -> f64 {
        let (queries, query) = (self.queries, self.points[lane]);
        let in_logs =
            || log_space::log_sum(self.model, queries.point(query), queries.left_out(query));
        self.log_sum(lane).unwrap_or_else(in_logs)
    }

    /// Adds the sums that another block has for the same queries, over other rows.
    pub(super) fn absorb(&mut self, other: &Self) {
        self.members.for_each(|lane| self.sums.absorb(lane, &other.sums));
    }

    /// Writes the gradient of the lane's log sum, unless that sum is 0.
    pub(super) fn write_log_gradient(&self, lane: usize, gradient: &mut [f64]) {
        let sum = self.sums.total(lane);
        if let Some(gradients) = self.gradients.as_ref().filter(|_| sum > 0.0) {
            let axes = gradient.iter_mut().zip(&gradients.axes);
            axes.for_each(|(partial, axis)| *partial = axis[lane] / sum);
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
        let ratios = self.sums.ratios(simd, nearest);
        self.sums.skip(simd, lanes, ratios, weight)
    }

    /// Those of `lanes` whose kernel covers the whole node. It omits a query whose left-out row may
    /// be in the node and, with `only_outside`, one that lies in the node's box.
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
        let queries = [&self.high[..], &self.low];
        let norms = distances::to_centre(simd, &moments.centre, queries, scale, &mut self.offsets);
        let totals = moments.evaluate(simd, monomials, &self.offsets, norms);
        let least = monomials.rounding * node.weight / (ROUNDING_FRACTION * self.profile.tolerance);
        let taken = covered.above(totals, [Vector::splat(simd, least); LANE_VECTORS]);
        if let Some(gradients) = &mut self.gradients {
            moments.add_gradient(simd, monomials, (&self.offsets, norms), taken, gradients);
        }
        self.sums.add(simd, taken.only(totals));
        lanes.without(taken)
    }

    /// Adds a leaf's rows to the sums of `lanes`. The tile and tree engines share one compiled
    /// copy.
    #[inline(always)]
    pub(super) fn add_leaf<S: Simd>(&mut self, simd: S, lanes: LaneSet, leaf: &Leaf) {
        out_of_line!(simd, self.sum_leaf(simd, lanes, leaf));
    }

    #[inline(always)]
    fn sum_leaf<S: Simd>(&mut self, simd: S, lanes: LaneSet, leaf: &Leaf) {
        let [mut lanes, rest] = match &leaf.panel {
            Some(panel) => out_of_line!(simd, self.screen(simd, lanes, (leaf, panel))),
            None => [LaneSet::default(), lanes],
        };
        if !rest.is_empty() {
            lanes = lanes.with(self.measure(simd, rest, leaf));
        }
        if lanes.is_empty() {
            return;
        }
        if !leaf.narrowing.is_empty() {
            self.squares.narrow(simd, lanes, leaf);
        }
        if self.profile.uses_references() || self.queries.leave_rows_out() {
            let nearest = self.nearest(simd, lanes, leaf);
            let ratios = self.sums.ratios(simd, nearest.load(simd));
            lanes = self.sums.skip(simd, lanes, ratios, leaf.weight);
            for lane in lanes.above(ratios, [Vector::splat(simd, LARGEST_RATIO); LANE_VECTORS]) {
                let shrink = self.sums.move_reference(lane, nearest[lane]);
                let axes = self.gradients.iter_mut().flat_map(|gradients| &mut gradients.axes);
                axes.for_each(|axis| axis[lane] *= shrink);
            }
        }
        if let Some(gradients) = &mut self.gradients {
            let Self { high, low, offsets, squares, .. } = self;
            let (references, sums) = (&self.sums.reference_keys, &mut [Lanes::splat(0.0); 2]);
            self.profile.apply(simd, GradientLoop { simd, lanes, leaf, squares, references, sums });
            let [terms, totals] = *sums;
            let places = Places { high, low, offsets, scale: &self.model.scale };
            gradients.add_leaf(simd, (lanes, leaf.layout(self.model)), squares, &totals, places);
            return self.sums.add(simd, terms.load(simd));
        }
        let mut totals =
            self.squares.totals(simd, self.profile, lanes, leaf, &self.sums.reference_keys);
        if leaf.merged {
            for lane in lanes {
                if let Some(row) =
                    self.left_out[lane].filter(|row| leaf.rows.binary_search(row).is_ok())
                {
                    totals[lane] *= 1.0 - self.model.sources.raised_weight(row) / leaf.weight;
                }
            }
        }
        self.sums.add(simd, totals.load(simd));
    }

    /// Fills `squares`, and returns the lanes that are not too far away for that.
    #[inline(always)]
    #[rustfmt::skip]
    fn measure<S: Simd>(&mut self, simd: S, mut lanes: LaneSet, leaf: &Leaf) -> LaneSet {
        let Self { high, low, offsets, squares, .. } = self;
        let (high, low, scale) = (&high[..], &low[..], &self.model.scale[..]);
        let layout = leaf.layout(self.model);
        if let Some(centre) = &layout.centre {
            let mut norms = Lanes::splat(0.0);
            norms.store(distances::to_centre(simd, centre, [high, low], scale, offsets));
            lanes = lanes.above([Vector::splat(simd, FAR_SQUARED); LANE_VECTORS], norms.load(simd));
            let (queries, mut singles) = ((&offsets[..], &norms), lanes);
            if const { fills_registers::<S>() } {
                singles = lanes.odd_ones(4);
                squares.fill::<S, 4>(simd, lanes.without(singles), layout, #[inline(always)] |run, lanes| distances::by_product(simd, run, queries, lanes));
            }
            squares.fill::<S, 1>(simd, singles, layout, #[inline(always)] |run, lanes| distances::by_product(simd, run, queries, lanes));
            if let Some(limit) = remeasured_square(self.model) {
                self.remeasure(simd, lanes, leaf, limit);
            }
        } else if self.model.metric.whitening().is_some() {
            squares.fill(simd, lanes, layout, #[inline(always)] |run, [lane]| [distances::by_split_difference(simd, run, high, low, lane)]);
        } else if self.has_common_scale {
            squares.fill(simd, lanes, layout, #[inline(always)] |run, [lane]| [distances::by_difference::<S, true>(simd, run, high, scale, lane)]);
        } else {
            squares.fill(simd, lanes, layout, #[inline(always)] |run, [lane]| [distances::by_difference::<S, false>(simd, run, high, scale, lane)]);
        }
        lanes
    }

    /// Measures again, by differences, each squared distance that is under `limit`.
    #[inline(always)]
    fn remeasure<S: Simd>(&mut self, simd: S, lanes: LaneSet, leaf: &Leaf, limit: f64) {
        let (queries, rows) = (self.queries.coordinates(), self.model.rows());
        for lane in lanes {
            if self.squares.least(simd, lane) < limit {
                let runs = self.squares.runs_mut(lane);
                for (slot, &row) in
                    leaf.rows.iter().enumerate().take(if leaf.merged { 1 } else { usize::MAX })
                {
                    let square = &mut runs[slot / RUN_ROWS][slot % RUN_ROWS];
                    if *square < limit {
                        *square =
                            distances::between(simd, (queries, self.points[lane]), (rows, row));
                    }
                }
                self.squares.find_least(simd, lane, leaf);
            }
        }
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
                if let Some(slot) = self.left_out[lane].and_then(|own| leaf.slot_of(own)) {
                    self.squares.runs_mut(lane)[slot / RUN_ROWS][slot % RUN_ROWS] = f64::INFINITY;
                    self.squares.find_least(simd, lane, leaf);
                    nearest[lane] = self.squares.least(simd, lane);
                }
            }
        }
        nearest
    }
}
