//! `--by`, and the flags that shape a figure.

use crate::{BIRDS, Folder};

fn picture(folder: &Folder, arguments: &str) -> String {
    folder.run(&format!("{arguments} --plot out.svg"));
    String::from_utf8(folder.read("out.svg")).unwrap()
}

#[test]
fn a_groups_answers_are_those_of_its_rows_alone() {
    let finches = BIRDS.lines().filter(|line| line.contains("finch") || line.contains("species"));
    let folder = Folder::with(BIRDS).and("finches.csv", Vec::from_iter(finches).join("\n"));
    for flags in [
        "--mass 0.5,0.9 --gradient",
        "--modes",
        "--columns mass_g --grid 7 --limits mass_g=10..30 --cdf --weights wing_mm",
        "--given wing_mm=80 --quantiles 0.1,0.9",
        "--columns mass_g --between 20..",
    ] {
        let all = folder.run(&format!("density data.csv --by species {flags}"));
        let alone = folder.run(&format!("density finches.csv {flags}"));
        for name in alone.header().split(',') {
            let cells = all.column(name).into_iter().zip(all.column("species"));
            let own = Vec::from_iter(cells.filter(|cell| cell.1 == "finch").map(|cell| cell.0));
            assert_eq!(own, alone.column(name), "{flags}: {name}");
        }
    }
}

#[test]
fn saved_groups_answer_queries_and_leave_an_unknown_group_empty() {
    let folder = Folder::with("g,x\n1,0\n2,10\n,5\n").and("at.csv", "x,g\n0,1\n0,7\n9,2\n");
    let fitted = folder.run("density data.csv --by g --bandwidth 1 --at at.csv --save out.kde");
    assert_eq!(
        fitted.column("density").iter().map(|cell| &cell[..cell.len().min(6)]).collect::<Vec<_>>(),
        ["0.3989", "", "0.2419"]
    );
    fitted.says("never saw, in g (1)");
    assert_eq!(folder.run("density out.kde --at at.csv").stdout, fitted.stdout);
    assert!(folder.read("out.kde").starts_with(b"kde-model 4 "));
    folder.refuses("density data.csv --by g", "in the group");
    folder.refuses("sample out.kde -n 1", "kde density");
}

#[test]
fn a_figure_has_the_title_legend_contours_and_axes_that_were_asked_for() {
    let folder = Folder::with(BIRDS);
    let groups = picture(&folder, "density data.csv --by species --mass 0.675 --title <A&B>");
    assert!(
        ["finch", "robin", "67.5%", "&lt;A&amp;B&gt;"].iter().all(|text| groups.contains(text))
    );
    let logs = picture(
        &folder,
        "density data.csv --columns mass_g --log mass_g --limits mass_g=0.1..1000",
    );
    assert!(["density of log₁₀", "\n0.1\n", "\n1000\n"].iter().all(|text| logs.contains(text)));
    assert!(
        picture(&folder, "cluster data.csv --log mass_g --limits wing_mm=70..80")
            .contains("beyond the limits")
    );

    let grid =
        folder.run("density data.csv --columns mass_g --grid 3 --limits 10..20 --mass 0.5,0.9");
    assert_eq!(
        (grid.numbers("mass_g"), grid.header()),
        (vec![10.0, 15.0, 20.0], "mass_g,density,log_density,inside_0.5,inside_0.9")
    );
    folder.refuses("density data.csv --limits mass_g=1..2", "--grid or a --plot");
    folder.refuses("density data.csv --grid 3 --limits mass_g=2..1", "empty");
    folder.refuses(
        "density data.csv --log mass_g --limits mass_g=0.. --plot x.svg -o x.csv",
        "positive",
    );
}
