//! Longitudes and latitudes, against sums over chords from the haversine formula.

use std::f64::consts::PI;

use kde_core::{Adaptive, Engine, Error, Grid, Kde, Kernel, Points, Rule, Sphere, seeded_rng};
use proptest::prelude::*;

use crate::{assert_close, normals, seeded};

const RADIUS: f64 = 6371.0088;

fn chord(a: &[f64], b: &[f64]) -> f64 {
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let cosines = a[1].to_radians().cos() * b[1].to_radians().cos();
    2.0 * RADIUS * (haversine(a[1] - b[1]) + cosines * haversine(a[0] - b[0])).sqrt()
}

/// A normal cloud with this deviation in km, turned from (0, 0) to a centre.
fn cloud(count: usize, [east, north]: [f64; 2], deviation: f64, seed: u64) -> Vec<[f64; 2]> {
    let (sine, cosine) = north.to_radians().sin_cos();
    let place = |offset: &[f64; 2]| {
        let [y, z] = offset.map(|it| it * deviation / RADIUS);
        let (x, z) = (cosine - sine * z, sine + cosine * z);
        [(east + y.atan2(x).to_degrees()) % 360.0, z.atan2(x.hypot(y)).to_degrees()]
    };
    normals(2 * count, seed).as_chunks().0.iter().map(place).collect()
}

/// The density of a model of the place alone, summed directly. Its kernels must lie within the diameter, or be Gaussian.
fn oracle(kde: &Kde, point: &[f64]) -> f64 {
    let term = |(row, share): (usize, f64)| {
        let width = kde.bandwidth().per_axis()[0] * kde.factors().map_or(1.0, |all| all[row]);
        let is_gaussian = *kde.kernel().kernel() == Kernel::Gaussian;
        let mass = if is_gaussian { -(-2.0 * (RADIUS / width).powi(2)).exp_m1() } else { 1.0 };
        share * kde.kernel().value(&[chord(kde.data().row(row), point) / width])
            / (width * width * mass)
    };
    kde.shares().enumerate().map(term).sum()
}

/// The integral over the sphere by the midpoint rule, of a model whose first columns are the place.
fn mass(density: impl Fn(Points) -> Vec<f64>) -> f64 {
    let grid = Grid::new([(-179.0, 179.0, 180), (-89.5, 89.5, 180)]).unwrap();
    let nodes = grid.nodes(0..grid.len());
    let values = density(Points::from_row_major(&nodes, 2).unwrap());
    let sum: f64 =
        values.iter().zip(nodes.chunks(2)).map(|(f, at)| f * at[1].to_radians().cos()).sum();
    sum * grid.cell_volume() * Sphere::Earth.arc().powi(2)
}

fn centres() -> impl Strategy<Value = [f64; 2]> {
    let east = prop_oneof![Just(180.0), Just(0.0), -180.0..360.0];
    (east, prop_oneof![Just(90.0), Just(-89.0), -90.0..90.0, -90.0..90.0]).prop_map(Into::into)
}

proptest! {
    #![proptest_config(seeded(160))]

    #[test]
    fn every_engine_keeps_the_bound_on_a_grid(
        (centre, seed, count) in (centres(), any::<u64>(), 1..40usize),
        (log_width, log_spread, is_world) in (-1.0..4.3f64, -1.0..1.5f64, prop::bool::weighted(0.3)),
        kernel in prop::sample::select(vec![Kernel::Gaussian, Kernel::Gaussian, Kernel::Gaussian, Kernel::Biweight, Kernel::Triangular]),
        (sizes, is_swapped, shift) in ([2..40usize, 2..40], any::<bool>(), prop_oneof![Just(0.0), -1.0..1.0]),
    ) {
        let width = 10f64.powf(log_width).min(if kernel.is_compact() { 2.0 * RADIUS } else { f64::MAX });
        let rows = cloud(count, centre, width * 10f64.powf(log_spread), seed);
        let weights = Vec::from_iter(normals(count, !seed).iter().map(|x| (2.0 * x).exp()));
        let builder = Kde::builder().kernel(kernel).bandwidth(width).weights(weights);
        let plain = builder.clone().geographic(0, 1).fit(&rows).unwrap();
        let covering = plain.covering_grid(&sizes).unwrap();
        let [x, y] = [0, 1].map(|at| covering.axes()[at]);
        let moved = shift * (x.end() - x.start());
        let mut axes = match is_world {
            true => [(moved - 180.0, moved + 180.0, sizes[0]), (-90.0, 90.0, sizes[1])],
            false => [(x.start() + moved, x.end() + moved, sizes[0]), (y.start(), y.end(), sizes[1])],
        };
        let [longitude, latitude] = if is_swapped { [1, 0] } else { [0, 1] };
        axes = [axes[longitude], axes[latitude]];
        let (grid, rows) = (Grid::new(axes).unwrap(), Vec::from_iter(rows.iter().map(|row| [row[longitude], row[latitude]])));
        let nodes = grid.nodes(0..grid.len());
        let exact = Vec::from_iter(nodes.chunks(2).map(|at| oracle(&plain, &[at[longitude], at[latitude]])));
        let background = 1e-6 * exact.iter().copied().fold(0.0, f64::max);
        for engine in [Engine::Stamp, Engine::Lattice, Engine::Tree] {
            let Ok(kde) = builder.clone().geographic(longitude, latitude).engine(engine).fit(&rows) else { continue };
            for (found, exact) in kde.density_on(&grid).unwrap().into_iter().zip(&exact) {
                prop_assert!((found - exact).abs() <= 1e-6 * exact.max(background) + 1e-300, "{engine}: {found:e} for {exact:e}");
            }
        }
    }

    #[test]
    fn points_and_gradients_are_those_of_the_chords(
        (centre, seed, log_width, is_adaptive) in (centres(), any::<u64>(), -1.0..4.0f64, any::<bool>()),
    ) {
        let width = 10f64.powf(log_width);
        let (rows, points) = (cloud(30, centre, 2.0 * width, seed), cloud(8, centre, 5.0 * width, !seed));
        let builder = Kde::builder().geographic(0, 1).bandwidth(width);
        let kde = if is_adaptive { builder.adaptive(Adaptive::Abramson) } else { builder }.fit(&rows).unwrap();
        let (densities, gradients) = (kde.density(&points).unwrap(), kde.log_density_gradient(&points).unwrap());
        let step = 1e-4 * width.min(1000.0) / Sphere::Earth.arc();
        for (at, &[x, y]) in points.iter().enumerate() {
            assert_close(densities[at], oracle(&kde, &[x, y]), 1e-6);
            for (axis, [dx, dy]) in [[step, 0.0], [0.0, step]].into_iter().enumerate() {
                let rise = (oracle(&kde, &[x + dx, y + dy]) / oracle(&kde, &[x - dx, y - dy])).ln();
                prop_assert!((gradients[(at, axis)] * 2.0 * step - rise).abs() < 1e-7);
            }
        }
    }
}

#[test]
fn the_lattice_serves_a_world_map_with_empty_oceans() {
    let rows =
        [cloud(30_000, [179.0, 60.0], 900.0, 1), cloud(30_000, [20.0, -88.0], 400.0, 2)].concat();
    let kde = Kde::builder().geographic(0, 1).bandwidth(200.0).fit(&rows).unwrap();
    let grid = Grid::new([(-180.0, 180.0, 721), (-90.0, 90.0, 361)]).unwrap();
    assert_eq!(kde.plan_on(&grid), Ok(Engine::Lattice));
    let values = kde.density_on(&grid).unwrap();
    let background = 1e-6 * values.iter().copied().fold(0.0, f64::max);
    for node in (0..grid.len()).step_by(1499) {
        let exact = oracle(&kde, &grid.nodes([node]));
        assert!((values[node] - exact).abs() <= 1e-6 * exact.max(background));
    }
}

#[test]
fn every_kernel_has_mass_one_however_wide_it_is() {
    let rows = [[170.0, 85.0, 0.0], [-30.0, 10.0, 0.0]];
    for kernel in [Kernel::Gaussian, Kernel::Exponential, Kernel::Epanechnikov, Kernel::Cosine] {
        for width in [3000.0, 9000.0, 40_000.0] {
            let builder =
                Kde::builder().geographic(0, 1).kernel(kernel.clone()).adaptive([1.0, 2.0]);
            let kde =
                builder.clone().bandwidth(width).fit(&rows.map(|row| [row[0], row[1]])).unwrap();
            assert_close(mass(|points| kde.density(points).unwrap()), 1.0, 1e-3);

            let deep = builder.bandwidth([width, width, 1.0]).fit(&rows).unwrap();
            let reach = if kernel.is_compact() { 2.0 } else { 24.0 };
            let at_depth = |layer: u32| {
                mass(|points| {
                    let depth = (f64::from(layer) + 0.5) / 64.0 * reach;
                    deep.density(&Vec::from_iter(
                        points.to_row_major().chunks(2).map(|at| [at[0], at[1], depth]),
                    ))
                    .unwrap()
                })
            };
            assert_close((0..64).map(at_depth).sum::<f64>() * reach / 32.0, 1.0, 4e-3);
        }
    }
}

#[test]
fn a_rule_gives_the_same_width_anywhere_on_the_sphere() {
    for rule in [Rule::Auto, Rule::Silverman, Rule::SheatherJones] {
        let width = |centre| {
            let kde = Kde::builder()
                .geographic(0, 1)
                .bandwidth(rule)
                .fit(&cloud(800, centre, 100.0, 3))
                .unwrap();
            kde.bandwidth().per_axis()[0]
        };
        assert!((22.0..50.0).contains(&width([0.0, 0.0])), "{rule}");
        for centre in [[180.0, -17.0], [40.0, 90.0], [359.9, 70.0]] {
            assert_close(width(centre), width([0.0, 0.0]), 0.02);
        }
    }
}

#[test]
fn draws_levels_and_modes_are_right_at_a_pole_and_on_the_date_line() {
    for (centre, width) in [([0.0, 90.0], 300.0), ([180.0, -17.0], 0.05), ([200.0, 40.0], 6000.0)] {
        let kde = Kde::builder().geographic(0, 1).bandwidth(width).fit(&[centre]).unwrap();
        // Half of the squared chord, in bandwidths, is exponential up to the diameter.
        let whole = -(-2.0 * (RADIUS / width).powi(2)).exp_m1();
        let median = width * (-2.0 * (1.0 - whole / 2.0).ln()).sqrt();
        let drawn = kde.sample(10_000, &mut seeded_rng(1)).unwrap();
        let inside =
            drawn.row_iter().filter(|row| chord(&[row[0], row[1]], &centre) < median).count();
        assert!(
            inside.abs_diff(5000) < 200 && (centre[0] <= 180.0 || drawn.column(0).min() >= 0.0)
        );
        let level = (1.0 - whole / 2.0) / (2.0 * PI * width * width * whole);
        assert_close(kde.levels_holding(&[0.5]).unwrap()[0], level, 2e-3);
        let modes = kde.modes().unwrap();
        assert!(modes.len() == 1 && chord(&modes[0].point, &centre) < 1e-4 * width, "{modes:?}");
        let top = &kde.climb(&[[100.0, 5.0]]).unwrap()[0].point;
        assert!(chord(top, &centre) < 1e-4 * width, "{top:?}");
    }
}

#[test]
fn a_place_is_kept_or_given_whole() {
    let rows = [[0.0, 179.0, 50.0], [9.0, -179.0, 51.0], [3.0, 10.0, 0.0]];
    let builder =
        Kde::builder().geographic(1, 2).bandwidth([2.0, 150.0, 150.0]).adaptive([1.0, 2.0, 0.5]);
    let (kde, point) = (builder.fit(&rows).unwrap(), [4.0, 180.0, 50.5]);
    let at = |kde: Result<Kde, Error>, point: &[f64]| kde.unwrap().density_at(point).unwrap();
    let (joint, of_place) =
        (kde.density_at(&point).unwrap(), at(kde.marginal(&[2, 1]), &[50.5, 180.0]));
    assert_close(at(kde.conditional(&[(2, 50.5), (1, 180.0)]), &[4.0]) * of_place, joint, 1e-5);
    assert_close(
        at(kde.conditional(&[(0, 4.0)]), &point[1..]) * at(kde.marginal(&[0]), &[4.0]),
        joint,
        1e-5,
    );
    assert!(matches!(kde.marginal(&[0, 1]), Err(Error::HalfPlace { .. })));
    assert!(matches!(kde.conditional(&[(2, 50.0)]), Err(Error::HalfPlace { .. })));

    let table = builder.fit_table(&rows).unwrap();
    assert_close(
        table.density(&[[4.0, f64::NAN, 50.0]]).unwrap()[0],
        at(kde.marginal(&[0]), &[4.0]),
        1e-5,
    );
    let nearest = kde.index_rows(&[0, 2]).unwrap().nearest(&[[0.0, -179.0, 50.0]], 1).unwrap();
    assert_close(nearest[0].distance, chord(&[179.0, 50.0], &[-179.0, 50.0]) / 150.0, 1e-9);

    #[cfg(feature = "serde")]
    {
        let text = serde_json::to_string(&kde).unwrap();
        assert!(text.starts_with(r#"{"kde/3""#));
        assert_eq!(serde_json::from_str::<Kde>(&text).unwrap().density_at(&point), Ok(joint));
    }
}

#[test]
fn what_is_no_place_is_refused() {
    let builder = Kde::builder().geographic(0, 1).bandwidth(5.0);
    let swapped = builder.fit(&[[10.0, 20.0], [-17.0, 179.0]]).unwrap_err();
    assert!(swapped.to_string().contains("swapped") && swapped.column() == Some(1));
    let kde = builder.fit(&[[0.0, 0.0]]).unwrap();
    assert!(matches!(kde.density_at(&[0.0, 90.1]), Err(Error::InvalidLatitude { .. })));
    assert!(kde.density_on(&Grid::new([(0.0, 1.0, 2), (0.0, 91.0, 2)]).unwrap()).is_err());
    assert!(matches!(builder.fit(&[[-9999.0, 0.0]]), Err(Error::InvalidLongitude { .. })));
    assert!(matches!(
        builder.clone().bandwidth([5.0, 6.0]).fit(&[[0.0, 0.0]]),
        Err(Error::PlaceBandwidth { .. })
    ));
    assert!(matches!(
        builder.kernel(Kernel::Cauchy).fit(&[[0.0, 0.0]]),
        Err(Error::NotForPlaces { .. })
    ));
}

#[test]
fn one_place_written_in_two_ways_has_no_spread() {
    for rows in [[[180.0, 10.0], [-180.0, 10.0]], [[5.0, 90.0], [120.0, 90.0]]] {
        assert!(matches!(Kde::builder().geographic(0, 1).fit(&rows), Err(Error::NoSpread)));
    }
}

#[test]
fn a_wide_kernel_reaches_from_pole_to_pole() {
    let builder = Kde::builder().geographic(0, 1).bandwidth(3000.0);
    for (engine, latitudes) in [(Engine::Stamp, 7), (Engine::Lattice, 16), (Engine::Lattice, 26)] {
        let grid = Grid::new([(-180.0, 180.0, 5), (-90.0, 90.0, latitudes)]).unwrap();
        for pole in [90.0, -90.0] {
            let kde = builder.clone().engine(engine).fit(&[[0.0, pole]]).unwrap();
            let nodes = grid.nodes(0..grid.len());
            for (found, node) in kde.density_on(&grid).unwrap().into_iter().zip(nodes.chunks(2)) {
                assert_close(found, oracle(&kde, node), 1e-6);
            }
        }
    }
}
