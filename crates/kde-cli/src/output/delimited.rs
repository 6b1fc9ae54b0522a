//! Writing CSV or TSV into memory, one cell at a time.

use std::io::Write;

use crate::table::is_formula;

/// Rows of text. Each cell is followed by the delimiter, until the row's end takes the last one's place.
pub(super) struct Delimited {
    pub(super) delimiter: u8,
    bytes: Vec<u8>,
    digits: zmij::Buffer,
}

impl Delimited {
    pub(super) fn new(delimiter: u8) -> Self {
        Self { delimiter, bytes: Vec::new(), digits: zmij::Buffer::new() }
    }

    /// Text as it is, but behind an apostrophe if a spreadsheet would take it for a formula.
    pub(super) fn text(&mut self, text: &str) {
        let guard = if is_formula(text) { "'" } else { "" };
        // Some spreadsheets also split at semicolons and tabs, which could set a formula free.
        if text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t')) {
            self.bare(&format!("\"{guard}{}\"", text.replace('"', "\"\"")));
        } else {
            self.bytes.extend_from_slice(guard.as_bytes());
            self.bare(text);
        }
    }

    /// The fewest digits that read back as the same value, with an exponent if it is tiny or huge.
    #[inline]
    pub(super) fn number(&mut self, value: f64) {
        self.bytes.extend_from_slice(self.digits.format(value).as_bytes());
        self.bytes.push(self.delimiter);
    }

    pub(super) fn index(&mut self, index: i64) {
        // Writing to memory cannot fail.
        let _ = write!(self.bytes, "{index}");
        self.bytes.push(self.delimiter);
    }

    pub(super) fn boolean(&mut self, value: bool) {
        self.bare(if value { "true" } else { "false" });
    }

    pub(super) fn end_row(&mut self) {
        self.bytes.pop();
        self.bytes.push(b'\n');
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
    }

    #[inline]
    pub(super) fn bare(&mut self, cell: &str) {
        self.bytes.extend_from_slice(cell.as_bytes());
        self.bytes.push(self.delimiter);
    }
}
