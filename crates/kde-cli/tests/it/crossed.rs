//! Each library task on tables that combine kinds of columns, gaps and weights. The test stands
//! here because no other crate sees all four tasks.

use kde_classify::Classifier;
use kde_cluster::Clustering;
use kde_core::{Points, Settings, Sphere, Support, seeded_rng};
use kde_density::Density;
use kde_novelty::NoveltyDetector;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Serialize, de::DeserializeOwned};

use crate::generated::config;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Rounded,
    Skewed,
    Bounded,
    Periodic,
    Place,
    Category,
}

impl Kind {
    const ALL: [Self; 6] =
        [Self::Rounded, Self::Skewed, Self::Bounded, Self::Periodic, Self::Place, Self::Category];

    /// Each of its columns' supports, and what makes a value there from a normal number.
    fn columns(self) -> Vec<(Option<Support>, Make)> {
        match self {
            Self::Rounded => vec![(None, |z| (3.0 * z).round())],
            Self::Skewed => vec![(None, f64::exp)],
            Self::Bounded => vec![(Some((0.0..=1.0).into()), |z| z.tanh().abs())],
            Self::Periodic => {
                vec![(Some(Support::Periodic { start: 0.0, end: 24.0 }), |z| z.rem_euclid(24.0))]
            }
            Self::Place => vec![
                (Some(Support::Longitude(Sphere::Earth)), |z| z.rem_euclid(360.0) - 180.0),
                (Some(Support::Latitude(Sphere::Earth)), |z| 70.0 + z),
            ],
            Self::Category => vec![(None, |z| z.round().clamp(0.0, 2.0))],
        }
    }
}

type Make = fn(f64) -> f64;

fn reloaded<T: Serialize + DeserializeOwned>(model: &T) -> T {
    rmp_serde::from_slice(&rmp_serde::to_vec_named(model).unwrap()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..config() })]

    #[test]
    fn every_task_answers_and_survives_saving(
        kinds in subsequence(Kind::ALL.to_vec(), 1..=4),
        rows in select(vec![10, 120]),
        [has_gaps, has_weights, is_chain] in any::<[bool; 3]>(),
        seed in any::<u64>(),
    ) {
        let (mut settings, mut makers, mut rng) = (Settings::default(), Vec::new(), seeded_rng(seed));
        for &kind in &kinds {
            settings.categorical.extend(matches!(kind, Kind::Category).then_some(makers.len()));
            for (support, make) in kind.columns() {
                settings.supports.extend(support.map(|support| (makers.len(), support)));
                makers.push(make);
            }
        }
        let (labels, mut values) = (Vec::from_iter((0..rows).map(|row| row % 2)), Vec::new());
        for (&label, make) in labels.iter().flat_map(|label| makers.iter().map(move |make| (label, make))) {
            let value = make(f64::from(2 * label) + rng.sample::<f64, _>(StandardNormal));
            values.push(if has_gaps && rng.random_bool(0.05) { f64::NAN } else { value });
        }
        settings.weights = has_weights.then(|| Vec::from_iter((0..rows).map(|_| rng.random_range(0.2..2.0))).into());
        let table = Points::from_row_major(&values, makers.len()).unwrap();
        let queries = Points::from_row_major(&values[..10 * makers.len()], makers.len()).unwrap();

        let is_chain = is_chain && !kinds.iter().any(|kind| matches!(kind, Kind::Place));
        let density = Density::builder().settings(settings.clone()).chain(is_chain).fit(table)?;
        let logs = density.log_density(queries)?;
        prop_assert!(logs.iter().all(|log| log.is_finite()));
        prop_assert_eq!(reloaded(&density).log_density(queries)?, logs);

        let classifier = Classifier::builder().settings(settings.clone()).fit(table, &labels)?;
        let probabilities = classifier.probabilities(queries)?;
        prop_assert!(probabilities.row_iter().all(|row| (row.sum() - 1.0).abs() < 1e-12));
        prop_assert_eq!(reloaded(&classifier).probabilities(queries)?, probabilities);

        let clustering = Clustering::builder().settings(settings.clone()).fit(table)?;
        prop_assert_eq!(reloaded(&clustering).predict(queries)?, clustering.predict(queries)?);

        let detector = NoveltyDetector::builder().settings(settings).alpha(0.4).fit(table)?;
        let [before, after] = [&detector, &reloaded(&detector)].map(|it| it.score(queries).unwrap());
        prop_assert!(before.p_values().iter().all(|p| (0.0..=1.0).contains(p)));
        prop_assert_eq!(before.p_values(), after.p_values());
    }
}
