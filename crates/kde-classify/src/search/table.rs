//! The sample that the search works on: a stratified subsample, standardised, and without its
//! constant columns.

use std::ops::Range;

use kde_core::FittedBandwidth;
use kde_core::data::Subsample;

use super::column::{Coordinate, Units, coordinates, in_space};
use crate::nalgebra::{DMatrix, DVector};
use crate::rules::is_constant;
use crate::training::{Class, Training};
use crate::{Adaptive, Result};

/// The most rows, and the most values, that a search works on. With more, a bandwidth's shape
/// changes little, and its size can be extrapolated.
const MOST_ROWS: usize = 1 << 14;
const MOST_VALUES: usize = 1 << 20;

/// A very wide table still keeps this many rows.
const FEWEST_ROWS: usize = 1 << 9;

/// Lower weights are raised to this, so that none underflows in a sum.
const LEAST_WEIGHT: f64 = 1e-100;

/// In the naive form each value costs an exponential, which takes as long as this many differences.
const NAIVE_COST: usize = 16;

pub(super) struct Table {
    pub(super) classes: Vec<TableClass>,
    /// The columns that are not constant.
    pub(super) columns: Vec<Column>,
    /// The runs of coordinates whose densities are multiplied.
    pub(super) blocks: Vec<Range<usize>>,
    /// The number of the data's columns in one block, constant ones included.
    pub(super) kernel_dimension: usize,
    /// The greatest fraction of any class that was drawn.
    pub(super) fraction_drawn: f64,
    /// The rows of the whole sample.
    pub(super) sample_size: usize,
    /// Whether the skewed columns were mapped.
    pub(super) is_mapped: bool,
}

pub(super) struct Column {
    /// Its index in the data.
    pub(super) index: usize,
    pub(super) coordinates: Range<usize>,
    pub(super) units: Units,
}

/// The rows drawn from one class, in a random order. Matrices have a column for each.
pub(super) struct TableClass {
    pub(super) log_prior: f64,
    pub(super) points: DMatrix<f64>,
    pub(super) median: DVector<f64>,
    /// The winsorised residuals from the median.
    pub(super) residuals: DMatrix<f64>,
    /// They sum to 1.
    pub(super) weights: Vec<f64>,
    /// Each block's bandwidth factors, or none.
    pub(super) factors: Vec<Vec<f64>>,
    /// For each row, what turns a log density in the coordinates into one in the data's units.
    pub(super) log_jacobians: Vec<f64>,
}

impl Table {
    /// `drawn` has each class's rows, from [`draw`].
    pub(super) fn new(training: &Training, overall: &FittedBandwidth, drawn: &[Subsample]) -> Self {
        let (dimension, is_naive) = (training.dimension(), training.is_naive);
        let sizes = Vec::from_iter(training.classes.iter().map(|class| class.size));
        let cap = class_cap(training);
        let fraction_drawn =
            sizes.iter().map(|&size| cap.min(size) as f64 / size as f64).fold(0.0, f64::max);

        let (mut columns, mut axes) = (Vec::new(), Vec::new());
        let place = training.place().filter(|place| !is_constant(overall, place.longitude));
        if let Some(place) = place {
            let rows = |(class, drawn): (&Class, &Subsample)| {
                drawn
                    .rows
                    .iter()
                    .flat_map(|&row| &class.values[row * dimension..][..dimension])
                    .copied()
                    .collect()
            };
            let units = Units { centre: 0.0, unit: overall.per_axis()[place.longitude] };
            axes = in_space(
                &Vec::from_iter(training.classes.iter().zip(drawn).map(rows)),
                dimension,
                place,
                units.unit,
            );
            columns.extend(place.columns().map(|index| Column {
                index,
                coordinates: 0..axes.len(),
                units,
            }));
        }
        let is_own = |&column: &usize| {
            !is_constant(overall, column) && training.support(column).sphere().is_none()
        };
        for index in (0..dimension).filter(is_own) {
            let values = |(class, drawn): (&Class, &Subsample)| {
                drawn.rows.iter().map(|&row| class.values[row * dimension + index]).collect()
            };
            let values = training.classes.iter().zip(drawn).map(values).collect();
            let (units, added) =
                coordinates(values, training.support(index), overall.per_axis()[index]);
            let coordinates = axes.len()..axes.len() + added.len();
            columns.push(Column { index, coordinates, units });
            axes.extend(added);
        }
        // Each block's index among the data's blocks, and its coordinates.
        let (sources, blocks): (Vec<usize>, _) = if is_naive {
            columns.iter().map(|column| (column.index, column.coordinates.clone())).unzip()
        } else {
            std::iter::once((0, 0..axes.len())).unzip()
        };

        let log_priors = training.log_priors();
        let log_volume: f64 = columns.iter().map(|column| column.units.unit.ln()).sum();
        let group = |(at, (class, drawn)): (usize, (&Class, &Subsample))| {
            let axes: Vec<&Coordinate> = axes.iter().map(|classes| &classes[at]).collect();
            let factors = |&block: &usize| match class.adaptive.get(block)? {
                Adaptive::Factors(all) => Some(drawn.rows.iter().map(|&row| all[row]).collect()),
                _ => None,
            };
            let log_jacobian =
                |row: &usize| training.log_jacobian(&class.values[row * dimension..]);
            TableClass {
                log_jacobians: drawn
                    .rows
                    .iter()
                    .map(|row| log_jacobian(row) - log_volume)
                    .collect(),
                log_prior: log_priors[at],
                points: DMatrix::from_fn(axes.len(), drawn.rows.len(), |i, j| axes[i].values[j]),
                median: DVector::from_fn(axes.len(), |i, _| axes[i].median),
                residuals: DMatrix::from_fn(axes.len(), drawn.rows.len(), |i, j| {
                    axes[i].residuals[j]
                }),
                weights: drawn.weights.iter().map(|weight| weight.max(LEAST_WEIGHT)).collect(),
                factors: sources.iter().filter_map(factors).collect(),
            }
        };
        let classes = training.classes.iter().zip(drawn).enumerate().map(group).collect();
        let kernel_dimension = if is_naive { 1 } else { dimension };
        let sample_size = sizes.iter().sum();
        let is_mapped = training.is_mapped;
        Self { classes, columns, blocks, kernel_dimension, fraction_drawn, sample_size, is_mapped }
    }

    /// The number of coordinates.
    pub(super) fn dimension(&self) -> usize {
        self.classes[0].points.nrows()
    }

    pub(super) fn rows(&self) -> usize {
        self.classes.iter().map(|class| class.weights.len()).sum()
    }

    /// The time that one query takes against all rows, counted in differences of two numbers.
    pub(super) fn query_cost(&self) -> usize {
        /// The cost of a pair of rows: an exponential for each of several widths.
        const PAIR: usize = 48;
        /// The cost of a class: its logarithms at those widths.
        const CLASS: usize = 4096;
        /// Mapping and copying a query's coordinate for one class.
        const MAPPING: usize = 256;

        let (dimension, blocks) = (self.dimension(), self.blocks.len());
        self.rows() * (dimension + PAIR * blocks)
            + self.classes.len() * (MAPPING * dimension + CLASS * blocks)
    }

    /// The indexes in the data of the columns that have one value in each class.
    pub(super) fn constant_within_classes(&self) -> impl Iterator<Item = usize> {
        let is_constant = |column: &&Column| {
            let is_zero =
                |of: &TableClass| of.residuals.rows_range(column.coordinates.clone()).amax() == 0.0;
            self.classes.iter().all(is_zero)
        };
        self.columns.iter().filter(is_constant).map(|column| column.index)
    }

    /// Gives the coordinates of a period, and those of a place, the mean of their values.
    pub(super) fn average_by_column(&self, values: &mut [f64]) {
        for column in &self.columns {
            let own = &mut values[column.coordinates.clone()];
            own.fill(own.iter().map(|value| value / own.len() as f64).sum());
        }
    }
}

/// The most rows that are drawn from one class. The largest classes are subsampled first, and none
/// to under two rows.
fn class_cap(training: &Training) -> usize {
    let most = MOST_VALUES / training.dimension() / if training.is_naive { NAIVE_COST } else { 1 };
    let mut most = most.clamp(FEWEST_ROWS, MOST_ROWS);
    let mut sizes = Vec::from_iter(training.classes.iter().map(|class| class.size));
    sizes.sort_unstable();
    for (at, &size) in sizes.iter().enumerate() {
        let equal_part = most / (sizes.len() - at);
        if size > equal_part {
            return equal_part.max(2);
        }
        most -= size;
    }
    usize::MAX
}

/// A subsample of each class's own rows. Duplicates are merged, since a copy among the training rows
/// would leak a held-out row's label.
pub(super) fn draw(training: &Training) -> Result<Vec<Subsample>> {
    let (dimension, count) = (training.dimension(), class_cap(training));
    let of_class = |class: &Class| {
        let sample = class.own_rows(dimension)?;
        let mut drawn = sample.subsample(count);
        drawn.merge_copies(&sample);
        Ok(drawn)
    };
    training.classes.iter().map(of_class).collect()
}
