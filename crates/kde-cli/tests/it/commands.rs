//! Each command's answers and refusals.

use std::collections::BTreeSet;

use crate::{BIRDS, Folder};

#[test]
fn density_is_right_far_into_the_tail() {
    let folder = Folder::with("x\n0\n1\n2\n").and("at.csv", "x\n7\n12\n1000\n");
    let run = folder.run("density data.csv --bandwidth 1 --at at.csv");
    assert_eq!(run.header(), "x,density,log_density");
    run.has("log_density", &[-14.5134662594, -52.0175232855, -498004.017551]);
    run.has("density", &[-14.5134662594, -52.0175232855, -498004.017551].map(f64::exp));
    assert!(run.column("density")[1].ends_with("e-23"));
}

#[test]
fn weights_and_the_kernel_reach_the_estimate() {
    let folder = Folder::with("x,w\n0,1\n1,2\n3,3\n").and("at.csv", "x\n1\n");
    let arguments = "density data.csv --weights w --at at.csv --bandwidth 1";
    folder.run(arguments).has("density", &[0.200304697477]);
    folder.run(&format!("{arguments} --kernel uniform")).has("density", &[0.25]);
}

#[test]
fn printed_numbers_are_the_library_s_bits() {
    let run = Folder::with(BIRDS).run("density data.csv --columns mass_g --tolerance 1e-3");
    let masses = run.numbers("mass_g");
    let kde = kde_density::Density::builder().tolerance(1e-3).fit(&masses).unwrap();
    assert_eq!(run.numbers("log_density"), kde.log_density(&masses).unwrap());
}

#[test]
fn the_default_estimate_serves_a_long_tail_and_auto_gives_the_textbook_one() {
    // The quantiles of a log-logistic distribution.
    let loss = |at: u32| format!("{}\n", f64::from(at) / f64::from(1000 - at));
    let folder = Folder::with(format!("loss\n{}", String::from_iter((1..1000).map(loss))));
    let run = folder.run("density data.csv --grid 400");
    run.says("on a log-like scale of loss");
    run.says("grid: holds at least 9");
    assert!(run.numbers("loss")[399] < 30.0);
    let between = |flags| {
        folder.run(&format!("density data.csv --between 600..900 {flags}")).numbers("probability")
            [0]
    };
    assert!(between("") > 1e-4 && between("--bandwidth auto") == 0.0);
    assert!(folder.run("sample data.csv -n 5000").numbers("loss").iter().all(|loss| *loss >= 0.0));
    folder.run("density data.csv --chain --save chain.kde");
    folder.refuses("density chain.kde --chain", "--chain would change");
    folder.refuses("sample data.csv -n 1 --chain --bandwidth scott", "cannot serve a chain");
    assert_eq!(folder.run("bandwidth chain.kde").stdout, folder.run("bandwidth data.csv").stdout);
}

#[test]
fn a_grid_covers_the_sample_and_keeps_the_log_in_the_gaps() {
    let run = Folder::with("x\n0\n200\n").run("density data.csv --bandwidth 1 --grid 3");
    assert_eq!(run.numbers("x"), [-4.0, 100.0, 204.0]);
    assert!((run.numbers("log_density")[1] + 5000.918938533).abs() < 2e-6);

    let run = Folder::with(BIRDS).run("density data.csv --grid 50,40");
    assert_eq!(run.header(), "wing_mm,mass_g,density,log_density");
    let (wing, mass) = (run.numbers("wing_mm"), run.numbers("mass_g"));
    let cell = (wing[40] - wing[0]) * (mass[1] - mass[0]);
    assert!((run.numbers("density").iter().sum::<f64>() * cell - 1.0).abs() < 1e-4);
}

#[test]
fn a_grid_s_logs_are_those_at_its_nodes_in_any_units() {
    let rows = BIRDS.lines().skip(1).map(|line| line.replace(',', "e-170,") + "\n");
    let tiny = format!("x,y,kind\n{}", rows.collect::<String>());
    for (table, kernel) in [(BIRDS, "gaussian"), (BIRDS, "epanechnikov"), (&tiny, "epanechnikov")] {
        let (folder, density) =
            (Folder::with(table), format!("density data.csv --kernel {kernel}"));
        let on_grid = folder.run(&format!("{density} --grid 60"));
        let at_nodes = folder.and("at.csv", &on_grid.stdout).run(&format!("{density} --at at.csv"));
        let pairs =
            on_grid.numbers("log_density").into_iter().zip(at_nodes.numbers("kde_log_density"));
        for (found, expected) in pairs {
            assert!(
                found == expected || (found - expected).abs() <= 2e-6,
                "{found} for {expected}"
            );
        }
    }
}

#[test]
fn bounds_periods_and_factors_reach_the_estimate() {
    let density = |data: &str, at: &str, flags: &str, expected: &[f64]| {
        let folder = Folder::with(data).and("at.csv", at);
        folder.run(&format!("density data.csv --at at.csv {flags}")).has("density", expected);
    };
    let (waits, winds) = ("x\n0.1\n0.4\n1.5\n", "x\n350\n355\n358\n");
    density(waits, "x\n0\n-0.1\n", "--bandwidth 0.3 --bounds X=0..", &[1.20309953131, 0.0]);
    density(winds, "x\n2\n", "--bandwidth 5 --periodic -180..180", &[0.0307875699128]);
    let flags = "--bandwidth 1 --kernel uniform --factors f";
    density("x,f\n0,0.5\n50,2\n", "x\n0\n50\n", flags, &[0.5, 0.125]);

    let run = Folder::with(BIRDS).run("density data.csv --columns mass_g --adaptive");
    let masses = run.numbers("mass_g");
    let kde = kde_core::Kde::builder().adaptive(kde_core::Adaptive::Abramson).fit(&masses).unwrap();
    run.has("density", &kde.density(&masses).unwrap());
}

#[test]
fn bandwidth_has_a_row_for_each_column() {
    let run = Folder::with("x,y\n0,0\n1,10\n2,20\n").run("bandwidth data.csv --bandwidth scott");
    assert_eq!(run.header(), "column,bandwidth");
    assert_eq!(run.column("column"), ["x", "y"]);
    let width = 3_f64.powf(-1.0 / 6.0);
    run.has("bandwidth", &[width, 10.0 * width]);
    run.says("(scott)");

    let run = Folder::with(BIRDS).run("bandwidth data.csv --bandwidth likelihood:covariance");
    run.says("(likelihood:covariance)");
    let diagonal = [run.numbers("matrix_wing_mm")[0], run.numbers("matrix_mass_g")[1]];
    run.has("bandwidth", &diagonal.map(f64::sqrt));
}

#[test]
fn sample_gives_the_library_s_draws_from_pcg64() {
    use rand::SeedableRng;

    /// More than one batch.
    const COUNT: usize = 300_000;
    let folder = Folder::with("name,x,y\na,0,5\nb,1,7\n");
    let run = folder.run(&format!("sample data.csv --bandwidth 1 --count {COUNT} --seed 7"));
    let kde = kde_core::Kde::builder().bandwidth(1.0).fit(&[[0.0, 5.0], [1.0, 7.0]]).unwrap();
    let drawn = kde.sample(COUNT, &mut rand_pcg::Pcg64::seed_from_u64(7)).unwrap();
    assert!([run.numbers("x"), run.numbers("y")].concat() == drawn.as_slice());
    assert_eq!(folder.run("sample data.csv --bandwidth 1 --count 0").stdout, "x,y\n");
}

#[test]
fn sample_draws_from_a_conditional() {
    let folder = Folder::with("x,y\n0,100\n50,-100\n");
    let run = folder.run("sample data.csv --bandwidth 1 --columns y --given x=49 --count 100");
    assert_eq!(run.header(), "y");
    // Ten deviations: a sound draw fails this once in 1e21 seeds.
    assert!(run.numbers("y").iter().all(|y| (y + 100.0).abs() < 10.0));
}

#[test]
fn classify_gives_the_posteriors() {
    let folder = Folder::with("x,kind\n0,A\n1,A\n2,A\n10,B\n").and("at.csv", "x\n5.5\n1000\n");
    let run = folder.run("classify data.csv --label kind --bandwidth 2 --at at.csv");
    assert_eq!(run.header(), "x,predicted,p_A,p_B");
    assert_eq!(run.column("predicted"), ["A", "B"]);
    run.has("p_B", &[0.199808718106, 1.0]);

    let run =
        folder.run("classify data.csv --label kind --kernel uniform --bandwidth 2 --at at.csv");
    run.has("p_B", &[0.25, 0.25]);
    run.says("given the priors: 2");
}

#[test]
fn numeric_labels_are_not_features_and_sort_by_value() {
    let folder = Folder::with("x,k,w\n0,10,1\n5,2,1\n9,-1,1\n9,7,0\n");
    let run = folder.run("classify data.csv --label k --weights w");
    assert_eq!(run.header(), "x,k,w,predicted,p_-1,p_2,p_7,p_10");
    run.has("p_7", &[0.0; 4]);
    assert_eq!(run.column("predicted"), ["10", "2", "-1", "-1"]);
    run.says("column \"x\" is constant within each class");
}

#[test]
fn a_class_with_no_weight_is_described_drawn_and_saved() {
    let rows = "x,y,z,k,w\n0,1,2,a,0\n5,2,1,b,1\n6,3,3,b,1\n9,7,0,c,1\n8,9,1,c,1\n";
    let folder = Folder::with(rows);
    for flags in ["", "--columns x", "--columns x,y --class-bandwidth 1"] {
        let outputs = "--plot classes.svg --save model.kde";
        folder.run(&format!("classify data.csv --label k --weights w {flags} {outputs}"));
        folder.run("classify model.kde").has("p_a", &[0.0; 5]);
    }
}

#[test]
fn cluster_cuts_at_a_level_a_mass_or_a_count() {
    let folder = Folder::with("x\n-2\n2\n").and("at.csv", "x\n2.1\n40\n");
    let run = |cut: &str| folder.run(&format!("cluster data.csv --bandwidth 1 {cut}"));
    assert_eq!(run("--level 0.05").column("cluster"), ["0", "0"]);
    assert_eq!(run("--level 0.06").column("cluster"), ["0", "1"]);
    assert_eq!(run("--level 0.2").column("cluster"), ["-1", "-1"]);
    assert_eq!(run("--mass 0.5").column("cluster"), ["0", "1"]);
    assert_eq!(run("--clusters 2 --at at.csv").column("cluster"), ["1", "-1"]);
    run("--clusters 1").has("density", &[0.199538055314; 2]);
}

#[test]
fn novelty_leaves_each_row_out_unless_it_is_a_query() {
    let folder = Folder::with("x\n0\n1\n40\n");
    let own = folder.run("novelty data.csv --bandwidth 1 --threshold 0.1");
    assert_eq!(own.header(), "x,log_density,p_value,novel");
    own.has("log_density", &[-2.112085714, -2.112085714, -762.112085714]);
    own.has("p_value", &[1.0, 1.0, 1.0 / 3.0]);
    assert_eq!(own.column("novel"), ["false", "false", "true"]);

    let queried = folder.run("novelty data.csv --bandwidth 1 --threshold 0.1 --at data.csv");
    assert_eq!(queried.column("novel"), ["false"; 3]);
}

#[test]
fn novelty_ranks_among_a_calibration_set_and_controls_false_discoveries() {
    let held_out: String = (1..=19).map(|step| format!("{}\n", f64::from(step) / 10.0)).collect();
    let folder = Folder::with("x\n0\n").and("at.csv", "x\n0\n1.75\n5\n-6\n");
    let folder = folder.and("held.csv", format!("X\n{held_out}"));
    let fit = "novelty data.csv --bandwidth 1 --calibration held.csv --at at.csv";
    let run = folder.run(&format!("{fit} --alpha 0.16 --save model.kde"));
    run.has("p_value", &[1.0, 0.15, 0.05, 0.05]);
    assert_eq!(run.column("novel"), ["false", "true", "true", "true"]);

    // The third p-value is above 0.16 * 3 / 4.
    for command in [fit, "novelty model.kde --at at.csv"] {
        let run = folder.run(&format!("{command} --fdr 0.16"));
        assert_eq!(run.column("novel"), ["false", "false", "true", "true"]);
    }
    folder.refuses("novelty data.csv --at at.csv --fdr 0.1", "pass --calibration");
    folder.refuses(&format!("{fit} --bounds ..1"), "held.csv, line 12, column \"X\": 1.1 is out");
    folder.refuses(&format!("{fit} --output held.csv"), "also an input");
    folder.refuses("novelty model.kde --calibration held.csv", "--calibration would change");
}

#[test]
fn the_example_table_suits_every_command() {
    let folder = Folder::with(BIRDS);
    let classified = folder.run("classify data.csv --label species");
    let (truth, predicted) = (classified.column("species"), classified.column("predicted"));
    assert!(truth.iter().zip(&predicted).filter(|(a, b)| a != b).count() <= 4);

    let clusters = folder.run("cluster data.csv").column("cluster");
    assert_eq!(clusters.iter().filter(|&name| name != "-1").collect::<BTreeSet<_>>().len(), 3);

    let novelty = folder.run("novelty data.csv");
    novelty.says("columns: wing_mm, mass_g (360 rows)\nnot used: species\nbandwidth: wing_mm = ");
    novelty.says("novel: 18 of 360 rows");
}

#[test]
fn errors_of_the_libraries_name_lines_and_columns() {
    let folder = Folder::with("x,y,c,w,z\n0,1,5,1,0\n\n2,3,5,-2,0\n");
    for (arguments, cause) in [
        ("density --weights w", "data.csv, line 4, column \"w\": the weight -2.0"),
        ("classify --label c --weights w", "data.csv, line 4, column \"w\""),
        ("cluster --columns x --weights z", "column \"z\": all the weights are zero"),
        ("novelty --columns x,y --bandwidth 1,0", "bandwidth of column \"y\" is 0.0"),
        ("density --columns x --bandwidth -1", "bandwidth of column \"x\" is -1.0"),
        ("density --columns x,y --bandwidth 1,2,3", "3 bandwidths for 2 columns (x, y)"),
        ("density --columns c", "data.csv: the sample has no spread"),
        ("density --columns x,y --grid 100000", "past the limit"),
        ("density --columns x,x", "\"x\" is asked for twice"),
        ("classify --columns x,c --label c", "\"c\" is asked for twice, or in two roles"),
        ("density --columns x --factors w", "line 4, column \"w\": the factor -2.0"),
        ("density --columns x,y --bounds y=..2", "line 4, column \"y\": 3.0 is outside"),
        ("novelty --columns x,y --periodic y=0..", "column \"y\" cannot have the period"),
        ("density --columns x --bounds y=0..", "column \"y\" is not among the model's: x"),
        (
            "density --columns x --bounds x=0.. --periodic 0..9",
            "\"x\" is given bounds or a period twice",
        ),
        ("density --bounds x=0-1", "give two ends"),
        ("classify", "with --label COL"),
        ("density --kernel bell", "bell"),
        ("density --tolerance 2", "tolerance is 2.0"),
        ("novelty --alpha 0.01", "at least 99 rows"),
        ("novelty --alpha 0.5 --threshold 1", "cannot be used with"),
        ("cluster --level 1 --mass 0.5", "cannot be used with"),
        ("density --grid 0", "a whole number, 2 or more"),
        ("density --grid 5 --at data.csv", "cannot be used with"),
    ] {
        folder.refuses(&format!("{arguments} data.csv"), cause);
    }
    folder.run("density data.csv --columns x,c").says("column \"c\" is constant");
}

#[test]
fn every_library_names_the_column_of_an_error() {
    let shifted =
        String::from_iter((0..40).map(|row| format!("{},{}\n", 70 + row % 9, 9000 + row)));
    let folder = Folder::with(BIRDS).and("grams.csv", format!("wing_mm,mass_g\n{shifted}"));
    folder.refuses("novelty data.csv --calibration grams.csv", "range in column \"mass_g\",");
    for command in ["density", "classify --label species", "cluster", "novelty"] {
        folder.refuses(&format!("{command} data.csv --bandwidth 1,0"), "of column \"mass_g\" is");
    }
}

#[test]
fn a_repair_gets_a_note_only_if_the_user_may_act_on_it() {
    // Rounded values, with every row three times.
    let row = |row: usize| format!("{};{},5;{}\n", row / 3 % 5, row / 3 * 37 % 101, row / 3 % 2);
    let folder = Folder::with(format!("x;y;k\n{}", String::from_iter((0..300).map(row))));
    for command in ["density", "classify --label k"] {
        let run = folder.run(&format!("{command} data.csv --bandwidth likelihood"));
        assert!(!run.stderr.contains("note:"), "{}", run.stderr);
    }
    let row = |row: usize| format!("{0}.25,{1}.5,{2}\n", row * row, 2 * row * row, row % 2);
    let folder = Folder::with(format!("x,twice,k\n{}", String::from_iter((0..60).map(row))));
    for command in ["density --exclude k", "classify --label k"] {
        let run = folder.run(&format!("{command} data.csv --bandwidth likelihood"));
        run.says("note: column \"twice\" is a linear function");
    }
}
