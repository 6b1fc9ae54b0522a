//! Saving a model, and giving it as DATA.

use std::fs::File;

use crate::{BIRDS, Folder, Run};

/// The command for each kind of model, and the flags that it needs to fit one.
pub(crate) const COMMANDS: [(&str, &str); 4] =
    [("density", ""), ("classify", "--label species"), ("cluster", ""), ("novelty", "")];

pub(crate) fn few_birds() -> String {
    BIRDS.lines().take(41).map(|line| format!("{line}\n")).collect()
}

impl Run {
    /// Checks that each of its columns is the same in `other`, which may have more.
    #[track_caller]
    fn agrees_with(&self, other: &Self) {
        assert!(self.header().contains(','));
        self.header().split(',').for_each(|name| assert_eq!(self.column(name), other.column(name)));
    }
}

/// A file with this body, as `docs/model-format.md` describes it.
pub(crate) fn sealed(body: &[u8]) -> Vec<u8> {
    let line = format!("kde-model 1 {} {:08x}\n", body.len(), crc32fast::hash(body));
    [line.as_bytes(), body].concat()
}

#[test]
fn a_saved_model_gives_the_same_results_as_its_table() {
    let row = |(at, line): (usize, &str)| {
        format!("=ring {at};{};{}\n", line.replace(',', ";").replace('.', ","), at % 3)
    };
    let rows: String = BIRDS.lines().skip(1).enumerate().map(row).collect();
    let table = format!("Title\n@ring;wing_mm;mass_g;species;count\nlost;?;1;robin;1\n{rows}");
    let folder = Folder::with(table).and("at.csv", "MASS_G,wing_mm\n12,60\n0,500\n");
    let settings = "--weights count --drop-bad-rows --bounds mass_g=0..";
    for (command, flags) in COMMANDS {
        for queries in ["", "--at at.csv"] {
            let fit = format!("{command} data.csv {flags} {settings} {queries} --save model.kde");
            let (fitted, loaded) =
                (folder.run(&fit), folder.run(&format!("{command} model.kde {queries}")));
            assert_eq!(
                loaded.header().contains("species"),
                queries.is_empty() && !flags.is_empty()
            );
            assert_eq!(loaded.header().rsplit(',').next(), fitted.header().rsplit(',').next());
            loaded.agrees_with(&fitted);
            let described = |run: &Run| {
                let start = run.stderr.find("estimate:").or(run.stderr.find("bandwidth"));
                run.stderr[start.unwrap()..].to_owned()
            };
            assert_eq!(described(&loaded), described(&fitted), "{fit}");
        }
    }
}

#[test]
fn a_model_can_be_piped_saved_again_and_used_for_its_density() {
    let folder = Folder::with(few_birds());
    let fitted = folder.run("novelty data.csv --bandwidth 3,2 --save model.kde");
    let mut piped = folder.command("novelty - --save copy.kde");
    piped.stdin(File::open(folder.path("model.kde")).unwrap());
    Run::from(piped.output().unwrap()).agrees_with(&fitted);
    assert_eq!(folder.read("copy.kde"), folder.read("model.kde"));

    for (command, flags) in [("density", "--grid 9"), ("bandwidth", ""), ("sample", "--count 9")] {
        let expected = folder.run(&format!("{command} data.csv --bandwidth 3,2 {flags}")).stdout;
        assert_eq!(folder.run(&format!("{command} model.kde {flags}")).stdout, expected);
    }
}

#[test]
fn a_saved_detector_takes_another_rate_or_threshold() {
    let folder = Folder::with(few_birds());
    folder.run("novelty data.csv --save model.kde");
    for cut in ["--alpha 0.3", "--threshold 0.005"] {
        let expected = folder.run(&format!("novelty data.csv {cut}"));
        folder.run(&format!("novelty model.kde {cut}")).agrees_with(&expected);
        assert_ne!(folder.run("novelty model.kde").column("novel"), expected.column("novel"));
    }
}

#[test]
fn columns_take_a_marginal_of_a_saved_density() {
    let folder = Folder::with(few_birds());
    folder.run("density data.csv --bandwidth 3,2 --save both.kde");
    let expected = folder.run("density data.csv --columns mass_g --bandwidth 2");
    folder.run("density both.kde --columns mass_g --save one.kde").agrees_with(&expected);
    folder.run("density one.kde").agrees_with(&expected);
    folder.refuses("density one.kde --columns wing_mm", "no column \"wing_mm\"");
}

#[test]
fn a_model_holds_nothing_of_the_unused_columns() {
    let row = |(at, line): (usize, &str)| format!("Ada {at},{line},7654321\n");
    let rows: String = few_birds().lines().skip(1).enumerate().map(row).collect();
    let folder = Folder::with(format!("owner,wing_mm,mass_g,species,user_id\n{rows}"));
    for (command, flags) in COMMANDS {
        folder.run(&format!("{command} data.csv {flags} --save model.kde"));
        let file = String::from_utf8_lossy(&folder.read("model.kde")).into_owned();
        assert!(["owner", "Ada", "user_id", "7654321"].iter().all(|word| !file.contains(word)));
        assert_eq!(file.contains("robin"), command == "classify");
    }
}

#[test]
fn flags_that_would_refit_are_refused() {
    let folder = Folder::with(few_birds());
    folder.run("classify data.csv --label species --save model.kde");
    for flag in ["--kernel gaussian", "--bandwidth 1", "--weights mass_g", "--adaptive"] {
        let name = flag.split(' ').next().unwrap();
        folder.refuses(&format!("classify model.kde {flag}"), &format!("{name} would change"));
    }
    folder.refuses("classify model.kde --columns mass_g", "--columns would change");
    folder.refuses("classify model.kde --label mass_g", "not fitted with the label");
    folder.refuses("novelty model.kde", "is a saved classifier: use it with `kde classify`");
    folder.refuses("classify model.kde --save model.kde", "also an input");
    folder.run("classify model.kde --label Species --columns wing_mm,mass_g").says("model: the");
}

#[test]
fn each_kind_of_bad_file_has_its_own_message() {
    let folder = Folder::with(few_birds());
    folder.run("density data.csv --bandwidth auto --save model.kde");
    let file = folder.read("model.kde");
    let replaced = |bytes: &[u8], old: &str, new: &str| {
        let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
        [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
    };
    let body = file.splitn(2, |&byte| byte == b'\n').last().unwrap();
    assert_eq!(sealed(body), file);
    for (bytes, cause) in [
        (file[..file.len() - 1].to_vec(), "bad.kde is truncated"),
        (file[..12].to_vec(), "bad.kde is truncated"),
        ([&file[..], b"\n"].concat(), "bad.kde was edited"),
        (replaced(&file, "mass_g", "mass_t"), "bad.kde was edited or damaged: its checksum"),
        (replaced(&file, "kde-model 1", "kde-model 5"), "saved by a newer kde, in version 5"),
        (sealed(&replaced(body, "kde/1", "kde/2")), "saved by a newer kde"),
        (sealed(&replaced(body, "72.5,18.5\n", "7,1\n2,8.5\n")), "not fitted to the table"),
        (sealed(&replaced(body, "\0\u{1}", "\0\0")), "asked for twice"),
    ] {
        Folder::with("").and("bad.kde", bytes).refuses("density bad.kde", cause);
    }
}

#[test]
fn a_level_that_no_mass_has_is_refused_before_its_region_is_sought() {
    let folder = Folder::with(few_birds());
    folder.run("cluster data.csv --mass 0.8 --save model.kde");
    let mut body =
        folder.read("model.kde").splitn(2, |&byte| byte == b'\n').last().unwrap().to_vec();
    let key = b"log_level\xcb";
    let at = body.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    body[at..][..8].copy_from_slice(&f64::MIN.to_be_bytes());
    folder.and("bad.kde", sealed(&body)).refuses("cluster bad.kde", "not one that holds a mass");
}

#[test]
fn a_failure_saves_nothing() {
    let folder = Folder::with(few_birds()).and("model.kde", "old");
    let folder = folder.and("at.csv", "wing_mm,mass_g\n1,x\n");
    folder.refuses("density data.csv --at at.csv --save model.kde", "at.csv, line 2");
    assert_eq!(folder.read("model.kde"), b"old");
}
