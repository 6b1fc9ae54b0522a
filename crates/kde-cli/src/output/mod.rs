//! Results as CSV: the query's columns, then the added ones.

mod cells;
mod destination;

use std::collections::HashSet;
use std::io;

use anyhow::Result;

use crate::inputs::Sheet;
use crate::report::{self, quoted};
use crate::table::DecimalMark;
pub(crate) use cells::Cells;
pub(crate) use destination::Destination;

impl Destination {
    /// Writes a header of the `carried` and `added` names, and then whatever `body` writes.
    pub(crate) fn write_table<'a>(
        &self,
        carried: impl Iterator<Item = &'a str>,
        added: &[impl AsRef<str>],
        body: impl FnOnce(&mut Cells) -> Result<()>,
    ) -> Result<()> {
        let header = header(carried, added);
        self.write(|sink| {
            let mut cells = Cells::new(sink);
            header.iter().try_for_each(|name| cells.text(name))?;
            cells.end_row()?;
            body(&mut cells)?;
            Ok(cells.finish()?)
        })
    }

    /// Writes each row of `queries`, followed by the `added` cells that `add` writes for it.
    pub(crate) fn write_beside(
        &self,
        queries: &Sheet,
        added: &[impl AsRef<str>],
        mut add: impl FnMut(usize, &mut Cells) -> io::Result<()>,
    ) -> Result<()> {
        let Sheet { table, mark, .. } = queries;
        let carried: Vec<usize> = table.columns().collect();
        self.write_table(carried.iter().map(|&column| table.column_name(column)), added, |cells| {
            let mut rows = table.at_header();
            for row in 0..table.len() {
                rows.advance();
                for &column in &carried {
                    let cell = rows.cell(column);
                    let has_commas = *mark == DecimalMark::Comma && table.is_numeric(column);
                    if has_commas && mark.parse(cell).is_some() {
                        cells.text(&cell.replace(',', "."))?;
                    } else {
                        cells.text(cell)?;
                    }
                }
                add(row, cells)?;
                cells.end_row()?;
            }
            Ok(())
        })
    }
}

/// The carried names stay as they are. An added one that is taken gets a prefix.
fn header<'a>(carried: impl Iterator<Item = &'a str>, added: &[impl AsRef<str>]) -> Vec<String> {
    let mut names: Vec<String> = carried.map(str::to_owned).collect();
    let taken: HashSet<String> = names.iter().cloned().collect();
    for wanted in added.iter().map(AsRef::as_ref) {
        let mut name = wanted.to_owned();
        while taken.contains(&name) {
            name.insert_str(0, "kde_");
        }
        if name != wanted {
            let (wanted, name) = (quoted(wanted), quoted(&name));
            report::note(format_args!("the input has a column {wanted}, so the new one is {name}"));
        }
        names.push(name);
    }
    names
}
