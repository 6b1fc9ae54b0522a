//! Seeded samples, queries and grids of awkward shapes.

use nalgebra::DMatrix;
use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::sample::select;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use kde_engine::{Grid, Kernel, Metric, Model, Sources};
use kde_kernels::Profile;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Clusters,
    Box,
    HeavyTails,
    FarOutlier,
    FarClusters,
    Ties,
    OneValue,
    Sorted,
    Line,
    Timestamps,
    /// Each row is one of a few, moved by a millionth.
    NearCopies,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Weights {
    None,
    SomeZero,
    /// Spread over 600 orders of magnitude.
    Extreme,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Scalar,
    PerAxis,
    Matrix,
}

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) kernel: Kernel,
    pub(super) dimension: usize,
    pub(super) rows: usize,
    pub(super) shape: Shape,
    pub(super) weights: Weights,
    pub(super) form: Form,
    /// The bandwidth over the usual one.
    pub(super) smoothing: f64,
    pub(super) tolerance: f64,
    pub(super) seed: u64,
}

pub(super) fn custom_kernels() -> [Kernel; 2] {
    [
        Profile::compact("tricube", |r| (1.0 - r.powi(3)).powi(3)).into(),
        Profile::unbounded_log("quartic", |r| -r.powi(4)).into(),
    ]
}

impl Settings {
    pub(super) fn plain(kernel: Kernel, dimension: usize, rows: usize) -> Self {
        let (shape, weights, form) = (Shape::Clusters, Weights::None, Form::Scalar);
        Self {
            kernel,
            dimension,
            rows,
            shape,
            weights,
            form,
            smoothing: 1.0,
            tolerance: 1e-6,
            seed: 1,
        }
    }

    pub(super) fn any(
        kernels: Vec<Kernel>,
        most_columns: usize,
        most_rows: usize,
    ) -> impl Strategy<Value = Self> {
        use Shape::*;
        let shapes = [
            Clusters,
            Box,
            HeavyTails,
            FarOutlier,
            FarClusters,
            Ties,
            OneValue,
            Sorted,
            Line,
            Timestamps,
            NearCopies,
        ];
        let dimension = prop_oneof![2 => 1..=most_columns.min(3), 2 => 1..=most_columns.min(8), 1 => 1..=most_columns];
        let rows = prop_oneof![1 => 1..=most_rows.min(40), 4 => 1..=most_rows];
        let weights =
            select(vec![Weights::None, Weights::None, Weights::SomeZero, Weights::Extreme]);
        let form = select(vec![Form::Scalar, Form::Scalar, Form::PerAxis, Form::Matrix]);
        let powers = (
            prop_oneof![-2.0..2.0, -0.5..0.5],
            prop_oneof![Just(-6.0), Just(-12.0), -12.0..-1.0, -7.0..-1.0],
        );
        (
            select(kernels),
            dimension,
            rows,
            select(shapes.to_vec()),
            weights,
            form,
            powers,
            any::<u64>(),
        )
            .prop_map(|(kernel, dimension, rows, shape, weights, form, powers, seed)| {
                let (smoothing, tolerance) =
                    (10f64.powf(powers.0), 10f64.powf(powers.1).max(1e-12));
                Self { kernel, dimension, rows, shape, weights, form, smoothing, tolerance, seed }
            })
    }
}

pub(super) struct Case {
    pub(super) settings: Settings,
    pub(super) rows: Vec<f64>,
    pub(super) weights: Option<Vec<f64>>,
    pub(super) metric: Metric,
    /// Fresh points, points at the rows, and points up to thousands of bandwidths from them.
    pub(super) queries: Vec<f64>,
    width: f64,
}

impl Case {
    pub(super) fn new(settings: Settings) -> Self {
        let Settings { dimension, rows: count, .. } = settings;
        let rng = &mut Pcg64::seed_from_u64(settings.seed);
        let mut rows = draw(&settings, count + count.min(300), rng);
        let mut queries = rows.split_off(count * dimension);
        if settings.shape == Shape::Sorted {
            rows.sort_by(f64::total_cmp);
        }

        let reach =
            if settings.kernel.is_compact() { 1.5 * (dimension as f64 + 1.0).sqrt() } else { 1.0 };
        let mut width =
            settings.smoothing * reach * 0.5 * (count as f64).powf(-1.0 / (dimension as f64 + 4.0));
        if settings.shape == Shape::Ties && width > 0.5 {
            // Puts many rows at the very edge of a compact kernel.
            width = (2.0 * width).round() / 2.0;
        }
        for _ in 0..100 {
            let row = &rows[rng.random_range(0..count) * dimension..][..dimension];
            let distance = [0.0, 0.5, 2.0, 4.0, 7.0, 40.0, 3000.0][rng.random_range(0..7)]
                / (dimension as f64).sqrt();
            queries.extend(row.iter().map(|x| x + width * distance * normal(rng)));
        }

        let metric = match settings.form {
            Form::Scalar => Metric::diagonal(vec![width; dimension]),
            Form::PerAxis => Metric::diagonal(
                (0..dimension).map(|_| width * rng.random_range(0.5..2.0)).collect(),
            ),
            Form::Matrix => {
                let mixing = DMatrix::from_fn(dimension, dimension, |_, _| normal(rng));
                let shape = &mixing * mixing.transpose() / (2 * dimension) as f64;
                Metric::full(
                    &((shape + DMatrix::identity(dimension, dimension) * 0.5) * width * width),
                )
            }
        };
        let weight = |row: usize| match settings.weights {
            Weights::Extreme => 10f64.powf(rng.random_range(-300.0..300.0)),
            _ if row % 3 == 1 => 0.0,
            _ => rng.random_range(0.01..10.0),
        };
        let weights = (settings.weights != Weights::None).then(|| (0..count).map(weight).collect());
        Self { settings, rows, weights, metric: metric.unwrap(), queries, width }
    }

    pub(super) fn model(&self) -> Model {
        let Settings { kernel, dimension, tolerance, .. } = self.settings.clone();
        let sources = Sources::new(&self.rows, dimension, self.weights.as_deref().map(Into::into));
        let kernel = kernel.in_dimension(dimension).unwrap();
        Model::new(sources.unwrap().into(), kernel, self.metric.clone(), tolerance)
    }

    /// A grid over the bulk of the rows, over a small part of it, or off to one side.
    pub(super) fn grid(&self) -> Grid {
        let Settings { dimension, seed, shape, .. } = self.settings;
        let rng = &mut Pcg64::seed_from_u64(seed);
        let (shift, half) =
            [(0.0, 4.0), (0.0, 4.0), (0.0, 3.0 * self.width), (1.0 + 6.0 * self.width, 1.0)]
                [seed as usize % 4];
        let most = [0, 700, 70, 22, 7][dimension];
        Grid::new(self.rows[..dimension].iter().map(|x| {
            let len = if shape == Shape::Ties && dimension < 4 {
                17
            } else {
                rng.random_range(2..most).max(rng.random_range(2..most))
            };
            (x + shift - half, x + shift + half, len)
        }))
        .unwrap()
    }
}

fn normal(rng: &mut Pcg64) -> f64 {
    rng.sample(StandardNormal)
}

fn draw(settings: &Settings, count: usize, rng: &mut Pcg64) -> Vec<f64> {
    let centres = Vec::from_iter((0..3 * settings.dimension).map(|_| normal(rng)));
    let mut values = Vec::new();
    for row in 0..count {
        let (cluster, shared) = (rng.random_range(0..3), normal(rng));
        for centre in &centres[cluster * settings.dimension..][..settings.dimension] {
            let x = centre + 0.15 * (1 + cluster) as f64 * normal(rng);
            values.push(match settings.shape {
                Shape::Clusters | Shape::Sorted => x,
                Shape::Box => rng.random_range(-1.0..1.0),
                Shape::HeavyTails => x / shared,
                Shape::FarOutlier if row == 1 => x * 10f64.powi(3 + 14 * cluster as i32),
                Shape::FarOutlier => x,
                Shape::FarClusters => x + 1e9 * cluster as f64,
                Shape::Ties => (2.0 * x).round() / 2.0,
                Shape::OneValue => 0.1,
                Shape::Line => shared * centres[values.len() % settings.dimension],
                Shape::Timestamps => x + 1.7e9,
                Shape::NearCopies => centre * (row % 7) as f64 + 1e-6 * x,
            });
        }
    }
    values
}
