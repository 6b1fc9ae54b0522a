//! `kde density`.

mod answers;
mod cells;
mod grid;
mod maps;

use anyhow::{Result, bail, ensure};
use kde_core::{Grid, Settings};
use kde_density::Density;

use super::At;
use super::estimate::Estimate;
use super::given::Given;
use crate::arguments::Span;
use crate::columnar::ColumnType::Boolean;
use crate::data::FITTING;
use crate::model::{Estimates, group_names};
use crate::output::{Cells, Crs, MapFormat, Outputs, Results, numeric};
use crate::plot::{self, Marks};
use crate::queries::Queries;
use crate::report::{self, quoted, rounded};
use crate::table::{Dialect, Sheet};
use crate::task::{Job, Needs, Task};
use grid::GridDensities;

pub(super) const EXAMPLES: &str = "\
Examples:
  kde density birds.csv --columns mass_g --grid 200 --cdf
  kde density birds.csv --at sightings.csv --kernel epanechnikov --bandwidth 4,2.5
  kde density birds.csv --modes
  kde density birds.csv --mass 0.95
  kde density birds.csv --given wing_mm=75 --quantiles 0.05,0.5,0.95
  kde density birds.csv --columns mass_g --between 15..20 --between 30..
  kde density birds.csv --columns mass_g --by species --plot masses.svg
  kde density events.csv --geo lon,lat --grid 500 --output heat.tif
  kde density events.csv --geo lon,lat --mass 0.5,0.95 --output zones.geojson";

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

    /// Add `inside`, or `inside_<P>` for each of several: whether each query is in the
    /// highest-density region that holds this probability. The region's level goes to standard
    /// error, and so do one column's intervals. A .geojson output gets the regions themselves, and a picture their contours
    #[arg(long, value_name = "P[,P..]", value_delimiter = ',', allow_negative_numbers = true)]
    mass: Vec<f64>,

    /// The projected system that the two columns are in, for a .tif output
    #[arg(long, value_name = "EPSG:N", requires = "grid", conflicts_with = "geo")]
    crs: Option<Crs>,

    /// Fit an estimate to each group of rows that share a value in this column. A query gets its own
    /// group's answer, and a grid, quantiles or modes are listed for each group
    #[arg(long, value_name = "COL", help_heading = FITTING)]
    by: Option<String>,

    #[command(flatten)]
    conditions: Given,

    #[command(flatten)]
    estimate: Estimate,
}

impl Task for Evaluate {
    type Model = Estimates;

    fn needs(&self) -> Needs<'_> {
        let (at, given, by) =
            (self.queries.at.as_deref(), self.conditions.names(), self.by.as_deref());
        Needs { at, given, by, has_grid: !self.grid.is_empty(), ..Needs::default() }
    }

    fn check(&self, columns: usize, map: Option<MapFormat>) -> Result<()> {
        let is_plain = !(self.cdf || self.gradient || self.modes) && self.queries.at.is_none();
        match map {
            Some(MapFormat::GeoTiff) if is_plain && !self.grid.is_empty() => {}
            _ if self.crs.is_some() => {
                bail!("--crs labels a GeoTIFF: end the --output's name in .tif")
            }
            Some(MapFormat::GeoJson)
                if is_plain && !self.mass.is_empty() && self.grid.is_empty() => {}
            Some(format) => return Err(format.refusal()),
            None => {}
        }
        if !self.grid.is_empty() {
            let axes = if map.is_some() { 2 } else { columns.max(1) };
            Grid::new(self.grid.iter().cycle().take(axes).map(|&nodes| (0.0, 1.0, nodes)))?;
        }
        if let Some(&value) = self.mass.iter().find(|&&mass| !(mass > 0.0 && mass < 1.0)) {
            return Err(kde_core::Error::InvalidMass { value }.into());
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

    fn fit(&self, sheet: &Sheet, settings: Settings, _: &Dialect) -> Result<Estimates> {
        match self.by {
            Some(_) => {
                Estimates::by_group(sheet, &settings, |rows, own| self.estimate.fit(rows, own))
            }
            None => Ok(self.estimate.fit(sheet.points(), settings)?.into()),
        }
    }

    fn answer(&self, estimates: &Estimates, Job { sheet, at, outputs }: Job) -> Result<()> {
        let estimates = &self.conditions.apply(estimates, sheet)?;
        if self.cdf || self.gradient {
            // This refuses a categorical column.
            estimates.each[0].plain()?;
        }
        let are_marked = at.is_some() || self.modes || !self.quantiles.is_empty();
        let mut marks = outputs.for_picture().filter(|_| are_marked);
        let limits = Vec::from_iter(outputs.appearance.axes(sheet)?.iter().map(|axis| axis.limits));
        let is_mass_unused = !self.mass.is_empty() && !outputs.has_picture();
        let Outputs { results, .. } = outputs;
        match results.map_format() {
            Some(MapFormat::GeoTiff) => {
                ensure!(
                    !is_mass_unused,
                    "a GeoTIFF has no regions: write those of --mass as .geojson"
                );
                results.write(&maps::raster(estimates, sheet, (&self.grid, &limits), self.crs)?)?
            }
            Some(MapFormat::GeoJson) => {
                results.write(&maps::regions(estimates, sheet, &self.mass)?)?
            }
            None if !self.between.is_empty() => {
                write_intervals(estimates, sheet, &self.between, results)?
            }
            None => {
                let rows = Queries::at_or_own(at, sheet);
                self.write_densities(estimates, (sheet, &limits), rows, results, marks.as_mut())?;
            }
        }
        outputs.plot(sheet, |shown| match estimates.is_grouped {
            true => plot::groups(&estimates.each, sheet, shown, &self.mass, marks.as_ref()),
            false => plot::density(&estimates.each[0], &shown, &self.mass, marks.as_ref()),
        })
    }
}

impl Evaluate {
    /// `rows` are the queries unless a flag asks for others. `limits` has an entry for each column.
    fn write_densities(
        &self,
        estimates: &Estimates,
        (sheet, limits): (&Sheet, &[Option<Span>]),
        rows: Queries,
        results: &mut Results,
        mut marks: Option<&mut Marks>,
    ) -> Result<()> {
        let (log_levels, mut on_grid) = (self.log_levels(estimates, sheet)?, None);
        let listed = |points: &dyn Fn(&Density) -> Result<Vec<f64>>| {
            let each = estimates
                .each
                .iter()
                .enumerate()
                .map(|(at, kde)| Ok(in_group(estimates, at, points(kde)?)));
            anyhow::Ok(Queries::listed(sheet, each.collect::<Result<Vec<_>>>()?.concat()))
        };
        let queries = if !self.grid.is_empty() {
            let grid = grid::lay_out(estimates, &self.grid, limits)?;
            on_grid = GridDensities::new(estimates, &grid)?;
            let len = grid.len();
            Queries::made(sheet, len * estimates.each.len(), move |rows| {
                let of_group = |at: usize| {
                    let nodes = rows.start.saturating_sub(at * len)..len.min(rows.end - at * len);
                    in_group(estimates, at, grid.nodes(nodes))
                };
                Ok((rows.start / len..rows.end.div_ceil(len)).flat_map(of_group).collect())
            })
        } else if !self.quantiles.is_empty() {
            listed(&|kde| Ok(kde.quantiles(&self.quantiles)?))?
        } else if self.modes {
            listed(&|kde| Ok(kde.modes()?.into_iter().flat_map(|mode| mode.point).collect()))?
        } else {
            rows
        };
        let (kde, added) =
            (&estimates.each[0], &self.added(&sheet.feature_names()[..estimates.supports().len()]));
        let leading = numeric(["probability"]).into_iter().filter(|_| !self.quantiles.is_empty());
        results.write_beside(queries, &Vec::from_iter(leading.chain(added.clone())), |batch| {
            let (points, start) = (batch.points, batch.start);
            if let Some(marks) = &mut marks {
                marks.add(points, |_| Some(0))?;
            }
            let answers = match &on_grid {
                Some(grid) => self.answers(
                    kde,
                    points,
                    grid.logs(kde.textbook().numbers(), batch)?,
                    &log_levels[0],
                )?,
                None if estimates.is_grouped => self.by_group(estimates, points, &log_levels)?,
                None => self.answers(kde, points, kde.log_density(points)?, &log_levels[0])?,
            };
            Ok(move |row: usize, cells: &mut Cells| {
                cells.numbers(
                    (start + row).checked_rem(self.quantiles.len()).map(|at| self.quantiles[at]),
                );
                for (column, (_, of_type)) in answers.iter().zip(added) {
                    match column[row] {
                        value if value.is_nan() => cells.text(""),
                        value if matches!(of_type, Boolean) => cells.boolean(value == 1.0),
                        value => cells.number(value),
                    }
                }
            })
        })
    }

    /// For each estimate, the log of the level that holds each probability of `--mass`.
    fn log_levels(&self, estimates: &Estimates, sheet: &Sheet) -> Result<Vec<Vec<f64>>> {
        let mut all = vec![Vec::new(); estimates.each.len()];
        for (at, kde) in estimates.each.iter().enumerate().filter(|_| !self.mass.is_empty()) {
            all[at] = kde.log_levels_holding(&self.mass)?;
            let group = estimates.is_grouped.then(|| &*group_names(sheet)[at]);
            for (&log, &mass) in all[at].iter().zip(&self.mass) {
                report_level(log, mass, group);
                if kde.dimension() == 1 {
                    let intervals =
                        report::list(kde.intervals_holding(mass)?.into_iter().map(span));
                    report::line(format_args!("intervals: {intervals}"));
                }
            }
        }
        Ok(all)
    }
}

/// Points of one estimate as rows of the table, which end with its group if there are groups.
fn in_group(estimates: &Estimates, group: usize, points: Vec<f64>) -> Vec<f64> {
    let rows = points.chunks(estimates.supports().len());
    if estimates.is_grouped {
        rows.flat_map(|row| row.iter().copied().chain([group as f64])).collect()
    } else {
        points
    }
}

fn node_count(text: &str) -> Result<usize, &'static str> {
    let count = text.trim().parse().ok().filter(|&count| count >= 2);
    count.ok_or("give the number of nodes along an axis: a whole number, 2 or more")
}

/// An interval's ends, which keep all their digits if it is short beside its distance from 0.
fn span((low, high): (f64, f64)) -> String {
    match high - low > 1e-3 * low.abs() {
        true => format!("{} to {}", rounded(low), rounded(high)),
        false => format!("{low:?} to {high:?}"),
    }
}

fn report_level(log_level: f64, mass: f64, group: Option<&str>) {
    let (level, log) = (rounded(log_level.exp()), rounded(log_level));
    let group = group.map(|name| format!(" in the group {}", quoted(name))).unwrap_or_default();
    report::line(format_args!("level: {level} (log {log}) holds the probability {mass}{group}"));
}

fn write_intervals(
    estimates: &Estimates,
    sheet: &Sheet,
    intervals: &[Span],
    results: &mut Results,
) -> Result<()> {
    let mut rows = Vec::new();
    for (group, kde) in estimates.each.iter().enumerate() {
        for &Span { low, high } in intervals {
            rows.push((group, [low, high, kde.probability(low, high)?]));
        }
    }
    let own = Vec::from_iter(sheet.feature_columns().pop().filter(|_| estimates.is_grouped));
    results.write_table(own, &numeric(["low", "high", "probability"]), |cells| {
        for (group, row) in rows {
            if estimates.is_grouped {
                cells.text(&group_names(sheet)[group]);
            }
            cells.numbers(row);
            cells.end_row();
        }
    })
}
