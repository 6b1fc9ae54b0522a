//! Components that are too small to hold a node.

use super::{Lattice, Position, Spot, Terrain};
use crate::Result;

/// A climb ends at this stride, in steps. A smooth peak is then known to about 1e-13, and a sharp
/// one to 1e-6.
const LEAST_STRIDE: f64 = 1e-6;

/// Twenty rounds halve the stride that far, and the others are for moves.
const ROUNDS: usize = 64;

/// Moves a node into each component of `{height >= level}` that has none.
///
/// Such a component shows as a row above the level in a cell whose corners are all below it, or as
/// a peak of the grid, between `floor` and the level, from which the terrain climbs past it.
pub(crate) fn capture_small_components(
    lattice: &mut Lattice,
    terrain: &Terrain,
    rows: &[Spot],
    floor: f64,
    level: f64,
) -> Result<()> {
    let summits = climb(lattice, terrain, low_peaks(lattice, floor, level), level)?;
    let is_missed = |lattice: &Lattice, spot: &Spot| {
        spot.height >= level
            && lattice.highest_corner(spot.position).is_none_or(|n| lattice.heights()[n] < level)
    };
    let missed: Vec<&Spot> =
        summits.iter().chain(rows).filter(|spot| is_missed(lattice, spot)).collect();
    if missed.is_empty() {
        return Ok(());
    }
    let is_above = |_, height| height >= level;
    lattice.flood(terrain, missed.iter().map(|spot| spot.position), is_above)?;
    for spot in missed {
        if is_missed(lattice, spot) {
            lattice.move_node(*spot);
        }
    }
    lattice.flood(terrain, [], is_above)
}

fn low_peaks(lattice: &Lattice, floor: f64, level: f64) -> Vec<Spot> {
    let heights = lattice.heights();
    let is_peak = |node: usize| {
        lattice.neighbours(node).all(|other| (heights[other], other) < (heights[node], node))
    };
    (0..heights.len())
        .filter(|&node| (floor..level).contains(&heights[node]) && is_peak(node))
        .map(|node| Spot { position: lattice.site(node), height: heights[node] })
        .collect()
}

/// Where a pattern search from each start ends: well above the level, or where it cannot reach it.
/// All climb in step, so that each round is one call to the estimate.
fn climb(lattice: &Lattice, terrain: &Terrain, starts: Vec<Spot>, level: f64) -> Result<Vec<Spot>> {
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
                if height > best.height {
                    best = Spot { position: from.position + offset * stride, height };
                }
            }
            // A concave peak within the pattern rises less above it than the pattern falls.
            let is_in_reach = best.height + (best.height - lowest) >= level;
            let stride = if best.height > from.height { stride } else { stride / 2.0 };
            // Going on until the whole pattern is inside leaves room for a contour around it.
            if is_in_reach && lowest < level && stride >= LEAST_STRIDE {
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
