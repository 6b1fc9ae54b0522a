//! `kde sample`.

use anyhow::Result;
use kde_core::{Points, Settings, seeded_rng};
use kde_density::Density;

use super::estimate::Estimate;
use super::given::Given;
use crate::output::{Cells, numeric};
use crate::plot::{self, Marks};
use crate::queries::Queries;
use crate::table::{Dialect, Sheet};
use crate::task::{Job, Needs, Task};

pub(super) const EXAMPLES: &str = "\
Examples:
  kde sample birds.csv --count 1000 --seed 7
  kde sample birds.csv --count 50 --given wing_mm=75 --bounds mass_g=0..";

#[derive(clap::Args)]
pub(super) struct Draw {
    /// The number of rows to draw. They are written as they are drawn, so it has no limit
    #[arg(long, short = 'n', value_name = "N")]
    count: usize,

    /// The seed of the generator, which is PCG64. The same seed gives the same rows
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    conditions: Given,

    #[command(flatten)]
    estimate: Estimate,
}

impl Task for Draw {
    type Model = Density;

    fn needs(&self) -> Needs<'_> {
        Needs { given: self.conditions.names(), ..Needs::default() }
    }

    fn fit(&self, sheet: &Sheet, settings: Settings, _: &Dialect) -> Result<Density> {
        Ok(self.estimate.fit(sheet.points(), settings)?)
    }

    fn answer(&self, kde: &Density, Job { sheet, outputs, .. }: Job) -> Result<()> {
        let kde = self.conditions.apply(&kde.clone().into(), sheet)?.each.remove(0);
        let mut rng = seeded_rng(self.seed);
        let drawn = Queries::made(sheet, self.count, |rows| {
            Ok(Points::from(&kde.sample(rows.len(), &mut rng)?).to_row_major().into_owned())
        });
        let mut marks: Option<Marks> = outputs.for_picture();
        outputs.results.write_beside(drawn, &numeric([""; 0]), |batch| {
            if let Some(marks) = &mut marks {
                marks.add(batch.points, |_| Some(0))?;
            }
            Ok(|_, _: &mut Cells| {})
        })?;
        outputs.plot(sheet, |shown| plot::sample(&kde, &shown, &marks.unwrap_or_default()))
    }
}
