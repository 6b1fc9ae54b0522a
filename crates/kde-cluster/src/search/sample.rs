//! The sample that the search works on, and its graph.

use std::f64::consts::SQRT_2;

use kde_core::data::{equal_rows, median, winsorised_residuals};
use kde_core::{KdeBuilder, Repair, Shape};

use crate::components::Components;
use crate::graph::{Graph, Rules};
use crate::grid::Grid;
use crate::hierarchy::{Hierarchy, Need};
use crate::noise::{self, Sampling};
use crate::rounding::Values;
use crate::significance::Scores;
use crate::{Kde, Points, Result, Rule, Support};

/// The most rows in up to three dimensions, and above three, where each needs a sum over all
/// others.
const MOST_ROWS: [usize; 2] = [8192, 4096];

/// The rows are binned into cells of this side, in bandwidths, and one row of each cell is a
/// vertex. So a vertex's neighbours reach a good part of a bandwidth, however dense the rows are.
/// It is about a half, but not a round number, so that rounded values do not lie on the cells'
/// borders.
const CELL: f64 = 0.4871;

/// The tolerance of the search's sums. The sampling noise of the heights is far greater.
const TOLERANCE: f64 = 1e-4;

/// A subsample, with its Gaussian estimate at the bandwidth of greatest leave-one-out likelihood.
pub(super) struct SearchSample {
    pub(super) kde: Kde,
    /// The least bandwidth of each column, which its rounding sets.
    pub(super) minima: Vec<f64>,
    pub(super) graph: Graph,
    /// The normalised weight in each vertex's cell.
    weights: Vec<f64>,
}

impl SearchSample {
    /// `None` if the rows drawn are all the same.
    pub(super) fn of_columns(pilot: &Kde, shape: Shape) -> Result<Option<Self>> {
        let most = MOST_ROWS[usize::from(pilot.dimension() > Grid::MAX_DIMENSION)];
        let drawn = pilot.data().subsample(most);
        let values = pilot.data().select(&drawn.rows);
        let kde = match by_likelihood(&values, &drawn.weights, &periods(pilot), shape) {
            Err(kde_core::Error::NoSpread) => return Ok(None),
            fitted => fitted?,
        };
        let (mut widths, mut minima) = (kde.bandwidth().per_axis().to_vec(), Vec::new());
        let mut repairs = kde.bandwidth().repairs().to_vec();
        // A few distinct points with many rows each get a kernel that keeps them apart.
        let are_categories = noise::copies(&kde).is_none();
        for (column, width) in widths.iter_mut().enumerate() {
            // A place has one width, which follows its latitudes.
            let place = kde.place().filter(|place| place.columns().contains(&column));
            let (source, unit) =
                place.map_or((column, 1.0), |place| (place.latitude, place.sphere.arc()));
            let (values, rounded) =
                (Values::of_column(kde.data(), source), Repair::Rounded { column });
            let mut least = unit * values.least_width();
            if are_categories && least == 0.0 {
                *width = values.separating_width().map_or(*width, |width| unit * width);
                repairs.retain(|repair| *repair != rounded);
            } else if repairs.contains(&rounded) {
                least = least.max(*width);
            } else if least > *width {
                repairs.push(rounded);
            }
            minima.push(least);
        }
        Self::new(&kde, &widths, minima, &repairs).map(Some)
    }

    /// The same rows, projected onto their principal components.
    pub(super) fn projected(&self, components: &Components) -> Result<Self> {
        let rows = components.project(self.kde.data().values());
        let supports = vec![Support::Unbounded; components.count()];
        let kde = by_likelihood(
            &rows,
            &Vec::from_iter(self.kde.shares()),
            &supports,
            components.shape(),
        )?;
        let bandwidth = kde.bandwidth();
        Self::new(&kde, bandwidth.per_axis(), components.widths(&self.minima), bandwidth.repairs())
    }

    /// The same rows, with a kernel in proportion to each column's spread over all rows; `None` if
    /// that changes little. Where a column's groups lie far apart, the default kernel follows the
    /// spread within them instead, and may then be too wide for closer groups in another column.
    pub(super) fn in_whole_spreads(&self) -> Result<Option<Self>> {
        let spread =
            |at| Some(winsorised_residuals(&self.column(at)).1.into_iter().fold(0.0, f64::hypot));
        let factors = self.factors(spread);
        factors.iter().any(|&factor| factor > SQRT_2).then(|| self.times(&factors)).transpose()
    }

    /// The same rows, with a kernel in proportion to the bandwidths that the columns get one at a
    /// time. Groups that differ in a single column add to its spread, but not to its own bandwidth.
    /// It is `None` unless some column has significant peaks by itself and would get under half of
    /// its width, which is narrower than any step of the search.
    pub(super) fn in_marginal_bandwidths(&self) -> Result<Option<Self>> {
        let weights = Vec::from_iter(self.kde.shares());
        let marginal = |at: usize| {
            let is_free = self.minima[at] < self.kde.bandwidth().per_axis()[at];
            is_free
                .then(|| gaussian(&weights, &[self.kde.supports()[at]]).fit(&self.column(at)))?
                .ok()
        };
        let factors = self.factors(|at| Some(marginal(at)?.bandwidth().per_axis()[0]));
        for alone in (0..factors.len()).filter(|&at| factors[at] < 0.5).filter_map(marginal) {
            if Scores::of(&Hierarchy::new(alone, Need::Peaks, Rules::default())?)?.count() > 1 {
                return self.times(&factors).map(Some);
            }
        }
        Ok(None)
    }

    fn column(&self, at: usize) -> Vec<f64> {
        self.kde.data().values()[at..].iter().step_by(self.minima.len()).copied().collect()
    }

    /// The factors that put the widths in proportion to each column's `scale`, if it has one, and
    /// keep the kernel's volume.
    fn factors(&self, scale: impl Fn(usize) -> Option<f64>) -> Vec<f64> {
        if self.kde.place().is_some() || self.kde.dimension() == 1 {
            return vec![1.0; self.minima.len()];
        }
        let log_ratio = |(at, width): (usize, &f64)| {
            Some(width.ln() - scale(at)?.ln()).filter(|log| log.is_finite())
        };
        let logs =
            Vec::from_iter(self.kde.bandwidth().per_axis().iter().enumerate().map(log_ratio));
        let mean = logs.iter().flatten().sum::<f64>() / logs.iter().flatten().count() as f64;
        logs.iter().map(|log| log.map_or(1.0, |log| (mean - log).exp())).collect()
    }

    fn times(&self, factors: &[f64]) -> Result<Self> {
        let bandwidth = self.kde.bandwidth();
        let widths = Vec::from_iter(bandwidth.per_axis().iter().zip(factors).map(|(a, b)| a * b));
        Self::new(&self.kde, &widths, self.minima.clone(), bandwidth.repairs())
    }

    fn new(of: &Kde, widths: &[f64], minima: Vec<f64>, repairs: &[Repair]) -> Result<Self> {
        let builder = of.to_builder().bandwidth(at_least(widths, &minima)).repairs(repairs);
        let kde = builder.fit(of.points())?;
        // Every row of a subsample has a positive weight.
        let cells = equal_rows(&cells(&kde), &Vec::from_iter(kde.shares()));
        let (vertices, weights) = cells.iter().map(|cell| (cell.first, cell.weight)).unzip();
        Ok(Self { graph: Graph::connected(&kde, vertices)?, weights, kde, minima })
    }

    /// The scores of the peaks of a [widened](Self::widened) estimate, which has these heights at
    /// the vertices.
    pub(super) fn scores(
        &mut self,
        kde: &Kde,
        heights: Vec<f64>,
        sampling: Sampling,
    ) -> Result<Scores> {
        self.graph.add_ascents(kde, &heights, Rules::default(), false)?;
        let (mesh_error, tree) =
            (self.graph.mesh_error(kde, &heights), self.graph.tree(kde, heights)?);
        let mut weights = vec![0.0; tree.peaks().len()];
        for (vertex, weight) in self.weights.iter().enumerate() {
            tree.basin(vertex).iter().for_each(|&basin| weights[basin] += weight);
        }
        Scores::new(kde, &tree, weights, mesh_error, sampling)
    }

    /// The estimate at a step of the grid; `None` if its kernel would wrap around a period too
    /// often.
    pub(super) fn widened(&self, step: i32) -> Result<Option<Kde>> {
        let widths = capped(self.widths(step), self.kde.supports());
        let builder =
            self.kde.to_builder().bandwidth(widths).repairs(self.kde.bandwidth().repairs());
        match builder.fit(self.kde.points()) {
            Err(kde_core::Error::TooManyImages { .. }) => Ok(None),
            fitted => Ok(Some(fitted?)),
        }
    }

    /// The kernel's standard deviations at a step.
    pub(super) fn widths(&self, step: i32) -> Vec<f64> {
        let factor = (f64::from(step) / 2.0).exp2();
        let widths = self.kde.bandwidth().per_axis().iter().map(|width| width * factor);
        at_least(&Vec::from_iter(widths), &self.minima)
    }
}

/// An estimate's supports, without their bounds.
pub(super) fn periods(kde: &Kde) -> Vec<Support> {
    kde.supports().iter().map(|&of| if of.is_linear() { Support::Unbounded } else { of }).collect()
}

/// The settings of a Gaussian estimate, with one support for each column.
pub(super) fn gaussian(weights: &[f64], supports: &[Support]) -> KdeBuilder {
    let mut builder = Kde::builder();
    if weights.iter().any(|&weight| weight != weights[0]) {
        builder = builder.weights(weights);
    }
    supports.iter().enumerate().fold(builder, |builder, (at, &of)| builder.support(at, of))
}

fn by_likelihood(
    rows: &[f64],
    weights: &[f64],
    supports: &[Support],
    shape: Shape,
) -> kde_core::Result<Kde> {
    let builder = gaussian(weights, supports).bandwidth(Rule::Likelihood(shape));
    builder.tolerance(TOLERANCE).fit(Points::from_row_major(rows, supports.len())?)
}

fn at_least(widths: &[f64], minima: &[f64]) -> Vec<f64> {
    widths.iter().zip(minima).map(|(width, least)| in_range(width.max(*least))).collect()
}

/// Limits each width to half of its column's support, where the estimate is already flat.
pub(super) fn capped(widths: impl IntoIterator<Item = f64>, supports: &[Support]) -> Vec<f64> {
    let cap = |(width, of): (f64, &Support)| in_range(width.min(of.widest_deviation(1)));
    widths.into_iter().zip(supports).map(cap).collect()
}

/// The nearest width that a [`Kde`] accepts.
fn in_range(width: f64) -> f64 {
    width.clamp(1e-300, 1e300)
}

/// Each row's cell. The cells are counted from the medians, so neither units nor outliers move
/// them.
fn cells(kde: &Kde) -> Vec<f64> {
    let (mut cells, mut widths) =
        (kde.data().values().to_vec(), kde.bandwidth().per_axis().to_vec());
    if let Some(place) = kde.place() {
        cells = place.embedded(&cells, widths.len());
        widths.push(widths[place.longitude]);
    }
    let dimension = widths.len();
    for (column, width) in widths.iter().enumerate() {
        let median =
            median(&mut Vec::from_iter(cells[column..].iter().step_by(dimension).copied()));
        cells[column..]
            .iter_mut()
            .step_by(dimension)
            .for_each(|x| *x = ((*x - median) / width / CELL).round());
    }
    cells
}
