//! What one cell holds.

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

    /// The cell's value, if it is a finite number with this mark or none.
    #[inline]
    pub(super) fn parse(self, cell: &str) -> Option<f64> {
        let value: f64 = match self {
            Self::Point => cell.parse().ok()?,
            Self::Comma if cell.contains('.') => return None,
            Self::Comma => cell.replace(',', ".").parse().ok()?,
        };
        value.is_finite().then_some(value)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// A number with no decimal mark.
    Whole,
    /// A number with a mark that can only be a decimal one.
    Decimal(DecimalMark),
    /// A number such as `1,234`, whose mark could as well set off the thousands.
    DecimalOrGrouped(DecimalMark),
    /// A number to a person, such as `$1,200.50`, `12%` or `5 kg`, but not one that is read.
    Formatted,
    /// Nothing, or a usual way to say that there is no value.
    Missing,
    Word,
}

const MISSING: [&str; 14] =
    ["", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "#div/0!"];

impl Content {
    pub(super) fn of(cell: &str) -> Self {
        if DecimalMark::Point.parse(cell).is_some() {
            Self::number(cell, DecimalMark::Point, b'.')
        } else if !cell.bytes().any(|byte| byte.is_ascii_digit()) || cell.starts_with('#') {
            let is_missing = MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell));
            if is_missing { Self::Missing } else { Self::Word }
        } else if DecimalMark::Comma.parse(cell).is_some() {
            Self::number(cell, DecimalMark::Comma, b',')
        } else if is_formatted(cell) {
            Self::Formatted
        } else {
            Self::Word
        }
    }

    fn number(cell: &str, mark: DecimalMark, symbol: u8) -> Self {
        let digits = cell.trim_start_matches(['+', '-']).as_bytes();
        let Some(at) = digits.iter().position(|&byte| byte == symbol) else { return Self::Whole };
        let could_be_grouped = (1..=3).contains(&at)
            && digits[0] != b'0'
            && digits.len() == at + 4
            && digits[at + 1..].iter().all(u8::is_ascii_digit);
        if could_be_grouped { Self::DecimalOrGrouped(mark) } else { Self::Decimal(mark) }
    }

    /// Whether it is a number to a person.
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

    let is_format = |symbol: char| symbol.is_whitespace() || "$€£¥₹%‰°,'’()−<>".contains(symbol);
    let is_unit = |word: &str| word.len() <= LONGEST_UNIT && !word.contains(char::is_numeric);
    let amount = cell.rsplit_once(char::is_whitespace).filter(|(_, word)| is_unit(word));
    let amount = amount.map_or(cell, |(amount, _)| amount);
    let is_number = |text: &str| text.replace(is_format, "").parse::<f64>().is_ok();
    is_number(amount)
        || (has_points_between_thousands(amount) && is_number(&amount.replace('.', "")))
}

/// True of `1.234.567,8`, and not of a date such as `02.01.2024`.
fn has_points_between_thousands(amount: &str) -> bool {
    let mut groups = amount.split('.').skip(1);
    amount.contains('.')
        && groups.all(|group| group.bytes().take_while(u8::is_ascii_digit).count() == 3)
}
