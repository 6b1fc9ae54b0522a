//! What a whole column holds.

use super::number::{Content, DecimalMark};

/// A column's name, and counts of what is in its cells.
#[derive(Default)]
pub(super) struct Column {
    pub(super) name: String,
    pub(super) filled: usize,
    pub(super) numbers: usize,
    words: usize,
    /// The cells that can only have a decimal point, and a decimal comma.
    pub(super) points: usize,
    pub(super) commas: usize,
    /// Whether any cell has a point, and a comma, that could also set off the thousands.
    pub(super) has_doubtful_point: bool,
    pub(super) has_doubtful_comma: bool,
}

impl Column {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub(super) fn count(&mut self, cell: &str) {
        let content = Content::of(cell);
        self.filled += usize::from(!cell.is_empty());
        self.numbers += usize::from(content.is_numeric());
        match content {
            Content::Word => self.words += 1,
            Content::Decimal(DecimalMark::Point) => self.points += 1,
            Content::Decimal(DecimalMark::Comma) => self.commas += 1,
            Content::DecimalOrGrouped(DecimalMark::Point) => self.has_doubtful_point = true,
            Content::DecimalOrGrouped(DecimalMark::Comma) => self.has_doubtful_comma = true,
            Content::Whole | Content::Formatted | Content::Missing => {}
        }
    }

    /// Numbers need only match the words, and gaps do not count against them: a numeric column
    /// with flaws must get an error, not pass for text.
    pub(super) fn is_numeric(&self) -> bool {
        self.numbers >= self.words.max(1)
    }

    /// Whether the column is only a delimiter at the edge of the rows, or the like.
    pub(super) fn is_padding(&self) -> bool {
        self.name.is_empty() && self.filled == 0
    }
}
