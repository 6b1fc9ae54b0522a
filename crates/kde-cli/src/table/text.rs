//! From a path to text, and from a place in the text to its line.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

const SAVE_AGAIN: &str = "save it as CSV in UTF-8";

/// Whether the path is `-`, which stands for standard input or output.
pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The whole of a file in UTF-8, or in UTF-16 with a byte-order mark.
pub(super) fn read(path: &Path, name: &str) -> Result<String> {
    let bytes = decode(path).with_context(|| format!("cannot read {name}"))?;
    ensure!(!bytes.contains(&0), "{name} is not text, or is UTF-16 with no mark: {SAVE_AGAIN}");
    String::from_utf8(bytes).or_else(|error| {
        let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        bail!("{name}, line {line}: the text is not UTF-8: {SAVE_AGAIN}")
    })
}

fn decode(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if is_standard_stream(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.utf8_passthru(true).strip_bom(true).build(source).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The line, from 1, that holds a byte. A line ends in LF, CRLF or CR.
pub(super) fn line_at(text: &[u8], offset: usize) -> usize {
    let ends_line = |&at: &usize| match text[at] {
        b'\r' => text.get(at + 1) != Some(&b'\n'),
        byte => byte == b'\n',
    };
    1 + (0..offset).filter(ends_line).count()
}
