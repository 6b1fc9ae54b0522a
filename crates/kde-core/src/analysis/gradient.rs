//! The gradient of the density and of its log.

use nalgebra::DMatrix;

use crate::columns::map_points;
use crate::estimate::{Call, LogGradients, WeightedMeans};
use crate::{Error, Kde, Mixture, Points, Result, Term};

/// A term's error is measured in its own bandwidths, which may be this much narrower than those of
/// the terms that matter at a point. Its background is lowered to match.
const STEEPNESS: f64 = 1000.0;

/// The gradient, for the differentiable kernels.
impl Kde {
    /// The gradient of the density at each point, one in each row of the matrix.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[[0.0, 0.0]])?;
    /// let gradient = kde.gradient(&[[1.0, 0.0]])?;
    /// assert!((gradient[(0, 0)] + 0.096_532).abs() < 1e-6 && gradient[(0, 1)].abs() < 1e-6);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    ///
    /// The Gaussian, Cauchy, biweight and triweight kernels are differentiable everywhere. The
    /// Epanechnikov and cosine kernels are too, except at their edge, where a row counts as
    /// outside. Where the density is 0, the gradient is 0. On a reflecting bound, it runs along the
    /// bound. Along a longitude or a latitude, it is per unit of that angle.
    ///
    /// # Error bound
    ///
    /// The rows' gradients can cancel, so the error is relative to their sizes. Measure lengths in
    /// bandwidths, and let `t` be one row's term in the density. Each component is then within
    /// `3 * tolerance * sum(t + |gradient of t|)`, however far out the point is, plus the effect of
    /// a few ulps of each distance. A row with a factor counts `t / factor` there.
    ///
    /// # Errors
    ///
    /// For any other kernel, and for points of the wrong width or that are not finite.
    pub fn gradient<'a>(&self, points: impl Into<Points<'a>>) -> Result<DMatrix<f64>> {
        Mixture::from(self.clone()).gradient(points)
    }

    /// The gradient of the log density at each point, one in each row of the matrix. It is finite
    /// far out in a tail, where the density and its gradient underflow.
    ///
    /// Its error is that of [`gradient`](Self::gradient), over the density. Where the log density
    /// is minus infinity, it is 0.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[0.0, 1.0, 2.0])?;
    /// assert!((kde.log_density_gradient(&[1000.0])?[0] + 998.0).abs() < 1e-3);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn log_density_gradient<'a>(&self, points: impl Into<Points<'a>>) -> Result<DMatrix<f64>> {
        Mixture::from(self.clone()).log_density_gradient(points)
    }

    pub(crate) fn check_differentiable(&self) -> Result<()> {
        match self.geometry.euclidean().main_sum().is_differentiable() {
            true => Ok(()),
            false => {
                Err(Error::NotDifferentiable { kernel: self.kernel().kernel().name().to_owned() })
            }
        }
    }
}

/// The gradient, which is the weighted sum of the terms'.
impl Mixture {
    /// As [`Kde::gradient`].
    pub fn gradient<'a>(&self, points: impl Into<Points<'a>>) -> Result<DMatrix<f64>> {
        self.gradients(points.into(), |log, partial| match log.exp() {
            density if density.is_normal() => density * partial,
            // The density may overflow or underflow where its gradient does not.
            _ => (log + partial.abs().ln()).exp().copysign(partial),
        })
    }

    /// As [`Kde::log_density_gradient`].
    pub fn log_density_gradient<'a>(&self, points: impl Into<Points<'a>>) -> Result<DMatrix<f64>> {
        self.gradients(points.into(), |_, partial| partial)
    }

    /// `scale` takes a point's log density, and a component of the gradient of that log.
    fn gradients(&self, points: Points, scale: impl Fn(f64, f64) -> f64) -> Result<DMatrix<f64>> {
        self.plain()?;
        self.terms()[0].estimate.numbers().check_differentiable()?;
        let dimension = self.dimension();
        let LogGradients { logs, gradients, .. } =
            self.log_gradients(&self.terms()[0].estimate.numbers().checked(points)?, |_, _| 1.0);
        let entry = |row, column| scale(logs[row], gradients[row * dimension + column]);
        Ok(DMatrix::from_fn(logs.len(), dimension, entry))
    }

    /// The log density and its gradient in the data's units, with the weighted mean of a
    /// `sharpness` that each term, by its index, has at each point.
    pub(super) fn log_gradients(
        &self,
        points: &[f64],
        sharpness: impl Fn(usize, &[f64]) -> f64,
    ) -> LogGradients {
        if let Ok(Some(_)) = self.plain() {
            return self.terms()[0].log_gradients(points, None);
        }
        let dimension = self.dimension();
        let mut means = WeightedMeans::new(points.len() / dimension, dimension);
        let mut log_backgrounds =
            self.log_sums(points, None, 0.0).expect("the columns are numeric");
        let log_part = (self.background_budget() / STEEPNESS).ln();
        log_backgrounds.iter_mut().for_each(|log| *log += log_part);
        for (index, term) in self.terms().iter().enumerate() {
            let LogGradients { logs, gradients, .. } =
                term.log_gradients(points, Some(&log_backgrounds));
            let each = points.chunks(dimension).zip(gradients.chunks(dimension)).zip(logs);
            for (at, ((point, gradient), log)) in each.enumerate().filter(|it| it.1.1.is_finite()) {
                means.add(at, log, sharpness(index, point), gradient.iter().copied());
            }
        }
        means.finish()
    }
}

impl Term {
    /// The log of the weighted density, and its gradient in the data's units.
    fn log_gradients(&self, points: &[f64], log_backgrounds: Option<&[f64]>) -> LogGradients {
        let (columns, kde) = (self.estimate.columns(), self.estimate.numbers());
        let (mapped, log_jacobians) = map_points(columns, points);
        let log_backgrounds = log_backgrounds.map(|logs| self.to_own_scale(logs, &log_jacobians));
        let call = Call::at(&mapped).with_log_backgrounds(log_backgrounds.as_deref());
        let (mut logs, mut gradients) = kde.geometry.log_gradients(call);
        logs.iter_mut().zip(log_jacobians).for_each(|(log, of)| *log += of + self.log_weight);
        for (gradient, point) in
            gradients.chunks_mut(columns.len()).zip(points.chunks(columns.len()))
        {
            for (at, (partial, &x)) in gradient.iter_mut().zip(point).enumerate() {
                if let Some(map) = columns[at].map() {
                    *partial =
                        *partial * map.log_jacobian(x).exp() + map.log_jacobian_derivative(x);
                    // Unlike `clamp`, this also makes NaN finite.
                    *partial = f64::MIN.max(f64::MAX.min(*partial));
                }
            }
        }
        LogGradients { logs, gradients, sharpness: None }
    }
}
