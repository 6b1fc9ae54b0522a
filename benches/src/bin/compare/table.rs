//! The table of our times beside the fastest peer's.

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kde_benches::{Shape, Workload};
use serde::Serialize;

use crate::analysis::{self, Analysis};
use crate::arena::{Arena, Outcome, Run, Timing};
use crate::rows::{self, Row};
use crate::units::{MEGABYTE, megabytes, rounded};

const TIMING: Timing = Timing { budget: 1.0, limit: 30.0 };
/// An analysis cannot be timed on a part of its input, so it may take longer.
const ANALYSIS_TIMING: Timing = Timing { limit: 600.0, ..TIMING };
/// A long stream may take this many times a short one's memory, for the allocator's chance ways.
const STREAM_SLACK: f64 = 1.1;
const CHECK_SIZE: usize = 300;
const COLUMNS: [&str; 14] = [
    "Job",
    "Engine",
    "Time",
    "Fastest peer",
    "Its time",
    "Ratio",
    "From Python",
    "Python's ratio",
    "Target",
    "Met",
    "Error or answer",
    "Its error or answer",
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
    /// Divide the numbers of rows and queries by this, for a quick trial
    #[arg(long, default_value_t = NonZero::<usize>::MIN)]
    shrink: NonZero<usize>,
    /// A folder with the classifier's tables, `classify/letter.csv` and `classify/magic.csv`
    #[arg(long)]
    data: Option<PathBuf>,
    /// An interpreter that has our package installed; without it, no job runs from Python
    #[arg(long)]
    package_python: Option<PathBuf>,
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
    rows.retain(|row| has_words(&row.name(), &options.filter.join(" ")));
    ensure!(!rows.is_empty(), "no job's name has all of the words {:?}", options.filter);
    let shrunk = |count: usize| count.div_ceil(options.shrink.get());

    println!("| {} |\n|{}", COLUMNS.join(" | "), "---|".repeat(COLUMNS.len()));
    let (mut lines, mut skipped) = (Vec::new(), Vec::new());
    for row in rows {
        let package_python = options.package_python.as_deref().filter(|_| row.runs_from_python());
        let (rows, queries) = (shrunk(row.workload.rows), shrunk(row.workload.queries));
        let workload = match row.workload.shape {
            Shape::Mixture => Workload { shape, bandwidth_factor, rows, queries, ..row.workload },
            _ => Workload { rows, queries, ..row.workload }.at_best_bandwidth()?,
        };
        let row = Row { workload, ..row };
        let Some(arena) = arena(&row, options.data.as_deref())? else {
            skipped.push(row.name());
            continue;
        };
        let line = Line::measure(row, arena, python, package_python)?;
        println!("| {} |", line.cells().map(|cell| cell.unwrap_or("-".into())).join(" | "));
        lines.push(line);
        if let Some(path) = &options.json {
            fs::write(path, serde_json::to_vec_pretty(&lines)?)?;
        }
    }
    if !skipped.is_empty() {
        println!("\nSkipped, since no --data folder was given: {}.", skipped.join(", "));
    }
    let wrong: Vec<_> = lines.iter().filter(|line| line.has_failed()).map(|l| &l.job).collect();
    ensure!(wrong.is_empty(), "a contender failed, or an answer of ours was wrong: {wrong:?}");
    Ok(())
}

/// `None` if the job needs a table, and there is no folder of them.
fn arena(row: &Row, tables: Option<&Path>) -> Result<Option<Arena>> {
    let Some(analysis) = &row.analysis else {
        return Arena::new(&row.workload, CHECK_SIZE).map(Some);
    };
    let (problem, labels) = match (analysis, tables) {
        (Analysis::Classifier(_), None) => return Ok(None),
        (Analysis::Classifier(name), Some(tables)) => analysis::labelled(tables, name)?,
        _ => (row.workload.generate(), Vec::new()),
    };
    Arena::for_analysis(analysis, problem, &labels).map(Some)
}

fn has_words(name: &str, words: &str) -> bool {
    words.split_whitespace().all(|word| name.split(' ').any(|part| part.eq_ignore_ascii_case(word)))
}

#[derive(Serialize)]
struct Line {
    job: String,
    workload: Workload,
    ours: Outcome,
    from_python: Option<Outcome>,
    /// The fastest first.
    peers: Vec<(&'static str, Outcome)>,
    ratio: Option<f64>,
    python_ratio: Option<f64>,
    target: Option<f64>,
}

impl Line {
    fn measure(
        row: Row,
        mut arena: Arena,
        python: Option<&Path>,
        package_python: Option<&Path>,
    ) -> Result<Self> {
        let timing = if row.analysis.is_some() { ANALYSIS_TIMING } else { TIMING };
        let ours = arena.run_ours(None, timing)?;
        let from_python = package_python.map(|path| arena.run_package(path, timing)).transpose()?;
        let mut peers = Vec::new();
        if let Some(python) = python {
            for &name in row.peers {
                peers.push((name, arena.run_peer(python, name, timing)?));
            }
        }
        let or_never = |outcome: &Outcome| outcome.seconds().unwrap_or(f64::INFINITY);
        peers.sort_by(|a, b| or_never(&a.1).total_cmp(&or_never(&b.1)));
        let ratio_of = |ours: &Outcome| Some(peers.first()?.1.seconds()? / ours.seconds()?);
        let (ratio, python_ratio) = (ratio_of(&ours), from_python.as_ref().and_then(ratio_of));
        let workload = arena.workload().clone();
        let (job, target) = (row.name(), row.target);
        Ok(Self { job, workload, ours, from_python, peers, ratio, python_ratio, target })
    }

    /// An analysis has no oracle, but must find the same from both languages.
    fn is_wrong(&self) -> bool {
        let answer = |outcome: &Outcome| outcome.finished().map(|run| run.report.answer.clone());
        let is_wrong = |python: &Outcome| python.is_wrong() || answer(python) != answer(&self.ours);
        self.ours.is_wrong() || self.from_python.as_ref().is_some_and(is_wrong)
    }

    /// A peer that crashed may have been the fastest, so the ratio cannot be trusted.
    fn has_failed(&self) -> bool {
        self.is_wrong() || self.peers.iter().any(|(_, peer)| matches!(peer, Outcome::Failed(_)))
    }

    fn cells(&self) -> [Option<String>; COLUMNS.len()] {
        let (ours, peer) = (self.ours.finished(), self.peers.first());
        let peak_bytes = ours.and_then(|run| run.report.peak_bytes);
        let verdict = match () {
            () if self.is_wrong() => "no: error",
            () if peak_bytes > Some(self.memory_limit()) => "no: memory",
            () if self.ratio < self.target => "no",
            () if self.python_ratio.is_some() && self.python_ratio < self.target => "no: Python",
            () => "yes",
        };
        let has_verdict = if self.target.is_some() { self.ratio } else { peak_bytes }.is_some();
        let error = |run: &Run, of_peak: bool| match &run.report.answer {
            Some(answer) => answer.clone(),
            None if of_peak => format!("{:.0e} of the peak", run.errors.of_peak),
            None => format!("{:.0e}", run.errors.relative),
        };
        let times = |ratio: f64| format!("{}x", rounded(ratio));
        [
            Some(self.job.clone()),
            ours.and_then(|run| run.report.engine.clone()),
            Some(self.ours.to_string()),
            peer.map(|(name, _)| name.to_string()),
            peer.map(|(_, outcome)| outcome.to_string()),
            self.ratio.map(times),
            self.from_python.as_ref().map(Outcome::to_string),
            self.python_ratio.map(times),
            self.target.map(|target| format!("{target}x")),
            has_verdict.then(|| verdict.into()),
            ours.map(|run| error(run, false)),
            peer.and_then(|(_, peer)| Some(error(peer.finished()?, self.workload.job.is_grid()))),
            peak_bytes.map(megabytes),
            Some(megabytes(self.memory_limit())),
        ]
    }

    /// 4 times the input and output, plus 256 MB; for a stream, about what a short one takes.
    fn memory_limit(&self) -> f64 {
        if let Some(bytes) = self.ours.finished().and_then(|run| run.report.baseline_bytes) {
            return STREAM_SLACK * bytes;
        }
        let Workload { job, rows, queries, dimension, .. } = self.workload;
        let input = (rows + if job.takes_queries() { queries } else { 0 }) * dimension;
        (4 * (input + self.workload.outputs()) * size_of::<f64>()) as f64 + 256.0 * MEGABYTE
    }
}
