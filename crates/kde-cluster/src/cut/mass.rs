//! The level whose region holds a given probability.

use std::f64::consts::LN_2;

use super::Regions;
use super::survey::Survey;
use crate::grid::{self, Lattice, Spot, Terrain};
use crate::{Kde, Result};

/// The search halves the level so often at most. What lies below is lost in the sum's rounding.
const HALVINGS: u32 = f64::MANTISSA_DIGITS;

pub(super) fn holding(kde: &Kde, row_heights: &[f64], mass: f64) -> Result<Regions> {
    let mut survey = Survey::new(kde, row_heights, grid::fine_step(kde.kernel()))?;
    let mut covered = first_guess(&survey, mass);
    let mut parcels = Vec::new();
    for _ in 0..HALVINGS {
        covered -= LN_2;
        survey.cover(covered)?;
        parcels = Parcel::all(&survey.lattice, survey.terrain.kde.log_kernel_peak());
        if mass_above(&parcels, covered) >= mass {
            break;
        }
    }

    let heights = || parcels.iter().map(|parcel| parcel.height);
    let mut enough = heights().reduce(f64::min).map_or(covered, |lowest| lowest.max(covered));
    let mut too_high = heights().fold(enough, f64::max);
    while too_high - enough > Terrain::RIPPLE / 4.0 {
        let middle = enough.midpoint(too_high);
        *(if mass_above(&parcels, middle) >= mass { &mut enough } else { &mut too_high }) = middle;
    }
    // If the level is on a plateau, all of that is inside.
    survey.components(enough - Terrain::RIPPLE)
}

/// The height above which that much of the rows' weight lies.
fn first_guess(survey: &Survey, mass: f64) -> f64 {
    let mut rows: Vec<(&Spot, f64)> = survey.rows.iter().zip(survey.terrain.kde.shares()).collect();
    rows.sort_by(|a, b| b.0.height.total_cmp(&a.0.height));
    let mut held = 0.0;
    let quantile = rows.iter().find(|(_, share)| {
        held += share;
        held >= mass
    });
    quantile.unwrap_or(&rows[rows.len() - 1]).0.height
}

/// The unit cube around a node. The terrain slopes across it, so its mass is spread evenly over a
/// range of heights: counting whole cubes would be ten times less accurate.
struct Parcel {
    height: f64,
    range: f64,
    mass: f64,
}

impl Parcel {
    fn all(lattice: &Lattice, log_kernel_peak: f64) -> Vec<Self> {
        let heights = lattice.heights();
        let axes: Vec<_> =
            lattice.offsets().iter().filter(|o| o.min() == 0 && o.sum() == 1).collect();
        let parcel = |(node, &height): (usize, &f64)| {
            // The gentler of the two sides, so that the edge of a plateau is flat.
            let slope = |axis| {
                let sides = [lattice.neighbour(node, axis), lattice.neighbour(node, -axis)];
                let rises =
                    sides.into_iter().flatten().map(|other| (heights[other] - height).abs());
                rises.filter(|rise| rise.is_finite()).reduce(f64::min).unwrap_or(0.0)
            };
            let range = axes.iter().map(|&&axis| slope(axis).powi(2)).sum::<f64>().sqrt();
            Self { height, range: range.max(f64::EPSILON), mass: (height + log_kernel_peak).exp() }
        };
        heights.iter().enumerate().filter(|(_, height)| height.is_finite()).map(parcel).collect()
    }
}

fn mass_above(parcels: &[Parcel], level: f64) -> f64 {
    let part = |parcel: &Parcel| (0.5 + (parcel.height - level) / parcel.range).clamp(0.0, 1.0);
    parcels.iter().map(|parcel| parcel.mass * part(parcel)).sum()
}
