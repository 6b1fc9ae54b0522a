//! Linear binning of a long column, in one pass: each row's weight is divided between its two
//! nearest bins, so that its mean is kept.

use std::ops::Range;

use kde_engine::{between, to_index, vectorised};

use super::super::column::{BLOCK, Column};
use super::rescaling::Rescaling;
use crate::data::spread::{self, Entry};
use crate::data::ties::PointMasses;
use crate::parallel;

/// The variance that linear binning adds to a row, on average, in squared bins.
pub(super) const BINNING_VARIANCE: f64 = 1.0 / 6.0;

/// The narrowest bandwidth spans this many gaps between the rows of the pilot subsample. For a
/// normal column that is 1/160 of the deviation, a quarter of the best bandwidth for 1e8 rows.
const PILOT_GAPS: usize = 16;

/// Bins reach this far to each side of the middle row, and so stay in a core's cache.
const HALF_BINS: f64 = 32_768.0;

/// Rows are cut into at most `PIECES` pieces of at least `PIECE_ROWS`, each with bins of its own.
const PIECES: usize = 16;
const PIECE_ROWS: usize = 1 << 18;

/// The narrowest bandwidth that the bins need to serve, from the distinct values of `size` rows.
pub(super) fn resolution(pilot: &[Entry], size: f64) -> f64 {
    let span = |entries: &[Entry]| entries[PILOT_GAPS].0 - entries[0].0;
    let mut spans = Vec::from_iter(pilot.windows(PILOT_GAPS + 1).map(span));
    if spans.is_empty() {
        return 0.0;
    }
    let (middle, rows_a_value) = (spans.len() / 2, (size / pilot.len() as f64).max(1.0));
    *spans.select_nth_unstable_by(middle, f64::total_cmp).1 / rows_a_value
}

/// The whole column as sorted positions, with its point masses thinned. Rows within the range of
/// the sorted `pilot` subsample are divided between the two nearest whole positions. Rows further
/// out keep their exact positions.
pub(super) fn gather(
    column: &Column,
    scaling: &Rescaling,
    masses: &PointMasses,
    pilot: &[Entry],
) -> Vec<Entry> {
    let position = |at: usize| scaling.position(pilot[at].0);
    let middle = scaling.position(spread::value_at(pilot, 0.5));
    let first = position(0).max(middle - HALF_BINS).floor();
    let span = position(pilot.len() - 1).min(middle + HALF_BINS).floor() + 1.0 - first;

    let sample = column.sample;
    let spans = parallel::spans(sample.len(), sample.len().div_ceil(PIECES).max(PIECE_ROWS));
    let pieces = parallel::map(spans.len() > 1, spans, |rows| {
        // Bin `k` has the weight between positions `k - 1` and `k`, and the part of it that goes to
        // `k`.
        let (mut bins, mut outside) = (vec![[0.0; 2]; span as usize + 1], Vec::new());
        let (mut places, mut uppers) = ([0; BLOCK], [0.0; BLOCK]);
        column.in_blocks(rows, |values, weights| {
            if !masses.is_empty() {
                weights.iter_mut().zip(&*values).for_each(|(weight, &x)| *weight *= masses.kept(x));
            }
            let slots = (&mut places, &mut uppers);
            vectorised(
                #[inline(always)]
                || locate(scaling, first..first + span, values, weights, slots),
            );
            let located = places.iter().zip(&uppers);
            for ((&value, &weight), (&place, upper)) in values.iter().zip(&*weights).zip(located) {
                match bins.get_mut(place as usize) {
                    Some(bin) if place > 0 => *bin = [bin[0] + weight, bin[1] + upper],
                    _ if weight > 0.0 => outside.push((scaling.position(value), weight)),
                    _ => {}
                }
            }
        });
        (bins, outside)
    });

    let outside = spread::sorted(pieces.iter().flat_map(|(_, outside)| outside).copied().collect());
    let (below, above) = outside.split_at(outside.partition_point(|entry| entry.0 < first + 0.5));
    let total = |at: usize, part: usize| -> f64 {
        pieces.iter().filter_map(|(bins, _)| bins.get(at)).map(|bin| bin[part]).sum()
    };
    let bin = |at: usize| (first + at as f64, total(at, 1) + (total(at + 1, 0) - total(at + 1, 1)));
    let bins = (0..=span as usize).map(bin).filter(|entry: &Entry| entry.1 > 0.0);
    spread::normalised(below.iter().copied().chain(bins).chain(above.iter().copied()).collect())
}

/// Writes each row's bin, and the part of its weight that goes to that bin's upper end. Rows
/// outside `binned` get bin 0, or the one past the last.
#[inline(always)]
fn locate(
    scaling: &Rescaling,
    binned: Range<f64>,
    values: &[f64],
    weights: &[f64],
    (places, uppers): (&mut [u32; BLOCK], &mut [f64; BLOCK]),
) {
    let past_the_end = binned.end - binned.start + 0.5;
    let slots = places.iter_mut().zip(uppers);
    for ((&value, weight), (place, upper)) in values.iter().zip(weights).zip(slots) {
        let along = between(scaling.position(value) - binned.start, -1.0, past_the_end);
        *place = to_index(along + 0.5);
        *upper = weight * (along + 1.0 - f64::from(*place as i32));
    }
}
