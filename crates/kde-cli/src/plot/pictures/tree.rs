//! The cluster tree: a bar for each peak, joined to a higher peak's bar at their saddle.

use std::collections::BTreeSet;
use std::iter::successors;

use kde_cluster::{Cluster, Clustering, Peak};

use crate::plot::figure::{Graduation, Label, Layer, Panel, Pen, Point, Scale};
use crate::plot::palette::{GREY, INK, colour, thin};
use crate::plot::trace::MAX_LOG_LEVEL;
use crate::plot::view::extremes;

/// The most bars, and the most of them for peaks that are not a cluster's highest.
const MAX_BARS: usize = 80;
const MAX_LESSER_BARS: usize = 16;

/// A peak that is no cluster's highest is left out if its density is under this fraction of the
/// greatest: it would not show.
const LEAST_LESSER_PEAK: f64 = 0.04;

/// The room for each bar, and the limits of the panel's width.
const BAR_ROOM: f64 = 12.0;
const WIDTHS: (f64, f64) = (170.0, 420.0);

/// On a log axis, how far below the lowest peak the saddles are followed, in nats for each column.
const DEPTH: f64 = 1.5;

/// The room above the highest peak, and a number's height above its peak, as parts of the axis.
const HEADROOM: f64 = 0.12;
const LIFT: f64 = 0.045;

/// The tree, and the width that suits it.
pub(super) fn panel(clustering: &Clustering, clusters: &[Cluster]) -> (Panel, f64) {
    let peaks = clustering.tree();
    let shown = shown(&peaks, clusters);
    let mut order = Vec::new();
    for &root in shown.iter().filter(|&&peak| peaks[peak].parent.is_none()) {
        order.extend(branch(root, &peaks, &shown));
    }

    // Above two columns, the peaks differ by orders of magnitude.
    let dimension = clustering.kde().dimension();
    let (lowest, top) = extremes(order.iter().map(|&peak| peaks[peak].log_density));
    let is_log = dimension > 2 || (dimension == 2 && top.abs() > MAX_LOG_LEVEL);
    let height = |log: f64| if is_log { log } else { log.exp() };
    let cutoff = lowest - DEPTH * dimension as f64;
    let saddles = order.iter().map(|&peak| peaks[peak].log_saddle_density);
    let deepest = saddles.filter(|&saddle| saddle > cutoff).fold(lowest - DEPTH, f64::min);
    let (label, bottom) =
        if is_log { ("log density", deepest - DEPTH / 2.0) } else { ("density", 0.0) };
    let y = Scale::new(label, bottom, height(top) + HEADROOM * (height(top) - bottom));
    let x = Scale {
        graduation: Graduation::None,
        ..Scale::new("cluster tree", -1.0, order.len() as f64)
    };

    let place = |peak: usize| order.iter().position(|&other| other == peak).map(|at| at as f64);
    let (mut layers, mut numbers) = (Vec::new(), Vec::new());
    for (at, &index) in order.iter().enumerate() {
        let (at, peak) = (at as f64, &peaks[index]);
        let (top, saddle) = (height(peak.log_density), height(peak.log_saddle_density).max(bottom));
        let parent = peak.parent.and_then(place).unwrap_or(at);
        let number = clusters.iter().position(|cluster| cluster.peak == index);
        let joint = if number.is_some() { GREY } else { colour(peak.cluster) };
        layers.insert(
            0,
            Layer::Lines(vec![vec![[parent, saddle], [at, saddle], [at, top]]], thin(joint)),
        );
        if let Some(number) = number {
            // A cluster's bar is thick where it is apart from every other.
            let is_other_cluster =
                |other: &&Peak| other.cluster != peak.cluster && other.cluster.is_some();
            let joining = shown
                .iter()
                .map(|&other| &peaks[other])
                .filter(|other| other.parent == Some(index));
            let saddles = joining.filter(is_other_cluster).map(|other| other.log_saddle_density);
            let foot = height(saddles.fold(clustering.log_level(), f64::max)).max(saddle);
            layers.push(Layer::Lines(
                vec![vec![[at, foot], [at, top]]],
                Pen { colour: colour(Some(number)), width: 3.5 },
            ));
            numbers.push(number_over(number, [at, top], &y));
        }
    }
    layers.extend(numbers);
    let level = height(clustering.log_level());
    if (LIFT..1.0).contains(&y.fraction(level)) {
        layers.push(Layer::Lines(vec![vec![[x.low, level], [x.high, level]]], thin(INK)));
        let places = [0.85, 0.15].map(|across| [x.at(across), level]);
        layers.push(Label::plain("level", places.to_vec()));
    }
    (Panel { x, y, layers }, (BAR_ROOM * order.len() as f64).clamp(WIDTHS.0, WIDTHS.1))
}

/// A cluster's number, above its peak.
pub(super) fn number_over(number: usize, [at, top]: Point, y: &Scale) -> Layer {
    let lifted = |lifts: f64| [at, top + lifts * LIFT * (y.high - y.low)];
    Label::plain(number, [1.0, 2.0, 0.0, 3.0, -1.0].map(lifted).to_vec())
}

/// The clusters' peaks, then those that stand out most from the noise, each with all that it joins.
fn shown(peaks: &[Peak], clusters: &[Cluster]) -> BTreeSet<usize> {
    // The square root of a density estimate has about the same variance everywhere.
    let root = |log: f64| ((log - peaks[0].log_density) / 2.0).exp();
    let score = |peak: usize| root(peaks[peak].log_density) - root(peaks[peak].log_saddle_density);
    let mut by_score: Vec<usize> = (0..peaks.len()).collect();
    by_score.retain(|&peak| root(peaks[peak].log_density).powi(2) >= LEAST_LESSER_PEAK);
    by_score.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
    by_score.truncate(clusters.len() + MAX_LESSER_BARS);
    let mut shown = BTreeSet::new();
    for peak in clusters.iter().map(|cluster| cluster.peak).chain(by_score) {
        if shown.len() < MAX_BARS {
            shown.extend(successors(Some(peak), |&peak| peaks[peak].parent));
        }
    }
    shown
}

/// A peak and those that join it, from left to right. Each branch is on its own side in the first
/// column, and the higher its saddle the nearer it stands, so that no lines cross.
fn branch(peak: usize, peaks: &[Peak], shown: &BTreeSet<usize>) -> Vec<usize> {
    let mut children: Vec<usize> =
        shown.iter().copied().filter(|&child| peaks[child].parent == Some(peak)).collect();
    children.sort_by(|&a, &b| peaks[b].log_saddle_density.total_cmp(&peaks[a].log_saddle_density));
    let mut order = vec![peak];
    for child in children {
        let side = if peaks[child].mode[0] < peaks[peak].mode[0] { 0 } else { order.len() };
        order.splice(side..side, branch(child, peaks, shown));
    }
    order
}
