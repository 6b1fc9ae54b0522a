//! The distributions that samples and queries are drawn from.

use std::ops::Range;

use clap::ValueEnum;
use kde_core::nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::{Exp1, StandardNormal};
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

const COMPONENTS: usize = 8;
const CENTRE_DEVIATION: f64 = 0.9;
/// A component's deviations along its principal axes.
pub(crate) const DEVIATIONS: Range<f64> = 0.15..0.6;

/// A mixture of 8 correlated Gaussians, an awkward variation on it, or a shape for wide data.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum, Serialize, Deserialize)]
pub enum Shape {
    /// The mixture itself.
    Mixture,
    /// One of its components.
    Blob,
    /// Student's t with 2 degrees of freedom in place of each Gaussian.
    HeavyTails,
    /// Rows and queries repeat sqrt(n) points, rounded to one decimal.
    Tied,
    /// One row lies 1e6 away along every axis.
    Outlier,
    /// Rows and queries are in order of their first column.
    Sorted,
    /// Queries are 10 to 1000 times further from the origin.
    FarQueries,
    /// One standard normal, in which no tree can skip a row.
    Normal,
    /// Like a neural network's features: overlapping groups in 32 hidden columns, mixed and rectified.
    Embeddings,
}

impl Shape {
    /// A sample and fresh queries, each one row after another.
    pub(crate) fn draw(
        self,
        dimension: usize,
        counts: [usize; 2],
        rng: &mut Pcg64,
    ) -> [Vec<f64>; 2] {
        match self {
            Self::Normal => return counts.map(|count| normals(dimension, count, rng).data.into()),
            Self::Embeddings => return embeddings(dimension, counts, rng),
            _ => {}
        }
        let components = if self == Self::Blob { 1 } else { COMPONENTS };
        let mixture = Mixture {
            components: (0..components).map(|_| Component::new(dimension, rng)).collect(),
            is_heavy: self == Self::HeavyTails,
        };
        if self == Self::Tied {
            let mut pool = mixture.draw(counts[0].isqrt(), rng);
            pool.iter_mut().for_each(|value| *value = (*value * 10.0).round() / 10.0);
            let pool: Vec<&[f64]> = pool.chunks(dimension).collect();
            return counts.map(|count| {
                (0..count).flat_map(|_| pool[rng.random_range(0..pool.len())]).copied().collect()
            });
        }
        let [mut sample, mut queries] = counts.map(|count| mixture.draw(count, rng));
        match self {
            Self::Outlier => sample[counts[0] / 3 * dimension..][..dimension].fill(1e6),
            Self::Sorted => return [sorted(&sample, dimension), sorted(&queries, dimension)],
            Self::FarQueries => {
                for query in queries.chunks_mut(dimension) {
                    let factor = 10f64.powf(rng.random_range(1.0..3.0));
                    query.iter_mut().for_each(|value| *value *= factor);
                }
            }
            _ => {}
        }
        [sample, queries]
    }
}

fn normals(rows: usize, columns: usize, rng: &mut Pcg64) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| rng.sample(StandardNormal))
}

fn embeddings(dimension: usize, counts: [usize; 2], rng: &mut Pcg64) -> [Vec<f64>; 2] {
    const HIDDEN: usize = 32;
    const NOISE: f64 = 1.0;

    // The hidden columns' variances fall as 1 / k.
    let mixing =
        normals(dimension, HIDDEN, rng).map_with_location(|_, k, x| x / (k as f64 + 1.0).sqrt());
    let centres = normals(HIDDEN, COMPONENTS, rng) * 0.5;
    counts.map(|count| {
        let groups = Vec::from_iter((0..count).map(|_| rng.random_range(0..COMPONENTS)));
        let hidden = centres.select_columns(&groups) + normals(HIDDEN, count, rng);
        (&mixing * hidden + normals(dimension, count, rng) * NOISE).map(|x| x.max(0.0)).data.into()
    })
}

fn sorted(values: &[f64], dimension: usize) -> Vec<f64> {
    let mut rows: Vec<&[f64]> = values.chunks(dimension).collect();
    rows.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
    rows.concat()
}

struct Component {
    centre: DVector<f64>,
    /// The principal axes, each as long as its deviation.
    axes: DMatrix<f64>,
}

impl Component {
    fn new(dimension: usize, rng: &mut Pcg64) -> Self {
        let mut normal = |_, _| rng.sample::<f64, _>(StandardNormal);
        let centre = DVector::from_fn(dimension, &mut normal) * CENTRE_DEVIATION;
        let rotation = DMatrix::from_fn(dimension, dimension, normal).qr().q();
        let deviations = DVector::from_fn(dimension, |_, _| rng.random_range(DEVIATIONS));
        Self { centre, axes: rotation * DMatrix::from_diagonal(&deviations) }
    }
}

struct Mixture {
    components: Vec<Component>,
    is_heavy: bool,
}

impl Mixture {
    fn draw(&self, count: usize, rng: &mut Pcg64) -> Vec<f64> {
        let dimension = self.components[0].centre.len();
        let (mut normal, mut point) = (DVector::zeros(dimension), DVector::zeros(dimension));
        let mut values = Vec::with_capacity(count * dimension);
        for _ in 0..count {
            let Component { centre, axes } = self.components.choose(rng).expect("one at least");
            normal.apply(|value| *value = rng.sample(StandardNormal));
            // A chi-squared variable with 2 degrees of freedom, over 2, is a unit exponential.
            let scale = if self.is_heavy { rng.sample::<f64, _>(Exp1).sqrt().recip() } else { 1.0 };
            point.copy_from(centre);
            point.gemv(scale, axes, &normal, 1.0);
            values.extend_from_slice(point.as_slice());
        }
        values
    }
}
