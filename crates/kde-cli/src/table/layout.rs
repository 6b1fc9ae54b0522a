//! Detecting the delimiter, and the table's top row, which is the first under any preamble.
//!
//! The first rows are split at each candidate delimiter, and the [`Reading`] with the best [`Score`]
//! is used.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::grammar::{Comments, Delimiter, Grammar, starts_with_hash, uncommented};
use super::number::Content;
use super::rows::{LINE_ENDS, Rows};
use super::units::are_units;

/// The comma is last: a table with any other delimiter may hold commas too, as decimal marks.
const DELIMITERS: [u8; 4] = *b"\t;|,";

/// Enough rows to get past most titles, and few enough to cost nothing. If they do not make a
/// regular table, all of the head is examined.
pub(super) const ROWS_EXAMINED: usize = 64;

pub(super) struct Layout {
    pub(super) grammar: Grammar,
    /// The byte at which the top row starts. That row is the header, if there is one.
    pub(super) top: usize,
    /// Whether the top row is a header in a comment. It then starts after the `#`.
    pub(super) is_comment: bool,
}

impl Layout {
    /// `None` if the text has no rows.
    pub(super) fn detect(text: &str, delimiter: Option<Delimiter>) -> Option<Self> {
        let best = |rows| Reading::best(text, delimiter, true, rows);
        let reading = best(ROWS_EXAMINED).filter(Reading::is_regular).or_else(|| best(usize::MAX));
        reading.as_ref().map(Reading::layout)
    }

    /// The layout of a table that has no header.
    pub(super) fn of_rows(text: &str, delimiter: Option<Delimiter>) -> Option<Self> {
        let grammar = Reading::best(text, delimiter, false, ROWS_EXAMINED)?.grammar();
        Some(Self { grammar, top: first_row_start(text, grammar), is_comment: false })
    }

    /// The layout of a table whose header is the line at `start`. `None` if that is blank.
    pub(super) fn under(text: &str, start: usize, delimiter: Option<Delimiter>) -> Option<Self> {
        let reading = Reading::best(&text[start..], delimiter, false, ROWS_EXAMINED)?;
        let (grammar, first) = (reading.grammar(), &reading.shapes[0]);
        let line = text[start..].split(LINE_ENDS).next()?;
        if !starts_with_hash(line) {
            return (first.start == 0).then_some(Self { grammar, top: start, is_comment: false });
        }
        let names = uncommented(line);
        let skip = grammar.names_in(line, first.widths()).unwrap_or(line.len() - names.len());
        (!names.is_empty()).then_some(Self { grammar, top: start + skip, is_comment: true })
    }
}

/// How one row looks when split at some delimiter.
struct Shape {
    start: usize,
    /// Where the line after it starts.
    end: usize,
    width: usize,
    /// The width without any empty cells at the end.
    filled_width: usize,
    contents: Vec<Content>,
    follows_blank: bool,
    is_quoted: bool,
    /// Whether a space follows a delimiter, as in prose.
    is_spaced: bool,
    /// Whether any cell is an amount, and whether any is a number.
    has_amount: bool,
    has_number: bool,
}

impl Shape {
    /// The numbers of columns that it may have, as empty cells at its end may be padding.
    fn widths(&self) -> RangeInclusive<usize> {
        self.filled_width..=self.width
    }
}

fn shapes(text: &str, grammar: Grammar, most: usize) -> Vec<Shape> {
    let mut rows = Rows::new(text, grammar);
    let (mut shapes, mut blanks) = (Vec::new(), 0);
    let spaced = [grammar.delimiter.byte(), b' '];
    while shapes.len() < most && rows.advance() {
        let contents: Vec<Content> = rows.cells().map(Content::of).collect();
        shapes.push(Shape {
            start: rows.start(),
            end: rows.next_start(),
            width: rows.width(),
            filled_width: rows.filled_width(),
            follows_blank: rows.counts().blanks > blanks && !shapes.is_empty(),
            is_quoted: rows.is_quoted(),
            is_spaced: rows.text().as_bytes().windows(2).any(|pair| pair == spaced),
            has_amount: contents.iter().any(|content| content.is_amount()),
            has_number: contents.iter().any(|content| content.is_number()),
            contents,
        });
        blanks = rows.counts().blanks;
    }
    shapes
}

/// The first rows, split at one delimiter.
struct Reading<'a> {
    text: &'a str,
    delimiter: Delimiter,
    shapes: Vec<Shape>,
    /// The indices in `shapes` of the top row, of the first row of data and of a typical one.
    top: usize,
    first: usize,
    usual: usize,
}

impl<'a> Reading<'a> {
    /// The reading that suits the first `rows` best. Text often holds spaces, so they are taken
    /// for the delimiter only if no other makes a table of numbers.
    fn best(
        text: &'a str,
        given: Option<Delimiter>,
        may_have_title: bool,
        rows: usize,
    ) -> Option<Self> {
        let read = |delimiter| Self::new(text, delimiter, may_have_title, rows);
        if let Some(delimiter) = given {
            return read(delimiter);
        }
        let readings = DELIMITERS.into_iter().map(Delimiter::Character).filter_map(read);
        let best = readings.rev().max_by_key(Self::score);
        let rank = |reading: &Option<Self>| {
            reading.as_ref().map(Self::score).map(|it| (it.fits, it.most_rows_have_numbers))
        };
        let spaced = || read(Delimiter::Spaces).filter(|it| !it.may_be_one_column());
        if let Some(it) = best.as_ref().filter(|_| rank(&best) == Some((true, true))) {
            // Split at its commas, `1,5 -2,5` has numbers too, but with `5 -2` between them.
            let start = it.shapes[it.first].start;
            let is_broken = it.delimiter == Delimiter::COMMA && !it.has_only_numbers(start);
            let spaced = is_broken.then(spaced).flatten();
            return spaced.filter(|it| it.has_only_numbers(start)).or(best);
        }
        let spaced = spaced();
        if rank(&spaced) > rank(&best) { spaced } else { best }
    }

    fn new(text: &'a str, delimiter: Delimiter, may_have_title: bool, rows: usize) -> Option<Self> {
        let read = |comments| shapes(text, Grammar { delimiter, comments }, rows);
        let mut shapes = read(Comments::All);
        if !shapes.iter().any(|row| row.has_amount) {
            // Every row of data may start with `#`, as colours do.
            let least = shapes.first().map_or(1, |top| top.filled_width);
            shapes = read(Comments::UnlessRows { least, most: usize::MAX, start_with_text: true });
        }
        let usual = usual_row(&shapes);
        let filled_width = shapes.get(usual)?.filled_width;
        // Split at its spaces, a title may well be longer than a row.
        let is_data = |row: &Shape| {
            row.has_amount
                && (row.filled_width == filled_width
                    || (row.filled_width > filled_width && delimiter != Delimiter::Spaces))
        };
        let first = shapes.iter().position(is_data).unwrap_or(0);
        let top = if may_have_title { top_row(&shapes[..first], &shapes[usual]) } else { 0 };
        Some(Self { text, delimiter, shapes, top, first, usual })
    }

    /// Whether no row has more than one number, if spaces set off the thousands, as in `170 105`.
    fn may_be_one_column(&self) -> bool {
        let mut data = self.shapes.iter().filter(|row| row.has_number);
        data.all(|row| Content::of(self.text[row.start..row.end].trim()).is_number())
    }

    /// Whether every cell from the byte `start` on is a number or a gap.
    fn has_only_numbers(&self, start: usize) -> bool {
        let rows = self.shapes.iter().filter(|row| row.start >= start);
        rows.flat_map(|row| &row.contents).all(|&cell| cell.is_number() || cell == Content::Missing)
    }

    fn is_regular(&self) -> bool {
        let score = self.score();
        score.most_rows_have_numbers && score.all_rows_are_as_wide
    }

    fn score(&self) -> Score {
        let (top, body) = (&self.shapes[self.top], &self.shapes[self.top + 1..]);
        let most = |test: &dyn Fn(&Shape) -> bool| {
            2 * body.iter().filter(|row| test(row)).count() >= body.len()
        };
        let fits = match self.delimiter {
            Delimiter::Character(_) => {
                top.filled_width > 1 && most(&|row| row.width >= top.filled_width)
            }
            // A row may have one more cell than the header, for its row name.
            Delimiter::Spaces => {
                most(&|row| row.width > 1 && (top.width..=top.width + 1).contains(&row.width))
            }
        };
        Score {
            fits: fits || (self.shapes[self.usual].filled_width > 1 && self.layout().is_comment),
            most_rows_have_numbers: most(&|row| row.has_number),
            splits_names: top.filled_width > 1
                && !top.has_amount
                && !top.is_spaced
                && most(&|row| row.width == 1),
            all_rows_are_as_wide: body.iter().all(|row| row.width == top.width),
            earliness: Reverse(top.start),
        }
    }

    fn grammar(&self) -> Grammar {
        let usual = &self.shapes[self.usual];
        let count = |test: fn(Content) -> bool| {
            self.shapes[self.first..].iter().filter(|row| test(row.contents[0])).count()
        };
        let comments = Comments::UnlessRows {
            least: usual.filled_width,
            most: usual.width.max(self.shapes[self.top].width),
            start_with_text: count(Content::is_amount) < count(|it| it == Content::Word).max(1),
        };
        Grammar { delimiter: self.delimiter, comments }
    }

    /// The top row is the header if it names the columns. If not, a comment above the data may be.
    fn layout(&self) -> Layout {
        let text = self.text;
        let (grammar, top, usual) =
            (self.grammar(), &self.shapes[self.top], &self.shapes[self.usual]);
        let at = |top, is_comment| Layout { grammar, top, is_comment };
        let is_title = !top.has_amount && !top.is_quoted && top.width < usual.filled_width;
        // Row names have no cell in the header.
        let under = usual.contents.iter().skip(usual.filled_width.saturating_sub(top.width));
        let mut pairs = top.contents.iter().zip(under);
        let has_names = pairs.any(|(&name, cell)| name == Content::Word && cell.is_amount());
        if !usual.has_amount || (has_names && !is_title) {
            return at(top.start, false);
        }
        let body = if is_title { self.first } else { self.top };
        let from = self.shapes[..body].last().map_or(0, |above| above.end);
        let start = from + first_row_start(&text[from..], grammar);
        match self.commented_header(&text[from..start]) {
            Some(names) => at(from + names, true),
            None => at(if top.has_amount { start } else { top.start }, false),
        }
    }

    /// Where the names start in the last of these comments that has words, or in the one before if
    /// the last holds units.
    fn commented_header(&self, comments: &str) -> Option<usize> {
        let mut end = comments.len();
        let lines = comments.split_inclusive(LINE_ENDS).rev().map(|line| {
            end -= line.len();
            (end, line)
        });
        let mut worded = lines.filter(|(_, line)| line.contains(char::is_alphanumeric));
        let names = |(start, line): (usize, &str)| {
            let skip = self.grammar().names_in(line, self.shapes[self.usual].widths())?;
            let row = Rows::first(&line[skip..], self.delimiter)?;
            (!row.has_amount()).then_some(start + skip)
        };
        let last = worded.next()?;
        let above = worded.next().filter(|_| self.holds_units(uncommented(last.1)));
        above.and_then(names).or_else(|| names(last))
    }

    /// Words such as `years counts` may be names as well as units. So a comment holds units only if
    /// they are in brackets, or if one occurs twice, as no name does.
    fn holds_units(&self, comment: &str) -> bool {
        let repeats_a_unit = |row: Rows| {
            let mut seen = HashSet::new();
            row.cells().any(|cell| !seen.insert(cell) && are_units([cell].into_iter()))
        };
        comment.starts_with(['(', '['])
            || Rows::first(comment, self.delimiter).is_some_and(repeats_a_unit)
    }
}

fn first_row_start(text: &str, grammar: Grammar) -> usize {
    let mut rows = Rows::new(text, grammar);
    rows.advance();
    rows.start()
}

/// The index of a typical row of data: of those that hold an amount, one with the commonest number
/// of cells. It is 0 if none holds an amount.
fn usual_row(shapes: &[Shape]) -> usize {
    let data = (0..shapes.len()).filter(|&at| shapes[at].has_amount);
    let mut counts: HashMap<usize, usize> = HashMap::new();
    data.clone().for_each(|at| *counts.entry(shapes[at].filled_width).or_default() += 1);
    data.max_by_key(|&at| counts[&shapes[at].filled_width]).unwrap_or(0)
}

/// The index of the row of words `above` the data that looks most like its header, or 0 if there
/// is none.
fn top_row(above: &[Shape], usual: &Shape) -> usize {
    let is_words = |row: &Shape| row.contents.contains(&Content::Word) && !row.has_amount;
    let likeness = |&(at, row): &(usize, &Shape)| {
        (
            row.filled_width.min(usual.filled_width),
            row.width == usual.width,
            row.follows_blank,
            Reverse(at),
        )
    };
    let names = above.iter().enumerate().filter(|(_, row)| is_words(row));
    names.max_by_key(likeness).map_or(0, |(at, _)| at)
}

/// How well a delimiter suits the first rows. Earlier fields count for more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// The rows have several cells, and most have as many as the top row or a header in a comment.
    fits: bool,
    most_rows_have_numbers: bool,
    /// The delimiter splits the header but not the rows. Then `x,y` is taken for two names above
    /// rows that are too short, but `Mass, kg` for one name.
    splits_names: bool,
    all_rows_are_as_wide: bool,
    /// A wrong delimiter that occurs in a text column makes the true header look like a title.
    earliness: Reverse<usize>,
}
