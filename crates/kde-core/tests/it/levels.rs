//! The level whose region holds a probability.

use std::f64::consts::{PI, TAU};

use kde_core::nalgebra::Matrix2;
use kde_core::{Adaptive, Error, Grid, Kde, KdeBuilder, Kernel, Points, Profile, Support};
use proptest::prelude::*;
use proptest::sample::select;
use rand::SeedableRng;
use rand_pcg::Pcg64;

use crate::{assert_close, normals, seeded};

const PROBABILITIES: [f64; 7] = [0.01, 0.1, 0.3, 0.5, 0.8, 0.95, 0.999];

fn one_row(kernel: Kernel, dimension: usize) -> Kde {
    let builder = Kde::builder().kernel(kernel).bandwidth(1.0);
    builder.fit(Points::single(&vec![0.0; dimension])).unwrap()
}

/// Checks each level against the mass of its region, which is a function of the log level.
///
/// Densities within twice the tolerance of the level count as one plateau, which is wholly inside.
/// So the region holds the probability, and would hold no more without that plateau, whose own
/// densities may be off by one tolerance more.
#[track_caller]
fn assert_holds(kde: &Kde, allowed: f64, mass_above: impl Fn(f64) -> f64) {
    for (log, wanted) in
        kde.log_levels_holding(&PROBABILITIES).unwrap().into_iter().zip(PROBABILITIES)
    {
        let (most, least) = (mass_above(log), mass_above(log + 3.0 * kde.tolerance()));
        let range = least - allowed..=most + allowed;
        assert!(range.contains(&wanted), "{least} to {most} is not {wanted} for {kde:?}");
    }
}

/// The mass above a log level, counted on a fine grid over a box that holds the estimate.
fn counted(kde: &Kde, ends: &[(f64, f64)], cells: usize) -> impl Fn(f64) -> f64 + use<> {
    let centres = |&(low, high): &(f64, f64)| {
        let half = (high - low) / cells as f64 / 2.0;
        (low + half, high - half, cells)
    };
    let grid = Grid::new(ends.iter().map(centres)).unwrap();
    let (densities, volume) = (kde.density_on(&grid).unwrap(), grid.cell_volume());
    move |log| {
        let level = log.exp();
        densities.iter().filter(|&&density| density >= level).sum::<f64>() * volume
    }
}

/// The same for one column, with the density taken as straight between the nodes. Counting whole
/// cells would add an error at each of a rough estimate's many crossings.
fn integrated(kde: &Kde, (low, high): (f64, f64), nodes: usize) -> impl Fn(f64) -> f64 + use<> {
    let grid = Grid::new([(low, high, nodes)]).unwrap();
    let (densities, step) = (kde.density_on(&grid).unwrap(), grid.cell_volume());
    move |log| {
        let level = log.exp();
        let above = |&[a, b]: &[f64; 2]| match (a.min(b), a.max(b)) {
            (least, most) if least >= level => least.midpoint(most),
            (least, most) if most > level => level.midpoint(most) * (most - level) / (most - least),
            _ => 0.0,
        };
        densities.array_windows().map(above).sum::<f64>() * step
    }
}

/// The same for a Gaussian estimate that is folded into the unit square, from the definition. The
/// cells differ in number along the two axes, so that a round region cuts few of them alike.
fn counted_in_unit_square(kde: &Kde) -> impl Fn(f64) -> f64 + use<> {
    const CELLS: [usize; 2] = [809, 997];
    let is_periodic = matches!(kde.supports()[0], Support::Periodic { .. });
    let (values, mut densities) = (kde.points().to_row_major(), vec![0.0; CELLS[0] * CELLS[1]]);
    for ((row, centre), share) in values.chunks(2).enumerate().zip(kde.shares()) {
        let width = kde.bandwidth().per_axis()[0] * kde.factors().map_or(1.0, |all| all[row]);
        let [across, down] = [0, 1].map(|axis| {
            let (x, mirrored) = (centre[axis], !is_periodic);
            let image =
                |copy: i32| f64::from(copy) + if mirrored && copy % 2 != 0 { 1.0 - x } else { x };
            let height = |cell: usize| {
                let at = (cell as f64 + 0.5) / CELLS[axis] as f64;
                let terms =
                    (-4..=4).map(|copy| (-0.5 * ((at - image(copy)) / width).powi(2)).exp());
                terms.sum::<f64>() / (TAU.sqrt() * width)
            };
            Vec::from_iter((0..CELLS[axis]).map(height))
        });
        for (line, y) in densities.chunks_mut(CELLS[0]).zip(down) {
            line.iter_mut().zip(&across).for_each(|(density, x)| *density += share * x * y);
        }
    }
    move |log| {
        let level = log.exp();
        densities.iter().filter(|&&density| density >= level).sum::<f64>() / densities.len() as f64
    }
}

#[test]
fn one_row_gives_the_closed_forms() {
    let plane = one_row(Kernel::Gaussian, 2);
    assert_close(plane.levels_holding(&[0.685_840_734_641]).unwrap()[0], 0.05, 2e-5 / (TAU * 0.05));
    assert_holds(&plane, 1e-4, |log| 1.0 - TAU * log.exp());
    assert_holds(&one_row(Kernel::Epanechnikov, 2), 1e-4, |log| {
        1.0 - (PI / 2.0 * log.exp()).powi(2)
    });
    assert_holds(&one_row(Kernel::Triangular, 1), 1e-4, |log| 1.0 - log.exp().powi(2));
    assert_holds(&one_row(Kernel::Exponential, 1), 1e-4, |log| 1.0 - 2.0 * log.exp());
    assert_holds(&one_row(Kernel::Cauchy, 1), 1e-4, |log| {
        2.0 / PI * (PI * log.exp()).sqrt().acos()
    });
    let cone = Profile::compact("cone", |r| 1.0 - r);
    assert_holds(&one_row(cone.into(), 1), 1e-4, |log| 1.0 - log.exp().powi(2));
}

#[test]
fn lone_rows_at_any_distance_give_the_level_of_one() {
    for gap in [14.0, 41.3, 107.1, 230.9, 1e9] {
        let kde = Kde::builder().bandwidth(1.0).fit(&[[0.0, 0.0], [gap, gap]]).unwrap();
        assert_holds(&kde, 3e-4, |log| 1.0 - 2.0 * TAU * log.exp());
    }
}

#[test]
fn a_high_dimension_has_a_log_level() {
    for dimension in [4, 16, 40] {
        let kde =
            Kde::builder().bandwidth(1e-100).fit(Points::single(&vec![0.0; dimension])).unwrap();
        // Half the squared radius is a gamma variable, whose tail is a Poisson sum.
        assert_holds(&kde, 1e-4, |log| {
            let half = kde.log_kernel_peak() - log;
            let term = |k: usize| (1..=k).fold((-half).exp(), |term, j| term * half / j as f64);
            1.0 - (0..dimension / 2).map(term).sum::<f64>()
        });
    }
}

#[test]
fn a_thin_tail_is_relatively_accurate() {
    for outside in [1e-3, 1e-4, 1e-6] {
        let level = |kernel, dimension| {
            one_row(kernel, dimension).levels_holding(&[1.0 - outside]).unwrap()[0]
        };
        assert_close(TAU * level(Kernel::Gaussian, 2), outside, 0.01);
        assert_close((TAU * level(Kernel::Cauchy, 2)).cbrt(), outside, 0.2);
    }
}

#[test]
fn a_plateau_is_inside_and_no_region_is_empty() {
    for probability in [1e-300, 0.5, 1.0 - f64::EPSILON] {
        let flat = one_row(Kernel::Uniform, 2);
        let level = flat.levels_holding(&[probability]).unwrap()[0];
        assert_close(level, 1.0 / PI, 1e-5);
        assert!(flat.density_at(&[0.7, 0.7]).unwrap() >= level);
        for kernel in [Kernel::Gaussian, Kernel::Cauchy, Kernel::Triangular] {
            let kde = one_row(kernel, 1);
            let level = kde.levels_holding(&[probability]).unwrap()[0];
            assert!(level > 0.0 && level <= kde.density_at(&[0.0]).unwrap());
        }
    }
    let rows = Vec::from_iter((0..200).map(f64::from));
    let even = Kde::builder().bandwidth(3.0).fit(&rows).unwrap();
    let level = even.levels_holding(&[0.5]).unwrap()[0];
    assert!(even.density(&rows[20..180]).unwrap().iter().all(|&density| density >= level));
    assert_close(level, 0.005, 1e-5);
}

#[test]
fn a_matrix_and_a_far_outlier_are_no_obstacle() {
    let (rows, builder) =
        (normals(120, 1), Kde::builder().bandwidth(Matrix2::new(0.2, 0.15, 0.15, 0.3)));
    let kde = builder.fit(rows.as_chunks::<2>().0).unwrap();
    let mass_above = counted(&kde, &[(-7.0, 7.0); 2], 700);
    assert_holds(&kde, 3e-4, &mass_above);

    let with_outlier = [rows, vec![1e9, 0.0]].concat();
    let kde =
        builder.weights([vec![1.0; 60], vec![1e-9]].concat()).fit(with_outlier.as_chunks::<2>().0);
    assert_holds(&kde.unwrap(), 2e-3, &mass_above);
}

/// Between two rows at its top, this density is flat to 2e-6 over 3e-4 of its mass.
#[test]
fn a_nearly_flat_top_is_a_plateau() {
    const SEED: u64 = 13_915_246_774_348_068_463;
    let weights = Vec::from_iter(normals(82, !SEED).into_iter().map(f64::exp));
    let builder = Kde::builder().kernel(Kernel::Exponential).bandwidth(0.2).weights(weights);
    let rows = Vec::from_iter(normals(82, SEED).into_iter().map(f64::abs));
    let kde = builder.adaptive(Adaptive::Abramson).fit(&rows).unwrap();
    assert_holds(&kde, 3e-4, integrated(&kde, (-12.0, 16.0), 200_000));
}

#[test]
fn three_columns_match_a_fine_grid() {
    let kde = Kde::builder().bandwidth(0.6).fit(normals(90, 2).as_chunks::<3>().0).unwrap();
    assert_holds(&kde, 2e-3, counted(&kde, &[(-6.5, 6.5); 3], 100));
}

/// Independent draws put a share within 1.2e-3, and the level's own are as good as that. The bound is
/// 3.7 deviations of the two together, so the false-alarm rate is under 1e-3.
#[test]
fn many_columns_match_independent_draws() {
    const DRAWS: usize = 180_000;
    let kde = Kde::builder().bandwidth(0.7).fit(normals(60, 3).as_chunks::<6>().0).unwrap();
    let draws = kde.sample(DRAWS, &mut Pcg64::seed_from_u64(1)).unwrap();
    let logs = kde.log_density(&draws).unwrap();
    assert_holds(&kde, 6e-3, |level| {
        logs.iter().filter(|&&log| log >= level).count() as f64 / DRAWS as f64
    });
}

#[test]
fn a_probability_must_be_between_0_and_1() {
    for value in [0.0, 1.0, -0.5, f64::INFINITY] {
        assert_eq!(
            one_row(Kernel::Gaussian, 1).levels_holding(&[value]),
            Err(Error::InvalidMass { value })
        );
    }
    assert!(one_row(Kernel::Gaussian, 1).log_levels_holding(&[0.5, f64::NAN]).is_err());
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn the_region_holds_the_probability(
        kernel in select(Kernel::BUILT_IN.to_vec()), support in 0..3usize, is_adaptive: bool, rows in 5..150usize, seed: u64,
    ) {
        prop_assume!(!matches!(kernel, Kernel::Uniform | Kernel::Cauchy));
        let support = [Support::Unbounded, (0.0..).into(), Support::Periodic { start: 0.0, end: 3.0 }][support];
        let weights = Vec::from_iter(normals(rows, !seed).into_iter().map(f64::exp));
        let builder = Kde::builder().kernel(kernel).bandwidth(0.2).weights(weights).support(0, support);
        let builder = is_adaptive.then_some(Adaptive::Abramson).into_iter().fold(builder, KdeBuilder::adaptive);
        let kde = builder.fit(&Vec::from_iter(normals(rows, seed).into_iter().map(f64::abs)))?;
        let ends = (support.ends().0.max(-12.0), support.ends().1.min(16.0));
        assert_holds(&kde, 3e-4, integrated(&kde, ends, 200_000));
    }

    #[test]
    fn so_it_does_in_a_square_and_on_a_torus(
        width in 0.08..0.3, is_periodic: bool, is_adaptive: bool, rows in 1..12usize, seed: u64,
    ) {
        let support = if is_periodic { Support::Periodic { start: 0.0, end: 1.0 } } else { (0.0..=1.0).into() };
        let builder = Kde::builder().bandwidth(width).support(0, support).support(1, support);
        let builder = is_adaptive.then_some(Adaptive::Abramson).into_iter().fold(builder, KdeBuilder::adaptive);
        let values = Vec::from_iter(normals(2 * rows, seed).iter().map(|x| (0.3 * x).abs().min(1.0)));
        let kde = builder.fit(values.as_chunks::<2>().0)?;
        assert_holds(&kde, 1e-3, counted_in_unit_square(&kde));
    }

    #[test]
    fn units_and_weightless_rows_do_not_matter(
        kernel in select(vec![Kernel::Gaussian, Kernel::Cauchy]), dimension in 1..5usize, seed: u64,
        shift in select(vec![0.0, 1.7e9, -1.7e15]), power in -60..60i32,
    ) {
        let (rows, unit) = (Vec::from_iter(normals(12 * dimension, seed).iter().map(|x| (8.0 * x).round())), 2f64.powi(power));
        let builder = Kde::builder().kernel(kernel);
        let plain = builder.clone().bandwidth(3.0).fit(Points::from_row_major(&rows[..10 * dimension], dimension)?)?;
        let moved = Vec::from_iter(rows.iter().map(|x| (x + shift) * unit));
        let builder = builder.bandwidth(3.0 * unit).weights([vec![unit; 10], vec![0.0; 2]].concat());
        let moved = builder.fit(Points::from_row_major(&moved, dimension)?)?;
        let log_ratio = moved.log_levels_holding(&[0.9])?[0] - plain.log_levels_holding(&[0.9])?[0];
        prop_assert!((log_ratio + dimension as f64 * unit.ln()).abs() < 1e-5);
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn intervals_hold_the_probability_and_all_that_is_higher(
        seed in any::<u64>(),
        kernel in select(vec![Kernel::Gaussian, Kernel::Epanechnikov, Kernel::Cauchy]),
        (gap, width, wanted) in (select(vec![0.0, 5.0, 1e4]), 0.05..1.0f64, 0.3..0.99f64),
        is_bounded in any::<bool>(),
    ) {
        let rows = normals(60, seed).into_iter().zip([0.0, gap].into_iter().cycle());
        let rows = Vec::from_iter(rows.map(|(z, shift)| z.abs() + shift));
        let is_bounded = is_bounded && kernel != Kernel::Cauchy;
        let builder = Kde::builder().kernel(kernel).bandwidth(width);
        let kde = if is_bounded { builder.support(0, 0.0..) } else { builder }.fit(&rows)?;

        let (intervals, level) = (kde.intervals_holding(wanted)?, kde.levels_holding(&[wanted])?[0]);
        let held: f64 = intervals.iter().map(|&(low, high)| kde.probability(low, high).unwrap()).sum();
        prop_assert!((held - wanted).abs() < 3e-3, "{held} in {intervals:?}");
        prop_assert!(intervals.windows(2).all(|pair| pair[0].1 < pair[1].0));
        for end in intervals.iter().flat_map(|&(low, high)| [low, high]) {
            let ratio = kde.density_at(&[end])? / level;
            prop_assert!((ratio - 1.0).abs() < 1e-4 || (is_bounded && end == 0.0), "{ratio} at {end}");
        }
    }
}
