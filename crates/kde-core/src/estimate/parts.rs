//! Splits a sample with per-row bandwidths into parts, each of which is one kernel sum for the
//! engine.

use std::sync::Arc;

use kde_engine::{KernelSum, Model, STEPS_PER_OCTAVE, Sources, lattice_takes_unequal_bandwidths};
use rustc_hash::FxHashMap;

use super::Definition;
use crate::{Engine, Result};

/// Each part costs a pass over the queries. This many rows with one factor repay that.
const LARGE_GROUP: usize = 1024;

/// Every factor gets its own part if there are at most `FEW_FACTORS` of them, with at least
/// `FEW_ROWS` rows each on average.
const FEW_FACTORS: usize = 128;
const FEW_ROWS: usize = 16;

/// The log weights within one part span at most this, so that their ratios stay within the range of
/// `f64` and the fast algorithms can take them.
const LOG_WEIGHT_SPAN: f64 = 600.0;

/// On a grid, the parts' backgrounds add up to this fraction of the whole estimate's background.
/// That leaves room for the backgrounds of the images.
const GRID_BACKGROUND_BUDGET: f64 = 1.0 / 8.0;

/// Rows of similar bandwidth. The whole density is the sum over parts of `exp(log_mass)` times
/// theirs.
pub(crate) struct Part {
    pub(crate) sum: KernelSum,
    pub(crate) log_mass: f64,
}

/// Where a row of the sample went.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(super) part: u32,
    pub(super) row: u32,
}

impl Part {
    pub(crate) fn model(&self) -> &Model {
        self.sum.model()
    }

    /// The log density that a sum of 1 from this part's engine stands for.
    pub(crate) fn log_unit(&self) -> f64 {
        self.log_mass + self.model().log_peak
    }

    /// A lower bound, in bandwidths, on the distance from a point with this coordinate to any of
    /// the rows.
    #[inline]
    pub(super) fn gap(&self, column: usize, x: f64) -> f64 {
        /// Just under 2, for the rounding. Halves are subtracted, since they cannot overflow.
        const DOUBLE: f64 = 2.0 - 1e-9;
        let (low, high) = self.model().sources.range(column);
        let half = (0.5 * low - 0.5 * x).max(0.5 * x - 0.5 * high).max(0.0);
        (half / self.model().metric.per_axis()[column] * DOUBLE).min(f64::MAX)
    }
}

/// The parts, from narrow to wide, and each row's slot in them. A row of weight 0 has none, and
/// there are no slots where the one part is the whole sample.
pub(super) fn split(
    whole: &Definition,
    tolerance: f64,
    grid_background: f64,
    forced: Option<Engine>,
) -> Result<(Vec<Part>, Vec<Option<Slot>>)> {
    let Some(factors) = &whole.factors else {
        let Definition { sample, kernel, bandwidth, .. } = whole.clone();
        let mut model =
            Model::new(Arc::clone(&sample.sources), kernel, bandwidth.metric, tolerance);
        model.grid_background =
            grid_background * if whole.has_images() { GRID_BACKGROUND_BUDGET } else { 1.0 };
        let sum = KernelSum::new(model, forced)?;
        return Ok((vec![Part { sum, log_mass: 0.0 }], Vec::new()));
    };
    let groups = groups(whole, factors, tolerance);
    let mut slots = vec![None; factors.len()];
    let mut parts = Vec::with_capacity(groups.len());
    for (part, rows) in (0..).zip(&groups) {
        (0..).zip(rows).for_each(|(row, &at)| slots[at] = Some(Slot { part, row }));
        let (mut model, log_mass) = model_of(whole, rows, tolerance)?;
        model.grid_background = grid_background * GRID_BACKGROUND_BUDGET / groups.len() as f64;
        parts.push(Part { sum: KernelSum::new(model, forced)?, log_mass });
    }
    Ok((parts, slots))
}

/// Groups the rows. Those that share a frequent factor go together. So do large groups whose
/// factors are close enough to share the engine's lattice. The rest are grouped by the octave of
/// their factor. A group is split again if the heights of its kernels span more than
/// [`LOG_WEIGHT_SPAN`].
fn groups(whole: &Definition, factors: &[f64], tolerance: f64) -> Vec<Vec<usize>> {
    let rows = whole.sample.counted_rows();
    let mut counts = FxHashMap::<u64, usize>::default();
    rows.clone().for_each(|row| *counts.entry(factors[row].to_bits()).or_default() += 1);
    let are_few = counts.len() <= FEW_FACTORS.min(rows.clone().count() / FEW_ROWS);

    counts.retain(|_, count| are_few || *count >= LARGE_GROUP);
    counts.shrink_to_fit();
    let is_common = |row: usize| counts.contains_key(&factors[row].to_bits());
    let step = |row: usize| (factors[row].log2() * STEPS_PER_OCTAVE).floor() as i64;
    let mut close = FxHashMap::<i64, usize>::default();
    if lattice_takes_unequal_bandwidths(&whole.kernel, tolerance) {
        let uncommon = rows.clone().filter(|&row| !is_common(row));
        uncommon.for_each(|row| *close.entry(step(row)).or_default() += 1);
    }
    close.retain(|_, count| *count >= LARGE_GROUP);

    let (sample, dimension) = (&whole.sample, whole.sample.dimension() as f64);
    let mut groups = FxHashMap::<_, Vec<usize>>::default();
    for row in rows {
        let bits = factors[row].to_bits();
        let common = is_common(row).then_some(bits);
        let close_step =
            common.is_none().then(|| step(row)).filter(|step| close.contains_key(step));
        let octave = bits >> (f64::MANTISSA_DIGITS - 1);
        // Weights that underflow go together, or a conditional could have a part for each row.
        let log_weight = sample.log_weight(row).max(-2.0 * LOG_WEIGHT_SPAN);
        let log_height = log_weight - dimension * factors[row].ln();
        let tier = (log_height / LOG_WEIGHT_SPAN).round() as i64;
        groups.entry((octave, common, close_step, tier)).or_default().push(row);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_unstable_by_key(|(key, _)| *key);
    groups.into_iter().map(|(_, rows)| rows).collect()
}

/// The engine's model for these rows, and its log mass. It has the widest of their bandwidths. A
/// narrower kernel has a higher peak, and that ratio goes into its row's weight.
fn model_of(whole: &Definition, rows: &[usize], tolerance: f64) -> Result<(Model, f64)> {
    let (sample, dimension) = (&whole.sample, whole.sample.dimension());
    let widest = rows.iter().map(|&row| whole.factor(row)).fold(0.0, f64::max);
    let narrowing = |row: usize| widest / whole.factor(row);
    let is_even = rows.iter().all(|&row| narrowing(row) == 1.0);

    let log_weight = |&row: &usize| sample.log_weight(row) + dimension as f64 * narrowing(row).ln();
    let (log_weights, log_largest) = if is_even && sample.given_weights().is_none() {
        (None, log_weight(&rows[0]))
    } else {
        let logs = Vec::from_iter(rows.iter().map(log_weight));
        let largest = logs.iter().copied().fold(f64::MIN, f64::max);
        (Some(Arc::from_iter(logs.iter().map(|log| log - largest))), largest)
    };
    let values = sample.select(rows);
    let part = Arc::new(match log_weights {
        Some(logs) => Sources::with_log_weights(&values, dimension, logs)?,
        None => Sources::new(&values, dimension, None)?,
    });
    let log_mass = log_largest + part.log_total_weight();

    let mut model =
        Model::new(part, whole.kernel.clone(), whole.bandwidth.metric.times(widest)?, tolerance);
    // Rounded down, so that a row at exactly the edge of a compact kernel stays inside.
    let squared = |&row: &usize| (narrowing(row).powi(2) * (1.0 - 2.0 * f64::EPSILON)).max(1.0);
    model.narrowing = (!is_even).then(|| rows.iter().map(squared).collect());
    Ok((model, log_mass))
}
