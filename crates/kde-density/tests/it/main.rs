//! The estimate, as a user calls it.

mod awkward;
mod columns;
mod quality;
#[cfg(feature = "serde")]
mod saving;
mod sums;

use kde_density::Points;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

fn normals(count: usize, seed: u64) -> Vec<f64> {
    let mut rng = Pcg64::seed_from_u64(seed);
    (0..count).map(|_| rng.sample(StandardNormal)).collect()
}

fn rows(values: &[f64], width: usize) -> Points<'_> {
    Points::from_row_major(values, width).unwrap()
}

/// A bent cloud, whose first column is positive and skewed.
fn bent(count: usize, seed: u64) -> Vec<f64> {
    normals(2 * count, seed).chunks(2).flat_map(|z| [z[0].exp(), z[1] + z[0] * z[0]]).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
