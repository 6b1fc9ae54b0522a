//! Numeric columns that name rows or groups, and so would distort a density.
//!
//! A column is one only if its name and its values both say so.

use super::Table;
use super::number::{Content, Notation};
use crate::report::{self, quoted};

/// A column of integers is an identifier if its name ends in one of these, as `CustomerID` does.
const LAST_WORDS: [&str; 2] = ["id", "label"];

/// It is also one if this is its whole name. A longer one, such as `uv_index`, may be a measurement.
const NAMES: [&str; 7] = ["class", "cluster", "target", "index", "idx", "rownames", "rowid"];

/// What pandas and readr call a first column that had no name, and pandas and Dask an index in Parquet.
const PLACEHOLDERS: [&str; 4] = ["Unnamed: 0", "...1", "__index_level_0__", "__null_dask_index__"];

/// A column that counts the rows is an identifier if its name has one of these words.
const COUNTING_WORDS: [&str; 8] = ["#", "row", "no", "nr", "num", "number", "obs", "index"];

/// In a shorter table, a measurement may well rise by 1 in every row.
const LEAST_COUNTED_ROWS: usize = 10;

impl Table<'_> {
    /// These columns without the identifiers. All are kept if none would be left, unless the model
    /// `has_others`.
    pub(super) fn without_identifiers(&self, columns: Vec<usize>, has_others: bool) -> Vec<usize> {
        let mut judged = vec![Values::default(); columns.len()];
        let (mut rows, mut count) = (self.head.rows(self.grammar), 0);
        while rows.advance() {
            judged.iter_mut().zip(&columns).for_each(|(it, &at)| it.add(count, rows.cell(at)));
            count += 1;
        }
        let is_identifier =
            |&(&at, values): &(&usize, Values)| values.identify_rows(self.header.name(at));
        let (left_out, kept): (Vec<_>, Vec<_>) =
            columns.iter().zip(judged).partition(is_identifier);
        if kept.is_empty() && !has_others {
            return columns;
        }
        let note = |column: usize, verdict: &str| {
            let (file, name) = (self.header.file(), quoted(self.header.name(column)));
            report::note(format_args!("{file}: column {name} {verdict}"));
        };
        for (&column, _) in left_out {
            note(
                column,
                "looks like an ID or a label, so it is not used unless --columns names it",
            );
        }
        for &(&column, values) in &kept {
            if values.count_rows() && count >= LEAST_COUNTED_ROWS && kept.len() > 1 {
                note(
                    column,
                    "counts the rows; if it is no measurement, leave it out with --exclude",
                );
            }
        }
        kept.into_iter().map(|(&column, _)| column).collect()
    }
}

/// What a column's first rows show.
#[derive(Clone, Copy, Default)]
struct Values {
    has_fraction: bool,
    /// Whether some row does not hold its own number, counted from 0 and from 1.
    miscounts: [bool; 2],
}

impl Values {
    fn add(&mut self, row: usize, cell: &str) {
        if !self.has_fraction {
            let value = Notation::PLAIN.parse(cell);
            let has_comma = || matches!(Content::of(cell), Content::Decimal(_));
            self.has_fraction = value.map_or_else(has_comma, |value| value.fract() != 0.0);
            self.miscounts =
                [0, 1].map(|from| self.miscounts[from] || value != Some((from + row) as f64));
        }
    }

    fn count_rows(self) -> bool {
        self.miscounts.contains(&false)
    }

    fn identify_rows(self, name: &str) -> bool {
        let words = words(name);
        let is_among = |word: &String, known: &[&str]| known.contains(&word.as_str());
        let is_named = words.last().is_some_and(|word| is_among(word, &LAST_WORDS))
            || is_among(&name.to_lowercase(), &NAMES)
            || PLACEHOLDERS.contains(&name);
        (is_named && !self.has_fraction)
            || (self.count_rows() && words.iter().any(|word| is_among(word, &COUNTING_WORDS)))
    }
}

/// A name's words in lower case, without digits. A capital after a small letter starts one.
fn words(name: &str) -> Vec<String> {
    let symbols: Vec<char> = name.chars().collect();
    let is_in_word = |symbol: char| symbol.is_alphabetic() || symbol == '#';
    let runs = symbols.chunk_by(|&before, &after| {
        is_in_word(before) && is_in_word(after) && !(before.is_lowercase() && after.is_uppercase())
    });
    runs.filter(|run| is_in_word(run[0])).map(|run| String::from_iter(run).to_lowercase()).collect()
}
