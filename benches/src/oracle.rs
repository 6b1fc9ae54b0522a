//! The kernel sum, term by term. It shares only the kernels' formulas with the engines.

use kde_core::Result;

use crate::{Job, Problem};

impl Problem {
    /// The log of the density that the job's output number `index` stands for.
    pub fn exact_log_density(&self, index: usize) -> Result<f64> {
        let (dimension, bandwidth) = (self.workload.dimension, self.workload.bandwidth());
        let kernel = self.workload.kernel.in_dimension(dimension)?;
        let row_of = |values: &[f64]| values[index * dimension..][..dimension].to_vec();
        let (query, left_out) = match self.workload.job {
            Job::Density | Job::LogDensity | Job::OneQuery => (row_of(&self.queries), None),
            Job::LeaveOneOut => (row_of(&self.sample), Some(index)),
            Job::Grid(_) | Job::PartGrid(_) => (self.grid()?.nodes([index]), None),
        };
        let rows = self.sample.chunks(dimension).enumerate();
        let terms = rows.filter(|&(row, _)| Some(row) != left_out).map(|(row, point)| {
            let squared: f64 = point.iter().zip(&query).map(|(x, y)| (x - y) * (x - y)).sum();
            let weight = self.weights.get(row).copied().unwrap_or(1.0);
            (weight, kernel.log_profile(squared.sqrt() / bandwidth))
        });
        Ok(log_mean_exp(terms) + self.workload.log_kernel_peak()?)
    }
}

/// `log(sum w exp(t) / sum w)` over pairs `(w, t)` with positive weights.
fn log_mean_exp(terms: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let largest = terms.clone().map(|(_, log)| log).fold(f64::NEG_INFINITY, f64::max);
    if largest == f64::NEG_INFINITY {
        return largest;
    }
    let total_weight = compensated_sum(terms.clone().map(|(weight, _)| weight));
    let sum = compensated_sum(terms.map(|(weight, log)| weight * (log - largest).exp()));
    largest + (sum / total_weight).ln()
}

/// Kahan's sum: for terms of one sign, right to a few ulps however many there are.
fn compensated_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let (mut sum, mut excess) = (0.0, 0.0);
    for term in terms {
        let corrected = term - excess;
        let next = sum + corrected;
        excess = (next - sum) - corrected;
        sum = next;
    }
    sum
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use clap::ValueEnum;
    use kde_core::Kernel;

    use super::*;
    use crate::{Shape, Workload};

    #[test]
    fn small_terms_are_not_lost() {
        let terms = std::iter::once(1.0).chain(std::iter::repeat_n(1e-17, 1000));
        assert!((compensated_sum(terms) - (1.0 + 1e-14)).abs() <= f64::EPSILON);
    }

    #[test]
    fn the_far_tail_matches_the_closed_form() {
        // One row gives a bandwidth of 0.5, so the query is 1000 deviations out.
        let problem = Workload::new(Job::LogDensity, 1, 1).generate();
        let problem = Problem { sample: vec![0.0], queries: vec![500.0], ..problem };
        let expected = -5e5 - (0.5 * TAU.sqrt()).ln();
        assert!((problem.exact_log_density(0).unwrap() - expected).abs() < 1e-9);
    }

    #[test]
    fn every_job_and_shape_agrees_with_the_estimator() {
        use Job::*;
        for job in [Density, LogDensity, OneQuery, LeaveOneOut, Grid(5), PartGrid(5)] {
            for &shape in Shape::value_variants() {
                for kernel in [Kernel::Gaussian, Kernel::Epanechnikov] {
                    let usual = Workload::new(job, 2, 40).with_kernel(kernel);
                    let workload = Workload { shape, is_weighted: true, ..usual };
                    let problem = workload.generate();
                    assert_eq!(problem.sample, workload.generate().sample);
                    let values = problem.evaluate(&problem.fit(None).unwrap()).unwrap();
                    assert_eq!(values.len(), workload.outputs());
                    for (index, value) in values.into_iter().enumerate() {
                        let found = if job.is_log() { value.exp() } else { value };
                        let exact = problem.exact_log_density(index).unwrap().exp();
                        assert!((found - exact).abs() <= 1e-6 * exact.max(1e-5), "{workload}");
                    }
                }
            }
        }
    }
}
