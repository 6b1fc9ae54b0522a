//! Rules that choose a bandwidth from the sample.

use std::fmt;

use super::spread::Column;
use super::{FittedBandwidth, Repair};
use crate::sample::Sample;
use crate::{Error, Result, UnitKernel, parallel};

/// A way to choose one bandwidth for each column.
///
/// Below, `n` is the effective size `(sum w)^2 / sum w^2`. The formulas give a Gaussian's
/// bandwidth; any other kernel is scaled to the same [`deviation`](UnitKernel::deviation).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// `sd * n^(-1/(d+4))`. One outlier can inflate it.
    Scott,
    /// `c * min(sd, IQR / 1.34) * n^(-1/(d+4))`, with `sd` alone where the quartiles coincide
    /// or one row has over half of the weight.
    /// In one dimension `c = 0.9`, as in R's `bw.nrd0`; above, `c = (4 / (d + 2))^(1/(d+4))`, which
    /// is optimal for normal data.
    Silverman,
}

impl Rule {
    /// Every rule.
    pub const ALL: [Self; 2] = [Self::Scott, Self::Silverman];

    /// The name that [`Bandwidth`](crate::Bandwidth) parses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scott => "scott",
            Self::Silverman => "silverman",
        }
    }

    pub(super) fn apply(self, sample: &Sample, kernel: &UnitKernel) -> Result<FittedBandwidth> {
        let dimension = sample.dimension();
        let size = sample.effective_size();
        let factor = self.factor(dimension as f64, size) / kernel.deviation();
        let spreads = parallel::map(sample.values().len() > 50_000, 0..dimension, |column| {
            Column::varying(sample, column, size).map(|column| self.spread(column))
        });
        if spreads.iter().all(Option::is_none) {
            return Err(Error::NoSpread);
        }
        let constant = (0..dimension).filter(|&column| spreads[column].is_none());
        let repairs = constant.map(|column| Repair::ConstantColumn { column }).collect();
        let widths = spreads.iter().enumerate().map(|(column, spread)| {
            let (low, high) = sample.range(column);
            spread.map_or((high - low).max(1.0), |spread| spread * factor)
        });
        Ok(FittedBandwidth::diagonal(widths.collect())?.chosen_by(Some(self), repairs))
    }

    fn factor(self, dimension: f64, size: f64) -> f64 {
        let rate = 1.0 / (dimension + 4.0);
        let constant = match self {
            Self::Scott => 1.0,
            Self::Silverman if dimension == 1.0 => 0.9,
            Self::Silverman => (4.0 / (dimension + 2.0)).powf(rate),
        };
        constant * size.powf(-rate)
    }

    fn spread(self, column: Column) -> f64 {
        match self {
            Self::Scott => column.deviation(),
            Self::Silverman => column.robust_deviation(),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
