//! A sum of Gaussians over the rows in one dimension, held as a polynomial for each cell.
//!
//! Within a cell, the window is replaced by its interpolant at [`TERMS`] Chebyshev nodes. Rows then
//! enter only through each cell's moments, and a query costs one polynomial.
//!
//! # Error bound
//!
//! Interpolating the window interpolates the kernel that the lattice makes of it. Over a cell of
//! `h` deviations that has the error `2 (h / 4)^8 / 8!` times the Gaussian's eighth derivative,
//! which out to `R` deviations is at most `(R + h)^8 exp(R h)` times its value. The second
//! interpolation, and each for the lattice's own error, adds a factor of the Lebesgue constant.

use std::f64::consts::PI;

use fearless_simd::prelude::*;
use kde_kernels::Tails;
use nalgebra::{SMatrix, SVector};

use super::design::Design;
use crate::engines::profile::GaussianTerm;
use crate::simd::{Four, Quad, ROUNDER, between, dispatch, powers};
use crate::{Model, Queries, parallel};

const TERMS: usize = Tails::POINTS;

/// In standard deviations: the error is relative out to here, where a Gaussian is 3e-13 of its
/// peak.
const RADIUS: f64 = 7.6;

/// Points are located this many at a time, in vector registers.
const STRIDE: usize = 256;

/// A piece of at least this many points, about 50 microseconds, is worth another thread.
const PIECE: usize = 1 << 15;

/// A cell's moments, or its polynomial's coefficients, about its middle.
type Coefficients = [Four; TERMS / 4];

/// Where the cells lie. The first and last also hold whatever lies beyond them.
#[derive(Clone, Copy)]
struct Cells {
    start: f64,
    per_unit: f64,
    len: usize,
}

pub(super) struct Line {
    pub(super) design: Design,
    cells: Cells,
    /// NaN where a cell is not served.
    polynomials: Vec<Coefficients>,
}

impl Line {
    /// `None` where the bulk of the rows spans too many cells, or rounding would use up `error`.
    pub(super) fn new(
        model: &Model,
        terms: &[GaussianTerm],
        error: f64,
        derivative_axis: Option<usize>,
    ) -> Option<Self> {
        let design = design(terms, error).with_derivative(derivative_axis);
        let (rows, step) = (model.sources.len(), design.step / model.scale[0]);
        let (low, high) = bulk(model, step);
        let inner = ((high - low) / step).ceil();
        let reach = terms.iter().map(|term| design.filter(term, 2).reach).fold(0.0, f64::max);
        // Cells this far from the ends are untouched by what lies beyond them.
        let clear = reach + (design.width + 2) as f64;
        let margin = clear.min(inner + 256.0).ceil();
        let len = inner + 2.0 * margin + 2.0;
        let pieces = (rows as f64 / (16.0 * len).max(PIECE as f64)).clamp(1.0, 16.0) as usize;
        let roundings = 8.0 * ((rows / pieces) as f64 + len);
        let start = low - margin * step;
        let fits = len <= (rows as f64 / 8.0).max(16384.0)
            && roundings * f64::EPSILON <= error / 8.0
            && f64::EPSILON * start.abs() < step;
        if !fits {
            return None;
        }

        let cells = Cells { start, per_unit: step.recip(), len: len as usize };
        let spans = parallel::spans(rows, rows.div_ceil(pieces));
        let moments_of = |span| dispatch!(model.level, simd => cells.moments(simd, model, span));
        let moments = parallel::map(pieces > 1, spans, moments_of);
        let mut polynomials =
            dispatch!(model.level, simd => smooth(simd, model, &design, terms, &moments));
        // Each end on its own: a skewed sample is trimmed at one, and densest at the other.
        let (least, greatest) = model.sources.range(0);
        let [below, above] = [low > least, high < greatest].map(|is_trimmed| match is_trimmed {
            true => (clear as usize + 1).min(cells.len),
            false => usize::from(margin < clear),
        });
        polynomials[..below].fill([Four([f64::NAN; 4]); 2]);
        polynomials[cells.len - above..].fill([Four([f64::NAN; 4]); 2]);
        Some(Self { design, cells, polynomials })
    }

    /// The sum at each query, or NaN where it is not served.
    pub(super) fn sums(&self, model: &Model, queries: &Queries) -> Vec<f64> {
        let points = queries.coordinates().values();
        let mut sums = vec![0.0; points.len()];
        let pieces = sums.chunks_mut(PIECE).zip(points.chunks(PIECE));
        parallel::map(points.len() > PIECE, pieces, |(sums, points)| {
            dispatch!(model.level, _ => self.evaluate(points, sums));
        });
        sums
    }

    #[inline(always)]
    fn evaluate(&self, points: &[f64], sums: &mut [f64]) {
        let mut indexes = [0; STRIDE];
        for (points, sums) in points.chunks(STRIDE).zip(sums.chunks_mut(STRIDE)) {
            self.cells.locate(points, &mut indexes, sums);
            for (sum, &index) in sums.iter_mut().zip(&indexes) {
                let (x, [Four(low), Four(high)]) = (*sum, &self.polynomials[index as u32 as usize]);
                let (x2, pair) = (x * x, |at: usize| low[at] + high[at] * (x * x) * (x * x));
                *sum = (pair(0) + pair(1) * x) + (pair(2) + pair(3) * x) * x2;
            }
        }
    }
}

impl Cells {
    /// Writes each point's cell (in the low half of `indexes`) and its offset from the middle.
    #[inline(always)]
    fn locate(&self, points: &[f64], indexes: &mut [u64], offsets: &mut [f64]) {
        let last = (self.len - 1) as f64;
        for ((x, index), offset) in points.iter().zip(indexes).zip(offsets) {
            let position = between((x - self.start) * self.per_unit, 0.0, last);
            let rounded = position + ROUNDER;
            (*index, *offset) = (rounded.to_bits(), position - (rounded - ROUNDER));
        }
    }

    #[inline(always)]
    fn moments<S: Simd>(
        &self,
        simd: S,
        model: &Model,
        rows: std::ops::Range<usize>,
    ) -> Vec<Coefficients> {
        let mut moments = vec![Coefficients::default(); self.len];
        let (mut indexes, mut offsets, mut weights) = ([0; STRIDE], [0.0; STRIDE], [0.0; STRIDE]);
        for (points, first) in
            model.sources.values()[rows.clone()].chunks(STRIDE).zip(rows.step_by(STRIDE))
        {
            self.locate(points, &mut indexes, &mut offsets);
            model.sources.write_weights(first, &mut weights[..points.len()]);
            for ((&index, &offset), &weight) in
                indexes.iter().zip(&offsets).zip(&weights[..points.len()])
            {
                let x = Quad::splat(simd, offset);
                let (low, [lower, higher]) =
                    (powers(x) * weight, &mut moments[index as u32 as usize]);
                lower.add(low);
                higher.0 = *low.mul_add((x * x) * (x * x), higher.load(simd));
            }
        }
        moments
    }
}

/// Half of `error` goes to interpolation and a quarter to the lattice; the rest is for rounding.
fn design(terms: &[GaussianTerm], error: f64) -> Design {
    /// `8!`.
    const FACTORIAL: f64 = 40320.0;
    let interpolation = |step: f64| {
        let derivative = ((RADIUS + step) * step / 4.0).powi(TERMS as i32) * (RADIUS * step).exp();
        (1.0 + Tails::LEBESGUE) * 2.0 * derivative / FACTORIAL
    };
    let mut step = 0.4;
    while interpolation(step) > error / 2.0 {
        step *= 0.95;
    }
    let magnified = Tails::LEBESGUE * Tails::LEBESGUE * (2.0 * RADIUS * step).exp();
    Design::new(terms, 0.0, 1, error / (4.0 * magnified), RADIUS, step)
        .with_absolute_error(error, RADIUS)
}

/// The rows' range, without outliers far beyond its 1% and 99% quantiles.
fn bulk(model: &Model, step: f64) -> (f64, f64) {
    /// A range of this many cells is not worth trimming.
    const FEW_CELLS: f64 = 4096.0;
    let (low, high) = model.sources.range(0);
    if high - low <= FEW_CELLS * step {
        return (low, high);
    }
    let mut probes =
        Vec::from_iter(model.sources.probes(512).map(|row| model.sources.values()[row]));
    probes.sort_unstable_by(f64::total_cmp);
    let (first, last) = (probes[probes.len() / 100], probes[probes.len() - 1 - probes.len() / 100]);
    let extra = (last - first).max(FEW_CELLS * step);
    (low.max(first - extra), high.min(last + extra))
}

/// Spreads the cells' moments onto the nodes, filters those, and reads each cell's polynomial.
#[inline(always)]
fn smooth<S: Simd>(
    simd: S,
    model: &Model,
    design: &Design,
    terms: &[GaussianTerm],
    pieces: &[Vec<Coefficients>],
) -> Vec<Coefficients> {
    let (len, window) = (pieces[0].len(), window_polynomials(design));
    let mut taps = Vec::<f64>::new();
    for term in terms.iter().rev() {
        let filter = design.filter_along(term, 0);
        let reach = (filter.reach as usize).min(len + design.width).max(taps.len() / 2);
        let mut values = Vec::from_iter((0..=2 * reach).map(|at| reach as f64 - at as f64));
        filter.sample(model.level, term.weight, &mut values);
        taps.resize(values.len(), 0.0);
        taps.iter_mut().zip(values).for_each(|(tap, value)| *tap += value);
    }

    // Cell `c` reaches nodes `c..c + width`. The filter reads past both ends, into zeros.
    let (nodes, reach) = ((len + design.width).next_multiple_of(32), taps.len() / 2);
    let mut spread = vec![0.0; nodes + 2 * reach];
    for power in 0..TERMS {
        let total = |cell: usize| {
            pieces.iter().map(|piece| piece[cell][power / 4].0[power % 4]).sum::<f64>()
        };
        let moments = Vec::from_iter((0..len).map(total));
        for (node, coefficients) in window.iter().enumerate() {
            let coefficient = coefficients[power / 4].0[power % 4];
            spread[reach + node..]
                .iter_mut()
                .zip(&moments)
                .for_each(|(to, moment)| *to += coefficient * moment);
        }
    }

    let mut filtered = vec![0.0; nodes];
    for (at, nodes) in filtered.as_chunks_mut::<32>().0.iter_mut().enumerate() {
        let mut sums = [Quad::splat(simd, 0.0); 8];
        for (near, &tap) in spread[32 * at..].windows(32).zip(&taps) {
            for (sum, near) in sums.iter_mut().zip(near.as_chunks().0) {
                *sum = Quad::load_array_ref(simd, near).mul_add(tap, *sum);
            }
        }
        nodes.as_chunks_mut().0.iter_mut().zip(sums).for_each(|(to, sum)| *to = *sum);
    }

    let mut polynomials = vec![Coefficients::default(); len];
    for (polynomial, near) in polynomials.iter_mut().zip(filtered.windows(design.width)) {
        let mut sums = [Quad::splat(simd, 0.0); 2];
        for (coefficients, &value) in window.iter().zip(near) {
            sums[0] = coefficients[0].load(simd).mul_add(value, sums[0]);
            sums[1] = coefficients[1].load(simd).mul_add(value, sums[1]);
        }
        *polynomial = [Four(*sums[0]), Four(*sums[1])];
    }
    polynomials
}

/// For each node of a window, its weight as a polynomial in the offset from the cell's middle.
fn window_polynomials(design: &Design) -> Vec<Coefficients> {
    let offsets =
        SVector::<f64, TERMS>::from_fn(|at, _| 0.5 * (PI * (at as f64 + 0.5) / TERMS as f64).cos());
    let powers =
        SMatrix::<f64, TERMS, TERMS>::from_fn(|at, power| offsets[at].powi(power as i32)).lu();
    let polynomial = |node: usize| {
        let position = node as f64 - (design.width - 1) as f64 / 2.0;
        let mut values =
            offsets.map(|x| (-0.5 * (position - x).powi(2) / design.window_variance).exp());
        powers.solve_mut(&mut values);
        [0, 4].map(|first| Four(std::array::from_fn(|at| values[first + at])))
    };
    (0..design.width).map(polynomial).collect()
}
