//! The estimator through its public interface.

mod bandwidths;
mod chunks;
mod columns;
mod composed;
mod cumulative;
mod errors;
mod gradients;
mod inputs;
mod known_values;
mod laws;
mod levels;
mod mixtures;
mod modes;
mod neighbours;
mod places;
mod profiles;
mod sampling;
#[cfg(feature = "serde")]
mod saving;
mod separable;
mod shortcuts;
#[cfg(feature = "parallel")]
mod stopping;
mod subsamples;
mod supports;
mod tables;

use proptest::test_runner::{Config, RngSeed, contextualize_config};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

/// Seeded, unless `PROPTEST_RNG_SEED` says otherwise. `PROPTEST_CASES` overrides the count.
fn seeded(cases: u32) -> Config {
    let fixed = RngSeed::Fixed(1);
    contextualize_config(Config {
        cases,
        rng_seed: fixed,
        failure_persistence: None,
        // Settings that do not suit are passed over, and there are more of them in a longer run.
        max_global_rejects: 1 << 16,
        ..Config::default()
    })
}

fn normals(count: usize, seed: u64) -> Vec<f64> {
    Pcg64::seed_from_u64(seed).sample_iter(StandardNormal).take(count).collect()
}

#[track_caller]
fn assert_close(found: f64, expected: f64, relative: f64) {
    let is_close = found == expected || (found - expected).abs() <= relative * expected.abs();
    assert!(is_close, "{found:e} is not within {relative:e} of {expected:e}");
}
