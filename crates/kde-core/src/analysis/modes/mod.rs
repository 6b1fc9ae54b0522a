//! The local maxima of the density.
//!
//! The modes are found by gradient ascent on the [`log_density`], in a [`frame`], in three steps.
//!
//! 1. The [`search`] starts an [`ascent`] near every row. Each ends at a stationary point.
//! 2. Each such [`candidate`] is classified by its curvature. If it is a saddle or a shoulder, a
//!    new ascent starts from a higher point beside it.
//! 3. The candidates that belong to one peak or plateau are [`merge`]d.

mod ascent;
mod candidate;
mod cubes;
mod frame;
mod log_density;
mod merge;
mod search;

use rustc_hash::FxHashSet;

use crate::{Kde, Mixture, Points, Result};
use frame::Frame;
use log_density::LogDensity;
use search::MultiStart;

/// An ascent is restarted from at most this many saddles and shoulders. Each restart takes it
/// higher, and even two are rare.
const MOST_RESTARTS: usize = 32;

/// A local maximum of the density.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mode {
    /// Where it is.
    pub point: Vec<f64>,
    /// The density there.
    pub density: f64,
    /// Its log, which is finite where the density would overflow or underflow.
    pub log_density: f64,
}

/// Modes, for the kernels that have a [`gradient`](Kde::gradient).
impl Kde {
    /// The local maxima of the density, highest first, with any on a bound or at a period's seam.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[-0.5, 0.5, 10.0])?;
    /// let modes = kde.modes()?;
    /// assert_eq!(modes.len(), 2);
    /// assert!(modes[0].point[0].abs() < 1e-5 && (modes[1].point[0] - 10.0).abs() < 1e-5);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    ///
    /// Let `s` be the kernel's standard [deviation](crate::UnitKernel::deviation) (for Cauchy, the
    /// bandwidth over `sqrt(d + 1)`), and let `e` be the tolerance or 1e-6, whichever is less. At a
    /// mode, the gradient of the log density is at most about `e / s`. A plateau or a level ridge,
    /// on which the log density stays within `4 e`, counts as one mode and is given by a point near
    /// its middle. It is not a mode if the density rises from its edge.
    ///
    /// # What can be missed
    ///
    /// Space is divided into small cubes, and gradient ascent starts from one row in each cube that
    /// has any. So the search can miss a mode that no row leads to, and a shallow mode that shares
    /// its cube with the flank of another. A cube's diagonal is `s / 8`. Past 8192 rows, it is
    /// `0.7 s` with two columns and `1.7 s` with more. A mode within `s / 16` of a higher point may
    /// be missed too. The Epanechnikov and cosine kernels make many such shallow modes, since their
    /// gradient jumps at the edge of each row's kernel: prefer a smoother kernel.
    ///
    /// Up to three columns, the search of a large sample costs less than the gradient at its rows,
    /// unless most of them stand alone. With more columns it costs about ten times that gradient.
    ///
    /// # Errors
    ///
    /// For a kernel that has no gradient.
    pub fn modes(&self) -> Result<Vec<Mode>> {
        Mixture::from(self.clone()).modes()
    }

    /// For each point, the mode that a climb from it reaches, as precise as those of
    /// [`modes`](Self::modes). A point where the log density is minus infinity stays where it is.
    ///
    /// The climb only goes uphill, but not by the steepest path. From near the border between two
    /// modes' basins it may reach either, and it may step over a shallow mode.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[0.0, 10.0])?;
    /// let reached = kde.climb(&[-50.0, 7.0])?;
    /// assert!(reached[0].point[0].abs() < 1e-5 && (reached[1].point[0] - 10.0).abs() < 1e-5);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn climb<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<Mode>> {
        Mixture::from(self.clone()).climb(points)
    }
}

/// Modes.
impl Mixture {
    /// As [`Kde::modes`]. The ascents start from the rows of every term. Past 8192 rows in all and
    /// three columns, they start from about 1024 of them, and so can miss a mode that few rows lead
    /// to.
    pub fn modes(&self) -> Result<Vec<Mode>> {
        let frame = Frame::new(&self.for_search()?)?;
        let search = MultiStart::new(&frame);
        let density = LogDensity::new(&frame, &search.starts);
        let (mut ends, mut candidates) = (search.run(&density), Vec::new());
        for _ in 0..MOST_RESTARTS {
            let found = candidate::examine(&density, merge::thin(&density, ends));
            let escapes = found.iter().filter_map(|candidate| candidate.escape.as_deref().cloned());
            let climbs = ascent::ascend(&density, escapes.collect(), |_| true);
            ends = climbs.into_iter().map(|(_, iterate)| iterate).collect();
            candidates.extend(found);
            if ends.is_empty() {
                break;
            }
        }
        let iterates = merge::merge(&density, candidates);
        let points = iterates.iter().flat_map(|iterate| frame.end_point(iterate));
        let mut modes = self.modes_at(&Vec::from_iter(points))?;
        modes.sort_by(|a, b| b.log_density.total_cmp(&a.log_density));
        // Far from 0, two modes can round to one point.
        let mut seen = FxHashSet::default();
        modes.retain(|mode| seen.insert(Vec::from_iter(mode.point.iter().map(|x| x.to_bits()))));
        Ok(modes)
    }

    /// As [`Kde::climb`].
    pub fn climb<'a>(&self, points: impl Into<Points<'a>>) -> Result<Vec<Mode>> {
        let (frame, dimension) = (Frame::new(self)?, self.dimension());
        let mut points = points.into().checked(dimension)?.into_owned();
        let logs = self.log_density(Points::whole_rows(&points, dimension))?;
        let mut owners = Vec::from_iter((0..logs.len()).filter(|&at| logs[at].is_finite()));

        let start = |&at: &usize| frame.coordinates(&points[at * dimension..][..dimension]);
        let starts = Vec::from_iter(owners.iter().flat_map(start));
        let density = LogDensity::new(&frame, &starts);
        let mut starts = density.evaluate(&starts);
        for _ in 0..MOST_RESTARTS {
            let climbs = ascent::ascend(&density, std::mem::take(&mut starts), |_| true);
            let (indexes, ends): (Vec<_>, _) =
                climbs.into_iter().map(|(at, end)| (owners[at], end)).unzip();
            owners.clear();
            for (owner, candidate) in indexes.into_iter().zip(candidate::examine(&density, ends)) {
                let point = points[owner * dimension..].iter_mut();
                point.zip(frame.end_point(&candidate.iterate)).for_each(|(to, x)| *to = x);
                if let Some(escape) = candidate.escape {
                    owners.push(owner);
                    starts.push(*escape);
                }
            }
            if starts.is_empty() {
                break;
            }
        }
        self.modes_at(&points)
    }

    fn modes_at(&self, points: &[f64]) -> Result<Vec<Mode>> {
        let logs = self.log_density(Points::whole_rows(points, self.dimension()))?;
        let mode = |(point, log): (&[f64], f64)| Mode {
            point: point.to_vec(),
            density: log.exp(),
            log_density: log,
        };
        Ok(points.chunks(self.dimension()).zip(logs).map(mode).collect())
    }
}
