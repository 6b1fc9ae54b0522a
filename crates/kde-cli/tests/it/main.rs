//! The real binary, run in a scratch folder.

mod columnar;
mod commands;
mod crossed;
mod destinations;
mod encodings;
mod examples;
mod features;
mod generated;
mod grammar;
mod groups;
mod kept;
mod manners;
mod maps;
mod mixed;
mod models;
mod numbers;
mod plots;
mod reading;
mod streaming;
mod writing;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

const BIRDS: &str = include_str!("../../examples/birds.csv");

struct Folder(TempDir);

impl Folder {
    /// A folder whose file `data.csv` holds these bytes.
    fn with(data: impl AsRef<[u8]>) -> Self {
        Self(TempDir::new().unwrap()).and("data.csv", data)
    }

    fn and(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kde"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        command
    }

    fn attempt(&self, arguments: &str) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> Run {
        let run = self.attempt(arguments);
        assert_eq!(run.code, Some(0), "{arguments}: {}", run.stderr);
        run
    }

    /// Checks for a failure with no results and one message, which holds `cause`.
    #[track_caller]
    fn refuses(&self, arguments: &str, cause: &str) {
        let run = self.attempt(arguments);
        let errors: Vec<_> = run.stderr.lines().filter(|line| line.starts_with("error:")).collect();
        assert!(matches!(errors[..], [error] if error.contains(cause)), "{cause}: {}", run.stderr);
        assert!(matches!(run.code, Some(1..=3)) && run.stdout.is_empty(), "{}", run.stdout);
    }
}

struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|text| text.try_into().unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Run {
    fn header(&self) -> &str {
        self.stdout.lines().next().unwrap()
    }

    fn column(&self, name: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_reader(self.stdout.as_bytes());
        let at = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
        reader.records().map(|row| row.unwrap()[at].to_owned()).collect()
    }

    fn numbers(&self, name: &str) -> Vec<f64> {
        self.column(name).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    /// Checks a column to the default tolerance, with room for a ratio of two densities.
    #[track_caller]
    fn has(&self, name: &str, expected: &[f64]) {
        let found = self.numbers(name);
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.into_iter().zip(expected) {
            assert!((found - expected).abs() <= 2e-6 * expected.abs(), "{found} for {expected}");
        }
    }

    #[track_caller]
    fn says(&self, words: &str) {
        assert!(self.stderr.contains(words), "no {words:?} in {}", self.stderr);
    }
}
