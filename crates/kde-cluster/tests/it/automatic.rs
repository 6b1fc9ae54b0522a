//! Cuts that keep peaks.
//!
//! The rule itself errs on some samples. Each test asks for the right answer on at least 16 of 20,
//! which fails by chance in 0.3% of seeds if the rule errs on 5%.

use kde_cluster::{Clustering, Cut, Kernel, Points};
use rand::RngExt;
use rand_distr::Cauchy;

use crate::support::{Draw, holds, kernels, polygon, unit_bandwidth};

#[track_caller]
pub(crate) fn assert_usually(is_right: impl Fn(&mut Draw) -> bool) {
    let right = (0..20).filter(|&seed| is_right(&mut Draw::seeded(seed))).count();
    assert!(right >= 16, "right on {right} of 20 samples");
}

/// Each shape has up to 14 samples. If the rule errs on 1%, more than one fails in 0.8% of seeds.
#[test]
fn a_blob_or_a_uniform_cube_is_one_cluster_at_any_size() {
    let mut draw = Draw::seeded(1);
    let sizes = [2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 400, 800, 2000];
    let blobs = [1, 2, 3, 5, 20].map(|dimension| (dimension, true));
    for (dimension, is_blob) in blobs.into_iter().chain([(2, false), (3, false), (6, false)]) {
        let is_split = |&size: &usize| {
            let mut value =
                || if is_blob { draw.blob(1, [0.0], 1.0)[0][0] } else { draw.0.random() };
            let values = Vec::from_iter((0..size * dimension).map(|_| value()));
            let sample = Points::from_row_major(&values, dimension).unwrap();
            Clustering::fit(sample).unwrap().cluster_count() != 1
        };
        let split = Vec::from_iter(
            sizes.into_iter().filter(|size| dimension != 3 || *size < 200).filter(is_split),
        );
        assert!(split.len() <= 1, "d = {dimension}, blob: {is_blob}, sizes {split:?}");
    }
}

#[test]
fn a_large_square_is_one_cluster_even_if_bounded_or_rounded() {
    let mut draw = Draw::seeded(1);
    let square: Vec<[f64; 2]> = (0..20_000).map(|_| draw.0.random()).collect();
    let bounded = Clustering::builder().support(0, 0.0..=1.0).support(1, 0.0..=1.0);
    assert_eq!(bounded.fit(&square).unwrap().cluster_count(), 1);
    let rounded = Vec::from_iter(square.iter().map(|&[x, y]| [x, (20.0 * y).floor()]));
    for sample in [square, rounded] {
        assert_eq!(Clustering::fit(&sample).unwrap().labels(), [Some(0); 20_000]);
    }
}

#[test]
fn a_blob_is_one_cluster_at_a_given_bandwidth() {
    assert_usually(|draw| {
        unit_bandwidth().fit(&draw.blob(500, [0.0; 2], 5.0)).unwrap().cluster_count() == 1
    });
    assert_usually(|draw| {
        unit_bandwidth().fit(&draw.blob(300, [0.0; 12], 1.0)).unwrap().cluster_count() == 1
    });
}

#[test]
fn an_outlier_or_a_thin_bridge_changes_nothing() {
    assert_usually(|draw| {
        let bridge = Vec::from_iter((0..12).map(|step| [2.0 + 0.5 * f64::from(step), 0.0]));
        let blobs = [draw.blob(200, [0.0; 2], 0.7), draw.blob(150, [10.0, 0.0], 0.7)].concat();
        let clustering = Clustering::fit(&[blobs, bridge, vec![[1e9, -1e12]]].concat()).unwrap();
        let (labels, expected) =
            (clustering.labels(), [vec![Some(0); 200], vec![Some(1); 150]].concat());
        let wrong = labels.iter().zip(&expected).filter(|(a, b)| a != b).count();
        clustering.cluster_count() == 2 && wrong <= 3 && labels[362].is_none()
    });
}

#[test]
fn many_small_clusters_are_found_and_a_count_gets_its_own_bandwidth() {
    let mut draw = Draw::seeded(1);
    let centres = (0..36).map(|at| [at / 6, at % 6].map(|step| 7.0 * f64::from(step)));
    let sample = Vec::from_iter(centres.flat_map(|centre| draw.blob(30, centre, 1.0)));
    assert_eq!(Clustering::fit(&sample).unwrap().cluster_count(), 36);
    for count in [1, 36, 90] {
        assert_eq!(
            Clustering::builder().clusters(count).fit(&sample).unwrap().cluster_count(),
            count
        );
    }
}

#[test]
fn a_close_pair_is_parted_beside_a_far_cluster() {
    assert_usually(|draw| {
        let centres = [[0.0, 0.0], [5.5, 0.0], [12.0, 7.0]];
        let sample = centres.map(|centre| draw.blob(60, centre, 1.0)).concat();
        Clustering::fit(&sample).unwrap().cluster_count() == 3
    });
}

#[test]
fn any_count_up_to_the_distinct_rows_can_be_had() {
    let sample = [0.0, 0.01, 0.02, 5.0, 5.0, 5.3, 9.0, 20.0];
    let fit = |count| Clustering::builder().clusters(count).fit(&sample);
    (1..=7).for_each(|count| assert_eq!(fit(count).unwrap().cluster_count(), count));
    assert_eq!(fit(8).unwrap_err(), kde_cluster::Error::TooFewPeaks { wanted: 8, found: 7 });
}

#[test]
fn a_handful_of_rows_is_enough() {
    let sample =
        [[0.0, 0.1], [0.2, 0.0], [0.1, 0.3], [0.3, 0.2], [8.0, 9.1], [8.2, 9.0], [8.1, 9.3]];
    assert_eq!(Clustering::fit(&sample).unwrap().labels(), [0, 0, 0, 0, 1, 1, 1].map(Some));
    assert_eq!(Clustering::fit(&sample[..2]).unwrap().labels(), [Some(0); 2]);
    assert_eq!(Clustering::fit(&[5.0; 4]).unwrap().labels(), [Some(0); 4]);
    assert_eq!(Clustering::fit(&[[0.1; 6]]).unwrap().labels(), [Some(0)]);
    let nearly_constant = [vec![0.0; 100_000], vec![1.0]].concat();
    assert_eq!(Clustering::fit(&nearly_constant).unwrap().cluster_count(), 1);
}

#[test]
fn weights_make_clusters_and_repeated_rows_make_none() {
    let mut draw = Draw::seeded(1);
    let square: Vec<[f64; 2]> = (0..1500).map(|_| draw.0.random()).collect();
    let ends = Vec::from_iter(square.iter().map(|[x, _]| (x - 0.5).powi(2)));
    assert_eq!(Clustering::builder().weights(ends).fit(&square).unwrap().cluster_count(), 2);
    assert_usually(|draw| {
        Clustering::fit(&draw.blob(150, [0.0; 2], 1.0).repeat(10)).unwrap().cluster_count() == 1
    });
}

#[test]
fn a_heavy_tail_is_noise() {
    let cauchy = Cauchy::new(0.0, 1.0).unwrap();
    assert_usually(|draw| {
        let sample: Vec<[f64; 2]> =
            (0..500).map(|_| [0; 2].map(|_| draw.0.sample(cauchy))).collect();
        let clustering = Clustering::fit(&sample).unwrap();
        clustering.cluster_count() == 1 && clustering.labels().contains(&None)
    });
}

#[test]
fn a_ring_around_a_blob_is_two_clusters_and_has_a_hole() {
    assert_usually(|draw| {
        let sample = [draw.ring(600, 5.0, 0.3), draw.blob(300, [0.0; 2], 0.5)].concat();
        let clustering = Clustering::fit(&sample).unwrap();
        let contours = clustering.contours().unwrap();
        let holes: Vec<usize> = contours.iter().map(|contour| polygon(contour).1.len()).collect();
        clustering.labels() == [vec![Some(0); 600], vec![Some(1); 300]].concat()
            && holes == [1, 0]
            && !holds(&contours[0], [0.0, 0.0])
            && holds(&contours[1], [0.0, 0.0])
    });
}

#[test]
fn a_geyser_has_the_same_two_clusters_in_minutes_and_in_seconds() {
    assert_usually(|draw| {
        let eruptions = [draw.blob(175, [4.3, 5.3], 0.4), draw.blob(97, [2.0, 3.6], 0.3)].concat();
        let [minutes, seconds] = [1.0, 60.0].map(|unit| {
            let row = |&[length, wait]: &[f64; 2]| [length, (15.0 * wait).round() * unit];
            Clustering::fit(&eruptions.iter().map(row).collect::<Vec<_>>()).unwrap()
        });
        assert_eq!(minutes.labels(), seconds.labels());
        let long = minutes.labels().iter().filter(|&&label| label == Some(0)).count();
        minutes.cluster_count() == 2 && long.abs_diff(175) <= 3
    });
}

#[test]
fn every_kernel_parts_two_blobs() {
    let mut draw = Draw::seeded(1);
    let sample = [draw.blob(200, [0.0; 2], 1.0), draw.blob(150, [10.0, 4.0], 1.0)].concat();
    for kernel in kernels() {
        let clustering = Clustering::builder().kernel(kernel.clone()).fit(&sample).unwrap();
        let expected = [vec![Some(0); 200], vec![Some(1); 150]].concat();
        assert_eq!(clustering.labels(), expected, "{kernel:?}");
    }
}

#[test]
fn small_islands_of_like_weight_are_all_clusters() {
    let clustering = unit_bandwidth().fit(&[0.0, 0.1, 20.0, 20.1, 20.2, 40.0]).unwrap();
    assert_eq!(clustering.labels(), [Some(1), Some(1), Some(0), Some(0), Some(0), None]);
    assert_eq!(unit_bandwidth().fit(&[[1.0, 2.0, 3.0]]).unwrap().labels(), [Some(0)]);
    assert_eq!(unit_bandwidth().fit(&vec![5.0; 1000]).unwrap().labels(), [Some(0); 1000]);
}

#[test]
fn the_most_prominent_peaks_are_kept_before_the_highest() {
    // Twin peaks with a shallow dip between them, a lower one apart, and an isolated row.
    let sample = [vec![0.0; 11], vec![2.6; 10], vec![7.5; 5], vec![100.0]].concat();
    let labels = |count| {
        let clustering = unit_bandwidth().clusters(count).fit(&sample).unwrap();
        clustering.predict(&[0.0, 2.6, 7.5, 100.0]).unwrap()
    };
    assert_eq!(labels(1), [Some(0), Some(0), Some(0), None]);
    assert_eq!(labels(2), [Some(0), Some(0), Some(1), None]);
    assert_eq!(labels(3), [Some(0), Some(1), Some(2), None]);
    assert_eq!(labels(4), [Some(0), Some(1), Some(2), Some(3)]);
}

#[test]
fn a_plateau_is_one_peak() {
    let flat = unit_bandwidth().kernel(Kernel::Uniform).clusters(2).fit(&[[0.0, 0.0]]);
    assert_eq!(flat.unwrap_err(), kde_cluster::Error::TooFewPeaks { wanted: 2, found: 1 });
}

#[test]
fn narrow_kernels_among_wide_ones_keep_their_peaks() {
    // The narrow rows are three of their own deviations apart, and a wide kernel's step is eight.
    let (sample, factors) = ([0.0, 3.0, 3000.0, 3001.0, 3002.0], [1.0, 1.0, 256.0, 256.0, 256.0]);
    for shift in [0.0, 0.3, 0.6] {
        let sample = sample.map(|x| if x < 10.0 { x + shift } else { x });
        let fitted = unit_bandwidth().adaptive(factors).clusters(3).fit(&sample).unwrap();
        let labels = fitted.labels();
        assert!(labels[0].is_some() && labels[1].is_some() && labels[0] != labels[1]);
        assert_eq!(labels[2..], [Some(0); 3]);
    }
}

#[test]
fn an_adaptive_model_keeps_the_same_peaks_after_a_cut_at_a_level() {
    let sample = Draw::seeded(1).blob(200, [0.0; 2], 2.0);
    let factors = Vec::from_iter((0..200).map(|row| if row % 4 == 0 { 0.3 } else { 0.6 }));
    let direct = unit_bandwidth().adaptive(factors).clusters(5).fit(&sample).unwrap();
    let detour = direct.with_cut(Cut::Level(0.02)).unwrap().with_cut(Cut::Clusters(5)).unwrap();
    assert_eq!(detour.labels(), direct.labels());
    assert_eq!(detour.tree(), direct.tree());
}

#[test]
fn kernels_of_very_different_widths_need_no_grid_in_three_dimensions() {
    let mut draw = Draw::seeded(1);
    let sample = [draw.blob(60, [0.0; 3], 1.0), draw.blob(40, [1e4; 3], 200.0)].concat();
    let factors = [vec![1.0; 60], vec![200.0; 40]].concat();
    let fitted = unit_bandwidth().adaptive(factors).clusters(2).fit(&sample).unwrap();
    assert_eq!(fitted.labels(), [vec![Some(0); 60], vec![Some(1); 40]].concat());
    let cores = fitted.with_cut(Cut::Level(1e-4)).unwrap();
    assert_eq!(cores.labels(), [vec![Some(0); 60], vec![None; 40]].concat());
    assert_eq!(cores.with_cut(Cut::Clusters(2)).unwrap().labels(), fitted.labels());
}

#[test]
fn one_vast_kernel_needs_no_grid() {
    let builder = unit_bandwidth().adaptive([1.0, 1.0, 1.0, 1.0, 1e15]).clusters(2);
    let fitted = builder.fit(&[0.0, 0.5, 6.0, 6.5, 9.0]).unwrap();
    assert_ne!(fitted.labels()[0], fitted.labels()[3]);
    assert_eq!(fitted.contours(), Err(kde_cluster::Error::NoGrid));
}

/// Its rows fill about two million nodes, so the peaks come from the graph.
#[test]
fn a_large_thin_sample_in_three_dimensions_keeps_its_groups() {
    let mut draw = Draw::seeded(1);
    let sample = [draw.blob(20_000, [0.0; 3], 10.0), draw.blob(20_000, [1e3; 3], 10.0)].concat();
    let fitted = unit_bandwidth().clusters(2).fit(&sample).unwrap();
    let centres = fitted.predict(&[[0.0; 3], [1e3; 3]]).unwrap();
    assert!(centres[0].is_some() && centres[1].is_some() && centres[0] != centres[1]);
    for (labels, centre) in fitted.labels().chunks(20_000).zip(centres) {
        assert!(labels.iter().all(|&label| label == centre || label.is_none()));
        assert!(labels.iter().filter(|&&label| label == centre).count() > 10_000);
    }
}
