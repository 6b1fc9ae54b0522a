//! The flags that settle how a table is read, where its text leaves that in doubt.

use std::num::NonZeroUsize;
use std::str::FromStr;

use encoding_rs::Encoding;

use super::grammar::Delimiter;
use super::number::DecimalMark;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading tables")]
pub(crate) struct Dialect {
    /// The line of DATA that names its columns, which may be a comment, or `none` [default: detected]
    #[arg(long, value_name = "LINE|none")]
    pub(crate) header: Option<HeaderLine>,

    /// What separates the cells: one character, `tab`, or `spaces` for runs of spaces and tabs
    /// [default: detected]
    #[arg(long, value_name = "CHAR")]
    pub(super) delimiter: Option<Delimiter>,

    /// The decimal mark. The other may then set off thousands [default: detected]
    #[arg(long, value_name = "MARK")]
    pub(super) decimal: Option<DecimalMark>,

    /// The encoding of tables that have no byte-order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub(super) encoding: Option<&'static Encoding>,

    /// Leave out and count the rows that would be errors, and also those with a gap in a used
    /// column. In Parquet, a null is a gap
    #[arg(long)]
    pub(super) drop_bad_rows: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum HeaderLine {
    At(NonZeroUsize),
    Absent,
}

impl FromStr for HeaderLine {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self::Absent);
        }
        text.parse().map(Self::At).map_err(|_| "give a line's number, from 1, or `none`")
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("give a name such as windows-1252, macintosh, shift_jis or utf-16le")
}
