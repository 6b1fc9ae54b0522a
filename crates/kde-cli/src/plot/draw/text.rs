//! Measuring text, and making users' names fit.

use std::sync::LazyLock;

use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};

/// Text is measured in the first of these. The others are narrower, so it fits in them too.
pub(super) const FAMILIES: &str = "DejaVu Sans,Arial,sans-serif";

/// Font sizes.
pub(super) const LARGE: f64 = 15.0;
pub(super) const MEDIUM: f64 = 13.0;
pub(super) const SMALL: f64 = 11.0;

/// More characters than fit across any picture.
const MAX_CHARACTERS: usize = 200;

static FONT: LazyLock<FontRef> =
    LazyLock::new(|| FontRef::new(dejavu::sans::regular()).expect("the built-in font is valid"));

pub(super) fn width(text: &str, size: f64) -> f64 {
    let (glyphs, metrics) =
        (FONT.charmap(), FONT.glyph_metrics(Size::new(1000.0), LocationRef::default()));
    // What the font lacks is mostly square, as Chinese is.
    let advance = |character| glyphs.map(character).and_then(|glyph| metrics.advance_width(glyph));
    let thousandths: f32 = text.chars().map(|character| advance(character).unwrap_or(1e3)).sum();
    size * f64::from(thousandths) / 1000.0
}

/// Text that XML can hold, on one line no wider than `room`. It loses its middle if it must, since
/// similar names tend to differ at their ends.
pub(super) fn fit(text: &str, size: f64, room: f64) -> String {
    let printable = |character: char| match character {
        _ if character.is_whitespace() => ' ',
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    let characters: Vec<char> = text.chars().map(printable).collect();
    let count = characters.len();
    let keeping = |kept: usize| -> String {
        let gap: &[char] = if kept < count { &['…'] } else { &[] };
        let (start, end) = (&characters[..kept.div_ceil(2)], &characters[count - kept / 2..]);
        start.iter().chain(gap).chain(end).collect()
    };
    let mut shorter = (0..=count.min(MAX_CHARACTERS)).rev().map(keeping);
    shorter.find(|text| width(text, size) <= room).unwrap_or_default()
}

/// Breaks a paragraph into lines no wider than `room`.
pub(super) fn wrap(paragraph: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in paragraph.split_whitespace() {
        match lines.last_mut() {
            Some(line) if width(&format!("{line} {word}"), size) <= room => {
                line.extend([" ", word])
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
