//! A few rows, laid out for vector instructions.
//!
//! # Rounding
//!
//! A squared distance from differences, `sum ((q - x) / s)^2`, has a small *relative* error, and is
//! the one predicate for a compact kernel's support. The product form `|u|^2 + |v|^2 - 2 u.v`,
//! for offsets `u` and `v` from the leaf's centre, takes a third of the operations, but has an
//! *absolute* error of up to `(d + 4) eps (|u| + |v|)^2 / 2`. With `|v| <= R` and `|u| <= r + R`
//! that is at most `(d + 4) eps (r^2 + 4 R^2)`, whose first part is again relative. So a leaf takes
//! the product form where the kernel's log has a bounded slope in `r^2`, and the second part times
//! that slope fits in its part of the tolerance. The exponential kernel's slope is `1 / (2 r)`, so
//! its [nearest rows](remeasured_square) are measured again by differences.

use super::ROUNDING_FRACTION;
use super::screen::{self, Origin, Panel};
use crate::engines::profile::VectorProfile;
use crate::input::coordinates::Coordinates;
use crate::input::model::MOST_NARROWING;
use crate::numeric::accurate_sum;
use crate::parallel::Cache;
use crate::simd::{Packed, WIDTH};
use crate::{Kernel, Model};

/// One value for each of 32 rows: enough independent sums to hide the latency of a multiply-add.
pub(super) type RowRun = Packed<RUN_VECTORS>;
pub(super) const RUN_VECTORS: usize = 4;
pub(super) const RUN_ROWS: usize = RUN_VECTORS * WIDTH;

/// A block's squared distances to a leaf of this many runs take 32 KiB, about a first-level cache.
pub(super) const LEAF_RUNS: usize = 4;
pub(super) const LEAF_ROWS: usize = LEAF_RUNS * RUN_ROWS;

/// Up to [`LEAF_ROWS`] rows, or any number of copies of one row.
pub(super) struct Leaf {
    /// Its rows, slot by slot; if `merged`, in increasing order.
    pub(super) rows: Box<[usize]>,
    /// The sum of its rows' weights.
    pub(super) weight: f64,
    /// Whether its rows are copies, held as one row of their total weight.
    pub(super) merged: bool,
    /// Each run's weights. Spare slots have none, and are infinitely far away.
    pub(super) weights: Box<[RowRun]>,
    /// Each run's part of the model's `narrowing`, if it has one.
    pub(super) narrowing: Box<[RowRun]>,
    /// If the model [is screened](is_screened), the rounded rows.
    pub(super) panel: Option<Panel>,
    /// With a panel, the logs of the least weight, and of the total over the greatest.
    pub(super) log_weights: [f64; 2],
    /// With a panel, this is made only if some query needs most of the rows.
    layout: Cache<Layout>,
}

/// A leaf's coordinates, as [`distances`](super::distances) needs them.
pub(super) struct Layout {
    /// In the product form, the origin of the offsets.
    pub(super) centre: Option<Box<[f64]>>,
    data: Box<[RowRun]>,
    /// The length of each run's part of `data`.
    stride: usize,
    runs: usize,
}

impl Leaf {
    #[inline(always)]
    pub(super) fn layout(&self, model: &Model) -> &Layout {
        self.layout.get_or_build(|| {
            Packer::new(model).layout(&self.rows, &corners(model.rows(), &self.rows))
        })
    }

    #[inline(always)]
    pub(super) fn slot_of(&self, row: usize) -> Option<usize> {
        self.rows.iter().position(|&other| other == row)
    }
}

impl Layout {
    #[inline(always)]
    pub(super) fn runs(&self) -> impl Iterator<Item = &[RowRun]> {
        (0..self.runs).map(|run| &self.data[run * self.stride..][..self.stride])
    }
}

/// Whether the model's leaves have panels for the [`screen`].
pub(crate) fn is_screened(model: &Model) -> bool {
    model.dimension() >= screen::LEAST_DIMENSION
        && model.narrowing.is_none()
        && VectorProfile::new(model).has_inverse()
}

/// The squared distance under which the product form is not accurate enough, if there is one. In few
/// columns differences cost no more.
#[inline(always)]
pub(super) fn remeasured_square(model: &Model) -> Option<f64> {
    (matches!(model.kernel.kernel(), Kernel::Exponential) && model.dimension() > 3).then_some(1e-4)
}

/// Packs a model's rows into leaves.
#[derive(Clone)]
pub(super) struct Packer<'a> {
    pub(super) model: &'a Model,
    pub(super) coordinates: Coordinates<'a>,
    /// The largest `R^2` for the product form.
    product_limit: f64,
    /// That of the panels, where there are any.
    origin: Option<Origin>,
}

impl<'a> Packer<'a> {
    pub(super) fn new(model: &'a Model) -> Self {
        let rounding = 4.0 * (model.sources.dimension() + 4) as f64 * f64::EPSILON;
        let beyond = |square: f64| 0.5 / square.sqrt();
        let slope = remeasured_square(model)
            .map_or_else(|| VectorProfile::new(model).log_slope(), beyond)
            * model.narrowing.as_ref().map_or(1.0, |_| MOST_NARROWING);
        let product_limit = ROUNDING_FRACTION * model.tolerance / (rounding * slope);
        Self { model, coordinates: model.rows(), product_limit, origin: None }
    }

    /// A packer whose panels have their origin among these rows, if the model is screened and this
    /// one has no origin.
    pub(super) fn around(&self, rows: &[usize]) -> Option<Self> {
        let origin = || Some(screen::origin(self.coordinates, rows));
        (self.origin.is_none() && is_screened(self.model))
            .then(|| Self { origin: origin(), ..self.clone() })
    }

    /// Whether these rows can be held as one. Leaving one out then takes its weight from their
    /// total, which cancels little since none holds over half of it.
    pub(super) fn can_merge(&self, rows: &[usize]) -> bool {
        let is_as_narrow =
            |row: usize| self.model.narrowing.iter().all(|by| by[row] == by[rows[0]]);
        rows.iter().all(|&row| self.coordinates.coincide(row, rows[0]) && is_as_narrow(row)) && {
            let weights = rows.iter().map(|&row| self.model.sources.raised_weight(row));
            2.0 * weights.clone().fold(0.0, f64::max) <= weights.sum()
        }
    }

    /// Packs rows, whose [`corners`] are given if they are known.
    pub(super) fn leaf(&self, rows: &[usize], known: Option<&[f64]>) -> Leaf {
        let mut listed = Box::<[usize]>::from(rows);
        let sample = &self.model.sources;
        let weight = match sample.given_weights() {
            Some(_) => accurate_sum(rows.iter().map(|&row| sample.raised_weight(row))),
            None => rows.len() as f64 * sample.largest_weight(),
        };
        let merged = self.can_merge(rows);
        if merged {
            listed.sort_unstable();
        }
        let rows = if merged { &rows[..1] } else { rows };
        let weights =
            in_runs(rows, 0.0, |row| if merged { weight } else { sample.raised_weight(row) });
        let narrowing = self.model.narrowing.as_ref().map(|by| in_runs(rows, 1.0, |row| by[row]));

        let origin = self.origin.as_ref().filter(|_| !merged);
        let panel = origin.map(|at| Panel::new(self.model.level, (self.coordinates, rows), at));
        let (layout, mut log_weights) = (Cache::default(), [0.0; 2]);
        if panel.is_some() {
            let each = rows.iter().map(|&row| sample.raised_weight(row));
            log_weights =
                [each.clone().fold(1.0, f64::min), weight / each.fold(0.0, f64::max)].map(f64::ln);
        } else {
            layout.get_or_build(|| match known {
                Some(known) => self.layout(rows, known),
                None => self.layout(rows, &corners(self.coordinates, rows)),
            });
        }
        let narrowing = narrowing.unwrap_or_default();
        Leaf { rows: listed, weight, merged, weights, narrowing, panel, log_weights, layout }
    }

    fn layout(&self, rows: &[usize], corners: &[f64]) -> Layout {
        let (coordinates, dimension) = (self.coordinates, self.coordinates.dimension());
        let is_small = radius_squared(corners, coordinates.scale) < self.product_limit;
        let centre = is_small.then(|| centre(corners));
        let stride = match centre {
            Some(_) => 1 + dimension,
            None if coordinates.has_low_parts() => 2 * dimension,
            None => dimension,
        };
        let runs = rows.len().div_ceil(RUN_ROWS);
        let mut data = Box::<[RowRun]>::from(vec![RowRun::splat(0.0); runs * stride]);
        for (rows, run) in rows.chunks(RUN_ROWS).zip(data.chunks_mut(stride)) {
            for (slot, &row) in rows.iter().enumerate() {
                self.pack(row, centre.as_deref(), run, slot);
            }
            (rows.len()..RUN_ROWS).for_each(|spare| run[0][spare] = f64::INFINITY);
        }
        Layout { centre, data, stride, runs }
    }

    /// A leaf with given weights at the positions of some rows, to replace a node by its
    /// [endpoints](super::endpoints). No query leaves those rows out.
    pub(super) fn stand_in(&self, rows: &[usize], weights: &[f64]) -> Leaf {
        let (mut leaf, weight) = (self.leaf(rows, None), weights.iter().sum());
        let weights = if leaf.merged { &[weight] } else { weights };
        leaf.weights[0].0.as_flattened_mut()[..weights.len()].copy_from_slice(weights);
        Leaf { rows: Box::default(), weight, ..leaf }
    }

    /// Writes `|v|^2` and `-2 v` in the product form; else the high parts, then any low parts.
    #[inline]
    fn pack(&self, row: usize, centre: Option<&[f64]>, run: &mut [RowRun], slot: usize) {
        let coordinates = &self.coordinates;
        let mut norm = 0.0;
        for (axis, &high) in coordinates.high(row).iter().enumerate() {
            if let Some(centre) = centre {
                let offset = coordinates.offset(row, axis, centre[axis]);
                norm += offset * offset;
                run[1 + axis][slot] = -2.0 * offset;
            } else {
                run[axis][slot] = high;
                if coordinates.has_low_parts() {
                    run[coordinates.dimension() + axis][slot] = coordinates.low(row, axis);
                }
            }
        }
        if centre.is_some() {
            run[0][slot] = norm;
        }
    }
}

/// A value for each row, and `spare` in the other slots.
fn in_runs(rows: &[usize], spare: f64, value: impl Fn(usize) -> f64) -> Box<[RowRun]> {
    let run = |rows: &[usize]| {
        let mut run = RowRun::splat(spare);
        rows.iter().enumerate().for_each(|(slot, &row)| run[slot] = value(row));
        run
    };
    rows.chunks(RUN_ROWS).map(run).collect()
}

/// The least corner of the box around some rows, then the greatest.
pub(super) fn corners(coordinates: Coordinates, rows: &[usize]) -> Box<[f64]> {
    let mut corners = coordinates.high(rows[0]).repeat(2);
    let (least, greatest) = corners.split_at_mut(coordinates.dimension());
    for &row in rows {
        let sides = least.iter_mut().zip(&mut *greatest);
        for ((least, greatest), &x) in sides.zip(coordinates.high(row)) {
            *least = if x < *least { x } else { *least };
            *greatest = if x > *greatest { x } else { *greatest };
        }
    }
    if coordinates.has_low_parts() {
        // Room for the low parts of a row and of a query, each under half an ulp.
        least.iter_mut().for_each(|x| *x -= 2.0 * f64::EPSILON * x.abs());
        greatest.iter_mut().for_each(|x| *x += 2.0 * f64::EPSILON * x.abs());
    }
    corners.into()
}

/// The corners of the box around two others.
pub(super) fn around_both(first: &[f64], second: &[f64]) -> Box<[f64]> {
    let pairs = first.iter().zip(second).enumerate();
    pairs.map(|(at, (a, &b))| if at < first.len() / 2 { a.min(b) } else { a.max(b) }).collect()
}

/// The middle of a box.
pub(super) fn centre(corners: &[f64]) -> Box<[f64]> {
    let (least, greatest) = corners.split_at(corners.len() / 2);
    least.iter().zip(greatest).map(|(least, greatest)| least.midpoint(*greatest)).collect()
}

/// The squared distance, in bandwidths, from a box's [`centre`] to its farthest corner.
pub(super) fn radius_squared(corners: &[f64], scale: &[f64]) -> f64 {
    let (least, greatest) = corners.split_at(scale.len());
    let reach = |((&least, &greatest), scale): ((&f64, &f64), &f64)| {
        let middle = least.midpoint(greatest);
        (middle - least).max(greatest - middle) * scale
    };
    least.iter().zip(greatest).zip(scale).map(|axis| reach(axis).powi(2)).sum()
}
