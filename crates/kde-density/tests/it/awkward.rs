//! Few rows, ties, weights, extreme values and bad input.

use kde_density::{Density, Error, Kde};

use crate::{bent, mean, normals, rows};

fn score(values: &[f64], fresh: &[f64], width: usize) -> f64 {
    mean(&Density::fit(rows(values, width)).unwrap().log_density(rows(fresh, width)).unwrap())
}

#[test]
fn a_small_sample_does_about_as_well_as_with_the_textbook_estimate() {
    for (count, width) in [2, 3, 10, 20, 25, 50].into_iter().flat_map(|n| [(n, 1), (n, 3), (n, 30)])
    {
        let fresh = normals(200 * width, 99);
        let gains = Vec::from_iter((0..8).map(|seed| {
            let values = normals(count * width, seed);
            let textbook = Kde::fit(rows(&values, width)).unwrap().log_density(rows(&fresh, width));
            score(&values, &fresh, width) - mean(&textbook.unwrap())
        }));
        assert!(mean(&gains) > -0.05 * width as f64, "{count} by {width}: {gains:?}");
    }
}

#[test]
fn rounded_and_repeated_rows_make_no_spikes() {
    let (values, fresh) = (normals(2000, 0), normals(2000, 1));
    let clean = score(&values, &fresh, 2);
    let rounded = Vec::from_iter(values.iter().map(|x| (2.0 * x).round() / 2.0));
    assert!(score(&rounded, &fresh, 2) > clean - 0.05);
    assert!(score(&values.repeat(3), &fresh, 2) > clean - 0.02);
}

#[test]
fn weights_shape_the_estimate_and_a_row_of_weight_zero_is_absent() {
    // These weights move a standard normal's mean to 1/2.
    let values = normals(4000, 0);
    let weights = Vec::from_iter(values.iter().map(|x| (x / 2.0).exp()));
    let density = Density::builder().weights(&weights).fit(&values).unwrap();
    let found = density.density(&[-0.5, 0.5, 1.5]).unwrap();
    assert!(
        found.iter().zip([0.242, 0.399, 0.242]).all(|(a, b)| (a - b).abs() < 0.02),
        "{found:?}"
    );

    let padded = Density::builder().weights([weights, vec![0.0; 9]].concat());
    let padded = padded.fit(&[values, vec![1e6; 9]].concat()).unwrap();
    assert!((padded.density(&[0.5]).unwrap()[0] / found[1] - 1.0).abs() < 1e-5);
}

#[test]
fn constant_collinear_and_extreme_columns_are_fitted() {
    let thirds: [fn(&[f64]) -> f64; 6] = [
        |_| 7.0,
        |x| 2.0 * x[1],
        |x| 1e200 * x[1].sin(),
        |x| 1e-200 * x[1].sin(),
        |x| 1e12 + x[1].sin(),
        |x| if x[1] > 6.0 { 1e150 } else { x[1].cos() },
    ];
    for (at, third) in thirds.into_iter().enumerate() {
        let values = Vec::from_iter(bent(300, 0).chunks(2).flat_map(|x| [x[0], x[1], third(x)]));
        assert!(score(&values, &values, 3).is_finite(), "{at}");
    }
}

#[test]
fn bad_input_is_refused() {
    assert!(matches!(Density::fit(&[1.0, f64::INFINITY]), Err(Error::NotFinite { row: 1, .. })));
    assert!(matches!(Density::fit(&[3.0; 50]), Err(Error::NoSpread)));
    assert!(Density::builder().weights([1.0]).fit(&[1.0, 2.0]).is_err());
    assert!(Density::builder().tolerance(2.0).fit(&[1.0, 2.0]).is_err());
    assert!(Density::fit(&normals(50, 0)).unwrap().density(&[[1.0, 2.0]]).is_err());
}

fn modes_of_first_column(density: &Density) -> usize {
    density.marginal(&[0]).unwrap().modes().unwrap().len()
}

#[test]
fn a_constant_or_collinear_column_leaves_the_others_smooth() {
    let others: [fn(f64) -> f64; 2] = [|_| 2020.0, |x| 2.0 * x + 1.0];
    for (count, other) in [200, 5000].into_iter().flat_map(|count| others.map(|it| (count, it))) {
        let density =
            Density::fit(&Vec::from_iter(normals(count, 0).into_iter().map(|x| [x, other(x)])))
                .unwrap();
        assert_eq!(modes_of_first_column(&density), 1, "{density}");
    }
}

#[test]
fn a_constant_column_is_drawn_as_its_value() {
    let density = Density::fit(&Vec::from_iter(normals(200, 0).into_iter().map(|x| [x, 5.0])));
    let drawn = density.unwrap().sample(100, &mut kde_density::seeded_rng(0)).unwrap();
    assert!(drawn.column(1).iter().all(|&x| x == 5.0) && drawn.column(0).variance() > 0.5);
}

/// Metropolis's sampler, on a gamma density of shape 2.
#[test]
fn a_slow_chain_gets_no_member_of_narrow_kernels() {
    let log_density = |x: f64| x.max(0.0).ln() - x;
    for seed in 0..8 {
        let step = |x: &mut f64, z: &[f64]| {
            // Half of the sum of two squared normal numbers is exponential.
            let (next, slack) = (*x + 0.6 * z[0], (z[1] * z[1] + z[2] * z[2]) / 2.0);
            *x = if log_density(*x) - log_density(next) < slack { next } else { *x };
            Some(*x)
        };
        let chain = Vec::from_iter(normals(60_000, seed).chunks(3).scan(1.0, step));
        let density = Density::builder().chain(true).support(0, 0.0..).fit(&chain).unwrap();
        assert!(density.modes().unwrap().len() <= 4, "{density}");
    }
}

#[test]
fn a_gross_outlier_gets_a_kernel_and_spoils_no_group() {
    for (count, far) in [(1000, 1e6), (1000, 1e30), (50_000, 1e6)] {
        let mut points =
            Vec::from_iter(normals(2 * count, 0).chunks(2).map(|z| [z[0], z[0] + 0.3 * z[1]]));
        points[0][0] = far;
        let density = Density::fit(&points).unwrap();
        let logs = density.log_density(&[[0.0, 0.0], points[0]]).unwrap();
        assert!((logs[0].exp() / 0.5305 - 1.0).abs() < 0.1 && logs[1] > -20.0, "{density}");
        assert!(density.leave_one_out_log_density().unwrap()[0] < -1e3);
    }
}

#[test]
fn a_missing_value_code_in_a_few_rows_leaves_the_rest_smooth() {
    let values = [normals(1000, 0), vec![-9999.0; 30]].concat();
    let density = Density::fit(&values).unwrap();
    assert_eq!(modes_of_first_column(&density), 2, "{density}");
    assert!((density.cdf(&[-100.0]).unwrap()[0] - 30.0 / 1030.0).abs() < 1e-6);
    let axis = density.default_grid(&[200]).unwrap().0.axes()[0];
    assert!((-9.0..-3.0).contains(&axis.start()) && axis.end() > 3.0, "{axis:?}");
}

#[test]
fn a_point_mass_at_zero_makes_no_spikes_among_the_other_amounts() {
    for seed in 0..4 {
        let amount = |z: &[f64]| if z[1] > 0.5 { 0.0 } else { (100.0 * z[0].exp()).round() };
        let density =
            Density::fit(&Vec::from_iter(normals(6000, seed).chunks(2).map(amount))).unwrap();
        assert!(modes_of_first_column(&density) <= 4, "{density}");
    }
}

#[test]
fn a_few_rows_with_many_copies_and_a_stuck_chain_make_no_spikes() {
    let stays = |at: usize| 1 + at * 37 % 150;
    let points = normals(80, 0);
    let points = Vec::from_iter(
        points.chunks(2).enumerate().flat_map(|(at, z)| vec![[z[0], z[1]]; stays(at)]),
    );
    for is_chain in [false, true] {
        let density = Density::builder().chain(is_chain).fit(&points).unwrap();
        assert!(density.modes().unwrap().len() <= 3, "{density}");
    }
}

#[test]
fn the_steps_of_a_coarse_rounding_are_not_fitted() {
    for seed in 0..3 {
        let density =
            Density::fit(&Vec::from_iter(normals(20_000, seed).iter().map(|z| (2.0 * z).round())))
                .unwrap();
        assert_eq!(modes_of_first_column(&density), 1, "{density}");
    }
}

#[test]
fn a_density_that_is_level_at_a_bound_is_not_taken_to_vanish_there() {
    let at_bound = |seed| {
        let values = Vec::from_iter(normals(300, seed).into_iter().map(f64::abs));
        Density::builder().support(0, 0.0..).fit(&values).unwrap().density(&[0.0]).unwrap()[0]
    };
    assert!((0..20).all(|seed| at_bound(seed) > 0.4));
}
