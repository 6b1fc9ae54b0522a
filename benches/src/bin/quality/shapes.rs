//! Generated samples for the clustering: some with one mode, and some with known clusters.

use std::f64::consts::{PI, TAU};

use kde_benches::Table;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_pcg::Pcg64;

/// Fills one row.
type Fill = fn(&mut Pcg64, &mut [f64]);

/// A density with one mode or one plateau.
#[derive(Clone, Copy)]
pub(crate) struct Unimodal {
    fill: Fill,
    dimension: usize,
    seed: u64,
}

impl Unimodal {
    /// Each shape in each dimension, after the shape's name.
    pub(crate) fn all(seed: u64) -> impl Iterator<Item = (&'static str, usize, Self)> {
        let shapes: [(_, Fill); 5] = [
            ("uniform", |rng, row| row.fill_with(|| rng.random())),
            ("lognormal", |rng, row| row.fill_with(|| normal(rng).exp())),
            ("Student's t(2)", |rng, row| {
                row.fill_with(|| normal(rng) / rng.sample::<f64, _>(Exp1).sqrt());
            }),
            ("rounded normal", |rng, row| row.fill_with(|| (2.0 * normal(rng)).round())),
            ("correlation 0.99", |rng, row| {
                let common = 99_f64.sqrt() * normal(rng);
                row.fill_with(|| common + normal(rng));
            }),
        ];
        shapes.into_iter().flat_map(move |(name, fill)| {
            [1, 2, 3, 5, 20, 50].map(|dimension| (name, dimension, Self { fill, dimension, seed }))
        })
    }

    /// The sample with this number.
    pub(crate) fn draw(self, size: usize, number: usize) -> Table {
        let rng = &mut Pcg64::new(u128::from(self.seed) << 64 | size as u128, number as u128);
        let mut values = vec![0.0; size * self.dimension];
        values.chunks_mut(self.dimension).for_each(|row| (self.fill)(rng, row));
        Table::unlabelled(self.dimension, values)
    }
}

/// Draws one row of the cluster with the given number.
type Member = fn(&mut Pcg64, f64) -> Vec<f64>;

/// Samples with known clusters, for each shape. Keep them out of the choice of any default.
pub(crate) fn labelled(seed: u64) -> Vec<(&'static str, Vec<Table>)> {
    const SAMPLES: usize = 5;

    let shapes: [(_, &[usize], Member); 8] = [
        ("unequal sizes", &[2000, 200, 40], |rng, k| around(rng, &[7.0 * k, 3.0 * k * k], 1.0)),
        ("unequal spreads", &[300; 3], |rng, k| {
            around(rng, &[3.0 * k * (1.0 + k), 0.0], 0.2 * 3_f64.powf(k))
        }),
        ("parallel bands", &[250; 3], |rng, k| {
            let along = 4.0 * normal(rng);
            around(rng, &[along + 3.0 * k, along], 0.35)
        }),
        ("nested arcs", &[300, 450, 600], |rng, k| {
            let (sin, cos) = rng.random_range(0.0..PI).sin_cos();
            around(rng, &[(2.0 + k) * cos, (2.0 + k) * sin], 0.12)
        }),
        ("double helix", &[600; 2], |rng, k| {
            let turn = rng.random_range(0.0..2.0 * TAU);
            around(rng, &[(turn + PI * k).cos(), (turn + PI * k).sin(), turn / 2.0], 0.15)
        }),
        ("skewed groups in 4-D", &[400, 300, 200], |rng, k| {
            around(rng, &[2.0 * k, -k, k * k, 0.0], 0.4).into_iter().map(f64::exp).collect()
        }),
        ("12 groups in 8-D", &[80; 12], |rng, k| {
            let centre = (1..=8).map(|axis| 3.5 * (f64::from(axis * axis) * (k + 1.0)).sin());
            around(rng, &Vec::from_iter(centre), 1.0)
        }),
        ("4 groups in 40-D", &[150; 4], |rng, k| {
            let centre = (0..40).map(|axis| 1.8 * f64::from(f64::from(axis % 5) == k));
            around(rng, &Vec::from_iter(centre), 1.0)
        }),
    ];
    let rng = &mut Pcg64::seed_from_u64(seed);
    let mut table = |sizes: &[usize], member: Member| {
        let labels = Vec::from_iter(sizes.iter().zip(1..).flat_map(|(&size, k)| vec![k; size]));
        let values = Vec::from_iter(labels.iter().flat_map(|&k| member(rng, f64::from(k - 1))));
        let dimension = values.len() / labels.len();
        Table { labels, ..Table::unlabelled(dimension, values) }
    };
    shapes
        .map(|(name, sizes, member)| (name, (0..SAMPLES).map(|_| table(sizes, member)).collect()))
        .into()
}

fn normal(rng: &mut Pcg64) -> f64 {
    rng.sample(StandardNormal)
}

fn around(rng: &mut Pcg64, centre: &[f64], deviation: f64) -> Vec<f64> {
    centre.iter().map(|x| x + deviation * normal(rng)).collect()
}
