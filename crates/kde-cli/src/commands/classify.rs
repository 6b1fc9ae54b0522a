//! `kde classify`.

use std::collections::HashMap;

use anyhow::Result;
use kde_classify::{Classifier, Error};

use crate::inputs::Inputs;
use crate::options::{Options, configured};
use crate::output::Destination;
use crate::report::{self, list, quoted};
use crate::table::Labels;

/// Predict each query's class from the densities of the labelled rows
///
/// Adds the column `predicted`, and each class's probability as `p_<class>`. Without --at, the rows
/// that are classified also trained the model, so they flatter its accuracy.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Classify {
    /// The column that holds each row's class
    #[arg(long, value_name = "COL")]
    label: String,

    #[command(flatten)]
    options: Options,
}

const EXAMPLES: &str = "\
Examples:
  kde classify birds.csv --label species --at sightings.csv
  kde classify birds.csv --label species --columns wing_mm --bandwidth 1.5";

impl Classify {
    pub(super) fn run(&self) -> Result<()> {
        let destination = Destination::of(&self.options)?;
        let (inputs, labels) = Inputs::read_labelled(&self.options, &self.label)?;
        note_likely_slips(&labels);
        let builder = configured!(Classifier::builder(), self.options, inputs);
        let classifier =
            builder.fit(inputs.sample.points()?, &labels.rows).map_err(|error| match error {
                Error::Density(error) => inputs.explain(error),
                error => error.into(),
            })?;
        let repairs = classifier.repairs().iter();
        let repairs = repairs.map(|repair| (repair.column(), repair.description()));
        inputs.report_bandwidth(classifier.bandwidth(), classifier.rule(), repairs);

        let classes: Vec<_> = classifier.classes().iter().map(|&at| &labels.names[at]).collect();
        let priors = classes.iter().zip(classifier.priors());
        let priors = priors.map(|(class, prior)| format!("{class} = {}", report::rounded(prior)));
        report::line(format_args!("priors: {}", list(priors)));

        let posteriors = classifier.posteriors(inputs.queries().points()?)?;
        if let count @ 1.. = posteriors.unreached().len() {
            report::note(format_args!("rows beyond every kernel, so given the priors: {count}"));
        }
        let mut added = vec!["predicted".to_owned()];
        added.extend(classes.iter().map(|class| format!("p_{class}")));
        destination.write_beside(inputs.queries(), &added, |row, cells| {
            cells.text(classes[posteriors.most_probable(row)])?;
            posteriors.probabilities(row).try_for_each(|probability| cells.number(probability))
        })
    }
}

/// Labels are compared exactly, so a slip of the keyboard makes a class of its own.
fn note_likely_slips(labels: &Labels) {
    let mut by_lower_case = HashMap::new();
    let mut twins = labels.names.iter().filter_map(|name| {
        by_lower_case.insert(name.to_lowercase(), name).map(|other| (quoted(other), quoted(name)))
    });
    if let Some((one, other)) = twins.next() {
        report::note(format_args!("letter case counts: {one} and {other} are different classes"));
    }
    let mut sizes = vec![0_usize; labels.names.len()];
    labels.rows.iter().for_each(|&class| sizes[class] += 1);
    let lone = labels.names.iter().zip(sizes).filter(|&(_, size)| size == 1);
    let lone = list(lone.map(|(name, _)| quoted(name)));
    if !lone.is_empty() {
        report::note(format_args!("classes that have only one row: {lone}"));
    }
}
