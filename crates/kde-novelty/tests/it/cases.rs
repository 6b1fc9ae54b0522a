//! Small inputs with known answers, and bad ones.

use kde_novelty::kde_core::Error as Density;
use kde_novelty::{Error, Kernel, NoveltyDetector};

use crate::{flagged, ramp};

#[test]
fn too_few_rows_is_an_error_that_says_how_many_are_needed() {
    let fit = |alpha, rows| NoveltyDetector::builder().alpha(alpha).fit(&ramp(rows));
    let message = fit(0.01, 10).unwrap_err().to_string();
    assert!(message.contains("at least 99 rows") && message.contains("counts as 10:"), "{message}");

    for (alpha, needed) in [(0.05, 19), (0.03, 33), (1.0 / 49.0, 48), (1.0 / 93.0, 92), (0.3, 3)] {
        let too_few = |rows| Error::TooFewRows { alpha, needed: needed as usize, rows };
        assert_eq!(fit(alpha, needed - 1).unwrap_err(), too_few(f64::from(needed - 1)));
        let just_enough = fit(alpha, needed).unwrap();
        assert_eq!(just_enough.is_novel_at(&[-100.0]), Ok(true));
        assert_eq!(just_enough.score_training_rows(), Err(too_few(f64::from(needed))));
        assert!(fit(alpha, needed + 1).unwrap().score_training_rows().is_ok());
    }
}

#[test]
fn weighted_rows_count_by_their_effective_size() {
    let weights = [[1.0; 10], [0.0; 10], [3.0; 10]].concat();
    let error = NoveltyDetector::builder().weights(weights).fit(&ramp(30)).unwrap_err();
    assert!(matches!(error, Error::TooFewRows { rows, .. } if (rows - 16.0).abs() < 1e-12));
}

#[test]
fn bad_settings_and_points_are_named() {
    let builder = NoveltyDetector::builder;
    for value in [0.0, 1.0, -0.1, 5.0, f64::NAN] {
        assert!(matches!(builder().alpha(value).fit(&ramp(30)), Err(Error::InvalidAlpha { .. })));
    }
    for value in [0.0, -3.0, f64::INFINITY, f64::NAN] {
        let result = builder().threshold(value).fit(&ramp(30));
        assert!(matches!(result, Err(Error::InvalidThreshold { .. })));
    }
    assert!(matches!(builder().alpha(5e-324).fit(&ramp(30)), Err(Error::TooFewRows { .. })));
    assert_eq!(builder().fit(&ramp(0)).unwrap_err(), Density::NoRows.into());
    let wide = builder().fit(&ramp(30)).unwrap().score(&[[0.0, 0.0]]);
    assert_eq!(wide, Err(Density::QueryWidth { expected: 1, found: 2 }.into()));
}

#[test]
fn a_density_equal_to_the_given_threshold_is_nominal() {
    for radius in 1..40 {
        let gamma = f64::from(2 * radius + 1) / f64::from(200 * radius);
        let builder = NoveltyDetector::builder().kernel(Kernel::Uniform).threshold(gamma);
        let detector = builder.bandwidth(f64::from(radius)).fit(&ramp(100)).unwrap();
        assert_eq!((detector.threshold(), detector.alpha()), (gamma, None));
        assert_eq!(detector.is_novel(&[50.0, 50.5]).unwrap(), [false, true], "radius {radius}");
    }
}

#[test]
fn a_training_row_meets_a_given_threshold_with_its_leave_one_out_density() {
    let builder = NoveltyDetector::builder().bandwidth(1.0).threshold(0.12);
    let scores = builder.fit(&[0.0, 1.0, 3.0]).unwrap().score_training_rows().unwrap();
    assert!((scores.log_densities()[0].exp() - 0.123201286466).abs() < 2e-7);
    assert_eq!(scores.p_values(), [2.0 / 3.0, 1.0, 1.0 / 3.0]);
    assert_eq!(flagged(&scores), [2]);

    let far = builder.fit(&[0.0, 1.0, 40.0]).unwrap().score_training_rows().unwrap();
    assert!((far.log_densities()[2] + 762.112085714).abs() < 2e-6);
}

#[test]
fn one_row_serves_a_given_threshold_but_cannot_be_left_out() {
    let builder = NoveltyDetector::builder().bandwidth(1.0);
    let detector = builder.clone().threshold(0.05).fit(&[0.0]).unwrap();
    let scores = detector.score(&[0.0, 9.0]).unwrap();
    assert_eq!((flagged(&scores), scores.p_values()), (vec![1], &[1.0, 1.0][..]));
    assert_eq!(detector.score_training_rows(), Err(Density::NothingLeft.into()));
    assert_eq!(builder.alpha(0.5).fit(&[0.0]).unwrap_err(), Density::NothingLeft.into());
}

#[test]
fn zero_density_is_novel_only_while_it_is_rare_among_the_rows() {
    let fit = |isolated: &[f64]| {
        let builder = NoveltyDetector::builder().kernel(Kernel::Epanechnikov).bandwidth(2.0);
        builder.fit(&[ramp(39 - isolated.len() as u32), isolated.to_vec()].concat()).unwrap()
    };
    let rare = fit(&[100.0]);
    assert_eq!(rare.score(&[-50.0]).unwrap().p_values(), [0.05]);
    assert_eq!(rare.is_novel_at(&[-50.0]), Ok(true));
    assert_eq!(flagged(&rare.score_training_rows().unwrap()), [38]);

    let common = fit(&[100.0, 200.0]);
    assert_eq!(common.score(&[-50.0]).unwrap().p_values(), [0.075]);
    assert_eq!((common.threshold(), common.is_novel_at(&[-50.0])), (0.0, Ok(false)));
}

#[test]
fn equal_rows_are_all_nominal_on_any_thread() {
    let detector = NoveltyDetector::builder().bandwidth(1.0).fit(&[5.0; 40]).unwrap();
    let copy = detector.clone();
    let scores = std::thread::spawn(move || copy.score_training_rows()).join().unwrap().unwrap();
    assert_eq!(scores.p_values(), [1.0; 40]);
    assert_eq!(detector.is_novel(&[5.0, 6.0]).unwrap(), [false, true]);
}
