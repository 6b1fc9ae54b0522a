//! One column in the search's own units, with its outliers tamed.

use std::f64::consts::TAU;

use crate::Support;

/// A residual is tamed at this many times the 0.9 quantile of its class's: 6.6 deviations for
/// normal data, which is untouched, while up to a tenth of a class may be outliers.
const TAMED_AT: f64 = 4.0;

/// Values are kept within this many units of the centre, so that no square overflows.
const FARTHEST: f64 = 1e40;

/// Two values this close, relative to their size, differ by the rounding of one operation.
const ROUNDING: f64 = 2.0 * f64::EPSILON;

/// A coordinate is `(value - centre) / unit`.
#[derive(Clone, Copy)]
pub(super) struct Units {
    pub(super) centre: f64,
    pub(super) unit: f64,
}

/// One class along one coordinate.
pub(super) struct Coordinate {
    pub(super) values: Vec<f64>,
    pub(super) median: f64,
    /// From the median, tamed. Only means, deviations and ranges use them.
    pub(super) residuals: Vec<f64>,
}

/// The coordinates of a column, from each class's values. A periodic column has two, a point on a
/// circle: a Gaussian of the chord is close to the wrapped Gaussian at every width.
///
/// `fallback` is the unit if these values are all the same.
pub(super) fn coordinates(
    classes: Vec<Vec<f64>>,
    support: Support,
    fallback: f64,
) -> (Units, Vec<Vec<Coordinate>>) {
    if let Support::Periodic { start, .. } = support {
        let units = Units { centre: start, unit: support.width() / TAU };
        let on_circle = |side: fn(f64) -> f64| {
            let angle = |&value: &f64| (support.fold(value) - start) / units.unit;
            let class =
                |values: &Vec<f64>| Coordinate::new(values.iter().map(angle).map(side).collect());
            classes.iter().map(class).collect()
        };
        return (units, vec![on_circle(f64::cos), on_circle(f64::sin)]);
    }
    let mut classes: Vec<Coordinate> = classes.into_iter().map(Coordinate::new).collect();
    let mut medians = Vec::from_iter(classes.iter().map(|class| class.median));
    medians.sort_by(f64::total_cmp);
    let residuals = classes.iter().flat_map(|class| &class.residuals);
    let spread =
        residuals.map(|residual| residual.abs()).filter(|&size| size > 0.0).reduce(f64::max);
    // With no spread within them, the closest classes are put four units apart.
    let gaps = medians.windows(2).map(|pair| difference(pair[1], pair[0]) / 4.0);
    let unit = spread.or(gaps.filter(|&gap| gap > 0.0).reduce(f64::min)).unwrap_or(fallback);
    let units =
        Units { centre: median(&mut medians), unit: unit.clamp(f64::MIN_POSITIVE, f64::MAX) };
    for class in &mut classes {
        for value in class.values.iter_mut().chain([&mut class.median]) {
            *value = units.coordinate(*value);
        }
        class.residuals.iter_mut().for_each(|residual| *residual /= units.unit);
    }
    (units, vec![classes])
}

impl Units {
    pub(super) fn coordinate(self, value: f64) -> f64 {
        ((value - self.centre) / self.unit).clamp(-FARTHEST, FARTHEST)
    }

    pub(super) fn value(self, coordinate: f64) -> f64 {
        self.centre + coordinate * self.unit
    }
}

impl Coordinate {
    fn new(values: Vec<f64>) -> Self {
        let median = median(&mut values.clone());
        let mut residuals = Vec::from_iter(values.iter().map(|&value| difference(value, median)));
        // Zeros are left out, so that a sparse column keeps its few other values.
        let mut sizes =
            Vec::from_iter(residuals.iter().map(|x| x.abs()).filter(|&size| size > 0.0));
        if let Some(last) = sizes.len().checked_sub(1) {
            let quantile = *sizes.select_nth_unstable_by(last * 9 / 10, f64::total_cmp).1;
            let reach = (TAMED_AT * quantile).min(f64::MAX);
            residuals.iter_mut().for_each(|residual| *residual = residual.clamp(-reach, reach));
        }
        Self { values, median, residuals }
    }
}

/// `a - b`, or 0 if rounding alone could make it.
fn difference(a: f64, b: f64) -> f64 {
    if (a - b).abs() <= ROUNDING * a.abs().max(b.abs()) { 0.0 } else { a - b }
}

fn median(values: &mut [f64]) -> f64 {
    let last = values.len() - 1;
    let mut ranked = |rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1;
    ranked(last / 2).midpoint(ranked(last.div_ceil(2)))
}
