//! The centres that kernels are put on. Of a large sample they are fewer than the rows, so that the
//! time grows about as the rows do.
//!
//! In one or two columns, the rows in each cell of a fine grid are merged at their mean, which loses
//! next to nothing. Otherwise the centres are a subsample, whose size grows as the root of the whole.

use kde_core::nalgebra::{DMatrix, DVector};
use kde_core::{Result, parallel};
use rustc_hash::FxHashMap;

use crate::rows::{Positions, Rows};
use crate::weighting::Weighting;

/// By the number of columns: the rows above which they are merged, the cells to a textbook bandwidth,
/// and the further cuts that make the cells finer where rows are dense.
const LEAST_MERGED: [usize; 2] = [8192, 32_768];
const CELLS_PER_BANDWIDTH: [f64; 2] = [4.0, 1.5];
const CUTS: [usize; 2] = [512, 32];

/// A subsample of `n` rows has this many times `sqrt(n)`, and at least `LEAST_KEPT`.
const KEPT_PER_ROOT: f64 = 64.0;
const LEAST_KEPT: usize = 32_768;

/// The held-out rows are cut down to about this many, or an eighth of the centres if that is more.
pub(crate) const HELD_OUT: usize = 8192;

pub(crate) enum Centres {
    /// Each row's cell, and the number of cells.
    Merged(Vec<u32>, usize),
    /// The most rows that are kept.
    Thinned(usize),
}

impl Centres {
    /// `some` are a subsample of the rows, and `bandwidth` is the textbook estimate's.
    pub(crate) fn new(rows: &Rows, some: &Rows, bandwidth: &[f64]) -> Self {
        const PIECE: usize = 1 << 15;
        let at = rows.dimension() - 1;
        let is_mergeable = rows.categories.is_empty() && !rows.weighting.is_chain;
        if !is_mergeable || LEAST_MERGED.get(at).is_none_or(|&least| rows.len() <= least) {
            return Self::Thinned(
                LEAST_KEPT.max((KEPT_PER_ROOT * (rows.len() as f64).sqrt()) as usize),
            );
        }
        let mut keys = vec![[0; 2]; rows.len()];
        for (column, values) in rows.points.as_slice().chunks(rows.len()).enumerate() {
            let cuts = cuts(some.points.column(column).as_slice().to_vec(), CUTS[at]);
            let (middle, per_unit) =
                (cuts[cuts.len() / 2], CELLS_PER_BANDWIDTH[at] / bandwidth[column]);
            parallel::map(
                true,
                keys.chunks_mut(PIECE).zip(values.chunks(PIECE)),
                |(keys, values)| {
                    for (key, &x) in keys.iter_mut().zip(values) {
                        // Both parts rise with `x`, so their sum changes wherever either does. Far out, where
                        // they would lose their digits, each value has a cell of its own.
                        let steps =
                            (x - middle) * per_unit + cuts.partition_point(|&cut| cut <= x) as f64;
                        key[column] =
                            if steps.abs() < 1e15 { (steps + 1e15) as u64 } else { x.to_bits() };
                    }
                },
            );
        }
        let mut cells = FxHashMap::default();
        let cell = |key| {
            let next = cells.len() as u32;
            *cells.entry(key).or_insert(next)
        };
        Self::Merged(keys.into_iter().map(cell).collect(), cells.len())
    }

    /// The centres that stand for these of the rows, and the position of each of all the rows.
    pub(crate) fn of(&self, rows: &Rows, kept: &[usize]) -> Result<(Rows, Positions)> {
        match self {
            Self::Merged(cells, count) => {
                let (mut centres, positions) =
                    firsts(rows, kept, *count, |row| cells[row] as usize);
                let mut shifts = DMatrix::<f64>::zeros(centres.len(), rows.dimension());
                let mut totals = vec![0.0; centres.len()];
                for (row, position) in positions
                    .iter()
                    .enumerate()
                    .filter_map(|(row, it)| Some((row, (*it)? as usize)))
                {
                    let weight = rows.weighting.weights[row];
                    totals[position] += weight;
                    for column in 0..rows.dimension() {
                        shifts[(position, column)] += weight
                            * (rows.points[(row, column)] - centres.points[(position, column)]);
                    }
                }
                centres.points +=
                    shifts.map_with_location(|position, _, sum| sum / totals[position]);
                Ok((centres, positions))
            }
            Self::Thinned(count) => {
                let (centres, kept) = rows.subsample(kept, *count)?;
                let mut positions = vec![None; rows.len()];
                (0..).zip(kept).for_each(|(position, row)| positions[row] = Some(position));
                Ok((centres, positions))
            }
        }
    }

    /// Rows that stand for these when they are held out. They are never means, which would lie on the
    /// training rows' centres.
    pub(crate) fn held_out(&self, rows: &Rows, kept: &[usize]) -> Result<Rows> {
        Ok(match self {
            Self::Merged(cells, count) => {
                let each = (2 * HELD_OUT).div_ceil(*count);
                firsts(rows, kept, count * each, |row| cells[row] as usize * each + row % each).0
            }
            Self::Thinned(count) => rows.subsample(kept, HELD_OUT.max(count / 8))?.0,
        })
    }
}

/// Quantiles that lie closer together in the tails, where a map may stretch the column.
fn cuts(mut values: Vec<f64>, count: usize) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let level =
        |cut: usize| (std::f64::consts::FRAC_PI_2 * cut as f64 / count as f64).sin().powi(2);
    (0..=count).map(|cut| values[(level(cut) * (values.len() - 1) as f64) as usize]).collect()
}

/// The first of the kept rows in each of so many cells, with the weight of them all.
fn firsts(
    rows: &Rows,
    kept: &[usize],
    cells: usize,
    cell: impl Fn(usize) -> usize,
) -> (Rows, Positions) {
    let (mut of_cells, mut positions) = (vec![None; cells], vec![None; rows.len()]);
    let (all, mut firsts, mut sums) = (&rows.weighting, Vec::new(), Vec::<[f64; 2]>::new());
    for &row in kept {
        let position = *of_cells[cell(row)].get_or_insert_with(|| {
            firsts.push(row);
            sums.push([0.0; 2]);
            firsts.len() as u32 - 1
        });
        sums[position as usize][0] += all.weights[row];
        sums[position as usize][1] += all.squares[row];
        positions[row] = Some(position);
    }
    let [weights, squares] = [0, 1].map(|at| DVector::from_fn(sums.len(), |row, _| sums[row][at]));
    let weighting = Weighting::new(weights, Some(squares), vec![0; firsts.len()], false);
    (rows.select_as(&firsts, weighting), positions)
}
