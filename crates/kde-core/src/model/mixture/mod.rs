//! [`Mixture`]: a weighted sum of estimates.

mod density;

use crate::numeric::log_sum_exp;
use crate::types::TOLERANCES;
use crate::{Error, Kde, Result, Support, TableKde};

/// The terms' tolerance, as a fraction of the mixture's. The error bound in [`density`] uses the
/// rest.
const TERM_BUDGET: f64 = 0.8;

/// A weighted sum of estimates of the same columns, which may differ in their rows, their
/// bandwidths and their [maps](crate::columns::Johnson).
///
/// It has the methods of a [`Kde`], with the same error bounds, and like a [`TableKde`] it takes
/// categories and gaps. With a single term, each method gives exactly that term's answer.
///
/// ```
/// use kde_core::{Kde, Mixture, Support};
///
/// let normal = |mean, deviation| Kde::builder().bandwidth(deviation).fit(&[mean]);
/// let terms = [(0.75, normal(0.0, 1.0)?.into()), (0.25, normal(9.0, 0.1)?.into())];
/// let mixture = Mixture::new(terms, vec![Support::Unbounded], 1e-6)?;
/// assert!((mixture.quantiles(&[0.875])?[0] - 9.0).abs() < 1e-5);
/// assert_eq!(mixture.modes()?.len(), 2);
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Mixture {
    terms: Vec<Term>,
    supports: Vec<Support>,
    tolerance: f64,
}

/// One of the estimates in a [`Mixture`].
#[derive(Clone, Debug)]
pub struct Term {
    /// The log of its weight. The weights sum to 1.
    pub log_weight: f64,
    /// The estimate.
    pub estimate: TableKde,
}

impl Term {
    /// Another estimate, with this term's weight.
    pub(crate) fn with_estimate(&self, estimate: TableKde) -> Self {
        Self { log_weight: self.log_weight, estimate }
    }
}

/// What it is made of.
impl Mixture {
    /// From estimates with relative weights, each column's support in the data's units, and the
    /// relative error allowed in each density.
    ///
    /// # Errors
    ///
    /// Unless the weights are positive, and the estimates have the same numeric and categorical
    /// columns. If there are several, they must be Gaussian and have no place. Each must fill the
    /// supports, by reflection or by its maps, which is not checked.
    pub fn new(
        terms: impl IntoIterator<Item = (f64, TableKde)>,
        supports: Vec<Support>,
        tolerance: f64,
    ) -> Result<Self> {
        let term = |(weight, estimate): (f64, _)| Term { log_weight: weight.ln(), estimate };
        Self::of_terms(terms.into_iter().map(term).collect(), supports, tolerance)
    }

    /// Like [`new`](Self::new), from the logs of weights that might underflow.
    pub fn of_terms(mut terms: Vec<Term>, supports: Vec<Support>, tolerance: f64) -> Result<Self> {
        if !TOLERANCES.contains(&tolerance) {
            return Err(Error::InvalidTolerance { value: tolerance });
        }
        let numeric = terms.first().ok_or(Error::UnlikeTerms)?.estimate.numeric_columns();
        // Weights that already sum to 1 keep their bits, so that a saved mixture loads unchanged.
        let log_total = Some(log_sum_exp(terms.iter().map(|term| term.log_weight)));
        let log_total = log_total.filter(|log| log.abs() > 8.0 * f64::EPSILON).unwrap_or(0.0);
        let is_alone = terms.len() == 1;
        let of_term = if is_alone { tolerance } else { TERM_BUDGET * tolerance };
        for Term { log_weight, estimate } in &mut terms {
            *log_weight -= log_total;
            let is_alike =
                estimate.dimension() == supports.len() && estimate.numeric_columns() == numeric;
            if !is_alike || !log_weight.is_finite() {
                return Err(Error::UnlikeTerms);
            } else if !is_alone {
                estimate.numbers().check_gaussian("mixture")?;
                if estimate.place().is_some() {
                    return Err(Error::NotForPlaces { what: "a mixture".into() });
                }
            }
            let numbers = estimate.numbers().with_tolerance(of_term.max(*TOLERANCES.start()))?;
            *estimate = estimate.with_numbers(numbers);
        }
        Ok(Self { terms, supports, tolerance })
    }

    /// The estimates that are mixed.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The number of columns.
    pub fn dimension(&self) -> usize {
        self.supports.len()
    }

    /// Each column's bounds or period.
    pub fn supports(&self) -> &[Support] {
        &self.supports
    }

    /// The relative error allowed in each density.
    pub fn tolerance(&self) -> f64 {
        self.tolerance
    }

    /// The mixture of each term's [projection](TableKde::projection) on these columns, which must
    /// exist.
    pub fn projection(&self, columns: &[usize]) -> Result<Self> {
        let term =
            |term: &Term| Ok(term.with_estimate(term.estimate.projection(columns, usize::MAX)?));
        let terms = self.terms.iter().map(term).collect::<Result<_>>()?;
        Ok(Self { terms, supports: self.supports_of(columns), ..*self })
    }

    pub(crate) fn supports_of(&self, columns: &[usize]) -> Vec<Support> {
        columns.iter().map(|&column| self.supports[column]).collect()
    }

    /// The only term, if there is just one.
    pub(crate) fn single(&self) -> Option<&TableKde> {
        (self.terms.len() == 1).then(|| &self.terms[0].estimate)
    }

    /// The mixture as a [`Kde`], if it has one term and no maps. Methods that need every column to
    /// be numeric also call it as their check.
    ///
    /// # Errors
    ///
    /// If a column is categorical.
    pub fn plain(&self) -> Result<Option<&Kde>> {
        match self.terms[0].estimate.columns().iter().position(|it| it.categorical().is_some()) {
            Some(column) => Err(Error::NotPlainNumbers { column }),
            None => Ok(self.single().and_then(|estimate| estimate.as_kde().ok())),
        }
    }

    /// The mixture without the terms and rows whose weights are next to nothing, as many are in a
    /// conditional. They show only in log densities, and must not stretch a grid or start a search.
    /// Its tolerance is at most the default.
    pub(crate) fn for_search(&self) -> Result<Self> {
        let term = |term: &Term| {
            let numbers = term.estimate.numbers().without_underflow()?;
            Ok(term.with_estimate(term.estimate.with_numbers(numbers)))
        };
        let kept = self.terms.iter().filter(|term| term.log_weight > TOLERANCES.start().ln());
        let tolerance = self.tolerance.min(Kde::DEFAULT_TOLERANCE);
        Self::of_terms(kept.map(term).collect::<Result<_>>()?, self.supports.clone(), tolerance)
    }

    /// The nearest value that a column can take, for one that a map has rounded past a bound.
    pub(crate) fn confine(&self, column: usize, value: f64) -> f64 {
        let (low, high) = self.supports[column].ends();
        if self.supports[column].is_linear() { value.clamp(low, high) } else { value }
    }
}

/// A skewed column's bounds are mapped back to the data's units.
impl From<TableKde> for Mixture {
    fn from(estimate: TableKde) -> Self {
        let mut supports = vec![Support::Unbounded; estimate.dimension()];
        for (at, &support) in
            estimate.numeric_columns().into_iter().zip(estimate.numbers().supports())
        {
            supports[at] = estimate.columns()[at].map().map_or(support, |map| map.origin(support));
        }
        let tolerance = estimate.numbers().tolerance();
        Self { terms: vec![Term { log_weight: 0.0, estimate }], supports, tolerance }
    }
}

impl From<Kde> for Mixture {
    fn from(kde: Kde) -> Self {
        TableKde::from(kde).into()
    }
}
