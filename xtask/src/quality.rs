//! Builds and runs the protocols of `benches/src/bin/quality`.

use std::path::{self, PathBuf};

use anyhow::Result;

use crate::{
    measure::{install_peers, measurer},
    shell::Run,
    workspace::Workspace,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder of tables, laid out as docs/quality.md says. Without one, only the tasks on generated samples run.
    directory: Option<PathBuf>,
    /// Run only these of bandwidth, truth, modes, likelihood, classify, mixed, novelty, cluster, shapes and unimodal.
    #[arg(long, value_delimiter = ',')]
    task: Vec<String>,
    /// Run only the sets whose name contains one of these words.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Another seed draws other generated samples.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Run other libraries too. Their answers are kept in target/quality, and not computed twice.
    #[arg(long)]
    peers: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let peers = args.peers.then(install_peers).transpose()?;
    measurer("quality", peers.as_ref())?
        .arg("--cache")
        .arg(Workspace::load()?.target_directory.join("quality"))
        .arg(format!("--seed={}", args.seed))
        .args(args.task.iter().map(|task| format!("--task={task}")))
        .args(args.only.iter().map(|word| format!("--only={word}")))
        .args(args.directory.as_ref().map(path::absolute).transpose()?)
        .run()
}
