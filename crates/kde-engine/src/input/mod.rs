//! What a sum is made of: the rows and their weights, the bandwidth, and the points to evaluate.
//!
//! A [`Model`](model::Model) gathers [`sources`], a kernel and a [`metric`]. It is evaluated at
//! [`queries`] or on a [`grid`]. The engines see rows and queries through [`coordinates`]. A
//! column may have a [`support`], whose images a caller sums.

mod cholesky;
pub(crate) mod coordinates;
pub(crate) mod grid;
pub(crate) mod metric;
pub(crate) mod model;
pub(crate) mod queries;
pub(crate) mod sources;
pub(crate) mod sphere;
pub(crate) mod support;
mod weights;
