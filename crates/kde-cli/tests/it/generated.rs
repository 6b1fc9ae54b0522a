//! The table reader and the model loader, on generated input and on damaged input.

use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::Folder;
use crate::columnar::WRITTEN_ELSEWHERE;
use crate::models::{COMMANDS, few_birds, sealed};

pub(crate) fn config() -> ProptestConfig {
    let base = ProptestConfig { failure_persistence: None, ..Default::default() };
    match base.rng_seed {
        RngSeed::Random => ProptestConfig { rng_seed: RngSeed::Fixed(1), ..base },
        RngSeed::Fixed(_) => base,
    }
}

const DENSITY: &str = "density data.csv --bandwidth 1";

/// Each command, with the file that it saves.
static MODELS: LazyLock<[(&str, Vec<u8>); 4]> = LazyLock::new(|| {
    let folder = Folder::with(few_birds());
    COMMANDS.map(|(command, flags)| {
        folder.run(&format!("{command} data.csv {flags} --save model.kde"));
        (command, folder.read("model.kde"))
    })
});

/// Ways to damage a file at some place.
#[derive(Clone, Debug)]
enum Damage {
    Truncate,
    Flip(u8),
    Insert(u8),
    Remove,
}

impl Damage {
    fn any() -> impl Strategy<Value = (Self, Index)> {
        let (flip, insert) =
            ((1..=u8::MAX).prop_map(Self::Flip), any::<u8>().prop_map(Self::Insert));
        (
            prop_oneof![1 => Just(Self::Truncate), 4 => flip, 1 => insert, 1 => Just(Self::Remove)],
            any::<Index>(),
        )
    }

    fn apply(&self, file: &[u8], at: usize) -> Vec<u8> {
        let mut file = file.to_vec();
        match *self {
            Self::Truncate => file.truncate(at),
            Self::Flip(bits) => file[at] ^= bits,
            Self::Insert(byte) => file.insert(at, byte),
            Self::Remove => _ = file.remove(at),
        }
        file
    }
}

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
        flag in select(vec!["", "--drop-bad-rows", "--header none", "--header 2"]),
    ) {
        let run = Folder::with(text).attempt(&format!("{DENSITY} {flag}"));
        if run.code == Some(0) {
            let logs = run.numbers("log_density");
            run.says(&format!("({} rows)", logs.len()));
            prop_assert!(logs.iter().all(|log| log.is_finite()));
        } else {
            prop_assert_eq!(run.code, Some(1));
            run.says("error: data.csv");
        }
    }

    #[test]
    fn no_row_of_a_damaged_table_is_lost_in_silence((damage, at) in Damage::any()) {
        let clean = few_birds();
        let header = clean.find('\n').unwrap() + 1;
        let file = damage.apply(clean.as_bytes(), header + at.index(clean.len() - header));
        let lines = file.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
        let run = Folder::with(&file).attempt(DENSITY);
        if run.code == Some(0) {
            run.says(&format!("columns: wing_mm, mass_g ({} rows)", lines.count() - 1));
        } else {
            prop_assert_eq!(run.code, Some(1));
            run.says("error: data.csv");
        }
    }

    #[test]
    fn damaged_parquet_gives_every_row_or_an_error_that_names_the_file(
        file in select(&WRITTEN_ELSEWHERE[..]),
        (damage, at) in Damage::any(),
    ) {
        let folder = Folder::with(damage.apply(file, at.index(file.len())));
        let run = folder.attempt(&format!("{DENSITY} --columns x,y"));
        if run.code == Some(0) {
            prop_assert_eq!(run.numbers("density").len(), 3);
        } else {
            prop_assert!(run.code == Some(1) && !run.stderr.contains("panicked"), "{}", run.stderr);
            run.says("error: data.csv");
        }
    }

    #[test]
    fn a_damaged_model_is_refused(
        kind in 0..4_usize,
        (damage, at) in Damage::any(),
        is_near_the_start: bool,
    ) {
        let (command, file) = &MODELS[kind];
        let at = at.index(if is_near_the_start { 40 } else { file.len() });
        let damaged = Folder::with("").and("model.kde", damage.apply(file, at));
        damaged.refuses(&format!("{command} model.kde"), "model.kde");
    }

    #[test]
    fn damage_under_a_true_checksum_gives_results_or_an_error(
        kind in 0..4_usize,
        (damage, at) in Damage::any(),
    ) {
        let (command, file) = &MODELS[kind];
        let body = file.splitn(2, |&byte| byte == b'\n').last().unwrap();
        let resealed = sealed(&damage.apply(body, at.index(body.len())));
        let run = Folder::with("").and("model.kde", resealed).attempt(&format!("{command} model.kde"));
        prop_assert!(matches!(run.code, Some(0 | 1)), "{}", run.stderr);
        prop_assert!(!run.stdout.contains("NaN"));
    }
}
