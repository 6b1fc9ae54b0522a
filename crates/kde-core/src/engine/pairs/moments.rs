//! The sum over a node that lies wholly inside a kernel `(1 - r^2)^p`, without visiting its rows.
//!
//! For offsets `u` of a query and `v` of a row from the node's centre,
//! `1 - r^2 = (1 - |u|^2, 2 u, -1) . (1, v, |v|^2)`. The `p`th power of that dot product is a sum of
//! monomials in the query's factors times the same monomials in the row's, and the latter are summed
//! over the rows once.
//!
//! # Error bound
//!
//! The expansion is exact, but its terms have both signs. Inside the kernel `|u|^2 + |v|^2 <= 1`, so
//! their sizes add up to at most `3^p` times the node's weight, and each is rounded fewer than
//! `CHUNK + terms + p (d + 4)` times. A query takes the result only where that error fits in its
//! share of the tolerance, and otherwise goes on to the node's children.

use fearless_simd::prelude::*;

use super::lanes::{LANE_VECTORS, Lanes};
use super::leaf;
use crate::engine::Model;
use crate::engine::falloff::polynomial_power;
use crate::engine::vector::Vector;
use crate::numeric::two_sum;

/// Rows are added this many at a time before a compensated addition.
const CHUNK: usize = 16;

/// With more terms, the expansion costs more than it saves.
const MOST_TERMS: usize = 256;

/// The terms of the expansion.
pub(super) struct Monomials {
    power: usize,
    /// For each term, the indexes of its `power` factors and its multinomial coefficient.
    terms: Vec<([usize; 3], f64)>,
    /// The bound on the rounding error, relative to a node's weight.
    pub(super) rounding: f64,
}

impl Monomials {
    /// `None` unless the kernel is such a polynomial, and this many queries repay the moments.
    pub(super) fn new(model: &Model, queries: usize) -> Option<Self> {
        let (power, factors) = (polynomial_power(model.kernel.kernel())?, model.dimension() + 2);
        let count = (1..=power).fold(1usize, |count, k| count.saturating_mul(factors + k - 1) / k);
        if count > MOST_TERMS.min(16 + queries / 4) || model.narrowing.is_some() {
            return None;
        }
        let mut terms = vec![([0; 3], 1.0)];
        for at in 0..power {
            let longer =
                terms.iter().flat_map(|&(mut indexes, coefficient): &([usize; 3], f64)| {
                    (indexes[at.saturating_sub(1)]..factors).map(move |index| {
                        indexes[at] = index;
                        let repeats =
                            indexes[..=at].iter().filter(|&&other| other == index).count();
                        (indexes, coefficient * (at + 1) as f64 / repeats as f64)
                    })
                });
            terms = longer.collect();
        }
        let roundings = (CHUNK + count + power * (factors + 2)) as f64;
        Some(Self {
            power,
            terms,
            rounding: 3f64.powi(power as i32) * roundings * f64::EPSILON / 2.0,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.terms.len()
    }
}

/// The sums over a node's rows of each monomial, times its coefficient.
pub(super) struct Moments {
    pub(super) centre: Box<[f64]>,
    sums: Vec<f64>,
}

impl Moments {
    pub(super) fn new(
        model: &Model,
        monomials: &Monomials,
        rows: &[usize],
        corners: &[f64],
    ) -> Self {
        let (coordinates, centre) = (model.rows(), leaf::centre(corners));
        let mut factors = vec![[1.0; CHUNK]; centre.len() + 2];
        let mut sums = vec![(0.0, 0.0); monomials.len()];
        for rows in rows.chunks(CHUNK) {
            let mut shares = [0.0; CHUNK];
            for (slot, &row) in rows.iter().enumerate() {
                shares[slot] = model.sample.raised_share(row);
                let mut norm = 0.0;
                for (axis, &origin) in centre.iter().enumerate() {
                    let offset = coordinates.offset(row, axis, origin);
                    factors[1 + axis][slot] = offset;
                    norm += offset * offset;
                }
                factors[1 + centre.len()][slot] = norm;
            }
            for ((indexes, _), (sum, lost)) in monomials.terms.iter().zip(&mut sums) {
                let mut products = shares;
                for &index in &indexes[..monomials.power] {
                    products.iter_mut().zip(&factors[index]).for_each(|(product, x)| *product *= x);
                }
                let error;
                (*sum, error) = two_sum(*sum, products.iter().sum());
                *lost += error;
            }
        }
        let sums =
            sums.iter().zip(&monomials.terms).map(|((sum, lost), term)| (sum + lost) * term.1);
        Self { centre, sums: sums.collect() }
    }

    /// The node's sum for each query, from its `offsets` from the centre and their squared `norms`.
    #[inline(always)]
    pub(super) fn evaluate<S: Simd>(
        &self,
        simd: S,
        monomials: &Monomials,
        offsets: &[Lanes],
        norms: [Vector<S>; LANE_VECTORS],
    ) -> [Vector<S>; LANE_VECTORS] {
        let mut totals = [Vector::splat(simd, 0.0); LANE_VECTORS];
        for ((indexes, _), &sum) in monomials.terms.iter().zip(&self.sums) {
            for (at, total) in totals.iter_mut().enumerate() {
                let mut product = Vector::splat(simd, sum);
                for &index in &indexes[..monomials.power] {
                    product = match offsets.get(index.wrapping_sub(1)) {
                        Some(offsets) => (product + product) * offsets.load(simd)[at],
                        None if index == 0 => product * (-norms[at] + 1.0),
                        None => -product,
                    };
                }
                *total += product;
            }
        }
        totals
    }
}
