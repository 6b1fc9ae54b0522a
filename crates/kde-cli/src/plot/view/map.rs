//! The axes of a map. It is equirectangular, with shapes that are true at its middle latitude.

use anyhow::{Result, ensure};
use kde_core::{Place, Support};

use super::column::{Column, Contents};
use super::{Shown, Smoothing};
use crate::plot::figure::{Graduation, Point, Scale};
use crate::report;

/// The least and the greatest width over height. Beyond them, an axis without limits grows.
const ASPECTS: (f64, f64) = (0.75, 2.2);

/// A map that spans more degrees of longitude than this shows them all.
const NEARLY_ALL: f64 = 330.0;

/// The longitude's axis, and the latitude's.
pub(super) fn columns(
    place: Place,
    shown: &Shown,
    smoothings: &[Smoothing],
    contents: &Contents,
) -> Result<Vec<Column>> {
    let [x, y] = place.columns();
    ensure!(!shown.axes[x].is_log, "--log cannot draw a longitude");
    let mut others = shown.axes.iter().enumerate().filter(|&(at, _)| at != x && at != y);
    if others.any(|(_, axis)| axis.is_log || axis.limits.is_some()) {
        report::note(
            "the map shows all values of the columns beside the place, whatever their --limits or --log",
        );
    }
    let mut up = Column::new(y, &shown.names[y], shown.axes[y], smoothings[y], contents)?;
    up.scale.graduation = Graduation::Latitudes;

    let (west, east) = place.arc_over(contents.values(x));
    let around =
        Support::Periodic { start: west.midpoint(east) - 180.0, end: west.midpoint(east) + 180.0 };
    let smoothing =
        Smoothing { deviation: smoothings[x].deviation / parallel(&up.scale), ..smoothings[x] };
    let (west, east) =
        contents.range(x, Smoothing { support: Support::Unbounded, ..smoothing }, |value| {
            around.fold(value)
        });
    let (west, east) =
        at_least((west, east), ASPECTS.0 * (up.scale.high - up.scale.low) / parallel(&up.scale));
    let usual = if east - west > NEARLY_ALL { smoothing.support.ends() } else { (west, east) };
    let (west, east) =
        shown.axes[x].limits.map_or(Ok(usual), |limits| limits.over(usual, smoothing.support))?;
    if !up.is_limited {
        let (south, north) = at_least(
            (up.scale.low, up.scale.high),
            (east - west) * parallel(&up.scale) / ASPECTS.1,
        );
        (up.scale.low, up.scale.high) = (south.max(-90.0), north.min(90.0));
    }
    let scale =
        Scale { graduation: Graduation::Longitudes, ..Scale::new(&shown.names[x], west, east) };
    Ok(vec![Column { index: x, scale, smoothing, is_limited: shown.axes[x].limits.is_some() }, up])
}

/// The largest size within `room` at which a map of these axes has true shapes.
pub(super) fn size(x: &Scale, y: &Scale, [width, height]: Point) -> Point {
    let aspect = (x.high - x.low) * parallel(y) / (y.high - y.low);
    [width.min(height * aspect), height.min(width / aspect)].map(f64::ceil)
}

/// The length of a degree of longitude at the middle latitude, in degrees of latitude.
fn parallel(latitudes: &Scale) -> f64 {
    latitudes.at(0.5).to_radians().cos()
}

fn at_least((low, high): (f64, f64), length: f64) -> (f64, f64) {
    let more = (length - (high - low)).max(0.0) / 2.0;
    (low - more, high + more)
}
