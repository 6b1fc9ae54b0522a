//! What a command writes: its results, and any saved model and picture.

mod cells;
mod destination;
mod pieces;
mod results;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub(crate) use cells::Cells;
pub(crate) use destination::is_closed_pipe;
use destination::{Claims, Destination};
pub(crate) use pieces::Piece;
pub(crate) use results::Results;

#[derive(clap::Args)]
#[command(next_help_heading = "Output (each file is replaced whole or not at all)")]
pub(crate) struct OutputPaths {
    /// Write the results here [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Save the model, with DATA's rows, to be given as DATA later
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

pub(crate) struct Outputs {
    pub(crate) results: Results,
    model: Option<Destination>,
}

impl Outputs {
    /// Checks and opens every output, before any work is done.
    pub(crate) fn open(paths: &OutputPaths, inputs: &[&Path]) -> Result<Self> {
        let mut claims = Claims::new(inputs.iter().copied());
        let destination = claims.open(paths.output.as_deref().unwrap_or(Path::new("-")))?;
        let model = paths.save.as_deref().map(|path| claims.open(path)).transpose()?;
        Ok(Self { results: Results { destination, outlasts_reader: false }, model })
    }

    /// Writes the model's file, if one was asked for.
    pub(crate) fn save(&mut self, encode: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        self.model.as_mut().map_or(Ok(()), |file| file.write(&encode()?))
    }

    /// Puts every file in its place.
    pub(crate) fn commit(self) -> Result<()> {
        self.model.into_iter().chain([self.results.destination]).try_for_each(Destination::commit)
    }
}
