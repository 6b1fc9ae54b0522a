//! The consistency theorem, shown for every built-in kernel: if the bandwidth `s` goes to 0 and
//! `n s^d` to infinity, the L1 error goes to 0. With either condition broken, it stalls.
//!
//! Prints the error against a known density as `n` grows, and fails unless both halves hold. The error
//! of the default `Density` must fall too, on shapes that no mixture of normals has.

use std::f64::consts::{PI, TAU};

use anyhow::{Result, ensure};
use kde_core::{Grid, Kde, Kernel, Points};
use kde_density::Density;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

const SEED: u64 = 1;

/// Each sample size, with the number of samples that its error is averaged over.
const SIZES: [(usize, u32); 3] = [(100, 16), (1_600, 8), (25_600, 2)];

/// An error falls if 16 times the rows take it below this share of itself. In theory the share is
/// 1 for a stall, and at most 16^(-1/6) = 0.63 otherwise (the Cauchy kernel's bias, at d = 2).
const FALL: f64 = 0.8;

/// The true density is an even mixture of two round Gaussians, centred at -1 and 1 on every axis.
const CENTRES: [f64; 2] = [-1.0, 1.0];
const DEVIATION: f64 = 0.7;

/// Each dimension, with the quadrature's number of nodes along an axis.
const DIMENSIONS: [(usize, usize); 2] = [(1, 1024), (2, 40)];

#[derive(Clone, Copy, PartialEq)]
enum Regime {
    BothHold,
    /// The bias stays.
    FixedBandwidth,
    /// The variance stays, because each kernel covers the same number of rows.
    FixedRowsPerKernel,
}

impl Regime {
    const ALL: [Self; 3] = [Self::BothHold, Self::FixedBandwidth, Self::FixedRowsPerKernel];

    fn title(self) -> &'static str {
        match self {
            Self::BothHold => "s -> 0, n s^d -> inf",
            Self::FixedBandwidth => "s fixed",
            Self::FixedRowsPerKernel => "n s^d fixed",
        }
    }

    /// The kernel's deviation along an axis, so that all kernels smooth about as much.
    fn smoothing(self, n: f64, d: f64) -> f64 {
        match self {
            Self::BothHold => DEVIATION * n.powf(-1.0 / (d + 4.0)),
            Self::FixedBandwidth => DEVIATION,
            Self::FixedRowsPerKernel => (10.0 / n).powf(1.0 / d),
        }
    }

    fn is_borne_out_by(self, [small, medium, large]: [f64; 3]) -> bool {
        match self {
            Self::BothHold => medium < FALL * small && large < FALL * medium,
            _ => large > FALL * medium,
        }
    }
}

fn true_density(point: &[f64]) -> f64 {
    let normal = |x: f64| (-0.5 * (x / DEVIATION).powi(2)).exp() / (DEVIATION * TAU.sqrt());
    let component = |centre| point.iter().map(|x| normal(x - centre)).product::<f64>();
    CENTRES.map(component).iter().sum::<f64>() / CENTRES.len() as f64
}

fn draw_sample(rng: &mut Pcg64, n: usize, d: usize) -> Vec<f64> {
    let mut sample = vec![0.0; n * d];
    for row in sample.chunks_mut(d) {
        let centre = CENTRES[rng.random_range(0..CENTRES.len())];
        row.fill_with(|| centre + DEVIATION * rng.sample::<f64, _>(StandardNormal));
    }
    sample
}

/// The midpoint rule in `atan(x)` on each axis, which covers all of space and so a heavy tail too.
struct Quadrature {
    d: usize,
    nodes: Vec<f64>,
    weights: Vec<f64>,
}

impl Quadrature {
    fn new(d: usize, per_axis: usize) -> Self {
        let step = PI / per_axis as f64;
        let coordinate = |index: usize, axis: u32| {
            let cell = index / per_axis.pow(axis) % per_axis;
            ((cell as f64 + 0.5) * step - 0.5 * PI).tan()
        };
        let node = |index| (0..d as u32).map(move |axis| coordinate(index, axis));
        let nodes: Vec<f64> = (0..per_axis.pow(d as u32)).flat_map(node).collect();
        let weight = |node: &[f64]| node.iter().map(|x| step * (1.0 + x * x)).product();
        Self { d, weights: nodes.chunks(d).map(weight).collect(), nodes }
    }

    fn l1_error(&self, kde: &Kde) -> Result<f64> {
        let estimates = kde.density(Points::from_row_major(&self.nodes, self.d)?)?;
        let truths = self.nodes.chunks(self.d).map(true_density);
        let gaps = estimates.iter().zip(truths).map(|(estimate, truth)| (estimate - truth).abs());
        Ok(gaps.zip(&self.weights).map(|(gap, weight)| gap * weight).sum())
    }
}

/// The mean L1 error at each size. Every kernel and regime sees the same samples.
fn errors(kernel: &Kernel, regime: Regime, quadrature: &Quadrature) -> Result<[f64; 3]> {
    let d = quadrature.d;
    let deviation = kernel.in_dimension(d)?.deviation();
    let mut rng = Pcg64::seed_from_u64(SEED);
    let mut errors = [0.0; 3];
    for (error, (n, samples)) in errors.iter_mut().zip(SIZES) {
        let bandwidth = regime.smoothing(n as f64, d as f64) / deviation;
        for _ in 0..samples {
            let sample = draw_sample(&mut rng, n, d);
            let builder = Kde::builder().kernel(kernel.clone()).bandwidth(bandwidth);
            let kde = builder.fit(Points::from_row_major(&sample, d)?)?;
            *error += quadrature.l1_error(&kde)? / f64::from(samples);
        }
    }
    Ok(errors)
}

/// Densities on the unit square, each by a function that is proportional to it and at most 1.
type Shape = (&'static str, usize, fn(&[f64]) -> f64);
const SHAPES: [Shape; 4] = [
    ("uniform", 1, |_| 1.0),
    ("sawtooth", 1, |x| (4.0 * x[0]).fract()),
    ("square", 2, |_| 1.0),
    ("ring", 2, |x| (1.0 - 10.0 * ((x[0] - 0.5).hypot(x[1] - 0.5) - 0.35).abs()).max(0.0)),
];

/// The default estimate's mean L1 error at each size. It is twice the mass that the estimate lacks, which
/// the midpoint rule finds on the square.
fn errors_of_density((_, d, height): Shape) -> Result<[f64; 3]> {
    let per_axis = [2000, 100][d - 1];
    let half = 0.5 / per_axis as f64;
    let grid = Grid::new(vec![(half, 1.0 - half, per_axis); d])?;
    let heights = Vec::from_iter(grid.nodes(0..grid.len()).chunks(d).map(height));
    let (total, mut rng) = (heights.iter().sum::<f64>(), Pcg64::seed_from_u64(SEED));
    let mut errors = [0.0; 3];
    for (error, (n, samples)) in errors.iter_mut().zip(SIZES) {
        for _ in 0..samples {
            let mut sample = Vec::new();
            while sample.len() < n * d {
                let point = &rng.random::<[f64; 2]>()[..d];
                if rng.random_bool(height(point)) {
                    sample.extend(point);
                }
            }
            let estimates = Density::fit(Points::from_row_major(&sample, d)?)?.density_on(&grid)?;
            let lacking = heights
                .iter()
                .zip(estimates)
                .map(|(f, g)| (f / total - g * grid.cell_volume()).max(0.0));
            *error += 2.0 * lacking.sum::<f64>() / f64::from(samples);
        }
    }
    Ok(errors)
}

fn print_row(label: &str, cells: &[String]) {
    let cells: String = cells.iter().map(|cell| format!(" | {cell:>20}")).collect();
    println!("{label:16}{cells}");
}

fn main() -> Result<()> {
    let mut failures = Vec::new();
    for (d, per_axis) in DIMENSIONS {
        let quadrature = Quadrature::new(d, per_axis);
        print_row(&format!("L1 error, d = {d}"), &Regime::ALL.map(|regime| regime.title().into()));
        print_row("n", &Regime::ALL.map(|_| SIZES.map(|(n, _)| format!("{n:6}")).join(" ")));
        for kernel in Kernel::BUILT_IN {
            let mut cells = Vec::new();
            for regime in Regime::ALL {
                let errors = errors(&kernel, regime, &quadrature)?;
                cells.push(errors.map(|error| format!("{error:.4}")).join(" "));
                if !regime.is_borne_out_by(errors) {
                    failures.push(format!("{kernel} at d = {d} with {}", regime.title()));
                }
            }
            print_row(kernel.name(), &cells);
        }
        println!();
    }
    print_row("L1 error of", &["the default Density".into()]);
    for shape in SHAPES {
        let errors = errors_of_density(shape)?;
        print_row(shape.0, &[errors.map(|error| format!("{error:.4}")).join(" ")]);
        if !Regime::BothHold.is_borne_out_by(errors) {
            failures.push(format!("the default density on the {}", shape.0));
        }
    }
    ensure!(failures.is_empty(), "the errors contradict the theorem:\n{}", failures.join("\n"));
    println!("Every error falls when both conditions hold, and stalls when either is broken.");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_regime_rejects_the_other_behaviour_and_nan() {
        for regime in Regime::ALL {
            assert_eq!(regime.is_borne_out_by([0.4, 0.2, 0.1]), regime == Regime::BothHold);
            assert_eq!(regime.is_borne_out_by([0.4, 0.2, 0.19]), regime != Regime::BothHold);
            assert!(!regime.is_borne_out_by([f64::NAN; 3]));
        }
    }

    #[test]
    fn the_error_is_zero_for_the_true_density_and_two_for_a_disjoint_one() -> Result<()> {
        for (d, per_axis) in DIMENSIONS {
            let quadrature = Quadrature::new(d, per_axis);
            let centres = CENTRES.map(|centre| vec![centre; d]).concat();
            let exact =
                Kde::builder().bandwidth(DEVIATION).fit(Points::from_row_major(&centres, d)?)?;
            assert!(quadrature.l1_error(&exact)? < 1e-5);

            // In the plane the nodes are too sparse out there to resolve a kernel.
            if d == 1 {
                let far = Kde::builder().bandwidth(DEVIATION).fit(&[[12.0]])?;
                assert!((quadrature.l1_error(&far)? - 2.0).abs() < 1e-5);
            }
        }
        Ok(())
    }
}
