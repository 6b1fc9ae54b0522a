//! A longitude and a latitude, as a point on a sphere.

use std::borrow::Cow;

use nalgebra::Vector3;

use super::{Error, Result, Sphere, Support};
use crate::parallel;

/// The two columns of a table that together give a place on a sphere.
///
/// A kernel there is the planar one, as a function of the chord between two places, and is divided
/// by its mass within the sphere's diameter. So a Gaussian becomes the von Mises-Fisher density.
/// The place counts as two dimensions with one bandwidth, and other columns may stand beside it. On
/// the [Earth](Sphere::Earth), the bandwidth is in km and the density is per km^2.
///
/// ```
/// use kde_core::Kde;
///
/// let fiji = Kde::builder().geographic(0, 1).bandwidth(100.0).fit(&[[179.5, -17.0]])?;
/// let [east, west] = [-179.5, 178.5].map(|longitude| fiji.density_at(&[longitude, -17.0]));
/// assert!((east? / 9.0423e-6 - 1.0).abs() < 1e-4 && (west? / 9.0423e-6 - 1.0).abs() < 1e-4);
/// # Ok::<(), kde_core::Error>(())
/// ```
///
/// A place is rounded to about 1e-16 of the radius, which adds to a density's error only where the
/// bandwidth is a few metres or the tolerance is tighter than the default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// The longitude's column.
    pub longitude: usize,
    /// The latitude's column.
    pub latitude: usize,
    /// The sphere, and with it the units.
    pub sphere: Sphere,
}

impl Place {
    /// The place among columns with these supports, if there is one.
    pub fn of(supports: &[Support]) -> Option<Self> {
        let longitude = supports.iter().position(|of| matches!(of, Support::Longitude(_)))?;
        let sphere = supports[longitude].sphere()?;
        let latitude = supports.iter().position(|of| *of == Support::Latitude(sphere))?;
        Some(Self { longitude, latitude, sphere })
    }

    /// The longitude's column, then the latitude's.
    pub fn columns(self) -> [usize; 2] {
        [self.longitude, self.latitude]
    }

    /// Refuses a latitude that is past a pole. Where a row has a gap in one of the two columns, it
    /// gets one in the other too.
    pub fn checked(self, mut values: Cow<'_, [f64]>, width: usize) -> Result<Cow<'_, [f64]>> {
        let pole = self.sphere.turn() / 4.0;
        for row in 0..values.len() / width {
            let [x, y] = self.columns().map(|column| row * width + column);
            if values[y].abs() > pole {
                return Err(Error::InvalidLatitude {
                    row,
                    column: self.latitude,
                    value: values[y],
                    pole,
                });
            } else if values[x].is_nan() != values[y].is_nan() {
                (values.to_mut()[x], values.to_mut()[y]) = (f64::NAN, f64::NAN);
            }
        }
        Ok(values)
    }

    /// The unit vectors that point up, east and north at a row's place.
    pub(crate) fn axes(self, row: &[f64]) -> [Vector3<f64>; 3] {
        let [(sin_x, cos_x), (sin_y, cos_y)] =
            self.columns().map(|at| (row[at] * self.sphere.radians()).sin_cos());
        [
            [cos_y * cos_x, cos_y * sin_x, sin_y],
            [-sin_x, cos_x, 0.0],
            [-sin_y * cos_x, -sin_y * sin_x, cos_y],
        ]
        .map(Vector3::from)
    }

    /// Puts a row where a vector points. Its longitude is then within half a turn of 0.
    pub(crate) fn set(self, row: &mut [f64], up: Vector3<f64>) {
        let (unit, pole) = (self.sphere.radians(), self.sphere.turn() / 4.0);
        row[self.longitude] = up.y.atan2(up.x) / unit;
        row[self.latitude] = (up.z.atan2(up.x.hypot(up.y)) / unit).clamp(-pole, pole);
    }

    /// Rows with the place as a point in space: `x` and `y` in its two columns, and `z` in a new
    /// last one.
    pub fn embedded(self, values: &[f64], width: usize) -> Vec<f64> {
        const PIECE: usize = 1 << 12;

        let mut points = vec![0.0; values.len() / width * (width + 1)];
        let pieces = points.chunks_mut(PIECE * (width + 1)).zip(values.chunks(PIECE * width));
        parallel::map(pieces.len() > 1, pieces, |(points, rows)| {
            for (point, row) in points.chunks_mut(width + 1).zip(rows.chunks(width)) {
                point[..width].copy_from_slice(row);
                [point[self.longitude], point[self.latitude], point[width]] =
                    (self.axes(row)[0] * self.sphere.radius()).into();
            }
        });
        points
    }

    /// The three coordinates of an [embedded](Self::embedded) point that stand for the place.
    pub(crate) fn in_space(self, point: &[f64]) -> Vector3<f64> {
        Vector3::new(point[self.longitude], point[self.latitude], point[point.len() - 1])
    }

    /// Moves a row's place along a chord that has the length and the bearing of a step east and
    /// north. That keeps areas, as Lambert's azimuthal projection does. The step must be at most
    /// the diameter.
    pub(crate) fn step(self, row: &mut [f64], [east, north]: [f64; 2]) {
        let ([up, eastward, northward], radius) = (self.axes(row), self.sphere.radius());
        let drop = 0.5 * (east * east + north * north) / (radius * radius);
        let level = (1.0 - 0.5 * drop).max(0.0).sqrt() / radius;
        self.set(row, up * (1.0 - drop) + (eastward * east + northward * north) * level);
    }

    /// Moves a row's place halfway to another's, along the great circle.
    pub fn halve(self, row: &mut [f64], other: &[f64]) {
        self.set(row, self.axes(row)[0] + self.axes(other)[0]);
    }

    /// The ends of the shortest arc that holds these longitudes, to within a thousandth of a turn.
    /// Its western end is within half a turn of 0.
    pub fn arc_over(self, longitudes: impl Iterator<Item = f64>) -> (f64, f64) {
        const BINS: usize = 1024;

        let (support, turn) = (Support::Longitude(self.sphere), self.sphere.turn());
        let mut bins = vec![(f64::MAX, f64::MIN); BINS];
        for longitude in longitudes.map(|x| support.fold(x)) {
            let bin = &mut bins[(((longitude / turn + 0.5) * BINS as f64) as usize).min(BINS - 1)];
            *bin = (bin.0.min(longitude), bin.1.max(longitude));
        }
        bins.retain(|bin| bin.0 <= bin.1);
        let across = bins.array_windows().map(|[west, east]| (east.0, west.1 + turn));
        let within = bins.first().zip(bins.last()).map(|(first, last)| (first.0, last.1));
        let length = |arc: &(f64, f64)| arc.1 - arc.0;
        within
            .into_iter()
            .chain(across)
            .min_by(|a, b| length(a).total_cmp(&length(b)))
            .unwrap_or(support.ends())
    }
}
