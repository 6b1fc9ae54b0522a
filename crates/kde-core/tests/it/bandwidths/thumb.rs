//! The rules of thumb.

use kde_core::{Kde, KdeBuilder, Kernel, Rule};

use super::{SIXTEEN, first_width};
use crate::{assert_close, normals};

fn silverman() -> KdeBuilder {
    Kde::builder().bandwidth(Rule::Silverman)
}

#[test]
fn the_rules_match_r() {
    for (rule, expected) in [(Rule::Scott, 1.586385), (Rule::Silverman, 1.427747)] {
        assert_close(first_width(Kde::builder().bandwidth(rule).fit(&SIXTEEN)), expected, 1e-6);
    }
}

#[test]
fn silverman_uses_interpolated_quartiles_where_they_are_narrower() {
    for count in [5, 8, 51, 202, 1000, 30_000] {
        let mut sample = Vec::from_iter(normals(count - 1, 3).into_iter().chain([1e6]));
        let width = first_width(silverman().fit(&sample));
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
    let width = first_width(silverman().kernel(Kernel::Epanechnikov).fit(&SIXTEEN));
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
fn a_dominant_row_does_not_collapse_the_bandwidth() {
    for light in [1e-2, 1e-5, 1e-10] {
        let builder = silverman().weights([light, light, 1.0, light, light]);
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
    let builder = silverman().weights(weights);
    let mirrored = Vec::from_iter(sample.iter().map(|x| -x));
    assert_close(first_width(builder.fit(&mirrored)), first_width(builder.fit(&sample)), 1e-8);
}
