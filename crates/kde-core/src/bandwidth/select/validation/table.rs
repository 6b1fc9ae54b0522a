//! The rows that a cross-validation works on.

use nalgebra::DMatrix;
use rustc_hash::FxHashMap;

use super::super::column::Column;
use super::super::subsample::Subsample;
use super::super::ties::{Rounding, Ties};
use super::super::{map_columns, spread};
use super::fence::Fence;
use crate::Support;

/// Standard values stop here, so that their squares stay finite.
const FARTHEST: f64 = 1e100;

/// Correlated columns tie together more often than independent ones: this many times at 0.97.
const CHANCE: f64 = 4.1;

/// Smoothing over a flag's step would hide the flag from the other columns. It counts as rounded to
/// this part of its step or spread, which only keeps its own width from falling to 0.
const FLAG_STEP: f64 = 0.1;

/// A subsample, with each column centred and divided by its spread.
pub(super) struct Table {
    /// One row of the sample in each column of the matrix.
    pub(super) values: DMatrix<f64>,
    /// Each row's relative weight.
    pub(super) shares: Vec<f64>,
    /// The part of it that counts in a covariance.
    pub(super) influences: Vec<f64>,
    pub(super) supports: Vec<Support>,
    /// In the data's units: each column's spread, and the step that it is rounded to, or 0.
    pub(super) spreads: Vec<f64>,
    pub(super) steps: Vec<f64>,
    /// Whether copies of a row were made one.
    pub(super) has_merged: bool,
    /// How many times more informative the whole sample is.
    pub(super) shortfall: f64,
}

impl Table {
    /// `None` if all of its rows are the same.
    pub(super) fn new(columns: &[Column], rows: usize) -> Option<Self> {
        let subsample = Subsample::new(columns[0].sample, rows);
        let size = subsample.effective_size();
        let surveyed = map_columns(columns, |column| {
            let sorted = column.sorted(&subsample);
            let fence = Fence::new(&sorted, size);
            let spread = match fence.deviation(&sorted) {
                _ if spread::coincide(sorted[0].0, sorted[sorted.len() - 1].0) => {
                    column.deviation()
                }
                0.0 => column.deviation(),
                deviation => deviation,
            };
            (fence, spread, Ties::new(&sorted).rounding())
        });
        let standard = |at: usize, value: f64| {
            let (fence, spread, _) = &surveyed[at];
            ((value - fence.middle) / spread).clamp(-FARTHEST, FARTHEST) + 0.0
        };
        let cells = |row: usize| columns.iter().map(move |column| column.value(row)).enumerate();

        let values =
            subsample.iter().flat_map(|(row, _)| cells(row).map(|(at, x)| standard(at, x)));
        let values = DMatrix::from_iterator(columns.len(), subsample.iter().len(), values);
        let groups = groups(&values, &subsample);
        if groups.len() < 2 {
            return None;
        }
        // Ties that rounding explains are information, and the floors keep them from doing harm.
        let tied: f64 = groups.iter().map(|group| group.tied_pairs).sum();
        let explained: f64 = surveyed.iter().map(|(.., rounding)| rounding.tied_pairs()).product();
        let has_merged = tied > CHANCE * explained;

        let rows = Vec::from_iter(subsample.iter());
        let (kept, shares): (Vec<usize>, Vec<f64>) = if has_merged {
            groups.iter().map(|group| (group.first, group.share / group.rows as f64)).unzip()
        } else {
            rows.iter().map(|&(_, share)| share).enumerate().unzip()
        };
        let influence = |&at: &usize| {
            cells(rows[at].0).map(|(at, value)| surveyed[at].0.influence(value)).fold(1.0, f64::min)
        };
        // More rows bring new ones at about the rate at which these are seen only once.
        let lone = groups.iter().filter(|group| group.rows == 1).count();
        let novelty = if has_merged { lone as f64 / groups.len() as f64 } else { 1.0 };
        let supports = columns
            .iter()
            .enumerate()
            .map(|(at, column)| standard_support(column.support, |end| standard(at, end)));
        let step = |&(_, spread, rounding): &(Fence, f64, Rounding)| {
            let is_flag = rounding.is_coarse && columns.len() > 1;
            if is_flag { FLAG_STEP * rounding.step.min(spread) } else { rounding.step }
        };
        Some(Self {
            values: if has_merged { values.select_columns(&kept) } else { values },
            shares,
            influences: kept.iter().map(influence).collect(),
            supports: supports.collect(),
            spreads: surveyed.iter().map(|&(_, spread, _)| spread).collect(),
            steps: surveyed.iter().map(step).collect(),
            has_merged,
            shortfall: 1.0 + novelty * (columns[0].sample.effective_size() / size - 1.0),
        })
    }

    /// A column's step, in its spreads.
    pub(super) fn step(&self, column: usize) -> f64 {
        self.steps[column] / self.spreads[column]
    }
}

fn standard_support(support: Support, standard: impl Fn(f64) -> f64) -> Support {
    let end = |end: f64| if end.is_finite() { standard(end) } else { end };
    match support {
        Support::Unbounded => support,
        Support::Bounded { low, high } => Support::Bounded { low: end(low), high: end(high) },
        Support::Periodic { start, end: next } => {
            Support::Periodic { start: end(start), end: end(next) }
        }
    }
}

/// Equal rows.
struct Group {
    first: usize,
    rows: usize,
    share: f64,
    /// The weight of its pairs of different rows.
    tied_pairs: f64,
}

/// In the order of their first rows, which no change of units alters.
fn groups(values: &DMatrix<f64>, subsample: &Subsample) -> Vec<Group> {
    let bits = Vec::from_iter(values.iter().map(|value| value.to_bits()));
    let mut places = FxHashMap::with_capacity_and_hasher(values.ncols(), Default::default());
    let mut groups = Vec::with_capacity(values.ncols());
    for (first, (row, (_, share))) in bits.chunks(values.nrows()).zip(subsample.iter()).enumerate()
    {
        let place = *places.entry(row).or_insert(groups.len());
        match groups.get_mut(place) {
            None => groups.push(Group { first, rows: 1, share, tied_pairs: 0.0 }),
            Some(group) => {
                group.tied_pairs += 2.0 * share * group.share;
                group.rows += 1;
                group.share += share;
            }
        }
    }
    groups
}
