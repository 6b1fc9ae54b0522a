//! Marginals, conditionals and draws of a [`TableKde`] and of a [`Mixture`].

use nalgebra::DMatrix;
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};

use super::conditional::other_columns;
use super::draw::draw_in_batches;
use crate::columns::{CategoricalKernel, Column};
use crate::model::{no_numbers, with_more_columns};
use crate::{Error, Mixture, Points, Result, TableKde, Term, Weights};

/// The log weight of a term that has no density at the values given.
const LEAST_LOG: f64 = -1e300;

/// Marginals, conditionals and draws.
impl TableKde {
    /// The estimate of these columns, in this order, with the others summed or integrated out.
    ///
    /// # Errors
    ///
    /// As [`Kde::marginal`](crate::Kde::marginal). Any kernel will do if the numeric columns are
    /// all kept, or none is.
    pub fn marginal(&self, columns: &[usize]) -> Result<Self> {
        other_columns(self.dimension(), columns)?;
        let numeric = self.positions(columns).0.len();
        if columns.is_empty() {
            return Err(Error::NoColumnsLeft);
        } else if (1..self.numbers().dimension()).contains(&numeric) {
            self.numbers().check_gaussian("marginal")?;
        }
        self.projection(columns, usize::MAX)
    }

    /// The estimate of the other columns, in their order, given each `(column, value)`.
    ///
    /// ```
    /// let heights = [[160.0, 0.0], [164.0, 0.0], [176.0, 1.0], [180.0, 1.0]].repeat(5);
    /// let kde = kde_core::Kde::builder().categorical([1]).bandwidth(3.0).fit_table(&heights)?;
    /// assert!(kde.conditional(&[(1, 1.0)])?.as_kde()?.cdf(&[170.0])?[0] < 0.1);
    /// assert!(kde.conditional(&[(0, 160.0)])?.density(&[0.0])?[0] > 0.9);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Kde::conditional`](crate::Kde::conditional). Any kernel will do if only categories are
    /// given.
    pub fn conditional(&self, given: &[(usize, f64)]) -> Result<Self> {
        if let Ok(kde) = self.as_kde() {
            return Ok(kde.conditional(given)?.into());
        }
        let free = other_columns(self.dimension(), &Vec::from_iter(given.iter().map(|it| it.0)))?;
        if free.is_empty() {
            return Err(Error::NoColumnsLeft);
        }
        let (sample, width) = (self.numbers().data(), self.kernels().count());
        let rows = Vec::from_iter(sample.counted_rows());
        let mut logs = Vec::from_iter(rows.iter().map(|&row| sample.log_weight(row)));
        let mut numbers = Vec::new();
        for &(column, value) in given {
            let (numeric, categorical) = self.positions(&[column]);
            match &self.columns()[column] {
                _ if !value.is_finite() => {
                    return Err(Error::ImpossibleCondition { column, value });
                }
                Column::Categorical(kernel) => {
                    let index = kernel.categories().index(value);
                    let is_same =
                        |row: usize| self.0.indexes[row * width + categorical[0]] == index;
                    let advantage = kernel.log_advantage(index);
                    let same = logs.iter_mut().zip(&rows).filter(|(_, row)| is_same(**row));
                    same.for_each(|(log, _)| *log += advantage);
                }
                other => numbers.push((numeric[0], other.apply(value))),
            }
        }

        // A `Kde` needs a column, so one of zeros is added if every numeric column is given.
        let (numeric, categorical) = self.positions(&free);
        let spare = usize::from(numeric.is_empty());
        let (weights, zeros) = (Weights::in_proportion(logs), vec![0.0; spare * rows.len()]);
        let mut kde = with_more_columns(self.numbers(), &rows, weights, &zeros, &[1.0][..spare])?;
        if !numbers.is_empty() {
            kde = kde
                .conditional(&numbers)
                .map_err(|error| error.in_columns(&self.numeric_columns()))?;
        }
        if numeric.is_empty() {
            kde = no_numbers(kde.data(), kde.tolerance())?;
        }
        let kept = |row: &usize| {
            Vec::from_iter(categorical.iter().map(|at| self.0.indexes[row * width + at]))
        };
        let columns = free.iter().map(|&column| self.columns()[column].clone()).collect();
        Ok(Self::new(columns, kde, rows.iter().flat_map(kept).collect(), Default::default()))
    }

    /// Draws `count` new rows, as [`Kde::sample`](crate::Kde::sample) does. They have no gaps, and
    /// only categories that were seen.
    pub fn sample<R: Rng + ?Sized>(&self, count: usize, rng: &mut R) -> Result<DMatrix<f64>> {
        if let Ok(kde) = self.as_kde() {
            return kde.sample(count, rng);
        }
        let mut draw = self.drawer();
        draw_in_batches(count, self.dimension(), |points| {
            points.chunks_mut(self.dimension()).for_each(|point| draw(rng, point));
        })
    }

    /// A function that draws one row.
    fn drawer<R: Rng + ?Sized>(&self) -> impl FnMut(&mut R, &mut [f64]) {
        let frequencies = |kernel: &CategoricalKernel| {
            let seen = (0..kernel.categories().values().len()).map(|at| kernel.frequency(at, 0.0));
            (kernel.smoothing(), WeightedIndex::new(seen).expect("the frequencies are positive"))
        };
        let (kde, kernels) = (self.numbers(), Vec::from_iter(self.kernels().map(frequencies)));
        let mut numbers = vec![0.0; kde.dimension()];
        move |rng, point| {
            let own = &self.0.indexes[kde.draw(rng, &mut numbers)[0] * kernels.len()..];
            let index = |((smoothing, any), &own): (&(f64, WeightedIndex<f64>), _)| {
                if rng.random_bool(*smoothing) { rng.sample(any) } else { own }
            };
            let indexes = Vec::from_iter(kernels.iter().zip(own).map(index));
            point.iter_mut().zip(self.join(&numbers, &indexes)).for_each(|(to, x)| *to = x);
        }
    }
}

/// Marginals, conditionals and draws.
impl Mixture {
    /// As [`TableKde::marginal`].
    pub fn marginal(&self, columns: &[usize]) -> Result<Self> {
        let term = |term: &Term| Ok(term.with_estimate(term.estimate.marginal(columns)?));
        let terms = self.terms().iter().map(term).collect::<Result<_>>()?;
        Self::of_terms(terms, self.supports_of(columns), self.tolerance())
    }

    /// As [`TableKde::conditional`]. Each term's weight is multiplied by its density at the values.
    pub fn conditional(&self, given: &[(usize, f64)]) -> Result<Self> {
        let free = other_columns(self.dimension(), &Vec::from_iter(given.iter().map(|it| it.0)))?;
        let mut point = vec![f64::NAN; self.dimension()];
        for &(column, value) in given {
            let support = self.supports()[column];
            if !value.is_finite() || !(support.is_periodic() || support.contains(value)) {
                return Err(Error::ImpossibleCondition { column, value });
            }
            point[column] = value;
        }
        let term = |Term { log_weight, estimate }: &Term| {
            let conditional = estimate.conditional(given)?;
            let log_likelihood =
                match self.single().filter(|it| it.columns().iter().all(|of| of.map().is_none())) {
                    Some(_) => 0.0,
                    None => estimate.log_density(Points::single(&point))?[0],
                };
            Ok(Term {
                log_weight: (log_weight + log_likelihood).max(LEAST_LOG),
                estimate: conditional,
            })
        };
        let mut terms: Vec<Term> = self.terms().iter().map(term).collect::<Result<_>>()?;
        let is_bound =
            |it: &&(usize, f64)| <[f64; 2]>::from(self.supports()[it.0].ends()).contains(&it.1);
        if let Some(&(column, value)) = given.iter().find(is_bound)
            && terms.iter().all(|term| term.log_weight == LEAST_LOG)
        {
            return Err(Error::ImpossibleCondition { column, value });
        }
        // Far from the rows, the logs are so large that normalising them would round to nothing.
        let largest = terms.iter().map(|term| term.log_weight).fold(LEAST_LOG, f64::max);
        terms.iter_mut().for_each(|term| term.log_weight -= largest);
        Self::of_terms(terms, self.supports_of(&free), self.tolerance())
    }

    /// As [`TableKde::sample`]. Each row comes from a term that is chosen by weight.
    pub fn sample<R: Rng + ?Sized>(&self, count: usize, rng: &mut R) -> Result<DMatrix<f64>> {
        if let Some(estimate) = self.single().filter(|it| it.as_kde().is_ok()) {
            return estimate.sample(count, rng);
        }
        let weights = self.terms().iter().map(|term| term.log_weight.exp());
        let by_weight = WeightedIndex::new(weights).expect("the weights sum to 1");
        let mut draws = Vec::from_iter(self.terms().iter().map(|term| term.estimate.drawer()));
        draw_in_batches(count, self.dimension(), |points| {
            for point in points.chunks_mut(self.dimension()) {
                let term = if draws.len() > 1 { rng.sample(&by_weight) } else { 0 };
                draws[term](rng, point);
                (0..).zip(point).for_each(|(column, x)| *x = self.confine(column, *x));
            }
        })
    }
}
