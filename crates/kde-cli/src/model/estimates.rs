//! The model of `kde density`: one estimate, or one for each group of rows.

use anyhow::{Result, anyhow, ensure};
use kde_core::{Adaptive, Points, Settings, Support};
use kde_density::Density;

use super::{Kind, Model};
use crate::report::{quoted, with_column_name};
use crate::table::Sheet;

#[derive(Clone)]
pub(crate) struct Estimates {
    pub(crate) each: Vec<Density>,
    /// If so, the table's last feature is not a column of the estimates: its categories are the
    /// groups, in the order of `each`.
    pub(crate) is_grouped: bool,
}

impl Estimates {
    /// Fits each group's rows. The settings are for the whole table.
    pub(crate) fn by_group(
        sheet: &Sheet,
        settings: &Settings,
        fit: impl Fn(Points, Settings) -> kde_core::Result<Density>,
    ) -> Result<Self> {
        let (width, names) = (sheet.features().len() - 1, group_names(sheet));
        ensure!(width > 0, "--by leaves no column to estimate");
        // Checked before the split, so that an error gives a row's index in the whole table.
        settings.check_table(sheet.points())?;
        let weights = sheet.roles().weights.map(|column| sheet.numbers(column));
        let fit_group = |((rows, values), name): ((Vec<usize>, Vec<f64>), &String)| {
            let mut own = settings.clone();
            own.categorical.remove(&width);
            own.weights = weights.as_ref().map(|all| Points::from(all).select(&rows).into());
            if let Some(Adaptive::Factors(factors)) = &mut own.adaptive {
                *factors = Points::from(&*factors).select(&rows);
            }
            fit(Points::from_row_major(&values, width)?, own).map_err(|error| {
                let cause = match error.column() {
                    Some(at) => with_column_name(&error, at, &sheet.feature_names()[at]),
                    None => error.to_string(),
                };
                anyhow!("in the group {}: {cause}", quoted(name))
            })
        };
        let each = split(sheet.points(), names.len()).into_iter().zip(names).map(fit_group);
        Ok(Self { each: each.collect::<Result<_>>()?, is_grouped: true })
    }

    /// For each estimate, the indices of its rows among these, and their values in its columns. A
    /// row whose group is a gap, or is unknown, belongs to none.
    pub(crate) fn split(&self, points: Points) -> Vec<(Vec<usize>, Vec<f64>)> {
        split(points, self.each.len())
    }

    /// Each column's bounds or period, or its part in a place.
    pub(crate) fn supports(&self) -> &[Support] {
        self.each[0].supports()
    }

    pub(crate) fn map(
        &self,
        change: impl Fn(&Density) -> kde_core::Result<Density>,
    ) -> Result<Self> {
        Ok(Self { each: self.each.iter().map(change).collect::<Result<_, _>>()?, ..*self })
    }
}

/// The categories of a table's last feature.
pub(crate) fn group_names(sheet: &Sheet) -> &[String] {
    sheet.categories().last().and_then(Option::as_ref).map_or(&[], |groups| groups.names())
}

fn split(points: Points, count: usize) -> Vec<(Vec<usize>, Vec<f64>)> {
    let (mut groups, width) = (vec![(Vec::new(), Vec::new()); count], points.dimension() - 1);
    for (at, row) in
        points.to_row_major().chunks(width + 1).enumerate().filter(|(_, row)| row[width] >= 0.0)
    {
        let (rows, values) = &mut groups[row[width] as usize];
        rows.push(at);
        values.extend(&row[..width]);
    }
    groups
}

impl From<Density> for Estimates {
    fn from(density: Density) -> Self {
        Self { each: vec![density], is_grouped: false }
    }
}

impl Kind for Estimates {
    fn to_model(&self) -> Model {
        if self.is_grouped { Model::Groups(self.each.clone()) } else { self.each[0].to_model() }
    }

    fn from_model(model: &Model) -> Option<Self> {
        match model {
            Model::Groups(each) => Some(Self { each: each.clone(), is_grouped: true }),
            other => Density::from_model(other).map(Self::from),
        }
    }

    fn is_grouped(&self) -> bool {
        self.is_grouped
    }

    fn marginal(&self, mut columns: &[usize]) -> Result<Self> {
        if self.is_grouped {
            let is_kept = columns.split_off_last() == Some(&self.supports().len());
            ensure!(is_kept, "--columns must end with the column that the model's groups are in");
        }
        self.map(|density| density.marginal(columns))
    }
}
