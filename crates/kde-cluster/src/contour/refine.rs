//! Vertices that lie on the true level set, and enough of them.

use super::Border;
use super::segments::Segments;
use crate::Result;
use crate::grid::{GridDensity, Position};

/// Twenty halvings take a bracket of one step down to 1e-6. Bisection also finds a discontinuity.
const BISECTIONS: usize = 20;

/// A side is straight enough once the curve is within this fraction of its length. A circle's
/// polygon then lacks 4e-5 of its area.
const FLATNESS: f64 = 2e-3;

/// Each split halves that fraction, and a quarter of a circle starts at 0.2.
const SPLITS: usize = 7;

/// A segment along which the density crosses a level.
pub(super) struct Bracket {
    pub(super) inside: Position,
    pub(super) outside: Position,
    pub(super) level: f64,
}

impl Bracket {
    fn middle(&self) -> Position {
        (self.inside + self.outside) / 2.0
    }
}

/// The crossing in each bracket. All are halved in step, in one call to the estimate.
pub(super) fn crossings(
    density: &GridDensity,
    mut brackets: Vec<Bracket>,
) -> Result<Vec<Position>> {
    for _ in 0..BISECTIONS {
        let heights = density.unrolled_heights(brackets.iter().map(Bracket::middle))?;
        for (bracket, height) in brackets.iter_mut().zip(heights) {
            let middle = bracket.middle();
            *(if height >= bracket.level { &mut bracket.inside } else { &mut bracket.outside }) =
                middle;
        }
    }
    Ok(brackets.iter().map(|bracket| bracket.inside).collect())
}

/// A side of a ring. `order` is its start's place around the ring, and it runs on for `span`.
#[derive(Clone, Copy)]
struct Side {
    ring: usize,
    order: usize,
    span: usize,
    from: Position,
    to: Position,
}

impl Side {
    /// The point opposite its middle, so many lengths away from the core.
    fn beside(&self, lengths: f64) -> Position {
        let along = self.to - self.from;
        (self.from + self.to) / 2.0 + Position::new(along.y, -along.x, 0.0) * lengths
    }
}

/// Splits the rings' sides on the level set until they follow it, but never so that rings cross.
pub(super) fn round_off(density: &GridDensity, rings: &mut [Border]) -> Result<()> {
    let span = 1 << SPLITS;
    let mut open = Vec::new();
    for (ring, Border { vertices, .. }) in rings.iter().enumerate() {
        let ends = vertices.iter().zip(vertices.iter().cycle().skip(1)).enumerate();
        open.extend(ends.map(|(i, (&from, &to))| Side { ring, order: i * span, span, from, to }));
    }
    let mut settled = Vec::new();
    for _ in 0..SPLITS {
        // Across each side: half its length in, just in, just out, and further out.
        const PROBES: [f64; 5] = [-0.5, -FLATNESS, FLATNESS, 0.5, 1.0];
        let heights = density
            .unrolled_heights(open.iter().flat_map(|side| PROBES.map(|p| side.beside(p))))?;
        let (mut bent, mut brackets) = (Vec::new(), Vec::new());
        for (side, heights) in open.drain(..).zip(heights.chunks_exact(PROBES.len())) {
            let level = rings[side.ring].level;
            let leaves = |probe: &usize| heights[*probe] >= level && heights[probe + 1] < level;
            match [1, 2, 0, 3].into_iter().find(leaves) {
                None | Some(1) => settled.push(side),
                Some(probe) => {
                    let [inside, outside] = [probe, probe + 1].map(|p| side.beside(PROBES[p]));
                    brackets.push(Bracket { inside, outside, level });
                    bent.push(side);
                }
            }
        }
        if bent.is_empty() {
            break;
        }
        let splits = Vec::from_iter(bent.into_iter().zip(crossings(density, brackets)?));
        // A split is made only if it meets no other side, whichever of the others are made.
        let all = settled.iter().map(|side| [side.from, side.to]).chain(splits.iter().flat_map(
            |&(Side { from, to, .. }, vertex)| [[from, to], [from, vertex], [vertex, to]],
        ));
        let segments = Segments::new(all);
        for (side, vertex) in splits {
            if segments.enter([side.from, vertex, side.to]) {
                settled.push(side);
                continue;
            }
            let span = side.span / 2;
            open.push(Side { span, to: vertex, ..side });
            open.push(Side { span, from: vertex, order: side.order + span, ..side });
        }
    }
    settled.append(&mut open);
    settled.sort_unstable_by_key(|side| (side.ring, side.order));
    for sides in settled.chunk_by(|a, b| a.ring == b.ring) {
        rings[sides[0].ring].vertices = sides.iter().map(|side| side.from).collect();
    }
    Ok(())
}
