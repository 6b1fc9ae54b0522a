//! The flags that are particular to `density`, `classify` and `cluster`.

use crate::{BIRDS, Folder};

/// The standard normal density at 0 and at 1, and its distribution function at 1.
const AT_0: f64 = 0.398942280401;
const AT_1: f64 = 0.241970724519;
const BELOW_1: f64 = 0.841344746069;

#[test]
fn one_column_has_a_cdf_quantiles_and_interval_probabilities() {
    let folder = Folder::with("x\n0\n1\n3\n").and("at.csv", "x\n15\n");
    let tail = folder.run("density data.csv --bandwidth 1 --at at.csv --cdf");
    assert_eq!(tail.header(), "x,density,log_density,cdf,survival");
    tail.has("cdf", &[1.0]);
    tail.has("survival", &[5.92160704028e-34]);

    let normal = Folder::with("x\n5\n");
    let run = normal.run(&format!("density data.csv --bandwidth 1 --quantiles {BELOW_1},0.5"));
    assert_eq!(run.header(), "x,probability,density,log_density");
    run.has("x", &[6.0, 5.0]);
    run.has("probability", &[BELOW_1, 0.5]);
    run.has("density", &[AT_1, AT_0]);

    let run = normal.run("density data.csv --bandwidth 1 --between 4..6 --between ..6");
    assert_eq!(run.column("low"), ["4.0", "-inf"]);
    run.has("probability", &[2.0 * BELOW_1 - 1.0, BELOW_1]);

    normal.refuses("density data.csv --quantiles 0.5,1", "the probability 1.0");
    normal.refuses("density data.csv --bandwidth 1 --between 2..1", "no interval from 2.0 to 1.0");
    normal.refuses("density data.csv --between 1..2 --cdf", "cannot be used with");
    normal.refuses("density data.csv --modes --grid 9", "cannot be used with");
    Folder::with(BIRDS).refuses("density data.csv --cdf", "choose one with --columns");
}

#[test]
fn the_shape_shows_in_the_gradient_the_modes_and_a_mass() {
    let folder = Folder::with("x,y\n0,0\n").and("at.csv", "y,x\n-1,0.5\n1.5,0\n1.55,0\n");
    let run =
        folder.run("density data.csv --bandwidth 1 --at at.csv --gradient --mass 0.685840734641");
    assert_eq!(run.header(), "y,x,density,log_density,inside,gradient_x,gradient_y");
    assert_eq!(run.column("inside"), ["true", "true", "false"]);
    let density = run.numbers("density");
    run.has("gradient_y", &[density[0], -1.5 * density[1], -1.55 * density[2]]);
    assert!((run.numbers("gradient_x")[0] / density[0] + 0.5).abs() < 1e-5);
    run.says("level: 0.0");

    let run = Folder::with("x,y\n50,9\n20,7\n20,7\n").run("density data.csv --bandwidth 1 --modes");
    run.has("x", &[20.0, 50.0]);
    run.has("density", &[2.0, 1.0].map(|rows| rows / 3.0 * AT_0 * AT_0));
}

#[test]
fn given_takes_the_conditional_of_a_table_or_a_saved_model() {
    let folder = Folder::with("x,y\n0,0\n1,50\n").and("at.csv", "y\n0\n50\n");
    let expected = [AT_0, AT_1].map(|weight| weight / (AT_0 + AT_1) * AT_0);
    for model in ["data.csv --bandwidth 1 --save model.kde", "model.kde", "model.kde --columns y"] {
        for queries in ["--at at.csv", ""] {
            folder.run(&format!("density {model} --given X=0 {queries}")).has("density", &expected);
        }
    }
    assert_eq!(
        folder.run("density model.kde --given x=0 --grid 5").header(),
        "y,density,log_density"
    );
    folder.refuses("density model.kde --given x=0 --given y=0", "leaves no column");
    folder.refuses("density model.kde --given x=0 --given x=1", "column \"x\" is listed twice");
    folder.refuses("density data.csv --kernel uniform --given x=0", "needs the Gaussian kernel");
}

#[test]
fn classify_takes_priors_costs_and_each_class_s_bandwidth() {
    let folder = Folder::with("x,kind\n0,a:1\n0,a:1\n0,a:1\n0,b\n").and("at.csv", "x\n0\n");
    let classify = |flags: &str| format!("classify data.csv --label kind --at at.csv {flags}");
    for (flags, probability, predicted) in [
        ("--bandwidth 1", 0.25, "a:1"),
        ("--bandwidth 1 --equal-priors", 0.5, "a:1"),
        ("--bandwidth 1 --prior a:1=1 --prior b=4", 0.8, "b"),
        ("--bandwidth 1 --cost b:a:1=4", 0.25, "b"),
        ("--bandwidth 1 --cost a:1:b=0.25", 0.25, "b"),
        ("--class-bandwidth 6 --class-bandwidth b=1", 2.0 / 3.0, "b"),
    ] {
        let run = folder.run(&classify(flags));
        run.has("p_b", &[probability]);
        assert_eq!(run.column("predicted"), [predicted], "{flags}");
    }
    let per_class = folder.run(&classify("--class-bandwidth 6 --class-bandwidth b=1"));
    per_class.says("bandwidth of a:1: x = 6.0\nbandwidth of b: x = 1.0");
    for (flags, cause) in [
        ("--prior b=1", "no prior for the class \"a:1\""),
        ("--prior c=1", "no class \"c\"; the classes are \"a:1\", \"b\""),
        ("--prior a:1=1 --prior b=-1", "the prior of \"b\" is -1.0"),
        ("--cost b=1", "needs two classes"),
        ("--cost b:a:1=1 --cost b:a:1=2", "a cost is given twice"),
    ] {
        folder.refuses(&classify(&format!("--bandwidth 1 {flags}")), cause);
    }
}

#[test]
fn the_naive_form_sees_only_each_column_alone() {
    let folder = Folder::with("x,y,kind\n0,0,a\n9,9,a\n0,9,b\n9,0,b\n");
    let classify = "classify data.csv --label kind --bandwidth 1";
    assert_eq!(folder.run(classify).column("predicted"), ["a", "a", "b", "b"]);
    folder.run(&format!("{classify} --naive --save model.kde")).has("p_a", &[0.5; 4]);
    folder.refuses("classify model.kde --naive", "--naive would change");
}

#[test]
fn a_period_reaches_every_task() {
    let folder = Folder::with("x,kind\n23.5,a\n0.5,a\n5,b\n").and("at.csv", "x\n24.5\n");
    let run =
        |command: &str| folder.run(&format!("{command} data.csv --bandwidth 1 --periodic 0..24"));
    assert_eq!(run("cluster --level 0.1").column("cluster"), ["0", "0", "1"]);
    assert_eq!(run("novelty --threshold 0.1").column("novel"), ["false", "false", "true"]);
    let own = run("classify --label kind").numbers("p_b");
    run("classify --label kind --at at.csv").has("p_b", &own[1..2]);
}

#[test]
fn contours_are_written_as_rings_of_points() {
    let contours = "cluster data.csv --bandwidth 1 --level 0.05 --contours";
    let disc = Folder::with("x,y\n0,0\n").run(contours);
    assert_eq!(disc.header(), "x,y,cluster,ring,hole,density");
    let radii = disc.numbers("x").into_iter().zip(disc.numbers("y")).map(|(x, y)| x.hypot(y));
    assert!(radii.len() > 20 && radii.into_iter().all(|radius| (radius - 1.521_746).abs() < 1e-5));

    let intervals = Folder::with("x\n0\n50\n").run(contours);
    assert_eq!(intervals.column("ring"), ["0", "0", "1", "1"]);
    let reach = (2.0 * (AT_0 / 0.1).ln()).sqrt();
    assert!((intervals.numbers("x")[1] - reach).abs() < 1e-5);

    let circle = (0..63).map(|step| (f64::from(step) / 10.0).sin_cos());
    let rows: String = circle.map(|(y, x)| format!("{},{}\n", 5.0 * x, 5.0 * y)).collect();
    let ring = Folder::with(format!("x,y\n{rows}")).run(&contours.replace("0.05", "0.005"));
    for (x, (y, hole)) in
        ring.numbers("x").into_iter().zip(ring.numbers("y").into_iter().zip(ring.column("hole")))
    {
        assert_eq!(hole == "true", x.hypot(y) < 5.0);
    }
}

#[test]
fn a_saved_clustering_is_cut_again_and_describes_its_peaks() {
    let folder = Folder::with("x\n-2\n2\n");
    folder.run("cluster data.csv --bandwidth 1 --level 0.05 --save model.kde");
    assert_eq!(folder.run("cluster model.kde").column("cluster"), ["0", "0"]);
    assert_eq!(folder.run("cluster model.kde --level 0.06").column("cluster"), ["0", "1"]);

    let (peak, saddle) = (0.1995382358, 0.0539909665);
    let is_near = |found: f64, expected: f64| (found - expected).abs() < 2e-3;
    let summary = folder.run("cluster model.kde --clusters 2 --summary");
    assert_eq!(summary.header(), "x,cluster,density,prominence,mass,share,p_value");
    assert_eq!(summary.column("cluster"), ["0", "1"]);
    summary.has("share", &[0.5, 0.5]);
    assert!(summary.numbers("density").iter().all(|&density| is_near(density, peak)));
    assert!(summary.numbers("prominence").iter().any(|&height| is_near(height, peak - saddle)));

    let tree = folder.run("cluster model.kde --tree");
    assert_eq!(tree.header(), "x,peak,parent,log_density,log_saddle_density,share,cluster");
    assert_eq!(tree.column("parent"), ["-1", "0"]);
    assert!(is_near(tree.numbers("log_saddle_density")[1].exp(), saddle));
}

#[test]
fn a_stan_file_gives_a_parameter_s_interval_without_the_diagnostics() {
    let folder = Folder::with("# model = m\nlp__,stepsize__,mu\n-1.5,0.6,10\n-1.7,0.6,10\n");
    let run = folder.run("density data.csv --bandwidth 1 --mass 0.95");
    run.says("not used: lp__, stepsize__");
    run.says("intervals: 8.04");
}
