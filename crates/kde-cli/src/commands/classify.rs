//! `kde classify`.

use anyhow::{Context, Result, anyhow, ensure};
use kde_classify::{Classifier, ClassifierBuilder, Error};
use kde_core::columns::{Code, Feature};
use kde_core::{Bandwidth, Settings};

use super::At;
use crate::arguments::{Keyed, Named};
use crate::columnar::ColumnType::{Number, Text};
use crate::data::FITTING;
use crate::output::Cells;
use crate::plot::{self, Marks};
use crate::queries::Queries;
use crate::report::{self, list, quoted};
use crate::table::{Dialect, Label, Sheet};
use crate::task::{Job, Needs, Task};

pub(super) const EXAMPLES: &str = "\
Examples:
  kde classify birds.csv --label species --at sightings.csv
  kde classify birds.csv --label species --equal-priors --cost finch:robin=5
  kde classify birds.csv --label species --naive --class-bandwidth scott";

#[derive(clap::Args)]
pub(super) struct Classify {
    /// The column that holds each row's class. A saved model does not need it
    #[arg(long, value_name = "COL")]
    label: Option<String>,

    #[command(flatten)]
    queries: At,

    /// A class's relative prior. Repeat the flag for every class [default: its fraction of the rows]
    #[arg(long, value_name = "CLASS=P", help_heading = FITTING, allow_hyphen_values = true)]
    prior: Vec<Named<f64>>,

    /// Give every class the same prior
    #[arg(long, conflicts_with = "prior", help_heading = FITTING)]
    equal_priors: bool,

    /// The cost of predicting one class where another is true. Repeat the flag for more pairs; the
    /// other mistakes cost 1. `predicted` is then the class of least expected cost
    #[arg(long, value_name = "TRUE:PREDICTED=C", help_heading = FITTING, allow_hyphen_values = true)]
    cost: Vec<Named<f64>>,

    /// A class's own bandwidth, in any form that --bandwidth takes. Repeat the flag for every
    /// class, or leave out CLASS= for all that are not named
    #[arg(long, value_name = "CLASS=RULE|S", help_heading = FITTING, allow_hyphen_values = true)]
    #[arg(conflicts_with = "bandwidth")]
    class_bandwidth: Vec<Keyed<Bandwidth>>,

    /// Take each class's density as the product of its columns' densities
    #[arg(long, help_heading = FITTING)]
    naive: bool,
}

impl Task for Classify {
    type Model = Classifier<Label>;

    fn needs(&self) -> Needs<'_> {
        Needs {
            at: self.queries.at.as_deref(),
            label: self.label.as_deref(),
            uses_text: true,
            ..Needs::default()
        }
    }

    fn fit(&self, sheet: &Sheet, settings: Settings, _: &Dialect) -> Result<Self::Model> {
        let column = sheet.roles().label;
        let column = column.context("say which column holds the classes, with --label COL")?;
        let (classes, labels) = sheet.labels(column)?;
        let builder =
            self.with_class_settings(Classifier::builder().settings(settings), &classes)?;
        builder.fit(sheet.points(), &labels).map_err(|error| match error {
            Error::MissingLabel { setting, row } => {
                anyhow!("there is no {setting} for the class {}", quoted(labels[row].name()))
            }
            Error::RepeatedLabel { setting, .. } => anyhow!("a {setting} is given twice"),
            Error::InvalidPrior { position, value } => {
                out_of_range("prior", &self.prior[position].name, value)
            }
            Error::InvalidCost { position, value } => {
                out_of_range("cost", &self.cost[position].name, value)
            }
            error => error.into(),
        })
    }

    fn answer(&self, classifier: &Self::Model, Job { sheet, at, outputs }: Job) -> Result<()> {
        let coding = classifier.densities()[0].coding();
        for Feature { column, code } in coding.iter().flat_map(|coding| &coding.features) {
            ensure!(
                !matches!(code, Code::Indicator(_))
                    || !at.as_ref().is_some_and(|at| at.lacks(*column)),
                "the queries need the column {}, since a gap in it says something of the class",
                quoted(&sheet.feature_names()[*column])
            );
        }
        let classes = classifier.classes();
        let mut added = vec![("predicted".to_owned(), Text)];
        added.extend(classes.iter().map(|class| (format!("p_{class}"), Number)));
        let mut unreached = 0;
        let mut marks: Option<Marks> = at.as_ref().and(outputs.for_picture());
        outputs.results.write_beside(Queries::at_or_own(at, sheet), &added, |batch| {
            let posteriors = classifier.posteriors(batch.points)?;
            unreached += posteriors.unreached().len();
            if let Some(marks) = &mut marks {
                marks.add(batch.points, |row| Some(posteriors.decision(row)))?;
            }
            Ok(move |row: usize, cells: &mut Cells| {
                cells.text(classes[posteriors.decision(row)].name());
                cells.numbers(posteriors.probabilities(row));
            })
        })?;
        if unreached > 0 {
            report::note(format_args!(
                "rows beyond every kernel, so given the priors: {unreached}"
            ));
        }
        outputs.plot(sheet, |shown| plot::classes(classifier, &shown, marks.as_ref()))
    }
}

impl Classify {
    fn with_class_settings(
        &self,
        builder: ClassifierBuilder<Label>,
        classes: &[Label],
    ) -> Result<ClassifierBuilder<Label>> {
        let mut builder = builder.naive(self.naive);
        if self.equal_priors {
            builder = builder.priors(classes.iter().map(|class| (class.clone(), 1.0)));
        } else if !self.prior.is_empty() {
            let priors = self.prior.iter().map(|it| Ok((find(classes, &it.name)?, it.value)));
            builder = builder.priors(priors.collect::<Result<Vec<_>>>()?);
        }
        if !self.cost.is_empty() {
            let costs = self.cost.iter().map(|cost| cost_cell(classes, cost));
            builder = builder.costs(costs.collect::<Result<Vec<_>>>()?);
        }
        if !self.class_bandwidth.is_empty() {
            builder = builder.class_bandwidths(self.class_bandwidths(classes)?);
        }
        Ok(builder)
    }

    fn class_bandwidths(&self, classes: &[Label]) -> Result<Vec<(Label, Bandwidth)>> {
        let named =
            self.class_bandwidth.iter().filter_map(|it| Some((it.key.as_ref()?, &it.value)));
        let named = named.map(|(name, bandwidth)| Ok((find(classes, name)?, bandwidth.clone())));
        let named = named.collect::<Result<Vec<_>>>()?;
        let others = classes.iter().filter(|&class| named.iter().all(|(it, _)| it != class));
        let unnamed = self.class_bandwidth.iter().filter(|it| it.key.is_none());
        let others =
            unnamed.flat_map(|it| others.clone().map(|class| (class.clone(), it.value.clone())));
        Ok(named.iter().cloned().chain(others).collect())
    }
}

fn find(classes: &[Label], name: &str) -> Result<Label> {
    classes.iter().find(|class| class.name() == name).cloned().with_context(|| {
        let names = list(classes.iter().map(|class| quoted(class.name())));
        format!("there is no class {}; the classes are {names}", quoted(name))
    })
}

/// A class's name may hold a colon too, so each one is tried.
fn cost_cell(classes: &[Label], Named { name, value }: &Named<f64>) -> Result<(Label, Label, f64)> {
    let mut cell =
        Err(anyhow!("--cost needs two classes, as in TRUE:PREDICTED=C, not {}", quoted(name)));
    for (colon, _) in name.match_indices(':') {
        let (truth, predicted) = (&name[..colon], &name[colon + 1..]);
        cell = cell.or_else(|_| Ok((find(classes, truth)?, find(classes, predicted)?, *value)));
    }
    cell
}

fn out_of_range(setting: &str, name: &str, value: f64) -> anyhow::Error {
    anyhow!("the {setting} of {} is {value:?}; it must be finite and not negative", quoted(name))
}
