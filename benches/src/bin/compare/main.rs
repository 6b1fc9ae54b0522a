//! Times the estimator beside other libraries, and its planner beside its own engines.
//!
//! `cargo xtask bench` and `cargo xtask sweep` build this and provide the Python environment.

mod analysis;
mod arena;
mod check;
mod command;
mod ours;
mod rows;
mod sweep;
mod table;
mod units;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

#[derive(Parser)]
struct Cli {
    /// An interpreter that has the peers installed; without it, no peer runs
    #[arg(long)]
    python: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print each job's time, error and memory beside the fastest peer's
    Table(table::Options),
    /// Look for configurations where the planner chooses badly or the answer is wrong
    Sweep(sweep::Options),
    /// Do the job in this directory, as one contender
    #[command(hide = true)]
    Ours { directory: PathBuf, engine: Option<String> },
}

fn main() -> Result<()> {
    let Cli { python, command } = Cli::parse();
    match command {
        Command::Table(options) => table::run(&options, python.as_deref()),
        Command::Sweep(options) => sweep::run(&options, python.as_deref()),
        Command::Ours { directory, engine } => ours::run(&directory, engine.as_deref()),
    }
}
