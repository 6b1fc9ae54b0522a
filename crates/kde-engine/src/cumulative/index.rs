//! What a model keeps for its distribution functions, and how each is made of sweeps.

use kde_kernels::{KernelError, Tails};

use super::interval::Image;
use super::landmarks::Landmarks;
use super::order::{make_rising, sort, through_sorted};
use super::sweep::Sweep;
use super::tree::{Row, Tree};
use crate::numeric::DoubleDouble;
use crate::{Sources, Support, UnitKernel};

/// The tolerance of a sweep, as a fraction of the model's. The [error bound](super) derives it.
const SWEEP_BUDGET: f64 = 0.4;

/// The images that are left out hold at most this part of a sweep's tolerance.
const CUTOFF_BUDGET: f64 = 1.0 / 8.0;

/// The search for the pivot works to this tolerance, which puts its CDF between 0.44 and 0.56.
const PIVOT_TOLERANCE: f64 = 0.05;

/// The mass below a point, or the mass above it.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    /// `P(X <= x)`.
    Below,
    /// `P(X > x)`.
    Above,
}

/// The rows of a one-column estimate, arranged for its CDF and quantiles.
pub struct CdfIndex {
    tree: Tree,
    tails: Tails,
    support: Support,
    images: Vec<Image>,
    landmarks: Landmarks,
    /// The tolerance of a sweep.
    tolerance: f64,
    /// A point near the median.
    pivot: f64,
}

impl CdfIndex {
    /// Takes rows of one column that lie in the support, and each row's positive bandwidth. Two
    /// bounds or a period need a compact or log-concave kernel. It fails only on a custom profile
    /// that breaks the rules of [`Profile`](kde_kernels::Profile).
    pub fn new(
        sample: &Sources,
        kernel: &UnitKernel,
        bandwidth: impl Fn(usize) -> f64,
        support: Support,
        tolerance: f64,
    ) -> Result<Self, KernelError> {
        // Equal weights are all 1, so that their sums are exact.
        let mut rows = Vec::with_capacity(sample.len());
        rows.extend(sample.counted_rows().map(|row| Row {
            at: sample.values()[row],
            weight: sample.weight(row) / sample.largest_weight(),
            bandwidth: bandwidth(row),
        }));
        sort(&mut rows, |row| row.at);
        let landmarks = Landmarks::new(&rows, support, kernel.kernel().is_compact());
        let (tree, tails) = (Tree::new(rows), Tails::new(kernel.kernel())?);
        let tolerance = SWEEP_BUDGET * tolerance;
        let images =
            Image::all(support, kernel, tree.root.bandwidths.high, CUTOFF_BUDGET * tolerance);
        let mut index = Self { tree, tails, support, images, landmarks, tolerance, pivot: 0.0 };
        let medians =
            index.landmarks.quantiles(&[0.5], PIVOT_TOLERANCE, &index.tails_to(PIVOT_TOLERANCE));
        index.pivot = medians[0];
        Ok(index)
    }

    /// The mass on one side of each point, none of them NaN. The smaller side is summed, and the
    /// larger is 1 minus that.
    pub fn cumulative(&self, side: Side, points: &[f64]) -> Vec<f64> {
        let wraps = |x: f64| self.support.is_periodic() && x.is_finite();
        let points = points.iter().map(|&x| if wraps(x) { self.support.fold(x) } else { x });
        through_sorted(points, |points| {
            let (low, high) = self.support.ends();
            let cut = points.partition_point(|&x| x <= low || (x < self.pivot && x < high));
            let mut masses = vec![0.0; points.len()];
            let (below, above) = masses.split_at_mut(cut);
            self.sum_side(Side::Below, &points[..cut], below, self.tolerance);
            self.sum_side(Side::Above, &points[cut..], above, self.tolerance);
            let rest = if side == Side::Below { above } else { below };
            rest.iter_mut().for_each(|mass| *mass = 1.0 - *mass);
            match side {
                Side::Below => make_rising(&mut masses),
                Side::Above => make_rising(masses.iter_mut().rev()),
            }
            masses
        })
    }

    /// The mass from `low` up to `high`, for `low < high`; or on a period, for any finite ends.
    pub fn probability(&self, low: f64, high: f64) -> f64 {
        let side = |side, point| self.cumulative(side, &[point])[0];
        let (start, end) = self.support.ends();
        let (from, to) = (low.clamp(start, end), high.clamp(start, end));
        if low == f64::NEG_INFINITY {
            side(Side::Below, high)
        } else if high == f64::INFINITY {
            side(Side::Above, low)
        } else if self.support.is_periodic() {
            self.arc(low, high)
        } else {
            match self.mass(from.into(), to) {
                mass if mass <= 0.5 => mass,
                // So that an interval that holds everything has exactly 1.
                _ => 1.0 - side(Side::Below, from) - side(Side::Above, to),
            }
        }
    }

    /// The mass on the way forward from `low` to `high` on a period.
    fn arc(&self, low: f64, high: f64) -> f64 {
        let (period, (start, end)) = (self.support.width(), self.support.ends());
        if high - low >= period {
            return 1.0;
        }
        // Wrapping each end would round a short arc's length. Remainders are exact.
        let (mut length, turn) = if self.support.contains(low) && self.support.contains(high) {
            (DoubleDouble::sum(high, -low), DoubleDouble::sum(end, -start))
        } else {
            (DoubleDouble::sum(high % period, -(low % period)), period.into())
        };
        while length.high < 0.0 {
            length = length + turn;
        }
        let to = self.support.fold(high);
        self.mass(DoubleDouble::from(to) - length, to).min(1.0)
    }

    fn mass(&self, from: DoubleDouble, to: f64) -> f64 {
        let mut mass = [0.0];
        self.sweep(from, self.tolerance).run(&[to], &mut mass);
        mass[0]
    }

    /// The quantile of each probability from 0 to 1.
    pub fn quantiles(&self, probabilities: &[f64]) -> Vec<f64> {
        self.landmarks.quantiles(probabilities, self.tolerance, &self.tails_to(self.tolerance))
    }

    /// The mass on one side of each of some rising points, to this tolerance.
    fn tails_to(&self, tolerance: f64) -> impl Fn(Side, &[f64]) -> Vec<f64> {
        move |side, points| {
            let mut masses = vec![0.0; points.len()];
            self.sum_side(side, points, &mut masses, tolerance);
            masses
        }
    }

    /// Writes the mass on one side of each of some rising points into slots that hold 0. Those that
    /// are not strictly inside the support must have none on that side.
    fn sum_side(&self, side: Side, points: &[f64], masses: &mut [f64], tolerance: f64) {
        let (low, high) = self.support.ends();
        let inside = points.partition_point(|&x| x <= low)..points.partition_point(|&x| x < high);
        let fixed = if side == Side::Below { low } else { high };
        self.sweep(fixed.into(), tolerance).run(&points[inside.clone()], &mut masses[inside]);
    }

    fn sweep(&self, fixed: DoubleDouble, tolerance: f64) -> Sweep<'_> {
        Sweep { tree: &self.tree, tails: &self.tails, images: &self.images, fixed, tolerance }
    }
}
