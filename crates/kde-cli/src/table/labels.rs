//! Reading a column of class labels.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Sheet;
use super::number::{Content, Notation};
use crate::report::{self, list, quoted};

/// Each class adds a column to the results. A column with more values is an ID or a measurement.
const MOST_CLASSES: usize = 2000;

/// A class's name. Labels sort by their values if all are numbers, and otherwise by their text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "(usize, String)", into = "(usize, String)")]
pub(crate) struct Label {
    rank: usize,
    name: Arc<str>,
}

impl Label {
    pub(crate) fn name(&self) -> &str {
        &self.name
    }
}

impl From<(usize, String)> for Label {
    fn from((rank, name): (usize, String)) -> Self {
        Self { rank, name: name.into() }
    }
}

impl From<Label> for (usize, String) {
    fn from(label: Label) -> Self {
        (label.rank, label.name().to_owned())
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl Sheet {
    /// The distinct labels in a column, in order, and each row's.
    pub(crate) fn labels(&self, column: usize) -> Result<(Vec<Label>, Vec<Label>)> {
        let mut order_seen: HashMap<String, usize> = HashMap::new();
        let mut rows = Vec::with_capacity(self.len());
        for chunk in &self.chunks {
            chunk.for_each_row(&self.schema, |row| {
                let (name, next) = (row.cell(column), order_seen.len());
                let known = order_seen.get(name).copied();
                rows.push(known.unwrap_or_else(|| *order_seen.entry(name.into()).or_insert(next)));
            });
            ensure!(
                order_seen.len() <= MOST_CLASSES,
                "{}: column {} is past the limit of {MOST_CLASSES} classes",
                self.header().file(),
                quoted(self.header().name(column))
            );
        }
        let classes: Vec<Label> =
            sorted(order_seen.keys()).into_iter().enumerate().map(Label::from).collect();
        let mut as_seen: Vec<&Label> = classes.iter().collect();
        as_seen.sort_by_cached_key(|class| order_seen[class.name()]);
        let rows: Vec<Label> = rows.into_iter().map(|seen| as_seen[seen].clone()).collect();
        note_likely_typos(&classes, &rows);
        Ok((classes, rows))
    }
}

/// By their values if all are numbers, and otherwise by their text.
pub(super) fn sorted<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut names: Vec<String> = names.cloned().collect();
    names.sort();
    let value = |name: &str| Notation::PLAIN.parse(name);
    if names.iter().all(|name| value(name).is_some()) {
        names.sort_by(|a, b| value(a).unwrap_or(0.0).total_cmp(&value(b).unwrap_or(0.0)));
    }
    names
}

/// A canonical form, which is the same for every spelling of a number, and for a word in any case
/// or with any padding.
pub(super) fn meaning(name: &str) -> String {
    let value =
        Notation::PLAIN.parse(name).filter(|&value| !Notation::PLAIN.rounds_integer(name, value));
    value.map_or_else(|| name.trim().to_lowercase(), |value| value.to_string())
}

/// Warns of the first two names with the same [`meaning`], which still count as different `things`.
pub(crate) fn note_spellings<'a>(mut names: impl Iterator<Item = &'a str>, things: &str) {
    let mut by_meaning = HashMap::new();
    let twin = |name| by_meaning.insert(meaning(name), name).map(|it| (quoted(it), quoted(name)));
    if let Some((one, other)) = names.find_map(twin) {
        report::note(format_args!("spelling counts: {one} and {other} are different {things}"));
    }
}

/// Labels are compared exactly, so a typing error makes a class of its own.
fn note_likely_typos(classes: &[Label], rows: &[Label]) {
    note_spellings(classes.iter().map(Label::name), "classes");
    let gaps = classes.iter().map(Label::name).filter(|name| Content::of(name) == Content::Missing);
    let gaps = list(gaps.map(quoted));
    if !gaps.is_empty() {
        report::note(format_args!("labels that are taken as classes, not as gaps: {gaps}"));
    }
    let mut sizes = vec![0_usize; classes.len()];
    rows.iter().for_each(|label| sizes[label.rank] += 1);
    let lone = classes.iter().filter(|class| sizes[class.rank] == 1);
    let lone = list(lone.map(|class| quoted(class.name())));
    if !lone.is_empty() {
        report::note(format_args!("classes that have only one row: {lone}"));
    }
}
