//! The level whose region holds a given probability.

use std::f64::consts::LN_2;

use super::Regions;
use super::survey::Survey;
use crate::grid::{self, Lattice, Offset, Spot, Terrain};
use crate::{Kde, Result};

/// The search halves the level so often at most. What lies below is lost in the sum's rounding.
const HALVINGS: u32 = f64::MANTISSA_DIGITS;

/// The curvature of `ln k` at its peak, in deviations: 1 for the Gaussian, up to 9 for Cauchy.
const SHARPEST_BEND: f64 = 9.0;

pub(super) fn holding(kde: &Kde, row_heights: &[f64], mass: f64) -> Result<Regions> {
    let step = grid::fine_step(kde.kernel());
    let smooth = SHARPEST_BEND * (step / kde.kernel().deviation()).powi(2);
    let mut survey = Survey::new(kde, row_heights, step)?;
    let mut covered = first_guess(&survey, mass);
    let kernel_peak = survey.terrain.kde.log_kernel_peak().exp();
    let is_enough = |parcels: &[Parcel], level: f64| {
        kernel_peak * parcels.iter().map(|parcel| parcel.integral_above(level)).sum::<f64>() >= mass
    };
    let mut parcels = Vec::new();
    for _ in 0..HALVINGS {
        covered -= LN_2;
        survey.cover(covered)?;
        parcels = Parcel::all(&survey.lattice, smooth);
        if is_enough(&parcels, covered) {
            break;
        }
    }

    let heights = || parcels.iter().map(|parcel| parcel.height);
    let mut enough = heights().reduce(f64::min).map_or(covered, |lowest| lowest.max(covered));
    let mut too_high = heights().fold(enough, f64::max);
    while too_high - enough > Terrain::RIPPLE / 4.0 {
        let middle = enough.midpoint(too_high);
        *(if is_enough(&parcels, middle) { &mut enough } else { &mut too_high }) = middle;
    }
    drop(parcels);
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

/// The unit cube around a node. The terrain slopes across it, so its heights are taken as spread
/// evenly over a range, with their true mean and variance. Whole cubes would be far less accurate.
struct Parcel {
    height: f64,
    half_range: f64,
}

impl Parcel {
    /// `smooth` is the largest second difference of a smooth terrain.
    fn all(lattice: &Lattice, smooth: f64) -> Vec<Self> {
        let heights = lattice.heights();
        let is_axis = |offset: &&Offset| offset.min() == 0 && offset.sum() == 1;
        let axes: Vec<Offset> = lattice.offsets().iter().filter(is_axis).copied().collect();
        let parcel = |(node, &height): (usize, &f64)| {
            let rise = |offset| match lattice.neighbour(node, offset) {
                Some(other) => heights[other] - height,
                None => f64::NEG_INFINITY,
            };
            let (mut mean, mut squared_slope) = (height, 0.0);
            for &axis in &axes {
                let (slope, curvature) = derivatives(rise(axis), rise(-axis), smooth);
                mean += curvature / 24.0;
                squared_slope += slope * slope;
            }
            Self {
                height: mean,
                half_range: (squared_slope.sqrt() / 2.0).max(Terrain::RIPPLE / 8.0),
            }
        };
        heights.iter().enumerate().filter(|(_, height)| height.is_finite()).map(parcel).collect()
    }

    /// The integral of `exp(height)` over its part above the level.
    fn integral_above(&self, level: f64) -> f64 {
        let top = self.height + self.half_range;
        let range = 2.0 * self.half_range;
        if top <= level { 0.0 } else { -top.exp() * (level - top).max(-range).exp_m1() / range }
    }
}

/// The slope and the curvature along an axis, from the rises to the nodes on either side.
fn derivatives(ahead: f64, behind: f64, smooth: f64) -> (f64, f64) {
    let gentler = ahead.abs().min(behind.abs());
    if gentler > Terrain::RIPPLE && (ahead + behind).abs() <= smooth {
        ((ahead - behind) / 2.0, ahead + behind)
    } else {
        // A kink, a jump or a compact kernel's edge. The edge of a plateau stays flat.
        (gentler.min(1.0), 0.0)
    }
}
