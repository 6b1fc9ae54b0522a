//! The candidates for a member: each scale's groupings, at each kernel width.

use kde_core::nalgebra::DVector;
use kde_core::{Result, TableKde, parallel};

use crate::choice::choose;
use crate::groups::{self, Groups, Scored};
use crate::kernels::Group;
use crate::rows::Rows;
use crate::scales::Scale;
use crate::validation::Folds;

/// The steps of EM that fit the chosen groups to all rows.
const FINAL_STEPS: usize = 20;

/// Some groups in one scale, and a kernel width.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    scale: &'a Scale,
    groups: &'a Groups,
    pub(crate) width: f64,
}

/// A candidate that has been fitted to all the centres.
pub(crate) struct Fitted {
    /// Each group's weight and its estimate, with the centre that each of its rows is on.
    pub(crate) terms: Vec<(f64, TableKde, Vec<u32>)>,
    /// Whether each centre is an outlier, which is in no group.
    pub(crate) is_outlier: Vec<bool>,
}

/// In each scale, the groups that the BIC prefers on some rows, and a single group. `size` is the
/// effective size of all rows.
pub(crate) fn groupings<'a>(
    some: &Rows,
    size: f64,
    steps: &[f64],
    scales: &'a [Scale],
    textbook: &TableKde,
) -> Result<Vec<(&'a Scale, Groups)>> {
    let singles = parallel::map(true, scales, |scale| -> Result<_> {
        let (mapped, log_jacobians) = (some.mapped(&scale.0), scale.log_jacobians(some));
        let Some(single) = Groups::single(scale.family(&mapped, size, steps, textbook)?, &mapped)
        else {
            return Ok(None);
        };
        let likelihood =
            (single.posterior(&mapped).log_densities + &log_jacobians).dot(&some.weighting.weights);
        Ok(Some((likelihood, scale, single, mapped, log_jacobians)))
    });
    let mut singles: Vec<_> =
        singles.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
    singles.sort_by(|a, b| b.0.total_cmp(&a.0));
    // The scale in which one group fits best is the rival of the others.
    let (mut groupings, mut rival) = (Vec::new(), None::<Scored>);
    for (_, scale, single, mapped, log_jacobians) in singles {
        let Some(best) = groups::search(single.clone(), &mapped, &log_jacobians, rival.as_ref())?
        else {
            continue;
        };
        groupings.push((scale, single));
        groupings.extend((best.groups.normals.len() > 1).then(|| (scale, best.groups.clone())));
        rival.get_or_insert(best);
    }
    Ok(groupings)
}

/// The candidates to mix, with their weights. `None` is the textbook estimate.
pub(crate) fn choose_candidates<'a>(
    groupings: &'a [(&'a Scale, Groups)],
    folds: &Folds,
) -> Result<Vec<(Option<Candidate<'a>>, f64)>> {
    let mut tried = vec![(None, folds.of_textbook.clone())];
    let scored = parallel::map(true, groupings, |(scale, groups)| folds.of_groups(scale, groups));
    for ((scale, groups), widths) in groupings.iter().zip(scored) {
        let widths = widths?.into_iter();
        tried.extend(widths.map(|(width, logs)| (Some(Candidate { scale, groups, width }), logs)));
    }
    // The smoother ones come first: those with wider kernels and fewer groups. Of equals, the better does.
    let rank = |(candidate, logs): &(Option<Candidate>, DVector<f64>)| {
        (
            candidate.map_or(0.0, |it| it.width / it.groups.normals.len() as f64),
            logs.dot(&folds.weighting.weights),
        )
    };
    tried.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).expect("the logs are not NaN"));
    let chosen = choose(&Vec::from_iter(tried.iter().map(|it| &it.1)), &folds.weighting);
    Ok(chosen.into_iter().map(|(at, weight)| (tried[at].0, weight)).collect())
}

impl Candidate<'_> {
    pub(crate) fn fit(self, centres: &Rows, textbook: &TableKde) -> Result<Fitted> {
        let centres = centres.mapped(&self.scale.0);
        let groups = self.groups.refined(&centres, FINAL_STEPS);
        let posterior = groups.posterior(&centres);
        let all = Vec::from_iter(Group::all(&groups, &centres, &posterior).into_iter().flatten());
        let total: f64 = all.iter().map(|group| group.normal.weight).sum();
        let term = |group: &Group| {
            let estimate = group.estimate(self.width, textbook, textbook.numbers().tolerance())?;
            let members = group.members.iter().filter(|_| self.width < 1.0).map(|&at| at as u32);
            Ok((group.normal.weight / total, estimate, members.collect()))
        };
        let is_outlier =
            posterior.memberships[groups.normals.len()].iter().map(|part| *part > 0.5).collect();
        Ok(Fitted { terms: all.iter().map(term).collect::<Result<_>>()?, is_outlier })
    }
}
