//! What is written, and where.

use std::fs;

use crate::{BIRDS, Folder, Run};

#[test]
fn text_is_carried_through_and_never_becomes_a_formula() {
    let folder = Folder::with("@id,x,kind\n007,-1,=A1\n\"a, \"\"b\"\"\",+2,-\n-2+3,9,-\n");
    let run = folder.run("classify data.csv --label kind --columns x --bandwidth 1");
    assert_eq!(run.header(), "'@id,x,kind,predicted,p_-,p_=A1");
    assert_eq!(run.column("'@id"), ["007", "a, \"b\"", "'-2+3"]);
    assert_eq!(run.column("x"), ["-1", "+2", "9"]);
    assert_eq!(run.column("predicted"), ["'=A1", "-", "-"]);

    let run = Folder::with("=x,note\n1,a;=B2\n2,b\n").run("density data.csv");
    assert!(run.stdout.starts_with("'=x,note,density,log_density\n1,\"a;=B2\","));
    assert_eq!(Folder::with("=x\n1\n2\n").run("bandwidth data.csv").column("column"), ["'=x"]);
}

#[test]
fn an_added_column_gives_way_to_one_of_the_input() {
    let run = Folder::with("density,kde_density\n1,a\n2,b\n").run("density data.csv");
    assert_eq!(run.header(), "density,kde_density,kde_kde_density,log_density");
    run.says("the new one is \"kde_kde_density\"");
}

#[test]
fn a_name_gets_the_format_that_it_promises_or_an_error() {
    let folder = Folder::with("x,note\n1,=A1\n2,\"a\tb\"\n");
    for name in ["map.shp", "out.XLSX", "out.json", "out.csv.gz", "out.png", "out.kde"] {
        // The name is checked before any input is opened.
        folder
            .refuses(&format!("density absent.csv -o {name}"), "--output cannot write the format");
    }
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 1);

    let written = |name| {
        folder.run(&format!("density data.csv -o {name}"));
        folder.read(name)
    };
    let csv = folder.run("density data.csv").stdout;
    for name in ["out", "out.txt", "out.dat", "tmp.Xy3k9", "run.0.5", "out.parquet.csv"] {
        assert_eq!(written(name), csv.as_bytes());
    }
    assert_eq!(written("out.tsv"), csv.replace(',', "\t").as_bytes());
    assert!(written("out.PARQUET").starts_with(b"PAR1"));
}

#[test]
fn the_output_file_is_replaced_whole_or_not_at_all() {
    let folder = Folder::with(BIRDS).and("out.csv", "old");
    let written = || fs::read_to_string(folder.path("out.csv")).unwrap();
    folder.refuses("density data.csv --bandwidth 0 --output out.csv", "bandwidth");
    assert_eq!(written(), "old");
    assert_eq!(folder.run("density data.csv --output out.csv").stdout, "");
    assert_eq!(written(), folder.run("density data.csv").stdout);
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
    folder.refuses("density data.csv --output no/out.csv", "folder does not exist");
    folder.refuses("density data.csv --output .", "is a folder");
    folder.refuses("density data.csv --output new/", "is a folder");
}

#[test]
fn an_input_is_never_the_output() {
    let folder = Folder::with(BIRDS).and("at.csv", BIRDS);
    let data = folder.path("data.csv");
    fs::hard_link(&data, folder.path("link.csv")).unwrap();
    for output in ["data.csv", "./at.csv", "link.csv"] {
        folder.refuses(&format!("novelty data.csv --at at.csv -o {output}"), "also an input");
    }
    folder.refuses("density data.csv --save data.csv", "also an input");
    folder.refuses("density data.csv --save new --output ./new", "also another output");
    folder.refuses("density data.csv --save -", "also another output");
    let appending = fs::OpenOptions::new().append(true).open(&data).unwrap();
    let mut appended = folder.command("density at.csv --at data.csv");
    Run::from(appended.stdout(appending).output().unwrap()).says("also an input");
    let mut piped = folder.command("density - -o data.csv");
    Run::from(piped.stdin(fs::File::open(&data).unwrap()).output().unwrap()).says("also an input");
    assert_eq!(fs::read_to_string(data).unwrap(), BIRDS);
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::with(BIRDS).and("private.csv", "old");
    let path = |name| folder.path(name);
    let mode = |name| fs::metadata(path(name)).unwrap().permissions().mode() & 0o777;
    fs::set_permissions(path("private.csv"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("private.csv", path("link.csv")).unwrap();
    folder.run("density data.csv -o link.csv");
    folder.run("density data.csv -o new.csv");
    assert_eq!(fs::read(path("private.csv")).unwrap(), fs::read(path("new.csv")).unwrap());
    assert_eq!((mode("private.csv"), mode("new.csv")), (0o640, mode("data.csv")));
}

#[cfg(unix)]
#[test]
fn the_file_behind_a_stream_is_never_replaced() {
    let folder = Folder::with(BIRDS).and("log", "old\n");
    let log = || fs::OpenOptions::new().append(true).open(folder.path("log")).unwrap();
    let expected = format!("old\n{}", folder.run("bandwidth data.csv").stdout);
    folder.command("bandwidth data.csv -o /dev/stdout").stdout(log()).output().unwrap();
    assert_eq!(folder.read("log"), expected.as_bytes());
    folder.command("bandwidth data.csv -o log").stderr(log()).output().unwrap();
    let refusal = "error: cannot write log: it is also standard error\n";
    assert_eq!(folder.read("log"), (expected + refusal).as_bytes());
}

#[test]
fn a_closed_pipe_under_the_model_does_not_cost_the_results() {
    let folder = Folder::with(BIRDS);
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    let run = folder.command("bandwidth data.csv --save - -o out.csv").stdout(closed).output();
    assert!(run.unwrap().status.success());
    assert_eq!(folder.read("out.csv"), folder.run("bandwidth data.csv").stdout.as_bytes());
}
