//! The points of one call.

use std::borrow::Cow;

use super::Model;
use super::coordinates::{Coordinates, Whitened};

/// Finite points of the model's width.
pub(crate) struct Queries<'a> {
    model: &'a Model,
    values: Cow<'a, [f64]>,
    whitened: Option<Whitened>,
    left_out: LeftOut,
}

/// For each query, the row at which it lies and whose term is left out.
enum LeftOut {
    Nothing,
    SameIndex,
    Rows(Vec<usize>),
}

impl<'a> Queries<'a> {
    /// Queries at points that follow one another in `values`.
    pub(crate) fn at(model: &'a Model, values: impl Into<Cow<'a, [f64]>>) -> Self {
        let values = values.into();
        Self { model, whitened: model.whiten(&values), values, left_out: LeftOut::Nothing }
    }

    /// A query at each row of the sample, which leaves that row out.
    pub(crate) fn leaving_out(model: &'a Model) -> Self {
        Self { left_out: LeftOut::SameIndex, ..Self::at(model, model.sample.values()) }
    }

    pub(super) fn select(&self, queries: &[usize]) -> Self {
        let values: Vec<f64> =
            queries.iter().flat_map(|&query| self.point(query)).copied().collect();
        let rows: Option<_> = queries.iter().map(|&query| self.left_out(query)).collect();
        Self {
            left_out: rows.map_or(LeftOut::Nothing, LeftOut::Rows),
            ..Self::at(self.model, values)
        }
    }

    pub(super) fn len(&self) -> usize {
        self.values.len() / self.model.dimension()
    }

    /// A query in the data's units.
    pub(super) fn point(&self, query: usize) -> &[f64] {
        &self.values[query * self.model.dimension()..][..self.model.dimension()]
    }

    pub(super) fn coordinates(&self) -> Coordinates<'_> {
        self.model.coordinates(&self.values, &self.whitened)
    }

    pub(super) fn leave_rows_out(&self) -> bool {
        !matches!(self.left_out, LeftOut::Nothing)
    }

    /// The share of the row that the query leaves out, or 0.
    #[inline]
    pub(super) fn left_out_share(&self, query: usize) -> f64 {
        self.left_out(query).map_or(0.0, |row| self.model.sample.share(row))
    }

    #[inline]
    pub(super) fn left_out(&self, query: usize) -> Option<usize> {
        match &self.left_out {
            LeftOut::Nothing => None,
            LeftOut::SameIndex => Some(query),
            LeftOut::Rows(rows) => Some(rows[query]),
        }
    }
}
