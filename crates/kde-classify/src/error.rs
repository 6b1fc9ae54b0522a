//! What can be wrong with an input.

use crate::Posteriors;

/// An input that cannot be used, and why.
///
/// Rows count from 0 in the table given to `fit`, and positions from 0 in the list of priors.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Error {
    #[error("there are {labels} labels for {rows} rows")]
    LabelCount { labels: usize, rows: usize },

    #[error("the prior at position {position} is {value:?}; it must be finite and not negative")]
    InvalidPrior { position: usize, value: f64 },

    #[error("the prior at position {position} is for a label that no row has")]
    UnknownPrior { position: usize },

    #[error("the prior at position {position} is the second one for its label")]
    RepeatedPrior { position: usize },

    #[error("there is no prior for the label of row {row}")]
    MissingPrior { row: usize },

    #[error("the prior of every class is 0")]
    ZeroPriors,

    #[error(
        "the posteriors of {classes} classes at {points} points are past the limit of {} values",
        Posteriors::MAX_VALUES
    )]
    TooManyPosteriors { points: usize, classes: usize },

    #[error(transparent)]
    Density(#[from] kde_core::Error),
}
