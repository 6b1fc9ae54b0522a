//! One column of the sample, as values on a line.

use std::ops::Range;

use super::circle;
use crate::Support;
use crate::data::Sample;
use crate::data::spread::{self, Entry};
use crate::data::subsample::{PILOT_ROWS, Subsample};

/// Rows are copied out this many at a time, so that loops over them are simple enough for vectors.
pub(super) const BLOCK: usize = 256;

/// A column with at least two distinct values among the rows of positive weight. A periodic one is
/// cut open at a point that its rows decide, so nothing depends on where its period starts.
pub(super) struct Column<'a> {
    pub(super) sample: &'a Sample,
    pub(super) index: usize,
    /// If periodic, it starts at the cut.
    pub(super) support: Support,
}

impl<'a> Column<'a> {
    /// `None` if the column is constant.
    pub(super) fn varying(sample: &'a Sample, index: usize, support: Support) -> Option<Self> {
        let mut column = Self { sample, index, support };
        let (low, high) = sample.range(index);
        let Support::Periodic { start, end } = support else {
            return (!spread::coincide(low, high)).then_some(column);
        };
        let cut = circle::cut(&column.sorted(&sample.subsample(PILOT_ROWS)), support.width());
        column.support = Support::Periodic { start: cut, end: cut + support.width() };
        // Wrapping a value from a few periods away rounds it on the scale of the period's ends.
        let rounding = 8.0 * f64::EPSILON * start.abs().max(end.abs());
        let first = column.entries().next()?.0;
        let varies = column.entries().any(|(value, _)| (value - first).abs() > rounding);
        varies.then_some(column)
    }

    #[inline]
    pub(super) fn value(&self, row: usize) -> f64 {
        self.unwrapped(self.sample.values()[row * self.sample.dimension() + self.index])
    }

    #[inline]
    fn unwrapped(&self, value: f64) -> f64 {
        match self.support {
            Support::Periodic { start, end } if value < start => value + (end - start),
            Support::Periodic { start, end } if value >= end => value - (end - start),
            _ => value,
        }
    }

    /// Visits the values and normalised weights of some rows, a block at a time. Those of weight 0
    /// are among them.
    #[inline]
    pub(super) fn in_blocks(
        &self,
        rows: Range<usize>,
        mut visit: impl FnMut(&mut [f64], &mut [f64]),
    ) {
        let (mut values, mut weights) = ([0.0; BLOCK], [0.0; BLOCK]);
        let dimension = self.sample.dimension();
        for first in rows.clone().step_by(BLOCK) {
            let len = BLOCK.min(rows.end - first);
            let (values, weights) = (&mut values[..len], &mut weights[..len]);
            let cells = &self.sample.values()[first * dimension + self.index..];
            if dimension == 1 {
                values.copy_from_slice(&cells[..len]);
            } else {
                let cells = cells.iter().step_by(dimension);
                values.iter_mut().zip(cells).for_each(|(to, from)| *to = *from);
            }
            if self.support.is_periodic() {
                values.iter_mut().for_each(|value| *value = self.unwrapped(*value));
            }
            self.sample.write_weights(first, weights);
            visit(values, weights);
        }
    }

    /// All rows of positive weight, in order.
    pub(super) fn entries(&self) -> impl Iterator<Item = Entry> + Clone {
        self.sample.counted_rows().map(
            #[inline(always)]
            |row| (self.value(row), self.sample.weight(row)),
        )
    }

    /// The subsample's rows, from the least value up.
    pub(super) fn sorted(&self, subsample: &Subsample) -> Vec<Entry> {
        spread::sorted(subsample.iter().map(|(row, weight)| (self.value(row), weight)).collect())
    }

    /// The standard deviation, in the usual `n - 1` form if the weights are equal.
    pub(super) fn deviation(&self) -> f64 {
        spread::deviation(self.entries(), spread::distinct_pairs(self.sample))
    }
}
