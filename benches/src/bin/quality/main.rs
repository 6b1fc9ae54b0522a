//! Measures how good the default settings are, beside other libraries' defaults.
//!
//! `cargo xtask quality` builds this and provides the Python environment. `docs/quality.md` states
//! the protocols.

mod metrics;
mod mixtures;
mod peers;
mod protocol;
mod report;
mod sets;
mod shapes;
mod truths;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use crate::protocol::Task;
use crate::report::Report;

#[derive(Parser)]
struct Cli {
    /// A folder of tables; without one, only the tasks on generated samples run
    directory: Option<PathBuf>,
    /// Run only these tasks
    #[arg(long, value_delimiter = ',')]
    task: Vec<Task>,
    /// Run only the sets whose name contains one of these words
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// The seed of the samples that are drawn
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// An interpreter that has the peers installed; without it, no peer runs
    #[arg(long, requires = "cache")]
    python: Option<PathBuf>,
    /// Where the peers' answers are kept
    #[arg(long)]
    cache: Option<PathBuf>,
}

fn main() -> Result<()> {
    let Cli { directory, task: asked, only, seed, python, cache } = Cli::parse();
    let is_wanted = |name: &str| only.is_empty() || only.iter().any(|word| name.contains(word));
    let mut reports = Vec::new();
    for &task in if asked.is_empty() { Task::value_variants() } else { &asked } {
        let sets = match (task, &directory) {
            (Task::Bandwidth, _) => sets::drawn(seed, is_wanted),
            (Task::Truth | Task::Modes, _) => sets::of_known_densities(task, seed, is_wanted),
            (Task::Unimodal, _) => sets::unimodal(seed, is_wanted),
            (Task::Shapes, _) => sets::of_known_clusters(seed, is_wanted),
            (_, Some(directory)) => sets::read(task, directory, is_wanted)?,
            (_, None) => Vec::new(),
        };
        if sets.is_empty() {
            ensure!(asked.is_empty(), "there is no set for `{task}`: give a folder that has some");
            continue;
        }
        let mut report = Report::new(task, &sets);
        for method in task.methods() {
            let answers = sets.iter().map(|set| set.trials.iter().map(&method.answer).collect());
            report.add_ours(&method.name, answers.collect());
        }
        if let Some((python, cache)) = python
            .as_ref()
            .zip(cache.as_ref())
            .filter(|_| !matches!(task, Task::Modes | Task::Unimodal))
        {
            for (name, answers) in peers::answers(task, &sets, python, cache)? {
                report.add_peer(&name, answers);
            }
        }
        print!("{report}");
        reports.push(report.failures().to_vec());
    }
    ensure!(!reports.is_empty(), "no set's name contains one of {only:?}");
    let failures = reports.concat();
    ensure!(failures.is_empty(), "some fits failed:\n{}", failures.join("\n"));
    Ok(())
}
