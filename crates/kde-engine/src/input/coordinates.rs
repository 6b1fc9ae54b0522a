//! The engines' coordinates, in which the kernel is spherical and differences keep every digit.
//!
//! Rounding `x / s` would cost timestamps and far clusters their digits. With a diagonal bandwidth
//! the points therefore stay as they are, and differences are scaled. A matrix bandwidth mixes the
//! axes, so the points are whitened once, into double-double numbers.

use fearless_simd::Level;

use super::cholesky::LowerTriangular;
use crate::numeric::DoubleDouble;
use crate::parallel;
use crate::simd::dispatch;

/// Stands for a whitened coordinate that overflowed.
const OVERFLOWED: f64 = f64::MAX / 4.0;

/// Points times a whitening matrix, each coordinate the sum of a high and a low part.
pub(crate) struct Whitened {
    high: Vec<f64>,
    low: Vec<f64>,
}

impl Whitened {
    pub(crate) fn new(values: &[f64], whitening: &LowerTriangular, level: Level) -> Self {
        let (mut high, mut low) = (vec![0.0; values.len()], vec![0.0; values.len()]);
        let size = 1024 * whitening.columns().len();
        let pieces = values.chunks(size).zip(high.chunks_mut(size)).zip(low.chunks_mut(size));
        parallel::map(values.len() > size, pieces, |((values, high), low)| {
            dispatch!(level, _ => whiten(whitening, values, high, low));
        });
        Self { high, low }
    }
}

/// Along an axis, two points are `((high_a - high_b) + (low_a - low_b)) * scale` bandwidths apart.
#[derive(Clone, Copy)]
pub(crate) struct Coordinates<'a> {
    high: &'a [f64],
    /// `None` for a diagonal bandwidth. Otherwise every scale is 1.
    low: Option<&'a [f64]>,
    pub(crate) scale: &'a [f64],
}

impl<'a> Coordinates<'a> {
    pub(crate) fn new(values: &'a [f64], whitened: Option<&'a Whitened>, scale: &'a [f64]) -> Self {
        let high = whitened.map_or(values, |whitened| &whitened.high);
        Self { high, low: whitened.map(|whitened| whitened.low.as_slice()), scale }
    }

    /// The high parts of all points, one point after another.
    pub(crate) fn values(&self) -> &'a [f64] {
        self.high
    }

    /// How many bandwidths the point lies above `origin` on an axis.
    #[inline(always)]
    pub(crate) fn offset(&self, point: usize, axis: usize, origin: f64) -> f64 {
        ((self.high(point)[axis] - origin) + self.low(point, axis)) * self.scale[axis]
    }

    /// [`Self::offset`] on every axis.
    #[inline(always)]
    pub(crate) fn write_offsets(&self, point: usize, origin: &[f64], offsets: &mut [f64]) {
        let axes = offsets.iter_mut().zip(self.high(point).iter().zip(origin));
        match self.lows(point) {
            Some(lows) => {
                axes.zip(lows).for_each(|((to, (x, origin)), low)| *to = (x - origin) + low)
            }
            None => {
                axes.zip(self.scale).for_each(|((to, (x, origin)), by)| *to = (x - origin) * by)
            }
        }
    }

    #[inline(always)]
    pub(crate) fn lows(&self, point: usize) -> Option<&'a [f64]> {
        self.low.map(|low| &low[point * self.dimension()..][..self.dimension()])
    }

    #[inline(always)]
    pub(crate) fn dimension(&self) -> usize {
        self.scale.len()
    }

    #[inline(always)]
    pub(crate) fn has_low_parts(&self) -> bool {
        self.low.is_some()
    }

    #[inline(always)]
    pub(crate) fn high(&self, point: usize) -> &'a [f64] {
        &self.high[point * self.dimension()..][..self.dimension()]
    }

    #[inline(always)]
    pub(crate) fn low(&self, point: usize, axis: usize) -> f64 {
        self.low.map_or(0.0, |low| low[point * self.dimension() + axis])
    }

    pub(crate) fn coincide(&self, a: usize, b: usize) -> bool {
        self.high(a) == self.high(b)
            && (0..self.dimension()).all(|axis| self.low(a, axis) == self.low(b, axis))
    }
}

#[inline(always)]
fn whiten(whitening: &LowerTriangular, values: &[f64], high: &mut [f64], low: &mut [f64]) {
    let dimension = whitening.columns().len();
    let outputs = high.chunks_mut(dimension).zip(low.chunks_mut(dimension));
    let mut product = vec![DoubleDouble::default(); dimension];
    for (point, (high, low)) in values.chunks(dimension).zip(outputs) {
        whitening.multiply(point.iter().map(|&x| x.into()), &mut product);
        for ((high, low), x) in high.iter_mut().zip(low).zip(&product) {
            (*high, *low) =
                if (x.high + x.low).is_finite() { (x.high, x.low) } else { (OVERFLOWED, 0.0) };
        }
    }
}
