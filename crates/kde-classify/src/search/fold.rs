//! Stratified cross-validation folds: the training rows, their moments, and the held-out rows.

use kde_core::data::internal_rng;
use kde_core::dense::Entries;
use rand::seq::SliceRandom;

use super::metric::{DIAGONAL_MARGIN, Metric};
use super::table::{Table, TableClass};
use crate::Points;
use crate::nalgebra::{DMatrix, DVector};

/// The number of folds. With five, a candidate is trained on 80% of the rows.
const FOLDS: usize = 5;

/// The budget for scoring one candidate, in the units of [`Table::query_cost`]: about 0.1 s. Fewer
/// rows are held out to keep within it, but never fewer than `FEWEST_QUERIES`.
const CANDIDATE_COST: usize = 2_500_000_000;
const FEWEST_QUERIES: usize = 128;

/// Each fold learns its own bandwidths, which takes thousands of queries. So once `FAIR_QUERIES`
/// rows are held out, a fold is added only if one query in every fold would cost no more than this.
const FOLDS_COST: usize = 2_000_000;
const FAIR_QUERIES: usize = 400;

/// One split of the table into training rows, by class, and held-out rows.
pub(super) struct Fold<'a> {
    pub(super) table: &'a Table,
    pub(super) classes: Vec<FoldClass>,
    pub(super) held_out: Vec<Query>,
}

/// One class's training rows. Matrices have a column for each.
pub(super) struct FoldClass {
    pub(super) log_prior: f64,
    pub(super) points: DMatrix<f64>,
    /// They sum to 1.
    pub(super) weights: Vec<f64>,
    /// Each block's bandwidth factors, or none.
    pub(super) factors: Vec<Vec<f64>>,
    pub(super) mean: DVector<f64>,
    /// The winsorised residuals from the mean, each times the square root of its weight.
    residuals: DMatrix<f64>,
    /// The least and greatest winsorised value of each coordinate.
    ends: Vec<(f64, f64)>,
}

/// A row at which the loss is measured, as its class and its index in that class.
#[derive(Clone, Copy)]
pub(super) struct Query {
    pub(super) class: usize,
    pub(super) row: usize,
    /// Relative to the rows of all classes.
    pub(super) weight: f64,
}

/// As many folds as it takes to hold out `enough` rows, or all that can be. Each class is dealt
/// evenly among them, and a class of one row is never held out.
pub(super) fn folds(table: &Table, enough: usize) -> Vec<Fold<'_>> {
    let all = queries(table.classes.iter().map(|group| (group.log_prior, &group.weights[..])));
    let affordable = (CANDIDATE_COST / table.query_cost()).max(FEWEST_QUERIES);
    let (mut folds, mut count) = (Vec::new(), 0);
    for part in 0..FOLDS.min(all.len()) {
        let mut held_out = Vec::from_iter(all.iter().copied().skip(part).step_by(FOLDS));
        let mut fold = Fold::without(table, &held_out);
        held_out.shuffle(&mut internal_rng(part as u64));
        held_out.truncate(affordable - count);
        count += held_out.len();
        fold.held_out = held_out;
        folds.push(fold);
        let is_costly = (folds.len() + 1) * table.query_cost() > FOLDS_COST;
        if count >= affordable.min(if is_costly { FAIR_QUERIES.min(enough) } else { enough }) {
            break;
        }
    }
    folds
}

/// Every row that is not alone in its class, from each class's log prior and weights.
pub(super) fn queries<'a>(classes: impl Iterator<Item = (f64, &'a [f64])>) -> Vec<Query> {
    let classes = classes.enumerate().filter(|(_, (_, weights))| weights.len() > 1);
    let rows = classes.flat_map(|(class, (log_prior, weights))| {
        let query = move |(row, weight)| Query { class, row, weight: log_prior.exp() * weight };
        weights.iter().enumerate().map(query)
    });
    // A lighter row adds nothing to the loss, and could let the total weight underflow to 0.
    rows.filter(|query| query.weight > 1e-100).collect()
}

impl<'a> Fold<'a> {
    /// Trains on all rows but these.
    pub(super) fn without(table: &'a Table, left_out: &[Query]) -> Self {
        let mut is_kept =
            Vec::from_iter(table.classes.iter().map(|group| vec![true; group.weights.len()]));
        left_out.iter().for_each(|query| is_kept[query.class][query.row] = false);
        let rows = |(group, is_kept): (&TableClass, Vec<bool>)| {
            FoldClass::new(group, &Vec::from_iter((0..is_kept.len()).filter(|&row| is_kept[row])))
        };
        let classes = table.classes.iter().zip(is_kept).map(rows).collect();
        Self { table, classes, held_out: Vec::new() }
    }

    /// Each coordinate's pooled within-class variance, as a column vector; 1 where it is 0.
    pub(super) fn variances(&self) -> DMatrix<f64> {
        let mut variances = self.pooled(Entries::Diagonal);
        self.table.average_by_column(variances.as_mut_slice());
        variances.map(|variance| if variance > 1e-100 { variance } else { 1.0 })
    }

    /// The squares of the columns' ranges, scaled to the size of the [`Self::variances`].
    pub(super) fn squared_ranges(&self) -> DMatrix<f64> {
        let variances = self.variances();
        let mut squares = variances.map_with_location(|axis, _, variance| {
            let ends = self.classes.iter().map(|class| class.ends[axis]);
            let (low, high) = ends.fold((f64::MAX, f64::MIN), |a, b| (a.0.min(b.0), a.1.max(b.1)));
            (high - low).powi(2).max(variance)
        });
        self.table.average_by_column(squares.as_mut_slice());
        let scale = variances.component_div(&squares).mean();
        squares * scale
    }

    /// Regularised covariances, after Friedman (1989): `own * S_k + (1 - own) * S + diag(ridge)`,
    /// where `S_k` is class `k`'s covariance and `S` the pooled one. A small class leans more on
    /// `S`, by its [bias factor](FoldClass::bias_factor). If `own` is 0, one metric serves all
    /// classes.
    pub(super) fn covariances(
        &self,
        entries: Entries,
        own: f64,
        ridge: &DMatrix<f64>,
    ) -> Vec<Metric> {
        let pooled = self.pooled(entries);
        let metric = |mut covariance: DMatrix<f64>| {
            for (axis, ridge) in ridge.iter().enumerate() {
                let entry = &mut covariance[(axis, if entries == Entries::All { axis } else { 0 })];
                *entry = *entry * DIAGONAL_MARGIN + ridge;
            }
            Metric::new(covariance)
        };
        if own == 0.0 {
            return vec![metric(pooled)];
        }
        let blend = |class: &FoldClass| {
            class.scatter(entries) * own + &pooled * (1.0 - own * class.bias_factor())
        };
        self.classes.iter().map(blend).map(metric).collect()
    }

    /// The unbiased pooled within-class covariance, or its diagonal.
    fn pooled(&self, entries: Entries) -> DMatrix<f64> {
        let prior = |class: &FoldClass| class.log_prior.exp();
        let bias_factor: f64 =
            self.classes.iter().map(|class| prior(class) * class.bias_factor()).sum();
        let scatters = self.classes.iter().map(|class| class.scatter(entries) * prior(class));
        scatters.reduce(|sum, scatter| sum + scatter).unwrap_or_default()
            / bias_factor.max(f64::EPSILON)
    }
}

impl FoldClass {
    fn new(group: &TableClass, rows: &[usize]) -> Self {
        let pick = |values: &Vec<f64>| Points::from(values).select(rows);
        let weights = DVector::from_vec(pick(&group.weights));
        let weights = &weights / weights.sum();
        let mut residuals = group.residuals.select_columns(rows);
        let ends = residuals.row_iter().zip(&group.median);
        let ends = ends.map(|(axis, median)| (median + axis.min(), median + axis.max())).collect();
        // Taken from one row, the residuals of a constant column are exactly 0.
        let origin = residuals.column(0).into_owned();
        residuals.column_iter_mut().for_each(|mut residual| residual -= &origin);
        let offset = &residuals * &weights;
        for (mut residual, weight) in residuals.column_iter_mut().zip(&weights) {
            residual -= &offset;
            residual *= weight.sqrt();
        }
        Self {
            log_prior: group.log_prior,
            points: group.points.select_columns(rows),
            weights: weights.data.into(),
            factors: group.factors.iter().map(pick).collect(),
            mean: &group.median + origin + offset,
            residuals,
            ends,
        }
    }

    /// The weighted sum of the residuals' products.
    fn scatter(&self, entries: Entries) -> DMatrix<f64> {
        let residuals = &self.residuals;
        match entries {
            Entries::All => residuals * residuals.transpose(),
            Entries::Diagonal => {
                DMatrix::from_fn(residuals.nrows(), 1, |axis, _| residuals.row(axis).norm_squared())
            }
        }
    }

    /// `1 - sum w^2`: the expected scatter is this times the covariance. For equal weights it is
    /// `(n - 1) / n`.
    fn bias_factor(&self) -> f64 {
        (1.0 - self.weights.iter().map(|weight| weight * weight).sum::<f64>()).max(0.0)
    }
}
