//! The range of one column that an axis shows.
//!
//! It holds every row, unless a few far ones would squeeze the rest into a corner.

use kde_core::{Kde, Support};

/// The rows are cut into this many slices of equal weight, if each then has `SLICE_ROWS` rows.
const SLICES: usize = 100;
const SLICE_ROWS: usize = 3;

/// A slice narrower than this many interquartile ranges is part of the bulk, however far away it is.
const DENSE_SLICE: f64 = 0.5;

/// Rows up to this many interquartile ranges from the bulk are shown. For a normal sample, that is
/// about 6 standard deviations from the mean.
const FENCE: f64 = 3.0;

/// If the rows span at most this many of the kernel's standard deviations, all of them are shown,
/// since one kernel still takes an eighth of the axis.
const RESOLVED: f64 = 32.0;

/// How far the axis stretches to take in other points, and its least margin, as parts of its span.
const STRETCH: f64 = 0.5;
const PADDING: f64 = 0.04;

/// The least margin, in units of the rounding error of the axis's ends, so that positions along it
/// stay distinct.
const LEAST_ROUNDINGS: f64 = 32.0;

/// The kernel's standard deviation along one column, and that column's support.
#[derive(Clone, Copy)]
pub(in crate::plot) struct Smoothing {
    pub(in crate::plot) deviation: f64,
    pub(in crate::plot) support: Support,
}

impl Smoothing {
    /// One for each column. A place's deviation is in degrees of latitude.
    pub(in crate::plot) fn of(kde: &Kde) -> Vec<Self> {
        let columns = kde.bandwidth().per_axis().iter().zip(kde.supports());
        let deviation = kde.kernel().deviation();
        let arc = |support: Support| support.sphere().map_or(1.0, |sphere| sphere.arc());
        columns
            .map(|(width, &support)| Self { deviation: width * deviation / arc(support), support })
            .collect()
    }

    /// The ends of an axis that shows the bulk of each of `groups`, whose rows are values with
    /// weights; the `others` that are near; and `reach` deviations of their kernels.
    pub(super) fn range(
        self,
        groups: Vec<Vec<(f64, f64)>>,
        others: impl Iterator<Item = f64>,
        reach: f64,
    ) -> (f64, f64) {
        if let Support::Periodic { start, end } = self.support {
            return (start, end);
        }
        let (low, high) = extremes(groups.into_iter().flat_map(|rows| self.bulk(rows)));
        let slack = STRETCH * (high - low).max(RESOLVED * self.deviation / 2.0);
        let near = others.filter(|value| (low - slack..=high + slack).contains(value));
        let (low, high) = extremes(near.chain([low, high]));
        let rounding = (low.abs().max(high.abs()) * f64::EPSILON).max(f64::MIN_POSITIVE);
        let margin = (reach * self.deviation).max(PADDING * (high - low));
        let margin = margin.max(LEAST_ROUNDINGS * rounding);
        let (least, most) = self.support.ends();
        ((low - margin).max(least), (high + margin).min(most))
    }

    /// The least and the greatest value that is not far from the rest.
    fn bulk(self, mut rows: Vec<(f64, f64)>) -> [f64; 2] {
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (least, most) = (rows[0].0, rows[rows.len() - 1].0);
        let slices = (rows.len() / SLICE_ROWS).clamp(2, SLICES);
        let cuts = quantiles(&rows, slices);
        let (lower, upper) = (cuts[slices / 4], cuts[slices - 1 - slices / 4]);
        let spread = (upper - lower).max(self.deviation);
        let dense = cuts.windows(2).filter(|slice| slice[1] - slice[0] <= DENSE_SLICE * spread);
        let (low, high) = extremes(dense.flatten().copied().chain([lower, upper]));
        let fences = low - FENCE * spread..=high + FENCE * spread;
        let (low, high) = extremes(rows.iter().map(|row| row.0).filter(|at| fences.contains(at)));
        let affordable = ((1.0 + STRETCH) * (high - low)).max(RESOLVED * self.deviation);
        if most - least <= affordable { [least, most] } else { [low, high] }
    }
}

/// The value in the middle of each of `count` slices of equal weight. `rows` are sorted.
fn quantiles(rows: &[(f64, f64)], count: usize) -> Vec<f64> {
    let add = |sum: &mut f64, row: &(f64, f64)| {
        *sum += row.1;
        Some(*sum)
    };
    let sums: Vec<f64> = rows.iter().scan(0.0, add).collect();
    let quantile = |slice: usize| {
        let weight = sums[sums.len() - 1] * ((slice as f64 + 0.5) / count as f64);
        rows[sums.partition_point(|&sum| sum < weight)].0
    };
    (0..count).map(quantile).collect()
}

pub(in crate::plot) fn extremes(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}
