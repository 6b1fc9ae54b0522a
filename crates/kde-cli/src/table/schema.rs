//! What to read from each row of a table, and what a valid row is.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};

use super::flaw::Flaw;
use super::grammar::Grammar;
use super::number::{Notation, is_gap_in_numbers};
use super::rows::Rows;
use super::{Categories, Header};
use crate::columnar::ColumnType;
use crate::report::quoted;

/// The columns that a command uses, by their indices in a [`Header`].
#[derive(Default)]
pub(crate) struct Roles {
    /// The coordinates of the points. A categorical one that the table lacks is past its last column.
    pub(crate) features: Vec<usize>,
    /// Those of them that are categorical.
    pub(crate) categories: BTreeMap<usize, Categories>,
    pub(crate) weights: Option<usize>,
    pub(crate) factors: Option<usize>,
    pub(crate) label: Option<usize>,
}

impl Roles {
    pub(crate) fn all(&self) -> impl Iterator<Item = usize> {
        self.features.iter().copied().chain(self.weights).chain(self.factors).chain(self.label)
    }

    /// The columns that have no role.
    pub(crate) fn others(&self, header: &Header) -> impl Iterator<Item = usize> {
        let used: HashSet<usize> = self.all().collect();
        header.columns().filter(move |column| !used.contains(column))
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = usize> {
        self.all()
            .filter(|column| !self.categories.contains_key(column) && Some(*column) != self.label)
    }

    pub(crate) fn check_distinct(&self, header: &Header) -> Result<()> {
        let mut seen = HashSet::new();
        for column in self.all() {
            ensure!(
                seen.insert(column),
                "{}: column {} is asked for twice, or in two roles",
                header.file,
                quoted(header.name(column))
            );
        }
        Ok(())
    }
}

pub(super) struct Format {
    pub(super) grammar: Grammar,
    pub(super) notation: Notation,
    pub(super) top: Option<TopLine>,
    /// Whether the rows are a saved model's, which was fitted to them however they were rounded.
    pub(super) is_saved: bool,
}

/// The header as it was written, for messages.
pub(super) struct TopLine {
    pub(super) line: usize,
    pub(super) text: String,
    /// The line of the row right under it, unless that held units.
    pub(super) next_line: Option<usize>,
    pub(super) has_row_names: bool,
}

/// A cell on its way to the output.
pub(crate) enum Cell<'a> {
    /// With a decimal point, if any mark, and no separators.
    Number(Cow<'a, str>),
    /// A gap in a column of numbers, as it was written.
    Gap(&'a str),
    Text(&'a str),
}

pub(super) struct Schema {
    pub(super) header: Header,
    pub(super) roles: Roles,
    pub(super) format: Format,
    pub(super) drops_bad_rows: bool,
    /// The columns that go to the output, and whether each has been read as numbers.
    carried: Vec<(usize, bool)>,
    /// The others, which must stay empty.
    padding: Vec<usize>,
    /// A row may end after the last named column.
    pub(super) least_width: usize,
    /// Each feature's categories, if it has any.
    pub(super) categories: Vec<Option<Categories>>,
}

impl Schema {
    pub(super) fn new(header: Header, format: Format, roles: Roles, drops_bad_rows: bool) -> Self {
        let (columns, read) = (&header.columns, roles.numbers().collect::<HashSet<_>>());
        let carried = header.columns().map(|column| (column, read.contains(&column))).collect();
        let padding = (0..columns.len()).filter(|&at| columns[at].is_padding()).collect();
        let last_named = columns.iter().rposition(|column| !column.name.is_empty());
        let least_width = last_named.map_or(0, |last| last + 1);
        let categories =
            roles.features.iter().map(|at| roles.categories.get(at).cloned()).collect();
        Self { header, roles, format, drops_bad_rows, carried, padding, least_width, categories }
    }

    /// Checks a row, and writes its features to the start of `values`, as far as there is room.
    pub(super) fn read(&self, row: &Rows, values: &mut [f64]) -> Result<(), Flaw> {
        if row.has_open_quote() {
            return Err(Flaw::OpenQuote);
        }
        let mut spare = self.padding.iter().copied().chain(self.header.columns.len()..row.width());
        if row.width() < self.least_width || spare.any(|column| !row.cell(column).is_empty()) {
            return Err(Flaw::Width);
        }
        let mut slots = values.iter_mut();
        for (&column, categories) in self.roles.features.iter().zip(&self.categories) {
            let value = match categories {
                Some(categories) => categories.number(row.cell(column)),
                None => self.number(row, column).or_else(|flaw| {
                    if is_gap_in_numbers(row.cell(column)) { Ok(f64::NAN) } else { Err(flaw) }
                })?,
            };
            if value.is_nan() && self.drops_bad_rows && column < self.header.columns.len() {
                return Err(Flaw::Gap(column));
            }
            if let Some(slot) = slots.next() {
                *slot = value;
            }
        }
        for column in [self.roles.weights, self.roles.factors].into_iter().flatten() {
            self.number(row, column)?;
        }
        match self.roles.label {
            Some(column) if row.cell(column).chars().all(char::is_whitespace) => {
                Err(Flaw::EmptyLabel(column))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn number(&self, row: &Rows, column: usize) -> Result<f64, Flaw> {
        let (notation, cell) = (self.format.notation, row.cell(column));
        let value = notation.parse(cell).ok_or_else(|| {
            let if_sure = Notation { is_sure: true, ..notation }.parse(cell);
            if_sure.map_or(Flaw::NotANumber(column), |_| Flaw::DoubtfulMark(column))
        })?;
        if notation.rounds_integer(cell, value) && !self.format.is_saved {
            return Err(Flaw::RoundedInteger(column));
        }
        Ok(value)
    }

    /// The columns that go to the output. Only those that have been read are known to hold nothing
    /// but numbers.
    pub(super) fn carried(&self) -> Vec<(String, ColumnType)> {
        let typed = |&(column, is_read): &(usize, bool)| {
            let of_type = if is_read { ColumnType::Number } else { ColumnType::Text };
            (self.header.name(column).to_owned(), of_type)
        };
        self.carried.iter().map(typed).collect()
    }

    /// The cells of a valid row, one for each of the header's [`columns`](Header::columns).
    pub(super) fn carry<'a>(&'a self, row: &'a Rows) -> impl Iterator<Item = Cell<'a>> {
        self.carried.iter().map(|&(column, is_read)| {
            let (notation, cell) = (self.format.notation, row.cell(column));
            if is_read
                && !cell.starts_with(|it: char| it.is_ascii_digit())
                && is_gap_in_numbers(cell)
            {
                return Cell::Gap(cell);
            }
            let is_number = is_read
                || (self.header.columns[column].tally.is_numeric()
                    && !self.roles.categories.contains_key(&column)
                    && notation.parse(cell).is_some());
            let digits = is_number.then(|| notation.to_plain(cell)).flatten();
            // A saved model's rows were written as results are, with their formulas guarded.
            let unguarded =
                cell.strip_prefix('\'').filter(|it| self.format.is_saved && is_formula(it));
            digits.map_or(Cell::Text(unguarded.unwrap_or(cell)), Cell::Number)
        })
    }
}

/// Whether a spreadsheet would run a cell that holds this text.
pub(crate) fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@'])
        && text.len() > 1
        && text.parse::<f64>().is_err()
}
