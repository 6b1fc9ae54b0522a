//! What is said on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use crate::progress;

/// Writes one line. Unlike `eprintln!`, it does not panic if nobody is listening.
pub(crate) fn line(text: impl Display) {
    // A name from a file must not start a line of its own, or send a terminal its commands.
    let text = text.to_string().replace(char::is_control, " ");
    let _ = progress::suspend(|| writeln!(io::stderr(), "{text}"));
}

/// Tells the user of something that they may need to act on, or of a row or a column that was left
/// out or guessed at. Routine work gets no note.
pub(crate) fn note(text: impl Display) {
    line(format_args!("note: {text}"));
}

/// Joins items with commas. A long list is cut short, and ends with the number left out.
pub(crate) fn list(items: impl IntoIterator<Item: Display>) -> String {
    const MOST: usize = 40;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Text from a table, in quotes, shortened and on one line.
pub(crate) fn quoted(text: &str) -> String {
    const MOST: usize = 60;
    match text.char_indices().nth(MOST) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// A library's error about a column, with the column's name in place of its index.
pub(crate) fn with_column_name(error: impl Display, column: usize, name: &str) -> String {
    let named = format!("column {}", quoted(name));
    error.to_string().replacen(&format!("column {column}"), &named, 1)
}

/// A number to six significant digits.
pub(crate) fn rounded(value: f64) -> String {
    format!("{:?}", format!("{value:.5e}").parse().unwrap_or(value))
}

/// `a = 1.0, b = 2.5`.
pub(crate) fn equations(
    names: impl IntoIterator<Item: Display>,
    values: impl IntoIterator<Item = f64>,
) -> String {
    list(names.into_iter().zip(values).map(|(name, value)| format!("{name} = {}", rounded(value))))
}
