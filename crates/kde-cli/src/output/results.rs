//! The results: a table of the queries' columns, and then the added ones.

use std::collections::HashSet;

use anyhow::Result;
use rayon::prelude::*;

use super::destination::{Destination, despite_closed_pipe};
use super::{Cells, Delimited, MapFormat, Piece, ResultFormat};
use crate::columnar::{ColumnType, Writer};
use crate::queries::{Batch, Queries};
use crate::report::{self, quoted};

/// The pieces that each thread formats while the last ones are being written.
const PIECES_PER_THREAD: usize = 8;

type Column = (String, ColumnType);

pub(crate) struct Results {
    pub(super) destination: Destination,
    pub(super) format: ResultFormat,
    /// Whether another output needs every query, even once nobody reads the results.
    pub(super) outlasts_reader: bool,
}

impl Results {
    /// Writes each query with its `added` cells. For each batch, `answer` does the work and returns
    /// what writes those cells for a row of the batch.
    pub(crate) fn write_beside<Add: Fn(usize, &mut Cells) + Sync>(
        &mut self,
        queries: Queries,
        added: &[(impl AsRef<str>, ColumnType)],
        answer: impl FnMut(&Batch) -> Result<Add>,
    ) -> Result<()> {
        let columns = beside(queries.columns(), added);
        match self.format {
            ResultFormat::Delimited(delimiter) => {
                self.write_text(queries, header(&columns, delimiter), added.len(), answer)
            }
            ResultFormat::Parquet => self.write_parquet(queries, &columns, added.len(), answer),
            ResultFormat::Map(format) => Err(format.refusal()),
        }
    }

    /// Writes a short table that has no queries.
    pub(crate) fn write_table(
        &mut self,
        own: Vec<Column>,
        added: &[(impl AsRef<str>, ColumnType)],
        fill: impl FnOnce(&mut Cells),
    ) -> Result<()> {
        let columns = beside(own, added);
        match self.format {
            ResultFormat::Delimited(delimiter) => {
                let mut text = header(&columns, delimiter);
                fill(&mut Cells::of_text(&mut text));
                self.write(text.bytes())
            }
            ResultFormat::Parquet => {
                let mut writer = Writer::new(None, &columns)?;
                let mut leaves = writer.empty_leaves();
                fill(&mut Cells::of_leaves(&mut leaves));
                self.write(&[writer.add(&[leaves])?, writer.finish()?].concat())
            }
            ResultFormat::Map(format) => Err(format.refusal()),
        }
    }

    /// The format, if the results are to be a map and not a table.
    pub(crate) fn map_format(&self) -> Option<MapFormat> {
        if let ResultFormat::Map(format) = self.format { Some(format) } else { None }
    }

    fn write_text<Add: Fn(usize, &mut Cells) + Sync>(
        &mut self,
        queries: Queries,
        header: Delimited,
        added: usize,
        mut answer: impl FnMut(&Batch) -> Result<Add>,
    ) -> Result<()> {
        // The header waits for the first rows, so that an early error leaves no output at all.
        // The buffers take turns and are kept: fresh ones would pile up in each thread's heap.
        let delimiter = header.delimiter;
        let (mut ready, mut spare) = (vec![header], Vec::new());
        queries.for_each(added, |batch| {
            let add = answer(batch)?;
            let pieces = Piece::all(batch.rows);
            for group in pieces.chunks(PIECES_PER_THREAD * rayon::current_num_threads()) {
                spare.resize_with(group.len().max(spare.len()), || Delimited::new(delimiter));
                let pairs = group.par_iter().zip(&mut spare);
                let format =
                    || pairs.for_each(|(piece, text)| piece.write(&mut Cells::of_text(text), &add));
                rayon::join(|| self.drain(&mut ready), format).0?;
                std::mem::swap(&mut ready, &mut spare);
            }
            self.drain(&mut ready)
        })?;
        self.drain(&mut ready)
    }

    /// Each batch becomes a row group.
    fn write_parquet<Add: Fn(usize, &mut Cells) + Sync>(
        &mut self,
        queries: Queries,
        columns: &[Column],
        added: usize,
        mut answer: impl FnMut(&Batch) -> Result<Add>,
    ) -> Result<()> {
        let copied = if queries.fields().is_some() { columns.len() - added } else { 0 };
        let mut writer = Writer::new(queries.fields(), &columns[copied..])?;
        let empty = writer.empty_leaves();
        queries.for_each(added, |batch| {
            let (add, pieces) = (answer(batch)?, Piece::all(batch.rows));
            let pieces: Vec<_> =
                pieces.par_iter().map(|it| it.to_leaves(empty.clone(), &add)).collect();
            self.write(&writer.add(&pieces)?)
        })?;
        self.write(&writer.finish()?)
    }

    /// Writes the buffers out, and empties them.
    fn drain(&mut self, ready: &mut [Delimited]) -> Result<()> {
        ready.iter_mut().try_for_each(|text| self.write(text.bytes()).map(|()| text.clear()))
    }

    /// Writes bytes that are already in the results' format.
    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let outcome = self.destination.write(bytes);
        if self.outlasts_reader { despite_closed_pipe(outcome) } else { outcome }
    }
}

/// Columns of numbers with these names.
pub(crate) fn numeric(names: impl IntoIterator<Item: ToString>) -> Vec<Column> {
    names.into_iter().map(|name| (name.to_string(), ColumnType::Number)).collect()
}

/// The queries' own names stay as they are. An added one that is taken gets a prefix.
fn beside(mut columns: Vec<Column>, added: &[(impl AsRef<str>, ColumnType)]) -> Vec<Column> {
    let mut taken: HashSet<String> = columns.iter().map(|(name, _)| name.clone()).collect();
    for (wanted, of_type) in added {
        let (wanted, mut name) = (wanted.as_ref(), wanted.as_ref().to_owned());
        while !taken.insert(name.clone()) {
            name.insert_str(0, "kde_");
        }
        if name != wanted {
            let (wanted, name) = (quoted(wanted), quoted(&name));
            report::note(format_args!("the input has a column {wanted}, so the new one is {name}"));
        }
        columns.push((name, *of_type));
    }
    columns
}

fn header(columns: &[Column], delimiter: u8) -> Delimited {
    let mut text = Delimited::new(delimiter);
    columns.iter().for_each(|(name, _)| text.text(name));
    text.end_row();
    text
}
