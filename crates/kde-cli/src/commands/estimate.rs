//! What `density` and `sample` share: the estimate, and `--chain`.

use kde_core::{Points, Result, Settings};
use kde_density::Density;

use crate::data::FITTING;

#[derive(clap::Args)]
pub(super) struct Estimate {
    /// The rows are a Markov chain in order, or several end to end, and so are not independent
    #[arg(long, help_heading = FITTING)]
    chain: bool,
}

impl Estimate {
    pub(super) fn fit(&self, rows: Points, settings: Settings) -> Result<Density> {
        Density::builder().settings(settings).chain(self.chain).fit(rows)
    }
}
