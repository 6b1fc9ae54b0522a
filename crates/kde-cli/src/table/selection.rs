//! Choosing which of a table's columns to read, and with which decimal mark.

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::column::Tally;
use super::number::{Content, DecimalMark};
use super::rows::Rows;
use super::{Block, Header, Roles, Table};
use crate::report::{self, list, quoted};

impl Table<'_> {
    /// Every named numeric column that has none of these roles.
    pub(crate) fn numeric_columns(&mut self, roles: &Roles) -> Result<Vec<usize>> {
        let free: Vec<usize> = roles.others(&self.header).collect();
        self.survey_text_columns(&free);
        let Header { file, columns, .. } = &self.header;
        ensure!(columns.iter().any(|it| it.tally.filled > 0), "{file} has no rows to use");
        let mut chosen = Vec::new();
        for index in free {
            let column = &columns[index];
            let left_out =
                |why: &str| report::note(format_args!("{file}: {why}, so it is not used"));
            if column.name.is_empty() {
                left_out(&format!("column {} has no name", index + 1));
            } else if column.tally.is_numeric() {
                chosen.push(self.header.named(&column.name)?);
            } else if column.tally.amounts > 0 {
                left_out(&format!("column {} has more words than numbers", quoted(&column.name)));
            }
        }
        ensure!(
            !chosen.is_empty(),
            "{file} has no numeric column to use among {}: if these are not its columns, pass \
             --delimiter or --header",
            list(self.header.columns().map(|column| quoted(self.header.name(column))))
        );
        Ok(chosen)
    }

    /// Tallies all the rows of the columns that look like text in the head. The others need no
    /// such pass: once they are read as numbers, any word in them is an error.
    fn survey_text_columns(&mut self, among: &[usize]) {
        let (columns, delimiter) = (&mut self.header.columns, self.delimiter);
        let is_text = |&at: &usize| !columns[at].tally.is_numeric();
        let texts: Vec<usize> = among.iter().copied().filter(is_text).collect();
        if texts.is_empty() {
            return;
        }
        let tally_block = |block: &Block| {
            let mut tallies = vec![Tally::default(); texts.len()];
            let mut rows = Rows::new(&block.text, delimiter);
            while rows.advance() {
                tallies.iter_mut().zip(&texts).for_each(|(tally, &at)| tally.count(rows.cell(at)));
            }
            tallies
        };
        let add = |a: Vec<Tally>, b| a.into_iter().zip(b).map(|(a, b)| a.plus(b)).collect();
        let tallies = self.loaded.par_iter().map(tally_block).reduce_with(add);
        for (&at, tally) in texts.iter().zip(tallies.unwrap_or_default()) {
            columns[at].tally = tally;
        }
    }

    /// The columns that stand for these of a sample's table: by name or, with no header, by place.
    pub(super) fn counterparts(&self, sample: &Header, wanted: &[usize]) -> Result<Vec<usize>> {
        let header = &self.header;
        if self.top.is_some() {
            return wanted.iter().map(|&column| header.named(sample.name(column))).collect();
        }
        let all: Vec<usize> = header.columns().collect();
        let found: Vec<usize> = if all.len() == sample.columns().count() {
            wanted.iter().map(|&column| all[sample.position(column)]).collect()
        } else {
            all.into_iter().filter(|&at| header.columns[at].tally.is_numeric()).collect()
        };
        let names = sample.names(wanted);
        ensure!(
            found.len() == names.len(),
            "{} has no header, and its numeric columns do not match {}: add a line of names",
            header.file,
            list(&names)
        );
        let pairs =
            found.iter().zip(&names).map(|(&at, name)| format!("{} as {name}", header.name(at)));
        report::note(format_args!("{}: took {}", header.file, list(pairs)));
        Ok(found)
    }

    /// The decimal mark that these columns show. Where all their marks could as well set off
    /// thousands, the delimiter's usual partner is accepted, and the other is an error.
    pub(super) fn decimal_mark(&self, roles: &Roles) -> Result<DecimalMark> {
        if let Some(mark) = self.dialect.decimal {
            return Ok(mark);
        }
        let tallies = roles.numbers().map(|column| self.header.columns[column].tally);
        let tally = tallies.fold(Tally::default(), Tally::plus);
        let (points, commas) = (tally.sure(DecimalMark::Point), tally.sure(DecimalMark::Comma));
        if commas > points {
            report::note(format_args!("{} is read with decimal commas", self.header.file));
            return Ok(DecimalMark::Comma);
        } else if points > 0 {
            return Ok(DecimalMark::Point);
        }
        let usual = if self.delimiter == b';' { DecimalMark::Comma } else { DecimalMark::Point };
        let doubtful = Content::DecimalOrGrouped(usual.other());
        let mut rows = Rows::new(&self.head.text, self.delimiter);
        while tally.doubtful(usual.other()) > 0 && rows.advance() {
            if let Some(at) = roles.numbers().find(|&at| Content::of(rows.cell(at)) == doubtful) {
                bail!(
                    "{}: {} may have a decimal mark or a thousands separator: pass --decimal {}, \
                     or save the numbers without separators",
                    self.header.cell_place(self.head.line_at(rows.start()), at),
                    quoted(rows.cell(at)),
                    usual.other().name(),
                );
            }
        }
        if usual == DecimalMark::Comma && tally.doubtful(usual) > 0 {
            report::note(format_args!(
                "{} is read with decimal commas; if they set off thousands, save it without them",
                self.header.file
            ));
        }
        Ok(usual)
    }

    /// With no header, one column with decimal commas looks like two of whole numbers. Only a
    /// leading zero, as in `1,05`, makes that the likelier reading.
    pub(super) fn check_split_decimals(&self) -> Result<()> {
        let is_guess = self.dialect.delimiter.is_none() && self.top.is_none();
        let is_split = |line: &str| line.contains(',') && DecimalMark::Comma.parse(line).is_some();
        let mut lines = self.head.text.split(['\r', '\n']).filter(|line| !line.is_empty());
        if !(is_guess && self.delimiter == b',' && lines.clone().all(is_split)) {
            return Ok(());
        }
        let doubt = format!(
            "{} may be one column with decimal commas: pass --delimiter ';' if so, or \
             --delimiter ',' for two columns",
            self.header.file
        );
        ensure!(!lines.any(|line| line.contains(",0") && !line.ends_with(",0")), doubt);
        report::note(doubt);
        Ok(())
    }
}
