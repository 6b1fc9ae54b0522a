//! The estimate is close to the truth where one bandwidth is not.

use kde_density::{Density, Kde};

use crate::{bent, mean, normals, rows};

/// Draws so many rows with a seed.
type Shape = fn(usize, u64) -> Vec<f64>;

/// Some quantiles of the first column.
fn quantiles(density: &Density, probabilities: [f64; 2]) -> [f64; 2] {
    density.marginal(&[0]).unwrap().quantiles(&probabilities).unwrap().try_into().unwrap()
}

/// The L1 error, for rows that are independent standard normals.
fn error_for_normals(density: &Density) -> f64 {
    let (width, fresh) = (density.dimension(), normals(4000 * density.dimension(), 999));
    let logs = density.log_density(rows(&fresh, width)).unwrap();
    let truth =
        |row: &[f64]| row.iter().map(|z| -0.5 * (z * z + std::f64::consts::TAU.ln())).sum::<f64>();
    let shortfalls = logs
        .iter()
        .zip(fresh.chunks(width))
        .map(|(log, row)| -(log - truth(row)).min(0.0).exp_m1());
    2.0 * mean(&Vec::from_iter(shortfalls))
}

#[test]
fn long_tails_have_few_false_modes() {
    let modes = |values: Vec<f64>| Density::fit(&values).unwrap().modes().unwrap().len() as f64;
    let of_lognormal =
        (0..12).map(|seed| modes(normals(1500, seed).into_iter().map(f64::exp).collect()));
    assert_eq!(mean(&Vec::from_iter(of_lognormal)), 1.0);
    let student = |z: &[f64]| z[0] * 2_f64.sqrt() / z[1].hypot(z[2]);
    let of_student = Vec::from_iter(
        (0..12).map(|seed| modes(normals(6000, seed).chunks(3).map(student).collect())),
    );
    assert!(mean(&of_student) <= 2.0, "{of_student:?}");
}

#[test]
fn a_chain_is_smoothed_as_its_few_independent_rows_need() {
    let errors = (0..4).map(|seed| {
        let mut values = normals(40_000, seed);
        for at in 2..values.len() {
            values[at] = 0.97 * values[at - 2] + (1.0 - 0.97f64 * 0.97).sqrt() * values[at];
        }
        let fit = |is_chain| Density::builder().chain(is_chain).fit(rows(&values, 2)).unwrap();
        assert_eq!(fit(true).modes().unwrap().len(), 1);
        (error_for_normals(&fit(true)), error_for_normals(&fit(false)))
    });
    let (as_chain, as_independent): (Vec<_>, Vec<_>) = errors.unzip();
    assert!(mean(&as_chain) < 0.85 * mean(&as_independent), "{as_chain:?} {as_independent:?}");
}

#[test]
fn repeated_values_and_piles_at_round_numbers_make_no_peaks() {
    let values = normals(600, 0);
    let piled = normals(6000, 1).into_iter().zip([10.0, 1000.0, 1000.0].into_iter().cycle());
    let piled = Vec::from_iter(piled.map(|(z, steps)| (z * steps).round() / steps));
    for values in [values.repeat(3), values.repeat(10), piled] {
        let density = Density::fit(&values).unwrap();
        assert!(
            density.modes().unwrap().len() == 1 && error_for_normals(&density) < 0.1,
            "{density}"
        );
    }
}

#[test]
fn merged_and_thinned_rows_keep_the_estimate_close() {
    for (count, width) in [(150_000, 1), (60_000, 2), (50_000, 3)] {
        let density = Density::fit(rows(&normals(count * width, 0), width)).unwrap();
        assert!(error_for_normals(&density) < 0.02, "{density}");
    }
}

#[test]
fn marginals_in_many_columns_are_not_too_wide() {
    let [low, high] =
        quantiles(&Density::fit(rows(&normals(100_000, 0), 10)).unwrap(), [0.025, 0.975]);
    assert!((low + 1.96).abs() < 0.08 && (high - 1.96).abs() < 0.08, "{low} {high}");

    let skewed = Vec::from_iter(normals(25_000, 0).into_iter().map(|z| (3.0 * z).exp()));
    let [low, high] = quantiles(&Density::fit(rows(&skewed, 5)).unwrap(), [0.25, 0.75]);
    assert!((low / 0.132 - 1.0).abs() < 0.2 && (high / 7.56 - 1.0).abs() < 0.2, "{low} {high}");
}

#[test]
fn it_predicts_new_rows_as_well_as_the_textbook_estimate_or_better() {
    let ring = |count: usize, seed| {
        let point = |z: &[f64]| [z[0], z[1]].map(|x| x / z[0].hypot(z[1]) * (1.0 + 0.03 * z[2]));
        normals(3 * count, seed).chunks(3).flat_map(point).collect()
    };
    let square =
        |count: usize, seed| normals(4 * count, seed).chunks(2).map(|z| z[0].atan2(z[1])).collect();
    let shapes: [(Shape, f64); 3] = [(bent, 0.2), (ring, -0.05), (square, -0.05)];
    for (at, (shape, least_gain)) in shapes.into_iter().enumerate() {
        let (values, fresh) = (shape(1000, 0), shape(2000, 1));
        let ours = Density::fit(rows(&values, 2)).unwrap().log_density(rows(&fresh, 2)).unwrap();
        let textbook = Kde::fit(rows(&values, 2)).unwrap().log_density(rows(&fresh, 2)).unwrap();
        let gain = mean(&ours) - mean(&textbook);
        assert!(gain > least_gain, "{at}: {gain}");
    }
}
