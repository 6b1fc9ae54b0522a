//! Splits the rows softly into groups, by a mixture of normals that is fitted by the EM algorithm.
//!
//! [`search`] chooses the number of groups.

mod normal;
mod search;

use std::sync::Arc;

use kde_core::nalgebra::DVector;
use kde_core::parallel;

use crate::rows::Rows;
pub(crate) use normal::{Family, Normal, Posterior};
pub(crate) use search::{Scored, search};

/// EM stops when a step gains less than this many nats over all rows.
const CONVERGED: f64 = 0.05;

/// The most steps of EM for a new mixture.
const STEPS: usize = 40;

/// The groups share the threads where there are more values than this.
const THREADED_VALUES: usize = 1 << 14;

/// A mixture of at least one normal.
#[derive(Clone)]
pub(crate) struct Groups {
    pub(crate) normals: Vec<Normal>,
    pub(crate) family: Arc<Family>,
}

impl Groups {
    /// One group, unless the rows' covariance is out of the range of an `f64`.
    pub(crate) fn single(family: Family, rows: &Rows) -> Option<Self> {
        let normals = vec![Normal::fit(&family, rows, &DVector::repeat(rows.len(), 1.0), None)?];
        Some(Self { normals, family: family.into() }.refined(rows, STEPS))
    }

    pub(crate) fn posterior(&self, rows: &Rows) -> Posterior {
        let terms = |normal: &Normal| normal.log_terms(&self.family, rows);
        Posterior::new(parallel::map(rows.points.len() > THREADED_VALUES, &self.normals, terms))
    }

    /// The mixture after up to so many steps of EM on these rows. A group that dwindles is dropped.
    pub(crate) fn refined(&self, rows: &Rows, steps: usize) -> Self {
        let (mut groups, mut last) = (self.clone(), f64::NEG_INFINITY);
        for _ in 0..steps {
            parallel::check_stop();
            let Posterior { log_densities, memberships } = groups.posterior(rows);
            let likelihood = rows.weighting.size * log_densities.dot(&rows.weighting.weights);
            if likelihood - last < CONVERGED {
                break;
            }
            last = likelihood;
            let (is_large, all) =
                (rows.points.len() > THREADED_VALUES, groups.normals.iter().zip(memberships));
            let normals =
                parallel::map(is_large, all, |(last, of)| self.group(rows, &of, Some(last)));
            let normals = Vec::from_iter(normals.into_iter().flatten());
            if !normals.is_empty() {
                let total: f64 = normals.iter().map(|normal| normal.weight).sum();
                groups.normals = normals;
                groups.normals.iter_mut().for_each(|normal| normal.weight /= total);
            }
        }
        groups
    }

    /// The normal of the rows with these memberships, unless they are too few to have a covariance.
    fn group(
        &self,
        rows: &Rows,
        memberships: &DVector<f64>,
        last: Option<&Normal>,
    ) -> Option<Normal> {
        let is_enough =
            |it: &Normal| it.weight * rows.weighting.size >= rows.dimension() as f64 + 1.5;
        Normal::fit(&self.family, rows, memberships, last).filter(is_enough)
    }
}
