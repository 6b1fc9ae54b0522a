//! The components of `{f >= level}`.

use super::Regions;
use super::survey::Survey;
use crate::{Kde, Result, grid};

/// The rounding of a height, so that a plateau at exactly the level is inside. Logs of `f64` values
/// reach 745, whose ulp is 1e-13.
const ROUNDING: f64 = 5e-13;

pub(super) fn at_density(kde: &Kde, row_heights: &[f64], density: f64) -> Result<Regions> {
    let level = density.ln() - kde.log_kernel_peak() - ROUNDING;
    let mut survey = Survey::new(kde, row_heights, grid::step_at(kde, level))?;
    survey.cover(level)?;
    survey.components(level)
}
