#![doc = include_str!("../README.md")]

mod builder;
mod calibration;
mod constants;
mod detector;
mod discoveries;
mod drawn;
mod error;
mod folds;
mod gaps;
mod overlap;
mod ranking;
#[cfg(feature = "serde")]
mod record;
mod scale;
mod scorer;
mod scores;

pub use builder::NoveltyDetectorBuilder;
pub use detector::NoveltyDetector;
pub use error::Error;
pub use kde_core::{
    self, Adaptive, Bandwidth, Kde, Kernel, Points, Profile, Rule, Shape, Support, TableKde,
    nalgebra,
};
pub use scores::Scores;

/// The result of anything in this crate that can meet bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;
