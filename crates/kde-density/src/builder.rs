//! The settings of a density, checked once in `fit`.

use kde_core::{Bandwidth, Error, Kde, Kernel, Points, Result, Settings, parallel};

use crate::model::Recorded;
use crate::{Density, fit};

/// The settings of a [`Density`]. No setter fails: [`fit`](Self::fit) checks everything.
///
/// A bandwidth, a kernel other than the Gaussian, adaptive widths or a place give the textbook estimate with
/// those settings, exactly as [`KdeBuilder::fit_table`](kde_core::KdeBuilder::fit_table) does.
///
/// # What the table changes
///
/// | The table has | The estimate |
/// |---|---|
/// | Under 20 rows, or weights that amount to fewer | Is the textbook one, since so few rows cannot tell the candidates apart |
/// | Over 100 numeric columns | Is the textbook one, since a covariance matrix for each group would take hundreds of times as long |
/// | Rounded values | Is fitted after each value is moved to a random point within its rounding step (Nagler, 2018), with a fixed seed, and no kernel is narrower than half of that step. Otherwise likelihood would put a spike on every value |
/// | Copies of rows | Keeps their weight, but holds them out together. In a table of one column, so are values that pile up far above their neighbours, unless a pile has 5% of the rows |
/// | A gross outlier, or a few rows with a missing-value code | Keeps them out of the groups (Coretto and Hennig, 2016), and gives each the textbook estimate's kernel, as one more member |
/// | Bounds | Is tried with reflection, after a shifted logarithm that levels the density at the bound (Marron and Ruppert, 1994). If no row is on a bound, it is also tried on a log or logit scale, which keeps correlations but gives the density 0 at the bound itself. A single column gets that scale only if its rows thin out towards the bound |
/// | A period | Wraps each normal and each kernel around it |
/// | Categories | Gives each group its own frequencies. Under the kernel width `s`, a row spreads the part `s^2` of its weight over them, or the textbook estimate's part if that is more |
/// | Gaps | Is chosen on the rows with the fewest gaps, and fitted to all of them once they are filled |
/// | Over 8192 rows in one column, or 32,768 in two | Merges the rows in each cell of a fine grid at their mean |
/// | Over 32,768 rows otherwise | Puts kernels on a subsample of that many, or of `64 sqrt(n)` if that is more. A member that is a mixture of normals, or the textbook estimate, uses every row |
/// | Over 131,072 rows in more than three columns | Mixes in the textbook estimate only if that gets at least half of the weight, since it makes every query slow |
/// | A column whose spread is beyond about 1e-150 to 1e150 | Is the textbook one, since a covariance could not be held |
///
/// The error bound refers to the sum over the centres that are kept.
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
