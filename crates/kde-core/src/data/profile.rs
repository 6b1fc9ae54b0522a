//! What the tasks know of one numeric column: its robust scale, its rounding and its point masses.

use super::groups::{self, Group};
use super::outliers::Outliers;
use super::spread::{self, Entry};
use super::{Ties, ties::Rounding};

/// The profile of one numeric column, from [`Table::profiles`](super::Table::profiles).
///
/// ```
/// let mut values: Vec<f64> = (0..95).map(|row| f64::from(row % 19)).collect();
/// values.extend([-9999.0; 5]);
/// let table = kde_core::Settings::default().check_table((&values).into())?;
/// let profile = table.profiles().remove(0).unwrap();
/// assert_eq!((profile.scale().round(), profile.step()), (5.0, 1.0));
/// assert_eq!(profile.far_masses().map(|(value, _)| value).collect::<Vec<_>>(), [-9999.0]);
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone)]
pub struct ColumnProfile {
    pub(crate) ties: Ties,
    pub(crate) rounding: Rounding,
    /// Empty unless the values fall into groups that lie far apart.
    groups: Vec<Group>,
    /// Of the [residuals](residual).
    outliers: Outliers,
    scale: f64,
    /// See [`Outliers::tail_gap`].
    pub(crate) tail_gap: f64,
    /// A value amid the rows.
    pub(crate) middle: f64,
    /// The effective number of rows.
    pub(crate) size: f64,
}

impl ColumnProfile {
    /// From at least one entry, and their effective number.
    pub(crate) fn new(sorted: &[Entry], size: f64) -> Self {
        let ties = Ties::new(sorted);
        let groups = groups::separated(&ties);
        let [rows, distinct] = [sorted, &ties.entries()].map(|all| residuals(&groups, all));
        let outliers = Outliers::new(&rows, size);
        let spread_out = groups.iter().filter(|group| !group.is_point);
        let heaviest = spread_out.max_by(|a, b| a.weight.total_cmp(&b.weight));
        let varies = !spread::coincide(sorted[0].0, sorted[sorted.len() - 1].0);
        Self {
            rounding: ties.rounding(),
            scale: if varies { outliers.deviation(&rows) } else { 0.0 },
            tail_gap: outliers.tail_gap(&distinct, size),
            middle: heaviest.map_or(outliers.middle(), |group| group.centre),
            ties,
            groups,
            outliers,
            size,
        }
    }

    /// The standard deviation without the outliers, or 0 if the column is constant. Where the
    /// values fall into groups that lie far apart, it is pooled within those that are not a point.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The step that the values are rounded to, or 0 if no two are equal.
    pub fn step(&self) -> f64 {
        self.rounding.step
    }

    /// The point masses that lie far from all other values, as a missing-value code does. Each
    /// comes with its fraction of the weight.
    pub fn far_masses(&self) -> impl Iterator<Item = (f64, f64)> {
        self.groups.iter().filter(|group| group.is_point).map(|group| (group.low, group.weight))
    }

    /// The factor on a row's weight in a covariance: under 1 for an outlier, and 0 for a far mass.
    pub(crate) fn downweight(&self, value: f64) -> f64 {
        residual(&self.groups, value).map_or(0.0, |residual| self.outliers.downweight(residual))
    }
}

/// A value's distance from the centre of its group, unless that is a point or it has none. Without
/// groups, it is the value itself.
fn residual(groups: &[Group], value: f64) -> Option<f64> {
    if groups.is_empty() {
        return Some(value);
    }
    let group = groups.get(groups.partition_point(|group| group.high < value))?;
    (group.low <= value && !group.is_point).then_some(value - group.centre)
}

/// The residuals of sorted entries, sorted, with weights that sum to 1.
fn residuals(groups: &[Group], sorted: &[Entry]) -> Vec<Entry> {
    if groups.is_empty() {
        return sorted.to_vec();
    }
    let kept =
        sorted.iter().filter_map(|&(value, weight)| Some((residual(groups, value)?, weight)));
    spread::sorted(spread::normalised(kept.collect()))
}
