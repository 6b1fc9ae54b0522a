//! Repeated rows, missing-value codes, categories and gaps.

use kde_cluster::{Clustering, Cut};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

const GAP: f64 = f64::NAN;

/// The rows take turns at two groups, which are 8 deviations apart in the first column.
fn two_groups(count: usize, width: usize, rng: &mut Pcg64) -> Vec<Vec<f64>> {
    let row = |at: usize| {
        let mut row: Vec<f64> = (0..width).map(|_| rng.sample(StandardNormal)).collect();
        row[0] += 8.0 * (at % 2) as f64;
        row
    };
    (0..count).map(row).collect()
}

/// The fraction of these rows that are in their group's cluster.
fn agreement(labels: &[Option<usize>], rows: impl Iterator<Item = usize> + Clone) -> f64 {
    let count = |group: usize, cluster| {
        rows.clone().filter(|&at| at % 2 == group && labels[at] == Some(cluster)).count()
    };
    (count(0, 0) + count(1, 1)).max(count(0, 1) + count(1, 0)) as f64 / rows.clone().count() as f64
}

#[test]
fn a_messy_table_keeps_its_clusters() {
    for (mess, width) in (0..5).flat_map(|mess| [(mess, 2), (mess, 4)]) {
        let rng = &mut Pcg64::seed_from_u64(mess);
        let mut rows = two_groups(1000, width, rng);
        match mess {
            0 => rows.extend(rows.clone()),
            1 => rows
                .iter_mut()
                .step_by(if width == 2 { 9 } else { 33 })
                .for_each(|row| row[0] = -9999.0),
            2 => rows.iter_mut().flatten().filter(|_| rng.random_bool(0.05)).for_each(|x| *x = GAP),
            3 => rows.iter_mut().for_each(|row| row.push(rng.random_range(0..5).into())),
            _ => rows.iter_mut().for_each(|row| row.push(rng.sample(StandardNormal))),
        }
        let clustering =
            Clustering::builder().categorical((mess == 3).then_some(width)).fit(&rows).unwrap();
        let untouched = (0..rows.len()).filter(|&at| rows[at].iter().all(|x| x.abs() < 100.0));
        assert!(agreement(clustering.labels(), untouched) > 0.98, "{mess} {width}");
        assert_eq!(clustering.predict(&rows).unwrap(), clustering.labels());
    }
}

#[test]
fn a_point_with_gaps_is_placed_by_the_columns_that_it_has() {
    let clustering = Clustering::fit(&two_groups(600, 3, &mut Pcg64::seed_from_u64(1))).unwrap();
    let points = [[0.0, GAP, 0.0], [8.0, GAP, GAP], [60.0, GAP, 0.0], [GAP; 3]];
    let whole = clustering.predict(&[[0.0; 3], [8.0, 0.0, 0.0]]).unwrap();
    assert_eq!(clustering.predict(&points).unwrap(), [whole[0], whole[1], None, None]);
}

/// Each of 8 categorical columns has its group's value in 9 rows of 10.
fn latent_classes() -> Vec<Vec<f64>> {
    let rng = &mut Pcg64::seed_from_u64(2);
    let mut cell = |at: usize| match rng.random_range(0..40) {
        0..36 => 5.0 * (at % 2) as f64,
        other => 5.0 * f64::from(other - 36),
    };
    (0..800).map(|at| (0..8).map(|_| cell(at)).collect()).collect()
}

#[test]
fn categories_alone_make_clusters_whose_modes_are_categories() {
    let clustering = Clustering::builder().categorical(0..8).fit(&latent_classes()).unwrap();
    assert!(agreement(clustering.labels(), 0..800) > 0.97);
    let first = clustering.labels()[0].unwrap();
    assert_eq!(clustering.clusters().unwrap()[first].mode, [0.0; 8]);
    let new = [[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 99.0, GAP]];
    assert_eq!(
        clustering.with_cut(Cut::Clusters(2)).unwrap().predict(&new).unwrap(),
        [Some(first)]
    );
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_clustering_keeps_its_coding_and_its_gaps() {
    let mut rows = latent_classes();
    rows.iter_mut().step_by(7).for_each(|row| row[3] = GAP);
    let clustering = Clustering::builder().categorical(0..8).fit(&rows).unwrap();
    let loaded: Clustering =
        serde_json::from_str(&serde_json::to_string(&clustering).unwrap()).unwrap();
    assert_eq!(loaded.predict(&rows).unwrap(), clustering.labels());
    let recut = |model: &Clustering| model.with_cut(Cut::Clusters(1)).unwrap().labels().to_vec();
    assert_eq!(recut(&loaded), recut(&clustering));
}

#[test]
fn a_column_that_is_mostly_gaps_makes_no_clusters() {
    for seed in 0..4 {
        let mut rows = two_groups(300, 3, &mut Pcg64::seed_from_u64(seed));
        rows.iter_mut().skip(15).for_each(|row| row[2] = GAP);
        let found = agreement(Clustering::fit(&rows).unwrap().labels(), 0..rows.len());
        assert!(found > 0.95, "{seed}: {found}");
    }
}

#[test]
fn hundreds_of_rare_categories_make_no_clusters() {
    let mut rows = two_groups(6000, 2, &mut Pcg64::seed_from_u64(1));
    rows.iter_mut().zip((0..300).cycle()).for_each(|(row, category)| row.push(category.into()));
    let clustering = Clustering::builder().categorical([2]).fit(&rows).unwrap();
    assert_eq!(clustering.cluster_count(), 2);
    assert!(agreement(clustering.labels(), 0..rows.len()) > 0.99);
}
