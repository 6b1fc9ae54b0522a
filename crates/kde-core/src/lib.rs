#![doc = include_str!("../README.md")]

mod bandwidth;
mod builder;
mod engine;
mod error;
mod grid;
mod kde;
mod numeric;
mod parallel;
mod points;
#[cfg(feature = "serde")]
mod record;
mod sample;
mod weights;

pub use bandwidth::{Bandwidth, FittedBandwidth, Repair, Rule};
pub use builder::KdeBuilder;
pub use engine::Engine;
pub use error::Error;
pub use grid::{Axis, Grid};
pub use kde::Kde;
pub use kde_kernels::{Kernel, KernelError, Profile, UnitKernel};
pub use nalgebra;
pub use numeric::log_sum_exp;
pub use points::Points;

/// The result of anything in this crate that can meet bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;
