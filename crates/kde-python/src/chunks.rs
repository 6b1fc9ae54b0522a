//! The tasks of `kde_rs.dask`: a [`Survey`] or a [`Partial`] of one partition, and their merges.
//!
//! Both pass between tasks as their records, in bytes, whose size Dask can measure, and which it
//! can send or spill to disk as they are.

use kde_core::{Grid, Kde, KdeBuilder, Partial, Survey};
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::arrays::{Numbers, Table, Vector, from_axes, points};
use crate::density::Density;
use crate::run::{Failure, run, value_error};
use crate::settings;

type Outcome<T> = Result<T, Failure>;

/// Each axis's first node, last node and size.
type Axes = Vec<(f64, f64, usize)>;

#[pyfunction]
pub(crate) fn survey(
    rows: Table<'_>,
    weights: Option<Numbers<'_>>,
    settings: &Bound<'_, PyAny>,
    number: usize,
) -> PyResult<Vec<u8>> {
    let (builder, chunk) = (builder(settings, weights)?, points(&rows)?);
    run(rows.py(), || save(&builder.survey(number, chunk)?))
}

#[pyfunction]
pub(crate) fn merge_surveys(py: Python<'_>, records: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    run(py, || merge(&records, Survey::merge))
}

/// A small model with the bandwidth of the whole sample, and that sample's effective size.
#[pyfunction]
pub(crate) fn fit_survey(
    py: Python<'_>,
    record: PyBackedBytes,
    settings: &Bound<'_, PyAny>,
) -> PyResult<(Density, f64)> {
    let builder = builder(settings, None)?;
    run(py, || -> Outcome<_> {
        let survey: Survey = load(&record)?;
        Ok((Density::of(builder.fit_survey(&survey)?), survey.effective_size()))
    })
}

#[pyfunction]
pub(crate) fn partial_at(
    rows: Table<'_>,
    weights: Option<Numbers<'_>>,
    settings: &Bound<'_, PyAny>,
    queries: Table<'_>,
) -> PyResult<Vec<u8>> {
    let queries = points(&queries)?;
    partial(&rows, weights, settings, |kde| kde.partial_at(queries))
}

#[pyfunction]
pub(crate) fn partial_on(
    rows: Table<'_>,
    weights: Option<Numbers<'_>>,
    settings: &Bound<'_, PyAny>,
    axes: Axes,
    chunks: usize,
) -> PyResult<Vec<u8>> {
    partial(&rows, weights, settings, |kde| kde.partial_on(&Grid::new(axes)?, chunks))
}

#[pyfunction]
pub(crate) fn merge_partials(py: Python<'_>, records: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    run(py, || merge(&records, Partial::merge))
}

/// The densities, or their logs.
#[pyfunction]
pub(crate) fn read_partial(
    py: Python<'_>,
    record: PyBackedBytes,
    in_logs: bool,
) -> PyResult<Vector<'_>> {
    let read = if in_logs { Partial::log_density } else { Partial::density };
    Ok(run(py, || -> Outcome<_> { Ok(read(&load(&record)?)?) })?.into_pyarray(py))
}

/// Checks a grid, and returns each axis's nodes.
#[pyfunction]
pub(crate) fn grid_nodes(py: Python<'_>, axes: Axes) -> PyResult<Vec<Vector<'_>>> {
    Ok(from_axes(py, &Grid::new(axes).map_err(value_error)?))
}

#[pyfunction]
pub(crate) fn check_finite(table: Table<'_>) -> PyResult<()> {
    let points = points(&table)?;
    run(table.py(), || points.checked(points.dimension()).map(drop))
}

fn builder(settings: &Bound<'_, PyAny>, weights: Option<Numbers<'_>>) -> PyResult<KdeBuilder> {
    Ok(Kde::builder().settings(settings::read(settings, weights)?))
}

fn partial(
    rows: &Table<'_>,
    weights: Option<Numbers<'_>>,
    settings: &Bound<'_, PyAny>,
    evaluate: impl FnOnce(Kde) -> kde_core::Result<Partial> + Send,
) -> PyResult<Vec<u8>> {
    let (builder, chunk) = (builder(settings, weights)?, points(rows)?);
    run(rows.py(), || save(&builder.fit_chunk(chunk)?.map_or(Ok(Partial::default()), evaluate)?))
}

fn merge<T: Default + Serialize + DeserializeOwned>(
    records: &[PyBackedBytes],
    merge: fn(T, T) -> kde_core::Result<T>,
) -> Outcome<Vec<u8>> {
    let mut whole = T::default();
    for record in records {
        whole = merge(whole, load(record)?)?;
    }
    save(&whole)
}

/// Without the fields' names, which a survey would repeat for each row.
fn save(value: &impl Serialize) -> Outcome<Vec<u8>> {
    Ok(rmp_serde::to_vec(value)?)
}

fn load<T: DeserializeOwned>(record: &[u8]) -> Outcome<T> {
    Ok(rmp_serde::from_slice(record)?)
}
