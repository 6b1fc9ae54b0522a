//! The shared bandwidth, and the samples that need a repair.

use kde_classify::nalgebra::{DMatrix, Matrix2};
use kde_classify::{Classifier, Kde, Repair, Rule};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::assert_close;

#[test]
fn a_rule_is_pooled_within_the_classes_however_far_apart_they_are() {
    // The variances are 2 and 4, from 2 and 3 rows. The lone row has none to give.
    let expected = ((2.0 * 2.0 * 2f64.powf(-0.4) + 3.0 * 4.0 * 3f64.powf(-0.4)) / 5.0).sqrt();
    for gap in [0.0, 1e6] {
        let sample = [0.0, 2.0, gap, gap + 2.0, gap + 4.0, -gap];
        let builder = Classifier::builder().bandwidth(Rule::Scott);
        let classifier = builder.fit(&sample, [0, 0, 1, 1, 1, 2]).unwrap();
        assert_eq!((classifier.rule(), classifier.repairs()), (Some(Rule::Scott), &[][..]));
        for density in classifier.densities() {
            assert_close(density.bandwidth().per_axis(), &[expected], 1e-12);
        }
    }
}

#[test]
fn constant_columns_are_repaired_and_reported() {
    let sample = [[0.1, 7.0, 0.1 + 0.2], [0.5, 7.0, 0.3], [0.2, 7.0, 0.9], [0.6, 7.0, 0.9]];
    let classifier = Classifier::fit(&sample, [0, 0, 1, 1]).unwrap();
    assert_eq!(
        classifier.repairs(),
        [Repair::ConstantColumn { column: 1 }, Repair::ConstantWithinClasses { column: 2 }]
    );
    assert!(classifier.repairs()[1].to_string().starts_with("column 2 is constant within each"));
    assert_eq!(classifier.bandwidth()[1..], Kde::fit(&sample).unwrap().bandwidth().per_axis()[1..]);
    assert_eq!(classifier.predict(&[[0.3, 7.0, 0.3], [0.3, 8.0, 0.9]]).unwrap(), [0, 1]);
}

#[test]
fn every_class_may_be_one_row() {
    let classifier = Classifier::fit(&[0.0, 1.0, 5.0], ["a", "b", "c"]).unwrap();
    assert_eq!(classifier.repairs(), [Repair::ConstantWithinClasses { column: 0 }]);
    assert_eq!(classifier.predict(&[0.4, 2.9, 3.1]).unwrap(), ["a", "b", "c"]);
}

#[test]
fn there_may_be_more_columns_than_rows() {
    // Noise under 1 and classes 2 apart: in every column, a row is nearer to its own class.
    let mut rng = Pcg64::seed_from_u64(1);
    let all = DMatrix::from_fn(10, 500, |row, _| (2 * (row % 2)) as f64 + rng.random::<f64>());
    let classifier = Classifier::fit(&all.rows(0, 6).into_owned(), [0, 1, 0, 1, 0, 1]).unwrap();
    assert_eq!(classifier.predict(&all.rows(6, 4).into_owned()).unwrap(), [0, 1, 0, 1]);
}

#[test]
fn a_matrix_reaches_every_class() {
    // The query is nearer to the second row, but lies along the first one's long axis.
    let builder = Classifier::builder().bandwidth(Matrix2::new(1.0, 0.99, 0.99, 1.0));
    let classifier = builder.fit(&[[0.0, 0.0], [2.0, 1.0]], [0, 1]).unwrap();
    assert_eq!(classifier.predict_at(&[2.0, 2.0]), Ok(&0));
}
