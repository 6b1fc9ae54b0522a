//! Cuts that keep peaks.
//!
//! The rule itself errs on some samples. Each test asks for the right answer on at least 16 of 20,
//! which fails by chance in 0.3% of seeds if the rule errs on 5%.

use kde_cluster::{Clustering, Kernel};
use rand::RngExt;
use rand_distr::Cauchy;

use crate::support::{Draw, holds, kernels, polygon, unit_bandwidth};

#[track_caller]
fn assert_usually(is_right: impl Fn(&mut Draw) -> bool) {
    let right = (0..20).filter(|&seed| is_right(&mut Draw::seeded(seed))).count();
    assert!(right >= 16, "right on {right} of 20 samples");
}

fn is_one_cluster<const D: usize>(sample: &[[f64; D]]) -> bool {
    Clustering::fit(sample).unwrap().cluster_count() == 1
}

#[test]
fn a_blob_is_one_cluster() {
    assert_usually(|draw| is_one_cluster(&draw.blob(500, [0.0], 1.0)));
    assert_usually(|draw| is_one_cluster(&draw.blob(500, [0.0; 2], 1.0)));
    assert_usually(|draw| is_one_cluster(&draw.blob(60, [0.0; 3], 1.0)));
}

#[test]
fn a_uniform_square_is_one_cluster() {
    let square = |draw: &mut Draw| (0..1000).map(|_| draw.0.random()).collect::<Vec<[f64; 2]>>();
    assert_usually(|draw| is_one_cluster(&square(draw)));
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
    // Twin peaks with a shallow dip between them, a lower one apart, and a lone row.
    let sample = [vec![0.0; 11], vec![2.6; 10], vec![7.5; 5], vec![100.0]].concat();
    let labels = |count| {
        let clustering = unit_bandwidth().clusters(count).fit(&sample).unwrap();
        clustering.predict(&[0.0, 2.6, 7.5, 100.0]).unwrap()
    };
    assert_eq!(labels(1), [Some(0), Some(0), Some(0), None]);
    assert_eq!(labels(2), [Some(0), Some(0), Some(1), None]);
    assert_eq!(labels(3), [Some(0), Some(0), Some(1), Some(2)]);
    assert_eq!(labels(4), [Some(0), Some(1), Some(2), Some(3)]);
}

#[test]
fn a_plateau_is_one_peak() {
    let flat = unit_bandwidth().kernel(Kernel::Uniform).clusters(2).fit(&[[0.0, 0.0]]);
    assert_eq!(flat.unwrap_err(), kde_cluster::Error::TooFewPeaks { wanted: 2, found: 1 });
}
