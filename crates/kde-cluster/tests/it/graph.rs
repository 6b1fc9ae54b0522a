//! Above three dimensions.

use kde_cluster::{Clustering, Cut, Points};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{Draw, config, kernels, unit_bandwidth};

/// The components of the graph that the documentation states, built pair by pair.
fn plain_components(clustering: &Clustering, rows: &[[f64; 4]]) -> Vec<Option<usize>> {
    let (kde, all) = (clustering.kde(), Vec::from_iter(0..rows.len()));
    let between =
        |a: [f64; 4], b: [f64; 4]| (0..4).map(|j| (a[j] - b[j]).powi(2)).sum::<f64>().sqrt();
    let distance = |a: usize, b: usize| between(rows[a], rows[b]);
    let nearest = |among: &[usize]| {
        Vec::from_iter(among.iter().flat_map(|&from| {
            let mut others = among.to_vec();
            others.sort_by(|&a, &b| distance(from, a).total_cmp(&distance(from, b)));
            others.into_iter().skip(1).take(10).map(move |to| (from, to))
        }))
    };
    let join = |labels: &mut Vec<usize>, (a, b): (usize, usize)| {
        let (from, to) = (labels[a], labels[b]);
        labels.iter_mut().filter(|label| **label == from).for_each(|label| *label = to);
        from != to
    };

    let middle = |a: usize, b: usize| [0, 1, 2, 3].map(|j| rows[a][j].midpoint(rows[b][j]));
    let (mut edges, mut pieces) = (nearest(&all), all.clone());
    let is_clear = |&(a, b): &(usize, usize)| {
        rows.iter().all(|row| between(*row, middle(a, b)) >= distance(a, b) / 4.0)
    };
    edges.retain(|&(a, b)| distance(a, b) <= 4.0 * kde.kernel().deviation() || is_clear(&(a, b)));
    let mut pairs = Vec::from_iter(all.iter().flat_map(|&a| (0..a).map(move |b| (a, b))));
    pairs.sort_by(|a, b| distance(a.0, a.1).total_cmp(&distance(b.0, b.1)));
    let spanning =
        Vec::from_iter(edges.iter().copied().chain(pairs).filter(|&edge| join(&mut pieces, edge)));
    edges.extend(spanning);
    let densities = kde.density(rows).unwrap();
    let tops = |edges: &[(usize, usize)]| {
        let lower =
            |&(a, b): &(usize, usize)| if (densities[a], b) < (densities[b], a) { a } else { b };
        let lower_ends = Vec::from_iter(edges.iter().map(lower));
        Vec::from_iter(all.iter().copied().filter(|row| !lower_ends.contains(row)))
    };
    let ascent = |top: usize| {
        let mut others = all.clone();
        others.sort_by(|&a, &b| distance(top, a).total_cmp(&distance(top, b)));
        let higher = others.into_iter().take(64).find(|&other| densities[other] > densities[top]);
        higher.map(|other| (top, other)).filter(is_clear)
    };
    edges.extend(tops(&edges).into_iter().filter_map(ascent));
    edges.extend(
        nearest(&tops(&edges))
            .into_iter()
            .filter(|&(a, b)| distance(a, b) <= 3.0 * kde.kernel().deviation()),
    );

    let (mut components, level) = (all, clustering.level());
    for (a, b) in edges {
        if densities[a].min(densities[b]).min(kde.density_at(&middle(a, b)).unwrap()) >= level {
            join(&mut components, (a, b));
        }
    }
    components
        .into_iter()
        .zip(densities)
        .map(|(component, f)| (f >= level).then_some(component))
        .collect()
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn the_clusters_are_the_components_of_the_graph(
        seed: u64,
        kernel in select(kernels()),
        sizes in proptest::collection::vec(1..25usize, 1..7),
        log_level in -2.0..2.0f64,
    ) {
        let (mut draw, unit) = (Draw::seeded(seed), kernel.in_dimension(4)?);
        let centres = draw.blob(sizes.len(), [0.0; 4], 2.0 * unit.deviation());
        let rows = Vec::from_iter(sizes.into_iter().zip(centres).flat_map(|(size, centre)| draw.blob(size, centre, 0.5 * unit.deviation())));
        let level = (unit.log_peak() + log_level).exp() / rows.len() as f64;
        let clustering = unit_bandwidth().kernel(kernel).tolerance(1e-12).level(level).fit(&rows)?;

        let (labels, plain) = (clustering.labels(), plain_components(&clustering, &rows));
        prop_assert_eq!(clustering.predict(&rows)?, labels);
        for (a, b) in (0..rows.len()).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            prop_assert_eq!(labels[a].is_some(), plain[a].is_some());
            prop_assert_eq!(labels[a] == labels[b], plain[a] == plain[b], "rows {} and {}", a, b);
        }
    }
}

#[test]
fn two_rows_join_at_their_saddle() {
    let (sample, slice) = ([[-1.0; 4], [1.0; 4]], std::f64::consts::TAU.powf(-1.5));
    let count =
        |level: f64| unit_bandwidth().level(level * slice).fit(&sample).unwrap().cluster_count();
    assert_eq!([0.0539, 0.0541, 0.2].map(count), [1, 2, 0]);
}

#[test]
fn a_row_at_the_middle_of_an_edge_does_not_join_its_ends() {
    let spaced = unit_bandwidth().level(0.005).fit(&[[0.0; 4], [3.0; 4], [6.0; 4]]).unwrap();
    assert_eq!(spaced.labels(), [0, 1, 2].map(Some));
}

#[test]
fn blobs_are_found_and_fresh_rows_join_them() {
    fn check<const D: usize>() {
        let mut draw = Draw::seeded(1);
        let centre = |blob: usize| std::array::from_fn(|j| if j % 3 == blob { 5.0 } else { 0.0 });
        let mut blobs = || {
            Vec::from_iter(
                (0..3).flat_map(|blob| draw.blob::<D>(90 - 20 * blob, centre(blob), 0.7)),
            )
        };
        let expected = [vec![Some(0); 90], vec![Some(1); 70], vec![Some(2); 50]].concat();
        let clustering = Clustering::fit(&blobs()).unwrap();
        assert_eq!(clustering.labels(), expected, "{D}");
        let fresh = clustering.predict(&blobs()).unwrap();
        assert!(fresh.iter().zip(&expected).filter(|(a, b)| a != b).count() <= 4, "{D}");
        assert_eq!(clustering.predict(&[[50.0; D]]).unwrap(), [None]);
    }
    check::<4>();
    check::<10>();
    check::<40>();
    check::<150>();
}

#[test]
fn a_large_sample_keeps_a_small_cluster_and_drops_an_outlier() {
    let mut draw = Draw::seeded(1);
    let far = Vec::from_iter((1..=3).map(|i| [f64::from(i) * -1e3; 4]));
    let parts = [
        draw.blob(6000, [0.0; 4], 1.0),
        draw.blob(4000, [6.0; 4], 1.0),
        draw.blob(15, [20.0; 4], 0.1),
        far,
    ];
    let clustering = Clustering::fit(&parts.concat()).unwrap();
    let mut labels = clustering.labels().iter();
    for (part, expected) in parts.iter().zip([Some(0), Some(1), Some(2), None]) {
        let wrong = labels.by_ref().take(part.len()).filter(|&&label| label != expected).count();
        assert!(wrong <= part.len() / 200, "{wrong} rows are not in {expected:?}");
    }
    let level = clustering.kde().density_at(&[1.0; 4]).unwrap();
    let (cut, densities) = (
        clustering.with_cut(Cut::Level(level)).unwrap(),
        clustering.kde().density(&parts[0]).unwrap(),
    );
    assert!(
        cut.labels().iter().zip(densities).all(|(&label, f)| label == (f >= level).then_some(0))
    );
}

/// Each row's nearest neighbours all share its first column.
#[test]
fn layers_closer_than_a_bandwidth_are_one_component() {
    let mut values = Draw::seeded(1).blob(600, [0.0; 4], 0.05).concat();
    values
        .iter_mut()
        .step_by(4)
        .zip([0.0, 1.0, 2.0].into_iter().cycle())
        .for_each(|(x, layer)| *x = layer);
    let fitted = unit_bandwidth().fit(Points::from_row_major(&values, 4).unwrap()).unwrap();
    assert_eq!(fitted.labels(), [Some(0); 600]);
}

#[test]
fn copies_of_a_row_do_not_crowd_out_its_neighbours() {
    let chain = Vec::from_iter((0..400).map(|row| [f64::from(row % 8), 0.0, 0.0, 0.0]));
    assert_eq!(unit_bandwidth().mass(0.5).fit(&chain).unwrap().labels(), [Some(0); 400]);
}
