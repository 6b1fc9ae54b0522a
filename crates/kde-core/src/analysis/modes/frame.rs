//! The coordinates in which modes are searched for: those of one estimate, the *reference*.
//!
//! A [`Kde`] is its own reference, once it is shifted towards 0. A mixture's is one of its terms,
//! so that the search takes even steps along a mapped column. The objective is still the log
//! density in the data's units, whose modes are the same points in any coordinates. With a place,
//! the search runs on the rows embedded in three dimensions.

use nalgebra::{DMatrix, Vector3};

use super::log_density::Iterate;
use crate::columns::Column;
use crate::estimate::LogGradients;
use crate::{Error, Kde, Mixture, Place, Result, Support, Term};

/// Both are multiples of [`Iterate::scale`]. A mode within `ON_BOUND` of a bound is moved onto it,
/// since a dip between the mode and its mirror image would be under 1e-12 deep. A mode within
/// `ON_SEAM` of a period's end is moved to the period's start, which is within its own error.
const ON_BOUND: f64 = 1e-3;
const ON_SEAM: f64 = 1e-6;

pub(super) struct Frame {
    pub(super) reference: Kde,
    /// The terms to start from, with the reference alone for a `Kde`.
    pub(super) mixture: Mixture,
    /// The reference's maps, and what was subtracted from each column after them.
    columns: Vec<Column>,
    origin: Vec<f64>,
    /// The supports in the data's units.
    supports: Vec<Support>,
    /// The estimate, if it has a place. Everything above is then of its embedded rows.
    spherical: Option<(Kde, Place)>,
}

impl Frame {
    pub(super) fn new(whole: &Mixture) -> Result<Self> {
        let supports = whole.supports().to_vec();
        if let Some(kde) = whole.plain()? {
            kde.check_differentiable()?;
            let (spherical, kde) = (kde.place().map(|place| (kde.clone(), place)), kde.euclidean());
            let ((reference, origin), supports) = (kde.recentred()?, kde.supports().to_vec());
            let (mixture, columns) = (reference.clone().into(), vec![Column::Number; origin.len()]);
            return Ok(Self { reference, mixture, columns, origin, supports, spherical });
        } else if Place::of(&supports).is_some() {
            return Err(Error::NotForPlaces {
                what: "a search for the modes of mapped columns".into(),
            });
        }
        let tolerance = whole.tolerance().min(Kde::DEFAULT_TOLERANCE);
        let mixture = Mixture::of_terms(whole.terms().to_vec(), supports.clone(), tolerance)?;
        // A term that maps a bound to infinity could not reach another's mode on it.
        let rank = |term: &Term| {
            let supports = term.estimate.numbers().supports().iter();
            supports.filter(|support| support.has_images()).count() as f64 + term.log_weight.exp()
        };
        let best = mixture.terms().iter().max_by(|a, b| rank(a).total_cmp(&rank(b)));
        let best = &best.expect("a mixture has a term").estimate;
        let (reference, columns) = (best.numbers().clone(), best.columns().to_vec());
        reference.check_differentiable()?;
        Ok(Self {
            reference,
            origin: vec![0.0; columns.len()],
            columns,
            mixture,
            supports,
            spherical: None,
        })
    }

    /// Whether the density is the reference's own.
    pub(super) fn is_plain(&self) -> bool {
        matches!(self.mixture.plain(), Ok(Some(_)))
    }

    /// A point's coordinates.
    pub(super) fn coordinates(&self, point: &[f64]) -> Vec<f64> {
        let embedded = self.spherical.as_ref().map(|(_, place)| place.embedded(point, point.len()));
        (0..)
            .zip(embedded.as_deref().unwrap_or(point))
            .map(|(column, &x)| self.coordinate(column, x))
            .collect()
    }

    fn coordinate(&self, column: usize, value: f64) -> f64 {
        let mapped = self.columns[column].apply(self.supports[column].fold(value));
        (mapped - self.origin[column]).clamp(f64::MIN, f64::MAX)
    }

    /// The coordinates of points that are given in one term's.
    pub(super) fn convert(&self, term: &Term, points: &mut [f64]) {
        for (x, at) in points.iter_mut().zip((0..self.columns.len()).cycle()) {
            if term.estimate.columns()[at] != self.columns[at] {
                *x = self.columns[at].apply(term.estimate.columns()[at].invert(*x));
            }
        }
    }

    /// The point that an ascent has ended at, in the data's units.
    pub(super) fn end_point(&self, iterate: &Iterate) -> Vec<f64> {
        let mut point = Vec::from_iter(self.values(iterate));
        if let Some((kde, place)) = &self.spherical {
            let up = place.in_space(&point);
            point.pop();
            place.set(&mut point, up);
            point[place.longitude] = kde.data().own_longitude(*place, point[place.longitude]);
        }
        point
    }

    /// The reference's objective, with a penalty for leaving the sphere if there is a place. A
    /// point in space gets the log density of the nearest point on the sphere, minus `h^2 / 2` for
    /// its height `h` in the kernel's standard deviations. So the modes in space are those on the
    /// sphere.
    pub(super) fn on_sphere(
        &self,
        points: &[f64],
        objective: impl Fn(&[f64]) -> LogGradients,
    ) -> LogGradients {
        let Some((kde, place)) = &self.spherical else { return objective(points) };
        let (width, radius) = (self.origin.len(), place.sphere.radius());
        let (axes, origin) =
            ([place.longitude, place.latitude, width - 1], place.in_space(&self.origin));
        let (bandwidth, deviation) =
            (kde.bandwidth().per_axis()[place.longitude], kde.kernel().deviation());
        let mut beneath = points.to_vec();
        let polar = Vec::from_iter(beneath.chunks_mut(width).map(|point| {
            let vector = place.in_space(point) + origin;
            let up = vector.try_normalize(0.0).unwrap_or(Vector3::z());
            axes.iter().zip(&(up * radius - origin)).for_each(|(&at, &x)| point[at] = x);
            (up, vector.norm().max(f64::EPSILON * radius))
        }));
        let mut found = objective(&beneath);
        for (at, (gradient, (up, length))) in
            found.gradients.chunks_mut(width).zip(polar).enumerate()
        {
            let (in_space, height) =
                (place.in_space(gradient), (length - radius) / (bandwidth * deviation));
            let in_space =
                (in_space - up * in_space.dot(&up)) * (radius / length) - up * (height / deviation);
            axes.iter().zip(&in_space).for_each(|(&at, &x)| gradient[at] = x);
            found.logs[at] -= 0.5 * height * height;
        }
        found
    }

    /// An iterate's value in each of the reference's columns.
    fn values(&self, iterate: &Iterate) -> impl Iterator<Item = f64> {
        (0..self.columns.len()).map(move |column| {
            let (own, support) = (self.reference.supports()[column], self.supports[column]);
            let x = own.fold(iterate.point[column]);
            let is_near = |end: f64, scales: f64| {
                (x - end).abs() / self.reference.bandwidth().per_axis()[column]
                    <= scales * iterate.scale
            };
            match own {
                Support::Periodic { end, .. } if is_near(end, ON_SEAM) => support.ends().0,
                Support::Bounded { low, .. } if is_near(low, ON_BOUND) => support.ends().0,
                Support::Bounded { high, .. } if is_near(high, ON_BOUND) => support.ends().1,
                _ => self.value(column, x).0,
            }
        })
    }

    /// The value at a coordinate in the reference's support, and its derivative by the coordinate.
    ///
    /// With maps, the density may slope at a bound, so its reflection would have a kink there. The
    /// value therefore leaves a bound quadratically, as `2 t^2 - t^3` for `t` up to one bandwidth.
    fn value(&self, column: usize, coordinate: f64) -> (f64, f64) {
        let (support, mut mapped, mut derivative) =
            (self.reference.supports()[column], coordinate, 1.0);
        let width = self.reference.bandwidth().per_axis()[column].min(support.width() / 2.0);
        if let (Support::Bounded { low, high }, false) = (support, self.is_plain()) {
            let (end, inward) =
                if coordinate - low < high - coordinate { (low, width) } else { (high, -width) };
            if let t @ ..1.0 = (coordinate - end) / inward {
                (mapped, derivative) = (end + inward * t * t * (2.0 - t), t * (4.0 - 3.0 * t));
            }
        }
        let mapped = (mapped + self.origin[column]).clamp(f64::MIN, f64::MAX);
        let value = self.supports[column].fold(self.columns[column].invert(mapped));
        (value, (derivative * (-self.columns[column].log_jacobian(value)).exp()).min(f64::MAX))
    }

    /// A function that gives a mixture's log density at coordinates in the reference's supports.
    /// Its gradient and its [sharpness](LogGradients::sharpness) measure lengths in the reference's
    /// bandwidths.
    pub(super) fn objective(&self) -> impl Fn(&[f64]) -> LogGradients {
        let (dimension, bandwidth) = (self.columns.len(), self.reference.bandwidth());
        let factor = bandwidth.metric.factor();
        // How many times narrower than the reference's a term's kernel can be because of its
        // correlations alone, that is, with its width along each column set to the reference's.
        let of_shape = |term: &Term| {
            let (own, mut offset) = (term.estimate.numbers().bandwidth(), vec![0.0; dimension]);
            let length = |step: &[f64]| {
                let steps = step.iter().zip(bandwidth.per_axis()).zip(own.per_axis());
                own.metric
                    .write_offset(steps.map(|((x, from), to)| (x / from * to, 0.0)), &mut offset);
                kde_kernels::norm(offset.iter().copied())
            };
            factor.as_slice().chunks(dimension).map(length).fold(0.0, f64::max)
        };
        let of_shapes = Vec::from_iter(self.mixture.terms().iter().map(of_shape));
        move |coordinates| {
            let cells = coordinates.iter().zip((0..dimension).cycle());
            let (values, derivatives): (Vec<_>, Vec<_>) =
                cells.map(|(&x, at)| self.value(at, x)).unzip();
            let sharpness = |term: usize, point: &[f64]| {
                let estimate = &self.mixture.terms()[term].estimate;
                let along = |(at, &x): (usize, &f64)| {
                    let (own, of_reference) = (&estimate.columns()[at], &self.columns[at]);
                    let ratio =
                        bandwidth.per_axis()[at] / estimate.numbers().bandwidth().per_axis()[at];
                    if own == of_reference {
                        ratio
                    } else {
                        ratio * (own.log_jacobian(x) - of_reference.log_jacobian(x)).exp()
                    }
                };
                of_shapes[term] * point.iter().enumerate().map(along).fold(0.0, f64::max)
            };
            let found = self.mixture.log_gradients(&values, sharpness);
            let gradients =
                found.gradients.iter().zip(derivatives).map(|(partial, by)| partial * by);
            let gradients = DMatrix::from_iterator(dimension, found.logs.len(), gradients);
            LogGradients { gradients: factor.tr_mul(&gradients).data.into(), ..found }
        }
    }
}
