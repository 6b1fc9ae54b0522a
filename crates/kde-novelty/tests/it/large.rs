//! A sample so large that only some of its rows are the reference.

use kde_novelty::NoveltyDetector;
use rand::SeedableRng;
use rand_pcg::Pcg64;

use crate::normal;

#[test]
fn a_drawn_reference_keeps_the_rate_and_the_flags() {
    let rng = &mut Pcg64::seed_from_u64(1);
    let (sample, fresh) = (normal(101_000, 4, rng), normal(20_000, 4, rng));
    let detector = NoveltyDetector::builder().bandwidth(0.12).fit(&sample).unwrap();
    let least_p = |of: &NoveltyDetector| of.score(&[[50.0; 4]]).unwrap().p_values()[0];
    assert_eq!(least_p(&detector), 1.0 / 32_769.0);

    // The rate has a standard error of 0.002.
    let flags = detector.is_novel(&fresh).unwrap();
    let rate = flags.iter().filter(|&&flag| flag).count() as f64 / 20_000.0;
    assert!((rate - 0.05).abs() < 0.007, "{rate}");

    let all = detector.score_training_rows().unwrap();
    assert_eq!(all.flags().iter().filter(|&&flag| flag).count(), 5050);
    assert!(detector.flag_training_rows().unwrap() == all.flags());

    assert_eq!(least_p(&detector.with_alpha(0.01).unwrap()), 1.0 / 32_769.0);
    assert_eq!(least_p(&detector.with_alpha(1e-5).unwrap()), 1.0 / 101_001.0);

    #[cfg(feature = "serde")]
    {
        let loaded: NoveltyDetector =
            serde_json::from_slice(&serde_json::to_vec(&detector).unwrap()).unwrap();
        assert!(loaded.score(&fresh).unwrap() == detector.score(&fresh).unwrap());
    }
}
