//! Weighted measures of one column's spread.

use crate::sample::Sample;

/// The interquartile range of a standard normal, rounded as in R's `bw.nrd0`.
const NORMAL_IQR: f64 = 1.34;

/// Two values this close, relative to their size, differ by the rounding of one operation.
const ROUNDING: f64 = 2.0 * f64::EPSILON;

/// A column with at least two distinct values among the rows that count.
pub(super) struct Column {
    /// Each row's value, in `unit`s, and its share of the weight.
    entries: Vec<(f64, f64)>,
    /// A power of two near the largest value: scaling by it is exact, and squares stay in range.
    unit: f64,
    effective_size: f64,
}

impl Column {
    /// `None` if the column is constant.
    pub(super) fn varying(sample: &Sample, column: usize, effective_size: f64) -> Option<Self> {
        let (low, high) = sample.range(column);
        if coincide(low, high) {
            return None;
        }
        let unit = low.abs().max(high.abs()).log2().floor().clamp(-1000.0, 1000.0).exp2();
        let entry = |row| (sample.row(row)[column] / unit, sample.share(row));
        Some(Self { entries: sample.counted_rows().map(entry).collect(), unit, effective_size })
    }

    /// The standard deviation, from `sum_{i<j} w_i w_j (x_i - x_j)^2 / (2 sum_{i<j} w_i w_j)`: the
    /// usual `n - 1` form for equal weights, with no `1 - sum w^2` to cancel for unequal ones.
    pub(super) fn deviation(&self) -> f64 {
        let heaviest = self.entries.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        let origin = heaviest.map_or(0.0, |entry| entry.0);
        let offsets = || self.entries.iter().map(|&(x, w)| (x - origin, w.max(1e-200)));
        let mean: f64 = offsets().map(|(x, w)| w * x).sum();
        let (mut squares, mut pairs, mut before) = (0.0, 0.0, 0.0);
        for (x, w) in offsets() {
            squares += w * (x - mean).powi(2);
            pairs += w * before;
            before += w;
        }
        (squares / (2.0 * pairs)).sqrt() * self.unit
    }

    /// The deviation, or that of a normal with the same quartiles where this is smaller.
    pub(super) fn robust_deviation(mut self) -> f64 {
        let deviation = self.deviation();
        let (lower, upper) = (self.quantile(0.25), self.quantile(0.75));
        // Around a row with most of the weight, the two windows overlap and measure nothing.
        if coincide(lower, upper) || self.entries.iter().any(|entry| entry.1 > 0.5) {
            return deviation;
        }
        deviation.min((upper - lower) / NORMAL_IQR * self.unit)
    }

    /// The mean of the sample's quantile function over a window of width `1 / n`. For equal weights
    /// this is linear interpolation between order statistics (R's type 7).
    fn quantile(&mut self, probability: f64) -> f64 {
        let width = 1.0 / self.effective_size;
        let start = probability * (1.0 - width);
        let (first, below) = locate(&mut self.entries, start);
        let rest = &mut self.entries[first..];
        let (last, _) = locate(rest, start + width - below);
        let window = &mut rest[..=last];
        window.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

        let origin = window[0].0;
        let (mut reached, mut integral) = (below - start, 0.0);
        for &(x, w) in &*window {
            let overlap = (reached + w).min(width) - reached.max(0.0);
            // Less than this is the rounding of the running total, which a far value would magnify.
            if overlap > 1e-6 * width.min(w) {
                integral += (x - origin) * overlap;
            }
            reached += w;
        }
        origin + integral / width
    }
}

fn coincide(low: f64, high: f64) -> bool {
    high - low <= ROUNDING * low.abs().max(high.abs())
}

/// Partitions `entries` about the one at which the sorted running weight passes `mass`, in linear
/// time. Returns its index and the weight before it.
fn locate(entries: &mut [(f64, f64)], mass: f64) -> (usize, f64) {
    let (mut start, mut end, mut below) = (0, entries.len(), 0.0);
    while end - start > 1 {
        let middle = (end - start) / 2;
        let (lower, ..) =
            entries[start..end].select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let weight = crate::numeric::accurate_sum(lower.iter().map(|entry| entry.1));
        if below + weight > mass {
            end = start + middle;
        } else {
            (start, below) = (start + middle, below + weight);
        }
    }
    (start, below)
}
