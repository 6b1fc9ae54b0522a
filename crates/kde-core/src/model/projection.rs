//! The estimate of some of a model's columns.

use kde_engine::Metric;

use crate::estimate::direct;
use crate::{Bandwidth, Engine, FittedBandwidth, Kde, Kernel, Points, Result};

/// Up to this many queries, summing every row takes less time than building an index.
const FEW_QUERIES: usize = 256;

/// Up to this many, it takes less than copying the rows into a model of their own.
const DIRECT_QUERIES: usize = 8;

impl Kde {
    /// The estimate of these columns. There must be at least one, and all must exist. `queries` is
    /// about how many points it will be asked for, which affects only its speed.
    ///
    /// It keeps the rows, weights, factors, supports and tolerance. Under the Gaussian and Cauchy
    /// kernels it is the marginal. Any other kernel keeps its shape, and its standard deviation
    /// along each column.
    pub fn projection(&self, columns: &[usize], queries: usize) -> Result<Self> {
        if columns.iter().copied().eq(0..self.dimension()) {
            return Ok(self.clone());
        }
        let mut builder = self.to_builder().bandwidth(self.projected_bandwidth(columns)?);
        builder.settings.supports =
            columns.iter().map(|&at| self.supports()[at]).enumerate().collect();
        if queries <= FEW_QUERIES && !self.definition().has_images() {
            builder = builder.engine(Engine::Tile);
        }
        let rows = self.data().values().chunks(self.dimension());
        let mut values = Vec::with_capacity(self.data().len() * columns.len());
        rows.for_each(|row| values.extend(columns.iter().map(|&column| row[column])));
        builder.fit(Points::whole_rows(&values, columns.len()))
    }

    /// The log density of the [projection](Self::projection) at a few points, if it can be had
    /// without fitting that.
    pub(crate) fn projected_log_density(
        &self,
        columns: &[usize],
        points: &[f64],
    ) -> Option<Vec<f64>> {
        if columns.is_empty() || points.len() > DIRECT_QUERIES * columns.len() {
            return None;
        }
        let metric = match self.projected_bandwidth(columns).ok()? {
            Bandwidth::Matrix(matrix) => Metric::full(&matrix).ok()?,
            Bandwidth::PerAxis(widths) => Metric::diagonal(widths).ok()?,
            _ => return None,
        };
        let kernel = self.kernel().kernel().in_dimension(columns.len()).ok()?;
        let at = |point| direct::log_density(self.definition(), columns, (&kernel, &metric), point);
        points.chunks(columns.len()).map(at).collect()
    }

    fn projected_bandwidth(&self, columns: &[usize]) -> Result<Bandwidth> {
        let widening = match self.kernel().kernel() {
            Kernel::Gaussian | Kernel::Cauchy => 1.0,
            other => self.kernel().deviation() / other.in_dimension(columns.len())?.deviation(),
        };
        Ok(selected(self.bandwidth(), columns, widening))
    }
}

/// The part of a bandwidth for these columns, times a factor.
pub(crate) fn selected(bandwidth: &FittedBandwidth, columns: &[usize], factor: f64) -> Bandwidth {
    match bandwidth.matrix() {
        Some(matrix) => {
            (matrix.select_rows(columns).select_columns(columns) * factor * factor).into()
        }
        None => Vec::from_iter(columns.iter().map(|&at| bandwidth.per_axis()[at] * factor)).into(),
    }
}
