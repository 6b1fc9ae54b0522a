//! What can be wrong with a kernel.

use crate::{Kernel, Profile};

/// Why a kernel could not be named or normalised.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum KernelError {
    /// No built-in kernel has this name.
    #[error("unknown kernel {name:?}: choose one of {}", built_in_names())]
    UnknownName {
        /// The name that was given.
        name: String,
    },
    /// The dimension was 0.
    #[error("dimension is 0: a kernel needs at least 1")]
    ZeroDimension,
    /// The dimension is over [`Profile::MAX_DIMENSION`], for a custom profile.
    #[error("dimension is {dimension}: a custom kernel allows {} at most", Profile::MAX_DIMENSION)]
    TooManyDimensions {
        /// The dimension that was asked for.
        dimension: usize,
    },
    /// A custom profile is zero or infinite at its centre.
    #[error("the kernel's profile is {value} at r = 0, where it must be positive and finite")]
    BadPeak {
        /// The profile's value at 0.
        value: f64,
    },
    /// A custom profile returned NaN.
    #[error("the kernel's profile is NaN at r = {radius:?}")]
    NotANumber {
        /// Where it did.
        radius: f64,
    },
    /// A custom profile is negative.
    #[error("the kernel's profile is negative at r = {radius:?}: {value:?}")]
    Negative {
        /// Where it is.
        radius: f64,
        /// The profile's value there.
        value: f64,
    },
    /// A custom profile rises with the radius.
    #[error("the kernel's profile increases between r = {from:?} and r = {to:?}")]
    Increasing {
        /// The smaller radius, with the lower value.
        from: f64,
        /// The larger radius, with the higher value.
        to: f64,
    },
    /// A custom profile is zero everywhere but at its centre.
    #[error("the kernel's profile is 0 at every r > 0, so its integral is 0")]
    ZeroIntegral,
    /// A custom profile's integral diverges, or converges too slowly for the range of `f64`.
    #[error(
        "the kernel's profile has no finite integral in dimension {dimension}: \
         its tail must fall faster than r^-{dimension}, and not underflow while it holds mass"
    )]
    InfiniteIntegral {
        /// The dimension that was asked for.
        dimension: usize,
    },
    /// A custom profile is too noisy, or has too many steps, to be integrated to full precision.
    #[error(
        "the kernel's profile is too rough to integrate in dimension {dimension}: \
         compute it in f64, without cancellation"
    )]
    TooRough {
        /// The dimension that was asked for.
        dimension: usize,
    },
}

fn built_in_names() -> String {
    Kernel::BUILT_IN.each_ref().map(Kernel::name).join(", ")
}
