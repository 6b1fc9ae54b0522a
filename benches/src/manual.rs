//! Runs the Rust examples of the README and of `docs/` as doc tests. They are included here because
//! a published crate cannot include a file from outside its own folder.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    architecture: "docs/architecture.md",
    bandwidth: "docs/bandwidth.md",
    classification: "docs/classification.md",
    clustering: "docs/clustering.md",
    comparison: "docs/comparison.md",
    default_density: "docs/default-density.md",
    density: "docs/density.md",
    maps: "docs/maps.md",
    mathematics: "docs/mathematics.md",
    model_format: "docs/model-format.md",
    novelty: "docs/novelty.md",
    performance: "docs/performance.md",
    pictures: "docs/pictures.md",
    quality: "docs/quality.md",
    tables: "docs/tables.md",
    scaling: "docs/scaling.md",
}

#[test]
fn every_page_is_listed() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs")).unwrap() {
        let page = format!("docs/{}", entry.unwrap().file_name().display());
        assert!(!page.ends_with(".md") || PAGES.contains(&&*page), "add {page} to {}", file!());
    }
}
