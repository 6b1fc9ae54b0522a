//! Nearest rows, against a sort of all the distances.

use kde_core::nalgebra::{DMatrix, DVector};
use kde_core::{Error, Kde, Points, Support};
use proptest::prelude::*;

use crate::{normals, seeded};

const PERIOD: f64 = 3.0;

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn the_nearest_rows_are_found(
        (seed, dimension, len, count) in (any::<u32>(), prop_oneof![1..5usize, 5..40usize], 1..900usize, 1..15usize),
        (is_periodic, is_tied, shear) in (any::<bool>(), any::<bool>(), prop_oneof![Just(0.0), -2.0..2.0]),
    ) {
        let mut values = normals(len * dimension, seed.into());
        values.iter_mut().filter(|_| is_tied).for_each(|x| *x = x.round());
        let mut factor = DMatrix::from_diagonal(&DVector::from_fn(dimension, |j, _| 0.2 + j as f64));
        let mut builder = Kde::builder();
        if is_periodic {
            builder = builder.support(0, Support::Periodic { start: -1.0, end: PERIOD - 1.0 });
        } else {
            factor.view_mut((1, 0), (dimension - 1, 1)).fill(shear);
        }
        let sample = Points::from_row_major(&values, dimension)?;
        let kde = builder.bandwidth(&factor * factor.transpose()).fit(sample)?;
        let distance = |query: &[f64], row: usize| {
            let mut gap = DVector::from_fn(dimension, |j, _| values[row * dimension + j] - query[j]);
            gap[0] -= if is_periodic { PERIOD * (gap[0] / PERIOD).round() } else { 0.0 };
            factor.solve_lower_triangular(&gap).unwrap().norm()
        };

        let rows = Vec::from_iter((0..len).rev().step_by(2));
        let count = count.min(rows.len());
        let queries = normals(50 * dimension, u64::from(seed) + 1);
        let found = kde.index_rows(&rows)?.nearest(Points::from_row_major(&queries, dimension)?, count)?;
        prop_assert_eq!(found.len(), 50 * count);
        for (query, found) in queries.chunks(dimension).zip(found.chunks(count)) {
            let mut all = Vec::from_iter(rows.iter().map(|&row| distance(query, row)));
            all.sort_by(f64::total_cmp);
            for (at, (neighbour, expected)) in found.iter().zip(all).enumerate() {
                prop_assert!(rows.contains(&neighbour.row));
                prop_assert!(found[..at].iter().all(|other| other.row != neighbour.row));
                prop_assert!((neighbour.distance - expected).abs() < 1e-10);
                prop_assert!((distance(query, neighbour.row) - expected).abs() < 1e-10);
            }
        }
    }
}

#[test]
fn timestamps_and_extremes_keep_their_order() {
    let kde = Kde::builder().bandwidth(0.5).fit(&[f64::MIN, 1.7e15, 1.7e15 + 3.0]).unwrap();
    let index = kde.index_rows(&[0, 1, 2]).unwrap();
    let found = index.nearest(&[1.7e15 + 2.0, f64::MAX], 3).unwrap();
    let pairs = Vec::from_iter(found.iter().map(|found| (found.row, found.distance)));
    assert_eq!(pairs[..3], [(2, 2.0), (1, 4.0), (0, f64::INFINITY)]);
    assert!(pairs[3..].iter().all(|pair| pair.1 == f64::INFINITY));
}

#[test]
fn wide_rows_keep_their_order_far_from_the_origin_and_from_each_other() {
    let rows = [f64::MIN, 1.7e15, 1.7e15 + 3.0, 0.0].map(|x| [x, 1.0, 1.0, 1.0, 1.0, 1.0]);
    let index =
        Kde::builder().bandwidth(0.5).fit(&rows).unwrap().index_rows(&[0, 1, 2, 3]).unwrap();
    let found =
        index.nearest(&[[1.7e15 + 2.0, 1.0, 1.0, 1.0, 1.0, 1.0], [f64::MAX; 6]], 4).unwrap();
    let rows = Vec::from_iter(found.iter().map(|found| found.row));
    assert_eq!(rows, [2, 1, 3, 0, 0, 1, 2, 3]);
    assert_eq!(
        [found[0].distance, found[1].distance, found[7].distance],
        [2.0, 4.0, f64::INFINITY]
    );
    assert_eq!(index.nearest(&[[0.0; 6]; 0], 1), Ok(Vec::new()));
}

#[test]
fn bad_requests_are_refused() {
    let kde = Kde::builder().bandwidth(1.0).fit(&[0.0, 1.0]).unwrap();
    assert_eq!(kde.index_rows(&[]).unwrap_err(), Error::NoRows);
    assert_eq!(kde.index_rows(&[2]).unwrap_err(), Error::NoSuchRow { row: 2, rows: 2 });
    let index = kde.index_rows(&[0, 1]).unwrap();
    for count in [0, 3] {
        assert_eq!(index.nearest(&[0.0], count), Err(Error::NeighbourCount { count, most: 2 }));
    }
    assert_eq!(index.nearest(&[[0.0; 2]], 1), Err(Error::QueryWidth { expected: 1, found: 2 }));
    assert_eq!(index.nearest(&[0.0; 0], 1), Ok(Vec::new()));
}
