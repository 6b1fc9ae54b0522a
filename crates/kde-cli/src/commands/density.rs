//! `kde density`.

use anyhow::Result;
use kde_core::{Grid, Kde};

use super::At;
use crate::data::Sample;
use crate::output::Cells;
use crate::queries::Queries;
use crate::table::Dialect;
use crate::task::{Job, Needs, Task};

pub(super) const EXAMPLES: &str = "\
Examples:
  kde density birds.csv --columns mass_g --grid 200
  kde density birds.csv --at sightings.csv --kernel epanechnikov --bandwidth 4,2.5";

#[derive(clap::Args)]
pub(super) struct Density {
    #[command(flatten)]
    queries: At,

    /// Query a grid over the sample, with this many nodes along every axis, or along each
    #[arg(long, value_name = "N[,N..]", value_delimiter = ',', conflicts_with = "at")]
    grid: Vec<usize>,
}

impl Task for Density {
    type Model = Kde;

    fn needs(&self) -> Needs<'_> {
        Needs { at: self.queries.at.as_deref(), ..Needs::default() }
    }

    fn check(&self, columns: usize) -> Result<()> {
        if !self.grid.is_empty() {
            Grid::new(self.grid.iter().cycle().take(columns).map(|&nodes| (0.0, 1.0, nodes)))?;
        }
        Ok(())
    }

    fn fit(&self, sample: &Sample, _: &Dialect) -> Result<Kde> {
        super::fit_density(sample)
    }

    fn answer(&self, kde: &Kde, Job { sheet, at, outputs }: Job) -> Result<()> {
        let names = sheet.feature_names();
        let queries = if self.grid.is_empty() {
            Queries::at_or_own(at, sheet)
        } else {
            let grid = kde.covering_grid(&self.grid)?;
            Queries::made(&names, grid.len(), move |nodes| Ok(grid.nodes(nodes)))
        };
        outputs.results.write_beside(queries, &["density", "log_density"], |batch| {
            let logs = kde.log_density(batch.points)?;
            Ok(move |row: usize, cells: &mut Cells| cells.numbers([logs[row].exp(), logs[row]]))
        })
    }
}
