//! What is done with a fitted density. Each file adds its methods to [`Kde`](crate::Kde), and
//! to the [`Mixture`](crate::Mixture) that sums several.

mod chunks;
mod conditional;
mod distribution;
mod draw;
mod gradient;
mod grid;
mod level;
mod modes;
mod table;

pub use chunks::{Partial, Survey};
pub use draw::seeded_rng;
pub use modes::Mode;
