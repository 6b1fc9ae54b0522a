//! Starting points for the search for a quantile, placed where the rows' kernels cluster.

use super::chebyshev::Span;
use super::tree::Row;
use crate::Support;
use crate::numeric::two_sum;

/// The ends of each run of overlapping kernels, and rows about a bandwidth apart within it.
///
/// Under a compact kernel, every stretch on which the CDF is flat starts at a landmark. None ends
/// at one, since a run's start is then left out.
pub struct Landmarks {
    /// In rising order.
    pub(super) marks: Vec<Landmark>,
    /// The least range that holds all the mass.
    pub(super) extent: Span,
    /// Distances under this count as of one scale.
    pub(super) bandwidth: f64,
}

pub(super) struct Landmark {
    pub(super) at: f64,
    /// A guess at the CDF there, from the weights alone.
    pub(super) level: f64,
}

impl Landmarks {
    /// For any distribution that fills its support, from rising points and its CDF at them.
    pub fn at(points: &[f64], levels: &[f64], support: Support) -> Self {
        let marks = points.iter().zip(levels).map(|(&at, &level)| Landmark { at, level });
        let gaps = points.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0);
        let ((low, high), bandwidth) = (support.ends(), gaps.reduce(f64::min).unwrap_or(1.0));
        Self { marks: marks.collect(), extent: Span { low, high }, bandwidth }
    }

    /// The rows must be in order of position.
    pub(super) fn new(rows: &[Row], support: Support, is_compact: bool) -> Self {
        let total: f64 = rows.iter().map(|row| row.weight).sum();
        let (mut marks, mut weight) = (Vec::new(), 0.0);
        let mut covered = Span::of([]);
        let mut mark = |at: f64, weight: f64| marks.push(Landmark { at, level: weight / total });
        let mut next_row = f64::NEG_INFINITY;
        for (index, row) in rows.iter().enumerate() {
            let (start, end) = (-sum_up(-row.at, row.bandwidth), sum_up(row.at, row.bandwidth));
            if start >= covered.high {
                if index > 0 {
                    mark(covered.high, weight);
                }
                if !is_compact {
                    mark(start, weight);
                }
            }
            if row.at >= next_row {
                mark(row.at, weight + 0.5 * row.weight);
                next_row = end;
            }
            covered = Span { low: covered.low.min(start), high: covered.high.max(end) };
            weight += row.weight;
        }

        // Only the last run can spill past the end. On a period it then ends among the first.
        let last = if support.is_periodic() { support.fold(covered.high) } else { covered.high };
        let place = marks.partition_point(|mark| mark.at <= last);
        let level = marks.get(place).map_or(1.0, |next| next.level);
        marks.insert(place, Landmark { at: last, level });

        let (low, high) = support.ends();
        let spills = !(support.contains(covered.low) && support.contains(covered.high));
        let extent = if !is_compact || (spills && support.is_periodic()) {
            Span { low, high }
        } else {
            Span { low: covered.low.max(low), high: covered.high.min(high) }
        };
        let bandwidth = rows.iter().map(|row| row.bandwidth).fold(f64::MAX, f64::min);
        Self { marks, extent, bandwidth }
    }
}

/// The sum, rounded up, so that a kernel's edge leaves none of its mass outside.
fn sum_up(a: f64, b: f64) -> f64 {
    let (sum, lost) = two_sum(a, b);
    if lost > 0.0 { sum.next_up() } else { sum }
}
