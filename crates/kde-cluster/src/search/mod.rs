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

/// In many dimensions the rows are still alone at those bandwidths. The ladder then goes on, up to
/// this rung, until two rungs give the usual row as much company as itself.
const HIGHEST_RUNG: i32 = 10;

/// With less company than this, a rung's peaks are single rows, and it has no vote.
const LEAST_COMPANY: f64 = 0.05;
const ANY_COMPANY: f64 = f64::NEG_INFINITY;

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
    let mut rungs = climb(&trial, LEAST_COMPANY)?;
    if rungs.is_empty() {
        rungs = climb(&trial, ANY_COMPANY)?;
    }
    let plain_step = rungs.first().map_or(0.0, |rung| rung.step.max(0.0));
    let (mut step, count) = vote::on_count(&trial, &rungs).unwrap_or((plain_step, 1));
    if let Some(wanted) = wanted.filter(|&wanted| wanted != count) {
        for lower in (LOWEST_RUNG..rungs.first().map_or(0, |rung| rung.step as i32)).rev() {
            // The graph has some peaks that the final tree lacks, so one to spare is not enough.
            if rungs.iter().all(|rung| rung.peak_count() / 2 < wanted) {
                rungs.extend(Rung::new(&trial, lower, ANY_COMPANY)?);
            }
        }
        step = vote::on_bandwidth(&trial, &rungs, wanted).unwrap_or(LOWEST_RUNG.into());
    }
    Ok(Choice {
        density: trial.settle(density, pilot, step),
        count: wanted.is_none_or(|wanted| wanted == count).then_some(count),
    })
}

/// The rungs, from the first with this much company. Those below it would cost the most: where each
/// row is a peak, every edge needs its midpoint.
fn climb(trial: &Trial, least_company: f64) -> Result<Vec<Rung>> {
    let mut rungs: Vec<Rung> = Vec::new();
    for step in *LADDER.start()..=HIGHEST_RUNG {
        if step > *LADDER.end() && rungs.iter().filter(|rung| rung.company >= 1.0).count() >= 2 {
            break;
        }
        let least_company = if rungs.is_empty() { least_company } else { ANY_COMPANY };
        rungs.extend(Rung::new(trial, step, least_company)?);
    }
    Ok(rungs)
}
