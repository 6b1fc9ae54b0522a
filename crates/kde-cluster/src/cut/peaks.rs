//! The cuts that keep some peaks, and give each the points that climb to it.

use std::f64::consts::LN_2;

use super::Regions;
use super::noise::Noise;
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
    let mut kept = Noise::new(kde).significant(tree.peaks());
    kept.extend(main_islands(&survey, &tree));
    kept.sort_unstable();
    kept.dedup();
    Ok(finish(survey, tree, &kept))
}

/// The summits of the islands, the components above the level of noise, that hold more than half
/// as much weight as the heaviest. However few rows that is, they are as good a cluster as any.
fn main_islands(survey: &Survey, tree: &MergeTree) -> Vec<usize> {
    let level = noise_level(survey);
    let summits = tree.summits_at(level);
    let islands = tree.cut(&summits, level);
    let mut masses = vec![0.0; summits.len()];
    for (row, share) in survey.rows.iter().zip(survey.terrain.kde.shares()) {
        let basin = survey.lattice.highest_corner(row.position).and_then(|node| tree.basin(node));
        if let Some(island) = basin.and_then(|basin| islands.cluster(basin)) {
            masses[island] += share;
        }
    }
    // Exactly half is common, and must not turn on the rounding of the weights.
    let least = masses.iter().copied().fold(0.0, f64::max) * (0.5 + 1e-9);
    let heavy = summits.into_iter().zip(masses).filter(|&(_, mass)| mass >= least);
    heavy.map(|(summit, _)| summit).collect()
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

/// The rise in `sqrt(f)`, whose noise is the same at any height.
fn prominence(peak: &Peak) -> f64 {
    (peak.height / 2.0).exp() - (peak.saddle_height / 2.0).exp()
}

/// The peaks that are more than the estimate's error on a plateau, the most prominent first.
fn by_prominence(tree: &MergeTree) -> Vec<usize> {
    let peaks = tree.peaks();
    let mut ranked: Vec<usize> = (0..peaks.len())
        .filter(|&p| peaks[p].height - peaks[p].saddle_height > Terrain::RIPPLE)
        .collect();
    ranked.sort_by(|&a, &b| prominence(&peaks[b]).total_cmp(&prominence(&peaks[a])));
    ranked
}
