//! Moves nodes onto the true peaks, so that a component too small to hold a site still has a node.

use super::{Lattice, Position, Spot, Terrain};
use crate::Result;

/// A climb ends at this stride, in steps. A sharp peak is then known to about 1e-6.
const LEAST_STRIDE: f64 = 1e-6;

/// Or where all around is within this of the top, which the terrain's own error is not.
const FLAT: f64 = 1e-9;

/// Twenty rounds halve the stride that far, and the others are for moves.
const ROUNDS: usize = 64;

/// Climbs from each peak of the grid above `floor`, and moves the node nearest the top onto it.
pub(super) fn raise_peaks(lattice: &mut Lattice, terrain: &Terrain, floor: f64) -> Result<()> {
    let heights = lattice.heights();
    let is_peak = |node: usize| {
        lattice.neighbours(node).all(|other| (heights[other], other) < (heights[node], node))
    };
    let peaks = (0..heights.len()).filter(|&node| heights[node] >= floor && is_peak(node));
    let starts =
        peaks.map(|node| Spot { position: lattice.site(node).cast(), height: heights[node] });
    let summits = climb(lattice, terrain, starts.collect())?;
    lattice.flood(terrain, summits.iter().map(|summit| summit.position), |_, _| false)?;
    summits.into_iter().for_each(|summit| lattice.raise(summit));
    Ok(())
}

/// Where a pattern search from each start ends. All climb in step, so that each round is one call
/// to the estimate.
fn climb(lattice: &Lattice, terrain: &Terrain, starts: Vec<Spot>) -> Result<Vec<Spot>> {
    let pattern: Vec<Position> = lattice.offsets().iter().map(|offset| offset.cast()).collect();
    let mut climbers: Vec<(Spot, f64)> = starts.into_iter().map(|start| (start, 0.5)).collect();
    let mut ends = Vec::new();
    for _ in 0..ROUNDS {
        let heights = terrain.heights(climbers.iter().flat_map(|&(spot, stride)| {
            pattern.iter().map(move |offset| spot.position + offset * stride)
        }))?;
        let advance = |((from, stride), heights): ((Spot, f64), &[f64])| {
            let (mut best, mut lowest) = (from, from.height);
            for (offset, &height) in pattern.iter().zip(heights) {
                lowest = lowest.min(height);
                if height > best.height + FLAT {
                    best = Spot { position: from.position + offset * stride, height };
                }
            }
            let stride = if best.height > from.height { stride } else { stride / 2.0 };
            if best.height - lowest > 4.0 * FLAT && stride >= LEAST_STRIDE {
                return Some((best, stride));
            }
            ends.push(best);
            None
        };
        let rounds = climbers.into_iter().zip(heights.chunks_exact(pattern.len()));
        climbers = rounds.filter_map(advance).collect();
    }
    ends.extend(climbers.into_iter().map(|(spot, _)| spot));
    Ok(ends)
}
