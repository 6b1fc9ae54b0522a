//! The maps that bring a skewed, heavy-tailed or bounded column closer to a normal one.

use crate::Support;
use crate::data::ColumnProfile;
use crate::data::spread::{self, Entry, Window};

/// The scales to try, in interquartile ranges. A smaller one would magnify the values near the
/// centre until the nearest looked like outliers.
const SCALES: [f64; 4] = [0.25, 0.5, 1.0, 2.0];

/// A map must raise the log likelihood by this much a row, besides what Akaike's criterion charges
/// for its two parameters. A lognormal column passes from a log deviation of about 0.3.
const LEAST_GAIN: f64 = 0.05;

/// With fewer distinct values, a column's skew and tails cannot be judged.
const LEAST_VALUES: usize = 5;

/// Offsets are kept within this many scales, so that their images are finite.
const FARTHEST: f64 = 1e300;

/// The image of a value at or past a bound. No value inside has an image beyond 1500, which is
/// about `ln(f64::MAX / 5e-324)`.
const OUTSIDE: f64 = 1e6;

/// A transformation of Johnson's (1949) family.
///
/// ```
/// use kde_core::{Settings, columns::Johnson};
///
/// let prices: Vec<f64> = (0..200).map(|step| 1.05f64.powi(step)).collect();
/// let profile = Settings::default().check_table((&prices).into())?.profiles().remove(0).unwrap();
/// let map = Johnson::fit(&profile).unwrap();
/// assert!((map.invert(map.apply(70.0)) - 70.0).abs() < 1e-9);
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the formulas define the fields")]
pub enum Johnson {
    /// `z = asinh((x - centre) / scale)`, which is linear within a scale of the centre, and
    /// logarithmic beyond. So with the centre at one end of a column it is close to a shifted
    /// logarithm, yet it maps every number.
    #[non_exhaustive]
    Unbounded { centre: f64, scale: f64 },
    /// `z = ln(x - low) - ln(high - x)`, without the term of an end that is infinite. The density
    /// is 0 at the ends and past them.
    #[non_exhaustive]
    Bounded { low: f64, high: f64 },
}

impl Johnson {
    /// `None` unless the centre is finite, and the scale is a positive normal number.
    pub fn new(centre: f64, scale: f64) -> Option<Self> {
        (centre.is_finite() && scale.is_normal() && scale > 0.0)
            .then_some(Self::Unbounded { centre, scale })
    }

    /// `None` unless the ends are valid bounds, of which one at least is finite.
    pub fn bounded(low: f64, high: f64) -> Option<Self> {
        let support = Support::Bounded { low, high };
        (support.is_valid() && support.has_images()).then_some(Self::Bounded { low, high })
    }

    /// The unbounded map under which a normal distribution fits the column best, if it is clearly
    /// better than none. The centre is the least, the median or the greatest value. Point masses
    /// are set aside.
    pub fn fit(profile: &ColumnProfile) -> Option<Self> {
        let mut ties = profile.ties.clone();
        ties.thin_masses();
        let mut entries = ties.entries();
        entries.retain(|entry| profile.far_masses().all(|(value, _)| value != entry.0));
        let entries = spread::normalised(entries);
        let least_gain = LEAST_GAIN + 2.0 / profile.size;
        if entries.len() < LEAST_VALUES || rough_gain(&entries) < least_gain / 2.0 {
            return None;
        }

        let (lower, upper) = spread::central_range(&entries, 0.25, profile.size);
        let median = Window::new(0.5, profile.size).mean(&entries);
        let centres = [entries[0].0, median, entries[entries.len() - 1].0];
        // A scale under the rounding step would stretch the first step, and raise the likelihood
        // only because the values are rounded. The margin admits a scale of exactly one step.
        let scales = SCALES.map(|scale| scale * (upper - lower)).into_iter();
        let scales = scales.filter(|&scale| scale > 0.999 * profile.step());
        let maps = centres.map(|centre| scales.clone().flat_map(move |it| Self::new(centre, it)));
        let mut best = (least_gain - spread::deviation(entries.iter().copied(), 1.0).ln(), None);
        for map in maps.into_iter().flatten() {
            let mapped = Vec::from_iter(entries.iter().map(|&(x, w)| (map.apply(x), w)));
            let log_jacobian: f64 = entries.iter().map(|&(x, w)| w * map.log_jacobian(x)).sum();
            let likelihood = log_jacobian - spread::deviation(mapped.into_iter(), 1.0).ln();
            // The margin keeps rounding from deciding between maps that fit equally well.
            if likelihood > best.0 + 1e-9 {
                best = (likelihood, Some(map));
            }
        }
        best.1
    }

    /// The same map for values that were divided by `unit`, up to a shift of `z`.
    pub fn in_units_of(self, unit: f64) -> Option<Self> {
        match self {
            Self::Unbounded { centre, scale } => Self::new(centre / unit, scale / unit),
            Self::Bounded { low, high } => Self::bounded(low / unit, high / unit),
        }
    }

    /// `z` at `x`. It is finite, except that NaN stays NaN.
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Unbounded { centre, scale } => offset(value, centre, scale).asinh(),
            Self::Bounded { low, .. } if value <= low => -OUTSIDE,
            Self::Bounded { high, .. } if value >= high => OUTSIDE,
            Self::Bounded { low, high } => log_gap(value, low) - log_gap(value, high),
        }
    }

    /// `x` at `z`.
    pub fn invert(self, mapped: f64) -> f64 {
        let value = match self {
            Self::Unbounded { centre, scale } => centre + scale * mapped.sinh(),
            Self::Bounded { low, high: f64::INFINITY } => low + mapped.exp(),
            Self::Bounded { low: f64::NEG_INFINITY, high } => high - (-mapped).exp(),
            Self::Bounded { low, high } => {
                let gap = (high - low) / (1.0 + mapped.abs().exp());
                if mapped < 0.0 { low + gap } else { high - gap }
            }
        };
        value.clamp(f64::MIN, f64::MAX)
    }

    /// `ln dz/dx` at `x`.
    pub fn log_jacobian(self, value: f64) -> f64 {
        match self {
            Self::Unbounded { centre, scale } => {
                -offset(value, centre, scale).hypot(1.0).ln() - scale.ln()
            }
            Self::Bounded { low, high } if value <= low || value >= high => f64::NEG_INFINITY,
            Self::Bounded { low, high } => {
                log_gap(0.0, high - low) - log_gap(value, low) - log_gap(value, high)
            }
        }
    }

    /// The derivative of the [log Jacobian](Self::log_jacobian) by `x`.
    pub(crate) fn log_jacobian_derivative(self, value: f64) -> f64 {
        match self {
            Self::Unbounded { centre, scale } => {
                let offset = offset(value, centre, scale);
                -(offset + offset.recip()).recip() / scale
            }
            Self::Bounded { low, high } => (high - value).recip() - (value - low).recip(),
        }
    }

    /// The image of a column's bounds. A period has none, and stays as it is.
    pub fn support(self, support: Support) -> Support {
        let image = |end: f64| match self.apply(end) {
            image if end.is_finite() && image.abs() < OUTSIDE => image,
            image => image * f64::INFINITY,
        };
        match support {
            Support::Bounded { low, high } => {
                Support::Bounded { low: image(low), high: image(high) }
            }
            other => other,
        }
    }

    /// The bounds that have this [image](Self::support).
    pub(crate) fn origin(self, image: Support) -> Support {
        let ends = <[f64; 2]>::from(image.ends()).map(|end| self.invert(end));
        let [low, high] =
            ends.map(|end| if end.abs() == f64::MAX { end * f64::INFINITY } else { end });
        Support::Bounded { low, high }
    }
}

fn offset(value: f64, centre: f64, scale: f64) -> f64 {
    ((value - centre) / scale).clamp(-FARTHEST, FARTHEST)
}

/// The log of the distance to an end, or 0 if that is infinite.
fn log_gap(value: f64, end: f64) -> f64 {
    if end.is_finite() { (value - end).abs().clamp(0.0, f64::MAX).ln() } else { 0.0 }
}

/// What the best of all maps could gain a row, from the skewness and the excess kurtosis: the
/// negentropy `skewness^2 / 12 + kurtosis^2 / 48` (Jones and Sibson, 1987). It saves trying the
/// maps on a column that is nearly normal. Light tails don't count, since no map here corrects
/// them.
fn rough_gain(entries: &[Entry]) -> f64 {
    let deviation = spread::deviation(entries.iter().copied(), 1.0);
    let standard = entries.iter().map(|&(x, w)| ((x - entries[0].0) / deviation, w));
    let mean: f64 = standard.clone().map(|(z, w)| w * z).sum();
    let moment = |power| standard.clone().map(|(z, w)| w * (z - mean).powi(power)).sum::<f64>();
    moment(3).powi(2) / 12.0 + (moment(4) - 3.0).max(0.0).powi(2) / 48.0
}
