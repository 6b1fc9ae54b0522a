//! Cuts at a level and at a mass, where the answer is known.

use std::f64::consts::{PI, TAU};

use kde_cluster::{Kde, Kernel, Points};

use crate::support::{interval, kernels, polygon, unit_bandwidth};

#[test]
fn two_rows_make_one_two_or_no_clusters() {
    let cases = [
        (0.05, 1, [Some(0), Some(0)]),
        (0.0539, 1, [Some(0), Some(0)]),
        (0.0541, 2, [Some(0), Some(1)]),
        (0.06, 2, [Some(0), Some(1)]),
        (0.199538, 2, [Some(0), Some(1)]),
        (0.2, 0, [None, None]),
    ];
    for (level, count, labels) in cases {
        let clustering = unit_bandwidth().level(level).fit(&[-2.0, 2.0]).unwrap();
        assert_eq!((clustering.cluster_count(), clustering.labels()), (count, &labels[..]));
        assert_eq!(clustering.contours().unwrap().len(), count);
        assert_eq!(clustering.level(), level);
    }
}

#[test]
fn the_last_cut_set_counts() {
    let builder = unit_bandwidth().mass(7.0).clusters(2).level(0.05);
    assert_eq!(builder.fit(&[-2.0, 2.0]).unwrap().cluster_count(), 1);
    assert_eq!(builder.clusters(2).fit(&[-2.0, 2.0]).unwrap().cluster_count(), 2);
}

#[test]
fn a_row_just_above_the_level_has_its_own_cluster() {
    let values = [0.0, 7.013, 0.3, 0.1, 0.21, 9.77];
    for (kernel, dimension) in kernels().into_iter().zip([1, 2, 3].into_iter().cycle()) {
        let sample = Points::from_row_major(&values[..2 * dimension], dimension).unwrap();
        let kde = Kde::builder().kernel(kernel.clone()).bandwidth(1.0).fit(sample).unwrap();
        let level = kde.density(sample).unwrap()[0] * (1.0 - 1e-5);
        let clustering = unit_bandwidth().kernel(kernel.clone()).level(level).fit(sample).unwrap();
        assert_eq!(clustering.labels(), [Some(0), Some(1)], "{kernel:?}");
        assert_eq!(clustering.cluster_count(), 2, "{kernel:?}");
    }
}

/// The corners of a triangle of this size have a fourth, lower peak at its centre.
#[test]
fn a_tiny_component_with_no_row_is_found() {
    let corner = |k: f64| (0.3 + k * TAU / 3.0).sin_cos();
    let sample = [0.0, 1.0, 2.0].map(corner).map(|(y, x)| [1.38 * x, 1.38 * y]);
    let centre = (-1.38f64.powi(2) / 2.0).exp() / TAU;
    let fit = |level: f64| unit_bandwidth().level(level).fit(&sample).unwrap();
    assert_eq!(fit(centre * (1.0 - 1e-5)).cluster_count(), 4);
    assert!(fit(centre * (1.0 - 1e-5)).predict(&[[0.0, 0.0]]).unwrap()[0].is_some());
    assert_eq!(fit(centre * (1.0 + 1e-5)).cluster_count(), 3);
}

#[test]
fn the_overlap_of_two_uniform_kernels_is_a_cluster() {
    let lens = unit_bandwidth().kernel(Kernel::Uniform).level(0.5).fit(&[-0.9, 0.9]).unwrap();
    assert_eq!((lens.cluster_count(), lens.labels()), (1, &[None, None][..]));
    let [start, end] = interval(&lens.contours().unwrap()[0]);
    assert!((start + 0.1).abs() < 1e-7 && (end - 0.1).abs() < 1e-7);
}

#[test]
fn a_point_in_an_unseen_sliver_joins_the_nearest_cluster() {
    let sample = [0.0, 1.99999, 10.0, 10.1, 30.0, 30.1];
    let clustering = unit_bandwidth().kernel(Kernel::Uniform).level(0.12).fit(&sample).unwrap();
    assert_eq!(clustering.predict(&[0.999995, 0.9]).unwrap(), [Some(0), None]);
}

#[test]
fn a_long_thin_bridge_joins_its_ends() {
    let along = |i: i32| [0.8, 0.6].map(|x| 1.5 * x * f64::from(i));
    let mut sample: Vec<[f64; 2]> = (0..2000).map(along).collect();
    let level = 1.0 / TAU / 2000.0;
    assert_eq!(unit_bandwidth().level(level).fit(&sample).unwrap().cluster_count(), 1);
    sample.remove(1500);
    assert_eq!(unit_bandwidth().level(level).fit(&sample).unwrap().cluster_count(), 2);
}

#[test]
fn a_low_level_reaches_far_into_any_tail() {
    for level in [1e-4, 1e-12, 1e-100, 1e-300] {
        let cauchy = ((TAU * level).powf(-2.0 / 3.0) - 1.0).sqrt();
        let gaussian = (-2.0 * (TAU * level).ln()).sqrt();
        for (kernel, radius) in [(Kernel::Cauchy, cauchy), (Kernel::Gaussian, gaussian)] {
            let builder = unit_bandwidth().kernel(kernel);
            let contours =
                builder.clone().level(level).fit(&[[0.0; 2]]).unwrap().contours().unwrap();
            let is_on_circle = |[x, y]: &[f64; 2]| (x.hypot(*y) / radius - 1.0).abs() < 1e-5;
            assert!(polygon(&contours[0]).0.iter().all(is_on_circle), "{level}");

            for (radii, count) in [(1.8, 1), (3.5, 2)] {
                let pair =
                    builder.clone().level(level / 2.0).fit(&[[0.0; 2], [radii * radius, 0.0]]);
                assert_eq!(pair.unwrap().cluster_count(), count, "{level}");
            }
        }
    }
}

#[test]
fn a_mass_gives_the_level_whose_region_holds_it() {
    let level_of = |kernel: Kernel, dimension: usize, mass: f64| {
        let origin = Points::single(&[0.0; 3][..dimension]);
        unit_bandwidth().kernel(kernel).mass(mass).fit(origin).unwrap().level()
    };
    assert!((level_of(Kernel::Gaussian, 2, 0.685840734641) / 0.05 - 1.0).abs() < 5e-3);
    for mass in [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99] {
        let radius = (-2.0 * (level_of(Kernel::Gaussian, 3, mass) * TAU.powf(1.5)).ln()).sqrt();
        let shell = |i: i32| (f64::from(i) + 0.5) * radius / 1000.0;
        let ball = (0..1000).map(shell).map(|r| r * r * (-r * r / 2.0).exp()).sum::<f64>();
        let held = [
            1.0 - TAU * level_of(Kernel::Gaussian, 2, mass),
            ball * radius / 1000.0 * (2.0 / PI).sqrt(),
            1.0 - (PI / 2.0 * level_of(Kernel::Epanechnikov, 2, mass)).powi(2),
            1.0 - level_of(Kernel::Triangular, 1, mass).powi(2),
            2.0 / PI * (PI * level_of(Kernel::Cauchy, 1, mass)).sqrt().acos(),
        ];
        assert!(held.iter().all(|held| (held - mass).abs() < 5e-3), "{mass}: {held:?}");
    }
}

#[test]
fn a_mass_on_a_plateau_or_near_its_limits_keeps_one_whole_cluster() {
    for mass in [1e-300, 0.5, 1.0 - f64::EPSILON] {
        let flat = unit_bandwidth().kernel(Kernel::Uniform).mass(mass).fit(&[[0.0; 2]]).unwrap();
        assert_eq!(flat.predict(&[[0.7, 0.7], [0.8, 0.7]]).unwrap(), [Some(0), None]);
        assert!((flat.level() * PI - 1.0).abs() < 1e-4);
        assert_eq!(unit_bandwidth().mass(mass).fit(&[0.0]).unwrap().labels(), [Some(0)]);
    }
}
