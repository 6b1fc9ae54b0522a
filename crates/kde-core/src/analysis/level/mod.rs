//! The density level whose region holds a given probability.
//!
//! This is the highest density region of Hyndman (1996). Its level is a quantile of `f(X)`, for `X`
//! drawn from the estimate. The distribution of `f(X)` comes from the [`cells`] of a grid where one
//! can resolve the kernel, and from [`draws`] everywhere else.

mod cells;
mod draws;
mod intervals;
mod radii;

use crate::{Error, Kde, Mixture, Result};
use cells::Cells;
use draws::Draws;

/// The regions of highest density.
impl Kde {
    /// For each probability, the level whose region, `{x : f(x) >= level}`, holds it under the
    /// estimate. No region that holds as much is smaller. Several cost about as much as one.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[[0.0, 0.0]])?;
    /// assert!((kde.levels_holding(&[0.685_840_734_641])?[0] - 0.05).abs() < 1e-5);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    ///
    /// Where the density is flat at the level, as the uniform kernel's is, the whole plateau is
    /// inside, so the region may hold more. Densities within twice the tolerance count as equal.
    ///
    /// # Accuracy
    ///
    /// The level comes from a numerical integral, whose error the tolerance does not bound. The
    /// same model always gives the same level.
    ///
    /// | Columns | The probability held is within | Method |
    /// |---|---|---|
    /// | 1 to 3 | 2e-3 of the one asked for, and usually 3e-4 | A grid in one or two, where one resolves the kernel. Otherwise 131,072 evenly spread draws |
    /// | More | 6e-3, which is four standard deviations | As many draws. The sums stop early at those that lie well inside every region |
    ///
    /// Near 1, the probability left outside is also good to about a fifth of itself, down to 1e-6.
    ///
    /// # Errors
    ///
    /// Unless each probability is above 0 and below 1.
    pub fn levels_holding(&self, probabilities: &[f64]) -> Result<Vec<f64>> {
        Ok(self.log_levels_holding(probabilities)?.into_iter().map(f64::exp).collect())
    }

    /// The logs of [`levels_holding`](Self::levels_holding), which are finite where a level itself
    /// would overflow or underflow.
    ///
    /// ```
    /// let kde = kde_core::Kde::fit(&[[0.0, 1.0], [1.0, 3.0], [2.0, 2.0]])?;
    /// let contours = kde.log_levels_holding(&[0.5, 0.8, 0.95])?;
    /// assert!(contours[0] > contours[1] && contours[1] > contours[2]);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn log_levels_holding(&self, probabilities: &[f64]) -> Result<Vec<f64>> {
        Mixture::from(self.clone()).log_levels_holding(probabilities)
    }
}

/// The regions of highest density.
impl Mixture {
    /// As [`Kde::levels_holding`]. With maps or several terms, the method is always that of draws.
    pub fn levels_holding(&self, probabilities: &[f64]) -> Result<Vec<f64>> {
        Ok(self.log_levels_holding(probabilities)?.into_iter().map(f64::exp).collect())
    }

    /// As [`Kde::log_levels_holding`].
    pub fn log_levels_holding(&self, probabilities: &[f64]) -> Result<Vec<f64>> {
        if let Some(&value) = probabilities.iter().find(|&&p| !(p > 0.0 && p < 1.0)) {
            return Err(Error::InvalidMass { value });
        }
        let mut mixture = self.for_search()?;
        if let Some(kde) = mixture.plain()? {
            mixture = kde.recentred()?.0.into();
        }
        // Two densities on one plateau can come out this far apart, and both must be inside.
        let margin = 2.0 * mixture.tolerance();
        let levels = |log_quantile: &dyn Fn(f64) -> f64| {
            probabilities.iter().map(|inside| log_quantile(1.0 - inside) - margin).collect()
        };
        Ok(match mixture.plain()?.filter(|kde| kde.place().is_none()).and_then(Cells::new) {
            Some(cells) => levels(&|outside| cells.log_quantile(outside)),
            None => {
                let most_outside =
                    probabilities.iter().fold(0.0, |most, p| f64::max(most, 1.0 - p));
                let draws = Draws::up_to(&mixture, most_outside)?;
                levels(&|outside| draws.log_quantile(outside))
            }
        })
    }
}
