//! The sample and the queries that a command works on, and messages in their tables' terms.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use kde_core::{Error, Kde, Points, Rule};

use crate::options::Options;
use crate::report::{self, list, quoted, rounded};
use crate::table::{DecimalMark, Labels, Table, is_standard_stream};

/// A table, and the points in its chosen columns.
pub(crate) struct Sheet {
    pub(crate) table: Table,
    pub(crate) mark: DecimalMark,
    features: Vec<usize>,
    values: Vec<f64>,
}

impl Sheet {
    fn new(
        table: Table,
        features: Vec<usize>,
        weights: Option<usize>,
        options: &Options,
    ) -> Result<Self> {
        table.note_doubtful_header();
        let numeric: Vec<usize> = features.iter().copied().chain(weights).collect();
        let mark = options.decimal.map_or_else(|| table.decimal_mark(&numeric), Ok)?;
        Ok(Self { values: table.numbers(&features, mark)?, table, mark, features })
    }

    /// A table of queries with the columns of this sample.
    fn read_queries(&self, path: &Path, options: &Options) -> Result<Self> {
        let table = Table::read(path, options.decimal)?;
        let features: Vec<_> = self.names().map(|name| table.find(name)).collect::<Result<_>>()?;
        distinct(&table, &features)?;
        Self::new(table, features, None, options)
    }

    pub(crate) fn points(&self) -> Result<Points<'_>> {
        Ok(Points::from_row_major(&self.values, self.features.len())?)
    }

    /// The names of the chosen columns.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.features.iter().map(|&column| self.table.column_name(column))
    }

    fn name(&self, feature: usize) -> String {
        quoted(self.table.column_name(self.features[feature]))
    }
}

pub(crate) struct Inputs {
    pub(crate) sample: Sheet,
    /// The table given with `--at`.
    pub(crate) at: Option<Sheet>,
    /// The column, and its values.
    weights: Option<(usize, Vec<f64>)>,
}

impl Inputs {
    pub(crate) fn read(options: &Options) -> Result<Self> {
        Self::from_table(read_sample(options)?, None, options)
    }

    /// Reads a sample that has a column of labels.
    pub(crate) fn read_labelled(options: &Options, label: &str) -> Result<(Self, Labels)> {
        let table = read_sample(options)?;
        let column = table.find(label)?;
        let inputs = Self::from_table(table, Some(column), options)?;
        let labels = inputs.sample.table.labels(column)?;
        Ok((inputs, labels))
    }

    fn from_table(table: Table, label: Option<usize>, options: &Options) -> Result<Self> {
        let weights = options.weights.as_ref().map(|name| table.find(name)).transpose()?;
        let taken: Vec<usize> = label.into_iter().chain(weights).collect();
        let features = match &options.columns[..] {
            [] => table.numeric_columns(&taken)?,
            names => names.iter().map(|name| table.find(name)).collect::<Result<_>>()?,
        };
        let used = distinct(&table, taken.iter().chain(&features))?;

        let sample = Sheet::new(table, features, weights, options)?;
        let Sheet { table, mark, .. } = &sample;
        let weights = weights.map(|column| anyhow::Ok((column, table.numbers(&[column], *mark)?)));
        let weights = weights.transpose()?;
        let at = options.at.as_ref().map(|path| sample.read_queries(path, options)).transpose()?;

        report::line(format_args!("columns: {} ({} rows)", list(sample.names()), table.len()));
        let unused = table.columns().filter(|column| !used.contains(column));
        let unused = unused.map(|column| table.column_name(column));
        let unused = list(unused.filter(|name| !name.is_empty()));
        if !unused.is_empty() {
            report::line(format_args!("not used: {unused}"));
        }
        Ok(Self { sample, at, weights })
    }

    pub(crate) fn weights(&self) -> Option<&[f64]> {
        self.weights.as_ref().map(|(_, values)| values.as_slice())
    }

    /// The rows to give results for.
    pub(crate) fn queries(&self) -> &Sheet {
        self.at.as_ref().unwrap_or(&self.sample)
    }

    /// An error from fitting the sample, with lines and names in place of indices.
    pub(crate) fn explain(&self, error: Error) -> anyhow::Error {
        let table = &self.sample.table;
        match (error, &self.weights) {
            (Error::InvalidWeight { row, value }, Some((column, _))) => {
                anyhow!("{}: the weight {value:?} is negative", table.locate(row, *column))
            }
            (error @ Error::ZeroWeights, Some((column, _))) => {
                anyhow!("{}, column {}: {error}", table.name(), quoted(table.column_name(*column)))
            }
            (error @ Error::InvalidBandwidth { column, .. }, _) => {
                let named = format!("column {}", self.sample.name(column));
                anyhow!(error.to_string().replacen(&format!("column {column}"), &named, 1))
            }
            (error @ Error::BandwidthCount { .. }, _) => {
                anyhow!("{error} ({})", list(self.sample.names()))
            }
            (error @ (Error::NoSpread | Error::NothingLeft), _) => {
                anyhow!("{}: {error}", table.name())
            }
            (error, _) => error.into(),
        }
    }

    /// Says which bandwidth an estimate has, and what was repaired.
    pub(crate) fn report_fit(&self, kde: &Kde) {
        let bandwidth = kde.bandwidth();
        let repairs = bandwidth.repairs().iter();
        let repairs = repairs.map(|repair| (repair.column(), repair.description()));
        self.report_bandwidth(bandwidth.per_axis(), bandwidth.rule(), repairs);
    }

    pub(crate) fn report_bandwidth<'a>(
        &self,
        widths: &[f64],
        rule: Option<Rule>,
        repairs: impl Iterator<Item = (usize, &'a str)>,
    ) {
        let widths = self.sample.names().zip(widths);
        let widths = list(widths.map(|(name, &width)| format!("{name} = {}", rounded(width))));
        report::line(format_args!("bandwidth: {widths} ({})", rule.map_or("given", Rule::name)));
        for (feature, description) in repairs {
            report::note(format_args!("column {} {description}", self.sample.name(feature)));
        }
    }
}

fn read_sample(options: &Options) -> Result<Table> {
    let are_both_piped =
        is_standard_stream(&options.data) && options.at.as_deref().is_some_and(is_standard_stream);
    ensure!(!are_both_piped, "standard input cannot be both DATA and --at");
    let table = Table::read(&options.data, options.decimal)?;
    ensure!(table.len() > 0, "{} has no rows under its header", table.name());
    Ok(table)
}

/// The columns as a set, or an error if one is repeated.
fn distinct<'a>(
    table: &Table,
    columns: impl IntoIterator<Item = &'a usize>,
) -> Result<HashSet<usize>> {
    let mut seen = HashSet::new();
    for &column in columns {
        ensure!(
            seen.insert(column),
            "{}: column {} is asked for twice, or in two roles",
            table.name(),
            quoted(table.column_name(column))
        );
    }
    Ok(seen)
}
