//! Tables as people save them.
//!
//! ```text
//! Source -> blocks of rows -> Table (layout and columns) -> Schema (what to read) -> Sheet
//! ```
//!
//! A [`Table`]'s layout is detected from its first lines, its *head*, by the [`grammar`]. Its blocks
//! are then parsed in parallel: all at once into a [`Sheet`], or a few at a time as a [`Stream`]. A
//! sheet keeps the text and splits it again to write it out, so it stores nothing for each cell.
//! Whatever could be read in two ways is an error that names the place and the flag that settles it.
//! Parquet takes the same path, with its values shown as cells of text.
//!
//! A *number* is a cell that can be parsed as one. An *amount* is a number, or a cell such as `$5`
//! or `5 kg` that a person would read as one. Amounts show which rows are data and which columns
//! are numeric, so that such a cell gets an error and is not taken for text.

mod block;
mod blocks;
mod categories;
mod chunk;
mod column;
mod decimals;
mod decoding;
mod dialect;
mod flaw;
mod footer;
mod grammar;
mod header;
mod identifiers;
mod labels;
mod layout;
mod number;
mod parquet;
mod reader;
mod row_names;
mod rows;
mod schema;
mod selection;
mod sheet;
mod spaces;
mod stream;
mod text;
mod top;
mod units;

use anyhow::{Result, ensure};

use crate::columnar::is_parquet;
use crate::progress;
use crate::source::Source;
use block::Block;
use blocks::Blocks;
pub(crate) use categories::Categories;
pub(crate) use dialect::Dialect;
use dialect::HeaderLine;
use grammar::Grammar;
pub(crate) use header::Header;
pub(crate) use labels::{Label, note_spellings};
pub(crate) use number::check_exact;
use reader::Reader;
pub(crate) use schema::{Cell, Roles, is_formula};
use schema::{Format, Schema, TopLine};
pub(crate) use selection::Request;
pub(crate) use sheet::{Sheet, Slice};
pub(crate) use stream::Stream;
use top::Top;

/// A table whose layout and columns are known, and whose rows are yet to be parsed.
pub(crate) struct Table<'a> {
    dialect: &'a Dialect,
    grammar: Grammar,
    header: Header,
    /// `None` if no line is the header.
    top: Option<TopLine>,
    /// The first rows of data.
    head: Block,
    /// All the rows of data: those that are loaded, and the rest.
    loaded: Vec<Block>,
    rest: Reader,
}

impl<'a> Table<'a> {
    /// Reads a sample's table into memory.
    pub(crate) fn load(source: Source, dialect: &'a Dialect) -> Result<Self> {
        let is_header = |header: &Header, line: usize| {
            let top = Top::of(&header.columns);
            ensure!(top != Top::InDoubt, "{}: {}", header.place(line), top::doubt(header, line));
            Ok(top == Top::Header)
        };
        let mut table = Self::open(source, dialect, dialect.header, is_header)?;
        table.check_split_decimals()?;
        if table.header.fields.is_some() {
            // The file's size says little of its blocks'.
            progress::begin("reading", None);
        }
        table.loaded = table.rest.load(&table.header.file)?;
        Ok(table)
    }

    /// The last two arguments are for [`open_text`](Self::open_text).
    fn open(
        mut source: Source,
        dialect: &'a Dialect,
        given: Option<HeaderLine>,
        is_header: impl FnOnce(&Header, usize) -> Result<bool>,
    ) -> Result<Self> {
        match is_parquet(&mut source)? {
            true => Self::open_parquet(source, dialect),
            false => Self::open_text(source, dialect, given, is_header),
        }
    }

    /// Whether the columns have names of their own.
    fn has_names(&self) -> bool {
        self.top.is_some() || self.header.fields.is_some()
    }

    pub(crate) fn header(&self) -> &Header {
        &self.header
    }

    /// Parses the rows of a table that has been loaded.
    pub(crate) fn parse(self, roles: Roles) -> Result<Sheet> {
        let (schema, blocks, _) = self.into_parts(roles)?;
        Sheet::parse(schema, blocks)
    }

    fn into_parts(self, roles: Roles) -> Result<(Schema, Vec<Block>, Reader)> {
        roles.check_distinct(&self.header)?;
        let notation = self.notation(&roles);
        let format = Format { grammar: self.grammar, notation, top: self.top, is_saved: false };
        let schema = Schema::new(self.header, format, roles, self.dialect.drop_bad_rows);
        Ok((schema, self.loaded, self.rest))
    }
}
