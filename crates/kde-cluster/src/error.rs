//! What can be wrong with a request for clusters.

use crate::Clustering;

/// A request that cannot be met, and why.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Error {
    #[error("the level is {value:?}; it must be positive and finite")]
    InvalidLevel { value: f64 },

    #[error("the mass is {value:?}; it must be above 0 and below 1")]
    InvalidMass { value: f64 },

    #[error("the number of clusters is 0; it must be at least 1")]
    ZeroClusters,

    #[error(
        "{wanted} clusters were asked for, but the number of peaks in the density is {found}: \
         ask for fewer, or give a smaller bandwidth"
    )]
    TooFewPeaks { wanted: usize, found: usize },

    #[error(
        "the clusters cover more than the limit of {} grid nodes: \
         give a larger bandwidth, a higher level or a smaller mass",
        Clustering::MAX_NODES
    )]
    RegionTooLarge,

    #[error(
        "the period of column {column} is too many bandwidths long for a grid: give a larger bandwidth"
    )]
    PeriodTooLong { column: usize },

    #[error("contours need 1 or 2 columns, but the sample has {found}")]
    NoContours { found: usize },

    #[error("contours need a grid, but the kernels' widths differ too much for one")]
    NoGrid,

    #[error("regions need 2 columns, but the sample has {found}")]
    NoRegions { found: usize },

    #[error(transparent)]
    Density(#[from] kde_core::Error),
}

impl Error {
    /// The index of the column that the error is about, if it is about one. The message calls it
    /// `column {index}`.
    pub fn column(&self) -> Option<usize> {
        match self {
            Self::PeriodTooLong { column } => Some(*column),
            Self::Density(cause) => cause.column(),
            _ => None,
        }
    }
}
