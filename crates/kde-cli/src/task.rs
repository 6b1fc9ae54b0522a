//! The one path that every command takes:
//!
//! ```text
//! open the outputs -> read DATA -> open --at -> fit or reuse -> save -> answer -> commit
//! ```
//!
//! Whatever can be checked is checked before the fit, and no file changes before the last step.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kde_core::Settings;

use crate::data::{Data, FITTING, Fitting, Wanted, explain};
use crate::model::{self, Kind};
use crate::output::{MapFormat, OutputPaths, Outputs, is_closed_pipe};
use crate::progress;
use crate::source::{Source, is_standard_stream};
use crate::table::{Dialect, Sheet, Stream};

/// What one command does along that path. Its fields are its own flags.
pub(crate) trait Task: clap::Args {
    type Model: Kind;

    fn needs(&self) -> Needs<'_> {
        Needs::default()
    }

    /// Refuses at once what cannot be done for queries of this many columns, or in this kind of map.
    fn check(&self, _columns: usize, map: Option<MapFormat>) -> Result<()> {
        map.map_or(Ok(()), |format| Err(format.refusal()))
    }

    fn fit(&self, sheet: &Sheet, settings: Settings, dialect: &Dialect) -> Result<Self::Model>;

    /// Applies the flags that can change a saved model with no new fit.
    fn reuse(&self, saved: Self::Model) -> Result<Self::Model> {
        Ok(saved)
    }

    fn answer(&self, model: &Self::Model, job: Job) -> Result<()>;
}

/// The inputs and columns that a command's own flags name.
#[derive(Default)]
pub(crate) struct Needs<'a> {
    pub(crate) at: Option<&'a Path>,
    pub(crate) other_input: Option<&'a Path>,
    pub(crate) label: Option<&'a str>,
    /// Whether columns of text are used by default, and may then be missing from the queries.
    pub(crate) uses_text: bool,
    /// Columns that the model has and the queries lack.
    pub(crate) given: Vec<&'a str>,
    /// The column whose categories each get a model. It becomes the last feature.
    pub(crate) by: Option<&'a str>,
    pub(crate) has_grid: bool,
}

/// What a command answers from, and where it writes.
pub(crate) struct Job<'a> {
    /// The table that the model was fitted to.
    pub(crate) sheet: &'a mut Sheet,
    pub(crate) at: Option<Stream>,
    pub(crate) outputs: &'a mut Outputs,
}

/// A command's own flags, with those that all commands take.
#[derive(clap::Args)]
pub(crate) struct Invocation<T: Task> {
    /// A table as text (CSV, TSV or columns between spaces) or as Parquet, a model written by
    /// --save, or - for standard input
    data: PathBuf,

    /// The columns to use, by name or by position from 1 [default: every numeric one that is not
    /// an ID or a label, and has no other role; for `classify`, also those of text; for a map file,
    /// those of --geo]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,

    /// Columns to leave out of those that are used by default
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "columns")]
    #[arg(help_heading = FITTING)]
    exclude: Vec<String>,

    #[command(flatten)]
    task: T,

    #[command(flatten)]
    fitting: Fitting,

    #[command(flatten)]
    outputs: OutputPaths,

    #[command(flatten)]
    dialect: Dialect,
}

impl<T: Task> Invocation<T> {
    /// `refits` are the flags in use that only make sense when DATA is a table.
    pub(crate) fn run(&self, refits: &[String]) -> Result<()> {
        let Self { data, columns, exclude, task, fitting, outputs, dialect } = self;
        let Needs { at, other_input, label, uses_text, given, by, has_grid } = task.needs();
        let inputs: Vec<&Path> = [Some(&**data), at, other_input].into_iter().flatten().collect();
        let piped = inputs.iter().filter(|path| is_standard_stream(path)).count();
        ensure!(piped <= 1, "two inputs cannot both be standard input");
        let mut outputs = Outputs::open(outputs, &inputs)?;

        let map = outputs.results.map_format();
        outputs.appearance.check_use(has_grid || outputs.has_picture())?;

        // A map is of the place alone, unless other columns are asked for.
        let columns = if map.is_some() && columns.is_empty() { &fitting.geo } else { columns };
        let wanted =
            Wanted { columns, excluded: exclude, given: &given, by, label, uses_text, fitting };
        let Data { mut sheet, saved } = Data::read(data, dialect, &wanted, refits)?;
        let queried = queried_columns(&sheet, &given)?;
        let is_grouped = by.is_some() || saved.as_ref().is_some_and(Kind::is_grouped);
        task.check(queried.len() - usize::from(is_grouped), map)?;
        outputs.appearance.axes(&sheet)?;
        let open =
            |path| Stream::open_like(Source::open(path)?, dialect, &sheet, &queried, uses_text);
        let at = at.map(open).transpose()?;

        progress::begin("fitting", None);
        let model = match saved {
            Some(saved) => task.reuse(saved),
            None => task.fit(&sheet, fitting.settings(&sheet)?, dialect),
        };
        let model = model.map_err(|error| explain(error, &sheet))?;
        model.to_model().describe(&sheet);
        outputs.save(|| model::encode(model.to_model(), &sheet))?;

        match task.answer(&model, Job { sheet: &mut sheet, at, outputs: &mut outputs }) {
            Err(error) if !is_closed_pipe(&error) => Err(explain(error, &sheet)),
            _ => outputs.commit(),
        }
    }
}

/// The model's columns, less those whose values are given.
fn queried_columns(sheet: &Sheet, given: &[&str]) -> Result<Vec<usize>> {
    let given = given.iter().map(|name| sheet.find_feature(name)).collect::<Result<Vec<_>>>()?;
    let free = sheet.features().iter().enumerate().filter(|(at, _)| !given.contains(at));
    let free: Vec<usize> = free.map(|(_, &column)| column).collect();
    ensure!(!free.is_empty(), "--given leaves no column to estimate");
    Ok(free)
}
