//! The fitted estimate. Its methods check their input and hand the work to its [`Geometry`]. The
//! `estimate` module describes the way from a query to the kernel sum.

use std::borrow::Cow;
use std::fmt;

use kde_engine::Scale;

use crate::data::Sample;
use crate::estimate::{Call, Definition, Geometry};
use crate::{
    Engine, Error, FittedBandwidth, KdeBuilder, Kernel, Place, Points, Result, Support, UnitKernel,
};

/// A kernel density estimate, `f(x) = sum_i w_i k_s(x - x_i)`, with weights that sum to 1
/// (Rosenblatt, 1956; Parzen, 1962). Here `k_s` is the kernel scaled by the bandwidth `s`.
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
    pub(crate) geometry: Geometry,
}

/// Fitting, and what was fitted.
impl Kde {
    /// The relative error allowed unless [`KdeBuilder::tolerance`] says otherwise.
    pub const DEFAULT_TOLERANCE: f64 = crate::types::DEFAULT_TOLERANCE;

    /// Fits with the default settings.
    pub fn fit<'a>(sample: impl Into<Points<'a>>) -> Result<Self> {
        Self::builder().fit(sample)
    }

    /// Starts from the default settings.
    pub fn builder() -> KdeBuilder {
        KdeBuilder::default()
    }

    /// The settings that fit this model again from its [`points`](Self::points), with no search:
    /// the bandwidth and the factors are given as numbers.
    pub fn to_builder(&self) -> KdeBuilder {
        let mut builder = Self::builder()
            .kernel(self.kernel().kernel().clone())
            .bandwidth(self.bandwidth())
            .tolerance(self.tolerance());
        for (column, &support) in self.supports().iter().enumerate() {
            builder = builder.support(column, support);
        }
        builder.settings.weights = self.data().weights();
        self.factors().into_iter().fold(builder, KdeBuilder::adaptive)
    }

    /// The model with the weight 0 on each row whose weight underflows, as many do in a
    /// conditional. Such rows show only in log densities, and must not stretch a grid or start a
    /// search.
    pub(crate) fn without_underflow(&self) -> Result<Self> {
        let Some(logs) = self.data().given_log_weights() else { return Ok(self.clone()) };
        let weight = |log: &f64| Some(log.exp()).filter(|weight| weight.is_normal()).unwrap_or(0.0);
        self.to_builder().weights(Vec::from_iter(logs.iter().map(weight))).fit(self.points())
    }

    pub(crate) fn check_gaussian(&self, operation: &'static str) -> Result<()> {
        match self.kernel().kernel() {
            Kernel::Gaussian => Ok(()),
            other => Err(Error::NotGaussian { operation, kernel: other.name().to_owned() }),
        }
    }

    /// The same model at another tolerance, which must be in range.
    pub(crate) fn with_tolerance(&self, tolerance: f64) -> Result<Self> {
        match tolerance == self.tolerance() {
            true => Ok(self.clone()),
            false => Self::new(Definition { tolerance, ..self.definition().clone() }, None),
        }
    }

    pub(crate) fn new(definition: Definition, forced: Option<Engine>) -> Result<Self> {
        Ok(Self { geometry: Geometry::new(definition, forced)? })
    }

    pub(crate) fn definition(&self) -> &Definition {
        self.geometry.definition()
    }

    /// The checked rows and weights, for subsamples and other summaries of the table.
    pub fn data(&self) -> &Sample {
        &self.definition().sample
    }

    /// The number of columns.
    pub fn dimension(&self) -> usize {
        self.data().dimension()
    }

    /// The sample, in the order given, with any rows of weight 0. Periodic columns are wrapped.
    pub fn points(&self) -> Points<'_> {
        self.data().points()
    }

    /// These rows of [`points`](Self::points), one after another.
    pub fn points_at(&self, rows: &[usize]) -> Result<Vec<f64>> {
        match rows.iter().find(|&&row| row >= self.data().len()) {
            Some(&row) => Err(Error::NoSuchRow { row, rows: self.data().len() }),
            None => Ok(self.data().select(rows)),
        }
    }

    /// The weights as given, if any were.
    pub fn weights(&self) -> Option<&[f64]> {
        self.data().given_weights()
    }

    /// Each row's normalised weight: its weight divided by the total.
    pub fn shares(&self) -> impl ExactSizeIterator<Item = f64> + Clone {
        let sample = self.data();
        (0..sample.len()).map(|row| sample.weight(row))
    }

    /// The log of the sum of the weights as given; without weights, of the number of rows.
    pub fn log_total_weight(&self) -> f64 {
        self.data().log_total_weight()
    }

    /// Kish's effective sample size, `(sum w)^2 / sum w^2`: the number of equal rows that are as
    /// informative as these.
    pub fn effective_size(&self) -> f64 {
        self.data().effective_size()
    }

    /// The kernel, at bandwidth 1 in the sample's dimension.
    pub fn kernel(&self) -> &UnitKernel {
        &self.definition().kernel
    }

    /// The bandwidth, the rule that chose it, and any repair.
    pub fn bandwidth(&self) -> &FittedBandwidth {
        &self.definition().bandwidth
    }

    /// Each row's multiple of the bandwidth, if the model is [adaptive](crate::Adaptive).
    pub fn factors(&self) -> Option<&[f64]> {
        self.definition().factors.as_deref()
    }

    /// Each column's bounds or period.
    pub fn supports(&self) -> &[Support] {
        &self.definition().supports
    }

    /// The columns that are a longitude and a latitude, if any are.
    pub fn place(&self) -> Option<Place> {
        if let Geometry::Spherical(sphere) = &self.geometry { Some(sphere.place) } else { None }
    }

    /// The estimate of the [embedded](Place::embedded) rows, or this one if it has no place.
    pub(crate) fn euclidean(&self) -> Self {
        Self { geometry: Geometry::Euclidean(self.geometry.euclidean().clone()) }
    }

    /// The relative error allowed in each density.
    pub fn tolerance(&self) -> f64 {
        self.definition().tolerance
    }

    /// `log k_s(0)`: the log density of one row alone, at that row, with no support and no factor.
    pub fn log_kernel_peak(&self) -> f64 {
        self.definition().log_peak()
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
        Ok(self.geometry.evaluate(Call::at(&self.checked(points.into())?), Scale::Linear))
    }

    /// The log density at each point.
    pub fn log_density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        Ok(self.log_sums(Call::at(&self.checked(points.into())?)))
    }

    /// Whether the log density at each point is at least `log_level`.
    ///
    /// It is faster than [`log_density`](Self::log_density), since each sum stops as soon as its
    /// bounds settle the answer. Within the tolerance of the level, it may answer either way.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[0.0, 1.0, 3.0])?;
    /// assert_eq!(kde.log_density_reaches(&[1.0, 9.0], 0.01f64.ln())?, [true, false]);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn log_density_reaches<'a>(
        &self,
        points: impl Into<Points<'a>>,
        log_level: f64,
    ) -> Result<Vec<bool>> {
        self.reaches(Call::at(&self.checked(points.into())?), log_level)
    }

    /// The algorithm that would evaluate these points. An adaptive model sums its rows in groups of
    /// similar bandwidth, and this is the algorithm for the largest group. It depends on the model
    /// and the points alone.
    ///
    /// ```
    /// use kde_core::{Engine, Kde};
    ///
    /// let sample: Vec<f64> = (0..100_000).map(|i| f64::from(i).sin()).collect();
    /// assert_eq!(Kde::fit(&sample)?.plan(&sample)?, Engine::Lattice);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn plan<'a>(&self, points: impl Into<Points<'a>>) -> Result<Engine> {
        Ok(self.geometry.plan(&self.checked(points.into())?))
    }

    pub(crate) fn log_sums(&self, call: Call) -> Vec<f64> {
        self.geometry.evaluate(call, Scale::Log)
    }

    /// The queries, one after another, if they are finite and of the right width.
    pub(crate) fn checked<'a>(&self, points: Points<'a>) -> Result<Cow<'a, [f64]>> {
        let values = points.checked(self.dimension())?;
        match self.place() {
            Some(place) => place.checked(values, self.dimension()),
            None => Ok(values),
        }
    }

    /// Whether each log density is at least `log_level`, which must not be NaN.
    pub(crate) fn reaches(&self, call: Call, log_level: f64) -> Result<Vec<bool>> {
        if log_level.is_nan() {
            Err(Error::NanLevel)
        } else {
            Ok(self.geometry.reaches(call, log_level))
        }
    }
}

impl fmt::Debug for Kde {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Kde")
            .field("rows", &self.points().len())
            .field("kernel", self.kernel().kernel())
            .field("bandwidth", self.bandwidth())
            .field("supports", &self.supports())
            .field("is_adaptive", &self.factors().is_some())
            .field("tolerance", &self.tolerance())
            .finish_non_exhaustive()
    }
}
