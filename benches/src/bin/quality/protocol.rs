//! What each task asks of a method, and how an answer is marked.
//!
//! An answer is a list of numbers, laid out alike by our methods and by `peers/quality.py`, so that
//! one piece of code marks them all.

use std::fmt;

use anyhow::{Result, bail};
use clap::ValueEnum;
use kde_benches::Table;
use kde_classify::Classifier;
use kde_cluster::Clustering;
use kde_core::{Bandwidth, Kde, Rule};
use kde_density::Density;
use kde_novelty::NoveltyDetector;
use rayon::prelude::*;

use crate::metrics::{adjusted_rand_index, area_under_roc, mean};
use crate::mixtures::Mixture;
use crate::shapes::Unimodal;

/// The false-alarm rate that detectors are asked for, here and in `peers/quality.py`.
const ALPHA: f64 = 0.05;
/// The log loss takes no probability as less than this, since a vote of neighbours can give 0.
const LEAST_PROBABILITY: f64 = 1e-15;
/// A smaller L1 error counts as this, so that a density which a method fits exactly does not decide
/// a geometric mean.
const LEAST_ERROR: f64 = 0.01;
/// For `unimodal`: each number of rows, and how many samples of that size are drawn.
const UNIMODAL_SAMPLES: [(usize, usize); 5] =
    [(20, 100), (200, 100), (2000, 40), (20_000, 10), (1_000_000, 1)];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Task {
    /// The answer is one bandwidth
    Bandwidth,
    /// The answer is the log density at each test row, which is drawn from a known density
    Truth,
    /// The answer is the number of modes of the estimate of a known density
    Modes,
    /// The answer is the log density at each test row
    Likelihood,
    /// The answer is, for each test row, the probability of each training label in rising order
    Classify,
    /// The same, on tables with text columns and gaps
    Mixed,
    /// The answer is, for each test row, a score that rises with novelty and a flag of 0 or 1
    Novelty,
    /// The answer is a cluster for each row, or -1 for noise
    Cluster,
    /// The same, on generated samples
    Shapes,
    /// The answer is the number of clusters in each of several samples from a unimodal density
    Unimodal,
}

/// One question, with what it takes to mark an answer.
pub(crate) struct Trial {
    pub(crate) train: Table,
    pub(crate) test: Table,
    /// The first columns' bounds, for a method that takes them.
    pub(crate) bounds: Vec<(f64, f64)>,
    pub(crate) truth: Truth,
}

pub(crate) enum Truth {
    /// The tables' own.
    Labels,
    /// The true density, and the least error that any bandwidth gives.
    Mixture(Mixture, f64),
    /// The true log density at each test row.
    LogDensities(Vec<f64>),
    /// The true number of modes.
    Modes(usize),
    /// The density from which a method draws its own samples.
    Unimodal(Unimodal),
}

pub(crate) type Answer = Result<Vec<f64>>;

/// One of ours.
pub(crate) struct Method {
    pub(crate) name: String,
    pub(crate) answer: Box<dyn Fn(&Trial) -> Answer>,
}

/// One measure of an answer.
pub(crate) struct Figure {
    pub(crate) name: &'static str,
    pub(crate) decimals: usize,
    /// Of two values, the one with the lower cost is better.
    pub(crate) cost: fn(f64) -> f64,
}

impl Task {
    pub(crate) fn figures(self) -> Vec<Figure> {
        let lower = |name, decimals| Figure { name, decimals, cost: |value| value };
        let higher = |name, decimals| Figure { name, decimals, cost: |value| -value };
        let near_alpha = |percent: f64| (percent - 100.0 * ALPHA).abs();
        match self {
            Self::Bandwidth => vec![lower("error ratio", 2)],
            Self::Truth => vec![lower("L1 error", 3)],
            Self::Modes => {
                vec![Figure { name: "mean number of modes", decimals: 1, cost: |_| f64::NAN }]
            }
            Self::Likelihood => vec![higher("mean log density", 2)],
            Self::Classify | Self::Mixed => vec![higher("accuracy", 3), lower("log loss", 3)],
            Self::Novelty => vec![
                higher("AUC", 3),
                Figure { name: "false alarms (%)", decimals: 1, cost: near_alpha },
            ],
            Self::Cluster | Self::Shapes => vec![higher("adjusted Rand index", 2)],
            Self::Unimodal => {
                vec![Figure { name: "one cluster (%)", decimals: 0, cost: |_| f64::NAN }]
            }
        }
    }

    /// The default comes first.
    pub(crate) fn methods(self) -> Vec<Method> {
        let ours = |answer: fn(&Trial) -> Answer| {
            vec![Method { name: "Ours".into(), answer: Box::new(answer) }]
        };
        match self {
            Self::Bandwidth => by_rule(&Rule::ALL, |kde, _| Ok(kde.bandwidth().per_axis().into())),
            Self::Truth | Self::Likelihood => {
                let name = "`Density`".into();
                let answer = |trial: &Trial| Ok(estimate(trial)?.log_density(trial.test.points())?);
                let density = Method { name, answer: Box::new(answer) };
                let others = if self == Self::Truth { &[][..] } else { &[Rule::Scott] };
                let textbook =
                    by_rule(others, |kde, trial| Ok(kde.log_density(trial.test.points())?));
                [density].into_iter().chain(textbook).collect()
            }
            Self::Modes => {
                let of_truth = |trial: &Trial| match trial.truth {
                    Truth::Modes(count) => Ok(vec![count as f64]),
                    _ => bail!("no known density"),
                };
                let found = |trial: &Trial| Ok(vec![estimate(trial)?.modes()?.len() as f64]);
                vec![
                    Method { name: "`Density`".into(), answer: Box::new(found) },
                    Method { name: "True".into(), answer: Box::new(of_truth) },
                ]
            }
            Self::Classify | Self::Mixed => ours(classify),
            Self::Novelty => ours(detect),
            Self::Cluster | Self::Shapes => ours(cluster),
            Self::Unimodal => UNIMODAL_SAMPLES.map(count_clusters).into(),
        }
    }

    /// The mean of some marks. That of errors which differ tenfold is geometric.
    pub(crate) fn average(self, marks: impl Iterator<Item = f64>) -> f64 {
        if self == Self::Truth { mean(marks.map(f64::ln)).exp() } else { mean(marks) }
    }

    /// One value for each of the [`figures`](Self::figures).
    pub(crate) fn mark(self, trial: &Trial, answer: &[f64]) -> Vec<f64> {
        let Trial { train, test, truth, .. } = trial;
        match self {
            Self::Bandwidth => {
                let Truth::Mixture(mixture, least) = truth else { panic!("no known density") };
                vec![mixture.squared_error(&train.values, answer[0]) / least]
            }
            Self::Truth => {
                // `integral |g - f| = 2 E_f[max(0, 1 - g / f)]`, for any two densities.
                let Truth::LogDensities(truth) = truth else { panic!("no known density") };
                let shortfalls = answer.iter().zip(truth).map(|(g, f)| -(g - f).min(0.0).exp_m1());
                vec![(2.0 * mean(shortfalls)).max(LEAST_ERROR)]
            }
            Self::Modes | Self::Likelihood => vec![mean(answer.iter().copied())],
            Self::Classify | Self::Mixed => mark_posteriors(&train.labels, &test.labels, answer),
            Self::Novelty => {
                let rows = || answer.chunks(2).zip(&test.labels);
                let nominal = rows().filter(|&(_, &label)| label == 0);
                vec![
                    area_under_roc(rows().map(|(row, &label)| (row[0], label != 0))),
                    100.0 * mean(nominal.map(|(row, _)| row[1])),
                ]
            }
            Self::Unimodal => {
                vec![100.0 * mean(answer.iter().map(|&count| f64::from(count == 1.0)))]
            }
            Self::Cluster | Self::Shapes => {
                let pairs = train.labels.iter().zip(answer).filter(|&(&label, _)| label != 0);
                vec![adjusted_rand_index(pairs.map(|(&a, &b)| (a.into(), b as i64)))]
            }
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// A method for the default rule, and one for each of the `others`.
fn by_rule(others: &[Rule], answer: fn(&Kde, &Trial) -> Answer) -> Vec<Method> {
    let is_default = |&rule: &Rule| Bandwidth::from(rule) == Bandwidth::default();
    let others = others.iter().copied().filter(|rule| !is_default(rule));
    let method = |rule: Rule| {
        let answer = move |trial: &Trial| {
            let mut builder = Kde::builder().bandwidth(rule);
            for (column, &(low, high)) in trial.bounds.iter().enumerate() {
                builder = builder.support(column, low..=high);
            }
            answer(&builder.fit(trial.train.points())?, trial)
        };
        Method { name: format!("`{rule}`"), answer: Box::new(answer) }
    };
    Rule::ALL.into_iter().filter(is_default).chain(others).map(method).collect()
}

fn estimate(Trial { train, bounds, .. }: &Trial) -> Result<Density> {
    let mut builder = Density::builder();
    for (column, &(low, high)) in bounds.iter().enumerate() {
        builder = builder.support(column, low..=high);
    }
    Ok(builder.fit(train.points())?)
}

fn classify(Trial { train, test, .. }: &Trial) -> Answer {
    let builder = Classifier::builder().categorical(train.categorical.clone());
    let posteriors = builder.fit(train.points(), &train.labels)?.posteriors(test.points())?;
    Ok((0..posteriors.len()).flat_map(|row| posteriors.probabilities(row)).collect())
}

fn detect(Trial { train, test, .. }: &Trial) -> Answer {
    let detector = NoveltyDetector::builder().alpha(ALPHA).fit(train.points())?;
    let scores = detector.score(test.points())?;
    let rows = scores.scores().iter().zip(scores.flags());
    Ok(rows.flat_map(|(score, &is_novel)| [-score, f64::from(is_novel)]).collect())
}

fn cluster(Trial { train, .. }: &Trial) -> Answer {
    let clustering = Clustering::fit(train.points())?;
    Ok(clustering.labels().iter().map(|label| label.map_or(-1.0, |index| index as f64)).collect())
}

fn count_clusters((size, samples): (usize, usize)) -> Method {
    let answer = move |trial: &Trial| {
        let Truth::Unimodal(law) = trial.truth else { bail!("no known density") };
        let count = |at| Ok(Clustering::fit(law.draw(size, at).points())?.cluster_count() as f64);
        (0..samples).into_par_iter().map(count).collect()
    };
    Method { name: format!("n = {size}"), answer: Box::new(answer) }
}

/// Accuracy and log loss. Of labels that tie, the least is predicted.
fn mark_posteriors(known: &[u32], labels: &[u32], probabilities: &[f64]) -> Vec<f64> {
    let mut classes = known.to_vec();
    classes.sort_unstable();
    classes.dedup();
    let rows = || {
        let truths = labels.iter().map(|label| classes.binary_search(label).ok());
        probabilities.chunks(classes.len()).zip(truths)
    };
    let predicted = |row: &[f64]| (0..row.len()).min_by(|&a, &b| row[b].total_cmp(&row[a]));
    let of_truth = rows().map(|(row, truth)| truth.map_or(0.0, |class| row[class]));
    vec![
        mean(rows().map(|(row, truth)| f64::from(predicted(row) == truth))),
        mean(of_truth.map(|probability| -probability.max(LEAST_PROBABILITY).ln())),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trial(train: &[u32], test: &[u32]) -> Trial {
        let table =
            |labels: &[u32]| Table { labels: labels.into(), ..Table::unlabelled(1, vec![]) };
        Trial { train: table(train), test: table(test), bounds: Vec::new(), truth: Truth::Labels }
    }

    #[test]
    fn the_l1_error_is_twice_the_mass_that_an_estimate_lacks() {
        // The truth is uniform on two cells, and the estimate puts 0.8 and 0.2 on them.
        let trial = Trial { truth: Truth::LogDensities(vec![0.5_f64.ln(); 2]), ..trial(&[], &[]) };
        assert!((Task::Truth.mark(&trial, &[0.8, 0.2].map(f64::ln))[0] - 0.6).abs() < 1e-12);
    }

    #[test]
    fn a_tie_predicts_the_least_label_and_an_unseen_label_is_wrong() {
        let marks = Task::Classify.mark(&trial(&[7, 3, 7], &[3, 7, 9]), &[0.5; 6]);
        assert_eq!(marks[0], 1.0 / 3.0);
        assert!((marks[1] + (0.25 * LEAST_PROBABILITY).ln() / 3.0).abs() < 1e-12);
    }

    #[test]
    fn false_alarms_are_counted_on_nominal_rows_alone() {
        let answer = [0.0, 0.0, 2.0, 1.0, 1.0, 1.0];
        assert_eq!(Task::Novelty.mark(&trial(&[], &[0, 0, 1]), &answer), [0.5, 50.0]);
    }

    #[test]
    fn true_noise_is_not_marked() {
        let answer = [4.0, -1.0, -1.0, 4.0, 4.0];
        assert_eq!(Task::Cluster.mark(&trial(&[0, 1, 1, 2, 2], &[]), &answer), [1.0]);
    }
}
