//! The square-root law of Abramson (1982), which gives each row a bandwidth of its own:
//! `factor_i = sqrt(g / f(x_i))`, for a pilot estimate `f` with the geometric mean `g` over the
//! rows.

use kde_engine::Scale;

use crate::Result;
use crate::estimate::{Call, Definition, Geometry};

/// Above this many rows, Abramson's factors are rounded, so that rows share the fast engines.
const MOST_EXACT_ROWS: usize = 8192;

/// Rounded factors are powers of `2^(1/4)`: within 9% of the rule's, far inside the pilot's noise.
const STEPS_PER_OCTAVE: f64 = 4.0;

/// The factors for an estimate that has none yet.
pub(crate) fn abramson(fixed: &Definition) -> Result<Vec<f64>> {
    let sample = &fixed.sample;
    let pilot = Geometry::new(fixed.clone(), None)?.evaluate(Call::at(sample.values()), Scale::Log);
    let mean: f64 = sample.counted_rows().map(|row| sample.weight(row) * pilot[row]).sum();

    let widths = fixed.supports.iter().zip(fixed.bandwidth.per_axis());
    let room = widths
        .map(|(support, width)| support.widest_deviation(1) / (width * fixed.kernel.deviation()));
    // With equal weights, no factor can be further from 1 than `sqrt(n)`. A row of tiny weight
    // could be, so it is held to the same range.
    let extreme = sample.effective_size().sqrt().max(1.0);
    let largest = room.fold(extreme, f64::min).max(1.0);
    let is_rounded = sample.counted_rows().nth(MOST_EXACT_ROWS).is_some();

    let mut factors = vec![1.0; sample.len()];
    for row in sample.counted_rows() {
        let steps = 0.5 * (mean - pilot[row]) * std::f64::consts::LOG2_E * STEPS_PER_OCTAVE;
        let steps = if is_rounded { steps.round() } else { steps };
        factors[row] = (steps / STEPS_PER_OCTAVE).exp2().clamp(extreme.recip(), largest);
    }
    Ok(factors)
}
