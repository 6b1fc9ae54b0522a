//! A group's kernel estimate, which keeps the group's mean and covariance.
//!
//! In a group with mean `m` and covariance `S`, row `x` gets a Gaussian of covariance `s^2 S` at
//! `m + sqrt(1 - s^2) (x - m)`. This is the shrinkage of West (1993). With a width `s` of 1 the
//! estimate is the group's normal, and as `s` falls it becomes a kernel estimate of the group's shape.
//!
//! Likewise, a row spreads the part `s^2` of its weight over the categories, by their frequencies in
//! the group. That part is never less than the textbook estimate's.

use kde_core::columns::Column;
use kde_core::nalgebra::{DMatrix, DVector};
use kde_core::{Kde, Result, TableKde};

use crate::groups::{Family, Groups, Normal, Posterior};
use crate::rows::Rows;

/// A row with a smaller membership is left out of a group's estimate.
const LEAST_MEMBERSHIP: f64 = 1e-3;

/// A group's normal, and the rows that are in it.
pub(crate) struct Group<'a> {
    pub(crate) normal: &'a Normal,
    family: &'a Family,
    /// Their positions among all rows, in rising order.
    pub(crate) members: Vec<usize>,
    rows: Rows,
    /// Their weights times their memberships, and their offsets from the mean.
    weights: DVector<f64>,
    offsets: DMatrix<f64>,
}

impl<'a> Group<'a> {
    /// One for each normal, or `None` if no row is in it. The rows must have been mapped, and the posterior be theirs.
    pub(crate) fn all(groups: &'a Groups, rows: &Rows, posterior: &Posterior) -> Vec<Option<Self>> {
        let group = |(normal, memberships): (&'a Normal, &DVector<f64>)| {
            let (members, family) = (members(memberships), &*groups.family);
            let rows = rows.select_as(&members, rows.weighting.select(&members));
            let weights = memberships.select_rows(&members).component_mul(&rows.weighting.weights);
            let offsets = normal.offsets(family, &rows);
            (!members.is_empty()).then_some(Self {
                normal,
                family,
                members,
                rows,
                weights,
                offsets,
            })
        };
        groups.normals.iter().zip(&posterior.memberships).map(group).collect()
    }

    /// The estimate, for a table whose columns are like the textbook estimate's.
    pub(crate) fn estimate(
        &self,
        width: f64,
        textbook: &TableKde,
        tolerance: f64,
    ) -> Result<TableKde> {
        let Normal { mean, kernels, .. } = self.normal;
        let mut builder =
            Kde::builder().bandwidth(self.normal.kernel(self.family, width)).tolerance(tolerance);
        let (mut centres, mut indexes) =
            (DMatrix::from_row_slice(1, mean.len(), mean.as_slice()), vec![0; kernels.len()]);
        if width < 1.0 {
            centres = &self.rows.points - &self.offsets * (1.0 - (1.0 - width * width).sqrt());
            indexes = self.rows.categories.transpose().data.into();
            builder = builder.weights(self.weights.as_slice());
        }
        for (column, support) in self.family.folded() {
            centres.column_mut(column).apply(|x| *x = support.fold(*x));
            builder = builder.support(column, support);
        }
        let mut numeric = self.family.columns.iter().map(|it| Column::from(it.map));
        let smoothed =
            kernels.iter().map(|it| it.with_smoothing(it.smoothing().max(width * width)));
        let mut categorical = smoothed.map(Column::Categorical);
        let kind = |of: &Column| {
            if of.categorical().is_some() { categorical.next() } else { numeric.next() }
        };
        let columns = textbook.columns().iter().filter_map(kind).collect();
        Ok(TableKde::of_parts(columns, builder.fit(&centres)?, indexes))
    }
}

/// The points whose memberships of a group matter.
pub(crate) fn members(memberships: &DVector<f64>) -> Vec<usize> {
    (0..memberships.len()).filter(|&at| memberships[at] >= LEAST_MEMBERSHIP).collect()
}
