//! A saved density gives the same answers, and a damaged one is refused.

use kde_density::Density;
use kde_density::kde_core::seeded_rng;
use serde_json::{Value, json};

use crate::columns::mixed;
use crate::{bent, rows};

#[test]
fn a_loaded_density_gives_the_same_bits() {
    let fits = [
        (Density::builder().categorical([0]), mixed(400, 0), 3),
        (Density::builder().support(0, 0.0..), bent(400, 0), 2),
        (Density::builder(), bent(5, 0), 2),
        (Density::builder().bandwidth(1.0), bent(50, 0), 2),
    ];
    for (builder, values, width) in fits {
        let density = builder.fit(rows(&values, width)).unwrap();
        let loaded: Density =
            serde_json::from_str(&serde_json::to_string(&density).unwrap()).unwrap();
        let answers = |it: &Density| {
            let drawn = it.sample(20, &mut seeded_rng(0));
            (
                it.log_density(rows(&values, width)),
                it.leave_one_out_log_density(),
                drawn,
                it.to_string(),
                it.is_textbook(),
            )
        };
        assert_eq!(answers(&loaded), answers(&density));
    }
}

#[test]
fn a_record_whose_parts_disagree_is_refused() {
    let saved = serde_json::to_value(Density::fit(rows(&bent(400, 0), 2)).unwrap()).unwrap();
    let narrower = serde_json::to_value(kde_density::Kde::fit(&[1.0, 2.0]).unwrap()).unwrap();
    let changes = [
        ("columns", json!([])),
        ("columns", Value::Null),
        ("members/0/terms", json!([])),
        ("members/0/terms/0/estimate", narrower),
        ("members/0/terms/0/centres", json!(vec![0; 999])),
    ];
    for (path, value) in changes {
        let mut damaged = saved.clone();
        *damaged.pointer_mut(&format!("/density~11/{path}")).unwrap() = value;
        assert!(serde_json::from_value::<Density>(damaged).is_err(), "{path}");
    }
}
