//! Round numbers along an axis, at any scale and any distance from 0.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

use super::text;
use crate::plot::figure::{Graduation, Scale};

/// The least distance between ticks, unless the axis is so short that it would have under three.
const SPACING: f64 = 46.0;

/// The least space between neighbouring numbers.
const GAP: f64 = 8.0;

/// Ticks that need more digits than this are counted from a round origin.
const MAX_DIGITS: u32 = 6;

/// An axis with its ticks chosen. Plotters sees it as running from 0 to 1.
#[derive(Clone)]
pub(super) struct Ticks {
    /// Each tick's fraction of the way along, and its number.
    ticks: Vec<(f64, String)>,
    /// What follows the axis's label: the origin, if it is not 0.
    pub(super) suffix: String,
}

impl Ticks {
    /// The finest ticks that fit in `length`, and at least two. `extent` is the room that a number
    /// takes along the axis, and no number sticks out past its ends by more than `overhang`.
    pub(super) fn new(
        scale: &Scale,
        length: f64,
        overhang: f64,
        extent: impl Fn(&str) -> f64,
    ) -> Self {
        let least_spacing = SPACING.min(length / 5.0);
        let mut best = Self { ticks: Vec::new(), suffix: String::new() };
        for mut next in Self::candidates(scale, least_spacing / length) {
            next.ticks.retain(|(at, number)| {
                extent(number) / 2.0 <= at.min(1.0 - at) * length + overhang
            });
            if next.ticks.len() < 2 {
                continue;
            }
            let spacing = next
                .ticks
                .array_windows()
                .map(|[a, b]| (b.0 - a.0) * length)
                .fold(f64::MAX, f64::min);
            // A logarithmic axis has uneven gaps, and this is the narrowest.
            if spacing >= least_spacing * if scale.is_log() { 0.6 } else { 1.0 }
                && next.numbers().all(|number| extent(number) + GAP <= spacing)
            {
                return next;
            }
            // If no step fits, the two ends of the coarsest will do.
            next.ticks.drain(1..next.ticks.len() - 1);
            best = next;
        }
        best
    }

    /// Sets of ticks from fine to coarse. The first are about this fraction of the axis apart.
    fn candidates(scale: &Scale, fraction: f64) -> Vec<Self> {
        let finest = ((scale.high - scale.low) * fraction).log10().floor();
        let powers = (0..2).filter(|_| finest.is_finite()).map(|up| finest as i32 + up);
        let in_decimals = |power| [1, 2, 5].map(|multiple| Self::every(multiple, power, scale));
        let in_degrees = |power, sides| match power {
            ..=0 => [1, 2, 5].map(|multiple| Self::degrees(multiple, power, sides, scale)).into(),
            _ => {
                Vec::from([1, 2, 3, 6, 9].map(|multiple| Self::degrees(multiple, 1, sides, scale)))
            }
        };
        match scale.graduation {
            Graduation::None => Vec::new(),
            Graduation::Longitudes => {
                powers.flat_map(|power| in_degrees(power, ["W", "E"])).collect()
            }
            Graduation::Latitudes => {
                powers.flat_map(|power| in_degrees(power, ["S", "N"])).collect()
            }
            Graduation::Logarithmic if scale.high > 8.0 * scale.low => {
                let within =
                    [&[1, 2, 5][..], &[1, 3]].map(|multiples| Self::decades(multiples, 1, scale));
                let whole =
                    [1, 2, 3, 5, 10, 20, 50, 100].map(|stride| Self::decades(&[1], stride, scale));
                within.into_iter().chain(whole).collect()
            }
            _ => powers.flat_map(in_decimals).collect(),
        }
    }

    /// Ticks at these multiples of every `stride`th power of ten.
    fn decades(multiples: &[i64], stride: i32, scale: &Scale) -> Self {
        let [first, last] = [scale.low, scale.high].map(|end| end.log10().floor() as i32);
        let is_plain = first >= -4 && last < MAX_DIGITS as i32;
        let tick = |(multiple, power): (i64, i32)| {
            let number = match multiple {
                _ if is_plain => decimal(multiple, power),
                1 => format!("10{}", superscript(power)),
                _ => format!("{multiple}×10{}", superscript(power)),
            };
            (scale.fraction(multiple as f64 * ten_to(power)), number)
        };
        let powers = (first..=last).filter(|power| power % stride == 0);
        let ticks = powers
            .flat_map(|power| multiples.iter().map(move |&multiple| (multiple, power)))
            .map(tick);
        Self {
            ticks: ticks.filter(|tick| (-1e-9..=1.0 + 1e-9).contains(&tick.0)).collect(),
            suffix: String::new(),
        }
    }

    /// Ticks at each multiple of `multiple * 10^power` degrees. `sides` are the letters for
    /// negative and positive angles.
    fn degrees(multiple: i64, power: i32, sides: [&str; 2], scale: &Scale) -> Self {
        let (unit, half_turn) = (ten_to(power), (180.0 * ten_to(-power)).round() as i64);
        let tick = |count: i64| {
            let folded = half_turn - (half_turn - count).rem_euclid(2 * half_turn);
            let side = if folded % half_turn == 0 { "" } else { sides[usize::from(folded > 0)] };
            let number = if folded == 0 { "0".to_owned() } else { decimal(folded.abs(), power) };
            (scale.fraction(count as f64 * unit), format!("{number}°{side}"))
        };
        let counts = (scale.low / unit).ceil() as i64..=(scale.high / unit).floor() as i64;
        Self {
            ticks: counts.filter(|count| count % multiple == 0).map(tick).collect(),
            suffix: String::new(),
        }
    }

    /// Ticks at each multiple of `multiple * 10^power`.
    fn every(multiple: i64, power: i32, scale: &Scale) -> Self {
        let unit = ten_to(power);
        let (first, last) = ((scale.low / unit).ceil() as i64, (scale.high / unit).floor() as i64);
        let outer = if first + last < 0 { first } else { last };
        let is_long = outer.abs() >= 10_i64.pow(MAX_DIGITS);
        let round = 10_i64.pow(digits(last - first) + 1);
        let origin = if is_long { outer / round * round } else { 0 };
        let largest = (first - origin).abs().max((last - origin).abs());
        let tick = |count: i64| {
            (scale.fraction(count as f64 * unit), number(count - origin, power, digits(largest)))
        };
        let sign = if origin > 0 { '−' } else { '+' };
        Self {
            ticks: (first..=last).filter(|count| count % multiple == 0).map(tick).collect(),
            suffix: if is_long {
                format!(" {sign} {}", exact(origin.abs(), power))
            } else {
                String::new()
            },
        }
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = &str> {
        self.ticks.iter().map(|(_, number)| number.as_str())
    }

    pub(super) fn number_at(&self, fraction: f64) -> String {
        let tick = self.ticks.iter().find(|tick| tick.0 == fraction);
        tick.map(|(_, number)| number.clone()).unwrap_or_default()
    }

    pub(super) fn widest(&self) -> f64 {
        self.numbers().map(|number| text::width(number, text::SMALL)).fold(0.0, f64::max)
    }
}

impl Ranged for Ticks {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, fraction: &f64, (start, end): (i32, i32)) -> i32 {
        start + (fraction * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        0.0..1.0
    }
}

fn ten_to(power: i32) -> f64 {
    10_f64.powf(f64::from(power))
}

fn digits(count: i64) -> u32 {
    count.abs().max(1).ilog10() + 1
}

/// `count * 10^power`, in the same form as all counts of up to `digits` digits.
fn number(count: i64, power: i32, digits: u32) -> String {
    let exponent = power + digits as i32 - 1;
    match count {
        0 => "0".to_owned(),
        _ if (-4..MAX_DIGITS as i32).contains(&exponent) => decimal(count, power),
        _ => format!("{}×10{}", decimal(count, power - exponent), superscript(exponent)),
    }
}

/// `count * 10^power` with no zeros at the end of a fraction, in the shorter form.
fn exact(count: i64, power: i32) -> String {
    if count % 10 == 0 && count != 0 {
        return exact(count / 10, power + 1);
    }
    let forms = [decimal(count, power), number(count, power, digits(count))];
    forms.into_iter().min_by_key(|form| form.chars().count()).unwrap_or_default()
}

/// `count * 10^power`, written out with no rounding.
fn decimal(count: i64, power: i32) -> String {
    let (places, zeros) = ((-power).max(0) as usize, power.max(0) as usize);
    let mut text = format!("{:0width$}{}", count.abs(), "0".repeat(zeros), width = places + 1);
    if places > 0 {
        text.insert(text.len() - places, '.');
    }
    if count < 0 { format!("−{text}") } else { text }
}

fn superscript(exponent: i32) -> String {
    const DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raised = |digit: char| digit.to_digit(10).map_or('⁻', |digit| DIGITS[digit as usize]);
    exponent.to_string().chars().map(raised).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(number: &str) -> f64 {
        let plain = |character| match "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().position(|raised| raised == character)
        {
            Some(digit) => digit.to_string(),
            None => character.to_string().replace(['−', '⁻'], "-"),
        };
        number
            .replace("×10", "e")
            .replace(' ', "")
            .chars()
            .map(plain)
            .collect::<String>()
            .parse()
            .unwrap()
    }

    #[test]
    fn each_tick_is_where_its_number_says() {
        for power in (-290..290).step_by(7).chain(-9..9) {
            for (start, span) in
                [(0.0, 1.0), (-3.7, 5.1), (123.4, 2.3), (-1.7e9, 8.8), (9.99e10, 3.0)]
            {
                let scale = Scale::new("", start * ten_to(power), (start + span) * ten_to(power));
                let ticks =
                    Ticks::new(&scale, 500.0, 0.0, |number| text::width(number, text::SMALL));
                let origin = if ticks.suffix.is_empty() { 0.0 } else { -read(&ticks.suffix) };
                assert!((2..=11).contains(&ticks.ticks.len()), "{start}, {span}, {power}");
                for (fraction, number) in &ticks.ticks {
                    let error = scale.fraction(origin + read(number)) - fraction;
                    assert!(error.abs() < 1e-4 && number.chars().count() < 16, "{number}");
                }
            }
        }
    }
}
