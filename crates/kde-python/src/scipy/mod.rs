//! What `kde_rs.gaussian_kde` does in place of SciPy.

mod algebra;
mod sums;

pub(crate) use algebra::{covariance, whitened};
pub(crate) use sums::normal_sums;
