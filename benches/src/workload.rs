//! The recipe for a benchmark's input.

use std::fmt;

use kde_core::{Kde, Kernel, Result, Rule};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

use crate::shape::DEVIATIONS;
use crate::{Problem, Shape};

/// What is computed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Job {
    /// The density at each query.
    Density,
    /// The log density at each query.
    LogDensity,
    /// The density at each query, in a call of its own.
    OneQuery,
    /// The log density at each row, from all other rows.
    LeaveOneOut,
    /// The density on a grid that covers the sample, with this many nodes on each axis.
    Grid(usize),
    /// The same on a box about as wide as one component, around one row.
    PartGrid(usize),
}

impl Job {
    /// Whether the answers are logarithms.
    pub fn is_log(self) -> bool {
        matches!(self, Self::LogDensity | Self::LeaveOneOut)
    }

    /// Whether the answers are at the nodes of a grid.
    pub fn is_grid(self) -> bool {
        matches!(self, Self::Grid(_) | Self::PartGrid(_))
    }

    /// Whether the answers are at fresh queries.
    pub fn takes_queries(self) -> bool {
        matches!(self, Self::Density | Self::LogDensity | Self::OneQuery)
    }
}

/// A recipe that always gives the same [`Problem`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workload {
    /// What is computed.
    pub job: Job,
    /// A built-in kernel.
    pub kernel: Kernel,
    /// The number of columns, d.
    pub dimension: usize,
    /// The size of the sample, n.
    pub rows: usize,
    /// The number of fresh queries, m, if the job takes any.
    pub queries: usize,
    /// The distribution of both.
    pub shape: Shape,
    /// A multiplier of the usual bandwidth.
    pub bandwidth_factor: f64,
    /// Whether rows have log-normal weights.
    pub is_weighted: bool,
    /// The seed of the generator, `Pcg64`.
    pub seed: u64,
}

impl Workload {
    /// The usual case: a Gaussian kernel on the unweighted mixture, with as many queries as rows.
    pub fn new(job: Job, dimension: usize, rows: usize) -> Self {
        Self {
            job,
            kernel: Kernel::Gaussian,
            dimension,
            rows,
            queries: rows,
            shape: Shape::Mixture,
            bandwidth_factor: 1.0,
            is_weighted: false,
            seed: 0,
        }
    }

    /// The same with another kernel.
    pub fn with_kernel(self, kernel: Kernel) -> Self {
        Self { kernel, ..self }
    }

    /// `0.5 n^(-1 / (d + 4))`, times 2.2 for a compact kernel, times the factor.
    pub fn bandwidth(&self) -> f64 {
        /// The Epanechnikov radius that smooths as much as a unit Gaussian does.
        const COMPACT_RADIUS: f64 = 2.2;
        let usual = 0.5 * (self.rows as f64).powf(-1.0 / (self.dimension as f64 + 4.0));
        self.bandwidth_factor * usual * if self.kernel.is_compact() { COMPACT_RADIUS } else { 1.0 }
    }

    /// The same with the factor, to two digits, that gives the bandwidth of greatest likelihood.
    pub fn at_best_bandwidth(self) -> Result<Self> {
        let (problem, rule) = (self.generate(), Rule::Likelihood(kde_core::Shape::Scalar));
        let kde = Kde::builder().bandwidth(rule).fit(problem.points(&problem.sample)?)?;
        let factor = self.bandwidth_factor * kde.bandwidth().per_axis()[0] / self.bandwidth();
        Ok(Self { bandwidth_factor: (factor * 100.0).round() / 100.0, ..self })
    }

    /// The log of the kernel's value at 0, at that bandwidth.
    pub fn log_kernel_peak(&self) -> Result<f64> {
        let unit = self.kernel.in_dimension(self.dimension)?;
        Ok(unit.log_peak() - self.dimension as f64 * self.bandwidth().ln())
    }

    /// The number of values that the job returns.
    pub fn outputs(&self) -> usize {
        match self.job {
            Job::Density | Job::LogDensity | Job::OneQuery => self.queries,
            Job::LeaveOneOut => self.rows,
            Job::Grid(side) | Job::PartGrid(side) => side.pow(self.dimension as u32),
        }
    }

    /// How the data differ from the usual case, as words to add to a name.
    pub fn variation(&self) -> String {
        let Self { shape, bandwidth_factor, is_weighted, .. } = *self;
        let words = [
            (shape != Shape::Mixture).then(|| format!(" {shape:?}")),
            (bandwidth_factor != 1.0).then(|| format!(" bandwidth x{bandwidth_factor}")),
            is_weighted.then(|| " weighted".into()),
        ];
        words.into_iter().flatten().collect()
    }

    /// Draws the input.
    pub fn generate(&self) -> Problem {
        let rng = &mut Pcg64::seed_from_u64(self.seed);
        let counts = [self.rows, if self.job.takes_queries() { self.queries } else { 0 }];
        let [sample, queries] = self.shape.draw(self.dimension, counts, rng);
        let weights = (0..if self.is_weighted { self.rows } else { 0 })
            .map(|_| rng.sample::<f64, _>(StandardNormal).exp())
            .collect();
        let axes = (0..self.dimension).filter_map(|column| self.axis(&sample, column)).collect();
        Problem { workload: self.clone(), axes, sample, queries, weights }
    }

    fn axis(&self, sample: &[f64], column: usize) -> Option<(f64, f64, usize)> {
        let values = sample[column..].iter().step_by(self.dimension).copied();
        match self.job {
            Job::Grid(side) => {
                // Past a compact kernel's edge, where rounding would decide a node's value.
                let margin = self.bandwidth() * if self.kernel.is_compact() { 1.1 } else { 4.0 };
                let (low, high) = (values.clone().reduce(f64::min)?, values.reduce(f64::max)?);
                Some((low - margin, high + margin, side))
            }
            Job::PartGrid(side) => {
                let centre = sample[self.rows / 2 * self.dimension + column];
                Some((centre - DEVIATIONS.start, centre + DEVIATIONS.end, side))
            }
            _ => None,
        }
    }
}

/// Names the job, and whatever differs from the usual case.
impl fmt::Display for Workload {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = if self.dimension > 1 { format!("^{}", self.dimension) } else { String::new() };
        match self.job {
            Job::Density => write!(out, "points"),
            Job::LogDensity => write!(out, "log points"),
            Job::OneQuery => write!(out, "one query"),
            Job::LeaveOneOut => write!(out, "leave-one-out"),
            Job::Grid(side) => write!(out, "grid {side}{power}"),
            Job::PartGrid(side) => write!(out, "part grid {side}{power}"),
        }?;
        write!(out, " {} d={} n={:e}", self.kernel, self.dimension, self.rows)?;
        if matches!(self.job, Job::Density | Job::LogDensity) && self.queries != self.rows {
            write!(out, " m={:e}", self.queries)?;
        }
        out.write_str(&self.variation())
    }
}
