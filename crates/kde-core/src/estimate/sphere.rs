//! An estimate with a [`Place`], as a constant times a Euclidean one of its embedded rows.
//!
//! A chord is a Euclidean distance in space, so the two estimates have the same terms, but for
//! their normalisation. The embedded kernel is normalised in one dimension more, and over all
//! distances, while no chord is longer than the diameter. The constant corrects for both. With
//! adaptive factors the correction differs from row to row, and goes into their weights.

use std::sync::Arc;

use kde_engine::{BATCH, Grid, Metric, Model, Scale, SphereSum};

use super::{Call, Definition, Estimate};
use crate::data::Sample;
use crate::numeric::log_sum_exp;
use crate::{Engine, Error, Kernel, Place, Points, Result, Support, Weights, parallel};

/// The greatest bandwidth, in radii. The estimate is then flat to within 1e-3, or 2% if the kernel
/// has a cusp.
const WIDEST: f64 = 100.0;

pub(crate) struct Spherical {
    pub(crate) definition: Definition,
    pub(crate) place: Place,
    forced: Option<Engine>,
    /// The estimate in space, and the log of the constant.
    embedded: parallel::Cache<Result<(Arc<Estimate>, f64)>>,
}

impl Spherical {
    pub(super) fn new(
        definition: Definition,
        place: Place,
        forced: Option<Engine>,
    ) -> Result<Self> {
        let (bandwidth, kernel) = (&definition.bandwidth, definition.kernel.kernel());
        let [width, other] = place.columns().map(|at| bandwidth.per_axis()[at]);
        let most = WIDEST * place.sphere.radius();
        let is_coupled = |at: usize| {
            bandwidth
                .matrix()
                .is_some_and(|matrix| matrix.column(at).iter().filter(|x| **x != 0.0).count() > 1)
        };
        if matches!(kernel, Kernel::Cauchy | Kernel::Custom(_)) {
            return Err(Error::NotForPlaces { what: format!("the {kernel} kernel") });
        } else if place.columns().into_iter().any(is_coupled) {
            return Err(Error::SupportWithMatrix);
        } else if width != other || width * definition.factor_range().1 > most {
            return Err(Error::PlaceBandwidth { most });
        }
        let spherical = Self { definition, place, forced, embedded: Default::default() };
        // Embedding a place alone cannot fail, and its grids do not need it, so it is put off.
        if !spherical.is_place_alone() || forced.is_some() {
            spherical.embedded.get_or_build(|| spherical.embed()).as_ref().map_err(Error::clone)?;
        }
        Ok(spherical)
    }

    /// Whether it has only the place, and one bandwidth for all rows.
    fn is_place_alone(&self) -> bool {
        self.definition.supports.len() == 2 && self.definition.factors.is_none()
    }

    /// The estimate in space, and the log of the factor that turns its densities into this one's.
    pub(crate) fn embedded(&self) -> &(Arc<Estimate>, f64) {
        self.embedded.get_or_build(|| self.embed()).as_ref().expect("`new` has checked it")
    }

    fn embed(&self) -> Result<(Arc<Estimate>, f64)> {
        let definition @ Definition { sample, kernel, bandwidth, factors, supports, .. } =
            &self.definition;
        let (columns, width) = (supports.len(), bandwidth.per_axis()[self.place.longitude]);
        let (mut weights, mut log_gain) = (sample.weights(), -definition.log_mass_on_sphere(1.0));
        if let Some(factors) = factors {
            let log_weight = |(row, &factor): (usize, &f64)| {
                sample.log_weight(row) + factor.ln() - definition.log_mass_on_sphere(factor)
            };
            let logs = Vec::from_iter(factors.iter().enumerate().map(log_weight));
            log_gain = log_sum_exp(logs.iter().copied());
            weights = match sample.weights_with_zeros() {
                Some(_) => {
                    Some(Vec::from_iter(logs.iter().map(|log| (log - log_gain).exp())).into())
                }
                None => Weights::in_proportion(logs),
            };
        }
        let linear = |support: &Support| {
            if support.sphere().is_some() { Support::Unbounded } else { *support }
        };
        let supports = Vec::from_iter(supports.iter().map(linear).chain([Support::Unbounded]));
        let values = self.place.embedded(sample.values(), columns);
        let sample = Sample::new(Points::whole_rows(&values, columns + 1), weights.as_ref())?;
        let metric = match bandwidth.matrix() {
            Some(matrix) => {
                let mut matrix = matrix.clone().resize(columns + 1, columns + 1, 0.0);
                matrix[(columns, columns)] = width * width;
                Metric::full(&matrix)
            }
            None => Metric::diagonal([bandwidth.per_axis(), &[width]].concat()),
        };
        let embedded = Definition {
            sample: sample.within(supports.clone())?.into(),
            kernel: kernel.kernel().in_dimension(columns + 1)?,
            bandwidth: metric?.into(),
            supports,
            ..definition.clone()
        };
        let log_ratio = log_gain + kernel.log_peak() + width.ln() - embedded.kernel.log_peak();
        Ok((Estimate::new(embedded, self.forced)?.into(), log_ratio))
    }

    /// Runs `work` on the embedded estimate, with the call as that takes it.
    pub(crate) fn in_space<T>(&self, call: Call, work: impl FnOnce(&Estimate, Call) -> T) -> T {
        let (estimate, log_ratio) = self.embedded();
        let points = self.place.embedded(call.points, self.definition.supports.len());
        let logs =
            call.log_backgrounds.map(|logs| Vec::from_iter(logs.iter().map(|log| log - log_ratio)));
        work(estimate, Call { points: &points, log_backgrounds: logs.as_deref(), ..call })
    }

    pub(super) fn evaluate(&self, call: Call, scale: Scale) -> Vec<f64> {
        let logs = self.in_space(call, |estimate, call| estimate.evaluate(call, Scale::Log));
        let log_ratio = self.embedded().1;
        logs.into_iter()
            .map(|log| if scale == Scale::Log { log + log_ratio } else { (log + log_ratio).exp() })
            .collect()
    }

    /// The sum that serves this grid and its engine, unless the nodes are to be taken as points.
    pub(super) fn on_graticule(&self, grid: &Grid) -> Option<(SphereSum, Engine)> {
        let Definition { sample, kernel, bandwidth, tolerance, .. } = self.definition.clone();
        let model = self.is_place_alone().then(|| {
            Model::new(Arc::clone(&sample.sources), kernel, bandwidth.metric, tolerance)
        })?;
        let sum = SphereSum { model, longitude: self.place.longitude, sphere: self.place.sphere };
        let engine = sum.plan(grid, self.forced)?;
        Some((sum, engine))
    }

    pub(super) fn evaluate_grid(&self, grid: &Grid) -> Vec<f64> {
        let mut values = match self.on_graticule(grid) {
            Some((sum, engine)) => sum.on_grid(engine, grid),
            None => vec![f64::NAN; grid.len()],
        };
        let peak = self.definition.log_peak().exp();
        for (batch, values) in values.chunks_mut(BATCH).enumerate() {
            values.iter_mut().for_each(|sum| *sum *= peak);
            let open = Vec::from_iter((0..values.len()).filter(|&at| values[at].is_nan()));
            if !open.is_empty() {
                let nodes = grid.nodes(open.iter().map(|at| batch * BATCH + at));
                let exact = self.evaluate(Call::at(&nodes), Scale::Linear);
                open.into_iter().zip(exact).for_each(|(at, value)| values[at] = value);
            }
        }
        values
    }
}
