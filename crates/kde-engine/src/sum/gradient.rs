//! The gradient of the kernel sum, by the same engines as the sum.

use crate::engines::lattice::GradientLattice;
use crate::engines::pairs::{self, Derivative};
use crate::engines::profile::VectorProfile;
use crate::{Engine, KernelSum, Queries, Scale};

/// The log sums at some points, and their gradients. Lengths are measured in bandwidths;
/// [`Metric::partial_derivative`](crate::Metric::partial_derivative) converts to the data's units.
pub struct Gradients {
    /// For each point, the log of its [sum](Scale::Sum).
    pub logs: Vec<f64>,
    /// The gradient of each log, one point after another. It is 0 where the log is minus infinity.
    pub gradients: Vec<f64>,
}

impl Gradients {
    /// For points that no row reaches.
    pub(crate) fn empty(points: usize, dimension: usize) -> Self {
        Self { logs: vec![f64::NEG_INFINITY; points], gradients: vec![0.0; points * dimension] }
    }

    pub(crate) fn set(&mut self, point: usize, log: f64, gradient: &[f64]) {
        self.logs[point] = log;
        self.gradients[point * gradient.len()..][..gradient.len()].copy_from_slice(gradient);
    }
}

impl KernelSum {
    /// Whether the kernel has a gradient here. The Gaussian, Cauchy, Epanechnikov, biweight,
    /// triweight and cosine kernels do.
    pub fn is_differentiable(&self) -> bool {
        Derivative::of(&self.model).is_some()
    }

    /// The log of each query's sum `S = sum_i t_i`, and its gradient `g`. No query may leave a row
    /// out. If the kernel is not [differentiable](Self::is_differentiable), every log is minus
    /// infinity.
    ///
    /// Each component of `S g` has an error of at most `3 * tolerance * (S + background + sum_i
    /// |grad t_i|)`.
    ///
    /// # Panics
    ///
    /// As for [`Self::evaluate_on`].
    pub fn gradients(&self, engine: Engine, queries: &Queries) -> Gradients {
        let (model, dimension) = (&self.model, self.model.dimension());
        let Some(derivative) = Derivative::of(model).filter(|_| queries.len() > 0) else {
            return Gradients::empty(queries.len(), dimension);
        };
        let profile = (&VectorProfile::new(model), derivative);
        match engine {
            Engine::Lattice => self.gradients_on_lattice(queries),
            Engine::Tile => {
                pairs::log_gradients(&self.tiles.leaves(model), model, queries, profile, |_| 0.0)
            }
            _ => pairs::log_gradients(self.tree(), model, queries, profile, |_| 0.0),
        }
    }

    fn gradients_on_lattice(&self, queries: &Queries) -> Gradients {
        let (model, dimension) = (&self.model, self.model.dimension());
        let mut sums = self.evaluate_on(Some(Engine::Lattice), queries, Scale::Sum);
        let lattice = self.gradient_lattice.get_or_build(|| GradientLattice::new(model));
        let mut gradients = lattice.gradients(model, queries, &sums, || self.tree());

        let mut missing = Vec::new();
        for (query, (sum, gradient)) in
            sums.iter_mut().zip(gradients.chunks_mut(dimension)).enumerate()
        {
            gradient.iter_mut().for_each(|partial| *partial /= *sum);
            *sum = sum.ln();
            if !gradient.iter().all(|partial| partial.is_finite()) {
                missing.push(query);
            }
        }
        let mut found = Gradients { logs: sums, gradients };
        let exact = self.gradients(Engine::Tree, &queries.select(&missing));
        for (at, (&log, gradient)) in
            exact.logs.iter().zip(exact.gradients.chunks(dimension)).enumerate()
        {
            found.set(missing[at], log, gradient);
        }
        found
    }
}
