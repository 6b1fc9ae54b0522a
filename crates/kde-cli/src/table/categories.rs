//! Columns of text, whose cells the libraries see as numbered categories.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;

use super::labels::{meaning, sorted};
use super::number::is_gap_in_text;
use super::{Block, Table};

/// The number that stands for any text that the sample did not have.
pub(super) const UNSEEN: f64 = -1.0;

/// A categorical column's distinct texts, in order. Each one's index is its number.
#[derive(Clone)]
pub(crate) struct Categories(Arc<Names>);

struct Names {
    names: Vec<String>,
    exact: HashMap<String, usize>,
    /// By [`meaning`]. `None` where several names share one.
    loose: HashMap<String, Option<usize>>,
}

impl Categories {
    pub(crate) fn new(names: Vec<String>) -> Self {
        let (exact, mut loose) = (names.iter().cloned().zip(0..).collect(), HashMap::new());
        for (at, name) in names.iter().enumerate() {
            loose.entry(meaning(name)).and_modify(|it| *it = None).or_insert(Some(at));
        }
        Self(Arc::new(Names { names, exact, loose }))
    }

    pub(crate) fn names(&self) -> &[String] {
        &self.0.names
    }

    /// A cell's number, if it is a category of the sample. Another file may write one in another
    /// letter case, as `1.0` for `1`, or behind the apostrophe that guards a formula.
    pub(crate) fn find(&self, cell: &str) -> Option<f64> {
        let Names { exact, loose, .. } = &*self.0;
        let at = exact.get(cell).or_else(|| exact.get(cell.strip_prefix('\'')?)).copied();
        at.or_else(|| *loose.get(&meaning(cell))?).map(|at| at as f64)
    }

    /// A cell's number, which is NaN for a gap.
    pub(crate) fn number(&self, cell: &str) -> f64 {
        if is_gap_in_text(cell) { f64::NAN } else { self.find(cell).unwrap_or(UNSEEN) }
    }

    /// The text of a number. That of NaN is empty.
    pub(crate) fn name(&self, number: f64) -> &str {
        self.names().get(number as usize).filter(|_| number >= 0.0).map_or("", String::as_str)
    }
}

impl Table<'_> {
    /// A loaded column's categories, and the number of its cells that are not gaps.
    pub(super) fn categories(&self, column: usize) -> (Categories, usize) {
        let grammar = self.grammar;
        let of_block = |block: &Block| {
            let (mut names, mut filled, mut rows) = (BTreeSet::new(), 0, block.rows(grammar));
            while rows.advance() {
                let cell = rows.cell(column);
                if is_gap_in_text(cell) {
                    continue;
                }
                filled += 1;
                if !names.contains(cell) {
                    names.insert(cell.to_owned());
                }
            }
            (names, filled)
        };
        let join = |mut all: (BTreeSet<String>, usize), (names, filled)| {
            all.0.extend::<BTreeSet<_>>(names);
            (all.0, all.1 + filled)
        };
        let (names, filled) = self.loaded.par_iter().map(of_block).reduce(Default::default, join);
        (Categories::new(sorted(names.iter())), filled)
    }
}
