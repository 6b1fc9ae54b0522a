//! Nearest neighbours by a kd-tree (Friedman, Bentley and Finkel, 1977).
//!
//! It is split as the tree engine's is, but holds any set of points and no weights. In few
//! dimensions, or with periods, each query walks it [alone](single). Otherwise few boxes can be
//! ruled out, and a block of queries takes each leaf through the [screen](screened) together.

mod screened;
mod single;

use std::borrow::Cow;

use fearless_simd::Level;

use crate::Metric;
use crate::input::coordinates::{Coordinates, Whitened};
use screened::ScreenedTree;
use single::SingleQueryTree;

/// From this many columns, a query meets enough leaves to repay the screen.
const SCREENED_DIMENSION: usize = 5;

/// A row of the sample, near some point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    /// Its index in the sample.
    pub row: usize,
    /// In bandwidths, and the shorter way around each period.
    /// Past about 1e154 it is infinite.
    pub distance: f64,
}

/// Some points, arranged for finding those nearest to a query.
///
/// ```
/// use kde_engine::{Metric, NearestTree};
/// // Hours of the day, with a period of 24. Distances are in bandwidths.
/// let metric = Metric::diagonal(vec![2.0])?;
/// let tree = NearestTree::new(&[1.0, 12.0, 20.0], &[0, 1, 2], &metric, vec![24.0]);
/// let nearest = tree.nearest(&[23.0], 1)[0];
/// assert_eq!((nearest.row, nearest.distance), (0, 1.0));
/// # Ok::<(), kde_engine::Error>(())
/// ```
pub struct NearestTree {
    space: Space,
    tree: Tree,
}

enum Tree {
    Single(SingleQueryTree),
    Screened(ScreenedTree),
}

struct Space {
    bandwidth: Metric,
    level: Level,
    /// Bandwidths per unit of each coordinate.
    scale: Vec<f64>,
    /// Infinite where there is none.
    periods: Vec<f64>,
}

impl NearestTree {
    /// Indexes the finite points in `values`, and labels them with `rows`. A column that is not
    /// periodic has an infinite period; in a periodic one, all points and queries must lie within
    /// one period.
    ///
    /// # Panics
    ///
    /// It may panic unless `rows` is not empty, `values` holds one point for each, and `periods`
    /// has one entry for each of the bandwidth's columns.
    pub fn new(values: &[f64], rows: &[usize], bandwidth: &Metric, periods: Vec<f64>) -> Self {
        let (level, scale) = (Level::new(), bandwidth.coordinate_scales());
        let is_screened =
            periods.len() >= SCREENED_DIMENSION && periods.iter().all(|of| of.is_infinite());
        let space = Space { bandwidth: bandwidth.clone(), level, scale, periods };
        let values = space.transformed(values);
        let tree = match is_screened {
            true => Tree::Screened(ScreenedTree::new(&space, values.into_owned(), rows)),
            false => Tree::Single(SingleQueryTree::new(&space, &values, rows)),
        };
        Self { space, tree }
    }

    /// For each query in turn, its `count` nearest rows, from near to far. The tree must hold at
    /// least that many, or the rest are meaningless.
    ///
    /// # Panics
    ///
    /// If `count` is 0. It may also panic unless `queries` holds whole points.
    pub fn nearest(&self, queries: &[f64], count: usize) -> Vec<Neighbour> {
        let queries = self.space.transformed(queries);
        let mut found = match &self.tree {
            Tree::Single(tree) => tree.nearest_squares(&self.space, &queries, count),
            Tree::Screened(tree) => tree.nearest_squares(&self.space, &queries, count),
        };
        found.iter_mut().for_each(|square| square.distance = square.distance.sqrt());
        found
    }
}

impl Space {
    fn transformed<'a>(&self, values: &'a [f64]) -> Cow<'a, [f64]> {
        let Some(matrix) = self.bandwidth.whitening() else { return values.into() };
        let whitened = Whitened::new(values, matrix, self.level);
        Coordinates::new(values, Some(&whitened), &self.scale).values().to_vec().into()
    }

    /// Of points that have been [transformed](Self::transformed).
    fn coordinates<'a>(&'a self, values: &'a [f64]) -> Coordinates<'a> {
        Coordinates::new(values, None, &self.scale)
    }
}
