//! The default fit: bandwidths chosen by the cross-validated log loss of the posteriors.
//!
//! [`fit`] takes these steps, in order:
//!
//! | Module | Step |
//! |---|---|
//! | [`table`], [`column`](mod@column) | Draw a subsample of each class, and standardise its columns. |
//! | [`fold`] | Split it into stratified folds, each with training rows and held-out rows. |
//! | [`grid`] | List the candidates to try: a kernel, a bandwidth shape ([`metric`]) and a shrinkage. |
//! | [`learn`] | Fit some of those shapes by gradient descent. |
//! | [`candidates`] | Score each at several widths, by the [`loss`] of its [`sums`] at the held-out rows. |
//! | [`mixture`] | Choose up to three candidates, and their weights. |
//! | [`assemble`] | Fit those to all rows of each class, as `Kde`s in the data's units. |
//! | [`condense`] | Merge a large class's rows into fewer centres. |
//!
//! Before the search, [`screen`] cross-validates in the same way to choose categorical columns.
//!
//! If some columns are skewed, the grid is tried in two scales: on the columns as they are, and after their
//! [maps](kde_core::columns::Johnson). The mixture may take candidates from both.
//!
//! Whatever a candidate estimates from the labels (means, covariances, learned bandwidths) comes
//! from a fold's training rows alone. Leaving out one row at a time would be cheaper, but would
//! favour the candidates with the most fitted parameters.

mod assemble;
mod candidates;
mod column;
mod condense;
mod fold;
mod grid;
mod learn;
mod loss;
mod metric;
mod mixture;
mod screen;
mod sums;
mod table;

use crate::training::{Fitted, Training};
use crate::{
    Choice, ClassDensity, ClassifierRepair, Component, Recipe, Result, Validation, priors, rules,
};
use assemble::Assembly;
use fold::Fold;
use grid::CandidateGrid;
pub(crate) use screen::needed;
use table::Table;

/// The rows to hold out over all folds. The difference between two candidates' mean losses then has
/// a standard error of a few thousandths.
const ENOUGH_QUERIES: usize = 1000;

/// Chooses and fits the class densities. It returns `None` if there is nothing to validate: one
/// class, no column that varies, or no class with two distinct rows.
pub(crate) fn fit(training: &Training) -> Result<Option<Fitted>> {
    if training.classes.len() < 2 {
        return Ok(None);
    }
    let overall = training.overall_bandwidth()?;
    let constant = (0..training.dimension()).filter(|&column| rules::is_constant(&overall, column));
    if constant.clone().count() == training.dimension() {
        return Ok(None);
    }
    let (drawn, mapped) = (table::draw(training)?, training.mapped());
    let scales = Vec::from_iter([training].into_iter().chain(&mapped));
    let tables = Vec::from_iter(scales.iter().map(|scale| Table::new(scale, &overall, &drawn)));
    let mut folds = Vec::from_iter(tables.iter().map(|table| fold::folds(table, ENOUGH_QUERIES)));
    for (folds, table) in folds.iter_mut().zip(&tables) {
        match folds.len() {
            0 => return Ok(None),
            // The last fold supplies the final model's bandwidths. A single fold means that rows
            // are plentiful, so it serves as it is. Otherwise one is added that holds nothing out.
            1 => {}
            _ => folds.push(Fold::without(table, &[])),
        }
    }

    let grids = Vec::from_iter(
        scales.iter().zip(&tables).map(|(scale, table)| CandidateGrid::new(scale, table)),
    );
    let candidates = grid::try_all(&grids, &folds)?;
    let (table, most) = (&tables[0], grids[0].components());
    let Some(mixture) = mixture::choose(&candidates, most) else { return Ok(None) };

    let units = assemble::units(&overall, table, mixture.parts.iter().map(|part| part.0));
    let empty = ClassDensity { units: units.clone(), ..ClassDensity::empty(training.dimension()) };
    let mut densities = vec![empty; training.classes.len()];
    let log_weights = priors::normalised(mixture.parts.iter().map(|part| part.1).collect());
    for (&(candidate, _), log_weight) in mixture.parts.iter().zip(log_weights) {
        let scale = usize::from(candidate.recipe.is_mapped);
        let assembly = Assembly::new(scales[scale], &overall, &tables[scale], units.as_deref());
        for (density, estimates) in densities.iter_mut().zip(assembly.estimates(candidate)?) {
            density.components.push(Component::of_mapped(log_weight, estimates, &assembly.maps));
        }
    }
    let recipes = mixture.parts.iter().zip(condense::condense(training, &mut densities)?);
    let validation = Validation {
        rows: candidates.loss.rows(),
        log_loss: candidates.loss.mean(&mixture.predictions),
        recipes: recipes
            .map(|(part, centres)| Recipe { centres, ..part.0.recipe.clone() })
            .collect(),
    };
    let mut repairs =
        Vec::from_iter(constant.map(|column| ClassifierRepair::ConstantColumn { column }));
    let within = table.constant_within_classes();
    repairs.extend(within.map(|column| ClassifierRepair::ConstantWithinClasses { column }));
    Ok(Some(Fitted { densities, choice: Choice::Validated(validation), repairs }))
}
