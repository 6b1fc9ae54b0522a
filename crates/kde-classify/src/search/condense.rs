//! Merges the rows of large classes into fewer centres: as few as held-out rows
//! show to be enough. Classifying then takes a time that no longer grows with the sample.

use kde_core::numeric::log_sum_exp;
use kde_core::{Condenser, parallel};

use crate::training::Training;
use crate::{ClassDensity, Kde, Result};

/// A sample with no more rows than this keeps them all.
const MOST_KEPT: usize = 100_000;

/// In fewer columns, the engine's time already grows with rows plus queries.
const LEAST_DIMENSION: usize = 3;

/// The centres for each class start at this many. They double as long as all classes together have
/// at most half as many centres as rows.
const LEAST_CENTRES: usize = 1 << 10;

/// The most centres of all classes together. A sample of over twice as many rows is merged into these
/// even at some loss: they still classify better than as many rows would.
const MOST_CENTRES: usize = 1 << 17;

/// The rows to hold out: this many in proportion to the priors, and a few of any rare class.
const HELD_OUT: f64 = 8192.0;
const LEAST_HELD_OUT: usize = 16;

/// Merging is accepted if the rise in the log loss, plus its standard error, is at most
/// `RELATIVE_RISE * loss + ABSOLUTE_RISE`.
const RELATIVE_RISE: f64 = 0.005;
const ABSOLUTE_RISE: f64 = 0.0005;

/// The relative error of a held-out density, which is far below its sampling noise.
const TOLERANCE: f64 = 1e-3;

/// A row's log loss is clipped here, so that one outlier cannot decide the test.
const WORST_LOSS: f64 = 10.0;

/// Condenses each component for which that is of use, and returns the most centres that a class then
/// has in it.
pub(super) fn condense(
    training: &Training,
    densities: &mut [ClassDensity],
) -> Result<Vec<Option<usize>>> {
    let mut centres = vec![None; densities[0].components().len()];
    let first = &densities[0].components()[0].estimates()[0];
    if training.classes.iter().map(|class| class.size).sum::<usize>() <= MOST_KEPT
        || first.dimension() < LEAST_DIMENSION
        || first.factors().is_some()
        || first.place().is_some()
        || (0..centres.len()).all(|at| counts(&estimates(densities, at)).is_empty())
    {
        return Ok(centres);
    }
    let held_out = HeldOut::new(training)?;
    let of_training = |densities: &[ClassDensity], at| -> Result<Vec<Kde>> {
        estimates(densities, at)
            .iter()
            .zip(&held_out.rows)
            .map(|(kde, rows)| without(kde, rows))
            .collect()
    };
    let scores = |at| held_out.scores(densities, at, of_training(densities, at)?);
    let mut scores: Vec<Scores> = (0..centres.len()).map(scores).collect::<Result<_>>()?;
    for (at, centres) in centres.iter_mut().enumerate() {
        let (all, some) = (estimates(densities, at), of_training(densities, at)?);
        let before = losses(&scores);
        let mut condensers = Vec::from_iter(some.iter().map(Condenser::new));
        let counts = counts(&all);
        let rows: usize = all.iter().map(|kde| kde.data().len()).sum();
        let forced = counts.last().filter(|_| rows > 2 * MOST_CENTRES).copied();
        for most in counts {
            let mut tried = scores.clone();
            tried[at] = held_out.scores(densities, at, condensed(&some, &mut condensers, most)?)?;
            if forced == Some(most) || held_out.is_as_good(&losses(&tried), &before) {
                condensers = all.iter().map(Condenser::new).collect();
                for (density, kde) in
                    densities.iter_mut().zip(condensed(&all, &mut condensers, most)?)
                {
                    density.components[at] = density.components[at].with_estimate(kde);
                }
                (scores, *centres) = (tried, Some(most));
                break;
            }
        }
    }
    Ok(centres)
}

/// Each class's estimate in one component.
fn estimates(densities: &[ClassDensity], at: usize) -> Vec<Kde> {
    densities.iter().map(|density| density.components()[at].estimates()[0].clone()).collect()
}

/// The numbers of centres to try for each class.
fn counts(estimates: &[Kde]) -> Vec<usize> {
    let kept = |most: usize| estimates.iter().map(|kde| kde.data().len().min(most)).sum::<usize>();
    (0..)
        .map(|step| LEAST_CENTRES << step)
        .take_while(|&most| kept(most) <= MOST_CENTRES.min(kept(usize::MAX) / 2))
        .collect()
}

/// The estimates with at most so many centres each.
fn condensed(
    estimates: &[Kde],
    condensers: &mut [Condenser],
    most: usize,
) -> kde_core::Result<Vec<Kde>> {
    let of_class = |(kde, condenser): (&Kde, &mut Condenser)| {
        if kde.data().len() > most { condenser.estimate(most) } else { Ok(kde.clone()) }
    };
    parallel::map(true, estimates.iter().zip(condensers), of_class).into_iter().collect()
}

/// In one component, each held-out row's log of prior times density: in its own class, and summed over all.
type Scores = Vec<[f64; 2]>;

/// Each held-out row's log loss under all the components.
fn losses(scores: &[Scores]) -> Vec<f64> {
    let sum = |row: usize, part: usize| log_sum_exp(scores.iter().map(|of| of[row][part]));
    // Where no class has any density the difference is NaN, which `min` drops.
    (0..scores[0].len()).map(|row| (sum(row, 1) - sum(row, 0)).min(WORST_LOSS)).collect()
}

/// A class's estimate without some of its rows. One of a single kernel stays as it is.
fn without(kde: &Kde, rows: &[usize]) -> Result<Kde> {
    let mut weights = Vec::from_iter(kde.shares());
    if weights.len() > 1 {
        rows.iter().for_each(|&row| weights[row] = 0.0);
    }
    Ok(kde.to_builder().weights(weights).tolerance(TOLERANCE).fit(kde.points())?)
}

struct HeldOut {
    /// Each class's rows.
    rows: Vec<Vec<usize>>,
    /// Their values, one row after another.
    values: Vec<f64>,
    /// Each one's class and normalised weight.
    labels: Vec<(usize, f64)>,
    log_priors: Vec<f64>,
}

impl HeldOut {
    fn new(training: &Training) -> Result<Self> {
        let (mut rows, mut values, mut labels) = (Vec::new(), Vec::new(), Vec::new());
        let log_priors = training.log_priors();
        for (at, class) in training.classes.iter().enumerate() {
            let (prior, sample) = (log_priors[at].exp(), class.own_rows(training.dimension())?);
            let count = ((HELD_OUT * prior) as usize).max(LEAST_HELD_OUT).min(class.size / 8);
            let drawn = Vec::from_iter(sample.subsample(count).iter().take(count));
            rows.push(Vec::from_iter(drawn.iter().map(|it| it.0)));
            values.extend(sample.select(&rows[at]));
            labels.extend(drawn.iter().map(|(_, weight)| (at, prior * weight)));
        }
        Ok(Self { rows, values, labels, log_priors })
    }

    /// The scores that one component would give with other estimates.
    fn scores(&self, densities: &[ClassDensity], at: usize, estimates: Vec<Kde>) -> Result<Scores> {
        let mut scores = vec![[f64::NEG_INFINITY; 2]; self.labels.len()];
        for (class, (density, kde)) in densities.iter().zip(estimates).enumerate() {
            let components = vec![density.components[at].with_estimate(kde)];
            let logs =
                ClassDensity { components, ..density.clone() }.log_density_of(&self.values)?;
            for (([own, total], label), log) in scores.iter_mut().zip(&self.labels).zip(logs) {
                let score = log + self.log_priors[class];
                *total = log_sum_exp([*total, score]);
                *own = if label.0 == class { score } else { *own };
            }
        }
        Ok(scores)
    }

    fn is_as_good(&self, new: &[f64], old: &[f64]) -> bool {
        let weights = self.labels.iter().map(|label| label.1);
        let rises = weights
            .clone()
            .zip(new.iter().zip(old))
            .map(|(weight, (new, old))| weight * (new - old));
        let error = rises.clone().map(|rise| rise * rise).sum::<f64>().sqrt();
        let loss: f64 = weights.zip(old).map(|(weight, loss)| weight * loss).sum();
        rises.sum::<f64>() + error <= RELATIVE_RISE * loss + ABSOLUTE_RISE
    }
}
