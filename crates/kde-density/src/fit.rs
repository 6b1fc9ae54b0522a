//! The steps of a fit, in order.

use std::collections::BTreeMap;

use kde_core::data::Table;
use kde_core::{Mixture, Points, Result, TableKde, parallel};

use crate::candidates::{Candidate, Fitted, choose_candidates, groupings};
use crate::centres::Centres;
use crate::choice::drop_if_light;
use crate::model::Origins;
use crate::rows::{Positions, Rows};
use crate::scales::Scale;
use crate::validation::Folds;
use crate::{Density, Recipe};

/// With fewer effective rows, held-out likelihood cannot tell the candidates apart, and the textbook
/// estimate stands alone.
const LEAST_ROWS: f64 = 20.0;

/// With more numeric columns the textbook estimate stands alone too. Each group has a covariance
/// matrix, so a row would cost hundreds of times as much to fit.
const MOST_COLUMNS: usize = 100;

/// The rows on which the number of groups is chosen. Above two columns they grow to this many times
/// `sqrt(n)`, since kernels there make up for a missed group only at a great cost.
const SEARCH_ROWS: usize = 8192;
const SEARCH_ROWS_PER_ROOT: f64 = 32.0;

/// Above three columns, a query sums nearly all of the textbook estimate's rows. With more rows than
/// this, that estimate is kept only if it has at least half of the weight.
const MOST_TEXTBOOK_ROWS: usize = 1 << 17;

/// `None` if the table's textbook estimate stands alone.
pub(crate) fn fit(table: &Table, textbook: &TableKde, is_chain: bool) -> Result<Option<Density>> {
    if textbook.numbers().dimension() > MOST_COLUMNS {
        return Ok(None);
    }
    let profiles = Vec::from_iter(table.profiles().into_iter().flatten());
    // A column that is nearly all gaps may have no profile.
    if profiles.len() != textbook.numbers().dimension() {
        return Ok(None);
    }
    // Where the textbook estimate keeps a column's values apart, as it does a binary one's, they are not
    // taken to be rounded any more coarsely than it smooths them.
    let bandwidth = textbook.numbers().bandwidth().per_axis();
    let steps = Vec::from_iter(
        profiles.iter().zip(bandwidth).map(|(it, width)| it.step().min(2.0 * width)),
    );
    let (rows, positions) = Rows::of_table(table, textbook, &steps, is_chain);
    let all = Vec::from_iter(0..rows.len());
    let fullest = (!table.gaps().is_empty()).then(|| {
        let fullest = table.fullest_rows().into_iter().filter_map(|row| positions[row]);
        let mut fullest = Vec::from_iter(fullest.map(|position| position as usize));
        fullest.sort_unstable();
        fullest.dedup();
        fullest
    });
    let usable = fullest.as_ref().unwrap_or(&all);
    let grown =
        if rows.dimension() > 2 { SEARCH_ROWS_PER_ROOT * (rows.len() as f64).sqrt() } else { 0.0 };
    let some = rows.subsample(usable, SEARCH_ROWS.max(grown as usize))?.0;
    if usable.is_empty() || some.weighting.size < LEAST_ROWS {
        return Ok(None);
    }

    let scales = Scale::all(&some, &profiles, textbook)?;
    let (groupings, validation) = parallel::join(
        true,
        || groupings(&some, rows.weighting.size, &steps, &scales, textbook),
        || {
            let centres = Centres::new(&rows, &some, bandwidth);
            (Folds::new(&rows, usable, &centres, textbook), centres)
        },
    );
    let (groupings, (folds, centres)) = (groupings?, validation);
    let Some(folds) = folds? else { return Ok(None) };
    let mut chosen = choose_candidates(&groupings, &folds)?;
    if rows.dimension() > 3 && rows.len() > MOST_TEXTBOOK_ROWS {
        drop_if_light(&mut chosen, Option::is_none);
    }
    if let [(None, _)] = chosen[..] {
        return Ok(None);
    }

    assemble(&chosen, (&rows, &positions), &centres, textbook).map(Some)
}

/// Fits the chosen candidates to all rows. `positions` has, for each row of the table, its index among those.
fn assemble(
    chosen: &[(Option<Candidate>, f64)],
    (rows, positions): (&Rows, &Positions),
    centres: &Centres,
    textbook: &TableKde,
) -> Result<Density> {
    let (centred, centres_of_rows) = centres.of(rows, &Vec::from_iter(0..rows.len()))?;
    let of_rows =
        Vec::from_iter(positions.iter().map(|&position| centres_of_rows[position? as usize]));
    let (mut recipes, mut terms, mut outliers) =
        (Vec::new(), Vec::new(), BTreeMap::<usize, f64>::new());
    for &(candidate, mut weight) in chosen {
        let Some(candidate) = candidate else {
            recipes.push(Recipe::Textbook);
            terms.push(((weight, textbook.without_copies()?), Vec::new()));
            continue;
        };
        // A mixture of normals has no kernels, so thinning would save it little.
        let is_whole = candidate.width == 1.0 && matches!(centres, Centres::Thinned(_));
        let (centres, positions) = if is_whole { (rows, positions) } else { (&centred, &of_rows) };
        let Fitted { terms: groups, is_outlier } = candidate.fit(centres, textbook)?;
        if is_outlier.contains(&true) {
            let parts = textbook.shares().into_iter().map(move |part| part * weight).enumerate();
            for (row, part) in
                parts.filter(|it| positions[it.0].is_some_and(|at| is_outlier[at as usize]))
            {
                *outliers.entry(row).or_default() += part;
                weight -= part;
            }
        }
        recipes.push(Recipe::Local { groups: groups.len(), width: candidate.width });
        terms.extend(
            groups
                .into_iter()
                .map(|(part, estimate, centres)| ((weight * part, estimate), centres)),
        );
    }
    if !outliers.is_empty() {
        let (rows, weights): (Vec<_>, Vec<_>) = outliers.into_iter().unzip();
        recipes.push(Recipe::Outliers);
        let term = (weights.iter().sum(), of_rows_alone(textbook, &rows, &weights)?);
        terms.push((term, rows.into_iter().map(|row| row as u32).collect()));
    }
    let (terms, of_terms): (Vec<_>, _) = terms.into_iter().unzip();
    let alone = Density::from(textbook.clone());
    let mixture = Mixture::new(terms, alone.supports().to_vec(), alone.tolerance())?;
    Ok(Density { mixture, recipes, origins: Origins { of_rows, of_terms }.into(), ..alone })
}

/// The textbook estimate's kernels on some of its rows, with other weights.
fn of_rows_alone(textbook: &TableKde, rows: &[usize], weights: &[f64]) -> Result<TableKde> {
    let (all, width) = (textbook.numbers(), textbook.dimension() - textbook.numbers().dimension());
    let numbers = all
        .to_builder()
        .weights(weights)
        .fit(Points::from_row_major(&all.points_at(rows)?, all.dimension())?)?;
    let indexes = rows.iter().flat_map(|row| &textbook.indexes()[row * width..][..width]);
    Ok(TableKde::of_parts(textbook.columns().to_vec(), numbers, indexes.copied().collect()))
}
