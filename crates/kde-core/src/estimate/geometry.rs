//! Sends each call to a Euclidean estimate, or to a spherical one if there is a
//! [`Place`](crate::Place).

use std::sync::Arc;

use kde_engine::{BATCH, Grid, Scale};

use super::sphere::Spherical;
use super::{Call, Definition, Estimate};
use crate::{Engine, Result};

/// An estimate, ready to be evaluated. Its methods are those of [`Estimate`].
#[derive(Clone)]
pub(crate) enum Geometry {
    Euclidean(Arc<Estimate>),
    Spherical(Arc<Spherical>),
}

impl Geometry {
    pub(crate) fn new(definition: Definition, forced: Option<Engine>) -> Result<Self> {
        Ok(match definition.place() {
            Some(place) => Self::Spherical(Spherical::new(definition, place, forced)?.into()),
            None => Self::Euclidean(Estimate::new(definition, forced)?.into()),
        })
    }

    pub(crate) fn definition(&self) -> &Definition {
        match self {
            Self::Euclidean(estimate) => &estimate.definition,
            Self::Spherical(sphere) => &sphere.definition,
        }
    }

    /// The estimate that does the sums, which is that of the embedded rows if there is a place.
    pub(crate) fn euclidean(&self) -> &Arc<Estimate> {
        match self {
            Self::Euclidean(estimate) => estimate,
            Self::Spherical(sphere) => &sphere.embedded().0,
        }
    }

    pub(crate) fn evaluate(&self, call: Call, scale: Scale) -> Vec<f64> {
        match self {
            Self::Euclidean(estimate) => estimate.evaluate(call, scale),
            Self::Spherical(sphere) => sphere.evaluate(call, scale),
        }
    }

    pub(crate) fn reaches(&self, call: Call, log_level: f64) -> Vec<bool> {
        match self {
            Self::Euclidean(estimate) => estimate.reaches(call, log_level),
            Self::Spherical(sphere) => sphere.in_space(call, |estimate, call| {
                estimate.reaches(call, log_level - sphere.embedded().1)
            }),
        }
    }

    pub(crate) fn plan(&self, points: &[f64]) -> Engine {
        match self {
            Self::Euclidean(estimate) => estimate.plan(points),
            Self::Spherical(sphere) => {
                sphere.in_space(Call::at(points), |estimate, call| estimate.plan(call.points))
            }
        }
    }

    pub(crate) fn evaluate_grid(&self, grid: &Grid) -> Vec<f64> {
        match self {
            Self::Euclidean(estimate) => estimate.evaluate_grid(grid, 0.0),
            Self::Spherical(sphere) => sphere.evaluate_grid(grid),
        }
    }

    pub(crate) fn plan_grid(&self, grid: &Grid) -> Engine {
        match self {
            Self::Euclidean(estimate) => estimate.plan_grid(grid),
            Self::Spherical(sphere) => sphere
                .on_graticule(grid)
                .map_or_else(|| self.plan(&grid.nodes(0..grid.len().min(BATCH))), |found| found.1),
        }
    }

    /// The log density at each point, and its gradient in the data's units, one point after
    /// another.
    pub(crate) fn log_gradients(&self, call: Call) -> (Vec<f64>, Vec<f64>) {
        let Self::Spherical(sphere) = self else {
            return self.euclidean().log_gradients_in_units(call);
        };
        let (mut logs, in_space) = sphere.in_space(call, Estimate::log_gradients_in_units);
        logs.iter_mut().for_each(|log| *log += sphere.embedded().1);
        let (place, width) = (sphere.place, sphere.definition.supports.len());
        let mut gradients = Vec::with_capacity(call.points.len());
        for (gradient, point) in in_space.chunks(width + 1).zip(call.points.chunks(width)) {
            let ([up, east, north], by_angle) =
                (place.axes(point), place.in_space(gradient) * place.sphere.arc());
            gradients.extend((0..width).map(|at| match at {
                _ if at == place.longitude => by_angle.dot(&east) * up.xy().norm(),
                _ if at == place.latitude => by_angle.dot(&north),
                _ => gradient[at],
            }));
        }
        (logs, gradients)
    }
}
