//! A batch of queries, in pieces that threads format in parallel.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use super::{Cells, Delimited};
use crate::columnar::Leaf;
use crate::queries::Rows;
use crate::table::{Cell, Slice};

/// The values in a piece of generated rows: about as many as in a block of a table.
const PIECE_VALUES: usize = 1 << 12;

/// The cells of the columns that `are_kept`, in pieces of whole rows.
pub(crate) fn csv_pieces(slice: Slice, are_kept: &[bool]) -> Result<Vec<String>> {
    let write = |piece: usize| {
        let mut text = Delimited::new(b',');
        let mut cells = Cells::of_text(&mut text);
        slice.for_each_row(piece, |own| {
            own.zip(are_kept).filter(|(_, is_kept)| **is_kept).for_each(|(it, _)| match it {
                // A row of empty cells would be read back as a blank line.
                Cell::Gap("") | Cell::Text("") => cells.text("NA"),
                cell => cells.carry(cell),
            });
            cells.end_row();
        });
        Ok(str::from_utf8(text.bytes())?.to_owned())
    };
    (0..slice.piece_lens().count()).into_par_iter().map(write).collect()
}

/// Consecutive rows of a batch.
pub(super) struct Piece<'a> {
    of: Rows<'a>,
    number: usize,
    rows: Range<usize>,
}

impl<'a> Piece<'a> {
    pub(super) fn all(of: Rows<'a>) -> Vec<Self> {
        let lens: Vec<usize> = match of {
            Rows::Read(slice) => slice.piece_lens().collect(),
            Rows::Made { values, categories } => {
                let width = categories.len();
                let pieces = values.chunks(PIECE_VALUES.next_multiple_of(width));
                pieces.map(|piece| piece.len() / width).collect()
            }
        };
        let mut end = 0;
        let piece = |(number, len)| {
            end += len;
            Self { of, number, rows: end - len..end }
        };
        lens.into_iter().enumerate().map(piece).collect()
    }

    /// The piece's own columns, and then those that `add` writes. `empty` has a leaf for each
    /// column that does not come from a Parquet file.
    pub(super) fn to_leaves(
        &self,
        mut empty: Vec<Leaf>,
        add: impl Fn(usize, &mut Cells),
    ) -> Vec<Leaf> {
        let mut cells = Cells::of_leaves(&mut empty);
        if let Rows::Read(slice) = self.of
            && let Some(mut leaves) = slice.leaves(self.number)
        {
            for row in self.rows.clone() {
                add(row, &mut cells);
                cells.end_row();
            }
            leaves.append(&mut empty);
            return leaves;
        }
        self.write(&mut cells, add);
        empty
    }

    /// Each row's own cells, and then those that `add` writes for its index in the batch.
    pub(super) fn write(&self, cells: &mut Cells, add: impl Fn(usize, &mut Cells)) {
        let mut row = self.rows.start;
        let mut finish_row = |cells: &mut Cells| {
            add(row, cells);
            cells.end_row();
            row += 1;
        };
        match self.of {
            Rows::Read(slice) => slice.for_each_row(self.number, |own| {
                own.for_each(|cell| cells.carry(cell));
                finish_row(cells);
            }),
            Rows::Made { values, categories } => {
                let width = categories.len();
                for own in values[self.rows.start * width..self.rows.end * width].chunks(width) {
                    cells.point(own, categories);
                    finish_row(cells);
                }
            }
        }
    }
}
