//! Curves, contours and regions of a model, across a view.

use std::collections::BTreeSet;

use anyhow::Result;
use contour::ContourBuilder;
use kde_core::{Grid, Mixture, Points};

use super::figure::Point;
use super::view::{Column, Drawn};

/// Nodes along a line: two for each pixel.
const LINE_NODES: usize = 1081;

/// Nodes along a side of a plane: enough for the kernel, but not more than can be seen.
const NODES_PER_DEVIATION: f64 = 4.0;
const SIDE_NODES: (f64, f64) = (160.0, 400.0);

/// Halvings of a grid step, at most 3 pixels, that put a boundary within a tenth of one.
const HALVINGS: usize = 4;

/// If a level's log is within this of 0, the densities near it neither underflow nor overflow.
pub(super) const MAX_LOG_LEVEL: f64 = 600.0;

/// Places along a column, in order. They include the rows, so that no narrow peak is missed.
pub(super) fn abscissas(x: &Column, rows: &Drawn) -> Vec<f64> {
    let even = (0..LINE_NODES).map(|node| x.scale.at(node as f64 / (LINE_NODES - 1) as f64));
    let even = even.map(|place| place.min(x.scale.high));
    let rows = rows.marks.iter().map(|mark| x.place(mark.point));
    let mut places: Vec<f64> = even.chain(rows.filter(|&place| x.scale.holds(place))).collect();
    places.sort_by(f64::total_cmp);
    places.dedup();
    places
}

pub(super) fn curve(places: &[f64], heights: Vec<f64>) -> Vec<Point> {
    places.iter().zip(heights).map(|(&place, height)| [place, height]).collect()
}

/// The ring around the area between a curve and 0.
pub(super) fn under(curve: &[Point]) -> Vec<Point> {
    let feet = [curve[0], curve[curve.len() - 1]].map(|[x, _]| [x, 0.0]);
    feet.into_iter().chain(curve.iter().rev().copied()).collect()
}

/// The stretches of a curve whose vertices are in one group. Each reaches the next one's start.
pub(super) fn stretches<'a, G: Copy + PartialEq>(
    curve: &'a [Point],
    groups: &'a [G],
) -> impl Iterator<Item = (G, &'a [Point])> {
    groups.chunk_by(G::eq).scan(0, |end, run| {
        let start = std::mem::replace(end, *end + run.len());
        Some((run[0], &curve[start..curve.len().min(*end + 1)]))
    })
}

/// A grid across a panel of two columns. Rings that meet its edge close half a step outside it.
pub(super) struct Plane<'a> {
    /// In [positions](super::figure::Scale::position) along the axes.
    grid: Grid,
    columns: [&'a Column; 2],
}

impl<'a> Plane<'a> {
    pub(super) fn new(x: &'a Column, y: &'a Column) -> Result<Self> {
        let axis = |Column { scale, smoothing, .. }: &Column| {
            let [low, high] = [scale.low, scale.high].map(|end| scale.position(end));
            let nodes = if scale.is_log() {
                f64::MAX
            } else {
                NODES_PER_DEVIATION * (high - low) / smoothing.deviation
            };
            (low, high, nodes.clamp(SIDE_NODES.0, SIDE_NODES.1) as usize)
        };
        Ok(Self { grid: Grid::new([x, y].map(axis))?, columns: [x, y] })
    }

    /// For each mass, the rings around the highest-density region that holds it. `kde` is of x and y.
    pub(super) fn contours(&self, kde: &Mixture, masses: &[f64]) -> Result<Vec<Vec<Vec<Point>>>> {
        let log_levels = kde.log_levels_holding(masses)?;
        // In extreme units the densities overflow or underflow, so work from their logs.
        let is_moderate = |log: &f64| log.abs() < MAX_LOG_LEVEL;
        let (densities, log_unit) = if log_levels.iter().all(is_moderate)
            && !self.columns.iter().any(|it| it.scale.is_log())
        {
            (kde.density_on(&self.grid)?, 0.0)
        } else {
            let logs = kde.log_density(&self.nodes()[..])?;
            (logs.into_iter().map(|log| (log - log_levels[0]).exp()).collect(), log_levels[0])
        };
        let contour = |log_level: f64| {
            let rings = self.rings(&densities, (log_level - log_unit).exp(), true)?;
            let in_units = |ring: Vec<Point>| ring.into_iter().map(|at| self.point(at)).collect();
            Ok(rings.into_iter().map(in_units).collect())
        };
        log_levels.into_iter().map(contour).collect()
    }

    /// The rings around each group that `decide` gives to some point. The boundaries are found by
    /// asking it, so they are the model's own, whatever its rule.
    pub(super) fn regions<G: Copy + Ord>(
        &self,
        decide: impl Fn(Points) -> Result<Vec<G>>,
    ) -> Result<Vec<(G, Vec<Vec<Point>>)>> {
        // A map has the longitude across, whichever column of the model that is.
        let decide = |mut points: Vec<Point>| {
            points
                .iter_mut()
                .filter(|_| self.columns[1].index < self.columns[0].index)
                .for_each(|at| at.reverse());
            decide(points[..].into())
        };
        let groups = decide(self.nodes())?;
        let mut regions = Vec::new();
        for &group in groups.iter().collect::<BTreeSet<_>>() {
            let is_member: Vec<f64> = groups.iter().map(|&at| f64::from(at == group)).collect();
            regions.push((group, self.rings(&is_member, 0.5, false)?));
        }

        // Each vertex is halfway between a node inside its region and one outside.
        let [columns, rows] = [0, 1].map(|axis| self.grid.axes()[axis].len());
        let is_on_grid =
            |[x, y]: Point| x.min(y) >= 0.0 && x <= (columns - 1) as f64 && y <= (rows - 1) as f64;
        let mut moving = Vec::new();
        for (group, rings) in &mut regions {
            for vertex in rings.iter_mut().flatten().filter(|vertex| is_on_grid(**vertex)) {
                let before = vertex.map(f64::floor);
                let is_inside = groups[before[0] as usize * rows + before[1] as usize] == *group;
                let side = if is_inside { 1.0 } else { -1.0 };
                let outward = [0, 1].map(|axis| side * (vertex[axis] - before[axis]));
                moving.push((*group, vertex, outward));
            }
        }
        for _ in 0..HALVINGS {
            let points: Vec<Point> = moving.iter().map(|(_, at, _)| self.point(**at)).collect();
            for ((group, vertex, outward), found) in moving.iter_mut().zip(decide(points)?) {
                *outward = outward.map(|step| step / 2.0);
                let side = if found == *group { 1.0 } else { -1.0 };
                **vertex = [0, 1].map(|axis| vertex[axis] + side * outward[axis]);
            }
        }
        for vertex in regions.iter_mut().flat_map(|(_, rings)| rings).flatten() {
            *vertex = self.point(*vertex);
        }
        Ok(regions)
    }

    /// The rings around the nodes whose value is at least `level`, measured in grid steps.
    fn rings(&self, values: &[f64], level: f64, interpolate: bool) -> Result<Vec<Vec<Point>>> {
        // The tracer's x is the axis that varies fastest, and its nodes are at the halves.
        let [x, y] = [0, 1].map(|axis| self.grid.axes()[axis].len());
        let lines = ContourBuilder::new(y, x, interpolate).lines(values, &[level])?;
        let rings = lines.iter().flat_map(|line| line.geometry());
        Ok(rings.map(|ring| ring.coords().map(|at| [at.y - 0.5, at.x - 0.5]).collect()).collect())
    }

    fn nodes(&self) -> Vec<Point> {
        self.grid
            .nodes(0..self.grid.len())
            .as_chunks()
            .0
            .iter()
            .map(|&at| self.values(at))
            .collect()
    }

    fn point(&self, steps: Point) -> Point {
        self.values(
            [0, 1].map(|at| self.grid.axes()[at].start() + steps[at] * self.grid.axes()[at].step()),
        )
    }

    /// Rounding must not put a last node past its axis's end, which may be a pole.
    fn values(&self, positions: Point) -> Point {
        [0, 1].map(|at| {
            let scale = &self.columns[at].scale;
            let value = scale.value(positions[at]);
            if scale.fraction(value) < 1.0 + 1e-9 { value.min(scale.high) } else { value }
        })
    }
}
