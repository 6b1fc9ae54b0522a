//! A table that is parsed a few blocks at a time, so that it may have any length.

use anyhow::{Result, ensure};

use super::chunk::{self, Skipped};
use super::{Dialect, Header, Reader, Roles, Schema, Sheet, Slice, Table, Top};
use crate::columnar::ColumnType;
use crate::model::MAGIC;
use crate::source::{Source, check_held_size};

/// The most bytes that are held at a time, even if they make fewer rows than were asked for.
const MOST_BYTES: usize = 16 << 20;

pub(crate) struct Stream {
    schema: Schema,
    blocks: Reader,
    /// The bytes of all the blocks, if that is known.
    pub(crate) size: Option<u64>,
}

impl Stream {
    /// Opens a table to read the counterparts of a sample's `columns`. If it `may_lack_text`, a
    /// categorical column that it does not have is a gap in every row.
    pub(crate) fn open_like(
        mut source: Source,
        dialect: &Dialect,
        sheet: &Sheet,
        columns: &[usize],
        may_lack_text: bool,
    ) -> Result<Self> {
        let sample = sheet.header();
        let is_model = source.starts_with(MAGIC.as_bytes())?;
        ensure!(!is_model, "{} is a saved model, which can only be given as DATA", source.name);
        let size = source.size;
        let table = Table::open(source, dialect, None, |header, _| {
            let has_a_name = columns.iter().any(|&column| header.has(sample.name(column)));
            Ok(has_a_name || Top::of(&header.columns) == Top::Header)
        })?;
        let size = size.filter(|_| table.header.fields.is_none());
        let categories = &sheet.roles().categories;
        let features = table
            .counterparts(sample, columns, |at| may_lack_text && categories.contains_key(&at))?;
        let pairs = features
            .iter()
            .zip(columns)
            .filter_map(|(&at, column)| Some((at, categories.get(column)?.clone())));
        let roles = Roles { categories: pairs.collect(), features, ..Roles::default() };
        let (schema, _, blocks) = table.into_parts(roles)?;
        Ok(Self { schema, blocks, size })
    }

    pub(crate) fn header(&self) -> &Header {
        &self.schema.header
    }

    /// Whether the table has no column for this feature.
    pub(crate) fn lacks(&self, feature: usize) -> bool {
        self.schema.roles.features[feature] >= self.schema.header.columns.len()
    }

    pub(crate) fn carried(&self) -> Vec<(String, ColumnType)> {
        self.schema.carried()
    }

    /// Reads all the rows into memory, for work that needs them together.
    pub(crate) fn into_sheet(mut self) -> Result<Sheet> {
        check_held_size(self.header().file(), self.size.unwrap_or(0))?;
        let blocks = self.blocks.load(self.schema.header.file())?;
        Sheet::parse(self.schema, blocks)
    }

    /// Visits all the rows, in slices of about `rows`.
    pub(crate) fn for_each(
        mut self,
        rows: usize,
        mut visit: impl FnMut(Slice) -> Result<()>,
    ) -> Result<()> {
        let (schema, mut skipped) = (&self.schema, Skipped::default());
        loop {
            let (mut blocks, mut lines, mut bytes) = (Vec::new(), 0, 0);
            while lines < rows
                && bytes < MOST_BYTES
                && let Some(block) = self.blocks.next()?
            {
                (lines, bytes) = (lines + block.lines, bytes + block.size);
                blocks.push(block);
            }
            if blocks.is_empty() {
                skipped.report(&schema.header);
                return Ok(());
            }
            let (chunks, values) = chunk::parse_all(schema, blocks)?;
            skipped.add(schema, &chunks, &values);
            visit(Slice { schema, chunks: &chunks, values: &values })?;
        }
    }
}
