//! Choosing which of a table's columns to read.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::column::Tally;
use super::{Block, Header, Roles, Table};
use crate::report::{self, list, quoted};

/// A column of text is taken for an identifier, and is not used by default, if its distinct values
/// are more than this fraction of its cells.
const MOSTLY_DISTINCT: f64 = 0.8;

/// The columns that the flags name, by their indices.
pub(crate) struct Request {
    /// Those that the model must have.
    pub(crate) named: Vec<usize>,
    /// Whether the model has only those, as under `--columns`.
    pub(crate) is_whole: bool,
    pub(crate) categorical: Vec<usize>,
    pub(crate) excluded: Vec<usize>,
    /// Whether columns of text are used by default.
    pub(crate) uses_text: bool,
}

impl Table<'_> {
    /// Sets the features and their categories, among the columns that have no role yet.
    pub(crate) fn choose_features(&mut self, roles: &mut Roles, request: &Request) -> Result<()> {
        let Request { named, categorical, excluded, .. } = request;
        let is_free = |at: &usize| {
            !request.is_whole
                && !excluded.contains(at)
                && !named.contains(at)
                && !categorical.contains(at)
        };
        let free = Vec::from_iter(roles.others(&self.header).filter(is_free));
        let may_be_numeric =
            |at: &&usize| self.header.fields.as_ref().is_none_or(|it| it.holds_numbers(**at));
        self.tally_text_columns(&Vec::from_iter(
            free.iter().filter(may_be_numeric).chain(named).copied(),
        ));
        let Header { file, columns, .. } = &self.header;
        let has_rows = !self.loaded.is_empty() && columns.iter().any(|it| it.tally.filled > 0);
        ensure!(has_rows, "{file} has no rows to use");

        roles.features = named.clone();
        for &column in categorical {
            let name = quoted(self.header.name(column));
            ensure!(
                !request.is_whole || named.contains(&column),
                "--categorical names column {name}, but --columns does not (for a map file, it defaults to --geo)"
            );
            roles.features.extend((!roles.features.contains(&column)).then_some(column));
        }
        let is_text = |at: &&usize| categorical.contains(at) || columns[**at].tally.is_text();
        roles.categories =
            roles.features.iter().filter(is_text).map(|&at| (at, self.categories(at).0)).collect();
        if !request.is_whole {
            self.add_default_features(roles, &free, request.uses_text)?;
        }
        Ok(())
    }

    /// Adds those of the `free` columns that have a name and are numeric, or text if that is used,
    /// unless they look like identifiers.
    fn add_default_features(
        &self,
        roles: &mut Roles,
        free: &[usize],
        uses_text: bool,
    ) -> Result<()> {
        let (Header { file, columns, .. }, mut numeric) = (&self.header, Vec::new());
        let is_stan = columns.iter().any(|column| column.name == "lp__");
        for &index in free {
            let (column, name) = (&columns[index], quoted(&columns[index].name));
            let left_out =
                |why: &str| report::note(format_args!("{file}: {why}, so it is not used"));
            if column.name.is_empty() {
                // Row names have had a note of their own.
                if index > 0 || !self.top.as_ref().is_some_and(|top| top.has_row_names) {
                    left_out(&format!("column {} has no name", index + 1));
                }
            } else if column.tally.is_numeric() {
                // Stan keeps names that end so for its sampler's diagnostics, beside `lp__`.
                if !(is_stan && column.name.ends_with("__")) {
                    numeric.push(self.header.named(&column.name)?);
                }
            } else if uses_text {
                let (categories, cells) = self.categories(index);
                let count = categories.names().len();
                if count > 0 && count as f64 <= MOSTLY_DISTINCT * cells as f64 {
                    roles.features.push(self.header.named(&column.name)?);
                    roles.categories.insert(index, categories);
                }
            } else if column.tally.amounts > 0 {
                left_out(&format!("column {name} has more words than numbers"));
            }
        }
        let numeric = self.without_identifiers(numeric, !roles.features.is_empty());
        roles.features.extend(numeric);
        roles.features.sort_unstable();
        let hint = match self.header.fields {
            Some(_) => "--columns names a column of text",
            None => {
                "--columns names a column of text; if these are not its columns, pass --delimiter or --header"
            }
        };
        ensure!(
            !roles.features.is_empty(),
            "{file} has no numeric column to use among {}: {hint}",
            list(self.header.columns().map(|column| quoted(self.header.name(column))))
        );
        Ok(())
    }

    /// Tallies all the rows of the columns that look like text in the head. The others need no
    /// such pass: once they are read as numbers, any word in them is an error.
    fn tally_text_columns(&mut self, among: &[usize]) {
        let (columns, grammar) = (&mut self.header.columns, self.grammar);
        let is_text = |&at: &usize| !columns[at].tally.is_numeric();
        let texts: Vec<usize> = among.iter().copied().filter(is_text).collect();
        if texts.is_empty() {
            return;
        }
        let tally_block = |block: &Block| {
            let mut tallies = vec![Tally::default(); texts.len()];
            let mut rows = block.rows(grammar);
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

    /// This table's columns that match the `wanted` ones of a sample: by name or, with no header,
    /// by position. A missing one that it `may_lack` gets an index past the last column.
    pub(super) fn counterparts(
        &self,
        sample: &Header,
        wanted: &[usize],
        may_lack: impl Fn(usize) -> bool,
    ) -> Result<Vec<usize>> {
        let header = &self.header;
        let lacking = |column: usize| {
            let name = quoted(sample.name(column));
            report::note(format_args!(
                "{} has no column {name}, so that is taken as a gap",
                header.file
            ));
            header.columns.len() + column
        };
        if self.has_names() {
            let is_known = wanted.iter().any(|&column| header.has(sample.name(column)));
            let find = |&column: &usize| match sample.name(column) {
                name if is_known && may_lack(column) && !header.has(name) => Ok(lacking(column)),
                name => header.named(name),
            };
            return wanted.iter().map(find).collect();
        }
        let all: Vec<usize> = header.columns().collect();
        let found: Vec<usize> = if all.len() == sample.columns().count() {
            wanted.iter().map(|&column| all[sample.position(column)]).collect()
        } else {
            let mut numeric = all;
            numeric.retain(|&at| header.columns[at].tally.is_numeric());
            let needed = Vec::from_iter(wanted.iter().copied().filter(|&column| !may_lack(column)));
            let place = |column| needed.iter().filter(|&&other| other < column).count();
            let is_match = numeric.len() == needed.len() && !needed.is_empty();
            let find = |&column: &usize| {
                if may_lack(column) { lacking(column) } else { numeric[place(column)] }
            };
            wanted.iter().filter(|_| is_match).map(find).collect()
        };
        let names = sample.names(wanted);
        ensure!(
            found.len() == names.len(),
            "{} has no header, and its numeric columns do not match {}: add a line of names",
            header.file,
            list(&names)
        );
        let pairs = found
            .iter()
            .zip(&names)
            .filter(|it| *it.0 < header.columns.len())
            .map(|(&at, name)| format!("{} as {name}", header.name(at)));
        report::note(format_args!("{}: took {}", header.file, list(pairs)));
        Ok(found)
    }
}
