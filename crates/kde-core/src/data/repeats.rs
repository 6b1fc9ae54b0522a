//! Rows that are equal, and whether they are copies or coincidences.
//!
//! Resampling, joins and logging twice make copies of rows. When a row is held out, its copy
//! predicts it perfectly, so cross-validation would shrink the bandwidth to 0. Rounded columns also
//! make equal rows, but by coincidence. New rows will repeat those values too, so such ties are
//! real information and are kept.

use rustc_hash::FxHashMap;

use super::{Sample, Subsample, TIE_MARGIN, Ties, spread};

/// Equal rows are copies if they are this many times as frequent as independent columns would make
/// them. Correlated columns tie together more often than independent ones: about four times as
/// often at a correlation of 0.97, since `1 / sqrt(1 - 0.97^2)` is 4.1.
const MOST_CHANCE_RATIO: f64 = 4.1;

/// A set of equal rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EqualRows {
    /// The position of the first, among the rows that were given.
    pub first: usize,
    /// How many there are.
    pub count: usize,
    /// Their total weight.
    pub weight: f64,
    /// The sum of `w_i w_j` over its pairs of different rows.
    tied_pairs: f64,
}

/// The sets of equal rows, in the order of their first rows. `values` has one row after another,
/// and `weights` one number for each.
pub fn equal_rows(values: &[f64], weights: &[f64]) -> Vec<EqualRows> {
    sets_and_positions(values, weights).0
}

/// How many times rows occur.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Multiplicity {
    /// The median, over the distinct rows.
    pub typical: f64,
    /// The median times the square root of the number of distinct rows. A row that occurs more
    /// often is a common value, or point mass, and not a set of copies.
    pub most_copies: f64,
}

impl Multiplicity {
    /// From the sets that [`equal_rows`] gives.
    pub fn of(sets: &[EqualRows]) -> Self {
        let typical = super::median(&mut Vec::from_iter(sets.iter().map(|set| set.count as f64)));
        Self { typical, most_copies: typical * (sets.len() as f64).sqrt() }
    }
}

/// The sets of equal rows, and the position of each row's set among them.
fn sets_and_positions(values: &[f64], weights: &[f64]) -> (Vec<EqualRows>, Vec<usize>) {
    let bits = Vec::from_iter(values.iter().copied().map(bits));
    let rows = bits.chunks((bits.len() / weights.len().max(1)).max(1));
    let mut known = FxHashMap::with_capacity_and_hasher(weights.len(), Default::default());
    let (mut sets, mut positions) = (Vec::with_capacity(weights.len()), Vec::new());
    for (first, (row, &weight)) in rows.zip(weights).enumerate() {
        positions.push(*known.entry(row).or_insert(sets.len()));
        match sets.get_mut(positions[first]) {
            None => sets.push(EqualRows { first, count: 1, weight, tied_pairs: 0.0 }),
            Some(set) => {
                set.tied_pairs += 2.0 * weight * set.weight;
                set.count += 1;
                set.weight += weight;
            }
        }
    }
    (sets, positions)
}

fn bits(value: f64) -> u64 {
    // Adding 0 turns -0 into 0.
    (value + 0.0).to_bits()
}

/// For each of the sample's rows, which have these values, the first row that it is a copy of.
///
/// Each set of equal rows is judged by itself. It is a coincidence if independent columns would
/// give at least one such row on average. It is a common value, which new rows will have too, if it
/// has as many rows as there are distinct ones, or more than [`Multiplicity::most_copies`]: about
/// 30 among 1000 single rows. Any other is a set of copies.
///
/// If the rows are known to be continuous, so that `may_be_discrete` is false, a small number of
/// distinct rows does not explain ties. A coincidence then also needs some row outside the set to
/// share one of its values, and only `most_copies` makes a value common.
pub(super) fn originals(values: &[f64], sample: &Sample, may_be_discrete: bool) -> Vec<usize> {
    let (rows, width) = (Vec::from_iter(sample.counted_rows()), sample.dimension());
    let values = kde_engine::select_rows(values, width, &rows);
    let (sets, positions) = sets_and_positions(&values, &vec![1.0; rows.len()]);
    let most = if may_be_discrete { sets.len() as f64 - 0.5 } else { f64::INFINITY };
    let common = Multiplicity::of(&sets).most_copies.min(most);
    let is_repeated = |set: &EqualRows| set.count > 1 && set.weight <= common;
    let repeated = Vec::from_iter(sets.iter().filter(|set| is_repeated(set)).map(|set| set.first));

    // The number of rows that each such set would be expected to have, by its first row.
    let mut expected = vec![rows.len() as f64; rows.len()];
    let mut shares_a_value = vec![may_be_discrete; rows.len()];
    for column in (0..width).filter(|_| !repeated.is_empty()) {
        let cell = |row: usize| bits(values[row * width + column]);
        let mut counts = FxHashMap::from_iter(repeated.iter().map(|&row| (cell(row), 0.0)));
        for row in 0..rows.len() {
            counts.entry(cell(row)).and_modify(|count| *count += 1.0);
        }
        for &row in &repeated {
            expected[row] *= counts[&cell(row)] / rows.len() as f64;
            shares_a_value[row] |= counts[&cell(row)] > sets[positions[row]].weight;
        }
    }
    let mut originals = Vec::from_iter(0..sample.len());
    for (&row, set) in rows.iter().zip(positions.into_iter().map(|position| &sets[position])) {
        if is_repeated(set)
            && (expected[set.first] < 1.0 - TIE_MARGIN || !shares_a_value[set.first])
        {
            originals[row] = rows[set.first];
        }
    }
    originals
}

/// Whether two rows are equal far more often than coincidence explains. `chances` has each column's
/// probability of a tie, so their product is that of equal rows under independence.
pub(crate) fn are_copies(sets: &[EqualRows], chances: impl Iterator<Item = f64>) -> bool {
    let tied: f64 = sets.iter().map(|set| set.tied_pairs).sum();
    tied > 0.0 && tied > MOST_CHANCE_RATIO * chances.product::<f64>()
}

impl Subsample {
    /// If the equal rows are copies, makes each set of them one row with their total weight.
    pub fn merge_copies(&mut self, sample: &Sample) {
        let sets = equal_rows(&sample.select(&self.rows), &self.weights);
        let chance = |column: usize| {
            let entries = self.iter().map(|(row, weight)| (sample.row(row)[column], weight));
            Ties::new(&spread::sorted(entries.collect())).chance_of_tie()
        };
        if are_copies(&sets, (0..sample.dimension()).map(chance)) {
            (self.rows, self.weights) =
                sets.iter().map(|set| (self.rows[set.first], set.weight)).unzip();
        }
    }
}
