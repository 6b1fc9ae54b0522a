//! Bounds, periods, categories, gaps, whole numbers, and settings that ask for the textbook estimate.

use std::f64::consts::TAU;

use kde_density::kde_core::{Adaptive, Kernel, Rule, seeded_rng};
use kde_density::{Density, Error, Grid, Kde, Support};

use crate::{bent, mean, normals, rows};

fn mass_on(density: &Density, axes: &[(f64, f64, usize)]) -> f64 {
    // The nodes are the middles of cells that tile the ranges.
    let middles = |&(low, high, len): &(f64, f64, usize)| {
        let half = (high - low) / len as f64 / 2.0;
        (low + half, high - half, len)
    };
    let grid = Grid::new(axes.iter().map(middles)).unwrap();
    density.density_on(&grid).unwrap().iter().sum::<f64>() * grid.cell_volume()
}

#[test]
fn a_bound_keeps_the_mass_and_a_peak_on_it() {
    let waits =
        Vec::from_iter(normals(6000, 0).chunks(2).map(|z| (z[0] * z[0] + z[1] * z[1]) / 2.0));
    let density = Density::builder().support(0, 0.0..).fit(&waits).unwrap();
    let found = density.density(&[-1e-9, 0.02, 1.0]).unwrap();
    assert!(
        found[0] == 0.0 && (found[1] - 0.98).abs() < 0.1 && (found[2] - 0.368).abs() < 0.02,
        "{found:?}"
    );
    assert!((mass_on(&density, &[(0.0, 60.0, 60_000)]) - 1.0).abs() < 1e-4);
    assert!(density.modes().unwrap()[0].point[0] < 0.1);
}

#[test]
fn bounded_columns_keep_their_correlation() {
    let logistic = |z: f64| (1.0 + z.exp()).recip();
    let draw = |seed| {
        Vec::from_iter(
            normals(3000, seed).chunks(2).flat_map(|z| [z[0], z[0] + 0.1 * z[1]].map(logistic)),
        )
    };
    let builder = Density::builder().support(0, 0.0..=1.0).support(1, 0.0..=1.0);
    let density = builder.fit(rows(&draw(0), 2)).unwrap();
    let [ours, textbook] =
        [density.log_density(rows(&draw(1), 2)), density.textbook().log_density(rows(&draw(1), 2))];
    assert!(mean(&ours.unwrap()) > mean(&textbook.unwrap()) + 0.05, "{density}");
    assert!(
        density.sample(5000, &mut seeded_rng(0)).unwrap().iter().all(|x| (0.0..=1.0).contains(x))
    );
}

#[test]
fn a_peak_across_the_seam_of_a_period_is_one_peak() {
    let values = Vec::from_iter(
        normals(6000, 0).chunks(3).flat_map(|z| [0.5 * z[0], z[1], z[1] + 0.5 * z[2]]),
    );
    let circle = Support::Periodic { start: 0.0, end: TAU };
    let density = Density::builder().support(0, circle).fit(rows(&values, 3)).unwrap();
    let modes = density.modes().unwrap();
    assert!(modes.len() == 1 && modes[0].point[0].cos() > 0.99, "{modes:?}");
    assert!((modes[0].density * TAU.powf(1.5) / 4.0 - 1.0).abs() < 0.1, "{modes:?}");
    assert!(
        (mass_on(&density, &[(0.0, TAU, 40), (-7.0, 7.0, 50), (-7.0, 7.0, 50)]) - 1.0).abs() < 1e-3
    );
}

/// A category, a skewed amount that depends on it, and a second number; a tenth of the cells are gaps.
pub(crate) fn mixed(count: usize, seed: u64) -> Vec<f64> {
    let row = |z: &[f64]| {
        [f64::from(z[0] > 0.0), (z[1] + 3.0 * f64::from(z[0] > 0.0)).exp(), z[1] + 0.3 * z[2]]
    };
    let mut values = Vec::from_iter(normals(3 * count, seed).chunks(3).flat_map(row));
    values.iter_mut().step_by(10).for_each(|x| *x = f64::NAN);
    values
}

#[test]
fn categories_and_gaps_are_estimated_with_the_numbers() {
    let density = Density::builder().categorical([0]).fit(rows(&mixed(1500, 0), 3)).unwrap();
    let fresh = mixed(1500, 1);
    let ours = mean(&density.log_density(rows(&fresh, 3)).unwrap());
    assert!(
        ours > mean(&density.textbook().log_density(rows(&fresh, 3)).unwrap()) + 0.2,
        "{density}"
    );
    assert!((mean(&density.leave_one_out_log_density().unwrap()) - ours).abs() < 0.25);

    let found =
        density.density(&[0.0, 1.0, 7.0, f64::NAN].map(|category| [category, 4.0, 0.0])).unwrap();
    assert!((found[..3].iter().sum::<f64>() / found[3] - 1.0).abs() < 1e-5);
    let amounts = density.conditional(&[(0, 1.0)]).unwrap().marginal(&[0]).unwrap();
    assert!((amounts.quantiles(&[0.5]).unwrap()[0].ln() - 3.0).abs() < 0.2);
    assert!(amounts.leave_one_out_log_density().unwrap().iter().all(|log| log.is_finite()));
    assert_eq!(density.modes().unwrap_err(), Error::NotPlainNumbers { column: 0 });
}

#[test]
fn draws_keep_whole_numbers_whole_and_amounts_from_going_negative() {
    let ride = |z: &[f64]| {
        [(100.0 * (z[0].exp() - 0.3).max(0.0)).round() / 100.0, (z[1].abs() * 2.0).ceil(), z[2]]
    };
    let values = Vec::from_iter(normals(6000, 0).chunks(3).flat_map(ride));
    let drawn = Density::fit(rows(&values, 3)).unwrap().sample(5000, &mut seeded_rng(0)).unwrap();
    assert!(drawn.columns(0, 2).min() >= 0.0 && drawn.column(2).min() < -2.0);
    assert!(drawn.column(1).iter().all(|x| *x == x.round()));
    assert!((drawn.column(1).mean() - 2.12).abs() < 0.1, "{}", drawn.column(1).mean());
}

#[test]
fn naming_a_bandwidth_or_other_kernels_gives_the_textbook_estimate() {
    let (values, builder) = (bent(300, 0), Density::builder);
    let pairs = [
        (builder().bandwidth(Rule::Auto), Kde::builder()),
        (builder().kernel(Kernel::Biweight), Kde::builder().kernel(Kernel::Biweight)),
        (builder().adaptive(Adaptive::Abramson), Kde::builder().adaptive(Adaptive::Abramson)),
    ];
    for (ours, textbook) in pairs {
        let (density, kde) =
            (ours.fit(rows(&values, 2)).unwrap(), textbook.fit(rows(&values, 2)).unwrap());
        assert_eq!(density.density(rows(&values, 2)), kde.density(rows(&values, 2)));
        assert_eq!(density.sample(9, &mut seeded_rng(0)), kde.sample(9, &mut seeded_rng(0)));
        assert_eq!(density.default_grid(&[9]).unwrap().0, kde.covering_grid(&[9]).unwrap());
        assert_eq!(ours.chain(true).fit(rows(&values, 2)).unwrap_err(), Error::ChainWithRule);
    }
    assert!(!builder().kernel(Kernel::Gaussian).fit(rows(&values, 2)).unwrap().is_textbook());
}

#[test]
fn draws_from_binary_columns_keep_their_frequencies() {
    let flags = Vec::from_iter(normals(10_000, 0).into_iter().map(|z| f64::from(z > 1.28)));
    let drawn = Density::fit(rows(&flags, 10)).unwrap().sample(5000, &mut seeded_rng(0)).unwrap();
    assert!((drawn.mean() - mean(&flags)).abs() < 0.015 && drawn.max() <= 2.0, "{}", drawn.mean());
}
