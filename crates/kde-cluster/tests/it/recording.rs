//! Counts, binary columns, rounding and categories neither make clusters nor hide them.

use kde_cluster::{Clustering, Points};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use rand::RngExt;
use rand_distr::Poisson;

use crate::automatic::assert_usually;
use crate::support::{Draw, config};

fn count<const D: usize>(sample: &[[f64; D]]) -> usize {
    Clustering::fit(sample).unwrap().cluster_count()
}

fn coin(draw: &mut Draw) -> f64 {
    f64::from(draw.0.random_bool(0.5))
}

#[test]
fn small_counts_are_one_cluster() {
    let rare = Poisson::new(0.5).unwrap();
    assert_usually(|draw| {
        count(&Vec::from_iter((0..300).map(|_| [0; 2].map(|_| draw.0.sample(rare))))) == 1
    });
}

#[test]
fn a_flag_alone_parts_nothing() {
    assert_usually(|draw| {
        let blobs = [draw.blob(150, [0.0; 2], 1.0), draw.blob(150, [6.0; 2], 1.0)].concat();
        count(&Vec::from_iter(blobs.iter().map(|&[x, y]| [x, y, coin(draw), coin(draw)]))) == 2
    });
    assert_usually(|draw| {
        count(&Vec::from_iter((0..500).map(|_| [0; 8].map(|_| coin(draw))))) == 1
    });
}

#[test]
fn flags_that_go_together_do() {
    assert_usually(|draw| {
        let answers = |row| [0; 10].map(|_| f64::from(draw.0.random_bool(0.15) == (row < 150)));
        count(&Vec::from_iter((0..300).map(answers))) == 2
    });
}

#[test]
fn heaps_at_round_numbers_are_no_clusters() {
    let ages = |draw: &mut Draw, mean: f64, deviation: f64| {
        let exact = draw.blob(2000, [mean], deviation);
        let steps = (0..2000).map(|_| if draw.0.random_bool(0.4) { 5.0 } else { 1.0 });
        Vec::from_iter(exact.iter().zip(steps).map(|([age], step)| [(age / step).round() * step]))
    };
    assert_usually(|draw| count(&ages(draw, 40.0, 12.0)) == 1);
    assert_usually(|draw| count(&[ages(draw, 25.0, 7.0), ages(draw, 60.0, 7.0)].concat()) == 2);
}

#[test]
fn tight_groups_on_a_coarse_scale_are_no_heaps() {
    let mut draw = Draw::seeded(1);
    let groups = (0..8).flat_map(|group| draw.blob(200, [10.0 * f64::from(group)], 0.6));
    assert_eq!(count(&Vec::from_iter(groups.map(|[x]| [x.round()]))), 8);
}

#[test]
fn a_few_points_with_many_copies_are_a_cluster_each() {
    for copies in [10, 5000] {
        assert_eq!(count(&[vec![[0.0]; 9], vec![[3.0], [10.0]]].concat().repeat(copies)), 3);
        assert_eq!(count(&[[0.0, 0.0], [5.0, 1.0], [2.0, 7.0]].repeat(copies)), 3);
    }
}

#[test]
fn columns_of_two_values_are_binary_in_any_units() {
    assert_eq!(count(&[[0.0], [10.0]].repeat(10)), 1);
    assert_eq!(count(&[[0.0, 0.0], [0.0, 9.0], [4.0, 0.0], [4.0, 9.0]].repeat(5000)), 1);
}

#[test]
fn a_given_count_is_met_below_any_floor() {
    let scale = [1.0, 2.0, 2.0, 3.0, 3.0, 3.0, 4.0, 4.0, 5.0].repeat(20);
    assert_eq!(Clustering::fit(&scale).unwrap().cluster_count(), 1);
    assert_eq!(Clustering::builder().clusters(3).fit(&scale).unwrap().cluster_count(), 3);
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn any_small_table_has_a_cluster(
        width in select(vec![1, 2, 4, 5, 9]),
        scale in vec(select(vec![0.0, 1.0, 2.0, 3.0, 0.3, 0.1 + 0.2, -7.5, 1e15, 1e-200, 1e290, -1e100]), 1..5),
        rows in vec((vec(0..4usize, 9), 0..4u8, 1..4usize), 1..16),
        copied in 1..10usize,
    ) {
        let (mut values, mut weights) = (Vec::new(), Vec::new());
        for (picks, weight, copies) in rows {
            let row = Vec::from_iter((0..width).map(|at| scale[picks[at % copied] % scale.len()]));
            values.extend(row.repeat(copies));
            weights.extend(vec![f64::from(weight); copies]);
        }
        weights[0] += 1.0;
        let sample = Points::from_row_major(&values, width)?;
        for builder in [Clustering::builder(), Clustering::builder().weights(weights)] {
            let clustering = builder.fit(sample)?;
            prop_assert!(clustering.labels().contains(&Some(0)));
            prop_assert_eq!(clustering.predict(sample)?, clustering.labels());
        }
    }
}
