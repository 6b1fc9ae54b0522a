//! Which character separates the cells, and which row is the header.

use super::number::{Content, DecimalMark};
use super::rows::Rows;

/// The comma is last: a table with any other delimiter may hold commas too, as decimal marks.
const DELIMITERS: [u8; 4] = *b"\t;|,";

/// Enough rows to get past any title, and few enough to cost nothing.
const ROWS_EXAMINED: usize = 50;

pub(super) struct Layout {
    pub(super) delimiter: u8,
    /// The byte at which the header starts.
    pub(super) header: usize,
    /// The byte at which a title above the header starts.
    pub(super) title: Option<usize>,
}

impl Layout {
    /// `None` if every row is blank.
    pub(super) fn detect(text: &str, decimal: Option<DecimalMark>) -> Option<Self> {
        let trials = DELIMITERS.map(|delimiter| Trial::new(text, delimiter));
        let trials = || trials.iter().flatten();
        // A wrong delimiter that occurs in a text column makes the true header look like a title.
        let exact = trials().filter(|trial| trial.is_exact).min_by_key(|trial| trial.header.start);
        // Where none fits, the likeliest one gives the most useful error.
        let likeliest = || trials().max_by_key(|trial| trial.header.width);
        let Trial { delimiter, header, first, .. } =
            *exact.or_else(|| trials().find(|trial| trial.fits)).or_else(likeliest)?;
        let is_one_column_with_commas = header.width == 1 && decimal == Some(DecimalMark::Comma);
        Some(Self {
            delimiter: if is_one_column_with_commas { b';' } else { delimiter },
            header: header.start,
            title: (first != header.start).then_some(first),
        })
    }
}

#[derive(Clone, Copy)]
struct Shape {
    start: usize,
    width: usize,
    filled: usize,
    has_number: bool,
}

/// How the first rows look when split at one delimiter.
struct Trial {
    delimiter: u8,
    first: usize,
    header: Shape,
    /// Whether the header has several names, and most rows have cells for them.
    fits: bool,
    /// Whether, beyond that, every row is as wide as the header.
    is_exact: bool,
}

impl Trial {
    fn new(text: &str, delimiter: u8) -> Option<Self> {
        let mut rows = Rows::new(text, 0, delimiter);
        let mut shapes = Vec::new();
        while shapes.len() < ROWS_EXAMINED && rows.advance() {
            shapes.push(Shape {
                start: rows.start(),
                width: rows.cells().len(),
                filled: rows.cells().filter(|cell| !cell.is_empty()).count(),
                has_number: rows.cells().any(|cell| Content::of(cell).is_numeric()),
            });
        }
        // A title is rows of one word or phrase each, above a row of several.
        let first_unlike_title = shapes.iter().position(|row| row.filled > 1 || row.has_number);
        let at = first_unlike_title.filter(|&at| !shapes[at].has_number).unwrap_or(0);
        let (&header, body) = shapes[at..].split_first()?;
        let fitting = body.iter().filter(|row| row.width >= header.filled).count();
        let fits = header.filled > 1 && 2 * fitting >= body.len().max(1);
        let is_exact = fits && body.iter().all(|row| row.width == header.width);
        Some(Self { delimiter, first: shapes[0].start, header, fits, is_exact })
    }
}
