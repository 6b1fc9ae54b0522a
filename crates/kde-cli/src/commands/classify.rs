//! `kde classify`.

use anyhow::{Context, Result};
use kde_classify::Classifier;

use super::At;
use crate::data::{Sample, configured};
use crate::output::Cells;
use crate::queries::Queries;
use crate::report;
use crate::table::{Dialect, Label};
use crate::task::{Job, Needs, Task};

pub(super) const EXAMPLES: &str = "\
Examples:
  kde classify birds.csv --label species --at sightings.csv
  kde classify birds.csv --label species --columns wing_mm --bandwidth 1.5";

#[derive(clap::Args)]
pub(super) struct Classify {
    /// The column that holds each row's class. A saved model does not need it
    #[arg(long, value_name = "COL")]
    label: Option<String>,

    #[command(flatten)]
    queries: At,
}

impl Task for Classify {
    type Model = Classifier<Label>;

    fn needs(&self) -> Needs<'_> {
        Needs { at: self.queries.at.as_deref(), label: self.label.as_deref(), ..Needs::default() }
    }

    fn fit(&self, sample: &Sample, _: &Dialect) -> Result<Self::Model> {
        let column = sample.sheet.roles().label;
        let column = column.context("say which column holds the classes, with --label COL")?;
        let (_classes, labels) = sample.sheet.labels(column)?;
        Ok(configured!(plain Classifier::builder(), sample).fit(sample.sheet.points(), &labels)?)
    }

    fn answer(&self, classifier: &Self::Model, Job { sheet, at, outputs }: Job) -> Result<()> {
        let classes = classifier.classes();
        let mut added = vec!["predicted".to_owned()];
        added.extend(classes.iter().map(|class| format!("p_{class}")));
        let mut unreached = 0;
        outputs.results.write_beside(Queries::at_or_own(at, sheet), &added, |batch| {
            let posteriors = classifier.posteriors(batch.points)?;
            unreached += posteriors.unreached().len();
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
        Ok(())
    }
}
