//! The rows nearest to a point, in the bandwidth's metric.

use std::fmt;
use std::sync::Arc;

use kde_engine::NearestTree;

use crate::types::wrapped;
use crate::{Error, Kde, Neighbour, Place, Points, Result, Support};

/// Some points, arranged for finding the nearest in a model's bandwidth and around its periods.
/// The distance between places is their chord.
#[derive(Clone)]
pub struct RowIndex {
    place: Option<Place>,
    /// Those of the embedded points, if there is a place.
    supports: Vec<Support>,
    len: usize,
    tree: Arc<NearestTree>,
}

/// Nearest neighbours.
impl Kde {
    /// An index of these rows of the sample, whatever their weights. There must be at least one.
    ///
    /// ```
    /// let kde = kde_core::Kde::builder().bandwidth([1.0, 10.0]).fit(&[[3.0, 0.0], [0.0, 20.0]])?;
    /// let nearest = kde.index_rows(&[0, 1])?.nearest(&[[0.0, 0.0]], 1)?;
    /// assert_eq!((nearest[0].row, nearest[0].distance), (1, 2.0));
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn index_rows(&self, rows: &[usize]) -> Result<RowIndex> {
        self.index_values(&self.points_at(rows)?, rows)
    }

    /// An index of any other points, which are numbered in their order.
    pub fn index_points(&self, points: Points) -> Result<RowIndex> {
        let values = wrapped(self.supports(), self.checked(points)?);
        self.index_values(&values, &Vec::from_iter(0..points.len()))
    }

    fn index_values(&self, values: &[f64], numbers: &[usize]) -> Result<RowIndex> {
        if numbers.is_empty() {
            return Err(Error::NoRows);
        }
        let period = |of: &Support| if of.is_periodic() { of.width() } else { f64::INFINITY };
        let (place, kde) = (self.place(), self.euclidean());
        let embedded = place.map(|place| place.embedded(values, self.dimension()));
        let (values, periods) =
            (embedded.as_deref().unwrap_or(values), kde.supports().iter().map(period).collect());
        let tree = NearestTree::new(values, numbers, &kde.bandwidth().metric, periods).into();
        Ok(RowIndex { place, supports: kde.supports().to_vec(), len: numbers.len(), tree })
    }
}

impl RowIndex {
    /// The most neighbours (points times their count) that one call may find.
    pub const MAX_NEIGHBOURS: usize = 1 << 29;

    /// The `count` nearest rows of each point, nearest first, one point after another. The search
    /// is exact. Of rows that tie, the same index always gives the same ones.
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
        let width = self.supports.len() - self.place.iter().len();
        let mut values = points.checked(width)?;
        if let Some(place) = self.place {
            values = place.embedded(&place.checked(values, width)?, width).into();
        }
        Ok(self.tree.nearest(&wrapped(&self.supports, values), count))
    }
}

impl fmt::Debug for RowIndex {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RowIndex").field("rows", &self.len).finish_non_exhaustive()
    }
}
