//! Runs other programs, from the root of the repository.

use std::{
    ffi::OsStr,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// The root of the repository.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the repository")
}

/// A command for `program`, with `arguments` split at spaces. Add paths with [`Command::arg`].
pub(crate) fn command(program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).current_dir(root());
    command
}

/// A command for the cargo that built this program.
pub(crate) fn cargo(arguments: &str) -> Command {
    command(env!("CARGO"), arguments)
}

/// Ways to run a command that fail unless it succeeds.
pub(crate) trait Run {
    /// Prints the command and runs it, letting its output through.
    fn run(&mut self) -> Result<()>;

    /// Runs the command and returns its standard output.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        println!("$ {}", describe(self));
        finish(self.stdout(Stdio::inherit())).map(drop)
    }

    fn read(&mut self) -> Result<String> {
        Ok(String::from_utf8(finish(self)?)?)
    }
}

fn finish(command: &mut Command) -> Result<Vec<u8>> {
    let line = describe(command);
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed with {}", output.status);
    Ok(output.stdout)
}

fn describe(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name();
    let words = program.into_iter().chain(command.get_args()).map(OsStr::to_string_lossy);
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_an_error_that_names_the_command() {
        assert!(cargo("--version").read().unwrap().starts_with("cargo "));
        let error = command("git", "config no.such-key").run().unwrap_err().to_string();
        assert!(error.contains("`git config no.such-key` failed"), "{error}");
    }
}
