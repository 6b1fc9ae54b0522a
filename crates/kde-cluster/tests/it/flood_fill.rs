//! The components, against a flood fill of plain sums on a dense grid.
//!
//! No two grids agree on a neck that is narrower than a step. So the oracle brackets the truth: it
//! fills one density whose kernels are all a step smaller in radius, and one whose are larger.

use kde_cluster::nalgebra::RowDVector;
use proptest::prelude::*;

use crate::support::{Scene, config, kernels};

/// The steps that the documentation states, in deviations.
const STEPS: [f64; 3] = [1.0 / 32.0, 1.0 / 6.0, 1.0 / 3.0];

fn plain_sum(scene: &Scene, growth: f64) -> impl Fn(&[f64]) -> f64 {
    let kernel = scene.kernel.in_dimension(scene.rows.ncols()).unwrap();
    move |point| {
        let term = |(row, weight): (usize, &f64)| {
            let squares = point.iter().enumerate().map(|(j, x)| (x - scene.rows[(row, j)]).powi(2));
            weight * kernel.log_profile((squares.sum::<f64>().sqrt() - growth).max(0.0)).exp()
        };
        scene.weights.iter().enumerate().map(term).sum()
    }
}

/// The component of the node nearest to each row, with kernels grown by so many cell diagonals.
fn flood_fill(scene: &Scene, diagonals: f64) -> Vec<Option<usize>> {
    let dimension = scene.rows.ncols();
    let deviation = scene.kernel.in_dimension(dimension).unwrap().deviation();
    let step = deviation * STEPS[dimension - 1];
    let sum = plain_sum(scene, diagonals * step * (dimension as f64).sqrt());
    // Projecting a path onto the rows' bounding box brings it no further from any row.
    let half = (scene.rows.amax() / step).ceil();
    let side = 2 * half as usize + 1;
    let digits = |node: usize| (0..dimension as u32).map(move |axis| node / side.pow(axis) % side);
    let point = |node| digits(node).map(|i| (i as f64 - half) * step).collect::<Vec<_>>();
    let mut open: Vec<bool> = (0..side.pow(dimension as u32))
        .map(|node| sum(&point(node)) >= scene.relative_level)
        .collect();

    let mut component = vec![None; open.len()];
    for start in 0..open.len() {
        let mut stack = vec![start];
        while let Some(node) = stack.pop() {
            if !std::mem::take(&mut open[node]) {
                continue;
            }
            component[node] = Some(start);
            let mut around = vec![0];
            for (axis, i) in digits(node).enumerate() {
                let near = i.saturating_sub(1)..side.min(i + 2);
                let stride = side.pow(axis as u32);
                around = near.flat_map(|i| around.iter().map(move |n| n + i * stride)).collect();
            }
            stack.extend(around);
        }
    }
    let nearest = |row: RowDVector<f64>| {
        row.iter().rev().fold(0, |node, x| node * side + (x / step + half).round() as usize)
    };
    scene.rows.row_iter().map(|row| component[nearest(row.into_owned())]).collect()
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn the_clusters_are_the_components(
        scene in (1..=3usize).prop_flat_map(|dimension| Scene::any(dimension, kernels())),
    ) {
        let clustering = scene.fit();
        let labels = clustering.labels();
        prop_assert_eq!(clustering.predict(&scene.sample())?, labels);

        let (smaller, larger) = (flood_fill(&scene, -1.0), flood_fill(&scene, 1.0));
        let mut masses = vec![0.0; clustering.cluster_count()];
        for (i, row) in scene.rows.row_iter().enumerate() {
            let excess = plain_sum(&scene, 0.0)(row.into_owned().as_slice()) / scene.relative_level;
            prop_assert!(labels[i].is_some() == (excess >= 1.0) || (excess - 1.0).abs() < 2e-6);
            let Some(cluster) = labels[i] else { continue };
            masses[cluster] += scene.weights[i];
            for j in 0..i {
                if smaller[i].is_some() && smaller[i] == smaller[j] {
                    prop_assert_eq!(labels[i], labels[j], "rows {} and {} were parted", i, j);
                }
                if labels[i] == labels[j] {
                    prop_assert_eq!(larger[i], larger[j], "rows {} and {} were joined", i, j);
                }
            }
        }
        prop_assert!(masses.is_sorted_by(|a, b| a + 1e-9 >= *b), "{masses:?}");
    }
}
