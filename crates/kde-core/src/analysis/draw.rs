//! Drawing new points from an estimate.

use nalgebra::DMatrix;
use rand::distr::Distribution;
use rand::{Rng, RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::estimate::Definition;
use crate::{Error, Kde, Result, parallel};

/// Points are drawn this many at a time, which stay in cache.
const BATCH: usize = 1024;

/// A generator for [`Kde::sample`] whose numbers depend on the seed alone: PCG64. Any other
/// generator of the re-exported [`rand`] will do as well.
pub fn seeded_rng(seed: u64) -> impl Rng + Clone + std::fmt::Debug {
    Pcg64::seed_from_u64(seed)
}

/// Drawing from the estimate.
impl Kde {
    /// The most values (rows times columns) that one call to [`sample`](Self::sample) may draw.
    pub const MAX_DRAWN_VALUES: usize = 1 << 30;

    /// Draws `count` new points, exactly from the estimate, one in each row of the matrix. Each is
    /// a row chosen by weight plus noise from the kernel, as in the smoothed bootstrap.
    ///
    /// A `Kde` is also a [`Distribution`] of single points, which draws the same ones.
    ///
    /// ```
    /// use kde_core::{Kde, rand::RngExt, seeded_rng};
    ///
    /// let kde = Kde::fit(&[[0.0, 1.0], [1.0, 3.0], [2.0, 2.0]])?;
    /// let drawn = kde.sample(5, &mut seeded_rng(1))?;
    /// assert_eq!(kde.density(&drawn)?.len(), 5);
    ///
    /// let rows: Vec<Vec<f64>> = seeded_rng(1).sample_iter(&kde).take(5).collect();
    /// assert_eq!(rows[4], [drawn[(4, 0)], drawn[(4, 1)]]);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn sample<R: Rng + ?Sized>(&self, count: usize, rng: &mut R) -> Result<DMatrix<f64>> {
        draw_in_batches(count, self.dimension(), |points| drop(self.draw(rng, points)))
    }

    /// Fills `points`, one after another, and returns the row that each came from. The rows are
    /// read in a second pass, so that their cache misses overlap.
    pub(super) fn draw<R: Rng + ?Sized>(&self, rng: &mut R, points: &mut [f64]) -> Vec<usize> {
        let definition @ Definition { sample, kernel, bandwidth, supports, .. } = self.definition();
        let totals = sample.cumulative_weights();
        let rows = Vec::from_iter(points.chunks_mut(supports.len()).map(|point| {
            let row = match totals {
                Some(totals) => {
                    // Strictly under the total, so that it falls to a row of positive weight.
                    let total = totals[totals.len() - 1];
                    let mass = (rng.random::<f64>() * total).min(total.next_down());
                    totals.partition_point(|&sum| sum <= mass)
                }
                None => rng.random_range(0..sample.len()),
            };
            loop {
                kernel.sample_into(rng, point);
                bandwidth.metric.to_data_units(point);
                if definition.admits(row, point) {
                    return row;
                }
            }
        }));
        for (point, &row) in points.chunks_mut(supports.len()).zip(&rows) {
            definition.displace(row, point);
        }
        rows
    }
}

/// A matrix of `count` rows, which `draw` fills a batch at a time, one row after another.
pub(super) fn draw_in_batches(
    count: usize,
    width: usize,
    mut draw: impl FnMut(&mut [f64]),
) -> Result<DMatrix<f64>> {
    let limit = Kde::MAX_DRAWN_VALUES;
    if count > limit / width {
        return Err(Error::DrawTooLarge { count, width, limit });
    }
    let mut drawn = DMatrix::zeros(count, width);
    let mut points = vec![0.0; width * BATCH.min(count)];
    for span in parallel::spans(count, BATCH) {
        parallel::check_stop();
        let points = &mut points[..width * span.len()];
        draw(points);
        for (column, mut drawn) in drawn.rows_range_mut(span).column_iter_mut().enumerate() {
            let values = points[column..].iter().step_by(width);
            drawn.iter_mut().zip(values).for_each(|(to, from)| *to = *from);
        }
    }
    Ok(drawn)
}

impl Distribution<Vec<f64>> for Kde {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Vec<f64> {
        let mut point = vec![0.0; self.dimension()];
        self.draw(rng, &mut point);
        point
    }
}
