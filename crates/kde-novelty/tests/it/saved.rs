//! Saving and loading.

use kde_novelty::{Kernel, NoveltyDetector, NoveltyDetectorBuilder};
use serde_json::json;

use crate::ramp;

/// The last row is out of every other's reach, so its score is minus infinity.
fn fit(builder: NoveltyDetectorBuilder) -> NoveltyDetector {
    builder.kernel(Kernel::Biweight).fit(&[ramp(50), vec![500.0]].concat()).unwrap()
}

#[test]
fn a_loaded_detector_gives_the_same_bits() {
    for saved in [NoveltyDetector::builder(), NoveltyDetector::builder().threshold(0.01)].map(fit) {
        let text = serde_json::to_string(&saved).unwrap();
        let loaded: NoveltyDetector = serde_json::from_str(&text).unwrap();
        assert_eq!((loaded.alpha(), loaded.threshold()), (saved.alpha(), saved.threshold()));
        assert_eq!(loaded.score(&[-1.0, 20.0, 99.0]), saved.score(&[-1.0, 20.0, 99.0]));
        assert_eq!(loaded.score_training_rows(), saved.score_training_rows());
    }
}

#[test]
fn an_edited_record_is_refused() {
    let record = serde_json::to_value(fit(NoveltyDetector::builder())).unwrap();
    for (path, value, cause) in [
        ("", json!({"threshold": -1.0}), "threshold is -1.0"),
        ("/calibrated/alpha", json!(1.5), "alpha is 1.5"),
        ("/calibrated/alpha", json!(0.001), "999 rows"),
        ("/calibrated/scores", json!([-3.0]), "one score for each row"),
        ("/calibrated/scores/0", json!(9.0), "not a log density"),
    ] {
        let mut edited = record.clone();
        *edited.pointer_mut(&format!("/novelty~11/cut{path}")).unwrap() = value;
        let refusal = serde_json::from_value::<NoveltyDetector>(edited).unwrap_err();
        assert!(refusal.to_string().contains(cause), "{path}: {refusal}");
    }
}
