//! Line segments in the grid's plane, indexed by the cells that they pass.

use rustc_hash::FxHashMap;

use crate::grid::Position;

type Segment = [Position; 2];

pub(super) struct Segments(FxHashMap<[i64; 2], Vec<Segment>>);

impl Segments {
    pub(super) fn new(segments: impl Iterator<Item = Segment>) -> Self {
        let mut by_cell = FxHashMap::<_, Vec<_>>::default();
        for segment in segments {
            cells(&segment).for_each(|cell| by_cell.entry(cell).or_default().push(segment));
        }
        Self(by_cell)
    }

    /// Whether any of them crosses a side of this triangle, or ends inside it. Sharing a corner does
    /// not count.
    pub(super) fn enter(&self, triangle: [Position; 3]) -> bool {
        let [a, b, c] = triangle;
        let sides = [[a, b], [b, c], [c, a]];
        let is_inside = |point| sides.iter().all(|&side| turn(side, point) * turn([a, b], c) > 0.0);
        let parts = |line: Segment, [from, to]: Segment| turn(line, from) * turn(line, to) < 0.0;
        cells(&triangle).filter_map(|cell| self.0.get(&cell)).flatten().any(|&other| {
            other.into_iter().any(is_inside)
                || sides.iter().any(|&side| parts(side, other) && parts(other, side))
        })
    }
}

/// Positive if the point is on the segment's left, and exactly 0 at either of its ends.
fn turn([from, to]: Segment, point: Position) -> f64 {
    (to - from).xy().perp(&(point - from).xy())
}

/// The cells of the points' bounding box.
fn cells(points: &[Position]) -> impl Iterator<Item = [i64; 2]> {
    let [xs, ys] = [0, 1].map(|axis| {
        let floors = points.iter().map(|point| point[axis].floor() as i64);
        floors.clone().fold(i64::MAX, i64::min)..=floors.fold(i64::MIN, i64::max)
    });
    xs.flat_map(move |x| ys.clone().map(move |y| [x, y]))
}
