//! `--plot`, checked by reading positions off the picture's own axes.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;
use resvg::tiny_skia::Pixmap;
use resvg::usvg::roxmltree::{Document, Node};

use crate::{BIRDS, Folder};

/// Every kind of picture.
const COMMANDS: [&str; 6] =
    ["density", "bandwidth", "sample --count 50", "classify --label kind", "cluster", "novelty"];

struct Picture(String);

impl Picture {
    #[track_caller]
    fn of(table: &str, arguments: &str) -> Self {
        Self::from(&Folder::with(table), arguments)
    }

    #[track_caller]
    fn from(folder: &Folder, arguments: &str) -> Self {
        folder.run(&format!("{arguments} data.csv --plot picture.svg"));
        Self(folder.read("picture.svg").try_into().unwrap())
    }

    /// What `read` finds in the elements with this tag. The file must be well-formed XML.
    fn each<T>(&self, tag: &str, read: impl Fn(Node) -> Option<T>) -> Vec<T> {
        let document = Document::parse(&self.0).unwrap();
        document.descendants().filter(|node| node.has_tag_name(tag)).filter_map(read).collect()
    }

    fn texts(&self) -> Vec<String> {
        self.each("text", |node| Some(node.text()?.trim().to_owned()))
    }

    #[track_caller]
    fn says(&self, words: &str) {
        let texts = self.texts().join(" ");
        assert!(texts.contains(words), "no {words:?} in {texts}");
    }

    /// The first panel's ticks along x (0) or y (1): where each is, and its number.
    fn ticks(&self, axis: usize) -> Vec<(f64, f64)> {
        let (along, across, anchor) = [("x", "y", "middle"), ("y", "x", "end")][axis];
        let ticks = self.each("text", |node| {
            let value = node.text()?.trim().replace('−', "-").parse().ok()?;
            let is_tick = node.attribute("text-anchor") == Some(anchor)
                && (axis == 1 || node.attribute("dy") == Some("0.76em"));
            is_tick.then(|| (number(node, across), number(node, along), value))
        });
        let first = ticks.iter().take_while(|tick| tick.0 == ticks[0].0);
        first.map(|tick| (tick.1, tick.2)).collect()
    }

    /// Each polygon of this colour, in the data's units.
    fn areas(&self, fill: &str) -> Vec<Vec<[f64; 2]>> {
        let ticks = [0, 1].map(|axis| self.ticks(axis));
        let vertex = |pair: &str| {
            let place: [&str; 2] = pair.split_once(',').unwrap().into();
            [0, 1].map(|axis| {
                let (first, last) = (ticks[axis][0], ticks[axis][ticks[axis].len() - 1]);
                let part = (place[axis].parse::<f64>().unwrap() - first.0) / (last.0 - first.0);
                first.1 + part * (last.1 - first.1)
            })
        };
        self.each("polygon", |node| {
            let vertices = node.attribute("points")?.split_whitespace().map(vertex);
            (node.attribute("fill") == Some(fill)).then(|| vertices.collect())
        })
    }

    /// Checks that the first area of this colour is a disc around 0.
    #[track_caller]
    fn has_disc(&self, fill: &str, radius: f64) {
        for [x, y] in &self.areas(fill)[0] {
            assert!((x.hypot(*y) - radius).abs() < 0.01, "{x}, {y} is not {radius} from 0");
        }
    }
}

fn number(node: Node, attribute: &str) -> f64 {
    node.attribute(attribute).unwrap().parse().unwrap()
}

fn ends(values: impl Iterator<Item = f64> + Clone) -> [f64; 2] {
    [f64::min, f64::max].map(|end| values.clone().reduce(end).unwrap())
}

/// Two blobs, 6 apart in the last of the columns `c1`, `c2`.. and told apart by `kind`.
fn blobs(rows: usize, columns: usize, unit: impl Fn(f64) -> f64) -> String {
    let mut rng = Pcg64::seed_from_u64(1);
    let mut table: String = (1..=columns).map(|column| format!("c{column},")).collect();
    table += "kind\n";
    for row in 0..rows {
        for column in 1..=columns {
            let centre = if column == columns { 6.0 * (row % 2) as f64 } else { 0.0 };
            write!(table, "{:e},", unit(centre + rng.sample::<f64, _>(StandardNormal))).unwrap();
        }
        table += ["a\n", "b\n"][row % 2];
    }
    table
}

#[test]
fn every_command_names_its_axes_in_any_dimension() {
    for (columns, kernel) in [(1, "gaussian"), (2, "uniform"), (3, "epanechnikov"), (4, "gaussian")]
    {
        let folder = Folder::with(blobs(60, columns, |value| value));
        for command in COMMANDS {
            let picture = Picture::from(&folder, &format!("{command} --kernel {kernel}"));
            (1..=columns).for_each(|column| picture.says(&format!("c{column}")));
            if columns > 2 {
                picture.says(if columns == 3 { "projected rows" } else { "marginal density" });
            }
        }
    }
}

#[test]
fn contours_hold_the_mass_that_they_state() {
    let picture = Picture::of("x,y\n0,0\n", "density --bandwidth 1");
    for (percent, fill) in [(25, "#3B92C4"), (50, "#6FB0D4"), (90, "#C9E1EF"), (99, "#EAF4F9")] {
        picture.has_disc(fill, (-2.0 * (1.0 - f64::from(percent) / 100.0).ln()).sqrt());
        let label = format!("{percent}%");
        assert_eq!(picture.texts().iter().filter(|&text| *text == label).count(), 2, "{label}");
    }
}

#[test]
fn outlines_are_at_the_level() {
    // The standard normal density in a plane is 0.05 at this radius.
    let radius = 1.521_746;
    Picture::of("x,y\n0,0\n", "cluster --bandwidth 1 --level 0.05").has_disc("#CCE3F0", radius);
    let twins = "x,y\n0,0\n0,0\n";
    Picture::of(twins, "novelty --bandwidth 1 --threshold 0.05").has_disc("#DBEBF4", radius);
}

#[test]
fn regions_meet_where_the_decision_changes() {
    // With priors of 2 to 1, that is ln(2) / 2 past the middle.
    let border = 1.0 + 2_f64.ln() / 2.0;
    for table in ["x,kind\n0,a\n0,a\n2,b\n", "x,y,kind\n0,0,a\n0,0,a\n2,0,b\n"] {
        let picture = Picture::of(table, "classify --label kind --bandwidth 1");
        let [a, b] = ["#CCE3F0", "#FAECCC"]
            .map(|fill| ends(picture.areas(fill)[0].iter().map(|vertex| vertex[0])));
        assert!((a[1] - border).abs() < 0.01 && (b[0] - border).abs() < 0.01, "{a:?} {b:?}");
    }
}

#[test]
fn a_ring_keeps_its_hole() {
    let mut table = "x,y\n".to_owned();
    for (sin, cos) in (0..63).map(|step| (f64::from(step) / 10.0).sin_cos()) {
        writeln!(table, "{},{}", 5.0 * cos, 5.0 * sin).unwrap();
    }
    let picture = Picture::of(&table, "cluster --bandwidth 0.5 --mass 0.9");
    let hole = &picture.areas("#FFFFFF")[0];
    assert!(hole.iter().all(|[x, y]| (4.0..4.4).contains(&x.hypot(*y))), "{hole:?}");
}

#[test]
fn names_stay_text() {
    let names = ["</text><script>&amp;", "$x^2$ \\$ \"\"q\"\"", "Größe 体重 وزن"];
    let mut table = format!("\"{}\",\"bell\u{7}\u{ffff}\nline\",kind\n", names[0]);
    for (row, name) in names.iter().cycle().take(9).enumerate() {
        writeln!(table, "{row},{},\"{name}\"", row % 4).unwrap();
    }
    let folder = Folder::with(table);
    let picture = Picture::from(&folder, "classify --label kind");
    names.iter().for_each(|name| picture.says(&name.replace("\"\"", "\"")));
    picture.says("bell\u{fffd}\u{fffd} line");
    assert!(picture.each("script", |_| Some(())).is_empty());
    folder.run("classify data.csv --label kind --plot picture.png");
}

#[test]
fn a_legend_of_many_long_names_stays_in_the_picture() {
    let mut table = "x,y,kind\n".to_owned();
    for row in 0..70 {
        writeln!(table, "{},{},{row} {} {row}", row % 9, row / 9, ["long"; 99].join(" ")).unwrap();
    }
    let picture = Picture::of(&table, "classify --label kind --bandwidth 0.3");
    picture.says("more");
    picture.says("ong 10");
    let [width, height] =
        picture.each("svg", |svg| Some(["width", "height"].map(|side| number(svg, side))))[0];
    let places = picture.each("text", |text| Some([number(text, "x"), number(text, "y")]));
    assert!(
        width < 1100.0 && places.iter().all(|at| at[0] < 10.0 * width && at[1] < 10.0 * height)
    );
}

#[test]
fn long_names_that_differ_in_the_middle_stay_apart() {
    let table = blobs(60, 2, |value| value)
        .replace(",a\n", ",Warblers of the northern coast in their first summer\n")
        .replace(",b\n", ",Warblers of the southern coast in their first summer\n");
    Picture::of(&table, "classify --label kind --bandwidth 1").says("northern southern");
}

#[test]
fn a_label_does_not_hide_a_small_contour() {
    let table: String = (0..9).map(|at| format!("{},{}\n", at / 3 * 100, at % 3 * 100)).collect();
    let texts = Picture::of(&format!("x,y\n{table}"), "density --bandwidth 3").texts();
    assert_eq!(texts.iter().filter(|&text| text == "25%").count(), 1);
}

#[test]
fn the_tree_s_axis_is_clear_of_the_other_panels() {
    let picture = Picture::of(&blobs(60, 4, |value| value), "cluster");
    let place = |name: &str| {
        picture.each("text", |it| (it.text()?.trim() == name).then(|| number(it, "x")))
    };
    // The two labels under the middle columns are on either side of the gap between them.
    let [second, third] = ["c2", "c3"].map(|name| ends(place(name).into_iter())[1]);
    assert!(place("log density")[0] >= (second + third) / 2.0);
}

#[test]
fn ticks_are_short_in_any_units() {
    let picture = |unit: fn(f64) -> f64| Picture::of(&blobs(60, 1, unit), "density");
    picture(|value| value * 1e-9).says("2×10⁻⁹ 4×10⁻⁹");
    picture(|value| value * 1e200).says("2×10²⁰⁰ 4×10²⁰⁰");
    let seconds = picture(|value| 1_700_000_050.0 + value);
    seconds.says("c1 − 1.7×10⁹");
    seconds.says("50 52 54");
    picture(|value| value / 1e4 - 1234.505).says("c1 + 1234.5");
}

#[test]
fn contours_are_drawn_where_the_density_is_too_large_or_small_to_hold() {
    let corners = |unit: f64| {
        let picture = Picture::of("x,y\n0,0\n", &format!("density --bandwidth {unit:e}"));
        picture.each("polygon", |area| Some(area.attribute("points")?.split_whitespace().count()))
    };
    for unit in [1e-200, 1e200] {
        assert!(corners(unit)[..5].iter().all(|&count| count > 30), "{unit}");
    }
}

#[test]
fn a_far_row_does_not_ruin_the_view_but_a_far_group_is_shown() {
    let table = blobs(200, 1, |value| value);
    let picture = Picture::of(&format!("{table}1e9,a\n"), "density --bandwidth 0.5");
    assert!(picture.ticks(0).iter().all(|tick| tick.1.abs() <= 10.0));
    picture.says("Arrowheads");

    let group: String = (0..12).map(|row| format!("90.{row},a\n")).collect();
    let picture = Picture::of(&(table + &group), "density --bandwidth 0.5");
    assert!(picture.ticks(0).iter().any(|tick| tick.1 >= 80.0));
}

#[test]
fn the_axes_end_where_the_supports_do() {
    let folder = Folder::with("x,y\n0.1,350\n0.2,370\n0.9,5\n").and("new.csv", "x,y\n0.5,-90\n");
    let flags = "--bounds x=0..1 --periodic y=0..360 --bandwidth 0.3,20 --at new.csv";
    let picture = Picture::from(&folder, &format!("density {flags}"));
    // The last is the legend's.
    let vertices = picture.areas("#EAF4F9").split_last().unwrap().1.concat();
    for (axis, end) in [(0, 1.0), (1, 360.0)] {
        let [low, high] = ends(vertices.iter().map(|vertex| vertex[axis] / end));
        assert!(low.abs() < 1e-3 && (high - 1.0).abs() < 1e-3, "{low} to {high}");
    }
    assert!(!picture.0.contains("Arrowheads"));
}

#[test]
fn a_saved_model_gives_the_same_picture() {
    let folder = Folder::with(blobs(60, 2, |value| value));
    for command in COMMANDS {
        let fitted = Picture::from(&folder, &format!("{command} --save model.kde"));
        folder.run(&format!("{command} model.kde --plot again.svg"));
        assert!(folder.read("again.svg") == fitted.0.as_bytes(), "{command}");
    }
}

#[test]
fn weights_size_the_dots_and_a_row_of_weight_0_is_not_there() {
    let (table, command) = ("x,y,w\n0,0,1\n3,1,4\n", "density --weights w --bandwidth 1");
    let picture = Picture::of(table, command);
    let [least, most] = ends(picture.each("circle", |dot| Some(number(dot, "r"))).into_iter());
    assert!((most / least - 2.0).abs() < 0.1, "{least} {most}");
    picture.says("follows its weight");
    assert!(picture.0 == Picture::of(&format!("{table}50,50,0\n"), command).0);
}

#[test]
fn many_rows_give_a_small_file() {
    let folder = Folder::with(blobs(30_000, 2, |value| value));
    for command in ["density", "classify --label kind", "novelty"] {
        let picture =
            Picture::from(&folder, &format!("{command} --bandwidth 0.2 --output out.csv"));
        picture.says("A sample of");
        assert!(picture.0.len() < 400_000, "{command}: {} bytes", picture.0.len());
    }
}

#[test]
fn of_many_columns_the_telling_ones_are_shown() {
    let picture = Picture::of(&blobs(60, 9, |value| value), "classify --label kind");
    picture.says("Of 9 columns, these 5");
    picture.says("c9");
}

#[test]
fn queries_are_marked() {
    let folder = Folder::with(BIRDS).and("new.csv", "wing_mm,mass_g\n73,19\n70,30\n");
    for command in ["density", "classify --label species", "cluster"] {
        Picture::from(&folder, &format!("{command} --at new.csv")).says("queries");
    }
    Picture::from(&folder, "novelty --at new.csv").says("Novel: 1 of 2 queries");
}

#[test]
fn a_png_has_its_title() {
    let folder = Folder::with(BIRDS);
    folder.run("density data.csv --plot picture.PNG");
    let image = Pixmap::decode_png(&folder.read("picture.PNG")).unwrap();
    // Only the title is in the top 90 rows.
    let top = &image.pixels()[..90 * image.width() as usize];
    assert!(image.width() > 1500 && top.iter().filter(|pixel| pixel.red() < 100).count() > 500);
}

#[test]
fn another_extension_is_refused_before_any_work() {
    Folder::with("").refuses("density data.csv --plot picture.pdf", ".svg or .png");
}
