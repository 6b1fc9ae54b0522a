//! The columns that a picture can show: the numeric ones.

use anyhow::{Result, ensure};

use crate::plot::marks::Marks;
use crate::table::Sheet;

/// A model's numeric columns.
pub(crate) struct Shown {
    /// Their places among all its columns.
    places: Vec<usize>,
    pub(in crate::plot) names: Vec<String>,
    /// Whether it has other columns too, such as categorical ones.
    pub(in crate::plot) has_others: bool,
}

impl Shown {
    pub(crate) fn of(sheet: &Sheet) -> Result<Self> {
        let (places, names) = (sheet.numeric_features(), sheet.numeric_names());
        ensure!(!places.is_empty(), "--plot needs a numeric column, but all are categorical");
        Ok(Self { has_others: places.len() < sheet.features().len(), places, names })
    }

    /// So many principal components, which stand for a table.
    pub(crate) fn components(count: usize) -> Self {
        let names = (1..=count).map(|number| format!("component {number}")).collect();
        Self { places: (0..count).collect(), names, has_others: true }
    }

    /// The marks in these columns, without any that has a gap there.
    pub(in crate::plot) fn marks(&self, marks: &Marks) -> Marks {
        marks.in_columns(&self.places)
    }
}
