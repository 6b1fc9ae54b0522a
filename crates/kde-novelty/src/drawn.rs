//! A subsample of the training rows that stands for them all as the reference.
//!
//! Above three columns, scoring every row of a large sample takes time in proportion to the square
//! of their number. A random subsample gives p-values that are as valid, and only coarser. Each of
//! its rows is still scored under all the others.

use std::sync::Arc;

use kde_core::TableKde;
use kde_core::parallel::Cache;

use crate::Result;
use crate::scale::Scale;
use crate::scorer::Score;

/// With no more rows or columns than these, every row is scored.
const MOST_ROWS: usize = 100_000;
const MOST_COLUMNS: usize = 3;

/// This many rows leave a false-alarm rate of 5% a standard error of 0.12%.
const LEAST_DRAWN: f64 = 32_768.0;

/// At least this many rows lie under the threshold, so a low rate has a standard error of a tenth
/// of itself.
const LEAST_BELOW: f64 = 100.0;

#[derive(Debug)]
pub(crate) struct Drawn {
    /// Each row's index, and the weight that it stands for.
    pub(crate) rows: Vec<(usize, f64)>,
    scores: Cache<kde_core::Result<Vec<Vec<Score>>>>,
}

impl Drawn {
    /// Enough of the `reference` rows for a false-alarm rate, or `None` if all are to be scored.
    pub(crate) fn of(density: &TableKde, reference: &[usize], rate: f64) -> Result<Option<Self>> {
        let count = LEAST_DRAWN.max((LEAST_BELOW / rate).ceil()) as usize;
        // A place is summed in three dimensions.
        let columns = density.dimension() + usize::from(density.place().is_some());
        if reference.len() <= MOST_ROWS.max(count) || columns <= MOST_COLUMNS {
            return Ok(None);
        }
        let subsample = density.numbers().data().only(reference.iter().copied())?.subsample(count);
        Ok(Some(Self { rows: subsample.iter().collect(), scores: Cache::default() }))
    }

    /// From the rows and their scores in each scale.
    #[cfg(feature = "serde")]
    pub(crate) fn scored(rows: Vec<(usize, f64)>, scores: Vec<Vec<Score>>) -> Self {
        let drawn = Self { rows, scores: Cache::default() };
        drawn.scores.get_or_build(|| Ok(scores));
        drawn
    }

    /// Whether [`LEAST_BELOW`] of these rows, to the nearest row, lie under this rate's threshold.
    pub(crate) fn suffice_for(&self, rate: f64) -> bool {
        self.rows.len() as f64 * rate >= LEAST_BELOW - 0.5
    }

    /// In each scale, each row's score under all the others.
    pub(crate) fn scores(&self, scales: &[Arc<Scale>]) -> Result<&[Vec<Score>]> {
        let rows = || Vec::from_iter(self.rows.iter().map(|row| row.0));
        let scores = || scales.iter().map(|scale| scale.left_out_at(&rows())).collect();
        Ok(self.scores.get_or_build(scores).as_deref().map_err(Clone::clone)?)
    }
}
