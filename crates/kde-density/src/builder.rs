//! The settings of a density, checked once in `fit`.

use kde_core::{Bandwidth, Error, Kde, Kernel, Points, Result, Settings, parallel};

use crate::model::Recorded;
use crate::{Density, fit};

/// The settings of a [`Density`]. No setter fails: [`fit`](Self::fit) checks everything.
///
/// A bandwidth, a kernel other than the Gaussian, adaptive widths or a place give the textbook estimate with
/// those settings, exactly as [`KdeBuilder::fit_table`](kde_core::KdeBuilder::fit_table) does.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DensityBuilder {
    settings: Settings,
    is_chain: bool,
}

impl Density {
    /// Fits with the default settings. NaN is a gap.
    pub fn fit<'a>(rows: impl Into<Points<'a>>) -> Result<Self> {
        Self::builder().fit(rows)
    }

    /// The default settings.
    pub fn builder() -> DensityBuilder {
        DensityBuilder::default()
    }
}

impl DensityBuilder {
    kde_core::setters!();

    /// Whether the rows are a Markov chain in order, or several end to end. Neighbouring rows are then
    /// held out together, so that the chain's path is not taken for a feature of the density.
    pub fn chain(self, is_chain: bool) -> Self {
        Self { is_chain, ..self }
    }

    /// Checks the settings and the rows, and chooses the estimate. NaN is a gap.
    ///
    /// # Errors
    ///
    /// Where [`KdeBuilder::fit_table`](kde_core::KdeBuilder::fit_table) fails, and for a chain whose
    /// settings ask for a textbook estimate with a bandwidth rule.
    pub fn fit<'a>(&self, rows: impl Into<Points<'a>>) -> Result<Density> {
        let Settings { kernel, bandwidth, adaptive, .. } = &self.settings;
        let is_gaussian = matches!(kernel, None | Some(Kernel::Gaussian));
        let has_place = self.settings.supports.values().any(|support| support.sphere().is_some());
        let is_default = is_gaussian && bandwidth.is_none() && adaptive.is_none() && !has_place;
        if self.is_chain && !is_default && matches!(bandwidth, None | Some(Bandwidth::Rule(_))) {
            return Err(Error::ChainWithRule);
        }
        let table = self.settings.check_table(rows.into())?;
        let fit = || Kde::builder().settings(self.settings.clone()).fit_checked(&table);
        if !is_default {
            return Ok(fit()?.into());
        }
        let (textbook, recorded) = parallel::join(true, fit, || Recorded::of_columns(&table));
        let textbook = textbook?;
        let chosen = fit::fit(&table, &textbook, self.is_chain)?;
        Ok(Density { recorded: Some(recorded), ..chosen.unwrap_or_else(|| textbook.into()) })
    }
}
