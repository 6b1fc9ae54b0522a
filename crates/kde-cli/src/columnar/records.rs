//! Consecutive rows of a Parquet file, and their cells as text.

use csv::StringRecord;

use super::leaf::{Extent, Leaf};
use super::value;

#[derive(Clone, Default)]
pub(crate) struct Records {
    pub(super) leaves: Vec<Leaf>,
    pub(super) len: usize,
}

impl Records {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// About the bytes of memory that they take.
    pub(crate) fn size(&self) -> usize {
        self.leaves.iter().map(Leaf::size).sum()
    }

    /// A cursor before the first row.
    pub(crate) fn cursor(&self) -> RowCursor<'_> {
        let extents = vec![Extent::default(); self.leaves.len()];
        RowCursor { leaves: &self.leaves, extents, cell: String::new() }
    }

    /// The leaves, without the rows at these indices, which are sorted.
    pub(crate) fn without(&self, dropped: &[usize]) -> Vec<Leaf> {
        let keep = |leaf: &Leaf| {
            let (mut extent, mut kept) = (Extent::default(), Vec::new());
            for row in 0..self.len {
                extent = leaf.next(&extent);
                kept.extend(dropped.binary_search(&row).is_err().then(|| extent.clone()));
            }
            leaf.select(&kept)
        };
        self.leaves.iter().map(keep).collect()
    }
}

pub(crate) struct RowCursor<'a> {
    leaves: &'a [Leaf],
    extents: Vec<Extent>,
    cell: String,
}

impl RowCursor<'_> {
    /// Reads the next row, which must exist. A null is an empty cell.
    pub(crate) fn read(&mut self, cells: &mut StringRecord) {
        cells.clear();
        for (leaf, extent) in self.leaves.iter().zip(&mut self.extents) {
            *extent = leaf.next(extent);
            self.cell.clear();
            if leaf.column.max_rep_level() > 0 {
                write_list(leaf, extent, &mut self.cell);
            } else if !extent.values.is_empty() {
                value::write(leaf, extent.values.start, &mut self.cell);
            }
            cells.push_field(&self.cell);
        }
    }
}

/// As in `[1, null, 3]` or `[[1], [], [2, 3]]`. A list that is null looks like an empty one.
fn write_list(leaf: &Leaf, row: &Extent, text: &mut String) {
    let depth = leaf.column.max_rep_level() as usize;
    let mut values = row.values.clone();
    for entry in row.entries.clone() {
        // The repetition level is the number of lists that stay open.
        let closed = depth - leaf.repetitions[entry] as usize;
        if closed < depth {
            text.extend([&"]".repeat(closed), ", "]);
        }
        text.push_str(&"[".repeat(closed));
        if leaf.has_value(entry)
            && let Some(at) = values.next()
        {
            value::write(leaf, at, text);
        } else if leaf.definitions[entry] >= leaf.column.repeated_ancestor_def_level() {
            text.push_str("null");
        }
    }
    text.push_str(&"]".repeat(depth));
}
