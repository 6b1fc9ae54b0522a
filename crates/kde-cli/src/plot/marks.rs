//! A bounded sample of the rows, so that a picture's size and cost don't grow with their number.
//!
//! It is priority sampling (Duffield, Lund and Thorup, 2007). A row of weight `w` draws `u`
//! uniformly from 0 to 1, and the rows with the highest priorities `w / u` are kept. If `t` is the
//! highest priority left out, a kept row stands for the weight `max(w, t)`.
//!
//! `kde_core` subsamples in the same way, but needs all the rows at once. Here they arrive in
//! batches, without limit, and each class or cluster has a sample of its own.

use std::collections::BTreeMap;

use anyhow::Result;
use kde_core::data::internal_rng;
use kde_core::{Kde, Points};
use rand::RngExt;
use rand::distr::OpenClosed01;
use rand_pcg::Pcg64;

/// The most rows of one group that a picture draws.
pub(super) const MAX_DRAWN: usize = 2000;

/// Rows to mark on a picture. Each has a class or a cluster, or `None` if it is noise or novel.
pub(crate) struct Marks {
    groups: BTreeMap<Option<usize>, Group>,
    rng: Pcg64,
}

#[derive(Clone, Default)]
struct Group {
    count: usize,
    kept: Vec<Candidate>,
    /// The highest priority that was left out.
    threshold: f64,
}

#[derive(Clone)]
struct Candidate {
    point: Vec<f64>,
    weight: f64,
    priority: f64,
}

/// A row that stands for itself and some of those left out.
#[derive(Clone, Copy)]
pub(super) struct Mark<'a> {
    pub(super) point: &'a [f64],
    pub(super) group: Option<usize>,
    pub(super) weight: f64,
    priority: f64,
}

impl Default for Marks {
    fn default() -> Self {
        Self { groups: BTreeMap::new(), rng: internal_rng(0) }
    }
}

impl Marks {
    /// Offers a batch of rows. `group` is asked about each, by its index in the batch.
    pub(crate) fn add(
        &mut self,
        points: Points,
        group: impl Fn(usize) -> Option<usize>,
    ) -> Result<()> {
        self.add_weighted(points, |row| (group(row), 1.0))
    }

    /// The rows of an estimate, with their weights.
    pub(super) fn of(kde: &Kde, group: impl Fn(usize) -> Option<usize>) -> Result<Self> {
        let weights: Vec<f64> = kde.shares().collect();
        let mut marks = Self::default();
        marks.add_weighted(kde.points(), |row| (group(row), weights[row]))?;
        Ok(marks)
    }

    pub(super) fn add_weighted(
        &mut self,
        points: Points,
        describe: impl Fn(usize) -> (Option<usize>, f64),
    ) -> Result<()> {
        let width = points.dimension();
        for (row, point) in points.checked_with_gaps(width)?.chunks(width).enumerate() {
            let (group, weight) = describe(row);
            if weight > 0.0 {
                let priority = weight / self.rng.sample::<f64, _>(OpenClosed01);
                self.groups.entry(group).or_default().offer(point, weight, priority);
            }
        }
        Ok(())
    }

    /// The number of rows offered, without those of weight 0.
    pub(super) fn count(&self) -> usize {
        self.groups.values().map(|group| group.count).sum()
    }

    pub(super) fn count_of(&self, group: Option<usize>) -> usize {
        self.groups.get(&group).map_or(0, |group| group.count)
    }

    /// One group alone.
    pub(super) fn only(&self, group: Option<usize>) -> Self {
        let found = self.groups.get(&group).map(|rows| (group, rows.clone()));
        Self { groups: found.into_iter().collect(), ..Self::default() }
    }

    /// The same rows in these columns, without any that has a gap there.
    pub(super) fn in_columns(&self, columns: &[usize]) -> Self {
        let mut groups = self.groups.clone();
        for group in groups.values_mut() {
            for row in &mut group.kept {
                row.point = columns.iter().map(|&at| row.point[at]).collect();
            }
            group.kept.retain(|row| !row.point.iter().any(|x| x.is_nan()));
        }
        Self { groups, ..Self::default() }
    }

    /// All that is kept of each group.
    pub(super) fn by_group(&self) -> Vec<Vec<Mark<'_>>> {
        let groups = self.groups.iter().filter(|(_, group)| !group.kept.is_empty());
        groups.map(|(&name, group)| group.highest(name, MAX_DRAWN)).collect()
    }

    /// About `budget` rows, the heaviest first and otherwise shuffled. Groups are in proportion,
    /// except that a quarter of the budget is divided equally, so that a rare group shows.
    pub(super) fn pick(&self, budget: usize) -> Vec<Mark<'_>> {
        let by_falling_priority = |a: &Mark, b: &Mark| b.priority.total_cmp(&a.priority);
        let mut all = self.by_group().concat();
        all.sort_by(by_falling_priority);
        let threshold = all.get(budget).map_or(0.0, |mark| mark.priority);
        let least = budget / (4 * self.groups.len().max(1));
        let mut picked = Vec::new();
        for (&name, group) in &self.groups {
            let due = group.kept.iter().filter(|row| row.priority > threshold).count();
            picked.extend(group.highest(name, due.max(least).min(MAX_DRAWN)));
        }
        // A rare group's extra rows stand for fewer rows, but are drawn at the usual size.
        picked.iter_mut().for_each(|mark| mark.weight = mark.weight.max(threshold));
        picked.sort_by(by_falling_priority);
        picked
    }
}

impl Group {
    fn offer(&mut self, point: &[f64], weight: f64, priority: f64) {
        self.count += 1;
        if priority > self.threshold {
            self.kept.push(Candidate { point: point.to_vec(), weight, priority });
        }
        if self.kept.len() == 2 * MAX_DRAWN {
            self.kept.select_nth_unstable_by(MAX_DRAWN, |a, b| b.priority.total_cmp(&a.priority));
            self.threshold = self.kept[MAX_DRAWN].priority;
            self.kept.truncate(MAX_DRAWN);
        }
    }

    fn highest<'a>(&'a self, group: Option<usize>, count: usize) -> Vec<Mark<'a>> {
        let mut rows: Vec<&Candidate> = self.kept.iter().collect();
        rows.sort_by(|a, b| b.priority.total_cmp(&a.priority));
        let threshold = rows.get(count).map_or(self.threshold, |row| row.priority);
        let mark = |row: &'a Candidate| Mark {
            point: &row.point,
            group,
            weight: row.weight.max(threshold),
            priority: row.priority,
        };
        rows.into_iter().take(count).map(mark).collect()
    }
}
