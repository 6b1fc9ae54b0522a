//! The check that a calibration set lies where the training rows do.
//!
//! A set in other units, or one that missed a scaling, scores below every point that will be asked
//! about, so that nothing is ever flagged. Columns are compared one at a time, by their ranges.
//! Densities would not do: in many dimensions, a small drift puts every score below the rows' own.

use kde_core::TableKde;
use kde_core::data::{Sample, difference};

use crate::{Error, Result};

/// The fraction of a column's calibration values that must be outside for the set to be refused.
const ALMOST_ALL: f64 = 0.9;

/// How far beyond the training rows' range a value is still inside, as a fraction of that range.
/// With it, a normal column of 1000 rows may drift by about five standard deviations.
const MARGIN: f64 = 0.1;

/// Fewer rows say too little about a range. Of `m` values that are exchangeable with `n` others,
/// exactly `k` are outside the others' range with probability
/// `(k + 1) C(n + m - k - 2, n - 2) / C(n + m, n)`. With this many rows on each side, a sound
/// column is therefore refused with a probability under 2e-6, even without the margin.
const LEAST_ROWS: usize = 15;

/// Refuses a set of the sample's width if a value is out of bounds, or if almost all values of some
/// column are outside the training rows' range.
pub(crate) fn check(density: &TableKde, set: &Sample) -> Result<()> {
    let (kde, numeric) = (density.numbers(), density.numeric_columns());
    let (supports, width, rows) = (kde.supports(), set.dimension(), set.len());
    // Rows out of bounds would all tie at the lowest score, where they would hide any outlier.
    for row in 0..rows {
        for (&column, support) in numeric.iter().zip(supports) {
            let value = set.row(row)[column];
            if !support.is_periodic() && !support.contains(value) {
                return Err(Error::CalibrationOutOfBounds { row, column, value });
            }
        }
    }
    if rows.min(kde.data().counted_rows().count()) < LEAST_ROWS {
        return Ok(());
    }
    for (at, (&column, support)) in numeric.iter().zip(supports).enumerate() {
        let (low, high) = kde.data().range(at);
        // A constant column has no scale to judge a drift by, and a period has no outside.
        if difference(high, low) == 0.0 || !support.is_linear() {
            continue;
        }
        let margin = MARGIN * (high - low);
        let is_outside = |value: &&f64| !(low - margin..=high + margin).contains(*value);
        let outside = set.values().iter().skip(column).step_by(width).filter(is_outside).count();
        if outside as f64 >= ALMOST_ALL * rows as f64 {
            return Err(Error::CalibrationOutsideSample { column, outside, rows, low, high });
        }
    }
    Ok(())
}
