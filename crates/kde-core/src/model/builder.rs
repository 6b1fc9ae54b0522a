//! The settings of an estimate, checked once in `fit`.

use std::sync::Arc;

use crate::data::Sample;
use crate::estimate::Definition;
use crate::{
    Adaptive, Engine, Error, FittedBandwidth, Kde, Points, Repair, Result, Settings, Support,
    select,
};

/// Settings for a [`Kde`]. No setter fails: [`fit`](Self::fit) checks everything.
///
/// | Setting | Default | Range |
/// |---|---|---|
/// | [`kernel`](Self::kernel) | Gaussian | any [`Kernel`](crate::Kernel) |
/// | [`bandwidth`](Self::bandwidth) | [automatic](crate::Rule::Auto) | any [`Bandwidth`](crate::Bandwidth) from 1e-300 to 1e300 |
/// | [`weights`](Self::weights) | equal | finite, not negative, not all 0 |
/// | [`support`](Self::support) | unbounded | a [`Support`] for any column |
/// | [`geographic`](Self::geographic) | none | any two columns, which become a [`Place`](crate::Place) |
/// | [`categorical`](Self::categorical) | none | any columns, for [`fit_table`](Self::fit_table) |
/// | [`adaptive`](Self::adaptive) | one bandwidth for all rows | any [`Adaptive`] |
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
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct KdeBuilder {
    pub(crate) settings: Settings,
    repairs: Vec<Repair>,
    allows_constant: bool,
    engine: Option<Engine>,
}

impl KdeBuilder {
    crate::setters!();

    /// Forces one algorithm, for tests and benchmarks. The error bound is the same for all.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine: Some(engine), ..self }
    }

    /// Sets repairs for the model to [report](crate::FittedBandwidth::repairs). This is for code
    /// that derives a bandwidth from a rule's result and gives it as numbers, which would otherwise
    /// lose what the rule repaired.
    pub fn repairs(self, repairs: impl Into<Vec<Repair>>) -> Self {
        Self { repairs: repairs.into(), ..self }
    }

    /// Checks the settings and the sample, copies the sample, and chooses the bandwidth.
    pub fn fit<'a>(&self, sample: impl Into<Points<'a>>) -> Result<Kde> {
        self.fit_sample(self.settings.check(sample.into())?.into())
    }

    /// Lets a rule fit a sample that has no spread at all. Every column is then
    /// [repaired](Repair::ConstantColumn) as it would be beside one that varies.
    pub fn even_if_constant(self) -> Self {
        Self { allows_constant: true, ..self }
    }

    /// Fits a sample that has passed [`Settings::check`].
    pub(crate) fn fit_sample(&self, sample: Arc<Sample>) -> Result<Kde> {
        match self.definition(Arc::clone(&sample)) {
            Err(Error::NoSpread) if self.allows_constant => {}
            definition => return Kde::new(definition?, self.engine),
        }
        let constant = |(column, support): (usize, &Support)| {
            let width = select::constant_width(&sample, column).min(support.widest_deviation(1));
            (width, Repair::ConstantColumn { column })
        };
        let (widths, repairs): (Vec<f64>, Vec<_>) =
            sample.supports.iter().enumerate().map(constant).unzip();
        self.clone().bandwidth(widths).repairs(repairs).fit_sample(sample)
    }

    /// Fits a checked sample with a bandwidth that was chosen elsewhere, and keeps its report.
    pub(crate) fn fit_as_chosen(
        &self,
        sample: Arc<Sample>,
        chosen: &FittedBandwidth,
    ) -> Result<Kde> {
        let definition = self.clone().bandwidth(chosen).definition(sample)?;
        Kde::new(Definition { bandwidth: chosen.clone(), ..definition }, self.engine)
    }

    /// Chooses the bandwidth and any factors for a sample that has passed [`Settings::check`].
    pub(crate) fn definition(&self, sample: Arc<Sample>) -> Result<Definition> {
        let (settings, columns) = (&self.settings, sample.dimension());
        if let Some(column) =
            self.repairs.iter().filter_map(Repair::column).find(|&at| at >= columns)
        {
            return Err(Error::NoSuchColumn { column, columns });
        }
        let (tolerance, supports) = (settings.tolerance, sample.supports.clone());
        let kernel = settings.kernel.clone().unwrap_or_default().in_dimension(columns)?;
        let asked = settings.bandwidth.clone().unwrap_or_default();
        let bandwidth = select::bandwidth(&asked, &sample, &kernel)?;
        let (rule, repairs) = (bandwidth.rule(), [bandwidth.repairs(), &self.repairs].concat());
        let bandwidth = bandwidth.chosen_by(rule, repairs);

        let fixed = Definition { sample, kernel, bandwidth, factors: None, supports, tolerance };
        let factors = match &settings.adaptive {
            Some(Adaptive::Abramson) => Some(select::abramson(&fixed)?),
            Some(Adaptive::Factors(factors)) => Some(factors.clone()),
            None => None,
        };
        Ok(Definition { factors, ..fixed })
    }
}
