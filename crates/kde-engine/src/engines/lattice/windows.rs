//! Spreading the rows of one bucket onto the nodes around them, and reading queries off.
//!
//! A bucket is one window wide, so its points reach a [`Patch`] two windows wide. Points are sorted
//! so that those whose windows start on the same line of nodes follow one another. Such a batch is
//! summed in registers, one plane of the patch at a time, which keeps the work in the first-level
//! cache. The axes are called `z`, `y` and `x`; `x` is the data's last, and the only one in 1-D.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;

use super::design::Design;
use super::strip::Strip;
use crate::engines::buckets::{self, LONGEST_RUN, MAX_AXES, Run};
use crate::input::coordinates::Coordinates;
use crate::simd::{
    Exp2, Four, LEAST_EXPONENT, Quad, between, dispatch, fills_registers, out_of_line, powers,
    to_index, update,
};
use crate::{Model, parallel};

/// A bucket's points are taken about this many at a time.
pub(super) const PIECE: usize = 4 * LONGEST_RUN;

/// The most points in a batch.
pub(super) const LINE_BATCH: usize = 32;

/// Cuts sorted runs into pieces, each within one bucket.
pub(super) fn pieces<'r, 'a>(runs: &'r [Run<'a>]) -> impl Iterator<Item = &'r [Run<'a>]> {
    buckets::by_cell(runs).flat_map(|runs| parallel::batches(runs, PIECE, |run| run.points.len()))
}

/// The nodes that a bucket's points reach, as planes of lines.
pub(super) struct Patch(pub(super) Vec<Four>);

impl Patch {
    pub(super) fn new(design: &Design, dimension: usize) -> Self {
        // In 1-D only the first line is used. The others let the loops have constant bounds.
        let lines = (2 * design.width).pow(dimension as u32 - 1).max(design.width);
        Self(vec![Four::default(); lines * design.width / 2])
    }
}

/// The windows of some points of one bucket.
pub(super) struct Windows<'a> {
    model: &'a Model,
    design: &'a Design,
    /// A bucket's width on each axis, in the points' coordinates.
    widths: &'a [f64],
    /// A window is a fixed Gaussian times a geometric series ("fast Gaussian gridding"). For each
    /// axis and point, this holds the series' first term and ratio.
    series: [[Vec<f64>; 2]; MAX_AXES],
    /// For rows that have their own bandwidths, the log to base 2 of each one's window at one step.
    /// Their series then hold its peak and its centre.
    decay_rates: Vec<f64>,
    /// For each point, `cell << 16 | its position in the piece`, sorted. The cell is made of where
    /// the window starts on `x` (in fours), `y` and `z`, in this order of significance.
    sorted: Vec<u32>,
    unsorted: Vec<u32>,
    counts: Vec<u16>,
    /// For each point of the batch in hand, its window on `x`, `y` and `z`.
    taps: Vec<Four>,
}

/// Points whose windows start at the same `x` and `y`.
struct LineBatch<'a, const FOURS: usize> {
    /// Where the first line starts in a plane.
    start: usize,
    /// For each point, in increasing order, the first plane that it reaches.
    planes: &'a [usize],
    taps: &'a [[[Four; FOURS]; MAX_AXES]],
}

/// Calls a method with `FOURS`, the length of a window along `x`, as a constant. That window starts
/// at a multiple of four nodes, so that it is aligned, and is four nodes longer to make up for it.
macro_rules! with_fours {
    ($windows:ident . $method:ident $arguments:tt) => {
        match $windows.design.width {
            8 => $windows.$method::<_, 3> $arguments,
            12 => $windows.$method::<_, 4> $arguments,
            16 => $windows.$method::<_, 5> $arguments,
            24 => $windows.$method::<_, 7> $arguments,
            _ => $windows.$method::<_, 9> $arguments,
        }
    };
}

impl<'a> Windows<'a> {
    pub(super) fn new(model: &'a Model, design: &'a Design, widths: &'a [f64]) -> Self {
        let (series, decay_rates, sorted, unsorted, counts, taps) = Default::default();
        Self { model, design, widths, series, decay_rates, sorted, unsorted, counts, taps }
    }

    /// Adds each row's window, times its weight, to the patch.
    pub(super) fn spread(&mut self, rows: &[Run], patch: &mut Patch) {
        self.decay_rates.clear();
        let mut peaks = Vec::new();
        if let Some(by) = &self.model.narrowing {
            for (variance, squared_peak) in points(rows).map(|row| self.design.row_window(by[row]))
            {
                self.decay_rates.push(-0.5 * LOG2_E / variance);
                peaks.push(squared_peak.sqrt());
            }
        }
        self.place(self.model.rows(), rows, &peaks);
        dispatch!(self.model.level, simd => {
            let (firsts, sample) = (self.series[0][0].iter_mut(), &self.model.sources);
            match sample.given_weights() {
                Some(_) => firsts.zip(points(rows)).for_each(|(first, row)| *first *= sample.weight(row)),
                None => firsts.for_each(|first| *first *= sample.largest_weight()),
            }
            with_fours!(self.spread_sorted(simd, patch));
        });
    }

    /// For each query, the sum over the patch of its window times the nodes.
    pub(super) fn read(&mut self, all: Coordinates, queries: &[Run], patch: &Patch) -> Vec<f64> {
        let mut sums = vec![0.0; buckets::count(queries)];
        self.decay_rates.clear();
        self.place(all, queries, &[]);
        dispatch!(self.model.level, simd => with_fours!(self.read_sorted(simd, patch, &mut sums)));
        sums
    }

    /// Fills `series` and `sorted`. Node `j` of a patch lies `j + 1 - width / 2` steps into the
    /// bucket.
    fn place(&mut self, all: Coordinates, runs: &[Run], peaks: &[f64]) {
        dispatch!(self.model.level, simd => self.locate(simd, all, runs, peaks));
        self.sort(self.design.width.pow(self.widths.len() as u32) / 4);
    }

    #[inline(always)]
    fn locate<S: Simd>(&mut self, simd: S, all: Coordinates, runs: &[Run], peaks: &[f64]) {
        let (width, key) = (self.design.width, runs[0].key);
        self.unsorted.clear();
        self.unsorted.resize(buckets::count(runs), 0);
        for ([firsts, ratios], axis) in self.series.iter_mut().zip((0..self.widths.len()).rev()) {
            let (index, size) = (key[axis], self.widths[axis]);
            firsts.clear();
            firsts.resize(self.unsorted.len(), 0.0);
            let mut slots = firsts.iter_mut();
            for run in runs {
                for (x, slot) in run.values.chunks_exact(self.widths.len()).zip(&mut slots) {
                    *slot = buckets::offset_in(index, size, x[axis]);
                }
            }
            if all.has_low_parts() {
                firsts
                    .iter_mut()
                    .zip(points(runs))
                    .for_each(|(x, point)| *x += all.low(point, axis));
            }
            let alignment = if axis + 1 == self.widths.len() { 4.0 } else { 1.0 };
            let (per_unit, last) = (width as f64 / size, width as f64 / alignment - 1.0);
            for (x, cell) in firsts.iter_mut().zip(&mut self.unsorted) {
                let position = *x * per_unit;
                let first = between((position * alignment.recip()).floor(), 0.0, last);
                *cell = *cell * width as u32 + to_index(first);
                *x = position - first * alignment - 1.0;
            }
            // exp(-a (j - x)^2) = exp(-a j^2) * exp(2 a x j - a x^2), for j from -width / 2 on.
            let a = 0.5 * LOG2_E / self.design.window_variance;
            ratios.clone_from(firsts);
            if !peaks.is_empty() {
                firsts.copy_from_slice(peaks);
                continue;
            }
            update(
                simd,
                ratios,
                #[inline(always)]
                |x| Exp2::Degree10.of(x * (2.0 * a)),
            );
            update(
                simd,
                firsts,
                #[inline(always)]
                |x| Exp2::Degree10.of(x * (x + width as f64) * -a),
            );
        }
    }

    fn sort(&mut self, cells: usize) {
        let entries = self.unsorted.iter().zip(0..).map(|(&cell, at)| cell << 16 | at);
        self.sorted.clear();
        if 16 * self.unsorted.len() < cells {
            self.sorted.extend(entries);
            return self.sorted.sort_unstable();
        }
        self.counts.clear();
        self.counts.resize(cells, 0);
        self.unsorted.iter().for_each(|&cell| self.counts[cell as usize] += 1);
        let mut end = 0;
        for count in &mut self.counts {
            (*count, end) = (end, end + *count);
        }
        self.sorted.resize(self.unsorted.len(), 0);
        for entry in entries {
            let next = &mut self.counts[entry as usize >> 16];
            self.sorted[usize::from(*next)] = entry;
            *next += 1;
        }
    }

    /// How many planes and lines a window has, and the sizes of a plane and a line in fours.
    #[inline(always)]
    fn shape(&self, width: usize) -> ([usize; 2], [usize; 2]) {
        let planes = if self.widths.len() == 3 { width } else { 1 };
        let lines = if self.widths.len() >= 2 { width } else { 4 };
        ([planes, lines], [width * width, width / 2])
    }

    /// Works out the windows of the batch that starts at `sorted[from]`.
    #[inline(always)]
    fn batch<'b, S: Simd, const FOURS: usize>(
        &'b mut self,
        simd: S,
        from: usize,
        planes: &'b mut [usize; LINE_BATCH],
    ) -> LineBatch<'b, FOURS> {
        let (width, dimension) = (4 * (FOURS - 1), self.widths.len());
        let split = |entry: u32| {
            let cell = entry as usize >> 16;
            if dimension == 3 { (cell / width, cell % width) } else { (cell, 0) }
        };
        let line = split(self.sorted[from]).0;
        let entries = self.sorted[from..]
            .iter()
            .take(LINE_BATCH)
            .take_while(|&&entry| split(entry).0 == line);

        let fours = self.sorted.len().min(LINE_BATCH) * MAX_AXES * FOURS;
        if self.taps.len() < fours {
            // On an axis that the data does not have, a window is a single 1.
            self.taps.resize(fours, Four::default());
            self.taps.iter_mut().step_by(FOURS).for_each(|first| first.0[0] = 1.0);
        }
        let taps = self.taps.as_chunks_mut::<FOURS>().0.as_chunks_mut::<MAX_AXES>().0;
        let (gaussian, mut count) = (&self.design.gaussian[..FOURS], 0);
        let series = &self.series[..if self.decay_rates.is_empty() { dimension } else { 0 }];
        for (&entry, taps) in entries.zip(taps) {
            let point = usize::from(entry as u16);
            for ([firsts, ratios], taps) in series.iter().zip(taps) {
                let ratio = Quad::splat(simd, ratios[point]);
                let (mut terms, stride) =
                    (powers(ratio) * firsts[point], (ratio * ratio) * (ratio * ratio));
                for (tap, gaussian) in taps.iter_mut().zip(gaussian) {
                    tap.0 = *(terms * gaussian.load(simd));
                    terms *= stride;
                }
            }
            planes[count] = split(entry).1;
            count += 1;
        }
        if !self.decay_rates.is_empty() {
            self.own_windows(simd, from..from + count, FOURS);
        }
        let taps = self.taps.as_chunks::<FOURS>().0.as_chunks::<MAX_AXES>().0;
        let start = if dimension == 1 { line } else { line % width * (width / 2) + line / width };
        LineBatch { start, planes: &planes[..count], taps: &taps[..count] }
    }

    /// Writes the windows of rows that have their own bandwidths, at one exponential for each node.
    #[inline(always)]
    fn own_windows<S: Simd>(&mut self, simd: S, span: std::ops::Range<usize>, fours: usize) {
        let windows = self.sorted[span].iter().zip(self.taps.chunks_mut(MAX_AXES * fours));
        let (axes, rates) = (&self.series[..self.widths.len()], &self.decay_rates[..]);
        out_of_line!(simd, {
            for (point, taps) in windows.map(|(&entry, taps)| (usize::from(entry as u16), taps)) {
                for ([peaks, centres], taps) in axes.iter().zip(taps.chunks_mut(fours)) {
                    let centre = centres[point] + (2 * (fours - 1)) as f64;
                    let mut gaps = Quad::load_array(simd, [0.0, 1.0, 2.0, 3.0]) - centre;
                    for tap in taps {
                        let exponents = (gaps * gaps * rates[point]).max(LEAST_EXPONENT);
                        tap.0 = *(Exp2::Degree10.of(exponents) * peaks[point]);
                        gaps += 4.0;
                    }
                }
            }
        });
    }

    #[inline(always)]
    fn spread_sorted<S: Simd, const FOURS: usize>(&mut self, simd: S, patch: &mut Patch) {
        let ([depth, lines], [plane_size, line_size]) = self.shape(4 * (FOURS - 1));
        let (mut from, mut planes) = (0, [0; LINE_BATCH]);
        // For each point that reaches the plane in hand, its weight on each line.
        let mut factors = [[[0.0; 4]; FOURS]; LINE_BATCH];
        while from < self.sorted.len() {
            let batch = self.batch::<S, FOURS>(simd, from, &mut planes);
            for (plane, points) in batch.by_plane(depth) {
                let taps = &batch.taps[points.clone()];
                for ((factors, [_, y, z]), first) in
                    factors.iter_mut().zip(taps).zip(&batch.planes[points])
                {
                    let z = tap(z, plane - first);
                    for (factors, y) in factors[..FOURS - 1].iter_mut().zip(y) {
                        *factors = *(y.load(simd) * z);
                    }
                }
                let nodes = &mut patch.0[plane * plane_size + batch.start..];
                let shape = [lines.min(4 * (FOURS - 1)), line_size];
                match fills_registers::<S>() {
                    true => spread_plane::<S, FOURS, 4>(simd, taps, &factors, nodes, shape),
                    false => spread_plane::<S, FOURS, 2>(simd, taps, &factors, nodes, shape),
                }
            }
            from += batch.planes.len();
        }
    }

    #[inline(always)]
    fn read_sorted<S: Simd, const FOURS: usize>(
        &mut self,
        simd: S,
        patch: &Patch,
        sums: &mut [f64],
    ) {
        let ([depth, lines], [plane_size, line_size]) = self.shape(4 * (FOURS - 1));
        let (mut from, mut planes) = (0, [0; LINE_BATCH]);
        let mut totals = [Four::default(); LINE_BATCH];
        while from < self.sorted.len() {
            let batch = self.batch::<S, FOURS>(simd, from, &mut planes);
            for (plane, points) in batch.by_plane(depth) {
                let nodes = &patch.0[plane * plane_size + batch.start..];
                let nodes = &nodes[..(4 * (FOURS - 1) - 1) * line_size + FOURS];
                // Two points share each load of the nodes. An odd one out is paired with itself.
                for first in points.clone().step_by(2) {
                    let pair = [first, (first + 1).min(points.end - 1)];
                    let taps = [&batch.taps[pair[0]], &batch.taps[pair[1]]];
                    let mut columns = [Strip::<S, FOURS>::zero(simd); 2];
                    let groups = taps[0][1][..FOURS - 1].iter().zip(&taps[1][1]).take(lines / 4);
                    for (group, (first, second)) in groups.enumerate() {
                        let factors = first.0.iter().zip(&second.0);
                        for (line, (&y0, &y1)) in (4 * group..).zip(factors) {
                            let nodes = Strip::load(simd, &nodes[line * line_size..]);
                            columns[0].add(&nodes, y0);
                            columns[1].add(&nodes, y1);
                        }
                    }
                    let before = [totals[pair[0]].load(simd), totals[pair[1]].load(simd)];
                    for (at, [x, _, z]) in taps.into_iter().enumerate() {
                        let total = columns[at].dot(&Strip::load(simd, x));
                        totals[pair[at]].0 =
                            *total.mul_add(tap(z, plane - batch.planes[pair[at]]), before[at]);
                    }
                }
            }
            let count = batch.planes.len();
            for (&entry, total) in self.sorted[from..][..count].iter().zip(&mut totals) {
                sums[usize::from(entry as u16)] = std::mem::take(total).load(simd).reduce_sum();
            }
            from += count;
        }
    }
}

impl<const FOURS: usize> LineBatch<'_, FOURS> {
    /// Each plane that the batch reaches, with the points that reach it.
    #[inline(always)]
    fn by_plane(&self, depth: usize) -> impl Iterator<Item = (usize, std::ops::Range<usize>)> {
        let (planes, mut points) = (self.planes, 0..0);
        (planes[0]..planes[planes.len() - 1] + depth).map(move |plane| {
            if depth == 1 {
                return (plane, 0..planes.len());
            }
            points.start +=
                planes[points.start..].iter().take_while(|&&first| first + depth <= plane).count();
            points.end += planes[points.end..].iter().take_while(|&&first| first <= plane).count();
            (plane, points.clone())
        })
    }
}

/// Adds some points' windows on `x` to so many lines of one plane, `N` lines at a time. `factors`
/// has each point's weight on each line.
#[inline(always)]
fn spread_plane<S: Simd, const FOURS: usize, const N: usize>(
    simd: S,
    taps: &[[[Four; FOURS]; MAX_AXES]],
    factors: &[[[f64; 4]; FOURS]],
    nodes: &mut [Four],
    [lines, line_size]: [usize; 2],
) {
    for line in (0..lines / N).map(|group| N * group) {
        let nodes = &mut nodes[line * line_size..][..(N - 1) * line_size + FOURS];
        let mut sums = [Strip::<S, FOURS>::zero(simd); N];
        for ([x, ..], factors) in taps.iter().zip(factors) {
            let (x, factors) = (Strip::load(simd, x), &factors.as_flattened()[line..line + N]);
            for at in 0..N {
                sums[at].add(&x, factors[at]);
            }
        }
        for (at, sums) in sums.iter().enumerate() {
            let mut strip = Strip::load(simd, &nodes[at * line_size..]);
            strip.add(sums, 1.0);
            strip.store(&mut nodes[at * line_size..]);
        }
    }
}

/// The indexes of the points in some runs.
pub(super) fn points<'a>(runs: &'a [Run]) -> impl Iterator<Item = usize> + 'a {
    runs.iter().flat_map(|run| run.points).map(|&point| point as usize)
}

#[inline(always)]
fn tap(window: &[Four], node: usize) -> f64 {
    window[node / 4].0[node % 4]
}
