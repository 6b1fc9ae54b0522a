//! The detector, through its public interface.

mod cases;
mod constants;
mod discoveries;
mod false_alarms;
mod large;
mod laws;
mod messy;
mod overlap;
#[cfg(feature = "serde")]
mod saved;

use kde_novelty::nalgebra::DMatrix;
use rand::RngExt;
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

fn normal(rows: usize, columns: usize, rng: &mut Pcg64) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| rng.sample(StandardNormal))
}

/// The whole numbers from 0, `count` of them.
fn ramp(count: u32) -> Vec<f64> {
    (0..count).map(f64::from).collect()
}

/// The indices of the novel points.
fn flagged(scores: &kde_novelty::Scores) -> Vec<usize> {
    scores.flags().iter().copied().enumerate().filter(|flag| flag.1).map(|flag| flag.0).collect()
}
