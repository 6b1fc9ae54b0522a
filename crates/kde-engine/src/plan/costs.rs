//! What each engine would cost, in processor cycles on one AVX2 core.
//!
//! The constants were fitted to timings. They need only be right to within a factor of about 1.5:
//! a wrong choice costs time, never accuracy.

use super::subsample::{PairDistances, part_near};
use crate::engines::lattice::{self, DENSE_ROWS, GaussianMixture};
use crate::engines::pairs::{Tree, is_screened, uses_endpoints};
use crate::engines::profile::polynomial_power;
use crate::engines::scatter::sweep::Sweep;
use crate::engines::scatter::{self, Ruler, stamp};
use crate::{Grid, Kernel, Model};

/// Putting one row in its bucket.
const SORTING: f64 = 30.0;

/// Listing one node of a grid as a point.
pub(super) const LISTING: f64 = 60.0;

/// Taking one query as far as the tree's root.
pub(super) const TREE_ENTRY: f64 = 300.0;

/// How many times more a pair costs for a single query, which cannot share its loads of the rows.
pub(super) const ALONE: f64 = 6.0;

/// Building an engine's index, and each query on it.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub(super) build: f64,
    pub(super) query: f64,
}

impl Cost {
    pub(super) fn total(self, queries: usize) -> f64 {
        self.build + self.query * queries as f64
    }
}

pub(super) struct Costs<'a> {
    model: &'a Model,
    distances: &'a PairDistances,
    rows: f64,
    dimension: f64,
}

impl<'a> Costs<'a> {
    pub(super) fn new(model: &'a Model, distances: &'a PairDistances) -> Self {
        let (rows, dimension) = (model.sources.len() as f64, model.dimension() as f64);
        Self { model, distances, rows, dimension }
    }

    /// One query against one row.
    fn pair(&self) -> f64 {
        let (per_axis, profile) = match self.model.kernel.kernel() {
            Kernel::Gaussian => (0.17, 1.5),
            Kernel::Cauchy => (0.17, 3.0),
            Kernel::Exponential => (0.3, 3.5),
            Kernel::Triangular | Kernel::Cosine => (0.3, 2.2),
            Kernel::Custom(_) => (0.3, 50.0),
            _ => (0.3, 0.8),
        };
        // The screen's product is a quarter of the work, and it leaves a few rows to measure.
        (if is_screened(self.model) { 0.06 } else { per_axis }) * self.dimension + profile
    }

    fn packing(&self) -> f64 {
        self.rows * (30.0 + 8.0 * self.dimension)
    }

    pub(super) fn tile(&self) -> Cost {
        Cost { build: self.packing(), query: 150.0 + self.rows * self.pair() }
    }

    pub(super) fn tree(&self) -> Cost {
        let (depth, kernel) = ((self.rows / 128.0).max(1.0).log2(), self.model.kernel.kernel());
        let digits = (100.0 / self.model.tolerance).ln();
        let nearest = self.distances.nearest(self.rows);
        let reach = match kernel {
            _ if kernel.is_compact() => 1.0,
            Kernel::Gaussian => (2.0 * digits + nearest * nearest).sqrt(),
            Kernel::Exponential => digits + nearest,
            _ => (1.0 + nearest) * (digits / (self.dimension + 1.0)).exp(),
        };
        // Leaves stick out of the kernel by about their own size. In many dimensions, the corners of
        // their boxes lie twice as far out.
        let corners = if self.model.dimension() > 32 { 2.0 } else { 1.0 };
        let leaf = corners * self.distances.nearest(self.rows / 64.0);
        let mut part = self.distances.part_within(reach + leaf);
        if uses_endpoints(self.model) {
            part = 0.0;
        } else if polynomial_power(kernel).is_some()
            && self.model.narrowing.is_none()
            && reach > leaf
        {
            part -= 0.99 * self.distances.part_within(reach - leaf);
        }
        // Copies of a row cost about one leaf, however many they are.
        let distinct = self.rows / (self.rows * self.distances.ties() / 256.0).max(1.0);
        let visited = (part * distinct + 256.0).min(self.rows);
        let levels =
            if Tree::is_lazy(self.model) && !uses_endpoints(self.model) { 5.0 } else { depth };
        Cost {
            build: self.packing() + self.rows * levels * 25.0,
            query: TREE_ENTRY + depth * 60.0 + 1.2 * visited * self.pair(),
        }
    }

    pub(super) fn lattice(&self) -> Cost {
        if *self.model.kernel.kernel() == Kernel::Gaussian {
            return self.band(1.0, 1.0);
        }
        let mixture = GaussianMixture::new(self.model);
        let bands = mixture.bands.iter().map(|band| {
            self.band(mixture.terms[band.start].variance.sqrt(), 1.5 * band.len() as f64)
        });
        bands.fold(Cost { build: 0.0, query: 0.0 }, |sum, band| Cost {
            build: sum.build + band.build,
            query: sum.query + band.query,
        })
    }

    /// One lattice, for a band of Gaussians of about this standard deviation.
    fn band(&self, deviation: f64, filters: f64) -> Cost {
        let design = lattice::unit_design(self.model);
        let window = (design.width as f64).powf(self.dimension);
        let side = deviation * design.step * design.width as f64;
        let (occupants, buckets) = self.occupancy(side);
        let may_be_line = self.model.dimension() == 1 && self.model.narrowing.is_none();
        if may_be_line && buckets * 32.0 < (self.rows / 8.0).max(16384.0) {
            return Cost { build: 60_000.0 + 6.0 * self.rows + buckets * 6000.0, query: 12.0 };
        }
        let point = 60.0 + 20.0 * self.dimension + 0.25 * window;
        let most_buckets = lattice::most_nodes(self.model) as f64 / window;
        let served = (occupants / DENSE_ROWS[self.model.dimension() - 1] as f64 / 4.0)
            .min(4.0 * most_buckets / buckets)
            .min(1.0);
        let blocks =
            (buckets.powf(1.0 / self.dimension) + 3.0).powf(self.dimension).min(most_buckets);
        let block = 2000.0 + window * (6.0 + 12.0 * self.dimension * filters);
        let tree = self.tree();
        let fallback_cost = if filters > 1.0 {
            1000.0 + occupants * 4.0 * filters * self.pair()
        } else {
            tree.query
        };
        Cost {
            build: 50_000.0 + self.rows * point + blocks * block + (1.0 - served) * tree.build,
            query: point + (1.0 - served) * fallback_cost,
        }
    }

    /// For cells of this side, the rows in a typical row's cell, and the cells that have rows.
    fn occupancy(&self, side: f64) -> (f64, f64) {
        let radius = side * [0.5, 0.56, 0.62][self.model.dimension() - 1];
        let occupants = 1.0 + self.rows * self.distances.part_within(radius);
        // Most cells lie in the tails, and hold far fewer rows than a typical row's does.
        let thinning = (1.0 + occupants.ln() / 3.0).powf(self.dimension / 2.0);
        (occupants, (thinning * self.rows / occupants).min(self.rows))
    }

    pub(super) fn lattice_onto(&self, grid: &Grid) -> f64 {
        let design = lattice::grid_design(self.model);
        let window = (design.width as f64).powf(self.dimension);
        let (_, buckets) = self.occupancy(design.step * design.width as f64);
        let point = 30.0 + 20.0 * self.dimension + 0.25 * window;
        let near = part_near(self.model, grid, 12.0);
        50_000.0
            + self.rows * (SORTING + near * point)
            + near * buckets * (3000.0 + 40.0 * window)
            + lattice::grown_nodes(self.model, grid).max(grid.len() as f64) * 20.0
    }

    pub(super) fn stamp(&self, grid: &Grid) -> Option<f64> {
        let rulers = stamp::rulers(self.model, grid)?;
        let (last, others) = rulers.split_last()?;
        let lines = others.iter().map(Ruler::window).product::<usize>() as f64;
        let per_four = 2.0 + 4.0 * (self.pair() - 0.2 * self.dimension);
        let reach = if self.model.kernel.kernel().is_compact() { 1.0 } else { 10.0 };
        let stamping = lines * (4.0 + (last.window() as f64 / 4.0 + 1.0) * per_four);
        let row = SORTING + part_near(self.model, grid, reach) * (60.0 + stamping);
        Some(self.rows * row + self.region_nodes(&rulers) * 6.0 + grid.len() as f64 * 6.0)
    }

    pub(super) fn sweep(&self, grid: &Grid) -> Option<f64> {
        let sweep = Sweep::new(self.model, grid)?;
        if sweep.typical_error(self.rows * self.distances.part_within(1.0)) > self.model.tolerance {
            return None;
        }
        let lines =
            sweep.rulers.split_last()?.1.iter().map(Ruler::window).product::<usize>() as f64;
        let chord = 6.0 + 6.0 * polynomial_power(self.model.kernel.kernel())? as f64;
        let row = if self.model.dimension() == 1 {
            chord
        } else {
            SORTING + part_near(self.model, grid, 1.0) * (50.0 + lines * chord)
        };
        Some(self.rows * row + self.region_nodes(&sweep.rulers) * 16.0 + grid.len() as f64 * 12.0)
    }

    /// The nodes in all the regions that have rows.
    fn region_nodes(&self, rulers: &[Ruler]) -> f64 {
        scatter::region_nodes(rulers) * scatter::regions(rulers).min(self.rows)
    }
}
