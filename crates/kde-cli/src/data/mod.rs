//! DATA: a table to fit a model to, or a saved model.

mod explain;
mod fitting;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::model::{self, Kind};
use crate::report::{self, list, quoted};
use crate::source::Source;
use crate::table::{Dialect, Header, Request, Roles, Sheet, Table, note_spellings};
pub(crate) use explain::explain;
pub(crate) use fitting::{FITTING, Fitting};

/// The columns that the flags name.
pub(crate) struct Wanted<'a> {
    /// If this is empty, every column that can be used is.
    pub(crate) columns: &'a [String],
    pub(crate) excluded: &'a [String],
    /// Columns that the model must have, whether or not they are among those.
    pub(crate) given: &'a [&'a str],
    pub(crate) by: Option<&'a str>,
    pub(crate) label: Option<&'a str>,
    pub(crate) uses_text: bool,
    pub(crate) fitting: &'a Fitting,
}

pub(crate) struct Data<M> {
    pub(crate) sheet: Sheet,
    /// The model that was fitted to it, if DATA was a saved one.
    pub(crate) saved: Option<M>,
}

impl<M: Kind> Data<M> {
    /// `refits` are the flags in use that only make sense for a table.
    pub(crate) fn read(
        path: &Path,
        dialect: &Dialect,
        wanted: &Wanted,
        refits: &[String],
    ) -> Result<Self> {
        let mut source = Source::open_to_hold(path)?;
        let data = if source.starts_with(model::MAGIC.as_bytes())? {
            ensure!(
                refits.is_empty(),
                "{} is a saved model, which {} would change: give the table as DATA to fit a new one",
                source.name,
                list(refits)
            );
            Self::from_model(source, wanted)?
        } else {
            Self { sheet: read_table(source, dialect, wanted)?, saved: None }
        };
        report_columns(&data.sheet);
        Ok(data)
    }

    fn from_model(source: Source, wanted: &Wanted) -> Result<Self> {
        let name = source.name.clone();
        let (model, mut sheet) = model::decode(&name, &source.read_all()?)?;
        let (kind, command) = model.kind();
        let mut saved = M::from_model(&model)
            .with_context(|| format!("{name} is a saved {kind}: use it with `kde {command}`"))?;
        report::line(format_args!("model: the {kind} saved in {name}"));

        if let Some(label) = wanted.label {
            let is_same = Some(sheet.header().find(label)?) == sheet.roles().label;
            ensure!(is_same, "{name} was not fitted with the label {}", quoted(label));
        }
        if !wanted.columns.is_empty() {
            let roles = Roles { features: wanted.features(sheet.header())?, ..Roles::default() };
            roles.check_distinct(sheet.header())?;
            if roles.features != sheet.features() {
                let kept = roles.features.iter().map(|&column| sheet.feature_index(column));
                let kept = kept.collect::<Result<Vec<_>>>()?;
                saved = saved.marginal(&kept)?;
                sheet.keep_features(&kept);
            }
        }
        Ok(Self { sheet, saved: Some(saved) })
    }
}

impl Wanted<'_> {
    fn features(&self, header: &Header) -> Result<Vec<usize>> {
        let named = self.columns.iter().map(|name| header.find(name));
        let mut features = named.collect::<Result<Vec<_>>>()?;
        let place = self.fitting.geo.iter().map(String::as_str);
        for name in place.chain(self.given.iter().copied()).chain(self.by) {
            let column = header.find(name)?;
            if !features.contains(&column) {
                features.push(column);
            }
        }
        Ok(features)
    }
}

fn read_table(source: Source, dialect: &Dialect, wanted: &Wanted) -> Result<Sheet> {
    let mut table = Table::load(source, dialect)?;
    let find = |name: Option<&str>| name.map(|name| table.header().find(name)).transpose();
    let mut roles = Roles {
        weights: find(wanted.fitting.weights.as_deref())?,
        factors: find(wanted.fitting.factors.as_deref())?,
        label: find(wanted.label)?,
        ..Roles::default()
    };
    let find_all = |names: &[String]| {
        names.iter().map(|name| table.header().find(name)).collect::<Result<_>>()
    };
    let (by, mut categorical): (_, Vec<_>) =
        (find(wanted.by)?, find_all(&wanted.fitting.categorical)?);
    categorical.extend(by);
    let request = Request {
        named: wanted.features(table.header())?,
        is_whole: !wanted.columns.is_empty(),
        categorical,
        excluded: find_all(wanted.excluded)?,
        uses_text: wanted.uses_text,
    };
    table.choose_features(&mut roles, &request)?;
    roles.features.sort_by_key(|&column| Some(column) == by);
    let sheet = table.parse(roles)?;
    ensure!(sheet.len() > 0, "{} has no rows to use", sheet.header().file());
    Ok(sheet)
}

fn report_columns(sheet: &Sheet) {
    report::line(format_args!("columns: {} ({} rows)", list(sheet.feature_names()), sheet.len()));
    let columns = sheet.feature_names().into_iter().zip(sheet.categories());
    let columns =
        Vec::from_iter(columns.filter_map(|(name, it)| Some((name, it.as_ref()?.names()))));
    if !columns.is_empty() {
        let counts = list(columns.iter().map(|(name, all)| format!("{name} ({})", all.len())));
        report::line(format_args!("categories: {counts}"));
    }
    for (name, all) in columns {
        note_spellings(all.iter().map(String::as_str), &format!("categories of {}", quoted(&name)));
    }
    let header = sheet.header();
    let unused = sheet.roles().others(header).map(|column| header.name(column));
    let unused = list(unused.filter(|name| !name.is_empty()));
    if !unused.is_empty() {
        report::line(format_args!("not used: {unused}"));
    }
}
