//! The CDF, the survival function, interval probabilities and quantiles in one dimension.
//!
//! All four rest on one sum: the mass between a fixed end and each of some queries. It runs over
//! the rows and over the interval's images in the copies of the support. One [`sweep`] of a
//! [`tree`] over the rows computes it. This is a fast multipole method with Chebyshev interpolation
//! (Fong and Darve, 2009), so it works for any kernel, and needs only the kernel's
//! [`Tails`](kde_kernels::Tails).
//!
//! # Error bound
//!
//! Each row's mass in each image is positive, and is computed with no cancellation: the interval's
//! width is carried beside its ends, and the ends' distances from the row are in double-double
//! arithmetic. So it is good to a few ulps of its logarithm.
//!
//! A sweep at tolerance `t` replaces a node's rows by a constant or an interpolant, whose error
//! [`pair`] bounds. It allows each interpolant `t / 2` of a lower bound on its own node's mass, and
//! all nodes together a further `t / 2` of a lower bound on the whole. The images left out hold at
//! most `t / 8` of the mass. So a swept mass is within `9 t / 8`, however small it is.
//!
//! On each side of a pivot whose CDF is between 0.44 and 0.56, the mass away from the pivot is
//! swept and the other is 1 minus that, which enlarges the error by at most `0.56 / 0.44`. An
//! interval that holds over half the mass is likewise 1 minus two tails. A [`search`] for a
//! quantile stops when the swept tail is within `t` of the wanted one, so the exact tail is within
//! `17 t / 8`. With `t` at 0.4 of the model's tolerance, each is within that tolerance.

mod chebyshev;
mod index;
mod interval;
mod landmarks;
mod order;
mod pair;
mod search;
mod sweep;
mod tree;

pub use index::{CdfIndex, Side};
pub use landmarks::Landmarks;
