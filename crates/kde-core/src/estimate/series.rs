//! A wide Gaussian folded into a box or a torus, as a short Fourier series.
//!
//! By Poisson summation, along a column of width `W`, a Gaussian of standard deviation `s` summed
//! over all its images is `1 / W * sum_k exp(-(a_k s)^2 / 2) e_k(x) e_k(y)`. Between bounds, the
//! basis functions `e_k` are 1 and `sqrt(2) cos(a_k x)` with `a_k = pi k / W`. On a circle there
//! are sines too, and `a_k = 2 pi k / W`. The wider the kernel, the more images a point has, but
//! the fewer frequencies matter. The products of the basis functions over the columns are summed
//! over the rows once, and each query is then a sum over those coefficients.
//!
//! # Error bound
//!
//! The terms have both signs, so the error is absolute. In units of the uniform density on the
//! support, their sizes add up to at most the product over the columns of
//! `1 + 2 sum_k exp(-(a_k s)^2 / 2)`. The truncation error and the rounding error are each a known
//! fraction of that. A query's result is certified if it is so large that their sum is within the
//! tolerance. The caller sums any other query directly.

use std::f64::consts::{PI, SQRT_2, TAU};
use std::ops::Range;

use nalgebra::DMatrix;

use super::{Call, Definition};
use crate::{Support, parallel};

/// Enough frequencies are kept to certify a density of this fraction of the uniform density.
const LEAST_DENSITY: f64 = 1e-3;

/// The rows are summed in this many pieces, each with coefficients of its own: 128 MB at most.
const PIECES: usize = 8;
const MOST_COEFFICIENTS: f64 = (1 << 21) as f64;

/// With more basis functions along a column, the kernel is so narrow that most points have no image
/// there.
const MOST_TERMS: usize = 64;

/// Points go through the matrix products this many at a time.
const BLOCK: usize = 256;

pub(super) struct Series {
    columns: Vec<Basis>,
    /// A bound on the absolute error, in units of the uniform density.
    error: f64,
    /// A row for each product of basis functions in the first half of the columns, and a column for
    /// each in the second.
    coefficients: parallel::Cache<DMatrix<f64>>,
}

/// The Fourier basis along one column.
struct Basis {
    support: Support,
    /// The bandwidth times the lowest frequency.
    damping: f64,
    frequencies: usize,
}

impl Series {
    /// `None` unless the kernel is a wide Gaussian, and every column has two bounds or a period.
    pub(super) fn new(whole: &Definition) -> Option<Self> {
        let is_closed = whole.supports.iter().all(|support| support.width().is_finite());
        if !whole.is_product() || !is_closed {
            return None;
        }
        let (narrowest, dimension) = (whole.factor_range().0, whole.supports.len() as f64);
        let basis = |(&support, width): (&Support, &f64)| Basis {
            support,
            damping: turn(support) * (width / support.width()),
            frequencies: 0,
        };
        let mut columns =
            Vec::from_iter(whole.supports.iter().zip(whole.bandwidth.per_axis()).map(basis));
        // A sum over the frequencies is at most the integral.
        let size = |basis: &Basis| 1.0 + TAU.sqrt() / (basis.damping * narrowest);
        let size: f64 = columns.iter().map(size).product();
        // Past `reach`, a column's frequencies hold at most `exp(-reach^2 / 2)` of that integral.
        let lost = LEAST_DENSITY * whole.tolerance / (4.0 * size);
        let reach = (-2.0 * (lost / dimension).ln()).sqrt();
        for basis in &mut columns {
            basis.frequencies = (reach / (basis.damping * narrowest)).ceil().min(1e9) as usize;
        }
        if !size.is_finite() || columns.iter().any(|basis| basis.len() > MOST_TERMS) {
            return None;
        }
        let mut series = Self { columns, error: 0.0, coefficients: Default::default() };
        // A basis function of frequency `k` is rounded up to `k^2` times in its damping, and 16
        // times for each step of its phase.
        let in_bases = series.columns.iter().map(|basis| basis.len() * (basis.len() + 32));
        let in_sums = BLOCK + PIECES + whole.sample.len() / (BLOCK * PIECES);
        let roundings =
            (in_bases.sum::<usize>() + in_sums) as f64 + series.halves().iter().sum::<f64>();
        // Twice, for a row that is left out.
        series.error = 2.0 * size * (lost + roundings * f64::EPSILON);
        // The mean density is the uniform one, so a series with a larger error would certify too
        // few queries.
        let can_certify = series.error < 0.1 * whole.tolerance;
        (can_certify && series.halves().iter().product::<f64>() <= MOST_COEFFICIENTS)
            .then_some(series)
    }

    /// The number of basis functions of all columns, and of their products in each half of the
    /// columns.
    pub(super) fn size(&self) -> (usize, [f64; 2]) {
        (self.columns.iter().map(Basis::len).sum(), self.halves())
    }

    /// The log density at each wrapped point, or NaN where it cannot be certified.
    pub(super) fn logs(&self, whole: &Definition, call: Call) -> Vec<f64> {
        let coefficients = self.coefficients.get_or_build(|| self.sum_rows(whole));
        let log_flat = -whole.supports.iter().map(|support| support.width().ln()).sum::<f64>();
        let dimension = self.columns.len();
        let blocks = parallel::spans(call.points.len() / dimension, BLOCK);
        let logs = parallel::map(blocks.len() > 1, blocks, |queries| {
            let point = |query: usize| &call.points[query * dimension..][..dimension];
            let [first, second] = self.products(queries.clone(), |query| (point(query), 1.0, 0.0));
            let partial = coefficients * second;
            let log = |(at, query): (usize, usize)| {
                let own =
                    call.left_out(query).map_or(0.0, |row| self.term(whole, row, point(query)));
                let sum = first.column(at).dot(&partial.column(at)) - own;
                let is_certified = self.error <= whole.tolerance * (sum - self.error);
                let log = if is_certified { sum.ln() + log_flat } else { f64::NAN };
                if whole.contains(point(query)) { log } else { f64::NEG_INFINITY }
            };
            Vec::from_iter(queries.enumerate().map(log))
        });
        logs.concat()
    }

    fn sum_rows(&self, whole: &Definition) -> DMatrix<f64> {
        let (sample, [height, width]) = (&whole.sample, self.halves().map(|len| len as usize));
        let rows = Vec::from_iter(sample.counted_rows());
        let pieces = rows.chunks(rows.len().div_ceil(PIECES).max(BLOCK));
        let sums = parallel::map(pieces.len() > 1, pieces, |rows| {
            let mut sums = DMatrix::zeros(height, width);
            for rows in rows.chunks(BLOCK) {
                parallel::check_stop();
                let row =
                    |at| (sample.row(rows[at]), sample.weight(rows[at]), whole.factor(rows[at]));
                let [first, second] = self.products(0..rows.len(), row);
                sums.gemm(1.0, &first, &second.transpose(), 1.0);
            }
            sums
        });
        sums.into_iter().fold(DMatrix::zeros(height, width), |total, sums| total + sums)
    }

    /// A row's term at a point.
    fn term(&self, whole: &Definition, row: usize, point: &[f64]) -> f64 {
        let along = |((basis, &centre), &x): ((&Basis, &f64), &f64)| {
            let (mut damped, mut plain) = ([0.0; MOST_TERMS], [0.0; MOST_TERMS]);
            let damped = basis.at(centre, whole.factor(row), &mut damped);
            let pairs = damped.iter().zip(basis.at(x, 0.0, &mut plain));
            pairs.map(|(a, b)| a * b).sum::<f64>()
        };
        whole.sample.weight(row)
            * self.columns.iter().zip(whole.sample.row(row)).zip(point).map(along).product::<f64>()
    }

    /// For each half of the columns, the products of their basis functions at each point, one point
    /// in each column of the matrix. `point` gives the coordinates, the weight and the factor for
    /// the damping.
    fn products<'a>(
        &self,
        points: Range<usize>,
        point: impl Fn(usize) -> (&'a [f64], f64, f64),
    ) -> [DMatrix<f64>; 2] {
        let (mut scratch, middle) = ([0.0; MOST_TERMS], self.columns.len() / 2);
        [0, 1].map(|half| {
            let len = self.halves()[half] as usize;
            let mut products = Vec::with_capacity(len * points.len());
            for (coordinates, weight, factor) in points.clone().map(&point) {
                let start = products.len();
                products.push([weight, 1.0][half]);
                for column in [0..middle, middle..self.columns.len()][half].clone() {
                    let so_far = start..products.len();
                    let basis = self.columns[column].at(coordinates[column], factor, &mut scratch);
                    // The first basis function is 1.
                    for term in &basis[1..] {
                        let end = products.len();
                        products.extend_from_within(so_far.clone());
                        products[end..].iter_mut().for_each(|product| *product *= term);
                    }
                }
            }
            DMatrix::from_vec(len, points.len(), products)
        })
    }

    /// The number of products of basis functions in each half of the columns.
    fn halves(&self) -> [f64; 2] {
        let halves: [_; 2] = self.columns.split_at(self.columns.len() / 2).into();
        halves.map(|half| half.iter().map(|basis| basis.len() as f64).product())
    }
}

impl Basis {
    fn len(&self) -> usize {
        1 + self.frequencies * if self.support.is_periodic() { 2 } else { 1 }
    }

    /// The basis functions at `x`, damped for a kernel of `factor` times the bandwidth.
    fn at<'a>(&self, x: f64, factor: f64, scratch: &'a mut [f64; MOST_TERMS]) -> &'a [f64] {
        let support = self.support;
        let (sin, cos) = (turn(support) * ((x - support.ends().0) / support.width())).sin_cos();
        // Each frequency's damping is the one before times an odd power of the first's.
        let first = if factor > 0.0 { (-0.5 * (self.damping * factor).powi(2)).exp() } else { 1.0 };
        let (mut term, mut ratio) = ([SQRT_2, 0.0], first);
        scratch[0] = 1.0;
        for basis in scratch[1..self.len()].chunks_mut(1 + usize::from(support.is_periodic())) {
            term =
                [term[0] * cos - term[1] * sin, term[0] * sin + term[1] * cos].map(|x| x * ratio);
            ratio *= first * first;
            basis.iter_mut().zip(term).for_each(|(to, from)| *to = from);
        }
        &scratch[..self.len()]
    }
}

/// The phase of the lowest frequency across a support.
fn turn(support: Support) -> f64 {
    if support.is_periodic() { TAU } else { PI }
}
