//! The `kde` command: kernel density estimates of CSV tables, and their three uses.

mod commands;
mod inputs;
mod options;
mod output;
mod report;
mod table;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// Kernel density estimation, classification, clustering and novelty detection on CSV tables.
///
/// Results go to standard output as CSV, with the query's columns first. Everything else goes to
/// standard error.
#[derive(Parser)]
#[command(name = "kde", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

const EXAMPLES: &str = "\
Examples:
  kde density birds.csv --columns mass_g --grid 200
  kde classify birds.csv --label species --at sightings.csv
  kde cluster birds.csv --output groups.csv
  kde novelty birds.csv --alpha 0.01";

fn main() -> ExitCode {
    match Arguments::parse().command.run() {
        Err(error) if !is_closed_pipe(&error) => {
            report::line(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Whether the reader of the output, such as `head`, has all that it wants.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
