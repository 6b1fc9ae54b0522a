//! Tables whose groups show only in their leading components.

use kde_cluster::{Clustering, Kernel};
use proptest::prelude::*;
use rand::RngExt;

use crate::automatic::assert_usually;
use crate::support::{Draw, config};

/// Three groups, 6.7 deviations apart. Two rows of one group are 7.7 apart.
fn groups(draw: &mut Draw) -> Vec<[f64; 30]> {
    let centre = |group: usize| std::array::from_fn(|at| 1.5 * f64::from(at % 3 == group));
    (0..3).flat_map(|group| draw.blob(120 - 20 * group, centre(group), 1.0)).collect()
}

fn misplaced(labels: &[Option<usize>]) -> usize {
    let expected = (0..3).flat_map(|group| vec![Some(group); 120 - 20 * group]);
    labels.iter().zip(expected).filter(|&(&label, expected)| label != expected).count()
}

#[test]
fn groups_are_found_under_the_noise_of_many_columns() {
    assert_usually(|draw| {
        let clustering = Clustering::fit(&groups(draw)).unwrap();
        misplaced(clustering.labels()) <= 6
            && misplaced(&clustering.predict(&groups(draw)).unwrap()) <= 6
    });
}

#[test]
fn a_compact_kernel_a_constant_column_and_an_outlier_change_little() {
    assert_usually(|draw| {
        let mut sample = groups(draw);
        sample.push([1e200; 30]);
        sample.iter_mut().for_each(|row| row[7] = 0.1);
        let clustering = Clustering::builder().kernel(Kernel::Biweight).fit(&sample).unwrap();
        misplaced(clustering.labels()) <= 6 && clustering.labels()[300].is_none()
    });
}

#[test]
fn a_correlated_blob_is_one_cluster() {
    assert_usually(|draw| {
        let (own, shared) = (draw.blob(200, [0.0; 12], 1.0), draw.blob(200, [0.0; 2], 2.0));
        let row = |(own, shared): (&[f64; 12], [f64; 2])| {
            std::array::from_fn(|at| own[at] + shared[at % 2])
        };
        let sample: Vec<[f64; 12]> = own.iter().zip(shared).map(row).collect();
        Clustering::fit(&sample).unwrap().cluster_count() == 1
    });
}

#[test]
fn an_even_band_is_one_cluster() {
    assert_usually(|draw| {
        let rows = draw.blob(100, [0.0; 6], 0.07).into_iter();
        let along = |row: [f64; 6]| {
            let place: f64 = draw.0.random();
            row.map(|x| x + place)
        };
        Clustering::fit(&Vec::from_iter(rows.map(along))).unwrap().cluster_count() == 1
    });
}

proptest! {
    #![proptest_config(config(8))]

    #[test]
    fn units_and_rows_of_weight_zero_do_not_matter(seed: u64, exponents in any::<[i8; 30]>()) {
        let sample = groups(&mut Draw::seeded(seed));
        let convert = |row: &[f64; 30]| std::array::from_fn(|j| (row[j] + 99.0) * (-10f64).powi(exponents[j].into()));
        let converted: Vec<[f64; 30]> = sample.iter().chain([&[1e9; 30]]).map(convert).collect();
        let weights = [vec![1e-9; 300], vec![0.0]].concat();
        let (original, converted) = (Clustering::fit(&sample)?, Clustering::builder().weights(weights).fit(&converted)?);
        prop_assert_eq!(&converted.labels()[..300], original.labels());
    }
}

/// Groups of 40, which differ by one deviation in a third of 1200 columns.
fn very_wide(draw: &mut Draw, groups: usize) -> Vec<[f64; 1200]> {
    let centre = |group: usize| std::array::from_fn(|at| f64::from(at % 3 == group));
    (0..groups).flat_map(|group| draw.blob(40, centre(group), 1.0)).collect()
}

#[test]
fn a_very_wide_table_is_clustered_on_its_components() {
    let draw = &mut Draw::seeded(1);
    assert_eq!(Clustering::fit(&very_wide(draw, 1)).unwrap().cluster_count(), 1);

    let mut rows = very_wide(draw, 3);
    rows.iter_mut().for_each(|row| row[7] *= 1e9);
    (rows[3][5], rows[119]) = (f64::NAN, [f64::NAN; 1200]);
    let clustering = Clustering::fit(&rows).unwrap();
    let labels = clustering.labels();
    assert!(clustering.is_of_components() && clustering.kde().dimension() < 5);
    assert_eq!((clustering.cluster_count(), clustering.dimension(), labels[119]), (3, 1200, None));
    assert!((0..119).all(|row| labels[row].is_some() && labels[row] == labels[row / 40 * 40]));
    assert_eq!(clustering.predict(&rows).unwrap(), labels);
    assert!(clustering.contours().is_err());
    for (number, cluster) in clustering.clusters().unwrap().iter().enumerate() {
        assert_eq!(clustering.predict_at(&cluster.mode).unwrap(), Some(number));
    }

    let mut fresh = very_wide(draw, 3);
    fresh.iter_mut().for_each(|row| row[7] *= 1e9);
    let found = clustering.predict(&fresh).unwrap();
    assert!((0..120).filter(|&row| found[row] != labels[row / 40 * 40]).count() <= 6, "{found:?}");

    #[cfg(feature = "serde")]
    {
        let loaded: Clustering =
            serde_json::from_slice(&serde_json::to_vec(&clustering).unwrap()).unwrap();
        assert_eq!(loaded.predict(&fresh).unwrap(), found);
    }
}
