//! Builds and runs the comparisons of `benches/src/bin/compare`, with the peers that they need.

use std::{fs, process::Command};

use anyhow::Result;

use crate::{
    shell::{Run, cargo},
    venv::Venv,
    workspace::Workspace,
};

#[derive(clap::Args)]
pub(crate) struct TableArgs {
    /// Run only the jobs whose name has all these words, such as `points gaussian d=2`.
    filter: Vec<String>,
    /// The data: mixture, blob, heavy-tails, tied, outlier, sorted or far-queries.
    #[arg(long, default_value = "mixture")]
    shape: String,
    /// A multiplier of the usual bandwidth.
    #[arg(long, default_value_t = 1.0)]
    bandwidth_factor: f64,
    /// Run no peer, and so need no Python.
    #[arg(long)]
    ours_only: bool,
}

#[derive(clap::Args)]
pub(crate) struct SweepArgs {
    /// Run only the configurations with these numbers.
    numbers: Vec<u32>,
    /// Another seed gives another set of configurations.
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Run the exact peers too.
    #[arg(long)]
    peers: bool,
}

pub(crate) fn table(args: &TableArgs) -> Result<()> {
    let directory = Workspace::load()?.target_directory.join("bench");
    fs::create_dir_all(&directory)?;
    let (results, chart) = (directory.join("results.json"), directory.join("ratios.svg"));
    let peers = (!args.ours_only).then(install_peers).transpose()?;
    compare("table", peers.as_ref())
        .arg(format!("--shape={}", args.shape))
        .arg(format!("--bandwidth-factor={}", args.bandwidth_factor))
        .arg("--json")
        .arg(&results)
        .args(&args.filter)
        .run()?;
    if let Some(peers) = peers {
        peers.python("benches/peers/chart.py").args([&results, &chart]).run()?;
    }
    println!("The results are in {}", directory.display());
    Ok(())
}

pub(crate) fn sweep(args: &SweepArgs) -> Result<()> {
    let peers = args.peers.then(install_peers).transpose()?;
    compare("sweep", peers.as_ref())
        .arg(format!("--seed={}", args.seed))
        .args(args.numbers.iter().map(u32::to_string))
        .run()
}

fn install_peers() -> Result<Venv> {
    Venv::prepare("peers", "benches/peers/requirements.txt")
}

fn compare(mode: &str, peers: Option<&Venv>) -> Command {
    let mut command = cargo("run --release --package kde-benches --bin compare --");
    if let Some(peers) = peers {
        command.arg("--python").arg(peers.python("").get_program());
    }
    command.arg(mode);
    command
}
