//! Turns a table with categories, gaps and missing-value codes into plain numbers to fit to.
//!
//! | Column | Coordinates |
//! |---|---|
//! | A number | Itself. A point mass far from all other values, such as -9999, counts as a gap |
//! | That a cell is a gap, or such a code | 0 or 1, if that says something of the class |
//! | A few categories | One for each |
//! | Many categories | The log odds of the classes in the row's category ([`evidence`]) |
//!
//! The search then treats them all alike, so a bandwidth matrix can add up the effects of several
//! categories as logistic regression does. A column's categories are left out unless they say something
//! of the class by themselves, or [lower the held-out loss](crate::search::needed) beside the other columns.

mod evidence;
mod features;

use kde_core::Settings;
use kde_core::columns::{Code, Coding, Feature, Johnson};
use kde_core::data::{ColumnProfile, Filled, Table};

use crate::labels::Members;
use crate::nalgebra::DMatrix;
use crate::training::Training;
use crate::{Points, Result};

/// A far point mass with more than a third of the weight is taken for an ordinary value, and not for
/// a missing-value code. The limit is just over a third, so that exactly a third is no borderline case.
const MOST_CODED: f64 = 0.3337;

/// A table's coding, and its rows with the gaps filled.
pub(crate) struct Coded<'a> {
    pub(crate) coding: Coding,
    pub(crate) filled: Filled,
    /// Each numeric column's map, if it is skewed.
    maps: Vec<Option<Johnson>>,
    table: &'a Table,
    /// Each row's class among those that are not empty, and their number.
    classes: Vec<usize>,
    class_count: usize,
    /// For each feature that is coded by log odds: its index, and for each fold the log odds that
    /// were estimated without that fold.
    held_out: Vec<(usize, Vec<DMatrix<f64>>)>,
    /// Each row's fold. It is empty if no feature needs folds.
    folds: Vec<usize>,
}

impl<'a> Coded<'a> {
    /// Only a fit that `searches` for its bandwidths finds missing-value codes, maps skewed columns
    /// and fills each gap more than once.
    pub(crate) fn new<L>(
        table: &'a Table,
        members: &Members<L>,
        settings: &Settings,
        is_naive: bool,
        searches: bool,
    ) -> Result<Self> {
        let (mut coding, mut maps) = (Coding::of_numbers(table), Vec::new());
        let profiles = if searches { table.profiles() } else { vec![None; table.dimension()] };
        for Feature { column, code } in &mut coding.features {
            let is_line = settings.supports.get(column).is_none_or(|of| of.is_linear());
            let profile = profiles[*column].as_ref().filter(|_| is_line);
            let masses = profile.into_iter().flat_map(ColumnProfile::far_masses);
            *code = Code::Number(
                masses.filter(|mass| mass.1 < MOST_CODED).map(|mass| mass.0).collect(),
            );
            maps.push(profile.and_then(Johnson::fit));
        }
        let mut classes = vec![0; table.sample().len()];
        let fitted = members.rows.iter().filter(|rows| !rows.is_empty());
        for (class, rows) in fitted.clone().enumerate() {
            rows.iter().for_each(|&row| classes[row] = class);
        }
        let blanked = without_codes(table, &coding)
            .map(|values| settings.check_table(Points::from_row_major(&values, coding.width)?))
            .transpose()?;
        let blanked = blanked.as_ref().unwrap_or(table);
        let filled = blanked.filled(if searches { blanked.draws() } else { 1 }, Some(&classes));
        let (class_count, held_out, folds) = (fitted.count(), Vec::new(), Vec::new());
        let mut coded = Self { coding, filled, maps, table, classes, class_count, held_out, folds };
        if !(coded.coding.is_identity() && table.gaps().is_empty()) {
            coded.add_indicators();
            let doubtful = coded.add_informative_categories();
            coded.add_needed(doubtful, settings, is_naive)?;
        }
        Ok(coded)
    }

    /// The classes' rows in the coordinates.
    pub(crate) fn training(&self, settings: &Settings, is_naive: bool) -> Result<Training> {
        let settings = settings.for_filled(&self.filled, &self.coding.numeric_columns());
        let coordinates = if self.coding.is_identity() { None } else { Some(self.coordinates()) };
        let values = coordinates.as_ref().unwrap_or(&self.filled.values);
        let whole = settings.check(Points::from_row_major(values, self.coding.dimension())?)?;
        let mut members = vec![Vec::new(); self.class_count];
        whole.counted_rows().for_each(|at| members[self.classes[self.filled.rows[at]]].push(at));
        Ok(Training::new(
            settings,
            is_naive,
            whole,
            &members,
            self.classes.len(),
            self.maps.clone(),
        ))
    }

    fn coordinates(&self) -> Vec<f64> {
        let (given, width, mut coded) = (self.table.values(), self.coding.width, Vec::new());
        for (values, &row) in self.filled.values.chunks(width).zip(&self.filled.rows) {
            for (at, &Feature { column, ref code }) in self.coding.features.iter().enumerate() {
                let first = coded.len();
                match (code, self.held_out.iter().find(|it| it.0 == at)) {
                    (Code::Indicator(_), _) => code.append(given[row * width + column], &mut coded),
                    (Code::Categories(known, _), Some((_, by_fold))) => {
                        let index = known.index(values[column]).min(known.values().len() - 1);
                        coded.extend(by_fold[self.folds[row]].row(index).iter());
                    }
                    _ => code.append(values[column], &mut coded),
                }
                // Only a row of weight 0 can still have a code, or a category that was not seen.
                coded[first..].iter_mut().filter(|x| x.is_nan()).for_each(|x| *x = 0.0);
            }
        }
        coded
    }
}

/// The table's values with its missing-value codes as gaps, if it has any.
fn without_codes(table: &Table, coding: &Coding) -> Option<Vec<f64>> {
    let mut blanked: Option<Vec<f64>> = None;
    for Feature { column, code } in &coding.features {
        if let Code::Number(codes) = code
            && !codes.is_empty()
        {
            let values = blanked.get_or_insert_with(|| table.values().into_owned());
            let cells = values[*column..].iter_mut().step_by(coding.width);
            cells.filter(|x| codes.contains(x)).for_each(|x| *x = f64::NAN);
        }
    }
    blanked
}
