//! The lattice's step and windows, chosen to keep an error bound.
//!
//! A Gaussian of variance `V` is a narrow one of variance `w` (the window), convolved with one of
//! variance `V - 2 w` (the filter) and with the window again. The lattice replaces the two
//! integrals by sums over nodes. All lengths here are in steps, and all errors are for one pair of
//! points.
//!
//! # Error bound
//!
//! - **Aliasing.** On each axis the integrand is a Gaussian in the two nodes, of the same shape
//!   wherever the points lie. By Poisson summation the sum's relative error is, to leading order,
//!   `4 exp(-2 pi^2 w (1 - w / V)) + 2 exp(-4 pi^2 w (1 - 2 w / V))`.
//! - **Cutting off the windows.** For points `x` apart on an axis, the integrand's marginal at a
//!   window has variance `w (1 - w / V)` and lies `x w / V` off its centre. The part lost is that
//!   Gaussian's tail past the window's ends. It grows with `x`, and is kept within the relative
//!   error up to `radius` deviations. Further out the kernel falls faster than the lost part grows
//!   (once `x` is past the window's end), so the error stays below its absolute value at `radius`.
//! - **Cutting off the filter** loses at most its value there, and is held to the same absolute
//!   size.
//!
//! Rows whose variances differ a little share a filter: each row's window is widened by its excess
//! variance over the narrowest. A wider window only lessens the aliasing and adds to what is cut
//! off, so the first is bounded for the narrowest row and the second for the widest.
//!
//! Every term is positive, so over all rows the error is at most `relative * sum + absolute`.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, PI, TAU};

use fearless_simd::Level;
use fearless_simd::prelude::*;

use crate::engines::profile::GaussianTerm;
use crate::simd::{Exp2, Four, LEAST_EXPONENT, dispatch, update};

/// The numbers of nodes that a window may have along an axis. Each is a multiple of the vector
/// length 4, and has loops compiled for it.
const WIDTHS: [usize; 5] = [8, 12, 16, 24, WIDEST];
pub(super) const WIDEST: usize = 32;

/// In deviations. Below this step, the nodes cost more than the next wider window does.
const LEAST_STEP: f64 = 0.3;

/// Covers the higher aliases, and points that rounding puts just outside their cells.
const SLACK: f64 = 1.05;

#[derive(Clone, Debug)]
pub(crate) struct Design {
    /// The number of nodes in a window along each axis.
    pub(crate) width: usize,
    /// In bandwidths.
    pub(crate) step: f64,
    /// In squared steps.
    pub(super) window_variance: f64,
    /// In squared steps, what the widest row's window has beyond that.
    spare: f64,
    /// The window at whole steps, from `-width / 2` to `width / 2 + 3`.
    pub(super) gaussian: Vec<Four>,
    dimension: usize,
    /// For a term of weight 1, each of the two absolute errors.
    absolute: f64,
    /// The axis along which the sum is differentiated, if any.
    derivative_axis: Option<usize>,
}

/// `(peak + linear * x) * exp(-x^2 / (2 variance))` out to `reach`, for `x` in steps along one
/// axis. The linear term is for a derivative.
#[derive(Clone, Copy)]
pub(super) struct Filter {
    pub(super) peak: f64,
    linear: f64,
    pub(super) variance: f64,
    pub(super) reach: f64,
}

impl Design {
    /// The coarsest lattice with the narrowest window that sums `terms` to a relative `error` out
    /// to `radius` deviations. `largest_step` is in deviations of the first term, the narrowest. A
    /// row's variance may be up to `spare` under a term's, if the widest window has room for that.
    pub(super) fn new(
        terms: &[GaussianTerm],
        spare: f64,
        dimension: usize,
        error: f64,
        radius: f64,
        largest_step: f64,
    ) -> Self {
        // Half of the error goes to the leading alias, which fixes `w (1 - w / V)`.
        let marginal = (8.0 * dimension as f64 / error).ln() / (2.0 * PI * PI);
        // The windows may take up 0.3 of the variance each, so `w (1 - w / V) <= 0.3 * 0.7 V`.
        let coarsest = largest_step.min((0.3 * 0.7 / marginal).sqrt());
        let absolute = error * (-0.5 * radius * radius).exp();
        let (mut widths, mut width, mut step) = (WIDTHS[1..].iter(), WIDTHS[0], coarsest);
        loop {
            let variance = step.powi(-2);
            let window_variance = 0.5 * variance * (1.0 - (1.0 - 4.0 * marginal / variance).sqrt());
            let in_bandwidths = step * (terms[0].variance - spare).sqrt();
            let design = Self {
                width,
                step: in_bandwidths,
                window_variance,
                spare: spare / in_bandwidths.powi(2),
                gaussian: Vec::new(),
                dimension,
                absolute,
                derivative_axis: None,
            };
            let is_within = |term| design.relative_error(term, radius) <= error;
            if step * width as f64 <= 2.0 * radius && terms.iter().all(is_within) {
                let gaussian = |node: usize| {
                    (-0.5 * (node as f64 - (width / 2) as f64).powi(2) / window_variance).exp()
                };
                let fours = (0..=width / 4)
                    .map(|four| Four(std::array::from_fn(|at| gaussian(4 * four + at))));
                return Self { gaussian: fours.collect(), ..design };
            }
            step *= 0.98;
            if step < LEAST_STEP.min(coarsest)
                && let Some(&wider) = widths.next()
            {
                (width, step) = (wider, coarsest);
            }
        }
    }

    /// The same lattice, with the absolute errors of a larger relative `error`.
    pub(super) fn with_absolute_error(self, error: f64, radius: f64) -> Self {
        Self { absolute: error * (-0.5 * radius * radius).exp(), ..self }
    }

    fn relative_error(&self, term: &GaussianTerm, radius: f64) -> f64 {
        let (window, variance) =
            (self.window_variance, term.variance / self.step.powi(2) - self.spare);
        let marginal = window * (1.0 - window / variance);
        let aliasing = 4.0 * (-2.0 * PI * PI * marginal).exp()
            + 2.0 * (-4.0 * PI * PI * window * (1.0 - 2.0 * window / variance)).exp();
        let (window, variance) = (window + self.spare, variance + self.spare);
        let marginal = window * (1.0 - window / variance);
        // The marginal's sum over the nodes from `gap` on, bounded by a geometric series.
        let tail = |gap: f64| {
            let first = (-0.5 * gap * gap / marginal).exp() / (TAU * marginal).sqrt();
            if gap > 0.0 { first / -(-gap / marginal).exp_m1() } else { 1.0 }
        };
        let cut_off = |deviations: f64| {
            let (end, shift) = (self.width as f64 / 2.0, deviations * window / variance.sqrt());
            2.0 * (tail(end - shift) + tail(end + shift))
        };
        // Only one axis can have more than `1 / sqrt(2)` of the distance.
        let other_axes = (self.dimension - 1) as f64 * cut_off(radius * FRAC_1_SQRT_2);
        (SLACK * (self.dimension as f64 * aliasing + cut_off(radius) + other_axes)).exp_m1()
    }

    /// The absolute error of a sum of these terms over rows of total weight 1.
    pub(super) fn absolute_error(&self, terms: &[GaussianTerm]) -> f64 {
        2.0 * self.absolute * terms.iter().map(|term| term.weight).sum::<f64>()
    }

    /// The window, with a peak of 1 and no cut-off.
    pub(super) fn window(&self) -> Filter {
        Filter { peak: 1.0, linear: 0.0, variance: self.window_variance, reach: f64::MAX }
    }

    /// What lies between one or two windows of peak 1 to make the term, apart from its weight.
    pub(super) fn filter(&self, term: &GaussianTerm, windows: u8) -> Filter {
        let (windows, whole) = (f64::from(windows), term.variance / self.step.powi(2));
        let variance = whole - windows * self.window_variance - self.spare;
        let height = (whole / variance).sqrt();
        let lost = 2.0 * self.dimension as f64 * height / self.absolute;
        let peak = height / (TAU * self.window_variance).powf(windows / 2.0);
        Filter { peak, linear: 0.0, variance, reach: (2.0 * variance * lost.ln()).sqrt() }
    }

    /// For a row whose `r^2` is multiplied by `narrowing`, its window's variance and the square of
    /// that window's peak along each axis.
    pub(super) fn row_window(&self, narrowing: f64) -> (f64, f64) {
        let less = (1.0 - narrowing.recip()) / self.step.powi(2);
        let variance = self.window_variance + self.spare - less;
        (variance, self.window_variance / (variance * narrowing))
    }

    /// The same lattice, for the sum's [derivative](super::gradients) along an axis, per bandwidth.
    pub(super) fn with_derivative(self, derivative_axis: Option<usize>) -> Self {
        Self { derivative_axis, ..self }
    }

    /// The filter between two windows along an axis, for `x` from the source to the target.
    pub(super) fn filter_along(&self, term: &GaussianTerm, axis: usize) -> Filter {
        let filter = self.filter(term, 2);
        let linear = -filter.peak / (filter.variance * self.step);
        if self.derivative_axis == Some(axis) {
            Filter { peak: 0.0, linear, ..filter }
        } else {
            filter
        }
    }
}

impl Filter {
    /// Replaces distances by the filter's values there, times `weight`.
    pub(super) fn sample(&self, level: Level, weight: f64, distances: &mut [f64]) {
        dispatch!(level, simd => update(simd, distances, #[inline(always)] |x| {
            let exponent = (x * x * (-0.5 * LOG2_E / self.variance)).max(LEAST_EXPONENT);
            let value = Exp2::Degree10.of(exponent);
            x.abs().simd_le(self.reach).select(value * ((x * self.linear + self.peak) * weight), x * 0.0)
        }));
    }
}
