//! The columns that `kde density` adds to its queries.

use anyhow::Result;
use kde_core::Points;
use kde_density::Density;

use super::Evaluate;
use crate::columnar::ColumnType::{self, Boolean, Number};
use crate::model::Estimates;
use crate::output::numeric;

/// The values of each added column from `density` on. NaN is an empty cell, and true is 1.
pub(super) type Answers = Vec<Vec<f64>>;

impl Evaluate {
    /// The added columns' names and types. `names` are those of the estimates' columns.
    pub(super) fn added(&self, names: &[String]) -> Vec<(String, ColumnType)> {
        let mut added = numeric(["density", "log_density"]);
        added.extend(numeric(["cdf", "survival"]).into_iter().filter(|_| self.cdf));
        added.extend(self.mass.iter().map(|mass| match self.mass.len() {
            1 => ("inside".to_owned(), Boolean),
            _ => (format!("inside_{mass}"), Boolean),
        }));
        added.extend(
            names.iter().filter(|_| self.gradient).map(|name| (format!("gradient_{name}"), Number)),
        );
        added
    }

    /// Each point's answers from its own group's estimate, which has those `log_levels`.
    pub(super) fn by_group(
        &self,
        estimates: &Estimates,
        points: Points,
        log_levels: &[Vec<f64>],
    ) -> Result<Answers> {
        let mut answers = Answers::new();
        for ((kde, (rows, values)), log_levels) in
            estimates.each.iter().zip(estimates.split(points)).zip(log_levels)
        {
            let own = Points::from_row_major(&values, kde.dimension())?;
            scatter(
                self.answers(kde, own, kde.log_density(own)?, log_levels)?,
                &rows,
                points.len(),
                &mut answers,
            );
        }
        Ok(answers)
    }

    /// The answers at points that have these log densities.
    pub(super) fn answers(
        &self,
        kde: &Density,
        points: Points,
        logs: Vec<f64>,
        log_levels: &[f64],
    ) -> Result<Answers> {
        let mut more = Answers::new();
        if self.cdf || self.gradient || !log_levels.is_empty() {
            // A CDF, a level and a gradient are of all the columns, so a query with a gap has none.
            let (values, width) = (points.to_row_major(), points.dimension());
            let is_whole =
                |&row: &usize| !values[row * width..][..width].iter().any(|x| x.is_nan());
            let whole = Vec::from_iter((0..logs.len()).filter(is_whole));
            let (values, mut found) = (points.select(&whole), Answers::new());
            if self.cdf {
                found.extend([kde.cdf(&values)?, kde.survival(&values)?]);
            }
            found.extend(
                log_levels
                    .iter()
                    .map(|&level| whole.iter().map(|&row| f64::from(logs[row] >= level)).collect()),
            );
            if self.gradient {
                let gradient = kde.gradient(Points::from_row_major(&values, width)?)?;
                found.extend(gradient.column_iter().map(|column| column.iter().copied().collect()));
            }
            scatter(found, &whole, logs.len(), &mut more);
        }
        Ok([logs.iter().map(|log| log.exp()).collect(), logs].into_iter().chain(more).collect())
    }
}

/// Copies the answers for these `rows` into `all`, whose columns have `len` rows and start as NaN.
fn scatter(found: Answers, rows: &[usize], len: usize, all: &mut Answers) {
    all.resize_with(found.len(), || vec![f64::NAN; len]);
    for (column, found) in all.iter_mut().zip(found) {
        rows.iter().zip(found).for_each(|(&row, value)| column[row] = value);
    }
}
