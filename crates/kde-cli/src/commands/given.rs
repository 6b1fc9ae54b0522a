//! `--given`, which `density` and `sample` share.

use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};

use crate::arguments::{Coordinate, Named};
use crate::model::Estimates;
use crate::report::{self, list, quoted, rounded};
use crate::table::Sheet;

#[derive(clap::Args)]
pub(super) struct Given {
    /// Use the conditional density of the other columns, at this value or category of one (for a
    /// value, with the Gaussian kernel). Repeat the flag for more columns. --save keeps the whole model
    #[arg(long, value_name = "COL=VALUE")]
    given: Vec<Condition>,
}

/// `COL=VALUE`. The column's name may hold `=` if the value is a number, and otherwise the value may.
#[derive(Clone)]
struct Condition(Named<String>);

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let last: Named<String> = text.parse()?;
        Ok(Self(match text.split_once('=').filter(|_| last.value.parse::<f64>().is_err()) {
            Some((name, value)) => Named { name: name.trim().into(), value: value.trim().into() },
            None => last,
        }))
    }
}

impl Given {
    pub(super) fn names(&self) -> Vec<&str> {
        self.given.iter().map(|it| it.0.name.as_str()).collect()
    }

    /// The conditional estimates. The given columns cease to be features of the sheet.
    pub(super) fn apply(&self, estimates: &Estimates, sheet: &mut Sheet) -> Result<Estimates> {
        if self.given.is_empty() {
            return Ok(estimates.clone());
        }
        let (values, words): (Vec<_>, Vec<_>) =
            self.given.iter().map(|it| it.read(sheet)).collect::<Result<_>>()?;
        let is_own = values.iter().all(|(at, _)| *at < estimates.supports().len());
        ensure!(is_own, "--given cannot name the column that the groups are in");
        let conditional = estimates.map(|kde| kde.conditional(&values))?;
        let sizes = conditional
            .each
            .iter()
            .map(|kde| format!("{:.0}", kde.textbook().numbers().effective_size()));
        report::line(format_args!(
            "given: {}, with an effective sample size of {}",
            list(words),
            list(sizes)
        ));
        let is_free = |at: &usize| values.iter().all(|(given, _)| given != at);
        sheet.keep_features(&(0..sheet.features().len()).filter(is_free).collect::<Vec<_>>());
        Ok(conditional)
    }
}

impl Condition {
    /// The feature's index and its value, and the condition in words.
    fn read(&self, sheet: &Sheet) -> Result<((usize, f64), String)> {
        let (Named { name, value: text }, at) = (&self.0, sheet.find_feature(&self.0.name)?);
        let Some(categories) = &sheet.categories()[at] else {
            let Coordinate(value) =
                text.parse().map_err(|cause| anyhow!("--given {name}={text}: {cause}"))?;
            return Ok(((at, value), format!("{name} = {}", rounded(value))));
        };
        ensure!(!categories.number(text).is_nan(), "--given {name}={text}: that is a gap");
        ensure!(
            categories.find(text).is_some(),
            "no row has {name} = {}; the categories are {}",
            quoted(text),
            list(categories.names())
        );
        Ok(((at, categories.number(text)), format!("{name} = {text}")))
    }
}
