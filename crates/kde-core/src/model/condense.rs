//! An estimate with fewer centres than rows, as in the weighted Parzen windows of Babich and Camps
//! (1996).
//!
//! The rows are split into cells by tree-structured vector quantisation: the cell with the greatest
//! sum of squares, in bandwidths, is cut at its mean along its widest axis. So cells are small
//! where rows are dense, and an outlier has one of its own. Each cell's weight goes to its mean.

use std::collections::BinaryHeap;
use std::ops::Range;

use crate::data::median;
use crate::{Error, Kde, Points, Result, parallel};

/// Offsets are clipped here, so that their squares stay finite.
const FARTHEST: f64 = 1e100;

/// Merges an estimate's rows into fewer, weighted centres.
///
/// ```
/// let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[0.0, 0.5, 1.0, 9.0])?;
/// let two = kde_core::Condenser::new(&kde).estimate(2)?;
/// assert_eq!((two.data().values(), two.weights()), (&[0.5, 9.0][..], Some(&[0.75, 0.25][..])));
/// # Ok::<(), kde_core::Error>(())
/// ```
pub struct Condenser<'a> {
    kde: &'a Kde,
    origin: Vec<f64>,
    /// Each row's weight and then its offset from the origin, in bandwidths. A cell's rows are
    /// adjacent.
    rows: Vec<f64>,
    cells: Vec<Cell>,
    /// The cells that may be cut, by their sums of squares. Those are not negative, so their bits
    /// sort as they do.
    queue: BinaryHeap<(u64, usize)>,
}

#[derive(Clone)]
struct Cell {
    rows: Range<usize>,
    weight: f64,
    mean: Vec<f64>,
    squares: f64,
    widest: usize,
}

impl<'a> Condenser<'a> {
    /// Starts with all rows in one cell. Any adaptive factors are ignored.
    pub fn new(kde: &'a Kde) -> Self {
        const PIECE: usize = 1 << 14;
        /// The origin is the median of this many rows, so that it is no outlier.
        const PROBES: usize = 64;

        let (sample, width) = (kde.data(), kde.dimension() + 1);
        let middle =
            |at| median(&mut Vec::from_iter(sample.probes(PROBES).map(|row| sample.row(row)[at])));
        let origin = Vec::from_iter((0..kde.dimension()).map(middle));
        let counted = Vec::from_iter(sample.counted_rows());
        let mut rows = vec![0.0; counted.len() * width];
        let pieces = rows.chunks_mut(PIECE * width).zip(counted.chunks(PIECE));
        parallel::map(counted.len() > PIECE, pieces, |(rows, counted)| {
            for (values, &row) in rows.chunks_mut(width).zip(counted) {
                let pairs = sample.row(row).iter().copied().zip(origin.iter().copied());
                values[0] = sample.raised_weight(row);
                kde.bandwidth().metric.write_offset(pairs, &mut values[1..]);
                for x in &mut values[1..] {
                    *x = if x.is_nan() { FARTHEST } else { x.clamp(-FARTHEST, FARTHEST) };
                }
            }
        });
        let mut condenser = Self { kde, origin, rows, cells: Vec::new(), queue: BinaryHeap::new() };
        condenser.cells.push(condenser.cell(0..counted.len()));
        condenser.queue.push((0, 0));
        condenser
    }

    /// The estimate with this many centres, or one for each distinct row if those are fewer. It
    /// goes on from the cells of any earlier call, so it never has fewer centres than that had.
    ///
    /// # Errors
    ///
    /// If the estimate has a [place](crate::Place).
    pub fn estimate(&mut self, centres: usize) -> Result<Kde> {
        if self.kde.place().is_some() {
            return Err(Error::NotForPlaces { what: "merging rows".into() });
        }
        while self.cells.len() < centres
            && let Some((_, at)) = self.queue.pop()
        {
            self.cut(at);
        }
        let kde = self.kde;
        let mut values = Vec::with_capacity(self.cells.len() * kde.dimension());
        for Cell { mean, .. } in &self.cells {
            let mut offset = mean.clone();
            kde.bandwidth().metric.to_data_units(&mut offset);
            let columns = offset.iter().zip(&self.origin).zip(kde.supports());
            values.extend(
                columns.map(|((x, origin), of)| of.fold((x + origin).clamp(f64::MIN, f64::MAX))),
            );
        }
        let mut builder = kde.to_builder();
        builder.settings.adaptive = None;
        let weights = Vec::from_iter(self.cells.iter().map(|cell| cell.weight));
        builder.weights(weights).fit(Points::whole_rows(&values, kde.dimension()))
    }

    fn cut(&mut self, at: usize) {
        let (Cell { rows, mean, widest, .. }, width) =
            (self.cells[at].clone(), self.origin.len() + 1);
        let mut middle = rows.start;
        for row in rows.clone() {
            if self.rows[row * width + 1 + widest] < mean[widest] {
                (0..width).for_each(|at| self.rows.swap(middle * width + at, row * width + at));
                middle += 1;
            }
        }
        if rows.start < middle && middle < rows.end {
            self.cells[at] = self.cell(rows.start..middle);
            self.cells.push(self.cell(middle..rows.end));
            self.queue.extend(
                [at, self.cells.len() - 1].map(|at| (self.cells[at].squares.to_bits(), at)),
            );
        }
    }

    fn cell(&self, rows: Range<usize>) -> Cell {
        let width = self.origin.len() + 1;
        let values = &self.rows[rows.start * width..rows.end * width];
        // Moments about the first row, which is nearer to the others than the origin may be.
        let (mut weight, first) = (0.0, &values[1..width]);
        let [mut sums, mut squares] = [(); 2].map(|()| vec![0.0; width - 1]);
        for row in values.chunks_exact(width) {
            weight += row[0];
            for ((sum, square), (x, first)) in
                sums.iter_mut().zip(&mut squares).zip(row[1..].iter().zip(first))
            {
                *sum += row[0] * (x - first);
                *square += row[0] * (x - first) * (x - first);
            }
        }
        for (square, sum) in squares.iter_mut().zip(&sums) {
            *square = (*square - sum / weight * sum).max(0.0);
        }
        let mean = sums.iter().zip(first).map(|(sum, first)| first + sum / weight).collect();
        let widest = (0..width - 1).max_by(|&a, &b| squares[a].total_cmp(&squares[b])).unwrap_or(0);
        Cell { rows, weight, mean, squares: squares.iter().sum(), widest }
    }
}
