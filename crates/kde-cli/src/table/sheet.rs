//! A whole table in memory, parsed.

use anyhow::{Context, Result, ensure};
use kde_core::Points;
use rayon::prelude::*;

use super::block::Body;
use super::chunk::{self, Chunk, Skipped};
use super::column::{Column, Tally};
use super::grammar::Grammar;
use super::number::Notation;
use super::schema::Format;
use super::{Block, Categories, Cell, Header, Roles, Schema};
use crate::columnar::{ColumnType, Leaf};
use crate::report::{list, quoted};

pub(crate) struct Sheet {
    pub(super) schema: Schema,
    pub(super) chunks: Vec<Chunk>,
    /// The features, one row after another.
    values: Vec<f64>,
}

/// Consecutive rows of a table. They come in pieces, which threads format in parallel.
#[derive(Clone, Copy)]
pub(crate) struct Slice<'a> {
    pub(super) schema: &'a Schema,
    pub(super) chunks: &'a [Chunk],
    pub(super) values: &'a [f64],
}

impl Sheet {
    pub(super) fn parse(schema: Schema, blocks: Vec<Block>) -> Result<Self> {
        let (chunks, values) = chunk::parse_all(&schema, blocks)?;
        let mut skipped = Skipped::default();
        skipped.add(&schema, &chunks, &values);
        skipped.report(&schema.header);
        Ok(Self { schema, chunks, values })
    }

    /// Reads pieces of CSV as the command writes it, whose columns have these names.
    pub(crate) fn from_pieces(
        file: String,
        names: Vec<String>,
        pieces: Vec<String>,
        roles: Roles,
    ) -> Result<Self> {
        let exist = !roles.features.is_empty() && roles.all().all(|column| column < names.len());
        ensure!(exist, "the model's columns are not among the table's");
        let column = |name| Column { name, tally: Tally::of_carried_column() };
        let header = Header::new(file, names.into_iter().map(column).collect());
        roles.check_distinct(&header)?;
        let format =
            Format { grammar: Grammar::CSV, notation: Notation::PLAIN, top: None, is_saved: true };
        let schema = Schema::new(header, format, roles, false);
        Self::parse(schema, pieces.into_iter().map(|text| Block::new(text, 1, false)).collect())
    }

    /// Keeps only these features, given by their indices among the present ones.
    pub(crate) fn keep_features(&mut self, kept: &[usize]) {
        let features = &mut self.schema.roles.features;
        let rows = self.values.chunks(features.len());
        self.values = rows.flat_map(|row| kept.iter().map(|&at| row[at])).collect();
        *features = kept.iter().map(|&at| features[at]).collect();
        self.schema.categories =
            kept.iter().map(|&at| self.schema.categories[at].clone()).collect();
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len() / self.features().len()
    }

    pub(crate) fn header(&self) -> &Header {
        &self.schema.header
    }

    pub(crate) fn carried(&self) -> Vec<(String, ColumnType)> {
        self.schema.carried()
    }

    pub(crate) fn roles(&self) -> &Roles {
        &self.schema.roles
    }

    pub(crate) fn features(&self) -> &[usize] {
        &self.schema.roles.features
    }

    /// A column's index among the features.
    pub(crate) fn feature_index(&self, column: usize) -> Result<usize> {
        self.features().iter().position(|&feature| feature == column).with_context(|| {
            let (name, used) = (quoted(self.header().name(column)), list(self.feature_names()));
            format!("column {name} is not among the model's: {used}")
        })
    }

    /// The index among the features of the column that a flag names.
    pub(crate) fn find_feature(&self, name: &str) -> Result<usize> {
        self.feature_index(self.header().find(name)?)
    }

    pub(crate) fn feature_names(&self) -> Vec<String> {
        self.header().names(self.features())
    }

    /// Each feature's categories, if it has any.
    pub(crate) fn categories(&self) -> &[Option<Categories>] {
        &self.schema.categories
    }

    /// The indices among the features of those that are not categorical.
    pub(crate) fn numeric_features(&self) -> Vec<usize> {
        (0..self.features().len()).filter(|&at| self.categories()[at].is_none()).collect()
    }

    pub(crate) fn numeric_names(&self) -> Vec<String> {
        let name = |at: usize| self.header().name(self.features()[at]).to_owned();
        self.numeric_features().into_iter().map(name).collect()
    }

    /// The features, as columns of the results.
    pub(crate) fn feature_columns(&self) -> Vec<(String, ColumnType)> {
        let of_type = |it: &Option<_>| it.as_ref().map_or(ColumnType::Number, |_| ColumnType::Text);
        self.feature_names().into_iter().zip(self.categories().iter().map(of_type)).collect()
    }

    pub(crate) fn points(&self) -> Points<'_> {
        self.whole().points()
    }

    pub(crate) fn whole(&self) -> Slice<'_> {
        Slice { schema: &self.schema, chunks: &self.chunks, values: &self.values }
    }

    /// All the rows, in slices that end with the piece that brings them to `rows`.
    pub(crate) fn slices(&self, rows: usize) -> impl Iterator<Item = Slice<'_>> {
        let mut rest = self.whole();
        std::iter::from_fn(move || {
            let (mut count, mut len) = (0, 0);
            while count < rest.chunks.len() && len < rows {
                len += rest.chunks[count].len;
                count += 1;
            }
            let chunks = rest.chunks.split_off(..count)?;
            let values = rest.values.split_off(..len * self.features().len())?;
            (count > 0).then_some(Slice { chunks, values, ..rest })
        })
    }

    /// The values in the column of weights, or of factors.
    pub(crate) fn numbers(&self, column: usize) -> Vec<f64> {
        let read = |chunk: &Chunk| {
            let (mut numbers, notation) =
                (Vec::with_capacity(chunk.len), self.schema.format.notation);
            chunk
                .for_each_row(&self.schema, |row| numbers.extend(notation.parse(row.cell(column))));
            numbers
        };
        self.chunks.par_iter().map(read).collect::<Vec<_>>().concat()
    }

    /// The file, line and column of a cell, for a message.
    pub(crate) fn locate(&self, mut row: usize, column: usize) -> String {
        for chunk in &self.chunks {
            if row < chunk.len {
                let mut starts = Vec::new();
                chunk.for_each_row(&self.schema, |row| starts.push(row.start()));
                return self.header().cell_place(chunk.block.line_at(starts[row]), column);
            }
            row -= chunk.len;
        }
        self.header().file().to_owned()
    }
}

impl<'a> Slice<'a> {
    pub(crate) fn points(&self) -> Points<'a> {
        let width = self.schema.roles.features.len();
        Points::from_row_major(self.values, width).expect("the values make whole rows")
    }

    /// The bytes that the rows took in their table.
    pub(crate) fn size(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.block.size).sum()
    }

    /// The number of rows in each piece.
    pub(crate) fn piece_lens(&self) -> impl Iterator<Item = usize> {
        self.chunks.iter().map(|chunk| chunk.len)
    }

    /// A piece's rows as they are stored, if the table is Parquet.
    pub(crate) fn leaves(&self, piece: usize) -> Option<Vec<Leaf>> {
        let Chunk { block, dropped, .. } = &self.chunks[piece];
        if let Body::Parquet(records) = &block.body { Some(records.without(dropped)) } else { None }
    }

    /// Visits the cells of each row in a piece.
    pub(crate) fn for_each_row(
        &self,
        piece: usize,
        mut visit: impl FnMut(&mut dyn Iterator<Item = Cell<'_>>),
    ) {
        self.chunks[piece].for_each_row(self.schema, |row| visit(&mut self.schema.carry(row)));
    }
}
