//! Where one output goes: standard output, or a file that is replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;

use super::draft::{Draft, Replaced, Staged};
use crate::progress;
use crate::source::is_standard_stream;

pub(super) struct Destination {
    name: String,
    sink: Sink,
}

enum Sink {
    StandardOutput,
    /// A device or a named pipe, which is written to and must not be replaced.
    Stream(File),
    Draft(Draft),
}

/// The files that a command reads or writes, so that none is put to a second use as an output.
pub(super) struct Claims {
    inputs: Vec<Handle>,
    outputs: Vec<(PathBuf, Option<Handle>)>,
}

impl Claims {
    pub(super) fn new<'a>(inputs: impl Iterator<Item = &'a Path>) -> Self {
        let inputs = inputs.filter_map(|path| identity(path, Handle::stdin)).collect();
        Self { inputs, outputs: Vec::new() }
    }

    /// Checks and opens an output. No file changes before [`commit_all`].
    pub(super) fn open(&mut self, path: &Path) -> Result<Destination> {
        let name = match is_standard_stream(path) {
            true => "standard output".to_owned(),
            false => path.display().to_string(),
        };
        let sink = self.claim(path).and_then(|path| Ok(Sink::open(&path)?));
        Ok(Destination { sink: sink.with_context(|| cannot_write(&name))?, name })
    }

    fn claim(&mut self, path: &Path) -> Result<PathBuf> {
        let (handle, path) = (identity(path, Handle::stdout), resolved(path)?);
        let is_input = handle.as_ref().is_some_and(|handle| self.inputs.contains(handle));
        ensure!(!is_input, "it is also an input");
        let is_same = |(other_path, other): &(PathBuf, Option<Handle>)| {
            *other_path == path || (handle.is_some() && *other == handle)
        };
        ensure!(!self.outputs.iter().any(is_same), "it is also another output");
        // If standard output is redirected to this file, replacing it would lose what it holds.
        let is_behind = |stream| handle.is_some() && handle == identity(Path::new("-"), stream);
        let path = if is_behind(Handle::stdout) {
            PathBuf::from("-")
        } else {
            ensure!(!is_behind(Handle::stderr), "it is also standard error");
            path
        };
        self.outputs.push((path.clone(), handle));
        Ok(path)
    }
}

/// A handle that identifies an existing regular file, under any of its names.
fn identity(path: &Path, standard_stream: fn() -> io::Result<Handle>) -> Option<Handle> {
    if is_standard_stream(path) {
        let is_file = |handle: &Handle| handle.as_file().metadata().is_ok_and(|it| it.is_file());
        standard_stream().ok().filter(is_file)
    } else {
        // Merely opening a named pipe would disturb it.
        path.is_file().then(|| Handle::from_path(path).ok()).flatten()
    }
}

/// A file's absolute path, with any link followed.
fn resolved(path: &Path) -> Result<PathBuf> {
    if is_standard_stream(path) {
        return Ok(path.to_owned());
    }
    if path.is_file() {
        return Ok(path.canonicalize()?);
    }
    ensure!(!path.to_string_lossy().ends_with(path::is_separator), "it is a folder");
    // A link to a file that is yet to be made. A loop of links is another kind of error.
    if let Ok(target) = fs::read_link(path)
        && fs::metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    {
        return resolved(&path::absolute(path)?.with_file_name(target));
    }
    let absolute = path::absolute(path)?;
    match (absolute.parent(), absolute.file_name()) {
        (Some(folder), Some(name)) if !path.exists() => {
            Ok(folder.canonicalize().context("its folder does not exist")?.join(name))
        }
        _ => Ok(path.to_owned()),
    }
}

impl Sink {
    fn open(path: &Path) -> io::Result<Self> {
        match fs::metadata(path) {
            _ if is_standard_stream(path) => Ok(Self::StandardOutput),
            Ok(old) if old.is_dir() => Err(io::Error::other("it is a folder")),
            Ok(old) if !old.is_file() => File::create(path).map(Self::Stream),
            Ok(old) if old.permissions().readonly() => Err(io::Error::other("it is read-only")),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Draft::open(path).map(Self::Draft),
        }
    }
}

impl Destination {
    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.sink {
            Sink::StandardOutput if io::stdout().is_terminal() => {
                progress::suspend(|| io::stdout().write_all(bytes))
            }
            Sink::StandardOutput => io::stdout().write_all(bytes),
            Sink::Stream(file) => file.write_all(bytes),
            Sink::Draft(draft) => draft.file.write_all(bytes),
        };
        written.with_context(|| cannot_write(&self.name))
    }

    /// Ends the writing. A file is then whole, and waits to be put in its place.
    fn finish(self) -> Result<Option<(String, Staged)>> {
        let context = || cannot_write(&self.name);
        match self.sink {
            Sink::StandardOutput => {
                despite_closed_pipe(io::stdout().flush().with_context(context))?
            }
            Sink::Stream(_) => {}
            Sink::Draft(draft) => {
                return Ok(Some((context(), draft.finish().with_context(context)?)));
            }
        }
        Ok(None)
    }
}

/// Finishes every output, and then puts each file in its place. If one fails, the others are undone.
pub(super) fn commit_all(outputs: impl Iterator<Item = Destination>) -> Result<()> {
    let files: Vec<_> =
        outputs.filter_map(|one| one.finish().transpose()).collect::<Result<_>>()?;
    let (count, mut replaced) = (files.len(), Vec::new());
    for (failure, staged) in files {
        match staged.replace(replaced.len() + 1 < count) {
            Ok(done) => replaced.push(done),
            Err(error) => {
                replaced.into_iter().for_each(Replaced::undo);
                return Err(error).context(failure);
            }
        }
    }
    Ok(())
}

fn cannot_write(name: &str) -> String {
    format!("cannot write {name}")
}

/// Whether the reader of an output, such as `head`, has all that it wants.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Lets the other outputs go on when this one's reader has left.
pub(super) fn despite_closed_pipe(outcome: Result<()>) -> Result<()> {
    outcome.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}
