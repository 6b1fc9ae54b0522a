//! Tables as people save them give the clean table's result, or a message that names the cause.

use std::fs::File;

use crate::{Folder, Run};

const CLEAN: &str = "name,x,y\nAda,1.5,10\nZoë,-2.25,12\nCy,4,1e1\n";
const DENSITY: &str = "density data.csv";

#[test]
fn the_way_a_table_is_saved_does_not_matter() {
    let expected = Folder::with(CLEAN).run(DENSITY).stdout;
    let marked = format!("\u{feff}{CLEAN}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    let texts = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t").replace('.', ","),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace('\n', "\t\n"),
        CLEAN.replace('\n', "\n\n,,\n  \n"),
        CLEAN.replace("1.5", "\"1,5\"").replace("-2.25", "\"-2,25\""),
        CLEAN.replace("1.5", " \"1.5\""),
        format!("Birds seen in May\n\n{CLEAN}"),
        format!("Birds seen in May,,\n{CLEAN}"),
        format!("Birds, May\n{}", CLEAN.replace(',', ";").replace('.', ",")),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        marked.clone(),
    ];
    let files = texts.map(String::into_bytes).into_iter();
    for file in files.chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]) {
        let found = Folder::with(&file).run(DENSITY).stdout;
        assert_eq!(found, expected, "{:?}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn a_dash_is_standard_input() {
    let folder = Folder::with(CLEAN);
    for arguments in ["density -", "density data.csv --at -"] {
        let input = File::open(folder.0.path().join("data.csv")).unwrap();
        let piped = Run::from(folder.command(arguments).stdin(input).output().unwrap());
        assert_eq!(piped.stdout, folder.run(DENSITY).stdout);
    }
    folder.refuses("density - --at -", "both");
}

#[test]
fn a_flaw_is_reported_with_its_place() {
    for (text, cause) in [
        ("x,y\n1,2\n3,abc\n", "data.csv, line 3, column \"y\": \"abc\" is not"),
        ("x,y\r\n1,2\r\n\r\n3,\r\n", "line 4, column \"y\": the cell is empty"),
        ("x,y\n1,NA\n2,NA\n3,4\n", "line 2, column \"y\": \"NA\""),
        ("x,y\n1,2\n3,1e999\n", "line 3, column \"y\""),
        ("x,y\n1,2\nNaN,4\n", "line 3, column \"x\""),
        ("n,x\n\"a\nb\",1\nc,?\n", "line 4, column \"x\""),
        ("x,y\n1,$5\n2,$7\n", "without symbols"),
        ("x,y\n1,5 kg\n2,7 kg\n", "without symbols"),
        ("x;y\n1,5;2,5\n3.5;4\n", "read with a decimal comma"),
        ("x,y\n1,2\n3\n", "line 3: the number of cells is 1, but 2"),
        ("x,y\n1,2\n3,4,5\n", "line 3: the number of cells is 3, but 2"),
        ("x,n\n1,\"a\n2,b\n3,c\n", "line 2: a quote"),
        ("x,n\n1,\"a\n2,\"b\"\n3,c\n", "line 2: a quote"),
        ("1.5,2\n3,4\n5,7\n", "line 1: the table seems to have no header"),
        ("a,2\nb,4\nc,7\n", "no header"),
        ("1,5;2\n3;4\n5;7\n", "no header"),
        ("Survey,May\nx,y\n1,2\n3,4\n", "a title"),
        ("Survey\nx\n1\n3\n", "a title"),
        ("n,x\na,1\nb,2\nTotal,3\n", "line 4: the last row looks like totals"),
        ("x,x\n1,2\n3,4\n", "columns 1 and 2 are both named \"x\""),
        ("n\na\nb\n", "no numeric column"),
        ("x,y\n", "no rows"),
        ("\n\n", "data.csv is empty"),
        ("x\0,\0y\0", "not text"),
    ] {
        Folder::with(text).refuses(DENSITY, cause);
    }
    Folder::with(b"n,x\na,1\nZo\xeb,2\n").refuses(DENSITY, "line 3: the text is not UTF-8");
    Folder::with("").refuses("density absent.csv", "cannot read absent.csv");
    Folder::with("x,k\n1,a\n2,\n").refuses("classify data.csv --label k", "line 3, column \"k\"");
}

#[test]
fn a_doubtful_decimal_mark_needs_the_flag() {
    for (text, mark) in [
        ("x\n1,234\n5\n", "comma"),
        ("x\tn\n1,234\ta\n5\tb\n", "comma"),
        ("x;n\n1.234;a\n5;b\n", "point"),
    ] {
        let (folder, flag) = (Folder::with(text), format!("--decimal {mark}"));
        folder.refuses(DENSITY, &flag);
        assert_eq!(folder.run(&format!("{DENSITY} {flag}")).numbers("x"), [1.234, 5.0]);
    }
}

#[test]
fn whatever_is_left_out_is_mentioned() {
    let run = Folder::with("Title\n,x,code\n0,1,a\n\n1,2,b\n2,4,7\n").run(DENSITY);
    run.says("line 1: skipped a title; the header is line 2");
    run.says("blank rows skipped: 1");
    run.says("column 1 has no name");
    run.says("column \"code\" has more words than numbers");
    run.says("columns: x (3 rows)");

    let years = Folder::with("2019,2020\n1,2\n3,5\n").run("density data.csv --columns 2020");
    years.says("took these numbers as column names");
}

#[test]
fn a_delimiter_inside_text_does_not_split_the_table() {
    let run = Folder::with("x,tags\n1,a;b\n2,c;d\n4,e;f\n").run(DENSITY);
    assert_eq!(run.column("tags"), ["a;b", "c;d", "e;f"]);
}

#[test]
fn labels_that_may_be_slips_stay_apart_and_are_mentioned() {
    let folder = Folder::with("x,k\n1,oak\n2,oak\n3,Oak\n4,Oak\n5,oak.\n");
    let run = folder.run("classify data.csv --label k");
    assert_eq!(run.header(), "x,k,predicted,p_Oak,p_oak,p_oak.");
    run.says("\"Oak\" and \"oak\" are different classes");
    run.says("only one row: \"oak.\"");
}

#[test]
fn query_columns_are_matched_by_name() {
    let folder = Folder::with(CLEAN)
        .and("at.csv", "Y;id;X\n12;007;-2,25\n")
        .and("none.csv", "x,y\n")
        .and("short.csv", "x,z\n1,2\n");
    let run = folder.run("density data.csv --at at.csv");
    assert!(run.stdout.starts_with("Y,id,X,density,log_density\n12,007,-2.25,"));
    run.has("density", &folder.run(DENSITY).numbers("density")[1..2]);
    assert_eq!(folder.run("density data.csv --at none.csv").stdout, "x,y,density,log_density\n");
    folder.refuses("density data.csv --at short.csv", "short.csv has no column \"y\"; its columns");
}
