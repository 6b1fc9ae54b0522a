//! The forms of value that several flags take.

use std::fmt::Display;
use std::str::FromStr;

use anyhow::ensure;
use kde_core::Support;

use crate::report::rounded;
use crate::table::check_exact;

/// `KEY=VALUE`, or only `VALUE`. The key may itself hold `=`.
#[derive(Clone)]
pub(crate) struct Keyed<T> {
    pub(crate) key: Option<String>,
    pub(crate) value: T,
}

impl<T: FromStr<Err: Display>> FromStr for Keyed<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) = split(text);
        Ok(Self { key, value: parse(value)? })
    }
}

/// `NAME=VALUE`.
#[derive(Clone)]
pub(crate) struct Named<T> {
    pub(crate) name: String,
    pub(crate) value: T,
}

impl<T: FromStr<Err: Display>> FromStr for Named<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = split(text);
        Ok(Self { name: name.ok_or("give a name, `=` and a value")?, value: parse(value)? })
    }
}

fn split(text: &str) -> (Option<String>, &str) {
    text.rsplit_once('=').map_or((None, text), |(key, value)| (Some(key.trim().into()), value))
}

fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.trim().parse().map_err(|error: T::Err| error.to_string())
}

/// A value of one of the table's columns. As in a cell, an integer that would be rounded is refused.
#[derive(Clone, Copy)]
pub(crate) struct Coordinate(pub(crate) f64);

impl FromStr for Coordinate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        check_exact(text, parse(text)?).map(Self)
    }
}

/// `LOW..HIGH`. An end that is left out is infinite.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl Span {
    /// The ends of an axis, with those of `usual` for any that is left out. Longitudes run east, so
    /// `170..-170` crosses the date line.
    pub(crate) fn over(self, usual: (f64, f64), support: Support) -> anyhow::Result<(f64, f64)> {
        let pick = |given: f64, usual: f64| if given.is_finite() { given } else { usual };
        let (low, mut high) = (pick(self.low, usual.0), pick(self.high, usual.1));
        match support {
            Support::Longitude(sphere)
                if (sphere.turn()..f64::INFINITY).contains(&(self.high - self.low)) =>
            {
                high = low + sphere.turn();
            }
            Support::Longitude(sphere) => {
                let turns = ((high - low) / sphere.turn()).ceil() - 1.0;
                high -= if low == high { 0.0 } else { turns * sphere.turn() };
            }
            Support::Latitude(_) => {
                ensure!(
                    support.contains(low) && support.contains(high),
                    "--limits has a latitude beyond 90"
                );
            }
            _ => {}
        }
        ensure!(
            low < high,
            "--limits leaves an axis from {} to {}, which is empty",
            rounded(low),
            rounded(high)
        );
        Ok((low, high))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "give two ends with `..` between them, as in 0..1, or one, as in 0..";
        let end = |text: &str, absent: f64| match text.trim() {
            "" => Ok(absent),
            text => {
                check_exact(text, text.parse().ok().filter(|it: &f64| !it.is_nan()).ok_or(FORM)?)
            }
        };
        let (low, high) = text.split_once("..").ok_or(FORM)?;
        Ok(Self { low: end(low, f64::NEG_INFINITY)?, high: end(high, f64::INFINITY)? })
    }
}
