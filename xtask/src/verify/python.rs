//! Lints, format and types of the repository's Python.

use std::env;

use anyhow::{Result, ensure};

use super::Outcome;
use crate::{
    shell::{Run, command, root},
    venv::{PYTHON, Venv},
};

pub(super) fn check() -> Result<Outcome> {
    if command(PYTHON, "--version").read().is_err() {
        ensure!(env::var_os("CI").is_none(), "{PYTHON} is missing, and CI skips no check");
        return Ok(Outcome::Skipped { reason: "python3 is missing, so ruff and mypy did not run" });
    }
    // Tracked files, and new ones that are not ignored.
    let listing =
        command("git", "ls-files -z --cached --others --exclude-standard *.py *.pyi").read()?;
    let files: Vec<&str> = listing.split('\0').filter(|file| root().join(file).is_file()).collect();
    if files.is_empty() {
        return Ok(Outcome::Skipped { reason: "there are no Python files" });
    }
    let venv = Venv::prepare("lint", "xtask/lint-requirements.txt")?;
    for tool in ["ruff check", "ruff format --check", "mypy --strict --ignore-missing-imports"] {
        venv.python(&format!("-m {tool}")).args(&files).run()?;
    }
    Ok(Outcome::Passed)
}
