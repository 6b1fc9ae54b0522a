//! Groups of a column's values that lie far apart.
//!
//! A missing-value code such as -9999 is one, and so is each of two distant clouds. The distance
//! between such groups says nothing of how wide a kernel should be, so a column's scale is measured
//! within them.
//!
//! The groups are those of single linkage: the sorted values are cut at their `k` widest spacings.
//! `k` is the greatest number for which each of those spacings is wider than every group.

use std::ops::Range;

use super::{TIE_MARGIN, Ties};

/// The most cuts that are tried.
const MOST_CUTS: usize = 64;

/// A group's width leaves out this much of its weight at each end. That makes it 3.9 standard
/// deviations of a normal, so two large normal clouds are separate from about 10 deviations apart.
const TAIL: f64 = 0.025 + TIE_MARGIN;

/// A few values show little of their group's width, so that of `m` values is multiplied by
/// `1 + FEW_VALUES / m`. Levels that double, such as 1, 2, 4 and 8, then stay one group.
const FEW_VALUES: f64 = 8.0;

/// With less weight than this, values that lie apart are outliers, and not a group.
const LEAST_WEIGHT: f64 = 0.01 - TIE_MARGIN;

/// So are different values in fewer rows than this, or one value in a single row.
const LEAST_ROWS: usize = 10;

/// The most weight that outliers may have in all.
const MOST_OUTLYING: f64 = 0.05 + TIE_MARGIN;

/// Consecutive distinct values.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub(super) low: f64,
    pub(super) high: f64,
    /// The middle of its central range.
    pub(super) centre: f64,
    pub(super) weight: f64,
    /// Whether it is one value.
    pub(super) is_point: bool,
    width: f64,
    is_outlying: bool,
}

/// The groups from the least up, without the outliers; or none, if there are not several. At least
/// one of them is not a point.
pub(super) fn separated(ties: &Ties) -> Vec<Group> {
    let totals = RunningTotals::new(ties);
    let spacing = |&at: &usize| totals.values[at] - totals.values[at - 1];
    let wider = |a: &usize, b: &usize| spacing(b).total_cmp(&spacing(a));
    // At most half of the spacings are cut. With more, the values would be levels and not groups.
    let mut cuts = Vec::from_iter(1..totals.values.len());
    let most = MOST_CUTS.min(cuts.len() / 2);
    if most > 0 {
        cuts.select_nth_unstable_by(most, wider);
    }
    cuts.truncate(most);
    cuts.sort_unstable_by(wider);

    let cut_at = |count: usize| {
        let mut ends = [&[0, totals.values.len()], &cuts[..count]].concat();
        ends.sort_unstable();
        let groups = ends.array_windows().map(|&[start, end]| totals.group(start..end));
        let (outliers, groups): (Vec<_>, Vec<_>) = groups.partition(|group| group.is_outlying);
        let width = groups.iter().map(|group| group.width).fold(0.0, f64::max);
        let outlying: f64 = outliers.iter().map(|group| group.weight).sum();
        let are_apart = width > 0.0 && spacing(&cuts[count - 1]) > (1.0 + TIE_MARGIN) * width;
        (are_apart && groups.len() > 1 && outlying < MOST_OUTLYING).then_some(groups)
    };
    (1..=most).rev().find_map(cut_at).unwrap_or_default()
}

/// The distinct values, with the number of rows and the weight below each. A last entry has those
/// of all rows.
struct RunningTotals {
    values: Vec<f64>,
    rows: Vec<usize>,
    weights: Vec<f64>,
}

impl RunningTotals {
    fn new(ties: &Ties) -> Self {
        let mut totals = Self { values: Vec::new(), rows: vec![0], weights: vec![0.0] };
        for (at, ((value, rows), (_, weight))) in ties.counts().zip(ties.entries()).enumerate() {
            totals.values.push(value);
            totals.rows.push(totals.rows[at] + rows);
            totals.weights.push(totals.weights[at] + weight);
        }
        totals
    }

    fn group(&self, Range { start, end }: Range<usize>) -> Group {
        let (weight, rows) =
            (self.weights[end] - self.weights[start], self.rows[end] - self.rows[start]);
        let quantile = |part: f64| {
            let level = self.weights[start] + part * weight;
            self.values[start + self.weights[start + 1..end].partition_point(|&sum| sum <= level)]
        };
        let (lower, upper, is_point) = (quantile(TAIL), quantile(1.0 - TAIL), end - start == 1);
        // A group that is nearly all one value is as wide as its other values lie.
        let (low, high) = (self.values[start], self.values[end - 1]);
        let range = if upper > lower { upper - lower } else { high - low };
        Group {
            low,
            high,
            centre: lower.midpoint(upper),
            weight,
            is_point,
            width: range * (1.0 + FEW_VALUES / (end - start) as f64),
            is_outlying: weight < LEAST_WEIGHT || rows < if is_point { 2 } else { LEAST_ROWS },
        }
    }
}
