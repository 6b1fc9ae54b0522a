//! A column's categories, and the kernel that smooths over them.

use std::sync::Arc;

use crate::data::Table;

/// The rows that every category is credited with before any is seen, as under Jeffreys's prior.
const PRIOR_ROWS: f64 = 0.5;

/// The distinct values of a categorical column, in increasing order.
#[derive(Clone, Debug, PartialEq)]
pub struct Categories(Arc<[f64]>);

impl Categories {
    /// The distinct ones among these values. NaN is a gap, and no category.
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        // Adding 0 turns -0 into 0.
        let mut values =
            Vec::from_iter(values.into_iter().filter(|x| !x.is_nan()).map(|x| x + 0.0));
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        Self(values.into())
    }

    /// The categories in a column's rows of positive weight, and each one's fraction of the weight
    /// that those with a value have.
    pub fn of_column(table: &Table, column: usize) -> (Self, Vec<f64>) {
        let (sample, width) = (table.sample(), table.dimension());
        let has_value = |row: &usize| table.gaps().binary_search(&(row * width + column)).is_err();
        let rows = Vec::from_iter(sample.counted_rows().filter(has_value));
        let categories = Self::new(rows.iter().map(|&row| sample.row(row)[column]));
        let mut weights = vec![0.0; categories.values().len()];
        for &row in &rows {
            weights[categories.index(sample.row(row)[column])] += sample.raised_weight(row);
        }
        let total: f64 = weights.iter().sum();
        (categories, weights.into_iter().map(|weight| weight / total).collect())
    }

    /// The values.
    pub fn values(&self) -> &[f64] {
        &self.0
    }

    /// A value's index among them. All values that were not seen share the index after the last.
    pub fn index(&self, value: f64) -> usize {
        self.0.binary_search_by(|known| known.total_cmp(&(value + 0.0))).unwrap_or(self.0.len())
    }
}

/// The kernel of a categorical column: `K(c, c_i) = (1 - e) [c = c_i] + e p(c)`.
///
/// A row keeps the part `1 - e` of its weight in its own category, and spreads the rest over all of
/// them by their frequencies `p`. With equal frequencies that is the kernel of Aitchison and Aitken
/// (1976). At a *smoothing* `e` of 1 the column is independent of all others, so one that tells
/// nothing about them costs their estimate nothing.
///
/// Each category is credited with half a row more than it has. One more index, with only that half
/// row, stands for any category that was not seen.
#[derive(Clone, Debug, PartialEq)]
pub struct CategoricalKernel {
    pub(crate) categories: Categories,
    /// Each category's rows, and 0 for those not seen. With weights, they sum to the effective
    /// size.
    pub(crate) rows: Arc<[f64]>,
    size: f64,
    pub(crate) smoothing: f64,
}

impl CategoricalKernel {
    /// `rows` has a count for each category, and the smoothing must be above 0 and at most 1.
    pub fn new(categories: Categories, rows: &[f64], smoothing: f64) -> Self {
        let (size, rows) = (rows.iter().sum(), [rows, &[0.0]].concat().into());
        Self { categories, rows, size, smoothing }
    }

    /// The categories that were seen.
    pub fn categories(&self) -> &Categories {
        &self.categories
    }

    /// The same frequencies with another smoothing.
    pub fn with_smoothing(&self, smoothing: f64) -> Self {
        Self { smoothing, ..self.clone() }
    }

    /// `e`, which is above 0 and at most 1.
    pub fn smoothing(&self) -> f64 {
        self.smoothing
    }

    /// `p` at a category's [index](Categories::index), without a row of this normalised weight.
    pub fn frequency(&self, index: usize, left_out: f64) -> f64 {
        let rows = (self.rows[index] - left_out * self.size).max(0.0);
        (rows + PRIOR_ROWS) / (self.size + PRIOR_ROWS * self.rows.len() as f64)
    }

    /// `ln K(c, c) - ln K(c, other)`: how much more a row of the same category counts.
    pub(crate) fn log_advantage(&self, index: usize) -> f64 {
        let is_seen = index < self.categories.values().len();
        let odds = (1.0 - self.smoothing) / (self.smoothing * self.frequency(index, 0.0));
        if is_seen { odds.ln_1p() } else { 0.0 }
    }
}
