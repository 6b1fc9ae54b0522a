//! Which candidates a search tries.
//!
//! There are two families. Learned bandwidths start from one scale for each column and gain freedom
//! in stages; they win where rows are many. Covariances, with the rows pulled toward their class's
//! mean, run from a normal model to the usual estimate; they win where rows are few.

use kde_core::trial::Entries;

use super::fold::Fold;
use super::learn::learn;
use super::library::{Best, Library, Metrics};
use super::loss::best;
use super::metric::Metric;
use super::table::Table;
use crate::nalgebra::DMatrix;
use crate::training::Form;
use crate::{Proportions, Recipe, Result, Support};

/// A fourth component adds a quarter to the cost of every prediction, and next to nothing else.
const MOST_COMPONENTS: usize = 3;

/// The parts of a class's covariance that come from its own rows, and not from all classes'.
const OWN_PARTS: [f64; 3] = [0.0, 0.6, 0.95];

/// The multiples of a column's variance that are added to a covariance's diagonal.
const RIDGES: [f64; 3] = [0.003, 0.05, 0.5];

/// The rows then keep half of their variance, `(1 - pull)^2`, and the kernel can hold the rest.
const PARTIAL_PULL: f64 = 0.3;

/// Each class maps each query through a bandwidth matrix: `classes * d^2` products at most.
const MOST_MAPPING: usize = 1 << 20;

/// A matrix takes `d^3` operations to factor. This is the most for a candidate's matrices together
/// (one of 256 columns), and for learned ones, which are factored at every step.
const MOST_FACTORING: usize = 1 << 24;
const MOST_LEARNED_FACTORING: usize = 1 << 22;

/// A matrix is in squared units, which must fit in an `f64` with room to spare.
const MATRIX_UNITS: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

/// One squared scale for each column of a fold.
type Scales = fn(&Fold) -> DMatrix<f64>;

/// What the settings allow, and what the table's size affords.
pub(super) struct Menu<'a> {
    form: &'a Form,
    table: &'a Table,
}

impl<'a> Menu<'a> {
    pub(super) fn new(form: &'a Form, table: &'a Table) -> Self {
        Self { form, table }
    }

    /// The most components. A mixture of products would not be naive.
    pub(super) fn components(&self) -> usize {
        if self.is_unbounded() && !self.form.is_naive { MOST_COMPONENTS } else { 1 }
    }

    pub(super) fn offer(&self, library: &mut Library) -> Result<()> {
        let scalings: [(Proportions, Scales); 2] = [
            (Proportions::Deviations, |fold| fold.variances()),
            (Proportions::Ranges, |fold| fold.squared_ranges()),
        ];
        let mut tried = Vec::new();
        for (proportions, scales) in scalings {
            let metrics = library.metrics(|fold| vec![Metric::new(scales(fold))]);
            let Best { loss, width } = library.add(plain(proportions), &metrics, None)?;
            tried.push((loss, (scales, width)));
        }
        let (scales, width) = best(tried).map_or((scalings[0].1, 1.0), |(_, chosen)| chosen);
        let start = library.metrics(|fold| vec![Metric::new(scales(fold)).widened(width)]);
        self.offer_learned(library, start)?;
        if self.is_unbounded() { self.offer_covariances(library, scales) } else { Ok(()) }
    }

    fn offer_learned(&self, library: &mut Library, mut metrics: Metrics) -> Result<()> {
        let mut stage = |proportions, start: &dyn Fn(&Metric) -> Vec<Metric>| {
            let folds = library.folds.iter().zip(&metrics);
            let learned = folds.map(|(fold, from)| Ok(learn(fold, start(&from[0]))?.into()));
            metrics = learned.collect::<Result<_>>()?;
            library.add(plain(proportions), &metrics, Some(1.0)).map(drop)
        };
        let classes = self.table.classes.len();
        let for_each_class = |shared: &Metric| vec![shared.clone(); classes];
        stage(Proportions::LearnedAxes, &|scales| vec![scales.clone()])?;
        if self.affords(1, MOST_LEARNED_FACTORING) {
            stage(Proportions::LearnedMatrix, &|axes| vec![axes.squared_up()])?;
            if self.affords(classes, MOST_LEARNED_FACTORING) {
                stage(Proportions::LearnedClassMatrices, &for_each_class)?;
            }
        } else if self.is_unbounded() {
            stage(Proportions::LearnedClassAxes, &for_each_class)?;
        }
        Ok(())
    }

    /// A single kernel for each class costs little, so every covariance is tried that way. Only the
    /// best is tried on the rows.
    fn offer_covariances(&self, library: &mut Library, scales: Scales) -> Result<()> {
        let mut kinds = vec![
            (Proportions::Deviations, Entries::Diagonal, 0.0, 0.0),
            (Proportions::ClassDeviations, Entries::Diagonal, OWN_PARTS[2], RIDGES[1]),
        ];
        for own in OWN_PARTS {
            let (proportions, matrices) = match own {
                0.0 => (Proportions::Covariance, 1),
                _ => (Proportions::ClassCovariances, self.table.classes.len()),
            };
            if self.affords(matrices, MOST_FACTORING) {
                kinds.extend(RIDGES.map(|ridge| (proportions, Entries::All, own, ridge)));
            }
        }
        // Rows with factors cannot be merged into one kernel, nor do they keep them when moved.
        let pulls: &[f64] =
            if self.form.adaptive.is_none() { &[1.0, PARTIAL_PULL, 0.0] } else { &[0.0] };

        let mut offer = |(proportions, entries, own, ridge), pull| {
            let metrics = library.metrics(|fold| match ridge {
                0.0 => vec![Metric::new(fold.variances())],
                _ => fold.covariances(entries, own, &(scales(fold) * ridge)),
            });
            library.add(Recipe { proportions, pull }, &metrics, None)
        };
        let tried = kinds.into_iter().map(|kind| Ok((offer(kind, pulls[0])?.loss, kind)));
        let Some((_, kind)) = best(tried.collect::<Result<Vec<_>>>()?) else { return Ok(()) };
        pulls[1..].iter().try_for_each(|&pull| offer(kind, pull).map(drop))
    }

    /// The search's sums leave out the mirror images at a bound and the height of a wrapped kernel.
    /// That matters little to one bandwidth for all classes, but would mislead any other choice.
    fn is_unbounded(&self) -> bool {
        self.form.supports.values().all(|support| support.ends() == Support::Unbounded.ends())
    }

    /// Whether this many bandwidth matrices are allowed, and can be factored within `budget`.
    fn affords(&self, matrices: usize, budget: usize) -> bool {
        let (d, classes) = (self.table.kernel.dimension(), self.table.classes.len());
        self.is_unbounded()
            && !self.form.is_naive
            && self.table.dimension() > 1
            && d.saturating_pow(2).saturating_mul(classes) <= MOST_MAPPING
            && d.pow(3) * matrices <= budget
            && self.table.columns.iter().all(|column| MATRIX_UNITS.contains(&column.units.unit))
    }
}

fn plain(proportions: Proportions) -> Recipe {
    Recipe { proportions, pull: 0.0 }
}
