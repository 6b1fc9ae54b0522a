//! The grid of candidates that the search tries.
//!
//! There are two families. Learned bandwidths start from one scale for each column and gain
//! parameters in stages; they win where rows are many. Covariance bandwidths, with the rows shrunk
//! toward their class's mean, range from Gaussian discriminant analysis to the usual kernel
//! estimate; they win where rows are few.

use std::sync::Arc;

use kde_core::dense::Entries;
use kde_core::parallel;

use super::candidates::{Best, Candidates};
use super::fold::Fold;
use super::learn::learn;
use super::loss::{beats, best};
use super::metric::Metric;
use super::table::Table;
use crate::nalgebra::DMatrix;
use crate::training::Training;
use crate::{Kernel, Proportions, Recipe, Result, Support};

/// A fourth component adds a third to the cost of every prediction, and next to nothing else.
const MOST_COMPONENTS: usize = 3;

/// The weights of a class's own covariance against the pooled one. They range from linear
/// discriminant analysis to nearly quadratic.
const OWN_WEIGHTS: [f64; 3] = [0.0, 0.6, 0.95];

/// The multiples of a column's variance that are added to a covariance's diagonal. They are about a
/// power of ten apart, from almost no regularisation to a strong one.
const RIDGES: [f64; 3] = [0.003, 0.05, 0.5];

/// Rows shrunk by `s` keep `(1 - s)^2` of their variance. At 0.3 that is half, and the kernel can
/// supply the other half.
const PARTIAL_SHRINKAGE: f64 = 0.3;

/// Each class maps each query through a bandwidth matrix, which takes `classes * d^2` products. No
/// matrix is tried where that is more than this.
const MOST_MAPPING: usize = 1 << 20;

/// A matrix takes `d^3` operations to factor. The first limit is for all of a candidate's matrices,
/// and allows one of 256 columns. The second is for learned ones, which are factored at every step.
const MOST_FACTORING: usize = 1 << 24;
const MOST_LEARNED_FACTORING: usize = 1 << 22;

/// Bandwidths are learned in the second scale only if learning in the first brought the least loss
/// down to this fraction of what it was.
const WORTHWHILE_LOSS: f64 = 0.95;

/// One squared scale for each column of a fold.
type Scales = fn(&Fold) -> DMatrix<f64>;

/// The best candidate with one scale for each column, on which the others build.
struct Base {
    scales: Scales,
    kernel: Kernel,
    /// The best width for that kernel.
    width: f64,
    /// The best width for the default or given kernel. Learning starts from it.
    start: f64,
    /// The loss at that kernel's best width.
    loss: f64,
}

/// Lists the candidates that the settings allow and that the table's size makes affordable.
pub(super) struct CandidateGrid<'a> {
    training: &'a Training,
    table: &'a Table,
}

/// Scores the grid of each scale (the columns as they are, and after their maps) on that scale's
/// folds, which all hold out the same rows.
///
/// Learning takes most of the time. So it runs first in the scale that suits a plain kernel
/// estimate better, and in the other only if it clearly lowered the loss there.
pub(super) fn try_all<'a>(
    grids: &[CandidateGrid],
    folds: &'a [Vec<Fold<'a>>],
) -> Result<Candidates<'a>> {
    let tried = parallel::map(grids.len() > 1, grids.iter().zip(folds), |(grid, folds)| {
        let mut candidates = Candidates::new(folds);
        Ok((grid, grid.add_estimated(&mut candidates)?, candidates))
    });
    let mut tried = tried.into_iter().collect::<Result<Vec<_>>>()?;
    let estimated = tried.iter().map(|it| it.2.least_loss()).fold(f64::INFINITY, f64::min);
    let better = best(tried.iter().map(|it| it.1.loss).zip(0..)).map_or(0, |it| it.1);
    for scale in (0..tried.len()).cycle().skip(better).take(tried.len()) {
        let (grid, base, candidates) = &mut tried[scale];
        grid.add_learned(candidates, base)?;
        if candidates.least_loss() > WORTHWHILE_LOSS * estimated {
            break;
        }
    }
    let mut candidates = tried.remove(0).2;
    tried.into_iter().for_each(|it| candidates.all.extend(it.2.all));
    Ok(candidates)
}

impl<'a> CandidateGrid<'a> {
    pub(super) fn new(training: &'a Training, table: &'a Table) -> Self {
        Self { training, table }
    }

    /// The most components that the mixture may have. A mixture of products would not be naive
    /// Bayes.
    pub(super) fn components(&self) -> usize {
        if self.is_unbounded() && !self.training.is_naive { MOST_COMPONENTS } else { 1 }
    }

    /// Scores the candidates that learn nothing, and adds them to `candidates`.
    fn add_estimated(&self, candidates: &mut Candidates) -> Result<Base> {
        let base = self.add_scales(candidates)?;
        if self.is_unbounded() {
            self.add_covariances(candidates, &base)?;
        }
        Ok(base)
    }

    /// Tries widths in proportion to the columns' standard deviations, and to their ranges.
    fn add_scales(&self, candidates: &mut Candidates) -> Result<Base> {
        let mut add = |kernel: &Kernel, (proportions, scales): (Proportions, Scales), guess| {
            let metrics = candidates.metrics(|fold| vec![Metric::new(scales(fold))]);
            let recipe = Recipe::new(kernel.clone(), proportions, 0.0);
            candidates.add(recipe, &metrics, guess)
        };
        let kinds: [(Proportions, Scales); 2] = [
            (Proportions::Deviations, |fold| fold.variances()),
            (Proportions::Ranges, |fold| fold.squared_ranges()),
        ];
        let kernel = self.training.kernel();
        let deviations = add(&kernel, kinds[0], None)?;
        let ranges = add(&kernel, kinds[1], Some(deviations.width))?;
        let (kind, Best { loss, width }) = if beats(ranges.loss, deviations.loss) {
            (kinds[1], ranges)
        } else {
            (kinds[0], deviations)
        };
        let mut base = Base { scales: kind.1, kernel, width, start: width, loss };
        if let Some(kernel) = self.other_kernel()
            && let other = add(&kernel, kind, None)?
            && beats(other.loss, loss)
        {
            (base.kernel, base.width, base.loss) = (kernel, other.width, other.loss);
        }
        Ok(base)
    }

    /// Tries learned bandwidths. Each stage starts from the result of the one before.
    fn add_learned(&self, candidates: &mut Candidates, base: &Base) -> Result<()> {
        let mut metrics =
            candidates.metrics(|fold| vec![Metric::new((base.scales)(fold)).widened(base.start)]);
        let mut stage = |proportions, start: &(dyn Fn(&Metric) -> Vec<Metric> + Sync)| {
            let folds =
                candidates.folds.iter().zip(&metrics).filter(|(fold, _)| !fold.held_out.is_empty());
            let learned = parallel::map(metrics.len() > 1, folds, |(fold, from)| {
                Ok(learn(fold, start(&from[0]))?.into())
            });
            metrics = learned.into_iter().collect::<Result<_>>()?;
            // The fold that holds nothing out takes the mean of what the others learned.
            if metrics.len() < candidates.folds.len() {
                let mean =
                    |at: usize| Metric::mean(metrics.iter().map(|of: &Arc<[Metric]>| &of[at]));
                metrics.push((0..metrics[0].len()).map(mean).collect());
            }
            let recipe = Recipe::new(base.kernel.clone(), proportions, 0.0);
            candidates.add(recipe, &metrics, Some(base.width / base.start)).map(drop)
        };
        let classes = self.table.classes.len();
        let for_each_class = |shared: &Metric| vec![shared.clone(); classes];
        stage(Proportions::LearnedAxes, &|scales| vec![scales.clone()])?;
        if self.affords(1, MOST_LEARNED_FACTORING) {
            stage(Proportions::LearnedMatrix, &|axes| vec![axes.to_full()])?;
            if self.affords(classes, MOST_LEARNED_FACTORING) {
                stage(Proportions::LearnedClassMatrices, &for_each_class)?;
            }
        } else if self.is_unbounded() {
            stage(Proportions::LearnedClassAxes, &for_each_class)?;
        }
        Ok(())
    }

    /// Tries the regularised covariances. Full shrinkage leaves one kernel for each class and is
    /// cheap, so each covariance is tried that way. Only the best is tried with partial shrinkage.
    fn add_covariances(&self, candidates: &mut Candidates, base: &Base) -> Result<()> {
        let mut kinds = vec![
            (Proportions::Deviations, Entries::Diagonal, 0.0, 0.0),
            (Proportions::ClassDeviations, Entries::Diagonal, OWN_WEIGHTS[2], RIDGES[1]),
        ];
        for own in OWN_WEIGHTS {
            let (proportions, matrices) = match own {
                0.0 => (Proportions::Covariance, 1),
                _ => (Proportions::ClassCovariances, self.table.classes.len()),
            };
            if self.affords(matrices, MOST_FACTORING) {
                kinds.extend(RIDGES.map(|ridge| (proportions, Entries::All, own, ridge)));
            }
        }
        let mut add = |(proportions, entries, own, ridge), kernel, shrinkage| {
            let metrics = candidates.metrics(|fold| match ridge {
                0.0 => vec![Metric::new(fold.variances())],
                _ => fold.covariances(entries, own, &((base.scales)(fold) * ridge)),
            });
            candidates.add(Recipe::new(kernel, proportions, shrinkage), &metrics, None)
        };
        if self.training.settings.adaptive.is_some() {
            // An adaptive factor describes the density where its row lies, so rows cannot be
            // shrunk.
            let mut others = kinds.into_iter().skip(1);
            return others.try_for_each(|kind| add(kind, base.kernel.clone(), 0.0).map(drop));
        }
        let tried =
            kinds.into_iter().map(|kind| Ok((add(kind, self.training.kernel(), 1.0)?.loss, kind)));
        let Some((_, kind)) = best(tried.collect::<Result<Vec<_>>>()?) else { return Ok(()) };
        if let Some(kernel) = self.other_kernel() {
            add(kind, kernel, 1.0)?;
        }
        add(kind, base.kernel.clone(), PARTIAL_SHRINKAGE).map(drop)
    }

    /// A second kernel to try, if none was given. Under the Gaussian the log odds grow with the
    /// distance from the rows, so heavy-tailed data make it overconfident; under the exponential
    /// they level off. It is tried only where a mixture is allowed.
    fn other_kernel(&self) -> Option<Kernel> {
        /// In two and three dimensions, the time of a prediction grows with the rows under the
        /// exponential and not under the Gaussian. Up to here it is a few tens of microseconds.
        const MOST_ROWS: usize = 1 << 15;

        let is_slow =
            matches!(self.table.kernel_dimension, 2 | 3) && self.table.sample_size > MOST_ROWS;
        (self.training.settings.kernel.is_none() && self.components() > 1 && !is_slow)
            .then_some(Kernel::Exponential)
    }

    /// Whether no column has a bound or a period. The search's sums ignore reflections at a bound
    /// and the normalisation of a wrapped kernel. Those errors nearly cancel if all classes have
    /// one bandwidth, but would bias any other comparison.
    fn is_unbounded(&self) -> bool {
        let mut supports = self.training.settings.supports.values();
        supports.all(|support| support.ends() == Support::Unbounded.ends())
    }

    /// Whether this many bandwidth matrices are allowed, and can be factored within `budget`.
    fn affords(&self, matrices: usize, budget: usize) -> bool {
        let (d, classes) = (self.table.kernel_dimension, self.table.classes.len());
        self.is_unbounded()
            && !self.training.is_naive
            && self.table.dimension() > 1
            && d.saturating_pow(2).saturating_mul(classes) <= MOST_MAPPING
            && d.pow(3) * matrices <= budget
    }
}
