//! The principal components of a table, as a space in which to look for clusters.
//!
//! Groups that differ in many columns make those columns correlated, so they lie apart along the
//! leading principal components. The other directions only add to every distance, until no row is
//! near another. A kernel that is flat along them estimates the density of the components alone.
//! In a narrow table they serve instead to turn the kernel along groups that lie in slanting bands.
//! A very wide table is replaced by its [leading](Components::leading) components.

use std::ops::RangeInclusive;

use kde_core::data::{Sample, internal_rng, winsorised_residuals};
use kde_core::nalgebra::{DMatrix, DVector};
use kde_core::rand::RngExt;
use kde_core::{Repair, Shape, parallel};

use crate::grid::Grid;
use crate::rounding::Values;
use crate::{Kde, Points, Result, Support};

/// Past this many columns, a bandwidth matrix costs too much to find and to use.
pub(crate) const MOST_COLUMNS: usize = 512;

/// A wider table keeps at most this many components, which are found on so many of its rows.
const MOST_KEPT: usize = 32;
const MOST_ROWS: usize = 4096;

/// Subspace iteration carries this many more directions than are kept, for so many steps.
const SPARE_DIRECTIONS: usize = 8;
const ITERATIONS: usize = 4;

/// A matrix holds the squares of the columns' spreads, which must fit in an `f64` with room to
/// spare.
const SPREADS: RangeInclusive<f64> = 1e-140..=1e140;

/// A component with less variance than this is rounding error.
const LEAST_VARIANCE: f64 = 1e-9;

/// The least ratio of two components' variances for which a narrow table's kernel is turned.
const ELONGATED: f64 = 4.0;

/// The kernel's standard deviation along the other directions, as a multiple of the root of their
/// total variance `v`. A typical pair of rows has the squared distance `2 v` there, which lowers
/// their kernel by `1 - exp(-1/16)`, or 6%. Only a row that is far out along them stands apart.
const FLAT: f64 = 4.0;

#[derive(Clone)]
pub(crate) struct Components {
    /// Each column's median, and its winsorised standard deviation, which is 0 if it is constant.
    pub(crate) centres: DVector<f64>,
    pub(crate) spreads: DVector<f64>,
    /// The components' directions in standardised units, one in each column of the matrix.
    pub(crate) axes: DMatrix<f64>,
    /// The variance in all other directions together.
    pub(crate) rest: f64,
}

impl Components {
    /// The components along which to shape a bandwidth matrix. `minima` has each column's least
    /// bandwidth. It is `None` if the columns are no more correlated than chance makes them, or the
    /// bandwidth cannot be a matrix.
    pub(crate) fn of(kde: &Kde, minima: &[f64], supports: &[Support]) -> Option<Self> {
        let dimension = kde.dimension();
        if !(2..=MOST_COLUMNS).contains(&dimension)
            || supports.iter().any(|support| support.ends() != Support::Unbounded.ends())
        {
            return None;
        }
        let weights = DVector::from_iterator(kde.points().len(), kde.shares());
        let mut table = DMatrix::from_row_slice(weights.len(), dimension, kde.data().values());
        for repair in kde.bandwidth().repairs() {
            if let Repair::ConstantColumn { column } = *repair {
                table.column_mut(column).fill(0.0);
            }
        }
        let columns = table.as_mut_slice().chunks_exact_mut(weights.len());
        let (centres, spreads): (Vec<f64>, Vec<f64>) = columns
            .zip(minima)
            .map(|(column, &least)| standardise(column, weights.as_slice(), least))
            .unzip();
        if !spreads.iter().all(|spread| *spread == 0.0 || SPREADS.contains(spread)) {
            return None;
        }

        let eigen = (table.transpose() * table).symmetric_eigen();
        let variances = eigen.eigenvalues;
        let order = by_falling_variance(variances.as_slice());
        let by_chance = most_by_chance(variances.sum(), kde.effective_size());
        let real = order.iter().filter(|&&at| variances[at] > by_chance).count();
        // At least two are kept: the first often measures overall size, and groups differ in the
        // second. With few columns all are kept, which is of use only if their variances differ.
        let is_narrow = dimension <= Grid::MAX_DIMENSION;
        let count = if is_narrow { dimension } else { real.max(2) };
        let (kept, rest) = order.split_at(count.min(order.len()));
        (real > 0 && (!is_narrow || variances.max() > ELONGATED * variances.min())).then(|| Self {
            centres: centres.into(),
            spreads: spreads.into(),
            axes: eigen.eigenvectors.select_columns(kept),
            rest: rest.iter().map(|&at| variances[at]).sum(),
        })
    }

    /// The components that stand above chance, and at least two. `None` if no column varies.
    ///
    /// They come from randomised subspace iteration (Halko, Martinsson and Tropp, 2011), which never
    /// forms a covariance matrix.
    pub(crate) fn leading(whole: &Sample) -> Result<Option<Self>> {
        let (drawn, dimension) = (whole.subsample(MOST_ROWS), whole.dimension());
        let (values, weights) = (whole.select(&drawn.rows), &drawn.weights);
        let mut table = DMatrix::from_row_slice(weights.len(), dimension, &values);
        let columns = table.as_mut_slice().chunks_exact_mut(weights.len());
        let scales = parallel::map(true, columns, |column| {
            let least =
                Values::of_column(&Sample::new(Points::from(&*column), None)?, 0).least_width();
            Ok(standardise(column, weights, least))
        });
        let (centres, spreads): (Vec<f64>, Vec<f64>) = scales.into_iter().collect::<Result<_>>()?;

        let (mut rng, count) = (internal_rng(0), weights.len().min(MOST_KEPT + SPARE_DIRECTIONS));
        let mut scores = DMatrix::from_fn(weights.len(), count, |_, _| rng.random_range(-1.0..1.0));
        for _ in 0..ITERATIONS {
            parallel::check_stop();
            scores = (&table * (scores.transpose() * &table).transpose()).qr().q();
        }
        let loadings = (scores.transpose() * &table).transpose();
        let eigen = (loadings.transpose() * &loadings).symmetric_eigen();
        let (variances, total) = (eigen.eigenvalues, table.norm_squared());
        let mut kept = by_falling_variance(variances.as_slice());
        let by_chance = most_by_chance(total, drawn.effective_size());
        kept.truncate(kept.partition_point(|&at| variances[at] > by_chance).clamp(2, MOST_KEPT));
        let mut axes = loadings * eigen.eigenvectors.select_columns(&kept);
        axes.column_iter_mut().for_each(|mut axis| axis /= axis.norm());
        let rest = total - kept.iter().map(|&at| variances[at]).sum::<f64>();
        Ok((!kept.is_empty()).then(|| Self {
            centres: centres.into(),
            spreads: spreads.into(),
            axes,
            rest,
        }))
    }

    pub(crate) fn count(&self) -> usize {
        self.axes.ncols()
    }

    /// The kernel's shape on the components. If some directions were dropped, all components get
    /// one width, so that those of greater variance count for more in a distance.
    pub(crate) fn shape(&self) -> Shape {
        if self.rest > 0.0 { Shape::Scalar } else { Shape::Scaled }
    }

    /// The components of one row after another. A row with gaps is projected by the columns that it
    /// has, and divided by their fraction of all columns. A row with no value at all gets NaN.
    pub(crate) fn project(&self, rows: &[f64]) -> Vec<f64> {
        const PIECE: usize = 64;

        let (dimension, onto) = (self.centres.len(), self.axes.transpose());
        let project = |rows: &[f64]| {
            let mut rows = DMatrix::from_column_slice(dimension, rows.len() / dimension, rows);
            for mut row in rows.column_iter_mut() {
                let present = row.iter().filter(|x| !x.is_nan()).count() as f64;
                let offsets = row
                    .zip_map(&self.centres, |x, centre| if x.is_nan() { 0.0 } else { x - centre });
                row.copy_from(&(self.in_spreads(&offsets) * (dimension as f64 / present)));
            }
            Vec::from((&onto * rows).data)
        };
        parallel::map(rows.len() > PIECE * dimension, rows.chunks(PIECE * dimension), project)
            .concat()
    }

    /// The row that has these components, and no part in any other direction.
    pub(crate) fn row_of(&self, components: &[f64]) -> Vec<f64> {
        let offsets = &self.axes * DVector::from_column_slice(components);
        (&self.centres + offsets.component_mul(&self.spreads)).data.into()
    }

    /// The deviation along each component of a kernel with these deviations along the columns.
    pub(crate) fn widths(&self, of_columns: &[f64]) -> Vec<f64> {
        let widths = self.in_spreads(&DVector::from_column_slice(of_columns));
        self.axes.column_iter().map(|axis| axis.component_mul(&widths).norm()).collect()
    }

    /// The covariance, in the data's units, of a kernel with these deviations along the components.
    /// A constant column takes its deviation from `of_columns`.
    pub(crate) fn covariance(&self, widths: &[f64], of_columns: &[f64]) -> DMatrix<f64> {
        let flat = widths.iter().copied().fold(FLAT * self.rest.sqrt(), f64::max).powi(2);
        let mut matrix = DMatrix::identity(of_columns.len(), of_columns.len()) * flat;
        for (axis, width) in self.axes.column_iter().zip(widths) {
            matrix.ger(width * width - flat, &axis, &axis, 1.0);
        }
        matrix.symmetric_part().map_with_location(|i, j, entry| {
            match self.spreads[i] * self.spreads[j] {
                0.0 if i == j => of_columns[i].clamp(*SPREADS.start(), *SPREADS.end()).powi(2),
                scale => entry * scale,
            }
        })
    }

    fn in_spreads(&self, lengths: &DVector<f64>) -> DVector<f64> {
        /// Keeps the squares of an outlier's components finite.
        const FARTHEST: f64 = 1e100;

        lengths.zip_map(&self.spreads, |length, spread| match spread {
            0.0 => 0.0,
            _ => (length / spread).clamp(-FARTHEST, FARTHEST),
        })
    }
}

/// The indexes of the components, from the greatest variance down, without those that are only
/// rounding error.
fn by_falling_variance(variances: &[f64]) -> Vec<usize> {
    let mut order =
        Vec::from_iter((0..variances.len()).filter(|&at| variances[at] > LEAST_VARIANCE));
    order.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
    order
}

/// The greatest eigenvalue that so many independent columns give on so many rows: the upper edge of
/// the law of Marchenko and Pastur (1967).
fn most_by_chance(columns: f64, rows: f64) -> f64 {
    (1.0 + (columns / rows).sqrt()).powi(2)
}

/// Returns a column's median and winsorised standard deviation. It replaces the values by their
/// winsorised standard scores, each times the square root of its row's normalised weight. The
/// deviation is at least the `least` bandwidth, or else a rare binary value would lead a component.
fn standardise(column: &mut [f64], weights: &[f64], least: f64) -> (f64, f64) {
    let (median, residuals) = winsorised_residuals(column);
    let unit = residuals.iter().map(|x| x.abs()).fold(f64::MIN_POSITIVE, f64::max);
    column.iter_mut().zip(residuals).for_each(|(x, residual)| *x = residual / unit);
    let mean: f64 = column.iter().zip(weights).map(|(x, weight)| x * weight).sum();
    column.iter_mut().zip(weights).for_each(|(x, weight)| *x = (*x - mean) * weight.sqrt());
    let deviation = column.iter().map(|x| x * x).sum::<f64>().sqrt();
    let deviation = if deviation > 0.0 { deviation.max(least / unit) } else { 0.0 };
    column.iter_mut().for_each(|x| *x /= deviation.max(f64::MIN_POSITIVE));
    (median, deviation * unit)
}
