//! One group's distribution: a normal in the numeric columns, times the frequencies of the categories.
//!
//! In a column with bounds or a period, the normal is folded into the support as a kernel is, and is
//! independent of the other columns. EM then treats the image that a value came from as missing data.

use std::f64::consts::TAU;

use kde_core::Support;
use kde_core::columns::CategoricalKernel;
use kde_core::nalgebra::{Cholesky, DMatrix, DVector};
use kde_core::numeric::{moments, softmax, squared_lengths};

use super::Family;
use crate::rows::Rows;

/// Variances grow by this part, so that a covariance of collinear columns stays positive definite.
const ROUNDING: f64 = 1e-9;

/// A folded normal whose deviation is this many widths of its support is flat to 0.2%.
const FLAT: f64 = 0.6;

/// An image this many deviations from the mean adds nothing that matters.
const REACH: f64 = 5.0;

#[derive(Clone)]
pub(crate) struct Normal {
    /// Its weight in a mixture.
    pub(crate) weight: f64,
    pub(crate) mean: DVector<f64>,
    covariance: DMatrix<f64>,
    /// The part of each variance that is there to keep the covariance positive definite.
    ridge: DVector<f64>,
    /// Each categorical column's frequencies in the group, with the textbook estimate's smoothing.
    pub(crate) kernels: Vec<CategoricalKernel>,
    /// The lower triangular map from an offset to one of unit covariance.
    whitening: DMatrix<f64>,
}

/// What a mixture says of some points.
pub(crate) struct Posterior {
    pub(crate) log_densities: DVector<f64>,
    /// For each term, each point's probability of coming from it.
    pub(crate) memberships: Vec<DVector<f64>>,
}

impl Posterior {
    /// From each term's finite logs.
    pub(crate) fn new(mut terms: Vec<DVector<f64>>) -> Self {
        Self { log_densities: softmax(&mut terms), memberships: terms }
    }
}

impl Normal {
    /// The moments of the rows with these memberships. The images of their values are
    /// weighted as the `last` normal has them.
    ///
    /// With `n` rows in `d` columns, the correlations shrink by `(d / n)^2`. That is next to nothing
    /// until the rows are too few to determine them.
    pub(crate) fn fit(
        family: &Family,
        rows: &Rows,
        memberships: &DVector<f64>,
        last: Option<&Self>,
    ) -> Option<Self> {
        let (weights, dimension) = (&rows.weighting.weights, rows.dimension());
        let about = |near: &DVector<f64>| {
            moments(&rows.points, [weights.as_slice(), memberships.as_slice()], near)
        };
        let (weight, mut mean, mut covariance) = match last {
            Some(last) => about(&last.mean),
            None => about(&about(&DVector::zeros(dimension)).1),
        };
        let size = weight * rows.weighting.size;
        let (kept, are_joined) =
            (1.0 - (dimension as f64 / size).powi(2).min(1.0), family.joined());
        for (a, b) in (0..dimension).flat_map(|a| (0..dimension).map(move |b| (a, b))) {
            match covariance[(a, b)] {
                variance if a == b => covariance[(a, b)] = variance.abs(),
                entry => covariance[(a, b)] = if are_joined(a, b) { kept * entry } else { 0.0 },
            }
        }
        for (at, support) in family.folded() {
            if let Some(last) = last {
                let (images, posterior) = last.images(rows, at, support);
                let masses = memberships.component_mul(weights);
                let [mut first, mut second] = [0.0; 2];
                for ((_, offsets), parts) in images.iter().zip(&posterior.memberships) {
                    let weighted = offsets.component_mul(parts).component_mul(&masses) / weight;
                    (first, second) = (first + weighted.sum(), second + weighted.dot(offsets));
                }
                mean[at] = support.fold(last.mean[at] + first);
                covariance[(at, at)] = (second - first * first).max(0.0);
            } else if support.is_periodic() {
                let masses = memberships.component_mul(weights) / weight;
                (mean[at], covariance[(at, at)]) =
                    wrapped_normal(rows.points.column(at).iter().zip(&masses), support);
            }
            covariance[(at, at)] = covariance[(at, at)].min((FLAT * support.width()).powi(2));
        }
        let mut ridge = DVector::zeros(dimension);
        for (at, column) in family.columns.iter().enumerate() {
            let variance = &mut covariance[(at, at)];
            let added = ROUNDING * *variance + column.ridge;
            ridge[at] = added + (1.0 - kept) * *variance;
            *variance = (*variance + added).max(column.least_variance(mean[at]));
        }

        let frequencies = |(at, kernel): (usize, &CategoricalKernel)| {
            if kernel.smoothing() == 1.0 {
                return kernel.clone();
            }
            let mut counts = vec![0.0; kernel.categories().values().len()];
            let (cells, masses) = (rows.categories.column(at), memberships.component_mul(weights));
            cells
                .iter()
                .zip(&masses)
                .for_each(|(&index, mass)| counts[index] += mass * rows.weighting.size);
            CategoricalKernel::new(kernel.categories().clone(), &counts, kernel.smoothing())
        };
        let kernels = family.kernels.iter().enumerate().map(frequencies).collect();
        let mut whitening = DMatrix::identity(dimension, dimension);
        Cholesky::new(covariance.clone())?.l().solve_lower_triangular_mut(&mut whitening);
        shrink(&mut whitening, &covariance, size);
        let mut factor = DMatrix::identity(dimension, dimension);
        whitening.solve_lower_triangular_mut(&mut factor);
        let covariance = &factor * factor.transpose();
        let is_finite = whitening.iter().chain(&covariance).all(|entry| entry.is_finite());
        is_finite.then_some(Self { weight, mean, covariance, ridge, kernels, whitening })
    }

    /// The covariance of a kernel that is `width` times as wide.
    ///
    /// The ridge stays whole. If it shrank too, then along a constant or collinear column, where it is all
    /// of the variance, every narrower kernel would have a higher likelihood.
    pub(crate) fn kernel(&self, family: &Family, width: f64) -> DMatrix<f64> {
        let mut kernel = &self.covariance * (width * width);
        for (at, column) in family.columns.iter().enumerate() {
            let variance = kernel[(at, at)] + (1.0 - width * width) * self.ridge[at];
            // Across a group, a map stretches the rounding steps most at an end or at 0.
            let [low, high] =
                [-2.0, 2.0].map(|z| self.mean[at] + z * self.covariance[(at, at)].sqrt());
            let variances =
                [low, 0f64.clamp(low, high), high].map(|near| column.least_variance(near));
            let least = variances.into_iter().fold(0.0, f64::max);
            kernel[(at, at)] = variance.max(least.min(self.covariance[(at, at)]));
        }
        kernel
    }

    /// Each point's squared Mahalanobis distance from `centre`.
    pub(crate) fn squares(&self, points: &DMatrix<f64>, centre: &DVector<f64>) -> DVector<f64> {
        squared_lengths(points, centre, &self.whitening)
    }

    /// The log of the weight times the normal density, at the mean.
    pub(super) fn log_peak(&self) -> f64 {
        self.weight.ln() + self.whitening.diagonal().map(|scale| (scale / TAU.sqrt()).ln()).sum()
    }

    /// The log of the weight times the density, at each row.
    pub(crate) fn log_terms(&self, family: &Family, rows: &Rows) -> DVector<f64> {
        let (log_peak, mut of_open) = (self.log_peak(), self.whitening.clone());
        family.folded().for_each(|(at, _)| of_open[(at, at)] = 0.0);
        let mut logs = squared_lengths(&rows.points, &self.mean, &of_open);
        logs.as_mut_slice().iter_mut().for_each(|square| *square = log_peak - halved(*square));
        family
            .folded()
            .for_each(|(at, support)| logs += self.images(rows, at, support).1.log_densities);
        for (kernel, cells) in self.kernels.iter().zip(rows.categories.column_iter()) {
            let frequencies =
                (0..kernel.categories().values().len()).map(|at| kernel.frequency(at, 0.0));
            let of_category = Vec::from_iter(frequencies.map(f64::ln));
            logs.iter_mut().zip(&cells).for_each(|(log, &index)| *log += of_category[index]);
        }
        logs
    }

    /// Each row less the mean. In a folded column, it is the expected offset from the mean's images.
    pub(crate) fn offsets(&self, family: &Family, rows: &Rows) -> DMatrix<f64> {
        let mut all = rows.points.map_with_location(|_, column, x| x - self.mean[column]);
        for (at, support) in family.folded() {
            let (images, posterior) = self.images(rows, at, support);
            let terms = images.iter().zip(&posterior.memberships);
            let terms = terms.map(|((sign, offsets), parts)| offsets.component_mul(parts) * *sign);
            all.set_column(at, &terms.sum::<DVector<f64>>());
        }
        all
    }

    /// For each copy of a column's support that matters: -1 if it is a mirror image and otherwise 1,
    /// and the offsets of the rows' images there from the mean. The posterior is over the copies.
    fn images(
        &self,
        rows: &Rows,
        column: usize,
        support: Support,
    ) -> (Vec<(f64, DVector<f64>)>, Posterior) {
        let (mean, scale) = (self.mean[column], self.whitening[(column, column)]);
        let (low, high) = support.ends();
        // The nearest copies always count on a period, where a row may lie just across the seam.
        let matters = |copy: i32| {
            let gap = if copy < 0 { mean - low } else { high - mean };
            let skipped =
                if copy.abs() > 1 { f64::from(copy.abs() - 1) * support.width() } else { 0.0 };
            (gap + skipped) * scale < REACH || (copy.abs() == 1 && support.is_periodic())
        };
        let image = |copy| {
            let (sign, image) =
                (if support.mirrors(copy) { -1.0 } else { 1.0 }, support.image(mean, copy) - mean);
            (sign, rows.points.column(column).map(|x| image + sign * (x - mean)))
        };
        let images = Vec::from_iter(support.copies(matters).map(image));
        let logs = images.iter().map(|(_, offsets)| offsets.map(|x| -halved((x * scale).powi(2))));
        let posterior = Posterior::new(logs.collect());
        (images, posterior)
    }
}

/// Shrinks the whitening map of a covariance that was estimated from so many rows.
///
/// Row `a` of the map holds the regression of column `a` on those before it. Its coefficients get a
/// positive-part estimator of James and Stein (1961), which takes away most of a chance correlation and
/// next to none of a strong one. Its residual variance is made unbiased.
fn shrink(whitening: &mut DMatrix<f64>, covariance: &DMatrix<f64>, size: f64) {
    for at in 0..whitening.nrows() {
        // The variance that is explained, over that which is left.
        let ratio = (covariance[(at, at)].sqrt() * whitening[(at, at)]).powi(2) - 1.0;
        let mut coefficients = whitening.view_mut((at, 0), (1, at));
        let count = coefficients.iter().filter(|x| **x != 0.0).count() as f64;
        let freedom = (size - count - 1.0).max(size / 2.0);
        if count > 1.0 {
            coefficients.scale_mut((1.0 - (count - 1.0) / (freedom * ratio.abs())).max(0.0));
        }
        whitening.row_mut(at).scale_mut((freedom / size).sqrt());
    }
}

/// The mean and the variance of the wrapped normal that has the mean resultant of these values, whose
/// weights sum to 1.
fn wrapped_normal<'a>(
    values: impl Iterator<Item = (&'a f64, &'a f64)>,
    period: Support,
) -> (f64, f64) {
    let (start, per_radian) = (period.ends().0, period.width() / TAU);
    let (mut sin, mut cos) = (0.0, 0.0);
    for (value, weight) in values {
        let angle = (value - start) / per_radian;
        (sin, cos) = (sin + weight * angle.sin(), cos + weight * angle.cos());
    }
    let variance = -2.0 * f64::hypot(sin, cos).min(1.0).ln() * per_radian * per_radian;
    (period.fold(start + f64::atan2(sin, cos) * per_radian), variance)
}

/// Half of a squared distance, kept finite even if it overflowed to NaN.
fn halved(square: f64) -> f64 {
    if square < 1e290 { 0.5 * square } else { 1e290 }
}
