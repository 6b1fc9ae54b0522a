#![doc = include_str!("../README.md")]

// Each module imports only from those above it, which `cargo xtask verify layers` checks.
mod types;

pub mod data;

pub mod columns;

mod estimate;

mod select;

mod model;

mod analysis;

pub use analysis::{Mode, Partial, Survey, seeded_rng};
pub use kde_engine::{Axis, Engine, Neighbour, dense, numeric, parallel};
pub use kde_kernels::{Kernel, KernelError, Profile, UnitKernel, axioms};
pub use model::{Condenser, Kde, KdeBuilder, Mixture, RowIndex, Settings, TableKde, Term};
pub use nalgebra;
pub use rand;
pub use select::recording_step;
pub use types::{
    Adaptive, Bandwidth, Error, FittedBandwidth, Grid, Place, Points, Repair, Result, Rule, Shape,
    Sphere, Support, Weights,
};
