//! The rows that a search works on: a bounded number from each class, in a random order, with
//! copies merged.

use std::collections::HashMap;

use rand::RngExt;
use rand_pcg::Pcg64;

use crate::training::{Class, Training};

/// Weights under this, beside the class's greatest, are raised to it, so that none underflows.
const LEAST_WEIGHT: f64 = 1e-100;

/// Equal rows are taken for copies if fewer than this many are expected by chance.
const COINCIDENCES: f64 = 0.1;

/// A row of a class.
#[derive(Clone, Copy)]
pub(super) struct Drawn {
    pub(super) row: usize,
    /// Relative to the others of its class.
    pub(super) weight: f64,
}

/// Draws about `most` rows in all. Large classes give way first, and none is cut to under two rows.
pub(super) fn draw(training: &Training, most: usize, rng: &mut Pcg64) -> Vec<Vec<Drawn>> {
    let sizes = Vec::from_iter(training.classes.iter().map(|class| training.size_of(class)));
    let cap = class_cap(sizes.clone(), most).max(2);
    let classes = training.classes.iter().zip(sizes);
    classes.map(|(class, size)| by_priority(class, size, cap, rng)).collect()
}

/// The greatest size to which the classes can be cut for at most `most` rows in all.
fn class_cap(mut sizes: Vec<usize>, mut most: usize) -> usize {
    sizes.sort_unstable();
    for (at, &size) in sizes.iter().enumerate() {
        let equal_part = most / (sizes.len() - at);
        if size > equal_part {
            return equal_part;
        }
        most -= size;
    }
    usize::MAX
}

/// Priority sampling: it keeps the rows of greatest weight over a uniform number, and raises their
/// weights to the first priority left out. Weighted sums over them are unbiased.
fn by_priority(class: &Class, size: usize, count: usize, rng: &mut Pcg64) -> Vec<Drawn> {
    let given = |row: usize| class.weights.as_ref().map_or(1.0, |weights| weights[row]);
    let heaviest = (0..size).map(given).fold(0.0, f64::max);
    let weight = |row| (given(row) / heaviest).max(LEAST_WEIGHT);
    let mut rows =
        Vec::from_iter((0..size).map(|row| (weight(row) / (1.0 - rng.random::<f64>()), row)));
    let descending = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
    let threshold =
        if size > count { rows.select_nth_unstable_by(count, descending).1.0 } else { 0.0 };
    rows.truncate(count);
    rows.sort_by(descending);
    rows.into_iter().map(|(_, row)| Drawn { row, weight: weight(row).max(threshold) }).collect()
}

/// Merges the rows of a class that are copies of one another, as resampling or a join makes them.
/// A copy in another fold would vouch for a held-out row, and the kernel would shrink to nothing.
///
/// Rows that are equal by chance, as in a table of a few small whole numbers, stay apart: new rows
/// will repeat them too. The chance is reckoned as if the columns were independent.
pub(super) fn merge_copies(training: &Training, drawn: &mut [Vec<Drawn>]) {
    // For each row drawn, the position of the first in its class that is equal to it.
    let firsts = training.classes.iter().zip(&*drawn).map(|(class, drawn)| {
        let mut seen = HashMap::new();
        let first = |(at, one): (usize, &Drawn)| {
            let key = Vec::from_iter(training.row_of(class, one.row).iter().map(bits));
            *seen.entry(key).or_insert(at)
        };
        Vec::from_iter(drawn.iter().enumerate().map(first))
    });
    let firsts: Vec<Vec<usize>> = firsts.collect();
    if firsts.iter().all(|firsts| firsts.iter().copied().eq(0..firsts.len())) {
        return;
    }

    let (mut counts, mut distinct) = (vec![HashMap::new(); training.dimension()], 0.0);
    for ((class, drawn), firsts) in training.classes.iter().zip(&*drawn).zip(&firsts) {
        for (_, one) in drawn.iter().enumerate().filter(|&(at, _)| firsts[at] == at) {
            distinct += 1.0;
            for (counts, value) in counts.iter_mut().zip(training.row_of(class, one.row)) {
                *counts.entry(bits(value)).or_insert(0.0) += 1.0;
            }
        }
    }
    for ((class, drawn), firsts) in training.classes.iter().zip(drawn).zip(firsts) {
        for (at, first) in firsts.into_iter().enumerate().filter(|(at, first)| at != first) {
            let values = counts.iter().zip(training.row_of(class, drawn[at].row));
            let chance: f64 =
                values.map(|(counts, value)| counts[&bits(value)] / distinct).product();
            if chance * distinct < COINCIDENCES {
                drawn[first].weight += std::mem::take(&mut drawn[at].weight);
            }
        }
        drawn.retain(|one| one.weight > 0.0);
    }
}

/// Equal for equal numbers, the two zeros included.
fn bits(value: &f64) -> u64 {
    (value + 0.0).to_bits()
}
