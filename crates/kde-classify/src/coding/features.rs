//! Chooses the coordinates that follow the numeric columns.

use kde_core::Settings;
use kde_core::columns::{Categories, Code, Feature};

use super::Coded;
use super::evidence::{Counts, Row};
use crate::nalgebra::DMatrix;
use crate::{Result, search};

/// An informative column with up to this many categories is one-hot coded. One with more is coded by
/// log odds, unless those would take as many coordinates.
const MOST_ONE_HOT: usize = 16;

/// A row's log odds come from the other folds, so that they don't give its own label away.
const FOLDS: usize = 5;

impl Coded<'_> {
    /// Marks each column's gaps, and each of a numeric one's codes, if that says something of the class.
    pub(super) fn add_indicators(&mut self) {
        let (values, width) = (self.table.values(), self.coding.width);
        let mut codes_by_column = vec![Vec::new(); width];
        for Feature { column, code } in &self.coding.features {
            if let Code::Number(codes) = code {
                codes_by_column[*column].clone_from(codes);
            }
        }
        for (column, codes) in codes_by_column.into_iter().enumerate() {
            // Where a column holds one value or nothing, a query's other value is not that one.
            let (least, most) = self.table.sample().range(column);
            let gaps = (least == most).then_some(least);
            for marked in codes.into_iter().map(Some).chain([gaps]) {
                let cells = values[column..].iter().step_by(width);
                let marks = cells.map(|&x| marked.map_or(x.is_nan(), |code| code == x));
                let counts = || self.counts(marks.clone().map(|is| Some(is.into())), 2, None);
                if marks.clone().any(|is| is) && counts().strength().is_some() {
                    self.coding.features.push(Feature { column, code: Code::Indicator(marked) });
                }
            }
        }
    }

    /// Adds the categorical columns that say something of the class by themselves. It returns the
    /// one-hot codes that it did not add, which may still matter beside other columns.
    pub(super) fn add_informative_categories(&mut self) -> Vec<Feature> {
        let (table, values, mut doubtful) = (self.table, self.table.values(), Vec::new());
        for column in (0..table.dimension()).filter(|&column| table.is_categorical(column)) {
            let (categories, _) = Categories::of_column(table, column);
            let (size, cells) = (categories.values().len(), values[column..].iter());
            let index = |&x: &f64| Some(categories.index(x)).filter(|&at| at < size);
            let indexes = Vec::from_iter(cells.step_by(table.dimension()).map(index));
            let counts = self.counts(indexes.iter().copied(), size, None);
            let one_hot = || Feature { column, code: Code::one_hot(table, column) };
            if let Some(strength) = counts.strength() {
                if size <= MOST_ONE_HOT || self.class_count >= size.min(Code::MOST_COORDINATES) {
                    self.coding.features.push(one_hot());
                    continue;
                }
                self.deal_folds();
                let outside = |fold| self.counts(indexes.iter().copied(), size, Some(fold));
                let by_fold = (0..FOLDS).map(|fold| outside(fold).log_odds(strength)).collect();
                self.held_out.push((self.coding.features.len(), by_fold));
                let code = Code::Categories(categories, counts.log_odds(strength));
                self.coding.features.push(Feature { column, code });
            }
            doubtful.extend((2..=Code::MOST_COORDINATES).contains(&size).then(one_hot));
        }
        doubtful
    }

    /// Adds those of the features that lower the held-out loss.
    pub(super) fn add_needed(
        &mut self,
        doubtful: Vec<Feature>,
        settings: &Settings,
        is_naive: bool,
    ) -> Result<()> {
        let (kept, mut end) = (self.coding.features.len(), self.coding.dimension());
        let span = |feature: &Feature| {
            end += feature.code.dimension();
            end - feature.code.dimension()..end
        };
        let spans = Vec::from_iter(doubtful.iter().map(span));
        // A product over the columns cannot use what they say only together.
        if !spans.is_empty() && !is_naive {
            self.coding.features.extend(doubtful);
            let needed = search::needed(&self.training(settings, is_naive)?, &spans)?;
            let mut are_kept = std::iter::repeat_n(true, kept).chain(needed);
            self.coding.features.retain(|_| are_kept.next() == Some(true));
        }
        if self.coding.features.is_empty() {
            // No column is of use. A constant coordinate leaves the priors.
            let code = Code::Categories(Categories::new([0.0]), DMatrix::zeros(1, 1));
            self.coding.features.push(Feature { column: 0, code });
        }
        Ok(())
    }

    /// The counts of the rows that have a category and are not in this fold. Copies count once.
    fn counts(
        &self,
        categories: impl Iterator<Item = Option<usize>>,
        size: usize,
        fold: Option<usize>,
    ) -> Counts {
        let (sample, rows) = (self.table.sample(), self.table.sample().effective_size());
        let row = |(at, category): (usize, Option<usize>)| {
            let (class, original) = (self.classes[at], self.table.originals()[at]);
            let is_copy = original != at && self.classes[original] == class;
            let is_held_out = fold.is_some_and(|fold| self.folds[at] == fold);
            let row = Row { category: category?, class, weight: sample.weight(at) * rows };
            (!is_copy && !is_held_out).then_some(row)
        };
        Counts::new(categories.enumerate().filter_map(row), size, self.class_count)
    }

    /// Gives each row a fold, unless that was done. Copies share one.
    fn deal_folds(&mut self) {
        if self.folds.is_empty() {
            let mut folds = vec![0; self.classes.len()];
            for (fold, rows) in
                self.table.ordered(Some(&self.classes)).folds(FOLDS).iter().enumerate()
            {
                rows.iter().for_each(|&row| folds[self.table.originals()[row]] = fold);
            }
            self.folds = self.table.originals().iter().map(|&original| folds[original]).collect();
        }
    }
}
