//! One Parquet value as text that loses nothing of it.

use std::fmt::{self, Write};

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::data_type::{ByteArray, Decimal};
use parquet::record::Field;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::leaf::{Leaf, Values};

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;

/// The Julian day of 1970-01-01. An `INT96` holds a Julian day, and the nanoseconds into it.
const JULIAN_EPOCH: i128 = 2_440_588;

/// What a column's integers stand for. Times are counted in units of so many nanoseconds.
enum Integers {
    Signed,
    Unsigned,
    Decimals,
    Dates,
    Times { unit: i128 },
    Timestamps { unit: i128, is_utc: bool },
}

impl Integers {
    /// Old files have only the converted types, which have no nanoseconds and no local times.
    fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as Old;

        let nanoseconds = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Time(time)), _) => Self::Times { unit: nanoseconds(&time.unit) },
            (Some(LogicalType::Timestamp(time)), _) => Self::Timestamps {
                unit: nanoseconds(&time.unit),
                is_utc: time.is_adjusted_to_u_t_c,
            },
            (_, Old::TIME_MILLIS) => Self::Times { unit: 1_000_000 },
            (_, Old::TIME_MICROS) => Self::Times { unit: 1_000 },
            (_, Old::TIMESTAMP_MILLIS) => Self::Timestamps { unit: 1_000_000, is_utc: true },
            (_, Old::TIMESTAMP_MICROS) => Self::Timestamps { unit: 1_000, is_utc: true },
            (_, Old::DATE) => Self::Dates,
            (_, Old::DECIMAL) => Self::Decimals,
            (_, Old::UINT_8 | Old::UINT_16 | Old::UINT_32 | Old::UINT_64) => Self::Unsigned,
            _ => Self::Signed,
        }
    }
}

/// Whether each row of the column is a number or a null.
pub(super) fn holds_numbers(column: &ColumnDescriptor) -> bool {
    let is_number = match (column.physical_type(), Integers::of(column)) {
        (Type::FLOAT | Type::DOUBLE, _) | (_, Integers::Decimals) => true,
        (Type::INT32 | Type::INT64, Integers::Signed | Integers::Unsigned) => true,
        _ => column.logical_type_ref() == Some(&LogicalType::Float16),
    };
    is_number && column.max_rep_level() == 0
}

/// Adds the leaf's value at this index to the text.
pub(super) fn write(leaf: &Leaf, at: usize, text: &mut String) {
    let column = &leaf.column;
    // Writing to memory cannot fail.
    let _ = match &leaf.values {
        Values::Bool(all) => write!(text, "{}", all[at]),
        Values::Int32(all) => integer(column, all[at].into(), all[at].cast_unsigned().into(), text),
        Values::Int64(all) => integer(column, all[at], all[at].cast_unsigned(), text),
        Values::Int96(all) => {
            let [low, high, day] = [0, 1, 2].map(|word| i128::from(all[at].data()[word]));
            timestamp((day - JULIAN_EPOCH) * DAY + (high << 32) + low, text)
        }
        Values::Float(all) => float(all[at].into(), text),
        Values::Double(all) => float(all[at], text),
        Values::Bytes(all) => bytes(column, &all[at], text),
        Values::Fixed(all) => bytes(column, &all[at], text),
    };
}

/// The fewest digits that read back as the same 64-bit value.
fn float(value: f64, text: &mut String) -> fmt::Result {
    text.write_str(zmij::Buffer::new().format(value))
}

fn integer(
    column: &ColumnDescriptor,
    signed: i64,
    unsigned: u64,
    text: &mut String,
) -> fmt::Result {
    match Integers::of(column) {
        Integers::Signed => write!(text, "{signed}"),
        Integers::Unsigned => write!(text, "{unsigned}"),
        Integers::Decimals => {
            decimal(Decimal::from_i64(signed, column.type_precision(), column.type_scale()), text)
        }
        Integers::Dates => date(signed.into(), text),
        Integers::Times { unit } => time(i128::from(signed) * unit, text),
        Integers::Timestamps { unit, is_utc } => {
            timestamp(i128::from(signed) * unit, text)?;
            text.write_str(if is_utc { "Z" } else { "" })
        }
    }
}

fn decimal(value: Decimal, text: &mut String) -> fmt::Result {
    // With a scale of 0 it is an integer, and must look like one.
    text.write_str(Field::Decimal(value).to_string().trim_end_matches('.'))
}

fn date(days: i128, text: &mut String) -> fmt::Result {
    match i32::try_from(days) {
        Ok(days) => write!(text, "{}", Field::Date(days)),
        Err(_) => write!(text, "{days} days after 1970-01-01"),
    }
}

fn timestamp(nanoseconds: i128, text: &mut String) -> fmt::Result {
    date(nanoseconds.div_euclid(DAY), text)?;
    text.push('T');
    time(nanoseconds.rem_euclid(DAY), text)
}

fn time(nanoseconds: i128, text: &mut String) -> fmt::Result {
    let seconds = nanoseconds / SECOND;
    write!(text, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
    text.write_str(format!(".{:09}", nanoseconds % SECOND).trim_end_matches(['0', '.']))
}

/// Old writers do not mark their text as such, so any bytes that are UTF-8 pass for text.
fn bytes(column: &ColumnDescPtr, value: &ByteArray, text: &mut String) -> fmt::Result {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    match (column.logical_type_ref(), value.data()) {
        _ if column.converted_type() == ConvertedType::DECIMAL => {
            let (precision, scale) = (column.type_precision(), column.type_scale());
            decimal(Decimal::from_bytes(value.clone(), precision, scale), text)
        }
        (Some(LogicalType::Float16), _)
            if let Ok(Field::Float16(half)) = Field::convert_byte_array(column, value.clone()) =>
        {
            float(half.into(), text)
        }
        (Some(LogicalType::Uuid), bytes) if bytes.len() == 16 => {
            text.write_str(&[0..4, 4..6, 6..8, 8..10, 10..16].map(|at| hex(&bytes[at])).join("-"))
        }
        (_, bytes) if let Ok(bytes) = str::from_utf8(bytes) => text.write_str(bytes),
        (_, bytes) => write!(text, "0x{}", hex(bytes)),
    }
}
