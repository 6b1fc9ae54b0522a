//! What a saved model holds. `docs/model-format.md` describes it.

use anyhow::{Context, Result, anyhow, ensure};
use kde_density::Density;
use serde::{Deserialize, Serialize};

use super::{Model, envelope, group_names};
use crate::output::csv_pieces;
use crate::table::{Categories, Roles, Sheet};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Record {
    /// The names of the columns in `rows`.
    columns: Vec<String>,
    /// The indices in `columns` of the model's features, and of a classifier's label.
    features: Vec<usize>,
    label: Option<usize>,
    /// The table's rows as CSV, in pieces of whole rows.
    rows: Vec<String>,
    model: Model,
    /// From version 2: the index in `columns` of each categorical one, and its categories in the
    /// order of their numbers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    categories: Vec<(usize, Vec<String>)>,
}

/// The file for a model and the table that it was fitted to. It leaves out the unused columns,
/// which may hold names or other details that should not travel with the model.
pub(crate) fn encode(model: Model, sheet: &Sheet) -> Result<Vec<u8>> {
    let (header, label) = (sheet.header(), sheet.roles().label);
    let mut used: Vec<usize> = sheet.features().iter().copied().chain(label).collect();
    used.sort_unstable();
    let is_used: Vec<bool> = header.columns().map(|at| used.binary_search(&at).is_ok()).collect();
    let place = |column| used.partition_point(|&other| other < column);
    let categories = sheet.features().iter().zip(sheet.categories());
    let record = Record {
        columns: header.names(&used),
        features: sheet.features().iter().copied().map(place).collect(),
        label: label.map(place),
        rows: csv_pieces(sheet.whole(), &is_used)?,
        model,
        categories: categories
            .filter_map(|(&at, it)| Some((place(at), it.as_ref()?.names().to_vec())))
            .collect(),
    };
    let version = match record.model {
        Model::Groups(_) => 4,
        Model::Mixture(_) => 3,
        _ if record.categories.is_empty() => 1,
        _ => 2,
    };
    Ok(envelope::seal(version, &rmp_serde::to_vec_named(&record)?))
}

pub(crate) fn decode(name: &str, file: &[u8]) -> Result<(Model, Sheet)> {
    let body = envelope::open(name, file)?;
    restore(name, body).with_context(|| {
        format!("{name} is whole, but was saved by a newer kde or by another program")
    })
}

fn restore(name: &str, body: &[u8]) -> Result<(Model, Sheet)> {
    let record = rmp_serde::from_slice(body).map_err(|error| anyhow!("{error}"))?;
    let Record { columns, features, label, rows, model, categories } = record;
    let categories =
        categories.into_iter().map(|(at, names)| (at, Categories::new(names))).collect();
    let roles = Roles { features, categories, label, ..Roles::default() };
    let sheet = Sheet::from_pieces(name.to_owned(), columns, rows, roles)?;
    let (len, width) = (sheet.len(), sheet.features().len());
    let numeric = sheet.numeric_features();
    let is_match = match (&model, model.density()) {
        (Model::Groups(each), _) => {
            let is_alike = |it: &Density| {
                (it.dimension() + 1, it.textbook().numeric_columns(), it.supports())
                    == (width, numeric.clone(), each[0].supports())
            };
            !each.is_empty() && each.len() == group_names(&sheet).len() && each.iter().all(is_alike)
        }
        (Model::Classifier(it), _) => {
            (it.dimension(), it.densities()[0].numeric_columns()) == (width, numeric)
        }
        (Model::Clustering(it), None) => {
            (it.labels().len(), it.dimension()) == (len, width)
                && it.coding().map_or(numeric.len() == width, |it| it.numeric_columns() == numeric)
        }
        (_, density) => density.is_some_and(|it| {
            (it.rows(), it.dimension(), it.numeric_columns()) == (len, width, numeric)
        }),
    };
    ensure!(is_match, "the model was not fitted to the table that is saved with it");
    Ok((model, sheet))
}
