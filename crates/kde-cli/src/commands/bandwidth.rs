//! `kde bandwidth`.

use anyhow::Result;
use kde_core::{Kde, Settings, TableKde};

use crate::columnar::ColumnType::{Number, Text};
use crate::plot;
use crate::table::{Dialect, Sheet};
use crate::task::{Job, Task};

pub(super) const EXAMPLES: &str = "\
Examples:
  kde bandwidth birds.csv
  kde bandwidth birds.csv --columns mass_g --bandwidth sheather-jones --kernel epanechnikov
  kde bandwidth birds.csv --bandwidth likelihood:covariance";

#[derive(clap::Args)]
pub(super) struct Bandwidth {}

impl Task for Bandwidth {
    type Model = TableKde;

    fn fit(&self, sheet: &Sheet, settings: Settings, _: &Dialect) -> Result<TableKde> {
        Ok(Kde::builder().settings(settings).fit_table(sheet.points())?)
    }

    fn answer(&self, kde: &TableKde, Job { sheet, outputs, .. }: Job) -> Result<()> {
        let (names, bandwidth) = (sheet.numeric_names(), kde.numbers().bandwidth());
        let mut header = vec![("column".to_owned(), Text), ("bandwidth".to_owned(), Number)];
        if bandwidth.matrix().is_some() {
            header.extend(names.iter().map(|name| (format!("matrix_{name}"), Number)));
        }
        outputs.results.write_table(Vec::new(), &header, |cells| {
            for (at, (name, &width)) in names.iter().zip(bandwidth.per_axis()).enumerate() {
                cells.text(name);
                cells.number(width);
                if let Some(matrix) = bandwidth.matrix() {
                    cells.numbers(matrix.row(at).iter().copied());
                }
                cells.end_row();
            }
        })?;
        outputs.plot(sheet, |shown| plot::bandwidth(kde.numbers(), &shown))
    }
}
