//! A batch of queries as CSV, in pieces that threads write apart.

use std::ops::Range;

use super::Cells;
use crate::queries::Rows;

/// The values in a piece of made rows: about as many as in a block of a table.
const PIECE_VALUES: usize = 1 << 12;

/// The longest number, with its comma.
const NUMBER_BYTES: usize = 25;

/// Consecutive rows of a batch.
pub(crate) struct Piece<'a> {
    of: Rows<'a>,
    number: usize,
    rows: Range<usize>,
}

impl<'a> Piece<'a> {
    pub(crate) fn all(of: Rows<'a>) -> Vec<Self> {
        let lens: Vec<usize> = match of {
            Rows::Read(slice) => slice.piece_lens().collect(),
            Rows::Made { values, width } => {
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

    /// Each row's own cells, and then the `added` ones that `add` writes for its place in the batch.
    pub(crate) fn to_csv(&self, added: usize, add: impl Fn(usize, &mut Cells)) -> Vec<u8> {
        let own_bytes = match self.of {
            Rows::Read(slice) => slice.piece_size(self.number),
            Rows::Made { width, .. } => self.rows.len() * width * NUMBER_BYTES,
        };
        let mut cells = Cells::with_capacity(own_bytes + self.rows.len() * added * NUMBER_BYTES);
        let mut row = self.rows.start;
        let mut finish_row = |cells: &mut Cells| {
            add(row, cells);
            cells.end_row();
            row += 1;
        };
        match self.of {
            Rows::Read(slice) => slice.for_each_row(self.number, |own| {
                own.for_each(|cell| cells.carry(cell));
                finish_row(&mut cells);
            }),
            Rows::Made { values, width } => {
                for own in values[self.rows.start * width..self.rows.end * width].chunks(width) {
                    cells.numbers(own.iter().copied());
                    finish_row(&mut cells);
                }
            }
        }
        cells.into_bytes()
    }
}
