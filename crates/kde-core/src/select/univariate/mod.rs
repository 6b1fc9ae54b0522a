//! Selectors for one column, which work on a histogram of the distances between its rows.
//!
//! They choose the bandwidth of a Gaussian kernel, in the coordinates of a [`Rescaling`].
//! [`Univariate::new`] prepares a column: it thins any point masses, bins a long column, and allows
//! for rounding. [`choose`] runs a selector on it, and converts the result to the model's kernel
//! and the data's units.

mod automatic;
mod bins;
mod heaping;
mod least_squares;
mod pairs;
mod rescaling;
mod sheather_jones;

use super::column::Column;
use super::{AT_LIMIT, Selection, conversion, map_columns};
use crate::data::spread;
use crate::data::subsample::{PILOT_ROWS, Subsample};
use crate::data::ties::Ties;
use crate::{Repair, Result, UnitKernel};
use pairs::{NODES_PER_WIDTH, PairSums};
use rescaling::Rescaling;

/// The limits of a search, as multiples of the robust scale. The upper one leaves room for a sample
/// of two rows, whose best bandwidth is 3.4.
const NARROWEST: f64 = 1e-8;
const WIDEST: f64 = 8.0;

/// If two rows differ with less than this probability, nearly all the weight is on one value and
/// there are no distances to measure.
const LEAST_PAIRS: f64 = 1e-6;

/// A column, ready for its selectors.
pub(super) struct Univariate {
    pairs: PairSums,
    /// The factor that converts a width to the data's units, and to the size of any larger sample
    /// that these rows stand for.
    unit: f64,
    /// The effective number of rows, with copies counted once. The pairs of a row with itself have
    /// a total weight of `1 / size`.
    size: f64,
    /// The robust scale, `min(sd, IQR / 1.349)`.
    spread: f64,
    /// See [`automatic::occupied_length`].
    occupied: f64,
    /// The limits of the search.
    narrowest: f64,
    widest: f64,
    /// The step that the values are rounded to or pile up at, or 0, in the data's units.
    step: f64,
    /// Whether the step comes from [`heaping`], and smoothing over it removes most of the noise.
    is_heaped: bool,
    repairs: Vec<Repair>,
}

/// Runs a selector on each column. `None` if one has too few distinct rows.
pub(super) fn choose(
    selector: fn(&mut Univariate) -> f64,
    columns: &[Column],
    kernel: &UnitKernel,
) -> Result<Option<Selection>> {
    let (sample, dimension) = (columns[0].sample, columns.len());
    let (pilot, size) = (sample.subsample(PILOT_ROWS), sample.effective_size());
    let reference = |dimension| conversion::normal_reference(dimension, sample.whole_size());
    let factor = conversion::canonical(&conversion::in_subspace(kernel, dimension)?)
        * (reference(dimension) / reference(1));
    let found = map_columns(columns, |column| {
        let mut data = Univariate::new(column, &pilot, size)?;
        let width = selector(&mut data) * data.unit;
        // The minimum for rounded values depends on the model's own kernel and dimension, so a
        // width that is at it is reported as 0, and raised later.
        let is_at_minimum = width < AT_LIMIT * conversion::min_gaussian(data.step);
        // Such a width does not depend on how repeated rows were counted.
        data.repairs.retain(|&repair| !is_at_minimum || repair != Repair::RepeatedRows);
        Some((if is_at_minimum { 0.0 } else { width * factor }, data.step, data.repairs))
    });
    let mut choice = Selection::default();
    for found in found {
        let Some((width, step, repairs)) = found else { return Ok(None) };
        choice.widths.push(width);
        choice.steps.push(step);
        choice.repairs.extend(repairs);
    }
    Ok(Some(choice))
}

/// The step that a column piles up at, if that is coarser than the one it is rounded to.
pub(super) fn heap_step(column: &Column) -> Option<f64> {
    let (pilot, size) = (column.sample.subsample(PILOT_ROWS), column.sample.effective_size());
    Univariate::new(column, &pilot, size).filter(|data| data.is_heaped).map(|data| data.step)
}

impl Univariate {
    fn new(column: &Column, pilot: &Subsample, whole_size: f64) -> Option<Self> {
        let mut ties = Ties::new(&column.sorted(pilot));
        let masses = ties.thin_masses();
        let (entries, rounding, pilot_size) =
            (ties.entries(), ties.rounding(), ties.effective_size());
        if 1.0 - entries.iter().map(|entry| entry.1 * entry.1).sum::<f64>() < LEAST_PAIRS {
            return None;
        }
        let spread = spread::robust(&entries, pilot_size, rounding.step);
        let minimum = conversion::min_gaussian(rounding.step).max(NARROWEST * spread);

        // Where few rows carry the weight, the pilot subsample has them all.
        let is_binned = !pilot.is_whole && whole_size > (PILOT_ROWS / 4) as f64;
        let narrowest =
            if is_binned { minimum.max(bins::resolution(&entries, pilot_size)) } else { minimum };
        let unit = if is_binned { narrowest / NODES_PER_WIDTH } else { spread };
        let scaling = Rescaling::new(column.support, &entries, spread, unit);
        let occupied = automatic::occupied_length(&entries) / scaling.unit;
        let (size, entries, blur) = if is_binned {
            let size = whole_size * pilot_size / pilot.effective_size();
            (size, bins::gather(column, &scaling, &masses, &entries), bins::BINNING_VARIANCE)
        } else {
            let positions = entries.iter().map(|&(x, weight)| (scaling.position(x), weight));
            (pilot_size, positions.collect(), 0.0)
        };

        let spread = spread::robust(&entries, size, rounding.step / scaling.unit);
        let narrowest = narrowest / scaling.unit;
        let widest = (WIDEST * spread).max(narrowest).min(scaling.support.widest_deviation(1));
        let repair = (!masses.is_empty()).then_some(Repair::Heaped { column: column.index });
        let mut data = Self {
            pairs: PairSums::new(entries, blur, scaling.support),
            unit: scaling.unit,
            size,
            spread,
            occupied,
            narrowest: narrowest.min(widest),
            widest,
            step: rounding.step,
            is_heaped: false,
            repairs: Vec::from_iter(repair),
        };
        data.allow_for_ties(rounding, column.sample.size_ratio);
        Some(data)
    }
}
