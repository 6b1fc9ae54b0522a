#![doc = include_str!("../README.md")]

mod builder;
mod clustering;
mod contour;
mod cut;
mod error;
mod grid;
#[cfg(feature = "serde")]
mod record;
mod tree;

pub use builder::ClusteringBuilder;
pub use clustering::Clustering;
pub use contour::{Contour, Outline};
pub use error::Error;
pub use kde_core::{self, Bandwidth, Kde, Kernel, Points, Profile, Rule, nalgebra};

/// The result of anything in this crate that can meet bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;
