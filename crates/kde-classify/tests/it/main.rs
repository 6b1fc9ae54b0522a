//! The classifier, through its public interface.

mod bandwidth;
mod cases;
mod errors;
mod laws;
#[cfg(feature = "serde")]
mod saved;

use kde_classify::{Classifier, Points};

fn probabilities<L: Ord + Clone>(classifier: &Classifier<L>, point: &[f64]) -> Vec<f64> {
    classifier.posteriors(Points::single(point)).unwrap().probabilities(0).collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], relative: f64) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= relative * b.abs();
    let all_close = found.len() == expected.len() && found.iter().zip(expected).all(is_close);
    assert!(all_close, "{found:?} is not {expected:?}");
}
