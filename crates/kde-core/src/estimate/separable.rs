//! A Gaussian folded into many supports, one column at a time.
//!
//! A point's images multiply with each column that has some. But a Gaussian is a product over the
//! columns, and so is its sum over all images. Each row's term then costs a few exponentials a
//! column. All rows are summed, and nothing is lost but rounding.

use std::f64::consts::TAU;

use super::{Call, Definition};
use crate::{Support, log_sum_exp, parallel};

/// Folded into a support this many times narrower than its deviation, a Gaussian is flat to 1e-19.
const FLAT_WIDTHS: f64 = 3.0;

/// An image whose term is this far below the nearest one's, in logs, adds nothing to their sum.
const NEGLIGIBLE_DROP: f64 = 39.0;

/// A call that visits more values than this, about a millisecond's work, is shared among threads.
const THREADED_VALUES: usize = 1 << 14;

/// A Gaussian in one column, summed over the images of a value.
pub(crate) struct Fold {
    /// The image that is nearest to the centre.
    pub(crate) image: f64,
    /// The sum, relative to that image's term.
    pub(crate) gain: f64,
    /// The derivative of the sum's log along the value, per deviation.
    slope: f64,
}

impl Fold {
    /// The value and the centre must be in the support.
    pub(crate) fn new(support: Support, value: f64, centre: f64, deviation: f64) -> Self {
        if !support.has_images() {
            return Self { image: value, gain: 1.0, slope: (centre - value) / deviation };
        } else if deviation > FLAT_WIDTHS * support.width() {
            let gain = TAU.sqrt() * deviation / support.width();
            return Self { image: centre, gain, slope: 0.0 };
        }
        let slope = |copy: i32| {
            let slope = (centre - support.image(value, copy)) / deviation;
            if support.mirrors(copy) { -slope } else { slope }
        };
        let nearer = |best: (i32, f64), other: (i32, f64)| {
            if other.1.abs() < best.1.abs() { other } else { best }
        };
        let (nearest, own) =
            [-1, 1].map(|copy| (copy, slope(copy))).into_iter().fold((0, slope(0)), nearer);
        let drop = |slope: f64| (slope.abs() - own.abs()) * own.abs().midpoint(slope.abs());
        let (mut gain, mut pull) = (1.0, own);
        for direction in [-1, 1] {
            let slopes = (1..).map(|steps| slope(nearest + direction * steps));
            for slope in slopes.take_while(|&slope| drop(slope) < NEGLIGIBLE_DROP) {
                let term = (-drop(slope)).exp();
                gain += term;
                pull += term * slope;
            }
        }
        Self { image: support.image(value, nearest), gain, slope: pull / gain }
    }
}

impl Definition {
    /// The log densities of a Gaussian estimate with a diagonal bandwidth, at wrapped points.
    pub(super) fn separable_logs(&self, call: Call) -> Vec<f64> {
        self.map_points(call.points, |query, point| {
            let left_out = call.left_out.map(|rows| rows[query]);
            let mut logs = Vec::new();
            self.separable_terms(point, |row, log, _| {
                logs.extend((Some(row) != left_out).then_some(log));
            });
            log_sum_exp(logs.iter().copied())
        })
    }

    /// Works on each point, with its index, where that takes a pass over all rows.
    pub(super) fn map_points<T: Send>(
        &self,
        points: &[f64],
        work: impl Fn(usize, &[f64]) -> T + Sync + Send,
    ) -> Vec<T> {
        let threaded = points.len().saturating_mul(self.sample.len()) > THREADED_VALUES;
        let points = points.chunks(self.sample.dimension()).enumerate();
        parallel::map(threaded, points, |(query, point)| work(query, point))
    }

    /// Visits each row that adds to the density at a wrapped point, with the log of its term and
    /// that log's gradient in the units of the row's bandwidth.
    pub(super) fn separable_terms(&self, point: &[f64], mut visit: impl FnMut(usize, f64, &[f64])) {
        if !self.contains(point) {
            return;
        }
        let log_peak = self.log_peak();
        let mut gradient = vec![0.0; point.len()];
        for row in self.sample.counted_rows() {
            let factor = self.factor(row);
            let mut log = log_peak + self.sample.log_share(row) - point.len() as f64 * factor.ln();
            for (column, &centre) in self.sample.row(row).iter().enumerate() {
                let deviation = factor * self.bandwidth.per_axis()[column];
                let fold = Fold::new(self.supports[column], point[column], centre, deviation);
                let gap = (fold.image - centre) / deviation;
                log += fold.gain.ln() - 0.5 * gap * gap;
                gradient[column] = fold.slope;
            }
            if log.is_finite() {
                visit(row, log, &gradient);
            }
        }
    }
}
