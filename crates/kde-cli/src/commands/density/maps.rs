//! The density as a map: a raster, or the regions that hold given probabilities.

use anyhow::{Result, ensure};
use kde_cluster::Region;
use kde_core::{Grid, Place, Support};
use kde_density::Density;

use super::{grid, report_level};
use crate::arguments::Span;
use crate::commands::NEEDS_PLACE;
use crate::model::{Estimates, group_names};
use crate::output::{Crs, Feature, Raster, geojson};
use crate::report;
use crate::table::Sheet;

/// The longest step, in the kernel's standard deviations, at which its samples sum to its mass: to within
/// 1e-3 for a Gaussian, and about 1% for a compact kernel.
const SMOOTH_STEP: f64 = 1.5;
const COMPACT_STEP: f64 = 0.5;

/// A raster's cells may be divided into this many parts in all, or this many each.
const MOST_PARTS: (usize, usize) = (1 << 24, 9);

/// The file of `--mass` as GeoJSON.
pub(super) fn regions(estimates: &Estimates, sheet: &Sheet, masses: &[f64]) -> Result<Vec<u8>> {
    ensure!(Place::of(estimates.supports()).is_some(), NEEDS_PLACE);
    let (column, mut features) = (sheet.feature_names().pop().unwrap_or_default(), Vec::new());
    for (at, kde) in on_plane(estimates)?.0.each.iter().enumerate() {
        let group = estimates.is_grouped.then(|| &*group_names(sheet)[at]);
        for (region, &mass) in
            Region::holding(kde.textbook().as_kde()?, masses)?.into_iter().zip(masses)
        {
            report_level(region.level.ln(), mass, group);
            let group = group.map(|name| (column.clone(), name.into()));
            features.push(Feature {
                region,
                properties: group.into_iter().chain([("mass".into(), mass.into())]).collect(),
            });
        }
    }
    Ok(geojson(features))
}

/// The file of `--grid` as GeoTIFF. Its cells fill the limits, which are those of the estimates' columns.
pub(super) fn raster(
    estimates: &Estimates,
    sheet: &Sheet,
    (sizes, limits): (&[usize], &[Option<Span>]),
    crs: Option<Crs>,
) -> Result<Vec<u8>> {
    let (estimates, columns) = on_plane(estimates)?;
    let grid = grid::lay_out(&estimates, sizes, &columns.map(|at| limits[at]))?;
    let mut axes =
        [0, 1].map(|at| grid.axes()[at]).map(|axis| (axis.start(), axis.end(), axis.len()));
    let place = Place::of(estimates.supports());
    if place.is_some() {
        ensure!(
            crs.is_none(),
            "--crs is for projected columns, and a map of places is always in EPSG:4326"
        );
        let shift = 360.0 * ((axes[0].0 + 180.0) / 360.0).floor();
        (axes[0].0, axes[0].1) = (axes[0].0 - shift, axes[0].1 - shift);
    }
    let band = |(at, kde): (usize, _)| {
        let name = if estimates.is_grouped { group_names(sheet)[at].as_str() } else { "density" };
        Ok((name.to_owned(), cell_means(kde, axes)?))
    };
    let bands = estimates.each.iter().enumerate().map(band).collect::<Result<_>>()?;
    Raster { axes, bands, crs: place.map(|_| Crs::DEGREES).or(crs) }.geotiff()
}

/// The estimates of the map's x and y, and which columns those are. Beside a place, any other column is integrated out.
fn on_plane(estimates: &Estimates) -> Result<(Estimates, [usize; 2])> {
    let (place, count) = (Place::of(estimates.supports()), estimates.supports().len());
    ensure!(
        place.is_some() || count == 2,
        "a raster needs two columns, x and then y, but there are {count}: choose them with --columns, or pass --geo"
    );
    let columns = place.map_or([0, 1], Place::columns);
    Ok((estimates.map(|kde| kde.marginal(&columns))?, columns))
}

/// The mean density in each cell. It is that at the centre if the cells resolve the kernel. Otherwise they are divided.
fn cell_means(kde: &Density, axes: [(f64, f64, usize); 2]) -> Result<Vec<f64>> {
    let (numbers, sphere) = (kde.textbook().as_kde()?, kde.supports()[0].sphere());
    let (kernel, least_factor) =
        (numbers.kernel(), numbers.factors().into_iter().flatten().copied().fold(1.0, f64::min));
    let longest = least_factor
        * kernel.deviation()
        * if kernel.kernel().is_compact() { COMPACT_STEP } else { SMOOTH_STEP };
    let steps = axes.map(|(low, high, cells)| (high - low) / cells as f64);
    let parts = [0, 1].map(|at| {
        (steps[at] * sphere.map_or(1.0, |it| it.arc())
            / (longest * numbers.bandwidth().per_axis()[at]))
            .ceil()
    });
    // The area of a cell's part of the map from one y to another.
    let area = |from: f64, to: f64| match sphere {
        Some(it) => {
            steps[0]
                * it.arc()
                * it.radius()
                * ((to * it.radians()).sin() - (from * it.radians()).sin())
        }
        None => steps[0] * (to - from),
    };
    let (height, mut masses) = (axes[1].2, vec![0.0; axes[0].2 * axes[1].2]);
    if parts[0] * parts[1] * masses.len() as f64
        <= (MOST_PARTS.1 * masses.len()).clamp(MOST_PARTS.0, Grid::MAX_NODES) as f64
    {
        let halves = [0, 1].map(|at| steps[at] / parts[at] / 2.0);
        let fine = Grid::new([0, 1].map(|at| {
            (axes[at].0 + halves[at], axes[at].1 - halves[at], axes[at].2 * parts[at] as usize)
        }))?;
        let areas = Vec::from_iter(
            fine.axes()[1].nodes().map(|y| area(y - halves[1], y + halves[1]) / parts[0]),
        );
        for (x, line) in kde.density_on(&fine)?.chunks(areas.len()).enumerate() {
            let cells = line.chunks(parts[1] as usize).zip(areas.chunks(parts[1] as usize));
            for (mass, (values, areas)) in
                masses[x / parts[0] as usize * height..].iter_mut().zip(cells)
            {
                *mass += values.iter().zip(areas).map(|(value, area)| value * area).sum::<f64>();
            }
        }
    } else {
        report::note(
            "the kernel is far narrower than a cell, so each cell has the weight of its rows over its area",
        );
        let from_west = sphere.map_or(Support::Unbounded, |it| Support::Periodic {
            start: axes[0].0,
            end: axes[0].0 + it.turn(),
        });
        for (row, share) in numbers.data().values().chunks(2).zip(numbers.shares()) {
            let cell = |at: usize, value: f64| {
                let (low, high, cells) = axes[at];
                (low..=high)
                    .contains(&value)
                    .then(|| (((value - low) / steps[at]) as usize).min(cells - 1))
            };
            if let (Some(x), Some(y)) = (cell(0, from_west.fold(row[0])), cell(1, row[1])) {
                masses[x * height + y] += share;
            }
        }
    }
    let edge = |y: usize| axes[1].0 + y as f64 * steps[1];
    let areas = Vec::from_iter((0..height).map(|y| area(edge(y), edge(y + 1))));
    Ok(masses.iter().zip(areas.iter().cycle()).map(|(mass, area)| mass / area).collect())
}
