//! Keeping a row out of the bandwidth that it is scored under.
//!
//! A full matrix has about `d^2 / 2` numbers to fit, and stretches toward every row that it sees.
//! Those rows then score higher than new points do, though each is left out of its own sum, and too
//! many new points are flagged. So each fold of rows is scored under a matrix chosen on the others.

use kde_core::{Error, Result};

use crate::{Kde, Rule};

/// Each matrix sees nine tenths of the rows. It fits a little worse for that, which lowers the
/// rows' scores and so errs toward nominal.
const FOLDS: usize = 10;

/// The rows, dealt out in turn. One of weight 0 takes no turn, so it moves no other.
pub(crate) fn of(kde: &Kde) -> [Vec<usize>; FOLDS] {
    let (mut folds, mut turn) = ([const { Vec::new() }; FOLDS], 0);
    for (row, share) in kde.shares().enumerate() {
        folds[turn % FOLDS].push(row);
        turn += usize::from(share > 0.0);
    }
    folds
}

/// The estimate from all rows, with the bandwidth that the rule chooses without these. If the
/// others have no spread to choose from, the bandwidth stays.
pub(crate) fn with_bandwidth_chosen_without(kde: &Kde, rule: Rule, rows: &[usize]) -> Result<Kde> {
    let mut weights = Vec::from_iter(kde.shares());
    rows.iter().for_each(|&row| weights[row] = 0.0);
    match kde.to_builder().bandwidth(rule).weights(weights).fit(kde.points()) {
        Err(Error::NoSpread | Error::ZeroWeights) => Ok(kde.clone()),
        others => kde.to_builder().bandwidth(others?.bandwidth()).fit(kde.points()),
    }
}
