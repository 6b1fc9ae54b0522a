//! Chooses the number of groups by the Bayesian information criterion (BIC).
//!
//! The mixture grows one group at a time, as in the greedy EM of Verbeek, Vlassis and Kröse (2003).
//! Each of some random candidates is improved with the rest of the mixture held fixed, and the best
//! one joins it.

use kde_core::data::internal_rng;
use kde_core::nalgebra::DVector;
use kde_core::rand::RngExt;
use kde_core::{Result, parallel};

use super::{Groups, Normal, Posterior, STEPS};
use crate::rows::Rows;

const MOST_GROUPS: usize = 24;

/// The search ends when this many more groups have not improved the criterion.
const PATIENCE: usize = 2;

/// A search gives up when it needs this many more groups than its rival, and still fits less well.
const LEAD: f64 = 3.0;

/// The candidates for each new group, the steps of EM that each gets, and the rows that it is tried on.
const CANDIDATES: usize = 12;
const CANDIDATE_STEPS: usize = 6;
const CANDIDATE_ROWS: usize = 2048;

/// A candidate starts as the rows nearest to a random one, up to one of these parts of its group.
const PARTS: [f64; 4] = [0.5, 0.2, 0.5, 0.05];

/// A mixture, and its log density at each row in the data's own scale.
#[derive(Clone)]
pub(crate) struct Scored {
    pub(crate) groups: Groups,
    pub(crate) logs: DVector<f64>,
}

/// The best mixture that grows from `groups`, on rows that were mapped with these log Jacobians.
///
/// It gives up, with `None`, if a `rival` from another scale has a higher likelihood with far fewer groups.
pub(crate) fn search(
    groups: Groups,
    rows: &Rows,
    log_jacobians: &DVector<f64>,
    rival: Option<&Scored>,
) -> Result<Option<Scored>> {
    let penalty = 0.5 * rows.weighting.size.ln() * groups.family.parameters() as f64;
    let scored = |groups: Groups| Scored {
        logs: groups.posterior(rows).log_densities + log_jacobians,
        groups,
    };
    let gain = |new: &Scored, old: &Scored| rows.weighting.gain(&(&new.logs - &old.logs)).nats;
    let count = |of: &Scored| of.groups.normals.len() as f64;
    let (mut last, mut failures, some) = (scored(groups), 0, rows.some(CANDIDATE_ROWS)?);
    let mut best = last.clone();
    // Each group needs more rows than there are columns.
    for round in 1..MOST_GROUPS.min(rows.len() / (rows.dimension() + 1)) {
        let Some(grown) = last.groups.with_one_more(&some, round) else { break };
        last = scored(grown.refined(rows, STEPS));
        failures += 1;
        if gain(&last, &best) > penalty * (count(&last) - count(&best)) {
            (best, failures) = (last.clone(), 0);
        }
        if rival
            .is_some_and(|rival| count(&best) >= count(rival) + LEAD && gain(rival, &last) > 0.0)
        {
            return Ok(None);
        } else if failures == PATIENCE {
            break;
        }
    }
    Ok(Some(best))
}

impl Groups {
    fn with_one_more(&self, rows: &Rows, round: usize) -> Option<Self> {
        let (posterior, mut rng) = (self.posterior(rows), internal_rng(round as u64));
        let starts = PARTS.into_iter().cycle().take(CANDIDATES);
        let starts = Vec::from_iter(starts.map(|part| (rng.random_range(0..rows.len()), part)));
        let tried = parallel::map(true, starts, |(row, part)| {
            let mut normal = self.around(rows, &posterior, row, part)?;
            let mut likelihood = 0.0;
            for _ in 0..CANDIDATE_STEPS {
                let rest = posterior.log_densities.add_scalar((-normal.weight).ln_1p());
                let both = Posterior::new(vec![normal.log_terms(&self.family, rows), rest]);
                likelihood = both.log_densities.dot(&rows.weighting.weights);
                normal = self
                    .group(rows, &both.memberships[0], Some(&normal))
                    .filter(|it| it.weight < 0.999)?;
            }
            Some((likelihood, normal))
        });
        let (_, new) = tried.into_iter().flatten().max_by(|a, b| a.0.total_cmp(&b.0))?;
        let mut grown = self.clone();
        grown.normals.iter_mut().for_each(|normal| normal.weight *= 1.0 - new.weight);
        grown.normals.push(new);
        Some(grown)
    }

    /// The normal of the rows that are nearest to one row, in the metric of its likeliest group.
    fn around(&self, rows: &Rows, posterior: &Posterior, row: usize, part: f64) -> Option<Normal> {
        let groups = self.normals.iter().zip(&posterior.memberships);
        let (parent, _) = groups.max_by(|a, b| a.1[row].total_cmp(&b.1[row]))?;
        let squares = parent.squares(&rows.points, &rows.points.row(row).transpose());
        let count =
            ((part * parent.weight * rows.len() as f64) as usize).max(2 * rows.dimension() + 4);
        let mut sorted = squares.as_slice().to_vec();
        let reach = *sorted.select_nth_unstable_by(count.min(rows.len() / 2), f64::total_cmp).1;
        let memberships: DVector<f64> = squares.map(|square| f64::from(square <= reach));
        let mut normal = self.group(rows, &memberships, None)?;
        normal.weight /= 2.0;
        Some(normal)
    }
}
