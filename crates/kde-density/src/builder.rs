//! The settings, and the steps of a fit in order.

use kde_core::data::Table;
use kde_core::{
    Bandwidth, Error, Kde, Kernel, Mixture, Points, Result, Settings, TableKde, parallel,
};

use crate::centres::Centres;
use crate::choice::choose;
use crate::groups::{self, Groups, Scored};
use crate::kernels::Group;
use crate::model::{Origins, Recorded};
use crate::rows::Rows;
use crate::scales::Scale;
use crate::validation::Folds;
use crate::{Density, Recipe};

/// With fewer effective rows, held-out likelihood cannot tell the candidates apart, and the textbook
/// estimate stands alone.
const LEAST_ROWS: f64 = 20.0;

/// The rows on which the number of groups is chosen.
const SEARCH_ROWS: usize = 8192;

/// The steps of EM that fit the chosen groups to all rows.
const FINAL_STEPS: usize = 20;

/// The settings of a [`Density`]. No setter fails: [`fit`](Self::fit) checks everything.
///
/// A bandwidth, a kernel other than the Gaussian, or adaptive widths give the textbook estimate with
/// those settings, exactly as [`KdeBuilder::fit_table`](kde_core::KdeBuilder::fit_table) does.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DensityBuilder {
    settings: Settings,
    is_chain: bool,
}

/// Some groups in one scale, and a kernel width.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    scale: &'a Scale,
    groups: &'a Groups,
    width: f64,
}

/// A term's relative weight and its estimate, with the centre that each of its rows is on.
type Fitted = ((f64, TableKde), Vec<u32>);

impl Density {
    /// Fits with the default settings. NaN is a gap.
    pub fn fit<'a>(rows: impl Into<Points<'a>>) -> Result<Self> {
        Self::builder().fit(rows)
    }

    /// The default settings.
    pub fn builder() -> DensityBuilder {
        DensityBuilder::default()
    }
}

impl DensityBuilder {
    kde_core::setters!();

    /// Whether the rows are a Markov chain in order, or several end to end. Neighbouring rows are then
    /// held out together, so that the chain's path is not taken for a feature of the density.
    pub fn chain(self, is_chain: bool) -> Self {
        Self { is_chain, ..self }
    }

    /// Checks the settings and the rows, and chooses the estimate. NaN is a gap.
    ///
    /// # Errors
    ///
    /// Where [`KdeBuilder::fit_table`](kde_core::KdeBuilder::fit_table) fails, and for a chain whose
    /// settings ask for a textbook estimate with a bandwidth rule.
    pub fn fit<'a>(&self, rows: impl Into<Points<'a>>) -> Result<Density> {
        let Settings { kernel, bandwidth, adaptive, .. } = &self.settings;
        let is_gaussian = matches!(kernel, None | Some(Kernel::Gaussian));
        let is_default = is_gaussian && bandwidth.is_none() && adaptive.is_none();
        if self.is_chain && !is_default && matches!(bandwidth, None | Some(Bandwidth::Rule(_))) {
            return Err(Error::ChainWithRule);
        }
        let table = self.settings.check_table(rows.into())?;
        let fit = || Kde::builder().settings(self.settings.clone()).fit_checked(&table);
        if !is_default {
            return Ok(fit()?.into());
        }
        let (textbook, recorded) = parallel::join(true, fit, || Recorded::of_columns(&table));
        let textbook = textbook?;
        let chosen = self.choose(&table, &textbook)?;
        Ok(Density { recorded: Some(recorded), ..chosen.unwrap_or_else(|| textbook.into()) })
    }

    /// `None` if the textbook estimate stands alone.
    fn choose(&self, table: &Table, textbook: &TableKde) -> Result<Option<Density>> {
        let profiles = Vec::from_iter(table.profiles().into_iter().flatten());
        // A column that is nearly all gaps may have no profile.
        if profiles.len() != textbook.numbers().dimension() {
            return Ok(None);
        }
        let (rows, places) = Rows::of_table(table, textbook, &profiles, self.is_chain);
        let all = Vec::from_iter(0..rows.len());
        let fullest = (!table.gaps().is_empty()).then(|| {
            let fullest = table.fullest_rows().into_iter().filter_map(|row| places[row]);
            let mut fullest = Vec::from_iter(fullest.map(|place| place as usize));
            fullest.sort_unstable();
            fullest.dedup();
            fullest
        });
        let usable = fullest.as_ref().unwrap_or(&all);
        let some = rows.subsample(usable, SEARCH_ROWS)?.0;
        if usable.is_empty() || some.weighting.size < LEAST_ROWS {
            return Ok(None);
        }

        let scales = Scale::all(&some, &profiles, textbook)?;
        let (groupings, validation) = parallel::join(
            true,
            || groupings(&some, rows.weighting.size, &scales, textbook),
            || {
                let centres = Centres::new(&rows, &some, textbook.numbers().bandwidth().per_axis());
                (Folds::new(&rows, usable, &centres, textbook), centres)
            },
        );
        let (groupings, (folds, centres)) = (groupings?, validation);
        let Some(folds) = folds? else { return Ok(None) };
        let chosen = candidates(&groupings, &folds)?;
        if let [(None, _)] = chosen[..] {
            return Ok(None);
        }

        let (centred, centres_of_rows) = centres.of(&rows, &all)?;
        let (mut recipes, mut terms) = (Vec::new(), Vec::new());
        for (candidate, share) in chosen {
            let Some(candidate) = candidate else {
                recipes.push(Recipe::Textbook);
                terms.push(((share, textbook.without_copies()?), Vec::new()));
                continue;
            };
            // A mixture of normals has no kernels, so thinning would save it little.
            let is_whole = candidate.width == 1.0 && matches!(centres, Centres::Thinned(_));
            let fitted = candidate.fit(if is_whole { &rows } else { &centred }, share, textbook)?;
            recipes.push(Recipe::Local { groups: fitted.len(), width: candidate.width });
            terms.extend(fitted);
        }
        let (terms, centres_of_terms): (Vec<_>, _) = terms.into_iter().unzip();
        let supports = Mixture::from(textbook.clone()).supports().to_vec();
        let of_rows = places.into_iter().map(|place| centres_of_rows[place? as usize]).collect();
        Ok(Some(Density {
            mixture: Mixture::new(terms, supports, self.settings.tolerance)?,
            recipes,
            origins: Origins { of_rows, of_terms: centres_of_terms }.into(),
            ..textbook.clone().into()
        }))
    }
}

/// In each scale, the groups that the BIC prefers on some rows, and a single group. `size` is the
/// effective size of all rows.
fn groupings<'a>(
    some: &Rows,
    size: f64,
    scales: &'a [Scale],
    textbook: &TableKde,
) -> Result<Vec<(&'a Scale, Groups)>> {
    let singles = parallel::map(true, scales, |scale| -> Result<_> {
        let (mapped, log_jacobians) = (some.mapped(&scale.0), scale.log_jacobians(some));
        let Some(single) = Groups::single(scale.family(&mapped, size, textbook)?, &mapped) else {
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

/// The candidates to mix, with their shares. `None` is the textbook estimate.
fn candidates<'a>(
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
    let rank = |(candidate, logs): &(Option<Candidate>, kde_core::nalgebra::DVector<f64>)| {
        (
            candidate.map_or(0.0, |it| it.width / it.groups.normals.len() as f64),
            logs.dot(&folds.weighting.weights),
        )
    };
    tried.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).expect("the logs are not NaN"));
    let chosen = choose(&Vec::from_iter(tried.iter().map(|it| &it.1)), &folds.weighting);
    Ok(chosen.into_iter().map(|(at, share)| (tried[at].0, share)).collect())
}

impl Candidate<'_> {
    /// The terms for these centres, with this share of the density.
    fn fit(self, centres: &Rows, share: f64, textbook: &TableKde) -> Result<Vec<Fitted>> {
        let centres = centres.mapped(&self.scale.0);
        let groups = self.groups.refined(&centres, FINAL_STEPS);
        let groups = Vec::from_iter(Group::all(&groups, &centres).into_iter().flatten());
        let total: f64 = groups.iter().map(|group| group.normal.weight).sum();
        let term = |group: &Group| {
            let estimate =
                group.estimate(self.width, self.scale, textbook, textbook.numbers().tolerance())?;
            let members = group.members.iter().filter(|_| self.width < 1.0).map(|&at| at as u32);
            Ok(((share * group.normal.weight / total, estimate), members.collect()))
        };
        groups.iter().map(term).collect()
    }
}
