//! The geometry of paths, in pixels.

use crate::plot::figure::Point;

/// How far a simplified path may stray: less than can be seen in print.
const TOLERANCE: f64 = 0.08;

/// Drops the vertices that make no visible difference, by the Ramer-Douglas-Peucker rule.
pub(super) fn simplify(path: &[Point]) -> Vec<Point> {
    let mut kept: Vec<Point> = path.first().copied().into_iter().collect();
    let mut pending = vec![path];
    while let Some(part) = pending.pop() {
        let &[start, ref between @ .., end] = part else { continue };
        let distances = between.iter().map(|&point| distance_to_segment(point, start, end));
        match distances.zip(1..).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((distance, at)) if distance > TOLERANCE => {
                pending.extend([&part[at..], &part[..=at]]);
            }
            _ => kept.push(end),
        }
    }
    kept
}

fn distance_to_segment(point: Point, start: Point, end: Point) -> f64 {
    let [[x, y], [run, rise]] = [point, end].map(|to| [to[0] - start[0], to[1] - start[1]]);
    let squared_length = (run * run + rise * rise).max(f64::MIN_POSITIVE);
    let along = ((x * run + y * rise) / squared_length).clamp(0.0, 1.0);
    (x - along * run).hypot(y - along * rise)
}

/// The area inside a ring, positive if the ring looks anticlockwise on the page.
pub(super) fn signed_area(ring: &[Point]) -> f64 {
    let sides = ring.iter().zip(ring.iter().cycle().skip(1));
    sides.map(|(from, to)| (to[0] - from[0]) * (to[1] + from[1]) / 2.0).sum()
}
