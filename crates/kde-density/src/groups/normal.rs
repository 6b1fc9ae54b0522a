//! One group's distribution: a normal in the numeric columns, times the frequencies of the categories.
//!
//! In a column with bounds or a period, the normal is folded into the support as a kernel is, and is
//! independent of the other columns. EM then treats the image that a value came from as missing data.

use std::f64::consts::TAU;

use kde_core::Support;
use kde_core::columns::CategoricalKernel;
use kde_core::nalgebra::{Cholesky, DMatrix, DVector};
use kde_core::numeric::{moments, softmax, squared_lengths};

use crate::rows::Rows;

/// Variances grow by this part, so that a covariance of collinear columns stays positive definite.
const ROUNDING: f64 = 1e-9;

/// A folded normal whose deviation is this many widths of its support is flat to 0.2%.
const FLAT: f64 = 0.6;

/// An image this many deviations from the mean adds nothing that matters.
const REACH: f64 = 5.0;

/// With more folded columns than this, no columns are correlated. The images would be too many to
/// list, and only a product of kernels can be summed without listing them.
const MOST_FOLDED: usize = 2;

/// What all the groups of a mixture share.
pub(crate) struct Family {
    /// For each numeric column: its support, and what is added to its variance so that no group
    /// collapses on a few rows.
    pub(crate) supports: Vec<Support>,
    pub(crate) ridge: DVector<f64>,
    /// The textbook estimate's. A column that it found independent has its frequencies in every group.
    pub(crate) kernels: Vec<CategoricalKernel>,
}

#[derive(Clone)]
pub(crate) struct Normal {
    /// Its share of a mixture.
    pub(crate) weight: f64,
    pub(crate) mean: DVector<f64>,
    pub(crate) covariance: DMatrix<f64>,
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

impl Family {
    /// The number of parameters of one group.
    pub(crate) fn parameters(&self) -> usize {
        let (dimension, kernels) = (self.supports.len(), self.kernels.iter());
        let pairs = (0..dimension).flat_map(|a| (0..=a).filter(move |&b| self.are_joined(a, b)));
        let frequencies = kernels.filter(|kernel| kernel.smoothing() < 1.0);
        1 + dimension
            + pairs.count()
            + frequencies.map(|it| it.categories().values().len() - 1).sum::<usize>()
    }

    /// Whether two columns may have a covariance.
    fn are_joined(&self, a: usize, b: usize) -> bool {
        let is_open = |at: usize| !self.supports[at].has_images();
        a == b || (is_open(a) && is_open(b) && self.folded().nth(MOST_FOLDED).is_none())
    }

    fn folded(&self) -> impl Iterator<Item = (usize, Support)> {
        self.supports.iter().copied().enumerate().filter(|(_, support)| support.has_images())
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
        let kept = 1.0 - (dimension as f64 / size).powi(2).min(1.0);
        for (a, b) in (0..dimension).flat_map(|a| (0..dimension).map(move |b| (a, b))) {
            match covariance[(a, b)] {
                variance if a == b => covariance[(a, b)] = variance.abs(),
                entry => {
                    covariance[(a, b)] = if family.are_joined(a, b) { kept * entry } else { 0.0 }
                }
            }
        }
        for (at, support) in family.folded() {
            if let Some(last) = last {
                let (images, posterior) = last.images(rows, at, support);
                let shares = memberships.component_mul(weights);
                let [mut first, mut second] = [0.0; 2];
                for ((_, offsets), parts) in images.iter().zip(&posterior.memberships) {
                    let weighted = offsets.component_mul(parts).component_mul(&shares) / weight;
                    (first, second) = (first + weighted.sum(), second + weighted.dot(offsets));
                }
                mean[at] = support.fold(last.mean[at] + first);
                covariance[(at, at)] = (second - first * first).max(0.0);
            } else if support.is_periodic() {
                let shares = memberships.component_mul(weights) / weight;
                (mean[at], covariance[(at, at)]) =
                    wrapped_normal(rows.points.column(at).iter().zip(&shares), support);
            }
            covariance[(at, at)] = covariance[(at, at)].min((FLAT * support.width()).powi(2));
        }
        covariance.set_diagonal(&(covariance.diagonal() * (1.0 + ROUNDING) + &family.ridge));

        let frequencies = |(at, kernel): (usize, &CategoricalKernel)| {
            if kernel.smoothing() == 1.0 {
                return kernel.clone();
            }
            let mut counts = vec![0.0; kernel.categories().values().len()];
            let (cells, shares) = (rows.categories.column(at), memberships.component_mul(weights));
            cells
                .iter()
                .zip(&shares)
                .for_each(|(&index, share)| counts[index] += share * rows.weighting.size);
            CategoricalKernel::new(kernel.categories().clone(), &counts, kernel.smoothing())
        };
        let kernels = family.kernels.iter().enumerate().map(frequencies).collect();
        let mut factor = Cholesky::new(covariance)?.unpack();
        shrink(&mut factor, size);
        let covariance = &factor * factor.transpose();
        let mut whitening = DMatrix::identity(dimension, dimension);
        factor.solve_lower_triangular_mut(&mut whitening);
        let is_finite = whitening.iter().chain(&covariance).all(|entry| entry.is_finite());
        is_finite.then_some(Self { weight, mean, covariance, kernels, whitening })
    }

    /// Each point's squared Mahalanobis distance from `centre`.
    pub(crate) fn squares(&self, points: &DMatrix<f64>, centre: &DVector<f64>) -> DVector<f64> {
        squared_lengths(points, centre, &self.whitening)
    }

    /// The log of the weight times the density, at each row.
    pub(crate) fn log_terms(&self, family: &Family, rows: &Rows) -> DVector<f64> {
        let log_scales = self.whitening.diagonal().map(|scale| (scale / TAU.sqrt()).ln());
        let (log_peak, mut of_open) = (self.weight.ln() + log_scales.sum(), self.whitening.clone());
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

/// Shrinks a covariance's Cholesky factor, which was estimated from so many rows.
///
/// Row `a` of the factor is the regression of column `a` on those before it. Its coefficients get the
/// positive-part estimator of James and Stein (1961), which takes away most of a chance correlation and
/// next to none of a strong one. Its residual variance is made unbiased.
fn shrink(factor: &mut DMatrix<f64>, size: f64) {
    for at in 0..factor.nrows() {
        let (residual, mut coefficients) = (factor[(at, at)], factor.view_mut((at, 0), (1, at)));
        let count = coefficients.iter().filter(|x| **x != 0.0).count() as f64;
        let freedom = (size - count - 1.0).max(size / 2.0);
        let statistic = freedom * (&coefficients / residual).norm_squared();
        if count > 1.0 {
            coefficients.scale_mut((1.0 - (count - 1.0) / statistic).max(0.0));
        }
        factor[(at, at)] *= (size / freedom).sqrt();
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
