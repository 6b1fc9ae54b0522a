//! Each row adds its kernel to the nodes in the box of longitudes and latitudes around it.
//!
//! The error bound is that of the [planar stamp](crate::engines::scatter::stamp).

use std::f64::consts::{PI, TAU};

use fearless_simd::prelude::*;

use super::{Angles, Row, SphereSum, widest_longitude};
use crate::engines::profile::{Formula, ProfileLoop, VectorProfile};
use crate::engines::scatter::stamp::{PROFILES, cut_off, gaussian_reach};
use crate::parallel;
use crate::simd::{Vector, WIDTH, dispatch};

/// The least number of latitudes in a band.
const BAND: usize = 32;

/// The angle that a kernel reaches, and the absolute error of cutting it off there. A compact
/// kernel's is widened a little, so that rounding loses no node on its edge.
fn reach(sum: &SphereSum) -> (f64, f64) {
    match sum.model.kernel.kernel().is_compact() {
        true => (sum.angle(1.0 + 1e-6), 0.0),
        false => (sum.angle(gaussian_reach(&sum.model)), cut_off(&sum.model)),
    }
}

/// The rough time in nanoseconds, from the nodes that a few of the rows reach.
pub(super) fn cost(sum: &SphereSum, [longitudes, latitudes]: [Angles; 2]) -> f64 {
    const PROBES: usize = 64;
    /// Nanoseconds for each row, and for each vector of nodes that it reaches.
    const ROW: f64 = 80.0;
    const VECTOR: f64 = 1.8;

    let (sources, angle) = (&sum.model.sources, reach(sum).0);
    let costs = Vec::from_iter(sources.probes(PROBES).map(|row| {
        let latitude = sum.row(row)[1];
        let columns =
            (2.0 * widest_longitude(latitude, angle) / longitudes.step).min(longitudes.len as f64);
        ROW + VECTOR * latitudes.near(latitude, angle).len() as f64 * (1.0 + columns / WIDTH as f64)
    }));
    sources.len() as f64 * costs.iter().sum::<f64>() / costs.len() as f64
}

/// The sums, and their absolute error.
pub(super) fn sums(sum: &SphereSum, [longitudes, latitudes]: [Angles; 2]) -> (Vec<f64>, f64) {
    let (profile, (angle, absolute)) = (VectorProfile::new(&sum.model), reach(sum));
    let halves = |angles: Angles, len| (0..len).map(|at| (0.5 * angles.at(at)).sin_cos()).unzip();
    let (stride, height) = (
        longitudes.len + WIDTH,
        BAND.max((2.0 * angle / latitudes.step) as usize).min(latitudes.len.div_ceil(8)),
    );
    let (columns, lines) = (&halves(longitudes, stride), &halves(latitudes, latitudes.len));
    let bands_of = |row: &mut Row| match latitudes.near(row[1], angle) {
        near if near.is_empty() => 0..0,
        near => near.start / height..near.end.div_ceil(height),
    };
    let bands = sum.by_band([latitudes.len.div_ceil(height), 1], bands_of, |band, rows| {
        let first = band * height;
        let mut sums = vec![0.0; stride * height.min(latitudes.len - first)];
        let (axes, scale) = ([longitudes, latitudes], (2.0 / sum.width()).powi(2));
        for rows in rows {
            parallel::check_stop();
            dispatch!(sum.model.level, simd => {
                profile.apply(simd, Band { simd, axes, columns, lines, angle, scale, first, rows, sums: &mut sums });
            });
        }
        sums
    });
    let mut sums = Vec::with_capacity(longitudes.len * latitudes.len);
    bands
        .iter()
        .flat_map(|band| band.chunks(stride))
        .for_each(|line| sums.extend(&line[..longitudes.len]));
    (sums, absolute)
}

/// Adds rows to the lines of a grid from the `first` on.
struct Band<'a, S> {
    simd: S,
    axes: [Angles; 2],
    /// The sines and cosines of half of each longitude, with padding, and of each latitude.
    columns: &'a (Vec<f64>, Vec<f64>),
    lines: &'a (Vec<f64>, Vec<f64>),
    angle: f64,
    /// Turns the squared sine of half an angle into a squared distance in bandwidths.
    scale: f64,
    first: usize,
    rows: &'a [Row],
    sums: &'a mut [f64],
}

impl<S: Simd> ProfileLoop<Vector<S>> for Band<'_, S> {
    const PROFILES: u8 = PROFILES;

    #[inline(always)]
    fn run(self, ratio: impl Formula<Vector<S>>, _: impl Formula<Vector<S>>) {
        let Self {
            simd, axes: [longitudes, latitudes], columns, lines, angle, scale, first, ..
        } = self;
        let (stride, at_peak) = (columns.0.len(), Vector::splat(simd, 0.0));
        let (last, mut squares) = (first + self.sums.len() / stride, Vec::new());
        for &[longitude, latitude, weight] in self.rows {
            let [(sin_x, cos_x), (sin_y, cos_y)] =
                [longitude, latitude].map(|of| (0.5 * of).sin_cos());
            let (near, half) = (latitudes.near(latitude, angle), widest_longitude(latitude, angle));
            // The row has a copy at every whole turn of longitude. If the nodes around two copies,
            // rounded up to whole vectors, could overlap, each line is taken once and in full.
            let is_whole = half + WIDTH as f64 * longitudes.step >= PI;
            let mut centre = longitude + TAU * ((longitudes.start - half - longitude) / TAU).ceil();
            loop {
                let run = if is_whole { 0..longitudes.len } else { longitudes.near(centre, half) };
                let (start, len) = (run.start, run.len().next_multiple_of(WIDTH));
                let [sines, cosines] =
                    [&columns.0, &columns.1].map(|all| all[start..][..len].as_chunks().0);
                squares.clear();
                for (sines, cosines) in sines.iter().zip(cosines) {
                    let sine = Vector::load_array_ref(simd, sines) * cos_x
                        - Vector::load_array_ref(simd, cosines) * sin_x;
                    squares.push(sine * sine);
                }
                for line in near.start.max(first)..near.end.min(last) {
                    let (sine, cosine) = (lines.0[line], lines.1[line]);
                    let across = scale * (sine * cos_y - cosine * sin_y).powi(2);
                    let along = scale
                        * ((cosine * cosine - sine * sine) * (cos_y * cos_y - sin_y * sin_y))
                            .max(0.0);
                    let sums =
                        self.sums[(line - first) * stride + start..][..len].as_chunks_mut().0;
                    for (sums, square) in sums.iter_mut().zip(&squares) {
                        let terms = ratio(square.mul_add(along, across), at_peak);
                        terms.mul_add(weight, Vector::load_array_ref(simd, sums)).store_array(sums);
                    }
                }
                centre += TAU;
                if is_whole || centre - half > longitudes.end() {
                    break;
                }
            }
        }
    }
}
