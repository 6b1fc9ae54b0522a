//! One class's density: a mixture of products of kernel density estimates.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use kde_core::TableKde;
use kde_core::columns::{Coding, Column, Johnson};
use kde_core::numeric::add_logs;

use crate::{Kde, Points, Result};

/// A factor's log density at some points, or a bound on it.
type OfFactor = fn(&TableKde, Points) -> kde_core::Result<Vec<f64>>;

/// The density of one class: the sum of its [`Component`]s, each times its weight.
///
/// ```
/// let sample = [0.0, 0.4, 1.1, 1.3, 2.0, 2.4, 3.1, 3.5];
/// let classifier = kde_classify::Classifier::fit(&sample, [0, 0, 0, 1, 0, 1, 1, 1])?;
/// let class = &classifier.densities()[0];
///
/// let mut sum = 0.0;
/// for component in class.components() {
///     sum += component.weight() * component.factors()[0].density(&[1.0])?[0];
/// }
/// assert!((class.density(&[1.0])?[0] / sum - 1.0).abs() < 1e-12);
/// # Ok::<(), kde_classify::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ClassDensity {
    pub(crate) components: Vec<Component>,
    /// The number of coordinates that the components have.
    pub(crate) dimension: usize,
    /// `None` where the coordinates are the table's columns.
    pub(crate) coding: Option<Arc<Coding>>,
    /// `None` where all are 1.
    pub(crate) units: Option<Arc<[f64]>>,
}

/// One part of a [`ClassDensity`].
#[derive(Clone, Debug)]
pub struct Component {
    pub(crate) log_weight: f64,
    /// One for all columns, or one for each.
    pub(crate) factors: Vec<TableKde>,
    /// Each factor's estimate in the mapped scale.
    estimates: Vec<Kde>,
}

impl ClassDensity {
    pub(crate) fn empty(dimension: usize) -> Self {
        Self { components: Vec::new(), dimension, coding: None, units: None }
    }

    /// How the table's columns become the components' coordinates, if it has categories, or
    /// missing-value codes, or gaps that say something of the class.
    ///
    /// The density is then one of those coordinates. It can be compared between classes, but it
    /// does not sum to 1 over the categories.
    pub fn coding(&self) -> Option<&Coding> {
        self.coding.as_deref()
    }

    /// The table's numeric columns, which are the first coordinates.
    pub fn numeric_columns(&self) -> Vec<usize> {
        self.coding().map_or_else(|| (0..self.dimension).collect(), Coding::numeric_columns)
    }

    /// The table's number of columns.
    pub(crate) fn width(&self) -> usize {
        self.coding().map_or(self.dimension, |coding| coding.width)
    }

    /// The coordinates of rows that have passed [`Points::checked_with_gaps`].
    pub(crate) fn coordinates<'a>(&self, values: Cow<'a, [f64]>) -> Cow<'a, [f64]> {
        self.coding().map(|coding| coding.encode(&values).into()).unwrap_or(values)
    }

    /// The parts of the mixture. Only a [validated](crate::Choice::Validated) choice has more than
    /// one, and every class has the same number, with the same weights. The exception is a class
    /// whose rows all have weight 0: it has no parts, so its density is 0 everywhere.
    pub fn components(&self) -> &[Component] {
        &self.components
    }

    /// Each column's unit in the components' estimates, if those are not in the data's own units.
    ///
    /// A bandwidth matrix holds squares, so where validation chose one and a column's spread is
    /// beyond 1e-100 to 1e100, the estimates are of that column divided by a power of two. Every
    /// method of this type takes and gives the data's units.
    pub fn units(&self) -> Option<&[f64]> {
        self.units.as_deref()
    }

    /// The density at each point.
    pub fn density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        Ok(self.log_density(points)?.into_iter().map(f64::exp).collect())
    }

    /// The log density at each point, in the columns that it has.
    pub fn log_density<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<f64>> {
        self.log_density_of(&self.coordinates(points.into().checked_with_gaps(self.width())?))
    }

    /// The log of the marginal density of one coordinate, at these values.
    pub fn log_marginal(&self, coordinate: usize, values: &[f64]) -> Result<Vec<f64>> {
        if coordinate >= self.dimension {
            let (column, columns) = (coordinate, self.dimension);
            return Err(kde_core::Error::NoSuchColumn { column, columns }.into());
        }
        let point = |&x: &f64| {
            (0..self.dimension).map(move |at| if at == coordinate { x } else { f64::NAN })
        };
        self.log_density_of(&Vec::from_iter(values.iter().flat_map(point)))
    }

    /// The log density at points that are given by their coordinates, one after another.
    pub(crate) fn log_density_of(&self, values: &[f64]) -> Result<Vec<f64>> {
        self.combined(values, |factor, points| factor.log_density(points))
    }

    /// Upper bounds on those, which cost little.
    pub(crate) fn log_bounds_of(&self, values: &[f64]) -> Result<Vec<f64>> {
        self.combined(values, |factor, points| factor.log_density_bounds(points))
    }

    /// Multiplies the factors' values and sums the components', in the data's units.
    fn combined(&self, values: &[f64], of_factor: OfFactor) -> Result<Vec<f64>> {
        let Some(units) = self.units() else { return self.log_mixture(values, of_factor) };
        let log_volume = |point: &[f64]| -> f64 {
            point.iter().zip(units).filter(|(x, _)| !x.is_nan()).map(|(_, unit)| unit.ln()).sum()
        };
        let logs = self.log_mixture(&in_units(values, units), of_factor)?.into_iter();
        Ok(logs.zip(values.chunks(self.dimension)).map(|(log, at)| log - log_volume(at)).collect())
    }

    /// The same at points that are in the estimates' units.
    fn log_mixture(&self, values: &[f64], of_factor: OfFactor) -> Result<Vec<f64>> {
        let mut terms = self.components.iter().map(|it| it.log_terms(values, of_factor));
        let nowhere = || Ok(vec![f64::NEG_INFINITY; values.len() / self.dimension]);
        let mut logs = terms.next().unwrap_or_else(nowhere)?;
        for terms in terms {
            add_logs(&mut logs, &mut terms?);
        }
        Ok(logs)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.components.is_empty()
    }
}

impl Component {
    pub(crate) fn new(log_weight: f64, factors: Vec<TableKde>) -> Self {
        let estimates = factors.iter().map(|factor| factor.numbers().clone()).collect();
        Self { log_weight, factors, estimates }
    }

    /// From estimates that were fitted after these maps of the first coordinates.
    pub(crate) fn of_mapped(
        log_weight: f64,
        estimates: Vec<Kde>,
        maps: &[Option<Johnson>],
    ) -> Self {
        let factor = |(at, kde)| TableKde::of_mapped(kde, maps.get(at..).unwrap_or_default());
        Self::new(log_weight, estimates.into_iter().enumerate().map(factor).collect())
    }

    /// The same part around another estimate of all the columns.
    pub(crate) fn with_estimate(&self, kde: Kde) -> Self {
        Self::of_mapped(self.log_weight, vec![kde], &self.maps())
    }

    /// For each coordinate, the map that its [estimates](Self::estimates) were fitted after, if any.
    pub fn maps(&self) -> Vec<Option<Johnson>> {
        self.factors.iter().flat_map(TableKde::columns).map(Column::map).collect()
    }

    /// The [estimates](Self::estimates) with their maps, so that they take unmapped points.
    pub fn factors(&self) -> &[TableKde] {
        &self.factors
    }

    /// Its weight in the mixture. The weights sum to 1.
    pub fn weight(&self) -> f64 {
        self.log_weight.exp()
    }

    /// The log of the weight. In many dimensions a narrow kernel's peak is so high that a weight
    /// too small for an `f64` still matters.
    pub fn log_weight(&self) -> f64 {
        self.log_weight
    }

    /// The estimates whose product is this part's density: one of all the columns or, in the
    /// [naive](crate::ClassifierBuilder::naive) form, one of each column.
    ///
    /// Their rows are the class's, after any [shrinkage](crate::Recipe::pull) toward its mean and
    /// any [merging](crate::Recipe::centres). They are in the density's
    /// [coordinates](ClassDensity::coding) and [units](ClassDensity::units), after any
    /// [maps](Self::maps).
    pub fn estimates(&self) -> &[Kde] {
        &self.estimates
    }

    pub(crate) fn dimension(&self) -> usize {
        self.estimates.iter().map(Kde::dimension).sum()
    }

    /// The relative error allowed in its density: that of a product adds up over its factors.
    pub(crate) fn tolerance(&self) -> f64 {
        self.estimates.iter().map(Kde::tolerance).sum()
    }

    /// The log of weight times density.
    fn log_terms(&self, values: &[f64], of_factor: OfFactor) -> Result<Vec<f64>> {
        let dimension = self.dimension();
        let mut terms = vec![self.log_weight; values.len() / dimension];
        let mut start = 0;
        for estimate in &self.factors {
            let width = estimate.dimension();
            let values = columns(values, dimension, start..start + width);
            let logs = of_factor(estimate, Points::from_row_major(&values, width)?)?;
            terms.iter_mut().zip(logs).for_each(|(term, log)| *term += log);
            start += width;
        }
        Ok(terms)
    }
}

/// Rows with each column divided by its unit. A value that would overflow is the greatest there is.
pub(crate) fn in_units(values: &[f64], units: &[f64]) -> Vec<f64> {
    let pairs = values.iter().zip(units.iter().cycle());
    pairs.map(|(value, unit)| (value / unit).clamp(f64::MIN, f64::MAX)).collect()
}

/// Some adjacent columns of rows that have `dimension` values each.
pub(crate) fn columns(values: &[f64], dimension: usize, wanted: Range<usize>) -> Cow<'_, [f64]> {
    if wanted.len() == dimension {
        return Cow::Borrowed(values);
    }
    values.chunks_exact(dimension).flat_map(|row| &row[wanted.clone()]).copied().collect()
}
