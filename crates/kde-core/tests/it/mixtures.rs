//! A mixture of estimates with different maps and bandwidths, against a plain sum of its kernels.

use std::f64::consts::TAU;

use kde_core::columns::Johnson;
use kde_core::nalgebra::{DMatrix, DVector};
use kde_core::numeric::log_sum_exp;
use kde_core::{Error, Grid, Kde, Mixture, Points, Support, TableKde, seeded_rng};
use proptest::prelude::*;

use crate::{normals, seeded};

/// The first column lies from 0 to 4. A second and a third are unbounded, and their kernels correlated.
const BOUNDS: Support = Support::Bounded { low: 0.0, high: 4.0 };

fn mixture(dimension: usize, rows: usize, seed: u64, tolerance: f64) -> Mixture {
    let firsts = [None, Johnson::bounded(0.0, 4.0), Johnson::bounded(-0.5, f64::INFINITY)];
    let term = |(at, first): (u64, Option<Johnson>)| {
        let support = first.map_or(BOUNDS, |map| map.support(BOUNDS));
        let mut values =
            normals([rows, rows, 1][((at + seed) % 3) as usize] * dimension, seed + at);
        values.iter_mut().step_by(dimension).for_each(|x| *x = support.fold(*x));
        let variance = [0.01, 0.2, 0.05][at as usize];
        let entry = |a: usize, b: usize| {
            if a == b {
                1.0
            } else if a * b > 0 {
                0.8
            } else {
                0.0
            }
        };
        let builder =
            Kde::builder().bandwidth(DMatrix::from_fn(dimension, dimension, entry) * variance);
        let kde = builder.support(0, support).fit(points(&values, dimension)).unwrap();
        (
            1.0 + at as f64,
            TableKde::of_mapped(kde, &[first, Johnson::new(1.0, 0.5).filter(|_| at == 1)]),
        )
    };
    let supports = [BOUNDS, Support::Unbounded, Support::Unbounded][..dimension].to_vec();
    Mixture::new((0u64..).zip(firsts).map(term), supports, tolerance).unwrap()
}

fn points(values: &[f64], dimension: usize) -> Points<'_> {
    Points::from_row_major(values, dimension).unwrap()
}

/// Points in the bulk, and every fifth far out.
fn queries(count: usize, dimension: usize) -> Vec<f64> {
    let mut values = normals(count * dimension, 77);
    values.chunks_mut(dimension).step_by(5).flatten().for_each(|x| *x *= 15.0);
    values.iter_mut().step_by(dimension).for_each(|x| *x = BOUNDS.fold(*x));
    values
}

/// The log of the sum over every image of every kernel but the first `skipped` of each term.
fn plain_sum(mixture: &Mixture, point: &[f64], skipped: usize) -> f64 {
    let mut logs = Vec::new();
    for term in mixture.terms() {
        let (kde, maps) =
            (term.estimate.numbers(), term.estimate.columns().iter().map(|it| it.map()));
        let mapped =
            Vec::from_iter(maps.zip(point).map(|(map, &x)| map.map_or(x, |it| it.apply(x))));
        let variances = DVector::from_column_slice(kde.bandwidth().per_axis()).map(|h| h * h);
        let matrix =
            kde.bandwidth().matrix().cloned().unwrap_or(DMatrix::from_diagonal(&variances));
        let log_peak = term.log_weight - 0.5 * (&matrix * TAU).determinant().ln()
            + term.estimate.log_jacobian(point);
        let (inverse, support) = (matrix.try_inverse().unwrap(), kde.supports()[0]);
        for copy in support.copies(|copy| copy.abs() < 4) {
            for (row, share) in kde.shares().enumerate().skip(skipped) {
                let centre = kde.data().row(row);
                let offset = |at: usize| {
                    centre[at] - if at == 0 { support.image(mapped[0], copy) } else { mapped[at] }
                };
                let pairs = (0..point.len()).flat_map(|a| (0..point.len()).map(move |b| (a, b)));
                let square: f64 = pairs.map(|(a, b)| offset(a) * inverse[(a, b)] * offset(b)).sum();
                logs.push(share.ln() + log_peak - 0.5 * square);
            }
        }
    }
    log_sum_exp(logs)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn sums_keep_the_bound_into_the_tails(dimension in 1..4usize, rows in 2..1500usize, seed in 0..999u64, digits in 2..11i32) {
        let tolerance = 10f64.powi(-digits);
        let (mixture, values) = (mixture(dimension, rows, seed, tolerance), queries(3000, dimension));
        let whole = mixture.log_density(points(&values, dimension))?;
        let without = mixture.log_sums_without(points(&values, dimension), &|_, _| Some(0))?;
        for (at, point) in values.chunks(dimension).enumerate().step_by(97) {
            for (log, skipped) in [(whole[at], 0), (without[at], 1)] {
                let exact = plain_sum(&mixture, point, skipped);
                prop_assert!((log - exact).abs() <= tolerance + 1e-13 * exact.abs(), "{log} for {exact}");
            }
        }
    }

    #[test]
    fn grids_keep_their_bound(dimension in 1..3usize, rows in 2..600usize, seed in 0..999u64) {
        let mixture = mixture(dimension, rows, seed, 1e-6);
        let grid = Grid::new([(0.0, 4.0, 60), (-30.0, 30.0, 60)].into_iter().take(dimension))?;
        let values = mixture.density_on(&grid)?;
        let floor = 1e-6 * values.iter().copied().fold(0.0, f64::max);
        for node in (0..grid.len()).step_by(1 + grid.len() / 50) {
            let exact = plain_sum(&mixture, &grid.nodes([node]), 0).exp();
            prop_assert!((values[node] - exact).abs() <= 1e-6 * exact.max(floor));
        }
    }

    #[test]
    fn gradients_are_the_slopes_of_the_sum(dimension in 1..4usize, rows in 2..300usize, seed in 0..999u64) {
        let (mixture, values) = (mixture(dimension, rows, seed, 1e-9), queries(10, dimension));
        let gradients = mixture.log_density_gradient(points(&values, dimension))?;
        for (at, column) in (0..10).flat_map(|at| (0..dimension).map(move |column| (at, column))) {
            let moved = |by: f64| {
                let mut point = values[at * dimension..][..dimension].to_vec();
                point[column] += by;
                plain_sum(&mixture, &point, 0)
            };
            let slope = (moved(1e-6) - moved(-1e-6)) / 2e-6;
            prop_assert!((gradients[(at, column)] - slope).abs() < 1e-4 * (1.0 + slope.abs()));
        }
    }

    #[test]
    fn a_conditional_is_the_joint_density_over_the_marginal(rows in 2..200usize, seed in 0..999u64, given in 0..3usize) {
        let mixture = mixture(3, rows, seed, 1e-9);
        for point in queries(6, 3).chunks(3) {
            let mut rest = point.to_vec();
            let value = rest.remove(given);
            let found = mixture.conditional(&[(given, value)])?.log_density(Points::single(&rest))?[0];
            let exact = plain_sum(&mixture, point, 0) - mixture.marginal(&[given])?.log_density(&[value])?[0];
            prop_assert!((found - exact).abs() < 1e-7 * (1.0 + exact.abs()), "{found} for {exact}");
        }
    }

    #[test]
    fn the_cdf_is_the_integral_and_quantiles_invert_it(rows in 2..60usize, seed in 0..999u64) {
        let mixture = mixture(1, rows, seed, 1e-6);
        let middles = Vec::from_iter((0..4000).map(|step| 0.5 + (f64::from(step) + 0.5) / 2000.0));
        let integral = mixture.density(&middles)?.iter().sum::<f64>() / 2000.0;
        prop_assert!((mixture.probability(0.5, 2.5)? - integral).abs() < 1e-5);
        let narrow = mixture.probability(1.0, 1f64.next_up())? / f64::EPSILON;
        prop_assert!((narrow / mixture.density(&[1.0])?[0] - 1.0).abs() < 1e-5);
        prop_assert_eq!(mixture.cdf(&[-1.0, 0.0, 4.0, f64::INFINITY])?, [0.0, 0.0, 1.0, 1.0]);
        prop_assert_eq!(mixture.quantiles(&[0.0, 1.0])?, [0.0, 4.0]);
        for p in [1e-7, 0.01, 0.3, 0.5] {
            let ends = mixture.quantiles(&[p, 1.0 - p])?;
            let tails = [mixture.cdf(&ends)?[0], mixture.survival(&ends)?[1]];
            prop_assert!(tails.iter().all(|tail| (tail / p - 1.0).abs() < 2e-6), "{tails:?}");
        }
    }

    #[test]
    fn the_modes_are_the_peaks_along_a_fine_line(rows in 2..12usize, seed in 0..999u64) {
        let mixture = mixture(1, rows, seed, 1e-9);
        let line = Vec::from_iter((0..=8000).map(|step| f64::from(step) / 2000.0));
        let logs = [vec![f64::MIN], mixture.log_density(&line)?, vec![f64::MIN]].concat();
        let modes = mixture.modes()?;
        for (x, three) in line.iter().zip(logs.windows(3)) {
            let is_peak = three[0] < three[1] && three[1] > three[2];
            // One that barely stands out may be missed, and so may one on a bound that no row leads to.
            let is_highest = logs.iter().all(|log| *log <= three[1]);
            let curves = is_highest || (2e-6..1.0).contains(&(2.0 * three[1] - three[0] - three[2]));
            prop_assert!(!(is_peak && curves) || modes.iter().any(|it| (it.point[0] - x).abs() < 1e-3), "{x}");
        }
        for mode in modes {
            let beside = [-1e-4, 1e-4].map(|by| mode.point[0] + by);
            prop_assert!(mixture.log_density(&beside)?.iter().all(|log| *log < mode.log_density + 1e-8), "{mode:?}");
        }
    }
}

#[test]
fn draws_follow_the_cdf_and_a_level_holds_its_probability() {
    let mixture = mixture(2, 40, 3, 1e-6);
    let drawn = mixture.sample(100_000, &mut seeded_rng(0)).unwrap();
    let part = |count: usize| count as f64 / 1e5;
    for (column, p) in [(0, 0.1), (0, 0.7), (1, 0.4), (1, 0.95)] {
        let cut = mixture.marginal(&[column]).unwrap().quantiles(&[p]).unwrap()[0];
        assert!(
            (part(drawn.column(column).iter().filter(|x| **x <= cut).count()) - p).abs() < 0.006
        );
    }
    let densities = mixture.density(&drawn).unwrap();
    for (p, level) in [0.5, 0.9].into_iter().zip(mixture.levels_holding(&[0.5, 0.9]).unwrap()) {
        assert!((part(densities.iter().filter(|f| **f >= level).count()) - p).abs() < 0.008);
    }
}

#[test]
fn a_resolving_grid_cuts_only_a_tail_that_would_hide_the_peak() {
    let normal = Kde::builder().bandwidth(1.5).fit(&[12.0]).unwrap();
    let lognormal =
        Mixture::from(TableKde::of_mapped(normal.clone(), &[Johnson::bounded(0.0, f64::INFINITY)]));
    assert_eq!(
        Mixture::from(normal.clone()).resolving_grid(&[200]).unwrap().0,
        normal.covering_grid(&[200]).unwrap()
    );

    let (grid, inside) = lognormal.resolving_grid(&[1000]).unwrap();
    let mass = lognormal.density_on(&grid).unwrap().iter().sum::<f64>() * grid.cell_volume();
    let exact = lognormal.probability(grid.axes()[0].start(), grid.axes()[0].end()).unwrap();
    assert!((0.95..=exact).contains(&inside) && (mass - inside).abs() < 0.02, "{mass} {inside}");
}

#[test]
fn unlike_terms_are_refused() {
    let term = |weight, point: &[f64]| {
        (weight, Kde::builder().bandwidth(1.0).fit(Points::single(point)).unwrap().into())
    };
    for terms in [
        vec![],
        vec![term(1.0, &[0.0]), term(1.0, &[0.0, 0.0])],
        vec![term(1.0, &[0.0]), term(-1.0, &[0.0])],
    ] {
        assert_eq!(
            Mixture::new(terms, vec![Support::Unbounded], 1e-6).unwrap_err(),
            Error::UnlikeTerms
        );
    }
}

#[test]
fn terms_that_tie_at_a_far_condition_get_half_each() {
    let term = |y: f64| (1.0, Kde::builder().bandwidth(1.0).fit(&[[0.0, y]]).unwrap().into());
    let mixture = Mixture::new([term(0.0), term(5.0)], vec![Support::Unbounded; 2], 1e-6).unwrap();
    for term in mixture.conditional(&[(0, 1e9)]).unwrap().terms() {
        assert!((term.log_weight.exp() - 0.5).abs() < 1e-12);
    }
}

#[test]
fn a_far_conditional_s_settings_fit_a_table_with_gaps() {
    let rows = [[0.0, 0.0, 1.0], [1.0, 1.0, 2.0], [2.0, 3.0, 0.0], [2.0, 2.0, 4.0]];
    let far = Kde::builder().bandwidth(1.0).fit(&rows).unwrap().conditional(&[(0, 900.0)]).unwrap();
    let table = far.to_builder().fit_table(&[[0.0, 1.0], [1.0, 2.0], [3.0, f64::NAN], [2.0, 4.0]]);
    assert!(table.unwrap().log_density(&[[2.0, 4.0]]).unwrap()[0] > -3.0);
}
