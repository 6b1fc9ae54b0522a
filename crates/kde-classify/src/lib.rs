#![doc = include_str!("../README.md")]

mod builder;
mod choice;
mod classifier;
mod coding;
mod costs;
mod density;
mod error;
mod labels;
mod posteriors;
mod priors;
#[cfg(feature = "serde")]
mod record;
mod repair;
mod rules;
mod scores;
mod search;
mod training;

pub use builder::ClassifierBuilder;
pub use choice::{Choice, Proportions, Recipe, Validation};
pub use classifier::Classifier;
pub use density::{ClassDensity, Component};
pub use error::Error;
pub use kde_core::{
    self, Adaptive, Bandwidth, Kde, Kernel, Points, Profile, Rule, Shape, Support, nalgebra,
};
pub use posteriors::Posteriors;
pub use repair::ClassifierRepair;

/// The result of anything in this crate that can meet bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;
