//! `kde novelty`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use kde_core::Settings;
use kde_novelty::{Error, NoveltyDetector, Scores};

use super::At;
use crate::columnar::ColumnType::{Boolean, Number};
use crate::data::FITTING;
use crate::output::Cells;
use crate::plot::{self, Scored};
use crate::queries::Queries;
use crate::report::{self, rounded};
use crate::source::Source;
use crate::table::{Dialect, Sheet, Stream};
use crate::task::{Job, Needs, Task};

pub(super) const EXAMPLES: &str = "\
Examples:
  kde novelty birds.csv --alpha 0.01
  kde novelty birds.csv --at sightings.csv --threshold 1e-4
  kde novelty birds.csv --calibration more_birds.csv --at sightings.csv --fdr 0.1";

#[derive(clap::Args)]
pub(super) struct Novelty {
    #[command(flatten)]
    queries: At,

    /// The false-alarm rate: a row is novel where its p-value is at most this [default: 0.05]
    #[arg(long, value_name = "A", group = "cut", allow_negative_numbers = true)]
    alpha: Option<f64>,

    /// In place of --alpha, the density below which a row is novel
    #[arg(long, value_name = "G", group = "cut", allow_negative_numbers = true)]
    threshold: Option<f64>,

    /// In place of --alpha, the false-discovery rate: the expected fraction of false alarms among
    /// the flagged rows. It needs a calibration set, and holds all of --at in memory
    #[arg(long, value_name = "Q", group = "cut", requires = "at", allow_negative_numbers = true)]
    fdr: Option<f64>,

    /// A table of nominal rows that are not in DATA. A query's p-value is then its rank among these
    #[arg(long, value_name = "FILE", help_heading = FITTING)]
    calibration: Option<PathBuf>,
}

impl Task for Novelty {
    type Model = NoveltyDetector;

    fn needs(&self) -> Needs<'_> {
        let (at, other_input) = (self.queries.at.as_deref(), self.calibration.as_deref());
        Needs { at, other_input, ..Needs::default() }
    }

    fn fit(&self, sheet: &Sheet, settings: Settings, dialect: &Dialect) -> Result<NoveltyDetector> {
        let builder = NoveltyDetector::builder().settings(settings);
        let builder = match (self.alpha, self.threshold) {
            (Some(alpha), _) => builder.alpha(alpha),
            (_, Some(gamma)) => builder.threshold(gamma),
            (None, None) => builder,
        };
        let Some(path) = &self.calibration else {
            ensure!(
                self.fdr.is_none(),
                "--fdr needs nominal rows that are not in DATA: pass --calibration"
            );
            return Ok(builder.fit(sheet.points())?);
        };
        let held_out =
            Stream::open_like(Source::open(path)?, dialect, sheet, sheet.features(), false)?;
        let held_out = held_out.into_sheet()?;
        builder.calibration(held_out.points()).fit(sheet.points()).map_err(|error| match error {
            Error::CalibrationOutOfBounds { row, column, value } => {
                let place = held_out.locate(row, held_out.features()[column]);
                anyhow!("{place}: {value:?} is out of bounds")
            }
            error => error.into(),
        })
    }

    fn reuse(&self, saved: NoveltyDetector) -> Result<NoveltyDetector> {
        Ok(match (self.alpha, self.threshold) {
            (Some(alpha), _) => saved.with_alpha(alpha)?,
            (_, Some(gamma)) => saved.with_threshold(gamma)?,
            (None, None) => saved,
        })
    }

    fn answer(&self, detector: &NoveltyDetector, Job { sheet, at, outputs }: Job) -> Result<()> {
        let (are_queries, mut scored) = (at.is_some(), outputs.for_picture::<Scored>());
        // Leaving each row out, and controlling false discoveries, score all the rows together.
        let held;
        let (queries, together) = match (at, self.fdr) {
            (None, _) => (Queries::Held(sheet), Some(detector.score_training_rows()?)),
            (Some(stream), Some(rate)) => {
                held = stream.into_sheet()?;
                (Queries::Held(&held), Some(detector.score_with_fdr(held.points(), rate)?))
            }
            (at, None) => (Queries::at_or_own(at, sheet), None),
        };

        let (mut novel, mut all, mut log_threshold) = (0, 0, detector.log_threshold());
        let mut count_novel = |scores: Scores| {
            novel += scores.flags().iter().filter(|&&is_novel| is_novel).count();
            (all, log_threshold) = (all + scores.flags().len(), scores.log_threshold());
            Arc::new(scores)
        };
        let together = together.map(&mut count_novel);
        let added = [("log_density", Number), ("p_value", Number), ("novel", Boolean)];
        outputs.results.write_beside(queries, &added, |batch| {
            let (scores, start) = match &together {
                Some(scores) => (scores.clone(), batch.start),
                None => (count_novel(detector.score(batch.points)?), 0),
            };
            if let Some(scored) = &mut scored {
                scored.add(batch.points, &scores, start)?;
            }
            Ok(move |row: usize, cells: &mut Cells| {
                let row = start + row;
                cells.numbers([scores.log_densities()[row], scores.p_values()[row]]);
                cells.boolean(scores.flags()[row]);
            })
        })?;
        let level = rounded(log_threshold);
        let score = detector.mapped_density().map_or("log density", |_| "score");
        report::line(format_args!("novel: {novel} of {all} rows, below the {score} {level}"));
        let scored = scored.unwrap_or_default();
        outputs.plot(sheet, |shown| plot::novelty(detector, &shown, &scored, are_queries))
    }
}
