//! Checks that a function of a point is a kernel: never negative, symmetric, of integral 1.
//!
//! The checks see only the function's values, and share no constant with the kernels. Each takes
//! the dimension and a `scale`, such as the bandwidth, which need only be right to a few orders of
//! magnitude. They probe a fixed set of points, so a pass is evidence and a failure is proof.
//!
//! ```
//! use kde_kernels::axioms::{self, Violation};
//!
//! // A product of two triangles is a kernel, though it is not radial.
//! let tent = |y: &[f64]| y.iter().map(|y| (1.0 - y.abs()).max(0.0)).product::<f64>();
//! axioms::check(tent, 2, 1.0)?;
//!
//! let doubled = axioms::check(|y| 2.0 * tent(y), 2, 1.0);
//! assert!(matches!(doubled, Err(Violation::Integral { .. })));
//! # Ok::<(), Violation>(())
//! ```

use std::{
    f64::consts::{PI, TAU},
    iter,
};

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{geometry::draw_normal, quadrature::Quadrature};

/// How far the integral may be from 1, and how far apart, relatively, two equal values may be.
pub const TOLERANCE: f64 = 1e-7;

/// Radii run from e^-25 to e^25 times the scale, which leaves 1e-11 of a Cauchy kernel outside.
const E_FOLDS: i32 = 25;

/// The sign and the symmetry are probed at this many radii in each e-fold.
const PROBES_PER_E_FOLD: i32 = 16;

/// Probes follow the axes, both ways, and this many random directions.
const RANDOM_DIRECTIONS: usize = 32;

/// Every angle is integrated up to this dimension. Each one more costs 50 times the work.
const MOST_DIMENSIONS_BY_ANGLE: usize = 3;

/// Each quadrature's tolerance per interval. An inner one's error is noise to the one around it.
const RAY_TOLERANCE: f64 = TOLERANCE * 1e-4;
const ANGLE_TOLERANCE: f64 = TOLERANCE * 1e-2;

/// Limits the cuts along all rays together, so the function's calls to about 3e8.
const BUDGET: usize = 1 << 24;

/// An axiom that a function breaks, or the reason that it could not be checked.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// The function is negative or NaN somewhere.
    #[error("the kernel is {value:?} at {point:?}, where it must be 0 or more")]
    Negative {
        /// Where it is.
        point: Vec<f64>,
        /// Its value there.
        value: f64,
    },
    /// The function differs between a point and its opposite.
    #[error("the kernel is {value:?} at {point:?} but {opposite:?} at the opposite point")]
    Asymmetric {
        /// The point `y`.
        point: Vec<f64>,
        /// The value at `y`.
        value: f64,
        /// The value at `-y`.
        opposite: f64,
    },
    /// The integral is not 1.
    #[error("the kernel's integral is {integral:?}, not 1")]
    Integral {
        /// What it is.
        integral: f64,
    },
    /// The integral was not found, because the function is not radial and has over 3 dimensions.
    #[error("cannot integrate a kernel that is not radial in dimension {dimension}: 3 at most")]
    NotRadial {
        /// The dimension.
        dimension: usize,
    },
    /// The integral was not found, because the function is too rough.
    #[error("the kernel is too rough to integrate")]
    TooRough,
    /// The dimension is 0, or the scale is not a positive finite number.
    #[error("dimension {dimension} and scale {scale:?} must both be positive and finite")]
    BadDomain {
        /// The dimension that was given.
        dimension: usize,
        /// The scale that was given.
        scale: f64,
    },
}

/// Checks all three axioms.
///
/// # Errors
///
/// The first [`Violation`] found by [`nonnegativity`], [`symmetry`] or [`unit_integral`].
pub fn check(f: impl Fn(&[f64]) -> f64, dimension: usize, scale: f64) -> Result<(), Violation> {
    nonnegativity(&f, dimension, scale)?;
    symmetry(&f, dimension, scale)?;
    unit_integral(&f, dimension, scale)
}

/// Checks that `f(y) >= 0`.
///
/// # Errors
///
/// [`Violation::Negative`] with the first point that fails.
pub fn nonnegativity(
    f: impl Fn(&[f64]) -> f64,
    dimension: usize,
    scale: f64,
) -> Result<(), Violation> {
    Domain::new(dimension, scale)?.probes().try_for_each(|point| match f(&point) {
        0.0.. => Ok(()),
        value => Err(Violation::Negative { point, value }),
    })
}

/// Checks that `f(-y) = f(y)`.
///
/// # Errors
///
/// [`Violation::Asymmetric`] with the first point that fails.
pub fn symmetry(f: impl Fn(&[f64]) -> f64, dimension: usize, scale: f64) -> Result<(), Violation> {
    Domain::new(dimension, scale)?.probes().try_for_each(|point| {
        let (value, opposite) = (f(&point), f(&scaled(&point, -1.0)));
        if agree(value, opposite) {
            Ok(())
        } else {
            Err(Violation::Asymmetric { point, value, opposite })
        }
    })
}

/// Checks that `f` integrates to 1, by adaptive quadrature along rays from the origin.
///
/// Up to 3 dimensions the rays are integrated over every angle. Above that, rays in many
/// directions must carry the same mass, as those of a radial function do.
///
/// # Errors
///
/// [`Violation::Integral`], or [`Violation::NotRadial`] or [`Violation::TooRough`] if the integral
/// could not be found.
pub fn unit_integral(
    f: impl Fn(&[f64]) -> f64,
    dimension: usize,
    scale: f64,
) -> Result<(), Violation> {
    let integral = Domain::new(dimension, scale)?.integral(&f)?;
    if agree(integral, 1.0) { Ok(()) } else { Err(Violation::Integral { integral }) }
}

fn agree(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= TOLERANCE * a.abs().min(b.abs())
}

fn scaled(point: &[f64], factor: f64) -> Vec<f64> {
    point.iter().map(|x| x * factor).collect()
}

#[derive(Clone, Copy)]
struct Domain {
    dimension: usize,
    scale: f64,
}

impl Domain {
    fn new(dimension: usize, scale: f64) -> Result<Self, Violation> {
        if dimension > 0 && scale > 0.0 && scale.is_finite() {
            Ok(Self { dimension, scale })
        } else {
            Err(Violation::BadDomain { dimension, scale })
        }
    }

    fn directions(self) -> impl Iterator<Item = Vec<f64>> {
        let Self { dimension, .. } = self;
        let axes = (0..dimension).flat_map(move |axis| {
            let unit: Vec<f64> = (0..dimension).map(|i| f64::from(i == axis)).collect();
            [scaled(&unit, -1.0), unit]
        });
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let random = iter::repeat_with(move || {
            let mut normal = vec![0.0; dimension];
            let length = draw_normal(&mut rng, dimension, &mut normal);
            scaled(&normal, length.recip())
        });
        axes.chain(random.take(RANDOM_DIRECTIONS))
    }

    fn probes(self) -> impl Iterator<Item = Vec<f64>> {
        let last = E_FOLDS * PROBES_PER_E_FOLD;
        let radius = move |step| self.scale * f64::exp(step as f64 / PROBES_PER_E_FOLD as f64);
        let ray = move |unit: Vec<f64>| (-last..=last).map(move |step| scaled(&unit, radius(step)));
        iter::once(vec![0.0; self.dimension]).chain(self.directions().flat_map(ray))
    }

    fn integral(self, f: &impl Fn(&[f64]) -> f64) -> Result<f64, Violation> {
        let mut quadrature = Quadrature::with_budget(BUDGET);
        let mut ray = |direction: &[f64]| self.ray_integral(f, direction, &mut quadrature);
        if self.dimension <= MOST_DIMENSIONS_BY_ANGLE {
            return mean_over_sphere(&mut ray, &[], 1.0, self.dimension).ok_or(Violation::TooRough);
        }
        let masses: Option<Vec<f64>> = self.directions().map(|direction| ray(&direction)).collect();
        let masses = masses.ok_or(Violation::TooRough)?;
        let mean = masses.iter().sum::<f64>() / masses.len() as f64;
        if mean.is_nan() || masses.iter().all(|&mass| agree(mass, mean)) {
            Ok(mean)
        } else {
            Err(Violation::NotRadial { dimension: self.dimension })
        }
    }

    /// The integral that `f` would have if it were in every direction as it is in this one.
    fn ray_integral(
        self,
        f: &impl Fn(&[f64]) -> f64,
        direction: &[f64],
        quadrature: &mut Quadrature,
    ) -> Option<f64> {
        let log_area = log_sphere_area(self.dimension);
        let mut point = direction.to_vec();
        let mut mass_per_e_fold = |e_folds: f64| {
            let radius = self.scale * e_folds.exp();
            iter::zip(&mut point, direction).for_each(|(x, unit)| *x = radius * unit);
            let value = f(&point);
            (value.abs().ln() + log_area + self.dimension as f64 * radius.ln())
                .exp()
                .copysign(value)
        };
        (-E_FOLDS..E_FOLDS)
            .map(f64::from)
            .map(|from| quadrature.integrate(&mut mass_per_e_fold, from, from + 1.0, RAY_TOLERANCE))
            .sum()
    }
}

/// The mean of `ray` over the directions that start with `fixed`, and whose other `free`
/// coordinates lie on a sphere of this `radius`.
fn mean_over_sphere(
    ray: &mut dyn FnMut(&[f64]) -> Option<f64>,
    fixed: &[f64],
    radius: f64,
    free: usize,
) -> Option<f64> {
    let extended = |coordinate: f64| [fixed, &[coordinate]].concat();
    if free == 1 {
        return Some(ray(&extended(radius))?.midpoint(ray(&extended(-radius))?));
    }
    let area_ratio = (log_sphere_area(free - 1) - log_sphere_area(free)).exp();
    let mut gave_up = false;
    let slice = |angle: f64| {
        let (sin, cos) = angle.sin_cos();
        let mean = mean_over_sphere(ray, &extended(radius * cos), radius * sin, free - 1);
        gave_up |= mean.is_none();
        mean.unwrap_or(f64::NAN) * area_ratio * sin.powi(free as i32 - 2)
    };
    let mean = Quadrature::with_budget(BUDGET).integrate(slice, 0.0, PI, ANGLE_TOLERANCE);
    mean.filter(|_| !gave_up)
}

/// The log area of the unit sphere in `dimension` dimensions, by A(d + 2) = 2 pi A(d) / d from
/// A(1) = 2 and A(2) = 2 pi, so that the check does not lean on the kernels' gamma function.
fn log_sphere_area(dimension: usize) -> f64 {
    let (first, area) = if dimension % 2 == 1 { (1, 2.0) } else { (2, TAU) };
    area.ln() + (first..dimension).step_by(2).map(|d| (TAU / d as f64).ln()).sum::<f64>()
}
