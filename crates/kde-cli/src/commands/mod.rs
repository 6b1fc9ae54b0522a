//! One module for each command. Each reads, fits, reports and writes; the libraries do the rest.

mod classify;
mod cluster;
mod density;
mod novelty;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Density(density::Density),
    Classify(classify::Classify),
    Cluster(cluster::Cluster),
    Novelty(novelty::Novelty),
}

impl Command {
    pub(crate) fn run(&self) -> anyhow::Result<()> {
        match self {
            Self::Density(command) => command.run(),
            Self::Classify(command) => command.run(),
            Self::Cluster(command) => command.run(),
            Self::Novelty(command) => command.run(),
        }
    }
}
