//! The highest density region of one column, as intervals.

use crate::{Kde, Mixture, Result};

/// The density is first compared with the level at so many evenly spaced quantiles, and halfway
/// between them. Those points lie in every peak that has probability, and in every wide valley.
const QUANTILES: u32 = 4096;

/// Enough to find an end to 1e-12 of the distance between two of those points.
const BISECTIONS: usize = 40;

/// The probability beyond the outermost points, as a fraction of that outside the region.
const BEYOND: f64 = 1e-3;

impl Kde {
    /// For one column, the ends of the intervals that make up the region of
    /// [`levels_holding`](Self::levels_holding), from left to right. With one peak, that is the
    /// shortest interval that holds the probability.
    ///
    /// ```
    /// let normal = kde_core::Kde::builder().bandwidth(1.0).fit(&[0.0])?;
    /// let [(low, high)] = normal.intervals_holding(0.95)?[..] else { panic!() };
    /// assert!((low + 1.96).abs() < 0.01 && (high - 1.96).abs() < 0.01);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    ///
    /// An interval or a gap that holds under 1/4096 of the probability may be missed. On a period,
    /// an arc across the ends comes as two intervals.
    ///
    /// # Errors
    ///
    /// Unless there is one column, and the probability is above 0 and below 1.
    pub fn intervals_holding(&self, probability: f64) -> Result<Vec<(f64, f64)>> {
        Mixture::from(self.clone()).intervals_holding(probability)
    }
}

impl Mixture {
    /// As [`Kde::intervals_holding`].
    pub fn intervals_holding(&self, probability: f64) -> Result<Vec<(f64, f64)>> {
        let log_level = self.log_levels_holding(&[probability])?[0];
        let points = self.spread_points(BEYOND * (1.0 - probability))?;
        let are_inside = self.log_density_reaches(&points, log_level)?;

        // Each end lies between a point inside and its neighbour outside, if it has a neighbour.
        let (mut inner, mut outer) = (Vec::new(), Vec::new());
        for at in (0..points.len()).filter(|&at| are_inside[at]) {
            for beside in [at.wrapping_sub(1), at + 1] {
                if are_inside.get(beside) != Some(&true) {
                    inner.push(points[at]);
                    outer.push(*points.get(beside).unwrap_or(&points[at]));
                }
            }
        }
        for _ in 0..BISECTIONS {
            let middles = Vec::from_iter(inner.iter().zip(&outer).map(|(a, &b)| a.midpoint(b)));
            let are_inside = self.log_density_reaches(&middles, log_level)?;
            for (at, middle) in middles.into_iter().enumerate() {
                *if are_inside[at] { &mut inner[at] } else { &mut outer[at] } = middle;
            }
        }
        Ok(inner.chunks(2).map(|ends| (ends[0], ends[1])).collect())
    }

    /// Rising points that leave this much probability beyond each end, or else end at the bound.
    fn spread_points(&self, beyond: f64) -> Result<Vec<f64>> {
        let even = (1..QUANTILES).map(|at| f64::from(at) / f64::from(QUANTILES));
        let mut points = self.quantiles(&Vec::from_iter(even.chain([beyond, 1.0 - beyond])))?;
        points.extend(<[f64; 2]>::from(self.supports()[0].ends()));
        points.retain(|point| point.is_finite());
        points.sort_unstable_by(f64::total_cmp);
        points.extend(Vec::from_iter(points.windows(2).map(|pair| pair[0].midpoint(pair[1]))));
        points.sort_unstable_by(f64::total_cmp);
        points.dedup();
        Ok(points)
    }
}
