//! A Gaussian of the chord, summed through a lattice of longitudes and latitudes.
//!
//! This is the von Mises-Fisher kernel, `exp(kappa (cos(angle) - 1))`. It is not a product over the
//! two coordinates. But it is a smooth and periodic function of each, even past the poles, and its
//! spectrum falls off as a Gaussian's does. So, as in the multilevel summation of Brandt and
//! Lubrecht (1990):
//!
//! 1. The rows are replaced by signed masses at the lattice's nodes, over which any such function
//!    has the same sum. The rows are spread through a planar Gaussian window, and a [`sharpening`]
//!    filter then undoes that blur.
//! 2. At each of the grid's latitudes, the exact kernel is summed over those masses. Along a
//!    *ring*, the lattice's nodes at one latitude, that is a convolution.
//! 3. The sums are interpolated to the grid's longitudes.
//!
//! # Error bound
//!
//! The lattice's step is `STEP` standard deviations of the kernel, and the window's deviation is
//! one step. Aliasing then gives each term a relative error of at most
//! `8 exp(-2 pi^2 (1 - STEP^2))`, or 1.5e-7, as on the [planar lattice](crate::engines::lattice).
//! The two filters are exact but for high frequencies, of which the kernel has little: integrated
//! over its spectrum, each is off by under 1e-14 of a row's peak. The window and the kernel are cut
//! off at about that height too. Only rows within a few deviations bring such errors to a node, so
//! they add up to less than `ABSOLUTE` times the most weight that lies under one kernel.

use std::f64::consts::{FRAC_PI_2, LOG2_E, PI, TAU};
use std::ops::Range;

use fearless_simd::prelude::*;

use super::convolution::{BLOCK, REACH, correlate, interpolation, sharpening};
use super::{Angles, RELATIVE_FRACTION, Row, SphereSum, widest_longitude};
use crate::numeric::exp_each;
use crate::simd::{Exp2, Packed, Vector, WIDTH, dispatch};
use crate::{Kernel, parallel};

/// The lattice's step, in standard deviations of the kernel.
const STEP: f64 = 0.31;

/// The relative and absolute parts of the error bound, which the module comment derives.
const RELATIVE: f64 = 2e-7;
const ABSOLUTE: f64 = 2e-13;

/// The window and the kernel are cut off at this many of their standard deviations.
const RADIUS: usize = 8;

/// A row's masses lie within this many steps of it.
const SPREAD: usize = RADIUS + REACH;

/// The spectrum of a wide kernel falls more slowly than a Gaussian's. Adding this to `kappa` allows
/// for that.
const SLACK: f64 = 4.0;

/// The rings that are spread onto together.
const BAND: usize = 32;

/// This many nodes take about 250 MB in all.
const MOST_NODES: f64 = 8e6;

/// The rows whose windows are computed in one loop, so that their exponentials overlap in time.
const TOGETHER: usize = 16;

pub(super) struct SphereLattice<'a> {
    sum: &'a SphereSum,
    axes: [Angles; 2],
    /// The concentration: one over the squared bandwidth on the unit sphere.
    kappa: f64,
    /// The angle that the kernel reaches.
    angle: f64,
    /// The latitudes of the rings, of which the first and last [`SPREAD`] only feed the others.
    rings: Angles,
    /// The nodes in a whole ring: an even number. Node 0 is at the grid's first longitude.
    period: i64,
    /// The nodes that are held, and those at which sums are formed.
    held: Range<i64>,
    summed: Range<i64>,
}

/// A ring's masses, at the summed nodes and `margin` more on each side.
struct Ring {
    latitude: f64,
    margin: usize,
    masses: Vec<f64>,
}

impl<'a> SphereLattice<'a> {
    /// `None` if it cannot serve this sum, or would be too large.
    pub(super) fn new(
        sum: &'a SphereSum,
        axes @ [longitudes, latitudes]: [Angles; 2],
    ) -> Option<Self> {
        let (kappa, angle) = (sum.width().powi(-2), sum.angle(RADIUS as f64));
        let (south, north) = (latitudes.start - angle, latitudes.end() + angle);
        let step = STEP / (kappa + SLACK).sqrt();
        let (cosine, spread) = (0f64.clamp(south, north).cos(), SPREAD as f64 * step);
        let period = 2.0 * (PI * (kappa * cosine * cosine + SLACK).sqrt() / STEP).ceil();
        // Where the kernel reaches a pole, the masses that lie past it count too.
        let end =
            |end: f64| if end.abs() < FRAC_PI_2 { end } else { (FRAC_PI_2 + spread).copysign(end) };
        let count = (end(north) - end(south)) / step + 2.0 * (SPREAD + 1) as f64;

        let span = (longitudes.end() - longitudes.start) / TAU * period + (2 * REACH + 1) as f64;
        let margin = widest_longitude(south.abs().max(north), angle) / TAU * period
            + (SPREAD + BLOCK + 1) as f64;
        let width = period.min(span + 2.0 * margin);
        let is_suited = *sum.model.kernel.kernel() == Kernel::Gaussian
            && RELATIVE <= RELATIVE_FRACTION * sum.model.tolerance / 2.0
            && count * width.max(span) <= MOST_NODES;
        let first = -(REACH as i64);
        is_suited.then(|| Self {
            sum,
            axes,
            kappa,
            angle,
            rings: Angles { start: end(south) - spread, step, len: count as usize },
            period: period as i64,
            held: first - margin as i64..first - margin as i64 + width as i64,
            summed: first..first + (span as usize + 1).next_multiple_of(BLOCK) as i64,
        })
    }

    /// The rough time in nanoseconds.
    pub(super) fn cost(&self) -> f64 {
        /// Nanoseconds for each row, each node of the lattice or the grid, and each multiply-add.
        const ROW: f64 = 30.0;
        const NODE: f64 = 25.0;
        const TAP: f64 = 0.035;

        let latitudes = self.axes[1];
        let taps =
            |at| 2.0 * self.margin(latitudes.at(at)) as f64 * 2.0 * self.angle / self.rings.step;
        ROW * self.sum.model.sources.len() as f64
            + NODE * (self.rings.len * len(&self.held) + self.axes[0].len * latitudes.len) as f64
            + TAP * len(&self.summed) as f64 * (0..latitudes.len).map(taps).sum::<f64>()
    }

    /// The sums, and their absolute error.
    pub(super) fn sums(&self) -> (Vec<f64>, f64) {
        let ([longitudes, latitudes], level) = (self.axes, self.sum.model.level);
        let spread = self.spread();
        let (heaviest, rings) = (heaviest_block(&spread), self.sharpened(spread));
        let widest = rings.iter().map(|ring| ring.margin).max().unwrap_or(0);
        let versines = Vec::from_iter(
            (0..=widest).map(|nodes| versine(nodes as f64 * TAU / self.period as f64)),
        );
        let columns = Vec::from_iter((0..longitudes.len).map(|at| {
            let position = at as f64 * longitudes.step / TAU * self.period as f64;
            (position as usize + 1, interpolation(position.fract()))
        }));
        let mut sums = vec![0.0; longitudes.len * latitudes.len];
        parallel::map(true, sums.chunks_mut(longitudes.len).enumerate(), |(at, sums)| {
            let line = self.line(latitudes.at(at), &rings, &versines);
            dispatch!(level, simd => for (sum, (first, weights)) in sums.iter_mut().zip(&columns) {
                let mut total = Vector::splat(simd, 0.0);
                for (weights, values) in weights.as_chunks().0.iter().zip(line[*first..][..2 * REACH].as_chunks().0) {
                    total = Vector::load_array_ref(simd, weights).mul_add(Vector::load_array_ref(simd, values), total);
                }
                *sum = total.as_slice().iter().sum();
            });
        });
        let highest = sums.iter().copied().fold(heaviest, f64::max);
        // The rows beyond the lattice are out of the kernel's reach.
        let beyond = (-0.5 * (RADIUS as f64 + STEP * REACH as f64).powi(2)).exp();
        (sums, ABSOLUTE * highest + beyond)
    }

    /// The nodes along a ring that the kernel reaches from this latitude, on each side.
    fn margin(&self, latitude: f64) -> usize {
        (widest_longitude(latitude, self.angle) / TAU * self.period as f64).round() as usize
    }

    /// Each ring's held nodes, after every row has been spread through the window.
    fn spread(&self) -> Vec<Vec<f64>> {
        let (period, width, rings) = (self.period as f64, len(&self.held), self.rings);
        // A window starts at a whole vector, and the nodes of a band at `-WIDTH`.
        let stride = width / WIDTH + 3;
        let tiles = width.div_ceil(BAND);
        let (scales, origin) = ([period / TAU, 1.0 / rings.step], self.axes[0].start);
        let tile_of = |[x, y, _]: &mut Row| {
            *x = (*x - origin) * scales[0] - self.held.start as f64;
            if !(0.0..period).contains(x) {
                *x = (*x - period * (*x / period).floor()).clamp(0.0, period.next_down());
            }
            *y = (*y - rings.start) * scales[1];
            let is_held = *x < width as f64 && (0.0..rings.len as f64).contains(y);
            let tile = *y as u32 as usize / BAND * tiles + *x as u32 as usize / BAND;
            if is_held { tile..tile + 1 } else { 0..0 }
        };
        let bands = self.sum.by_band([rings.len.div_ceil(BAND), tiles], tile_of, |band, rows| {
            let mut nodes = vec![Packed::<1>::splat(0.0); (BAND + 2 * RADIUS) * stride];
            dispatch!(self.sum.model.level, simd => for rows in rows.iter().flat_map(|rows| rows.chunks(TOGETHER)) {
                add_windows(simd, rows, band * BAND, &mut nodes, stride);
            });
            nodes
        });
        parallel::map(true, 0..rings.len, |ring| {
            let (mut nodes, line) = (vec![0.0; width], ring + RADIUS - 1);
            for band in line.saturating_sub(2 * RADIUS) / BAND..bands.len().min(line / BAND + 1) {
                let vectors = &bands[band][(line - band * BAND) * stride..][..stride];
                let mut at = (-(WIDTH as i64)).rem_euclid(self.period) as usize;
                for value in vectors.iter().flat_map(|vector| vector.0[0]) {
                    if let Some(node) = nodes.get_mut(at) {
                        *node += value;
                    }
                    at = if at + 1 == self.period as usize { 0 } else { at + 1 };
                }
            }
            nodes
        })
    }

    /// The masses, from the rows that were spread.
    fn sharpened(&self, spread: Vec<Vec<f64>>) -> Vec<Ring> {
        let (taps, level, width) =
            (sharpening(), self.sum.model.level, len(&self.held).next_multiple_of(BLOCK));
        let along = parallel::map(true, spread, |ring| {
            correlate(
                level,
                &[(
                    &taps,
                    &self.unrolled(&ring, self.held.start - REACH as i64, width + 2 * REACH),
                )],
                width,
            )
        });
        parallel::map(true, SPREAD..along.len() - SPREAD, |ring| {
            let pairs =
                Vec::from_iter(taps.chunks(1).zip(along[ring - REACH..].iter().map(Vec::as_slice)));
            let masses = correlate(level, &pairs, width);
            // A ring past a pole lies on the far side of the sphere.
            let (sine, cosine) = self.rings.at(ring).sin_cos();
            let (latitude, shift) =
                (sine.atan2(cosine.abs()), if cosine < 0.0 { self.period / 2 } else { 0 });
            let margin = self.margin(latitude);
            let (first, count) =
                (self.summed.start + shift - margin as i64, len(&self.summed) + 2 * margin);
            Ring {
                latitude,
                margin,
                masses: self.unrolled(&masses[..len(&self.held)], first, count),
            }
        })
    }

    /// So many values from the `first` node on, given those at the held nodes. Any other is 0.
    fn unrolled(&self, held: &[f64], first: i64, count: usize) -> Vec<f64> {
        let (mut values, period) = (Vec::with_capacity(count), self.period as usize);
        let mut at = (first - self.held.start).rem_euclid(self.period) as usize;
        while values.len() < count {
            let end = period.min(at + count - values.len());
            let filled = values.len() + end - at;
            values.extend(&held[at.min(held.len())..end.min(held.len())]);
            values.resize(filled, 0.0);
            at = 0;
        }
        values
    }

    /// The sums at one latitude, at the summed nodes. `versines` are those of whole steps along a
    /// ring.
    fn line(&self, latitude: f64, rings: &[Ring], versines: &[f64]) -> Vec<f64> {
        let (mut taps, mut lines) = (Vec::new(), Vec::new());
        for ring in rings.iter().filter(|ring| (ring.latitude - latitude).abs() <= self.angle) {
            let across = self.kappa * versine(ring.latitude - latitude);
            let along = self.kappa * latitude.cos() * ring.latitude.cos();
            let is_reached =
                |versine: &f64| across + along * versine <= (RADIUS * RADIUS / 2) as f64;
            let reach = versines[1..=ring.margin].partition_point(is_reached);
            // The node opposite must count only once.
            let behind = reach.min(self.period as usize / 2 - 1);
            let steps = versines[1..=behind].iter().rev().chain(&versines[..=reach]);
            lines.push((
                taps.len()..taps.len() + behind + reach + 1,
                &ring.masses[ring.margin - behind..],
            ));
            taps.extend(steps.map(|versine| -across - along * versine));
        }
        exp_each(&mut taps);
        let pairs = Vec::from_iter(lines.into_iter().map(|(own, masses)| (&taps[own], masses)));
        correlate(self.sum.model.level, &pairs, len(&self.summed))
    }
}

/// Adds some rows' windows to a band, whose first line is `RADIUS - 1` below the ring `bottom`.
#[inline(always)]
fn add_windows<S: Simd>(
    simd: S,
    rows: &[Row],
    bottom: usize,
    nodes: &mut [Packed<1>],
    stride: usize,
) {
    let lanes = Vector::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    // For each row: its first vector, and three vectors of factors along a ring and two across.
    let (mut firsts, mut factors) = ([0; TOGETHER], [[lanes; 5]; TOGETHER]);
    for ((&[x, y, _], first), factors) in rows.iter().zip(&mut firsts).zip(&mut factors) {
        let (node, ring) = (x as u32 / WIDTH as u32 * WIDTH as u32, y as u32);
        let (along, across) = (lanes + (f64::from(node) - x), lanes + (f64::from(ring + 1) - y));
        *first = (ring as usize - bottom) * stride + node as usize / WIDTH;
        *factors = [along - 8.0, along, along + 8.0, across - 8.0, across];
    }
    for factor in factors[..rows.len()].as_flattened_mut() {
        *factor = Exp2::Degree10.of(*factor * *factor * (-0.5 * LOG2_E));
    }
    for ((row, first), factors) in rows.iter().zip(firsts).zip(&factors) {
        let (weight, along) = (row[2] * (1.0 / TAU), [factors[0], factors[1], factors[2]]);
        let heights = [*(factors[3] * weight), *(factors[4] * weight)];
        for (at, &height) in heights.as_flattened().iter().enumerate() {
            for (slot, factor) in nodes[first + at * stride..][..3].iter_mut().zip(&along) {
                slot.store([factor.mul_add(height, slot.load(simd)[0])]);
            }
        }
    }
}

/// The most weight in a square of nodes that has about a kernel's area.
fn heaviest_block(rings: &[Vec<f64>]) -> f64 {
    let heaviest = parallel::map(true, rings.chunks(RADIUS), |rings| {
        let mut sums = vec![0.0; rings[0].len()];
        rings
            .iter()
            .for_each(|ring| sums.iter_mut().zip(ring).for_each(|(sum, node)| *sum += node));
        sums.chunks(RADIUS).map(|sums| sums.iter().sum()).fold(0.0, f64::max)
    });
    heaviest.into_iter().fold(0.0, f64::max)
}

/// `1 - cos(angle)`, which keeps its digits near 0.
fn versine(angle: f64) -> f64 {
    2.0 * (0.5 * angle).sin().powi(2)
}

fn len(nodes: &Range<i64>) -> usize {
    (nodes.end - nodes.start) as usize
}
