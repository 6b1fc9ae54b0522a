//! The classes among the labels, and settings that are given by label.

use std::collections::BTreeMap;

use crate::{Error, Result};

/// Each label's rows of positive weight. A label with no such row is not a class: a setting may
/// name it or not, and is left out.
pub(crate) struct Members<'a, L> {
    /// The index of each label's class.
    indexes: BTreeMap<&'a L, Option<usize>>,
    /// The rows of each class.
    pub(crate) rows: Vec<Vec<usize>>,
}

impl<'a, L: Ord + Clone> Members<'a, L> {
    pub(crate) fn new(labels: &'a [L], weights: Option<&[f64]>) -> Self {
        let mut by_label: BTreeMap<&L, Vec<usize>> = BTreeMap::new();
        for (row, label) in labels.iter().enumerate() {
            let rows = by_label.entry(label).or_default();
            if weights.is_none_or(|weights| weights[row] > 0.0) {
                rows.push(row);
            }
        }
        let mut members = Self { indexes: BTreeMap::new(), rows: Vec::new() };
        for (label, rows) in by_label {
            let is_class = !rows.is_empty();
            members.indexes.insert(label, is_class.then_some(members.rows.len()));
            members.rows.extend(is_class.then_some(rows));
        }
        members
    }

    /// The labels of the classes, in increasing order.
    pub(crate) fn classes(&self) -> Vec<L> {
        self.indexes.iter().filter_map(|(&label, class)| class.map(|_| label.clone())).collect()
    }

    /// The class of the label at a position in a setting's list.
    pub(crate) fn class_of(
        &self,
        label: &L,
        setting: &'static str,
        position: usize,
    ) -> Result<Option<usize>> {
        self.indexes.get(label).copied().ok_or(Error::UnknownLabel { setting, position })
    }

    /// Puts a list that has one value for each class into the classes' order.
    pub(crate) fn in_order<'v, T>(
        &self,
        given: &'v [(L, T)],
        setting: &'static str,
    ) -> Result<Vec<&'v T>> {
        let mut values = vec![None; self.rows.len()];
        for (position, (label, value)) in given.iter().enumerate() {
            if let Some(class) = self.class_of(label, setting, position)?
                && values[class].replace(value).is_some()
            {
                return Err(Error::RepeatedLabel { setting, position });
            }
        }
        let values = values.into_iter().zip(&self.rows);
        values
            .map(|(value, rows)| value.ok_or(Error::MissingLabel { setting, row: rows[0] }))
            .collect()
    }
}
