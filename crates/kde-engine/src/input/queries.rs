//! The points of one call, and what is asked of each.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use crate::input::coordinates::{Coordinates, Whitened};
use crate::{Model, select_rows};

/// The backgrounds that leave room above and below them in `f64`. A lower one counts as 0.
pub(crate) const BACKGROUNDS: RangeInclusive<f64> = 1e-200..=1e30;

/// The points at which to evaluate a [`Model`].
///
/// # Panics
///
/// Nothing is checked here. Evaluating may panic, or return meaningless values, unless the
/// coordinates are finite (see [`check_finite`](crate::check_finite)) and make whole points, each
/// list has one entry for each point, and each row to leave out exists.
pub struct Queries<'a> {
    model: &'a Model,
    values: Cow<'a, [f64]>,
    whitened: Option<Whitened>,
    /// For each query, the row whose term is left out of its sum.
    left_out: Option<Vec<Option<u32>>>,
    backgrounds: Option<Vec<f64>>,
    /// An engine may stop once a sum is this many times its background, and return what it has.
    pub(crate) stop_ratio: f64,
}

impl<'a> Queries<'a> {
    /// Queries at points that follow one another in `values`.
    pub fn at(model: &'a Model, values: impl Into<Cow<'a, [f64]>>) -> Self {
        let values = values.into();
        let whitened = model.whiten(&values);
        let (left_out, backgrounds) = (None, None);
        Self { model, values, whitened, left_out, backgrounds, stop_ratio: f64::INFINITY }
    }

    /// Leaves one row's term out of each query's sum. The other weights are not normalised again;
    /// [`Sources::log_weight_without`](crate::Sources::log_weight_without) gives the divisor.
    pub fn leaving_out(self, rows: Vec<Option<u32>>) -> Self {
        Self { left_out: Some(rows), ..self }
    }

    /// Gives each query a *background* `b`, and lets its [sum](crate::Scale::Sum) be off by
    /// `tolerance * (sum + b)`. That is an absolute tolerance of `tolerance * b`, which saves work
    /// where the sum will be added to something of size `b`.
    pub fn with_backgrounds(self, mut backgrounds: Vec<f64>) -> Self {
        for background in &mut backgrounds {
            *background = if *background < *BACKGROUNDS.start() {
                0.0
            } else {
                background.min(*BACKGROUNDS.end())
            };
        }
        Self { backgrounds: Some(backgrounds), ..self }
    }

    /// The queries with these indexes.
    ///
    /// # Panics
    ///
    /// If an index is out of range.
    pub fn select(&self, queries: &[usize]) -> Self {
        fn pick<T: Copy>(all: &Option<Vec<T>>, queries: &[usize]) -> Option<Vec<T>> {
            all.as_ref().map(|all| queries.iter().map(|&query| all[query]).collect())
        }
        let values = select_rows(&self.values, self.model.dimension(), queries);
        Self {
            left_out: pick(&self.left_out, queries),
            backgrounds: pick(&self.backgrounds, queries),
            stop_ratio: self.stop_ratio,
            ..Self::at(self.model, values)
        }
    }

    /// The same queries, with no backgrounds and no early stop.
    pub(crate) fn strict(self) -> Self {
        Self { backgrounds: None, stop_ratio: f64::INFINITY, ..self }
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len() / self.model.dimension()
    }

    /// A query in the data's units.
    #[inline]
    pub(crate) fn point(&self, query: usize) -> &[f64] {
        &self.values[query * self.model.dimension()..][..self.model.dimension()]
    }

    pub(crate) fn coordinates(&self) -> Coordinates<'_> {
        self.model.coordinates(&self.values, &self.whitened)
    }

    pub(crate) fn has_backgrounds(&self) -> bool {
        self.backgrounds.is_some()
    }

    #[inline]
    pub(crate) fn background(&self, query: usize) -> f64 {
        self.backgrounds.as_ref().map_or(0.0, |backgrounds| backgrounds[query])
    }

    pub(crate) fn leave_rows_out(&self) -> bool {
        self.left_out.is_some()
    }

    #[inline]
    pub(crate) fn left_out(&self, query: usize) -> Option<usize> {
        self.left_out.as_ref().and_then(|rows| rows[query]).map(|row| row as usize)
    }

    /// The squared distance from a query to a row that it leaves out, in that row's bandwidths.
    #[inline]
    pub(crate) fn square_to(&self, query: usize, row: usize) -> f64 {
        let (point, centre) = (self.point(query), self.model.sources.row(row));
        let pairs = point.iter().copied().zip(centre.iter().copied());
        let square: f64 = if self.whitened.is_some() && point != centre {
            let mut offset = vec![0.0; point.len()];
            self.model.metric.write_offset(pairs, &mut offset);
            offset.iter().map(|x| x * x).sum()
        } else {
            pairs.zip(&self.model.scale).map(|((a, b), scale)| ((a - b) * scale).powi(2)).sum()
        };
        self.model.narrowing.as_ref().map_or(square, |by| square * by[row])
    }

    /// The term that the query leaves out, or 0, for a profile that is a function of `r^2`.
    #[inline]
    pub(crate) fn left_out_term(&self, query: usize, profile: impl Fn(f64) -> f64) -> f64 {
        let term = |row| self.model.sources.weight(row) * profile(self.square_to(query, row));
        self.left_out(query).map_or(0.0, term)
    }
}
