//! Learning a bandwidth by stochastic gradient descent, with momentum, on the leave-one-out log
//! loss. This is close to neighbourhood components analysis (Goldberger, Roweis, Hinton and
//! Salakhutdinov, 2004).
//!
//! Each step multiplies the bandwidth by a matrix near the identity, so no column's scale matters.
//! A Gaussian prior on the sum of the steps keeps the bandwidth near its start unless the rows are
//! many.

use kde_core::data::internal_rng;
use kde_core::numeric::log_sum_exp;
use rand::seq::SliceRandom;

use super::fold::{self, Fold, Query};
use super::loss::effective_size;
use super::metric::Metric;
use super::sums::KernelSums;
use crate::nalgebra::DMatrix;
use crate::{Kernel, Result};

/// The rows in one minibatch. Each is left out of its own class's sum.
const BATCH: usize = 128;

/// The number of steps is this times `sqrt(n)`, since the precision that `n` rows allow grows at
/// that rate. It is kept within `STEPS`.
const STEPS_PER_ROOT: f64 = 0.6;
const STEPS: (usize, usize) = (16, 64);

/// The budget for all steps, in the units of `Table::query_cost`. To keep within it the steps are
/// reduced first, and then the minibatch, as with hundreds of classes in a wide table.
const MOST_COST: usize = 10_000_000_000;
const LEAST_BATCH: usize = 16;

/// The prior's standard deviation for each entry of the log of the bandwidth's change: `ln 1.5`.
const PRIOR_DEVIATION: f64 = 0.4;

/// The first steps stretch each axis by about this. They shrink evenly to 0, which averages out the
/// batches' noise.
const FIRST_STRETCH: f64 = 0.15;

/// The greatest norm of a step: well under 1, so that the kernel cannot collapse.
const LONGEST_STEP: f64 = 0.7;

/// The fraction of the previous velocity that each step keeps.
const MOMENTUM: f64 = 0.6;

/// A step is divided by the root mean square of the gradients' norms plus this, so that a gradient
/// of mere rounding error moves nothing.
const LEAST_NORM: f64 = 1e-4;

/// A row's loss is `-ln(p + ROBUST_OFFSET)`, where `p` is the probability of its class. So an
/// outlier or a wrong label, whose `p` is far smaller, adds almost nothing to the gradient.
const ROBUST_OFFSET: f64 = 0.01;

/// A class is left out of a row's gradient if the loss's derivative in its log density is smaller
/// than this. That saves the sums for most classes.
const NEGLIGIBLE: f64 = 1e-3;

/// Runs the descent from `metrics`, which has one entry for all classes or one for each.
pub(super) fn learn(fold: &Fold, mut metrics: Vec<Metric>) -> Result<Vec<Metric>> {
    let mut queries =
        fold::queries(fold.classes.iter().map(|class| (class.log_prior, &class.weights[..])));
    if queries.is_empty() {
        return Ok(metrics);
    }
    queries.shuffle(&mut internal_rng(0));
    let (size, affordable) = (effective_size(&mut queries), MOST_COST / fold.table.query_cost());
    let batch = (affordable / STEPS.0).clamp(LEAST_BATCH, BATCH).min(queries.len());
    let scale = queries.len() as f64 / (batch as f64 * size);
    let steps = (STEPS_PER_ROOT * (queries.len() as f64).sqrt()) as usize;
    let steps = steps.min(affordable / batch).clamp(STEPS.0, STEPS.1);
    let precision = (PRIOR_DEVIATION.powi(2) * size).recip();
    let length = (FIRST_STRETCH * (fold.table.dimension() as f64).sqrt()).min(LONGEST_STEP);

    let mut drifts = Vec::from_iter(metrics.iter().map(Metric::zero_step));
    let (mut velocities, mut squares) = (drifts.clone(), 0.0);
    let mut queries = queries.into_iter().cycle();
    for step in 0..steps {
        let batch = Vec::from_iter(queries.by_ref().take(batch));
        let gradients = gradients(fold, &metrics, &batch, scale)?;
        for ((velocity, drift), gradient) in velocities.iter_mut().zip(&drifts).zip(gradients) {
            let gradient = gradient + drift * precision;
            squares += gradient.norm_squared();
            *velocity = &*velocity * MOMENTUM + gradient * (1.0 - MOMENTUM);
        }
        let typical = (squares / (step + 1) as f64).sqrt() + LEAST_NORM;
        // A greater rate than `1 / precision` would overshoot the mode of the prior.
        let rate = (length * (1.0 - step as f64 / steps as f64) / typical).min(precision.recip());
        for ((metric, drift), velocity) in metrics.iter_mut().zip(&mut drifts).zip(&velocities) {
            let stretch = velocity * -rate.min(LONGEST_STEP / velocity.norm());
            metric.stretch(&stretch);
            *drift += stretch;
        }
    }
    Ok(metrics)
}

/// For each metric, the gradient of the batch's loss, with each row's weight times `scale`.
fn gradients(
    fold: &Fold,
    metrics: &[Metric],
    batch: &[Query],
    scale: f64,
) -> Result<Vec<DMatrix<f64>>> {
    let sums = KernelSums::new(fold, metrics, 0.0);
    let points =
        sums.map(batch.iter().map(|query| fold.classes[query.class].points.column(query.row)));
    let mut left_out = vec![vec![None; batch.len()]; fold.classes.len()];
    for (at, query) in batch.iter().enumerate() {
        left_out[query.class][at] = Some(query.row);
    }
    let gaussian = Kernel::Gaussian.in_dimension(1).map_err(kde_core::Error::from)?;
    let joints = sums.log_joints(&points, &left_out, &gaussian, &[1.0])?;

    // The derivative of each row's loss with respect to each class's log density.
    let mut derivatives = vec![vec![0.0; batch.len()]; fold.classes.len()];
    for (at, query) in batch.iter().enumerate() {
        let total = log_sum_exp(joints.iter().map(|joints| joints[at]));
        let p_true = (joints[query.class][at] - total).exp();
        for (class, joints) in joints.iter().enumerate() {
            let error = (joints[at] - total).exp() - f64::from(class == query.class);
            let derivative = error * p_true / (p_true + ROBUST_OFFSET);
            if derivative.abs() > NEGLIGIBLE {
                derivatives[class][at] = derivative * query.weight * scale;
            }
        }
    }
    let mut gradients = Vec::from_iter(metrics.iter().map(Metric::zero_step));
    for (class, gradient) in
        sums.gradients(&points, &left_out, &derivatives)?.into_iter().enumerate()
    {
        gradients[class % metrics.len()] += gradient;
    }
    for gradient in gradients.iter_mut().filter(|gradient| gradient.ncols() == 1) {
        fold.table.average_by_column(gradient.as_mut_slice());
    }
    Ok(gradients)
}
