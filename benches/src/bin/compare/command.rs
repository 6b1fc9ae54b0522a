//! Our side of the jobs that run the `kde` command, which is built beside this program.

use std::env::{self, consts::EXE_SUFFIX};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use kde_benches::{Job, Problem, Workload};

use crate::arena::{Report, Timing};
use crate::ours::{first_run, median_seconds, peak_bytes};
use crate::units::megabytes;

/// The long stream is the short one this many times over.
pub(crate) const REPEATS: usize = 100;
/// The command's peak memory is read each time that it has written this many more rows.
const ROWS_BETWEEN_LOOKS: usize = 1024;

pub(crate) fn write_sample(directory: &Path, problem: &Problem) -> Result<()> {
    Ok(fs::write(directory.join("sample.csv"), csv_text(problem, &problem.sample).concat())?)
}

/// The header and the rows, with every digit that a number needs.
fn csv_text(problem: &Problem, values: &[f64]) -> [String; 2] {
    let width = problem.workload.dimension;
    let line = |cells: Vec<String>| cells.join(",") + "\n";
    let rows = values.chunks(width).map(|row| line(row.iter().map(f64::to_string).collect()));
    [line((0..width).map(|column| format!("x{column}")).collect()), rows.collect()]
}

fn density(workload: &Workload, directory: &Path) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?.with_file_name(format!("kde{EXE_SUFFIX}")));
    command.arg("density").arg(directory.join("sample.csv"));
    command.arg(format!("--bandwidth={}", workload.bandwidth()));
    if let Job::Grid(side) = workload.job {
        command.arg(format!("--grid={side}"));
    }
    Ok(command)
}

/// Times whole runs from file to file, after one that is watched for its memory.
pub(crate) fn time(workload: &Workload, directory: &Path, timing: Timing) -> Result<Report> {
    let (rows, peak_bytes) = watch(&mut density(workload, directory)?, &[])?;
    let work = || {
        let output = File::create(directory.join("density.csv"))?;
        let status = density(workload, directory)?.stdout(output).status()?;
        ensure!(status.success(), "the command failed with {status}");
        Ok(())
    };
    let seconds = median_seconds(first_run(timing, work)?.1, timing, work)?;
    Ok(Report { seconds, peak_bytes, answer: Some(format!("{rows} rows")), ..Report::default() })
}

pub(crate) fn stream(problem: &Problem, directory: &Path, timing: Timing) -> Result<Report> {
    let [header, body] = csv_text(problem, &problem.queries);
    let run = |repeats: usize| {
        let input = [vec![&*header], vec![&*body; repeats]].concat();
        let (rows, peak) =
            watch(density(&problem.workload, directory)?.args(["--at", "-"]), &input)?;
        ensure!(rows == repeats * problem.workload.queries, "the command wrote {rows} rows");
        Ok(peak)
    };
    let baseline_bytes = run(1)?;
    let (peak_bytes, seconds) = first_run(timing, || run(REPEATS))?;
    let short = problem.workload.queries;
    let answer = baseline_bytes.map(|bytes| format!("{} at m={short:e}", megabytes(bytes)));
    Ok(Report { seconds, peak_bytes, baseline_bytes, answer, ..Report::default() })
}

/// Feeds `input` to the command, and returns the number of rows that it wrote and its peak memory.
/// That can be read only while it lives, and it does while it has output left for the pipe.
fn watch(command: &mut Command, input: &[&str]) -> Result<(usize, Option<f64>)> {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot start {command:?}"))?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    thread::scope(|scope| {
        // A command that stops reading fails below, by its status or its count of rows.
        scope.spawn(move || input.iter().try_for_each(|part| stdin.write_all(part.as_bytes())));
        let (mut output, mut rows, mut peak) = (BufReader::new(stdout), 0, None);
        output.skip_until(b'\n')?;
        while output.skip_until(b'\n')? > 0 {
            if rows % ROWS_BETWEEN_LOOKS == 0 {
                peak = peak_bytes(child.id()).or(peak);
            }
            rows += 1;
        }
        let status = child.wait()?;
        ensure!(status.success(), "the command failed with {status}");
        Ok((rows, peak))
    })
}
