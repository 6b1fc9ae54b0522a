//! The fitted estimate.

use std::fmt;
use std::sync::Arc;

use nalgebra::DMatrix;
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};

use crate::engine::{Engines, Model, Queries, Scale};
use crate::{Engine, Error, FittedBandwidth, Grid, KdeBuilder, Points, Result, UnitKernel};

/// A kernel density estimate, `f(x) = sum_i w_i k_s(x - x_i)`, with weights that sum to 1.
///
/// At any point, however far out, a density is within the relative [`tolerance`](Self::tolerance)
/// of that sum, plus a few ulps of `log f` (and of the distance, at a compact kernel's edge). A log
/// density is finite wherever `f64` can hold it. Outside a compact kernel's reach the density is
/// exactly 0.
///
/// The model is immutable. It builds its index on first use and keeps it; clones share it.
///
/// ```
/// use kde_core::Kde;
///
/// let kde = Kde::builder().bandwidth(1.0).fit(&[0.0, 1.0, 2.0])?;
/// assert_eq!(kde.density_at(&[1000.0])?, 0.0); // too small for f64, but its log is not:
/// assert!((kde.log_density_at(&[1000.0])? + 498_004.017_551).abs() < 1e-5);
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Kde {
    engines: Arc<Engines>,
}

/// Fitting, and what was fitted.
impl Kde {
    /// The relative error allowed unless [`KdeBuilder::tolerance`] says otherwise.
    pub const DEFAULT_TOLERANCE: f64 = 1e-6;

    /// Fits with the default settings.
    pub fn fit<'a>(sample: impl Into<Points<'a>>) -> Result<Self> {
        Self::builder().fit(sample)
    }

    /// Starts from the default settings.
    pub fn builder() -> KdeBuilder {
        KdeBuilder::default()
    }

    pub(crate) fn new(model: Model, forced: Option<Engine>) -> Result<Self> {
        Ok(Self { engines: Arc::new(Engines::new(model, forced)?) })
    }

    fn model(&self) -> &Model {
        self.engines.model()
    }

    /// The number of columns.
    pub fn dimension(&self) -> usize {
        self.model().sample.dimension()
    }

    /// The sample, in the order given, with any rows of weight 0.
    pub fn points(&self) -> Points<'_> {
        Points::whole_rows(self.model().sample.values(), self.dimension())
    }

    /// The weights as given, if any were.
    pub fn weights(&self) -> Option<&[f64]> {
        self.model().sample.weights()
    }

    /// Each row's part of the total weight.
    pub fn shares(&self) -> impl ExactSizeIterator<Item = f64> + Clone {
        let sample = &self.model().sample;
        (0..sample.len()).map(|row| sample.share(row))
    }

    /// The log of the sum of the weights as given; without weights, of the number of rows.
    pub fn log_total_weight(&self) -> f64 {
        self.model().sample.log_total_weight()
    }

    /// `(sum w)^2 / sum w^2`: the number of equal rows that are as informative as these.
    pub fn effective_size(&self) -> f64 {
        self.model().sample.effective_size()
    }

    /// The kernel, at bandwidth 1 in the sample's dimension.
    pub fn kernel(&self) -> &UnitKernel {
        &self.model().kernel
    }

    /// The bandwidth, the rule that chose it, and any repair.
    pub fn bandwidth(&self) -> &FittedBandwidth {
        &self.model().bandwidth
    }

    /// The relative error allowed in each density.
    pub fn tolerance(&self) -> f64 {
        self.model().tolerance
    }

    /// `log k_s(0)`: the log density of one row alone, at that row. No density exceeds it.
    pub fn log_kernel_peak(&self) -> f64 {
        self.model().log_peak
    }
}

/// The density at points.
impl Kde {
    /// The density at one point.
    pub fn density_at(&self, point: &[f64]) -> Result<f64> {
        Ok(self.density(Points::single(point))?[0])
    }

    /// The log density at one point.
    pub fn log_density_at(&self, point: &[f64]) -> Result<f64> {
        Ok(self.log_density(Points::single(point))?[0])
    }

    /// The density at each point.
    pub fn density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        self.with_queries(points.into(), |queries| self.engines.evaluate(queries, Scale::Linear))
    }

    /// The log density at each point.
    pub fn log_density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        self.with_queries(points.into(), |queries| self.engines.evaluate(queries, Scale::Log))
    }

    /// The algorithm that would evaluate these points. It depends on the model and the points
    /// alone.
    pub fn plan<'a>(&self, points: impl Into<Points<'a>>) -> Result<Engine> {
        self.with_queries(points.into(), |queries| self.engines.plan(queries))
    }

    fn with_queries<T>(&self, points: Points, work: impl FnOnce(&Queries) -> T) -> Result<T> {
        let (expected, found) = (self.dimension(), points.dimension());
        if found != expected {
            return Err(Error::QueryWidth { expected, found });
        }
        Ok(work(&Queries::at(self.model(), points.to_finite_row_major()?)))
    }
}

/// The density at the sample's own rows, each left out of its own estimate.
impl Kde {
    /// For each row, the density at it of the estimate from all other rows.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[0.0, 1.0, 3.0])?;
    /// assert!((kde.leave_one_out_density()?[0] - 0.123_201).abs() < 1e-6);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn leave_one_out_density(&self) -> Result<Vec<f64>> {
        Ok(self.leave_one_out_log_density()?.into_iter().map(f64::exp).collect())
    }

    /// The log of [`leave_one_out_density`](Self::leave_one_out_density).
    pub fn leave_one_out_log_density(&self) -> Result<Vec<f64>> {
        let sample = &self.model().sample;
        if sample.counted_rows().nth(1).is_none() {
            return Err(Error::NothingLeft);
        }
        let sums = self.leave_one_out_log_sums().into_iter().enumerate();
        Ok(sums.map(|(row, sum)| sum - sample.log_share_without(row)).collect())
    }

    /// For each row `i`, `log sum_{j != i} w_j k_s(x_i - x_j)`, with the weights of the whole
    /// sample: what [`log_density`](Self::log_density) would give there if the row's own term were
    /// missing. Scores of the sample and of new points are comparable on this scale.
    pub fn leave_one_out_log_sums(&self) -> Vec<f64> {
        self.engines.evaluate(&Queries::leaving_out(self.model()), Scale::Log)
    }
}

/// The density on a grid.
impl Kde {
    /// A grid that covers the sample and the kernels around it: to their edge if compact, else
    /// for 4 [deviations](UnitKernel::deviation). `sizes` has the number of nodes for each axis, or
    /// one number for all.
    ///
    /// ```
    /// let kde = kde_core::Kde::fit(&[[0.0, 1.0], [1.0, 3.0], [2.0, 2.0]])?;
    /// let grid = kde.covering_grid(&[100])?;
    /// let mass = kde.density_on(&grid)?.iter().sum::<f64>() * grid.cell_volume();
    /// assert!((mass - 1.0).abs() < 1e-3);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn covering_grid(&self, sizes: &[usize]) -> Result<Grid> {
        if sizes.len() != 1 {
            self.check_grid_width(sizes.len())?;
        }
        let kernel = self.kernel();
        let reach = if kernel.kernel().is_compact() { 1.0 } else { 4.0 * kernel.deviation() };
        let widths = self.bandwidth().per_axis().iter().enumerate();
        Grid::new(widths.zip(sizes.iter().cycle()).map(|((column, width), &size)| {
            let (low, high) = self.model().sample.range(column);
            // A bandwidth may be under an ulp of a constant column.
            (
                (low - reach * width).min(low.next_down()),
                (high + reach * width).max(high.next_up()),
                size,
            )
        }))
    }

    /// The density at each node of a grid, which need not hold all of the sample.
    ///
    /// Each value is within `tolerance * max(f, 1e-6 * the grid's largest value)` of the exact
    /// one, and none is negative. For the far tails, pass [`Grid::nodes`] to
    /// [`log_density`](Self::log_density).
    pub fn density_on(&self, grid: &Grid) -> Result<Vec<f64>> {
        self.check_grid_width(grid.axes().len())?;
        Ok(self.engines.evaluate_grid(grid))
    }

    /// The algorithm that [`density_on`](Self::density_on) would use for this grid.
    pub fn plan_on(&self, grid: &Grid) -> Result<Engine> {
        self.check_grid_width(grid.axes().len())?;
        Ok(self.engines.plan_grid(grid))
    }

    fn check_grid_width(&self, found: usize) -> Result<()> {
        let expected = self.dimension();
        if found == expected { Ok(()) } else { Err(Error::GridWidth { expected, found }) }
    }
}

/// Drawing from the estimate.
impl Kde {
    /// The most values (rows times columns) that one call to [`sample`](Self::sample) may draw.
    pub const MAX_DRAWN_VALUES: usize = 1 << 30;

    /// Draws `count` new points, exactly from the estimate, one in each row of the matrix.
    ///
    /// ```
    /// use rand::SeedableRng;
    ///
    /// let kde = kde_core::Kde::fit(&[[0.0, 1.0], [1.0, 3.0], [2.0, 2.0]])?;
    /// let drawn = kde.sample(5, &mut rand_pcg::Pcg64::seed_from_u64(1))?;
    /// assert_eq!(drawn.shape(), (5, 2));
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn sample<R: Rng + ?Sized>(&self, count: usize, rng: &mut R) -> Result<DMatrix<f64>> {
        let Model { sample, kernel, bandwidth, .. } = self.model();
        let (width, limit) = (self.dimension(), Self::MAX_DRAWN_VALUES);
        if count > limit / width {
            return Err(Error::DrawTooLarge { count, width, limit });
        }
        let by_weight = sample.weights().map(|_| WeightedIndex::new(self.shares()));
        let by_weight = by_weight.transpose().map_err(|_| Error::ZeroWeights)?;
        let mut drawn = DMatrix::zeros(count, width);
        let mut offset = vec![0.0; width];
        for mut point in drawn.row_iter_mut() {
            let row = match &by_weight {
                Some(by_weight) => rng.sample(by_weight),
                None => rng.random_range(0..sample.len()),
            };
            kernel.sample_into(rng, &mut offset);
            bandwidth.to_data_units(&mut offset);
            for (column, centre) in sample.row(row).iter().enumerate() {
                point[column] = centre + offset[column];
            }
        }
        Ok(drawn)
    }
}

impl fmt::Debug for Kde {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Kde")
            .field("rows", &self.points().len())
            .field("kernel", self.kernel().kernel())
            .field("bandwidth", self.bandwidth())
            .field("tolerance", &self.tolerance())
            .finish_non_exhaustive()
    }
}
