//! The height at any position.

use super::frame::Frame;
use super::{Position, Spot, heights};
use crate::{Kde, Points, Result};

/// The estimate, fitted again to the rows' positions, since a node may have no `f64` of its own in
/// the data's units.
pub(crate) struct Terrain {
    pub(crate) frame: Frame,
    pub(crate) kde: Kde,
}

impl Terrain {
    /// The loosest tolerance for the grid, whatever the model's. A looser one would make peaks.
    const TOLERANCE: f64 = 1e-6;

    /// Heights nearer than this may be equal: twice what two errors can add up to.
    pub(crate) const RIPPLE: f64 = 4.0 * Self::TOLERANCE;

    /// The terrain with a step of so many bandwidths, and on it the rows of positive weight.
    pub(crate) fn new(kde: &Kde, row_heights: &[f64], step: f64) -> Result<(Self, Vec<Spot>)> {
        let dimension = kde.dimension();
        let values = kde.points().to_row_major();
        let (counted, shares): (Vec<usize>, Vec<f64>) =
            kde.shares().enumerate().filter(|&(_, share)| share > 0.0).unzip();
        let rows = counted.iter().map(|row| &values[row * dimension..][..dimension]);
        let frame = Frame::new(kde, rows.clone(), step)?;
        let spot = |(point, &row): (_, &usize)| Spot {
            position: frame.position(point),
            height: row_heights[row],
        };
        let spots: Vec<Spot> = rows.zip(&counted).map(spot).collect();

        let mut builder = Kde::builder()
            .kernel(kde.kernel().kernel().clone())
            .bandwidth(step.recip())
            .tolerance(kde.tolerance().min(Self::TOLERANCE));
        if shares.iter().any(|&share| share != shares[0]) {
            builder = builder.weights(shares);
        }
        let values = flatten(spots.iter().map(|spot| spot.position), dimension);
        let kde = builder.fit(Points::from_row_major(&values, dimension)?)?;
        Ok((Self { frame, kde }, spots))
    }

    pub(crate) fn dimension(&self) -> usize {
        self.kde.dimension()
    }

    /// The height at each position, from few and large calls to the estimate.
    pub(crate) fn heights(
        &self,
        positions: impl IntoIterator<Item = Position>,
    ) -> Result<Vec<f64>> {
        /// Bounds the memory for queries: 48 MiB in three dimensions.
        const BATCH: usize = 1 << 21;

        let mut positions = positions.into_iter().peekable();
        let mut all = Vec::new();
        while positions.peek().is_some() {
            let values = flatten(positions.by_ref().take(BATCH), self.dimension());
            all.extend(heights(&self.kde, Points::from_row_major(&values, self.dimension())?)?);
        }
        Ok(all)
    }
}

fn flatten(positions: impl Iterator<Item = Position>, dimension: usize) -> Vec<f64> {
    positions.flat_map(|position| <[f64; 3]>::from(position).into_iter().take(dimension)).collect()
}
