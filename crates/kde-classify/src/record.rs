//! The saved form of a [`Classifier`]: versioned, apart from the internal types, and checked.

use std::borrow::Cow;
use std::sync::Arc;

use kde_core::TableKde;
use kde_core::columns::Coding;
use kde_core::numeric::log_sum_exp;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::costs::{Costs, is_cost};
use crate::{Bandwidth, Choice, ClassDensity, Classifier, ClassifierRepair, Component};
use crate::{Points, Proportions, Recipe, Validation};

/// How far the log of a sum of probabilities may be from 0. This is far above rounding error, and
/// far below the effect of an edit.
const SUM_ERROR: f64 = 1e-9;

/// The tolerances of a component's factors add up to at most 0.1. Twice that allows for rounding.
const LOOSEST_TOLERANCE: f64 = 0.2;

type Checked<T> = Result<T, &'static str>;

#[derive(Serialize, Deserialize)]
enum Record<'a, L> {
    #[serde(rename = "classifier/1")]
    V1(Saved<'a, L>),
    /// It has the same fields, and its classes may be empty.
    #[serde(rename = "classifier/2")]
    V2(Saved<'a, L>),
    /// It may also have a coding, estimates with maps, and merged rows.
    #[serde(rename = "classifier/3")]
    V3(Saved<'a, L>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved<'a, L> {
    classes: Vec<SavedClass<'a, L>>,
    /// One for each of a class's components.
    log_weights: Vec<f64>,
    /// Each column's unit in the estimates; `None` where all are 1.
    units: Option<Vec<f64>>,
    /// For each predicted class, the cost under each true one. An empty class has no costs.
    costs: Option<Vec<Vec<f64>>>,
    choice: SavedChoice,
    repairs: Vec<SavedRepair>,
    #[serde(default)]
    coding: Option<Coding>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedClass<'a, L> {
    label: L,
    /// `None` for a prior of 0, since not every format can hold an infinity.
    log_prior: Option<f64>,
    /// Each component's estimates. An empty class has no components, rows or prior.
    components: Vec<Vec<TableKde>>,
    /// One training row after another; `None` where they are those of the first estimate.
    rows: Option<Cow<'a, [f64]>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum SavedChoice {
    Given,
    Rule(String),
    PerClass,
    Validated { rows: usize, log_loss: f64, recipes: Vec<SavedRecipe> },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedRecipe {
    proportions: String,
    pull: f64,
    #[serde(default)]
    centres: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedRepair {
    #[serde(rename = "constant_column")]
    Everywhere(usize),
    #[serde(rename = "constant_within_classes")]
    WithinClasses(usize),
    #[serde(rename = "constant_in_some_class")]
    InSomeClass(usize),
    InRule(Option<usize>, String),
}

impl<'a, L> From<&'a Classifier<L>> for Saved<'a, &'a L> {
    fn from(classifier: &'a Classifier<L>) -> Self {
        let coding = classifier.densities[0].coding();
        let saved_class = |(class, label): (usize, _)| {
            let (components, rows) =
                (classifier.densities[class].components(), &classifier.rows[class]);
            let holds_rows =
                |part: &Component| *part.estimates()[0].points().to_row_major() == **rows;
            let is_held =
                components.first().is_none_or(|part| coding.is_none() && holds_rows(part));
            SavedClass {
                label,
                log_prior: Some(classifier.log_priors[class]).filter(|log| log.is_finite()),
                components: components.iter().map(|part| part.factors.clone()).collect(),
                rows: (!is_held).then_some(Cow::Borrowed(&rows[..])),
            }
        };
        let saved_repair = |repair: &ClassifierRepair| match *repair {
            ClassifierRepair::ConstantColumn { column } => SavedRepair::Everywhere(column),
            ClassifierRepair::ConstantWithinClasses { column } => {
                SavedRepair::WithinClasses(column)
            }
            ClassifierRepair::ConstantInSomeClass { column } => SavedRepair::InSomeClass(column),
            ClassifierRepair::InRule { column, ref description } => {
                SavedRepair::InRule(column, description.clone())
            }
        };
        Self {
            classes: classifier.labels.iter().enumerate().map(saved_class).collect(),
            log_weights: classifier.components().iter().map(Component::log_weight).collect(),
            units: classifier.densities[0].units().map(Vec::from),
            costs: classifier.costs.as_ref().map(|costs| costs.0.clone()),
            choice: (&classifier.choice).into(),
            repairs: classifier.repairs.iter().map(saved_repair).collect(),
            coding: coding.cloned(),
        }
    }
}

impl From<&Choice> for SavedChoice {
    fn from(choice: &Choice) -> Self {
        let saved = |&Recipe { proportions, pull, centres, .. }: &Recipe| SavedRecipe {
            proportions: proportions.name().into(),
            pull,
            centres,
        };
        match *choice {
            Choice::Given => Self::Given,
            Choice::Rule(rule) => Self::Rule(rule.to_string()),
            Choice::PerClass => Self::PerClass,
            Choice::Validated(Validation { rows, log_loss, ref recipes }) => {
                Self::Validated { rows, log_loss, recipes: recipes.iter().map(saved).collect() }
            }
        }
    }
}

impl<L: Ord> Saved<'_, L> {
    fn restore(self) -> Checked<Classifier<L>> {
        require(sum_to_one(&self.log_weights), "the components' weights do not sum to 1")?;
        let first = self.classes.iter().find_map(|class| class.components.first());
        let dimension = first.ok_or("there are no classes")?.iter().map(TableKde::dimension).sum();
        let units: Option<Arc<[f64]>> = self.units.map(Arc::from);
        let is_unit = |unit: &f64| (f64::MIN_POSITIVE..=f64::MAX).contains(unit);
        let are_units = |all: &[f64]| all.len() == dimension && all.iter().all(is_unit);
        require(units.as_deref().is_none_or(are_units), "there is not one unit for each column")?;
        let is_coded = self.coding.as_ref().is_none_or(|coding| coding.dimension() == dimension);
        require(is_coded, "the coding does not give the classes' coordinates")?;
        let coding = self.coding.map(Arc::new);
        let empty = ClassDensity { components: Vec::new(), dimension, coding, units };
        let classes =
            self.classes.into_iter().map(|class| class.restore(&self.log_weights, &empty));
        let (labels, log_priors, densities, rows): (Vec<L>, Vec<f64>, Vec<ClassDensity>, Vec<_>) =
            classes.collect::<Checked<_>>()?;
        require(labels.is_sorted_by(|a, b| a < b), "the labels are not in increasing order")?;
        require(sum_to_one(&log_priors), "the priors do not sum to 1")?;
        let components = Vec::from_iter(densities.iter().flat_map(ClassDensity::components));
        require(
            components.iter().all(|other| are_alike(components[0], other)),
            "the classes differ in their columns, supports or tolerance",
        )?;
        require(components[0].tolerance() <= LOOSEST_TOLERANCE, "the tolerance is too loose")?;

        let is_row = |(row, predicted): (&Vec<f64>, &ClassDensity)| {
            let expected = if predicted.is_empty() { 0 } else { labels.len() };
            row.len() == expected && row.iter().all(|&cost| is_cost(cost))
        };
        let is_matrix = |costs: &Vec<_>| {
            costs.len() == labels.len() && costs.iter().zip(&densities).all(is_row)
        };
        require(self.costs.as_ref().is_none_or(is_matrix), "the costs are not a valid matrix")?;
        let repair = |saved| match saved {
            SavedRepair::Everywhere(column) => ClassifierRepair::ConstantColumn { column },
            SavedRepair::WithinClasses(column) => {
                ClassifierRepair::ConstantWithinClasses { column }
            }
            SavedRepair::InSomeClass(column) => ClassifierRepair::ConstantInSomeClass { column },
            SavedRepair::InRule(column, description) => {
                ClassifierRepair::InRule { column, description }
            }
        };
        let repairs: Vec<ClassifierRepair> = self.repairs.into_iter().map(repair).collect();
        require(
            repairs
                .iter()
                .filter_map(ClassifierRepair::column)
                .all(|column| column < empty.width()),
            "a repair names a column that the classes do not have",
        )?;
        let choice = self.choice.restore(&components[..self.log_weights.len()])?;
        let costs = self.costs.map(|costs| Arc::new(Costs(costs)));
        Ok(Classifier { labels, log_priors, costs, densities, rows: rows.into(), choice, repairs })
    }
}

impl<L> SavedClass<'_, L> {
    fn restore(
        self,
        log_weights: &[f64],
        empty: &ClassDensity,
    ) -> Checked<(L, f64, ClassDensity, Vec<f64>)> {
        if self.components.is_empty() && self.rows.is_none() && self.log_prior.is_none() {
            return Ok((self.label, f64::NEG_INFINITY, empty.clone(), Vec::new()));
        }
        require(self.components.len() == log_weights.len(), "a class has the wrong components")?;
        let component = |(estimates, &log_weight)| Component::new(log_weight, estimates);
        let components = self.components.into_iter().zip(log_weights).map(component).collect();
        let density = ClassDensity { components, ..empty.clone() };
        let first =
            density.components[0].estimates().first().ok_or("a component has no estimate")?;
        let (dimension, fault) = (density.width(), "a class's rows do not make a table");
        let given = self.rows.as_ref().map(|rows| Points::from_row_major(rows, dimension));
        let rows = given.unwrap_or(Ok(first.points())).and_then(|rows| rows.checked(dimension));
        let rows = rows.ok().filter(|rows| !rows.is_empty()).ok_or(fault)?.into_owned();
        Ok((self.label, self.log_prior.unwrap_or(f64::NEG_INFINITY), density, rows))
    }
}

impl SavedChoice {
    fn restore(self, components: &[&Component]) -> Checked<Choice> {
        let recipe = |(SavedRecipe { proportions, pull, centres }, component): (_, &&Component)| {
            let kernel = component.estimates()[0].kernel().kernel().clone();
            let is_mapped = component.maps().iter().any(Option::is_some);
            let proportions =
                Proportions::ALL.into_iter().find(|known| known.name() == proportions)?;
            (0.0..=1.0).contains(&pull).then_some(Recipe {
                kernel,
                proportions,
                pull,
                is_mapped,
                centres,
            })
        };
        Ok(match self {
            Self::Given => Choice::Given,
            Self::PerClass => Choice::PerClass,
            Self::Rule(name) => match name.parse() {
                Ok(Bandwidth::Rule(rule)) => Choice::Rule(rule),
                _ => return Err("the bandwidth rule is not a known one"),
            },
            Self::Validated { rows, log_loss, recipes } => {
                require(is_cost(log_loss), "the log loss is negative or not finite")?;
                let is_paired = recipes.len() == components.len();
                require(is_paired, "there is not one recipe for each component")?;
                let recipes =
                    recipes.into_iter().zip(components).map(recipe).collect::<Option<_>>();
                let recipes = recipes.ok_or("a recipe is not a known one")?;
                Choice::Validated(Validation { rows, log_loss, recipes })
            }
        })
    }
}

fn require(condition: bool, fault: &'static str) -> Checked<()> {
    if condition { Ok(()) } else { Err(fault) }
}

fn sum_to_one(logs: &[f64]) -> bool {
    logs.iter().all(|log| !log.is_nan()) && log_sum_exp(logs.iter().copied()).abs() <= SUM_ERROR
}

fn are_alike(one: &Component, other: &Component) -> bool {
    // A map moves a column's bounds, so supports are compared only where the maps are the same.
    let is_same = |(a, b): (&TableKde, &TableKde)| {
        let (one, other) = (a.numbers(), b.numbers());
        (a.dimension(), one.tolerance()) == (b.dimension(), other.tolerance())
            && b.numeric_columns().len() == b.dimension()
            && (a.columns() != b.columns() || one.supports() == other.supports())
    };
    one.factors.len() == other.factors.len() && one.factors.iter().zip(&other.factors).all(is_same)
}

/// Saves each class's label, prior, rows and density, and the costs. A custom kernel is an error.
impl<L: Serialize> Serialize for Classifier<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Record::V3(Saved::from(self)).serialize(serializer)
    }
}

/// Checks that the classes make a classifier, and runs no bandwidth rule or search again.
impl<'de, L: Ord + Deserialize<'de>> Deserialize<'de> for Classifier<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (Record::V1(record) | Record::V2(record) | Record::V3(record)) =
            Record::deserialize(deserializer)?;
        record.restore().map_err(D::Error::custom)
    }
}
