//! Chooses how a Gaussian with supports is summed: image by image, in separable form, or as a
//! series. This file counts the work of each, and the engine's [`ImagePlan`] prices it. A wrong
//! choice costs time and never accuracy.

use kde_engine::{ImageJob, ImagePlan};

use super::Estimate;
use super::separable::AxisImages;
use super::series::Series;
use crate::{Engine, Error, Result};

/// The typical number of images is estimated from this many rows.
const COUNTED_ROWS: usize = 8;

/// The way that was chosen. The default sums each part at each of a point's images.
#[derive(Default)]
pub(super) struct Route {
    /// Whether to sum one column at a time instead.
    pub(super) is_separable: bool,
    /// The series, if its error bound can hold, and the plan that says for which calls it is
    /// cheapest. A forced series has no plan, and is always used.
    series: Option<(Series, Option<ImagePlan>)>,
}

impl Route {
    /// Also checks that the supports can be served. A forced engine is used wherever it can be.
    pub(super) fn new(estimate: &Estimate) -> Result<Self> {
        let whole = &estimate.definition;
        if !whole.has_images() {
            return Ok(Self::default());
        }
        let is_product = whole.is_product();
        let folded = whole.supports.iter().filter(|support| support.has_images()).count();
        let images =
            match estimate.parts.iter().try_for_each(|part| estimate.images(part).map(drop)) {
                // In one column, so many images mean a kernel thousands of times too wide.
                Err(Error::TooManyImages { .. }) if is_product && folded > 1 => None,
                Err(error) => return Err(error),
                Ok(()) => is_product.then(|| typical_images(estimate)).transpose()?,
            };
        let series = Series::new(whole);
        let unsuitable = |engine, needs| Err(Error::UnsuitableEngine { engine, needs });
        match estimate.forced {
            Some(engine @ Engine::Separable) if !is_product => {
                unsuitable(engine, "the Gaussian kernel")
            }
            Some(engine @ Engine::Series) if series.is_none() => {
                unsuitable(engine, "a wide Gaussian, and two bounds or a period on every column")
            }
            Some(Engine::Separable) => Ok(Self { is_separable: true, series: None }),
            Some(Engine::Series) => {
                Ok(Self { is_separable: true, series: series.map(|it| (it, None)) })
            }
            forced if !is_product || (forced.is_some() && images.is_some()) => Ok(Self::default()),
            _ => {
                let row = whole.sample.row(whole.sample.counted_rows().next().unwrap_or(0));
                let columns = AxisImages::all(whole).into_iter().zip(row);
                let plan = ImagePlan::new(ImageJob {
                    rows: whole.sample.counted_rows().count(),
                    dimension: estimate.dimension(),
                    parts: estimate.parts.len(),
                    images,
                    coordinate_images: columns.map(|(column, &x)| column.images(x).len()).sum(),
                    series: series.as_ref().map(Series::size),
                });
                let series = series.map(|series| (series, Some(plan)));
                Ok(Self { is_separable: plan.is_separable, series })
            }
        }
    }

    /// The series, if it serves a call of this many queries.
    pub(super) fn series(&self, queries: usize) -> Option<&Series> {
        let (series, plan) = self.series.as_ref()?;
        plan.is_none_or(|plan| plan.prefers_series(queries)).then_some(series)
    }

    /// The algorithm that replaces the sum over images for a call of this many queries, if any
    /// does.
    pub(super) fn engine(&self, queries: usize) -> Option<Engine> {
        let separable = self.is_separable.then_some(Engine::Separable);
        self.series(queries).map(|_| Engine::Series).or(separable)
    }
}

/// The mean number of images that matter to the density at a row, the row itself included.
fn typical_images(estimate: &Estimate) -> Result<f64> {
    let (whole, mut listed) = (&estimate.definition, Vec::new());
    let images = estimate.images(&estimate.parts[estimate.main_part()])?;
    let rows = Vec::from_iter(whole.sample.probes(COUNTED_ROWS));
    // A row's density is at least its own term.
    let log_negligible = (whole.tolerance / whole.sample.counted_rows().count() as f64).ln();
    for &row in &rows {
        images.list(whole.sample.row(row), log_negligible, &mut listed, drop);
    }
    Ok(1.0 + listed.len() as f64 / (rows.len() * estimate.dimension()) as f64)
}
