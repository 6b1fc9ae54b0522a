//! Every kernel meets the axioms, and the checks reject functions that do not.

use std::f64::consts::{PI, TAU};

use kde_kernels::{
    Kernel,
    axioms::{self, Violation},
};
use proptest::{prelude::*, sample::select};

use crate::{assert_close, config, kernels};

fn with_bandwidth(kernel: &Kernel, d: usize, bandwidth: f64) -> impl Fn(&[f64]) -> f64 + use<> {
    let unit = kernel.in_dimension(d).unwrap();
    move |point| {
        let scaled: Vec<f64> = point.iter().map(|x| x / bandwidth).collect();
        (unit.log_value(&scaled) - d as f64 * bandwidth.ln()).exp()
    }
}

fn bandwidths() -> impl Strategy<Value = f64> {
    (-6.0..6.0).prop_map(|exponent: f64| 10f64.powf(exponent))
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn kernels_are_never_negative(kernel in select(kernels()), d in 1..=12usize, s in bandwidths()) {
        prop_assert_eq!(axioms::nonnegativity(with_bandwidth(&kernel, d, s), d, s), Ok(()));
    }

    #[test]
    fn kernels_are_symmetric(kernel in select(kernels()), d in 1..=12usize, s in bandwidths()) {
        prop_assert_eq!(axioms::symmetry(with_bandwidth(&kernel, d, s), d, s), Ok(()));
    }

    #[test]
    fn kernels_integrate_to_one(
        kernel in select(kernels()),
        d in 1..=12usize,
        s in bandwidths(),
        misjudged in 0.01..100.0,
    ) {
        let result = axioms::unit_integral(with_bandwidth(&kernel, d, s), d, s * misjudged);
        prop_assert_eq!(result, Ok(()));
    }
}

#[test]
fn every_kernel_meets_every_axiom() {
    for kernel in kernels() {
        for d in [1, 2, 5, 30] {
            let result = axioms::check(with_bandwidth(&kernel, d, 0.7), d, 1.0);
            assert_eq!(result, Ok(()), "{kernel}, d = {d}");
        }
    }
}

fn normal(point: &[f64]) -> f64 {
    point.iter().map(|x| (-0.5 * x * x).exp() / TAU.sqrt()).product()
}

/// Whether nonnegativity, symmetry and the unit integral hold.
fn verdicts(f: impl Fn(&[f64]) -> f64, d: usize) -> [bool; 3] {
    [axioms::nonnegativity, axioms::symmetry, axioms::unit_integral]
        .map(|axiom| axiom(&f, d, 1.0).is_ok())
}

#[test]
fn a_fourth_order_kernel_fails_nonnegativity_alone() {
    let f = |y: &[f64]| 0.5 * (3.0 - y[0] * y[0]) * normal(y);
    assert_eq!(verdicts(f, 2), [false, true, true]);
    assert!(matches!(axioms::check(f, 2, 1.0), Err(Violation::Negative { .. })));
}

#[test]
fn a_shifted_gaussian_fails_symmetry_alone() {
    let f = |y: &[f64]| normal(&[y[0], y[1] - 1e-3]);
    assert_eq!(verdicts(f, 2), [true, false, true]);
    assert!(matches!(axioms::check(f, 2, 1.0), Err(Violation::Asymmetric { .. })));
}

#[test]
fn a_constant_off_by_a_millionth_fails_the_integral_alone() {
    for d in [1, 2, 3, 7] {
        assert_eq!(verdicts(|y| 1.000_001 * normal(y), d), [true, true, false], "d = {d}");
    }
}

#[test]
fn the_one_dimensional_cauchy_formula_fails_in_the_plane() {
    let f = |y: &[f64]| 1.0 / (PI * (1.0 + y[0] * y[0] + y[1] * y[1]));
    assert!(matches!(axioms::check(f, 2, 1.0), Err(Violation::Integral { .. })));
}

#[test]
fn the_integral_does_not_assume_a_radial_function() {
    // Equal to the Gaussian on every axis, with 1 + E[x^2 y^2] = 2 times its mass.
    let lobed = |y: &[f64]| normal(y) * (1.0 + (y[0] * y[1]).powi(2));
    for d in [2, 3] {
        let Err(Violation::Integral { integral }) = axioms::unit_integral(lobed, d, 1.0) else {
            panic!("the wrong integral went unnoticed at d = {d}");
        };
        assert_close(integral, 2.0, axioms::TOLERANCE, d);
    }
    assert_eq!(axioms::unit_integral(lobed, 4, 1.0), Err(Violation::NotRadial { dimension: 4 }));

    let rectangle = |y: &[f64]| f64::from(y[0].abs() <= 0.25 && y[1].abs() <= 1.0);
    assert_eq!(axioms::check(rectangle, 2, 1.0), Ok(()));
}

#[test]
fn nan_fails_every_axiom() {
    for d in [1, 2, 4] {
        assert_eq!(verdicts(|_| f64::NAN, d), [false; 3]);
    }
}

#[test]
fn a_bad_domain_is_an_error() {
    for (d, scale) in [(0, 1.0), (1, 0.0), (1, -1.0), (1, f64::INFINITY), (1, f64::NAN)] {
        assert!(matches!(axioms::check(normal, d, scale), Err(Violation::BadDomain { .. })));
    }
}
