//! How crowded the rows are, judged from the distances among a fixed few of them.

use crate::engine::Model;

/// Enough pairs to see a part in 10,000, in about 50 microseconds.
const MOST_PROBES: usize = 128;

/// Parts smaller than this many pairs are extrapolated, not counted.
const FEWEST_PAIRS: usize = 16;

pub(in crate::engine) struct Survey {
    /// The squared distances between probes, in bandwidths.
    squares: Vec<f64>,
    /// The largest of the [`FEWEST_PAIRS`] smallest.
    least_counted: f64,
    /// The part of the pairs that coincide.
    ties: f64,
    dimension: f64,
}

impl Survey {
    pub(in crate::engine) fn new(model: &Model) -> Self {
        let count = MOST_PROBES.min(model.sample.len().isqrt().max(8));
        let (rows, probes) = (model.rows(), Vec::from_iter(model.sample.probes(count)));
        let mut squares = Vec::with_capacity(count * count / 2);
        for (at, &a) in probes.iter().enumerate() {
            squares.extend(probes[..at].iter().map(|&b| {
                let axes = rows.high(a).iter().zip(rows.high(b)).zip(rows.scale);
                axes.map(|((a, b), scale)| ((a - b) * scale).powi(2)).sum::<f64>()
            }));
        }
        if squares.is_empty() {
            squares.push(0.0);
        }
        let ties =
            squares.iter().filter(|&&square| square == 0.0).count() as f64 / squares.len() as f64;
        let last = FEWEST_PAIRS.min(squares.len()) - 1;
        let least_counted = *squares.select_nth_unstable_by(last, f64::total_cmp).1;
        Self { squares, least_counted, ties, dimension: model.dimension() as f64 }
    }

    /// The part of the rows within `radius` bandwidths of a typical row.
    pub(super) fn part_within(&self, radius: f64) -> f64 {
        let counted = (radius * radius).max(self.least_counted);
        let pairs = self.squares.iter().filter(|&&square| square <= counted).count();
        let part = pairs as f64 / self.squares.len() as f64;
        (part * (radius * radius / counted).powf(self.dimension / 2.0)).max(self.ties)
    }

    /// About the distance from a typical row to its nearest neighbour among `rows`, in bandwidths.
    pub(super) fn nearest(&self, rows: f64) -> f64 {
        let part = FEWEST_PAIRS as f64 / self.squares.len() as f64;
        self.least_counted.sqrt() * (part * rows).max(1.0).powf(-1.0 / self.dimension)
    }

    /// The part of the rows that are copies of a typical row.
    pub(super) fn ties(&self) -> f64 {
        self.ties
    }
}
