//! Tests of the public interface.

mod automatic;
mod contours;
mod counts;
mod errors;
mod flood_fill;
mod graph;
mod invariance;
mod levels;
mod messy;
mod recording;
#[cfg(feature = "serde")]
mod saving;
mod support;
mod supports;
mod tree;
mod wide;
