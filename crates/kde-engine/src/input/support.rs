//! Where one column's values can lie: anywhere, between bounds, on a circle, or on a sphere.

use std::fmt;
use std::ops::{RangeFrom, RangeInclusive, RangeToInclusive};

use crate::Sphere;

/// The values that one column can take. The estimate keeps all its mass there.
///
/// The estimate is *folded* into the support. What a kernel would spill past a bound is mirrored
/// back, which is the reflection method (Schuster, 1985), and what it would spill past the end of a
/// period comes in at the start. The *images* of a point are the point itself and all its mirrored
/// or shifted copies, and its density is the sum of the unbounded estimate at all of them. An
/// image's coordinate is rounded to an `f64`, like any query's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Support {
    /// Any number.
    #[default]
    Unbounded,
    /// From `low` to `high` inclusive. A row outside is an error, and the density there is 0.
    Bounded {
        /// The least value, or minus infinity.
        low: f64,
        /// The greatest value, or infinity.
        high: f64,
    },
    /// A circle, on which `end` is `start` again. Rows and queries outside are wrapped.
    Periodic {
        /// Where a period starts.
        start: f64,
        /// Where the next one starts.
        end: f64,
    },
    /// The longitude of a place. With one [`Latitude`](Self::Latitude) it makes a point on the
    /// sphere, where the kernel is a function of the chord and needs no images.
    Longitude(Sphere),
    /// The latitude of that place.
    Latitude(Sphere),
}

impl Support {
    /// The bounds, or the ends of one period. They are infinite where there are none.
    pub fn ends(self) -> (f64, f64) {
        match self {
            Self::Unbounded => (f64::NEG_INFINITY, f64::INFINITY),
            Self::Bounded { low, high } => (low, high),
            Self::Periodic { start, end } => (start, end),
            Self::Longitude(sphere) => (-sphere.turn() / 2.0, sphere.turn() / 2.0),
            Self::Latitude(sphere) => (-sphere.turn() / 4.0, sphere.turn() / 4.0),
        }
    }

    /// The distance between the [`ends`](Self::ends).
    pub fn width(self) -> f64 {
        self.ends().1 - self.ends().0
    }

    /// Whether a value lies between the [`ends`](Self::ends), inclusive.
    pub fn contains(self, value: f64) -> bool {
        (self.ends().0..=self.ends().1).contains(&value)
    }

    /// The value in the support of which this one is an image.
    pub fn fold(self, value: f64) -> f64 {
        let ((low, high), width) = (self.ends(), self.width());
        // Each remainder is exact, where `value - low` would round.
        let along = |period: f64| (value % period - low % period).rem_euclid(period);
        match self {
            _ if self.contains(value) => value,
            _ if self.is_periodic() => (low + along(width)).min(high),
            _ if width.is_infinite() => self.image(value, if value < low { -1 } else { 1 }),
            _ => {
                let along = along(2.0 * width);
                (low + along.min(2.0 * width - along)).min(high)
            }
        }
    }

    /// The greatest standard deviation that a chosen kernel may have along this column, in an
    /// estimate that has `finite_columns` columns with two bounds or a period.
    ///
    /// At half of the width the estimate is nearly flat, so nothing wider is useful. The number of
    /// images grows exponentially with the number of such columns, so with more than two of them
    /// the limit falls. It stops at an eighth of the width, where the kernel reaches only the
    /// nearest copy of the support on each side. On a sphere it is the radius.
    pub fn widest_deviation(self, finite_columns: usize) -> f64 {
        self.sphere().map_or(self.width() / finite_columns.clamp(2, 8) as f64, Sphere::radius)
    }

    /// Whether this is a period, as a longitude is.
    pub fn is_periodic(self) -> bool {
        matches!(self, Self::Periodic { .. } | Self::Longitude(_))
    }

    /// The sphere, if this is a longitude or a latitude.
    pub fn sphere(self) -> Option<Sphere> {
        if let Self::Longitude(sphere) | Self::Latitude(sphere) = self {
            Some(sphere)
        } else {
            None
        }
    }

    /// Whether the values lie on a line, and not on a circle or a sphere.
    pub fn is_linear(self) -> bool {
        matches!(self, Self::Unbounded | Self::Bounded { .. })
    }

    /// Whether there is a bound or a period.
    pub fn has_images(self) -> bool {
        self.ends() != Self::Unbounded.ends()
    }

    /// Whether the ends are in order, and twice a finite width (the period of the reflections) is
    /// still finite.
    pub fn is_valid(self) -> bool {
        let (low, high) = self.ends();
        let must_be_finite = self.is_periodic() || (low.is_finite() && high.is_finite());
        low < high && (!must_be_finite || (2.0 * self.width()).is_finite())
    }

    /// Enumerates the copies of the support, by their numbers in [`image`](Self::image). First
    /// comes 0, the support itself. Then come -1, -2, ... and 1, 2, ..., each side ending at its
    /// first copy for which `matters` is false. A single bound has one copy, and an open side has
    /// none.
    pub fn copies(self, matters: impl Fn(i32) -> bool + Copy) -> impl Iterator<Item = i32> + Clone {
        let outward = |end: f64, direction: i32| {
            let count = if self.width().is_finite() { i32::MAX } else { end.is_finite().into() };
            (0..count)
                .map(move |steps| direction * (steps + 1))
                .take_while(move |&copy| matters(copy))
        };
        std::iter::once(0).chain(outward(self.ends().0, -1)).chain(outward(self.ends().1, 1))
    }

    /// Whether this copy of the support is a mirror image, in which derivatives change sign.
    pub fn mirrors(self, copy: i32) -> bool {
        copy % 2 != 0 && !self.is_periodic()
    }

    /// A value's image in another copy of the support. The copies tile the line, and are numbered
    /// upward from the support itself at 0. The image is not finite where there is no such copy.
    pub fn image(self, value: f64, copy: i32) -> f64 {
        let (low, high) = self.ends();
        let (image, shifts) = match copy {
            _ if !self.mirrors(copy) => (value, copy),
            1.. => (high + (high - value), copy - 1),
            _ => (low - (value - low), copy + 1),
        };
        if shifts == 0 { image } else { image + f64::from(shifts) * self.width() }
    }
}

impl From<RangeFrom<f64>> for Support {
    fn from(range: RangeFrom<f64>) -> Self {
        Self::Bounded { low: range.start, high: f64::INFINITY }
    }
}

impl From<RangeToInclusive<f64>> for Support {
    fn from(range: RangeToInclusive<f64>) -> Self {
        Self::Bounded { low: f64::NEG_INFINITY, high: range.end }
    }
}

impl From<RangeInclusive<f64>> for Support {
    fn from(range: RangeInclusive<f64>) -> Self {
        Self::Bounded { low: *range.start(), high: *range.end() }
    }
}

impl fmt::Display for Support {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_periodic() { "period" } else { "bounds" };
        write!(formatter, "{kind} {:?} to {:?}", self.ends().0, self.ends().1)
    }
}
