//! Scoring points that differ in a column which was constant in the sample.
//!
//! Such a column has no scale, so a rule gives it the bandwidth 1, and the density of a point that
//! differs there would depend on the units. The point is scored as if it lay a fixed number of
//! bandwidths from the constant instead.
//!
//! In a sparse table, nominal points also differ in such columns, about as often as a training row
//! is the only one to differ in some column. The fixed distance is then the median distance of
//! those rows, which keeps the false-alarm rate.

use std::borrow::Cow;

use kde_core::{Repair, Support, TableKde};

/// A value this close to a constant, relative to its size, differs by a few operations' rounding.
const ROUNDING: f64 = 4.0 * f64::EPSILON;

#[derive(Clone, Debug, Default)]
pub(crate) struct Constants(Vec<Constant>);

#[derive(Clone, Debug)]
struct Constant {
    column: usize,
    value: f64,
    support: Support,
    /// The distance from the value at which one that differs is scored.
    distance: f64,
}

impl Constants {
    pub(crate) fn of(density: &TableKde) -> Self {
        let (kde, numeric) = (density.numbers(), density.numeric_columns());
        let repairs = kde.bandwidth().repairs();
        let is_constant =
            |column: &usize| repairs.contains(&Repair::ConstantColumn { column: *column });
        // A period is a scale of its own, and no distance around it is far.
        let is_line = |&column: &usize| kde.supports()[column].is_linear();
        let (constant, varying): (Vec<_>, Vec<_>) =
            (0..kde.dimension()).filter(is_line).partition(is_constant);
        if constant.is_empty() {
            return Self::default();
        }
        let rows = Vec::from_iter(kde.data().counted_rows().map(|row| kde.data().row(row)));

        let in_bandwidths =
            |column| Some(singleton_gap(&rows, column)? / kde.bandwidth().per_axis()[column]);
        let mut distances = Vec::from_iter(varying.into_iter().filter_map(in_bandwidths));
        distances.sort_by(f64::total_cmp);
        // The distance if no row is alone in differing. It is far beyond any row's distance from
        // the others, yet finite, so that such points in a calibration set do not hide every
        // outlier.
        let far = rows.len() as f64 * kde.kernel().deviation();
        let bandwidths = distances.get(distances.len() / 2).copied().unwrap_or(far);
        let constant = constant.into_iter().map(|at| {
            let (value, width) = (rows[0][at], kde.bandwidth().per_axis()[at]);
            let distance = bandwidths * width.max(ROUNDING * value.abs());
            Constant { column: numeric[at], value, support: kde.supports()[at], distance }
        });
        Self(constant.collect())
    }

    /// Points of this width, with each differing value moved to the fixed distance.
    pub(crate) fn moved<'a>(&self, mut values: Cow<'a, [f64]>, width: usize) -> Cow<'a, [f64]> {
        for &Constant { column, value: constant, support, distance } in &self.0 {
            let values = values.to_mut().iter_mut().skip(column).step_by(width);
            for value in values.filter(|value| support.contains(**value)) {
                let gap = *value - constant;
                let differs = gap.abs() > ROUNDING * constant.abs();
                let offset = if differs { distance.copysign(gap) } else { 0.0 };
                *value = (constant + offset).clamp(f64::MIN, f64::MAX);
            }
        }
        values
    }
}

/// If all rows but one have the same value in a column, that row's distance from it.
fn singleton_gap(rows: &[&[f64]], column: usize) -> Option<f64> {
    let [first, second, third, ..] = rows else { return None };
    let common = if first[column] == second[column] { first[column] } else { third[column] };
    let mut others = rows.iter().map(|row| row[column]).filter(|&value| value != common);
    let gap = (others.next()? - common).abs();
    others.next().is_none().then_some(gap)
}
