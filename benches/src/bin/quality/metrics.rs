//! Textbook measures of agreement.

use std::collections::BTreeMap;

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The chance that a positive row scores above a negative one, with a tie as half.
pub(crate) fn area_under_roc(rows: impl Iterator<Item = (f64, bool)>) -> f64 {
    let (positives, mut negatives): (Vec<_>, Vec<_>) = rows.partition(|row| row.1);
    negatives.sort_by(|a, b| a.0.total_cmp(&b.0));
    mean(positives.iter().map(|&(score, _)| {
        let below = negatives.partition_point(|row| row.0 < score);
        let not_above = negatives.partition_point(|row| row.0 <= score);
        (below + not_above) as f64 / (2 * negatives.len()) as f64
    }))
}

/// Of two partitions, given each row's label in both: 1 where they agree, and 0 by chance.
pub(crate) fn adjusted_rand_index(rows: impl Iterator<Item = (i64, i64)> + Clone) -> f64 {
    // The ordered pairs of rows that have the same key.
    let pairs = |key: fn((i64, i64)) -> (i64, i64)| -> f64 {
        let mut counts = BTreeMap::new();
        rows.clone().for_each(|row| *counts.entry(key(row)).or_insert(0.0) += 1.0);
        counts.values().map(|count| count * (count - 1.0)).sum()
    };
    let (first, second) = (pairs(|row| (row.0, 0)), pairs(|row| (0, row.1)));
    let (both, most) = (pairs(|row| row), (first + second) / 2.0);
    let by_chance = first * second / pairs(|_| (0, 0));
    if both == most { 1.0 } else { (both - by_chance) / (most - by_chance) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_area_counts_a_tie_as_half() {
        let rows = [(1.0, false), (2.0, false), (2.0, true), (3.0, true)];
        assert_eq!(area_under_roc(rows.into_iter()), 3.5 / 4.0);
    }

    #[test]
    fn the_rand_index_has_its_known_values() {
        let index = |a: [i64; 4], b: [i64; 4]| adjusted_rand_index(a.into_iter().zip(b));
        assert_eq!(index([0, 0, 1, 1], [5, 5, 2, 2]), 1.0);
        assert_eq!(index([0; 4], [1; 4]), 1.0);
        assert_eq!(index([0, 0, 1, 1], [0; 4]), 0.0);
        assert!((index([0, 0, 1, 1], [0, 1, 0, 1]) + 0.5).abs() < 1e-15);
        assert!((index([0, 0, 1, 1], [0, 0, 1, 2]) - 4.0 / 7.0).abs() < 1e-15);
    }
}
