//! The settings of a classifier, checked once in `fit`.

use std::collections::BTreeMap;

use kde_core::KdeBuilder;

use crate::{Bandwidth, Classifier, Error, Kde, Kernel, Points, Result, bandwidth, priors};

/// Settings for a [`Classifier`]. No setter fails: [`fit`](Self::fit) checks everything.
///
/// | Setting | Default | Range |
/// |---|---|---|
/// | [`kernel`](Self::kernel) | Gaussian | any [`Kernel`] |
/// | [`bandwidth`](Self::bandwidth) | the default rule, pooled over the classes | any [`Bandwidth`] |
/// | [`weights`](Self::weights) | equal | finite, not negative, not all 0 |
/// | [`priors`](Self::priors) | each class's share of the weight | finite, not negative, not all 0 |
/// | [`tolerance`](Self::tolerance) | 1e-6 | 1e-12 to 0.1 |
///
/// ```
/// use kde_classify::Classifier;
///
/// let builder = Classifier::builder().bandwidth(1.0).priors([("ill", 0.01), ("well", 0.99)]);
/// let classifier = builder.fit(&[37.0, 39.0], ["well", "ill"])?;
/// assert_eq!(classifier.predict(&[39.0, 41.0])?, ["well", "ill"]);
/// # Ok::<(), kde_classify::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ClassifierBuilder<L> {
    /// Every setting of a class's density but the weights, which each class takes its part of.
    density: KdeBuilder,
    weights: Option<Vec<f64>>,
    priors: Option<Vec<(L, f64)>>,
}

impl<L> Default for ClassifierBuilder<L> {
    fn default() -> Self {
        Self { density: Kde::builder(), weights: None, priors: None }
    }
}

impl<L: Ord + Clone> ClassifierBuilder<L> {
    /// The kernel of every class's density.
    pub fn kernel(self, kernel: impl Into<Kernel>) -> Self {
        Self { density: self.density.kernel(kernel), ..self }
    }

    /// The bandwidth that the classes share, or the rule that chooses it.
    ///
    /// A rule runs on each class that has some spread, and a column gets the root mean square of
    /// the results, by the classes' weights. So the distance between classes does not widen the
    /// kernel. A column that varies in no class is [repaired](crate::Repair).
    pub fn bandwidth(self, bandwidth: impl Into<Bandwidth>) -> Self {
        Self { density: self.density.bandwidth(bandwidth), ..self }
    }

    /// One relative weight for each row. A row of weight 0 has no effect, and a label that only
    /// such rows have is not a class.
    pub fn weights(self, weights: impl AsRef<[f64]>) -> Self {
        Self { weights: Some(weights.as_ref().to_vec()), ..self }
    }

    /// One relative prior for each class, by label. A class of prior 0 is never predicted.
    pub fn priors(self, priors: impl IntoIterator<Item = (L, f64)>) -> Self {
        Self { priors: Some(priors.into_iter().collect()), ..self }
    }

    /// The relative error allowed in each class's density. A looser one is faster.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { density: self.density.tolerance(tolerance), ..self }
    }

    /// Checks the settings and the sample, which has one label for each row, and fits each class.
    pub fn fit<'a>(
        &self,
        sample: impl Into<Points<'a>>,
        labels: impl AsRef<[L]>,
    ) -> Result<Classifier<L>> {
        let (sample, labels) = (sample.into(), labels.as_ref());
        if labels.len() != sample.len() {
            return Err(Error::LabelCount { labels: labels.len(), rows: sample.len() });
        }
        // Fitting all rows first gives any error the caller's row numbers.
        let whole = weighted(self.density.clone(), self.weights.as_ref()).fit(sample)?;

        let mut members: BTreeMap<&L, Vec<usize>> = BTreeMap::new();
        for (row, label) in labels.iter().enumerate() {
            let rows = members.entry(label).or_default();
            if whole.weights().is_none_or(|weights| weights[row] > 0.0) {
                rows.push(row);
            }
        }
        let given_priors = self.priors.as_ref().map(|given| priors::given(given, &members));
        let given_priors = given_priors.transpose()?;
        members.retain(|_, rows| !rows.is_empty());

        let fit_class = |density: &KdeBuilder, rows: &[usize]| fit_rows(density, &whole, rows);
        let alone = members.values().map(|rows| fit_class(&self.density, rows));
        let (shared, repairs) = bandwidth::shared(&whole, alone)?;
        let density = self.density.clone().bandwidth(shared);
        let densities = members.values().map(|rows| fit_class(&density, rows));
        let densities: Vec<Kde> = densities.collect::<Result<_, _>>()?;
        Ok(Classifier {
            labels: members.into_keys().cloned().collect(),
            log_priors: given_priors.unwrap_or_else(|| priors::observed(&densities)),
            densities,
            rule: whole.bandwidth().rule(),
            repairs,
        })
    }
}

fn weighted(density: KdeBuilder, weights: Option<impl AsRef<[f64]>>) -> KdeBuilder {
    match weights {
        Some(weights) => density.weights(weights),
        None => density,
    }
}

/// Fits some of the rows of `whole`, with their weights.
fn fit_rows(density: &KdeBuilder, whole: &Kde, rows: &[usize]) -> kde_core::Result<Kde> {
    let pick = |values: &[f64], width: usize| -> Vec<f64> {
        rows.iter().flat_map(|row| &values[row * width..][..width]).copied().collect()
    };
    let values = pick(&whole.points().to_row_major(), whole.dimension());
    weighted(density.clone(), whole.weights().map(|weights| pick(weights, 1)))
        .fit(Points::from_row_major(&values, whole.dimension())?)
}
