//! The estimate is a density, and each answer is that of the kernels which it lists.

use std::f64::consts::TAU;

use kde_density::kde_core::numeric::log_sum_exp;
use kde_density::kde_core::{Term, seeded_rng};
use kde_density::nalgebra::{DMatrix, DVector};
use kde_density::{Density, Member, Recipe};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{bent, mean, normals, rows};

/// The log of the sum over every kernel of every member.
fn plain_sum(density: &Density, point: &[f64]) -> f64 {
    let mut logs = Vec::new();
    for Term { log_weight, estimate } in density.terms() {
        let (kde, maps) = (estimate.numbers(), estimate.columns().iter().map(|it| it.map()));
        let mapped = maps.zip(point).map(|(map, &x)| map.map_or(x, |map| map.apply(x)));
        let mapped = DVector::from_iterator(point.len(), mapped);
        let variances = DVector::from_column_slice(kde.bandwidth().per_axis()).map(|h| h * h);
        let matrix =
            kde.bandwidth().matrix().cloned().unwrap_or(DMatrix::from_diagonal(&variances));
        let log_peak = -0.5 * (&matrix * TAU).determinant().ln() + estimate.log_jacobian(point);
        let inverse = matrix.try_inverse().unwrap();
        for (row, share) in kde.shares().enumerate() {
            let offset = &mapped - DVector::from_column_slice(kde.data().row(row));
            logs.push(log_weight + share.ln() + log_peak - 0.5 * offset.dot(&(&inverse * &offset)));
        }
    }
    log_sum_exp(logs)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn densities_keep_the_bound_into_the_tails(count in 5..600usize, seed: u32) {
        let density = Density::fit(rows(&bent(count, seed.into()), 2))?;
        let points = [bent(20, 1), vec![-3.0, 0.0, 1e4, -40.0]].concat();
        for (point, log) in points.chunks(2).zip(density.log_density(rows(&points, 2))?) {
            let exact = plain_sum(&density, point);
            prop_assert!((log - exact).abs() <= 1e-6 + 1e-12 * exact.abs(), "{log} for {exact}");
        }
        let total: f64 = density.members().into_iter().map(Member::weight).sum();
        prop_assert!((total - 1.0).abs() < 1e-12);
    }

    #[test]
    fn the_order_of_the_rows_and_the_units_do_not_matter(count in 30..400usize, seed: u32) {
        let (values, points) = (bent(count, seed.into()), bent(10, 1));
        let scaled = |values: &[f64]| Vec::from_iter(values.chunks(2).flat_map(|x| [x[0] * 1024.0, x[1] / 1024.0]));
        let reversed = Vec::from_iter(values.rchunks(2).flatten().copied());
        let expected = Density::fit(rows(&values, 2))?.log_density(rows(&points, 2))?;
        let found = Density::fit(rows(&scaled(&reversed), 2))?.log_density(rows(&scaled(&points), 2))?;
        for (found, expected) in found.iter().zip(expected) {
            prop_assert!((found - expected).abs() < 1e-3, "{found} for {expected}");
        }
    }
}

#[test]
fn the_mass_is_one_and_draws_follow_it() {
    let mut values = normals(1500, 0);
    values.iter_mut().step_by(3).for_each(|z| *z = 4.0 + z.exp());
    let density = Density::fit(&values).unwrap();
    // The nodes are `sinh(t)`, for even steps of `t`.
    let steps = Vec::from_iter((-20_000..20_000).map(|step| (f64::from(step) + 0.5) / 2000.0));
    let densities = density.density(&Vec::from_iter(steps.iter().map(|t| t.sinh()))).unwrap();
    let masses = Vec::from_iter(densities.iter().zip(&steps).map(|(f, t)| f * t.cosh() / 2000.0));
    assert!((masses.iter().sum::<f64>() - 1.0).abs() < 1e-4);

    let drawn = density.sample(20_000, &mut seeded_rng(0)).unwrap();
    for cut in [18_000, 21_000, 24_500, 26_000] {
        let below = Vec::from_iter(drawn.iter().map(|&x| f64::from(x < steps[cut].sinh())));
        assert!((mean(&below) - masses[..cut].iter().sum::<f64>()).abs() < 0.012, "{cut}");
    }
}

#[test]
fn a_marginal_is_the_integral_and_answers_a_query_with_a_gap() {
    let density = Density::fit(rows(&bent(500, 0), 2)).unwrap();
    let line = Vec::from_iter((-3000..5000).map(|step| [1.5, f64::from(step) / 100.0]));
    let integral = density.density(&line).unwrap().iter().sum::<f64>() / 100.0;
    let marginal = density.marginal(&[0]).unwrap().density(&[1.5]).unwrap()[0];
    assert!((marginal / integral - 1.0).abs() < 1e-3, "{marginal} for {integral}");
    assert!((density.density(&[[1.5, f64::NAN]]).unwrap()[0] / marginal - 1.0).abs() < 1e-5);
}

#[test]
fn leaving_a_row_out_takes_away_its_own_kernels() {
    // Narrow peaks need kernels. Of 20,000 rows, those in one cell share a centre.
    for count in [400, 20_000] {
        let values =
            Vec::from_iter(normals(count, 0).into_iter().map(|z| z + 0.3 * (3.3 * z).sin()));
        let density = Density::fit(&values).unwrap();
        let (without, with) =
            (density.leave_one_out_log_density().unwrap(), density.log_density(&values).unwrap());
        let members = density.members();
        assert!(
            members.iter().any(|it| !matches!(it.recipe(), Recipe::Local { width: 1.0, .. })),
            "{density}"
        );
        // A row's own kernels add to its density about the kernel's peak over the number of rows.
        let peaks = density.terms().iter().filter(|term| term.estimate.rows() > 1).map(|term| {
            let at_rows = values.iter().map(|x| term.estimate.log_jacobian(&[*x]).exp());
            term.estimate.numbers().log_kernel_peak().exp() * at_rows.fold(0.0, f64::max)
        });
        let most = 2.0 * peaks.fold(0.0, f64::max) / count as f64;
        let gaps = Vec::from_iter(with.iter().zip(&without).map(|(a, b)| a.exp() - b.exp()));
        assert!(mean(&gaps) > 0.0 && gaps.iter().all(|gap| *gap < most), "{density}");
    }
}

#[test]
fn without_its_own_kernel_a_row_has_the_density_of_the_others() {
    let values = Vec::from_iter(normals(300, 5).into_iter().map(|z| z + 0.4 * z.powi(3).tanh()));
    let fits = (40..300)
        .step_by(20)
        .map(|count| (&values[..count], Density::fit(&values[..count]).unwrap()));
    let mut fits = fits.filter(|(values, it)| {
        it.terms().len() == 1 && it.terms()[0].estimate.rows() == values.len()
    });
    let (values, density) = fits.next().expect("some sample gets kernels in a single group");
    let (estimate, found) =
        (&density.terms()[0].estimate, density.leave_one_out_log_density().unwrap());
    // The centres are in the order of their rows' values.
    let mut centres = estimate.numbers().data().values().to_vec();
    centres.sort_by(f64::total_cmp);
    for (x, found) in values.iter().zip(found) {
        let mut others = centres.clone();
        others.remove(values.iter().filter(|other| *other < x).count());
        let kde =
            estimate.numbers().to_builder().weights(vec![1.0; others.len()]).fit(&others).unwrap();
        let exact = kde_density::TableKde::of_mapped(kde, &[estimate.columns()[0].map()]);
        assert!((found - exact.log_density(&[*x]).unwrap()[0]).abs() < 1e-5);
    }
}
