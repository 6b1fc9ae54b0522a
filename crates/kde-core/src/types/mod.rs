//! The values that users pass in and get back. Nothing here looks at a sample.

mod adaptive;
mod bandwidth;
mod error;
mod grid;
mod place;
mod points;
mod weights;

pub use adaptive::Adaptive;
pub(crate) use bandwidth::MATRIX_RANGE;
pub use bandwidth::{Bandwidth, FittedBandwidth, Repair, Rule, Shape};
pub use error::{Error, Result};
pub use grid::Grid;
pub use kde_engine::Sphere;
/// A column's bounds or period, or its part in a [`Place`].
///
/// A support needs a scalar or per-axis bandwidth. Two bounds or a period give each point
/// infinitely many images, and so need tails that fall quickly: the Gaussian, a compact kernel or,
/// in one dimension, the exponential.
///
/// The number of images is the product of their numbers along each column. The Gaussian takes any
/// number of columns: where the images are many, it is summed one column at a time, or as a Fourier
/// series. Other kernels take about 10 columns with two bounds or a period, or 17 with one bound.
///
/// ```
/// use kde_core::{Kde, Support};
///
/// let waits = Kde::builder().bandwidth(0.3).support(0, 0.0..).fit(&[0.1, 0.4, 1.5])?;
/// assert!((waits.density_at(&[0.0])? - 1.203_099).abs() < 1e-5);
/// assert_eq!(waits.density_at(&[-0.01])?, 0.0);
///
/// let degrees = Support::Periodic { start: 0.0, end: 360.0 };
/// let winds = Kde::builder().bandwidth(5.0).support(0, degrees).fit(&[350.0, 355.0, 358.0])?;
/// assert!((winds.density_at(&[2.0])? - 0.030_787).abs() < 1e-6);
/// # Ok::<(), kde_core::Error>(())
/// ```
///
/// # Definition
///
#[doc(inline)]
pub use kde_engine::Support;
pub use place::Place;
pub use points::Points;
pub(crate) use points::wrapped;
pub use weights::Weights;

/// The tolerances that may be asked for. Below this range, floating-point rounding would use up the
/// whole tolerance.
pub(crate) const TOLERANCES: std::ops::RangeInclusive<f64> = 1e-12..=0.1;

/// The relative error allowed unless a setting says otherwise.
pub(crate) const DEFAULT_TOLERANCE: f64 = 1e-6;
