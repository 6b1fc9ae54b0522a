//! New rows that are recorded as the table's are.

use kde_core::data::Table;
use kde_core::nalgebra::DMatrix;
use kde_core::rand::Rng;
use kde_core::{Result, Support};

use super::Density;

/// What all the values of a numeric column have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recorded {
    pub(super) is_whole: bool,
    pub(super) is_never_negative: bool,
}

impl Recorded {
    pub(crate) fn of_columns(table: &Table) -> Vec<Self> {
        let sample = table.sample();
        let of_column = |column: usize| {
            // A gap holds some other value of its column.
            let mut values = sample.counted_rows().map(|row| sample.row(row)[column]);
            let is_numeric = !table.is_categorical(column);
            Self {
                is_whole: is_numeric && values.all(|x| x == x.trunc()),
                is_never_negative: is_numeric && sample.range(column).0 >= 0.0,
            }
        };
        (0..table.dimension()).map(of_column).collect()
    }

    /// A drawn value as the column would have it. A bound that was given overrules the sign.
    fn record(self, mut value: f64, support: Support) -> f64 {
        let (low, high) = support.ends();
        if self.is_never_negative && low == f64::NEG_INFINITY {
            value = if self.is_whole { value.max(0.0) } else { value.abs().min(high) };
        }
        match support {
            _ if !self.is_whole => value,
            Support::Periodic { .. } if value.round() >= high => low.ceil(),
            // Adding 0 turns -0 into 0.
            _ => value.round().min(high.floor()).max(low.ceil()) + 0.0,
        }
    }
}

impl Density {
    /// Draws `count` new rows, one in each row of the matrix.
    ///
    /// A constant column gets its one value, and a column of whole numbers gets whole numbers, by rounding. One that has no negative value gets
    /// none: a whole number is raised to 0, and any other reflected there. [`Mixture::sample`](crate::Mixture::sample) does none of this, and nor does
    /// a density whose settings asked for the textbook estimate.
    pub fn sample<R: Rng + ?Sized>(&self, count: usize, rng: &mut R) -> Result<DMatrix<f64>> {
        let mut drawn = self.mixture.sample(count, rng)?;
        let columns = drawn.column_iter_mut().zip(self.recorded.iter().flatten());
        for ((mut values, recorded), &support) in columns.zip(self.supports()) {
            values.apply(|value| *value = recorded.record(*value, support));
        }
        let numeric = self.textbook.numeric_columns().into_iter().enumerate();
        for (at, column) in numeric.filter(|_| !self.is_textbook()) {
            let (least, most) = self.textbook.numbers().data().range(at);
            if least == most {
                drawn.column_mut(column).fill(least);
            }
        }
        Ok(drawn)
    }
}
