//! `kde density`.

use std::io;

use anyhow::Result;
use kde_core::{Grid, Kde, Points};

use crate::inputs::Inputs;
use crate::options::{Options, configured};
use crate::output::{Cells, Destination};

/// Estimate the density at each query, or on a grid
///
/// Adds the columns `density` and `log_density`. The log stays right far out in the tails, where
/// the density itself rounds to 0.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Density {
    /// Query a grid over the sample, with this many nodes along every axis, or along each
    #[arg(long, value_name = "N[,N..]", value_delimiter = ',', conflicts_with = "at")]
    grid: Vec<usize>,

    #[command(flatten)]
    options: Options,
}

const EXAMPLES: &str = "\
Examples:
  kde density birds.csv --columns mass_g --grid 200
  kde density birds.csv --at sightings.csv --kernel epanechnikov --bandwidth 4,2.5";

const ADDED: [&str; 2] = ["density", "log_density"];

/// Grid nodes evaluated at a time: enough for the fast algorithms, in some tens of megabytes.
const BATCH: usize = 1 << 20;

impl Density {
    pub(super) fn run(&self) -> Result<()> {
        let destination = Destination::of(&self.options)?;
        let inputs = Inputs::read(&self.options)?;
        let builder = configured!(Kde::builder(), self.options, inputs);
        let kde = builder.fit(inputs.sample.points()?).map_err(|error| inputs.explain(error))?;
        inputs.report_fit(&kde);

        if self.grid.is_empty() {
            let logs = kde.log_density(inputs.queries().points()?)?;
            destination.write_beside(inputs.queries(), &ADDED, |row, cells| add(logs[row], cells))
        } else {
            let grid = kde.covering_grid(&self.grid)?;
            let body = |cells: &mut Cells| write_grid(&kde, &grid, cells);
            destination.write_table(inputs.sample.names(), &ADDED, body)
        }
    }
}

/// Evaluates the nodes as points: `Kde::density_on` does not keep its relative error in the tails.
fn write_grid(kde: &Kde, grid: &Grid, cells: &mut Cells) -> Result<()> {
    for start in (0..grid.len()).step_by(BATCH) {
        let nodes = grid.nodes(start..grid.len().min(start + BATCH));
        let logs = kde.log_density(Points::from_row_major(&nodes, kde.dimension())?)?;
        for (node, log_density) in nodes.chunks(kde.dimension()).zip(logs) {
            node.iter().try_for_each(|&coordinate| cells.number(coordinate))?;
            add(log_density, cells)?;
            cells.end_row()?;
        }
    }
    Ok(())
}

fn add(log_density: f64, cells: &mut Cells) -> io::Result<()> {
    cells.number(log_density.exp())?;
    cells.number(log_density)
}
