//! Our side of a contest. `peers/contend.py` times the peers by the same rule.

use std::hint::black_box;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use anyhow::{Context, Result};
use kde_benches::{Job, Problem};
use kde_core::{Engine, Error};

use crate::arena::{CUT_OFF, Report, Task, Timing, UNSUITED, read_array, write_array};

/// A warm-up and three runs that count.
const LEAST_RUNS: usize = 4;
/// Slow jobs stop short of `LEAST_RUNS` after this many budgets.
const PATIENCE: f64 = 5.0;

pub(crate) fn run(directory: &Path, engine: Option<&str>) -> Result<()> {
    let by_name = |name| Engine::ALL.into_iter().find(|engine| engine.to_string() == name);
    let engine = engine.map(|name| by_name(name).context("no such engine")).transpose()?;
    let Task { workload, analysis, axes, timing, .. } =
        serde_json::from_slice(&fs::read(directory.join("task.json"))?)?;
    let [sample, queries, weights] =
        ["sample", "queries", "weights"].map(|name| read_array(&directory.join(name)));
    let problem = Problem { workload, axes, sample: sample?, queries: queries?, weights: weights? };
    let report = match analysis {
        Some(analysis) => analysis.run(&problem, directory, timing)?,
        None => sum_kernels(&problem, engine, directory, timing)?,
    };
    Ok(fs::write(directory.join("report.json"), serde_json::to_vec(&report)?)?)
}

fn sum_kernels(
    problem: &Problem,
    engine: Option<Engine>,
    directory: &Path,
    timing: Timing,
) -> Result<Report> {
    let ((kde, values), first) = first_run(timing, || {
        let kde = match problem.fit(engine) {
            Err(Error::UnsuitableEngine { .. }) => process::exit(UNSUITED),
            fitted => fitted?,
        };
        let values = problem.evaluate(&kde)?;
        Ok((kde, values))
    })?;
    let (peak_bytes, plan) = (peak_bytes(process::id()), problem.plan(&kde)?);
    write_array(&directory.join("values"), &values)?;
    let seconds = if problem.workload.job == Job::OneQuery {
        median_seconds(first, timing, || Ok(problem.evaluate(&kde)?))? / values.len() as f64
    } else {
        drop((kde, values));
        median_seconds(first, timing, || Ok(problem.evaluate(&problem.fit(engine)?)?))?
    };
    Ok(Report { seconds, engine: Some(plan.to_string()), peak_bytes, ..Report::default() })
}

/// The result and its seconds. Past the limit, the process ends.
pub(crate) fn first_run<T>(timing: Timing, work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let _watchdog = exit_after(timing.limit);
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

/// Repeats until the budget is spent. The first run is a warm-up, unless it is the only one.
pub(crate) fn median_seconds<T>(
    first: f64,
    timing: Timing,
    work: impl Fn() -> Result<T>,
) -> Result<f64> {
    let (mut times, mut spent) = (Vec::new(), first);
    while spent < timing.budget * if times.len() + 1 < LEAST_RUNS { PATIENCE } else { 1.0 } {
        let start = Instant::now();
        black_box(work()?);
        let seconds = start.elapsed().as_secs_f64();
        times.push(seconds);
        spent += seconds;
    }
    times.sort_by(f64::total_cmp);
    Ok(times.get(times.len().saturating_sub(1) / 2).copied().unwrap_or(first))
}

/// Ends the process, unless the result is dropped in time.
fn exit_after(seconds: f64) -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        if receiver.recv_timeout(Duration::from_secs_f64(seconds)) == Err(RecvTimeoutError::Timeout)
        {
            process::exit(CUT_OFF);
        }
    });
    sender
}

/// A live process's most resident memory so far, on Linux. `getrusage` would count its parent's too.
pub(crate) fn peak_bytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0)
}
