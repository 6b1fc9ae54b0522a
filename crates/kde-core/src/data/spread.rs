//! Weighted measures of spread.

use super::Sample;

/// A value and its normalised weight. The weights of a set of entries sum to 1.
pub(crate) type Entry = (f64, f64);

/// Two values this close, relative to their size, differ by the rounding of one operation.
const ROUNDING: f64 = 2.0 * f64::EPSILON;

/// The interquartile range of a standard normal, rounded as in R's `bw.SJ`.
const NORMAL_IQR: f64 = 1.349;

/// A lighter row counts as this heavy in a variance, so that its term does not underflow.
const LEAST_WEIGHT: f64 = 1e-200;

/// Whether `low <= high` differ by no more than floating-point rounding.
pub(crate) fn coincide(low: f64, high: f64) -> bool {
    high - low <= ROUNDING * low.abs().max(high.abs())
}

/// `a - b`, or 0 if floating-point rounding alone could make it.
pub fn difference(a: f64, b: f64) -> f64 {
    if coincide(a.min(b), a.max(b)) { 0.0 } else { a - b }
}

/// The entries, from the least value up.
pub(crate) fn sorted(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    entries
}

/// The entries, with their weights divided by their total.
pub(crate) fn normalised(mut entries: Vec<Entry>) -> Vec<Entry> {
    let total: f64 = entries.iter().map(|entry| entry.1).sum();
    entries.iter_mut().for_each(|entry| entry.1 /= total);
    entries
}

/// The weight of the pairs of two different rows, `1 - sum w^2`.
pub(crate) fn distinct_pairs(sample: &Sample) -> f64 {
    if sample.given_weights().is_none() {
        return 1.0 - sample.largest_weight();
    }
    // A running sum does not cancel where one row has nearly all the weight.
    let weights = sample.counted_rows().map(|row| sample.weight(row).max(LEAST_WEIGHT));
    let add =
        |(pairs, before): (f64, f64), weight| (pairs + 2.0 * weight * before, before + weight);
    weights.fold((0.0, 0.0), add).0
}

/// The weighted standard deviation, `sqrt(sum w (x - mean)^2 / distinct_pairs)`. With
/// [`distinct_pairs`] as the divisor the variance is unbiased, and with 1 it is the plain mean
/// square.
pub(crate) fn deviation(entries: impl Iterator<Item = Entry> + Clone, distinct_pairs: f64) -> f64 {
    let ((origin, _), largest) =
        entries.clone().fold(((0.0, -1.0), 0.0), |(heaviest, largest), entry| {
            let largest: f64 = if entry.0.abs() > largest { entry.0.abs() } else { largest };
            (if entry.1 > heaviest.1 { entry } else { heaviest }, largest)
        });
    // Scaling by a power of two is exact, and keeps the squares in range.
    let scale = (-largest.log2().floor().clamp(-1000.0, 1000.0)).exp2();
    let offsets = entries.map(move |(x, w)| (x * scale - origin * scale, w.max(LEAST_WEIGHT)));
    let mean: f64 = offsets.clone().map(|(x, w)| w * x).sum();
    let squares: f64 = offsets.map(|(x, w)| w * (x - mean).powi(2)).sum();
    (squares / distinct_pairs).sqrt() / scale
}

/// The robust scale `min(sd, IQR / 1.349)` (Silverman, 1986), for an effective size and for values
/// that are rounded to `step`.
pub(crate) fn robust(sorted: &[Entry], size: f64, step: f64) -> f64 {
    let deviation = deviation(sorted.iter().copied(), 1.0 - size.recip());
    let (lower, upper) = central_range(sorted, 0.25, size);
    // Quartiles within one step of rounded values say only that the spread is small.
    let range = (upper - lower).max(step);
    // Around one row with most of the weight, the quartiles' windows overlap and measure nothing.
    let has_heavy_row = size < 4.0 && sorted.iter().any(|entry| entry.1 > 0.5);
    if range > 0.0 && !has_heavy_row { deviation.min(range / NORMAL_IQR) } else { deviation }
}

/// A weighted quantile, defined as the mean of the quantile function over a window of cumulative
/// weight. The window is `1 / n` wide, for the effective size `n`.
///
/// For equal weights that is linear interpolation between order statistics (type 7 of Hyndman and
/// Fan, 1996, and R's default).
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub(crate) start: f64,
    pub(crate) width: f64,
}

impl Window {
    pub(crate) fn new(probability: f64, size: f64) -> Self {
        Self { start: probability * (1.0 - size.recip()), width: size.recip() }
    }

    /// The quantile, from sorted entries that cover the window.
    pub(crate) fn mean(self, sorted: &[Entry]) -> f64 {
        let (mut reached, mut origin, mut integral) = (-self.start, None, 0.0);
        for &(x, w) in sorted {
            let overlap = (reached + w).min(self.width) - reached.max(0.0);
            // A smaller overlap is rounding error in the running total, which a distant value would
            // magnify.
            if overlap > 1e-6 * self.width.min(w) {
                integral += (x - *origin.get_or_insert(x)) * overlap;
            }
            reached += w;
            if reached >= self.width {
                break;
            }
        }
        origin.unwrap_or(sorted[sorted.len() - 1].0) + integral / self.width
    }
}

/// The quantiles at `tail` and `1 - tail`.
pub(crate) fn central_range(sorted: &[Entry], tail: f64, size: f64) -> (f64, f64) {
    (Window::new(tail, size).mean(sorted), Window::new(1.0 - tail, size).mean(sorted))
}

/// The first value at which the running weight of sorted entries passes `weight`, or else the last.
pub(crate) fn value_at(sorted: &[Entry], weight: f64) -> f64 {
    let mut reached = 0.0;
    let passes = |entry: &&Entry| {
        reached += entry.1;
        reached > weight
    };
    sorted.iter().find(passes).unwrap_or(&sorted[sorted.len() - 1]).0
}

/// The median of some values, which it reorders. There must be at least one.
pub fn median(values: &mut [f64]) -> f64 {
    let last = values.len() - 1;
    let mut ranked = |rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1;
    ranked(last / 2).midpoint(ranked(last.div_ceil(2)))
}

/// The median of some values, and each one's distance from it, winsorised at 4 times the 0.9
/// quantile of the distances. That is 6.6 standard deviations of normal data, which is left as it
/// is, while up to a tenth of the values may be outliers. Equal values count once, so a
/// missing-value code is one outlier however frequent it is. There must be at least one value.
pub fn winsorised_residuals(values: &[f64]) -> (f64, Vec<f64>) {
    let median = median(&mut values.to_vec());
    let residuals = values.iter().map(|&value| difference(value, median));
    // Zeros are left out, so that a sparse column keeps its few other values.
    let mut distinct = Vec::from_iter(residuals.clone().filter(|&residual| residual != 0.0));
    distinct.sort_unstable_by(|a, b| a.abs().total_cmp(&b.abs()).then(a.total_cmp(b)));
    distinct.dedup();
    let last = distinct.len().checked_sub(1);
    let limit = last.map_or(0.0, |last| (4.0 * distinct[last * 9 / 10].abs()).min(f64::MAX));
    (median, residuals.map(|residual| residual.clamp(-limit, limit)).collect())
}

/// The oversmoothed bandwidth (Terrell, 1990): no density of this standard deviation has a wider
/// asymptotically best Gaussian kernel for so many rows.
pub(crate) fn oversmoothed_bandwidth(deviation: f64, size: f64) -> f64 {
    1.144 * deviation * size.powf(-0.2)
}
