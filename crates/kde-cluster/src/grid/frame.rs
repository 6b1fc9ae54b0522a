//! The map between the data's units and grid positions.
//!
//! Along each axis, the rows fall into segments with huge gaps between them. Each segment has its
//! own origin, and each gap is shortened to [`GAP`]. So positions stay small and keep their digits,
//! whether the data are timestamps or have an outlier at 1e300. A period is one segment, from 0 to
//! a whole number of the grid's blocks. A place's axes are its longitude and its latitude.

use kde_core::nalgebra::Matrix3;
use kde_core::{KdeBuilder, Place};

use super::{Nodes, Position};
use crate::{Clustering, Error, Kde, Result, Support, height};

/// In steps. The grid has too few nodes to reach halfway across, and the heaviest built-in tail,
/// Cauchy's in one dimension, has fallen to 1e-13 of its peak on the far side.
const GAP: f64 = 2.0 * Clustering::MAX_NODES as f64;

/// In steps. Positions along such a period are still good to 1e-4 of a step.
const LONGEST_PERIOD: f64 = 1e12;

/// A run of one column's values with no gap longer than [`GAP`].
struct Segment {
    /// In the data's units.
    centre: f64,
    /// In steps.
    half_length: f64,
    /// Where the centre lands: a whole number of steps.
    shift: f64,
}

impl Segment {
    /// The steps from its centre to the middle of the gap on either side.
    fn reach(&self) -> f64 {
        self.half_length + GAP / 2.0
    }
}

struct Axis {
    bandwidth: f64,
    step: f64,
    support: Support,
    /// In order, and at least one.
    segments: Vec<Segment>,
}

impl Axis {
    fn open(
        values: impl Iterator<Item = f64> + Clone,
        bandwidth: f64,
        step: f64,
        support: Support,
    ) -> Self {
        let steps = |from: f64, to: f64| (to - from) / bandwidth / step;
        let (low, high) =
            values.clone().fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
        let mut values = if steps(low, high) <= GAP { vec![low, high] } else { values.collect() };
        values.sort_unstable_by(f64::total_cmp);
        let median = values[values.len() / 2];
        let mut segments = Vec::new();
        let (mut end, mut origin) = (0.0, 0.0);
        for run in values.chunk_by(|&a, &b| steps(a, b) <= GAP) {
            let (first, last) = (run[0], run[run.len() - 1]);
            let centre = first.midpoint(last);
            let half_length = steps(first, centre).max(steps(centre, last));
            let shift = (end + GAP + half_length).ceil();
            end = shift + half_length;
            if first <= median {
                origin = shift;
            }
            segments.push(Segment { centre, half_length, shift });
        }
        // The bulk of the sample lands where positions have the most digits.
        segments.iter_mut().for_each(|segment| segment.shift -= origin);
        Self { bandwidth, step, support, segments }
    }

    /// A periodic axis. Its step is the longest, up to `step`, at which whole blocks fill the
    /// period.
    fn periodic(bandwidth: f64, step: f64, support: Support, side: f64) -> Option<Self> {
        let period = support.width() / bandwidth;
        let steps = (period / step / side).ceil().max(1.0) * side;
        let segments = vec![Segment { centre: support.ends().0, half_length: steps, shift: 0.0 }];
        let step = period / steps;
        (steps <= LONGEST_PERIOD).then_some(Self { bandwidth, step, support, segments })
    }

    fn support_in_steps(&self) -> Support {
        let to_steps = |end: f64| if end.is_finite() { self.to_steps(end) } else { end };
        match self.support {
            Support::Unbounded => Support::Unbounded,
            Support::Bounded { .. } | Support::Latitude(_) => {
                let (low, high) = self.support.ends();
                Support::Bounded { low: to_steps(low), high: to_steps(high) }
            }
            Support::Periodic { .. } | Support::Longitude(_) => {
                Support::Periodic { start: 0.0, end: self.segments[0].half_length }
            }
        }
    }

    /// The first segment that a value is not past, or else the last.
    fn segment(&self, is_past: impl Fn(&Segment) -> bool) -> &Segment {
        &self.segments[self.segments[..self.segments.len() - 1].partition_point(is_past)]
    }

    fn to_steps(&self, value: f64) -> f64 {
        let value = self.support.fold(value);
        let offset = |segment: &Segment| (value - segment.centre) / self.bandwidth / self.step;
        let segment = self.segment(|segment| offset(segment) > segment.reach());
        segment.shift + offset(segment).clamp(-segment.reach(), segment.reach())
    }

    fn to_data(&self, steps: f64) -> f64 {
        let segment = self.segment(|segment| steps - segment.shift > segment.reach());
        let (low, high) = self.support.ends();
        (segment.centre + (steps - segment.shift) * self.step * self.bandwidth).clamp(low, high)
    }
}

pub(crate) struct Frame {
    axes: Vec<Axis>,
    /// The Cholesky factor of the bandwidth's correlations. It keeps orientation.
    shear: Matrix3<f64>,
}

impl Frame {
    /// A frame around these rows, with `step` in bandwidths.
    pub(super) fn new<'a>(
        kde: &Kde,
        rows: impl Iterator<Item = &'a [f64]> + Clone,
        step: f64,
    ) -> Result<Self> {
        let widths = kde.bandwidth().per_axis();
        let mut correlations = Matrix3::identity();
        if let Some(matrix) = kde.bandwidth().matrix() {
            let scaled = matrix.map_with_location(|i, j, entry| entry / widths[i] / widths[j]);
            correlations.view_mut((0, 0), scaled.shape()).copy_from(&scaled);
        }
        let factor = correlations.cholesky().ok_or(kde_core::Error::MatrixNotPositiveDefinite)?;
        let mut widths = widths.to_vec();
        if let Some(place) = kde.place() {
            let [longitude, latitude] = place.columns();
            widths[latitude] /= place.sphere.arc();
            widths[longitude] = widths[latitude] / longest_parallel(kde, place);
        }
        let axis = |(column, &width): (usize, &f64)| match kde.supports()[column] {
            support if support.is_periodic() => {
                let side = Nodes::side(widths.len()) as f64;
                Axis::periodic(width, step, support, side).ok_or(Error::PeriodTooLong { column })
            }
            support => Ok(Axis::open(rows.clone().map(|row| row[column]), width, step, support)),
        };
        let axes = widths.iter().enumerate().map(axis).collect::<Result<_>>()?;
        Ok(Self { axes, shear: factor.unpack() })
    }

    /// The estimate's bandwidth and supports, in steps.
    pub(super) fn builder(&self) -> KdeBuilder {
        let widths = Vec::from_iter(self.axes.iter().map(|axis| axis.step.recip()));
        let support = |builder: KdeBuilder, (column, axis): (usize, &Axis)| {
            builder.support(column, axis.support_in_steps())
        };
        self.axes.iter().enumerate().fold(Kde::builder().bandwidth(widths), support)
    }

    /// Each axis's bounds or period, in steps.
    pub(super) fn supports(&self) -> Vec<Support> {
        self.axes.iter().map(Axis::support_in_steps).collect()
    }

    pub(super) fn position(&self, point: &[f64]) -> Position {
        let mut steps = Position::zeros();
        for (column, axis) in self.axes.iter().enumerate() {
            steps[column] = axis.to_steps(point[column]);
        }
        self.shear.solve_lower_triangular_unchecked(&steps)
    }

    /// One coordinate of a position, in the data's units.
    pub(crate) fn coordinate(&self, position: &Position, column: usize) -> f64 {
        self.axes[column].to_data((self.shear * position)[column])
    }
}

/// The length of the longest circle of latitude that the kernels reach, as a fraction of the equator's. It is
/// rounded up to a power of two, so that a saved grid has the same nodes on any machine.
fn longest_parallel(kde: &Kde, place: Place) -> f64 {
    /// In standard deviations.
    const REACH: f64 = 4.0;

    let (south, north) = kde.data().range(place.latitude);
    let width = kde.bandwidth().per_axis()[place.latitude] * height::factor_quantile(kde, 1.0);
    let reach = REACH * kde.kernel().deviation() * width / place.sphere.radius();
    ((0f64.clamp(south, north) * place.sphere.radians()).cos() + reach)
        .min(1.0)
        .log2()
        .ceil()
        .exp2()
}
