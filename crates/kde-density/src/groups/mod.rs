//! Splits the rows softly into groups, by a mixture of normals that is fitted by the EM algorithm.
//!
//! [`search`] chooses the number of groups. So that a gross outlier spoils no group, the mixture has one more
//! term of a very low, constant density, which takes such rows (Coretto and Hennig, 2016).

mod family;
mod normal;
mod search;

use std::sync::Arc;

use kde_core::nalgebra::DVector;
use kde_core::parallel;

use crate::rows::Rows;
pub(crate) use family::{Family, NumericColumn};
pub(crate) use normal::{Normal, Posterior};
pub(crate) use search::{Scored, search};

/// EM stops when a step gains less than this many nats over all rows.
const CONVERGED: f64 = 0.05;

/// The most steps of EM for a new mixture.
const STEPS: usize = 40;

/// The groups share the threads where there are more values than this.
const THREADED_VALUES: usize = 1 << 14;

/// The outliers' term lies this many nats under the peak of a single group, and so many more
/// for each column. In one column, that is 10 standard deviations out.
const OUTLIER_NATS: [f64; 2] = [50.0, 3.5];

/// The first fit leaves out a row that is this many times farther from the middle of a column than the
/// central 80% of its values are wide.
const FAR: f64 = 10.0;

/// A mixture of at least one normal.
#[derive(Clone)]
pub(crate) struct Groups {
    pub(crate) normals: Vec<Normal>,
    pub(crate) family: Arc<Family>,
    /// The log of the outliers' term.
    log_outlier: f64,
}

impl Groups {
    /// One group, unless the rows' covariance is out of the range of an `f64`.
    pub(crate) fn single(family: Family, rows: &Rows) -> Option<Self> {
        let mut is_near = DVector::repeat(rows.len(), 1.0);
        for (column, values) in rows.points.as_slice().chunks(rows.len()).enumerate() {
            let [low, high] = rows.central_range(column);
            let is_far = |x: f64| (x - low.midpoint(high)).abs() > FAR * (high - low) && low < high;
            is_near.iter_mut().zip(values).filter(|it| is_far(*it.1)).for_each(|it| *it.0 = 0.0);
        }
        let normal = Normal::fit(&family, rows, &is_near, None)?;
        let log_outlier =
            normal.log_peak() - OUTLIER_NATS[0] - OUTLIER_NATS[1] * rows.dimension() as f64;
        let log_outlier = log_outlier
            - family
                .kernels
                .iter()
                .map(|it| (it.categories().values().len() as f64).ln())
                .sum::<f64>();
        Some(
            Self { normals: vec![normal], family: family.into(), log_outlier }.refined(rows, STEPS),
        )
    }

    /// Its memberships are those of each group, and then those of the outliers.
    pub(crate) fn posterior(&self, rows: &Rows) -> Posterior {
        let terms = |normal: &Normal| normal.log_terms(&self.family, rows);
        let mut terms = parallel::map(rows.points.len() > THREADED_VALUES, &self.normals, terms);
        terms.push(DVector::repeat(rows.len(), self.log_outlier));
        Posterior::new(terms)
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
