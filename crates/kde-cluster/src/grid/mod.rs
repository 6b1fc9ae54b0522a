//! The density as a landscape, and the sparse grid that surveys it.
//!
//! Nothing here has the data's units. A *position* counts grid steps, along axes on which the
//! kernel is round, and a *height* is `ln(f / k_s(0))`, which is at most 0.

mod frame;
mod lattice;
mod resolution;
mod summits;
mod terrain;

pub(crate) use lattice::{Lattice, Offset};
pub(crate) use resolution::{fine_step, search_depth, step_at};
pub(crate) use summits::capture_small_components;
pub(crate) use terrain::Terrain;

use crate::{Kde, Points, Result};

/// Nodes are at whole numbers. Axes past the sample's dimension hold 0.
pub(crate) type Position = kde_core::nalgebra::Vector3<f64>;

/// A position whose height is known.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub(crate) position: Position,
    pub(crate) height: f64,
}

pub(crate) fn heights(kde: &Kde, points: Points) -> Result<Vec<f64>> {
    let mut heights = kde.log_density(points)?;
    heights.iter_mut().for_each(|height| *height -= kde.log_kernel_peak());
    Ok(heights)
}
