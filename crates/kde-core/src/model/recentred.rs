//! A copy of an estimate that is shifted towards 0, for finding modes and levels.
//!
//! Both must evaluate the density at points between the rows. Far from 0, where timestamps lie,
//! `f64` has too few values within a bandwidth for that.

use crate::{Kde, Points, Result, Support};

/// Up to this many bandwidths from 0, a coordinate resolves 2e-10 of a bandwidth.
const NEAR: f64 = 1e6;

impl Kde {
    /// The shifted copy, and the origin that was subtracted from each column. The copy's tolerance
    /// is the default, or this model's if that is tighter.
    pub(crate) fn recentred(&self) -> Result<(Self, Vec<f64>)> {
        let origin = |(column, stretch): (usize, f64)| {
            let (low, high) = self.data().range(column);
            let nearest = 0f64.clamp(low, high);
            // Among values within a factor of 2, a difference is exact.
            let is_exact = high - low <= nearest.abs();
            if is_exact
                && self.supports()[column].sphere().is_none()
                && nearest.abs() * stretch > NEAR
            {
                nearest
            } else {
                0.0
            }
        };
        let stretches = self.bandwidth().metric.stretches();
        let origin = Vec::from_iter(stretches.into_iter().enumerate().map(origin));
        let tolerance = self.tolerance().min(Self::DEFAULT_TOLERANCE);
        if tolerance == self.tolerance() && origin.iter().all(|&x| x == 0.0) {
            return Ok((self.clone(), origin));
        }

        let mut builder = self.to_builder().tolerance(tolerance);
        for (column, (&support, origin)) in self.supports().iter().zip(&origin).enumerate() {
            let (low, high) = (support.ends().0 - origin, support.ends().1 - origin);
            let moved = match support {
                Support::Periodic { .. } => Support::Periodic { start: low, end: high },
                Support::Bounded { .. } => Support::Bounded { low, high },
                other => other,
            };
            builder = builder.support(column, moved);
        }
        let values = self.data().values().iter().zip(origin.iter().cycle());
        // A row of weight 0 may lie anywhere.
        let values = Vec::from_iter(values.map(|(x, from)| (x - from).clamp(f64::MIN, f64::MAX)));
        Ok((builder.fit(Points::whole_rows(&values, origin.len()))?, origin))
    }
}
