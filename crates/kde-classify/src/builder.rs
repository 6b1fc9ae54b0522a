//! The settings of a classifier, checked once in `fit`.

use std::sync::Arc;

use kde_core::Settings;
use kde_core::columns::Coding;

use crate::coding::Coded;
use crate::costs::Costs;
use crate::labels::Members;
use crate::training::{Fitted, Training};
use crate::{Bandwidth, Choice, ClassDensity, Classifier, Error, Points, Result, Rule};
use crate::{priors, rules, search};

/// Settings for a [`Classifier`]. No setter fails: [`fit`](Self::fit) checks everything.
///
/// | Setting | Default | Range |
/// |---|---|---|
/// | [`kernel`](Self::kernel) | Gaussian, or exponential where validation prefers it | any [`Kernel`](crate::Kernel) |
/// | [`bandwidth`](Self::bandwidth) | chosen for classifying, by validation | any [`Bandwidth`] |
/// | [`class_bandwidths`](Self::class_bandwidths) | none | any [`Bandwidth`] for each class |
/// | [`naive`](Self::naive) | `false` | |
/// | [`support`](Self::support) | unbounded | a [`Support`](crate::Support) for any column |
/// | [`categorical`](Self::categorical) | none | any columns |
/// | [`adaptive`](Self::adaptive) | one bandwidth for all rows | any [`Adaptive`](crate::Adaptive) |
/// | [`weights`](Self::weights) | equal | finite, not negative, not all 0 |
/// | [`priors`](Self::priors) | each class's fraction of the total weight | finite, not negative, not all 0 |
/// | [`costs`](Self::costs) | 1 for every mistake | finite, not negative; up to 4096 classes |
/// | [`tolerance`](Self::tolerance) | 1e-6 | 1e-12 to 0.1 |
///
/// The default bandwidth, `auto`, minimises the cross-validated log loss of the posteriors. Any
/// other rule aims at estimating a density. It runs within each class that has some spread, and a
/// column gets `sqrt(sum_k p_k h_k^2)`, where class `k` has the bandwidth `h_k` and the fraction
/// `p_k` of the weight. So the distance between classes does not widen the kernel. A column that
/// varies in no class is [repaired](crate::ClassifierRepair).
///
/// Abramson's adaptive rule runs within each class. If the bandwidth is to be cross-validated, the
/// rule's pilot estimate uses Silverman's bandwidth.
///
/// A value may be NaN, for a [gap](#categories-and-gaps).
///
/// A label whose rows all have weight 0 is still a class, but an empty one: its prior, density and
/// probability are 0 whatever the other settings, and it is never predicted.
///
/// ```
/// use kde_classify::Classifier;
///
/// let builder = Classifier::builder().bandwidth(1.0).priors([("ill", 0.01), ("well", 0.99)]);
/// let classifier = builder.fit(&[37.0, 39.0], ["well", "ill"])?;
/// assert_eq!(classifier.predict(&[39.0, 41.0])?, ["well", "ill"]);
/// # Ok::<(), kde_classify::Error>(())
/// ```
///
/// # Categories and gaps
///
/// The table is turned into coordinates, which the search then treats alike. So a matrix bandwidth
/// can add up the effects of several categories, as logistic regression does.
///
/// | In the table | Coordinates |
/// |---|---|
/// | Up to 16 categories that say something of the class | One of 0 or 1 for each, or a single one for two |
/// | More such categories | The log odds of the classes in the row's category, shrunk toward the priors. A training row gets those of the other folds |
/// | Up to 64 categories that lower the held-out loss beside the other columns | One of 0 or 1 for each |
/// | Any other categories | None |
/// | A number | Itself. By default, a point mass far from all other values, such as -9999, counts as a gap |
/// | That a cell of any column is a gap or such a code, if this says something of the class | One of 0 or 1. If the column has only one value, any other counts as a gap here |
///
/// A query is classified by the coordinates that it has, and a category that was not seen has none.
/// A training row's gaps are filled from near rows of its own class. A bandwidth that you give is
/// for the numeric columns, and Silverman's rule supplies the others. With categories, a class's
/// density is one of the coordinates: compare it between classes, but don't expect it to sum to 1
/// over the categories.
///
/// # Large samples
///
/// A prediction sums a kernel for each row. So with over 100,000 rows in three or more columns, the
/// default fit tries to [merge](kde_core::Condenser) each large class's rows into weighted centres:
/// 1024 of them, then twice as many, and so on. Each component keeps the fewest at which the log
/// loss of about 8000 held-out rows rises by under 0.5% of itself plus 0.0005, with a standard
/// error to spare.
///
/// If no number passes that test, a sample of up to 262,144 rows is kept as it is, and a larger one
/// is merged into at most 131,072 centres all the same. On a million rows in 4 and 10 columns, that
/// raised the log loss by 1% and 2%, which is still better than fitting to 131,072 of the rows.
///
/// [`Recipe::centres`](crate::Recipe::centres) and the displayed [`Choice`](crate::Choice) report
/// the number of centres, and the error bound refers to the sum over them.
/// A classifier with a given bandwidth, or a rule, always sums every row.
/// So does one with over 128 classes of more than 1024 rows.
///
/// # Edge cases
///
/// - A class of one row is never held out, and gets the other classes' bandwidth. If every class is
///   one row, Silverman's bandwidth is widened until the median row gives its own class a
///   probability of about 3/4.
/// - A constant column's value plays no part in predictions, unless you give the bandwidth. If all rows are
///   equal, the probabilities are the priors.
/// - Weights count in the densities, the default priors and the validation.
/// - A column of over 64 categories is found only by its own effect on the class, and not by how it
///   changes another column's.
/// - Matrices are tried up to 256 columns, and learned up to 161; the limits are lower with many
///   classes.
/// - With bounds or a period, the search chooses one bandwidth for each column, shared by the
///   classes. With those, or in the naive form, it chooses one component and tries no second
///   kernel.
/// - On over 32,768 rows of two or three columns it tries no second kernel either, since only the
///   Gaussian predicts quickly there.
#[derive(Clone, Debug)]
#[must_use]
pub struct ClassifierBuilder<L> {
    settings: Settings,
    is_naive: bool,
    /// They apply only while `settings` has no bandwidth, so the later of the two settings wins.
    class_bandwidths: Option<Vec<(L, Bandwidth)>>,
    priors: Option<Vec<(L, f64)>>,
    costs: Option<Vec<(L, L, f64)>>,
}

impl<L> Default for ClassifierBuilder<L> {
    fn default() -> Self {
        let (settings, class_bandwidths, priors, costs) = Default::default();
        Self { settings, is_naive: false, class_bandwidths, priors, costs }
    }
}

impl<L: Ord + Clone> ClassifierBuilder<L> {
    kde_core::setters!();

    /// A bandwidth for each class, by label, in place of a shared one. A rule, `auto` included,
    /// chooses for estimating the density of that class alone.
    pub fn class_bandwidths<B: Into<Bandwidth>>(
        mut self,
        bandwidths: impl IntoIterator<Item = (L, B)>,
    ) -> Self {
        let bandwidths = bandwidths.into_iter().map(|(label, bandwidth)| (label, bandwidth.into()));
        self.settings.bandwidth = None;
        Self { class_bandwidths: Some(bandwidths.collect()), ..self }
    }

    /// Whether each class's density is the product of one estimate for each column: naive Bayes.
    pub fn naive(self, is_naive: bool) -> Self {
        Self { is_naive, ..self }
    }

    /// One relative prior for each class, by label. A class of prior 0 has probability 0. Priors
    /// act through Bayes's rule alone: they do not change the densities.
    pub fn priors(self, priors: impl IntoIterator<Item = (L, f64)>) -> Self {
        Self { priors: Some(priors.into_iter().collect()), ..self }
    }

    /// Cells of the cost matrix, as `(true label, predicted label, cost)`. A cell that is not given
    /// is 0 for a right answer and 1 for a wrong one. The class of least expected cost is
    /// predicted; the probabilities do not change.
    pub fn costs(self, cells: impl IntoIterator<Item = (L, L, f64)>) -> Self {
        Self { costs: Some(cells.into_iter().collect()), ..self }
    }

    /// Checks the settings and the sample, which has one label for each row, chooses the
    /// bandwidths, and fits each class.
    pub fn fit<'a>(
        &self,
        sample: impl Into<Points<'a>>,
        labels: impl AsRef<[L]>,
    ) -> Result<Classifier<L>> {
        let (sample, labels) = (sample.into(), labels.as_ref());
        if labels.len() != sample.len() {
            return Err(Error::LabelCount { labels: labels.len(), rows: sample.len() });
        }
        // Check the input, turn it into plain numbers, and split the rows by class.
        let (settings, table) = (&self.settings, self.settings.check_table(sample)?);
        if self.is_naive && settings.supports.values().any(|support| support.sphere().is_some()) {
            return Err(kde_core::Error::NotForPlaces { what: "naive Bayes".into() }.into());
        }
        let members = Members::new(labels, table.sample().given_weights());
        let costs = self.costs.as_ref().map(|cells| Costs::given(cells, &members)).transpose()?;
        let given_priors =
            self.priors.as_ref().map(|given| priors::given(given, &members)).transpose()?;
        let coded = Coded::new(&table, &members, settings, self.is_naive, self.searches())?;
        let mut training = coded.training(settings, self.is_naive)?;
        let log_priors = given_priors.unwrap_or_else(|| training.log_priors());

        // Choose the bandwidths, and fit a density to each class that is not empty.
        let numeric = coded.coding.numeric_columns();
        let Fitted { mut densities, choice, repairs } = self
            .fit_classes(&mut training, &coded.coding, &members)
            .map_err(|error| match error {
                Error::Density(cause) => cause.in_columns(&coded.coding.columns()).into(),
                other => other,
            })?;
        let coding = (!coded.coding.is_identity()).then(|| Arc::new(coded.coding));
        densities.iter_mut().for_each(|density| density.coding = coding.clone());

        // Put the empty classes back in their places.
        let empty = ClassDensity { components: Vec::new(), ..densities[0].clone() };
        let filled = Points::from_row_major(&coded.filled.values, table.dimension())?;
        Ok(Classifier {
            labels: members.classes(),
            log_priors: members.padded(log_priors, f64::NEG_INFINITY),
            costs: costs.map(Arc::new),
            densities: members.padded(densities, empty),
            rows: members.rows.iter().map(|rows| filled.select(rows)).collect(),
            choice,
            repairs: repairs.into_iter().filter_map(|repair| repair.in_columns(&numeric)).collect(),
        })
    }

    /// Whether the bandwidths are left to cross-validation.
    fn searches(&self) -> bool {
        let bandwidths = (&self.settings.bandwidth, &self.class_bandwidths);
        matches!(bandwidths, (None, None) | (Some(Bandwidth::Rule(Rule::Auto)), _))
    }

    fn fit_classes(
        &self,
        training: &mut Training,
        coding: &Coding,
        members: &Members<L>,
    ) -> Result<Fitted> {
        if self.searches() {
            rules::freeze_adaptive_factors(training)?;
            return search::fit(training)?.map_or_else(|| rules::fit_fallback(training), Ok);
        }
        // A bandwidth that is given is for the numeric columns. Silverman's rule supplies the rest.
        let extended = |given: &Bandwidth| -> Result<_> {
            if coding.is_identity() {
                return Ok(given.clone());
            }
            Ok(coding.extend(given, training.overall_bandwidth()?.per_axis())?)
        };
        match (&self.settings.bandwidth, &self.class_bandwidths) {
            (Some(Bandwidth::Rule(rule)), _) => rules::fit_pooled(training, *rule),
            (Some(given), _) => training.fit(&[extended(given)?], Choice::Given, vec![]),
            (None, given) => {
                let each = members.in_order(given.as_deref().unwrap_or_default(), "bandwidth")?;
                rules::fit_each(
                    training,
                    &each.into_iter().map(extended).collect::<Result<Vec<_>>>()?,
                )
            }
        }
    }
}
