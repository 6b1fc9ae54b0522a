//! The distribution of `f(X)` by quasi-Monte Carlo sampling from the estimate, in any dimension.
//!
//! A point is a row, a radius and a direction. Rows are taken in turn, in proportion to their
//! weights and in order of their density, so that consecutive points are alike. The radii and
//! directions of any run of points then cover their ranges evenly, which leaves less error than
//! independent draws would.

use std::f64::consts::{GOLDEN_RATIO, SQRT_2, TAU};

use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::radii::Radii;
use crate::estimate::Definition;
use crate::{Kde, Mixture, Points, Result, Term, parallel};

/// Independent draws would leave a standard error of at most 0.0014 in a probability.
const DRAWS: usize = 1 << 17;

/// The draws that find a ceiling on the levels (see [`Draws::up_to`]), and the most mass below it
/// for which that saves time.
const PILOT_DRAWS: usize = 1 << 11;
const MOST_BELOW: f64 = 0.6;

/// A mixture's terms share the draws by weight, but each gets at least this many.
const LEAST_DRAWS: usize = 1 << 10;

/// Points are evaluated about this many coordinates at a time.
const BATCH_VALUES: usize = 1 << 22;

/// Up to this dimension, directions are spread evenly, and a density at every row is cheap.
const FEW_COLUMNS: usize = 3;

/// Rows are ordered by their log density in steps of this size, which rounding cannot reorder.
const ORDER_STEP: f64 = 1.0 / 64.0;

/// The steps of a Kronecker sequence: the golden ratio and the square roots of 2, 3 and 7. Their
/// multiples, modulo 1, fill a cube evenly.
const STRIDES: [f64; 4] = [GOLDEN_RATIO, SQRT_2, 1.732_050_807_568_877, 2.645_751_311_064_591];

/// Each point's log density, in increasing order, and the weight of the points up to it.
pub(super) struct Draws(Vec<(f64, f64)>);

impl Draws {
    /// Draws that give every [quantile](Self::log_quantile) up to this part.
    ///
    /// In many dimensions a few draws first find a level that is surely above that quantile. The
    /// sum at any other draw then stops once it is known to reach that level.
    pub(super) fn up_to(mixture: &Mixture, part: f64) -> Result<Self> {
        let error = (part * (1.0 - part) / PILOT_DRAWS as f64).sqrt();
        let surely_more = part + 4.0 * (error + 1.0 / PILOT_DRAWS as f64);
        if mixture.dimension() > FEW_COLUMNS
            && mixture.terms().len() == 1
            && surely_more < MOST_BELOW
        {
            let ceiling = Self::new(mixture, PILOT_DRAWS, None)?.log_quantile(surely_more);
            let draws = Self::new(mixture, DRAWS, Some(ceiling))?;
            if draws.log_quantile(part) < ceiling {
                return Ok(draws);
            }
        }
        Self::new(mixture, DRAWS, None)
    }

    fn new(mixture: &Mixture, count: usize, ceiling: Option<f64>) -> Result<Self> {
        let mut draws = Vec::with_capacity(count);
        for term in mixture.terms() {
            draws.extend(draws_of(term, mixture, count, ceiling)?);
        }
        draws.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut total = 0.0;
        for (_, weight) in &mut draws {
            total += *weight;
            *weight = total;
        }
        Ok(Self(draws))
    }

    /// The log of the highest level with at most this part of the mass below it.
    pub(super) fn log_quantile(&self, part: f64) -> f64 {
        let Some((&(highest, total), rest)) = self.0.split_last() else { return f64::NEG_INFINITY };
        let below = rest.partition_point(|&(_, weight)| weight <= part * total);
        rest.get(below).map_or(highest, |&(log, _)| log)
    }
}

/// The mixture's log density at points from one term, each with its part of the term's weight.
fn draws_of(
    term: &Term,
    mixture: &Mixture,
    count: usize,
    ceiling: Option<f64>,
) -> Result<Vec<(f64, f64)>> {
    let (kde, columns, weight) =
        (term.estimate.numbers(), term.estimate.columns(), term.log_weight.exp());
    let definition @ Definition { kernel, bandwidth, .. } = kde.definition();
    let count = LEAST_DRAWS.max((weight * count as f64) as usize);
    let (rows, radii, dimension) = (rows_in_turn(kde, count)?, Radii::new(kernel), kde.dimension());
    let rng = &mut Pcg64::seed_from_u64(0);
    let mut draws = Vec::with_capacity(count);
    for batch in parallel::spans(count, BATCH_VALUES.div_ceil(dimension)) {
        let (mut points, mut weights) = (vec![0.0; batch.len() * dimension], Vec::new());
        for (draw, point) in batch.zip(points.chunks_mut(dimension)) {
            let [radial, turn, rise, _] = uniforms(draw);
            match dimension {
                1 => point[0] = 1f64.copysign(turn - 0.5),
                2..=FEW_COLUMNS => write_direction(turn, rise, point),
                _ => kernel.sample_into(rng, point),
            }
            let length = kde_kernels::norm(point.iter().copied());
            let (row, (radius, weight)) = (rows[draw], radii.at(radial));
            bandwidth.metric.to_data_units(point);
            point.iter_mut().for_each(|x| *x = *x / length * radius);
            let log_mass = definition
                .factors
                .as_ref()
                .map_or(0.0, |all| definition.log_mass_on_sphere(all[row]));
            weights.push(if definition.admits(row, point) { weight / log_mass.exp() } else { 0.0 });
            definition.displace(row, point);
            point.iter_mut().zip(columns).for_each(|(x, column)| *x = column.invert(*x));
        }
        let logs = capped_log_density(mixture, Points::whole_rows(&points, dimension), ceiling)?;
        // Rounding can put a point just outside a compact kernel, or a bound.
        draws.extend(logs.into_iter().zip(weights).filter(|(log, _)| log.is_finite()));
    }
    let total: f64 = draws.iter().map(|draw| draw.1).sum();
    Ok(draws.into_iter().map(|(log, part)| (log, weight * part / total)).collect())
}

/// The lesser of the log density and the ceiling, at each point.
fn capped_log_density(mixture: &Mixture, points: Points, ceiling: Option<f64>) -> Result<Vec<f64>> {
    let Some(ceiling) = ceiling else { return mixture.log_density(points) };
    let reaches = mixture.log_density_reaches(points, ceiling)?;
    let below = Vec::from_iter((0..reaches.len()).filter(|&at| !reaches[at]));
    let found =
        mixture.log_density(Points::whole_rows(&points.select(&below), points.dimension()))?;
    let mut logs = vec![ceiling; reaches.len()];
    below.into_iter().zip(found).for_each(|(at, log)| logs[at] = log);
    Ok(logs)
}

/// Numbers from 0 up to 1 for a draw's radius, its two angles and its row.
fn uniforms(draw: usize) -> [f64; 4] {
    STRIDES.map(|stride| ((draw as f64 + 0.5) * stride.fract()).fract())
}

/// Maps the unit square evenly onto the circle or the sphere.
fn write_direction(turn: f64, rise: f64, direction: &mut [f64]) {
    let height = if direction.len() == 2 { 0.0 } else { 2.0 * rise - 1.0 };
    let (ring, (sin, cos)) = ((1.0 - height * height).sqrt(), (TAU * turn).sin_cos());
    direction.copy_from_slice(&[ring * cos, ring * sin, height][..direction.len()]);
}

/// The row of each draw, by stratified sampling.
fn rows_in_turn(kde: &Kde, count: usize) -> Result<Vec<usize>> {
    let sample = kde.data();
    let mut rows = Vec::from_iter(sample.counted_rows());
    if (kde.dimension() > FEW_COLUMNS || kde.place().is_some()) && rows.len() > count / 8 {
        // The density at every row would cost more than their order gains.
        rows = sample.subsample(usize::MAX).rows;
    } else {
        let (logs, log_peak) = (kde.log_density(kde.points())?, kde.log_kernel_peak());
        rows.sort_by_cached_key(|&row| ((logs[row] - log_peak) / ORDER_STEP).round() as i32);
    }
    let (mut at, mut reached) = (0, sample.weight(rows[0]));
    let row = |draw: usize| {
        let [.., within] = uniforms(draw);
        while reached <= (draw as f64 + within) / count as f64 && at + 1 < rows.len() {
            at += 1;
            reached += sample.weight(rows[at]);
        }
        rows[at]
    };
    Ok((0..count).map(row).collect())
}
