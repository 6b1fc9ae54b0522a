//! The log prior of each class, in the order of the labels.

use std::collections::BTreeMap;

use kde_core::log_sum_exp;

use crate::{Error, Kde, Result};

/// Each class's share of the total weight.
pub(crate) fn observed(densities: &[Kde]) -> Vec<f64> {
    normalised(densities.iter().map(Kde::log_total_weight).collect())
}

/// Checks the caller's priors against `members`, each label's rows of positive weight. A label
/// with no such row is not a class: its prior may be given or not, and is left out.
pub(crate) fn given<L: Ord>(
    priors: &[(L, f64)],
    members: &BTreeMap<&L, Vec<usize>>,
) -> Result<Vec<f64>> {
    let mut by_label = BTreeMap::new();
    for (position, &(ref label, value)) in priors.iter().enumerate() {
        if !(0.0..=f64::MAX).contains(&value) {
            return Err(Error::InvalidPrior { position, value });
        }
        if !members.contains_key(label) {
            return Err(Error::UnknownPrior { position });
        }
        if by_label.insert(label, value.ln()).is_some() {
            return Err(Error::RepeatedPrior { position });
        }
    }
    let logs: Vec<f64> = members
        .iter()
        .filter_map(|(label, rows)| Some((label, *rows.first()?)))
        .map(|(label, row)| by_label.get(label).copied().ok_or(Error::MissingPrior { row }))
        .collect::<Result<_>>()?;
    if logs.iter().all(|log| log.is_infinite()) {
        return Err(Error::ZeroPriors);
    }
    Ok(normalised(logs))
}

fn normalised(logs: Vec<f64>) -> Vec<f64> {
    let total = log_sum_exp(logs.iter().copied());
    logs.into_iter().map(|log| log - total).collect()
}
