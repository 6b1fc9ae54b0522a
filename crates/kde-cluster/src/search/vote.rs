//! The choice among the ladder's partitions.
//!
//! Noise makes peaks of every size up to some limit, so its gaps are narrow and shift with the
//! bandwidth. Real clusters leave a wide gap between their scores and the rest, and stay where they
//! are. So each partition votes, with the width of its gap, for all that agree with it. The next peak
//! down measures the noise, so this holds on a ridge, where noise scores high, and on evenly spaced
//! rows, where it is absent.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Rung, Trial};
use crate::noise::{CERTAIN, OVERWHELMING};

/// A gap counts between these scores. Below, a peak is within one deviation of its saddle. Above,
/// a gap only ranks real clusters.
const SCORES: [f64; 2] = [1.0, OVERWHELMING];

/// On a line there is no way around a dip, so peak and saddle are both extremes of the noise, and
/// each has its deviation.
const LEAST_SCORE_ON_A_LINE: f64 = 2.0;

/// The votes, with each gap squared, that show more than one cluster. Squares favour one wide gap
/// over several that chance could leave. A uniform square gets so many in under 1% of samples.
const QUORUM: f64 = 2.0 / 3.0;

/// Agreement is this power of the adjusted Rand index: two thirds at 0.95, and next to none at 0.7.
/// So the many ways to cut a ring at its chance dips lend one another few votes.
const SHARPNESS: i32 = 8;

/// A rung puts forward so many partitions at most: those with the widest gaps.
const PER_RUNG: usize = 6;

/// A partition stands only if this part of the weight is in clusters other than the largest.
/// Otherwise a few stray rows, which agree with themselves on every rung, would win.
const LEAST_MINORITY: f64 = 0.02;

struct Candidate {
    step: f64,
    count: usize,
    /// The width of its gap.
    weight: f64,
    is_certain: bool,
    labels: Vec<Option<usize>>,
    /// The weight of the pairs of probes that share a label.
    pairs: f64,
}

/// The step and the count that win, unless the sample is one cluster.
pub(super) fn on_count(trial: &Trial, rungs: &[Rung]) -> Option<(f64, usize)> {
    let mut candidates = Vec::new();
    for rung in rungs {
        let width = |count: usize| {
            let is_dip = trial.is_line() && !rung.is_island(count);
            let least = if is_dip { LEAST_SCORE_ON_A_LINE } else { SCORES[0] };
            let [kept, next] = rung.gap(count).map(|score| score.clamp(least, SCORES[1]));
            // The same ratio counts for more between higher scores, where chance seldom leaves it.
            kept.sqrt() - next.sqrt()
        };
        let stands = |&count: &usize| width(count) > 0.0 && rung.gap(count)[0] > rung.graininess;
        let mut counts = Vec::from_iter((2..=rung.peak_count()).filter(stands));
        counts.sort_by(|&a, &b| width(b).total_cmp(&width(a)));
        let widest = counts
            .into_iter()
            .take(PER_RUNG)
            .map(|count| Candidate::new(trial, rung, count, width(count)));
        candidates.extend(widest.filter(|candidate| candidate.minority(trial) >= LEAST_MINORITY));
    }
    let votes = votes(trial, &candidates);
    let has_quorum = |votes: &Vec<f64>| {
        votes.iter().zip(&candidates).map(|(vote, by)| vote * by.weight).sum::<f64>() > QUORUM
    };
    let is_split =
        candidates.iter().any(|candidate| candidate.is_certain) || votes.iter().any(has_quorum);
    winner(&candidates, &votes).filter(|_| is_split)
}

/// The step at which so many clusters are clearest, if any rung has them.
pub(super) fn on_bandwidth(trial: &Trial, rungs: &[Rung], count: usize) -> Option<f64> {
    /// Keeps every weight above 0, and otherwise only breaks ties.
    const SLIGHT: f64 = 1e-3;

    let candidate = |rung: &Rung| {
        // With the count given, a gap need not be significant, and the least is better than none.
        let [kept, next] = rung.gap(count).map(|score| score.clamp(0.0, SCORES[1]).ln_1p());
        let candidate =
            Candidate::new(trial, rung, count, (kept - next).max(0.0) + SLIGHT * (SLIGHT + kept));
        // Stray rows make up any count, with a clean gap below them.
        Candidate { weight: candidate.weight * (SLIGHT + candidate.minority(trial)), ..candidate }
    };
    let candidates =
        Vec::from_iter(rungs.iter().filter(|rung| rung.peak_count() >= count).map(candidate));
    winner(&candidates, &votes(trial, &candidates)).map(|(step, _)| step)
}

/// For each candidate, the vote that each gives it.
fn votes(trial: &Trial, candidates: &[Candidate]) -> Vec<Vec<f64>> {
    let mut votes = vec![vec![0.0; candidates.len()]; candidates.len()];
    for (a, first) in candidates.iter().enumerate() {
        for (b, second) in candidates[..=a].iter().enumerate() {
            let agreement = first.rand_index(second, trial).max(0.0).powi(SHARPNESS);
            (votes[a][b], votes[b][a]) = (agreement * second.weight, agreement * first.weight);
        }
    }
    votes
}

/// The count of the partition with the most votes, and the mean step of its voters of that count.
fn winner(candidates: &[Candidate], votes: &[Vec<f64>]) -> Option<(f64, usize)> {
    let total = |votes: &Vec<f64>| votes.iter().sum::<f64>();
    let votes = votes.iter().max_by(|a, b| total(a).total_cmp(&total(b)))?;
    // Partitions that differ by a few stray rows get the same votes, so the voters settle the count.
    let mut by_count = BTreeMap::<usize, (f64, f64)>::new();
    for (voter, vote) in candidates.iter().zip(votes) {
        let (total, steps) = by_count.entry(voter.count).or_default();
        (*total, *steps) = (*total + vote, *steps + vote * voter.step);
    }
    let (count, (total, steps)) = by_count.into_iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
    Some((steps / total, count))
}

impl Candidate {
    fn new(trial: &Trial, rung: &Rung, count: usize, weight: f64) -> Self {
        let labels = rung.labels(trial, count);
        let is_certain = rung.gap(count)[0] > CERTAIN.max(2.0 * rung.graininess);
        Self {
            step: rung.step,
            count,
            weight,
            is_certain,
            pairs: pairs(trial, labels.iter()),
            labels,
        }
    }

    fn minority(&self, trial: &Trial) -> f64 {
        let parts = parts(trial, self.labels.iter());
        let clusters = parts.iter().filter(|(label, _)| label.is_some()).map(|(_, &part)| part);
        clusters.clone().sum::<f64>() - clusters.fold(0.0, f64::max)
    }

    /// The adjusted Rand index, with noise as one more label.
    fn rand_index(&self, other: &Self, trial: &Trial) -> f64 {
        let (both, by_chance) =
            (pairs(trial, self.labels.iter().zip(&other.labels)), self.pairs * other.pairs);
        let most = self.pairs.midpoint(other.pairs) - by_chance;
        if most > 1e-9 { (both - by_chance) / most } else { 1.0 }
    }
}

/// The part of the probes' weight that has each label.
fn parts<L: Eq + std::hash::Hash>(
    trial: &Trial,
    labels: impl Iterator<Item = L>,
) -> FxHashMap<L, f64> {
    let total: f64 = trial.probes.iter().map(|(_, weight)| weight).sum();
    let mut parts = FxHashMap::default();
    labels
        .zip(&trial.probes)
        .for_each(|(label, (_, weight))| *parts.entry(label).or_default() += weight / total);
    parts
}

/// The chance that two probes share a label.
fn pairs<L: Eq + std::hash::Hash>(trial: &Trial, labels: impl Iterator<Item = L>) -> f64 {
    parts(trial, labels).values().map(|part| part * part).sum()
}
