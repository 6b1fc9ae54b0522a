//! The density on a regular grid, and a grid that covers the sample.

use kde_engine::widest_longitude;

use crate::estimate::{Definition, Part};
use crate::{Engine, Error, Grid, Kde, Place, Points, Result, Support};

/// The density on a grid.
impl Kde {
    /// A grid that covers the sample and the kernels around it: to their edge if compact, else
    /// for 4 [deviations](crate::UnitKernel::deviation). It stops at bounds, and spans the whole
    /// of a period. Its longitudes take the shorter way around, so they may run on past 180.
    ///
    /// `sizes` has the number of nodes for each axis, or one number for all.
    ///
    /// ```
    /// let kde = kde_core::Kde::fit(&[[0.0, 1.0], [1.0, 3.0], [2.0, 2.0]])?;
    /// let grid = kde.covering_grid(&[100])?;
    /// let mass = kde.density_on(&grid)?.iter().sum::<f64>() * grid.cell_volume();
    /// assert!((mass - 1.0).abs() < 1e-3);
    /// # Ok::<(), kde_core::Error>(())
    /// ```
    pub fn covering_grid(&self, sizes: &[usize]) -> Result<Grid> {
        if sizes.len() != 1 {
            self.check_grid_width(sizes.len())?;
        }
        let (kernel, estimate) = (self.kernel(), self.without_underflow()?.geometry);
        let reach = if kernel.kernel().is_compact() { 1.0 } else { 4.0 * kernel.deviation() };
        let covered =
            self.place().map(|place| (place, covered_angles(estimate.definition(), place, reach)));
        let axis = |(column, &size): (usize, &usize)| {
            let (support, (start, end)) = (self.supports()[column], self.supports()[column].ends());
            if let Some((place, ends)) =
                covered.filter(|(place, _)| place.columns().contains(&column))
            {
                let (low, high) = ends[usize::from(column == place.latitude)];
                return (low, high, size);
            } else if support.is_periodic() {
                return (start, end, size);
            }
            let (mut low, mut high) = (f64::MAX, f64::MIN);
            for model in estimate.euclidean().parts.iter().map(Part::model) {
                let (margin, range) =
                    (reach * model.metric.per_axis()[column], model.sources.range(column));
                // A bandwidth may be under an ulp of a constant column.
                low = low.min(range.0 - margin).min(range.0.next_down());
                high = high.max(range.1 + margin).max(range.1.next_up());
            }
            (low.max(start), high.min(end), size)
        };
        Grid::new(sizes.iter().cycle().take(self.dimension()).enumerate().map(axis))
    }

    /// The density at each node of a grid, which need not hold all of the sample.
    ///
    /// Each value is within `tolerance * max(f, 1e-6 * the grid's largest value)` of the exact
    /// one, and none is negative. For the far tails, take the
    /// [`log_density`](Self::log_density) at the grid's [`nodes`](Grid::nodes).
    pub fn density_on(&self, grid: &Grid) -> Result<Vec<f64>> {
        self.check_grid(grid)?;
        Ok(self.geometry.evaluate_grid(&grid.0))
    }

    /// The algorithm that [`density_on`](Self::density_on) would use for this grid.
    pub fn plan_on(&self, grid: &Grid) -> Result<Engine> {
        self.check_grid(grid)?;
        Ok(self.geometry.plan_grid(&grid.0))
    }

    /// Refuses a grid of another width, or one whose corners are not points.
    pub(crate) fn check_grid(&self, grid: &Grid) -> Result<()> {
        self.check_grid_width(grid.axes().len())?;
        self.checked(Points::whole_rows(&grid.nodes([0, grid.len() - 1]), self.dimension()))
            .map(drop)
    }

    pub(crate) fn check_grid_width(&self, found: usize) -> Result<()> {
        let expected = self.dimension();
        if found == expected { Ok(()) } else { Err(Error::GridWidth { expected, found }) }
    }
}

/// The ends of the longitudes and of the latitudes that lie within `reach` bandwidths of the rows.
fn covered_angles(definition: &Definition, place: Place, reach: f64) -> [(f64, f64); 2] {
    let (sample, sphere) = (&definition.sample, place.sphere);
    let chord =
        reach * definition.bandwidth.per_axis()[place.longitude] * definition.factor_range().1;
    let angle = 2.0 * (0.5 * chord / sphere.radius()).min(1.0).asin();
    let ((south, north), unit, pole) =
        (sample.range(place.latitude), sphere.radians(), sphere.turn() / 4.0);
    let (west, east) =
        place.arc_over(sample.counted_rows().map(|row| sample.row(row)[place.longitude]));
    let margin = widest_longitude(north.max(-south) * unit, angle) / unit;
    let (start, length) = (sample.own_longitude(place, west) - margin, east - west + 2.0 * margin);
    [
        if length < sphere.turn() {
            (start, start + length)
        } else {
            Support::Longitude(sphere).ends()
        },
        ((south - angle / unit).max(-pole), (north + angle / unit).min(pole)),
    ]
}
