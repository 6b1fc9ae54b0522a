//! A checked bandwidth: the linear map between the data's units and the unit kernel's.

use std::fmt;

use nalgebra::DMatrix;

use super::{Bandwidth, RANGE, Rule};
use crate::numeric::accurate_sum;
use crate::{Error, Result};

/// The bandwidth that a model uses, and how it came about.
///
/// ```
/// use kde_core::{Kde, Repair, Rule};
///
/// let kde = Kde::fit(&[[1.0, 7.0], [2.0, 7.0], [4.0, 7.0]])?;
/// assert_eq!(kde.bandwidth().rule(), Some(Rule::Silverman));
/// assert_eq!(kde.bandwidth().repairs(), [Repair::ConstantColumn { column: 1 }]);
/// # Ok::<(), kde_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct FittedBandwidth {
    per_axis: Vec<f64>,
    /// `None` where the matrix is diagonal.
    full: Option<Factored>,
    rule: Option<Rule>,
    repairs: Vec<Repair>,
}

/// `matrix = factor * factor^T`, with `factor` lower triangular.
#[derive(Clone, Debug, PartialEq)]
struct Factored {
    matrix: DMatrix<f64>,
    factor: DMatrix<f64>,
    inverse_factor: DMatrix<f64>,
}

/// What a [`Rule`] did where its formula gave no usable bandwidth.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Repair {
    /// The column has one value and so no scale. It got the bandwidth 1, whatever that value is.
    ConstantColumn {
        /// Its index, from 0.
        column: usize,
    },
}

impl Repair {
    /// The index of the column that was repaired, from 0.
    pub fn column(&self) -> usize {
        match *self {
            Self::ConstantColumn { column } => column,
        }
    }

    /// What happened, as words that follow the column's name.
    pub fn description(&self) -> &'static str {
        match self {
            Self::ConstantColumn { .. } => "is constant, so its bandwidth was set to 1",
        }
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "column {} {}", self.column(), self.description())
    }
}

impl FittedBandwidth {
    /// The bandwidth along each axis; of a matrix, the square roots of its diagonal.
    pub fn per_axis(&self) -> &[f64] {
        &self.per_axis
    }

    /// The matrix `H`, if it is not diagonal.
    pub fn matrix(&self) -> Option<&DMatrix<f64>> {
        self.full.as_ref().map(|full| &full.matrix)
    }

    /// The rule that chose it, or `None` if it was given.
    pub fn rule(&self) -> Option<Rule> {
        self.rule
    }

    /// What the rule had to repair.
    pub fn repairs(&self) -> &[Repair] {
        &self.repairs
    }

    pub(super) fn diagonal(per_axis: Vec<f64>) -> Result<Self> {
        match per_axis.iter().position(|width| !RANGE.contains(width)) {
            Some(column) => Err(Error::InvalidBandwidth { column, value: per_axis[column] }),
            None => Ok(Self { per_axis, full: None, rule: None, repairs: Vec::new() }),
        }
    }

    pub(super) fn full(matrix: &DMatrix<f64>) -> Result<Self> {
        /// Far above the rounding of a computed covariance, far below a typing mistake.
        const ASYMMETRY: f64 = 1e-9;

        let size = matrix.nrows();
        let per_axis: Vec<f64> = matrix.diagonal().iter().map(|h| h.abs().sqrt()).collect();
        let mut is_diagonal = true;
        for (row, column) in (0..size).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let gap = (matrix[(row, column)] - matrix[(column, row)]).abs();
            if !gap.is_finite() || gap > ASYMMETRY * per_axis[row] * per_axis[column] {
                return Err(Error::MatrixNotSymmetric { row, column });
            }
            is_diagonal &= row == column || matrix[(row, column)] == 0.0;
        }
        let factor = matrix.clone().cholesky().ok_or(Error::MatrixNotPositiveDefinite)?.unpack();
        // A pivot this small beside its diagonal entry is the rounding of a singular matrix.
        let least_pivot = (4.0 * size as f64 * f64::EPSILON).sqrt();
        let inverse_factor = factor
            .solve_lower_triangular(&DMatrix::identity(size, size))
            .filter(|_| (0..size).all(|i| factor[(i, i)] > least_pivot * per_axis[i]))
            .ok_or(Error::MatrixNotPositiveDefinite)?;
        let full = Factored { matrix: matrix.clone(), factor, inverse_factor };
        Ok(Self { full: (!is_diagonal).then_some(full), ..Self::diagonal(per_axis)? })
    }

    pub(crate) fn chosen_by(self, rule: Option<Rule>, repairs: Vec<Repair>) -> Self {
        Self { rule, repairs, ..self }
    }

    /// `ln sqrt(det H)`: the log of the volume that the unit cube maps to.
    pub(crate) fn log_volume(&self) -> f64 {
        match &self.full {
            Some(full) => accurate_sum(full.factor.diagonal().iter().map(|pivot| pivot.ln())),
            None => accurate_sum(self.per_axis.iter().map(|width| width.ln())),
        }
    }

    /// The lower triangular map from the data's units to the kernel's, if it is not diagonal.
    pub(crate) fn whitening(&self) -> Option<&DMatrix<f64>> {
        self.full.as_ref().map(|full| &full.inverse_factor)
    }

    /// Maps an offset from the data's units to the kernel's.
    pub(crate) fn to_kernel_units(&self, offset: &mut [f64]) {
        match self.whitening() {
            Some(whitening) => multiply_lower(whitening, offset),
            None => offset.iter_mut().zip(&self.per_axis).for_each(|(x, width)| *x /= width),
        }
    }

    /// Maps an offset from the kernel's units to the data's.
    pub(crate) fn to_data_units(&self, offset: &mut [f64]) {
        match &self.full {
            Some(full) => multiply_lower(&full.factor, offset),
            None => offset.iter_mut().zip(&self.per_axis).for_each(|(x, width)| *x *= width),
        }
    }
}

fn multiply_lower(lower: &DMatrix<f64>, vector: &mut [f64]) {
    for row in (0..vector.len()).rev() {
        vector[row] = (0..=row).map(|column| lower[(row, column)] * vector[column]).sum();
    }
}

/// The same bandwidth, as given numbers, for fitting another model.
impl From<&FittedBandwidth> for Bandwidth {
    fn from(fitted: &FittedBandwidth) -> Self {
        match fitted.matrix() {
            Some(matrix) => Self::Matrix(matrix.clone()),
            None => Self::PerAxis(fitted.per_axis.clone()),
        }
    }
}
