//! `kde cluster`.

use anyhow::{Result, anyhow};
use kde_cluster::{Clustering, Error};

use crate::inputs::Inputs;
use crate::options::{Options, configured};
use crate::output::Destination;
use crate::report::{self, rounded};

/// Group the queries by the connected regions of high density
///
/// Adds the columns `cluster` (from 0; noise is -1) and `density`. Without --level, --mass or
/// --clusters, the number of clusters is chosen from the sample.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Cluster {
    /// Take the connected regions where the density is at least this
    #[arg(long, value_name = "L", group = "cut", allow_negative_numbers = true)]
    level: Option<f64>,

    /// Take the densest regions that together hold this probability
    #[arg(long, value_name = "P", group = "cut", allow_negative_numbers = true)]
    mass: Option<f64>,

    /// Take this many clusters
    #[arg(long, value_name = "K", group = "cut")]
    clusters: Option<usize>,

    #[command(flatten)]
    options: Options,
}

const EXAMPLES: &str = "\
Examples:
  kde cluster birds.csv
  kde cluster birds.csv --mass 0.8 --at sightings.csv";

const ADDED: [&str; 2] = ["cluster", "density"];

impl Cluster {
    pub(super) fn run(&self) -> Result<()> {
        let destination = Destination::of(&self.options)?;
        let inputs = Inputs::read(&self.options)?;
        let builder = configured!(Clustering::builder(), self.options, inputs);
        let builder = match (self.level, self.mass, self.clusters) {
            (Some(level), ..) => builder.level(level),
            (_, Some(mass), _) => builder.mass(mass),
            (.., Some(count)) => builder.clusters(count),
            (None, None, None) => builder,
        };
        let clustering = builder.fit(inputs.sample.points()?).map_err(|error| match error {
            Error::Density(error) => inputs.explain(error),
            Error::TooManyColumns { .. } => anyhow!("{error}: choose some with --columns"),
            error => error.into(),
        })?;
        inputs.report_fit(clustering.kde());
        let (count, level) = (clustering.cluster_count(), rounded(clustering.level()));
        report::line(format_args!("clusters: {count}, with noise below the density {level}"));

        let predicted = match &inputs.at {
            Some(queries) => &clustering.predict(queries.points()?)?,
            None => clustering.labels(),
        };
        let densities = clustering.kde().density(inputs.queries().points()?)?;
        let names: Vec<String> = (0..count).map(|cluster| cluster.to_string()).collect();
        destination.write_beside(inputs.queries(), &ADDED, |row, cells| {
            cells.text(predicted[row].map_or("-1", |cluster| &names[cluster]))?;
            cells.number(densities[row])
        })
    }
}
