//! The rows that a command answers for, a batch at a time.

use std::ops::Range;

use anyhow::Result;
use kde_core::Points;

use crate::columnar::{ColumnType, Fields};
use crate::progress;
use crate::table::{Categories, Sheet, Slice, Stream};

/// The rows in a batch. They are enough for the fast engines to pay off, and few enough that memory
/// use stops growing within the first million rows.
const BATCH_ROWS: usize = 1 << 16;

/// Where there are many columns, a batch is cut short at this many values (32 MiB).
const BATCH_VALUES: usize = 1 << 22;

/// Gives the values of the rows in a range, one row after another. The ranges come in order.
type Maker<'a> = Box<dyn FnMut(Range<usize>) -> Result<Vec<f64>> + 'a>;

pub(crate) enum Queries<'a> {
    Held(&'a Sheet),
    Streamed(Box<Stream>),
    /// Rows that no table holds, such as a grid's nodes.
    Made {
        /// The table whose features they have.
        like: &'a Sheet,
        len: usize,
        make: Maker<'a>,
    },
}

pub(crate) struct Batch<'a> {
    /// The index of its first row among all the queries.
    pub(crate) start: usize,
    pub(crate) points: Points<'a>,
    pub(crate) rows: Rows<'a>,
}

/// The cells of a batch's queries, which the output repeats before the added ones.
#[derive(Clone, Copy)]
pub(crate) enum Rows<'a> {
    Read(Slice<'a>),
    Made { values: &'a [f64], categories: &'a [Option<Categories>] },
}

impl<'a> Queries<'a> {
    /// The rows of `--at` if it was given, and otherwise the sample's own.
    pub(crate) fn at_or_own(at: Option<Stream>, sample: &'a Sheet) -> Self {
        at.map_or(Self::Held(sample), |stream| Self::Streamed(Box::new(stream)))
    }

    pub(crate) fn made(
        like: &'a Sheet,
        len: usize,
        make: impl FnMut(Range<usize>) -> Result<Vec<f64>> + 'a,
    ) -> Self {
        Self::Made { like, len, make: Box::new(make) }
    }

    /// Points whose values are given one row after another.
    pub(crate) fn listed(like: &'a Sheet, values: Vec<f64>) -> Self {
        let width = like.features().len();
        Self::made(like, values.len() / width, move |rows| {
            Ok(values[rows.start * width..rows.end * width].to_vec())
        })
    }

    /// All their columns.
    pub(crate) fn columns(&self) -> Vec<(String, ColumnType)> {
        match self {
            Self::Held(sheet) => sheet.carried(),
            Self::Streamed(stream) => stream.carried(),
            Self::Made { like, .. } => like.feature_columns(),
        }
    }

    /// Their schema, if they come from a Parquet file.
    pub(crate) fn fields(&self) -> Option<&Fields> {
        match self {
            Self::Held(sheet) => sheet.header().fields(),
            Self::Streamed(stream) => stream.header().fields(),
            Self::Made { .. } => None,
        }
    }

    /// Visits them all in order, in batches that leave room for `added` values beside each row.
    pub(crate) fn for_each(
        self,
        added: usize,
        mut visit: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<()> {
        let size = BATCH_VALUES.div_ceil(self.columns().len() + added).min(BATCH_ROWS);
        let mut start = 0;
        let mut visit = |rows: Rows, steps: usize| {
            let points = match rows {
                Rows::Read(slice) => slice.points(),
                Rows::Made { values, categories } => {
                    Points::from_row_major(values, categories.len())?
                }
            };
            visit(&Batch { start, points, rows })?;
            start += points.len();
            progress::advance(steps);
            Ok(())
        };
        let begin = |total: Option<u64>| progress::begin("answering", total);
        match self {
            Self::Held(sheet) => {
                begin(Some(sheet.len() as u64));
                sheet
                    .slices(size)
                    .try_for_each(|slice| visit(Rows::Read(slice), slice.points().len()))
            }
            Self::Streamed(stream) => {
                begin(stream.size);
                stream.for_each(size, |slice| visit(Rows::Read(slice), slice.size()))
            }
            Self::Made { like, len, mut make } => {
                begin(Some(len as u64));
                (0..len).step_by(size).try_for_each(|first| {
                    let count = size.min(len - first);
                    let values = &make(first..first + count)?;
                    visit(Rows::Made { values, categories: like.categories() }, count)
                })
            }
        }
    }
}
