//! What can be wrong with an input.

use kde_engine::Metric;

use super::{TOLERANCES, bandwidth};
use crate::{Engine, Grid, KernelError, Points, Rule, Support};

/// The result of anything in this crate that can meet bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An input that cannot be used, and why. Rows, columns and axes count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Error {
    #[error("the sample has no rows")]
    NoRows,

    #[error("the points have no columns")]
    NoColumns,

    #[error("{count} points in one call are past the limit of {}", Points::MAX_LEN)]
    TooManyPoints { count: usize },

    #[error("{values} values do not make whole rows of {width} columns")]
    Ragged { values: usize, width: usize },

    #[error("row {row} has {found} values, but row 0 has {expected}")]
    UnevenRow { row: usize, expected: usize, found: usize },

    #[error("column {column} has {found} values, but column 0 has {expected}")]
    UnevenColumn { column: usize, expected: usize, found: usize },

    #[error("the value at row {row}, column {column} is {value}, not a finite number")]
    NotFinite { row: usize, column: usize, value: f64 },

    #[error("column {column} has only gaps")]
    EmptyColumn { column: usize },

    #[error("column {column} is categorical, but this needs plain numbers")]
    Categorical { column: usize },

    #[error(
        "column {column} is categorical or transformed, so the estimate has no grid, CDF, level, \
         gradient, modes or plan: condition on that column, or leave it out"
    )]
    NotPlainNumbers { column: usize },

    #[error("column {column} is categorical, so it cannot have bounds or a period")]
    CategoricalSupport { column: usize },

    #[error(
        "too many categorical columns depend on the others: the limit is {columns}, and with the \
         Gaussian kernel and no adaptive widths, further ones of {categories} categories in all"
    )]
    TooManyCategorical { columns: usize, categories: usize },

    #[error("the queries have {found} columns, but the sample has {expected}")]
    QueryWidth { expected: usize, found: usize },

    #[error("there are {weights} weights for {rows} rows")]
    WeightCount { weights: usize, rows: usize },

    #[error("the weight of row {row} is {value:?}; a weight must be finite and not negative")]
    InvalidWeight { row: usize, value: f64 },

    #[error("all the weights are zero")]
    ZeroWeights,

    #[error(
        "the bandwidth of column {column} is {value:?}; it must be positive, from {:e} to {:e}",
        Metric::RANGE.start(),
        Metric::RANGE.end()
    )]
    InvalidBandwidth { column: usize, value: f64 },

    #[error("there are {found} bandwidths for {expected} columns")]
    BandwidthCount { expected: usize, found: usize },

    #[error("the bandwidth matrix is {rows} by {columns}, but the sample has {expected} columns")]
    MatrixShape { expected: usize, rows: usize, columns: usize },

    #[error("the bandwidth matrix is not finite and symmetric at row {row}, column {column}")]
    MatrixNotSymmetric { row: usize, column: usize },

    #[error("the bandwidth matrix is not positive definite")]
    MatrixNotPositiveDefinite,

    #[error(
        "`{text}` is not a bandwidth: give a number, one number a column, or a rule ({}); \
         the last two may be followed by a colon and a shape ({})",
        bandwidth::Rule::ALL.map(bandwidth::Rule::name).join(", "),
        bandwidth::Shape::ALL.map(bandwidth::Shape::name).join(", ")
    )]
    UnknownBandwidth { text: String },

    #[error("the sample has no spread to choose a bandwidth from: give a bandwidth")]
    NoSpread,

    #[error(
        "column {column} needs a bandwidth of {value:e}, but a matrix holds only {:e} to {:e}: \
         rescale the column, or use another shape",
        bandwidth::MATRIX_RANGE.start(),
        bandwidth::MATRIX_RANGE.end()
    )]
    CovarianceOutOfRange { column: usize, value: f64 },

    #[error(
        "the tolerance is {value:?}; it must be from {:e} to {}",
        TOLERANCES.start(),
        TOLERANCES.end()
    )]
    InvalidTolerance { value: f64 },

    #[error("there are {factors} bandwidth factors for {rows} rows")]
    FactorCount { factors: usize, rows: usize },

    #[error("the bandwidth factor of row {row} is {value:?}; it must be finite and positive")]
    InvalidFactor { row: usize, value: f64 },

    #[error("there is no column {column}: the sample has {columns}")]
    NoSuchColumn { column: usize, columns: usize },

    #[error("there is no row {row}: the sample has {rows}")]
    NoSuchRow { row: usize, rows: usize },

    #[error("{count} neighbours were asked for; the number must be from 1 to {most}")]
    NeighbourCount { count: usize, most: usize },

    #[error(
        "column {column} cannot have the {support}: the first must be below the second, \
         and a period must be finite"
    )]
    InvalidSupport { column: usize, support: Support },

    #[error("the value at row {row}, column {column} is {value:?}, outside the {support}")]
    OutsideSupport { row: usize, column: usize, value: f64, support: Support },

    #[error(
        "the latitude at row {row}, column {column} is {value:?}, which is beyond {pole:.4}: \
         are the longitude and the latitude swapped, or in other units?"
    )]
    InvalidLatitude { row: usize, column: usize, value: f64, pole: f64 },

    #[error(
        "the longitude at row {row}, column {column} is {value:?}, which is more than a whole turn"
    )]
    InvalidLongitude { row: usize, column: usize, value: f64 },

    #[error(
        "column {column} is half of a place, which needs one longitude and one latitude together"
    )]
    HalfPlace { column: usize },

    #[error(
        "a place has one bandwidth, a length of up to {most:.0}: give its longitude and its latitude the same"
    )]
    PlaceBandwidth { most: f64 },

    #[error("{what} cannot be used with places")]
    NotForPlaces { what: String },

    #[error(
        "bounds, periods and places need a scalar or per-axis bandwidth, not a matrix that correlates their columns"
    )]
    SupportWithMatrix,

    #[error(
        "the {kernel} kernel falls too slowly for the period or the two bounds of column {column}: \
         use the Gaussian or a compact kernel"
    )]
    SupportWithHeavyTails { column: usize, kernel: String },

    #[error(
        "the bounds and periods give a point about {images:.1e} images within the kernel's reach, \
         past the limit of {limit}: use a smaller bandwidth, bound fewer columns or, \
         for two or more of them, use the Gaussian kernel"
    )]
    TooManyImages { images: f64, limit: usize },

    #[error(
        "CDFs, quantiles and interval probabilities need one column, but the sample has {dimension}"
    )]
    NotOneDimensional { dimension: usize },

    #[error("the probability at row {row} is {value:?}; it must be from 0 to 1")]
    InvalidProbability { row: usize, value: f64 },

    #[error("there is no interval from {low:?} to {high:?}: the first must be at most the second")]
    InvalidInterval { low: f64, high: f64 },

    #[error(
        "a bandwidth rule takes the rows as independent, so it cannot serve a chain: give the \
         bandwidth as numbers or, if there is no place, use the default estimate"
    )]
    ChainWithRule,

    #[error("a mixture needs estimates of the same columns, with positive weights")]
    UnlikeTerms,

    #[error("the level is NaN")]
    NanLevel,

    #[error("leaving a row out needs at least two rows of positive weight")]
    NothingLeft,

    #[error(
        "a grid axis from {start:?} to {end:?} with {len} nodes is not possible: \
         it needs at least 2 nodes, a positive and finite step apart"
    )]
    InvalidAxis { start: f64, end: f64, len: usize },

    #[error("no region holds the probability {value:?}: it must be above 0 and below 1")]
    InvalidMass { value: f64 },

    #[error("a {operation} needs the Gaussian kernel, not {kernel}")]
    NotGaussian { operation: &'static str, kernel: String },

    #[error(
        "the {kernel} kernel has no gradient: use gaussian, cauchy, biweight, triweight, epanechnikov or cosine"
    )]
    NotDifferentiable { kernel: String },

    #[error("column {column} is listed twice")]
    RepeatedColumn { column: usize },

    #[error("no column would be left")]
    NoColumnsLeft,

    #[error("cannot condition on {value:?} in column {column}: the estimate has no density there")]
    ImpossibleCondition { column: usize, value: f64 },

    #[error("the grid has {found} axes, but the sample has {expected} columns")]
    GridWidth { expected: usize, found: usize },

    #[error("a grid of {nodes:e} nodes is past the limit of {}", Grid::MAX_NODES)]
    GridTooLarge { nodes: f64 },

    #[error("drawing {count} rows of {width} columns is past the limit of {limit} values")]
    DrawTooLarge { count: usize, width: usize, limit: usize },

    #[error("no chunk has a row of positive weight")]
    NoChunks,

    #[error("chunks of different {what} cannot be merged: {first}, and {second}")]
    ChunksDiffer { what: &'static str, first: String, second: String },

    #[error("the grid was declared to have {declared} chunks, but has at least {chunks}")]
    TooManyChunks { chunks: usize, declared: usize },

    #[error("two surveyed chunks have the number {number}")]
    RepeatedChunk { number: usize },

    #[error(
        "the {rule} rule would give each chunk its own bandwidth: give one, or choose it by a survey"
    )]
    RuleOnChunk { rule: Rule },

    #[error(
        "adaptive factors cannot be chosen or surveyed chunk by chunk, since each depends on all \
         the rows: use one bandwidth, or fit the sample whole"
    )]
    AdaptiveChunks,

    #[error("the {engine} engine cannot serve this model: it needs {needs}")]
    UnsuitableEngine { engine: Engine, needs: &'static str },

    #[error(transparent)]
    Kernel(#[from] KernelError),

    #[error(transparent)]
    Engine(kde_engine::Error),
}

impl Error {
    /// The index of the column that the error is about, if it is about one. The message calls it
    /// `column {index}`.
    pub fn column(&self) -> Option<usize> {
        self.clone().column_mut().copied()
    }

    /// The error of a fit to these of a table's columns, as one about the whole table.
    pub fn in_columns(mut self, columns: &[usize]) -> Self {
        if let Some(column) = self.column_mut() {
            *column = columns.get(*column).copied().unwrap_or(*column);
        }
        self
    }

    /// Whether the error is that a value is NaN, which some models take as a gap.
    pub fn is_gap(&self) -> bool {
        matches!(self, Self::NotFinite { value, .. } if value.is_nan())
    }

    fn column_mut(&mut self) -> Option<&mut usize> {
        match self {
            Self::NotFinite { column, .. }
            | Self::EmptyColumn { column }
            | Self::Categorical { column }
            | Self::NotPlainNumbers { column }
            | Self::CategoricalSupport { column }
            | Self::InvalidBandwidth { column, .. }
            | Self::CovarianceOutOfRange { column, .. }
            | Self::InvalidSupport { column, .. }
            | Self::OutsideSupport { column, .. }
            | Self::SupportWithHeavyTails { column, .. }
            | Self::InvalidLatitude { column, .. }
            | Self::InvalidLongitude { column, .. }
            | Self::HalfPlace { column }
            | Self::RepeatedColumn { column }
            | Self::ImpossibleCondition { column, .. } => Some(column),
            _ => None,
        }
    }
}

impl From<kde_engine::Error> for Error {
    fn from(error: kde_engine::Error) -> Self {
        use kde_engine::Error as Cause;
        match error {
            Cause::NotFinite { row, column, value } => Self::NotFinite { row, column, value },
            Cause::InvalidWeight { row, value } => Self::InvalidWeight { row, value },
            Cause::ZeroWeights => Self::ZeroWeights,
            Cause::InvalidBandwidth { column, value } => Self::InvalidBandwidth { column, value },
            Cause::NotSymmetric { row, column } => Self::MatrixNotSymmetric { row, column },
            Cause::NotPositiveDefinite => Self::MatrixNotPositiveDefinite,
            Cause::InvalidAxis { start, end, len } => Self::InvalidAxis { start, end, len },
            Cause::UnsuitableEngine { engine, needs } => Self::UnsuitableEngine { engine, needs },
            Cause::Count { .. } | Cause::OutOfRange { .. } => Self::Engine(error),
        }
    }
}
