//! The model behind `KernelClassifier`. Its labels are positions among the user's sorted ones.

use kde_classify::{Choice, Error, Posteriors};
use kde_core::columns::Coding;
use numpy::PyReadonlyArray1;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{Matrix, Numbers, Table, Vector, at_each, from_rows, points};
use crate::density::{Density, Repair};
use crate::pickle::{self, Reduced};
use crate::run::{run, value_error};
use crate::settings;

type Label = i64;

/// The classifier's own settings, as `_classifier.py` hands them over.
#[derive(FromPyObject)]
struct ClassSettings<'py> {
    naive: bool,
    priors: Option<Vec<(Label, f64)>>,
    costs: Option<Vec<(Label, Label, f64)>>,
    bandwidths: Option<Vec<(Label, Bound<'py, PyAny>)>>,
}

/// A mixture component: its log weight, the estimates whose product is its density, and their units.
type Component = (f64, Vec<Density>, Option<Vec<f64>>);

#[pyclass(frozen, module = "kde_rs._native")]
pub(crate) struct Classifier(kde_classify::Classifier<Label>);

#[pymethods]
impl Classifier {
    #[staticmethod]
    fn fit(
        sample: Table<'_>,
        weights: Option<Numbers<'_>>,
        settings: &Bound<'_, PyAny>,
        labels: PyReadonlyArray1<'_, Label>,
        classes: ClassSettings<'_>,
    ) -> PyResult<Self> {
        let builder =
            kde_classify::Classifier::builder().settings(settings::read(settings, weights)?);
        let mut builder = builder.naive(classes.naive);
        if let Some(priors) = classes.priors {
            builder = builder.priors(priors);
        }
        if let Some(costs) = classes.costs {
            builder = builder.costs(costs);
        }
        if let Some(bandwidths) = classes.bandwidths {
            let each =
                bandwidths.iter().map(|(label, one)| Ok((*label, settings::bandwidth(one)?)));
            builder = builder.class_bandwidths(each.collect::<PyResult<Vec<_>>>()?);
        }
        let (points, labels) = (points(&sample)?, labels.as_slice()?);
        run(sample.py(), || builder.fit(points, labels)).map(Self)
    }

    #[new]
    #[pyo3(signature = (record, checksum = None))]
    fn load(py: Python<'_>, record: &[u8], checksum: Option<u32>) -> PyResult<Self> {
        pickle::load(py, record, checksum).map(Self)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        pickle::reduce::<Self>(py, &self.0)
    }

    fn priors<'py>(&self, py: Python<'py>) -> Vector<'py> {
        self.0.priors().into_pyarray(py)
    }

    fn widths<'py>(&self, py: Python<'py>) -> Option<Vector<'py>> {
        self.0.bandwidth().map(|widths| widths.into_pyarray(py))
    }

    fn choice(&self) -> String {
        self.0.choice().to_string()
    }

    fn validation_loss(&self) -> Option<f64> {
        match self.0.choice() {
            Choice::Validated(validation) => Some(validation.log_loss),
            _ => None,
        }
    }

    fn repairs(&self) -> Vec<Repair> {
        let repairs = self.0.repairs().iter();
        repairs.map(|repair| (repair.column(), repair.description().into())).collect()
    }

    /// The column that each of the components' coordinates comes from.
    fn coordinates(&self) -> Vec<usize> {
        let coding = self.0.densities()[0].coding();
        coding.map_or_else(|| (0..self.0.dimension()).collect(), Coding::columns)
    }

    /// The components of each class's density.
    fn components(&self) -> Vec<Vec<Component>> {
        let of_class = |density: &kde_classify::ClassDensity| {
            let parts = density.components().iter().map(|part| {
                let estimates = part.factors().iter().cloned().map(Density::of).collect();
                (part.log_weight(), estimates, density.units().map(<[f64]>::to_vec))
            });
            parts.collect()
        };
        self.0.densities().iter().map(of_class).collect()
    }

    /// Each answer is a position among the classes.
    fn predict<'py>(&self, queries: &Matrix<'py>) -> PyResult<Vector<'py, i64>> {
        let position = |label| self.0.classes().partition_point(|&other| other < label) as i64;
        at_each(queries, |points| {
            self.0.predict(points).map(|labels| labels.into_iter().map(position).collect())
        })
    }

    fn probabilities<'py>(&self, queries: Table<'py>) -> PyResult<Matrix<'py>> {
        self.by_class(&queries, |posteriors, point, row| {
            row.extend(posteriors.probabilities(point));
        })
    }

    fn log_probabilities<'py>(&self, queries: Table<'py>) -> PyResult<Matrix<'py>> {
        self.by_class(&queries, |posteriors, point, row| {
            row.extend(posteriors.log_probabilities(point));
        })
    }

    fn unreached<'py>(&self, queries: &Matrix<'py>) -> PyResult<Vector<'py, bool>> {
        at_each(queries, |points| {
            let (posteriors, mut flags) = (self.0.posteriors(points)?, vec![false; points.len()]);
            posteriors.unreached().iter().for_each(|&point| flags[point] = true);
            Ok::<_, Error>(flags)
        })
    }

    /// `position` counts among the classes.
    fn log_density<'py>(&self, queries: &Matrix<'py>, position: usize) -> PyResult<Vector<'py>> {
        let density =
            self.0.densities().get(position).ok_or_else(|| value_error("no such class"))?;
        at_each(queries, |points| density.log_density(points))
    }
}

impl Classifier {
    /// A row for each point and a column for each class. `append` adds one point's row.
    fn by_class<'py>(
        &self,
        queries: &Table<'py>,
        append: fn(&Posteriors, usize, &mut Vec<f64>),
    ) -> PyResult<Matrix<'py>> {
        let (py, points, classes) = (queries.py(), points(queries)?, self.0.classes().len());
        let values = run(py, || {
            let posteriors = self.0.posteriors(points)?;
            let mut values = Vec::with_capacity(points.len() * classes);
            (0..points.len()).for_each(|point| append(&posteriors, point, &mut values));
            Ok::<_, Error>(values)
        })?;
        from_rows(py, values, classes)
    }
}
