//! The scales in which the density is estimated: the data's own, and up to two with mapped columns.

use kde_core::columns::{Column, Johnson};
use kde_core::data::ColumnProfile;
use kde_core::nalgebra::{DMatrix, DVector};
use kde_core::{Result, Support, TableKde, parallel};

use crate::groups::{Family, Groups};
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
                let is_inside = low < least && most < high;
                return (skewed, Johnson::bounded(low, high).filter(|_| is_inside).or(skewed));
            }
            // A rounded 0 stands for values down to half a step below it.
            let origin = if least > profile.step() / 2.0 { 0.0 } else { -profile.step() / 2.0 };
            let nearest = if origin == 0.0 { least - profile.step() / 2.0 } else { -origin };
            let is_near = (0.0..NEAR_ZERO * profile.scale()).contains(&least);
            let skewed = Johnson::fit(profile);
            (skewed, Johnson::new(origin, nearest / LOGARITHMIC).filter(|_| is_near).or(skewed))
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

    /// The family of groups for rows of this effective size, of which some have been `mapped`.
    pub(crate) fn family(&self, mapped: &Rows, size: f64, textbook: &TableKde) -> Result<Family> {
        let numbers = textbook.numbers();
        // A constant column keeps the textbook's bandwidth.
        let least = |(profile, &bandwidth): (ColumnProfile, &f64)| match profile.scale() {
            0.0 => bandwidth.powi(2),
            scale => (RIDGE_ROWS * scale / size).powi(2),
        };
        let ridge = mapped.profiles()?.into_iter().zip(numbers.bandwidth().per_axis()).map(least);
        Ok(Family {
            supports: self
                .0
                .iter()
                .zip(numbers.supports())
                .map(|(&map, &of)| image(map, of))
                .collect(),
            ridge: DVector::from_iterator(self.0.len(), ridge),
            kernels: textbook.columns().iter().filter_map(Column::categorical).cloned().collect(),
        })
    }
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
        let (mapped, supports) = (rows.mapped(&[map]), vec![image(map, support)]);
        let family = Family { supports, ridge: DVector::zeros(1), kernels: Vec::new() };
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
