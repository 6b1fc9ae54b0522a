//! Prints `birds.csv`, the example table: made-up measurements of three kinds of garden bird.
//!
//! `cargo run -p kde-cli --example birds > crates/kde-cli/examples/birds.csv` writes it again.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

/// Each species with its number of rows, and its mean wing length and mass.
const SPECIES: [(&str, usize, f64, f64); 3] =
    [("warbler", 110, 62.0, 10.0), ("robin", 140, 73.0, 19.0), ("finch", 110, 87.0, 23.0)];

/// Standard deviations as parts of the mean, and how closely mass follows wing length.
const WING_SPREAD: f64 = 0.032;
const MASS_SPREAD: f64 = 0.085;
const CORRELATION: f64 = 0.5;

fn table() -> String {
    let mut rng = Pcg64::seed_from_u64(1);
    let mut rows = Vec::new();
    for (species, count, wing, mass) in SPECIES {
        for _ in 0..count {
            let [size, build]: [f64; 2] = std::array::from_fn(|_| rng.sample(StandardNormal));
            let heaviness = CORRELATION * size + (1.0 - CORRELATION.powi(2)).sqrt() * build;
            let wing = wing * (1.0 + WING_SPREAD * size);
            let mass = mass * (1.0 + MASS_SPREAD * heaviness);
            rows.push(format!("{wing:.1},{mass:.1},{species}\n"));
        }
    }
    rows.shuffle(&mut rng);
    format!("wing_mm,mass_g,species\n{}", rows.concat())
}

fn main() {
    print!("{}", table());
}

#[test]
fn the_committed_table_is_the_generated_one() {
    assert!(include_str!("birds.csv").lines().eq(table().lines()));
}
