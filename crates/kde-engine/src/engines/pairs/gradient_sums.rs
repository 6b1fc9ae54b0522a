//! The running sums of a block's gradients.
//!
//! For a profile `p` of `r^2`, a row of weight `w` at offset `v` from the query adds
//! `-2 p'(r^2) w v`. Here `-2 p'(r^2)` is called the row's *gradient factor*.
//!
//! # Error bound
//!
//! Each factor is as accurate as its term, so the rows that are summed leave an error of at most
//! the tolerance times the sum of their gradients' sizes. The rows that are skipped are bounded by
//! their terms, not by their gradients. A Gaussian's gradient is `r` times its term, and rows 40
//! bandwidths further out than those that matter add nothing at any weight; Cauchy's is at most
//! `(d + 1) / 2` times. So these kernels skip that much less. A compact kernel's ratio has no bound
//! at its edge, and it skips only the rows outside.

use std::f64::consts::FRAC_PI_2;

use fearless_simd::prelude::*;

use super::lanes::{LANE_VECTORS, LaneSet, Lanes};
use super::leaf::{Layout, Leaf, RUN_VECTORS, RowRun};
use super::squares::Squares;
use crate::engines::profile::{Formula, ProfileLoop, group, polynomial_power};
use crate::simd::{Packed, Vector};
use crate::{Kernel, Model};

/// The most that a skipped Gaussian's gradient can be, over its term: `exp(-40^2 / 2)` is 0 in
/// `f64`.
const GAUSSIAN_LOG_SLOPE: f64 = 40.0;

/// The derivative of a kernel's profile, in scalar form. Its vector form is in
/// [`VectorProfile::apply`](crate::engines::profile::VectorProfile::apply).
#[derive(Clone, Copy)]
pub(crate) enum Derivative {
    /// `exp(-r^2 / 2)`.
    Gaussian,
    /// `(1 + r^2)^(-halves / 2)`.
    Cauchy {
        halves: f64,
    },
    /// `(1 - r^2)^power`.
    Polynomial {
        power: usize,
    },
    Cosine,
}

impl Derivative {
    /// `None` unless the kernel is differentiable at its centre and continuous at any edge.
    pub(crate) fn of(model: &Model) -> Option<Self> {
        match model.kernel.kernel() {
            Kernel::Gaussian => Some(Self::Gaussian),
            Kernel::Cauchy => Some(Self::Cauchy { halves: (model.dimension() + 1) as f64 }),
            Kernel::Cosine => Some(Self::Cosine),
            Kernel::Uniform => None,
            kernel => polynomial_power(kernel).map(|power| Self::Polynomial { power }),
        }
    }

    /// The size of the log profile's slope, at a distance where the profile is positive.
    pub(crate) fn log_slope(self, r: f64) -> f64 {
        match self {
            Self::Gaussian => r,
            Self::Cauchy { halves } => halves / (r + r.recip()),
            Self::Polynomial { power } => 2.0 * power as f64 * r / ((1.0 - r) * (1.0 + r)),
            Self::Cosine => FRAC_PI_2 * (FRAC_PI_2 * r).tan(),
        }
    }

    /// The part of a sum's budget for skipping that its gradient can afford.
    pub(super) fn skip_fraction(self) -> f64 {
        match self {
            Self::Gaussian => GAUSSIAN_LOG_SLOPE.recip(),
            Self::Cauchy { halves } => 2.0 / halves,
            Self::Polynomial { .. } | Self::Cosine => 0.0,
        }
    }
}

/// The gradients of a block's sums, in bandwidths and relative to the same references.
pub(super) struct GradientSums {
    /// One entry an axis.
    pub(super) axes: Vec<Lanes>,
    /// For each axis, what the leaf in hand adds for one query. They are 0 in between.
    parts: Vec<Packed<1>>,
}

/// Where a block's queries lie, one entry an axis.
pub(super) struct Places<'a> {
    pub(super) high: &'a [Lanes],
    pub(super) low: &'a [Lanes],
    /// From the centre of the leaf in hand, if it has one.
    pub(super) offsets: &'a [Lanes],
    pub(super) scale: &'a [f64],
}

impl GradientSums {
    pub(super) fn new(dimension: usize) -> Self {
        let axes = vec![Lanes::splat(0.0); dimension];
        Self { axes, parts: vec![Packed::splat(0.0); dimension] }
    }

    /// Adds the leaf's offsets, times what [`GradientLoop`] has left in `factors`.
    #[inline(always)]
    pub(super) fn add_leaf<S: Simd>(
        &mut self,
        simd: S,
        (lanes, leaf): (LaneSet, &Layout),
        factors: &mut Squares,
        totals: &Lanes,
        places: Places,
    ) {
        let (dimension, zeros) = (self.axes.len(), Vector::splat(simd, 0.0));
        for lane in lanes {
            // A run's factors stay in registers for all the axes.
            for (data, factors) in leaf.runs().zip(factors.runs_mut(lane)) {
                let factors = factors.load(simd);
                if leaf.centre.is_some() {
                    for (rows, part) in data[1..].iter().zip(&mut self.parts) {
                        add_products(simd, factors, rows.load(simd), part);
                    }
                    continue;
                }
                for (axis, (rows, part)) in data.iter().zip(&mut self.parts).enumerate() {
                    let mut offsets = rows.load(simd);
                    let lows = data.get(dimension + axis);
                    to_offsets(simd, &mut offsets, lows, &places, (axis, lane));
                    add_products(simd, factors, offsets, part);
                }
            }
            for ((sums, part), offsets) in
                self.axes.iter_mut().zip(&mut self.parts).zip(places.offsets)
            {
                let sum = part.load(simd)[0].reduce_sum();
                part.store([zeros]);
                // The product form holds `-2 v`.
                let centred = || -0.5 * sum - totals[lane] * offsets[lane];
                sums[lane] += if leaf.centre.is_some() { centred() } else { sum };
            }
        }
    }

    /// Adds a vector to each of `lanes`.
    #[inline(always)]
    pub(super) fn add<S: Simd>(
        &mut self,
        simd: S,
        lanes: LaneSet,
        axis: usize,
        terms: [Vector<S>; LANE_VECTORS],
    ) {
        let mut sums = self.axes[axis].load(simd);
        for (sum, term) in sums.iter_mut().zip(lanes.only(terms)) {
            *sum += term;
        }
        self.axes[axis].store(sums);
    }
}

#[inline(always)]
fn add_products<S: Simd>(
    simd: S,
    a: [Vector<S>; RUN_VECTORS],
    b: [Vector<S>; RUN_VECTORS],
    sum: &mut Packed<1>,
) {
    let (even, odd) = (a[0].mul_add(b[0], a[2] * b[2]), a[1].mul_add(b[1], sum.load(simd)[0]));
    sum.store([even + a[3].mul_add(b[3], odd)]);
}

/// Turns a run's coordinates into offsets from a query. Spare slots, at infinity, come out finite.
#[inline(always)]
fn to_offsets<S: Simd>(
    simd: S,
    rows: &mut [Vector<S>],
    lows: Option<&RowRun>,
    places: &Places,
    (axis, lane): (usize, usize),
) {
    for (at, x) in rows.iter_mut().enumerate() {
        let gap = *x - places.high[axis][lane];
        let offset = match lows {
            Some(lows) => gap + (lows.load(simd)[at] - places.low[axis][lane]),
            None => gap * places.scale[axis],
        };
        *x = offset.min(f64::MAX).max(f64::MIN);
    }
}

/// Replaces each squared distance by its row's weight times its gradient factor. For each query,
/// `sums` gets the sum of its terms, as from [`Squares::totals`], and the sum of those products.
pub(super) struct GradientLoop<'a, S> {
    pub(super) simd: S,
    pub(super) lanes: LaneSet,
    pub(super) leaf: &'a Leaf,
    pub(super) squares: &'a mut Squares,
    pub(super) references: &'a Lanes,
    pub(super) sums: &'a mut [Lanes; 2],
}

impl<S: Simd> ProfileLoop<Vector<S>> for GradientLoop<'_, S> {
    const PROFILES: u8 = group::GAUSSIAN | group::SMOOTH_COMPACT | group::CAUCHY | group::MIXTURE;

    #[inline(always)]
    fn run(self, ratio: impl Formula<Vector<S>>, derivative: impl Formula<Vector<S>>) {
        let Self { simd, lanes, leaf, squares, references, sums } = self;
        for lane in lanes {
            let reference = Vector::splat(simd, references[lane]);
            let [mut terms, mut factors] = [Vector::splat(simd, 0.0); 2];
            for (run, (values, weights)) in
                squares.runs_mut(lane).iter_mut().zip(&leaf.weights).enumerate()
            {
                let narrowing = leaf.narrowing.get(run);
                for (at, (values, weights)) in values.0.iter_mut().zip(&weights.0).enumerate() {
                    let square = Vector::load_array_ref(simd, values);
                    let (ratio, weight) =
                        (ratio(square, reference), Vector::load_array_ref(simd, weights));
                    let mut factor = derivative(square, ratio) * weight;
                    if let Some(narrowing) = narrowing {
                        factor *= Vector::load_array_ref(simd, &narrowing.0[at]);
                    }
                    (terms, factors) = (ratio.mul_add(weight, terms), factors + factor);
                    factor.store_array(values);
                }
            }
            (sums[0][lane], sums[1][lane]) = (terms.reduce_sum(), factors.reduce_sum());
        }
    }
}
