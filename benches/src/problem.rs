//! A benchmark's input, and the calls that are timed on it.

use kde_core::{Engine, Grid, Kde, Points, Result};

use crate::{Job, Workload};

/// A workload with its data. What the job does not use is empty.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The recipe.
    pub workload: Workload,
    /// The start, end and number of nodes of each axis of the grid.
    pub axes: Vec<(f64, f64, usize)>,
    /// The sample, one row after another.
    pub sample: Vec<f64>,
    /// The queries, one after another.
    pub queries: Vec<f64>,
    /// One weight for each row.
    pub weights: Vec<f64>,
}

impl Problem {
    /// Fits at the default tolerance, with the engine given or else the planner's.
    pub fn fit(&self, engine: Option<Engine>) -> Result<Kde> {
        let Workload { kernel, is_weighted, .. } = &self.workload;
        let mut builder =
            Kde::builder().kernel(kernel.clone()).bandwidth(self.workload.bandwidth());
        if *is_weighted {
            builder = builder.weights(&self.weights);
        }
        if let Some(engine) = engine {
            builder = builder.engine(engine);
        }
        builder.fit(self.points(&self.sample)?)
    }

    /// Does the job.
    pub fn evaluate(&self, kde: &Kde) -> Result<Vec<f64>> {
        match self.workload.job {
            Job::Density => kde.density(self.points(&self.queries)?),
            Job::LogDensity => kde.log_density(self.points(&self.queries)?),
            Job::OneQuery => {
                self.queries.chunks(kde.dimension()).map(|query| kde.density_at(query)).collect()
            }
            Job::LeaveOneOut => kde.leave_one_out_log_density(),
            Job::Grid(_) | Job::PartGrid(_) => kde.density_on(&self.grid()?),
        }
    }

    /// The engine that does the job.
    pub fn plan(&self, kde: &Kde) -> Result<Engine> {
        match self.workload.job {
            Job::Density | Job::LogDensity => kde.plan(self.points(&self.queries)?),
            Job::OneQuery => kde.plan(self.points(&self.queries[..kde.dimension()])?),
            Job::LeaveOneOut => kde.plan(kde.points()),
            Job::Grid(_) | Job::PartGrid(_) => kde.plan_on(&self.grid()?),
        }
    }

    pub(crate) fn grid(&self) -> Result<Grid> {
        Grid::new(self.axes.iter().copied())
    }

    /// The sample or the queries, as the estimators take them.
    pub fn points<'a>(&self, values: &'a [f64]) -> Result<Points<'a>> {
        Points::from_row_major(values, self.workload.dimension)
    }
}
