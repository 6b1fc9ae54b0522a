//! The algorithms that compute a sum. Each one's module comment derives its error bound.
//!
//! | Module | Method |
//! |---|---|
//! | [`pairs`] | Direct summation (tile), and a kd-tree that skips far rows (tree) |
//! | [`lattice`] | Spreading onto a regular lattice, convolution, and interpolation |
//! | [`scatter`] | Adding each row straight onto a grid (the stamp and sweep engines) |
//! | [`separable`] | A reflected or periodic Gaussian, as a product over the columns |
//! | [`sphere`] | A stamp and a lattice for grids of longitudes and latitudes |
//! | [`dense`] | Direct summation of small samples, under many bandwidths at once |
//! | [`log_space`] | A scalar log-sum-exp, for input at the ends of `f64`'s range |
//!
//! They share [`profile`] to evaluate the kernel, [`buckets`] to sort points into cells, and
//! [`certify`] to check a result against the bound.
//!
//! # Terms
//!
//! - A *row* is the centre `x_i` of a kernel, and its *weight* `w_i` is normalised: all add up to
//!   1.
//! - `r` is a distance in bandwidths. The kernel's *profile* is `p(r) = k(r) / k(0)`.
//! - A query's *sum* is `sum_i w_i p(r_i)`, which is from 0 to 1.
//! - Its *background* `b` relaxes the bound to `tolerance * (sum + b)`. That is an absolute
//!   tolerance of `tolerance * b`.
//! - A constant named `*_FRACTION` is the part of the tolerance that one source of error may use.
//! - `eps` is `f64::EPSILON`, and `d` is the dimension.

pub(crate) mod buckets;
pub(crate) mod certify;
pub mod dense;
pub(crate) mod lattice;
mod log_space;
pub(crate) mod pairs;
pub(crate) mod profile;
pub(crate) mod scatter;
pub(crate) mod separable;
pub(crate) mod sphere;
