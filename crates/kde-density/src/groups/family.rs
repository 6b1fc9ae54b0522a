//! What all the groups of a mixture share: their columns' supports, and the limits on their covariances.

use kde_core::Support;
use kde_core::columns::{CategoricalKernel, Johnson};

/// With more folded columns than this, no columns are correlated. The images would be too many to
/// list, and only a product of kernels can be summed without listing them.
const MOST_FOLDED: usize = 2;

/// The least standard deviation along a rounded column, in steps. Its values are spread evenly over their
/// steps, whose edges a narrower kernel would fit. Normals this wide, a step apart, leave a ripple of 1.4%.
const LEAST_STEPS: f64 = 0.5;

pub(crate) struct Family {
    pub(crate) columns: Vec<NumericColumn>,
    /// The textbook estimate's. A column that it found independent has its frequencies in every group.
    pub(crate) kernels: Vec<CategoricalKernel>,
}

pub(crate) struct NumericColumn {
    pub(crate) map: Option<Johnson>,
    /// After the map.
    pub(crate) support: Support,
    /// The step that its values are rounded to, before the map.
    pub(crate) step: f64,
    /// What is added to its variance, so that no group collapses on a few rows.
    pub(crate) ridge: f64,
}

impl Family {
    /// The number of parameters of one group.
    pub(crate) fn parameters(&self) -> usize {
        let (dimension, kernels) = (self.columns.len(), self.kernels.iter());
        let pairs = (0..dimension).flat_map(|a| (0..=a).map(move |b| (a, b)));
        let (are_joined, frequencies) = (self.joined(), kernels.filter(|it| it.smoothing() < 1.0));
        1 + dimension
            + pairs.filter(|&(a, b)| are_joined(a, b)).count()
            + frequencies.map(|it| it.categories().values().len() - 1).sum::<usize>()
    }

    /// A test of whether two columns may have a covariance.
    pub(super) fn joined(&self) -> impl Fn(usize, usize) -> bool {
        let are_few = self.folded().nth(MOST_FOLDED).is_none();
        let is_open = |at: usize| !self.columns[at].support.has_images();
        move |a, b| a == b || (are_few && is_open(a) && is_open(b))
    }

    /// The columns that have bounds or a period.
    pub(crate) fn folded(&self) -> impl Iterator<Item = (usize, Support)> {
        self.columns.iter().map(|it| it.support).enumerate().filter(|it| it.1.has_images())
    }
}

impl NumericColumn {
    /// The least variance that its rounding allows, near a mapped value.
    pub(crate) fn least_variance(&self, near: f64) -> f64 {
        let slope = self.map.map_or(1.0, |map| map.log_jacobian(map.invert(near)).exp());
        (LEAST_STEPS * self.step * slope).powi(2)
    }
}
