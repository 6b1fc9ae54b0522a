//! The sampling noise of the estimate.
//!
//! Express the density as a *count*: a multiple of the density at an isolated row. As with a
//! Poisson count, its variance is proportional to its mean, so the square root stabilises the
//! variance: `sd(sqrt(count)) = sqrt(r) / 2` at any density. Here `r` is the sum of the squared
//! kernel terms over the sum of the terms. It is 1 where rows coincide, and falls as they fill more
//! dimensions.

use kde_core::data::{Multiplicity, equal_rows};
use kde_core::numeric::log_sum_exp;

use crate::height::{self, TIE};
use crate::tree::{Branch, MergeTree};
use crate::{Kde, Points, Result, rows};

/// Measures how far a peak stands above its saddle, on the scale of `sqrt(count)`.
#[derive(Clone, Copy)]
pub(crate) struct Prominence {
    one_row: f64,
    noise_height: f64,
}

impl Prominence {
    pub(crate) fn new(kde: &Kde) -> Self {
        Self { one_row: height::one_row(kde), noise_height: height::noise(kde) }
    }

    /// The density at this height as a count of isolated rows; 0 below the noise height.
    pub(crate) fn count(self, height: f64) -> f64 {
        /// Keeps counts, and sums of them, finite.
        const HIGHEST: f64 = 600.0;

        if height < self.noise_height { 0.0 } else { (height - self.one_row).min(HIGHEST).exp() }
    }

    /// `sqrt(count at the peak - 1) - sqrt(count at the saddle)`. One row is subtracted because
    /// every row makes a peak where it happens to lie, so that an isolated row has no prominence.
    pub(crate) fn of(self, peak: &Branch) -> f64 {
        (self.count(peak.height) - 1.0 - TIE).max(0.0).sqrt()
            - self.count(peak.saddle_height).sqrt()
    }

    /// The highest peak, then the others from the most prominent down. It leaves out peaks below
    /// the noise height, and those that rise no more than the estimate's numerical error.
    pub(crate) fn ranked(self, tree: &MergeTree) -> Vec<usize> {
        let peaks = tree.peaks();
        let counts = |peak: &Branch| {
            peak.height >= self.noise_height && peak.height - peak.saddle_height > TIE
        };
        let mut ranked = Vec::from_iter((0..peaks.len()).filter(|&peak| counts(&peaks[peak])));
        if let Some(rest) = ranked.get_mut(1..) {
            rest.sort_by(|&a, &b| self.of(&peaks[b]).total_cmp(&self.of(&peaks[a])));
        }
        ranked
    }
}

/// The standard deviation of `sqrt(count)` where rows coincide, which is the most that it can be.
const WORST_DEVIATION: f64 = 0.5;

/// The standard deviation of `sqrt(count)`, estimated at a subsample of the rows.
pub(crate) fn deviation(kde: &Kde, draw: rows::Draw) -> Result<f64> {
    /// This many rows give it to within a few percent.
    const PROBES: usize = 256;

    // The squared kernel is approximated by a narrower kernel with the same integral, which is
    // exact for the Gaussian and the uniform. That integral gives the least possible ratio `r`,
    // which holds where the rows fill all dimensions.
    let (kernel, dimension) = (kde.kernel(), kde.dimension() as f64);
    let log_least = kernel.log_roughness() - kernel.log_peak();
    let log_factor = |row: usize| kde.factors().map_or(0.0, |factors| factors[row].ln());
    let log_weight = |(row, weight): (usize, f64)| 2.0 * weight.ln() - dimension * log_factor(row);
    let log_weights = Vec::from_iter(kde.shares().enumerate().map(log_weight));
    let log_total = log_sum_exp(log_weights.iter().copied());
    let mut squared =
        kde.to_builder().bandwidth(&kde.bandwidth().times((log_least / dimension).exp())?);
    if kde.weights().is_some() || kde.factors().is_some() {
        squared =
            squared.weights(Vec::from_iter(log_weights.iter().map(|log| (log - log_total).exp())));
    }

    let probes = draw(kde, PROBES);
    let log_sum = |kde: &Kde| -> Result<f64> {
        let logs = kde.leave_one_out_log_sums_at(&probes.rows)?.into_iter().zip(&probes.weights);
        Ok(log_sum_exp(logs.map(|(log, weight)| log + weight.ln())) - kde.log_kernel_peak())
    };
    let log_ratio =
        log_sum(&squared.fit(kde.points())?)? + log_total - log_sum(kde)? - height::one_row(kde);
    // Where no row reaches another, the ratio is NaN, which `min` drops.
    Ok(WORST_DEVIATION * (log_ratio.min(0.0).max(log_least) / 2.0).exp().max(f64::MIN_POSITIVE))
}

/// What the noise depends on besides the kernel's width.
#[derive(Clone, Copy)]
pub(crate) struct Sampling {
    /// How many times a typical row was recorded. Its copies are no new evidence.
    pub(crate) copies: f64,
    /// The effective number of rows, without those copies.
    pub(crate) size: f64,
    /// Whether the rows lie along curves, in that their [`local_dimension`] is nearer 1 than 2.
    pub(crate) is_ridge: bool,
}

impl Sampling {
    pub(crate) fn of(kde: &Kde) -> Result<Self> {
        let copies = rows::are_repeated(kde).then(|| copies(kde)).flatten().unwrap_or(1.0);
        Ok(Self {
            copies,
            size: kde.effective_size() / copies,
            is_ridge: local_dimension(kde)? < 1.5,
        })
    }
}

/// The factor `sum m^2 / sum m` by which recording each row `m` times multiplies the variance of a
/// count. It is `None` for a few points with many rows each, which are categories and not copies.
///
/// A value with far more rows than the median is a point mass, and is left out.
pub(crate) fn copies(kde: &Kde) -> Option<f64> {
    let counted = Vec::from_iter(rows::counted(kde));
    let sets = equal_rows(&kde.data().select(&counted), &vec![1.0; counted.len()]);
    let Multiplicity { typical, most_copies } = Multiplicity::of(&sets);
    let counts = sets.iter().map(|set| set.count as f64).filter(|&count| count <= most_copies);
    let squares: f64 = counts.clone().map(|count| count * count).sum();
    (typical < sets.len() as f64).then(|| squares / counts.sum::<f64>())
}

/// The number of directions in which the rows spread, at the scale of a cluster.
///
/// Two directions drawn evenly from `d` dimensions have a mean squared cosine of `1 / d`. The
/// directions here lead from a row to those between the first quartile and the median of its
/// distances: far enough to look along a ridge, and too near to reach across to another cluster.
fn local_dimension(kde: &Kde) -> Result<f64> {
    /// The distances among this many rows give it to within a few percent, seen from so many centres.
    const ROWS: usize = 256;
    const CENTRES: usize = 64;

    let values = kde.points_at(&rows::subsample(kde, ROWS).rows)?;
    let points = Points::from_row_major(&values, kde.dimension())?;
    let count = points.len();
    let nearest = kde.index_points(points)?.nearest(points, count)?;
    let mut distances = vec![0.0; count * count];
    for (at, to) in nearest.iter().enumerate() {
        distances[at / count * count + to.row] = to.distance;
    }
    let (mut pairs, mut squares) = (0.0, 0.0);
    for around in nearest.chunks(count).take(CENTRES) {
        let shell = &around[count / 4..count / 2];
        for (a, b) in
            shell.iter().enumerate().flat_map(|(at, a)| shell[..at].iter().map(move |b| (a, b)))
        {
            let (a, b, c) = (a.distance, b.distance, distances[a.row * count + b.row]);
            let cosine = (a / b + b / a - (c / a) * (c / b)) / 2.0;
            if cosine.is_finite() {
                (pairs, squares) = (pairs + 1.0, squares + cosine.powi(2).min(1.0));
            }
        }
    }
    Ok(if pairs > 0.0 { pairs / squares } else { 1.0 })
}
