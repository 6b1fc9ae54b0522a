//! Bandwidths from the rules for estimating a density, run within the classes.

use kde_core::numeric::log_sum_exp;
use kde_core::{FittedBandwidth, Repair};

use crate::nalgebra::DMatrix;
use crate::training::{Class, Fitted, Training};
use crate::{Adaptive, Bandwidth, Choice, ClassifierRepair, Points, Result, Rule};

/// A bandwidth for each column, and the repairs that they needed.
type Widths = (Vec<f64>, Vec<ClassifierRepair>);

/// A rule's result for one class.
struct RuleResult {
    log_weight: f64,
    /// `None` for a column that is constant in the class.
    widths: Vec<Option<f64>>,
    /// The correlations of the bandwidth matrix, if the rule gives one.
    correlations: Option<DMatrix<f64>>,
    repairs: Vec<ClassifierRepair>,
}

/// Fits with one bandwidth for all classes: the weighted root mean square of the rule's results in
/// each class.
pub(crate) fn fit_pooled(training: &Training, rule: Rule) -> Result<Fitted> {
    let found = in_each_class(training, rule)?;
    let (widths, mut repairs) = pooled_widths(training, &found)?;
    repairs.extend(found.iter().flat_map(|one| one.repairs.clone()));

    let matrices =
        found.iter().filter_map(|one| Some((one.log_weight, one.correlations.as_ref()?)));
    let log_total = log_sum_exp(matrices.clone().map(|(log_weight, _)| log_weight));
    let parts = matrices.map(|(log_weight, matrix)| matrix * (log_weight - log_total).exp());
    let pooled = bandwidth(widths, parts.reduce(|sum, part| sum + part));
    training.fit(&[pooled], Choice::Rule(rule), distinct(repairs))
}

/// Fits each class with its own bandwidth, or with its own rule's result for that class alone.
pub(crate) fn fit_each(training: &Training, given: &[Bandwidth]) -> Result<Fitted> {
    let (mut bandwidths, mut repairs, mut fallback) = (Vec::new(), Vec::new(), None);
    for (class, given) in training.classes.iter().zip(given) {
        let &Bandwidth::Rule(rule) = given else {
            bandwidths.push(given.clone());
            continue;
        };
        let RuleResult { mut widths, correlations, repairs: made, .. } =
            RuleResult::new(training, class, rule)?;
        repairs.extend(made);
        for (column, width) in widths.iter_mut().enumerate().filter(|(_, width)| width.is_none()) {
            let (pooled, causes) = match &mut fallback {
                Some(fallback) => fallback,
                none => none.insert(silverman_widths(training)?),
            };
            *width = Some(pooled[column]);
            let cause = causes.iter().find(|cause| cause.column() == Some(column));
            repairs
                .push(cause.cloned().unwrap_or(ClassifierRepair::ConstantInSomeClass { column }));
        }
        bandwidths.push(bandwidth(widths.into_iter().flatten().collect(), correlations));
    }
    training.fit(&bandwidths, Choice::PerClass, distinct(repairs))
}

fn distinct(mut repairs: Vec<ClassifierRepair>) -> Vec<ClassifierRepair> {
    repairs.sort();
    repairs.dedup();
    repairs
}

/// Replaces Abramson's (1982) square-root rule by the factors that it gives under Silverman's
/// bandwidth, so that they stay fixed while a search varies the bandwidth.
pub(crate) fn freeze_adaptive_factors(training: &mut Training) -> Result<()> {
    if training.settings.adaptive != Some(Adaptive::Abramson) {
        return Ok(());
    }
    let pilot = silverman_widths(training)?.0.into();
    for at in 0..training.classes.len() {
        let pilots = training.estimates(&training.classes[at], &training.kernel(), &pilot)?;
        let factors = pilots.iter().filter_map(|pilot| pilot.factors().map(Adaptive::from));
        training.classes[at].adaptive = factors.collect();
    }
    Ok(())
}

/// Fits with Silverman's rule, for a sample in which no row can be held out.
///
/// If every class is one row, the data show nothing of the spread within a class, and in many
/// columns Silverman's bandwidth would make the nearest row's class certain. After one success in
/// one trial, the posterior mean under Jeffreys's prior is 3/4. So the bandwidth is widened until
/// the median row gives its own class no more than that probability.
pub(crate) fn fit_fallback(training: &Training) -> Result<Fitted> {
    /// A probability of 3/4, as odds.
    const ODDS: f64 = 3.0;
    /// The rows at which the odds are measured. This many are enough for a median.
    const PROBES: usize = 255;
    /// `2^(1/4)`. All the steps together widen 256 times, which is enough for 20,000 columns.
    const GROWTH: f64 = 1.189_207_115;
    const MOST_STEPS: usize = 32;

    if training.classes.iter().any(|class| class.values.len() > training.dimension()) {
        return fit_pooled(training, Rule::Silverman);
    }
    let (mut widths, repairs) = silverman_widths(training)?;
    let rows = Vec::from_iter(training.classes.iter().flat_map(|class| &class.values).copied());
    let (rows, count) = (Points::from_row_major(&rows, widths.len())?, training.classes.len());
    let probes = Vec::from_iter((0..count).step_by(count.div_ceil(PROBES)));
    for _ in 0..MOST_STEPS {
        let kde = training.unbounded().bandwidth(&widths).fit(rows)?;
        let least = kde.log_kernel_peak() - (ODDS * count as f64).ln();
        let others = kde.leave_one_out_log_sums_at(&probes)?;
        if count == 1 || 2 * others.iter().filter(|&&log| log >= least).count() >= probes.len() {
            break;
        }
        for (column, width) in widths.iter_mut().enumerate() {
            if !repairs.contains(&ClassifierRepair::ConstantColumn { column }) {
                let widest =
                    (training.widest_deviation(column) / kde.kernel().deviation()).min(1e300);
                *width = (*width * GROWTH).min(widest).max(*width);
            }
        }
    }
    training.fit(&[widths.into()], Choice::Rule(Rule::Silverman), repairs)
}

fn in_each_class(training: &Training, rule: Rule) -> Result<Vec<RuleResult>> {
    training.classes.iter().map(|class| RuleResult::new(training, class, rule)).collect()
}

fn silverman_widths(training: &Training) -> Result<Widths> {
    pooled_widths(training, &in_each_class(training, Rule::Silverman)?)
}

/// Pools each column over the classes. One that varies in none takes its width from all rows.
fn pooled_widths(training: &Training, found: &[RuleResult]) -> Result<Widths> {
    let mut widths =
        Vec::from_iter((0..training.dimension()).map(|at| root_mean_square(found, at)));
    let mut repairs = Vec::new();
    if widths.contains(&None) {
        let overall = training.overall_bandwidth()?;
        for (column, width) in widths.iter_mut().enumerate().filter(|(_, width)| width.is_none()) {
            *width = Some(overall.per_axis()[column].min(training.widest_deviation(column)));
            repairs.push(if is_constant(&overall, column) {
                ClassifierRepair::ConstantColumn { column }
            } else {
                ClassifierRepair::ConstantWithinClasses { column }
            });
        }
    }
    Ok((widths.into_iter().flatten().collect(), repairs))
}

/// The weighted root mean square of a column's widths, over the classes in which it varies, if any.
/// It works in logs, since a squared width or a total weight may overflow.
fn root_mean_square(found: &[RuleResult], column: usize) -> Option<f64> {
    let varying = found.iter().filter_map(|one| Some((one.log_weight, one.widths[column]?)));
    let (_, unit) = varying.clone().next()?;
    let log_term = |(log_weight, width): (f64, f64)| log_weight + 2.0 * (width.ln() - unit.ln());
    let total = log_sum_exp(varying.clone().map(|(log_weight, _)| log_weight));
    Some(unit * (0.5 * (log_sum_exp(varying.map(log_term)) - total)).exp())
}

pub(crate) fn is_constant(bandwidth: &FittedBandwidth, column: usize) -> bool {
    bandwidth.repairs().contains(&Repair::ConstantColumn { column })
}

/// The bandwidth that has these widths along the axes.
pub(crate) fn bandwidth(widths: Vec<f64>, correlations: Option<DMatrix<f64>>) -> Bandwidth {
    match correlations {
        Some(matrix) => {
            matrix.map_with_location(|i, j, entry| entry * widths[i] * widths[j]).into()
        }
        None => widths.into(),
    }
}

/// A covariance matrix, scaled to a diagonal of 1.
pub(crate) fn correlations(matrix: &DMatrix<f64>) -> DMatrix<f64> {
    let widths = matrix.map_diagonal(f64::sqrt);
    matrix.map_with_location(|i, j, entry| entry / widths[i] / widths[j])
}

impl RuleResult {
    fn new(training: &Training, class: &Class, rule: Rule) -> Result<Self> {
        let (widths, repairs) = Default::default();
        let mut found = Self { log_weight: class.log_weight, widths, correlations: None, repairs };
        for block in training.blocks() {
            match training.estimate(class, block.clone(), &training.kernel(), rule.into(), None) {
                Err(kde_core::Error::NoSpread) => found.widths.extend(block.map(|_| None)),
                estimate => {
                    let estimate = estimate?;
                    let fitted = estimate.bandwidth();
                    let varying = |(at, &width)| (!is_constant(fitted, at)).then_some(width);
                    found.widths.extend(fitted.per_axis().iter().enumerate().map(varying));
                    found.correlations = fitted.matrix().map(correlations);
                    let is_other = |made: &&Repair| !matches!(made, Repair::ConstantColumn { .. });
                    let made = fitted.repairs().iter().filter(is_other);
                    found.repairs.extend(made.map(|made| ClassifierRepair::InRule {
                        column: made.column().map(|column| block.start + column),
                        description: made.description().to_owned(),
                    }));
                }
            }
        }
        Ok(found)
    }
}
