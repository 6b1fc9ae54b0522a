//! Numeric columns that name rows or groups, and so would distort a density.

use crate::report::{self, quoted};
use crate::table::Sheet;

/// The last words of such columns' names, as in `id`, `Row ID` or `true_label`.
const LAST_WORDS: [&str; 6] = ["id", "index", "label", "class", "cluster", "target"];

/// In a shorter table, a measurement may well rise by 1 in every row.
const LEAST_COUNTED_ROWS: usize = 10;

/// Mentions the features that look like identifiers, unless there is nothing else to use.
pub(super) fn note_identifiers(sheet: &Sheet) {
    let names = sheet.feature_names();
    if names.len() == 1 {
        return;
    }
    let values = sheet.points().to_row_major();
    for (feature, name) in names.iter().enumerate() {
        let column = values.iter().skip(feature).step_by(names.len());
        let counts_rows = sheet.len() >= LEAST_COUNTED_ROWS
            && column.clone().zip(column.skip(1)).all(|(above, below)| below - above == 1.0);
        let last_word = name.rsplit(['_', ' ', '.', '-']).next().unwrap_or(name);
        if counts_rows || LAST_WORDS.iter().any(|word| word.eq_ignore_ascii_case(last_word)) {
            report::note(format_args!(
                "column {} is used as a measurement; if it is an ID or a label, leave it out with \
                 --columns",
                quoted(name)
            ));
        }
    }
}
