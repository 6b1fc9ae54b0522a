//! A [`Mixture`]'s density at points.
//!
//! # Error bound
//!
//! Most terms lie far in their tail at any one point, where relative accuracy is costly and of no
//! use. So the terms have a tolerance `t` under the mixture's `T`, and each is summed to within
//! `t * (term + background)`. That keeps the bound wherever the backgrounds add up to at most
//! `T / t - 1` of the density. A first pass guesses them, and a second repeats the points whose
//! sums show that the guess was too high.

use kde_engine::select_rows;

use super::{Mixture, Term};
use crate::columns::map_points;
use crate::estimate::Call;
use crate::numeric::{add_logs, log_sum_exp};
use crate::{Engine, Error, Points, Result};

/// The first guess at a term's background, as a fraction of the peak of one of its rows. It is low
/// enough for most points near the rows, and high enough for the engine's lattice to certify every
/// sum.
const FIRST_BACKGROUND: f64 = 1e-3;

/// For a term's index and a point's, the row of the term to leave out.
type LeftOut<'a> = &'a (dyn Fn(usize, usize) -> Option<usize> + Sync);

/// The density at points.
impl Mixture {
    /// The density at each point, in the columns that it has.
    pub fn density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        match self.single() {
            Some(estimate) => estimate.density(points),
            None => Ok(self.log_density(points)?.into_iter().map(f64::exp).collect()),
        }
    }

    /// The log density at each point, in the columns that it has: NaN is a gap.
    pub fn log_density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        match self.single() {
            Some(estimate) => estimate.log_density(points),
            None => self.log_sums(&points.into().checked_with_gaps(self.dimension())?, None, 0.0),
        }
    }

    /// Whether the log density at each point is at least `log_level`.
    pub fn log_density_reaches<'a>(
        &self,
        points: impl Into<Points<'a>>,
        log_level: f64,
    ) -> Result<Vec<bool>> {
        match self.single() {
            Some(estimate) => estimate.log_density_reaches(points, log_level),
            None if log_level.is_nan() => Err(Error::NanLevel),
            None => Ok(self.log_density(points)?.into_iter().map(|log| log >= log_level).collect()),
        }
    }

    /// The algorithm that would evaluate these points for the term with the most rows.
    pub fn plan<'a>(&self, points: impl Into<Points<'a>>) -> Result<Engine> {
        self.plain()?;
        let estimates = self.terms.iter().map(|term| &term.estimate);
        let largest = estimates.max_by_key(|it| it.rows()).expect("a mixture has a term");
        let (mapped, _) = map_points(largest.columns(), &points.into().checked(self.dimension())?);
        Ok(largest.numbers().geometry.plan(&mapped))
    }

    /// The log of what the density at each point would be if some kernels were missing. `left_out`
    /// takes a term's index and a point's, and gives the row of the term to leave out, if any.
    ///
    /// # Panics
    ///
    /// It may, if that row does not exist.
    pub fn log_sums_without(&self, points: Points, left_out: LeftOut) -> Result<Vec<f64>> {
        self.log_sums(&points.checked_with_gaps(self.dimension())?, Some(left_out), 0.0)
    }

    /// The log sums at checked points. A sum under `grid_background` times the largest needs only
    /// the absolute accuracy of that value.
    pub(crate) fn log_sums(
        &self,
        values: &[f64],
        left_out: Option<LeftOut>,
        grid_background: f64,
    ) -> Result<Vec<f64>> {
        if self.plain().is_err() || values.iter().any(|x| x.is_nan()) {
            let mut logs = vec![f64::NEG_INFINITY; values.len() / self.dimension()];
            for (at, Term { log_weight, estimate }) in self.terms.iter().enumerate() {
                let rows =
                    left_out.map(|all| Vec::from_iter((0..logs.len()).map(|query| all(at, query))));
                let terms = estimate.log_sums_without(values, rows.as_deref())?.into_iter();
                add_logs(&mut logs, &mut Vec::from_iter(terms.map(|log| log + log_weight)));
            }
            return Ok(logs);
        }
        if self.background_budget() == 0.0 {
            let none = vec![f64::NEG_INFINITY; values.len() / self.dimension()];
            let [logs, _] = self.sum_terms(values, left_out, Some(&none));
            return Ok(logs);
        }
        let [mut logs, guesses] = self.sum_terms(values, left_out, None);
        let (log_budget, log_terms) =
            (self.background_budget().ln(), (self.terms.len() as f64).ln());
        let is_certain = |at: &usize| guesses[*at] <= log_budget + log_terms + logs[*at];
        let (mut open, mut largest) = (Vec::new(), f64::MIN);
        (0..logs.len()).for_each(|at| {
            if is_certain(&at) { largest = largest.max(logs[at]) } else { open.push(at) }
        });

        // A first sum less its error is a lower bound on the density.
        let least = |&at: &usize| {
            let error = self.tolerance * (guesses[at] - logs[at]).exp();
            (logs[at] + (-error.min(1.0)).ln_1p()).max(largest + grid_background.ln()) + log_budget
        };
        let backgrounds = Vec::from_iter(open.iter().map(least));
        let values = select_rows(values, self.dimension(), &open);
        let of_open = left_out.map(|all| |term: usize, at: usize| all(term, open[at]));
        let [again, _] =
            self.sum_terms(&values, of_open.as_ref().map(|it| it as LeftOut), Some(&backgrounds));
        open.iter().zip(again).for_each(|(&at, log)| logs[at] = log);
        Ok(logs)
    }

    /// The most that one term's background may be, as a fraction of the density. It is half of what
    /// the bound allows, since the sums that it is compared with have errors of their own.
    pub(crate) fn background_budget(&self) -> f64 {
        let spare = self.tolerance / self.terms[0].estimate.numbers().tolerance() - 1.0;
        0.5 * spare / self.terms.len() as f64
    }

    /// The log sums at points that have no gaps or categories. Each term gets the given background
    /// at each point, or else a guess. The second list has the log of the sum of the guesses.
    fn sum_terms(
        &self,
        values: &[f64],
        left_out: Option<LeftOut>,
        log_backgrounds: Option<&[f64]>,
    ) -> [Vec<f64>; 2] {
        let count = values.len() / self.dimension();
        let [mut logs, mut totals] = [(); 2].map(|()| vec![f64::NEG_INFINITY; count]);
        let mut indexes = 0..;
        for alike in self.terms.chunk_by(|a, b| a.estimate.columns() == b.estimate.columns()) {
            let (mapped, mut log_jacobians) = map_points(alike[0].estimate.columns(), values);
            let mut log_total = f64::NEG_INFINITY;
            for (term, at) in alike.iter().zip(&mut indexes) {
                let (kde, rows) = (term.estimate.numbers(), term.estimate.rows());
                let guess = kde.log_kernel_peak() + (FIRST_BACKGROUND / rows as f64).ln();
                let own = (rows > 1).then(|| {
                    log_total = log_sum_exp([log_total, guess + term.log_weight]);
                    log_backgrounds.map_or_else(
                        || vec![guess; count],
                        |logs| term.to_own_scale(logs, &log_jacobians),
                    )
                });
                let rows =
                    left_out.map(|all| Vec::from_iter((0..count).map(|query| all(at, query))));
                let call = Call::at(&mapped).leaving_out(rows.as_deref());
                let mut terms = kde.log_sums(call.with_log_backgrounds(own.as_deref()));
                terms
                    .iter_mut()
                    .zip(&log_jacobians)
                    .for_each(|(log, of)| *log += of + term.log_weight);
                add_logs(&mut logs, &mut terms);
            }
            log_jacobians.iter_mut().for_each(|log| *log += log_total);
            add_logs(&mut totals, &mut log_jacobians);
        }
        [logs, totals]
    }
}

impl Term {
    /// Converts log densities of the mixture to the scale of this term's numeric estimate, by
    /// taking off the term's log weight and the log Jacobians of its maps.
    pub(crate) fn to_own_scale(&self, logs: &[f64], log_jacobians: &[f64]) -> Vec<f64> {
        let own = |(log, log_jacobian): (&f64, &f64)| {
            (log - log_jacobian - self.log_weight).min(f64::MAX)
        };
        logs.iter().zip(log_jacobians).map(own).collect()
    }
}
