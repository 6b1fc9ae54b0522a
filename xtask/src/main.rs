//! The project's checks and measurements, run as `cargo xtask TASK`. Each task is one module.

mod shell;
mod venv;
mod verify;
mod workspace;

use clap::Parser;

/// The project's checks and measurements.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every check: format, lints, tests, docs, features, layers and the consistency theorem.
    Verify(verify::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Verify(args) => verify::run(&args),
    }
}
