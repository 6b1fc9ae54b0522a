//! What can be wrong with an input.

/// An input that cannot be used, and why.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Error {
    #[error("alpha is {value:?}; it must be above 0 and below 1")]
    InvalidAlpha { value: f64 },

    #[error("the threshold is {value:?}; it is a density, and must be positive and finite")]
    InvalidThreshold { value: f64 },

    /// With weights, `rows` is the effective size `(sum w)^2 / sum w^2`.
    #[error(
        "alpha = {alpha:?} needs at least {needed} rows to flag a new point, and {} to flag one \
         of those rows, but the sample counts as {}: give more rows, a greater alpha or a threshold",
        needed.saturating_add(1),
        (rows * 100.0).floor() / 100.0
    )]
    TooFewRows { alpha: f64, needed: usize, rows: f64 },

    #[error(transparent)]
    Density(#[from] kde_core::Error),
}
