//! Whether columns that say nothing of the class by themselves do so beside the others, as when a
//! category reverses the effect of a number.

use std::ops::Range;

use super::candidates::Candidates;
use super::fold;
use super::metric::Metric;
use super::table::{self, Table};
use crate::training::Training;
use crate::{Kernel, Proportions, Recipe, Result};

/// A column is needed if it lowers the held-out loss by this many nats.
const LEAST_GAIN: f64 = 4.0;

/// This many held-out rows show a gain of a hundredth of a nat in each.
const ENOUGH_QUERIES: usize = 400;

/// The most columns that are tried one at a time. More are kept or left out together.
const MOST_TRIED: usize = 32;

/// A coordinate is left out by making the kernel's variance along it this many times its own.
const FLAT: f64 = 1e16;

/// Whether each of these runs of coordinates is needed. A run is needed if adding it alone lowers
/// the held-out loss, or if adding all runs lowers the loss and removing this one raises it again.
pub(crate) fn needed(training: &Training, spans: &[Range<usize>]) -> Result<Vec<bool>> {
    let mut needed = vec![false; spans.len()];
    if training.classes.len() < 2 {
        return Ok(needed);
    }
    let table = Table::new(training, &training.overall_bandwidth()?, &table::draw(training)?);
    let folds = fold::folds(&table, ENOUGH_QUERIES);
    if folds.is_empty() {
        return Ok(needed);
    }
    let mut guess = None;
    let mut loss_without = |is_left_out: &dyn Fn(usize) -> bool| -> Result<f64> {
        let mut candidates = Candidates::new(&folds);
        let metrics = candidates.metrics(|fold| {
            let mut variances = fold.variances();
            for column in &table.columns {
                if spans
                    .iter()
                    .position(|span| span.contains(&column.index))
                    .is_some_and(is_left_out)
                {
                    variances[column.coordinates.start] *= FLAT;
                }
            }
            vec![Metric::new(variances)]
        });
        let recipe = Recipe::new(Kernel::Gaussian, Proportions::Deviations, 0.0);
        let best = candidates.add(recipe, &metrics, guess)?;
        guess = guess.or(Some(best.width));
        Ok(best.loss)
    };
    let (with_all, with_none) = (loss_without(&|_| false)?, loss_without(&|_| true)?);
    let help_together = with_all < with_none - LEAST_GAIN;
    if !(2..=MOST_TRIED).contains(&spans.len()) {
        return Ok(vec![help_together; spans.len()]);
    }
    for (at, needed) in needed.iter_mut().enumerate() {
        *needed = loss_without(&|other| other != at)? < with_none - LEAST_GAIN
            || (help_together && loss_without(&|other| other == at)? > with_all + LEAST_GAIN);
    }
    Ok(needed)
}
