//! The detector, through its public interface.

mod cases;
mod false_alarms;
mod laws;
#[cfg(feature = "serde")]
mod saved;

/// The whole numbers from 0, `count` of them.
fn ramp(count: u32) -> Vec<f64> {
    (0..count).map(f64::from).collect()
}

/// The indices of the novel points.
fn flagged(scores: &kde_novelty::Scores) -> Vec<usize> {
    scores.flags().enumerate().filter(|flag| flag.1).map(|flag| flag.0).collect()
}
