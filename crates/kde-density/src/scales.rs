//! The scales in which the density is estimated: the data's own, and up to two with mapped columns.

use kde_core::columns::{Column, Johnson};
use kde_core::data::ColumnProfile;
use kde_core::nalgebra::{DMatrix, DVector};
use kde_core::{Result, Support, TableKde, parallel};

use crate::groups::{Family, Groups, NumericColumn};
use crate::rows::Rows;

/// A positive column is tried on a log scale if its least value is within this many of its standard
/// deviations of 0. Farther out the logarithm is nearly linear.
const NEAR_ZERO: f64 = 1.0;

/// Johnson's unbounded map is a logarithm, to within 0.1%, from this many of its scales on.
const LOGARITHMIC: f64 = 16.0;

/// A bounded column's logarithm is tried from these distances past a bound, in standard deviations.
const SHIFTS: [f64; 5] = [0.25, 0.5, 1.0, 2.0, 4.0];

/// The rows on which that is chosen.
const SHIFT_ROWS: usize = 4096;

/// No group is narrower than the span that about this many rows have by chance.
const RIDGE_ROWS: f64 = 5.0;

/// Each numeric column's map, if it has one.
#[derive(Clone, PartialEq)]
pub(crate) struct Scale(pub(crate) Vec<Option<Johnson>>);

impl Scale {
    /// The data's own scale; that with a map of each skewed column; and the same with a logarithm or
    /// a logit of each column that is bounded, or positive and near 0. No two are equal.
    ///
    /// `some` are a subsample of the rows.
    pub(crate) fn all(
        some: &Rows,
        profiles: &[ColumnProfile],
        textbook: &TableKde,
    ) -> Result<Vec<Self>> {
        let (numbers, some) = (textbook.numbers(), some.some(SHIFT_ROWS)?);
        let maps = |(column, profile): (usize, &ColumnProfile)| {
            let (support, (least, most)) =
                (numbers.supports()[column], numbers.data().range(column));
            let (low, high) = support.ends();
            if support.is_periodic() {
                return (None, None);
            } else if support.has_images() {
                let skewed = shifted_logarithm(&some, column, profile, support);
                // With one column, there are no correlations for the map of the whole support to keep.
                let values = some.points.column(column);
                let suits = |end: f64| {
                    end.is_infinite() || profiles.len() > 1 || vanishes_at(end, values.as_slice())
                };
                let is_inside = low < least && most < high && suits(low) && suits(high);
                return (skewed, Johnson::bounded(low, high).filter(|_| is_inside).or(skewed));
            }
            let (skewed, nearest) = (Johnson::fit(profile), least - profile.step() / 2.0);
            let is_near = least < NEAR_ZERO * profile.scale();
            (skewed, Johnson::new(0.0, nearest / LOGARITHMIC).filter(|_| is_near).or(skewed))
        };
        let (skewed, logarithms) = profiles.iter().enumerate().map(maps).unzip();
        let mut all = vec![Self(vec![None; profiles.len()]), Self(skewed), Self(logarithms)];
        all.dedup();
        Ok(all)
    }

    /// What the maps add to the log density at each of these rows, which are not mapped.
    pub(crate) fn log_jacobians(&self, rows: &Rows) -> DVector<f64> {
        let mut logs = DVector::zeros(rows.len());
        for (column, map) in rows.points.column_iter().zip(&self.0) {
            map.inspect(|map| {
                logs.zip_apply(&column, |log, x| *log += map.log_jacobian(x).max(-1e290))
            });
        }
        logs
    }

    /// The family of groups for rows of this effective size, of which some have been `mapped`. The
    /// rounding steps are those of the columns before their maps.
    pub(crate) fn family(
        &self,
        mapped: &Rows,
        size: f64,
        steps: &[f64],
        textbook: &TableKde,
    ) -> Result<Family> {
        let numbers = textbook.numbers();
        let column = |(at, own): (usize, ColumnProfile)| NumericColumn {
            map: self.0[at],
            support: image(self.0[at], numbers.supports()[at]),
            step: steps[at],
            // A constant column keeps the textbook's bandwidth.
            ridge: match mapped.central_range(at) {
                _ if own.scale() == 0.0 => numbers.bandwidth().per_axis()[at].powi(2),
                [low, high] if low < high => {
                    (RIDGE_ROWS * own.scale().min(high - low) / size).powi(2)
                }
                _ => (RIDGE_ROWS * own.scale() / size).powi(2),
            },
        };
        Ok(Family {
            columns: mapped.profiles()?.into_iter().enumerate().map(column).collect(),
            kernels: textbook.columns().iter().filter_map(Column::categorical).cloned().collect(),
        })
    }
}

/// Whether the values thin out towards a bound, as they must for a scale that has no density there.
///
/// Under a density that is level at the bound, the nearest value is at least 0.3 times as far from it as the
/// tenth nearest with the probability `0.7^9`, or 4%.
fn vanishes_at(bound: f64, values: &[f64]) -> bool {
    let mut gaps = Vec::from_iter(values.iter().map(|value| (value - bound).abs()));
    let (nearer, tenth, _) = gaps.select_nth_unstable_by(9, f64::total_cmp);
    nearer.iter().all(|gap| *gap >= 0.3 * *tenth)
}

fn image(map: Option<Johnson>, support: Support) -> Support {
    map.map_or(support, |map| map.support(support))
}

/// The map under which a folded normal fits a bounded column best, if any does better than none by
/// Akaike's criterion.
///
/// Reflection is biased where the density slopes at the bound. A shifted logarithm can remove that
/// slope (Marron and Ruppert, 1994).
fn shifted_logarithm(
    rows: &Rows,
    column: usize,
    profile: &ColumnProfile,
    support: Support,
) -> Option<Johnson> {
    let (points, categories) =
        (rows.points.columns(column, 1).into(), DMatrix::zeros(rows.len(), 0));
    let rows = Rows { points, categories, weighting: rows.weighting.clone() };
    let criterion = |map: Option<Johnson>| {
        let columns = vec![NumericColumn {
            map,
            support: image(map, support),
            step: profile.step(),
            ridge: 0.0,
        }];
        let (mapped, family) = (rows.mapped(&[map]), Family { columns, kernels: Vec::new() });
        let logs = Groups::single(family, &mapped)?.posterior(&mapped).log_densities;
        let likelihood =
            (logs + Scale(vec![map]).log_jacobians(&rows)).dot(&rows.weighting.weights);
        Some((rows.weighting.size * likelihood - f64::from(map.is_some()), map))
    };
    let ((low, high), shifts) = (support.ends(), SHIFTS.map(|shift| shift * profile.scale()));
    let lows = shifts.iter().filter(|_| low.is_finite()).map(|shift| (low - shift, f64::INFINITY));
    let highs =
        shifts.iter().filter(|_| high.is_finite()).map(|shift| (f64::NEG_INFINITY, high + shift));
    let maps = lows
        .chain(highs)
        .flat_map(|(low, high)| Johnson::bounded(low, high))
        .chain(Johnson::fit(profile));
    let tried = parallel::map(true, Vec::from_iter(maps.map(Some).chain([None])), criterion);
    tried.into_iter().flatten().max_by(|a, b| a.0.total_cmp(&b.0))?.1
}
