//! The table of our times beside the fastest peer's.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kde_benches::{Shape, Workload};
use serde::Serialize;

use crate::arena::{Arena, Outcome, Timing};
use crate::rows::{self, Row};
use crate::units::rounded;

const TIMING: Timing = Timing { budget: 1.0, limit: 30.0 };
const CHECK_SIZE: usize = 300;
const MEGABYTE: f64 = 1e6;
const COLUMNS: [&str; 12] = [
    "Job",
    "Engine",
    "Time",
    "Fastest peer",
    "Its time",
    "Ratio",
    "Target",
    "Met",
    "Error",
    "Its error",
    "Memory",
    "Limit",
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the jobs whose name has all these words, such as `points gaussian d=2`
    filter: Vec<String>,
    /// The distribution of the data
    #[arg(long, value_enum, default_value_t = Shape::Mixture)]
    shape: Shape,
    /// A multiplier of the usual bandwidth
    #[arg(long, default_value_t = 1.0)]
    bandwidth_factor: f64,
    /// Where to write every contender's result
    #[arg(long)]
    json: Option<PathBuf>,
}

pub(crate) fn run(options: &Options, python: Option<&Path>) -> Result<()> {
    let &Options { shape, bandwidth_factor, .. } = options;
    ensure!(
        bandwidth_factor.is_normal() && bandwidth_factor > 0.0,
        "the bandwidth factor must be positive, not {bandwidth_factor}"
    );
    let mut rows = rows::all();
    rows.retain(|row| has_words(&row.workload.to_string(), &options.filter.join(" ")));
    ensure!(!rows.is_empty(), "no job's name has all of the words {:?}", options.filter);

    println!("| {} |\n|{}", COLUMNS.join(" | "), "---|".repeat(COLUMNS.len()));
    let mut lines = Vec::new();
    for row in rows {
        let workload = Workload { shape, bandwidth_factor, ..row.workload };
        let line = Line::measure(Row { workload, ..row }, python)?;
        println!("| {} |", line.cells().map(|cell| cell.unwrap_or("-".into())).join(" | "));
        lines.push(line);
        if let Some(path) = &options.json {
            fs::write(path, serde_json::to_vec_pretty(&lines)?)?;
        }
    }
    let wrong: Vec<_> = lines.iter().filter(|line| line.has_failed()).map(|l| &l.job).collect();
    ensure!(wrong.is_empty(), "a contender failed, or we broke the error bound: {wrong:?}");
    Ok(())
}

fn has_words(name: &str, words: &str) -> bool {
    words.split_whitespace().all(|word| name.split(' ').any(|part| part.eq_ignore_ascii_case(word)))
}

#[derive(Serialize)]
struct Line {
    job: String,
    workload: Workload,
    ours: Outcome,
    /// The fastest first.
    peers: Vec<(&'static str, Outcome)>,
    ratio: Option<f64>,
    target: f64,
}

impl Line {
    fn measure(Row { workload, target, peers: names }: Row, python: Option<&Path>) -> Result<Self> {
        let mut arena = Arena::new(&workload, CHECK_SIZE)?;
        let ours = arena.run_ours(None, TIMING)?;
        let mut peers = Vec::new();
        if let Some(python) = python {
            for &name in names {
                peers.push((name, arena.run_peer(python, name, TIMING)?));
            }
        }
        let seconds = |outcome: &Outcome| outcome.finished().map(|run| run.report.seconds);
        let or_never = |outcome: &Outcome| seconds(outcome).unwrap_or(f64::INFINITY);
        peers.sort_by(|a, b| or_never(&a.1).total_cmp(&or_never(&b.1)));
        let ratio = peers.first().and_then(|(_, peer)| Some(seconds(peer)? / seconds(&ours)?));
        Ok(Self { job: workload.to_string(), workload, ours, peers, ratio, target })
    }

    /// A peer that crashed may have been the fastest, so the ratio cannot be trusted.
    fn has_failed(&self) -> bool {
        self.ours.is_wrong()
            || self.peers.iter().any(|(_, peer)| matches!(peer, Outcome::Failed(_)))
    }

    fn cells(&self) -> [Option<String>; COLUMNS.len()] {
        let (ours, peer) = (self.ours.finished(), self.peers.first());
        let peak_bytes = ours.and_then(|run| run.report.peak_bytes);
        let megabytes = |bytes: f64| format!("{:.0} MB", bytes / MEGABYTE);
        let verdict = |ratio| match () {
            () if self.ours.is_wrong() => "no: error",
            () if peak_bytes > Some(self.memory_limit()) => "no: memory",
            () if ratio < self.target => "no",
            () => "yes",
        };
        let peer_error = peer.and_then(|(_, outcome)| outcome.finished()).map(|run| {
            if self.workload.job.is_grid() {
                format!("{:.0e} of the peak", run.errors.of_peak)
            } else {
                format!("{:.0e}", run.errors.relative)
            }
        });
        [
            Some(self.job.clone()),
            ours.and_then(|run| run.report.engine.clone()),
            Some(self.ours.to_string()),
            peer.map(|(name, _)| name.to_string()),
            peer.map(|(_, outcome)| outcome.to_string()),
            self.ratio.map(|ratio| format!("{}x", rounded(ratio))),
            Some(format!("{}x", self.target)),
            self.ratio.map(|ratio| verdict(ratio).into()),
            ours.map(|run| format!("{:.0e}", run.errors.relative)),
            peer_error,
            peak_bytes.map(megabytes),
            Some(megabytes(self.memory_limit())),
        ]
    }

    /// 4 times the input and output, plus 256 MB.
    fn memory_limit(&self) -> f64 {
        let Workload { job, rows, queries, dimension, .. } = self.workload;
        let input = (rows + if job.takes_queries() { queries } else { 0 }) * dimension;
        (4 * (input + self.workload.outputs()) * size_of::<f64>()) as f64 + 256.0 * MEGABYTE
    }
}
