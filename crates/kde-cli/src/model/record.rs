//! What a saved model holds. `docs/model-format.md` describes it.

use anyhow::{Context, Result, anyhow, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Model, envelope};
use crate::output::Piece;
use crate::queries::{Queries, Rows};
use crate::table::{Roles, Sheet};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Record {
    /// The names of all the table's columns.
    columns: Vec<String>,
    /// The places in `columns` of the model's own, and of a classifier's label.
    features: Vec<usize>,
    label: Option<usize>,
    /// The table's rows as CSV, in pieces of whole rows.
    rows: Vec<String>,
    model: Model,
}

/// The file for a model and the table that it was fitted to.
pub(crate) fn encode(model: Model, sheet: &Sheet) -> Result<Vec<u8>> {
    let pieces = Piece::all(Rows::Read(sheet.whole()));
    let rows = pieces.par_iter().map(|piece| String::from_utf8(piece.to_csv(0, |_, _| {})));
    let position = |column| sheet.header().position(column);
    let record = Record {
        columns: Queries::Held(sheet).names(),
        features: sheet.features().iter().copied().map(position).collect(),
        label: sheet.roles().label.map(position),
        rows: rows.collect::<Result<_, _>>()?,
        model,
    };
    Ok(envelope::seal(&rmp_serde::to_vec_named(&record)?))
}

pub(crate) fn decode(name: &str, file: &[u8]) -> Result<(Model, Sheet)> {
    let body = envelope::open(name, file)?;
    restore(name, body).with_context(|| {
        format!("{name} is whole, but was saved by a newer kde or by another program")
    })
}

fn restore(name: &str, body: &[u8]) -> Result<(Model, Sheet)> {
    let record = rmp_serde::from_slice(body).map_err(|error| anyhow!("{error}"))?;
    let Record { columns, features, label, rows, model } = record;
    let roles = Roles { features, label, ..Roles::default() };
    let sheet = Sheet::from_pieces(name.to_owned(), columns, rows, roles)?;
    let (len, width) = (sheet.len(), sheet.features().len());
    let is_match = match (&model, model.kde()) {
        (Model::Classifier(classifier), _) => classifier.dimension() == width,
        (_, kde) => kde.is_some_and(|kde| (kde.points().len(), kde.dimension()) == (len, width)),
    };
    ensure!(is_match, "the model was not fitted to the table that is saved with it");
    Ok((model, sheet))
}
