//! Jobs that are more than a kernel sum. `peers/analyses.py` has the peers' side of each.

use std::path::Path;
use std::process;

use anyhow::Result;
use kde_benches::{Job, Problem, Table, Workload};
use kde_classify::Classifier;
use kde_cluster::Clustering;
use kde_core::{Bandwidth, Kde};
use kde_density::Density;
use kde_novelty::NoveltyDetector;
use serde::{Deserialize, Serialize};

use crate::arena::{Report, Timing, read_array};
use crate::command;
use crate::ours::{first_run, median_seconds, peak_bytes};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Analysis {
    /// Chooses a bandwidth by the rule of this name.
    Bandwidth(String),
    /// Fits the default density, and evaluates it at the queries or on a default grid of this side.
    Density(Option<usize>),
    /// Fits a detector with the workload's bandwidth, and flags the queries.
    Novelty,
    /// Clusters with the default settings.
    Clustering,
    /// Fits with the default settings to two thirds of the table of this name, and finds the
    /// posteriors of the rest.
    Classifier(String),
    /// Runs `kde density` from one CSV file to another: on the workload's grid, or at each row.
    Command,
    /// Pipes the queries through `kde density` many times over, to see whether its memory grows.
    Stream,
}

impl Analysis {
    pub(crate) fn name(&self, workload: &Workload) -> String {
        let Workload { job, dimension, rows, queries, .. } = *workload;
        let what = match (self, job) {
            (Self::Classifier(table), _) => return format!("classifier {table}"),
            (Self::Bandwidth(rule), _) => format!("bandwidth {rule}"),
            (Self::Density(None), _) => "default density points".into(),
            (Self::Density(Some(side)), _) => format!("default density grid {side}^{dimension}"),
            (Self::Novelty, _) => "novelty".into(),
            (Self::Clustering, _) => "clustering".into(),
            (Self::Command, Job::Grid(side)) => format!("command grid {side}^{dimension}"),
            (Self::Command, _) => "command points".into(),
            (Self::Stream, _) => format!("command stream m={:e}", queries * command::REPEATS),
        };
        format!("{what} d={dimension} n={rows:e}{}", workload.variation())
    }

    /// Our side of the contest.
    pub(crate) fn run(
        &self,
        problem: &Problem,
        directory: &Path,
        timing: Timing,
    ) -> Result<Report> {
        let (sample, queries) =
            (problem.points(&problem.sample)?, problem.points(&problem.queries)?);
        let percent = |count: usize| 100.0 * count as f64 / queries.len() as f64;
        match self {
            Self::Bandwidth(rule) => time(timing, || {
                let kde = Kde::builder().bandwidth(rule.parse::<Bandwidth>()?).fit(sample)?;
                let widths = kde.bandwidth().per_axis();
                Ok(format!("bandwidth {:.3}", widths.iter().sum::<f64>() / widths.len() as f64))
            }),
            Self::Density(None) => time(timing, || {
                let logs = Density::fit(sample)?.log_density(queries)?;
                Ok(format!("mean log {:.3}", logs.iter().sum::<f64>() / logs.len() as f64))
            }),
            Self::Density(Some(side)) => time(timing, || {
                let density = Density::fit(sample)?;
                let values = density.density_on(&density.default_grid(&[*side])?.0)?;
                Ok(format!("peak {:.3}", values.into_iter().fold(0.0, f64::max)))
            }),
            Self::Novelty => time(timing, || {
                let builder = NoveltyDetector::builder().bandwidth(problem.workload.bandwidth());
                let flags = builder.fit(sample)?.is_novel(queries)?;
                Ok(format!("{:.1}% flagged", percent(flags.iter().filter(|&&flag| flag).count())))
            }),
            Self::Clustering => time(timing, || {
                Ok(format!("{} clusters", Clustering::fit(sample)?.cluster_count()))
            }),
            Self::Classifier(_) => {
                let labels = read_array(&directory.join("labels"))?;
                let labels: Vec<u32> = labels.into_iter().map(|label| label as u32).collect();
                let (known, truths) = labels.split_at(sample.len());
                time(timing, || {
                    let classifier = Classifier::fit(sample, known)?;
                    let (classes, posteriors) =
                        (classifier.classes(), classifier.posteriors(queries)?);
                    let is_right =
                        |&row: &usize| classes[posteriors.most_probable(row)] == truths[row];
                    Ok(format!("{:.1}% right", percent((0..truths.len()).filter(is_right).count())))
                })
            }
            Self::Command => command::time(&problem.workload, directory, timing),
            Self::Stream => command::stream(problem, directory, timing),
        }
    }
}

fn time(timing: Timing, work: impl Fn() -> Result<String>) -> Result<Report> {
    let (answer, first) = first_run(timing, &work)?;
    let peak_bytes = peak_bytes(process::id());
    let seconds = median_seconds(first, timing, work)?;
    Ok(Report { seconds, peak_bytes, answer: Some(answer), ..Report::default() })
}

/// A table's training rows as the sample and its test rows as the queries, with the labels of both.
pub(crate) fn labelled(tables: &Path, name: &str) -> Result<(Problem, Vec<f64>)> {
    let [train, test] =
        Table::read(&tables.join(format!("classify/{name}.csv")))?.split_in_thirds();
    let labels = train.labels.iter().chain(&test.labels).map(|&label| label.into()).collect();
    let usual = Workload::new(Job::Density, train.dimension, train.labels.len());
    let workload = Workload { queries: test.labels.len(), ..usual };
    let (sample, queries) = (train.values, test.values);
    Ok((Problem { workload, sample, queries, axes: Vec::new(), weights: Vec::new() }, labels))
}
