//! Detecting a table's decimal mark.

use anyhow::{Result, ensure};

use super::column::Tally;
use super::grammar::Delimiter;
use super::number::{DecimalMark, Notation};
use super::{Roles, Table};
use crate::report;

impl Table<'_> {
    /// How these columns write their numbers. Where their marks could as well set off thousands,
    /// the decimal mark is a comma between semicolons and a point otherwise, and a cell with the
    /// other mark is an error.
    pub(super) fn notation(&self, roles: &Roles) -> Notation {
        use DecimalMark::{Comma, Point};

        if self.header.fields.is_some() {
            return Notation::PLAIN;
        }
        let allows_spaces = self.header.columns().count() > 1;
        if let Some(mark) = self.dialect.decimal {
            return Notation { mark, is_sure: true, allows_spaces };
        }
        let tallies = roles.numbers().map(|column| self.header.columns[column].tally);
        let tally = tallies.fold(Tally::default(), Tally::plus);
        let mark = match (tally.sure(Point), tally.sure(Comma)) {
            (0, 0) if self.grammar.delimiter.byte() == b';' => Comma,
            (points, commas) if commas > points => Comma,
            _ => Point,
        };
        let is_sure = tally.sure(mark) > 0 && tally.sure(mark.other()) == 0;
        let note = |more: &str| {
            let (file, mark) = (&self.header.file, mark.name());
            report::note(format_args!("{file} is read with decimal {mark}s{more}"));
        };
        if is_sure && tally.doubtful(mark.other()) > 0 {
            note(&format!(", and {}s between thousands", mark.other().name()));
        } else if mark == Comma && tally.sure(Comma) == 0 && tally.doubtful(Comma) > 0 {
            note("; if they set off thousands, pass --decimal point");
        }
        Notation { mark, is_sure, allows_spaces }
    }

    /// With no header, one column with decimal commas looks like two of whole numbers. Only a
    /// leading zero, as in `1,05`, makes that the likelier reading.
    pub(super) fn check_split_decimals(&self) -> Result<()> {
        let is_guess = self.dialect.delimiter.is_none() && !self.has_names();
        if !is_guess || self.grammar.delimiter != Delimiter::COMMA {
            return Ok(());
        }
        let notation = Notation { mark: DecimalMark::Comma, ..Notation::PLAIN };
        let (mut rows, mut has_leading_zero) = (self.head.rows(self.grammar), false);
        while rows.advance() {
            let line = rows.text();
            if !line.contains(',') || notation.parse(line).is_none() {
                return Ok(());
            }
            has_leading_zero |= line.contains(",0") && !line.ends_with(",0");
        }
        let doubt = format!(
            "{} may be one column with decimal commas: pass --delimiter ';' if so, or \
             --delimiter ',' for two columns",
            self.header.file
        );
        ensure!(!has_leading_zero, doubt);
        report::note(doubt);
        Ok(())
    }
}
