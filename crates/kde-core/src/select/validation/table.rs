//! The rows that a cross-validation works on.

use nalgebra::DMatrix;

use super::super::column::Column;
use super::super::map_columns;
use super::summary::Summary;
use crate::Support;
use crate::data::{are_copies, equal_rows};

/// A subsample, with each column centred and divided by its spread.
pub(super) struct StandardisedRows {
    /// One row of the sample in each column of the matrix.
    pub(super) values: DMatrix<f64>,
    /// Each row's relative weight, thinned if it is on a point mass.
    pub(super) weights: Vec<f64>,
    /// The factor on each row's weight in a covariance, which is below 1 for an outlier.
    pub(super) downweights: Vec<f64>,
    pub(super) supports: Vec<Support>,
    pub(super) summaries: Vec<Summary>,
    /// Whether copies of a row were made one.
    pub(super) has_merged: bool,
    /// The effective size of the whole sample divided by that of this table.
    pub(super) size_ratio: f64,
}

impl StandardisedRows {
    /// `None` if all of its rows are the same.
    pub(super) fn new(columns: &[Column], rows: usize) -> Option<Self> {
        let subsample = columns[0].sample.subsample(rows);
        let summaries =
            map_columns(columns, |column| Summary::new(column, &subsample, columns.len()));
        let cells =
            |row: usize| summaries.iter().zip(columns.iter().map(move |column| column.value(row)));
        let values = subsample
            .iter()
            .flat_map(|(row, _)| cells(row).map(|(summary, x)| summary.standard(x)));
        let values = DMatrix::from_iterator(columns.len(), subsample.iter().len(), values);
        let groups = equal_rows(values.as_slice(), &subsample.weights);
        if groups.len() < 2 {
            return None;
        }
        // Ties that rounding explains are information, and the minimum widths keep them from doing
        // harm.
        let has_merged = are_copies(&groups, summaries.iter().map(|summary| summary.tied_pairs));

        let rows = Vec::from_iter(subsample.iter());
        let (kept, mut weights): (Vec<usize>, Vec<f64>) = if has_merged {
            groups.iter().map(|group| (group.first, group.weight / group.count as f64)).unzip()
        } else {
            rows.iter().map(|&(_, weight)| weight).enumerate().unzip()
        };
        for (weight, &at) in weights.iter_mut().zip(&kept) {
            let parts = cells(rows[at].0).map(|(summary, x)| summary.masses.kept(x));
            *weight *= parts.fold(1.0, f64::min);
        }
        let downweight = |&at: &usize| {
            cells(rows[at].0).map(|(summary, x)| summary.profile.downweight(x)).fold(1.0, f64::min)
        };
        // The chance that a further row is a new one is about the fraction of rows that were seen
        // only once, as in the Good-Turing estimate (Good, 1953).
        let lone = groups.iter().filter(|group| group.count == 1).count();
        let unseen = if has_merged { lone as f64 / groups.len() as f64 } else { 1.0 };
        let growth = columns[0].sample.whole_size() / subsample.effective_size();
        let support =
            |(summary, column): (&Summary, &Column)| summary.standard_support(column.support);
        Some(Self {
            values: if has_merged { values.select_columns(&kept) } else { values },
            weights,
            downweights: kept.iter().map(downweight).collect(),
            supports: summaries.iter().zip(columns).map(support).collect(),
            summaries,
            has_merged,
            size_ratio: 1.0 + unseen * (growth - 1.0),
        })
    }
}
