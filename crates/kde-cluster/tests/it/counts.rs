//! The number of clusters, and the evidence for each.

use kde_cluster::{Clustering, ClusteringBuilder, Points};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::{Exp1, StandardNormal};

use crate::automatic::assert_usually;
use crate::support::Draw;

fn normal(draw: &mut Draw) -> f64 {
    draw.0.sample(StandardNormal)
}

/// Rows of a normal whose correlations are all 0.99.
fn correlated<const D: usize>(draw: &mut Draw, rows: usize) -> Vec<[f64; D]> {
    let row = |_| {
        let common = 99_f64.sqrt() * normal(draw);
        draw.blob(1, [common; D], 1.0)[0]
    };
    (0..rows).map(row).collect()
}

fn fit(
    builder: ClusteringBuilder,
    shape: [usize; 2],
    mut value: impl FnMut() -> f64,
) -> Clustering {
    let values = Vec::from_iter((0..shape[0] * shape[1]).map(|_| value()));
    builder.fit(Points::from_row_major(&values, shape[1]).unwrap()).unwrap()
}

fn count(shape: [usize; 2], value: impl FnMut() -> f64) -> usize {
    fit(Clustering::builder(), shape, value).cluster_count()
}

/// If 2% of samples are split, three of 20 are in 0.7% of seeds.
#[track_caller]
fn assert_one_cluster(count: impl Fn(&mut Draw) -> usize) {
    let counts = Vec::from_iter((0..20).map(|seed| count(&mut Draw::seeded(seed))));
    assert!(counts.iter().filter(|&&count| count != 1).count() <= 2, "{counts:?}");
}

#[test]
fn a_ridge_is_one_cluster() {
    assert_one_cluster(|draw| {
        Clustering::fit(&correlated::<20>(draw, 2000)).unwrap().cluster_count()
    });
    assert_one_cluster(|draw| {
        Clustering::fit(&correlated::<2>(draw, 200)).unwrap().cluster_count()
    });
    assert_one_cluster(|draw| count([100_000, 1], || draw.0.random()));
}

#[test]
fn clumps_in_a_long_tail_are_no_clusters() {
    assert_one_cluster(|draw| count([1000, 2], || normal(draw).exp()));
    assert_one_cluster(|draw| {
        count([1000, 5], || normal(draw) / draw.0.sample::<f64, _>(Exp1).sqrt())
    });
}

#[test]
fn independent_coin_flips_are_one_cluster() {
    let mut draw = Draw::seeded(1);
    for width in [1, 2, 3, 5] {
        assert_eq!(count([1000, width], || f64::from(draw.0.random_bool(0.5))), 1, "{width}");
    }
}

#[test]
fn the_order_of_the_rows_changes_no_label() {
    let mut draw = Draw::seeded(1);
    let rows =
        [correlated::<6>(&mut draw, 4500), draw.blob(500, [0.0, 9.0, 0.0, 9.0, 0.0, 9.0], 1.0)]
            .concat();
    let (first, mut order) = (Clustering::fit(&rows).unwrap(), Vec::from_iter(0..rows.len()));
    assert_eq!(first.cluster_count(), 2);
    for _ in 0..3 {
        order.shuffle(&mut draw.0);
        let shuffled =
            Clustering::fit(&Vec::from_iter(order.iter().map(|&row| rows[row]))).unwrap();
        assert_eq!(shuffled.labels(), Vec::from_iter(order.iter().map(|&row| first.labels()[row])));
    }
}

#[test]
fn a_thousand_small_blobs_are_all_found() {
    let mut draw = Draw::seeded(1);
    let centres = (0..1500).map(|at| [at / 50, at % 50].map(|step| 14.0 * f64::from(step)));
    let plane = Vec::from_iter(centres.flat_map(|centre| draw.blob(50, centre, 1.0)));
    assert_eq!(Clustering::fit(&plane).unwrap().cluster_count(), 1500);
    let centres = draw.blob(1000, [0.0; 10], 20.0).into_iter();
    let wide = Vec::from_iter(centres.flat_map(|centre| draw.blob(30, centre, 1.0)));
    assert_eq!(Clustering::fit(&wide).unwrap().cluster_count(), 1000);
}

#[test]
fn two_handfuls_and_a_stray_are_told_apart() {
    let values = [9.0, 10.0, 11.0, 11.0, 12.0, 12.0, 21.0, 22.0, 23.0, 24.0, 47.0];
    let expected = [vec![Some(0); 6], vec![Some(1); 4], vec![None]].concat();
    assert_eq!(Clustering::fit(&values).unwrap().labels(), expected);
}

#[test]
fn a_long_low_group_is_no_noise() {
    let blob = (0..800).map(|at| [f64::from(at % 40), f64::from(at / 40)].map(|x| 0.1 * x));
    let line = (0..200).map(|at| [0.5 * f64::from(at), 30.0]);
    let rows = Vec::from_iter(blob.chain(line));
    let clustering = Clustering::builder().bandwidth(0.4).fit(&rows).unwrap();
    let labels = clustering.labels();
    assert!(labels[..800].iter().all(|&label| label == Some(0)));
    assert!(labels[800..].iter().all(|&label| label == Some(1)));
}

/// At this distance, one column's values may count as separate groups while the other's do not.
#[test]
fn three_small_groups_at_a_right_angle_are_found() {
    assert_usually(|draw| {
        let sample = [[0.0, 0.0], [8.0, 0.0], [0.0, 8.0]].map(|centre| draw.blob(20, centre, 1.0));
        Clustering::fit(&sample.concat()).unwrap().cluster_count() == 3
    });
}

#[test]
fn slanting_bands_are_told_apart() {
    assert_usually(|draw| {
        let row = |row: u32| {
            let along = 5.0 * normal(draw);
            draw.blob(1, [along + 4.0 * f64::from(row % 2), -along], 0.4)[0]
        };
        Clustering::fit(&Vec::from_iter((0..400).map(row))).unwrap().cluster_count() == 2
    });
}

#[test]
fn a_count_is_refused_only_above_the_number_of_rows() {
    let sample = Draw::seeded(1).blob(200, [0.0; 2], 1.0);
    let fit = |count| Clustering::builder().clusters(count).fit(&sample);
    for count in [50, 100, 200] {
        assert_eq!(fit(count).unwrap().cluster_count(), count);
    }
    assert_eq!(fit(201).unwrap_err(), kde_cluster::Error::TooFewPeaks { wanted: 201, found: 200 });
}

/// The second cluster is forced, on flat densities, which give the highest chance peaks. Where
/// p-values are exact, each limit is passed in under 2% of seeds.
#[test]
fn a_chance_peak_seldom_has_a_small_p_value() {
    let mut draw = Draw::seeded(1);
    let mut p_values = Vec::new();
    for shape in [[60, 1], [400, 1], [60, 2], [400, 2], [200, 4]].repeat(40) {
        let two = fit(Clustering::builder().clusters(2), shape, || draw.0.random());
        p_values.push(two.clusters().unwrap().iter().map(|one| one.p_value).fold(0.0, f64::max));
    }
    assert!(p_values.iter().all(|&p| 0.0 < p && p <= 1.0));
    for (level, limit) in [(0.05, 17), (0.01, 5), (0.001, 1)] {
        let small = p_values.iter().filter(|&&p| p <= level).count();
        assert!(small <= limit, "{small} of 200 are at most {level}");
    }
}

#[test]
fn the_evidence_grows_with_the_rows_and_the_distance() {
    let p_value = |rows: usize, distance: f64| {
        let mut draw = Draw::seeded(1);
        let sample = [draw.blob(2 * rows, [0.0; 2], 1.0), draw.blob(rows, [distance; 2], 1.0)];
        let clusters = Clustering::fit(&sample.concat()).unwrap().clusters().unwrap();
        assert_eq!((clusters.len(), clusters[0].p_value), (2, 0.0));
        clusters[1].p_value
    };
    let weak = p_value(100, 3.0);
    assert!(weak <= 0.05 && p_value(1000, 3.0) < weak / 100.0 && p_value(100, 6.0) < weak);
}

#[test]
fn groups_that_differ_in_one_column_are_found() {
    assert_usually(|draw| {
        let groups = (0..5).map(|at| draw.blob(100, [10.0 * f64::from(at), 0.0, 0.0, 0.0], 1.0));
        Clustering::fit(&Vec::from_iter(groups.flatten())).unwrap().cluster_count() == 5
    });
}

#[test]
fn copies_of_a_minority_of_the_rows_make_no_clusters() {
    assert_usually(|draw| {
        let mut rows = draw.blob(300, [0.0; 2], 1.0);
        rows.extend(rows[..90].repeat(9));
        Clustering::fit(&rows).unwrap().cluster_count() == 1
    });
}
