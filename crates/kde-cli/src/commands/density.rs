//! `kde density`.

use anyhow::{Result, bail, ensure};
use kde_core::{Grid, Points, Settings};
use kde_density::Density;

use super::At;
use super::estimate::Estimate;
use super::given::Given;
use super::grid::GridDensities;
use crate::arguments::Span;
use crate::columnar::ColumnType::{self, Boolean, Number};
use crate::output::{Cells, Results, numeric};
use crate::plot::{self, Marks, Shown};
use crate::queries::{Batch, Queries};
use crate::report::{self, rounded};
use crate::table::{Dialect, Sheet};
use crate::task::{Job, Needs, Task};

pub(super) const EXAMPLES: &str = "\
Examples:
  kde density birds.csv --columns mass_g --grid 200 --cdf
  kde density birds.csv --at sightings.csv --kernel epanechnikov --bandwidth 4,2.5
  kde density birds.csv --modes
  kde density birds.csv --mass 0.95
  kde density birds.csv --given wing_mm=75 --quantiles 0.05,0.5,0.95
  kde density birds.csv --columns mass_g --between 15..20 --between 30..";

#[derive(clap::Args)]
pub(super) struct Evaluate {
    #[command(flatten)]
    queries: At,

    /// Query a grid over the sample, with this many nodes along every axis, or along each
    #[arg(long, value_name = "N[,N..]", value_delimiter = ',', group = "queries")]
    #[arg(value_parser = node_count)]
    grid: Vec<usize>,

    /// Query the quantiles at these probabilities, and add `probability` (one column)
    #[arg(long, value_name = "P[,P..]", value_delimiter = ',', group = "queries")]
    quantiles: Vec<f64>,

    /// Query the density's peaks, the highest first
    #[arg(long, group = "queries")]
    modes: bool,

    /// In place of densities, write an interval's `low`, `high` and `probability` (one column). LOW
    /// or HIGH may be left out. Repeat the flag for more intervals
    #[arg(long, value_name = "LOW..HIGH", allow_hyphen_values = true, group = "queries")]
    #[arg(conflicts_with_all = ["cdf", "gradient", "mass"])]
    between: Vec<Span>,

    /// Add `cdf` and `survival`: the probabilities below and above each query (one column)
    #[arg(long)]
    cdf: bool,

    /// Add `gradient_<column>` for each column
    #[arg(long)]
    gradient: bool,

    /// Add `inside`: whether each query is in the highest-density region that holds this
    /// probability. The region's level goes to standard error
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    mass: Option<f64>,

    #[command(flatten)]
    conditions: Given,

    #[command(flatten)]
    estimate: Estimate,
}

impl Task for Evaluate {
    type Model = Density;

    fn needs(&self) -> Needs<'_> {
        Needs { at: self.queries.at.as_deref(), given: self.conditions.names(), ..Needs::default() }
    }

    fn check(&self, columns: usize) -> Result<()> {
        if !self.grid.is_empty() {
            Grid::new(self.grid.iter().cycle().take(columns).map(|&nodes| (0.0, 1.0, nodes)))?;
        }
        let is_cumulative = self.cdf || !self.quantiles.is_empty() || !self.between.is_empty();
        ensure!(
            columns == 1 || !is_cumulative,
            "--cdf, --quantiles and --between need one column, but there are {columns}: choose one \
             with --columns"
        );
        if let Some(value) = self.quantiles.iter().find(|&&value| !(value > 0.0 && value < 1.0)) {
            bail!("--quantiles has the probability {value:?}; each must be above 0 and below 1");
        }
        Ok(())
    }

    fn fit(&self, sheet: &Sheet, settings: Settings, _: &Dialect) -> Result<Density> {
        self.estimate.fit(sheet, settings)
    }

    fn answer(&self, kde: &Density, Job { sheet, at, outputs }: Job) -> Result<()> {
        let kde = &self.conditions.apply(kde, sheet)?;
        let needs_numbers = self.cdf || self.gradient;
        needs_numbers.then(|| kde.plain()).transpose()?;
        let are_marked = at.is_some() || self.modes || !self.quantiles.is_empty();
        let mut marks = outputs.for_picture().filter(|_| are_marked);
        if self.between.is_empty() {
            let rows = Queries::at_or_own(at, sheet);
            self.write_densities(kde, sheet, rows, &mut outputs.results, marks.as_mut())?;
        } else {
            write_intervals(kde, &self.between, &mut outputs.results)?;
        }
        outputs.plot(|| plot::density(kde, &Shown::of(sheet)?, marks.as_ref()))
    }
}

impl Evaluate {
    /// `rows` are the queries unless a flag asks for others.
    fn write_densities(
        &self,
        kde: &Density,
        sheet: &Sheet,
        rows: Queries,
        results: &mut Results,
        mut marks: Option<&mut Marks>,
    ) -> Result<()> {
        let log_level = self.mass.map(|mass| log_level_holding(kde, mass)).transpose()?;
        let (textbook, mut on_grid) = (kde.textbook().numbers(), None);
        let queries = if !self.grid.is_empty() {
            let (grid, inside) = kde.default_grid(&self.grid)?;
            if let Some(inside) = inside {
                let percent = (1e4 * inside).floor() / 100.0;
                report::line(format_args!("grid: holds at least {percent}% of the probability"));
            }
            if textbook.kernel().kernel().is_compact() {
                on_grid = Some(GridDensities::new(textbook, &grid)?);
            }
            Queries::made(sheet, grid.len(), move |nodes| Ok(grid.nodes(nodes)))
        } else if !self.quantiles.is_empty() {
            Queries::listed(sheet, kde.quantiles(&self.quantiles)?)
        } else if self.modes {
            Queries::listed(sheet, kde.modes()?.into_iter().flat_map(|mode| mode.point).collect())
        } else {
            rows
        };
        results.write_beside(queries, &self.added(&sheet.feature_names()), |batch| {
            if let Some(marks) = &mut marks {
                marks.add(batch.points, |_| Some(0))?;
            }
            let logs = match &on_grid {
                Some(densities) => densities.logs(textbook, batch)?,
                None => kde.log_density(batch.points)?,
            };
            self.evaluate(kde, batch, logs, log_level)
        })
    }

    /// The names of the columns that [`evaluate`](Self::evaluate) fills, in the same order.
    fn added(&self, names: &[String]) -> Vec<(String, ColumnType)> {
        let fixed = [
            ("probability", Number, !self.quantiles.is_empty()),
            ("density", Number, true),
            ("log_density", Number, true),
            ("cdf", Number, self.cdf),
            ("survival", Number, self.cdf),
            ("inside", Boolean, self.mass.is_some()),
        ];
        let fixed = fixed.into_iter().filter(|&(.., is_asked)| is_asked);
        let gradients =
            names.iter().filter(|_| self.gradient).map(|name| format!("gradient_{name}"));
        fixed.map(|(name, of_type, _)| (name.into(), of_type)).chain(numeric(gradients)).collect()
    }

    fn evaluate<'a>(
        &'a self,
        kde: &Density,
        batch: &Batch,
        logs: Vec<f64>,
        log_level: Option<f64>,
    ) -> Result<impl Fn(usize, &mut Cells) + use<'a>> {
        let probabilities = self.quantiles.get(batch.start..).unwrap_or_default();
        // A CDF, a level and a gradient are of all the columns, so a query with a gap has none.
        let (values, width) = (batch.points.to_row_major(), batch.points.dimension());
        let is_asked = self.cdf || self.gradient || log_level.is_some();
        let rows = values.chunks(width).enumerate().take_while(|_| is_asked);
        let whole =
            Vec::from_iter(rows.filter(|(_, row)| !row.iter().any(|x| x.is_nan())).map(|it| it.0));
        let values = batch.points.select(&whole);
        let tails = self.cdf.then(|| anyhow::Ok([kde.cdf(&values)?, kde.survival(&values)?]));
        let tails = tails.transpose()?;
        let points = Points::from_row_major(&values, width)?;
        let gradient = self.gradient.then(|| kde.gradient(points)).transpose()?;
        Ok(move |row: usize, cells: &mut Cells| {
            cells.numbers(probabilities.get(row).copied());
            cells.numbers([logs[row].exp(), logs[row]]);
            let Ok(at) = whole.binary_search(&row) else {
                let count =
                    2 * tails.iter().len() + log_level.iter().len() + width * gradient.iter().len();
                return (0..count).for_each(|_| cells.text(""));
            };
            cells.numbers(tails.iter().flatten().map(|tail| tail[at]));
            if let Some(log_level) = log_level {
                cells.boolean(logs[row] >= log_level);
            }
            if let Some(gradient) = &gradient {
                cells.numbers(gradient.row(at).iter().copied());
            }
        })
    }
}

fn node_count(text: &str) -> Result<usize, &'static str> {
    let count = text.trim().parse().ok().filter(|&count| count >= 2);
    count.ok_or("give the number of nodes along an axis: a whole number, 2 or more")
}

fn log_level_holding(kde: &Density, mass: f64) -> Result<f64> {
    let log_level = kde.log_levels_holding(&[mass])?[0];
    let (level, log) = (rounded(log_level.exp()), rounded(log_level));
    report::line(format_args!("level: {level} (log {log}) holds the probability {mass}"));
    Ok(log_level)
}

fn write_intervals(kde: &Density, intervals: &[Span], results: &mut Results) -> Result<()> {
    let row = |&Span { low, high }: &Span| Ok([low, high, kde.probability(low, high)?]);
    let rows = intervals.iter().map(row).collect::<Result<Vec<_>>>()?;
    results.write_table(Vec::new(), &numeric(["low", "high", "probability"]), |cells| {
        for row in rows {
            cells.numbers(row);
            cells.end_row();
        }
    })
}
