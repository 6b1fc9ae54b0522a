//! What one cell holds.

use std::borrow::Cow;

use crate::report::quoted;

/// What sets off thousands beside either decimal mark: apostrophes, and spaces that don't break.
const SEPARATORS: [char; 5] = ['\'', '’', '\u{a0}', '\u{2009}', '\u{202f}'];

/// Every integer below this, which is 2^53, is an `f64`.
const EXACT_INTEGER_LIMIT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Point => "point",
            Self::Comma => "comma",
        }
    }

    pub(super) fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    fn symbol(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    fn to_point(self, text: &str) -> Cow<'_, str> {
        if self == Self::Point { text.into() } else { text.replace(',', ".").into() }
    }
}

/// How a table writes its numbers.
#[derive(Clone, Copy)]
pub(super) struct Notation {
    pub(super) mark: DecimalMark,
    /// Whether the mark is more than a guess. Only then may the other one set off thousands.
    pub(super) is_sure: bool,
    /// Whether a plain space may set them off. In a table of one column, it may separate two numbers.
    pub(super) allows_spaces: bool,
}

impl Notation {
    /// As the command itself writes numbers.
    pub(super) const PLAIN: Self =
        Self { mark: DecimalMark::Point, is_sure: false, allows_spaces: false };

    fn widest(mark: DecimalMark) -> Self {
        Self { mark, is_sure: true, allows_spaces: true }
    }

    /// The cell's value, if it is a finite number in this notation.
    #[inline]
    pub(super) fn parse(self, cell: &str) -> Option<f64> {
        let value: f64 = match self.mark {
            DecimalMark::Point if let Ok(value) = cell.parse() => value,
            _ => self.to_plain(cell)?.parse().ok()?,
        };
        value.is_finite().then_some(value)
    }

    /// Whether the cell is written as an integer, and its parsed `value` is another one. A number
    /// with a fraction or an exponent is expected to be rounded.
    #[inline]
    pub(super) fn rounds_integer(self, cell: &str, value: f64) -> bool {
        value.abs() >= EXACT_INTEGER_LIMIT
            && self.to_plain(cell).is_some_and(|plain| {
                let digits = plain.trim_start_matches(['+', '-', '0']);
                digits.bytes().all(|byte| byte.is_ascii_digit())
                    && digits != format!("{:.0}", value.abs())
            })
    }

    /// The same digits with a decimal point, an ASCII sign and no separators. `None` if the
    /// separators are misplaced; other text may still pass.
    pub(super) fn to_plain(self, cell: &str) -> Option<Cow<'_, str>> {
        let other = self.mark.other().symbol();
        // Every other separator is below the plus sign in ASCII, or beyond ASCII.
        if cell.bytes().all(|byte| (b'+'..0x80).contains(&byte) && byte != other as u8) {
            return Some(self.mark.to_point(cell));
        }
        let unsigned = cell.strip_prefix(['+', '-', '−']).unwrap_or(cell);
        let (whole, fraction) =
            unsigned.split_at(unsigned.find(self.mark.symbol()).unwrap_or(unsigned.len()));
        let separator = whole.chars().find(|&symbol| {
            SEPARATORS.contains(&symbol) || symbol == other || (symbol == ' ' && self.allows_spaces)
        });
        if separator.is_some_and(|it| (it == other && !self.is_sure) || !is_grouped(whole, it)) {
            return None;
        }
        let sign = if cell.starts_with(['-', '−']) { "-" } else { "" };
        let digits = whole.replace(|symbol| Some(symbol) == separator, "");
        let is_signed_twice = unsigned.starts_with(['+', '-']);
        (!is_signed_twice).then(|| [sign, &digits, &self.mark.to_point(fraction)].concat().into())
    }
}

/// Refuses a flag's value as a table's cell would be, if it is an integer that `value` rounds.
pub(crate) fn check_exact(text: &str, value: f64) -> Result<f64, String> {
    if Notation::PLAIN.rounds_integer(text, value) { Err(rounded_integer(text)) } else { Ok(value) }
}

pub(super) fn rounded_integer(text: &str) -> String {
    format!(
        "the integer {} would be rounded as a 64-bit float: subtract an origin, or write it with \
         a decimal mark if the rounding does not matter",
        quoted(text)
    )
}

/// True of `1,234,567` and of India's `12,34,567`, and not of `0,123` or a date.
fn is_grouped(whole: &str, separator: char) -> bool {
    let mut lengths = whole.split(separator).map(str::len);
    let (first, last) = (lengths.next().unwrap_or(0), lengths.next_back());
    let has_groups_of =
        |size| (1..=size).contains(&first) && lengths.clone().all(|length| length == size);
    last == Some(3)
        && (has_groups_of(3) || (separator == ',' && has_groups_of(2)))
        && !whole.starts_with('0')
        && whole.chars().all(|symbol| symbol == separator || symbol.is_ascii_digit())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// A number that is the same under either decimal mark.
    Whole,
    /// A number under this decimal mark only, such as `1.5` or `1,234,567`.
    Decimal(DecimalMark),
    /// A number such as `1,234`, whose mark could as well set off the thousands.
    DecimalOrGrouped(DecimalMark),
    /// A number with a symbol or a unit, such as `$1,200.50`, `12%` or `5 kg`. It is not parsed.
    Formatted,
    /// Nothing, or a usual way to say that there is no value.
    Missing,
    Word,
}

/// A gap in any column.
const GAPS: [&str; 6] = ["", "na", "n/a", "nan", "null", "#n/a"];

/// A gap among numbers. Among words, each may well be a category.
const GAPS_IN_NUMBERS: [&str; 3] = ["?", ".", "none"];

/// Cells that have no value but are refused, and not read as gaps: a dash may stand for 0, and the
/// others show that a calculation failed.
const FAILURES: [&str; 9] =
    ["-", "--", "inf", "-inf", "#div/0!", "#value!", "#num!", "#ref!", "#name?"];

fn is_among(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

pub(super) fn is_gap_in_text(cell: &str) -> bool {
    is_among(cell.trim(), &GAPS)
}

pub(super) fn is_gap_in_numbers(cell: &str) -> bool {
    is_gap_in_text(cell) || is_among(cell, &GAPS_IN_NUMBERS)
}

impl Content {
    pub(super) fn of(cell: &str) -> Self {
        use DecimalMark::{Comma, Point};

        if !cell.bytes().any(|byte| byte.is_ascii_digit()) || cell.starts_with('#') {
            let is_missing = is_gap_in_numbers(cell) || is_among(cell, &FAILURES);
            return if is_missing { Self::Missing } else { Self::Word };
        }
        if cell.starts_with(char::is_alphabetic) {
            return Self::Word;
        }
        match [Point, Comma].map(|mark| Notation::widest(mark).parse(cell).is_some()) {
            [true, true] if cell.contains('.') => Self::DecimalOrGrouped(Point),
            [true, true] if cell.contains(',') => Self::DecimalOrGrouped(Comma),
            [true, true] => Self::Whole,
            [true, false] => Self::Decimal(Point),
            [false, true] => Self::Decimal(Comma),
            [false, false] if is_formatted(cell) => Self::Formatted,
            [false, false] => Self::Word,
        }
    }

    /// Whether it is a number, with or without a symbol or a unit.
    pub(super) fn is_amount(self) -> bool {
        !matches!(self, Self::Missing | Self::Word)
    }

    /// Whether it is a number that can be read, with one mark or the other.
    pub(super) fn is_number(self) -> bool {
        self.is_amount() && self != Self::Formatted
    }
}

fn is_formatted(cell: &str) -> bool {
    /// Room for `km/h` or `mmHg`, and too little for most words.
    const LONGEST_UNIT: usize = 4;

    let is_format = |symbol: char| symbol.is_whitespace() || "$€£¥₹%‰°'’()−<>".contains(symbol);
    let is_unit = |word: &str| word.len() <= LONGEST_UNIT && !word.contains(char::is_numeric);
    // `1. Yes` and `2 - No` are numbered categories.
    let has_unit = |(amount, word): &(&str, &str)| is_unit(word) && !amount.ends_with(['.', '-']);
    let amount = cell.rsplit_once(char::is_whitespace).filter(has_unit);
    let amount = amount.map_or(cell, |(amount, _)| amount).replace(is_format, "");
    amount.trim_end_matches('-').replace(',', "").parse::<f64>().is_ok()
        || Notation::widest(DecimalMark::Comma).parse(&amount).is_some()
}
