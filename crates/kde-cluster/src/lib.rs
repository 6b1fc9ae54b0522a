#![doc = include_str!("../README.md")]

mod builder;
mod clustering;
mod components;
mod contour;
mod cut;
mod error;
mod graph;
mod grid;
mod height;
mod hierarchy;
mod noise;
#[cfg(feature = "serde")]
mod record;
mod regions;
mod rounding;
mod rows;
mod search;
mod significance;
mod summary;
mod table;
mod tree;

pub use builder::ClusteringBuilder;
pub use clustering::Clustering;
pub use contour::{Contour, Outline, Region};
pub use cut::Cut;
pub use error::Error;
pub use kde_core::{
    self, Adaptive, Bandwidth, Kde, Kernel, Points, Profile, Rule, Shape, Support, nalgebra,
};
pub use summary::{Cluster, Peak};

/// The result of anything in this crate that can meet bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;
