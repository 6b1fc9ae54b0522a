//! Looks for cliffs: seeded configurations on which the planner's choice is slower than a forced
//! engine or a peer, or an engine is wrong.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use kde_benches::{Job, Shape, Workload};
use kde_core::{Engine, Kernel};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::arena::{Arena, Outcome, Timing};
use crate::units::rounded;

const CONFIGURATIONS: u64 = 200;
const TIMING: Timing = Timing { budget: 0.1, limit: 10.0 };
const CHECK_SIZE: usize = 18;
const PEERS: [&str; 4] = ["NumPy", "KeOps", "mlpack", "scikit-learn"];
/// The planner's time may be this many times the best forced engine's.
const ALLOWED_REGRET: f64 = 1.5;
const WORST_SHOWN: usize = 10;

/// Low dimensions are drawn more often, since they have more engines to choose from.
const DIMENSIONS: [usize; 16] = [1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 8, 16, 32, 64, 128];
const BANDWIDTH_FACTORS: [f64; 11] = [0.01, 0.03, 0.1, 0.3, 1.0, 1.0, 1.0, 3.0, 10.0, 30.0, 100.0];
/// 1e7 points fit only up to 3 dimensions.
const MOST_COORDINATES: usize = 30_000_000;
/// A pair costs as much as `d + 10` coordinates, and two cores do about 2e10 of those a second. So
/// summing every pair takes a few seconds at most.
const MOST_WORK: f64 = 5e10;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the configurations with these numbers
    numbers: Vec<u64>,
    /// Another seed gives another set of configurations
    #[arg(long, default_value_t = 0)]
    seed: u32,
}

pub(crate) fn run(options: &Options, python: Option<&Path>) -> Result<()> {
    let all: Vec<u64> = (0..CONFIGURATIONS).collect();
    let mut cases = Vec::new();
    for &number in if options.numbers.is_empty() { &all } else { &options.numbers } {
        let case = Case::measure(number, &configuration(options.seed, number), python)?;
        println!("{}", case.line);
        cases.push(case);
    }
    print_worst(&mut cases, "the best forced engine", ALLOWED_REGRET, |case| case.to_engine);
    if python.is_some() {
        print_worst(&mut cases, "the fastest right peer", 1.0, |case| case.to_peer);
    }
    let wrong: Vec<_> = cases.iter().filter(|case| case.is_wrong).map(|c| &*c.line).collect();
    ensure!(wrong.is_empty(), "failed, or broke the error bound:\n{}", wrong.join("\n"));
    Ok(())
}

fn print_worst(cases: &mut [Case], rival: &str, allowed: f64, ratio: fn(&Case) -> f64) {
    cases.sort_by(|a, b| ratio(b).total_cmp(&ratio(a)));
    let over = cases.partition_point(|case| ratio(case) > allowed);
    println!("\n{over} of {} take over {allowed}x the time of {rival}.", cases.len());
    cases[..over.min(WORST_SHOWN)].iter().for_each(|case| println!("{}", case.line));
}

fn configuration(seed: u32, number: u64) -> Workload {
    let seed = u64::from(seed) << 32 ^ number;
    let rng = &mut Pcg64::seed_from_u64(seed);
    let dimension = pick(&DIMENSIONS, rng);
    let kernel = if rng.random_bool(0.3) { Kernel::Gaussian } else { pick(&Kernel::BUILT_IN, rng) };
    let (shape, bandwidth_factor) =
        (pick(Shape::value_variants(), rng), pick(&BANDWIDTH_FACTORS, rng));
    let is_weighted = rng.random_bool(0.25);
    let jobs = match shape {
        Shape::FarQueries => 1,
        _ if dimension > 3 => 3,
        _ => 5,
    };
    let kind = rng.random_range(0..jobs);
    loop {
        let [rows, queries] = [(); 2].map(|()| size(rng));
        let side = (queries as f64).powf(1.0 / dimension as f64) as usize;
        let job = [
            Job::LogDensity,
            Job::LogDensity,
            Job::LeaveOneOut,
            Job::Grid(side),
            Job::PartGrid(side),
        ][kind];
        let kernel = kernel.clone();
        let workload = Workload {
            job,
            kernel,
            dimension,
            rows,
            queries,
            shape,
            bandwidth_factor,
            is_weighted,
            seed,
        };
        let outputs = workload.outputs();
        let work = rows as f64 * outputs as f64 * (dimension + 10) as f64;
        if (work <= MOST_WORK || is_linear(&workload))
            && rows.max(outputs) * dimension <= MOST_COORDINATES
        {
            return workload;
        }
    }
}

/// Whether the time should grow with rows plus queries, so that both may be large.
fn is_linear(workload: &Workload) -> bool {
    workload.dimension <= if workload.kernel == Kernel::Gaussian { 3 } else { 1 }
}

/// One of 10, 30, 100, .., 1e7.
fn size(rng: &mut Pcg64) -> usize {
    let half_decades: u32 = rng.random_range(2..=14);
    10usize.pow(half_decades / 2) * if half_decades % 2 == 1 { 3 } else { 1 }
}

fn pick<T: Clone>(choices: &[T], rng: &mut Pcg64) -> T {
    choices[rng.random_range(0..choices.len())].clone()
}

struct Case {
    line: String,
    /// The planner's time over the best forced engine's; infinite if the planner did not finish.
    to_engine: f64,
    /// The same for the fastest peer whose answer is right; 0 if there is none.
    to_peer: f64,
    is_wrong: bool,
}

impl Case {
    fn measure(number: u64, workload: &Workload, python: Option<&Path>) -> Result<Self> {
        let mut arena = Arena::new(workload, CHECK_SIZE)?;
        let planned = arena.run_ours(None, TIMING)?;
        let seconds = right_seconds(&planned);
        let over = |rival: f64| if seconds.is_finite() { seconds / rival } else { seconds };
        let engine = planned.finished().and_then(|run| run.report.engine.as_deref());
        let mut parts = vec![describe(&format!("plan {}", engine.unwrap_or("-")), &planned)];
        parts.extend(planned.finished().map(|run| format!("error {:.0e}", run.errors.relative)));

        let (mut is_wrong, mut best_engine) = (planned.is_wrong(), f64::INFINITY);
        for engine in Engine::ALL {
            let forced = arena.run_ours(Some(engine), to_beat(seconds.min(best_engine)))?;
            is_wrong |= forced.is_wrong();
            best_engine = best_engine.min(right_seconds(&forced));
            if !matches!(forced, Outcome::Unsuited) {
                parts.push(describe(&engine.to_string(), &forced));
            }
        }
        parts.push(format!("{}x the best", rounded(over(best_engine))));

        let mut best_peer = f64::INFINITY;
        if let Some(python) = python {
            for name in PEERS {
                let peer = arena.run_peer(python, name, to_beat(seconds.min(best_peer)))?;
                best_peer = best_peer.min(right_seconds(&peer));
                if !matches!(peer, Outcome::Unsuited) {
                    parts.push(describe(name, &peer));
                }
            }
        }
        let line = format!("{number:3} {workload}: {}", parts.join(", "));
        Ok(Self { line, to_engine: over(best_engine), to_peer: over(best_peer), is_wrong })
    }
}

/// Cuts off a rival that is clearly slower, allowing for a cold first run.
fn to_beat(seconds: f64) -> Timing {
    Timing { limit: (2.0 * seconds + TIMING.budget).min(TIMING.limit), ..TIMING }
}

/// A wrong or missing answer takes for ever.
fn right_seconds(outcome: &Outcome) -> f64 {
    let right = outcome.finished().filter(|run| run.errors.is_within_bound());
    right.map_or(f64::INFINITY, |run| run.report.seconds)
}

fn describe(name: &str, outcome: &Outcome) -> String {
    match outcome.finished().filter(|run| !run.errors.is_within_bound()) {
        Some(run) => format!("{name} {outcome} (wrong by {:.0e})", run.errors.relative),
        None => format!("{name} {outcome}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_configurations_reach_every_extreme() {
        let all: Vec<_> = (0..CONFIGURATIONS).map(|number| configuration(0, number)).collect();
        let has = |property: &dyn Fn(&Workload) -> bool| all.iter().any(property);
        assert!(Kernel::BUILT_IN.iter().all(|kernel| has(&|w| w.kernel == *kernel)));
        assert!(Shape::value_variants().iter().all(|&shape| has(&|w| w.shape == shape)));
        assert!(DIMENSIONS.iter().all(|&dimension| has(&|w| w.dimension == dimension)));
        for size in [10, 10_000_000] {
            assert!(has(&|w| w.rows == size) && has(&|w| w.outputs() == size));
        }
        assert!(!has(&|w| w.dimension > 3 && w.rows.max(w.outputs()) == 10_000_000));
        assert!(!has(&|w| matches!(w.job, Job::Grid(..2) | Job::PartGrid(..2))));
    }
}
