//! Writing CSV, one cell at a time.

use std::io::{self, Write};

/// A spreadsheet runs a cell that starts with one of these.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

pub(crate) struct Cells<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
}

impl<'a> Cells<'a> {
    pub(super) fn new(sink: &'a mut dyn Write) -> Self {
        /// The size of a pipe's buffer.
        const BUFFER: usize = 1 << 16;
        Self { writer: csv::WriterBuilder::new().buffer_capacity(BUFFER).from_writer(sink) }
    }

    /// Text as it is, but behind an apostrophe if a spreadsheet would take it for a formula.
    pub(crate) fn text(&mut self, text: &str) -> io::Result<()> {
        let is_formula =
            text.starts_with(FORMULA_STARTS) && text.len() > 1 && text.parse::<f64>().is_err();
        let guarded = is_formula.then(|| format!("'{text}"));
        self.writer.write_field(guarded.as_deref().unwrap_or(text)).map_err(io_error)
    }

    /// The fewest digits that read back as the same value, with an exponent if it is tiny or huge.
    pub(crate) fn number(&mut self, value: f64) -> io::Result<()> {
        self.writer.write_field(ryu::Buffer::new().format(value)).map_err(io_error)
    }

    pub(crate) fn end_row(&mut self) -> io::Result<()> {
        self.writer.write_record(None::<&str>).map_err(io_error)
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Keeps the error's kind, which `csv`'s own conversion loses.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), cause.to_string()),
        _ => error.into(),
    }
}
