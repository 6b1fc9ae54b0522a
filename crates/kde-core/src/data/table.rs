//! A checked table, whose columns may be categorical and whose cells may be gaps.

use std::borrow::Cow;
use std::sync::Arc;

use kde_engine::parallel::{self, Cache};
use rustc_hash::FxHashMap;

use super::{ColumnProfile, Sample, repeats, spread};
use crate::{Error, Result};

/// The rows that a profile is taken from. They show a point mass of 1%, and a skew of 0.2.
const PROFILE_ROWS: usize = 2048;

/// The limits on the least number of [`Table::fullest_rows`].
const RULE_ROWS: usize = 200;
const FEW_ROWS: usize = 20;

/// Rows of numbers and categories, with NaN for a gap. A category is any number, and is only
/// compared for equality. [`Settings::check_table`](crate::Settings::check_table) makes one.
#[derive(Debug)]
pub struct Table {
    /// Each gap holds a placeholder that lies in its column's support.
    pub(crate) sample: Arc<Sample>,
    /// The gaps' positions among the sample's values, in increasing order.
    pub(crate) gaps: Vec<usize>,
    pub(crate) is_categorical: Vec<bool>,
    pub(crate) originals: Cache<Vec<usize>>,
}

impl Table {
    /// The number of columns.
    pub fn dimension(&self) -> usize {
        self.sample.dimension()
    }

    /// The rows and their weights, with a placeholder in each gap.
    pub fn sample(&self) -> &Sample {
        &self.sample
    }

    /// One row after another, with NaN for a gap. Periodic columns are wrapped.
    pub fn values(&self) -> Cow<'_, [f64]> {
        with_gaps(self.sample.values(), &self.gaps)
    }

    /// The gaps' positions among the [`values`](Self::values), in increasing order.
    pub fn gaps(&self) -> &[usize] {
        &self.gaps
    }

    /// Whether a column holds categories.
    pub fn is_categorical(&self, column: usize) -> bool {
        self.is_categorical[column]
    }

    /// Refuses a column that has no value in any row of positive weight.
    pub fn check_no_column_is_empty(&self) -> Result<()> {
        let (values, width) = (self.values(), self.dimension());
        let is_empty = |&column: &usize| {
            self.sample.counted_rows().all(|row| values[row * width + column].is_nan())
        };
        (0..width).find(is_empty).map_or(Ok(()), |column| Err(Error::EmptyColumn { column }))
    }

    /// Each column's profile, from a subsample. One that is categorical, or has no value, has none.
    pub fn profiles(&self) -> Vec<Option<ColumnProfile>> {
        let (values, width) = (self.values(), self.dimension());
        let subsample = self.ordered(None).subsample(PROFILE_ROWS);
        let profile = |column: usize| {
            let entries = subsample.iter().map(|(row, w)| (values[row * width + column], w));
            let entries = spread::normalised(entries.filter(|entry| !entry.0.is_nan()).collect());
            let size = entries.iter().map(|entry| entry.1 * entry.1).sum::<f64>().recip();
            (!entries.is_empty() && !self.is_categorical[column])
                .then(|| ColumnProfile::new(&spread::sorted(entries), size.max(1.0)))
        };
        parallel::map(width * subsample.rows.len() > 16 * PROFILE_ROWS, 0..width, profile)
    }

    /// For each row, the first row that it is a copy of, or else itself. Rows that are equal by
    /// coincidence, or because their value is a common one, are not copies.
    pub fn originals(&self) -> &[usize] {
        self.originals.get_or_build(|| repeats::originals(&self.values(), &self.sample, true))
    }

    /// Like [`originals`](Self::originals), for rows that come from a continuous distribution. A
    /// few rows with many copies each are then copies too.
    pub fn originals_if_continuous(&self) -> Vec<usize> {
        repeats::originals(&self.values(), &self.sample, false)
    }

    /// The rows to choose a kernel's width on: those with the fewest gaps. A filled row lies close
    /// to its donor, so it would make the kernel too narrow. There are at least 200, or half of the
    /// table if that is fewer, but no fewer than 20 if it has that many.
    pub fn fullest_rows(&self) -> Vec<usize> {
        let least = (self.sample.counted_rows().count() / 2).clamp(FEW_ROWS, RULE_ROWS);
        fullest_rows(&self.sample, &self.gaps, self.dimension(), least)
    }

    /// A sample to draw subsamples and folds from. Its values are only keys to sort the rows by: a
    /// gap is below every value of its column, and the stratum is a further column.
    pub fn ordered(&self, strata: Option<&[usize]>) -> Arc<Sample> {
        if self.gaps.is_empty() && strata.is_none() {
            return Arc::clone(&self.sample);
        }
        let (values, width) = (self.values(), self.dimension());
        let below = |column: usize| match self.sample.range(column) {
            (low, high) if low < high => (low - (high - low)).max(f64::MIN),
            (low, _) => (low - low.abs().max(1.0)).max(f64::MIN),
        };
        let mut keys = Vec::with_capacity(values.len() + self.sample.len());
        for (at, row) in values.chunks(width).enumerate() {
            let key = |(column, &x): (usize, &f64)| if x.is_nan() { below(column) } else { x };
            keys.extend(row.iter().enumerate().map(key));
            keys.push(strata.map_or(0.0, |strata| strata[at] as f64));
        }
        Arc::new(self.sample.with_values(&keys, width + 1))
    }
}

/// The values with NaN at these positions.
pub fn with_gaps<'a>(values: &'a [f64], gaps: &[usize]) -> Cow<'a, [f64]> {
    let mut values = Cow::Borrowed(values);
    gaps.iter().for_each(|&at| values.to_mut()[at] = f64::NAN);
    values
}

/// The rows of positive weight that have the fewest gaps: all with up to `g` of them, for the least
/// `g` that gives `least` rows. `gaps` are positions among the values of rows of `width` columns.
pub fn fullest_rows(sample: &Sample, gaps: &[usize], width: usize, least: usize) -> Vec<usize> {
    let mut counts = vec![0; sample.len()];
    gaps.iter().for_each(|at| counts[at / width] += 1);
    let mut sorted = Vec::from_iter(sample.counted_rows().map(|row| counts[row]));
    let rank = least.clamp(1, sorted.len()) - 1;
    let most = *sorted.select_nth_unstable(rank).1;
    sample.counted_rows().filter(|&row| counts[row] <= most).collect()
}

/// Rows that have their gaps in the same columns.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// The columns that they have values in.
    pub columns: Vec<usize>,
    /// Their indexes, in increasing order.
    pub rows: Vec<usize>,
    /// Their values in those columns, one row after another.
    pub values: Vec<f64>,
}

/// Splits rows of `width` values by where they have NaN, in the order of each pattern's first row.
pub fn patterns(values: &[f64], width: usize) -> Vec<Pattern> {
    let (mut positions, mut patterns, mut columns) = (FxHashMap::default(), Vec::new(), Vec::new());
    for (at, row) in values.chunks(width).enumerate() {
        columns.clear();
        columns.extend((0..width).filter(|&column| !row[column].is_nan()));
        let position = positions.get(&columns).copied().unwrap_or_else(|| {
            positions.insert(columns.clone(), patterns.len());
            patterns.push(Pattern { columns: columns.clone(), rows: vec![], values: vec![] });
            patterns.len() - 1
        });
        patterns[position].rows.push(at);
        patterns[position].values.extend(columns.iter().map(|&column| row[column]));
    }
    patterns
}

/// Answers each pattern's rows in parallel, and returns the answers in the order of the rows.
pub fn by_pattern<T: Send, E: Send>(
    patterns: &[Pattern],
    answer: impl Fn(&Pattern) -> Result<Vec<T>, E> + Sync + Send,
) -> Result<Vec<T>, E> {
    let mut answers = Vec::new();
    for (pattern, found) in patterns.iter().zip(parallel::map(patterns.len() > 1, patterns, answer))
    {
        answers.extend(pattern.rows.iter().zip(found?));
    }
    answers.sort_by_key(|answer| answer.0);
    Ok(answers.into_iter().map(|answer| answer.1).collect())
}
