//! The fitted classifier.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use kde_core::nalgebra::DMatrix;

use crate::costs::Costs;
use crate::{Choice, ClassDensity, ClassifierBuilder, ClassifierRepair, Component, Error, Kde};
use crate::{Points, Posteriors, Result, scores};

/// A plug-in Bayes classifier: it predicts the class `k` with the greatest `prior_k * f_k(x)`,
/// where `f_k` is a kernel density estimate from that class's rows. With
/// [costs](ClassifierBuilder::costs), it predicts the class of least expected cost.
///
/// - Classes that the densities' tolerance cannot tell from the best one tie with it. They get
///   equal probabilities, and the one with the least label is predicted.
/// - Where that product is 0 for every class, as it is beyond a compact kernel's reach, the
///   probabilities are the priors. [`Posteriors::unreached`] lists such points.
///
/// ```
/// use kde_classify::{Classifier, Kernel};
///
/// let builder = Classifier::builder().kernel(Kernel::Uniform).bandwidth(1.0);
/// let classifier = builder.fit(&[0.0, 2.0, 5.0], ["a", "b", "b"])?;
/// assert_eq!(classifier.predict_at(&[1.0])?, &"a"); // a tie
/// assert_eq!(classifier.predict_at(&[-50.0])?, &"b"); // out of reach, so the greater prior
/// # Ok::<(), kde_classify::Error>(())
/// ```
#[derive(Clone)]
pub struct Classifier<L> {
    /// In increasing order, and never empty. The priors and densities follow it.
    pub(crate) labels: Vec<L>,
    pub(crate) log_priors: Vec<f64>,
    pub(crate) costs: Option<Arc<Costs>>,
    pub(crate) densities: Vec<ClassDensity>,
    /// Each class's rows, one after another. Some class has at least one.
    pub(crate) rows: Arc<[Vec<f64>]>,
    pub(crate) choice: Choice,
    pub(crate) repairs: Vec<ClassifierRepair>,
}

/// Fitting, and what was fitted.
impl<L: Ord + Clone> Classifier<L> {
    /// Fits with the default settings. There is one label for each row.
    pub fn fit<'a>(sample: impl Into<Points<'a>>, labels: impl AsRef<[L]>) -> Result<Self> {
        Self::builder().fit(sample, labels)
    }

    /// Starts from the default settings.
    pub fn builder() -> ClassifierBuilder<L> {
        ClassifierBuilder::default()
    }

    /// The rows' labels, in increasing order. Everything that has one entry for each class is in
    /// this order.
    pub fn classes(&self) -> &[L] {
        &self.labels
    }

    /// Each class's prior. They sum to 1.
    pub fn priors(&self) -> Vec<f64> {
        self.log_priors.iter().map(|log| log.exp()).collect()
    }

    /// Each class's density, fitted to its rows of positive weight.
    pub fn densities(&self) -> &[ClassDensity] {
        &self.densities
    }

    /// The rows of positive weight that a class was fitted to. Periodic columns are wrapped, and
    /// gaps are filled.
    ///
    /// # Panics
    ///
    /// Like a slice's index, `class` must be less than the number of classes.
    pub fn training_rows(&self, class: usize) -> Points<'_> {
        Points::from_row_major(&self.rows[class], self.dimension()).expect("the rows are whole")
    }

    /// The number of columns.
    pub fn dimension(&self) -> usize {
        self.densities[0].width()
    }

    /// The bandwidth along each numeric column, if one serves every class and component with no
    /// map. Of a matrix, it is the square roots of the diagonal. Otherwise see each of the
    /// [`densities`](Self::densities).
    pub fn bandwidth(&self) -> Option<Vec<f64>> {
        let mut components = self.densities.iter().flat_map(ClassDensity::components);
        let first = components.next()?.estimates().iter().map(Kde::bandwidth);
        let widths = first.clone().flat_map(|bandwidth| bandwidth.per_axis());
        let units = self.densities[0].units().unwrap_or(&[1.0]).iter().cycle();
        let widths = widths.zip(units).map(|(width, unit)| width * unit);
        let is_mapped =
            self.components().iter().any(|part| part.maps().iter().any(Option::is_some));
        let is_same =
            |other: &Component| other.estimates().iter().map(Kde::bandwidth).eq(first.clone());
        (!is_mapped && components.all(is_same))
            .then(|| widths.take(self.densities[0].numeric_columns().len()).collect())
    }

    /// How the bandwidths were chosen.
    pub fn choice(&self) -> &Choice {
        &self.choice
    }

    /// What had to be repaired to choose them.
    pub fn repairs(&self) -> &[ClassifierRepair] {
        &self.repairs
    }
}

/// Classifying.
impl<L: Ord + Clone> Classifier<L> {
    /// The [decision](Posteriors::decision) at one point.
    pub fn predict_at(&self, point: &[f64]) -> Result<&L> {
        Ok(&self.labels[self.posteriors(Points::single(point))?.decision(0)])
    }

    /// The [decision](Posteriors::decision) at each point. It is faster than the
    /// [`posteriors`](Self::posteriors), since it sums no class that is too far away to be chosen.
    pub fn predict<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<L>> {
        /// Posteriors held at a time (64 MiB), so that memory is not points times classes.
        const BATCH_VALUES: usize = 1 << 23;

        let (points, dimension) = (points.into(), self.dimension());
        let mut predicted = Vec::with_capacity(points.len());
        let batch_rows = BATCH_VALUES.div_ceil(self.labels.len());
        for batch in
            points.checked_with_gaps(dimension)?.chunks(batch_rows.saturating_mul(dimension))
        {
            let posteriors = self.deciding_posteriors(Points::from_row_major(batch, dimension)?)?;
            let classes = (0..posteriors.len()).map(|point| posteriors.decision(point));
            predicted.extend(classes.map(|class| self.labels[class].clone()));
        }
        Ok(predicted)
    }

    /// The probabilities of the [`posteriors`](Self::posteriors) as a table: a row for each point,
    /// and a column for each of the [`classes`](Self::classes).
    ///
    /// ```
    /// let classifier = kde_classify::Classifier::builder().bandwidth(1.0).fit(&[0.0, 4.0], [7, 9])?;
    /// let table = classifier.probabilities(&[-3.0, 2.0, 9.0])?;
    /// assert_eq!(table.shape(), (3, 2));
    /// assert!(table[(0, 0)] > 0.99 && table[(2, 1)] > 0.99);
    /// # Ok::<(), kde_classify::Error>(())
    /// ```
    pub fn probabilities<'a>(&self, points: impl Into<Points<'a>>) -> Result<DMatrix<f64>> {
        let posteriors = self.posteriors(points)?;
        let values = (0..posteriors.len()).flat_map(|point| posteriors.probabilities(point));
        Ok(DMatrix::from_row_iterator(posteriors.len(), self.labels.len(), values))
    }

    /// The probability of each class at each point, with its log and the decision.
    ///
    /// Each is within about twice the densities' relative tolerance of the exact one, and four
    /// times where classes tie.
    pub fn posteriors<'a>(&self, points: impl Into<Points<'a>>) -> Result<Posteriors> {
        let (points, classes) = (points.into(), self.labels.len());
        if points.len() > Posteriors::MAX_VALUES / classes {
            return Err(Error::TooManyPosteriors { points: points.len(), classes });
        }
        let values = self.coordinates(points)?;
        Ok(self.normalised(scores::of_all(&self.densities, &self.log_priors, &values)?))
    }

    /// Posteriors that give the right decisions. Without costs, only the leading classes matter.
    fn deciding_posteriors(&self, points: Points) -> Result<Posteriors> {
        if self.costs.is_some() {
            return self.posteriors(points);
        }
        let values = self.coordinates(points)?;
        Ok(self.normalised(scores::of_leaders(&self.densities, &self.log_priors, &values)?))
    }

    fn coordinates<'a>(&self, points: Points<'a>) -> Result<Cow<'a, [f64]>> {
        let values = self.densities[0].coordinates(points.checked_with_gaps(self.dimension())?);
        Ok(self.onto_constants(values))
    }

    fn normalised(&self, scores: Vec<f64>) -> Posteriors {
        Posteriors::new(
            scores,
            &self.log_priors,
            self.costs.clone(),
            self.components()[0].tolerance(),
        )
    }

    /// Sets the points' coordinate for each constant column to the constant. Such a column has no
    /// scale, so a distance along it would depend on the units, and could outweigh all other
    /// columns. Whether the column was a gap is another coordinate, which stays.
    fn onto_constants<'a>(&self, mut values: Cow<'a, [f64]>) -> Cow<'a, [f64]> {
        let numeric = self.densities[0].numeric_columns();
        for repair in &self.repairs {
            if let ClassifierRepair::ConstantColumn { column } = *repair
                && let Some(at) = numeric.iter().position(|&it| it == column)
            {
                let constant = self.rows[self.first_fitted()][column];
                let points = values.to_mut().chunks_exact_mut(self.densities[0].dimension);
                points.for_each(|point| point[at] = constant);
            }
        }
        values
    }
}

impl<L> Classifier<L> {
    /// The first class that is not empty.
    fn first_fitted(&self) -> usize {
        self.densities.iter().take_while(|density| density.is_empty()).count()
    }

    /// The components of one class. Those of any other have the same weights and tolerance.
    pub(crate) fn components(&self) -> &[Component] {
        self.densities[self.first_fitted()].components()
    }
}

impl<L: fmt::Debug> fmt::Debug for Classifier<L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Classifier")
            .field("labels", &self.labels)
            .field("log_priors", &self.log_priors)
            .field("densities", &self.densities)
            .field("choice", &self.choice)
            .field("repairs", &self.repairs)
            .finish_non_exhaustive()
    }
}
