//! The engines that add each row's kernel straight onto a grid: [`stamp`] and [`sweep`].
//!
//! Both need a diagonal bandwidth and up to three dimensions. Rows are sorted into cells. Each cell
//! fills a [`Region`] of its own, which stays in cache, and the regions are added up in order.

mod chords;
mod segments;
pub(crate) mod stamp;
pub(crate) mod sweep;

use std::ops::Range;

use crate::engines::buckets::{self, Buckets, LAST_INDEX, MAX_AXES, Run};
use crate::simd::{between, to_index};
use crate::{Axis, Grid, Model, parallel};

/// The most nodes in the regions that are filled at one time, and so in any one region.
const MOST_NODES: usize = 1 << 21;

/// What the model lacks for either engine, if anything.
fn needs(model: &Model) -> Option<&'static str> {
    if model.dimension() > MAX_AXES {
        Some("at most 3 columns")
    } else if model.metric.whitening().is_some() {
        Some("a scalar or per-axis bandwidth")
    } else {
        None
    }
}

/// One axis of a grid, with positions and the kernel's reach measured in the grid's steps.
#[derive(Clone, Copy)]
pub(crate) struct Ruler {
    start: f64,
    per_unit: f64,
    len: usize,
    /// In steps: the kernel's reach, and the width of a cell of rows.
    radius: f64,
    cell: f64,
    /// In steps, the most that rounding moves a node and a point within reach of it.
    uncertainty: f64,
}

impl Ruler {
    /// One for each axis, for a kernel that has this `reach` in bandwidths. `cell` maps an axis's
    /// index and that reach in steps to the width of a cell. `None` if positions in steps are too
    /// rough to find a point's nodes, or a region would be too large.
    fn all(
        model: &Model,
        grid: &Grid,
        reach: f64,
        cell: impl Fn(usize, f64) -> f64,
    ) -> Option<Vec<Self>> {
        let ruler = |(at, (axis, width)): (usize, (&Axis, &f64))| {
            let (per_unit, radius) = (axis.step().recip(), reach * width / axis.step());
            let magnitude = axis.start().abs().max(axis.end().abs()) * per_unit;
            let uncertainty = f64::EPSILON * (magnitude + 4.0 * (axis.len() as f64 + radius));
            let cell = cell(at, radius);
            let is_sound =
                magnitude + 4.0 * radius < LAST_INDEX as f64 && (cell / per_unit).is_normal();
            let (start, len) = (axis.start(), axis.len());
            is_sound.then_some(Self { start, per_unit, len, radius, cell, uncertainty })
        };
        let rulers = grid.axes().iter().zip(model.metric.per_axis()).enumerate().map(ruler);
        rulers
            .collect::<Option<Vec<_>>>()
            .filter(|rulers| region_nodes(rulers) <= MOST_NODES as f64)
    }

    /// The most nodes that one row can reach.
    pub(crate) fn window(&self) -> usize {
        ((2.0 * self.reach()) as usize + 1).min(self.len)
    }

    #[inline(always)]
    fn reach(&self) -> f64 {
        self.radius + self.uncertainty
    }

    #[inline(always)]
    fn position(&self, x: f64) -> f64 {
        (x - self.start) * self.per_unit
    }

    /// Those of `nodes` that lie within `reach` steps of a position.
    #[inline(always)]
    fn near(position: f64, reach: f64, nodes: &Range<usize>) -> Range<usize> {
        let (first, end) = (nodes.start as i64 as f64, nodes.end as i64 as f64);
        let within = |node: f64| to_index(between(node, first, end)) as usize;
        within((position - reach).ceil())..within((position + reach).floor() + 1.0)
    }
}

/// About the nodes in one region.
pub(crate) fn region_nodes(rulers: &[Ruler]) -> f64 {
    let side = |ruler: &Ruler| (ruler.cell + 2.0 * ruler.radius + 1.0).min(ruler.len as f64);
    rulers.iter().map(side).product()
}

/// About the regions that it takes to cover the grid.
pub(crate) fn regions(rulers: &[Ruler]) -> f64 {
    rulers.iter().map(|ruler| ruler.len as f64 / ruler.cell + 1.0).product()
}

/// The nodes that the rows of one cell can reach. Missing axes come first, with one node each.
struct Region {
    nodes: [Range<usize>; MAX_AXES],
    /// The cell's middle on the last axis, in steps.
    middle: f64,
}

impl Region {
    fn new(rulers: &[Ruler], key: buckets::Key) -> Self {
        let mut region = Self { nodes: std::array::from_fn(|_| 0..1), middle: 0.0 };
        for ((nodes, ruler), index) in
            region.nodes[MAX_AXES - rulers.len()..].iter_mut().zip(rulers).zip(key)
        {
            region.middle = ruler.position((index as f64 + 0.5) * (ruler.cell / ruler.per_unit));
            // Rounding moves the middle, and puts a row up to 2^-14 of a cell outside it.
            let reach = 0.501 * ruler.cell + ruler.reach() + 2.0 * ruler.uncertainty;
            *nodes = Ruler::near(region.middle, reach, &(0..ruler.len));
        }
        region
    }

    fn lines(&self) -> usize {
        self.nodes[0].len() * self.nodes[1].len()
    }

    fn len(&self) -> usize {
        self.lines() * self.nodes[2].len()
    }
}

/// Adds up `N` values for each node of the grid. `fill` gives them for each node of a region, with
/// the last axis varying fastest, from some of the rows in its cell.
fn add_regions<const N: usize>(
    model: &Model,
    rulers: &[Ruler],
    fill: impl Fn(&Region, &[Run]) -> Vec<[f64; N]> + Sync,
) -> Vec<[f64; N]> {
    /// A crowded cell is shared out in about this many pieces.
    const PIECES: usize = 16;
    /// This many rows times the nodes that each reaches are worth another thread.
    const THREADED_WORK: usize = 1 << 17;

    let widths = Vec::from_iter(rulers.iter().map(|ruler| ruler.cell / ruler.per_unit));
    let buckets = Buckets::of_rows(model, &widths);
    let (runs, piece_rows) = (buckets.runs(), (model.sources.len() / PIECES).max(256));
    let pieces = buckets::by_cell(&runs)
        .flat_map(|runs| parallel::batches(runs, piece_rows, |run| run.points.len()));
    let pieces = pieces.map(|runs| (Region::new(rulers, runs[0].key), runs));
    let pieces = Vec::from_iter(pieces.filter(|piece| piece.0.len() > 0));
    let threaded =
        model.sources.len() * rulers.iter().map(Ruler::window).product::<usize>() > THREADED_WORK;

    let lens = Vec::from_iter(rulers.iter().rev().map(|ruler| ruler.len).chain([1]));
    let mut totals = vec![[0.0; N]; lens.iter().product()];
    let mut filled: Vec<(&Region, Vec<[f64; N]>)> = Vec::new();
    // Each wave of regions is filled while the one before it is added.
    let wave = (8 * region_nodes(rulers) as usize).clamp(MOST_NODES / 8, MOST_NODES + 1);
    for wave in parallel::batches(&pieces, wave, |piece| piece.0.len()).chain([&[][..]]) {
        let add = || {
            for (Region { nodes: [planes, lines, columns], .. }, values) in filled {
                let starts =
                    planes.clone().flat_map(|plane| lines.clone().map(move |line| (plane, line)));
                for ((plane, line), values) in starts.zip(values.chunks(columns.len())) {
                    let totals = totals[(plane * lens[1] + line) * lens[0] + columns.start..]
                        .as_flattened_mut();
                    totals
                        .iter_mut()
                        .zip(values.as_flattened())
                        .for_each(|(total, value)| *total += value);
                }
            }
        };
        let next = || parallel::map(threaded, wave, |(region, runs)| (region, fill(region, runs)));
        filled = parallel::join(threaded, add, next).1;
    }
    totals
}
