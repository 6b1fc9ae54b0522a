//! Text columns and gaps.

use crate::{BIRDS, Folder};

/// The birds, with an `id` and a `ring` that follows the species. Every ninth has no mass.
fn ringed() -> String {
    let row = |(at, line): (usize, &str)| {
        let cells: Vec<&str> = line.split(',').collect();
        let ring = match cells[2] {
            "robin" => "=red",
            "finch" => "1. Yes",
            _ => "none",
        };
        let mass = if at % 9 == 0 { ["", "NA"][at % 2] } else { cells[1] };
        format!("b{at},{},{mass},{ring},{}\n", cells[0], cells[2])
    };
    ["id,wing_mm,mass_g,ring,species\n".into()]
        .into_iter()
        .chain(BIRDS.lines().skip(1).enumerate().map(row))
        .collect()
}

#[test]
fn classify_uses_text_and_says_where_the_gaps_are() {
    let run = Folder::with(ringed()).run("classify data.csv --label species");
    run.says("columns: wing_mm, mass_g, ring (360 rows)\ncategories: ring (3)\nnot used: id");
    run.says("rows with gaps: 40, in mass_g (40)");
    assert_eq!(run.column("predicted"), run.column("species"));
    assert_eq!(run.column("mass_g")[9], "NA");
}

#[test]
fn bad_rows_are_still_dropped_or_refused() {
    let folder = Folder::with(ringed());
    assert_eq!(folder.run("density data.csv --drop-bad-rows").column("density").len(), 320);
    for word in ["heavy", "inf", "-inf", "#DIV/0!"] {
        let folder = Folder::with(ringed().replacen(",NA,", &format!(",{word},"), 1));
        folder.refuses("density data.csv", "line 11, column \"mass_g\"");
    }
}

#[test]
fn queries_may_lack_a_text_column_or_have_a_new_category() {
    let folder = Folder::with(ringed())
        .and("bare.csv", "wing_mm,mass_g\n73,19\n")
        .and("new.csv", "ring,wing_mm,mass_g\ngreen,73,19\n,73,19\nNONE,73,19\n");
    let bare = folder.run("classify data.csv --label species --at bare.csv --drop-bad-rows");
    bare.says("bare.csv has no column \"ring\"");
    assert_eq!(bare.column("predicted"), ["robin"]);
    let new = folder.run("classify data.csv --label species --at new.csv");
    assert_eq!(new.column("predicted"), ["robin", "robin", "warbler"]);
    folder.refuses("density data.csv --columns wing_mm,ring --at bare.csv", "no column \"ring\"");
}

#[test]
fn a_query_gets_the_density_of_the_columns_that_it_has() {
    let folder = Folder::with(BIRDS).and("at.csv", "wing_mm,mass_g,species\n73,,NA\n");
    let alone = folder
        .run("density data.csv --columns wing_mm --bandwidth 2 --at at.csv")
        .numbers("density");
    let all = "density data.csv --columns wing_mm,mass_g,species --bandwidth 2,1 --at at.csv";
    folder.run(all).has("density", &alone);
    let run = folder.run("density data.csv --gradient --mass 0.9 --at at.csv");
    assert_eq!([run.column("inside"), run.column("gradient_wing_mm")], [[""], [""]]);
}

#[test]
fn draws_and_conditionals_give_and_take_the_text() {
    let folder = Folder::with(ringed());
    let drawn =
        folder.run("sample data.csv --columns mass_g,species --given ring==red --count 200");
    assert!(drawn.column("species").iter().filter(|&name| name == "robin").count() > 190);
    let median = |species| {
        let arguments =
            format!("density data.csv --columns wing_mm --given species={species} --quantiles 0.5");
        folder.run(&arguments).numbers("wing_mm")[0]
    };
    assert!(median("warbler") + 5.0 < median("robin"));
    folder.refuses("density data.csv --columns wing_mm,ring --grid 9", "\"ring\" is categorical");
}

#[test]
fn categories_that_differ_only_in_spelling_are_pointed_out() {
    let run = Folder::with("site\nwood\nWood\nfield\n").run("density data.csv --columns site");
    run.says("\"Wood\" and \"wood\" are different categories of \"site\"");
}

#[test]
fn numbers_can_be_named_as_categories() {
    let folder =
        Folder::with("code,x\n007,1\n007,2\n12,8\n12,9\n").and("at.csv", "code\n7\n12.0\n5\n");
    folder.run("density data.csv --categorical code --save model.kde").says("categories: code (2)");
    let run = folder.run("density model.kde --columns code --at at.csv");
    let unseen = run.numbers("density")[2];
    assert!(unseen > 0.0 && unseen < 0.1);
    run.has("density", &[0.5 - unseen / 2.0, 0.5 - unseen / 2.0, unseen]);
    folder.refuses("density data.csv --categorical code --given code=typo", "no row has code");
    folder.refuses(
        "density data.csv --columns code --categorical code --bounds 0..1",
        "no column to",
    );
    folder.refuses("density data.csv --columns x --categorical code", "but --columns does not");
}

#[test]
fn every_model_of_a_mixed_table_is_saved_drawn_and_written_as_parquet() {
    let folder = Folder::with(ringed());
    let columns = "--columns wing_mm,ring,mass_g";
    for (command, flags) in
        [("density", ""), ("classify", "--label species"), ("cluster", ""), ("novelty", "")]
    {
        let fitted =
            folder.run(&format!("{command} data.csv {columns} {flags} --save m.kde --plot p.svg"));
        let last = fitted.header().rsplit(',').next().unwrap();
        assert_eq!(folder.run(&format!("{command} m.kde")).column(last), fitted.column(last));
        assert!(
            String::from_utf8(folder.read("p.svg"))
                .unwrap()
                .contains("categorical columns are not")
        );
        folder.run(&format!("{command} m.kde --at data.csv --plot p.svg --output out.parquet"));
        let again = folder.run(&format!("{command} out.parquet {columns} {flags}"));
        assert_eq!(again.column(&format!("kde_{last}")), fitted.column(last));
    }
    let modes = folder.run(&format!("cluster data.csv {columns} --summary")).column("ring");
    assert!(modes.len() == 3 && modes.contains(&"'=red".into()), "{modes:?}");
}

#[test]
fn a_column_that_is_ticked_or_empty_must_be_among_the_queries() {
    let rows = (0..80).map(|row| format!("{},{}\n", row / 2, ["Y,a", ",b"][row % 2]));
    let folder = Folder::with(format!("x,tick,kind\n{}", String::from_iter(rows)))
        .and("at.csv", "x,tick\n9,Y\n9,\n9,N\n")
        .and("short.csv", "x\n9\n");
    let run = folder.run("classify data.csv --label kind --at at.csv");
    assert_eq!(run.column("predicted"), ["a", "b", "b"]);
    folder.refuses("classify data.csv --label kind --at short.csv", "need the column \"tick\"");
}
