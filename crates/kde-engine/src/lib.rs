#![doc = include_str!("../README.md")]

mod cumulative;
mod engines;
mod error;
mod input;
pub mod numeric;
pub mod parallel;
mod plan;
mod simd;
mod sum;

pub use cumulative::{CdfIndex, Landmarks, Side};
pub use engines::dense;
pub use engines::lattice::{STEPS_PER_OCTAVE, lattice_takes_unequal_bandwidths};
pub use engines::pairs::{NearestTree, Neighbour};
pub use engines::separable::{Separable, SeparableSum};
pub use engines::sphere::{SphereSum, widest_longitude};
pub use error::Error;
pub use fearless_simd::Level;
pub use input::grid::{Axis, Grid};
pub use input::model::{GRID_BACKGROUND, Model};
pub use input::sources::{Sources, check_finite, probes, select_rows};
pub use input::{metric::Metric, queries::Queries, sphere::Sphere, support::Support};
pub use kde_kernels::{Kernel, UnitKernel};
pub use plan::{Engine, ImageJob, ImagePlan};
pub use simd::{between, to_index, vectorised};
pub use sum::{BATCH, Gradients, KernelSum, Scale};

/// The result of anything in this crate that can meet bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;
