//! Seeded samples, random models, and plain geometry.

use std::f64::consts::TAU;

use kde_cluster::nalgebra::{DMatrix, DVector};
use kde_cluster::{Clustering, ClusteringBuilder, Contour, Kernel, Outline, Profile};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

/// So many cases from a fixed seed, unless the environment says otherwise.
pub(crate) fn config(cases: u32) -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

pub(crate) fn unit_bandwidth() -> ClusteringBuilder {
    Clustering::builder().bandwidth(1.0)
}

pub(crate) fn kernels() -> Vec<Kernel> {
    let compact = Profile::compact("cubic", |r| 1.0 - r.powi(3));
    let unbounded = Profile::unbounded_log("stretched", |r| -r.powf(1.5));
    Kernel::BUILT_IN.into_iter().chain([compact.into(), unbounded.into()]).collect()
}

pub(crate) struct Draw(pub(crate) Pcg64);

impl Draw {
    pub(crate) fn seeded(seed: u64) -> Self {
        Self(Pcg64::seed_from_u64(seed))
    }

    pub(crate) fn blob<const D: usize>(
        &mut self,
        rows: usize,
        centre: [f64; D],
        deviation: f64,
    ) -> Vec<[f64; D]> {
        let mut normal = || self.0.sample::<f64, _>(StandardNormal);
        (0..rows).map(|_| centre.map(|x| x + deviation * normal())).collect()
    }

    pub(crate) fn ring(&mut self, rows: usize, radius: f64, deviation: f64) -> Vec<[f64; 2]> {
        let row = |_| {
            let (sin, cos) = self.0.random_range(0.0..TAU).sin_cos();
            self.blob(1, [radius * cos, radius * sin], deviation)[0]
        };
        (0..rows).map(row).collect()
    }
}

/// A small weighted sample, with a kernel, a bandwidth matrix and a level.
#[derive(Clone, Debug)]
pub(crate) struct Scene {
    pub(crate) kernel: Kernel,
    /// One in each row, in bandwidths.
    pub(crate) rows: DMatrix<f64>,
    pub(crate) weights: Vec<f64>,
    /// Maps bandwidths to the data's units.
    pub(crate) factor: DMatrix<f64>,
    /// In units of the peak of a row of weight 1.
    pub(crate) relative_level: f64,
}

impl Scene {
    pub(crate) fn any(dimension: usize, kernels: Vec<Kernel>) -> impl Strategy<Value = Self> {
        let row = (vec(-1.0..1.0, dimension), prop_oneof![Just(1.0), 0.5..2.0]);
        let shape = (vec(0.2..5.0, dimension), prop_oneof![Just(0.0), -2.0..2.0]);
        (select(kernels), vec(row, 1..12), shape, 0.2..2.0).prop_map(
            move |(kernel, rows, (widths, shear), relative_level)| {
                let deviation = kernel.in_dimension(dimension).unwrap().deviation();
                let spread = deviation * [12.0, 5.0, 3.5][dimension - 1];
                let mut factor = DMatrix::from_diagonal(&DVector::from_vec(widths));
                factor.view_mut((1, 0), (dimension - 1, 1)).fill(shear);
                Self {
                    kernel,
                    weights: rows.iter().map(|row| row.1).collect(),
                    rows: DMatrix::from_fn(rows.len(), dimension, |i, j| spread * rows[i].0[j]),
                    factor,
                    relative_level,
                }
            },
        )
    }

    pub(crate) fn sample(&self) -> DMatrix<f64> {
        &self.rows * self.factor.transpose()
    }

    pub(crate) fn builder(&self) -> ClusteringBuilder {
        let bandwidth = &self.factor * self.factor.transpose();
        Clustering::builder()
            .kernel(self.kernel.clone())
            .bandwidth(bandwidth)
            .weights(&self.weights)
    }

    pub(crate) fn level(&self) -> f64 {
        let peak = self.kernel.in_dimension(self.rows.ncols()).unwrap().log_peak().exp();
        self.relative_level * peak / self.factor.determinant() / self.weights.iter().sum::<f64>()
    }

    pub(crate) fn fit(&self) -> Clustering {
        self.builder().level(self.level()).fit(&self.sample()).unwrap()
    }
}

pub(crate) type Ring = [[f64; 2]];

pub(crate) fn polygon(contour: &Contour) -> (&Ring, &[Vec<[f64; 2]>]) {
    let Outline::Polygon { exterior, holes } = &contour.outline else { panic!("{contour:?}") };
    (exterior, holes)
}

pub(crate) fn interval(contour: &Contour) -> [f64; 2] {
    let Outline::Interval { start, end } = contour.outline else { panic!("{contour:?}") };
    [start, end]
}

/// Positive for an anticlockwise ring.
pub(crate) fn area(ring: &Ring) -> f64 {
    let [x, y] = ring[0];
    let twice = |s: &Ring| (s[0][0] - x) * (s[1][1] - y) - (s[1][0] - x) * (s[0][1] - y);
    ring.windows(2).map(twice).sum::<f64>() / 2.0
}

/// By the even-odd rule, over all of the polygon's rings.
pub(crate) fn holds(contour: &Contour, [x, y]: [f64; 2]) -> bool {
    let (exterior, holes) = polygon(contour);
    let sides = holes.iter().flat_map(|hole| hole.windows(2)).chain(exterior.windows(2));
    let is_to_the_right = |side: &&Ring| {
        let ([x0, y0], [x1, y1]) = (side[0], side[1]);
        (y0 > y) != (y1 > y) && x < x0 + (y - y0) / (y1 - y0) * (x1 - x0)
    };
    sides.filter(is_to_the_right).count() % 2 == 1
}
