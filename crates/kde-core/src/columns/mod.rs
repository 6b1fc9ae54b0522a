//! The kinds of column, and their maps into the engine's Euclidean coordinates.
//!
//! | Kind | Map | Term in the log density |
//! |---|---|---|
//! | A number | None | None |
//! | A skewed number | [`Johnson`]'s | The log Jacobian |
//! | A category | One-hot coordinates, or a sum for each category | That of its [`CategoricalKernel`] |
//!
//! A [`TableKde`](crate::TableKde) has one [`Column`] for each. A task that needs distances but no
//! probabilities gives its categories a [`Coding`] instead, and then treats them as numbers.

mod categories;
mod coding;
mod johnson;
#[cfg(feature = "serde")]
pub(crate) mod record;

pub use categories::{CategoricalKernel, Categories};
pub(crate) use coding::extend;
pub use coding::{Code, Coding, Feature};
pub use johnson::Johnson;

use crate::parallel;

/// How one column of a [`TableKde`](crate::TableKde) is smoothed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// By the kernel, in the data's own scale.
    Number,
    /// By the kernel, after this map.
    Skewed(Johnson),
    /// As categories.
    Categorical(CategoricalKernel),
}

impl Column {
    /// Its kernel, if it is categorical.
    pub fn categorical(&self) -> Option<&CategoricalKernel> {
        if let Self::Categorical(kernel) = self { Some(kernel) } else { None }
    }

    /// Its map, if it is skewed.
    pub fn map(&self) -> Option<Johnson> {
        if let Self::Skewed(map) = self { Some(*map) } else { None }
    }

    /// A value's image under the map, if there is one. An infinite value stays as it is.
    pub(crate) fn apply(&self, value: f64) -> f64 {
        self.map().filter(|_| value.is_finite()).map_or(value, |map| map.apply(value))
    }

    pub(crate) fn invert(&self, mapped: f64) -> f64 {
        self.map().map_or(mapped, |map| map.invert(mapped))
    }

    pub(crate) fn log_jacobian(&self, value: f64) -> f64 {
        self.map().map_or(0.0, |map| map.log_jacobian(value))
    }
}

impl From<Option<Johnson>> for Column {
    fn from(map: Option<Johnson>) -> Self {
        map.map_or(Self::Number, Self::Skewed)
    }
}

/// Points of numeric columns after their maps, and the log Jacobian at each.
pub(crate) fn map_points(columns: &[Column], values: &[f64]) -> (Vec<f64>, Vec<f64>) {
    const PIECE: usize = 1 << 12;
    let (mut mapped, mut logs) = (values.to_vec(), vec![0.0; values.len() / columns.len()]);
    let pieces = mapped.chunks_mut(PIECE * columns.len()).zip(logs.chunks_mut(PIECE));
    parallel::map(pieces.len() > 1, pieces, |(points, logs)| {
        for (at, map) in columns.iter().enumerate().filter_map(|(at, it)| Some((at, it.map()?))) {
            for (point, log) in points.chunks_mut(columns.len()).zip(&mut *logs) {
                *log += map.log_jacobian(point[at]);
                point[at] = map.apply(point[at]);
            }
        }
    });
    (mapped, logs)
}
