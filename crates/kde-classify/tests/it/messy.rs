//! Repeated rows, missing-value codes, skewed columns, categories and gaps.

use kde_classify::{Bandwidth, Classifier, Rule};
use proptest::prelude::*;

use crate::{Labelled, assert_close, probabilities, seeded, two_apart};

const GAP: f64 = f64::NAN;

/// One of `count` categories, about evenly, from a standard normal number.
fn category(z: f64, count: f64) -> f64 {
    ((1e4 * z.abs()).fract() * count).floor()
}

/// The accuracy and log loss on new rows, with these columns as categories.
fn score(
    rows: usize,
    columns: usize,
    categorical: &[usize],
    shape: impl Fn(usize, &mut [f64]),
) -> (f64, f64) {
    let [train, test] = [1, 2].map(|seed| Labelled::draw((rows, columns, 2), seed, &shape));
    let builder = Classifier::builder().categorical(categorical.to_vec());
    test.score(&builder.fit(train.points(), &train.labels).unwrap())
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn a_messy_table_does_nearly_as_well_as_the_clean_one(mess in 0..5, seed: u64) {
        let [clean, mut test] = [seed, !seed].map(|seed| Labelled::draw((600, 3, 2), seed, two_apart));
        let (expected, mut train) = (test.score(&clean.fit()), clean.clone());
        let mut builder = Classifier::builder();
        match mess {
            0 => (train.values, train.labels) = (clean.values.repeat(2), clean.labels.repeat(2)),
            1 => train.values.iter_mut().step_by(3 * 11).for_each(|x| *x = -9999.0),
            2 => train.values.iter_mut().step_by(11).for_each(|x| *x = GAP),
            _ => {
                let noise = |z: f64| if mess == 3 { category(z, 9.0) } else { category(z, 1e4) };
                for table in [&mut train, &mut test] {
                    let rows = table.values.chunks(3).map(|row| [row, &[noise(row[2])]].concat());
                    table.values = rows.flatten().collect();
                }
                builder = builder.categorical((mess == 3).then_some(3));
            }
        }
        let found = test.score(&builder.fit(train.points(), &train.labels).unwrap());
        prop_assert!(found.0 > expected.0 - 0.04 && found.1 < expected.1 + 0.05, "{found:?} for {expected:?}");
    }
}

#[test]
fn a_frequent_code_does_not_hide_the_classes() {
    let far_apart = |class, row: &mut [f64]| row[0] += 8.0 * class as f64;
    let [mut train, test] = [1, 2].map(|seed| Labelled::draw((2000, 2, 2), seed, far_apart));
    train.values.iter_mut().step_by(2 * 9).for_each(|x| *x = -9999.0);
    let classifier = train.fit();
    assert!(test.score(&classifier).0 > 0.998);
    assert_eq!(
        probabilities(&classifier, &[-9999.0, 0.0]),
        probabilities(&classifier, &[GAP, 0.0])
    );
}

#[test]
fn lognormal_columns_do_as_well_as_their_logarithms() {
    let lognormal = |class, row: &mut [f64]| {
        row[0] = row[0].abs() * [-1.0, 1.0][class];
        row.iter_mut().for_each(|x| *x = (3.0 * *x).exp());
    };
    assert!(score(2000, 6, &[], lognormal).0 > 0.97);
}

#[test]
fn a_useless_categorical_column_changes_nothing() {
    let train = Labelled::draw((500, 3, 2), 3, |class, row| {
        two_apart(class, row);
        (row[1], row[2]) = (category(row[1], 5.0), category(row[2], 400.0));
    });
    let classifier =
        Classifier::builder().categorical([1, 2]).fit(train.points(), &train.labels).unwrap();
    let alone =
        Classifier::fit(&Vec::from_iter(train.values.iter().step_by(3).copied()), &train.labels)
            .unwrap();
    assert_eq!(probabilities(&classifier, &[0.4, 2.0, 7.0]), probabilities(&alone, &[0.4]));
}

#[test]
fn a_category_that_reverses_a_number_s_effect_is_found() {
    for count in [2.0, 30.0] {
        let reversed = |class: usize, row: &mut [f64]| {
            row[1] = category(row[1], count);
            row[0] += [2.0, -2.0][(class + row[1] as usize) % 2];
        };
        assert!(score(1500, 2, &[1], reversed).0 > 0.95);
    }
}

#[test]
fn hundreds_of_categories_are_used_without_leaking_the_label() {
    let by_parity = |class: usize, row: &mut [f64]| {
        row[1] = 2.0 * category(row[1], 100.0) + f64::from((class == 1) != (row[0] > 1.28));
        row[0] = category(row[0], 1e4);
    };
    // A tenth of the rows have the other parity, so the least log loss is 0.325.
    let (accuracy, loss) = score(3000, 2, &[1], by_parity);
    assert!(accuracy > 0.87 && loss < 0.38, "{accuracy} {loss}");
}

#[test]
fn a_gap_or_a_new_category_leaves_the_other_columns_to_decide() {
    let train = Labelled::draw((2000, 2, 2), 4, |class, row| {
        two_apart(class, row);
        row[1] = f64::from(row[1] + class as f64 > 0.5);
    });
    for bandwidth in [Bandwidth::default(), 0.3.into(), Rule::Scott.into()] {
        let builder = Classifier::builder().categorical([1]).bandwidth(bandwidth);
        let classifier = builder.fit(train.points(), &train.labels).unwrap();
        let at = |point: [f64; 2]| probabilities(&classifier, &point);
        assert_close(&at([1.0, GAP]), &[0.5, 0.5], 0.15);
        assert_close(&at([GAP, 1.0]), &[0.31, 0.69], 0.15);
        assert_close(&at([GAP, GAP]), &[0.5, 0.5], 1e-9);
        assert_eq!(at([0.3, 7.0]), at([0.3, GAP]));
    }
}

#[test]
fn a_gap_that_tells_the_class_is_used() {
    let telling =
        |class, row: &mut [f64]| row[1] = if class == 1 && row[1] > -1.28 { GAP } else { row[1] };
    assert!(score(600, 2, &[], telling).0 > 0.92);
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_classifier_keeps_its_coding_and_its_maps() {
    let train = Labelled::draw((400, 4, 2), 5, |class, row| {
        two_apart(class, row);
        (row[0], row[1]) = ((2.0 * row[0]).exp(), category(row[1], 20.0) + 10.0 * class as f64);
        row[2] = if row[2] > 1.5 {
            -999.0
        } else if row[3] > 1.0 {
            GAP
        } else {
            row[2]
        };
    });
    let classifier =
        Classifier::builder().categorical([1]).fit(train.points(), &train.labels).unwrap();
    assert!(classifier.choice().to_string().contains("mapped"));
    let loaded: Classifier<usize> =
        serde_json::from_str(&serde_json::to_string(&classifier).unwrap()).unwrap();
    assert_eq!(loaded.posteriors(train.points()), classifier.posteriors(train.points()));
    assert_eq!(loaded.choice(), classifier.choice());
}

/// Such as a box on a form, which holds 1 if it was ticked and is otherwise empty.
#[test]
fn a_column_of_one_value_and_gaps_tells_the_classes_apart() {
    let labels = Vec::from_iter((0..100).map(|row| row % 2 == 0));
    let row = |at: usize| [(at / 2) as f64, if labels[at] { 1.0 } else { f64::NAN }];
    let classifier = Classifier::fit(&Vec::from_iter((0..100).map(row)), &labels).unwrap();
    let queries = [[20.0, 1.0], [20.0, f64::NAN], [20.0, 0.0]];
    assert_eq!(classifier.predict(&queries).unwrap(), [true, false, false]);
    assert!(classifier.densities()[0].log_marginal(9, &[0.0]).is_err());
}

#[test]
fn so_does_a_single_category_and_gaps() {
    let labels = Vec::from_iter((0..100).map(|row| row % 2 == 0));
    let row = |at: usize| [(at / 2) as f64, if labels[at] { 7.0 } else { GAP }];
    let builder = Classifier::builder().categorical([1]);
    let classifier = builder.fit(&Vec::from_iter((0..100).map(row)), &labels).unwrap();
    let queries = [[20.0, 7.0], [20.0, GAP], [20.0, 8.0]];
    assert_eq!(classifier.predict(&queries).unwrap(), [true, false, false]);
}
