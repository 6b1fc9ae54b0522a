//! Standardising one column for the search, with a robust centre and winsorised residuals.

use std::f64::consts::TAU;

use kde_core::Place;
use kde_core::data::{difference, median, winsorised_residuals};

use crate::Support;

/// Values are kept within this many units of the centre, so that no square overflows.
const FARTHEST: f64 = 1e40;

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
    /// The winsorised residuals from the median. Only means, deviations and ranges use them.
    pub(super) residuals: Vec<f64>,
}

/// The standardised coordinates of a column, from each class's values. A periodic column has two,
/// the cosine and sine of its angle. A Gaussian kernel on those is the von Mises kernel, which is
/// close to the wrapped Gaussian at every width.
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
    // If no class has any spread, the unit is a quarter of the least gap between two classes, so
    // that a kernel of unit width separates them.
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

/// The three coordinates in space of a place, from each class's rows, which have `width` columns. A
/// Gaussian on those is the kernel on the sphere.
pub(super) fn in_space(
    classes: &[Vec<f64>],
    width: usize,
    place: Place,
    unit: f64,
) -> Vec<Vec<Coordinate>> {
    let embedded = Vec::from_iter(classes.iter().map(|rows| place.embedded(rows, width)));
    let axis = |axis: usize| {
        let class = |points: &Vec<f64>| {
            Coordinate::new(
                points[axis..]
                    .iter()
                    .step_by(width + 1)
                    .map(|x| (x - embedded[0][axis]) / unit)
                    .collect(),
            )
        };
        embedded.iter().map(class).collect()
    };
    [place.longitude, place.latitude, width].map(axis).into()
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
        let (median, residuals) = winsorised_residuals(&values);
        Self { values, median, residuals }
    }
}
