//! The trials of each task: drawn from known densities, or split from a folder's tables.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kde_benches::Table;
use rand::SeedableRng;
use rand_pcg::Pcg64;
use rayon::prelude::*;

use crate::protocol::{Task, Trial, Truth};
use crate::shapes::{self, Unimodal};
use crate::{mixtures, truths};

const SIZES: [usize; 2] = [200, 2000];
const SAMPLES_OF_EACH_SIZE: usize = 8;

/// For `truth`: the sizes of the samples, and the fresh draws on which an estimate is marked.
const TRUTH_SIZES: [usize; 3] = [300, 3000, 30_000];
const TRUTH_SAMPLES_OF_EACH_SIZE: usize = 3;
const FRESH_DRAWS: usize = 4000;

/// One line of a report: its figures are means over its trials.
pub(crate) struct Set {
    pub(crate) name: String,
    /// The name of the line that averages it with others.
    pub(crate) group: &'static str,
    pub(crate) trials: Vec<Trial>,
}

pub(crate) fn drawn(seed: u64, is_wanted: impl Fn(&str) -> bool) -> Vec<Set> {
    let rng = &mut Pcg64::seed_from_u64(seed);
    let mut sets = Vec::new();
    for (name, mixture) in mixtures::all() {
        // Drawn even if unwanted, so that a set's samples don't depend on which others run.
        let sizes = SIZES.repeat(SAMPLES_OF_EACH_SIZE);
        let samples: Vec<_> = sizes.into_iter().map(|size| mixture.draw(size, rng)).collect();
        let trial = |sample: Vec<f64>| Trial {
            truth: Truth::Mixture(mixture.clone(), mixture.least_squared_error(&sample)),
            bounds: Vec::new(),
            train: Table::unlabelled(1, sample),
            test: Table::unlabelled(1, Vec::new()),
        };
        if is_wanted(name) {
            sets.push(Set {
                name: name.into(),
                group: "Mean",
                trials: samples.into_par_iter().map(trial).collect(),
            });
        }
    }
    sets
}

pub(crate) fn of_known_densities(
    task: Task,
    seed: u64,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<Set> {
    let mut sets = Vec::new();
    for ((group, name, law), stream) in truths::all().into_iter().zip(0..) {
        if !is_wanted(&format!("{group} {name}")) {
            continue;
        }
        let (rng, width) = (&mut Pcg64::new(seed.into(), stream), law.bounds.len());
        let trial = |size: usize| {
            let mut draw = |count| (0..count).flat_map(|_| (law.draw)(rng)).collect();
            let [train, test] =
                [size, FRESH_DRAWS].map(|count| Table::unlabelled(width, draw(count)));
            let truth = match task {
                Task::Modes => Truth::Modes(law.modes),
                _ => {
                    Truth::LogDensities(test.values.chunks(width).map(&*law.log_density).collect())
                }
            };
            Trial { train, test, bounds: law.bounds.clone(), truth }
        };
        let trials =
            TRUTH_SIZES.repeat(TRUTH_SAMPLES_OF_EACH_SIZE).into_iter().map(trial).collect();
        sets.push(Set { name: name.into(), group, trials });
    }
    sets
}

pub(crate) fn unimodal(seed: u64, is_wanted: impl Fn(&str) -> bool) -> Vec<Set> {
    let set = |(shape, dimension, law)| {
        let [train, test] = [dimension; 2].map(|width| Table::unlabelled(width, Vec::new()));
        let trial = Trial { train, test, bounds: Vec::new(), truth: Truth::Unimodal(law) };
        Set { name: format!("{shape}, d = {dimension}"), group: "Mean", trials: vec![trial] }
    };
    Unimodal::all(seed).map(set).filter(|set| is_wanted(&set.name)).collect()
}

pub(crate) fn of_known_clusters(seed: u64, is_wanted: impl Fn(&str) -> bool) -> Vec<Set> {
    let wanted = shapes::labelled(seed).into_iter().filter(|(name, _)| is_wanted(name));
    let set = |(name, tables): (&str, Vec<Table>)| {
        let trials = tables.iter().map(|table| labelled(Task::Shapes, table)).collect();
        Set { name: name.into(), group: "Mean", trials }
    };
    wanted.map(set).collect()
}

/// A labelled task takes the subfolder of its name. `likelihood` takes the tables of every subfolder but
/// `mixed` that have more than one column.
pub(crate) fn read(
    task: Task,
    directory: &Path,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Set>> {
    let takes_all = task == Task::Likelihood;
    let mut sets = Vec::new();
    for folder in entries(directory)? {
        let is_numeric = !folder.ends_with(Task::Mixed.to_string());
        if !folder.is_dir() || !((takes_all && is_numeric) || folder.ends_with(task.to_string())) {
            continue;
        }
        for path in entries(&folder)? {
            let name = path.strip_prefix(if takes_all { directory } else { &folder })?;
            let name = name.with_extension("").display().to_string();
            if path.extension().is_none_or(|extension| extension != "csv") || !is_wanted(&name) {
                continue;
            }
            let table = if is_numeric { Table::read(&path) } else { Table::read_mixed(&path) }?;
            let has_labels = table.labels.iter().any(|&label| label != 0);
            ensure!(takes_all || has_labels, "{} has no `label` but 0", path.display());
            if !takes_all || table.dimension > 1 {
                sets.push(Set { name, group: "Mean", trials: vec![labelled(task, &table)] });
            }
        }
    }
    Ok(sets)
}

fn labelled(task: Task, table: &Table) -> Trial {
    let [train, test] = split(task, table);
    Trial { train, test, bounds: Vec::new(), truth: Truth::Labels }
}

fn split(task: Task, table: &Table) -> [Table; 2] {
    match task {
        Task::Likelihood | Task::Classify | Task::Mixed => table.split_in_thirds(),
        Task::Novelty => {
            let mut turns = [false, true].into_iter().cycle();
            table.split(|label| label != 0 || turns.next() == Some(true))
        }
        _ => table.split(|_| false),
    }
}

fn entries(directory: &Path) -> Result<Vec<PathBuf>> {
    let listing = fs::read_dir(directory);
    let listing = listing.with_context(|| format!("cannot list {}", directory.display()))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_detector_trains_on_every_second_nominal_row() {
        let values = (0..6).map(f64::from).collect();
        let table = Table { labels: vec![1, 0, 0, 1, 0, 0], ..Table::unlabelled(1, values) };
        let [train, test] = split(Task::Novelty, &table);
        assert_eq!((train.values, test.values), (vec![1.0, 4.0], vec![0.0, 2.0, 3.0, 5.0]));
    }
}
