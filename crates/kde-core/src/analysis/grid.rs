//! A mixture's density on a grid, and the limits of a grid that shows it well.

use kde_engine::{BATCH, GRID_BACKGROUND};

use crate::{Error, Grid, Mixture, Result, parallel};

/// A resolving grid leaves one of these probabilities past each end of an axis. The least is that
/// of a normal past 4 standard deviations.
const TAILS: [f64; 8] = [3e-5, 3e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05];

/// A grid resolves a column if no step along it holds more than this probability. For a normal,
/// that is a step of an eighth of a standard deviation.
const STEP_MASS: f64 = 0.05;

/// A coarse grid can't do that, so a step may also hold this many times the mean of all steps.
const STEP_RATIO: f64 = 5.0;

/// The densest step is looked for among this many slices of equal probability.
const SLICES: u32 = 20;

/// An axis goes on to a bound that is within this part of its length.
const NEAR_BOUND: f64 = 0.1;

/// The tolerance of the probabilities that set the limits.
const ROUGH: f64 = 0.01;

/// The density on a grid.
impl Mixture {
    /// As [`Kde::covering_grid`](crate::Kde::covering_grid): it covers every term's rows and
    /// kernels.
    pub fn covering_grid(&self, sizes: &[usize]) -> Result<Grid> {
        if let Some(kde) = self.plain()? {
            return kde.covering_grid(sizes);
        }
        let mut axes = vec![(f64::MAX, f64::MIN, 0); self.dimension()];
        for estimate in self.for_search()?.terms().iter().map(|term| &term.estimate) {
            let grid = estimate.numbers().covering_grid(sizes)?;
            for (at, (all, axis)) in axes.iter_mut().zip(grid.axes()).enumerate() {
                let end = |mapped| self.confine(at, estimate.columns()[at].invert(mapped));
                *all = (all.0.min(end(axis.start())), all.1.max(end(axis.end())), axis.len());
            }
        }
        Grid::new(axes)
    }

    /// A grid whose nodes are close enough to show the density's peak, and a lower bound on the
    /// probability inside it.
    ///
    /// It is the [covering grid](Self::covering_grid) where that will do. Along a column with a
    /// long tail, it leaves out as little as it must, and at most 5% at each end. A place is an error.
    pub fn resolving_grid(&self, sizes: &[usize]) -> Result<(Grid, f64)> {
        if self.terms()[0].estimate.place().is_some() {
            return Err(Error::NotForPlaces { what: "a resolving grid".into() });
        }
        let (mut axes, mut inside) = (Vec::new(), 1.0);
        for (column, axis) in self.covering_grid(sizes)?.axes().iter().enumerate() {
            let terms = self.projection(&[column])?.terms().to_vec();
            let marginal = Self::of_terms(terms, self.supports_of(&[column]), ROUGH)?;
            let (low, high) = marginal.resolved_range((axis.start(), axis.end()), axis.len())?;
            if !self.supports()[column].is_periodic() {
                inside -=
                    (marginal.cdf(&[low])?[0] + marginal.survival(&[high])?[0]) / (1.0 - ROUGH);
            }
            axes.push((low, high, axis.len()));
        }
        Ok((Grid::new(axes)?, f64::max(inside, 0.0)))
    }

    /// The part of a range that so many nodes resolve, for a mixture of one column.
    fn resolved_range(&self, whole: (f64, f64), nodes: usize) -> Result<(f64, f64)> {
        let length = |(low, high): (f64, f64)| high - low;
        let levels = (0..SLICES).map(|slice| (f64::from(slice) + 0.5) / f64::from(SLICES));
        let cuts = self.quantiles(&Vec::from_iter(levels))?;
        let slice = cuts.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::MAX, f64::min);
        let longest = slice * f64::from(SLICES) * (STEP_MASS * (nodes - 1) as f64).max(STEP_RATIO);

        let support = self.supports()[0];
        if length(whole) <= longest || support.is_periodic() {
            return Ok(whole);
        }
        let (lows, highs) =
            (self.quantiles(&TAILS)?, self.quantiles(&TAILS.map(|tail| 1.0 - tail))?);
        let pairs = (0..TAILS.len()).flat_map(|low| (0..TAILS.len()).map(move |high| (low, high)));
        let resolved = pairs.filter(|&(low, high)| highs[high] - lows[low] <= longest);
        let cheapest =
            resolved.min_by(|a, b| (TAILS[a.0] + TAILS[a.1]).total_cmp(&(TAILS[b.0] + TAILS[b.1])));
        let (low, high) = cheapest.unwrap_or((TAILS.len() - 1, TAILS.len() - 1));
        let (low, high) = (lows[low], highs[high]);

        // Any length to spare becomes margins, and an end that is near a bound goes on to it.
        let margin = (longest - (high - low)).clamp(0.0, high - low) / 2.0;
        let extend = |end: f64, bound: f64| {
            if (end - bound).abs() < NEAR_BOUND * (high - low) { bound } else { end }
        };
        let (least, most) = support.ends();
        let range = (
            extend((low - margin).max(whole.0), least),
            extend((high + margin).min(whole.1), most),
        );
        Ok(if Grid::new([(range.0, range.1, nodes)]).is_ok() { range } else { whole })
    }

    /// As [`Kde::density_on`](crate::Kde::density_on).
    pub fn density_on(&self, grid: &Grid) -> Result<Vec<f64>> {
        if let Some(kde) = self.plain()? {
            return kde.density_on(grid);
        }
        self.terms()[0].estimate.numbers().check_grid_width(grid.axes().len())?;
        let mut values = Vec::with_capacity(grid.len());
        for nodes in parallel::spans(grid.len(), BATCH) {
            let logs = self.log_sums(&grid.nodes(nodes), None, GRID_BACKGROUND)?;
            values.extend(logs.into_iter().map(f64::exp));
        }
        Ok(values)
    }
}
