//! Custom profiles against closed forms, and the faults that they are refused for.

use std::f64::consts::{FRAC_PI_2, PI};

use kde_kernels::{Kernel, KernelError, Profile, UnitKernel};
use proptest::{collection::vec, prelude::*};

use crate::{assert_close, config};

type Formula = fn(f64) -> f64;

fn compact(
    d: usize,
    value: impl Fn(f64) -> f64 + Send + Sync + 'static,
) -> Result<UnitKernel, KernelError> {
    Kernel::from(Profile::compact("test", value)).in_dimension(d)
}

fn unbounded(
    d: usize,
    log_value: impl Fn(f64) -> f64 + Send + Sync + 'static,
) -> Result<UnitKernel, KernelError> {
    Kernel::from(Profile::unbounded_log("test", log_value)).in_dimension(d)
}

fn log_peak(kernel: Kernel, d: usize) -> f64 {
    kernel.in_dimension(d).unwrap().log_peak()
}

/// 1e-13, plus a few ulps of the log peak and of the unit ball's log volume, which it holds.
#[track_caller]
fn assert_log_peak(unit: &UnitKernel, expected: f64) {
    let magnitude = expected.abs() + log_peak(Kernel::Uniform, unit.dimension()).abs();
    assert_close(unit.log_peak(), expected, 1e-13 + 4.0 * f64::EPSILON * magnitude, unit);
}

#[test]
fn copies_of_the_built_in_kernels_get_their_constants() {
    for d in [1, 2, 3, 10, 400, Profile::MAX_DIMENSION] {
        let copies = [
            (Kernel::Gaussian, unbounded(d, |r| -0.5 * r * r)),
            (Kernel::Exponential, unbounded(d, |r| 3.0 - r)),
            (Kernel::Uniform, compact(d, |_| 1e300)),
            (Kernel::Triangular, compact(d, |r| 1.0 - r)),
            (Kernel::Epanechnikov, compact(d, |r| 1e-200 * (1.0 - r * r))),
            (Kernel::Biweight, compact(d, |r| (1.0 - r * r).powi(2))),
            (Kernel::Triweight, compact(d, |r| (1.0 - r * r).powi(3))),
            (Kernel::Cosine, compact(d, |r| (FRAC_PI_2 * r).cos())),
        ];
        for (kernel, copy) in copies {
            let (built_in, copy) = (kernel.in_dimension(d).unwrap(), copy.unwrap());
            assert_log_peak(&copy, built_in.log_peak());
            assert_close(copy.deviation() / built_in.deviation(), 1.0, 1e-11, &built_in);
            assert_close(copy.log_profile(0.6), built_in.log_profile(0.6), 1e-14, &built_in);
        }
    }
}

#[test]
fn a_profile_without_variance_matches_a_gaussians_median_radius() {
    let cauchy = |d: usize| unbounded(d, move |r| -0.5 * (d + 1) as f64 * (r * r).ln_1p()).unwrap();
    for d in [1, 2, 400, Profile::MAX_DIMENSION] {
        assert_log_peak(&cauchy(d), log_peak(Kernel::Cauchy, d));
    }
    let by_quartiles = Kernel::Cauchy.in_dimension(1).unwrap().deviation();
    assert_close(cauchy(1).deviation(), by_quartiles, 1e-12, 1);
    // In the plane the median radii are sqrt(3) and sqrt(ln 4).
    assert_close(cauchy(2).deviation(), (3.0 / 4f64.ln()).sqrt(), 1e-12, 2);
}

#[test]
fn a_slow_tail_keeps_its_mass() {
    // The integral of (1 + |y|)^-1.1 is 20, and a tenth of it lies past 1e10.
    assert_log_peak(&unbounded(1, |r| -1.1 * r.ln_1p()).unwrap(), -20f64.ln());
}

#[test]
fn a_thousand_equal_steps_are_all_found() {
    let stairs = compact(1, |r| (1000.0 * (1.0 - r)).ceil()).unwrap();
    assert_log_peak(&stairs, (1000.0f64 / 1001.0).ln());
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn any_scale_will_do(d in 1..=400usize, exponent in -250.0..250.0) {
        let s = 10f64.powf(exponent);
        let gaussian = unbounded(d, move |r| -0.5 * (r / s).powi(2)).unwrap();
        assert_log_peak(&gaussian, log_peak(Kernel::Gaussian, d) - d as f64 * s.ln());
        assert_close(gaussian.deviation() / s, 1.0, 1e-9, s);

        let ball = unbounded(d, move |r| f64::from(r <= s).ln()).unwrap();
        assert_log_peak(&ball, log_peak(Kernel::Uniform, d) - d as f64 * s.ln());
    }

    /// A sum of balls has steps, and a sum of cones has kinks.
    #[test]
    fn steps_and_kinks_cost_no_digits(
        d in prop_oneof![1..4usize, 4..=400usize],
        radii in vec(0.3..1.0f64, 1..8),
    ) {
        let mean_volume = radii.iter().map(|a| a.powi(d as i32)).sum::<f64>() / radii.len() as f64;
        let edges = radii.clone();
        let balls = compact(d, move |r| edges.iter().map(|&a| f64::from(r <= a)).sum());
        assert_log_peak(&balls.unwrap(), log_peak(Kernel::Uniform, d) - mean_volume.ln());
        let cones = compact(d, move |r| radii.iter().map(|a| (1.0 - r / a).max(0.0)).sum());
        assert_log_peak(&cones.unwrap(), log_peak(Kernel::Triangular, d) - mean_volume.ln());
    }
}

#[test]
fn a_kink_where_two_estimates_agree_by_chance_is_still_resolved() {
    let radii = [0.842_070_068_173_855_9, 0.682_982_230_395_508_3];
    let cones = compact(2, move |r| radii.iter().map(|a| (1.0 - r / a).max(0.0)).sum());
    assert_log_peak(&cones.unwrap(), 0.485_296_244_638_716_7);
}

#[test]
fn rounding_in_a_sound_formula_is_no_fault() {
    let smoothstep = compact(1, |r| 1.0 - 3.0 * r * r + 2.0 * r * r * r).unwrap();
    assert_log_peak(&smoothstep, 0.0);
    let logistic = unbounded(1, |r| -(r.exp() + 2.0 + (-r).exp()).ln()).unwrap();
    assert_log_peak(&logistic, 0.25f64.ln());
    assert_close(logistic.deviation(), PI / 3f64.sqrt(), 1e-12, "logistic");
}

#[test]
fn a_formula_that_overflows_after_it_has_vanished_is_zero_there() {
    let materns: [Formula; _] =
        [|r| (1.0 + r + r * r / 3.0).ln() - r, |r| ((1.0 + r + r * r / 3.0) * (-r).exp()).ln()];
    for matern in materns {
        let unit = unbounded(1, matern).unwrap();
        assert_log_peak(&unit, (3.0f64 / 16.0).ln());
        assert_eq!(unit.log_profile(1e200), f64::NEG_INFINITY);
    }
}

macro_rules! assert_refused {
    ($result:expr, $fault:pat) => {
        let result = $result;
        assert!(matches!(result, Err($fault)), "{result:?}");
    };
}

#[test]
fn faulty_values_are_refused() {
    use KernelError::*;
    assert_refused!(compact(1, |r| r.sin() / r), NotANumber { radius: 0.0 });
    assert_refused!(compact(1, |r| (0.5 - r).sqrt()), NotANumber { radius: 0.5..0.6 });
    assert_refused!(unbounded(1, |r| (3.0 - r).ln()), NotANumber { radius: 3.0..3.2 });
    assert_refused!(compact(1, |r| 0.9 - r), Negative { radius: 0.9..1.0, .. });
    assert_refused!(compact(1, |r| r), BadPeak { value: 0.0 });
    assert_refused!(compact(1, |_| -1.0), BadPeak { value: -1.0 });
    assert_refused!(compact(3, |r| 1.0 / r), BadPeak { value: f64::INFINITY });
    assert_refused!(unbounded(1, |r| r.ln() - r), BadPeak { value: 0.0 });
    assert_refused!(unbounded(3, |r| -r.ln() - r), BadPeak { value: f64::INFINITY });
    assert_refused!(compact(1, |r| f64::from(r == 0.0)), ZeroIntegral);
    assert_refused!(compact(1, |r| f64::from(1.0 - r as f32)), TooRough { dimension: 1 });
}

#[test]
fn a_dimension_past_the_limit_is_refused() {
    for dimension in [Profile::MAX_DIMENSION + 1, usize::MAX] {
        let error = compact(dimension, |r| 1.0 - r).unwrap_err();
        assert_eq!(error, KernelError::TooManyDimensions { dimension });
    }
}

#[test]
fn a_rise_is_refused() {
    use KernelError::Increasing;
    assert_refused!(compact(1, |r| 1.0 + r), Increasing { .. });
    assert_refused!(compact(2, |r| f64::from(!(0.3..0.6).contains(&r))), Increasing { .. });
    assert_refused!(
        compact(1, |r| 1.0 + f64::from((0.70..0.71).contains(&r))),
        Increasing { to: 0.70..0.71, .. }
    );
    assert_refused!(unbounded(1, |r| -(r - 1.0).powi(2)), Increasing { .. });
    assert_refused!(unbounded(1, |r| if r < 5.0 { -r } else { f64::INFINITY }), Increasing { .. });
}

#[test]
fn a_divergent_integral_is_refused_even_where_overflow_would_end_it() {
    let divergent: [(usize, Formula); _] = [
        (1, |_| 0.0),
        (1, |r| -r.ln_1p()),
        (1, |r| -0.25 * (r * r).ln_1p()),
        (2, |r| -(r * r).ln_1p()),
        (3, |r| (1.0 / (1.0 + r * r)).ln()),
        (20, |r| (1.0 + r).powi(-20).ln()),
        (400, |r| -100.0 * (r * r).ln_1p()),
        // A value given in place of its logarithm.
        (1, |r| (-r * r).exp()),
    ];
    for (dimension, log_value) in divergent {
        let error = unbounded(dimension, log_value).unwrap_err();
        assert_eq!(error, KernelError::InfiniteIntegral { dimension });
    }
}

#[test]
fn a_profile_equals_only_its_clones() {
    fn shareable<T: Clone + Send + Sync>(value: &T) -> T {
        value.clone()
    }
    let flat = || Kernel::from(Profile::compact("flat", |_| 1.0));
    let kernel = flat();
    assert_eq!(shareable(&kernel.in_dimension(2).unwrap()).kernel(), &kernel);
    assert_ne!(flat(), kernel);
}
