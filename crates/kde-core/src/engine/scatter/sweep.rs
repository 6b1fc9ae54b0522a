//! The sweep engine, for the kernels `(1 - r^2)^p` with `p` from 1 to 3.
//!
//! Along a line of the grid, a row adds one polynomial over one chord. Its coefficients are added
//! where the chord begins and subtracted where it ends, and running sums give each node's
//! polynomial. The cost is that of the chords, however long they are.
//!
//! # Error bound
//!
//! A line is cut into segments two bandwidths long. Each has its own table, for the rows in it,
//! and its own origin, so the terms of a row's polynomial add up to at most `10^p` times its share.
//! After `k` chords have begun, a running sum has been rounded at most `4 k` times, since adding 0
//! is exact. Rounded positions move a term by at most `2 p` times their error. A count is carried
//! beside the coefficients, exactly; chords err on the long side, so where it is 0 the sum is 0.

use std::ops::Range;

use fearless_simd::dispatch;

use super::{Ruler, Slabs};
use crate::engine::falloff::polynomial_power;
use crate::engine::vector::to_index;
use crate::engine::{Model, vouch};
use crate::{Grid, parallel};

/// A chord's beginning adds `BEGUN + 1` to the count and its end takes 1 off, so the count holds
/// both the chords begun and those still open.
const BEGUN: f64 = (1 << 26) as f64;

/// Chords are located this many at a time, in vector registers.
const CHORDS: usize = 256;

/// The most memory for the tables of one node of the first axis.
const MOST_TABLE_BYTES: usize = 1 << 26;

/// What the model lacks for this engine, if anything.
pub(in crate::engine) fn needs(model: &Model) -> Option<&'static str> {
    if !matches!(polynomial_power(model.kernel.kernel()), Some(1..)) {
        Some("the Epanechnikov, biweight or triweight kernel")
    } else if model.sample.len() as f64 >= BEGUN {
        Some("fewer than 2^26 rows")
    } else {
        super::needs(model)
    }
}

/// The layout of the tables for a grid.
pub(in crate::engine) struct Sweep<'a> {
    model: &'a Model,
    grid: &'a Grid,
    pub(in crate::engine) rulers: Vec<Ruler>,
    power: usize,
    /// The most that rounded positions move `r^2`.
    slack: f64,
    /// In steps along the last axis: the longest half chord, which is also half a segment.
    reach: f64,
    segments: usize,
    /// The entries in a segment's table.
    span: usize,
}

/// The count, then the coefficients from the lowest.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Entry<const N: usize>([f64; N]);

/// Chords that are waiting to be entered in the tables.
struct Chords {
    len: usize,
    line: [f64; CHORDS],
    /// In steps along the last axis.
    position: [f64; CHORDS],
    /// `1 - r^2` at the chord's middle.
    height: [f64; CHORDS],
    share: [f64; CHORDS],
}

impl<'a> Sweep<'a> {
    /// `None` where the kernel reaches under a step, or the tables would be too large.
    pub(in crate::engine) fn new(model: &'a Model, grid: &'a Grid) -> Option<Self> {
        let (rulers, power) =
            (Ruler::all(model, grid, 1.0), polynomial_power(model.kernel.kernel())?);
        let last = rulers[rulers.len() - 1];
        let slack = 4.0 * rulers.iter().map(|ruler| ruler.uncertainty / ruler.radius).sum::<f64>();
        if !(rulers.iter().all(Ruler::is_sound) && last.radius >= 1.0 && slack < 0.01) {
            return None;
        }
        let reach = last.radius * (1.0 + slack);
        let segments = (last.len as f64 / (2.0 * reach)) as usize + 2;
        let span = ((4.0 * reach) as usize + 5).min(last.len + 1);
        let sweep = Self { model, grid, rulers, power, slack, reach, segments, span };
        (sweep.table_bytes() <= MOST_TABLE_BYTES).then_some(sweep)
    }

    /// About the relative error, which grows with the rows in a segment.
    pub(in crate::engine) fn typical_error(&self, rows_in_reach: f64) -> f64 {
        8.0 * (self.slack + 10f64.powi(self.power as i32) * f64::EPSILON * rows_in_reach)
    }

    /// The lines at one node of the first axis.
    fn lines_per_node(&self) -> usize {
        if self.rulers.len() == 3 { self.rulers[1].len } else { 1 }
    }

    fn table_bytes(&self) -> usize {
        self.lines_per_node() * self.segments * self.span * size_of::<f64>() * (2 * self.power + 2)
    }

    /// The sum at each node, or NaN where it cannot be vouched for.
    pub(in crate::engine) fn sums(&self) -> Vec<f64> {
        let (mut sums, mut errors) = (vec![0.0; self.grid.len()], vec![0.0; self.grid.len()]);
        match self.power {
            1 => self.fill::<4>(&mut sums, &mut errors),
            2 => self.fill::<6>(&mut sums, &mut errors),
            _ => self.fill::<8>(&mut sums, &mut errors),
        }
        vouch::each(self.model, &mut sums, &errors);
        sums
    }

    fn fill<const N: usize>(&self, sums: &mut [f64], errors: &mut [f64]) {
        let (level, line_size) = (self.model.level, self.segments * self.span);
        if self.rulers.len() == 1 {
            let rows = self.model.sample.len();
            let spans = parallel::spans(rows, (rows / 8).max(8 * line_size).max(1 << 15));
            let tables = parallel::map(spans.len() > 1, spans, |rows| {
                let mut tables = vec![Entry([0.0; N]); line_size];
                dispatch!(level, _ => self.enter_on_line(rows, &mut tables));
                tables
            });
            let total = tables.into_iter().reduce(|mut total, tables| {
                total.iter_mut().zip(&tables).for_each(|(total, entry)| total.add(entry.0));
                total
            });
            return dispatch!(level, _ => self.resolve(&total.unwrap_or_default(), sums, errors));
        }
        let slabs = Slabs::new(self.model, self.grid, &self.rulers, self.table_bytes());
        let outputs = sums.chunks_mut(slabs.size()).zip(errors.chunks_mut(slabs.size()));
        slabs.for_each(outputs, Vec::new, |tables, nodes, rows, (sums, errors)| {
            tables.clear();
            tables.resize(nodes.len() * self.lines_per_node() * line_size, Entry([0.0; N]));
            dispatch!(level, _ => {
                self.enter_in_slab(&nodes, rows, tables);
                self.resolve(tables, sums, errors);
            });
        });
    }

    #[inline(always)]
    fn enter_on_line<const N: usize>(&self, rows: Range<usize>, tables: &mut [Entry<N>]) {
        let (mut chords, sample) = (Chords::new(), &self.model.sample);
        for (values, first) in
            sample.values()[rows.clone()].chunks(CHORDS).zip(rows.step_by(CHORDS))
        {
            chords.len = values.len();
            sample.write_shares(first, &mut chords.share[..values.len()]);
            chords
                .position
                .iter_mut()
                .zip(values)
                .for_each(|(to, &x)| *to = self.rulers[0].position(x));
            self.enter(&mut chords, tables);
        }
    }

    #[inline(always)]
    fn enter_in_slab<const N: usize>(
        &self,
        slab: &Range<usize>,
        rows: &[u32],
        tables: &mut [Entry<N>],
    ) {
        let (mut chords, sample, last) = (Chords::new(), &self.model.sample, self.rulers.len() - 1);
        // Lines are told apart by `y`, and in three dimensions also by `z`.
        let (z_ruler, y_ruler) = (&self.rulers[0], &self.rulers[last - 1]);
        let y_nodes = if last == 1 { slab.clone() } else { 0..y_ruler.len };
        let (z_scale, y_scale) = (z_ruler.radius.recip(), y_ruler.radius.recip());
        for &row in rows {
            let (x, share) = (sample.row(row as usize), sample.share(row as usize));
            let (z, y) = (z_ruler.position(x[0]), y_ruler.position(x[last - 1]));
            let position = self.rulers[last].position(x[last]);
            for plane in if last == 1 {
                slab.start..slab.start + 1
            } else {
                z_ruler.near(z, z_ruler.radius, slab)
            } {
                let (top, half) = if last == 1 {
                    (1.0, y_ruler.radius)
                } else {
                    let top = 1.0 - ((plane as f64 - z) * z_scale).powi(2);
                    (top, y_ruler.radius * (top + self.slack).abs().sqrt())
                };
                let first_line =
                    ((plane - slab.start) * y_nodes.len()) as f64 - y_nodes.start as f64;
                let mut near = y_ruler.near(y, half, &y_nodes);
                while !near.is_empty() {
                    // A whole vector of chords is written, and those past the range are overwritten.
                    const STEPS: [f64; 8] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
                    if chords.len + STEPS.len() > CHORDS {
                        self.enter(&mut chords, tables);
                    }
                    let (at, count) = (chords.len, near.len().min(STEPS.len()));
                    let first = near.start as i64 as f64;
                    for (lane, step) in STEPS.into_iter().enumerate() {
                        chords.line[at..at + 8][lane] = first_line + (first + step);
                        chords.height[at..at + 8][lane] =
                            top - ((first + step - y) * y_scale).powi(2);
                    }
                    chords.position[at..at + 8].fill(position);
                    chords.share[at..at + 8].fill(share);
                    (chords.len, near.start) = (at + count, near.start + count);
                }
            }
        }
        self.enter(&mut chords, tables);
    }

    /// The first node in a segment's table, and the segment's middle.
    #[inline(always)]
    fn segment(&self, index: f64) -> (f64, f64) {
        let middle = index * (2.0 * self.reach);
        let nodes = self.rulers[self.rulers.len() - 1].len as f64;
        (between((middle - (2.0 * self.reach + 1.0)).floor(), 0.0, nodes), middle)
    }

    /// Enters the waiting chords in the tables.
    #[inline(always)]
    fn enter<const N: usize>(&self, chords: &mut Chords, tables: &mut [Entry<N>]) {
        let ruler = &self.rulers[self.rulers.len() - 1];
        let (nodes, per_step, per_segment) =
            (ruler.len as f64, ruler.radius.recip(), 0.5 / self.reach);
        let (segments, span, len) =
            (self.segments as f64, self.span as f64, std::mem::take(&mut chords.len).min(CHORDS));
        let (mut begins, mut ends) = ([0; CHORDS], [0; CHORDS]);
        for at in 0..len {
            // A row out of reach is moved next to the grid, and its chord made empty.
            let position = between(chords.position[at], -self.reach, nodes - 1.0 + self.reach);
            let height = chords.height[at] + self.slack;
            let is_cut = position == chords.position[at] && height >= 0.0 && chords.share[at] > 0.0;
            let half = ruler.radius * between(height, 0.0, 2.0).sqrt();
            let segment = (position * per_segment).round_ties_even();
            let (first, middle) = self.segment(segment);
            let table = (chords.line[at] * segments + segment) * span - first;
            let begin = between((position - half).ceil(), 0.0, nodes);
            let end =
                if is_cut { between((position + half).floor() + 1.0, 0.0, nodes) } else { begin };
            (begins[at], ends[at]) = (to_index(table + begin), to_index(table + end));
            chords.position[at] = (position - middle) * per_step;
        }
        for at in 0..len {
            if begins[at] != ends[at] {
                let mut entry =
                    expand::<N>(chords.height[at], chords.position[at], chords.share[at]);
                tables[begins[at] as usize].add(entry);
                entry[0] = 1.0;
                tables[ends[at] as usize].add(entry.map(
                    #[inline(always)]
                    |value| -value,
                ));
            }
        }
    }

    /// Adds the running sums of the tables to the nodes of their lines.
    #[inline(always)]
    fn resolve<const N: usize>(&self, tables: &[Entry<N>], sums: &mut [f64], errors: &mut [f64]) {
        let ruler = &self.rulers[self.rulers.len() - 1];
        let share = self.model.sample.largest_share();
        let rounding = 10f64.powi(self.power as i32) * 1.1 * f64::EPSILON * share;
        let (misplaced, per_step) = (self.power as f64 * self.slack * share, ruler.radius.recip());
        let lines = sums.chunks_mut(ruler.len).zip(errors.chunks_mut(ruler.len));
        for (tables, (sums, errors)) in tables.chunks(self.segments * self.span).zip(lines) {
            for (segment, table) in tables.chunks(self.span).enumerate() {
                let (first, middle) = self.segment(segment as f64);
                let (mut running, mut node) = (Entry([0.0; N]), first);
                let nodes = sums[first as usize..].iter_mut().zip(&mut errors[first as usize..]);
                for (entry, (sum, error)) in table.iter().zip(nodes) {
                    running.add(entry.0);
                    let begun = (running.0[0] * BEGUN.recip()).floor();
                    let open = running.0[0] - begun * BEGUN;
                    if open > 0.0 {
                        let offset = (node - middle) * per_step;
                        *sum +=
                            running.0[1..].iter().rfold(0.0, |value, term| value * offset + term);
                        *error += rounding * begun * (2.0 * begun + 16.0) + misplaced * open;
                    }
                    node += 1.0;
                }
            }
        }
    }
}

impl Chords {
    fn new() -> Self {
        let [line, position, share] = [[0.0; CHORDS]; 3];
        Self { len: 0, line, position, height: [1.0; CHORDS], share }
    }
}

impl<const N: usize> Entry<N> {
    #[inline(always)]
    fn add(&mut self, terms: [f64; N]) {
        self.0.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }
}

/// The entry that begins the polynomial `share * (height - (u - centre)^2)^p` in `u`.
#[inline(always)]
fn expand<const N: usize>(height: f64, centre: f64, share: f64) -> [f64; N] {
    let (constant, linear) = (height - centre * centre, 2.0 * centre);
    let mut entry = [0.0; N];
    entry[..4].copy_from_slice(&[BEGUN + 1.0, share * constant, share * linear, -share]);
    for top in (3..N - 1).step_by(2) {
        let factor = entry;
        entry[1..].fill(0.0);
        for at in 1..=top {
            entry[at] += factor[at] * constant;
            entry[at + 1] += factor[at] * linear;
            entry[at + 2] -= factor[at];
        }
    }
    entry
}

/// [`f64::clamp`] in two instructions.
#[inline(always)]
fn between(x: f64, low: f64, high: f64) -> f64 {
    let x = if x > low { x } else { low };
    if x < high { x } else { high }
}
