//! The density as a map: a raster, or the regions that hold given probabilities.

use anyhow::{Result, ensure};
use kde_cluster::Region;
use kde_core::{Grid, Place};
use kde_density::Density;

use super::cells::RasterCells;
use super::{grid, report_level};
use crate::arguments::Span;
use crate::commands::NEEDS_PLACE;
use crate::model::{Estimates, group_names};
use crate::output::{Crs, Feature, Raster, geojson};
use crate::table::Sheet;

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

/// The file of `--grid` as GeoTIFF. `limits` has an entry for each of the estimates' columns, and
/// gives the raster's outer edges.
pub(super) fn raster(
    estimates: &Estimates,
    sheet: &Sheet,
    (sizes, limits): (&[usize], &[Option<Span>]),
    crs: Option<Crs>,
) -> Result<Vec<u8>> {
    let (estimates, columns) = on_plane(estimates)?;
    ensure!(
        (0..limits.len()).all(|at| limits[at].is_none() || columns.contains(&at)),
        "a raster integrates over the columns beside the place, so --limits cannot name them"
    );
    let covering = estimates.each.iter().map(|kde| covering(kde, sizes));
    let covering = covering.collect::<Result<Vec<_>>>()?.concat();
    let grid = grid::spanning(&covering, estimates.supports(), &columns.map(|at| limits[at]))?;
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
    let cells = RasterCells { axes, sphere: place.map(|place| place.sphere) };
    let band = |(at, kde): (usize, &Density)| {
        let name = if estimates.is_grouped { group_names(sheet)[at].as_str() } else { "density" };
        Ok((name.to_owned(), cells.means(kde)?))
    };
    let bands = estimates.each.iter().enumerate().map(band).collect::<Result<_>>()?;
    Raster { axes, bands, crs: place.map(|_| Crs::DEGREES).or(crs) }.geotiff()
}

/// Grids that together cover the rows, and all but a thousandth of the probability.
fn covering(kde: &Density, sizes: &[usize]) -> Result<Vec<Grid>> {
    /// The probability beyond each of the four edges.
    const TAIL: f64 = 2.5e-4;

    let mut grids = vec![kde.textbook().as_kde()?.covering_grid(sizes)?];
    if !kde.is_textbook() {
        let axis = |at: usize| {
            let ends = kde.marginal(&[at])?.quantiles(&[TAIL, 1.0 - TAIL])?;
            anyhow::Ok((ends[0], ends[1], grids[0].axes()[at].len()))
        };
        grids.push(Grid::new([axis(0)?, axis(1)?])?);
    }
    Ok(grids)
}

/// The estimates of the map's x and y, and which columns those are. If there is a longitude and a
/// latitude, any other column is integrated out.
fn on_plane(estimates: &Estimates) -> Result<(Estimates, [usize; 2])> {
    let (place, count) = (Place::of(estimates.supports()), estimates.supports().len());
    ensure!(
        place.is_some() || count == 2,
        "a raster needs two columns, x and then y, but there are {count}: choose them with --columns, or pass --geo"
    );
    let columns = place.map_or([0, 1], Place::columns);
    Ok((estimates.map(|kde| kde.marginal(&columns))?, columns))
}
