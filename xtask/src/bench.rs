//! Builds and runs the comparisons of `benches/src/bin/compare`, with the peers that they need.

use std::{
    fs,
    path::{self, PathBuf},
};

use anyhow::Result;

use crate::{
    measure::{install_package, install_peers, measurer},
    shell::Run,
    workspace::Workspace,
};

#[derive(clap::Args)]
pub(crate) struct TableArgs {
    /// Run only the jobs whose name has all these words, such as `points gaussian d=2`.
    filter: Vec<String>,
    /// The data: mixture, blob, heavy-tails, tied, outlier, sorted, far-queries, normal or embeddings.
    #[arg(long, default_value = "mixture")]
    shape: String,
    /// A multiplier of the usual bandwidth.
    #[arg(long, default_value_t = 1.0)]
    bandwidth_factor: f64,
    /// Divide the numbers of rows and queries by this, for a quick trial.
    #[arg(long, default_value_t = 1)]
    shrink: usize,
    /// A folder with `classify/letter.csv` and `classify/magic.csv`, for the classifier's jobs.
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Run only the Rust side, and so need no Python.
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
    let data = args.data.as_ref().map(path::absolute).transpose()?;
    let peers = (!args.ours_only).then(install_peers).transpose()?;
    let package = (!args.ours_only).then(install_package).transpose()?;
    measurer("compare", peers.as_ref())?
        .arg("table")
        .args(package.iter().flat_map(|venv| ["--package-python".into(), venv.interpreter()]))
        .arg(format!("--shape={}", args.shape))
        .arg(format!("--bandwidth-factor={}", args.bandwidth_factor))
        .arg(format!("--shrink={}", args.shrink))
        .args(data.into_iter().flat_map(|data| ["--data".into(), data]))
        .arg("--json")
        .arg(&results)
        .args(&args.filter)
        .run()?;
    if let Some(peers) = peers {
        peers.python("benches/peers/chart.py").args([&results, &chart]).run()?;
    }
    if let Some(package) = package.filter(|_| args.filter.is_empty()) {
        package.python("benches/peers/scipy_interface.py").run()?;
    }
    println!("The results are in {}", directory.display());
    Ok(())
}

pub(crate) fn sweep(args: &SweepArgs) -> Result<()> {
    let peers = args.peers.then(install_peers).transpose()?;
    measurer("compare", peers.as_ref())?
        .arg("sweep")
        .arg(format!("--seed={}", args.seed))
        .args(args.numbers.iter().map(u32::to_string))
        .run()
}
