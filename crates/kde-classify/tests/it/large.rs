//! Many rows, and many classes.

use kde_classify::{Choice, Classifier, Kernel, Rule};
use proptest::prelude::*;

use crate::{Labelled, seeded};

/// One class lies on a parabola, so that no single kernel can stand for it.
fn bent(class: usize, row: &mut [f64]) {
    row[0] += class as f64 * row[1] * row[1];
}

fn most_centres(classifier: &Classifier<usize>) -> usize {
    let components = classifier.densities().iter().flat_map(|class| class.components());
    components.map(|part| part.estimates()[0].points().len()).max().unwrap()
}

#[test]
fn merged_rows_classify_as_well_and_the_model_says_so() {
    let (training, fresh) =
        (Labelled::draw((160_000, 4, 2), 1, bent), Labelled::draw((8000, 4, 2), 2, bent));
    let classifier = training.fit();
    let Choice::Validated(validation) = classifier.choice() else { panic!() };
    let stated = validation.recipes.iter().filter_map(|recipe| recipe.centres).max();
    assert_eq!(stated, Some(most_centres(&classifier)));
    assert!(classifier.choice().to_string().contains("merged"));
    assert_eq!(classifier.training_rows(0).len(), 80_000);

    let smaller = Labelled::draw((40_000, 4, 2), 1, bent).fit();
    assert_eq!(most_centres(&smaller), 20_000);
    assert!(fresh.score(&classifier).1 < fresh.score(&smaller).1 + 0.003);

    let given =
        Classifier::builder().bandwidth(0.3).fit(training.points(), &training.labels).unwrap();
    assert_eq!(most_centres(&given), 80_000);

    #[cfg(feature = "serde")]
    {
        let loaded: Classifier<usize> =
            serde_json::from_slice(&serde_json::to_vec(&classifier).unwrap()).unwrap();
        assert_eq!(
            (loaded.choice(), fresh.score(&loaded)),
            (classifier.choice(), fresh.score(&classifier))
        );
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn skipping_far_classes_changes_no_decision(
        (seed, columns, classes) in (any::<u32>(), 1..6usize, 2..90usize),
        kernel in prop::sample::select(Kernel::BUILT_IN.to_vec()),
        (is_searched, spacing) in (prop::bool::weighted(0.3), 0.0..6.0f64),
    ) {
        let spread = |class: usize, row: &mut [f64]| {
            row[0] = (0.3 * (row[0] + spacing * (class % 7) as f64)).exp();
            row[columns - 1] += spacing * (class / 7) as f64;
        };
        let training = Labelled::draw((8 * classes, columns, classes), seed.into(), spread);
        let rule = if is_searched { Rule::Auto } else { Rule::Silverman };
        let builder = Classifier::builder().kernel(kernel).bandwidth(rule);
        let classifier = builder.fit(training.points(), &training.labels)?;

        let mut fresh = Labelled::draw((200, columns, classes), u64::from(seed) + 1, spread);
        (fresh.values[0], fresh.values[columns]) = (f64::NAN, 1e9);
        let posteriors = classifier.posteriors(fresh.points())?;
        let decisions = Vec::from_iter((0..200).map(|point| posteriors.decision(point)));
        prop_assert_eq!(classifier.predict(fresh.points())?, decisions);
    }
}
