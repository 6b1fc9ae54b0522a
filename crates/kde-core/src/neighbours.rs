//! The rows nearest to a point, in the bandwidth's metric.

use std::fmt;
use std::sync::Arc;

use crate::engine::NearestTree;
use crate::estimate::wrapped;
use crate::{Error, Kde, Points, Result};

/// A row of the sample, near some point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    /// Its index in the sample.
    pub row: usize,
    /// In bandwidths, before any [factor](Kde::factors), and the shorter way around each period.
    /// Past about 1e154 it is infinite.
    pub distance: f64,
}

/// Some of a model's rows, arranged for finding the nearest. See [`Kde::index_rows`].
#[derive(Clone)]
pub struct RowIndex {
    kde: Kde,
    len: usize,
    tree: Arc<NearestTree>,
}

/// Nearest neighbours.
impl Kde {
    /// An index of these rows, whatever their weights.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth([1.0, 10.0]).fit(&[[3.0, 0.0], [0.0, 20.0]])?;
    /// let nearest = kde.index_rows(&[0, 1])?.nearest(&[[0.0, 0.0]], 1)?;
    /// assert_eq!((nearest[0].row, nearest[0].distance), (1, 2.0));
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there are no rows, or one is not in the sample.
    pub fn index_rows(&self, rows: &[usize]) -> Result<RowIndex> {
        if rows.is_empty() {
            return Err(Error::NoRows);
        }
        let tree =
            NearestTree::new(&self.points_at(rows)?, rows, self.bandwidth(), self.supports());
        Ok(RowIndex { kde: self.clone(), len: rows.len(), tree: Arc::new(tree) })
    }
}

impl RowIndex {
    /// The most neighbours (points times their count) that one call may find.
    pub const MAX_NEIGHBOURS: usize = 1 << 29;

    /// The `count` nearest rows of each point, nearest first, one point after another. The search is
    /// exact. Of rows that tie, the same index always gives the same ones.
    ///
    /// # Errors
    ///
    /// Unless `count` is from 1 to the number of rows in the index.
    pub fn nearest<'a>(
        &self,
        points: impl Into<Points<'a>>,
        count: usize,
    ) -> Result<Vec<Neighbour>> {
        let points = points.into();
        let most = self.len.min(Self::MAX_NEIGHBOURS / points.len().max(1));
        if !(1..=most).contains(&count) {
            return Err(Error::NeighbourCount { count, most });
        }
        Ok(self.tree.nearest(&wrapped(self.kde.supports(), self.kde.checked(points)?), count))
    }
}

impl fmt::Debug for RowIndex {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RowIndex").field("rows", &self.len).finish_non_exhaustive()
    }
}
