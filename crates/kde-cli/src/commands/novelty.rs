//! `kde novelty`.

use anyhow::Result;
use kde_novelty::{Error, NoveltyDetector};

use crate::inputs::Inputs;
use crate::options::{Options, configured};
use crate::output::Destination;
use crate::report::{self, rounded};

/// Flag the queries that lie where the sample's density is low
///
/// Adds the columns `log_density`, `p_value` and `novel` (true or false). Without --at, each of
/// DATA's rows is left out of its own score.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Novelty {
    /// The false-alarm rate: a row is novel where its p-value is at most this
    #[arg(long, value_name = "A", default_value_t = NoveltyDetector::DEFAULT_ALPHA)]
    #[arg(allow_negative_numbers = true)]
    alpha: f64,

    /// In place of --alpha, the density below which a row is novel
    #[arg(long, value_name = "G", conflicts_with = "alpha", allow_negative_numbers = true)]
    threshold: Option<f64>,

    #[command(flatten)]
    options: Options,
}

const EXAMPLES: &str = "\
Examples:
  kde novelty birds.csv --alpha 0.01
  kde novelty birds.csv --at sightings.csv --threshold 1e-4";

const ADDED: [&str; 3] = ["log_density", "p_value", "novel"];

impl Novelty {
    pub(super) fn run(&self) -> Result<()> {
        let destination = Destination::of(&self.options)?;
        let inputs = Inputs::read(&self.options)?;
        let explain = |error| match error {
            Error::Density(error) => inputs.explain(error),
            error => error.into(),
        };
        let builder = configured!(NoveltyDetector::builder(), self.options, inputs);
        let builder = match self.threshold {
            Some(gamma) => builder.threshold(gamma),
            None => builder.alpha(self.alpha),
        };
        let detector = builder.fit(inputs.sample.points()?).map_err(explain)?;
        inputs.report_fit(detector.kde());

        let scores = match &inputs.at {
            Some(queries) => detector.score(queries.points()?),
            None => detector.score_training_rows(),
        };
        let scores = scores.map_err(explain)?;
        let flags: Vec<bool> = scores.flags().collect();
        report::line(format_args!(
            "novel: {} of {} rows, below the log density {}",
            flags.iter().filter(|&&is_novel| is_novel).count(),
            flags.len(),
            rounded(scores.log_threshold()),
        ));
        if scores.log_threshold() == f64::NEG_INFINITY {
            report::note(
                "nothing can be novel, because too many rows have no other within the kernel's \
                 reach: give a wider --bandwidth, a greater --alpha or --kernel gaussian",
            );
        }
        destination.write_beside(inputs.queries(), &ADDED, |row, cells| {
            cells.number(scores.log_densities()[row])?;
            cells.number(scores.p_values()[row])?;
            cells.text(if flags[row] { "true" } else { "false" })
        })
    }
}
