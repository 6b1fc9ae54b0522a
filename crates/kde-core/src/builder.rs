//! The settings of an estimate, checked once in `fit`.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::engine::Model;
use crate::sample::Sample;
use crate::{Bandwidth, Engine, Error, Kde, Kernel, Points, Result};

pub(crate) const TOLERANCES: RangeInclusive<f64> = 1e-12..=0.1;

/// Settings for a [`Kde`]. No setter fails: [`fit`](Self::fit) checks everything.
///
/// | Setting | Default | Range |
/// |---|---|---|
/// | [`kernel`](Self::kernel) | Gaussian | any [`Kernel`] |
/// | [`bandwidth`](Self::bandwidth) | [Silverman's rule](crate::Rule::Silverman) | any [`Bandwidth`] from 1e-300 to 1e300 |
/// | [`weights`](Self::weights) | equal | finite, not negative, not all 0 |
/// | [`tolerance`](Self::tolerance) | 1e-6 | 1e-12 to 0.1 |
/// | [`engine`](Self::engine) | planned for each call | any [`Engine`] |
///
/// ```
/// use kde_core::{Kde, Kernel};
///
/// let kde = Kde::builder()
///     .kernel(Kernel::Triangular)
///     .bandwidth(2.0)
///     .weights([3.0, 1.0])
///     .fit(&[0.0, 10.0])?;
/// assert!((kde.density_at(&[0.0])? - 0.375).abs() < 1e-6);
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct KdeBuilder {
    kernel: Kernel,
    bandwidth: Bandwidth,
    weights: Option<Arc<[f64]>>,
    tolerance: f64,
    engine: Option<Engine>,
}

impl Default for KdeBuilder {
    fn default() -> Self {
        Self {
            kernel: Kernel::default(),
            bandwidth: Bandwidth::default(),
            weights: None,
            tolerance: Kde::DEFAULT_TOLERANCE,
            engine: None,
        }
    }
}

impl KdeBuilder {
    /// The kernel's shape: a built-in one or a [`Profile`](crate::Profile).
    pub fn kernel(self, kernel: impl Into<Kernel>) -> Self {
        Self { kernel: kernel.into(), ..self }
    }

    /// The kernel's width, or the rule that chooses it.
    pub fn bandwidth(self, bandwidth: impl Into<Bandwidth>) -> Self {
        Self { bandwidth: bandwidth.into(), ..self }
    }

    /// One relative weight for each row. A row of weight 0 has no effect.
    pub fn weights(self, weights: impl AsRef<[f64]>) -> Self {
        Self { weights: Some(weights.as_ref().into()), ..self }
    }

    /// The relative error allowed in each density. A looser one is faster.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Forces one algorithm, for tests and benchmarks. The error bound is the same for all.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine: Some(engine), ..self }
    }

    /// Checks the settings and the sample, copies the sample, and chooses the bandwidth.
    pub fn fit<'a>(&self, sample: impl Into<Points<'a>>) -> Result<Kde> {
        Kde::new(self.model(sample.into())?, self.engine)
    }

    pub(crate) fn model(&self, points: Points) -> Result<Model> {
        if !TOLERANCES.contains(&self.tolerance) {
            return Err(Error::InvalidTolerance { value: self.tolerance });
        }
        let sample = Sample::new(points, self.weights.clone())?;
        let kernel = self.kernel.in_dimension(sample.dimension())?;
        let bandwidth = self.bandwidth.fit(&sample, &kernel)?;
        Ok(Model::new(sample, kernel, bandwidth, self.tolerance))
    }
}
