//! What `density` and `sample` share: the estimate, and `--chain`.

use anyhow::Result;
use kde_core::Settings;
use kde_density::Density;

use crate::data::FITTING;
use crate::table::Sheet;

#[derive(clap::Args)]
pub(super) struct Estimate {
    /// The rows are a Markov chain in order, or several end to end, and so are not independent
    #[arg(long, help_heading = FITTING)]
    chain: bool,
}

impl Estimate {
    pub(super) fn fit(&self, sheet: &Sheet, settings: Settings) -> Result<Density> {
        Ok(Density::builder().settings(settings).chain(self.chain).fit(sheet.points())?)
    }
}
