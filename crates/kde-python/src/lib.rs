//! `kde_rs._native`: the fitted models behind the estimators in `python/kde_rs`.
//!
//! The Python side makes every input a plain array and every column a position. This side views
//! those arrays, calls the libraries, and hands their vectors to NumPy. `_native.pyi` has the types.

mod arrays;
mod chunks;
mod classifier;
mod clustering;
mod density;
mod novelty;
mod pickle;
mod run;
mod scipy;
mod settings;
mod threads;

use pyo3::prelude::*;

// `threads` counts on the GIL to keep its lock free at a fork.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        arrays::is_plain,
        scipy::{covariance, normal_sums, whitened},
    };
    #[pymodule_export]
    use crate::{
        classifier::Classifier, clustering::Clustering, density::Density, novelty::Detector,
    };

    #[pymodule_export]
    use crate::chunks::{
        check_finite, fit_survey, grid_nodes, merge_partials, merge_surveys, partial_at,
        partial_on, read_partial, survey,
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "the name is Python's")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
