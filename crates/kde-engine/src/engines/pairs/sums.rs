//! The running sums of a block's queries, and the pruning rule.
//!
//! A set of rows can add at most its weight times the profile at its least distance. A query skips
//! the set if that bound fits in its budget, which is `SKIP_FRACTION * tolerance * (sum so far +
//! background)`, less the bounds that it has already skipped. Sums only grow, so all that is
//! skipped stays within the same fraction of the final sum and background.

use fearless_simd::prelude::*;

use super::lanes::{LANE_VECTORS, LaneSet, Lanes};
use super::{FAR_SQUARED, SKIP_FRACTION};
use crate::engines::profile::{Formula, ProfileLoop, Reference, VectorProfile};
use crate::numeric::two_sum;
use crate::simd::{Exp2, Vector, ln};
use crate::{Model, Queries};

/// One skip may take this part of what is left of the budget, so some remains for later ones.
const FRACTION_PER_SKIP: f64 = 1.0 / 8.0;

/// `2^-760`. Raising tiny weights and ratios to their least values adds at most `2^-880 * 2^32` a
/// row, which for up to `2^40` rows is under `2^-48` of a sum this large.
const LEAST_SUM: f64 = f64::from_bits((1023 - 760) << 52);

pub(super) struct Sums<'a> {
    profile: &'a VectorProfile<'a>,
    first_reference: Reference,
    /// A log sum below this might have gained from rows past `FAR_SQUARED`.
    least_log_sum: f64,
    /// The part of a sum that may be skipped.
    pub(super) skip_tolerance: f64,
    /// Where there are backgrounds, a sum that is this many times its background is finished.
    stop_ratio: Option<f64>,

    pub(super) reference_keys: Lanes,
    reference_logs: Lanes,
    /// Relative to the references: the sums, their rounding errors, the bounds skipped so far, and
    /// the backgrounds.
    sums: Lanes,
    lost: Lanes,
    skipped: Lanes,
    backgrounds: Lanes,
}

impl<'a> Sums<'a> {
    pub(super) fn new(model: &Model, queries: &Queries, profile: &'a VectorProfile) -> Self {
        /// `-ln` of a part too small to matter at any tolerance.
        const NEGLIGIBLE: f64 = 32.0;
        let least_scale = model.scale.iter().copied().fold(f64::MAX, f64::min);
        let reach = FAR_SQUARED.sqrt().min(f64::MAX * least_scale) / 2.0;
        let zeros = Lanes::splat(0.0);
        Self {
            profile,
            first_reference: profile.reference(FAR_SQUARED),
            least_log_sum: model.kernel.log_profile(reach) + NEGLIGIBLE,
            skip_tolerance: SKIP_FRACTION * profile.tolerance,
            stop_ratio: queries.has_backgrounds().then_some(queries.stop_ratio),
            reference_keys: zeros,
            reference_logs: zeros,
            sums: zeros,
            lost: zeros,
            skipped: zeros,
            backgrounds: zeros,
        }
    }

    pub(super) fn clear(&mut self) {
        self.reference_keys = Lanes::splat(self.first_reference.key);
        self.reference_logs = Lanes::splat(self.first_reference.log_profile);
        [self.sums, self.lost, self.skipped, self.backgrounds] = [Lanes::splat(0.0); 4];
    }

    #[inline]
    pub(super) fn start(&mut self, lane: usize, sum: f64, background: f64) {
        self.sums[lane] = sum;
        if background > 0.0 {
            let height = if self.profile.uses_references() { background.min(1.0) } else { 1.0 };
            let reference = self.profile.reference_at_height(height);
            (self.reference_keys[lane], self.reference_logs[lane]) =
                (reference.key, reference.log_profile);
            self.backgrounds[lane] = background / height;
        }
    }

    /// Relative to the lane's reference.
    pub(super) fn total(&self, lane: usize) -> f64 {
        self.sums[lane] + self.lost[lane]
    }

    /// The log of each lane's sum so far, with its background.
    #[inline(always)]
    pub(super) fn logs_so_far<S: Simd>(&self, simd: S) -> Lanes {
        let (mut logs, backgrounds) = (self.sums.load(simd), self.backgrounds.load(simd));
        for (at, reference) in self.reference_logs.load(simd).into_iter().enumerate() {
            logs[at] = ln((logs[at] + backgrounds[at]).max(f64::MIN_POSITIVE)) + reference;
        }
        let mut lanes = Lanes::splat(0.0);
        lanes.store(logs);
        lanes
    }

    /// The lane's result, unless the ends of `f64`'s range may have touched it.
    pub(super) fn log_sum(&self, lane: usize) -> Option<f64> {
        let sum = self.total(lane);
        let log_sum = sum.ln() + self.reference_logs[lane];
        let (scale, log_scale) = match self.backgrounds[lane] {
            background if background > sum => {
                (background, background.ln() + self.reference_logs[lane])
            }
            _ => (sum, log_sum),
        };
        ((scale == 0.0 || scale >= LEAST_SUM) && log_scale >= self.least_log_sum).then_some(log_sum)
    }

    #[inline(always)]
    pub(super) fn add<S: Simd>(&mut self, simd: S, terms: [Vector<S>; LANE_VECTORS]) {
        let (mut sums, mut lost) = (self.sums.load(simd), self.lost.load(simd));
        for at in 0..LANE_VECTORS {
            let error;
            (sums[at], error) = two_sum(sums[at], terms[at]);
            lost[at] += error;
        }
        self.sums.store(sums);
        self.lost.store(lost);
    }

    /// Bounds on the profile at these squared distances, relative to the references.
    #[inline(always)]
    pub(super) fn ratios<S: Simd>(
        &self,
        simd: S,
        squares: [Vector<S>; LANE_VECTORS],
    ) -> [Vector<S>; LANE_VECTORS] {
        let mut values = Lanes::splat(0.0);
        values.store(squares);
        let bounds = UpperBounds { simd, values: &mut values, references: &self.reference_keys };
        self.profile.apply(simd, bounds);
        values.load(simd)
    }

    /// Charges `weight * ratio` to each of `lanes` that can afford it, and returns the rest.
    #[inline(always)]
    pub(super) fn skip<S: Simd>(
        &mut self,
        simd: S,
        mut lanes: LaneSet,
        mut bounds: [Vector<S>; LANE_VECTORS],
        weight: f64,
    ) -> LaneSet {
        let (mut allowed, mut skipped) = (self.sums.load(simd), self.skipped.load(simd));
        if let Some(stop_ratio) = self.stop_ratio {
            let (sums, mut limits) = (allowed, self.backgrounds.load(simd));
            for at in 0..LANE_VECTORS {
                allowed[at] += limits[at];
                limits[at] *= stop_ratio;
            }
            lanes = lanes.without(lanes.above(sums, limits));
        }
        for at in 0..LANE_VECTORS {
            bounds[at] *= weight;
            let budget = allowed[at] * self.skip_tolerance;
            allowed[at] = (budget - skipped[at]) * FRACTION_PER_SKIP;
        }
        let kept = lanes.above(bounds, allowed);
        for (skipped, charge) in skipped.iter_mut().zip(lanes.without(kept).only(bounds)) {
            *skipped += charge;
        }
        self.skipped.store(skipped);
        kept
    }

    /// Adds a lane of other sums, with no backgrounds. The higher of the two references is kept.
    pub(super) fn absorb(&mut self, lane: usize, other: &Self) {
        let (own, others) = (self.reference_logs[lane], other.reference_logs[lane]);
        if others > own {
            self.reference_keys[lane] = other.reference_keys[lane];
            self.reference_logs[lane] = others;
        }
        let rescaled = |sum: f64, log: f64| sum * (log - own.max(others)).exp();
        self.sums[lane] = rescaled(self.total(lane), own) + rescaled(other.total(lane), others);
        self.lost[lane] = 0.0;
    }

    /// Returns the factor by which all that was relative to the old reference shrinks.
    pub(super) fn move_reference(&mut self, lane: usize, r_squared: f64) -> f64 {
        let reference = self.profile.reference(r_squared);
        let is_empty = self.sums[lane] + self.backgrounds[lane] == 0.0;
        let shrink =
            if is_empty { 1.0 } else { (self.reference_logs[lane] - reference.log_profile).exp() };
        for values in [&mut self.sums, &mut self.lost, &mut self.skipped, &mut self.backgrounds] {
            values[lane] *= shrink;
        }
        (self.reference_keys[lane], self.reference_logs[lane]) =
            (reference.key, reference.log_profile);
        shrink
    }
}

/// Replaces each lane's least squared distance by the greatest ratio.
struct UpperBounds<'a, S> {
    simd: S,
    values: &'a mut Lanes,
    references: &'a Lanes,
}

impl<S: Simd> ProfileLoop<Vector<S>> for UpperBounds<'_, S> {
    /// Bounds need only be good to 1e-4.
    const EXP2: Option<Exp2> = Some(Exp2::Degree3);
    const BOUNDS: bool = true;

    #[inline(always)]
    fn run(self, ratio: impl Formula<Vector<S>>, _: impl Formula<Vector<S>>) {
        let (mut values, references) =
            (self.values.load(self.simd), self.references.load(self.simd));
        for (value, reference) in values.iter_mut().zip(references) {
            *value = ratio(*value, reference);
        }
        self.values.store(values);
    }
}
