//! Clustering a table that has categories or gaps, or is very wide.
//!
//! Each category gets a coordinate that is 1 or 0, and the clusters are those of the coordinates. A
//! categorical column that is independent of all others, by the leave-one-out likelihood of a
//! [`TableKde`], gets none: it would only cut every cluster into the same pieces.
//!
//! A training row's gaps are filled from near rows. A point with gaps, be it a row or a query, is
//! labelled as if it had the missing values of the row that is nearest in its other coordinates.

use std::sync::Arc;

use kde_core::columns::{Categories, Code, Coding, Column, Feature};
use kde_core::data::{Table, by_pattern, patterns, with_gaps};
use kde_core::{Settings, TableKde};

use crate::components::Components;
use crate::{Clustering, Kde, Points, Result, Rule, rows};

/// How a table's rows became those of a clustering's estimate.
pub(crate) struct Input {
    pub(crate) coding: Coding,
    /// The places, among the estimate's values, of those that were filled.
    pub(crate) gaps: Vec<usize>,
    /// The principal components of the coordinates, if the estimate is of those.
    pub(crate) components: Option<Components>,
}

/// The table as plain numbers, one row after another, and the settings for those.
pub(crate) fn prepare(table: &Table, settings: &Settings) -> Result<(Input, Vec<f64>, Settings)> {
    table.check_no_column_is_empty()?;
    let (filled, mut coding) = (table.filled_for_density(1), Coding::of_numbers(table));
    let numeric = coding.numeric_columns();
    if numeric.len() < table.dimension() {
        let mut plain = settings.clone();
        (plain.kernel, plain.bandwidth, plain.adaptive) = (None, None, None);
        let density =
            Kde::builder().settings(plain).even_if_constant().fit_filled(table, &filled, &[])?;
        let smoothing =
            |column: usize| density.columns()[column].categorical().map(|it| it.smoothing());
        let is_needed = |&column: &usize| {
            smoothing(column).is_some_and(|it| it < 1.0) && !is_mostly_rare(table, column)
        };
        let mut columns = Vec::from_iter((0..table.dimension()).filter(is_needed));
        if columns.is_empty() && !density.columns().contains(&Column::Number) {
            columns.extend(0..table.dimension());
        }
        coding.features.extend(
            columns
                .into_iter()
                .map(|column| Feature { column, code: Code::one_hot(table, column) }),
        );
    }
    // Only a row of weight 0 can have a category that was not seen.
    let values = Vec::from_iter(
        coding.encode(&filled.values).into_iter().map(|x| if x.is_nan() { 0.0 } else { x }),
    );
    let given = coding.encode(&table.values());
    let gaps = (0..given.len()).filter(|&at| given[at].is_nan()).collect();

    // A bandwidth that is given is for the numeric columns. Silverman's rule supplies the rest.
    let mut settings = settings.for_filled(&filled, &numeric);
    if let Some(given) = settings.bandwidth.clone() {
        let builder = Kde::builder().settings(settings.clone()).bandwidth(Rule::Silverman);
        let thumb =
            builder.even_if_constant().fit(Points::from_row_major(&values, coding.dimension())?)?;
        settings.bandwidth = Some(coding.extend(&given, thumb.bandwidth().per_axis())?);
    }
    Ok((Input { coding, gaps, components: None }, values, settings))
}

/// Whether most of the weight is in categories that are too rare to get a coordinate. Those that do
/// get one would then be clusters, though they differ from the rest only by that accident.
fn is_mostly_rare(table: &Table, column: usize) -> bool {
    let (_, mut weights) = Categories::of_column(table, column);
    weights.sort_by(|a, b| b.total_cmp(a));
    let (coded, rare) = weights.split_at(weights.len().min(Code::MOST_COORDINATES));
    rare.iter().sum::<f64>() > coded.iter().sum()
}

impl Clustering {
    /// How the table's columns became the [estimate's](Self::kde), if it has categories.
    pub fn coding(&self) -> Option<&Coding> {
        self.input.as_ref().map(|input| &input.coding).filter(|coding| !coding.is_identity())
    }

    /// The table's number of columns.
    pub fn dimension(&self) -> usize {
        self.input.as_ref().map_or(self.kde().dimension(), |input| input.coding.width)
    }

    /// Whether the [estimate](Self::kde) is of the table's [principal components](crate::ClusteringBuilder#wide-tables).
    pub fn is_of_components(&self) -> bool {
        self.components().is_some()
    }

    fn components(&self) -> Option<&Components> {
        self.input.as_ref()?.components.as_ref()
    }

    /// The [estimate's](Self::kde) density at each point of the table, in the coordinates it has.
    pub fn density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        self.with_coordinates(points.into(), |points| {
            Ok(TableKde::from(self.kde().clone()).density(points)?)
        })
    }

    /// Runs `work` on these points of the table, as points of the [estimate](Self::kde).
    pub fn with_coordinates<T, E: From<kde_core::Error>>(
        &self,
        points: Points,
        work: impl FnOnce(Points) -> Result<T, E>,
    ) -> Result<T, E> {
        if self.coding().is_none() && !self.is_of_components() {
            return work(points);
        }
        let values = points.checked_with_gaps(self.dimension())?;
        let values = self.coding().map(|coding| coding.encode(&values).into()).unwrap_or(values);
        let values = self.components().map(|of| of.project(&values).into()).unwrap_or(values);
        work(Points::from_row_major(&values, self.kde().dimension())?)
    }

    /// A point of the estimate, as a row of the table.
    pub(crate) fn to_row(&self, point: Vec<f64>) -> Vec<f64> {
        let point = self.components().map(|of| of.row_of(&point)).unwrap_or(point);
        self.coding().map(|coding| coding.decode(&point)).unwrap_or(point)
    }

    /// The cluster of each point of the estimate. One that has only gaps is noise.
    pub(crate) fn label(&self, points: Points) -> Result<Vec<Option<usize>>> {
        let (kde, width) = (self.kde(), self.kde().dimension());
        let label = |values: &[f64]| {
            self.regions.predict(&self.hierarchy, Points::from_row_major(values, width)?)
        };
        if let Ok(values) = points.checked(width) {
            return label(&values);
        }
        let values = TableKde::from(kde.clone()).checked(points)?;
        let counted = Vec::from_iter(rows::counted(kde));
        let nearest = by_pattern(&patterns(&values, width), |pattern| -> Result<_> {
            // A complete point takes nothing from its donor and an empty one is noise, so any will do.
            if [0, width].contains(&pattern.columns.len()) {
                return Ok(vec![counted[0]; pattern.rows.len()]);
            }
            let index = kde.projection(&pattern.columns, 0)?.index_rows(&counted)?;
            let found = index
                .nearest(Points::from_row_major(&pattern.values, pattern.columns.len())?, 1)?;
            Ok(found.iter().map(|near| near.row).collect())
        })?;
        let donors = kde.data().select(&nearest);
        let filled =
            values.iter().zip(donors).map(|(&own, donor)| if own.is_nan() { donor } else { own });
        let labels = label(&Vec::from_iter(filled))?.into_iter().zip(values.chunks(width));
        Ok(labels.map(|(label, row)| label.filter(|_| row.iter().any(|x| !x.is_nan()))).collect())
    }

    /// The clustering of a table, from that of its coordinates. Its rows with gaps are labelled as
    /// queries would be.
    pub(crate) fn of_table(mut self, input: Option<Arc<Input>>) -> Result<Self> {
        let (sample, gaps) = (self.kde().data(), input.as_ref().map_or(&[][..], |it| &it.gaps));
        if !gaps.is_empty() {
            let (width, mut labels) = (sample.dimension(), self.labels().to_vec());
            let rows = Vec::from_iter(
                gaps.chunk_by(|a, b| a / width == b / width).map(|at| at[0] / width),
            );
            let values =
                Points::from_row_major(&with_gaps(sample.values(), gaps), width)?.select(&rows);
            let found = self.label(Points::from_row_major(&values, width)?)?;
            rows.into_iter().zip(found).for_each(|(row, label)| labels[row] = label);
            self.regions = Arc::new(self.regions.relabelled(&self.hierarchy, labels));
        }
        Ok(Self { input, ..self })
    }
}
