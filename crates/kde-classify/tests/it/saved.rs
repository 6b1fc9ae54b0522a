//! Saving and loading.

use kde_classify::Classifier;
use serde_json::{Value, json};

fn classifier() -> Classifier<char> {
    let sample = [[0.0, 1.0, 4.0], [1.0, 1.0, 4.0], [2.5, 2.0, 4.0], [3.0, 3.0, 4.0]];
    let priors = [('a', 1.0), ('b', 0.0), ('c', 2.0)];
    let builder = Classifier::builder().priors(priors).weights([1.0, 2.0, 3.0, 4.0]);
    builder.fit(&sample, ['a', 'a', 'b', 'c']).unwrap()
}

#[test]
fn a_loaded_classifier_gives_the_same_bits() {
    let saved = classifier();
    let loaded: Classifier<char> =
        serde_json::from_str(&serde_json::to_string(&saved).unwrap()).unwrap();
    let queries = [[1.7, 2.0, 4.0], [-40.0, 0.0, 0.0]];
    assert_eq!(loaded.posteriors(&queries), saved.posteriors(&queries));
    assert_eq!(loaded.classes(), saved.classes());
    assert_eq!((loaded.rule(), loaded.repairs()), (saved.rule(), saved.repairs()));
}

#[test]
fn an_edited_record_is_refused() {
    let narrow = serde_json::to_value(kde_classify::Kde::fit(&[0.0, 1.0]).unwrap()).unwrap();
    for (path, value, cause) in [
        ("classes", json!([]), "no classes"),
        ("classes/1/label", json!("a"), "increasing order"),
        ("classes/0/log_prior", Value::Null, "sum to 1"),
        ("classes/2/density", narrow, "differ in their columns"),
        ("rule", json!("0.5"), "rule"),
        ("repairs/0", json!({"constant_column": 3}), "repair"),
    ] {
        let mut record = serde_json::to_value(classifier()).unwrap();
        *record.pointer_mut(&format!("/classifier~11/{path}")).unwrap() = value;
        let error = serde_json::from_value::<Classifier<char>>(record).unwrap_err().to_string();
        assert!(error.contains(cause), "{path}: {error}");
    }
}
