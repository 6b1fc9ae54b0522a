//! The migration of `clustering/1`. Such a record holds no tree and no labels, so both are found
//! again on loading, by the rules of the release that wrote it.

use kde_core::data::Subsample;
use kde_core::rand::RngExt;
use kde_core::seeded_rng;

use crate::graph::Rules;
use crate::hierarchy::{Hierarchy, Need};
use crate::noise::{self, Prominence};
use crate::regions::Regions;
use crate::significance::{heavy_components, noise_bound};
use crate::tree::Branch;
use crate::{Clustering, Cut, Kde, Result, rows};

pub(super) fn restore(
    density: Kde,
    found: Option<usize>,
    cut: Cut,
    log_level: Option<f64>,
) -> Result<Clustering> {
    // A vertex is its own first neighbour, so no ascent is added.
    let rules = Rules { draw, remote_rows: 2048, ascent_neighbours: 1, ascent_pairs: 0 };
    let need = Need::of(&density, log_level);
    let hierarchy = Hierarchy::new(density, need, rules)?;
    let kept = match (cut, found) {
        (Cut::Auto, Some(count)) => with_count(&hierarchy, count),
        (Cut::Auto, None) => tested(&hierarchy)?,
        _ => return Clustering::on(hierarchy.into(), found, cut, log_level),
    };
    let regions = Regions::around(&hierarchy, &kept)?.into();
    Ok(Clustering { hierarchy: hierarchy.into(), found, cut, log_level, regions, input: None })
}

/// The peaks to keep where a search has counted the clusters: that many of the most prominent, and
/// any other that is far beyond noise.
fn with_count(hierarchy: &Hierarchy, count: usize) -> Vec<usize> {
    /// `ln 4`. A peak that is four times as dense as its saddle is well separated, and needs a
    /// lower score.
    const APART: f64 = 2.0 * std::f64::consts::LN_2;
    /// The least prominences: 5 and 8 times the greatest standard deviation of the noise.
    const LEAST_APART: f64 = 2.5;
    const LEAST: f64 = 4.0;

    let prominence = Prominence::new(&hierarchy.kde);
    // Copies of an isolated row can give it any score, so with repeated rows only the count is
    // used.
    let is_repeated = rows::are_repeated(&hierarchy.kde);
    let is_clear = |peak: &Branch| {
        let least = if peak.height - peak.saddle_height >= APART {
            LEAST_APART
        } else {
            LEAST.max(2.0 * hierarchy.mesh_error)
        };
        !is_repeated && prominence.of(peak) >= least
    };
    let ranked = prominence.ranked(&hierarchy.tree).into_iter().enumerate();
    ranked
        .filter(|&(rank, peak)| rank < count || is_clear(&hierarchy.tree.peaks()[peak]))
        .map(|(_, peak)| peak)
        .collect()
}

/// The peaks to keep where no search has run: the highest, those that pass a significance test, and
/// those of the heavy components.
///
/// The test is a step-up procedure, like Hochberg's (1988), since only the peaks that are noise
/// give chances of a false positive. The best `j` of `m` peaks pass if the last of them exceeds the
/// critical score for `m - j + 1` peaks.
fn tested(hierarchy: &Hierarchy) -> Result<Vec<usize>> {
    let (peaks, prominence) = (hierarchy.tree.peaks(), Prominence::new(&hierarchy.kde));
    let deviation = noise::deviation(&hierarchy.kde, draw)?;
    let could_pass = |peak: usize| {
        prominence.count(peaks[peak].height) >= 1.0 + (noise_bound(1.0) * deviation).powi(2)
    };
    let mut kept = prominence.ranked(&hierarchy.tree);
    kept.retain(|&peak| peak == 0 || could_pass(peak));
    let passes = |&j: &usize| {
        prominence.of(&peaks[kept[j]])
            >= (noise_bound((kept.len() - j) as f64) * deviation).max(hierarchy.mesh_error)
    };
    kept.truncate(1 + (1..kept.len()).rev().find(passes).unwrap_or(0));
    kept.extend(heavy_components(hierarchy, f64::INFINITY));
    kept.sort_unstable();
    kept.dedup();
    Ok(kept)
}

/// Stratified sampling: one row from each of `limit` equal parts of the total weight.
fn draw(kde: &Kde, limit: usize) -> Subsample {
    let weights = kde.shares().enumerate().filter(|&(_, weight)| weight > 0.0);
    let is_whole = weights.clone().nth(limit).is_none();
    let mut rng = seeded_rng(0);
    let mut marks =
        (0..limit).map(|part| (part as f64 + rng.random::<f64>()) / limit as f64).peekable();
    let mut reached = 0.0;
    let drawn = weights.map(|(row, weight)| {
        reached += weight;
        let marked = std::iter::from_fn(|| marks.next_if(|&mark| mark < reached)).count();
        (row, if is_whole { weight } else { marked as f64 / limit as f64 })
    });
    let (rows, weights) = drawn.filter(|&(_, weight)| weight > 0.0).unzip();
    Subsample { rows, weights, is_whole }
}
