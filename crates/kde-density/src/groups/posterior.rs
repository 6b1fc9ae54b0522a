//! Bayes's rule over the terms of a mixture.

use kde_core::nalgebra::DVector;
use kde_core::numeric::{exp_each, ln_each};

/// What a mixture says of some points.
pub(crate) struct Posterior {
    pub(crate) log_densities: DVector<f64>,
    /// For each term, each point's probability of coming from it.
    pub(crate) memberships: Vec<DVector<f64>>,
}

impl Posterior {
    /// From the finite logs of at least one term at each point.
    pub(crate) fn new(mut terms: Vec<DVector<f64>>) -> Self {
        /// A term's ratio to the largest is at least `exp(-LOWEST)`, so that no product underflows.
        const LOWEST: f64 = 60.0;

        let mut largest = terms[0].clone();
        for terms in &terms[1..] {
            update(&mut largest, terms, |a, b| if a > b { a } else { b });
        }
        let mut totals = DVector::zeros(largest.len());
        for terms in &mut terms {
            update(
                terms,
                &largest,
                |term, top| if term - top > -LOWEST { term - top } else { -LOWEST },
            );
            exp_each(terms.as_mut_slice());
            update(&mut totals, terms, |total, term| total + term);
        }
        let inverses = totals.map(f64::recip);
        terms.iter_mut().for_each(|terms| update(terms, &inverses, |term, inverse| term * inverse));
        ln_each(totals.as_mut_slice());
        Self { log_densities: largest + totals, memberships: terms }
    }
}

/// Replaces each value by a function of it and another, in a loop that the compiler vectorises.
fn update(values: &mut DVector<f64>, others: &DVector<f64>, function: impl Fn(f64, f64) -> f64) {
    let pairs = values.as_mut_slice().iter_mut().zip(others.as_slice());
    pairs.for_each(|(value, &other)| *value = function(*value, other));
}
