//! Where the search for every mode starts, and which ascents it can do without.
//!
//! One ascent starts in each small cube that holds a row. An ascent that is still far from a mode
//! is abandoned if another has reached a higher density in the same cube, since both are heading
//! for the same mode.

use kde_engine::{probes, select_rows};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ascent::{Ascent, ascend};
use super::cubes::Cubes;
use super::frame::Frame;
use super::log_density::{Iterate, LogDensity, length, peak_width};
use crate::Kde;

/// A sample of up to this many rows is searched with the finest cubes.
const FEW_ROWS: usize = 8192;

/// It also gets this many starts drawn from the estimate, for the modes that no row leads to.
const DRAWN_STARTS: usize = 1024;

/// With more than three columns, nearly every row has a cube to itself. So the terms of a large
/// mixture are limited to this many starts in all, which they share by weight.
const MOST_STARTS: usize = 1024;

/// A cube's diagonal, as a multiple of [`Iterate::scale`]. The first is for a small sample or one
/// column, the second for two columns, and the third for more. The sides are then at most 1/8, 1/2
/// and 1, so that one kernel's peak spans few cubes.
const DIAGONALS: [f64; 3] = [0.125, 0.7, 1.7];

pub(super) struct MultiStart<'a> {
    cubes: Cubes<'a>,
    /// One point after another.
    pub(super) starts: Vec<f64>,
}

impl<'a> MultiStart<'a> {
    pub(super) fn new(frame: &'a Frame) -> Self {
        let (terms, mut starts) = (frame.mixture.terms(), Vec::new());
        let rows = terms.iter().flat_map(|term| term.estimate.numbers().data().counted_rows());
        let (has_few_rows, dimension) = (rows.count() <= FEW_ROWS, frame.reference.dimension());
        let diagonal = DIAGONALS[if has_few_rows { 0 } else { dimension.min(DIAGONALS.len()) - 1 }];
        let side = diagonal / (dimension as f64).sqrt();
        for term in terms {
            let draws =
                if has_few_rows { term.log_weight.exp() * DRAWN_STARTS as f64 } else { 0.0 };
            let mut own = starts_of(term.estimate.numbers(), side, draws.ceil() as usize);
            if terms.len() > 1 && !has_few_rows && dimension > DIAGONALS.len() {
                let count = (term.log_weight.exp() * MOST_STARTS as f64).ceil() as usize;
                let kept = Vec::from_iter(probes(own.len() / dimension, count));
                own = select_rows(&own, dimension, &kept);
            }
            frame.convert(term, &mut own);
            starts.append(&mut own);
        }
        Self { cubes: Cubes::new(&frame.reference, side), starts }
    }

    /// The ends of the ascents that were worth finishing.
    pub(super) fn run(self, density: &LogDensity) -> Vec<Iterate> {
        let Self { mut cubes, starts } = self;
        let mut starts = density.evaluate(&starts);
        starts.retain(|iterate| iterate.value.is_finite());
        let side = cubes.side;
        // The highest log density seen in each cube, and by each ascent. An ascent is compared by
        // its best value, since numerical error can lower its current one, and two ascents might
        // then each be abandoned for the other.
        let mut records = FxHashMap::<u64, f64>::default();
        let mut bests = Vec::from_iter(starts.iter().map(|iterate| iterate.value));
        let mut leads = |index: usize, iterate: &Iterate| {
            bests[index] = bests[index].max(iterate.value);
            let record = records
                .entry(cubes.key(iterate.point.as_slice(), iterate.scale, 0))
                .or_insert(f64::MIN);
            *record = record.max(bests[index]);
            *record == bests[index]
        };
        starts.iter().enumerate().for_each(|(index, iterate)| _ = leads(index, iterate));
        let goes_on = |Ascent { index, iterate, step, .. }: &Ascent| {
            leads(*index, iterate) || length(step) < side.min(0.5) * iterate.scale / 2.0
        };
        ascend(density, starts, goes_on).into_iter().map(|(_, iterate)| iterate).collect()
    }
}

/// One start in each cube of this side that holds a row, or one of `count` points drawn from the
/// estimate.
fn starts_of(kde: &Kde, side: f64, count: usize) -> Vec<f64> {
    let (definition, mut cubes) = (kde.definition(), Cubes::new(kde, side));
    let (mut seen, mut starts) = (FxHashSet::default(), Vec::new());
    let mut offer = |point: &[f64], factor: f64| {
        if point.iter().all(|x| x.is_finite())
            && seen.insert(cubes.key(point, peak_width(kde) * factor, 0))
        {
            starts.extend_from_slice(point);
        }
    };
    for row in definition.sample.counted_rows() {
        offer(definition.sample.row(row), definition.factor(row));
    }
    let drawn = Pcg64::seed_from_u64(0).sample_iter::<Vec<f64>, _>(kde);
    drawn.take(count).for_each(|point| offer(&point, 1.0));
    starts
}
