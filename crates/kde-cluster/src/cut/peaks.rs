//! The cuts that keep some peaks, and give each the points that climb to it.

use std::f64::consts::LN_2;

use super::Regions;
use super::noise::{Noise, critical_score};
use super::regions::Strays;
use super::survey::Survey;
use crate::grid::{self, Terrain};
use crate::tree::{MergeTree, Peak};
use crate::{Error, Kde, Result};

/// The level of noise lies this far below the peak of a lone row: two deviations out, for a
/// Gaussian. The density there is within sampling noise of 0.
const NOISE_DEPTH: f64 = 2.0;

/// A row has company if the density at it is this many times its own part. The grid grows from
/// those that do, so the lone rows in a heavy tail cost no nodes.
const COMPANY: f64 = 1.5;

/// Keeps the peaks that stand out from sampling noise.
pub(super) fn significant(kde: &Kde, row_heights: &[f64]) -> Result<Regions> {
    let mut survey = Survey::new(kde, row_heights, grid::fine_step(kde.kernel()))?;
    let least = least_seed(&survey);
    let tree = grow(&mut survey, least)?;
    let (peaks, noise) = (tree.peaks(), Noise::new(kde));

    // Only a peak that is high enough to pass counts as a chance for noise to do so.
    let could_pass = |peak: &&Peak| {
        let alone = Peak { height: peak.height, saddle_height: f64::NEG_INFINITY };
        is_distinct(peak) && noise.score(&alone) >= critical_score(1)
    };
    let critical = critical_score(peaks.iter().skip(1).filter(could_pass).count());
    // However few rows it has, an island is no noise if no peak is twice as high.
    let is_main_island =
        |peak: &Peak| peak.saddle_height.is_infinite() && peak.height > peaks[0].height - LN_2;
    let is_kept = |peak: &Peak| is_main_island(peak) || noise.score(peak) >= critical;
    let kept: Vec<usize> = (0..peaks.len()).filter(|&peak| is_kept(&peaks[peak])).collect();
    Ok(finish(survey, tree, &kept))
}

/// Keeps the `wanted` peaks of greatest [`prominence`].
pub(super) fn most_prominent(kde: &Kde, row_heights: &[f64], wanted: usize) -> Result<Regions> {
    let mut survey = Survey::new(kde, row_heights, grid::fine_step(kde.kernel()))?;
    let least = least_seed(&survey);
    let mut tree = grow(&mut survey, least)?;
    let mut ranked = by_prominence(&tree);

    // The lone rows matter only if the highest peak that they could make might be kept.
    let height = least + grid::search_depth(kde.kernel());
    let unseen = prominence(&Peak { height, saddle_height: f64::NEG_INFINITY });
    if ranked.get(wanted - 1).is_none_or(|&last| prominence(&tree.peaks()[last]) < unseen) {
        let least = noise_level(&survey);
        tree = grow(&mut survey, least)?;
        ranked = by_prominence(&tree);
    }
    let kept = ranked.get(..wanted).ok_or(Error::TooFewPeaks { wanted, found: ranked.len() })?;
    Ok(finish(survey, tree, kept))
}

/// The height of one row of average weight, alone.
fn lone_height(survey: &Survey) -> f64 {
    -survey.terrain.kde.effective_size().ln()
}

fn noise_level(survey: &Survey) -> f64 {
    lone_height(survey) - NOISE_DEPTH
}

/// The height of a row with company, or half that of the highest row if that is less.
fn least_seed(survey: &Survey) -> f64 {
    let highest = survey.rows.iter().map(|row| row.height).fold(f64::NEG_INFINITY, f64::max);
    (lone_height(survey) + COMPANY.ln()).min(highest - LN_2)
}

/// The tree of all that is joined, above the level of noise, to a row at or above `least`.
fn grow(survey: &mut Survey, least: f64) -> Result<MergeTree> {
    let level = noise_level(survey);
    survey.flood(least, |_, height| height >= level)?;
    Ok(survey.tree(level))
}

fn finish(survey: Survey, tree: MergeTree, kept: &[usize]) -> Regions {
    let level = noise_level(&survey);
    survey.into_regions(tree, kept, level, Strays::AreNoise)
}

/// Whether a peak is more than the estimate's error on a plateau.
fn is_distinct(peak: &Peak) -> bool {
    peak.height - peak.saddle_height > Terrain::RIPPLE
}

/// The rise in `sqrt(f)`, whose noise is the same at any height.
fn prominence(peak: &Peak) -> f64 {
    (peak.height / 2.0).exp() - (peak.saddle_height / 2.0).exp()
}

fn by_prominence(tree: &MergeTree) -> Vec<usize> {
    let peaks = tree.peaks();
    let mut ranked: Vec<usize> = (0..peaks.len()).filter(|&p| is_distinct(&peaks[p])).collect();
    ranked.sort_by(|&a, &b| prominence(&peaks[b]).total_cmp(&prominence(&peaks[a])));
    ranked
}
