//! `kde cluster`.

use anyhow::{Result, ensure};
use kde_cluster::Clustering;

use super::At;
use crate::data::{Sample, configured};
use crate::output::Cells;
use crate::queries::Queries;
use crate::table::Dialect;
use crate::task::{Job, Needs, Task};

pub(super) const EXAMPLES: &str = "\
Examples:
  kde cluster birds.csv
  kde cluster birds.csv --mass 0.8 --at sightings.csv";

#[derive(clap::Args)]
pub(super) struct Cluster {
    #[command(flatten)]
    queries: At,

    /// Take the connected regions where the density is at least this
    #[arg(long, value_name = "L", group = "cut", allow_negative_numbers = true)]
    level: Option<f64>,

    /// Take the densest regions that together hold this probability
    #[arg(long, value_name = "P", group = "cut", allow_negative_numbers = true)]
    mass: Option<f64>,

    /// Take this many clusters
    #[arg(long, value_name = "K", group = "cut")]
    clusters: Option<usize>,
}

impl Task for Cluster {
    type Model = Clustering;

    fn needs(&self) -> Needs<'_> {
        Needs { at: self.queries.at.as_deref(), ..Needs::default() }
    }

    fn fit(&self, sample: &Sample, _: &Dialect) -> Result<Clustering> {
        let builder = configured!(plain Clustering::builder(), sample);
        let builder = match (self.level, self.mass, self.clusters) {
            (Some(level), ..) => builder.level(level),
            (_, Some(mass), _) => builder.mass(mass),
            (.., Some(count)) => builder.clusters(count),
            (None, None, None) => builder,
        };
        Ok(builder.fit(sample.sheet.points())?)
    }

    fn reuse(&self, saved: Clustering) -> Result<Clustering> {
        let is_cut = self.level.or(self.mass).is_some() || self.clusters.is_some();
        ensure!(!is_cut, "a saved clustering keeps its cut: give the table as DATA for a new one");
        Ok(saved)
    }

    fn answer(&self, clustering: &Clustering, Job { sheet, at, outputs }: Job) -> Result<()> {
        let are_own = at.is_none();
        let queries = Queries::at_or_own(at, sheet);
        outputs.results.write_beside(queries, &["cluster", "density"], |batch| {
            let labels = match are_own {
                true => clustering.labels()[batch.start..][..batch.points.len()].to_vec(),
                false => clustering.predict(batch.points)?,
            };
            let densities = clustering.kde().density(batch.points)?;
            Ok(move |row: usize, cells: &mut Cells| {
                cells.index(labels[row]);
                cells.number(densities[row]);
            })
        })
    }
}
