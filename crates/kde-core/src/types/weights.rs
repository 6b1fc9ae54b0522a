//! The weights of a sample's rows, before they are checked.

use std::sync::Arc;

/// One relative weight for each row, from any slice, array or `Vec` of numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    pub(crate) values: Arc<[f64]>,
    /// Whether the values are logs, as a conditional's are.
    pub(crate) are_logs: bool,
}

impl Weights {
    /// Weights given by their logs, which must be finite and have 0 as their largest. This keeps
    /// weights that would underflow.
    pub(crate) fn from_logs(logs: impl Into<Arc<[f64]>>) -> Self {
        Self { values: logs.into(), are_logs: true }
    }

    /// Weights in proportion to the exponentials of these finite logs, or `None` if they are equal.
    pub(crate) fn in_proportion(logs: Vec<f64>) -> Option<Self> {
        let largest = logs.iter().copied().fold(f64::MIN, f64::max);
        let are_equal = logs.iter().all(|&log| log == largest);
        (!are_equal).then(|| Self::from_logs(Vec::from_iter(logs.iter().map(|log| log - largest))))
    }

    /// One row's weight, which may underflow.
    pub(crate) fn of_row(&self, row: usize) -> f64 {
        if self.are_logs { self.values[row].exp() } else { self.values[row] }
    }
}

impl<T: AsRef<[f64]>> From<T> for Weights {
    fn from(weights: T) -> Self {
        Self { values: weights.as_ref().into(), are_logs: false }
    }
}
