//! Help, completions, exit codes, closed pipes and limits.

use std::fs::File;
use std::process::Stdio;

use crate::{BIRDS, Folder, Run};

#[test]
fn the_examples_in_the_help_run() {
    let folder = Folder::with("").and("birds.csv", BIRDS).and("sightings.csv", BIRDS);
    let folder = folder.and("more_birds.csv", BIRDS);
    let folder = folder.and("events.csv", include_str!("../../examples/events.csv"));
    for command in ["", "density", "bandwidth", "sample", "classify", "cluster", "novelty"] {
        let help = folder.run(&format!("{command} --help")).stdout;
        let examples = help.lines().filter_map(|line| line.strip_prefix("  kde "));
        let runs: Vec<_> = examples.map(|example| folder.run(example)).collect();
        assert!(runs.len() >= 2);
    }
}

#[test]
fn each_shell_gets_its_completions() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Folder::with("").run(&format!("completions {shell}")).stdout;
        assert!(script.contains("novelty") && script.contains("drop-bad-rows"), "{shell}");
    }
}

#[test]
fn the_exit_code_tells_the_kind_of_failure() {
    let folder = Folder::with(BIRDS);
    for (arguments, code) in [
        ("density data.csv --columns species --cdf", 1),
        ("density data.csv --bandwidth 0", 1),
        ("density data.csv --no-such-flag", 2),
        ("sample data.csv", 2),
        ("density absent.csv", 3),
        ("density .", 3),
        ("density data.csv --output absent/out.csv", 3),
    ] {
        assert_eq!(folder.attempt(arguments).code, Some(code), "{arguments}");
    }
}

#[test]
fn a_closed_pipe_ends_the_command_quietly_and_keeps_its_files() {
    let folder = Folder::with(BIRDS);
    for arguments in ["sample data.csv --count 1000000000000 --save model.kde", "completions zsh"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(arguments);
        let run = Run::from(command.stdout(writer).stderr(Stdio::piped()).output().unwrap());
        assert!(run.code == Some(0) && !run.stderr.contains("error"), "{}", run.stderr);
    }
    folder.run("density model.kde");
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let folder = Folder::with("x,y\n1,1\n1,1\n");
    // These rows have no spread, so the grid is refused before any fit.
    folder.refuses("density data.csv --grid 20000", "past the limit of 134217728");

    File::create(folder.path("huge.csv")).unwrap().set_len(9 << 30).unwrap();
    folder.refuses("density huge.csv", "huge.csv is past the limit of 8 GiB");

    let ids: String = (0..2001).map(|id| format!("{id},a{id}\n")).collect();
    let folder = Folder::with(format!("x,id\n{ids}"));
    folder.refuses("classify data.csv --label id", "\"id\" is past the limit of 2000 classes");

    let endless =
        format!("x,note\n1,a\n2,\"b\n{}", "3,a long note of no account\n".repeat(1 << 20));
    Folder::with(endless).refuses("density data.csv", "line 3: a quote opens a cell");
}
