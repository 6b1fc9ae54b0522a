//! Saying on standard error what was fitted.

use kde_classify::{Choice, Classifier, ClassifierRepair};
use kde_core::columns::{Code, Coding};
use kde_core::{Kde, Place, Repair, Support, TableKde};
use kde_density::{Density, Recipe};

use super::{Model, group_names};
use crate::report::{self, equations, list, quoted, rounded};
use crate::table::{Label, Sheet};

/// The repairs that get a note, because the user may want to leave a column out, or did not get the
/// rule that they asked for. The others are routine on real tables, and call for no decision.
const NOTED: [Repair; 4] = [
    Repair::ConstantColumn { column: 0 },
    Repair::Collinear { column: 0 },
    Repair::TooFewRows,
    Repair::TooManyColumns,
];

impl Model {
    /// `sheet` is the table that it was fitted to.
    pub(crate) fn describe(&self, sheet: &Sheet) {
        match self {
            Self::Density(density) => describe_density(density, sheet),
            Self::Mixture(density) => describe_mixture(density, sheet),
            Self::Groups(each) => {
                for (density, name) in each.iter().zip(group_names(sheet)) {
                    report::line(format_args!(
                        "group: {} ({} rows)",
                        quoted(name),
                        density.textbook().rows()
                    ));
                    describe_mixture(density, sheet);
                }
            }
            Self::Novelty(detector) => {
                describe_density(detector.density(), sheet);
                if let Some(mapped) = detector.mapped_density() {
                    let names = sheet.feature_names().into_iter().zip(mapped.columns());
                    let names = list(names.filter(|it| it.1.map().is_some()).map(|it| it.0));
                    report::line(format_args!(
                        "skewed, so also scored on a log-like scale: {names}"
                    ));
                }
                if let Some(rows) = detector.calibration_size() {
                    report::line(format_args!("calibration: {rows} rows"));
                }
            }
            Self::Classifier(classifier) => describe_classifier(classifier, sheet),
            Self::Clustering(clustering) => {
                match clustering.is_of_components() {
                    true => report::line(format_args!(
                        "principal components: {}",
                        clustering.kde().dimension()
                    )),
                    false => describe_estimate(clustering.kde(), &sheet.numeric_names()),
                }
                describe_coding(clustering.coding(), sheet);
                let (count, level) = (clustering.cluster_count(), rounded(clustering.level()));
                report::line(format_args!(
                    "clusters: {count}, with noise below the density {level}"
                ));
            }
        }
    }
}

fn describe_mixture(density: &Density, sheet: &Sheet) {
    let (members, names) = (density.members(), sheet.feature_names());
    for member in
        members.iter().filter(|member| member.recipe() != Recipe::Textbook || members.len() > 1)
    {
        report::line(format_args!("estimate: {}", member.describe(|column| names[column].clone())));
    }
    match members.iter().any(|member| member.recipe() == Recipe::Textbook) {
        true => describe_density(density.textbook(), sheet),
        false => describe_columns(density.textbook().numbers(), &sheet.numeric_names()),
    }
}

fn describe_density(density: &TableKde, sheet: &Sheet) {
    describe_estimate(density.numbers(), &sheet.numeric_names());
    let columns = sheet.feature_names().into_iter().zip(density.columns());
    let (names, smoothings): (Vec<_>, Vec<_>) =
        columns.filter_map(|(name, it)| Some((name, it.categorical()?.smoothing()))).unzip();
    if !names.is_empty() {
        report::line(format_args!("smoothing: {}", equations(names, smoothings)));
    }
}

/// Says which categorical columns were left out, and which numbers count as gaps.
fn describe_coding(coding: Option<&Coding>, sheet: &Sheet) {
    let Some(coding) = coding else { return };
    let (names, used) = (sheet.feature_names(), coding.columns());
    let unused = list((0..names.len()).filter(|at| !used.contains(at)).map(|at| &names[at]));
    if !unused.is_empty() {
        report::line(format_args!("found to be of no use: {unused}"));
    }
    for feature in &coding.features {
        if let Code::Number(codes) = &feature.code
            && !codes.is_empty()
        {
            let (name, codes) = (quoted(&names[feature.column]), list(codes));
            report::line(format_args!(
                "far from the rest of column {name}, so taken as a code: {codes}"
            ));
        }
    }
}

/// `names` are those of the numeric columns, which come first in the estimate.
fn describe_estimate(kde: &Kde, names: &[String]) {
    if names.is_empty() {
        return;
    }
    let bandwidth = kde.bandwidth();
    // A bandwidth with no rule was given, or was found by a task's own search.
    let rule = bandwidth.rule().map(|rule| format!(" ({rule})")).unwrap_or_default();
    let widths = equations(names, bandwidth.per_axis().iter().copied());
    report::line(format_args!("bandwidth: {widths}{rule}"));
    if let Some(factors) = kde.factors() {
        let least = rounded(factors.iter().copied().fold(f64::INFINITY, f64::min));
        let most = rounded(factors.iter().copied().fold(0.0, f64::max));
        report::line(format_args!("each row's bandwidth is {least} to {most} times that"));
    }
    describe_columns(kde, names);
}

/// What is notable about the numeric columns, and their supports.
fn describe_columns(kde: &Kde, names: &[String]) {
    let is_numeric = |it: &&Repair| it.column().is_none_or(|column| column < names.len());
    let repairs = kde.bandwidth().repairs().iter().filter(is_numeric);
    for repair in repairs.filter(|it| is_noted(it.description())) {
        note_repair(repair.column(), repair.description(), names);
    }
    if let Some(place) = kde.place() {
        describe_place(place, names);
    }
    let is_plain = |support: &Support| *support == Support::Unbounded || support.sphere().is_some();
    let supports = names.iter().zip(kde.supports()).filter(|(_, it)| !is_plain(it));
    let supports = list(supports.map(|(name, support)| format!("{name} has the {support}")));
    if !supports.is_empty() {
        report::line(format_args!("support: {supports}"));
    }
}

fn describe_place(place: Place, names: &[String]) {
    let [longitude, latitude] = place.columns().map(|at| &names[at]);
    report::line(format_args!(
        "place: {longitude}, {latitude} (bandwidth in km, density per km^2)"
    ));
}

fn describe_classifier(classifier: &Classifier<Label>, sheet: &Sheet) {
    let (choice, names) = (classifier.choice(), &sheet.numeric_names());
    if let Some(widths) = classifier.bandwidth().filter(|widths| !widths.is_empty()) {
        report::line(format_args!("bandwidth: {} ({choice})", equations(names, widths)));
    } else if matches!(choice, Choice::PerClass) {
        let classes = classifier.classes().iter().zip(classifier.densities());
        for (class, density) in classes.filter(|(_, density)| !density.components().is_empty()) {
            let estimates = density.components().iter().flat_map(|part| part.estimates());
            let widths = estimates.flat_map(|kde| kde.bandwidth().per_axis()).copied();
            report::line(format_args!("bandwidth of {class}: {}", equations(names, widths)));
        }
    } else {
        report::line(format_args!("bandwidth: {choice}"));
    }
    let mut components = classifier.densities().iter().flat_map(|density| density.components());
    if let Some(place) = components.find_map(|component| component.estimates()[0].place()) {
        describe_place(place, names);
    }
    for repair in classifier.repairs() {
        use ClassifierRepair::{ConstantColumn, ConstantWithinClasses};
        if matches!(repair, ConstantColumn { .. } | ConstantWithinClasses { .. })
            || is_noted(repair.description())
        {
            note_repair(repair.column(), repair.description(), &sheet.feature_names());
        }
    }
    describe_coding(classifier.densities()[0].coding(), sheet);
    report::line(format_args!("priors: {}", equations(classifier.classes(), classifier.priors())));
}

/// Repairs are compared by description, since that is all that a classifier keeps of a rule's.
fn is_noted(description: &str) -> bool {
    NOTED.iter().any(|repair| repair.description() == description)
}

fn note_repair(column: Option<usize>, description: &str, names: &[String]) {
    match column.and_then(|column| names.get(column)) {
        Some(name) => report::note(format_args!("column {} {description}", quoted(name))),
        None => report::note(description),
    }
}
