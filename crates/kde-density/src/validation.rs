//! The log density of each candidate at rows that it was not fitted to.

use kde_core::nalgebra::DVector;
use kde_core::numeric::add_logs;
use kde_core::{Result, TableKde, parallel};

use crate::centres::{Centres, HELD_OUT};
use crate::groups::Groups;
use crate::kernels::{Group, members};
use crate::rows::Rows;
use crate::scales::Scale;
use crate::weighting::Weighting;

const FOLDS: u8 = 5;

/// The steps of EM that refit the groups to a fold. They start from the groups of all rows, and a few
/// steps forget most of what the held-out rows added.
const REFIT_STEPS: usize = 8;

/// No narrower kernel is tried once the held-out likelihood is this many nats under its best.
const CLEARLY_WORSE: f64 = 4.0;

/// The relative error of a held-out density, which is far below its sampling noise.
const TOLERANCE: f64 = 1e-3;

/// One row's log densities under two candidates count as at most this far apart, so that no outlier
/// decides between them.
pub(crate) const WIDEST_GAP: f64 = 6.0;

pub(crate) struct Folds<'a> {
    textbook: &'a TableKde,
    /// The centres of the training rows, and the held-out rows.
    folds: Vec<[Rows; 2]>,
    /// The held-out rows' weights, fold after fold, and their log densities under the textbook
    /// estimate's bandwidth.
    pub(crate) weighting: Weighting,
    pub(crate) of_textbook: DVector<f64>,
}

impl<'a> Folds<'a> {
    /// Folds of the `usable` rows. Of many rows, only some folds are held out, unless they are a chain.
    pub(crate) fn new(
        rows: &Rows,
        usable: &[usize],
        centres: &Centres,
        textbook: &'a TableKde,
    ) -> Result<Option<Self>> {
        let Weighting { blocks, is_chain, .. } = &rows.weighting;
        let enough = (HELD_OUT * usize::from(FOLDS)).div_ceil(usable.len()).min(FOLDS.into()) as u8;
        let folds =
            parallel::map(true, 0..if *is_chain { FOLDS } else { enough }, |fold| -> Result<_> {
                let (held_out, kept): (Vec<_>, Vec<_>) =
                    usable.iter().partition(|&&row| blocks[row] % FOLDS == fold);
                if held_out.is_empty() || kept.is_empty() {
                    return Ok(None);
                }
                let (training, held_out) =
                    (centres.of(rows, &kept)?.0, centres.held_out(rows, &held_out)?);
                // The textbook estimate is never thinned.
                let is_thinned = matches!(centres, Centres::Thinned(count) if *count < kept.len());
                let whole = is_thinned.then(|| rows.select_as(&kept, rows.weighting.select(&kept)));
                let logs = log_densities(
                    &refitted(textbook, whole.as_ref().unwrap_or(&training))?,
                    &held_out,
                )?;
                Ok(Some(([training, held_out], logs)))
            });
        let (folds, logs): (Vec<_>, Vec<_>) =
            folds.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        let weighting = Weighting::join(folds.iter().map(|[_, held_out]| &held_out.weighting));
        Ok((!folds.is_empty()).then(|| Self {
            textbook,
            folds,
            weighting,
            of_textbook: logs.concat().into(),
        }))
    }

    /// Kernel widths from 1 down, each with its held-out log densities, until they get worse. The
    /// groups are refitted to each fold's training rows.
    pub(crate) fn of_groups(
        &self,
        scale: &Scale,
        groups: &Groups,
    ) -> Result<Vec<(f64, DVector<f64>)>> {
        let refitted = parallel::map(true, &self.folds, |[training, held_out]| {
            let training = training.mapped(&scale.0);
            (groups.refined(&training, REFIT_STEPS), training, held_out)
        });
        let folds = parallel::map(true, &refitted, |(groups, training, held_out)| {
            Fold::new(groups, training, held_out, scale)
        });
        let (mut tried, mut best) = (Vec::<(f64, DVector<f64>)>::new(), 0);
        for width in widths() {
            let logs = parallel::map(true, &folds, |fold| fold.log_densities(width, self.textbook));
            let logs = DVector::from(logs.into_iter().collect::<Result<Vec<_>>>()?.concat());
            let gains = |other: &DVector<f64>| {
                (&logs - other).map(|gap| gap.clamp(-WIDEST_GAP, WIDEST_GAP))
            };
            let gain =
                tried.get(best).map_or(0.0, |best| self.weighting.gain(&gains(&best.1)).nats);
            if gain < -CLEARLY_WORSE {
                break;
            }
            best = if gain > 0.0 { tried.len() } else { best };
            tried.push((width, logs));
        }
        Ok(tried)
    }
}

/// 1, 0.85, 0.7, and so on in half octaves, to under a thousandth.
fn widths() -> impl Iterator<Item = f64> {
    [1.0, 0.85].into_iter().chain((1..22).map(|step| (-0.5 * f64::from(step)).exp2()))
}

/// The estimate of other rows, with the textbook estimate's bandwidth and smoothing.
fn refitted(textbook: &TableKde, rows: &Rows) -> Result<TableKde> {
    let builder = textbook.numbers().to_builder().tolerance(TOLERANCE);
    let numbers = builder.weights(rows.weighting.weights.as_slice()).fit(&rows.points)?;
    Ok(TableKde::of_parts(
        textbook.columns().to_vec(),
        numbers,
        rows.categories.transpose().data.into(),
    ))
}

/// In the mapped scale.
fn log_densities(estimate: &TableKde, rows: &Rows) -> Result<Vec<f64>> {
    estimate.mapped_log_density((&rows.points).into(), rows.categories.transpose().as_slice())
}

/// One fold's groups, in one scale.
struct Fold<'a> {
    /// Each with the held-out rows that are in it, and their positions.
    groups: Vec<(Group<'a>, Rows, Vec<usize>)>,
    /// The held-out rows' log densities under the mixture of normals, and their log Jacobians.
    smoothest: DVector<f64>,
    log_jacobians: DVector<f64>,
}

impl<'a> Fold<'a> {
    fn new(groups: &'a Groups, training: &Rows, held_out: &Rows, scale: &Scale) -> Self {
        let (log_jacobians, held_out) = (scale.log_jacobians(held_out), held_out.mapped(&scale.0));
        let posterior = groups.posterior(&held_out);
        let group = |(group, memberships): (Option<Group<'a>>, _)| {
            let positions = members(memberships);
            Some((
                group?,
                held_out.select_as(&positions, held_out.weighting.select(&positions)),
                positions,
            ))
        };
        let groups = Group::all(groups, training, &groups.posterior(training))
            .into_iter()
            .zip(&posterior.memberships);
        Self {
            groups: groups.filter_map(group).collect(),
            smoothest: posterior.log_densities,
            log_jacobians,
        }
    }

    fn log_densities(&self, width: f64, textbook: &TableKde) -> Result<Vec<f64>> {
        if width == 1.0 {
            return Ok((&self.smoothest + &self.log_jacobians).data.into());
        }
        let mut logs = DVector::repeat(self.smoothest.len(), -1e290);
        let terms = parallel::map(true, &self.groups, |(group, held_out, _)| {
            log_densities(&group.estimate(width, textbook, TOLERANCE)?, held_out)
        });
        for ((group, _, positions), terms) in self.groups.iter().zip(terms) {
            let mut terms = DVector::from(terms?).add_scalar(group.normal.weight.ln());
            let mut sums = logs.select_rows(positions);
            add_logs(sums.as_mut_slice(), terms.as_mut_slice());
            positions.iter().zip(&sums).for_each(|(&row, &sum)| logs[row] = sum);
        }
        Ok((logs + &self.log_jacobians).data.into())
    }
}
