//! The sums behind `kde_rs.gaussian_kde`.

use std::f64::consts::TAU;

use kde_core::nalgebra::{DVector, DVectorView};
use kde_core::{Error, Kde, Points, Result, numeric, parallel};
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{Numbers, Table, Vector, points};
use crate::run::run;

/// Up to this many pairs of a row and a query take about a millisecond to sum directly.
const FEW_PAIRS: usize = 1 << 19;

/// With no more queries than this, an index would cost more than it saves.
const FEW_QUERIES: usize = 16;

/// At each query `x`, `sum_i w_i phi(x - x_i) / exp(log_volume)` or its log, where `phi` is the
/// standard normal density.
///
/// A small job is summed directly, at full precision. Optimisers and quadrature rules need that,
/// since they ask for a few points at a time and subtract the answers.
#[pyfunction]
#[pyo3(signature = (rows, weights, queries, log_volume, is_log, /))]
pub(crate) fn normal_sums<'py>(
    rows: Table<'py>,
    weights: Numbers<'py>,
    queries: Table<'py>,
    log_volume: f64,
    is_log: bool,
) -> PyResult<Vector<'py>> {
    let (py, weights) = (rows.py(), weights.as_slice()?);
    let (rows, queries) = (points(&rows)?, points(&queries)?);
    let finish = |log: f64, factor: f64, log_factor: f64| match is_log {
        true => log + factor.ln() + log_factor,
        false if log.exp().is_normal() && log_factor.exp().is_normal() => {
            log.exp() * factor * log_factor.exp()
        }
        false => (log + log_factor).exp() * factor,
    };
    let sums = run(py, || -> Result<Vec<f64>> {
        if weights.len() != rows.len() {
            Err(Error::WeightCount { weights: weights.len(), rows: rows.len() })
        } else if queries.len() <= FEW_QUERIES || rows.len() * queries.len() <= FEW_PAIRS {
            let log_peak = -0.5 * rows.dimension() as f64 * TAU.ln() - log_volume;
            let sums = direct_sums(rows, weights, queries)?.into_iter();
            Ok(sums.map(|(log, factor)| finish(log, factor, log_peak)).collect())
        } else {
            let mut builder = Kde::builder().bandwidth(1.0);
            if weights.iter().any(|&weight| weight != weights[0]) {
                builder = builder.weights(weights);
            }
            let logs = builder.fit(rows)?.log_density(queries)?.into_iter();
            let log_factor = weights.iter().sum::<f64>().ln() - log_volume;
            Ok(logs.map(|log| finish(log + log_factor, 1.0, 0.0)).collect())
        }
    })?;
    Ok(sums.into_pyarray(py))
}

/// Each sum of `w_i exp(-r_i^2 / 2)`, as the `(m, c)` for which it is `c exp(m)`, where `m` is the
/// largest exponent. Unlike a log density, those two keep the last digits of a value far in a tail.
fn direct_sums(rows: Points, weights: &[f64], queries: Points) -> Result<Vec<(f64, f64)>> {
    let (width, is_large) = (rows.dimension(), rows.len() * queries.len() > FEW_PAIRS / 8);
    let (rows, queries) = (rows.checked(width)?, queries.checked(width)?);
    Ok(parallel::map(is_large && queries.len() > width, queries.chunks(width), |query| {
        let exponent = |(row, &weight): (&[f64], &f64)| match weight {
            0.0 => f64::NEG_INFINITY,
            _ => -0.5 * row.iter().zip(query).map(|(a, b)| (a - b) * (a - b)).sum::<f64>(),
        };
        let mut terms = Vec::from_iter(rows.chunks_exact(width).zip(weights).map(exponent));
        let largest = terms.iter().fold(f64::MIN, |most, &x| if x > most { x } else { most });
        terms.iter_mut().for_each(|term| *term -= largest);
        numeric::exp_each(&mut terms);
        (largest, DVector::from(terms).dot(&DVectorView::from(weights)))
    }))
}
