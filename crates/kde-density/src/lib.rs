#![doc = include_str!("../README.md")]

// Each module imports only from those above it.
mod weighting;

mod copies;

mod rows;

mod centres;

mod groups;

mod scales;

mod kernels;

mod validation;

mod choice;

mod candidates;

mod model;

mod fit;

mod builder;

pub use builder::DensityBuilder;
pub use kde_core::{
    self, Error, Grid, Kde, Mixture, Points, Result, Support, TableKde, nalgebra, seeded_rng,
};
pub use model::{Density, Member, Recipe};
