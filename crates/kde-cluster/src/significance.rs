//! Which peaks of a tree stand out from sampling noise.
//!
//! A peak's *score* is its prominence in standard deviations of the [noise](crate::noise). Sort the
//! peaks by score. How high noise reaches depends on the number of chance peaks, on the shape of the
//! density and on how evenly the rows are spaced. The *spacing* between the highest chance score and
//! the next depends much less on any of these (Weissman, 1978), and its tail is at most exponential.
//! So the test takes the best peak that is left out as the measure of the noise, as does the spacing
//! test of Azaïs, De Castro and Mourareau (2020), and keeps the most peaks that all exceed that one
//! by a critical spacing.

use rustc_hash::FxHashMap;

use crate::hierarchy::Hierarchy;
use crate::noise::{self, Prominence, Sampling};
use crate::tree::MergeTree;
use crate::{Kde, Result, height, rows};

/// The level of the test.
const ALPHA: f64 = 0.05;

/// The spacing that is significant at that level. It was found by simulation, on flat and skewed
/// densities in two or more dimensions, and allows for the search's choice among bandwidths.
const CRITICAL_SPACING: f64 = 2.1;

/// The same along a ridge. No path leads around a dip there, so the saddle is an extreme of the
/// noise, as the peak is.
const CRITICAL_SPACING_ON_RIDGE: f64 = 3.7;

/// A connected component is a cluster, whatever its peak's score, if it has this fraction of the
/// weight and this many times the rows of the largest chance clump, which has about `ln n`. A long,
/// flat group has no high peak to show how many rows it holds.
const HEAVY_FRACTION: f64 = 0.05;
const HEAVY_CLUMPS: f64 = 6.0;

/// The peaks of one tree, ranked by their scores.
pub(crate) struct Scores {
    /// Each peak and its score, from the greatest down. The highest peak scores infinity.
    ranked: Vec<(usize, f64)>,
    critical_spacing: f64,
    /// The number of independent rows.
    size: f64,
}

impl Scores {
    pub(crate) fn of(hierarchy: &Hierarchy) -> Result<Self> {
        let Hierarchy { kde, tree, mesh_error, .. } = hierarchy;
        Self::new(kde, tree, hierarchy.basin_weights(), *mesh_error, Sampling::of(kde)?)
    }

    pub(crate) fn new(
        kde: &Kde,
        tree: &MergeTree,
        basin_weights: Vec<f64>,
        mesh_error: f64,
        Sampling { copies, size, is_ridge }: Sampling,
    ) -> Result<Self> {
        let (prominence, peaks) = (Prominence::new(kde), tree.peaks());
        let count = |height: f64| prominence.count(height) / copies;
        let deviation = noise::deviation(kde, rows::subsample)?;
        // A peak is found where rows happen to meet. So its own row does not count, and nor does a
        // typical neighbour, which adds `(2 deviation)^2`.
        let by_chance = 1.0 + (2.0 * deviation).powi(2);
        // Where rows are sparse the noise is far from normal, and the largest chance clump of `n`
        // rows grows as `ln n` (Penrose, 2003). A peak scores 0 unless its count reaches that, or
        // its branch holds twice as many rows.
        let (weights, clump) = (tree.branch_weights(basin_weights), size.ln());
        let score = |peak: usize| {
            let (top, saddle) = (count(peaks[peak].height), count(peaks[peak].saddle_height));
            let rise = (top - by_chance).max(0.0).sqrt() - saddle.sqrt();
            // The mesh's error applies in full at the highest peak, and falls with `sqrt(count)`.
            let of_mesh = mesh_error * (saddle / count(peaks[0].height) / copies).sqrt();
            match peak {
                0 => f64::INFINITY,
                _ if top.max(weights[peak] * size / 2.0) < clump => 0.0,
                _ => rise.max(0.0) / deviation.max(of_mesh),
            }
        };
        let mut ranked =
            Vec::from_iter(prominence.ranked(tree).into_iter().map(|at| (at, score(at))));
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let critical_spacing = if is_ridge { CRITICAL_SPACING_ON_RIDGE } else { CRITICAL_SPACING };
        Ok(Self { ranked, critical_spacing, size })
    }

    pub(crate) fn len(&self) -> usize {
        self.ranked.len()
    }

    /// The number of significant peaks, with the highest.
    pub(crate) fn count(&self) -> usize {
        (2..=self.len()).rev().find(|&count| self.spacing(count) >= 1.0).unwrap_or(1)
    }

    /// The number of peaks whose score exceeds the critical spacing, if they are more than half of
    /// those with a positive score, and otherwise 0.
    ///
    /// Most chance peaks are weak. But where a subsample has only a few rows of each of many clusters,
    /// their scores run down to 0 with no spacing between them.
    pub(crate) fn strong_majority(&self) -> usize {
        let above = |least: f64| self.ranked.partition_point(|&(_, score)| score > least);
        let count = above(self.critical_spacing);
        if 2 * count > above(0.0) { count } else { 0 }
    }

    /// The best `count` peaks.
    pub(crate) fn best(&self, count: usize) -> Vec<usize> {
        self.ranked.iter().take(count).map(|&(peak, _)| peak).collect()
    }

    /// How far the last of the best `count` peaks is above the noise, in critical spacings.
    pub(crate) fn spacing(&self, count: usize) -> f64 {
        self.excess(self.ranked[count - 1].1, count)
    }

    /// The p-value of each of these peaks, if all others are noise.
    pub(crate) fn p_values(&self, kept: &[usize]) -> Vec<f64> {
        let mut p_values = FxHashMap::from_iter(kept.iter().map(|&peak| (peak, 1.0)));
        let is_kept = |(peak, _): &&(usize, f64)| p_values.contains_key(peak);
        let count = self.ranked.iter().take_while(is_kept).count();
        for &(peak, score) in &self.ranked[..count] {
            p_values.insert(peak, ALPHA.powf(self.excess(score, count)));
        }
        kept.iter().map(|peak| p_values[peak]).collect()
    }

    /// How far a score is above the noise, in critical spacings, if the best `count` peaks are kept.
    ///
    /// The noise is measured by the next peak's score, capped at the [`noise_bound`]. Without the cap,
    /// real peaks of every strength would hide one another. As in the procedure of Benjamini and
    /// Hochberg (1995), the bound is for the number of peaks left out per peak that was tested and kept.
    fn excess(&self, score: f64, count: usize) -> f64 {
        let next = self.ranked.get(count).map_or(0.0, |&(_, score)| score);
        let bound = noise_bound((self.len() - count) as f64 / (count - 1).max(1) as f64);
        (score - next.min(bound)) / self.critical_spacing
    }
}

/// A score that the best of `m` chance peaks seldom reaches: `2 sqrt(2 ln(m + 1))`.
///
/// The largest of `m` standard normal values is seldom above `sqrt(2 ln m)`. Along a flat ridge,
/// the worst case, a peak can be that far up and its saddle that far down.
pub(crate) fn noise_bound(m: f64) -> f64 {
    2.0 * (2.0 * (m + 1.0).ln()).sqrt()
}

/// The peaks that the automatic cut keeps: the significant ones, unless they were `counted` on
/// another tree, and those of the [`heavy_components`].
pub(crate) fn kept(hierarchy: &Hierarchy, counted: Option<usize>) -> Result<Vec<usize>> {
    let scores = Scores::of(hierarchy)?;
    let mut kept = scores.best(counted.unwrap_or_else(|| scores.count()));
    let enough = (HEAVY_CLUMPS * scores.size.max(3.0).ln() / scores.size).max(HEAVY_FRACTION);
    kept.extend(heavy_components(hierarchy, enough));
    kept.sort_unstable();
    kept.dedup();
    Ok(kept)
}

/// The highest peak of each connected component above the noise height that holds more than half as
/// much weight as the heaviest. In a tiny sample no peak passes the test, yet such a component is
/// as much a cluster as the heaviest one. So is any with the fraction `enough` of the weight.
pub(crate) fn heavy_components(hierarchy: &Hierarchy, enough: f64) -> Vec<usize> {
    let level = height::noise(&hierarchy.kde);
    let tops = hierarchy.tree.highest_at(level);
    let components = hierarchy.tree.cut(&tops, level).cluster_of;
    let mut weights = vec![0.0; tops.len()];
    for (component, weight) in components.into_iter().zip(hierarchy.basin_weights()) {
        component.iter().for_each(|&component| weights[component] += weight);
    }
    // Exactly half is common, and must not turn on the rounding of the weights.
    let least = weights.iter().copied().fold(0.0, f64::max) * (0.5 + 1e-9);
    let heavy = tops.into_iter().zip(weights).filter(|&(_, weight)| weight >= least.min(enough));
    heavy.map(|(top, _)| top).collect()
}
