//! The model behind `KernelDensity`, which wraps a [`kde_density::Density`].

use kde_cluster::Region;
use kde_core::{Grid, Kde, Mixture, Mode, Sphere, Support, TableKde, seeded_rng};
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::arrays::{
    Matrix, Numbers, Table, Vector, at_each, from_axes, from_matrix, from_rows, points,
};
use crate::run::{run, value_error};
use crate::settings::{self, Ends};
use crate::{clustering, pickle};

/// A column, if the repair is of one, and what was done.
pub(crate) type Repair = (Option<usize>, String);

/// Where the modes are, their densities, and the logs of those.
type Modes<'py> = (Matrix<'py>, Vector<'py>, Vector<'py>);

/// The class, and the arguments of [`Density::load`].
type Reduced<'py> = (Bound<'py, PyType>, (Vec<u8>, u32, bool));

#[pyclass(frozen, module = "kde_rs._native")]
pub(crate) struct Density(kde_density::Density);

#[pymethods]
impl Density {
    #[staticmethod]
    #[pyo3(signature = (sample, weights, settings, is_chain = false))]
    fn fit(
        sample: Table<'_>,
        weights: Option<Numbers<'_>>,
        settings: &Bound<'_, PyAny>,
        is_chain: bool,
    ) -> PyResult<Self> {
        let (settings, points) = (settings::read(settings, weights)?, points(&sample)?);
        let builder = kde_density::Density::builder().settings(settings).chain(is_chain);
        run(sample.py(), || builder.fit(points)).map(Self)
    }

    #[new]
    #[pyo3(signature = (record, checksum = None, is_textbook = true))]
    fn load(
        py: Python<'_>,
        record: &[u8],
        checksum: Option<u32>,
        is_textbook: bool,
    ) -> PyResult<Self> {
        match is_textbook {
            true => pickle::load::<TableKde>(py, record, checksum).map(Self::of),
            false => pickle::load(py, record, checksum).map(Self),
        }
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        let (class, (record, checksum)) = match self.is_textbook() {
            true => pickle::reduce::<Self>(py, self.0.textbook())?,
            false => pickle::reduce::<Self>(py, &self.0)?,
        };
        Ok((class, (record, checksum, self.is_textbook())))
    }

    fn is_textbook(&self) -> bool {
        self.0.is_textbook()
    }

    /// A line for each member, with the columns called by these names.
    fn describe(&self, names: Vec<String>) -> Vec<String> {
        let name = |column: usize| names.get(column).cloned().unwrap_or_default();
        self.0.members().into_iter().map(|member| member.describe(name)).collect()
    }

    fn kernel(&self) -> &str {
        self.kde().kernel().kernel().name()
    }

    fn tolerance(&self) -> f64 {
        self.kde().tolerance()
    }

    fn widths<'py>(&self, py: Python<'py>) -> Vector<'py> {
        let numeric = self.0.textbook().numeric_columns().len();
        self.kde().bandwidth().per_axis()[..numeric].to_pyarray(py)
    }

    fn matrix<'py>(&self, py: Python<'py>) -> PyResult<Option<Matrix<'py>>> {
        self.kde().bandwidth().matrix().map(|matrix| from_matrix(py, matrix.clone())).transpose()
    }

    fn factors<'py>(&self, py: Python<'py>) -> Option<Vector<'py>> {
        self.kde().factors().map(|factors| factors[..self.0.textbook().rows()].to_pyarray(py))
    }

    fn supports(&self) -> Vec<Ends> {
        let ends = |(column, support): (usize, &Support)| match *support {
            Support::Unbounded | Support::Longitude(_) | Support::Latitude(_) => None,
            Support::Bounded { low, high } => Some((column, low, high, false)),
            Support::Periodic { start, end } => Some((column, start, end, true)),
        };
        let numeric = self.0.textbook().numeric_columns();
        numeric.into_iter().zip(self.kde().supports()).filter_map(ends).collect()
    }

    /// The columns of a longitude and a latitude, and whether those are on the Earth.
    fn place(&self) -> Option<(usize, usize, bool)> {
        let place = self.0.textbook().place()?;
        Some((place.longitude, place.latitude, place.sphere == Sphere::Earth))
    }

    /// At each latitude, the area of one square unit of angle.
    fn unit_areas<'py>(&self, latitudes: Numbers<'py>) -> PyResult<Vector<'py>> {
        let sphere =
            self.0.textbook().place().ok_or_else(|| value_error("there is no place"))?.sphere;
        let area = |latitude: &f64| sphere.arc().powi(2) * (latitude * sphere.radians()).cos();
        Ok(Vec::from_iter(latitudes.as_slice()?.iter().map(area)).into_pyarray(latitudes.py()))
    }

    fn regions(&self, masses: Numbers<'_>) -> PyResult<Vec<clustering::Polygons>> {
        let kde = self.0.plain().map_err(value_error)?.filter(|_| self.0.is_textbook());
        let kde = kde.ok_or_else(|| {
            value_error(
                "regions need the textbook estimate of two columns: fit with geographic=, or with \
                 this model's bandwidth_ as the bandwidth. For one column, use intervals_holding",
            )
        })?;
        let (py, masses) = (masses.py(), masses.as_slice()?);
        Ok(run(py, || Region::holding(kde, masses))?
            .into_iter()
            .map(clustering::polygons)
            .collect())
    }

    /// Each repair's column is its position in the whole table, not among the numeric ones.
    fn repairs(&self) -> Vec<Repair> {
        let numeric = self.0.textbook().numeric_columns();
        let in_table = |repair: &kde_core::Repair| {
            let column = match repair.column() {
                Some(at) => Some(*numeric.get(at)?),
                None => None,
            };
            Some((column, repair.description().into()))
        };
        self.kde().bandwidth().repairs().iter().filter_map(in_table).collect()
    }

    /// Each categorical column's smoothing.
    fn smoothings(&self) -> Vec<(usize, f64)> {
        let columns = self.0.textbook().columns().iter().enumerate();
        columns.filter_map(|(at, column)| Some((at, column.categorical()?.smoothing()))).collect()
    }

    fn effective_size(&self) -> f64 {
        self.0.textbook().effective_size()
    }

    fn density<'py>(&self, queries: &Matrix<'py>) -> PyResult<Vector<'py>> {
        at_each(queries, |points| self.0.density(points))
    }

    fn log_density<'py>(&self, queries: &Matrix<'py>) -> PyResult<Vector<'py>> {
        at_each(queries, |points| self.0.log_density(points))
    }

    fn log_density_reaches<'py>(
        &self,
        queries: &Matrix<'py>,
        log_level: f64,
    ) -> PyResult<Vector<'py, bool>> {
        at_each(queries, |points| self.0.log_density_reaches(points, log_level))
    }

    fn plan(&self, queries: Table<'_>) -> PyResult<String> {
        let points = points(&queries)?;
        Ok(run(queries.py(), || self.0.plan(points))?.to_string())
    }

    fn leave_one_out_log_density<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        Ok(run(py, || self.0.leave_one_out_log_density())?.into_pyarray(py))
    }

    /// The two ends of each axis of the default grid.
    fn default_limits(&self, py: Python<'_>, sizes: Vec<usize>) -> PyResult<Vec<(f64, f64)>> {
        let (grid, _) = run(py, || self.0.default_grid(&sizes))?;
        Ok(grid.axes().iter().map(|axis| (axis.start(), axis.end())).collect())
    }

    /// Each axis's nodes, and the values with the last axis varying fastest.
    fn density_on<'py>(
        &self,
        py: Python<'py>,
        axes: Vec<(f64, f64, usize)>,
    ) -> PyResult<(Vec<Vector<'py>>, Vector<'py>)> {
        let grid = Grid::new(axes).map_err(value_error)?;
        let values = run(py, || self.0.density_on(&grid))?.into_pyarray(py);
        Ok((from_axes(py, &grid), values))
    }

    fn sample<'py>(&self, py: Python<'py>, count: usize, seed: u64) -> PyResult<Matrix<'py>> {
        from_matrix(py, run(py, || self.0.sample(count, &mut seeded_rng(seed)))?)
    }

    fn cdf<'py>(&self, values: Numbers<'py>) -> PyResult<Vector<'py>> {
        self.of_each(&values, Mixture::cdf)
    }

    fn survival<'py>(&self, values: Numbers<'py>) -> PyResult<Vector<'py>> {
        self.of_each(&values, Mixture::survival)
    }

    fn quantiles<'py>(&self, probabilities: Numbers<'py>) -> PyResult<Vector<'py>> {
        self.of_each(&probabilities, Mixture::quantiles)
    }

    fn log_levels_holding<'py>(&self, probabilities: Numbers<'py>) -> PyResult<Vector<'py>> {
        self.of_each(&probabilities, Mixture::log_levels_holding)
    }

    fn intervals_holding(&self, py: Python<'_>, probability: f64) -> PyResult<Vec<(f64, f64)>> {
        run(py, || self.0.intervals_holding(probability))
    }

    fn probability(&self, py: Python<'_>, low: f64, high: f64) -> PyResult<f64> {
        run(py, || self.0.probability(low, high))
    }

    fn gradient<'py>(&self, queries: Table<'py>) -> PyResult<Matrix<'py>> {
        let (py, points) = (queries.py(), points(&queries)?);
        from_matrix(py, run(py, || self.0.gradient(points))?)
    }

    fn log_density_gradient<'py>(&self, queries: Table<'py>) -> PyResult<Matrix<'py>> {
        let (py, points) = (queries.py(), points(&queries)?);
        from_matrix(py, run(py, || self.0.log_density_gradient(points))?)
    }

    fn modes<'py>(&self, py: Python<'py>) -> PyResult<Modes<'py>> {
        self.tabulate(py, &run(py, || self.0.modes())?)
    }

    fn climb<'py>(&self, starts: Table<'py>) -> PyResult<Modes<'py>> {
        let (py, points) = (starts.py(), points(&starts)?);
        self.tabulate(py, &run(py, || self.0.climb(points))?)
    }

    fn marginal(&self, py: Python<'_>, columns: Vec<usize>) -> PyResult<Self> {
        run(py, || self.0.marginal(&columns)).map(Self)
    }

    fn conditional(&self, py: Python<'_>, given: Vec<(usize, f64)>) -> PyResult<Self> {
        run(py, || self.0.conditional(&given)).map(Self)
    }
}

impl Density {
    pub(crate) fn of(textbook: impl Into<TableKde>) -> Self {
        Self(textbook.into().into())
    }

    /// The textbook estimate of the numeric columns, which has the settings and the bandwidth.
    fn kde(&self) -> &Kde {
        self.0.textbook().numbers()
    }

    fn of_each<'py>(
        &self,
        values: &Numbers<'py>,
        function: fn(&Mixture, &[f64]) -> kde_core::Result<Vec<f64>>,
    ) -> PyResult<Vector<'py>> {
        let (py, values) = (values.py(), values.as_slice()?);
        Ok(run(py, || function(&self.0, values))?.into_pyarray(py))
    }

    fn tabulate<'py>(&self, py: Python<'py>, modes: &[Mode]) -> PyResult<Modes<'py>> {
        let places = modes.iter().flat_map(|mode| &mode.point).copied().collect();
        let each = |part: fn(&Mode) -> f64| Vec::from_iter(modes.iter().map(part)).into_pyarray(py);
        let places = from_rows(py, places, self.0.dimension())?;
        Ok((places, each(|mode| mode.density), each(|mode| mode.log_density)))
    }
}
