//! A table's columns, and finding them by name.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::column::Column;
use super::grammar::uncommented;
use crate::columnar::Fields;
use crate::report::{list, quoted};

pub(crate) struct Header {
    /// The file, as the user named it.
    pub(super) file: String,
    pub(super) columns: Vec<Column>,
    /// The schema, if the table is Parquet.
    pub(super) fields: Option<Fields>,
    /// The columns that have each name, in lower case.
    by_name: HashMap<String, Vec<usize>>,
}

impl Header {
    pub(super) fn new(file: String, columns: Vec<Column>) -> Self {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, column) in columns.iter().enumerate() {
            by_name.entry(column.name.to_lowercase()).or_default().push(index);
        }
        Self { file, columns, fields: None, by_name }
    }

    pub(crate) fn file(&self) -> &str {
        &self.file
    }

    pub(crate) fn fields(&self) -> Option<&Fields> {
        self.fields.as_ref()
    }

    /// The index of every column that has a name or a value.
    pub(crate) fn columns(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.columns.len()).filter(|&column| !self.columns[column].is_padding())
    }

    /// A column's position among [`columns`](Self::columns).
    pub(crate) fn position(&self, column: usize) -> usize {
        self.columns().take_while(|&other| other < column).count()
    }

    pub(crate) fn name(&self, column: usize) -> &str {
        &self.columns[column].name
    }

    pub(crate) fn names(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| self.name(column).to_owned()).collect()
    }

    /// The column that a flag means: by its name or, failing that, by its position from 1.
    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        let position = name.trim().parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        match position.and_then(|position| self.columns().nth(position)) {
            Some(column) if !self.has(name) => Ok(column),
            _ => self.named(name),
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.columns_named(name).is_some()
    }

    /// The columns with this name in any letter case. A header in a comment has lost its `#`, which
    /// a flag or a saved model may still have.
    fn columns_named(&self, name: &str) -> Option<&Vec<usize>> {
        let name = name.trim().to_lowercase();
        let bare = Some(uncommented(&name)).filter(|bare| !bare.is_empty());
        self.by_name.get(&name).or_else(|| self.by_name.get(bare?))
    }

    /// The one column with this name or, failing that, with this name in another letter case.
    pub(super) fn named(&self, name: &str) -> Result<usize> {
        let name = name.trim();
        let mut found = self.columns_named(name).cloned().unwrap_or_default();
        if found.iter().any(|&column| self.name(column) == name) {
            found.retain(|&column| self.name(column) == name);
        }
        match found[..] {
            [column] => Ok(column),
            [first, second, ..] => {
                let (first, second, name) = (first + 1, second + 1, quoted(name));
                bail!("{}: columns {first} and {second} are both named {name}", self.file)
            }
            [] => {
                let names = list(self.columns().map(|column| quoted(self.name(column))));
                bail!("{} has no column {}; its columns are {names}", self.file, quoted(name))
            }
        }
    }

    pub(super) fn place(&self, line: usize) -> String {
        format!("{}, {} {line}", self.file, if self.fields.is_some() { "row" } else { "line" })
    }

    pub(super) fn cell_place(&self, line: usize, column: usize) -> String {
        format!("{}, column {}", self.place(line), quoted(self.name(column)))
    }
}
