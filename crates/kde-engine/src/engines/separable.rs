//! A Gaussian that is reflected at bounds or wrapped around periods, summed one column at a time.
//!
//! By the method of images, such a kernel is a sum over a point's mirrored and shifted copies,
//! whose number multiplies with each column. But a Gaussian is a product over the columns, and so
//! is its sum over all images. A row's term then costs one exponential for each image of each
//! coordinate.
//!
//! # Error bound
//!
//! Every term is positive. An image is left out only where, for every centre in the support, its
//! term is a negligible part of the coordinate's own. Nothing else is lost but rounding.

use std::f64::consts::{LOG2_E, TAU};

use fearless_simd::Level;
use fearless_simd::prelude::*;

use crate::Sources;
use crate::numeric::two_sum;
use crate::simd::{Exp2, LEAST_EXPONENT, Packed, Vector, WIDTH, dispatch, ln};

/// In deviations. The square of this gap overflows, so a row further away counts no less.
const FARTHEST: f64 = 1e200;

/// A column's sum over its images is under 10 times the nearest one's term, so the product of this
/// many cannot overflow.
const COLUMNS_PER_LOG: usize = 64;

/// A sum of Gaussians over the images of a point, for bounded and periodic columns. Its cost adds
/// over the columns, where listing the images would multiply.
pub struct Separable {
    level: Level,
    rows: Vec<usize>,
    /// The logs of the rows' peaks, and one over their factors. Spare slots have no peak.
    heights: Vec<[Packed<1>; 2]>,
    /// For each column in turn, the rows' coordinates and one over their deviations.
    kernels: Vec<[Packed<1>; 2]>,
}

/// A coordinate's image, and the derivative of that by the coordinate.
type Image = (f64, f64);

/// The density at one point.
pub struct SeparableSum {
    /// The log of the density.
    pub log: f64,
    /// The mean of `1 / factor` over the rows, each weighted by its term. Its reciprocal is the
    /// typical factor of the kernels near the point.
    pub sharpness: f64,
    /// The gradient of `log`, in the units of the estimate's bandwidth.
    pub gradient: Vec<f64>,
}

impl Separable {
    /// `factor` gives each row's multiple of the bandwidth, and `deviation` the kernel's standard
    /// deviation along a column under such a factor.
    pub fn new(
        sources: &Sources,
        factor: impl Fn(usize) -> f64,
        deviation: impl Fn(usize, f64) -> f64,
    ) -> Self {
        let rows = Vec::from_iter(sources.counted_rows());
        let (dimension, vectors) = (sources.dimension(), rows.len().div_ceil(WIDTH));
        let log_peak = -0.5 * dimension as f64 * TAU.ln();
        let mut heights = vec![[f64::NEG_INFINITY, 0.0].map(Packed::splat); vectors];
        let mut kernels = vec![[Packed::splat(0.0); 2]; vectors * dimension];
        for (at, &row) in rows.iter().enumerate() {
            let (vector, slot) = (at / WIDTH, at % WIDTH);
            let [log_peaks, sharpness] = &mut heights[vector];
            log_peaks[slot] = log_peak + sources.log_weight(row);
            sharpness[slot] = factor(row).recip().min(f64::MAX);
            for (column, &centre) in sources.row(row).iter().enumerate() {
                let deviation = deviation(column, factor(row));
                let [centres, scales] = &mut kernels[vector * dimension + column];
                (centres[slot], scales[slot]) = (centre, deviation.recip().min(f64::MAX));
                log_peaks[slot] -= deviation.ln();
            }
        }
        Self { level: Level::new(), rows, heights, kernels }
    }

    /// The density at a point, given for each column the coordinate and its images that matter,
    /// each with its derivative by the coordinate: 1, or -1 for a reflection.
    ///
    /// # Panics
    ///
    /// It may panic unless `images` has one entry for each column.
    pub fn sum(&self, images: &[Vec<(f64, f64)>], left_out: Option<usize>) -> SeparableSum {
        let left_out = left_out.and_then(|row| self.rows.binary_search(&row).ok());
        dispatch!(self.level, simd => self.sum_at(simd, images, left_out))
    }

    /// Each lane keeps sums of its own, relative to its largest term so far.
    #[inline(always)]
    fn sum_at<S: Simd>(
        &self,
        simd: S,
        images: &[Vec<Image>],
        left_out: Option<usize>,
    ) -> SeparableSum {
        let zero = Vector::splat(simd, 0.0);
        let (mut largest, mut total, mut lost) = (Vector::splat(simd, f64::MIN), zero, zero);
        // The sharpness is summed as one more derivative, which is 1 for every row.
        let (mut derivatives, mut sums) =
            (vec![zero + 1.0; images.len() + 1], vec![zero; images.len() + 1]);
        let vectors = self.heights.iter().zip(self.kernels.chunks(images.len()));
        for (vector, (&[mut log_peaks, sharpness], kernels)) in vectors.enumerate() {
            if let Some(at) = left_out.filter(|at| at / WIDTH == vector) {
                log_peaks[at % WIDTH] = f64::NEG_INFINITY;
            }
            let logs = log_peaks.load(simd)[0] + log_terms(simd, kernels, images, &mut derivatives);
            let raised = largest.max(logs);
            let (shrink, terms) = (exp(largest - raised), exp(logs - raised));
            let error;
            (total, error) = two_sum(total * shrink, terms);
            (largest, lost) = (raised, lost.mul_add(shrink, error));
            let weights = terms * sharpness.load(simd)[0];
            for (sum, &partial) in sums.iter_mut().zip(&derivatives) {
                *sum = partial.mul_add(weights, *sum * shrink).max(f64::MIN).min(f64::MAX);
            }
        }
        let log_unit = largest.as_slice().iter().copied().fold(f64::MIN, f64::max);
        let shrink = exp(largest - log_unit);
        let total = ((total + lost) * shrink).reduce_sum();
        // The largest term is 1, if there is any.
        let parts = shrink / total.max(1.0);
        let mut gradient = Vec::with_capacity(sums.len());
        for sum in sums {
            gradient.push((sum * parts).reduce_sum());
        }
        let sharpness = gradient.pop().unwrap_or_default();
        SeparableSum { log: total.ln() + log_unit, sharpness, gradient }
    }
}

/// The logs of some rows' terms over their peaks. Also writes those logs' derivatives, per standard
/// deviation.
#[inline(always)]
fn log_terms<S: Simd>(
    simd: S,
    kernels: &[[Packed<1>; 2]],
    images: &[Vec<Image>],
    derivatives: &mut [Vector<S>],
) -> Vector<S> {
    let (zero, one) = (Vector::splat(simd, 0.0), Vector::splat(simd, 1.0));
    let (mut logs, mut product) = (zero, one);
    for (column, ([centres, scales], images)) in kernels.iter().zip(images).enumerate() {
        let ([centres], [scales]) = (centres.load(simd), scales.load(simd));
        let mut nearest = Vector::splat(simd, FARTHEST);
        for &(image, _) in images {
            nearest = nearest.min(((centres - image) * scales).abs());
        }
        let (mut image_sum, mut derivative) = (zero, zero);
        for &(image, sign) in images {
            let gap = ((centres - image) * scales).max(-FARTHEST).min(FARTHEST);
            let term = exp((nearest - gap.abs()) * (nearest + gap.abs()) * 0.5);
            (image_sum, derivative) = (image_sum + term, (gap * sign).mul_add(term, derivative));
        }
        (logs, product) = ((nearest * -0.5).mul_add(nearest, logs), product * image_sum);
        derivatives[column] = derivative / image_sum;
        if (column + 1) % COLUMNS_PER_LOG == 0 || column + 1 == kernels.len() {
            (logs, product) = (logs + ln(product), one);
        }
    }
    logs
}

/// For exponents up to 0. It is exactly 1 there, and 0 for a result that would be under `2^-900`.
#[inline(always)]
fn exp<S: Simd>(exponents: Vector<S>) -> Vector<S> {
    let powers = exponents * LOG2_E;
    let zero = Vector::splat(powers.simd, 0.0);
    powers.simd_ge(LEAST_EXPONENT).select(Exp2::Degree10.of(powers.max(LEAST_EXPONENT)), zero)
}
