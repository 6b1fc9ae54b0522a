//! The naive form, supports and adaptive bandwidths.
//!
//! Limits on scores are over 3 standard errors from the expected score, so with other seeds each
//! would give a false alarm about once in 500 runs.

use kde_classify::kde_core::Error as Density;
use kde_classify::nalgebra::Matrix2;
use kde_classify::{Adaptive, Classifier, Error, Kde, Kernel, Points, Support};

use crate::{Labelled, assert_close, probabilities, two_apart};

const SAMPLE: [[f64; 2]; 5] = [[0.1, 3.0], [0.9, 1.0], [0.4, 2.5], [2.0, 0.5], [1.5, 0.0]];
const LABELS: [u8; 5] = [0, 0, 0, 1, 1];

#[test]
fn the_naive_form_is_the_product_of_the_marginals() {
    for kernel in Kernel::BUILT_IN {
        let builder = Classifier::builder().kernel(kernel.clone()).bandwidth([1.0, 2.0]);
        let classifier = builder.support(1, 0.0..).naive(true).fit(&SAMPLE, LABELS).unwrap();
        let marginal = Kde::builder().kernel(kernel);
        let first = marginal.clone().bandwidth(1.0).fit(&[0.1, 0.9, 0.4]).unwrap();
        let second = marginal.bandwidth(2.0).support(0, 0.0..).fit(&[3.0, 1.0, 2.5]).unwrap();
        let expected = first.density_at(&[0.7]).unwrap() * second.density_at(&[0.2]).unwrap();
        assert_close(&classifier.densities()[0].density(&[[0.7, 0.2]]).unwrap(), &[expected], 3e-6);
        assert_eq!(classifier.bandwidth(), Some(vec![1.0, 2.0]));
    }
    let matrix = Classifier::builder().naive(true).bandwidth(Matrix2::identity());
    assert_eq!(matrix.fit(&SAMPLE, LABELS).unwrap_err(), Error::NaiveWithMatrix);
}

#[test]
fn the_naive_form_is_validated_so_repeated_columns_do_not_make_it_overconfident() {
    // Counting the one column six times would give a log loss of about 1.1.
    let law = |class: usize, row: &mut [f64]| {
        two_apart(class, row);
        row.fill(row[0]);
    };
    let sample = Labelled::draw((300, 6, 2), 1, law);
    let classifier =
        Classifier::builder().naive(true).fit(sample.points(), &sample.labels).unwrap();
    let (accuracy, loss) = Labelled::draw((2000, 6, 2), 2, law).score(&classifier);
    assert!(accuracy > 0.8 && loss < 0.42, "{accuracy}, {loss}");
    let [component] = classifier.densities()[0].components() else { panic!("a mixture") };
    assert_eq!(component.estimates().len(), 6);
}

#[test]
fn supports_and_factors_reach_each_class() {
    let (period, factors) = (Support::Periodic { start: 0.0, end: 4.0 }, [1.0, 2.0, 0.5, 1.5, 0.7]);
    for (all, own) in [
        (Adaptive::from(factors), Adaptive::from(&factors[..3])),
        (Adaptive::Abramson, Adaptive::Abramson),
    ] {
        let builder = Classifier::builder().bandwidth(0.5).support(0, 0.0..).support(1, period);
        let classifier = builder.adaptive(all).fit(&SAMPLE, LABELS).unwrap();
        let alone = Kde::builder().bandwidth(0.5).support(0, 0.0..).support(1, period);
        let alone = alone.adaptive(own).fit(&SAMPLE[..3]).unwrap();
        let queries = [[0.0, 3.9], [1.0, -7.0], [-0.1, 1.0]];
        assert_eq!(
            classifier.densities()[0].density(&queries).unwrap(),
            alone.density(&queries).unwrap()
        );
        assert_eq!(classifier.posteriors(&queries).unwrap().unreached(), [2]);
    }
}

#[test]
fn the_search_goes_round_a_period() {
    // Class 0 lies about midnight. Only its rows from before midnight are given.
    let law = |class: usize, row: &mut [f64]| {
        row[0] = [24.0 - row[0].abs(), 6.0 + 2.0 * row[0]][class];
        row[1] = row[1].abs();
    };
    let (sample, day) =
        (Labelled::draw((200, 2, 2), 1, law), Support::Periodic { start: 0.0, end: 24.0 });
    for is_naive in [false, true] {
        let builder = Classifier::builder().naive(is_naive).support(0, day).support(1, 0.0..);
        let classifier = builder.fit(sample.points(), &sample.labels).unwrap();
        assert_eq!(classifier.predict(&[[0.2, 1.0], [5.0, 1.0], [29.0, 1.0]]).unwrap(), [0, 1, 1]);
    }
}

#[test]
fn the_search_keeps_many_bounded_columns_within_the_limit_on_images() {
    let law = |class: usize, row: &mut [f64]| {
        two_apart(class, row);
        row.iter_mut().for_each(|x| *x = (*x / 3.0).tanh());
    };
    for (columns, is_naive) in [(6, false), (20, true)] {
        let sample = Labelled::draw((200, columns, 2), 1, law);
        let bounded =
            (0..columns).fold(Classifier::builder(), |builder, at| builder.support(at, -1.0..=1.0));
        let classifier = bounded.naive(is_naive).fit(sample.points(), &sample.labels).unwrap();
        assert!(Labelled::draw((300, columns, 2), 2, law).score(&classifier).0 > 0.7);
    }
}

#[test]
fn the_search_validates_adaptive_bandwidths() {
    let (sample, fresh) =
        (Labelled::draw((400, 3, 2), 1, two_apart), Labelled::draw((2000, 3, 2), 2, two_apart));
    for is_naive in [false, true] {
        let builder = Classifier::builder().naive(is_naive).adaptive(Adaptive::Abramson);
        let classifier = builder.fit(sample.points(), &sample.labels).unwrap();
        let (accuracy, loss) = fresh.score(&classifier);
        assert!(accuracy > 0.79 && loss < 0.45, "{accuracy}, {loss}");
        assert!(classifier.densities()[1].components()[0].estimates()[0].factors().is_some());
    }
}

#[test]
fn priors_change_only_the_odds() {
    let sample = Labelled::draw((100, 2, 2), 1, two_apart);
    let skewed =
        Classifier::builder().priors([(0, 1.0), (1, 9.0)]).fit(sample.points(), &sample.labels);
    let [plain, skewed] =
        [sample.fit(), skewed.unwrap()].map(|model| probabilities(&model, &[0.3, 0.0]));
    assert_close(&[skewed[1] / skewed[0]], &[9.0 * plain[1] / plain[0]], 1e-12);
}

#[test]
fn faults_have_the_caller_s_rows_and_columns() {
    let error = |builder: kde_classify::ClassifierBuilder<u8>| {
        builder.fit(Points::from(&SAMPLE), LABELS).unwrap_err()
    };
    let (builder, support) = (Classifier::builder, Support::from(0.2..));
    assert_eq!(
        error(builder().support(1, support)),
        Density::OutsideSupport { row: 4, column: 1, value: 0.0, support }.into()
    );
    assert_eq!(
        error(builder().support(2, support)),
        Density::NoSuchColumn { column: 2, columns: 2 }.into()
    );
    assert_eq!(
        error(builder().naive(true).kernel(Kernel::Cauchy).support(1, 0.0..=9.0)),
        Density::SupportWithHeavyTails { column: 1, kernel: "cauchy".into() }.into()
    );
    assert_eq!(
        error(builder().adaptive([1.0, 1.0, 1.0, 1.0, 0.0])),
        Density::InvalidFactor { row: 4, value: 0.0 }.into()
    );
    assert_eq!(
        error(builder().naive(true).bandwidth([1.0, -1.0])),
        Density::InvalidBandwidth { column: 1, value: -1.0 }.into()
    );
}
