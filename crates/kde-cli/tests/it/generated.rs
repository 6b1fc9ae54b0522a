//! The reader on generated tables and on damaged ones.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{Folder, Run};

fn config() -> ProptestConfig {
    let base = ProptestConfig { failure_persistence: None, ..Default::default() };
    match base.rng_seed {
        RngSeed::Random => ProptestConfig { rng_seed: RngSeed::Fixed(1), ..base },
        RngSeed::Fixed(_) => base,
    }
}

const DENSITY: &str = "density data.csv --bandwidth 1";

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_dialect_gives_back_the_values_and_the_text(
        rows in vec((-1e6..1e6, "[xé][a-z,;|\t\n\" ]{0,6}z", -1e-9..1e-9), 1..20),
        delimiter in select(b",;\t|".to_vec()),
        mark in select(vec![".", ","]),
        style in select(vec![csv::QuoteStyle::Necessary, csv::QuoteStyle::Always]),
        end in select(vec![csv::Terminator::CRLF, csv::Terminator::Any(b'\n')]),
    ) {
        let mut builder = csv::WriterBuilder::new();
        builder.delimiter(delimiter).quote_style(style).terminator(end);
        let mut writer = builder.from_writer(Vec::new());
        writer.write_record(["x", "name", "y"]).unwrap();
        for (x, name, y) in &rows {
            let [x, y] = [x, y].map(|value: &f64| format!("{value:?}").replace('.', mark));
            writer.write_record([&x, name, &y]).unwrap();
        }
        let run = Folder::with(writer.into_inner().unwrap()).run(DENSITY);
        run.says("columns: x, y (");
        let (xs, names, ys): (Vec<f64>, Vec<String>, Vec<f64>) = rows.into_iter().collect();
        prop_assert_eq!((run.numbers("x"), run.column("name"), run.numbers("y")), (xs, names, ys));
    }

    #[test]
    fn damaged_text_gives_finite_rows_or_an_error_that_names_the_file(
        text in "(x,y\n|x;y\r\n|x\n)?([0-9]{1,4}|[,;.\t\r\n\" e−\u{feff}-]){0,30}",
    ) {
        let folder = Folder::with(text);
        let run = Run::from(folder.command(DENSITY).output().unwrap());
        if run.code == Some(0) {
            let logs = run.numbers("log_density");
            run.says(&format!("({} rows)", logs.len()));
            prop_assert!(logs.iter().all(|log| log.is_finite()));
        } else {
            prop_assert_eq!(run.code, Some(1));
            run.says("error: data.csv");
        }
    }
}
