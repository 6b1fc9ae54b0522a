//! The density at the sample's own rows, each left out of its own estimate.

use crate::estimate::Call;
use crate::{Error, Kde, Result};

/// The density at the sample's own rows, each left out of its own estimate.
impl Kde {
    /// For each row, the density at it of the estimate from all other rows.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[0.0, 1.0, 3.0])?;
    /// assert!((kde.leave_one_out_density()?[0] - 0.123_201).abs() < 1e-6);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn leave_one_out_density(&self) -> Result<Vec<f64>> {
        Ok(self.leave_one_out_log_density()?.into_iter().map(f64::exp).collect())
    }

    /// The log of [`leave_one_out_density`](Self::leave_one_out_density).
    pub fn leave_one_out_log_density(&self) -> Result<Vec<f64>> {
        let sample = self.data();
        if sample.counted_rows().nth(1).is_none() {
            return Err(Error::NothingLeft);
        }
        let sums = self.leave_one_out_log_sums().into_iter().enumerate();
        Ok(sums.map(|(row, sum)| sum - sample.log_weight_without(row)).collect())
    }

    /// For each row `i`, `log sum_{j != i} w_j k_s(x_i - x_j)`, with the weights of the whole
    /// sample: what [`log_density`](Self::log_density) would give there if the row's own term were
    /// missing. Scores of the sample and of new points are comparable on this scale.
    pub fn leave_one_out_log_sums(&self) -> Vec<f64> {
        self.leaving_each_out(|call| self.log_sums(call))
    }

    /// [`leave_one_out_log_sums`](Self::leave_one_out_log_sums), for these rows only.
    pub fn leave_one_out_log_sums_at(&self, rows: &[usize]) -> Result<Vec<f64>> {
        let left_out = Vec::from_iter(rows.iter().copied().map(Some));
        Ok(self.log_sums(Call::at(&self.points_at(rows)?).leaving_out(Some(&left_out))))
    }

    /// Whether each of [`leave_one_out_log_sums`](Self::leave_one_out_log_sums) is at least
    /// `log_level`, settled as early as [`log_density_reaches`](Self::log_density_reaches) does it.
    pub fn leave_one_out_reaches(&self, log_level: f64) -> Result<Vec<bool>> {
        self.leaving_each_out(|call| self.reaches(call, log_level))
    }

    fn leaving_each_out<T>(&self, work: impl FnOnce(Call) -> T) -> T {
        let rows = Vec::from_iter((0..self.data().len()).map(Some));
        work(Call::at(self.data().values()).leaving_out(Some(&rows)))
    }
}
