//! The density at the sample's own rows, each without its own kernels.

use kde_core::data::with_gaps;
use kde_core::numeric::log_sum_exp;
use kde_core::{Error, Kde, Points, Result};
use rustc_hash::FxHashMap;

use super::{Density, Recipe};

/// Which kernels each row has. Rows that were merged share a centre.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origins {
    /// Each row's centre, if it has one.
    pub(crate) of_rows: Vec<Option<u32>>,
    /// For each term, the centres of its kernels in rising order. It is empty for a single normal, and
    /// for the textbook estimate, whose kernels are on the rows themselves. For the outliers, it has their rows.
    pub(crate) of_terms: Vec<Vec<u32>>,
}

impl Origins {
    /// The same for a conditional, whose rows are the textbook estimate's rows of positive weight.
    pub(super) fn of_counted_rows(&self, textbook: &Kde, recipes: &[Recipe]) -> Self {
        let rows = Vec::from_iter(
            textbook.data().counted_rows().take_while(|&row| row < self.of_rows.len()),
        );
        let mut of_terms = self.of_terms.clone();
        if let (Some(Recipe::Outliers), Some(outliers)) = (recipes.last(), of_terms.last_mut()) {
            outliers
                .iter_mut()
                .for_each(|row| *row = rows.partition_point(|&other| other < *row as usize) as u32);
        }
        Self { of_rows: rows.into_iter().map(|row| self.of_rows[row]).collect(), of_terms }
    }
}

impl Density {
    /// For each row that was given, the log density in the columns that it has, without its own kernels.
    ///
    /// The maps, the groups and the widths stay as they were fitted to all rows. So a member that is a
    /// mixture of normals, and has no kernel for any one row, gives its ordinary density.
    pub fn leave_one_out_log_density(&self) -> Result<Vec<f64>> {
        if self.recipes == [Recipe::Textbook] {
            return self.textbook.leave_one_out_log_density();
        }
        let (Origins { of_rows, of_terms }, weights) = (&*self.origins, self.textbook.shares());
        let centre = |row: usize| of_rows.get(row).copied().flatten();
        // Each row's part of the weight of its centre.
        let mut totals = FxHashMap::<_, f64>::default();
        (0..weights.len()).for_each(|row| *totals.entry(centre(row)).or_default() += weights[row]);
        let part =
            |row: usize| centre(row).map_or(1.0, |at| (weights[row] / totals[&Some(at)]).min(1.0));

        let recipes = Vec::from_iter(self.recipes.iter().flat_map(|&it| vec![it; it.terms()]));
        let own_kernel = |term: usize, row: usize| match recipes[term] {
            Recipe::Textbook => Some(row).filter(|&row| row < self.terms()[term].estimate.rows()),
            Recipe::Outliers => of_terms[term].binary_search(&(row as u32)).ok(),
            Recipe::Local { .. } => None,
        };
        let any_kernel = |term: usize, row: usize| match recipes[term] {
            Recipe::Local { .. } => of_terms[term].binary_search(&centre(row)?).ok(),
            _ => own_kernel(term, row),
        };
        let values = self.textbook.filled_rows();
        let values = with_gaps(&values, self.textbook.gaps());
        let points = Points::from_row_major(&values, self.dimension())?;
        // A row that shares its centre takes out only its own part of that centre's kernels.
        let without = self.log_sums_without(points, &any_kernel)?;
        let is_shared = (0..weights.len()).any(|row| part(row) < 1.0);
        let with =
            if is_shared { self.log_sums_without(points, &own_kernel)? } else { without.clone() };

        let log_density = |row: usize| {
            let removed = self.terms().iter().enumerate().filter_map(|(at, term)| {
                let kernel = term.log_weight.exp()
                    * term.estimate.numbers().data().weight(any_kernel(at, row)?);
                Some(if own_kernel(at, row).is_some() { kernel } else { kernel * part(row) })
            });
            let (left, part) = (1.0 - removed.sum::<f64>(), part(row));
            let sum = log_sum_exp([without[row] + part.ln(), with[row] + (-part).ln_1p()]);
            if left > 0.0 { Ok(sum - left.ln()) } else { Err(Error::NothingLeft) }
        };
        (0..weights.len()).map(log_density).collect()
    }
}
