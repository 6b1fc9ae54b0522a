//! The saved form of a [`Classifier`]: versioned, apart from the internal types, and checked.

use kde_core::log_sum_exp;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Bandwidth, Classifier, Kde, Repair};

/// How far the log of the priors' sum may be from 0: far above rounding, far below an edit.
const PRIOR_SUM_ERROR: f64 = 1e-9;

#[derive(Serialize, Deserialize)]
enum Record<L> {
    #[serde(rename = "classifier/1")]
    V1(V1<L>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct V1<L> {
    classes: Vec<SavedClass<L>>,
    rule: Option<String>,
    repairs: Vec<SavedRepair>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedClass<L> {
    label: L,
    /// `None` for a prior of 0, since not every format can hold an infinity.
    log_prior: Option<f64>,
    density: Kde,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedRepair {
    ConstantColumn(usize),
    ConstantWithinClasses(usize),
}

impl<'a, L> From<&'a Classifier<L>> for V1<&'a L> {
    fn from(classifier: &'a Classifier<L>) -> Self {
        let saved_class = |(class, label): (usize, _)| SavedClass {
            label,
            log_prior: Some(classifier.log_priors[class]).filter(|log| log.is_finite()),
            density: classifier.densities[class].clone(),
        };
        let saved_repair = |repair: &Repair| match *repair {
            Repair::ConstantColumn { column } => SavedRepair::ConstantColumn(column),
            Repair::ConstantWithinClasses { column } => SavedRepair::ConstantWithinClasses(column),
        };
        Self {
            classes: classifier.labels.iter().enumerate().map(saved_class).collect(),
            rule: classifier.rule.map(|rule| rule.to_string()),
            repairs: classifier.repairs.iter().map(saved_repair).collect(),
        }
    }
}

impl<L: Ord> V1<L> {
    fn restore(self) -> Result<Classifier<L>, &'static str> {
        let unpack = |SavedClass { label, log_prior, density }| {
            (label, log_prior.unwrap_or(f64::NEG_INFINITY), density)
        };
        let (labels, log_priors, densities): (Vec<L>, Vec<f64>, Vec<Kde>) =
            self.classes.into_iter().map(unpack).collect();
        let first = densities.first().ok_or("there are no classes")?;
        if !labels.is_sorted_by(|a, b| a < b) {
            return Err("the labels are not in increasing order");
        }
        let log_total = log_sum_exp(log_priors.iter().copied());
        if !(..=PRIOR_SUM_ERROR).contains(&log_total.abs()) {
            return Err("the priors do not sum to 1");
        }
        let differs = |other: &Kde| {
            other.bandwidth() != first.bandwidth() || other.tolerance() != first.tolerance()
        };
        if densities.iter().any(differs) {
            return Err("the classes differ in their columns, bandwidth or tolerance");
        }
        let rule = match self.rule.map(|name| name.parse()) {
            None => None,
            Some(Ok(Bandwidth::Rule(rule))) => Some(rule),
            Some(_) => return Err("the bandwidth rule is not a known one"),
        };
        let repair = |saved| match saved {
            SavedRepair::ConstantColumn(column) => Repair::ConstantColumn { column },
            SavedRepair::ConstantWithinClasses(column) => Repair::ConstantWithinClasses { column },
        };
        let repairs: Vec<Repair> = self.repairs.into_iter().map(repair).collect();
        if repairs.iter().any(|repair| repair.column() >= first.dimension()) {
            return Err("a repair names a column that the classes do not have");
        }
        Ok(Classifier { labels, log_priors, densities, rule, repairs })
    }
}

/// Saves each class's label, prior and density. A custom kernel is an error.
impl<L: Serialize> Serialize for Classifier<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Record::V1(V1::from(self)).serialize(serializer)
    }
}

/// Checks that the classes make a classifier, and runs no bandwidth rule again.
impl<'de, L: Ord + Deserialize<'de>> Deserialize<'de> for Classifier<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Record::V1(record) = Record::deserialize(deserializer)?;
        record.restore().map_err(D::Error::custom)
    }
}
