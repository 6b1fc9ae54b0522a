//! The kernels, tested through their public interface.

mod axioms;
mod built_in;
mod custom;
mod names;
mod sampling;
mod tails;

use kde_kernels::{Kernel, Profile};
use proptest::{prelude::*, test_runner::RngSeed};

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// The built-in kernels, and custom ones with a tail, with a kink and with steps.
fn kernels() -> Vec<Kernel> {
    let custom = [
        Profile::unbounded_log("matern", |r| r.ln_1p() - r),
        Profile::compact("trapezium", |r| (3.0 - 3.0 * r).min(1.0)),
        Profile::compact("stairs", |r| (5.0 - 4.5 * r).ceil()),
    ];
    Kernel::BUILT_IN.into_iter().chain(custom.map(Kernel::from)).collect()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, tolerance: f64, what: impl std::fmt::Debug) {
    assert!((actual - expected).abs() <= tolerance, "{what:?}: {actual:?}, expected {expected:?}");
}
