//! The command line, and one module for each command's own flags and answers.

mod bandwidth;
mod classify;
mod cluster;
mod density;
mod estimate;
mod given;
mod novelty;
mod sample;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, CommandFactory, FromArgMatches};
use clap_complete::Shell;

use crate::data::FITTING;
use crate::task::Invocation;

/// Kernel density estimation, classification, clustering and novelty detection on tables.
///
/// Results go to standard output as CSV, with the query's columns first. Everything else goes to
/// standard error.
#[derive(clap::Parser)]
#[command(name = "kde", version, after_help = AFTER_HELP, max_term_width = 100)]
enum Command {
    /// Estimate the density at each query, or on a grid
    ///
    /// Adds the columns `density` and `log_density`. The log stays right far out in the tails,
    /// where the density itself rounds to 0.
    #[command(after_help = density::EXAMPLES)]
    Density(Invocation<density::Evaluate>),

    /// Choose a bandwidth for each column
    ///
    /// Writes rows of `column` and `bandwidth`, and a matrix's entries as `matrix_<column>`. The
    /// rule goes to standard error.
    #[command(after_help = bandwidth::EXAMPLES)]
    Bandwidth(Invocation<bandwidth::Bandwidth>),

    /// Draw new rows from the estimate
    #[command(after_help = sample::EXAMPLES)]
    Sample(Invocation<sample::Draw>),

    /// Predict each query's class from the densities of the labelled rows
    ///
    /// Adds the column `predicted`, and each class's probability as `p_<class>`. Without --at, the
    /// rows that are classified also trained the model, so its accuracy on them is optimistic.
    #[command(after_help = classify::EXAMPLES)]
    Classify(Invocation<classify::Classify>),

    /// Group the queries by the connected regions of high density
    ///
    /// Adds the columns `cluster` (from 0; noise is -1) and `density`. Without --level, --mass or
    /// --clusters, the number of clusters is chosen from the sample.
    #[command(after_help = cluster::EXAMPLES)]
    Cluster(Invocation<cluster::Cluster>),

    /// Flag the queries that lie where the sample's density is low
    ///
    /// Adds the columns `log_density`, `p_value` and `novel` (true or false). Without --at, each of
    /// DATA's rows is left out of its own score.
    #[command(after_help = novelty::EXAMPLES)]
    Novelty(Invocation<novelty::Novelty>),

    /// Print the script that completes kde's commands and flags in a shell
    #[command(after_help = COMPLETION_EXAMPLES)]
    Completions { shell: Shell },
}

const AFTER_HELP: &str = "\
Examples:
  kde density birds.csv --columns mass_g --grid 200
  kde classify birds.csv --label species --save birds.kde
  kde classify birds.kde --at sightings.csv
  kde cluster birds.csv --output groups.csv
  kde novelty birds.csv --alpha 0.01

Exit codes:
  0  done, or the reader of the results closed the pipe
  1  an input or a setting cannot be used
  2  the arguments do not parse
  3  a file cannot be read or written";

const COMPLETION_EXAMPLES: &str = "\
Examples:
  source <(kde completions bash)
  kde completions fish > ~/.config/fish/completions/kde.fish";

pub(crate) fn run() -> Result<()> {
    let mut definition = Command::command();
    let matches = definition.get_matches_mut();
    let refits = &fitting_flags(&definition, &matches);
    match Command::from_arg_matches(&matches)? {
        Command::Density(command) => command.run(refits),
        Command::Bandwidth(command) => command.run(refits),
        Command::Sample(command) => command.run(refits),
        Command::Classify(command) => command.run(refits),
        Command::Cluster(command) => command.run(refits),
        Command::Novelty(command) => command.run(refits),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "kde", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

/// The flags in use that the help lists under [`FITTING`].
fn fitting_flags(definition: &clap::Command, matches: &ArgMatches) -> Vec<String> {
    let Some((name, matches)) = matches.subcommand() else { return Vec::new() };
    let is_in_use = |flag: &&Arg| {
        flag.get_help_heading() == Some(FITTING)
            && matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
    };
    let flags = definition.find_subcommand(name).into_iter().flat_map(clap::Command::get_arguments);
    flags.filter(is_in_use).filter_map(Arg::get_long).map(|long| format!("--{long}")).collect()
}

const NEEDS_PLACE: &str = "GeoJSON holds only longitudes and latitudes: pass --geo LON,LAT";

#[derive(clap::Args)]
struct At {
    /// A table of queries, as text or Parquet, whose columns are matched by name. It may have any
    /// length, and - is standard input [default: DATA's own rows]
    #[arg(long, value_name = "FILE", group = "queries")]
    at: Option<PathBuf>,
}
