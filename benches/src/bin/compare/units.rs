//! Figures rounded for reading.

use std::fmt;

pub(crate) const MEGABYTE: f64 = 1e6;

pub(crate) fn megabytes(bytes: f64) -> String {
    format!("{:.0} MB", bytes / MEGABYTE)
}

pub(crate) struct Seconds(pub(crate) f64);

impl fmt::Display for Seconds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            1.0.. => write!(out, "{} s", rounded(self.0)),
            1e-3.. => write!(out, "{} ms", rounded(self.0 * 1e3)),
            _ => write!(out, "{} µs", rounded(self.0 * 1e6)),
        }
    }
}

/// At least two significant digits, from 0.1 up.
pub(crate) fn rounded(value: f64) -> String {
    let decimals = usize::from(value < 10.0) + usize::from(value < 1.0);
    format!("{value:.decimals$}")
}
