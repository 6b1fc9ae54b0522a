//! Cutting a set of points in two along an axis, for the tree's nodes and the blocks of queries.

use crate::input::coordinates::Coordinates;
use crate::parallel;
use crate::simd::WIDTH;

/// Sets at least this large are worth handing half of to another thread.
pub(super) const THREADED_POINTS: usize = 4096;

/// Past this depth cuts halve the count, which bounds the depth on any data.
const FREE_DEPTH: usize = 48;

/// The axis and the place of a cut are judged from at most about this many points.
const PROBES: usize = 64;

/// The first `count` points lie at or below `value` on `axis`, and the rest at or above.
pub(super) struct Cut {
    pub(super) axis: usize,
    pub(super) value: f64,
    pub(super) count: usize,
}

/// Reorders more than `unit` points, and cuts them into two sets that are not empty.
///
/// A large set is cut at its mean, which tends to fall between clusters and never parts equal
/// points. A small one is cut at a multiple of `unit`, so that few vector lanes stay empty.
pub(super) fn cut(
    coordinates: Coordinates,
    points: &mut [usize],
    unit: usize,
    depth: usize,
) -> Cut {
    let (axis, mean) = widest_axis(coordinates, points);
    let key = |point: usize| coordinates.high(point)[axis];
    let units = points.len().div_ceil(unit);
    if units > 8 && depth < FREE_DEPTH {
        let count = move_to_front(points, |point| key(point) < mean);
        if count > 0 && count < points.len() {
            return Cut { axis, value: mean, count };
        }
    }
    let count = units / 2 * unit;
    // Each key is fetched once, and not in every comparison.
    let mut keyed = Vec::from_iter(points.iter().map(|&point| (key(point), point)));
    let (_, &mut (value, _), _) = keyed.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0));
    points.iter_mut().zip(keyed).for_each(|(slot, (_, point))| *slot = point);
    Cut { axis, value, count }
}

/// Moves the items that pass the test to the front, and returns their number.
pub(super) fn move_to_front<T: Copy>(items: &mut [T], test: impl Fn(T) -> bool) -> usize {
    let mut count = 0;
    for next in 0..items.len() {
        // Swapping every time avoids a branch that cannot be predicted.
        let passes = test(items[next]);
        items.swap(count, next);
        count += usize::from(passes);
    }
    count
}

/// The axis of largest variance, and the mean along it.
fn widest_axis(coordinates: Coordinates, points: &[usize]) -> (usize, f64) {
    let probes = points.iter().step_by(points.len().div_ceil(PROBES));
    let count = probes.len() as f64;
    let (mut widest, mut largest) = ((0, f64::NAN), 0.0);
    // A few axes at a time, so that each pass over the probes uses whole cache lines.
    for axes in parallel::spans(coordinates.dimension(), WIDTH) {
        let [origin, scale] =
            [coordinates.high(points[0]), coordinates.scale].map(|of| &of[axes.clone()]);
        let (mut sums, mut squares) = ([0.0; WIDTH], [0.0; WIDTH]);
        for &point in probes.clone() {
            let values = &coordinates.high(point)[axes.clone()];
            for at in 0..values.len().min(WIDTH) {
                let offset = (values[at] - origin[at]) * scale[at];
                sums[at] += offset;
                squares[at] += offset * offset;
            }
        }
        for (at, axis) in axes.enumerate() {
            let scatter = (squares[at] - sums[at] * sums[at] / count).min(f64::MAX);
            if scatter > largest {
                (widest, largest) = ((axis, origin[at] + sums[at] / count / scale[at]), scatter);
            }
        }
    }
    widest
}

/// Sorts the points into groups of at most `size` neighbours. Nearby groups are near in the list.
pub(super) fn groups<'a>(
    coordinates: Coordinates,
    points: &'a mut [usize],
    size: usize,
) -> Vec<&'a [usize]> {
    let mut groups = Vec::with_capacity(points.len() / size + 1);
    push_groups(coordinates, points, size, 0, &mut groups);
    groups
}

fn push_groups<'a>(
    coordinates: Coordinates,
    points: &'a mut [usize],
    size: usize,
    depth: usize,
    groups: &mut Vec<&'a [usize]>,
) {
    if points.len() <= size {
        return groups.push(points);
    }
    let threaded = points.len() >= THREADED_POINTS;
    let count = cut(coordinates, points, size, depth).count;
    let (below, above) = points.split_at_mut(count);
    let push = |points, groups: &mut _| push_groups(coordinates, points, size, depth + 1, groups);
    if threaded {
        let mut later = Vec::new();
        parallel::join(true, || push(below, groups), || push(above, &mut later));
        groups.append(&mut later);
    } else {
        push(below, groups);
        push(above, groups);
    }
}
