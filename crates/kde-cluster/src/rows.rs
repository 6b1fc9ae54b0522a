//! The rows that a tree is built on, and the weights of groups of them.

use kde_core::Repair;
use kde_core::data::{Subsample, equal_rows};

use crate::{Kde, Points};

/// The rows whose normalised weight is positive. Unlike `Sample::counted_rows`, this leaves out a
/// row whose weight underflows: the labels of a `clustering/1` record depend on the graph's
/// vertices.
pub(crate) fn counted(kde: &Kde) -> impl Iterator<Item = usize> + Clone {
    kde.shares().enumerate().filter(|&(_, weight)| weight > 0.0).map(|(row, _)| row)
}

/// The fraction of the total weight in each of `count` groups, given each row's group.
pub(crate) fn weights_by(
    kde: &Kde,
    groups: impl Iterator<Item = Option<usize>>,
    count: usize,
) -> Vec<f64> {
    // Relative to the heaviest, equal weights are exactly 1, and their sums are exact.
    let heaviest = kde.data().largest_weight();
    let (mut weights, mut total) = (vec![0.0; count], 0.0);
    for (group, weight) in groups.zip(kde.shares()) {
        total += weight / heaviest;
        group.iter().for_each(|&group| weights[group] += weight / heaviest);
    }
    weights.into_iter().map(|weight| weight / total).collect()
}

/// A way to draw so many rows. It is always [`subsample`], except while a `clustering/1` record
/// is loaded.
pub(crate) type Draw = fn(&Kde, usize) -> Subsample;

pub(crate) fn subsample(kde: &Kde, count: usize) -> Subsample {
    kde.data().subsample(count)
}

/// These rows of a table in increasing order, without any that equals an earlier one.
pub(crate) fn distinct(table: Points, mut rows: Vec<usize>) -> Vec<usize> {
    rows.sort_unstable();
    let sets = equal_rows(&table.select(&rows), &vec![1.0; rows.len()]);
    sets.iter().map(|set| rows[set.first]).collect()
}

/// Whether the bandwidth's rule met more equal rows than rounding explains.
pub(crate) fn are_repeated(kde: &Kde) -> bool {
    kde.bandwidth().repairs().contains(&Repair::RepeatedRows)
}
