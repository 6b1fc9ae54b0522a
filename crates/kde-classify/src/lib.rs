#![doc = include_str!("../README.md")]

mod bandwidth;
mod builder;
mod classifier;
mod error;
mod posteriors;
mod priors;
#[cfg(feature = "serde")]
mod record;

pub use bandwidth::Repair;
pub use builder::ClassifierBuilder;
pub use classifier::Classifier;
pub use error::Error;
pub use kde_core::{self, Bandwidth, Kde, Kernel, Points, Profile, Rule, nalgebra};
pub use posteriors::Posteriors;

/// The result of anything in this crate that can meet bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;
