//! The jobs of the table, each with its target and the peers that might be fastest at it.

use kde_benches::{Job, Shape, Workload};
use kde_core::Kernel::{Cauchy, Epanechnikov, Gaussian};

use crate::analysis::Analysis;

pub(crate) struct Row {
    pub(crate) workload: Workload,
    /// What is done with the workload's data, if not its own job.
    pub(crate) analysis: Option<Analysis>,
    /// The fastest peer's time over ours should be at least this.
    pub(crate) target: Option<f64>,
    /// Names from `peers/libraries.py`, or for an analysis from `peers/analyses.py`.
    pub(crate) peers: &'static [&'static str],
}

impl Row {
    pub(crate) fn name(&self) -> String {
        let workload = &self.workload;
        self.analysis.as_ref().map_or(workload.to_string(), |analysis| analysis.name(workload))
    }

    /// Whether the target holds from Python too. A small kernel sum is mostly Python's own checks.
    pub(crate) fn runs_from_python(&self) -> bool {
        match self.analysis {
            None => self.workload.rows >= LEAST_PYTHON_ROWS,
            Some(Analysis::Command | Analysis::Stream) => false,
            Some(_) => true,
        }
    }
}

const LEAST_PYTHON_ROWS: usize = 10_000;

/// Enough calls to time together, and too many to stay in the processor's nearest cache.
const SINGLE_QUERIES: usize = 10_000;

pub(crate) fn all() -> Vec<Row> {
    kernel_sums().into_iter().chain(wide_sums()).chain(analyses()).collect()
}

fn kernel_sums() -> Vec<Row> {
    use Job::{Density, Grid, OneQuery};
    let row = |job, kernel, dimension, rows, target, peers| {
        let queries = if job == OneQuery { SINGLE_QUERIES } else { rows };
        let workload = Workload { kernel, queries, ..Workload::new(job, dimension, rows) };
        Row { workload, analysis: None, target: Some(target), peers }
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

/// Each has a shape of its own, and takes the bandwidth of greatest likelihood.
fn wide_sums() -> Vec<Row> {
    let row = |shape, dimension, rows, target| Row {
        workload: Workload { shape, ..Workload::new(Job::LogDensity, dimension, rows) },
        analysis: None,
        target: Some(target),
        peers: &["NumPy float32"],
    };
    vec![
        row(Shape::Embeddings, 512, 2500, 1.5),
        row(Shape::Embeddings, 512, 15_000, 3.0),
        row(Shape::Normal, 300, 15_000, 1.2),
        row(Shape::Normal, 48, 25_000, 3.0),
    ]
}

fn analyses() -> Vec<Row> {
    use Analysis::{Bandwidth, Classifier, Clustering, Command, Density, Novelty, Stream};
    let data = |d, rows, queries| Workload { queries, ..Workload::new(Job::Density, d, rows) };
    let row = |analysis, workload, target, peers| Row {
        workload,
        analysis: Some(analysis),
        target: Some(target),
        peers,
    };
    let grid = Workload::new(Job::Grid(512), 2, 1_000_000);
    vec![
        row(Bandwidth("sheather-jones".into()), data(1, 1_000_000, 0), 2.0, &["KDEpy ISJ"]),
        row(Bandwidth("likelihood".into()), data(4, 5000, 0), 100.0, &["scikit-learn CV"]),
        row(Density(None), data(1, 1000, 1000), 2.0, &["Gaussian mixture"]),
        row(Density(None), data(2, 1000, 1000), 2.0, &["Gaussian mixture"]),
        row(Density(None), data(8, 1000, 1000), 2.0, &["Gaussian mixture"]),
        row(Density(None), data(1, 1_000_000, 1_000_000), 2.0, &["Gaussian mixture"]),
        row(Density(None), data(2, 1_000_000, 1_000_000), 2.0, &["Gaussian mixture"]),
        row(Density(None), data(8, 100_000, 100_000), 2.0, &["Gaussian mixture"]),
        row(Density(Some(1024)), data(1, 1_000_000, 0), 1.0, &["GetDist"]),
        row(Density(Some(256)), data(2, 1_000_000, 0), 1.0, &["GetDist"]),
        row(Novelty, data(4, 10_000, 10_000), 100.0, &["PyOD KDE"]),
        row(Clustering, data(2, 1_000_000, 0), 20.0, &["fast-hdbscan"]),
        row(Clustering, data(5, 100_000, 0), 2.0, &["fast-hdbscan"]),
        // A classifier's sizes are its table's.
        row(Classifier("letter".into()), data(0, 0, 0), 2.0, &["SVC"]),
        row(Classifier("magic".into()), data(0, 0, 0), 2.0, &["SVC"]),
        row(Command, grid, 3.0, &["pandas, KDEpy"]),
        row(Command, data(2, 1_000_000, 0), 3.0, &["pandas, KDEpy"]),
        Row {
            workload: data(2, 10_000, 1_000_000),
            analysis: Some(Stream),
            target: None,
            peers: &[],
        },
    ]
}
