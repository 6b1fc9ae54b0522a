//! The standard normal's density and upper tail.

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::LazyLock;

/// `1 / sqrt(2 pi)`.
const PEAK: f64 = 0.398_942_280_401_432_7;

/// Near the centre the tail comes from Taylor series, several times faster than from `erfc`. There
/// are this many to a unit, out to a tail of 6e-16.
const SERIES_PER_UNIT: f64 = 32.0;
const SERIES: usize = 256;

/// The first term left out is about `(8 / 64)^11 / 11! = 3e-18` of the tail at most.
const TERMS: usize = 11;

static TAYLOR: LazyLock<Vec<[f64; TERMS]>> =
    LazyLock::new(|| (0..SERIES).map(|index| taylor(index as f64 / SERIES_PER_UNIT)).collect());

#[inline]
pub(super) fn density(r: f64) -> f64 {
    PEAK * (-0.5 * r * r).exp()
}

/// The mass above `r >= 0`.
#[inline]
pub(super) fn tail(r: f64) -> f64 {
    let index = (r * SERIES_PER_UNIT + 0.5) as u32;
    let step = r - f64::from(index) / SERIES_PER_UNIT;
    match TAYLOR.get(index as usize) {
        Some(terms) => terms.iter().rfold(0.0, |sum, term| sum * step + term),
        None => by_erfc(r),
    }
}

fn by_erfc(r: f64) -> f64 {
    0.5 * libm::erfc(r * FRAC_1_SQRT_2)
}

/// The tail satisfies `T'' = -r T'`, which gives each term from the two before it.
fn taylor(r: f64) -> [f64; TERMS] {
    let mut terms = [0.0; TERMS];
    (terms[0], terms[1]) = (by_erfc(r), -density(r));
    for order in 2..TERMS {
        let n = order as f64;
        terms[order] =
            -(r * (n - 1.0) * terms[order - 1] + (n - 2.0) * terms[order - 2]) / (n * (n - 1.0));
    }
    terms
}
