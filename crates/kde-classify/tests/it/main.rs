//! The classifier, through its public interface.

mod awkward;
mod cases;
mod costs;
mod errors;
mod forms;
mod large;
mod laws;
mod messy;
mod rules;
#[cfg(feature = "serde")]
mod saved;
mod search;

use kde_classify::{Classifier, Points};
use proptest::test_runner::{Config, RngSeed, contextualize_config};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

/// Seeded, unless `PROPTEST_RNG_SEED` says otherwise. `PROPTEST_CASES` overrides the count.
fn seeded(cases: u32) -> Config {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    contextualize_config(Config { cases, rng_seed, failure_persistence, ..Config::default() })
}

fn probabilities<L: Ord + Clone>(classifier: &Classifier<L>, point: &[f64]) -> Vec<f64> {
    classifier.posteriors(Points::single(point)).unwrap().probabilities(0).collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], relative: f64) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= relative * b.abs();
    let all_close = found.len() == expected.len() && found.iter().zip(expected).all(is_close);
    assert!(all_close, "{found:?} is not {expected:?}");
}

/// Rows whose labels are the classes' indexes.
#[derive(Clone)]
struct Labelled {
    values: Vec<f64>,
    labels: Vec<usize>,
}

impl Labelled {
    /// The classes take turns. `shape` turns a row of standard normal numbers into one of a class.
    fn draw(
        (rows, columns, classes): (usize, usize, usize),
        seed: u64,
        shape: impl Fn(usize, &mut [f64]),
    ) -> Self {
        let mut rng = Pcg64::seed_from_u64(seed);
        let mut values = Vec::from_iter((0..rows * columns).map(|_| rng.sample(StandardNormal)));
        let labels = Vec::from_iter((0..rows).map(|row| row % classes));
        values.chunks_mut(columns).zip(&labels).for_each(|(row, &class)| shape(class, row));
        Self { values, labels }
    }

    fn points(&self) -> Points<'_> {
        Points::from_row_major(&self.values, self.values.len() / self.labels.len()).unwrap()
    }

    fn fit(&self) -> Classifier<usize> {
        Classifier::fit(self.points(), &self.labels).unwrap()
    }

    /// A classifier's accuracy and log loss on these rows.
    fn score(&self, classifier: &Classifier<usize>) -> (f64, f64) {
        let posteriors = classifier.posteriors(self.points()).unwrap();
        let (rows, count) = (self.labels.iter().enumerate(), self.labels.len() as f64);
        let right = rows.clone().filter(|&(row, &class)| posteriors.decision(row) == class).count();
        let loss: f64 = rows.map(|(row, &class)| -posteriors.log_probabilities(row)[class]).sum();
        (right as f64 / count, loss / count)
    }
}

/// Two normal classes, 2 deviations apart in the first column. The best possible accuracy is 0.841,
/// and the least log loss 0.356.
fn two_apart(class: usize, row: &mut [f64]) {
    row[0] += 2.0 * class as f64;
}

/// As [`two_apart`] in 4 columns, under a large term that the first three have in common.
fn hidden(class: usize, row: &mut [f64]) {
    two_apart(class, row);
    let common = 30.0 * row[3];
    row[..3].iter_mut().for_each(|x| *x += common);
}

/// The same, in units whose squares an `f64` cannot hold.
fn hidden_in_far_units(class: usize, row: &mut [f64]) {
    hidden(class, row);
    row[0] *= 1e170;
    row[1] *= 1e-250;
}

/// The first two columns' signs agree in class 0 and differ in class 1. Both classes have the same
/// means and the same marginals, and none of their rows overlap.
fn quadrants(class: usize, row: &mut [f64]) {
    row[1] = row[1].abs() * row[0].signum() * [1.0, -1.0][class];
}
