//! Carries out a [`Rule`].
//!
//! Constant columns are set aside. A selector in [`thumb`], [`univariate`] or [`validation`] makes
//! a [`Selection`] for the others. Then [`finish`] holds each width between a minimum, set by the
//! column's rounding, and a cap, set by its support.
//!
//! Every search works in units of the data's own spread and ends on an interpolation, so the result
//! moves with a change of units and barely at all with rounding.

mod abramson;
mod circle;
mod column;
mod conversion;
mod search;
mod smoothing;
mod sphere;
mod thumb;
mod univariate;
mod validation;

use kde_engine::Metric;
use nalgebra::DMatrix;

use crate::data::subsample::PILOT_ROWS;
use crate::data::{Sample, Ties};
use crate::types::MATRIX_RANGE;
use crate::{
    Bandwidth, Error, FittedBandwidth, Place, Repair, Result, Rule, Shape, Support, UnitKernel,
    parallel,
};
use column::Column;
use univariate::Univariate;

pub(crate) use abramson::abramson;
pub(crate) use smoothing::{ROWS as SMOOTHING_ROWS, choose as smoothing};

/// Under this effective size, one row has so much of the weight that leaving it out leaves nothing.
const LEAST_SIZE: f64 = 1.5;

/// Columns are worked on in parallel where the sample has more values than this.
const THREADED_VALUES: usize = 50_000;

/// A search that stopped at a minimum or a cap is within this ratio of it, after its changes of
/// units.
const AT_LIMIT: f64 = 1.0 + 1e-9;

/// What a selector found for the columns that vary, in their order.
#[derive(Default)]
struct Selection {
    widths: Vec<f64>,
    /// The step that each column is rounded to, or 0. Empty for a rule of thumb, which ignores
    /// rounding.
    steps: Vec<f64>,
    /// Off its diagonal, the bandwidth matrix is this times the two widths.
    correlation: Option<DMatrix<f64>>,
    repairs: Vec<Repair>,
}

/// Checks a bandwidth that is given, or carries out its rule. The sample must have its supports.
pub(crate) fn bandwidth(
    asked: &Bandwidth,
    sample: &Sample,
    kernel: &UnitKernel,
) -> Result<FittedBandwidth> {
    let expected = sample.dimension();
    let metric = match asked {
        Bandwidth::Rule(rule) => return by_rule(*rule, sample, kernel),
        Bandwidth::Scalar(width) => Metric::diagonal(vec![*width; expected]),
        Bandwidth::PerAxis(widths) if widths.len() != expected => {
            return Err(Error::BandwidthCount { expected, found: widths.len() });
        }
        Bandwidth::PerAxis(widths) => Metric::diagonal(widths.clone()),
        Bandwidth::Matrix(matrix) if matrix.shape() != (expected, expected) => {
            let (rows, columns) = matrix.shape();
            return Err(Error::MatrixShape { expected, rows, columns });
        }
        Bandwidth::Matrix(matrix) => Metric::full(matrix),
    };
    Ok(metric?.into())
}

/// The step that a column's values were recorded to, or 0: the one that they are rounded to, or a
/// coarser one at whose multiples they pile up, as prices and reported ages do. The column must
/// exist.
pub fn recording_step(sample: &Sample, column: usize) -> f64 {
    let step = |column: Column| {
        univariate::heap_step(&column).unwrap_or_else(|| {
            Ties::new(&column.sorted(&sample.subsample(PILOT_ROWS))).rounding().step
        })
    };
    Column::varying(sample, column, Support::Unbounded).map_or(0.0, step)
}

fn by_rule(rule: Rule, sample: &Sample, kernel: &UnitKernel) -> Result<FittedBandwidth> {
    let supports = &sample.supports;
    let is_matrix =
        matches!(rule, Rule::LeastSquares(Shape::Covariance) | Rule::Likelihood(Shape::Covariance));
    if is_matrix && supports.len() > 1 && supports.iter().any(|support| support.has_images()) {
        return Err(Error::SupportWithMatrix);
    }
    match Place::of(supports) {
        Some(place) => sphere::by_rule(rule, sample, place, kernel),
        None => on_plane(rule, sample, kernel),
    }
}

fn on_plane(rule: Rule, sample: &Sample, kernel: &UnitKernel) -> Result<FittedBandwidth> {
    let supports = &sample.supports;
    let varying = |index| Column::varying(sample, index, supports[index]);
    let columns = Vec::from_iter((0..sample.dimension()).filter_map(varying));
    if columns.is_empty() {
        return Err(Error::NoSpread);
    }
    let choice = choose(rule, &columns, kernel)?.unwrap_or_else(|| Selection {
        repairs: vec![Repair::TooFewRows],
        ..thumb::silverman(&columns, kernel)
    });
    finish(rule, choice, &columns, kernel)
}

/// `None` if the rows are too few for the rule.
fn choose(rule: Rule, columns: &[Column], kernel: &UnitKernel) -> Result<Option<Selection>> {
    match rule {
        Rule::Scott => Ok(Some(thumb::scott(columns, kernel))),
        Rule::Silverman => Ok(Some(thumb::silverman(columns, kernel))),
        _ if columns[0].sample.effective_size() < LEAST_SIZE => Ok(None),
        Rule::SheatherJones => univariate::choose(Univariate::sheather_jones, columns, kernel),
        Rule::Auto if columns.len() == 1 => {
            univariate::choose(Univariate::automatic, columns, kernel)
        }
        Rule::LeastSquares(_) if columns.len() == 1 => {
            univariate::choose(Univariate::least_squares, columns, kernel)
        }
        Rule::Auto | Rule::LeastSquares(_) | Rule::Likelihood(_) => {
            validation::choose(rule, columns, kernel)
        }
    }
}

/// Gives the constant columns their widths, and applies each column's minimum and cap.
fn finish(
    rule: Rule,
    choice: Selection,
    columns: &[Column],
    kernel: &UnitKernel,
) -> Result<FittedBandwidth> {
    let (sample, mut repairs) = (columns[0].sample, choice.repairs);
    let mut widths = Vec::with_capacity(sample.dimension());
    for (column, &support) in sample.supports.iter().enumerate() {
        let (wanted, step) = match columns.binary_search_by_key(&column, |varying| varying.index) {
            Ok(at) => (choice.widths[at], choice.steps.get(at).copied().unwrap_or(0.0)),
            Err(_) => {
                repairs.push(Repair::ConstantColumn { column });
                (constant_width(sample, column), 0.0)
            }
        };
        let (minimum, cap) = (conversion::min_bandwidth(kernel, step), support.widest_deviation(1));
        if cap.is_finite() && wanted.max(minimum) * AT_LIMIT >= cap {
            repairs.push(Repair::Capped { column });
        } else if wanted < minimum * AT_LIMIT {
            repairs.push(Repair::Rounded { column });
        }
        // A width that underflowed is reported as too small, and not as 0.
        widths.push(wanted.max(minimum).max(0f64.next_up()).min(cap));
    }
    repairs.sort_by_key(Repair::column);
    repairs.dedup();

    let Some(correlation) = choice.correlation else {
        return Ok(FittedBandwidth::from(Metric::diagonal(widths)?).chosen_by(Some(rule), repairs));
    };
    if let Some(column) = widths.iter().position(|width| !MATRIX_RANGE.contains(width)) {
        return Err(Error::CovarianceOutOfRange { column, value: widths[column] });
    }
    // Raising a width to its minimum adds to the diagonal alone, so the matrix stays positive
    // definite.
    let mut matrix = DMatrix::zeros(widths.len(), widths.len());
    for (a, b) in (0..columns.len()).flat_map(|a| (0..columns.len()).map(move |b| (a, b))) {
        matrix[(columns[a].index, columns[b].index)] =
            correlation[(a, b)] * (choice.widths[a] * choice.widths[b]);
    }
    widths.iter().enumerate().for_each(|(at, width)| matrix[(at, at)] = width * width);
    Ok(FittedBandwidth::from(Metric::full(&matrix)?).chosen_by(Some(rule), repairs))
}

/// The bandwidth of a constant column: 1, or the column's range if its values are so large that
/// floating-point rounding spreads them further. The two ends of a period are one value, so the
/// range of a periodic column does not count.
pub(crate) fn constant_width(sample: &Sample, column: usize) -> f64 {
    let (low, high) = sample.range(column);
    if sample.supports[column].is_linear() { (high - low).max(1.0) } else { 1.0 }
}

fn map_columns<T: Send>(columns: &[Column], work: impl Fn(&Column) -> T + Sync + Send) -> Vec<T> {
    let threaded = columns.len() > 1 && columns[0].sample.values().len() > THREADED_VALUES;
    parallel::map(threaded, columns, work)
}
