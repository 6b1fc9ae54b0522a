//! Tables as people save them.
//!
//! A [`Table`] keeps its file's text and splits it again for each pass, so it holds nothing for
//! each cell. Whatever could be read in two ways is an error that names the place and the remedy.

mod column;
mod layout;
mod number;
mod rows;
mod selection;
mod text;
mod values;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::report::{self, quoted};
use column::Column;
use layout::Layout;
pub(crate) use number::DecimalMark;
pub(crate) use rows::Rows;
pub(crate) use text::is_standard_stream;
pub(crate) use values::Labels;

/// First cells that mark a row as a summary of those above.
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

pub(crate) struct Table {
    name: String,
    text: String,
    layout: Layout,
    columns: Vec<Column>,
    /// The columns that have each name, in lower case.
    by_name: HashMap<String, Vec<usize>>,
    len: usize,
}

impl Table {
    pub(crate) fn read(path: &Path, decimal: Option<DecimalMark>) -> Result<Self> {
        let is_piped = is_standard_stream(path);
        let name = if is_piped { "standard input".into() } else { path.display().to_string() };
        let text = text::read(path, &name)?;
        let layout = Layout::detect(&text, decimal).with_context(|| format!("{name} is empty"))?;
        let (columns, by_name) = Default::default();
        let mut table = Self { name, text, layout, columns, by_name, len: 0 };
        if let Some(title) = table.layout.title {
            let header = table.line(table.layout.header);
            let place = table.place(title);
            report::note(format_args!("{place}: skipped a title; the header is line {header}"));
        }
        (table.columns, table.len) = table.survey()?;
        for (index, column) in table.columns.iter().enumerate() {
            table.by_name.entry(column.name.to_lowercase()).or_default().push(index);
        }
        Ok(table)
    }

    /// Checks each row's shape, and counts the rows and what each column holds.
    fn survey(&self) -> Result<(Vec<Column>, usize)> {
        let mut rows = self.at_header();
        self.check_quotes(&rows)?;
        let mut columns: Vec<Column> = rows.cells().map(Column::named).collect();
        let (mut len, mut blanks, mut totals) = (0, 0, Vec::new());
        while rows.advance() {
            self.check_quotes(&rows)?;
            self.check_width(&rows, &columns)?;
            columns.iter_mut().zip(rows.cells()).for_each(|(column, cell)| column.count(cell));
            let first = rows.cell(0).trim_end_matches(':');
            if TOTALS.iter().any(|word| word.eq_ignore_ascii_case(first)) {
                totals.push((len, rows.start()));
            }
            (len, blanks) = (len + 1, blanks + rows.blanks_before());
        }
        if let [(row, start)] = totals[..]
            && row + 1 == len
        {
            let place = self.place(start);
            bail!("{place}: the last row looks like totals: remove it, or rename it if it is data");
        }
        if blanks > 0 {
            report::note(format_args!("{}: blank rows skipped: {blanks}", self.name));
        }
        Ok((columns, len))
    }

    fn check_quotes(&self, row: &Rows) -> Result<()> {
        let place = || self.place(row.start());
        ensure!(!row.has_open_quote(), "{}: a quote opens a cell and does not close it", place());
        Ok(())
    }

    /// Only empty cells may be extra, and only those of unnamed columns may be absent.
    fn check_width(&self, row: &Rows, columns: &[Column]) -> Result<()> {
        let (found, expected) = (row.cells().len(), columns.len());
        let is_long = found > expected && row.cells().skip(expected).any(|cell| !cell.is_empty());
        let is_short = columns.iter().skip(found).any(|column| !column.name.is_empty());
        if !is_long && !is_short {
            return Ok(());
        }
        let hint = match (is_long, expected, self.layout.delimiter) {
            (true, 1, b',') => "; if these are decimal commas, pass --decimal comma",
            (true, _, b',') => "; a cell that holds a comma needs quotes",
            _ => "",
        };
        bail!(
            "{}: the number of cells is {found}, but {expected} in the header (line {}: {}){hint}",
            self.place(row.start()),
            self.line(self.layout.header),
            quoted(&self.text[self.layout.header..self.at_header().end()]),
        )
    }

    /// The file, as the user named it.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The number of rows under the header.
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The index of every column that has a name or a value.
    pub(crate) fn columns(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|&column| !self.columns[column].is_padding())
    }

    pub(crate) fn column_name(&self, column: usize) -> &str {
        &self.columns[column].name
    }

    pub(crate) fn is_numeric(&self, column: usize) -> bool {
        self.columns[column].is_numeric()
    }

    /// A cursor on the header: it advances to the first row.
    pub(crate) fn at_header(&self) -> Rows<'_> {
        let mut rows = Rows::new(&self.text, self.layout.header, self.layout.delimiter);
        rows.advance();
        rows
    }

    /// The file, line and column of a cell, for a message.
    pub(crate) fn locate(&self, row: usize, column: usize) -> String {
        let mut rows = self.at_header();
        for _ in 0..=row {
            rows.advance();
        }
        self.cell_place(&rows, column)
    }

    fn cell_place(&self, row: &Rows, column: usize) -> String {
        format!("{}, column {}", self.place(row.start()), quoted(self.column_name(column)))
    }

    fn place(&self, offset: usize) -> String {
        format!("{}, line {}", self.name, self.line(offset))
    }

    fn line(&self, offset: usize) -> usize {
        text::line_at(self.text.as_bytes(), offset)
    }
}
