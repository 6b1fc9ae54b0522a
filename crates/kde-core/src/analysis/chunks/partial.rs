//! The densities of some chunks, and their merge.
//!
//! # Error bound
//!
//! The whole's density is `sum_c W_c f_c / sum_c W_c`, over chunks of total weight `W_c`. All terms
//! are positive, so a relative error in each is the same relative error in the sum.
//!
//! The two sums are held as logs in double-double arithmetic. A merge then rounds only the step
//! `ln(1 + smaller / larger)`, so its error is in proportion to the smaller side's part of the sum.
//! Over `n` chunks in any order, that comes to a few `eps ln n`.
//!
//! On a grid, each of `n` chunks is good to `3/4 * tolerance * (f_c + background / (8 n) * max
//! f_c)`. No chunk's weighted peak is above the whole's, so the sum is good to `3/4 * (1 + 1/8) <
//! 1` of `tolerance * max(f, background * max f)`.

use std::fmt;

use kde_engine::{BATCH, GRID_BACKGROUND};

use super::check_same;
use crate::estimate::{Definition, Estimate, Geometry};
use crate::numeric::DoubleDouble;
use crate::{Bandwidth, Error, Grid, Kde, Kernel, Points, Result, parallel};

// The division of a grid's tolerance, which the module's error bound adds up.
const GRID_BUDGET: f64 = 3.0 / 4.0;
const GRID_BACKGROUND_BUDGET: f64 = 1.0 / 8.0;

/// Values are merged this many at a time, in about a millisecond.
const PIECE: usize = 1 << 15;

/// The densities, at some points or on a grid, of some of the chunks of a sample.
///
/// [`Kde::partial_at`] and [`Kde::partial_on`] make one for a chunk, and the default is that of no
/// chunk. [`merge`](Self::merge) them in any order and grouping. The result has the error bound of
/// a [`Kde`] of all the rows, at the loosest of the chunks' tolerances. The weights of all chunks
/// must be on one scale, on which a row without a weight has 1.
///
/// ```
/// use kde_core::{Kde, Partial};
///
/// let builder = Kde::builder().bandwidth(1.0);
/// let mut whole = Partial::default();
/// for chunk in [&[0.0, 1.0][..], &[], &[2.0]] {
///     if let Some(kde) = builder.fit_chunk(chunk)? {
///         whole = whole.merge(kde.partial_at(&[7.0, 1000.0])?)?;
///     }
/// }
/// assert!((whole.log_density()?[1] + 498_004.017_551).abs() < 1e-5);
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Partial(pub(super) Option<Sums>);

#[derive(Clone)]
pub(super) struct Sums {
    pub(super) subject: Subject,
    pub(super) chunks: usize,
    /// The number of chunks that a grid's background was tightened for.
    pub(super) most_chunks: Option<usize>,
    /// `ln sum_c W_c`.
    pub(super) log_weight: DoubleDouble,
    /// `ln sum_c W_c f_c` at each query.
    pub(super) logs: Vec<DoubleDouble>,
}

/// What chunks must have in common to be merged. Each is held as text with every digit, so that it
/// can be compared exactly and quoted in an error.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Subject {
    kernel: String,
    bandwidth: String,
    supports: String,
    queries: String,
}

/// The density of one chunk of a larger sample.
impl Kde {
    /// The density at each point, in a form that merges with other chunks'.
    pub fn partial_at<'a>(&self, points: impl Into<Points<'a>>) -> Result<Partial> {
        let points = points.into();
        let checksum = checksum(&self.checked(points)?);
        let queries = format!("{} points of checksum {checksum:016x}", points.len());
        Ok(self.partial(queries, None, self.log_density(points)?))
    }

    /// The density at each node, in a form that merges with other chunks', up to `chunks` in all.
    ///
    /// The grid's bound has an absolute part, which is shared among that many. Declaring more
    /// than there will be costs little.
    pub fn partial_on(&self, grid: &Grid, chunks: usize) -> Result<Partial> {
        self.check_grid(grid)?;
        check_count(1, Some(chunks))?;
        let definition =
            Definition { tolerance: GRID_BUDGET * self.tolerance(), ..self.definition().clone() };
        let background = GRID_BACKGROUND_BUDGET * GRID_BACKGROUND / chunks as f64;
        let mut logs = match &self.geometry {
            Geometry::Euclidean(estimate) => {
                Estimate::with_grid_background(definition, estimate.forced, background)?
                    .evaluate_grid(&grid.0, 0.0)
            }
            Geometry::Spherical(_) => vec![f64::INFINITY; grid.len()],
        };
        // A density may overflow in a light chunk and not in the whole, so the nodes are then
        // evaluated as points, in logs. A model with a place always goes this way.
        if logs.contains(&f64::INFINITY) {
            for nodes in parallel::spans(grid.len(), BATCH) {
                let points = grid.nodes(nodes.clone());
                let points = Points::whole_rows(&points, self.dimension());
                logs[nodes].copy_from_slice(&self.log_density(points)?);
            }
        } else {
            logs.iter_mut().for_each(|value| *value = value.ln());
        }
        let axes = grid.axes().iter().map(|axis| (axis.start(), axis.end(), axis.len()));
        Ok(self.partial(format!("the grid {:?}", Vec::from_iter(axes)), Some(chunks), logs))
    }

    fn partial(&self, queries: String, most_chunks: Option<usize>, logs: Vec<f64>) -> Partial {
        let subject = Subject {
            kernel: match self.kernel().kernel() {
                // Code cannot be compared, but two profiles of one name seldom have one peak.
                kernel @ Kernel::Custom(_) => {
                    format!("{kernel} of log peak {:.9}", self.kernel().log_peak())
                }
                kernel => kernel.to_string(),
            },
            bandwidth: match Bandwidth::from(self.bandwidth()) {
                Bandwidth::Matrix(matrix) => format!("the matrix {:?}", matrix.as_slice()),
                _ => format!("{:?}", self.bandwidth().per_axis()),
            },
            supports: Vec::from_iter(self.supports().iter().map(ToString::to_string)).join(", "),
            queries,
        };
        let heaviest = self.weights().map_or(1.0, |all| all.iter().copied().fold(0.0, f64::max));
        let log_weight = precise_log(heaviest) - self.data().largest_weight().ln().into();
        let weighted =
            |log: f64| if log.is_finite() { log_weight + log.into() } else { log.into() };
        let logs = logs.into_iter().map(weighted).collect();
        Partial(Some(Sums { subject, chunks: 1, most_chunks, log_weight, logs }))
    }
}

impl Partial {
    /// The densities of the chunks of both.
    ///
    /// It is an error if their kernels, bandwidths, supports or queries differ, or if a grid would
    /// have more chunks than were declared.
    pub fn merge(self, other: Self) -> Result<Self> {
        let (mut sums, other) = match (self.0, other.0) {
            (Some(sums), Some(other)) => (sums, other),
            (sums, other) => return Ok(Self(sums.or(other))),
        };
        let (first, second) = (&sums.subject, &other.subject);
        check_same("kernels", &first.kernel, &second.kernel)?;
        check_same("bandwidths", &first.bandwidth, &second.bandwidth)?;
        check_same("supports", &first.supports, &second.supports)?;
        check_same("queries", &first.queries, &second.queries)?;
        check_same("numbers of values", sums.logs.len(), other.logs.len())?;
        sums.chunks = sums.chunks.saturating_add(other.chunks);
        sums.most_chunks = sums.most_chunks.min(other.most_chunks);
        check_count(sums.chunks, sums.most_chunks)?;

        sums.log_weight = add_logs(sums.log_weight, other.log_weight);
        let pieces = sums.logs.chunks_mut(PIECE).zip(other.logs.chunks(PIECE));
        parallel::map(other.logs.len() > PIECE, pieces, |(logs, others)| {
            logs.iter_mut().zip(others).for_each(|(log, &other)| *log = add_logs(*log, other));
        });
        Ok(Self(Some(sums)))
    }

    /// The density at each point or node. It is an error if there was no chunk.
    pub fn density(&self) -> Result<Vec<f64>> {
        Ok(self.log_density()?.into_iter().map(f64::exp).collect())
    }

    /// The log of [`density`](Self::density). At points it is finite wherever `f64` can hold it.
    pub fn log_density(&self) -> Result<Vec<f64>> {
        let Sums { log_weight, logs, .. } = self.0.as_ref().ok_or(Error::NoChunks)?;
        let mean = |&log: &DoubleDouble| if log.high.is_finite() { log - *log_weight } else { log };
        Ok(logs.iter().map(|log| mean(log).high).collect())
    }

    /// The log of the sum of the chunks' weights; minus infinity for no chunk.
    pub fn log_total_weight(&self) -> f64 {
        self.0.as_ref().map_or(f64::NEG_INFINITY, |sums| sums.log_weight.high)
    }
}

impl fmt::Debug for Partial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Partial")
            .field("subject", &self.0.as_ref().map(|sums| &sums.subject))
            .field("chunks", &self.0.as_ref().map_or(0, |sums| sums.chunks))
            .finish_non_exhaustive()
    }
}

pub(super) fn check_count(chunks: usize, most_chunks: Option<usize>) -> Result<()> {
    match most_chunks {
        Some(declared) if chunks > declared => Err(Error::TooManyChunks { chunks, declared }),
        _ => Ok(()),
    }
}

/// `ln(exp(a) + exp(b))`, where either may be minus infinity.
fn add_logs(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble {
    if a.high.is_infinite() || b.high.is_infinite() {
        return if a.high > b.high { a } else { b };
    }
    let gap = (a - b).high;
    (if gap > 0.0 { a } else { b }) + (-gap.abs()).exp().ln_1p().into()
}

/// A log that is good to a few `eps`, however large. Rounded, that of 1e308 is off by 256 `eps`.
fn precise_log(value: f64) -> DoubleDouble {
    // The root is far from both ends of the range, so `exp` of its log has all its digits.
    let (root, log) = (value.sqrt(), value.sqrt().ln());
    DoubleDouble::sum(2.0 * log, 2.0 * (root / log.exp() - 1.0))
}

/// A hash of the query points. It is the same on every machine, and treats -0 as 0.
fn checksum(values: &[f64]) -> u64 {
    /// `2^64` over the golden ratio: odd, so that no step loses a bit.
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    let step = |sum: u64, value: &f64| {
        let product = (sum ^ (value + 0.0).to_bits()).wrapping_mul(MULTIPLIER);
        product ^ (product >> 29)
    };
    values.iter().fold(0, step)
}
