//! The layering rule: a crate depends only on crates in lower layers, and a library leaves files,
//! plots, progress bars and the command line to the applications.

use anyhow::{Result, ensure};

use crate::workspace::Package;

/// From the bottom up.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Layer {
    /// Below everything, so that it starts without building the libraries.
    Tooling,
    Kernels,
    Engine,
    Core,
    Task,
    Application,
}

/// Crates for files, plots, progress bars and the command line, with their `-` and `_` families.
const APPLICATION_ONLY: &[&str] = &[
    "anyhow",
    "arrow",
    "bincode",
    "clap",
    "console",
    "csv",
    "encoding_rs",
    "geojson",
    "image",
    "indicatif",
    "kuva",
    "memmap2",
    "parquet",
    "plotters",
    "polars",
    "rmp",
    "serde_json",
    "tempfile",
    "tiff",
];

fn layer(name: &str) -> Option<Layer> {
    match name {
        "xtask" => Some(Layer::Tooling),
        "kde-kernels" => Some(Layer::Kernels),
        "kde-engine" => Some(Layer::Engine),
        "kde-core" => Some(Layer::Core),
        "kde-density" | "kde-classify" | "kde-cluster" | "kde-novelty" => Some(Layer::Task),
        "kde-cli" | "kde-python" | "kde-benches" => Some(Layer::Application),
        _ => None,
    }
}

pub(super) fn is_library(name: &str) -> bool {
    matches!(layer(name), Some(Layer::Kernels | Layer::Engine | Layer::Core | Layer::Task))
}

fn is_application_only(name: &str) -> bool {
    let mut rests = APPLICATION_ONLY.iter().filter_map(|family| name.strip_prefix(family));
    rests.any(|rest| rest.is_empty() || rest.starts_with(['-', '_']))
}

pub(super) fn check(packages: &[Package]) -> Result<()> {
    let faults: Vec<String> = packages.iter().flat_map(faults).collect();
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    println!("{} crates keep to their layers", packages.len());
    Ok(())
}

fn faults(package: &Package) -> Vec<String> {
    let name = &package.name;
    let Some(own) = layer(name) else {
        return vec![format!("{name} has no layer: give it one in {}", file!())];
    };
    let mut faults = Vec::new();
    for dependency in &package.dependencies {
        let used = &dependency.name;
        let ships = dependency.kind.as_deref() != Some("dev");
        if layer(used).is_some_and(|other| other >= own) {
            faults.push(format!("{name} depends on {used}, which is not in a lower layer"));
        } else if ships && is_library(name) && is_application_only(used) {
            faults.push(format!("the library {name} depends on {used}, which is for applications"));
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::Dependency;

    fn edge(from: &str, to: &str, kind: Option<&str>) -> Result<()> {
        let dependencies = vec![Dependency { name: to.into(), kind: kind.map(Into::into) }];
        check(&[Package { name: from.into(), dependencies, features: Default::default() }])
    }

    #[test]
    fn edges_to_lower_layers_are_allowed() {
        for (from, to) in [("kde-core", "kde-kernels"), ("kde-cli", "kde-core"), ("kde-cli", "csv")]
        {
            edge(from, to, None).unwrap();
        }
    }

    #[test]
    fn upward_and_sideways_edges_are_rejected_even_for_tests() {
        let edges =
            [("kde-kernels", "kde-core"), ("kde-cluster", "kde-novelty"), ("xtask", "kde-kernels")];
        for (from, to) in edges {
            for kind in [None, Some("dev"), Some("build")] {
                let error = edge(from, to, kind).unwrap_err().to_string();
                assert!(error.contains(&format!("{from} depends on {to}")), "{error}");
            }
        }
    }

    #[test]
    fn a_library_uses_application_crates_only_in_its_tests() {
        for used in ["csv", "plotters-svg", "indicatif", "clap_builder"] {
            assert!(edge("kde-novelty", used, None).is_err(), "{used}");
            edge("kde-novelty", used, Some("dev")).unwrap();
        }
    }

    #[test]
    fn a_new_crate_must_be_given_a_layer() {
        let error = edge("kde-new", "kde-core", None).unwrap_err().to_string();
        assert!(error.contains("kde-new has no layer"), "{error}");
    }
}
