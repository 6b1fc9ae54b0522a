//! The saved forms of a [`Kde`] and a [`TableKde`]: versioned, apart from the internal types, and
//! checked on loading.

use std::borrow::Cow;

use nalgebra::DMatrix;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::columns::Column;
use crate::columns::record::SavedColumn;
use crate::{Bandwidth, Kde, Kernel, Points, Repair, Sphere, Support, TableKde, Weights};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum Record<'a> {
    #[serde(rename = "kde/1")]
    V1(V1<'a>),
    /// Written only where a weight underflows. `rest` then has no weights.
    #[serde(rename = "kde/2")]
    V2 { log_weights: Cow<'a, [f64]>, rest: V1<'a> },
    /// Written only for a model with a place. `rest` has no weights if there are log weights.
    #[serde(rename = "kde/3")]
    V3 { log_weights: Option<Cow<'a, [f64]>>, rest: V1<'a> },
    /// Written only for a [`TableKde`] that is more than a [`Kde`].
    #[serde(rename = "table/1")]
    Table(SavedTable<'a>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedTable<'a> {
    columns: Vec<SavedColumn>,
    numbers: Kde,
    /// For one row of `numbers` after another, the index of each of its categories.
    indexes: Cow<'a, [usize]>,
    /// The positions among the table's cells of those that were filled.
    gaps: Cow<'a, [usize]>,
    /// The rows that the last rows of `numbers` are further copies of.
    copies: Cow<'a, [usize]>,
}

impl SavedTable<'_> {
    fn restore(self) -> Option<TableKde> {
        let Self { columns, numbers, indexes, gaps, copies } = self;
        let columns: Vec<Column> =
            columns.into_iter().map(SavedColumn::restore).collect::<Option<_>>()?;
        let sizes = Vec::from_iter(
            columns.iter().filter_map(|it| Some(it.categorical()?.categories().values().len())),
        );
        let (sample, width) = (numbers.data(), sizes.len());
        let rows = sample.len().checked_sub(copies.len())?;
        let is_seen =
            |row: usize| indexes[row * width..].iter().zip(&sizes).all(|(at, size)| at < size);
        let is_sound = !columns.is_empty()
            && sample.dimension() == (columns.len() - width).max(1)
            && indexes.len() == sample.len() * width
            && indexes.iter().zip(sizes.iter().cycle()).all(|(at, size)| at <= size)
            && sample.counted_rows().all(is_seen)
            && gaps.iter().all(|&at| at < rows * columns.len())
            && copies.iter().all(|&row| row < rows);
        is_sound
            .then(|| TableKde::new(columns, numbers, indexes.into(), (gaps.into(), copies.into())))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct V1<'a> {
    kernel: Kernel,
    bandwidth: SavedBandwidth,
    rule: Option<String>,
    repairs: Vec<SavedRepair>,
    tolerance: f64,
    columns: usize,
    /// One row after another.
    values: Cow<'a, [f64]>,
    weights: Option<Cow<'a, [f64]>>,
    factors: Option<Cow<'a, [f64]>>,
    /// One for each column.
    supports: Vec<SavedSupport>,
}

/// A missing bound is saved as `None`, since some formats cannot write infinity.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedSupport {
    Unbounded,
    Bounded(Option<f64>, Option<f64>),
    Periodic(f64, f64),
    /// In degrees on the Earth.
    Longitude,
    Latitude,
    /// In radians on the unit sphere.
    UnitLongitude,
    UnitLatitude,
}

impl From<&Support> for SavedSupport {
    fn from(support: &Support) -> Self {
        let finite = |bound: f64| bound.is_finite().then_some(bound);
        match *support {
            Support::Unbounded => Self::Unbounded,
            Support::Bounded { low, high } => Self::Bounded(finite(low), finite(high)),
            Support::Periodic { start, end } => Self::Periodic(start, end),
            Support::Longitude(Sphere::Earth) => Self::Longitude,
            Support::Latitude(Sphere::Earth) => Self::Latitude,
            Support::Longitude(Sphere::Unit) => Self::UnitLongitude,
            Support::Latitude(Sphere::Unit) => Self::UnitLatitude,
        }
    }
}

impl From<SavedSupport> for Support {
    fn from(saved: SavedSupport) -> Self {
        match saved {
            SavedSupport::Unbounded => Self::Unbounded,
            SavedSupport::Bounded(low, high) => Self::Bounded {
                low: low.unwrap_or(f64::NEG_INFINITY),
                high: high.unwrap_or(f64::INFINITY),
            },
            SavedSupport::Periodic(start, end) => Self::Periodic { start, end },
            SavedSupport::Longitude => Self::Longitude(Sphere::Earth),
            SavedSupport::Latitude => Self::Latitude(Sphere::Earth),
            SavedSupport::UnitLongitude => Self::Longitude(Sphere::Unit),
            SavedSupport::UnitLatitude => Self::Latitude(Sphere::Unit),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedBandwidth {
    PerAxis(Vec<f64>),
    /// One column after another.
    Matrix(Vec<f64>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedRepair {
    ConstantColumn(usize),
    Collinear(usize),
    Rounded(usize),
    Heaped(usize),
    Capped(usize),
    RepeatedRows,
    TooFewRows,
    TooManyColumns,
}

impl From<&Repair> for SavedRepair {
    fn from(repair: &Repair) -> Self {
        match *repair {
            Repair::ConstantColumn { column } => Self::ConstantColumn(column),
            Repair::Collinear { column } => Self::Collinear(column),
            Repair::Rounded { column } => Self::Rounded(column),
            Repair::Heaped { column } => Self::Heaped(column),
            Repair::Capped { column } => Self::Capped(column),
            Repair::RepeatedRows => Self::RepeatedRows,
            Repair::TooFewRows => Self::TooFewRows,
            Repair::TooManyColumns => Self::TooManyColumns,
        }
    }
}

impl From<SavedRepair> for Repair {
    fn from(saved: SavedRepair) -> Self {
        match saved {
            SavedRepair::ConstantColumn(column) => Self::ConstantColumn { column },
            SavedRepair::Collinear(column) => Self::Collinear { column },
            SavedRepair::Rounded(column) => Self::Rounded { column },
            SavedRepair::Heaped(column) => Self::Heaped { column },
            SavedRepair::Capped(column) => Self::Capped { column },
            SavedRepair::RepeatedRows => Self::RepeatedRows,
            SavedRepair::TooFewRows => Self::TooFewRows,
            SavedRepair::TooManyColumns => Self::TooManyColumns,
        }
    }
}

impl<'a> From<&'a Kde> for V1<'a> {
    fn from(kde: &'a Kde) -> Self {
        let bandwidth = kde.bandwidth();
        Self {
            kernel: kde.kernel().kernel().clone(),
            bandwidth: match bandwidth.matrix() {
                Some(matrix) => SavedBandwidth::Matrix(matrix.as_slice().to_vec()),
                None => SavedBandwidth::PerAxis(bandwidth.per_axis().to_vec()),
            },
            rule: bandwidth.rule().map(|rule| rule.to_string()),
            repairs: bandwidth.repairs().iter().map(SavedRepair::from).collect(),
            tolerance: kde.tolerance(),
            columns: kde.dimension(),
            values: kde.points().to_row_major(),
            weights: kde.weights().map(Cow::Borrowed),
            factors: kde.factors().map(Cow::Borrowed),
            supports: kde.supports().iter().map(SavedSupport::from).collect(),
        }
    }
}

impl V1<'_> {
    fn restore(self, log_weights: Option<&[f64]>) -> Result<Kde, Box<dyn std::error::Error>> {
        let columns = self.columns;
        let points = Points::from_row_major(&self.values, columns)?;
        let bandwidth = match self.bandwidth {
            SavedBandwidth::PerAxis(widths) => Bandwidth::PerAxis(widths),
            SavedBandwidth::Matrix(entries) if columns.checked_pow(2) == Some(entries.len()) => {
                Bandwidth::Matrix(DMatrix::from_vec(columns, columns, entries))
            }
            SavedBandwidth::Matrix(_) => return Err("the bandwidth matrix is not square".into()),
        };
        let rule = self.rule.map(|text| text.parse()).transpose()?;
        let repairs = Vec::from_iter(self.repairs.into_iter().map(Repair::from));

        let mut builder =
            Kde::builder().kernel(self.kernel).bandwidth(bandwidth).tolerance(self.tolerance);
        if let Some(weights) = self.weights {
            builder = builder.weights(weights);
        }
        if let Some(logs) = log_weights {
            builder.settings.weights = Some(Weights::from_logs(logs));
        }
        if let Some(factors) = self.factors {
            builder = builder.adaptive(factors.into_owned());
        }
        if self.supports.len() != columns {
            return Err("the supports are not one for each column".into());
        }
        for (column, support) in self.supports.into_iter().enumerate() {
            builder = builder.support(column, support);
        }
        let sample = builder.settings.check(points)?.into();
        let mut definition = builder.repairs(repairs.clone()).definition(sample)?;
        definition.bandwidth = definition.bandwidth.chosen_by(rule, repairs);
        Ok(Kde::new(definition, None)?)
    }
}

/// Saves the sample and the settings. A custom kernel is an error, and a forced engine is not kept.
impl Serialize for Kde {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut rest, log_weights) =
            (V1::from(self), self.data().given_log_weights().map(|logs| logs[..].into()));
        rest.weights = rest.weights.filter(|_| log_weights.is_none());
        let record = match log_weights {
            _ if self.place().is_some() => Record::V3 { log_weights, rest },
            Some(log_weights) => Record::V2 { log_weights, rest },
            None => Record::V1(rest),
        };
        record.serialize(serializer)
    }
}

/// Checks everything that `fit` checks, and runs no bandwidth rule again.
impl<'de> Deserialize<'de> for Kde {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        TableKde::deserialize(deserializer)?.as_kde().cloned().map_err(D::Error::custom)
    }
}

/// One with no categories, maps or gaps is saved as its [`Kde`].
impl Serialize for TableKde {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let parts = &*self.0;
        if self.as_kde().is_ok() && parts.gaps.is_empty() && parts.copies.is_empty() {
            return parts.kde.serialize(serializer);
        }
        let saved = SavedTable {
            columns: parts.columns.iter().map(SavedColumn::from).collect(),
            numbers: parts.kde.clone(),
            indexes: parts.indexes[..].into(),
            gaps: parts.gaps[..].into(),
            copies: parts.copies[..].into(),
        };
        Record::Table(saved).serialize(serializer)
    }
}

/// Also reads a saved [`Kde`].
impl<'de> Deserialize<'de> for TableKde {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let restored = match Record::deserialize(deserializer)? {
            Record::V1(record) => record.restore(None).map(Self::from),
            Record::V2 { log_weights, rest } => rest.restore(Some(&log_weights)).map(Self::from),
            Record::V3 { log_weights, rest } => {
                rest.restore(log_weights.as_deref()).map(Self::from)
            }
            Record::Table(table) => {
                table.restore().ok_or("the columns do not match the rows".into())
            }
        };
        restored.map_err(D::Error::custom)
    }
}
