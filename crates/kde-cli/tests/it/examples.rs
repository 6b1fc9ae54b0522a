//! The examples in the manual: each line of an `sh` block that runs `kde`, page by page.
#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{Folder, Run};

const TABLES: &str = "crates/kde-cli/examples";
const STARTS: [&str; 2] = ["kde ", "cargo run --release -p kde-cli -- "];

/// What follows the command's name in each example of a page.
fn examples(page: &str) -> Vec<String> {
    let page = page.replace("\\\n", "");
    let blocks = page.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    let arguments =
        |line: &str| STARTS.iter().find_map(|start| line.strip_prefix(start)).map(String::from);
    blocks.flat_map(str::lines).filter_map(arguments).collect()
}

#[test]
fn the_examples_in_the_manual_run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let readmes = ["README.md", "crates/kde-cli/README.md"].map(|name| root.join(name));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in docs.filter(|path| path.extension() == Some("md".as_ref())).chain(readmes.clone()) {
        let mut folder = Folder::with("");
        fs::create_dir_all(folder.path(TABLES)).unwrap();
        for name in ["birds.csv", "events.csv", "sightings.csv"] {
            let table = fs::read(root.join(TABLES).join(name)).unwrap();
            folder = folder.and(name, &table).and(&format!("{TABLES}/{name}"), &table);
        }
        let examples = examples(&fs::read_to_string(&page).unwrap());
        assert!(!examples.is_empty() || !readmes.contains(&page), "{}", page.display());
        for example in examples {
            let script = format!("kde() {{ \"$0\" \"$@\"; }}; kde {example}");
            let mut shell = Command::new("sh");
            shell.args(["-c", &script, env!("CARGO_BIN_EXE_kde")]).current_dir(&folder.0);
            let Run { code, stderr, .. } = shell.output().unwrap().into();
            let is_sound = code == Some(0) && !stderr.contains("error:");
            assert!(is_sound, "{}: kde {example}\n{stderr}", page.display());
        }
    }
}
