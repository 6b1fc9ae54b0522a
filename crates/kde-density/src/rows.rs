//! The rows that a fit works on.

use kde_core::columns::Johnson;
use kde_core::data::{ColumnProfile, Sample, Table, internal_rng};
use kde_core::nalgebra::DMatrix;
use kde_core::rand::RngExt;
use kde_core::rand::seq::index;
use kde_core::{Points, Result, Settings, TableKde};

use crate::copies;
use crate::weighting::{BLOCKS, Weighting};

/// Up to this many rows, they are put in an order that does not depend on the table's.
const MOST_SORTED: usize = 100_000;

/// Weighted rows with no gaps, one in each row of the matrices.
#[derive(Clone)]
pub(crate) struct Rows {
    /// The numeric columns.
    pub(crate) points: DMatrix<f64>,
    /// The index of each categorical column's category.
    pub(crate) categories: DMatrix<usize>,
    pub(crate) weighting: Weighting,
}

/// For each of some rows, the position of the one that stands for it among others, if any does.
pub(crate) type Positions = Vec<Option<u32>>;

impl Rows {
    /// A table's distinct rows as its textbook estimate has filled them, and the position of each.
    ///
    /// Likelihood would put a spike on any value that is repeated. So the copies of a row become one
    /// row, and a rounded value is moved to a random point within its step, as in Nagler (2018).
    pub(crate) fn of_table(
        table: &Table,
        textbook: &TableKde,
        steps: &[f64],
        is_chain: bool,
    ) -> (Self, Positions) {
        let (sample, originals) = (table.sample(), copies::originals(table, steps, is_chain));
        let is_ordered = is_chain || sample.counted_rows().nth(MOST_SORTED).is_some();
        let order = match is_ordered {
            true => Vec::from_iter(sample.counted_rows()),
            false => table.ordered(None).subsample(usize::MAX).rows,
        };
        let (mut positions, mut rows) = (vec![None; sample.len()], Vec::with_capacity(order.len()));
        let mut weights = Vec::with_capacity(order.len());
        for row in order.into_iter().filter(|&row| sample.weight(row).is_normal()) {
            let position = *positions[originals.as_ref().map_or(row, |all| all[row])]
                .get_or_insert_with(|| {
                    rows.push(row);
                    weights.push(0.0);
                    rows.len() as u32 - 1
                });
            weights[position as usize] += sample.weight(row);
            positions[row] = Some(position);
        }

        let (numbers, mut rng) = (textbook.numbers(), internal_rng(0));
        let mut points = Vec::with_capacity(rows.len() * steps.len());
        for (column, (&step, support)) in steps.iter().zip(numbers.supports()).enumerate() {
            let values = rows.iter().map(|&row| numbers.data().row(row)[column]);
            match step {
                0.0 => points.extend(values),
                step => points
                    .extend(values.map(|x| support.fold(x + step * (rng.random::<f64>() - 0.5)))),
            }
        }
        let width = textbook.dimension() - steps.len();
        let index = |at: usize, column| textbook.indexes()[rows[at] * width + column];
        let block = |at: usize| match (is_chain, is_ordered) {
            (true, _) => (at * usize::from(BLOCKS) / rows.len()) as u8,
            (_, true) => rng.random_range(0..BLOCKS),
            _ => (at % usize::from(BLOCKS)) as u8,
        };
        let weighting =
            Weighting::new(weights.into(), None, (0..rows.len()).map(block).collect(), is_chain);
        let points = DMatrix::from_vec(rows.len(), steps.len(), points);
        (
            Self { points, categories: DMatrix::from_fn(rows.len(), width, index), weighting },
            positions,
        )
    }

    pub(crate) fn len(&self) -> usize {
        self.points.nrows()
    }

    /// The number of numeric columns.
    pub(crate) fn dimension(&self) -> usize {
        self.points.ncols()
    }

    /// These rows, under another weighting.
    pub(crate) fn select_as(&self, rows: &[usize], weighting: Weighting) -> Self {
        let (points, categories) =
            (self.points.select_rows(rows), self.categories.select_rows(rows));
        Self { points, categories, weighting }
    }

    /// Up to `count` of these rows that stand for all of them, and which those are.
    pub(crate) fn subsample(&self, rows: &[usize], count: usize) -> Result<(Self, Vec<usize>)> {
        if rows.len() <= count {
            return Ok((self.select_as(rows, self.weighting.select(rows)), rows.to_vec()));
        }
        let Weighting { weights, blocks, is_chain, .. } = &self.weighting;
        if rows.iter().all(|&row| weights[row] == weights[rows[0]]) {
            let kept = index::sample(&mut internal_rng(0), rows.len(), count).into_iter();
            return self.subsample(&Vec::from_iter(kept.map(|at| rows[at])), count);
        }
        // The rows' order is already fixed, so their positions serve to sort them by.
        let positions = Vec::from_iter(rows.iter().map(|&row| row as f64));
        let weights = Vec::from_iter(rows.iter().map(|&row| weights[row]));
        let kept = Sample::new((&positions).into(), Some(&weights.into()))?.subsample(count);
        let rows = Vec::from_iter(kept.rows.into_iter().map(|at| rows[at]));
        let blocks = rows.iter().map(|&row| blocks[row]).collect();
        Ok((
            self.select_as(&rows, Weighting::new(kept.weights.into(), None, blocks, *is_chain)),
            rows,
        ))
    }

    /// Up to `count` rows that stand for all.
    pub(crate) fn some(&self, count: usize) -> Result<Self> {
        Ok(self.subsample(&Vec::from_iter(0..self.len()), count)?.0)
    }

    /// The rows after each column's map, if it has one.
    pub(crate) fn mapped(&self, maps: &[Option<Johnson>]) -> Self {
        let mut rows = self.clone();
        for (mut column, map) in rows.points.column_iter_mut().zip(maps) {
            map.inspect(|map| column.apply(|value| *value = map.apply(*value)));
        }
        rows
    }

    /// The ends of the central 80% of a column's values, whatever their weights.
    pub(crate) fn central_range(&self, column: usize) -> [f64; 2] {
        let mut values = self.points.column(column).as_slice().to_vec();
        let ranks = [self.len() / 10, self.len() - 1 - self.len() / 10];
        ranks.map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
    }

    /// The profile of each numeric column.
    pub(crate) fn profiles(&self) -> Result<Vec<ColumnProfile>> {
        let mut settings = Settings::default();
        settings.weights = Some(self.weighting.weights.as_slice().into());
        let table = settings.check_table(Points::from(&self.points))?;
        Ok(table.profiles().into_iter().flatten().collect())
    }
}
