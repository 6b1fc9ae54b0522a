//! Splitting text into rows and cells. A line ends in LF, CRLF or CR.

use csv::{ByteRecord, Reader, ReaderBuilder, StringRecord};
use memchr::{Memchr3, memchr, memchr_iter, memchr2_iter, memchr3_iter, memrchr2};

const LINE_ENDS: [char; 2] = ['\r', '\n'];

/// A cursor over the rows of a text. It holds one row at a time.
pub(super) struct Rows<'a> {
    text: &'a str,
    splitter: Splitter<'a>,
    /// Where in `text` this row starts and ends, and where the line after it starts.
    start: usize,
    end: usize,
    next: usize,
    blanks: usize,
}

enum Splitter<'a> {
    /// Text with no quote needs only a search for delimiters and line ends, and no copy.
    Plain {
        breaks: Memchr3<'a>,
        cells: Vec<&'a str>,
    },
    Quoted {
        reader: Box<Reader<&'a [u8]>>,
        record: StringRecord,
    },
}

impl<'a> Rows<'a> {
    /// Stands before the first row.
    pub(super) fn new(text: &'a str, delimiter: u8) -> Self {
        let bytes = text.as_bytes();
        let splitter = if has_quote(bytes) {
            let reader = Box::new(reader(bytes, delimiter));
            Splitter::Quoted { reader, record: StringRecord::new() }
        } else {
            let breaks = memchr3_iter(delimiter, b'\n', b'\r', bytes);
            Splitter::Plain { breaks, cells: Vec::new() }
        };
        Self { text, splitter, start: 0, end: 0, next: 0, blanks: 0 }
    }

    /// Moves to the next row that is not blank, if there is one.
    pub(super) fn advance(&mut self) -> bool {
        let bytes = self.text.as_bytes();
        while self.next < bytes.len() {
            self.start = self.next;
            let is_empty = is_line_end(bytes[self.start]);
            self.end = if is_empty { self.start } else { self.split() };
            self.next = self.end + if bytes[self.end..].starts_with(b"\r\n") { 2 } else { 1 };
            if !is_empty && self.cells().any(|cell| !cell.is_empty()) {
                return true;
            }
            self.blanks += 1;
        }
        false
    }

    /// Splits the row that starts at `self.start`, and returns its end.
    fn split(&mut self) -> usize {
        let (text, start) = (self.text, self.start);
        match &mut self.splitter {
            Splitter::Plain { breaks, cells } => {
                cells.clear();
                let mut from = start;
                loop {
                    let end = breaks.find(|&at| at >= from).unwrap_or(text.len());
                    cells.push(trimmed(&text[from..end]));
                    if text.as_bytes().get(end).is_none_or(|&byte| is_line_end(byte)) {
                        return end;
                    }
                    from = end + 1;
                }
            }
            Splitter::Quoted { reader, record } => {
                // Rows of any length, from valid text in memory, leave it no way to fail.
                let _ = reader.read_record(record);
                let row = &text[start..reader.position().byte() as usize];
                start + row.trim_end_matches(LINE_ENDS).len()
            }
        }
    }

    /// The number of cells.
    pub(super) fn width(&self) -> usize {
        match &self.splitter {
            Splitter::Plain { cells, .. } => cells.len(),
            Splitter::Quoted { record, .. } => record.len(),
        }
    }

    /// A cell without its padding. Past the row's end it is empty.
    #[inline]
    pub(super) fn cell(&self, column: usize) -> &str {
        match &self.splitter {
            Splitter::Plain { cells, .. } => cells.get(column).copied().unwrap_or(""),
            Splitter::Quoted { record, .. } => record.get(column).map_or("", unpadded),
        }
    }

    pub(super) fn cells(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.width()).map(|column| self.cell(column))
    }

    /// The row as it is written.
    pub(super) fn text(&self) -> &'a str {
        &self.text[self.start..self.end]
    }

    pub(super) fn start(&self) -> usize {
        self.start
    }

    /// Where the line after this row starts.
    pub(super) fn next_start(&self) -> usize {
        self.next.min(self.text.len())
    }

    /// The number of blank rows passed so far.
    pub(super) fn blanks(&self) -> usize {
        self.blanks
    }

    /// Whether a stray quote has taken the following lines into one of this row's cells.
    pub(super) fn has_open_quote(&self) -> bool {
        let Splitter::Quoted { record, .. } = &self.splitter else { return false };
        let is_closed =
            |cell: &str| self.text().contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        memrchr2(b'\n', b'\r', record.as_slice().as_bytes()).is_some()
            && record.iter().any(|cell| cell.contains(LINE_ENDS) && !is_closed(cell))
    }
}

/// Where the last row that is not blank starts, in text that starts with a row and may end anywhere.
pub(super) fn last_row_start(bytes: &[u8], delimiter: u8) -> usize {
    let is_filled = |&byte: &u8| byte != delimiter && !byte.is_ascii_whitespace();
    let bytes = &bytes[..bytes.iter().rposition(is_filled).map_or(0, |last| last + 1)];
    if !has_quote(bytes) {
        return memrchr2(b'\n', b'\r', bytes).map_or(0, |line_end| line_end + 1);
    }
    let (mut reader, mut record, mut start) = (reader(bytes, delimiter), ByteRecord::new(), 0);
    while reader.read_byte_record(&mut record).unwrap_or(false) {
        start = record.position().map_or(0, |position| position.byte() as usize);
    }
    // The reader counts the line ends before a row as part of it.
    start + bytes[start..].iter().take_while(|&&byte| is_line_end(byte)).count()
}

pub(super) fn count_line_ends(bytes: &[u8]) -> usize {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    memchr_iter(b'\n', bytes).count() + lone_returns.count()
}

/// Where a line starts, counting from 1. If there are fewer, the end of the text.
pub(super) fn line_start(bytes: &[u8], line: usize) -> usize {
    let ends = memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    [0].into_iter().chain(ends.map(|end| end + 1)).nth(line - 1).unwrap_or(bytes.len())
}

fn reader(bytes: &[u8], delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(bytes)
}

fn has_quote(bytes: &[u8]) -> bool {
    memchr(b'"', bytes).is_some()
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// `str::trim`, without decoding the ends of a cell that plainly has no padding.
#[inline]
fn trimmed(cell: &str) -> &str {
    match cell.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
        _ => cell.trim(),
    }
}

fn unpadded(cell: &str) -> &str {
    let bare = trimmed(cell);
    // After padding, the reader took quotes for part of the text.
    let inside = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.filter(|_| cell.starts_with(char::is_whitespace)).map_or(bare, str::trim)
}
