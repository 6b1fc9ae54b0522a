//! The search for a bandwidth that suits clustering, and for the number of clusters.
//!
//! It works on a bounded [`Trial`] sample, over a ladder of bandwidths around the one of greatest
//! likelihood. Each [`Rung`] puts forward some partitions, and a [`vote`] chooses among them.

mod rung;
mod trial;
mod vote;

use kde_core::KdeBuilder;

use crate::{Kde, Result};
use rung::Rung;
use trial::Trial;

/// The rungs, in half octaves from the likelihood's bandwidth. Below these the estimate is mostly
/// noise, and above them few clusters survive.
const LADDER: std::ops::RangeInclusive<i32> = -1..=3;

/// For a number of clusters that no rung has, the ladder goes on down to a sixteenth.
const LOWEST_RUNG: i32 = -8;

/// What the search found.
pub(crate) struct Choice {
    /// The estimate's settings, with the bandwidth.
    pub(crate) density: KdeBuilder,
    /// The number of clusters that the sample shows, if the bandwidth is the one that shows them.
    pub(crate) count: Option<usize>,
}

/// Chooses for the rows of `pilot`, which has the settings of `density` but a rule of thumb for its
/// bandwidth. The bandwidth suits the `wanted` number of clusters, or else the number found.
pub(crate) fn choose(density: KdeBuilder, pilot: &Kde, wanted: Option<usize>) -> Result<Choice> {
    let Some(trial) = Trial::new(pilot)? else {
        return Ok(Choice { density: density.bandwidth(pilot.bandwidth()), count: Some(1) });
    };
    let mut rungs = LADDER
        .filter_map(|step| Rung::new(&trial, step).transpose())
        .collect::<Result<Vec<_>>>()?;
    let (mut step, count) = vote::on_count(&trial, &rungs).unwrap_or((0.0, 1));
    if let Some(wanted) = wanted.filter(|&wanted| wanted != count) {
        for lower in (LOWEST_RUNG..*LADDER.start()).rev() {
            // The graph has some peaks that the final tree lacks, so one to spare is not enough.
            if rungs.iter().all(|rung| rung.peak_count() / 2 < wanted) {
                rungs.extend(Rung::new(&trial, lower)?);
            }
        }
        step = vote::on_bandwidth(&trial, &rungs, wanted).unwrap_or(LOWEST_RUNG.into());
    }
    Ok(Choice {
        density: trial.settle(density, pilot, step),
        count: wanted.is_none_or(|wanted| wanted == count).then_some(count),
    })
}
