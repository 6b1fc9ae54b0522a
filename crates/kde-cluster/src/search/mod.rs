//! The search for a bandwidth that suits clustering.
//!
//! It builds the tree of a [`SearchSample`] at several bandwidths around the one that maximises the
//! leave-one-out likelihood, and chooses the one with the most significant peaks (Genovese,
//! Perone-Pacifico, Verdinelli and Wasserman, 2016). It searches again with other proportions
//! between the columns, and on correlated columns' principal [`Components`], and takes such a kernel
//! if it shows more clusters.

mod sample;

use std::ops::RangeInclusive;

use kde_core::Repair;
use kde_core::data::median;

use crate::components::Components;
use crate::graph::Rules;
use crate::hierarchy::{Hierarchy, Need};
use crate::noise::{Prominence, Sampling};
use crate::significance::Scores;
use crate::{Bandwidth, Kde, Kernel, Result, Shape, height};
use sample::SearchSample;

/// The grid of bandwidths. Step `k` is `2^(k/2)` times the likelihood's bandwidth. Below these the
/// estimate is mostly noise, and above them few clusters survive.
const STEPS: RangeInclusive<i32> = -2..=3;

/// In many dimensions the rows are still isolated at those bandwidths. The grid is then extended,
/// up to this step at most, until a typical row has one whole neighbour at two of its bandwidths.
const HIGHEST_STEP: i32 = 10;

/// Skip a bandwidth at which a typical row has fewer neighbours than this. Every row would be its
/// own mode, and the density would be needed at every edge's midpoint.
const LEAST_NEIGHBOURS: f64 = 0.05;

/// Past this many critical spacings, a wider spacing is no reason to prefer a bandwidth.
const AMPLE_SPACING: f64 = 3.0;

/// Of bandwidths that are otherwise equal, the one whose step is nearest to these wins. With one
/// cluster that is the likelihood's own, which may yet show small groups as separate components.
/// With several it is the next wider, so that fewer new points are noise. Neither is a whole number
/// or a half, so that no two steps are equally near.
const PREFERRED_FOR_ONE: f64 = 0.25;
const PREFERRED_FOR_SEVERAL: f64 = 0.75;

/// The clarity that each step from the preferred one costs: only enough to break a tie.
const TIE_BREAK: f64 = 1e-9;

/// What the search found.
pub(crate) struct Selection {
    pub(crate) bandwidth: Bandwidth,
    pub(crate) repairs: Vec<Repair>,
}

/// One bandwidth, and how well it suits the sample.
struct Candidate {
    /// The kernel's standard deviations.
    widths: Vec<f64>,
    /// The number of clusters that it shows.
    count: usize,
    /// Decides between equal counts, and greater is better. With several clusters it is the
    /// [spacing](Scores::spacing) of the weakest; with one, how well the rows are connected.
    clarity: f64,
}

/// Chooses a bandwidth for the rows, kernel and supports of `pilot`, whose own is a rule of thumb.
/// It suits the `wanted` number of clusters, or else the number found. The search starts from `shape`.
pub(crate) fn choose(pilot: &Kde, wanted: Option<usize>, shape: Shape) -> Result<Selection> {
    let (rule, deviation) = (pilot.bandwidth(), pilot.kernel().deviation());
    let Some(mut columns) = SearchSample::of_columns(pilot, shape)? else {
        return Ok(Selection { bandwidth: rule.into(), repairs: rule.repairs().into() });
    };
    let ratio = pilot.effective_size() / columns.kde.effective_size();
    let (mut best, mut components) = (best_candidate(&mut columns, wanted, ratio)?, None);
    if best.count > 1
        && let Some(mut sample) = columns.in_whole_spreads()?
    {
        let other = best_candidate(&mut sample, wanted, ratio)?;
        best = if other.count > best.count { other } else { best };
    }
    if let Some(mut sample) = columns.in_marginal_bandwidths()? {
        let other = best_candidate(&mut sample, wanted, ratio)?;
        if other.count > 1 && (other.count, other.clarity) > (best.count, best.clarity) {
            best = other;
        }
    }
    if let Some(of) = Components::of(&columns.kde, &columns.minima, pilot.supports()) {
        let other = best_candidate(&mut columns.projected(&of)?, wanted, ratio)?;
        if other.count > best.count.max(1) {
            (best, components) = (other, Some(of));
        }
    }
    let widths = best.widths;

    let mut of_columns = if components.is_some() { columns.widths(0) } else { widths.clone() };
    let mut repairs = columns.kde.bandwidth().repairs().to_vec();
    // A column may be constant only among the rows drawn.
    repairs.retain(|repair| {
        let &Repair::ConstantColumn { column } = repair else { return true };
        of_columns[column] = rule.per_axis()[column] * deviation;
        rule.repairs().contains(repair)
    });
    let bandwidth = match components {
        Some(components) => {
            (components.covariance(&widths, &of_columns) / deviation.powi(2)).into()
        }
        None => sample::capped(of_columns.iter().map(|of| of / deviation), pilot.supports()).into(),
    };
    Ok(Selection { bandwidth, repairs })
}

/// The step of the grid that shows the most clusters, up to any number `wanted`. The whole sample
/// is `ratio` times the size of this one.
fn best_candidate(
    sample: &mut SearchSample,
    wanted: Option<usize>,
    ratio: f64,
) -> Result<Candidate> {
    let mut sampling = Sampling::of(&sample.kde)?;
    sampling.size *= ratio;
    let mut best = Candidate { widths: sample.widths(0), count: 0, clarity: 0.0 };
    let mut steps_with_neighbours = 0;
    for step in *STEPS.start()..=HIGHEST_STEP {
        let Some(kde) = sample.widened(step)? else { break };
        let heights = height::of_rows(&kde, &sample.graph.rows)?;
        // What the other rows add at the median vertex, as a multiple of what its own row adds.
        let neighbours =
            Prominence::new(&kde).count(median(&mut heights.clone())) / sampling.copies - 1.0;
        if neighbours < LEAST_NEIGHBOURS {
            continue;
        }
        let scores = sample.scores(&kde, heights, sampling)?;
        let count = match wanted {
            Some(count) => count.min(scores.len()),
            // The whole sample may confirm clusters that this one only suggests.
            None if ratio >= 2.0 => scores.count().max(scores.strong_majority()),
            None => scores.count(),
        };
        // With no clusters to show, a bandwidth only has to join up the rows. The number of
        // neighbours that does so grows as `ln n` (Penrose, 2003).
        let (clarity, preferred) = match count {
            0 | 1 => ((2.0 * ratio * neighbours / sampling.size.ln()).min(1.0), PREFERRED_FOR_ONE),
            _ => (scores.spacing(count).min(AMPLE_SPACING), PREFERRED_FOR_SEVERAL),
        };
        let clarity = clarity - TIE_BREAK * (f64::from(step) - preferred).abs();
        if (count, clarity) > (best.count, best.clarity) {
            best = Candidate { widths: sample.widths(step), count, clarity };
        }
        steps_with_neighbours += usize::from(neighbours >= 1.0);
        if step >= *STEPS.end() && steps_with_neighbours >= 2 {
            break;
        }
    }
    Ok(best)
}

/// The number of significant peaks under a fixed Gaussian kernel of the same spread with no bounds,
/// or `None` if the estimate is that already. The test is calibrated only for such an estimate: a
/// reflection at a bound, for one, doubles the noise.
pub(crate) fn count_on_plain(kde: &Kde) -> Result<Option<usize>> {
    let supports = sample::periods(kde);
    if kde.kernel().kernel() == &Kernel::Gaussian
        && kde.factors().is_none()
        && supports == kde.supports()
    {
        return Ok(None);
    }
    let bandwidth = kde.bandwidth().times(kde.kernel().deviation())?;
    let plain = sample::gaussian(&Vec::from_iter(kde.shares()), &supports)
        .bandwidth(&bandwidth)
        .repairs(kde.bandwidth().repairs());
    let hierarchy = Hierarchy::new(plain.fit(kde.points())?, Need::Peaks, Rules::default())?;
    Ok(Some(Scores::of(&hierarchy)?.count()))
}
