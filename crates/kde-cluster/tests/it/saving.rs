//! Saved models come back the same, and damaged ones are refused.

use kde_cluster::kde_core::Repair;
use kde_cluster::{Adaptive, Clustering, Cut, Kde, Kernel, Profile, Support};
use serde_json::{Value, from_value, json, to_value};

use crate::support::{Draw, unit_bandwidth};

fn sample() -> Vec<[f64; 2]> {
    let mut draw = Draw::seeded(1);
    [draw.blob(60, [0.0; 2], 1.0), draw.blob(40, [9.0, 3.0], 1.0)].concat()
}

/// The record that holds no tree.
fn first_version(model: &Clustering) -> Value {
    let Value::Object(mut fields) = json!(model)["clustering/3"].take() else { panic!() };
    fields.retain(|name, _| ["density", "cut", "found"].contains(&name.as_str()));
    json!({ "clustering/1": fields })
}

fn saved_with(pointer: &str, value: Value) -> serde_json::Result<Clustering> {
    let mut record = first_version(&Clustering::fit(&sample()).unwrap());
    *record.pointer_mut(&format!("/clustering~11{pointer}")).unwrap() = value;
    from_value(record)
}

#[test]
fn every_cut_survives_a_round_trip() {
    let builder = || Clustering::builder().weights([[1.0, 2.0]; 50].as_flattened());
    for builder in [builder(), builder().level(0.01), builder().mass(0.5), builder().clusters(1)] {
        let model = builder.fit(&sample()).unwrap();
        let loaded: Clustering = serde_json::from_str(&json!(model).to_string()).unwrap();
        assert_eq!((loaded.labels(), loaded.level()), (model.labels(), model.level()));
        assert_eq!(loaded.contours(), model.contours());
        assert_eq!(loaded.kde().bandwidth(), model.kde().bandwidth());
    }
}

#[test]
fn a_loaded_tree_places_new_points_and_is_cut_again_as_the_fitted_one() {
    fn check<const D: usize>(count: usize, kernel: Kernel) {
        let mut draw = Draw::seeded(2);
        let rows = [draw.blob(count, [0.0; D], 1.0), draw.blob(count / 2, [4.0; D], 1.0)].concat();
        let (points, builder) = (draw.blob(300, [2.0; D], 3.0), unit_bandwidth().kernel(kernel));
        for builder in [builder.clone(), builder.mass(0.6)] {
            let model = builder.fit(&rows).unwrap();
            let loaded: Clustering = from_value(json!(model)).unwrap();
            assert_eq!(json!(loaded), json!(model));
            assert_eq!(loaded.predict(&points), model.predict(&points));
            assert_eq!((loaded.tree(), loaded.contours()), (model.tree(), model.contours()));
            for cut in [Cut::Clusters(1), Cut::Level(1.5 * model.level())] {
                let labels = |model: &Clustering| model.with_cut(cut).unwrap().labels().to_vec();
                assert_eq!(labels(&loaded), labels(&model));
            }
        }
    }
    check::<1>(60, Kernel::Uniform);
    check::<2>(60, Kernel::Epanechnikov);
    check::<3>(60, Kernel::Gaussian);
    check::<4>(60, Kernel::Gaussian);
    check::<4>(5600, Kernel::Gaussian);
}

#[test]
fn the_record_decides_the_labels() {
    let model = Clustering::fit(&sample()).unwrap();
    let mut record = json!(model);
    record["clustering/3"]["clusters"]["peaks"].as_array_mut().unwrap().reverse();
    record["clustering/3"]["clusters"]["labels"][0] = Value::Null;
    let loaded: Clustering = from_value(record).unwrap();
    assert_eq!((model.labels()[0], loaded.labels()[0]), (Some(0), None));
    assert_eq!(loaded.predict(&[[0.0, 0.0], [9.0, 3.0]]).unwrap(), [Some(1), Some(0)]);
}

#[test]
fn a_damaged_tree_is_refused() {
    let damages = [
        ("/clusters/peaks/0", json!(9999), "clusters do not match"),
        ("/clusters/peaks", json!([0, 0]), "clusters do not match"),
        ("/clusters/labels/0", json!(2), "clusters do not match"),
        ("/clusters/labels", json!([0]), "clusters do not match"),
        ("/tree/basins/0", json!(9999), "disagree"),
        ("/tree/row_basins", json!([]), "disagree"),
        ("/tree/peaks/0/0", json!(1u64 << 40), "disagree"),
        ("/tree/peaks/0/2", json!([0, -99.0]), "disagree"),
        ("/tree/saddles", json!([[0.0, [0, 9999]]]), "disagree"),
        ("/tree/vertices", json!({"graph": [0, 1]}), "one row for each vertex"),
        ("/tree/vertices/grid/step", json!(-1.0), "not possible"),
        ("/tree/vertices/grid/heights", json!([]), "not possible"),
        ("/tree/vertices/grid/blocks", json!([[0, 0, 0]]), "blocks do not match"),
        ("/tree/vertices/grid/blocks/0/0", json!(i64::MIN), "blocks do not match"),
    ];
    let sound = json!(Clustering::fit(&sample()).unwrap());
    for (pointer, value, words) in damages {
        let mut record = sound.clone();
        *record.pointer_mut(&format!("/clustering~13{pointer}")).unwrap() = value;
        let message = from_value::<Clustering>(record).unwrap_err().to_string();
        assert!(message.contains(words), "{pointer}: {message}");
    }
}

/// The pointers to a record's numbers. Of a long list, it takes the first and the last.
fn numbers(value: &Value, at: String) -> Vec<String> {
    let inside = |key: String, value| numbers(value, format!("{at}/{key}"));
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, of)| inside(key.clone(), of)).collect()
        }
        Value::Array(items) => (0..items.len())
            .filter(|&i| items.len() <= 3 || i == 0 || i + 1 == items.len())
            .flat_map(|i| inside(i.to_string(), &items[i]))
            .collect(),
        _ => vec![at],
    }
}

#[test]
fn no_damaged_number_causes_a_panic() {
    fn check<const D: usize>(support: Support) {
        let rows = [1.0, 1.3, 1.5, 4.6, 4.8, 5.2].map(|x| [x; D]);
        let sound = json!(unit_bandwidth().support(0, support).clusters(2).fit(&rows).unwrap());
        let part = |name| numbers(&sound["clustering/3"][name], format!("/clustering~13/{name}"));
        for pointer in [part("tree"), part("clusters")].concat() {
            for value in json!([null, 0, 1, 1u64 << 58, 1e-300, 1e300, -1e300]).as_array().unwrap()
            {
                let mut record = sound.clone();
                *record.pointer_mut(&pointer).unwrap() = value.clone();
                let Ok(model) = from_value::<Clustering>(record) else { continue };
                drop((model.tree(), model.predict(&rows), model.contours()));
                drop(model.with_cut(Cut::Auto));
            }
        }
    }
    check::<1>(Support::Periodic { start: 0.0, end: 9.0 });
    check::<2>(Support::Unbounded);
    check::<4>(Support::Unbounded);
}

#[test]
fn loading_chooses_no_bandwidth() {
    let loaded = saved_with("/density/kde~11/bandwidth/per_axis", json!([8.0, 9.0])).unwrap();
    assert_eq!(loaded.kde().bandwidth().per_axis(), [8.0, 9.0]);
    assert_eq!(loaded.cluster_count(), 1);
}

#[test]
fn loading_counts_no_clusters_and_finds_no_level() {
    let mut record = first_version(&Clustering::fit(&[0.0, 0.1, 0.2, 0.3, 9.0, 9.1, 9.2]).unwrap());
    for found in [1, 2] {
        record["clustering/1"]["found"] = json!(found);
        assert_eq!(from_value::<Clustering>(record.clone()).unwrap().cluster_count(), found);
    }
    let loaded = saved_with("/cut", json!({"mass": {"mass": 0.5, "log_level": -9.0}})).unwrap();
    assert_eq!(loaded.log_level(), -9.0);
}

#[test]
fn a_graph_with_a_period_factors_and_a_repair_survives() {
    let rows = Vec::from_iter(sample().iter().map(|&[x, y]| [x, y, x * y, 7.0]));
    let builder = Clustering::builder().support(0, Support::Periodic { start: 0.0, end: 20.0 });
    let model = builder.adaptive(Adaptive::Abramson).fit(&rows).unwrap();
    let loaded: Clustering = from_value(json!(model)).unwrap();
    assert_eq!((loaded.labels(), loaded.tree()), (model.labels(), model.tree()));
    assert_eq!(loaded.kde().bandwidth().repairs(), [Repair::ConstantColumn { column: 3 }]);
}

#[test]
fn a_damaged_record_is_refused() {
    let damages = [
        ("/cut", json!({"level": -1.0}), "level is -1.0"),
        ("/cut", json!({"mass": {"mass": 1.5, "log_level": -3.0}}), "mass is 1.5"),
        ("/cut", json!({"clusters": 0}), "clusters is 0"),
        ("/cut", json!({"clusters": 99}), "99 clusters"),
        ("/cut", json!("best"), "unknown variant"),
        ("/found", json!(0), "nonzero"),
        ("/density/kde~11/tolerance", json!(2.0), "tolerance"),
        ("", json!({"cut": "automatic"}), "missing field"),
    ];
    for (pointer, value, words) in damages {
        let message = saved_with(pointer, value).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    let later = from_value::<Clustering>(json!({"clustering/99": {}}));
    assert!(later.unwrap_err().to_string().contains("clustering/1"));
}

#[test]
fn a_custom_kernel_is_not_saved() {
    let model = unit_bandwidth().kernel(Profile::compact("cone", |r| 1.0 - r)).fit(&[0.0]).unwrap();
    assert!(to_value(model).is_err());
}

/// The thinned graph of so many rows stands on a subsample, which decides the labels in the valley.
#[test]
fn a_large_first_version_gets_the_labels_that_its_release_gave() {
    let mut state = 1u64;
    let mut uniform = || {
        state = state * 48_271 % 2_147_483_647;
        state % 1000
    };
    let mut row = |row: u64| {
        [0; 4].map(|_| {
            (uniform() + uniform() + uniform() + 900 * u64::from(row.is_multiple_of(3))) as f64
                / 500.0
        })
    };
    let density =
        Kde::builder().bandwidth(0.5).fit(&Vec::from_iter((0..9000).map(&mut row))).unwrap();
    let record = json!({"clustering/1": {"density": density, "cut": "automatic", "found": null}});
    let loaded: Clustering = from_value(record).unwrap();
    let second = (0..9000).filter(|&row| loaded.labels()[row] == Some(1));
    assert_eq!((second.clone().count(), second.sum::<usize>()), (2661, 11_932_023));
}
