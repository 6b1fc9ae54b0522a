//! The table of scores: for one point after another, each class's log of prior times density.

use kde_core::parallel;

use crate::posteriors::index_of_greatest;
use crate::{ClassDensity, Points, Result};

/// The classes are summed in parallel this many at a time, which bounds the memory beside the table.
const CLASSES_AT_ONCE: usize = 64;

/// Fewer classes than this are summed one after another, each on all threads.
const THREADED_CLASSES: usize = 8;

/// A class is summed if its bound is within this many nats of a known score. That is more than the
/// errors of the two can add up to, and than the width of a tie.
const MARGIN: f64 = 1.0;

/// Every score, at points that are given by their coordinates.
pub(crate) fn of_all(
    densities: &[ClassDensity],
    log_priors: &[f64],
    values: &[f64],
) -> Result<Vec<f64>> {
    tabulate(log_priors, values.len() / densities[0].dimension, |class| {
        densities[class].log_density_of(values)
    })
}

/// The scores that could be the best at their points, and minus infinity for the rest.
///
/// The class with the highest upper bound is summed first, and then each whose bound reaches that score.
pub(crate) fn of_leaders(
    densities: &[ClassDensity],
    log_priors: &[f64],
    values: &[f64],
) -> Result<Vec<f64>> {
    let (classes, dimension) = (densities.len(), densities[0].dimension);
    let points = Points::from_row_major(values, dimension)?;
    let mut scores =
        tabulate(log_priors, points.len(), |class| densities[class].log_bounds_of(values))?;
    // Replaces the bounds at the points that are asked of each class.
    let sum = |scores: &mut [f64], asked: Vec<Vec<usize>>| -> Result<()> {
        let asked = Vec::from_iter(asked.into_iter().enumerate().filter(|it| !it.1.is_empty()));
        let of_class = |(class, asked): &(usize, Vec<usize>)| {
            densities[*class].log_density_of(&points.select(asked))
        };
        let found = parallel::map(asked.len() >= THREADED_CLASSES, &asked, of_class);
        for ((class, asked), logs) in asked.iter().zip(found) {
            for (point, log) in asked.iter().zip(logs?) {
                scores[point * classes + class] = log_priors[*class] + log;
            }
        }
        Ok(())
    };

    let firsts = Vec::from_iter(scores.chunks(classes).map(index_of_greatest));
    let mut asked = vec![Vec::new(); classes];
    firsts.iter().enumerate().for_each(|(point, &class)| asked[class].push(point));
    sum(&mut scores, asked)?;

    let mut asked = vec![Vec::new(); classes];
    for (point, (row, first)) in scores.chunks_mut(classes).zip(firsts).enumerate() {
        // Far out, the scores' own rounding exceeds the margin.
        let least = row[first] - MARGIN - 1e-9 * row[first].abs();
        for (class, bound) in row.iter_mut().enumerate().filter(|it| it.0 != first) {
            if *bound < least { *bound = f64::NEG_INFINITY } else { asked[class].push(point) }
        }
    }
    sum(&mut scores, asked)?;
    Ok(scores)
}

/// Adds each class's log prior to its logs at so many points.
fn tabulate(
    log_priors: &[f64],
    points: usize,
    of_class: impl Fn(usize) -> Result<Vec<f64>> + Sync + Send,
) -> Result<Vec<f64>> {
    let mut scores = vec![0.0; points * log_priors.len()];
    for classes in parallel::spans(log_priors.len(), CLASSES_AT_ONCE) {
        let is_large = classes.len() >= THREADED_CLASSES && points > 1;
        let logs = parallel::map(is_large, classes.clone(), &of_class);
        let logs: Vec<Vec<f64>> = logs.into_iter().collect::<Result<_>>()?;
        for (point, row) in scores.chunks_mut(log_priors.len()).enumerate() {
            for (class, logs) in classes.clone().zip(&logs) {
                row[class] = log_priors[class] + logs[point];
            }
        }
    }
    Ok(scores)
}
