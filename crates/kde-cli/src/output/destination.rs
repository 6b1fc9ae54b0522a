//! Where the results go: standard output, or a file that is replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;

use crate::options::Options;
use crate::table::is_standard_stream;

pub(crate) enum Destination {
    StandardOutput,
    /// A device or a named pipe, which is written to and must not be replaced.
    Stream(PathBuf),
    /// An absolute path, with any link followed.
    File(PathBuf),
}

impl Destination {
    /// Checks what can be checked before the work, and writes nothing.
    pub(crate) fn of(options: &Options) -> Result<Self> {
        let Some(path) = options.output.as_deref().filter(|path| !is_standard_stream(path)) else {
            return Ok(Self::StandardOutput);
        };
        let inputs = [Some(options.data.as_path()), options.at.as_deref()].into_iter().flatten();
        Self::at(path, inputs).with_context(|| cannot_write(path))
    }

    fn at<'a>(path: &Path, mut inputs: impl Iterator<Item = &'a Path>) -> Result<Self> {
        let Ok(existing) = fs::metadata(path) else {
            let path = path::absolute(path)?;
            ensure!(path.parent().is_some_and(Path::is_dir), "its folder does not exist");
            return Ok(Self::File(path));
        };
        ensure!(!existing.is_dir(), "it is a folder");
        if !existing.is_file() {
            return Ok(Self::Stream(path.to_owned()));
        }
        let output = Handle::from_path(path)?;
        let is_output = |input: &Path| {
            // Merely opening a named pipe would disturb it.
            let handle = if is_standard_stream(input) {
                Handle::stdin().ok()
            } else {
                input.is_file().then(|| Handle::from_path(input).ok()).flatten()
            };
            handle.is_some_and(|input| input == output)
        };
        ensure!(!inputs.any(is_output), "it is also an input");
        ensure!(!existing.permissions().readonly(), "it is read-only");
        Ok(Self::File(fs::canonicalize(path)?))
    }

    pub(super) fn write(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        match self {
            Self::StandardOutput => {
                fill(&mut io::stdout().lock()).context("cannot write the results")
            }
            Self::Stream(path) => File::create(path)
                .map_err(Into::into)
                .and_then(|mut stream| fill(&mut stream))
                .with_context(|| cannot_write(path)),
            Self::File(path) => replace(path, fill).with_context(|| cannot_write(path)),
        }
    }
}

fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    // Made as any new file is, since a temporary file's own permissions are private.
    let folder = path.parent().unwrap_or(path);
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(&mut draft)?;
    draft.as_file().sync_all()?;
    draft.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
