//! Choosing a table's columns, by name or by what they hold.

use anyhow::{Result, bail, ensure};

use super::Table;
use super::number::Content;
use crate::report::{self, list, quoted};

impl Table {
    /// The one column with this name or, failing that, with this name in another letter case.
    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        let name = name.trim();
        let mut found = self.by_name.get(&name.to_lowercase()).cloned().unwrap_or_default();
        if found.iter().any(|&column| self.column_name(column) == name) {
            found.retain(|&column| self.column_name(column) == name);
        }
        match found[..] {
            [column] => Ok(column),
            [first, second, ..] => {
                let (first, second, name) = (first + 1, second + 1, quoted(name));
                bail!("{}: columns {first} and {second} are both named {name}", self.name)
            }
            [] => {
                let names = list(self.columns().map(|column| quoted(self.column_name(column))));
                let missing = format!("{} has no column {}", self.name, quoted(name));
                match self.check_header() {
                    Ok(()) => bail!("{missing}; its columns are {names}"),
                    Err(doubt) => Err(doubt.context(missing)),
                }
            }
        }
    }

    /// Every named numeric column but those `taken` for another role.
    pub(crate) fn numeric_columns(&self, taken: &[usize]) -> Result<Vec<usize>> {
        self.check_header()?;
        let mut chosen = Vec::new();
        for index in self.columns().filter(|index| !taken.contains(index)) {
            let column = &self.columns[index];
            let left_out = |why: &str| report::note(format_args!("{}: {why}", self.name));
            if column.name.is_empty() {
                left_out(&format!("column {} has no name, so it is not used", index + 1));
            } else if column.is_numeric() {
                chosen.push(self.find(&column.name)?);
            } else if column.numbers > 0 {
                let name = quoted(&column.name);
                left_out(&format!("column {name} has more words than numbers, so it is not used"));
            }
        }
        ensure!(
            !chosen.is_empty(),
            "{} has no numeric column to use; cells are separated by commas, semicolons, tabs or \
             bars, and numbers have no units",
            self.name
        );
        Ok(chosen)
    }

    /// Refuses a header that may be the first row of data.
    fn check_header(&self) -> Result<()> {
        let mut numeric = self.columns.iter().filter(|column| column.is_numeric());
        if let Some(column) = numeric.find(|column| Content::of(&column.name).is_numeric()) {
            bail!(
                "{}: the table seems to have no header, since {} is a number: add a line of column \
                 names, or if these are names, choose among them with --columns",
                self.place(self.layout.header),
                quoted(&column.name),
            );
        }
        Ok(())
    }

    /// Where a column was chosen by a name that is a number, says that its row is not data.
    pub(crate) fn note_doubtful_header(&self) {
        if self.check_header().is_err() {
            let place = self.place(self.layout.header);
            report::note(format_args!("{place}: took these numbers as column names, not as data"));
        }
    }
}
