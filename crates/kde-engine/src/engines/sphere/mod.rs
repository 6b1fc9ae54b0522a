//! Sums on a grid of longitudes and latitudes, of a kernel that is a function of the chord.
//!
//! On the unit sphere, the squared chord between two places is
//! `4 sin^2(dlat / 2) + 4 cos(lat) cos(lat') sin^2(dlon / 2)`. The [`stamp`] adds each row's kernel
//! to the nodes that it reaches. The [`lattice`] suits a Gaussian that reaches many. Both work in
//! radians, and give one latitude's sums after another.

mod convolution;
mod lattice;
mod stamp;

use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::Range;

use crate::engines::certify::{self, Bound};
use crate::engines::scatter::stamp::takes_kernel;
use crate::{Engine, Grid, Model, Sphere, parallel};
use lattice::SphereLattice;

/// The part of the tolerance for relative errors.
const RELATIVE_FRACTION: f64 = 0.5;

/// The rough cost in nanoseconds of a row or a node, if the nodes are summed as points in space.
const POINT_COST: f64 = 2000.0;

/// A kernel sum over rows that are places on a sphere, to be evaluated on grids.
pub struct SphereSum {
    /// Its two columns are a longitude and a latitude, and have one bandwidth: a length on the
    /// sphere.
    pub model: Model,
    /// The index of the longitude's column, and of its axis in a grid.
    pub longitude: usize,
    /// The sphere.
    pub sphere: Sphere,
}

/// Evenly spaced angles.
#[derive(Clone, Copy)]
struct Angles {
    start: f64,
    step: f64,
    len: usize,
}

/// A row's longitude, latitude and weight.
type Row = [f64; 3];

impl Angles {
    fn at(self, index: usize) -> f64 {
        self.start + index as f64 * self.step
    }

    fn end(self) -> f64 {
        self.at(self.len - 1)
    }

    /// The indexes of those that are within `reach` of an angle.
    fn near(self, angle: f64, reach: f64) -> Range<usize> {
        let index = |angle: f64| (((angle - self.start) / self.step + 1.0) as usize).min(self.len);
        index(angle - reach)..index(angle + reach)
    }
}

impl SphereSum {
    /// The cheapest engine for this grid, or else the `forced` one. It is `None` if the nodes
    /// should be summed as points in space.
    pub fn plan(&self, grid: &Grid, forced: Option<Engine>) -> Option<Engine> {
        let (model, axes) = (&self.model, self.axes(grid));
        // Each row's addition rounds. So does an angle, by about `eps / width` bandwidths, which a
        // term's log magnifies up to 100 times for the row's angle and again for the node's.
        let rounding = f64::EPSILON * (model.sources.len() as f64).max(200.0 / self.width());
        if rounding > RELATIVE_FRACTION * model.tolerance / 2.0
            || model.sources.given_log_weights().is_some()
            || !takes_kernel(model.kernel.kernel())
        {
            return None;
        }
        let as_points = POINT_COST * (model.sources.len() + grid.len()) as f64;
        let costs = [
            Some((Some(Engine::Stamp), stamp::cost(self, axes))),
            SphereLattice::new(self, axes).map(|lattice| (Some(Engine::Lattice), lattice.cost())),
            Some((None, as_points)),
        ];
        let allowed = costs.into_iter().flatten().filter(|it| forced.is_none() || it.0 == forced);
        allowed.min_by(|a, b| a.1.total_cmp(&b.1))?.0
    }

    /// At each node, the weighted mean of the kernel's profile, within a grid's error bound. It is
    /// NaN where that cannot be certified. The engine must be from [`plan`](Self::plan).
    pub fn on_grid(&self, engine: Engine, grid: &Grid) -> Vec<f64> {
        let (model, axes) = (&self.model, self.axes(grid));
        let (mut sums, absolute) = match SphereLattice::new(self, axes) {
            Some(lattice) if engine == Engine::Lattice => lattice.sums(),
            _ => stamp::sums(self, axes),
        };
        certify::uniformly(
            model,
            Bound::OnGrid,
            &mut sums,
            RELATIVE_FRACTION * model.tolerance,
            absolute,
        );
        if self.longitude == 0 { transposed(&sums, axes[0].len) } else { sums }
    }

    /// The grid's longitudes and latitudes.
    fn axes(&self, grid: &Grid) -> [Angles; 2] {
        [self.longitude, 1 - self.longitude].map(|at| {
            let (axis, unit) = (grid.axes()[at], self.sphere.radians());
            Angles { start: axis.start() * unit, step: axis.step() * unit, len: axis.len() }
        })
    }

    /// The bandwidth on the unit sphere.
    fn width(&self) -> f64 {
        self.model.metric.per_axis()[0] / self.sphere.radius()
    }

    /// The angle whose chord is so many bandwidths long. From the diameter on it is a little over
    /// half a turn, so that one pole reaches the other whatever the rounding.
    fn angle(&self, bandwidths: f64) -> f64 {
        let half_chord = 0.5 * bandwidths * self.width();
        if half_chord < 1.0 { 2.0 * half_chord.asin() } else { PI + 1e-9 }
    }

    fn row(&self, row: usize) -> Row {
        let (sources, unit) = (&self.model.sources, self.sphere.radians());
        let values = sources.row(row);
        [values[self.longitude] * unit, values[1 - self.longitude] * unit, sources.weight(row)]
    }

    /// Sorts the rows into `count` bands of latitude, and runs `work` on each band's index and
    /// rows. A band is cut into so many `tiles`, and lists its rows tile by tile. `tiles_of` gives
    /// the tiles that a row belongs to, numbered through all the bands, and may change the row.
    fn by_band<T: Send>(
        &self,
        [count, tiles]: [usize; 2],
        tiles_of: impl Fn(&mut Row) -> Range<usize> + Sync + Send,
        work: impl Fn(usize, &[&[Row]]) -> T + Sync + Send,
    ) -> Vec<T> {
        const PIECE: usize = 1 << 17;

        let len = self.model.sources.len();
        let pieces = parallel::map(len > PIECE, parallel::spans(len, PIECE), |span| {
            let mut dealt = vec![Vec::new(); count * tiles];
            for mut row in span.map(|row| self.row(row)).filter(|row| row[2] > 0.0) {
                tiles_of(&mut row).for_each(|tile| dealt[tile].push(row));
            }
            dealt
        });
        parallel::map(true, 0..count, |band| {
            let rows_of = |tile: usize| pieces.iter().map(move |piece| &piece[tile][..]);
            work(band, &Vec::from_iter((band * tiles..(band + 1) * tiles).flat_map(rows_of)))
        })
    }
}

/// The greatest difference in longitude between a place at this latitude and any that is within an
/// angle of it. All three are in radians.
pub fn widest_longitude(latitude: f64, angle: f64) -> f64 {
    match latitude.abs() + angle < FRAC_PI_2 {
        true => (angle.sin() / latitude.cos()).min(1.0).asin(),
        false => PI,
    }
}

/// A table of this width, one column after another.
fn transposed(values: &[f64], width: usize) -> Vec<f64> {
    /// The columns that share each row's cache lines.
    const COLUMNS: usize = 16;

    let (mut result, height) = (vec![0.0; values.len()], values.len() / width);
    parallel::map(true, result.chunks_mut(COLUMNS * height).enumerate(), |(block, columns)| {
        for (at, row) in values.chunks(width).enumerate() {
            let slots = columns[at..].iter_mut().step_by(height);
            slots.zip(&row[block * COLUMNS..]).for_each(|(slot, value)| *slot = *value);
        }
    });
    result
}
