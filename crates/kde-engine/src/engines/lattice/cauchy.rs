//! The Cauchy profile as a scale mixture of Gaussians, summed on lattices of several scales.
//!
//! With `a = (d + 1) / 2`, `(1 + r^2)^-a` is the integral over `y = ln t` of
//! `t^a exp(-t (1 + r^2)) / Gamma(a)`. The trapezoid rule makes it a finite sum of Gaussians with
//! positive weights. A *band* of a few with similar widths shares one lattice. Where a narrow
//! band's lattice does not serve a query, few rows lie within that band's reach, so the tree sums
//! it quickly.
//!
//! # Error bound
//!
//! By the Poisson summation formula, the rule with step `2 pi / x` has the relative error
//! `2 |Gamma(a + i x)| / Gamma(a)` at every `r`. Stopping at a largest `t` loses a relative part
//! that is greatest at `r = 0`. Stopping at a least `t` loses at most `t^a / Gamma(a + 1)`, an
//! absolute error, which is made small beside the profile at the sample's diameter. A query adds up
//! these and each lattice's errors, and is certified if they fit in the tolerance.

use std::f64::consts::{PI, TAU};

use super::{GAUSSIAN, GaussianSum, LATTICE_FRACTION, most_nodes};
use crate::engines::pairs::{Leaves, ROUNDING_FRACTION, Tree};
use crate::engines::profile::{GaussianTerm, VectorProfile};
use crate::{Kernel, Model, Queries};

/// The parts of the tolerance for each of the rule's two relative errors, and for the tree.
const RULE_FRACTION: f64 = 0.05;
const TREE_FRACTION: f64 = 0.1;

/// Each lattice takes this many terms, whose deviations differ by a factor of under 2.
const TERMS_PER_BAND: usize = 3;

/// In bandwidths. The terms go no wider, whatever the sample's diameter.
const LARGEST_DIAMETER: f64 = 1e12;

/// The terms, from narrow to wide, and how they are shared among lattices.
pub(crate) struct GaussianMixture {
    pub(crate) terms: Vec<GaussianTerm>,
    pub(crate) bands: Vec<std::ops::Range<usize>>,
    pub(super) absolute_error: f64,
    /// The nodes that the widest band's lattice may have.
    pub(super) nodes: usize,
}

pub(super) struct Cauchy {
    mixture: GaussianMixture,
    /// From wide to narrow.
    lattices: Vec<GaussianSum>,
}

impl GaussianMixture {
    /// The Gaussian kernel is a mixture of one term.
    pub(crate) fn new(model: &Model) -> Self {
        let nodes = most_nodes(model);
        if *model.kernel.kernel() == Kernel::Gaussian {
            let bands = std::iter::once(0..1).collect();
            return Self { terms: GAUSSIAN.into(), bands, absolute_error: 0.0, nodes };
        }
        let (a, error) = ((model.dimension() + 1) as f64 / 2.0, RULE_FRACTION * model.tolerance);
        let gamma = if model.dimension() == 2 { PI.sqrt() / 2.0 } else { 1.0 };
        let quarters = || (8..).map(|quarters| f64::from(quarters) / 4.0);
        let least_where =
            |test: &dyn Fn(f64) -> bool| quarters().find(|&x| test(x)).unwrap_or(f64::MAX);
        // Upper bounds, for `a` from 1 to 2, on |Gamma(a + i x)| and on the integral past `t`.
        let gamma_at = |x: f64| 1.01 * TAU.sqrt() * (x + 1.0).powf(a - 0.5) * (-PI * x / 2.0).exp();
        let step = TAU / least_where(&|x| 2.0 * gamma_at(x) / gamma <= error);
        let largest = least_where(&|t| (t + 1.0).powf(a - 1.0) * (-t).exp() / gamma <= error);

        let diameter = (diameter(model) + 16.0).min(LARGEST_DIAMETER);
        let least = error.powf(a.recip()) / (4.0 * diameter * diameter);
        let count = ((largest / least).ln() / step).ceil() as usize + 1;
        let term = |at: usize| {
            let t = largest * (-step * at as f64).exp();
            GaussianTerm { weight: step * t.powf(a) * (-t).exp() / gamma, variance: 0.5 / t }
        };
        let terms = Vec::from_iter((0..count).map(term));

        // Once the sample spans only a few buckets, or this many of a term's deviations, further
        // terms cost less than another lattice.
        let deviations = [64.0, 32.0, 12.0][model.dimension() - 1];
        let is_wide = |term: &GaussianTerm| diameter <= deviations * term.variance.sqrt();
        let mut bands = Vec::from_iter(crate::parallel::spans(count, TERMS_PER_BAND));
        if let Some(last) = bands.iter().position(|band| is_wide(&terms[band.start]))
            && diameter < LARGEST_DIAMETER
        {
            bands.truncate(last + 1);
            bands[last].end = count;
        }
        Self { terms, bands, absolute_error: least.powf(a) / (a * gamma), nodes: nodes / 2 }
    }
}

impl Cauchy {
    pub(super) fn new(model: &Model) -> Self {
        let mixture = GaussianMixture::new(model);
        let mut nodes = mixture.nodes;
        let lattices = mixture.bands.iter().rev().map(|band| {
            let lattice = GaussianSum::new(model, &mixture.terms[band.clone()], nodes, None);
            nodes = nodes.saturating_sub(lattice.nodes() / 2);
            lattice
        });
        Self { lattices: lattices.collect(), mixture }
    }

    /// The sum at each query, or NaN where it cannot be certified.
    pub(super) fn sums<'t>(
        &self,
        model: &Model,
        queries: &Queries,
        tree: impl Fn() -> &'t Tree,
    ) -> Vec<f64> {
        let mut sums = vec![0.0; queries.len()];
        let mut errors = vec![self.mixture.absolute_error; queries.len()];
        let mut on_lattice = Vec::from_iter(0..queries.len());
        for (band, lattice) in self.mixture.bands.iter().rev().zip(&self.lattices) {
            let terms = &self.mixture.terms[band.clone()];
            let (peak, absolute) =
                (terms.iter().map(|term| term.weight).sum::<f64>(), lattice.absolute_error(terms));
            let at = |square: f64, term: &GaussianTerm| {
                term.weight * (-0.5 * square / term.variance).exp()
            };
            let sum_at = |square| terms.iter().map(|term| at(square, term)).sum();
            let profile = |square: f64| if square == 0.0 { peak } else { sum_at(square) };
            let parts = lattice.sums(model, queries);
            let unserved =
                Vec::from_iter(on_lattice.extract_if(.., |query| parts[*query].is_nan()));
            for &query in &on_lattice {
                sums[query] += parts[query] - queries.left_out_term(query, profile);
                errors[query] += LATTICE_FRACTION * model.tolerance * parts[query] + absolute;
            }
            if unserved.is_empty() {
                continue;
            } else if band.end == self.mixture.terms.len() {
                // All terms are missing, and the profile itself is cheaper than their sum.
                unserved.iter().for_each(|&query| sums[query] = f64::NAN);
                continue;
            }
            let narrower = &self.mixture.terms[..band.end];
            let profile = VectorProfile::mixture(model, narrower, TREE_FRACTION * model.tolerance);
            let so_far = |at: usize| sums[unserved[at]].max(f64::MIN_POSITIVE.sqrt());
            let logs = tree().log_sums_from(model, &queries.select(&unserved), &profile, so_far);
            for (&query, log) in unserved.iter().zip(logs) {
                errors[query] -= sums[query].min(0.0);
                sums[query] = log.exp();
            }
        }
        // The tree's leaves were laid out for the whole tolerance, so their rounding counts in
        // full.
        let spent = (2.0 * RULE_FRACTION + TREE_FRACTION + ROUNDING_FRACTION) * model.tolerance;
        let allowed = (model.tolerance - spent) / (1.0 + model.tolerance);
        for (query, (sum, error)) in sums.iter_mut().zip(errors).enumerate() {
            let is_certified = error <= allowed * (*sum + queries.background(query));
            *sum = if is_certified { sum.max(f64::MIN_POSITIVE) } else { f64::NAN };
        }
        sums
    }
}

/// At least the distance between any two rows, in bandwidths.
fn diameter(model: &Model) -> f64 {
    let stretches = model.metric.stretches().into_iter().enumerate();
    let sides = stretches.map(|(axis, stretch)| {
        (model.sources.range(axis).1 - model.sources.range(axis).0) * stretch
    });
    if model.metric.whitening().is_some() { sides.sum() } else { kde_kernels::norm(sides) }
}
