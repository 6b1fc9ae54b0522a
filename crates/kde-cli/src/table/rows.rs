//! A cursor over the rows of a table's text. It holds one row at a time.

use csv::{Reader, ReaderBuilder, StringRecord};

use super::text::line_at;

const LINE_ENDS: [char; 2] = ['\r', '\n'];

pub(crate) struct Rows<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    /// Where in `text` the reader began.
    origin: usize,
    record: StringRecord,
    /// Where in `text` the row starts and ends.
    start: usize,
    end: usize,
    blanks_before: usize,
}

impl<'a> Rows<'a> {
    /// Stands before the row that starts at the byte `origin`.
    pub(super) fn new(text: &'a str, origin: usize, delimiter: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter);
        let reader = builder.from_reader(&text.as_bytes()[origin..]);
        let record = StringRecord::new();
        Self { text, reader, origin, record, start: origin, end: origin, blanks_before: 0 }
    }

    /// Moves to the next row that is not blank, if there is one.
    pub(crate) fn advance(&mut self) -> bool {
        self.blanks_before = 0;
        // Flexible rows of valid text in memory leave the reader no way to fail.
        while self.reader.read_record(&mut self.record).unwrap_or(false) {
            // The reader passes over empty lines, and counts them as part of the next row.
            let read = &self.text[self.end..self.origin + self.reader.position().byte() as usize];
            let row = read.trim_start_matches(LINE_ENDS);
            let gap = read.len() - row.len();
            self.blanks_before += line_at(read.as_bytes(), gap).saturating_sub(2);
            self.start = self.end + gap;
            self.end = self.start + row.trim_end_matches(LINE_ENDS).len();
            if self.cells().any(|cell| !cell.is_empty()) {
                return true;
            }
            self.blanks_before += 1;
        }
        false
    }

    /// A cell without its padding. Past the row's end it is empty.
    pub(crate) fn cell(&self, column: usize) -> &str {
        self.record.get(column).map_or("", unpadded)
    }

    pub(super) fn cells(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.record.len()).map(|column| self.cell(column))
    }

    pub(super) fn start(&self) -> usize {
        self.start
    }

    pub(super) fn end(&self) -> usize {
        self.end
    }

    /// The number of blank rows between this row and the one before.
    pub(super) fn blanks_before(&self) -> usize {
        self.blanks_before
    }

    /// Whether a stray quote has taken the following lines into one of this row's cells.
    pub(super) fn has_open_quote(&self) -> bool {
        let row = &self.text[self.start..self.end];
        let is_closed = |cell: &str| row.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        self.record.as_slice().bytes().any(|byte| LINE_ENDS.contains(&byte.into()))
            && self.record.iter().any(|cell| cell.contains(LINE_ENDS) && !is_closed(cell))
    }
}

fn unpadded(cell: &str) -> &str {
    let trimmed = cell.trim();
    // After padding, the reader took quotes for part of the text.
    let inside = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.filter(|_| cell.starts_with(char::is_whitespace)).map_or(trimmed, str::trim)
}
