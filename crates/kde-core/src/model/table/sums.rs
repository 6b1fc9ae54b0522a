//! The sums of a product of a numeric kernel and [categorical ones](CategoricalKernel).
//!
//! A column whose smoothing is 1 only adds `ln p(c)`. Each of the others goes one of two ways.
//!
//! - **Split.** `K = (1 - e) [c = c_i] + e p(c)` has two terms: a sum over the rows of the query's
//!   category, and one over all rows. That suits any kernel and any number of categories, but each
//!   such column doubles the number of sums.
//! - **One-hot.** Let `2 a(c)` be the [log advantage](CategoricalKernel::log_advantage). Put category
//!   `c` at `sqrt(2 a(c))` bandwidths along an axis of its own. A Gaussian between different
//!   categories is then `exp(-a(c) - a(c_i))`, so `K` is that Gaussian times `e p(c) exp(a(c))` for
//!   the query and `exp(a(c_i))` for the row. All such columns fit in one sum.
//!
//! Every term is positive, so the total keeps the tolerance.

use std::f64::consts::TAU;

use kde_engine::parallel::{self, Cache};
use rustc_hash::FxHashMap;

use super::{TableKde, with_more_columns};
use crate::columns::CategoricalKernel;
use crate::estimate::Call;
use crate::numeric::log_sum_exp;
use crate::{Error, Kde, Kernel, Result, Weights};

/// Up to this many columns are always split, which keeps the sums in few dimensions.
const FEW_COLUMNS: usize = 2;

/// A column with more categories than this is split, if there is room.
const MANY_CATEGORIES: usize = 32;

/// The most columns that are split, and the most one-hot coordinates.
const MOST_SPLIT: usize = 6;
const MOST_COORDINATES: usize = 4096;

/// The categorical columns that go each way, by their positions among the categorical ones.
pub(super) struct Sums {
    split: Vec<usize>,
    one_hot: Vec<usize>,
    /// For each subset of the split columns, the rows that have each combination of categories.
    cells: Vec<Cache<FxHashMap<Vec<usize>, Cell>>>,
}

#[derive(Default)]
struct Cell {
    /// Those of positive weight, in increasing order.
    rows: Vec<usize>,
    /// Their estimate, and the log of the factor that turns its density into their part of a sum.
    estimate: Cache<Result<(Kde, f64)>>,
}

impl TableKde {
    pub(super) fn sums(&self) -> Result<&Sums> {
        self.0.sums.get_or_build(|| Sums::new(self)).as_ref().map_err(Error::clone)
    }

    /// The log sums at points with these mapped numbers and categories, less any rows left out.
    pub(crate) fn log_sums(
        &self,
        numbers: &[f64],
        indexes: &[usize],
        left_out: Option<&[Option<usize>]>,
    ) -> Result<Vec<f64>> {
        let (kde, kernels) = (&self.0.kde, Vec::from_iter(self.kernels()));
        if kernels.is_empty() {
            return Ok(kde.log_sums(Call::at(numbers).leaving_out(left_out)));
        }
        let (sums, queries) = (self.sums()?, Vec::from_iter(indexes.chunks(kernels.len())));
        let mut totals = vec![f64::NEG_INFINITY; queries.len()];
        for (subset, cells) in sums.cells.iter().enumerate() {
            let is_matched = |&(bit, _): &(usize, &usize)| subset >> bit & 1 == 1;
            let matched =
                Vec::from_iter(sums.split.iter().enumerate().filter(is_matched).map(|it| *it.1));
            let cells = cells.get_or_build(|| {
                let rows = kde
                    .data()
                    .counted_rows()
                    .map(|row| (row, &self.0.indexes[row * kernels.len()..]));
                let cell = |(key, rows)| (key, Cell { rows, ..Cell::default() });
                grouped(rows, &matched).into_iter().map(cell).collect()
            });
            let asked = grouped(queries.iter().copied().enumerate(), &matched).into_iter();
            let asked =
                Vec::from_iter(asked.filter_map(|(key, asked)| Some((cells.get(&key)?, asked))));
            let found =
                parallel::map(asked.len() > 1 && queries.len() > 64, &asked, |(cell, asked)| {
                    let point = |&query: &usize| {
                        let own =
                            numbers[query * kde.dimension()..][..kde.dimension()].iter().copied();
                        own.chain(sums.coordinates(&kernels, queries[query]))
                    };
                    let rows = left_out.map(|rows| asked.iter().map(|&query| rows[query]));
                    self.sum_cell(cell, &Vec::from_iter(asked.iter().flat_map(point)), rows)
                });
            for ((_, asked), logs) in asked.iter().zip(found) {
                for (&query, log) in asked.iter().zip(logs?) {
                    let own = left_out.and_then(|rows| rows[query]);
                    let own_weight = own.map_or(0.0, |row| kde.data().weight(row));
                    let factor =
                        |(at, (kernel, &index)): (usize, (&&CategoricalKernel, &usize))| {
                            match matched.contains(&at) {
                                true => (-kernel.smoothing).ln_1p(),
                                false => {
                                    (kernel.smoothing * kernel.frequency(index, own_weight)).ln()
                                }
                            }
                        };
                    let factors: f64 =
                        kernels.iter().zip(queries[query]).enumerate().map(factor).sum();
                    let term = log + factors + sums.half_log_advantage(&kernels, queries[query]);
                    totals[query] = log_sum_exp([totals[query], term]);
                }
            }
        }
        Ok(totals)
    }

    /// A cell's part of the log sums at points that have their one-hot coordinates.
    fn sum_cell(
        &self,
        cell: &Cell,
        points: &[f64],
        left_out: Option<impl Iterator<Item = Option<usize>>>,
    ) -> Result<Vec<f64>> {
        let (kde, log_factor) = cell
            .estimate
            .get_or_build(|| self.fit_cell(&cell.rows))
            .as_ref()
            .map_err(Error::clone)?;
        let position = |row: Option<usize>| cell.rows.binary_search(&row?).ok();
        let positions = left_out.map(|rows| Vec::from_iter(rows.map(position)));
        let logs = kde.log_sums(Call::at(points).leaving_out(positions.as_deref()));
        Ok(logs.into_iter().map(|log| log + log_factor).collect())
    }

    fn fit_cell(&self, rows: &[usize]) -> Result<(Kde, f64)> {
        let (kde, kernels, sums) = (&self.0.kde, Vec::from_iter(self.kernels()), self.sums()?);
        if sums.one_hot.is_empty() && rows.len() == kde.data().len() {
            return Ok((kde.clone(), 0.0));
        }
        let indexes = |row: usize| &self.0.indexes[row * kernels.len()..][..kernels.len()];
        let log_weight = |&row: &usize| {
            kde.data().log_weight(row) + sums.half_log_advantage(&kernels, indexes(row))
        };
        let logs = Vec::from_iter(rows.iter().map(log_weight));
        let more =
            Vec::from_iter(rows.iter().flat_map(|&row| sums.coordinates(&kernels, indexes(row))));
        let widths = vec![1.0; more.len() / rows.len()];
        let log_factor = log_sum_exp(logs.iter().copied()) + widths.len() as f64 * TAU.sqrt().ln();
        Ok((
            with_more_columns(kde, rows, Weights::in_proportion(logs), &more, &widths)?,
            log_factor,
        ))
    }
}

impl Sums {
    fn new(model: &TableKde) -> Result<Self> {
        let (kde, kernels) = (model.numbers(), Vec::from_iter(model.kernels()));
        let size = |at: &usize| kernels[*at].categories().values().len();
        let mut split =
            Vec::from_iter((0..kernels.len()).filter(|&at| kernels[at].smoothing < 1.0));
        split.sort_by_key(|at| std::cmp::Reverse(size(at)));
        // A row's bandwidth factor would stretch the one-hot coordinates too.
        let may_code = *kde.kernel().kernel() == Kernel::Gaussian && kde.factors().is_none();
        let count = match split.len() {
            count if count <= FEW_COLUMNS || !may_code => count,
            _ => split.iter().filter(|at| size(at) > MANY_CATEGORIES).count().min(MOST_SPLIT),
        };
        let one_hot = split.split_off(count);
        if split.len() > MOST_SPLIT || one_hot.iter().map(size).sum::<usize>() > MOST_COORDINATES {
            return Err(Error::TooManyCategorical {
                columns: MOST_SPLIT,
                categories: MOST_COORDINATES,
            });
        }
        Ok(Self {
            cells: (0..1 << split.len()).map(|_| Cache::default()).collect(),
            split,
            one_hot,
        })
    }

    /// The one-hot coordinates of a row with these categories.
    fn coordinates(
        &self,
        kernels: &[&CategoricalKernel],
        indexes: &[usize],
    ) -> impl Iterator<Item = f64> {
        self.one_hot.iter().flat_map(move |&at| {
            let (index, distance) = (indexes[at], kernels[at].log_advantage(indexes[at]).sqrt());
            (0..kernels[at].categories().values().len())
                .map(move |axis| if axis == index { distance } else { 0.0 })
        })
    }

    /// `sum a(c)` over the one-hot columns.
    fn half_log_advantage(&self, kernels: &[&CategoricalKernel], indexes: &[usize]) -> f64 {
        self.one_hot.iter().map(|&at| 0.5 * kernels[at].log_advantage(indexes[at])).sum()
    }
}

/// The rows that have each combination of categories in some columns.
fn grouped<'a>(
    rows: impl Iterator<Item = (usize, &'a [usize])>,
    columns: &[usize],
) -> FxHashMap<Vec<usize>, Vec<usize>> {
    let (mut groups, mut key) = (FxHashMap::<_, Vec<usize>>::default(), Vec::new());
    for (row, indexes) in rows {
        key.clear();
        key.extend(columns.iter().map(|&at| indexes[at]));
        match groups.get_mut(&key) {
            Some(group) => group.push(row),
            None => drop(groups.insert(key.clone(), vec![row])),
        }
    }
    groups
}
