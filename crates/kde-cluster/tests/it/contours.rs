//! Contours lie on the level set, and agree with the labels.

use std::f64::consts::{PI, TAU};

use kde_cluster::Kernel;
use kde_cluster::nalgebra::DMatrix;
use proptest::prelude::*;

use crate::support::{Scene, area, config, holds, interval, kernels, polygon, unit_bandwidth};

#[test]
fn one_row_has_a_circle_of_the_right_radius_and_mass() {
    let contours = unit_bandwidth().level(0.05).fit(&[[0.0, 0.0]]).unwrap().contours().unwrap();
    let (circle, holes) = polygon(&contours[0]);
    assert_eq!((contours.len(), holes.len(), circle.first()), (1, 0, circle.last()));
    assert!(circle.iter().all(|[x, y]| (x.hypot(*y) - 1.52174584418).abs() < 1e-6));
    let mass = 1.0 - (-area(circle) / TAU).exp();
    assert!((mass - 0.685840734641).abs() < 2e-5, "{mass}");
}

#[test]
fn a_circle_smaller_than_a_cell_is_still_round() {
    let (sample, radius) = ([[0.0, 0.0], [20.13, 7.41]], 0.02f64);
    let level = (-radius * radius / 2.0).exp() / TAU / 2.0;
    let clustering = unit_bandwidth().tolerance(1e-12).level(level).fit(&sample).unwrap();
    let contours = clustering.contours().unwrap();
    assert_eq!(contours.len(), 2);
    for (contour, row) in contours.iter().zip(sample) {
        assert!(holds(contour, row));
        assert!((area(polygon(contour).0) / (PI * radius * radius) - 1.0).abs() < 1e-3);
    }
}

/// Rows on a diagonal put their saddle inside a cell, with two corners high and two low.
#[test]
fn labels_and_contours_agree_on_a_saddle_cell() {
    for slope in [1.0, -1.0] {
        let sample = [[0.0, 0.0], [3.0, 3.0 * slope], [50.17, 40.83]];
        let saddle = 2.0 / 3.0 * (-2.25f64).exp() / TAU;
        let mut counts = Vec::new();
        for step in -10..=10 {
            let level = saddle * (1.0 + 0.005 * f64::from(step));
            let clustering = unit_bandwidth().level(level).fit(&sample).unwrap();
            for contour in clustering.contours().unwrap() {
                for (row, label) in sample.iter().zip(clustering.labels()) {
                    assert_eq!(holds(&contour, *row), *label == Some(contour.cluster));
                }
            }
            counts.push(clustering.cluster_count());
        }
        assert!(counts.is_sorted() && counts[0] == 2 && counts[20] == 3, "{counts:?}");
    }
}

#[test]
fn kept_peaks_have_contours_down_to_their_saddle() {
    let contours = unit_bandwidth().clusters(2).fit(&[-2.0, 2.0]).unwrap().contours().unwrap();
    assert!(contours.iter().all(|contour| (contour.level / 0.0539909665 - 1.0).abs() < 1e-6));
    let [[_, left_end], [right_start, _]] = [0, 1].map(|cluster| interval(&contours[cluster]));
    assert!(-1e-3 < left_end && left_end <= right_start && right_start < 1e-3);
}

fn continuous_kernels() -> Vec<Kernel> {
    kernels().into_iter().filter(|kernel| kernel.name() != "uniform").collect()
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn intervals_hold_their_clusters(scene in Scene::any(1, kernels())) {
        let clustering = scene.fit();
        let contours = clustering.contours()?;
        prop_assert_eq!(contours.len(), clustering.cluster_count());
        for (cluster, contour) in contours.iter().enumerate() {
            let [start, end] = interval(contour);
            let probes = [start - 1e-6, start + 1e-6, end - 1e-6, end + 1e-6];
            let inside = Some(cluster);
            prop_assert_eq!(clustering.predict(&probes)?, [None, inside, inside, None]);
        }
    }

    #[test]
    fn polygons_hold_their_clusters(scene in Scene::any(2, continuous_kernels()), by_peaks: bool) {
        let clustering = match scene.builder().clusters(2).fit(&scene.sample()) {
            Ok(two_peaks) if by_peaks => two_peaks,
            _ => scene.fit(),
        };
        let contours = clustering.contours()?;
        prop_assert_eq!(contours.len(), clustering.cluster_count());
        let probes = DMatrix::from_fn(900, 2, |i, j| [i / 30, i % 30][j] as f64 / 12.0 - 1.2)
            * (scene.rows.amax() + 1.0)
            * scene.factor.transpose();
        let labels = clustering.predict(&probes)?;
        let densities = clustering.kde().density(&probes)?;

        for (cluster, contour) in contours.iter().enumerate() {
            let (exterior, holes) = polygon(contour);
            prop_assert_eq!(contour.cluster, cluster);
            prop_assert!(area(exterior) > 0.0 && holes.iter().all(|hole| area(hole) < 0.0));
            let on_outline = clustering.kde().density(&[&holes.concat(), exterior].concat())?;
            prop_assert!(on_outline.iter().all(|f| (f / contour.level - 1.0).abs() < 1e-4));
            // Within a few percent of the level, a neck may be bridged or cut.
            for (i, probe) in probes.row_iter().enumerate() {
                let excess = densities[i] / contour.level;
                if holds(contour, [probe[0], probe[1]]) {
                    prop_assert!(excess > 0.7 && (excess < 1.1 || labels[i] == Some(cluster)));
                } else if !by_peaks {
                    prop_assert!(excess < 1.1 || labels[i] != Some(cluster));
                }
            }
        }
    }
}
