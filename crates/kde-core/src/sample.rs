//! The checked, owned rows and weights behind a model.

use crate::numeric::{accurate_sum, log_sum_exp};
use crate::{Error, Points, Result};

/// Finite rows, of which at least one has a positive weight.
#[derive(Debug)]
pub(crate) struct Sample {
    values: Vec<f64>,
    dimension: usize,
    /// The weights as given, or `None` where all are 1.
    weights: Option<Vec<f64>>,
    /// The total weight is `largest * relative_total`, a product that may overflow.
    largest: f64,
    relative_total: f64,
}

impl Sample {
    pub(crate) fn new(points: Points, weights: Option<&[f64]>) -> Result<Self> {
        if points.is_empty() {
            return Err(Error::NoRows);
        }
        let values = points.to_finite_row_major()?.into_owned();
        let (largest, relative_total) = match weights {
            Some(weights) => total_of(weights, points.len())?,
            None => (1.0, points.len() as f64),
        };
        let weights = weights.map(<[f64]>::to_vec);
        Ok(Self { values, dimension: points.dimension(), weights, largest, relative_total })
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len() / self.dimension
    }

    pub(crate) fn dimension(&self) -> usize {
        self.dimension
    }

    /// All rows, one after another.
    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    pub(crate) fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.dimension..][..self.dimension]
    }

    pub(crate) fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// Whether the row's weight is positive.
    pub(crate) fn counts(&self, row: usize) -> bool {
        self.weights().is_none_or(|weights| weights[row] > 0.0)
    }

    /// The rows whose weight is positive.
    pub(crate) fn counted_rows(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.len()).filter(|&row| self.counts(row))
    }

    /// The row's part of the total weight. It can underflow where [`Self::log_share`] does not.
    pub(crate) fn share(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row] / self.largest) / self.relative_total
    }

    pub(crate) fn log_share(&self, row: usize) -> f64 {
        let share = self.share(row);
        match self.weights() {
            Some(weights) if !share.is_normal() => weights[row].ln() - self.log_total_weight(),
            _ => share.ln(),
        }
    }

    /// The log share of all rows but this one.
    pub(crate) fn log_share_without(&self, row: usize) -> f64 {
        let share = self.share(row);
        if share <= 0.75 {
            return (-share).ln_1p();
        }
        // 1 - share would cancel. At most one row is this heavy.
        let others = self.counted_rows().filter(|&other| other != row);
        log_sum_exp(others.map(|other| self.log_share(other)))
    }

    pub(crate) fn log_total_weight(&self) -> f64 {
        self.largest.ln() + self.relative_total.ln()
    }

    /// `(sum w)^2 / sum w^2`.
    pub(crate) fn effective_size(&self) -> f64 {
        let Some(weights) = self.weights() else { return self.relative_total };
        let squares = accurate_sum(weights.iter().map(|weight| (weight / self.largest).powi(2)));
        self.relative_total.powi(2) / squares
    }

    /// The least and greatest value of a column among the rows that count.
    pub(crate) fn range(&self, column: usize) -> (f64, f64) {
        let values = self.counted_rows().map(|row| self.row(row)[column]);
        values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
    }
}

/// Checks the weights, and returns the largest and the total relative to it.
fn total_of(weights: &[f64], rows: usize) -> Result<(f64, f64)> {
    if weights.len() != rows {
        return Err(Error::WeightCount { weights: weights.len(), rows });
    }
    if let Some(row) = weights.iter().position(|weight| !(0.0..=f64::MAX).contains(weight)) {
        return Err(Error::InvalidWeight { row, value: weights[row] });
    }
    let largest = weights.iter().copied().fold(0.0, f64::max);
    if largest == 0.0 {
        return Err(Error::ZeroWeights);
    }
    Ok((largest, accurate_sum(weights.iter().map(|weight| weight / largest))))
}
