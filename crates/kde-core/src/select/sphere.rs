//! Carries out a rule on a table that has a [`Place`].
//!
//! The places are drawn on a map that keeps areas: Lambert's azimuthal projection about their mean.
//! The rule then runs as on any table. The map's axes lie at 45 degrees to the rows' principal
//! axes, so both have the same spread, and the rule gives them nearly the same width. The result
//! does not depend on where on the sphere the rows lie.

use std::f64::consts::FRAC_PI_4;

use kde_engine::Metric;
use nalgebra::{Rotation2, Vector2, Vector3};

use super::{conversion, recording_step};
use crate::data::Sample;
use crate::{FittedBandwidth, Place, Repair, Result, Rule, Support, UnitKernel};

pub(super) fn by_rule(
    rule: Rule,
    sample: &Sample,
    place: Place,
    kernel: &UnitKernel,
) -> Result<FittedBandwidth> {
    let planar = super::on_plane(rule, &mapped(sample, place), kernel)?;
    let (mut widths, mut repairs) = (planar.per_axis().to_vec(), planar.repairs().to_vec());
    let is_constant = |column| repairs.contains(&Repair::ConstantColumn { column });
    let are_constant = place.columns().into_iter().all(is_constant);
    repairs.retain(|repair| {
        are_constant || !repair.column().is_some_and(|at| place.columns().contains(&at))
    });

    // The projected values no longer show how the angles were rounded, so the minimum for that is
    // applied here. A rule of thumb has no such minimum.
    let step = match rule {
        Rule::Scott | Rule::Silverman => 0.0,
        _ => recording_step(sample, place.longitude).min(recording_step(sample, place.latitude)),
    };
    let least = conversion::min_bandwidth(kernel, step * place.sphere.arc());
    let width = widths[place.longitude].sqrt() * widths[place.latitude].sqrt();
    for column in place.columns() {
        widths[column] = width.max(least);
        repairs.extend((width < least).then_some(Repair::Rounded { column }));
    }
    repairs.sort_by_key(Repair::column);
    Ok(FittedBandwidth::from(Metric::diagonal(widths)?).chosen_by(Some(rule), repairs))
}

/// The sample with its place as two lengths on the map.
fn mapped(sample: &Sample, place: Place) -> Sample {
    let (width, mut values) = (sample.dimension(), sample.values().to_vec());
    let embedded = place.embedded(&values, width);
    let points = embedded.chunks(width + 1).map(|point| place.in_space(point));
    let mean: Vector3<f64> =
        points.clone().enumerate().map(|(row, point)| point * sample.weight(row)).sum();
    let mut centre = vec![0.0; width];
    place.set(&mut centre, mean);
    let [up, east, north] = place.axes(&centre);
    let offsets = Vec::from_iter(points.map(|point| {
        let bearing = Vector2::new(point.dot(&east), point.dot(&north)).try_normalize(0.0);
        let chord = (point - up * place.sphere.radius()).norm();
        // One place may be written in two ways, as at a pole, and then differs by rounding alone.
        let is_centre = chord < 16.0 * f64::EPSILON * place.sphere.radius();
        bearing.unwrap_or(Vector2::x()) * if is_centre { 0.0 } else { chord }
    }));

    // A principal axis has half the angle of the mean square, with each offset taken as a complex
    // number.
    let square = |(row, at): (usize, &Vector2<f64>)| {
        Vector2::new(at.x * at.x - at.y * at.y, 2.0 * at.x * at.y) * sample.weight(row)
    };
    let square: Vector2<f64> = offsets.iter().enumerate().map(square).sum();
    let turn = Rotation2::new(FRAC_PI_4 - 0.5 * square.y.atan2(square.x));
    for (row, offset) in values.chunks_mut(width).zip(offsets) {
        [row[place.longitude], row[place.latitude]] = (turn * offset).into();
    }
    let mut mapped = sample.with_values(&values, width);
    (mapped.size_ratio, mapped.supports) = (sample.size_ratio, sample.supports.clone());
    place.columns().into_iter().for_each(|column| mapped.supports[column] = Support::Unbounded);
    mapped
}
