//! The log density as the objective of the search for modes.
//!
//! Points are in a [`Frame`]'s coordinates, while steps and gradients are in bandwidths. The log
//! density is extended past a bound by reflection, and past a period's end by repetition. It is
//! smooth across both, so a mode on a bound or at a period's end is a stationary point like any
//! other.

use nalgebra::DVector;

use super::frame::Frame;
use crate::estimate::{Call, LogGradients};
use crate::{Kde, Kernel, Support};

pub(super) type Vector = DVector<f64>;

type Objective<'a> = Box<dyn Fn(&[f64]) -> LogGradients + 'a>;

pub(super) struct LogDensity<'a> {
    /// The frame's reference.
    pub(super) kde: &'a Kde,
    objective: Objective<'a>,
    /// The log of the least that any one row adds to the density at itself.
    log_least_peak: f64,
}

/// A point, with the log density (`value`) and its gradient there.
#[derive(Clone)]
pub(super) struct Iterate {
    pub(super) point: Vector,
    pub(super) value: f64,
    pub(super) gradient: Vector,
    /// The local length scale, in bandwidths: about the width of the narrowest peak that can be
    /// near.
    pub(super) scale: f64,
}

/// The width of one kernel's peak, in bandwidths.
pub(super) fn peak_width(kde: &Kde) -> f64 {
    match kde.kernel().kernel() {
        // The deviation of the Gaussian that curves as much at its peak.
        Kernel::Cauchy => (kde.dimension() as f64 + 1.0).sqrt().recip(),
        _ => kde.kernel().deviation(),
    }
}

impl<'a> LogDensity<'a> {
    /// The algorithms that are planned for the starts serve every step, so that what they build is
    /// used again.
    pub(super) fn new(frame: &'a Frame, starts: &[f64]) -> Self {
        let kde = &frame.reference;
        let objective: Objective = if frame.is_plain() {
            let estimate = kde.geometry.euclidean();
            let plans = estimate.plans(starts);
            Box::new(move |points| {
                frame.on_sphere(points, |points| estimate.log_gradients(Call::at(points), &plans))
            })
        } else {
            Box::new(frame.objective())
        };
        let (definition, dimension) = (kde.definition(), kde.dimension() as f64);
        let log_peak =
            |row| definition.sample.log_weight(row) - dimension * definition.factor(row).ln();
        let rows =
            definition.sample.counted_rows().filter(|_| *kde.kernel().kernel() == Kernel::Cauchy);
        let log_least_peak = kde.log_kernel_peak() + rows.map(log_peak).fold(0.0, f64::min);
        Self { kde, objective, log_least_peak }
    }

    /// Two log densities near `value` may be equal if they differ by no more than this.
    pub(super) fn noise(&self, value: f64) -> f64 {
        4.0 * (self.kde.tolerance() + f64::EPSILON * value.abs())
    }

    /// The log density and its gradient at points that follow one another.
    pub(super) fn evaluate(&self, points: &[f64]) -> Vec<Iterate> {
        let (dimension, supports) = (self.kde.dimension(), self.kde.supports());
        let folded =
            points.iter().zip(supports.iter().cycle()).map(|(&x, support)| support.fold(x));
        let LogGradients { logs, gradients, sharpness } = (self.objective)(&Vec::from_iter(folded));
        let iterate = |(at, (point, gradient)): (usize, (&[f64], &[f64]))| {
            let sign =
                |axis: usize| if is_mirrored(supports[axis], point[axis]) { -1.0 } else { 1.0 };
            let factor = sharpness.as_ref().map_or(1.0, |sharpness| sharpness[at].recip());
            Iterate {
                point: Vector::from_column_slice(point),
                value: logs[at],
                gradient: Vector::from_fn(dimension, |axis, _| sign(axis) * gradient[axis]),
                scale: peak_width(self.kde) * factor * self.remoteness(logs[at]),
            }
        };
        points.chunks(dimension).zip(gradients.chunks(dimension)).enumerate().map(iterate).collect()
    }

    /// Appends the point that is one step from an iterate.
    pub(super) fn push_step(&self, from: &Iterate, mut step: Vector, points: &mut Vec<f64>) {
        self.kde.bandwidth().metric.to_data_units(step.as_mut_slice());
        let moved = from.point.iter().zip(&step).map(|(x, step)| x + step);
        // Unlike `clamp`, this also makes NaN finite.
        points.extend(moved.map(|x| f64::MIN.max(f64::MAX.min(x))));
    }

    /// The step from one iterate to another. Far from 0, rounding makes it differ from the one
    /// asked for.
    pub(super) fn step_between(&self, from: &Iterate, to: &Iterate) -> Vector {
        let mut step = Vector::zeros(self.kde.dimension());
        let pairs = to.point.iter().copied().zip(from.point.iter().copied());
        self.kde.bandwidth().metric.write_offset(pairs, step.as_mut_slice());
        step
    }

    /// A step length that can cross no valley of the density, except a very shallow one.
    pub(super) fn safe_step(&self, iterate: &Iterate) -> f64 {
        match self.kde.kernel().kernel() {
            // The mean-shift step (Fukunaga and Hostetler, 1975), or half of the scale if that is
            // longer.
            Kernel::Gaussian => {
                iterate.scale * (length(&iterate.gradient) * iterate.scale).max(0.5)
            }
            _ => iterate.scale / 2.0,
        }
    }

    /// The factor by which the local scale grows in the Cauchy kernel's tail, which flattens with
    /// distance. It is at least 1, and at most about the distance to the nearest row.
    fn remoteness(&self, value: f64) -> f64 {
        match self.kde.kernel().kernel() {
            Kernel::Cauchy if value < self.log_least_peak => {
                ((self.log_least_peak - value) / (self.kde.dimension() as f64 + 1.0)).exp()
            }
            _ => 1.0,
        }
    }
}

/// The Euclidean norm, with no overflow or underflow on the way.
pub(super) fn length(vector: &Vector) -> f64 {
    kde_kernels::norm(vector.as_slice().iter().copied())
}

/// Whether a coordinate lies in a mirrored copy of the support.
fn is_mirrored(support: Support, x: f64) -> bool {
    let width = support.width();
    let is_odd_copy = || (x - support.ends().0).rem_euclid(2.0 * width) > width;
    !support.contains(x) && !support.is_periodic() && (width.is_infinite() || is_odd_copy())
}
