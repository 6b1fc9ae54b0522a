//! The lattice engine, for the Gaussian and Cauchy kernels in up to three dimensions.
//!
//! Rows are *spread* onto a regular lattice through a narrow Gaussian, the *window*. The lattice is
//! convolved along each axis with a wider Gaussian, the *filter*. Queries are then *read*, that is,
//! interpolated, through the same window. The cost grows with the rows plus the queries. This is
//! Gaussian gridding, as in the nonuniform FFT (Greengard and Lee, 2004), with a direct convolution
//! in place of the FFT.
//!
//! A lattice is built only where rows are dense. It *serves* the queries there, and returns NaN for
//! the others. [`mod@design`] derives the error bound, which is a relative part plus a tiny
//! absolute one. A query for which the absolute part matters gets NaN too.

mod cauchy;
mod design;
mod field;
mod gradients;
mod line;
mod onto_grid;
mod single_query;
mod sparse;
mod strip;
mod windows;

pub(crate) use cauchy::GaussianMixture;
pub(crate) use gradients::GradientLattice;
pub(crate) use onto_grid::{filters_onto, grid_design, grown_nodes};
pub(crate) use sparse::DENSE_ROWS;

use crate::engines::certify::{self, Bound};
use crate::engines::pairs::Tree;
use crate::engines::profile::GaussianTerm;
use crate::{Grid, Kernel, Model, Queries, UnitKernel};
use cauchy::Cauchy;
use design::Design;
use line::Line;
use sparse::Sparse;

/// The part of the tolerance for a lattice's relative error, rounding included.
const LATTICE_FRACTION: f64 = 0.6;

/// A lattice can take rows whose bandwidths differ by a factor of up to `2^(1 / STEPS_PER_OCTAVE)`.
/// The widest windows have room for no more. See [`lattice_takes_unequal_bandwidths`].
pub const STEPS_PER_OCTAVE: f64 = 6.0;
/// The least relative error at which the widest windows still have that room.
const LEAST_UNEVEN_ERROR: f64 = 3e-8;

const GAUSSIAN: [GaussianTerm; 1] = [GaussianTerm { weight: 1.0, variance: 1.0 }];

pub(crate) struct Lattice(ByKernel);

enum ByKernel {
    Gaussian(GaussianSum),
    Cauchy(Cauchy),
}

/// A sum of Gaussians over the rows, ready to be read at queries.
enum GaussianSum {
    Line(Line),
    Sparse(Sparse),
}

impl Lattice {
    /// What the model lacks for this engine, if anything.
    pub(crate) fn needs(model: &Model) -> Option<&'static str> {
        if !matches!(model.kernel.kernel(), Kernel::Gaussian | Kernel::Cauchy) {
            Some("the Gaussian or the Cauchy kernel")
        } else if model.dimension() > crate::engines::buckets::MAX_AXES {
            Some("at most 3 columns")
        } else if rounding(model) > LATTICE_FRACTION * model.tolerance / 2.0 {
            Some("a looser tolerance for this many rows")
        } else if !model.scale.iter().all(|scale| (1e-270..1e270).contains(scale)) {
            Some("a bandwidth from 1e-270 to 1e270")
        } else if model.narrowing.is_some() && !fits_unequal_bandwidths(model) {
            Some("rows that share their bandwidths")
        } else {
            None
        }
    }

    pub(crate) fn new(model: &Model) -> Self {
        Self(match model.kernel.kernel() {
            Kernel::Cauchy => ByKernel::Cauchy(Cauchy::new(model)),
            _ => ByKernel::Gaussian(GaussianSum::new(model, &GAUSSIAN, most_nodes(model), None)),
        })
    }

    /// The sum at each query, or NaN where it cannot be certified.
    pub(crate) fn sums<'t>(
        &self,
        model: &Model,
        queries: &Queries,
        bound: Bound,
        tree: impl Fn() -> &'t Tree,
    ) -> Vec<f64> {
        match &self.0 {
            ByKernel::Cauchy(cauchy) => cauchy.sums(model, queries, tree),
            ByKernel::Gaussian(gaussian) => {
                let (mut sums, absolute) =
                    (gaussian.sums(model, queries), gaussian.absolute_error(&GAUSSIAN));
                let relative = LATTICE_FRACTION * model.tolerance;
                if queries.leave_rows_out() || queries.has_backgrounds() {
                    certify::one_by_one(model, queries, &mut sums, relative, absolute);
                } else {
                    certify::uniformly(model, bound, &mut sums, relative, absolute);
                }
                sums
            }
        }
    }

    /// The Gaussian sum at each node, or NaN where it cannot be certified. The bandwidth must be
    /// diagonal.
    pub(crate) fn sums_on(model: &Model, grid: &Grid) -> Vec<f64> {
        let (mut sums, absolute) = onto_grid::sums(model, grid);
        let relative = LATTICE_FRACTION * model.tolerance;
        certify::uniformly(model, Bound::OnGrid, &mut sums, relative, absolute);
        sums
    }
}

impl GaussianSum {
    /// With a `derivative_axis`, it holds the sum's derivative along that axis.
    fn new(
        model: &Model,
        terms: &[GaussianTerm],
        most_nodes: usize,
        derivative_axis: Option<usize>,
    ) -> Self {
        if model.dimension() == 1
            && model.narrowing.is_none()
            && let Some(line) =
                Line::new(model, terms, LATTICE_FRACTION * model.tolerance, derivative_axis)
        {
            return Self::Line(line);
        }
        let design = design(model, terms).with_derivative(derivative_axis);
        Self::Sparse(Sparse::new(model, design, terms, most_nodes))
    }

    fn sums(&self, model: &Model, queries: &Queries) -> Vec<f64> {
        match self {
            Self::Line(line) => line.sums(model, queries),
            Self::Sparse(sparse) => sparse.sums(model, queries),
        }
    }

    fn absolute_error(&self, terms: &[GaussianTerm]) -> f64 {
        match self {
            Self::Line(line) => line.design.absolute_error(terms),
            Self::Sparse(sparse) => sparse.design.absolute_error(terms),
        }
    }

    fn nodes(&self) -> usize {
        match self {
            Self::Line(_) => 0,
            Self::Sparse(sparse) => sparse.nodes(),
        }
    }
}

/// Whether a lattice may take rows whose bandwidths differ as [`STEPS_PER_OCTAVE`] allows.
pub fn lattice_takes_unequal_bandwidths(kernel: &UnitKernel, tolerance: f64) -> bool {
    // Rounding takes up to half of the lattice's part of the tolerance.
    let is_loose = LATTICE_FRACTION * tolerance / 2.0 >= LEAST_UNEVEN_ERROR;
    *kernel.kernel() == Kernel::Gaussian && kernel.dimension() <= 2 && is_loose
}

/// Whether the windows have room for the model's range of bandwidths, give or take rounding.
fn fits_unequal_bandwidths(model: &Model) -> bool {
    lattice_takes_unequal_bandwidths(&model.kernel, model.tolerance)
        && spare_variance(model) <= 1.001 - (-2.0 / STEPS_PER_OCTAVE).exp2()
}

/// In squared bandwidths, the widest row's variance less the narrowest's.
fn spare_variance(model: &Model) -> f64 {
    1.0 - model.narrowing.iter().flatten().copied().fold(1.0, f64::max).recip()
}

fn design(model: &Model, terms: &[GaussianTerm]) -> Design {
    /// The absolute error should matter only for sums under this part of one row's peak: at points
    /// over about 4 bandwidths from all rows. Cauchy's sums add those of many lattices.
    const LEAST_SUM: f64 = 1e-4;
    /// In deviations, the range of the distance out to which the error is relative. A Gaussian is
    /// 3e-7 of its peak at the first, and 2e-11 at the second.
    const LEAST_RADIUS: f64 = 5.5;
    const LARGEST_RADIUS: f64 = 7.0;
    let radius = match model.kernel.kernel() {
        Kernel::Gaussian if model.narrowing.is_none() => {
            (2.0 * (model.sources.len() as f64 / LEAST_SUM).ln()).sqrt()
        }
        _ => LARGEST_RADIUS,
    };
    let (spare, radius) = (spare_variance(model), radius.clamp(LEAST_RADIUS, LARGEST_RADIUS));
    Design::new(terms, spare, model.dimension(), lattice_error(model), radius, f64::MAX)
}

/// The lattice on which a Gaussian of deviation 1 is read at points.
pub(crate) fn unit_design(model: &Model) -> Design {
    design(model, &GAUSSIAN)
}

fn lattice_error(model: &Model) -> f64 {
    LATTICE_FRACTION * model.tolerance - rounding(model)
}

/// A bound on the relative rounding error: one addition for each piece of rows, and fewer than 1000
/// roundings' worth in positions, windows, filters and the sums within a piece.
fn rounding(model: &Model) -> f64 {
    (1000 + model.sources.len() / windows::PIECE / 2) as f64 * f64::EPSILON
}

/// The nodes that a lattice may serve: 48 MB, and more for a large sample. Building it takes up to
/// four times that.
pub(crate) fn most_nodes(model: &Model) -> usize {
    6_000_000 + model.sources.values().len() / 2
}
