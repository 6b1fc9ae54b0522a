//! The jobs of the table, each with its target and the peers that might be fastest at it.

use kde_benches::{Job, Workload};
use kde_core::Kernel::{Cauchy, Epanechnikov, Gaussian};

pub(crate) struct Row {
    pub(crate) workload: Workload,
    /// The fastest peer's time over ours should be at least this.
    pub(crate) target: f64,
    /// Names from `peers/libraries.py`.
    pub(crate) peers: &'static [&'static str],
}

/// Enough calls to time together, and too many to stay in the processor's nearest cache.
const SINGLE_QUERIES: usize = 10_000;

pub(crate) fn all() -> Vec<Row> {
    use Job::{Density, Grid, OneQuery};
    let row = |job, kernel, dimension, rows, target, peers| {
        let queries = if job == OneQuery { SINGLE_QUERIES } else { rows };
        let workload = Workload { kernel, queries, ..Workload::new(job, dimension, rows) };
        Row { workload, target, peers }
    };
    vec![
        row(Grid(512), Gaussian, 1, 1000, 2.0, &["statsmodels", "KDEpy"]),
        row(Grid(4096), Gaussian, 1, 1_000_000, 2.0, &["statsmodels", "KDEpy"]),
        row(Grid(4096), Epanechnikov, 1, 1_000_000, 2.0, &["KDEpy"]),
        row(Grid(128), Gaussian, 2, 10_000, 3.0, &["KDEpy"]),
        row(Grid(512), Gaussian, 2, 1_000_000, 4.0, &["KDEpy"]),
        row(Grid(512), Epanechnikov, 2, 1_000_000, 3.0, &["KDEpy"]),
        row(Grid(128), Gaussian, 3, 1_000_000, 5.0, &["KDEpy"]),
        row(Grid(128), Epanechnikov, 3, 1_000_000, 5.0, &["KDEpy"]),
        row(Density, Gaussian, 2, 1000, 3.0, &["FINUFFT", "FINUFFT, 1 thread", "NumPy"]),
        row(Density, Gaussian, 1, 1_000_000, 4.0, &["FINUFFT"]),
        row(Density, Gaussian, 2, 1_000_000, 3.0, &["FINUFFT"]),
        row(Density, Gaussian, 3, 1_000_000, 3.0, &["FINUFFT"]),
        row(Density, Gaussian, 4, 100_000, 50.0, &["mlpack", "KeOps", "NumPy"]),
        row(Density, Gaussian, 8, 100_000, 40.0, &["mlpack", "KeOps", "NumPy"]),
        row(Density, Gaussian, 16, 50_000, 30.0, &["mlpack", "KeOps", "NumPy"]),
        row(Density, Gaussian, 64, 20_000, 5.0, &["KeOps", "NumPy"]),
        row(Density, Epanechnikov, 2, 200_000, 50.0, &["mlpack", "KeOps", "scikit-learn"]),
        row(Density, Epanechnikov, 5, 100_000, 15.0, &["mlpack", "scikit-learn"]),
        row(Density, Cauchy, 2, 100_000, 50.0, &["KeOps", "NumPy"]),
        row(OneQuery, Gaussian, 2, 100_000, 500.0, &["scikit-learn", "NumPy"]),
    ]
}
