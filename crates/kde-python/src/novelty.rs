//! The model behind `NoveltyDetector`.

use std::convert::Infallible;

use kde_novelty::{Error, NoveltyDetector};
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{Matrix, Numbers, Table, Vector, at_each, points};
use crate::density::Density;
use crate::pickle::{self, Reduced};
use crate::run::{Failure, run};
use crate::settings;

/// The fields of the named tuple in `_novelty.py`, and then the scores that the flags come from.
type Scores<'py> = (Vector<'py>, Vector<'py>, Vector<'py, bool>, f64, Vector<'py>);

#[pyclass(frozen, module = "kde_rs._native")]
pub(crate) struct Detector(NoveltyDetector);

#[pymethods]
impl Detector {
    /// A `threshold` overrides `alpha`. scikit-learn's checks fit default estimators to ten rows,
    /// so with `may_raise_default`, the default `alpha` rises to the least that the rows allow.
    #[staticmethod]
    fn fit(
        sample: Table<'_>,
        weights: Option<Numbers<'_>>,
        settings: &Bound<'_, PyAny>,
        calibration: Option<Table<'_>>,
        alpha: f64,
        threshold: Option<f64>,
        may_raise_default: bool,
    ) -> PyResult<Self> {
        let settings = settings::read(settings, weights)?;
        let mut builder = NoveltyDetector::builder().settings(settings).alpha(alpha);
        if let Some(threshold) = threshold {
            builder = builder.threshold(threshold);
        }
        if let Some(calibration) = &calibration {
            builder = builder.calibration(points(calibration)?);
        }
        let may_raise = may_raise_default && alpha == NoveltyDetector::DEFAULT_ALPHA;
        let points = points(&sample)?;
        let fit = || match builder.fit(points) {
            Err(Error::TooFewRows { rows, .. }) if may_raise => {
                builder.alpha(1.0 / (rows + 1.0)).fit(points)
            }
            fitted => fitted,
        };
        run(sample.py(), || fit().map_err(explain)).map(Self)
    }

    #[new]
    #[pyo3(signature = (record, checksum = None))]
    fn load(py: Python<'_>, record: &[u8], checksum: Option<u32>) -> PyResult<Self> {
        pickle::load(py, record, checksum).map(Self)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        pickle::reduce::<Self>(py, &self.0)
    }

    fn with_alpha(&self, py: Python<'_>, alpha: f64) -> PyResult<Self> {
        run(py, || self.0.with_alpha(alpha)).map(Self)
    }

    fn with_threshold(&self, py: Python<'_>, threshold: f64) -> PyResult<Self> {
        run(py, || self.0.with_threshold(threshold)).map(Self)
    }

    fn kde(&self) -> Density {
        Density::of(self.0.density().clone())
    }

    fn alpha(&self) -> Option<f64> {
        self.0.alpha()
    }

    fn threshold(&self, py: Python<'_>) -> PyResult<f64> {
        run(py, || Ok::<_, Infallible>(self.0.threshold()))
    }

    fn log_threshold(&self, py: Python<'_>) -> PyResult<f64> {
        run(py, || Ok::<_, Infallible>(self.0.log_threshold()))
    }

    fn is_novel<'py>(&self, queries: &Matrix<'py>) -> PyResult<Vector<'py, bool>> {
        at_each(queries, |points| self.0.is_novel(points))
    }

    fn flag_training_rows<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py, bool>> {
        Ok(run(py, || self.0.flag_training_rows())?.into_pyarray(py))
    }

    fn score<'py>(&self, queries: Table<'py>) -> PyResult<Scores<'py>> {
        let points = points(&queries)?;
        scores(queries.py(), || self.0.score(points))
    }

    fn score_training_rows<'py>(&self, py: Python<'py>) -> PyResult<Scores<'py>> {
        scores(py, || self.0.score_training_rows())
    }

    fn score_with_fdr<'py>(&self, queries: Table<'py>, rate: f64) -> PyResult<Scores<'py>> {
        let points = points(&queries)?;
        scores(queries.py(), || self.0.score_with_fdr(points, rate))
    }
}

/// Adds the usual reason for a calibration set in other units.
fn explain(error: Error) -> Failure {
    let message = match error {
        Error::CalibrationOutsideSample { .. } | Error::CalibrationOutOfBounds { .. } => format!(
            "{error}. A Pipeline transforms X_calibration only in fit, and only if it has \
             transform_input=[\"X_calibration\"]"
        ),
        _ => error.to_string(),
    };
    Failure { message, column: error.column() }
}

fn scores(
    py: Python<'_>,
    work: impl FnOnce() -> kde_novelty::Result<kde_novelty::Scores> + Send,
) -> PyResult<Scores<'_>> {
    let scores = run(py, work)?;
    let (logs, p_values) =
        (scores.log_densities().to_pyarray(py), scores.p_values().to_pyarray(py));
    Ok((
        logs,
        p_values,
        scores.flags().to_pyarray(py),
        scores.log_threshold(),
        scores.scores().to_pyarray(py),
    ))
}
