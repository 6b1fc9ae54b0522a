//! The fitted classifier.

use crate::{ClassifierBuilder, Error, Kde, Points, Posteriors, Repair, Result, Rule};

/// A plug-in Bayes classifier: it predicts the class `k` with the greatest `prior_k * f_k(x)`,
/// where `f_k` is a kernel density estimate from that class's rows.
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
#[derive(Clone, Debug)]
pub struct Classifier<L> {
    /// In increasing order, and never empty. The priors and densities follow it.
    pub(crate) labels: Vec<L>,
    pub(crate) log_priors: Vec<f64>,
    pub(crate) densities: Vec<Kde>,
    pub(crate) rule: Option<Rule>,
    pub(crate) repairs: Vec<Repair>,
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

    /// The labels that rows of positive weight have, in increasing order. Everything that has one
    /// entry for each class is in this order.
    pub fn classes(&self) -> &[L] {
        &self.labels
    }

    /// Each class's prior. They sum to 1.
    pub fn priors(&self) -> impl ExactSizeIterator<Item = f64> + Clone {
        self.log_priors.iter().map(|log| log.exp())
    }

    /// Each class's density, fitted to its rows of positive weight.
    pub fn densities(&self) -> &[Kde] {
        &self.densities
    }

    /// The number of columns.
    pub fn dimension(&self) -> usize {
        self.densities[0].dimension()
    }

    /// The shared bandwidth along each axis; of a matrix, the square roots of its diagonal.
    pub fn bandwidth(&self) -> &[f64] {
        self.densities[0].bandwidth().per_axis()
    }

    /// The rule that chose the bandwidth, or `None` if it was given.
    pub fn rule(&self) -> Option<Rule> {
        self.rule
    }

    /// What had to be repaired to apply the rule.
    pub fn repairs(&self) -> &[Repair] {
        &self.repairs
    }
}

/// Classifying.
impl<L: Ord + Clone> Classifier<L> {
    /// The most probable class at one point.
    pub fn predict_at(&self, point: &[f64]) -> Result<&L> {
        Ok(&self.labels[self.posteriors(Points::single(point))?.most_probable(0)])
    }

    /// The most probable class at each point.
    pub fn predict<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<L>> {
        /// Posteriors held at a time (64 MiB), so that memory is not points times classes.
        const BATCH_VALUES: usize = 1 << 23;

        let points = points.into();
        let (expected, found) = (self.dimension(), points.dimension());
        if found != expected {
            return Err(kde_core::Error::QueryWidth { expected, found }.into());
        }
        let mut predicted = Vec::with_capacity(points.len());
        let batch_rows = BATCH_VALUES.div_ceil(self.labels.len());
        for batch in points.to_finite_row_major()?.chunks(batch_rows.saturating_mul(found)) {
            let posteriors = self.posteriors(Points::from_row_major(batch, found)?)?;
            let classes = (0..posteriors.len()).map(|point| posteriors.most_probable(point));
            predicted.extend(classes.map(|class| self.labels[class].clone()));
        }
        Ok(predicted)
    }

    /// The probability of each class at each point.
    ///
    /// Each is within about twice the densities' relative tolerance of the exact one, and four
    /// times where classes tie.
    pub fn posteriors<'a>(&self, points: impl Into<Points<'a>>) -> Result<Posteriors> {
        let (points, classes) = (points.into(), self.labels.len());
        if points.len() > Posteriors::MAX_VALUES / classes {
            return Err(Error::TooManyPosteriors { points: points.len(), classes });
        }
        let mut scores = vec![0.0; points.len() * classes];
        for (class, density) in self.densities.iter().enumerate() {
            for (point, log_density) in density.log_density(points)?.into_iter().enumerate() {
                scores[point * classes + class] = self.log_priors[class] + log_density;
            }
        }
        Ok(Posteriors::new(scores, &self.log_priors, self.densities[0].tolerance()))
    }
}
