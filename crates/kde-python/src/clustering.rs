//! The model behind `LevelSetClustering`.

use std::convert::Infallible;

use kde_cluster::{Contour, Cut, Outline};
use kde_core::columns::Coding;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::{Matrix, Numbers, Table, Vector, at_each, from_rows, points};
use crate::density::Density;
use crate::pickle::{self, Reduced};
use crate::run::{run, value_error};
use crate::settings;

/// A number of clusters, a level and a mass, of which one at most may be given.
type Cuts = (Option<usize>, Option<f64>, Option<f64>);

// These have the fields of the named tuples in `_clustering.py`.
type Cluster<'py> = (Vector<'py>, f64, f64, f64, f64, usize, f64);
type Peak<'py> = (Vector<'py>, f64, f64, Option<usize>, f64, i64);
type Border<'py> = (usize, f64, Matrix<'py>, Vec<Matrix<'py>>);

#[pyclass(frozen, module = "kde_rs._native")]
pub(crate) struct Clustering(kde_cluster::Clustering);

#[pymethods]
impl Clustering {
    #[staticmethod]
    fn fit(
        sample: Table<'_>,
        weights: Option<Numbers<'_>>,
        settings: &Bound<'_, PyAny>,
        cuts: Cuts,
    ) -> PyResult<Self> {
        let builder =
            kde_cluster::Clustering::builder().settings(settings::read(settings, weights)?);
        let (builder, points) = (builder.cut(cut(cuts)?), points(&sample)?);
        run(sample.py(), || builder.fit(points)).map(Self)
    }

    #[new]
    #[pyo3(signature = (record, checksum = None))]
    fn load(py: Python<'_>, record: &[u8], checksum: Option<u32>) -> PyResult<Self> {
        pickle::load(py, record, checksum).map(Self)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        pickle::reduce::<Self>(py, &self.0)
    }

    fn with_cut(&self, py: Python<'_>, cuts: Cuts) -> PyResult<Self> {
        let cut = cut(cuts)?;
        run(py, || self.0.with_cut(cut)).map(Self)
    }

    fn kde(&self) -> Density {
        Density::of(self.0.kde().clone())
    }

    /// The column that each of the estimate's coordinates comes from, unless they are principal
    /// components.
    fn coordinates(&self) -> Option<Vec<usize>> {
        let columns =
            || self.0.coding().map_or_else(|| (0..self.0.dimension()).collect(), Coding::columns);
        (!self.0.is_of_components()).then(columns)
    }

    fn labels<'py>(&self, py: Python<'py>) -> Vector<'py, i64> {
        Vec::from_iter(self.0.labels().iter().copied().map(label)).into_pyarray(py)
    }

    fn cluster_count(&self) -> usize {
        self.0.cluster_count()
    }

    fn level(&self) -> f64 {
        self.0.level()
    }

    fn log_level(&self) -> f64 {
        self.0.log_level()
    }

    fn predict<'py>(&self, queries: &Matrix<'py>) -> PyResult<Vector<'py, i64>> {
        at_each(queries, |points| {
            self.0.predict(points).map(|clusters| clusters.into_iter().map(label).collect())
        })
    }

    fn clusters<'py>(&self, py: Python<'py>) -> PyResult<Vec<Cluster<'py>>> {
        let clusters = run(py, || self.0.clusters())?.into_iter().map(|one| {
            let mode = one.mode.into_pyarray(py);
            (mode, one.density, one.prominence, one.mass, one.share, one.peak, one.p_value)
        });
        Ok(clusters.collect())
    }

    fn tree<'py>(&self, py: Python<'py>) -> PyResult<Vec<Peak<'py>>> {
        let peaks = run(py, || Ok::<_, Infallible>(self.0.tree()))?.into_iter().map(|peak| {
            let (mode, cluster) = (peak.mode.into_pyarray(py), label(peak.cluster));
            (mode, peak.log_density, peak.log_saddle_density, peak.parent, peak.share, cluster)
        });
        Ok(peaks.collect())
    }

    fn regions(&self, py: Python<'_>) -> PyResult<Vec<Polygons>> {
        Ok(run(py, || self.0.regions())?.into_iter().map(polygons).collect())
    }

    fn contours<'py>(&self, py: Python<'py>) -> PyResult<Vec<Border<'py>>> {
        run(py, || self.0.contours())?.into_iter().map(|contour| border(py, contour)).collect()
    }
}

fn cut(cuts: Cuts) -> PyResult<Cut> {
    match cuts {
        (None, None, None) => Ok(Cut::Auto),
        (Some(count), None, None) => Ok(Cut::Clusters(count)),
        (None, Some(level), None) => Ok(Cut::Level(level)),
        (None, None, Some(mass)) => Ok(Cut::Mass(mass)),
        _ => Err(value_error("give at most one of n_clusters, level and mass")),
    }
}

/// A region's level, area and polygons.
pub(crate) type Polygons = (f64, f64, Vec<Vec<Vec<[f64; 2]>>>);

pub(crate) fn polygons(region: kde_cluster::Region) -> Polygons {
    (region.level, region.area, region.polygons)
}

/// Noise is -1.
fn label(cluster: Option<usize>) -> i64 {
    cluster.map_or(-1, |cluster| cluster as i64)
}

fn border(py: Python<'_>, contour: Contour) -> PyResult<Border<'_>> {
    let ring = |vertices: Vec<[f64; 2]>| from_rows(py, vertices.into_flattened(), 2);
    let (exterior, holes) = match contour.outline {
        Outline::Interval { start, end } => (from_rows(py, vec![start, end], 1)?, Vec::new()),
        Outline::Polygon { exterior, holes } => {
            (ring(exterior)?, holes.into_iter().map(ring).collect::<PyResult<_>>()?)
        }
    };
    Ok((contour.cluster, contour.level, exterior, holes))
}
