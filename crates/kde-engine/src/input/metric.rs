//! A checked bandwidth: the linear map between the data's units and the unit kernel's.

use std::ops::RangeInclusive;

use nalgebra::DMatrix;

use super::cholesky::LowerTriangular;
use crate::error::check_count;
use crate::numeric::{DoubleDouble, accurate_sum};
use crate::{Error, Result};

/// A bandwidth matrix `H`, which measures an offset `u` as `sqrt(u' H^-1 u)` bandwidths.
///
/// This is the Mahalanobis distance. An offset is *in the kernel's units* once it has been
/// multiplied by the inverse of the Cholesky factor of `H`.
///
/// # Panics
///
/// A method that takes a column or a vector may panic unless it fits the size of `H`.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    per_axis: Vec<f64>,
    /// `None` where the matrix is diagonal.
    full: Option<Factored>,
}

/// `matrix = factor * factor^T`, with `factor` lower triangular.
#[derive(Clone, Debug, PartialEq)]
struct Factored {
    matrix: DMatrix<f64>,
    factor: LowerTriangular,
    inverse_factor: LowerTriangular,
}

impl Metric {
    /// Bandwidths whose reciprocals and small multiples are still normal numbers.
    pub const RANGE: RangeInclusive<f64> = 1e-300..=1e300;

    /// The bandwidth along each axis; of a matrix, the square roots of its diagonal.
    pub fn per_axis(&self) -> &[f64] {
        &self.per_axis
    }

    /// The matrix `H`, if it is not diagonal.
    pub fn matrix(&self) -> Option<&DMatrix<f64>> {
        self.full.as_ref().map(|full| &full.matrix)
    }

    /// One bandwidth for each column: `H = diag(per_axis)^2`.
    ///
    /// # Errors
    ///
    /// If a bandwidth is outside [`Self::RANGE`].
    pub fn diagonal(per_axis: Vec<f64>) -> Result<Self> {
        match per_axis.iter().position(|width| !Self::RANGE.contains(width)) {
            Some(column) => Err(Error::InvalidBandwidth { column, value: per_axis[column] }),
            None => Ok(Self { per_axis, full: None }),
        }
    }

    /// The bandwidth matrix `H`. For the Gaussian kernel it is the covariance.
    ///
    /// # Errors
    ///
    /// Unless it is symmetric and positive definite, with the roots of its diagonal in
    /// [`Self::RANGE`].
    pub fn full(matrix: &DMatrix<f64>) -> Result<Self> {
        /// Far above the rounding of a computed covariance, far below a typing mistake.
        const ASYMMETRY: f64 = 1e-9;

        let size = matrix.nrows();
        check_count("the matrix's columns", matrix.ncols(), size)?;
        let per_axis: Vec<f64> = matrix.diagonal().iter().map(|h| h.abs().sqrt()).collect();
        let mut is_diagonal = true;
        for (row, column) in (0..size).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let gap = (matrix[(row, column)] - matrix[(column, row)]).abs();
            if !gap.is_finite() || gap > ASYMMETRY * per_axis[row] * per_axis[column] {
                return Err(Error::NotSymmetric { row, column });
            }
            is_diagonal &= row == column || matrix[(row, column)] == 0.0;
        }
        if is_diagonal && matrix.diagonal().iter().all(|&entry| entry > 0.0) {
            return Self::diagonal(per_axis);
        }
        let factor = LowerTriangular::factor(matrix).ok_or(Error::NotPositiveDefinite)?;
        let full = Factored { matrix: matrix.clone(), inverse_factor: factor.inverse(), factor };
        Ok(Self { full: Some(full), ..Self::diagonal(per_axis)? })
    }

    /// A bandwidth this many times as wide.
    pub fn times(&self, factor: f64) -> Result<Self> {
        let full = self.full.as_ref().map(|full| Factored {
            matrix: &full.matrix * factor * factor,
            factor: full.factor.times(factor.into()),
            inverse_factor: full.inverse_factor.times(DoubleDouble::from(1.0) / factor.into()),
        });
        Ok(Self { full, ..Self::diagonal(self.per_axis.iter().map(|s| s * factor).collect())? })
    }

    /// `ln sqrt(det H)`: the log of the volume that the unit cube maps to.
    pub fn log_volume(&self) -> f64 {
        match &self.full {
            Some(full) => {
                accurate_sum(full.factor.columns().iter().map(|column| column[0].high.ln()))
            }
            None => accurate_sum(self.per_axis.iter().map(|width| width.ln())),
        }
    }

    /// The lower triangular map from the data's units to the kernel's, if it is not diagonal.
    pub(crate) fn whitening(&self) -> Option<&LowerTriangular> {
        self.full.as_ref().map(|full| &full.inverse_factor)
    }

    /// Bandwidths per unit of each of the engines' coordinates. Whitened ones are in bandwidths
    /// already.
    pub(crate) fn coordinate_scales(&self) -> Vec<f64> {
        if self.full.is_some() { vec![1.0; self.per_axis.len()] } else { self.stretches() }
    }

    /// Writes `a - b` in the kernel's units, given each column's pair `(a, b)`.
    pub fn write_offset(&self, pairs: impl Iterator<Item = (f64, f64)>, offset: &mut [f64]) {
        match self.whitening() {
            Some(whitening) => {
                let mut product = vec![DoubleDouble::default(); offset.len()];
                whitening.multiply(pairs.map(|(a, b)| DoubleDouble::sum(a, -b)), &mut product);
                offset.iter_mut().zip(product).for_each(|(to, from)| *to = from.high);
            }
            None => {
                let axes = offset.iter_mut().zip(pairs).zip(&self.per_axis);
                axes.for_each(|((x, (a, b)), width)| *x = (a - b) / width);
            }
        }
    }

    /// Maps an offset from the kernel's units to the data's.
    pub fn to_data_units(&self, offset: &mut [f64]) {
        let Some(full) = &self.full else {
            return offset.iter_mut().zip(&self.per_axis).for_each(|(x, width)| *x *= width);
        };
        full.factor.check_stop();
        for (at, column) in full.factor.columns().iter().enumerate().rev() {
            let x = std::mem::take(&mut offset[at]);
            offset[at..].iter_mut().zip(column).for_each(|(sum, entry)| *sum += entry.high * x);
        }
    }

    /// The lower triangular `L` with `H = L L^T`, which maps the kernel's units to the data's.
    pub fn factor(&self) -> DMatrix<f64> {
        let mut factor = DMatrix::identity(self.per_axis.len(), self.per_axis.len());
        factor.as_mut_slice().chunks_mut(self.per_axis.len()).for_each(|it| self.to_data_units(it));
        factor
    }

    /// The partial derivative by a column in the data's units, from a gradient in the kernel's
    /// units. It is clamped to be finite.
    pub fn partial_derivative(&self, column: usize, gradient: &[f64]) -> f64 {
        let finite = |x: f64| x.clamp(f64::MIN, f64::MAX);
        let Some(whitening) = self.whitening() else {
            return finite(gradient[column] / self.per_axis[column]);
        };
        let entries = whitening.columns()[column].iter().zip(&gradient[column..]);
        entries.fold(0.0, |sum, (entry, partial)| finite(sum + entry.high * partial))
    }

    /// For each column, how many bandwidths a point moves when that column changes by 1.
    pub fn stretches(&self) -> Vec<f64> {
        let length =
            |column: &Vec<DoubleDouble>| kde_kernels::norm(column.iter().map(|entry| entry.high));
        match self.whitening() {
            Some(whitening) => whitening.columns().iter().map(length).collect(),
            None => self.per_axis.iter().map(|width| width.recip()).collect(),
        }
    }
}
