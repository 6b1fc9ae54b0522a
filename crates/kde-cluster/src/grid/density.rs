//! The density as a function of the position on the grid.

use kde_core::Engine;

use super::frame::Frame;
use super::{Position, Spot};
use crate::{Kde, Points, Result, Support, height, rows};

/// The estimate, fitted again to the rows' positions, since a node may have no `f64` of its own in
/// the data's units. One with a place stays in those units, where it knows the sphere.
pub(crate) struct GridDensity {
    pub(crate) frame: Frame,
    pub(super) kde: Kde,
    /// In steps.
    pub(super) supports: Vec<Support>,
}

impl GridDensity {
    /// The density on a grid whose step is at most `step` bandwidths, and its rows of positive
    /// weight.
    pub(crate) fn new(kde: &Kde, row_heights: &[f64], step: f64) -> Result<(Self, Vec<Spot>)> {
        let (counted, dimension) = (Vec::from_iter(rows::counted(kde)), kde.dimension());
        let points = counted.iter().map(|&row| kde.data().row(row));
        let frame = Frame::new(kde, points.clone(), step)?;
        let spot = |(point, &row): (_, &usize)| Spot {
            position: frame.position(point),
            height: row_heights[row],
        };
        let spots: Vec<Spot> = points.zip(&counted).map(spot).collect();
        let (builder, values) = match kde.place() {
            Some(_) => (kde.to_builder(), kde.data().select(&counted)),
            None => (frame.builder(), flatten(spots.iter().map(|spot| spot.position), dimension)),
        };

        // A looser tolerance than the default would make peaks.
        let mut builder = builder
            .kernel(kde.kernel().kernel().clone())
            .tolerance(kde.tolerance().min(Kde::DEFAULT_TOLERANCE));
        let select = |all: &[f64]| Points::from(all).select(&counted);
        if let Some(weights) = kde.weights() {
            builder = builder.weights(select(weights));
        }
        if let Some(factors) = kde.factors() {
            builder = builder.adaptive(select(factors));
        }
        let rows = Points::from_row_major(&values, dimension)?;
        let mut kde = builder.fit(rows)?;
        // Mode searches and contours make many small calls. The planner would not build the lattice
        // engine for any one of them, but the nodes' heights have already paid for it.
        if kde.factors().is_none() && kde.plan(rows)? == Engine::Lattice {
            kde = builder.engine(Engine::Lattice).fit(rows)?;
        }
        Ok((Self { supports: frame.supports(), frame, kde }, spots))
    }

    pub(crate) fn dimension(&self) -> usize {
        self.kde.dimension()
    }

    /// For each axis, the steps in its period.
    pub(crate) fn periods(&self) -> [Option<i64>; 3] {
        std::array::from_fn(|axis| match self.supports.get(axis) {
            Some(&Support::Periodic { end, .. }) => Some(end as i64),
            _ => None,
        })
    }

    /// The corners of a box that holds every path from a peak to a row.
    pub(super) fn surroundings(&self, rows: &[Spot]) -> (Position, Position) {
        let first = rows[0].position;
        let (mut low, mut high) = rows.iter().fold((first, first), |(low, high), row| {
            (low.inf(&row.position), high.sup(&row.position))
        });
        for (axis, support) in self.supports.iter().enumerate() {
            let (start, end) = support.ends();
            low[axis] = if start.is_finite() { start } else { low[axis] };
            high[axis] = if end.is_finite() { end } else { high[axis] };
        }
        (low.add_scalar(-1.0), high.add_scalar(1.0))
    }

    /// The height at each position, from few and large calls to the estimate.
    pub(super) fn heights(
        &self,
        positions: impl IntoIterator<Item = Position>,
    ) -> Result<Vec<f64>> {
        /// Bounds the memory for queries: 48 MiB in three dimensions.
        const BATCH: usize = 1 << 21;

        let mut positions = positions.into_iter().peekable();
        let mut all = Vec::new();
        while positions.peek().is_some() {
            let values = flatten(positions.by_ref().take(BATCH), self.dimension());
            all.extend(match self.kde.place() {
                Some(_) => self.heights_of_places(&values)?,
                None => height::at(&self.kde, Points::from_row_major(&values, self.dimension())?)?,
            });
        }
        Ok(all)
    }

    /// The heights at positions in a flat list, for an estimate with a longitude and a latitude.
    fn heights_of_places(&self, positions: &[f64]) -> Result<Vec<f64>> {
        let width = self.dimension();
        let mut values = Vec::with_capacity(positions.len());
        for position in positions.chunks(width) {
            let position = self
                .folded(Position::from_fn(|axis, _| position.get(axis).copied().unwrap_or(0.0)));
            values.extend((0..width).map(|column| self.frame.coordinate(&position, column)));
        }
        let mut heights = height::at(&self.kde, Points::from_row_major(&values, width)?)?;
        for (height, position) in heights.iter_mut().zip(positions.chunks(width)) {
            if self
                .supports
                .iter()
                .zip(position)
                .any(|(of, &x)| !(of.is_periodic() || of.contains(x)))
            {
                *height = f64::NEG_INFINITY;
            }
        }
        Ok(heights)
    }

    /// The position within the supports of which this one is an image.
    pub(super) fn folded(&self, mut position: Position) -> Position {
        position.iter_mut().zip(&self.supports).for_each(|(x, support)| *x = support.fold(*x));
        position
    }

    /// Like [`heights`](Self::heights), but minus infinity past the ends of a period, so that a
    /// contour closes there.
    pub(crate) fn unrolled_heights(
        &self,
        positions: impl Iterator<Item = Position> + Clone,
    ) -> Result<Vec<f64>> {
        let mut heights = self.heights(positions.clone())?;
        for (height, position) in heights.iter_mut().zip(positions) {
            if !self.supports.iter().zip(&position).all(|(support, &x)| support.contains(x)) {
                *height = f64::NEG_INFINITY;
            }
        }
        Ok(heights)
    }
}

fn flatten(positions: impl Iterator<Item = Position>, dimension: usize) -> Vec<f64> {
    let mut values = Vec::with_capacity(positions.size_hint().0 * dimension);
    positions.for_each(|position| values.extend(position.iter().take(dimension)));
    values
}
