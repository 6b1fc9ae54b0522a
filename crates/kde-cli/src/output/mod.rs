//! What a command writes: its results, and any saved model and picture.

mod cells;
mod delimited;
mod destination;
mod draft;
mod format;
mod geojson;
mod geotiff;
mod pieces;
mod results;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub(crate) use self::geojson::{Feature, geojson};
pub(crate) use cells::Cells;
use delimited::Delimited;
pub(crate) use destination::is_closed_pipe;
use destination::{Claims, Destination, despite_closed_pipe};
pub(crate) use format::MapFormat;
use format::ResultFormat;
pub(crate) use geotiff::{Crs, Raster};
use pieces::Piece;
pub(crate) use pieces::csv_pieces;
pub(crate) use results::{Results, numeric};

use crate::plot::{Appearance, Figure, Format, Shown};
use crate::progress;
use crate::table::Sheet;

#[derive(clap::Args)]
#[command(next_help_heading = "Output (each file is replaced whole or not at all)")]
pub(crate) struct OutputPaths {
    /// Write the results here: as Parquet if the name ends in .parquet, with tabs if in .tsv, as
    /// a map if in .tif or .geojson, and otherwise as CSV [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Save the model, with the columns that it uses, to be given as DATA later
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// Draw the model, as SVG or PNG by the file's extension. With more than two columns, it
    /// draws pairs from at most five of them
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    appearance: Appearance,
}

pub(crate) struct Outputs {
    pub(crate) results: Results,
    pub(crate) appearance: Appearance,
    model: Option<Destination>,
    picture: Option<(Format, Destination)>,
}

impl Outputs {
    /// Checks and opens every output, before any work is done.
    pub(crate) fn open(paths: &OutputPaths, inputs: &[&Path]) -> Result<Self> {
        let mut claims = Claims::new(inputs.iter().copied());
        let output = paths.output.as_deref().unwrap_or(Path::new("-"));
        let (format, destination) = (ResultFormat::of(output)?, claims.open(output)?);
        let model = paths.save.as_deref().map(|path| claims.open(path)).transpose()?;
        let open_picture = |path| anyhow::Ok((Format::of(path)?, claims.open(path)?));
        let picture = paths.plot.as_deref().map(open_picture).transpose()?;
        let results = Results { destination, format, outlasts_reader: picture.is_some() };
        Ok(Self { results, appearance: paths.appearance.clone(), model, picture })
    }

    /// Writes the model's file, if one was asked for.
    pub(crate) fn save(&mut self, encode: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        self.model.as_mut().map_or(Ok(()), |file| despite_closed_pipe(file.write(&encode()?)))
    }

    pub(crate) fn has_picture(&self) -> bool {
        self.picture.is_some()
    }

    /// Somewhere to gather rows for the picture, if one was asked for.
    pub(crate) fn for_picture<T: Default>(&self) -> Option<T> {
        self.picture.as_ref().map(|_| T::default())
    }

    /// Writes the picture's file, if one was asked for.
    pub(crate) fn plot(
        &mut self,
        sheet: &Sheet,
        draw: impl FnOnce(Shown) -> Result<Figure>,
    ) -> Result<()> {
        let Some((format, file)) = &mut self.picture else { return Ok(()) };
        progress::begin("drawing", None);
        let figure = draw(Shown::of(sheet, &self.appearance)?)?;
        file.write(&self.appearance.titled(figure).render(*format)?)
    }

    /// Puts every file in its place, or none.
    pub(crate) fn commit(self) -> Result<()> {
        let files = self.model.into_iter().chain(self.picture.map(|(_, file)| file));
        destination::commit_all(files.chain([self.results.destination]))
    }
}
