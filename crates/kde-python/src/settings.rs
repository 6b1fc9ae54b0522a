//! The settings that the four estimators share, as `_settings.py` hands them over.

use std::collections::BTreeMap;

use kde_core::nalgebra::DMatrix;
use kde_core::{Adaptive, Bandwidth, Settings, Sphere, Support};
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{Numbers, Table};
use crate::run::value_error;

/// The libraries' settings, from a `_settings.Settings` tuple and the rows' weights.
pub(crate) fn read(given: &Bound<'_, PyAny>, weights: Option<Numbers<'_>>) -> PyResult<Settings> {
    let mut settings = Settings::default();
    let kernel = given.getattr("kernel")?.extract::<Option<String>>()?;
    settings.kernel = kernel.map(|name| name.parse()).transpose().map_err(value_error)?;
    let asked = Some(given.getattr("bandwidth")?).filter(|asked| !asked.is_none());
    settings.bandwidth = asked.as_ref().map(bandwidth).transpose()?;
    settings.tolerance = given.getattr("tolerance")?.extract()?;
    settings.supports = supports(&given.getattr("supports")?)?;
    if let Some((longitude, latitude, is_on_earth)) = given.getattr("place")?.extract()? {
        let sphere = if is_on_earth { Sphere::Earth } else { Sphere::Unit };
        for (column, support) in
            [(longitude, Support::Longitude(sphere)), (latitude, Support::Latitude(sphere))]
        {
            if settings.supports.insert(column, support).is_some() {
                return Err(value_error(format!(
                    "column {column} is part of a place, so it can have no other role, bounds or period"
                )));
            }
        }
    }
    settings.categorical =
        given.getattr("categorical")?.extract::<Vec<usize>>()?.into_iter().collect();
    settings.adaptive = adaptive(&given.getattr("adaptive")?)?;
    settings.weights = weights.map(|weights| weights.as_slice().map(Into::into)).transpose()?;
    Ok(settings)
}

/// From a rule's name, a number, a number for each column, or a matrix.
pub(crate) fn bandwidth(given: &Bound<'_, PyAny>) -> PyResult<Bandwidth> {
    if let Ok(text) = given.extract::<&str>() {
        text.parse().map_err(value_error)
    } else if let Ok(widths) = given.extract::<Numbers<'_>>() {
        Ok(widths.as_slice()?.into())
    } else if let Ok(matrix) = given.extract::<Table<'_>>() {
        Ok(DMatrix::from_row_slice(matrix.shape()[0], matrix.shape()[1], matrix.as_slice()?).into())
    } else {
        Ok(Bandwidth::Scalar(given.extract()?))
    }
}

/// A column, its two ends, and whether they are those of a period.
pub(crate) type Ends = (usize, f64, f64, bool);

fn supports(given: &Bound<'_, PyAny>) -> PyResult<BTreeMap<usize, Support>> {
    let support = |(column, low, high, is_periodic): Ends| match is_periodic {
        true => (column, Support::Periodic { start: low, end: high }),
        false => (column, Support::Bounded { low, high }),
    };
    Ok(given.extract::<Vec<Ends>>()?.into_iter().map(support).collect())
}

/// From whether to use Abramson's rule, or a factor for each row.
fn adaptive(given: &Bound<'_, PyAny>) -> PyResult<Option<Adaptive>> {
    match given.extract::<bool>() {
        Ok(is_adaptive) => Ok(is_adaptive.then_some(Adaptive::Abramson)),
        Err(_) => Ok(Some(given.extract::<Numbers<'_>>()?.as_slice()?.into())),
    }
}
