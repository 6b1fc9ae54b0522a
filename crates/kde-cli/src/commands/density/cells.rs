//! The mean density in each cell of a raster.
//!
//! Each term of the mixture is integrated by the midpoint rule, after dividing the cells into parts
//! that are small enough to resolve its kernel. Where that would take too many parts, the term is
//! integrated by Monte Carlo.

use anyhow::Result;
use kde_core::{Grid, Mixture, Sphere, Support, TableKde, seeded_rng};

use crate::report;

/// The longest step of the midpoint rule, in the kernel's standard deviations. The rule then gets a
/// kernel's mass to within 1e-3 for a Gaussian, and about 1% for a compact kernel.
const SMOOTH_STEP: f64 = 1.5;
const COMPACT_STEP: f64 = 0.5;

/// The budget of parts is the larger of these two: one for the whole raster, and one for each cell.
const MOST_PARTS: usize = 1 << 24;
const MOST_PARTS_PER_CELL: usize = 9;

/// Monte Carlo takes `BATCHES` times a term's weight in batches, each of `BATCH_DRAWS` draws.
const BATCHES: f64 = 256.0;
const BATCH_DRAWS: usize = 1 << 16;

pub(super) struct RasterCells {
    /// Along x and along y: the two outer edges, and the number of cells.
    pub(super) axes: [(f64, f64, usize); 2],
    pub(super) sphere: Option<Sphere>,
}

impl RasterCells {
    /// Each cell's mean density, with y varying fastest.
    pub(super) fn means(&self, kde: &Mixture) -> Result<Vec<f64>> {
        let [(.., width), (south, _, height)] = self.axes;
        let (mut masses, mut is_drawn) = (vec![0.0; width * height], false);
        let most = (MOST_PARTS_PER_CELL * masses.len()).clamp(MOST_PARTS, Grid::MAX_NODES);
        for term in kde.terms() {
            let (weight, parts) = (term.log_weight.exp(), self.parts(&term.estimate));
            let terms = [(1.0, term.estimate.clone())];
            let alone = &Mixture::new(terms, kde.supports().into(), kde.tolerance())?;
            if parts[0] * parts[1] * masses.len() as f64 <= most as f64 {
                self.add_midpoints(alone, weight, parts.map(|parts| parts as usize), &mut masses)?;
            } else {
                self.add_draws(alone, weight, &mut masses)?;
                is_drawn = true;
            }
        }
        if is_drawn {
            report::note(
                "a kernel is too narrow for these cells, so its mass was divided among them by random draws",
            );
        }
        let edge = |y: usize| south + y as f64 * self.step(1);
        let areas = Vec::from_iter((0..height).map(|y| self.area(edge(y), edge(y + 1))));
        Ok(masses.iter().zip(areas.iter().cycle()).map(|(mass, area)| mass / area).collect())
    }

    fn step(&self, axis: usize) -> f64 {
        let (low, high, cells) = self.axes[axis];
        (high - low) / cells as f64
    }

    /// The area of a column of cells, from one y to another.
    fn area(&self, from: f64, to: f64) -> f64 {
        let Some(sphere) = self.sphere else { return self.step(0) * (to - from) };
        let [from, to] = [from, to].map(|latitude| (latitude * sphere.radians()).sin());
        self.step(0) * sphere.arc() * sphere.radius() * (to - from)
    }

    /// The parts that a cell needs along each axis.
    fn parts(&self, term: &TableKde) -> [f64; 2] {
        // The length of a unit of each axis, where it is longest.
        let units = self.sphere.map_or([1.0; 2], |sphere| {
            let nearest_equator = 0_f64.clamp(self.axes[1].0, self.axes[1].1);
            [sphere.arc() * (nearest_equator * sphere.radians()).cos(), sphere.arc()]
        });
        let is_compact = term.numbers().kernel().kernel().is_compact();
        let longest = if is_compact { COMPACT_STEP } else { SMOOTH_STEP };
        [0, 1].map(|at| {
            (self.step(at) * units[at] / longest / least_deviation(term, at)).ceil().max(1.0)
        })
    }

    fn add_midpoints(
        &self,
        kde: &Mixture,
        weight: f64,
        parts: [usize; 2],
        masses: &mut [f64],
    ) -> Result<()> {
        let halves = [0, 1].map(|at| self.step(at) / parts[at] as f64 / 2.0);
        let fine = Grid::new([0, 1].map(|at| {
            let (low, high, cells) = self.axes[at];
            (low + halves[at], high - halves[at], cells * parts[at])
        }))?;
        let area = |y: f64| self.area(y - halves[1], y + halves[1]) / parts[0] as f64;
        let areas = Vec::from_iter(fine.axes()[1].nodes().map(area));
        for (x, line) in kde.density_on(&fine)?.chunks(areas.len()).enumerate() {
            let cells = line.chunks(parts[1]).zip(areas.chunks(parts[1]));
            let column = &mut masses[x / parts[0] * self.axes[1].2..];
            for (mass, (values, areas)) in column.iter_mut().zip(cells) {
                *mass += weight * values.iter().zip(areas).map(|(f, area)| f * area).sum::<f64>();
            }
        }
        Ok(())
    }

    fn add_draws(&self, kde: &Mixture, weight: f64, masses: &mut [f64]) -> Result<()> {
        let from_west = self.sphere.map_or(Support::Unbounded, |sphere| Support::Periodic {
            start: self.axes[0].0,
            end: self.axes[0].0 + sphere.turn(),
        });
        let cell = |at: usize, value: f64| {
            let (low, high, cells) = self.axes[at];
            (low..=high)
                .contains(&value)
                .then(|| (((value - low) / self.step(at)) as usize).min(cells - 1))
        };
        let (batches, mut rng) = ((weight * BATCHES).ceil(), seeded_rng(0));
        for _ in 0..batches as usize {
            let drawn = kde.sample(BATCH_DRAWS, &mut rng)?;
            let (xs, ys) = drawn.as_slice().split_at(BATCH_DRAWS);
            for (&x, &y) in xs.iter().zip(ys) {
                if let (Some(x), Some(y)) = (cell(0, from_west.fold(x)), cell(1, y)) {
                    masses[x * self.axes[1].2 + y] += weight / batches / BATCH_DRAWS as f64;
                }
            }
        }
        Ok(())
    }
}

/// The least standard deviation of a term's kernels along one of its two columns, with the other
/// held fixed.
fn least_deviation(term: &TableKde, column: usize) -> f64 {
    let (kde, bandwidth) = (term.numbers(), term.numbers().bandwidth());
    let widths = bandwidth.per_axis();
    let correlation = bandwidth.matrix().map_or(0.0, |h| h[(0, 1)] / widths[0] / widths[1]);
    let factor = kde.factors().into_iter().flatten().copied().fold(1.0, f64::min);
    // In the data's scale, a transformed column's kernel is narrower by the Jacobian. Take the
    // largest Jacobian at any kernel's centre, or two bandwidths to either side of it.
    let log_jacobian = term.columns()[column].map().map_or(0.0, |map| {
        let centres = kde.data().values()[column..].iter().step_by(2);
        let points = centres.flat_map(|at| [-2.0, 0.0, 2.0].map(|z| at + z * widths[column]));
        points.map(|at| map.log_jacobian(map.invert(at))).fold(f64::NEG_INFINITY, f64::max)
    });
    let conditional = widths[column] * (1.0 - correlation * correlation).max(0.0).sqrt();
    kde.kernel().deviation() * factor * conditional / log_jacobian.exp()
}
