//! The columns that a picture can show: the numeric ones.

use anyhow::{Result, ensure};

use crate::plot::appearance::{Appearance, Axis};
use crate::plot::marks::Marks;
use crate::table::Sheet;

/// A model's numeric columns.
pub(crate) struct Shown {
    /// Their indices among all its columns.
    indices: Vec<usize>,
    pub(in crate::plot) names: Vec<String>,
    pub(in crate::plot) axes: Vec<Axis>,
    /// Whether the model has other columns too, such as categorical ones.
    pub(in crate::plot) has_others: bool,
}

impl Shown {
    pub(crate) fn of(sheet: &Sheet, appearance: &Appearance) -> Result<Self> {
        let (indices, names) = (sheet.numeric_features(), sheet.numeric_names());
        ensure!(!indices.is_empty(), "--plot needs a numeric column, but all are categorical");
        let all = appearance.axes(sheet)?;
        let axes = indices.iter().map(|&at| all[at]).collect();
        Ok(Self { has_others: indices.len() < all.len(), indices, names, axes })
    }

    /// The first `count` principal components, in place of a table's own columns.
    pub(crate) fn components(count: usize) -> Self {
        let names = (1..=count).map(|number| format!("component {number}")).collect();
        Self {
            indices: (0..count).collect(),
            names,
            axes: vec![Axis::default(); count],
            has_others: false,
        }
    }

    /// The marks in these columns, without any that has a gap there.
    pub(in crate::plot) fn marks(&self, marks: &Marks) -> Marks {
        marks.in_columns(&self.indices)
    }
}
