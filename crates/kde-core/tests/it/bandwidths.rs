//! The rules of thumb.

use kde_core::{Error, Kde, Kernel, Repair, Rule};

use crate::{assert_close, normals};

const SIXTEEN: [f64; 16] =
    [0.8, 1.1, 1.3, 1.35, 1.9, 2.2, 2.45, 3.1, 5.6, 5.9, 6.15, 6.2, 6.7, 7.05, 7.4, 9.3];

fn first_width(kde: Result<Kde, Error>) -> f64 {
    kde.unwrap().bandwidth().per_axis()[0]
}

#[test]
fn the_rules_match_r() {
    for (rule, expected) in [(Rule::Scott, 1.586385), (Rule::Silverman, 1.427747)] {
        assert_close(first_width(Kde::builder().bandwidth(rule).fit(&SIXTEEN)), expected, 1e-6);
    }
}

#[test]
fn silverman_uses_interpolated_quartiles_where_they_are_narrower() {
    for count in [5, 8, 51, 202, 1000] {
        let mut sample = Vec::from_iter(normals(count - 1, 3).into_iter().chain([1e6]));
        let width = first_width(Kde::fit(&sample));
        sample.sort_by(f64::total_cmp);
        let quantile = |probability: f64| {
            let rank = probability * (count - 1) as f64;
            sample[rank as usize]
                + rank.fract() * (sample[rank as usize + 1] - sample[rank as usize])
        };
        assert_close(
            width,
            0.9 * (quantile(0.75) - quantile(0.25)) / 1.34 * (count as f64).powf(-0.2),
            1e-9,
        );
    }
}

#[test]
fn above_one_dimension_each_column_gets_its_own() {
    let sample = SIXTEEN.map(|x| [x, -10.0 * x, x + 3.0]);
    let scott = 1.586385 * 16f64.powf(0.2 - 1.0 / 7.0);
    for (rule, factor) in [(Rule::Scott, 1.0), (Rule::Silverman, 0.8f64.powf(1.0 / 7.0))] {
        let kde = Kde::builder().bandwidth(rule).fit(&sample).unwrap();
        for (&width, unit) in kde.bandwidth().per_axis().iter().zip([1.0, 10.0, 1.0]) {
            assert_close(width, scott * factor * unit, 1e-6);
        }
    }
}

#[test]
fn other_kernels_get_the_same_deviation() {
    let width = first_width(Kde::builder().kernel(Kernel::Epanechnikov).fit(&SIXTEEN));
    assert_close(width, 1.427747 * 5f64.sqrt(), 1e-6);
}

#[test]
fn weights_count_by_their_effective_size() {
    // The variance is 1.6875 / (1 - 0.375), and the effective size is 8/3.
    let kde = Kde::builder().bandwidth(Rule::Scott).weights([1.0, 1.0, 2.0]).fit(&[0.0, 1.0, 3.0]);
    assert_close(first_width(kde), (1.6875f64 / 0.625).sqrt() * (8f64 / 3.0).powf(-0.2), 1e-12);
    // One row has nearly all the weight, and the spread is still that of the two values.
    let kde = Kde::builder().bandwidth(Rule::Scott).weights([1.0, 1e-40]).fit(&[0.1, 2.1]);
    assert_close(first_width(kde), 2f64.sqrt(), 1e-12);
}

#[test]
fn equal_quartiles_do_not_give_zero() {
    let sample = Vec::from_iter([0.0; 16].into_iter().chain([1.0, 2.0, 3.0, 9.0]));
    assert!((0.3..3.0).contains(&first_width(Kde::fit(&sample))));
}

#[test]
fn an_outlier_changes_little_and_weightless_rows_nothing() {
    let mut sample = normals(200, 1);
    let clean = first_width(Kde::fit(&sample));
    sample.push(1e6);
    let with_outlier = first_width(Kde::fit(&sample));
    assert_close(with_outlier, clean, 0.15);

    sample.extend([-1e9; 40]);
    let weights = Vec::from_iter((0..241).map(|row| f64::from(row < 201)));
    assert_close(first_width(Kde::builder().weights(weights).fit(&sample)), with_outlier, 1e-12);
}

#[test]
fn an_outlier_of_any_size_leaves_the_quartiles_alone() {
    let width =
        |outlier| first_width(Kde::fit(&Vec::from_iter(SIXTEEN.into_iter().chain([outlier]))));
    for outlier in [1e30, 1e200, f64::MAX] {
        assert_close(width(outlier), width(1e3), 1e-12);
    }
}

#[test]
fn no_spread_is_one_error() {
    for sample in [&[2.0][..], &[5.0; 4], &[0.1; 7], &[0.3, 0.1 + 0.2]] {
        for rule in [Rule::Scott, Rule::Silverman] {
            assert_eq!(Kde::builder().bandwidth(rule).fit(sample).unwrap_err(), Error::NoSpread);
        }
    }
    assert_eq!(Kde::builder().weights([1.0, 0.0]).fit(&[1.0, 2.0]).unwrap_err(), Error::NoSpread);
}

#[test]
fn a_constant_column_is_repaired_the_same_way_for_every_constant() {
    let log_density = |constant: f64| {
        let kde = Kde::fit(&SIXTEEN.map(|x| [x, constant])).unwrap();
        assert_eq!(kde.bandwidth().repairs(), [Repair::ConstantColumn { column: 1 }]);
        kde.log_density_at(&[2.0, constant]).unwrap()
    };
    for constant in [0.1, -5.0, 1e-200, 1e200] {
        assert_close(log_density(constant), log_density(0.0), 1e-6);
    }
}

#[test]
fn rows_on_a_line_work_the_same_way_for_every_slope() {
    let scaled_density = |slope: f64| {
        let kde = Kde::fit(&SIXTEEN.map(|x| [x, slope * x])).unwrap();
        kde.density_at(&[2.0, 2.5 * slope]).unwrap() * slope.abs()
    };
    for slope in [-3.0, 1e-9, 1e9] {
        assert_close(scaled_density(slope), scaled_density(1.0), 2e-6);
    }
}

#[test]
fn a_dominant_row_does_not_collapse_the_bandwidth() {
    for light in [1e-2, 1e-5, 1e-10] {
        let builder = Kde::builder().weights([light, light, 1.0, light, light]);
        let width =
            |map: fn(f64) -> f64| first_width(builder.fit(&[0.0, 1.0, 2.0, 4.0, 7.0].map(map)));
        assert!((1.0..3.0).contains(&width(|x| x)));
        assert_close(width(|x| 1e9 - x), width(|x| x), 1e-9);
    }
}

#[test]
fn many_light_rows_count_in_the_quartiles() {
    let sample = normals(100_000, 8);
    let weights = Vec::from_iter(normals(100_000, 9).into_iter().map(|x| (4.0 * x.min(3.5)).exp()));
    let builder = Kde::builder().weights(weights);
    let mirrored = Vec::from_iter(sample.iter().map(|x| -x));
    assert_close(first_width(builder.fit(&mirrored)), first_width(builder.fit(&sample)), 1e-8);
}

#[test]
fn a_huge_constant_column_still_has_a_grid_and_scores() {
    let kde = Kde::fit(&[[1.0, 1e17], [2.0, 1e17], [4.0, 1e17]]).unwrap();
    assert!(kde.density_on(&kde.covering_grid(&[9]).unwrap()).unwrap().iter().any(|&f| f > 0.0));
    let kde = Kde::fit(&[[1.0, 1e20], [2.0, 1e20f64.next_up()], [4.0, 1e20]]).unwrap();
    assert!(kde.leave_one_out_log_density().unwrap()[1] > -20.0);
}
