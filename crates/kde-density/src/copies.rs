//! Which equal rows are copies of one, and so are no more evidence than it is.

use kde_core::data::{Subsample, Table, equal_rows, median};

/// A large table is searched for copies only if two of this many of its rows are equal.
const PROBED_ROWS: usize = 8192;
const LARGE: usize = 100_000;

/// A value that this part of the rows have is a point mass, which new rows will have too, provided that it
/// is also far more frequent than the typical value.
const POINT_MASS: f64 = 0.05;

/// Rounding explains a value's count up to this many times that of the next value, and as many
/// Poisson deviations more.
const RATIO: f64 = 1.5;
const DEVIATIONS: f64 = 3.0;

/// For each row, the first that it is a copy of, or else itself. `None` if there are no copies.
pub(crate) fn originals(table: &Table, steps: &[f64], is_chain: bool) -> Option<Vec<usize>> {
    let sample = table.sample();
    if sample.len() > LARGE && !is_chain {
        let Subsample { rows, weights, .. } = sample.subsample(PROBED_ROWS);
        (equal_rows(&sample.select(&rows), &weights).len() < rows.len()).then_some(())?;
    }
    let mut originals = match table.dimension() {
        1 => of_one_column(table, steps[0]),
        _ => table.originals_if_continuous(),
    };
    // A chain repeats its row whenever the sampler rejects a move.
    for row in (1..sample.len()).filter(|&row| is_chain && sample.row(row) == sample.row(row - 1)) {
        originals[row] = originals[row - 1];
    }
    Some(originals)
}

/// With one column, no other can show that equal values are more than a coincidence. They are copies
/// if they far outnumber the values one rounding step away. That also holds where reported values
/// pile up at round numbers, and such a pile is treated alike.
fn of_one_column(table: &Table, step: f64) -> Vec<usize> {
    let values = table.values();
    let rows = table.sample().counted_rows().map(|row| (values[row], row));
    let mut sorted = Vec::from_iter(rows.filter(|it| !it.0.is_nan()));
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let sets = Vec::from_iter(sorted.chunk_by(|a, b| a.0 == b.0));
    let typical = median(&mut Vec::from_iter(sets.iter().map(|set| set.len() as f64)));
    let point_mass = (POINT_MASS * sorted.len() as f64).max(typical * (sets.len() as f64).sqrt());
    let mut originals = Vec::from_iter(0..values.len());
    for (at, set) in sets.iter().enumerate() {
        let beside = [at.wrapping_sub(1), at + 1].into_iter().filter_map(|at| sets.get(at));
        let beside = beside.filter(|other| (other[0].0 - set[0].0).abs() < 1.5 * step);
        let (count, next) =
            (set.len() as f64, beside.map(|other| other.len()).max().unwrap_or(0) as f64);
        if count > RATIO * next + DEVIATIONS * next.sqrt() && count < point_mass {
            set.iter().for_each(|&(_, row)| originals[row] = set[0].1);
        }
    }
    originals
}
