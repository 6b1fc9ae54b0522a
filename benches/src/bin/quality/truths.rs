//! Densities that are known exactly, against which an estimate's L1 error is measured.

use std::f64::consts::{PI, TAU};
use std::rc::Rc;

use kde_core::nalgebra::{DMatrix, DVector};
use kde_core::numeric::log_sum_exp;
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_distr::{ChiSquared, Gamma, StandardNormal};
use rand_pcg::Pcg64;

use crate::mixtures;

const UNBOUNDED: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
const POSITIVE: (f64, f64) = (0.0, f64::INFINITY);

type Draw = Rc<dyn Fn(&mut Pcg64) -> Vec<f64>>;
type LogDensity = Rc<dyn Fn(&[f64]) -> f64>;

#[derive(Clone)]
pub(crate) struct Law {
    /// For each column, the bounds that a method is told.
    pub(crate) bounds: Vec<(f64, f64)>,
    /// The number of modes. A plateau or a level ridge is one.
    pub(crate) modes: usize,
    pub(crate) draw: Draw,
    pub(crate) log_density: LogDensity,
}

/// Each density with its group and its name. The last group is not used in choosing any default.
pub(crate) fn all() -> Vec<(&'static str, &'static str, Law)> {
    let marron_wand = |at: usize, modes| {
        let (name, mixture) = &mixtures::all()[at];
        (*name, of_normals(mixture.components()).with_modes(modes))
    };
    let of_one =
        [(0, 1), (3, 1), (5, 2), (9, 5), (13, 6)].map(|(at, modes)| marron_wand(at, modes));
    let exponential = || gamma(1);
    let of_one = of_one.into_iter().chain([
        ("Student's t(3)", student(1, 0.0)),
        ("lognormal", lognormal(1, 1.0, 0.0)),
        ("exponential", exponential()),
        ("gamma(3)", gamma(3)),
        ("beta(1, 3)", line((0.0, 1.0), |u| 1.0 - u.cbrt(), |x| 3.0 * (1.0 - x).powi(2))),
    ]);
    let spike = normal(DVector::repeat(2, 1.0), correlation(2, 0.0) * 0.02);
    let of_two = [
        ("correlated normal", centred(2, 0.95)),
        ("banana", banana(2)),
        ("correlated t(3)", student(2, 0.5)),
        ("two lognormals", lognormal(2, 0.8, 0.6)),
        ("cross", mixture(vec![(1.0, centred(2, 0.9)), (1.0, centred(2, -0.9))])),
        ("spike", mixture(vec![(2.0, centred(2, 0.0)), (1.0, spike)]).with_modes(2)),
        ("exponential and normal", product(exponential(), centred(1, 0.0))),
    ];
    let decaying = DMatrix::from_fn(4, 4, |i, j| 0.8_f64.powi(i.abs_diff(j) as i32));
    let of_more = [
        ("4-D normal", normal(DVector::zeros(4), decaying)),
        ("6-D banana", banana(6)),
        ("five lognormals", lognormal(5, 0.8, 0.5)),
        ("5 normals in 4-D", random_mixture(5, 4).with_modes(5)),
        ("4 normals in 8-D", random_mixture(4, 8).with_modes(4)),
    ];
    let uniform = || line((0.0, 1.0), |u| u, |_| 1.0).untold();
    let claw = marron_wand(9, 5).1;
    let pareto = line((1.0, f64::INFINITY), |u| u.powf(-1.0 / 1.5), |x| 1.5 * x.powf(-2.5));
    let others = [
        ("uniform", uniform()),
        ("discrete comb", marron_wand(14, 6).1),
        ("Pareto(1.5)", pareto.untold()),
        ("uniform square", product(uniform(), uniform())),
        ("ring", along(|t| [(TAU * t).cos(), (TAU * t).sin()], 0.1)),
        ("spiral", along(|t| [f64::cos, f64::sin].map(|f| (0.2 + t) * f(4.0 * PI * t)), 0.06)),
        ("funnel", funnel()),
        ("claw and normal", product(claw, centred(1, 0.0)).with_modes(5)),
    ];
    let groups = [
        ("1-D", Vec::from_iter(of_one)),
        ("2-D", of_two.into()),
        ("4-D to 8-D", of_more.into()),
        ("Awkward", others.into()),
    ];
    let named =
        |(group, laws): (_, Vec<_>)| laws.into_iter().map(move |(name, law)| (group, name, law));
    groups.into_iter().flat_map(named).collect()
}

impl Law {
    fn new(
        bounds: Vec<(f64, f64)>,
        draw: impl Fn(&mut Pcg64) -> Vec<f64> + 'static,
        log_density: impl Fn(&[f64]) -> f64 + 'static,
    ) -> Self {
        Self { bounds, modes: 1, draw: Rc::new(draw), log_density: Rc::new(log_density) }
    }

    fn with_modes(self, modes: usize) -> Self {
        Self { modes, ..self }
    }

    /// The same, where no method is told the bounds.
    fn untold(self) -> Self {
        Self { bounds: vec![UNBOUNDED; self.bounds.len()], ..self }
    }

    /// The law of an image. `back` undoes the map, and returns the log of its own Jacobian.
    fn mapped(self, forth: fn(&mut [f64]), back: fn(&mut [f64]) -> f64) -> Self {
        let Self { bounds, draw, log_density, .. } = self;
        let draw = move |rng: &mut Pcg64| {
            let mut point = draw(rng);
            forth(&mut point);
            point
        };
        Self::new(bounds, draw, move |point| {
            let mut point = point.to_vec();
            back(&mut point) + log_density(&point)
        })
    }
}

/// One column, from a map of a uniform number and its density.
fn line(bounds: (f64, f64), of_uniform: fn(f64) -> f64, density: fn(f64) -> f64) -> Law {
    Law::new(
        vec![bounds],
        move |rng| vec![of_uniform(1.0 - rng.random::<f64>())],
        move |x| density(x[0]).ln(),
    )
}

fn gamma(shape: u32) -> Law {
    let (law, factorial) =
        (Gamma::new(shape.into(), 1.0).expect("a shape"), (1..shape).product::<u32>());
    let log = move |x: &[f64]| f64::from(shape - 1) * x[0].ln() - x[0] - f64::from(factorial).ln();
    Law::new(vec![POSITIVE], move |rng| vec![rng.sample(law)], log)
}

fn correlation(dimension: usize, rho: f64) -> DMatrix<f64> {
    DMatrix::from_fn(dimension, dimension, |i, j| if i == j { 1.0 } else { rho })
}

fn normal(mean: DVector<f64>, covariance: DMatrix<f64>) -> Law {
    let (root, dimension) = (covariance.cholesky().expect("a covariance").l(), mean.len());
    let inverse = root.clone().try_inverse().expect("a covariance");
    let log_peak = -root.diagonal().map(|deviation| (deviation * TAU.sqrt()).ln()).sum();
    let centre = mean.clone();
    Law::new(
        vec![UNBOUNDED; dimension],
        move |rng| {
            (&mean + &root * DVector::from_fn(dimension, |_, _| rng.sample(StandardNormal)))
                .data
                .into()
        },
        move |x| {
            log_peak - 0.5 * (&inverse * (DVector::from_column_slice(x) - &centre)).norm_squared()
        },
    )
}

fn centred(dimension: usize, rho: f64) -> Law {
    normal(DVector::zeros(dimension), correlation(dimension, rho))
}

/// Student's t with 3 degrees of freedom, in one or two columns.
fn student(dimension: usize, rho: f64) -> Law {
    let Law { bounds, draw, log_density, .. } = centred(dimension, rho);
    let (chi, log_peak) =
        (ChiSquared::new(3.0).expect("a shape"), log_density(&vec![0.0; dimension]));
    // Its peak over the normal's: `Gamma((3 + d) / 2) / Gamma(3 / 2) * (2 / 3)^(d / 2)`.
    let ratio = [(8.0 / (3.0 * PI)).sqrt(), 1.0][dimension - 1];
    let draw = move |rng: &mut Pcg64| {
        let factor = (3.0 / rng.sample::<f64, _>(chi)).sqrt();
        draw(rng).into_iter().map(|z| z * factor).collect()
    };
    Law::new(bounds, draw, move |x| {
        let square = 2.0 * (log_peak - log_density(x));
        log_peak + ratio.ln() - 0.5 * (3 + dimension) as f64 * (square / 3.0).ln_1p()
    })
}

fn lognormal(dimension: usize, sigma: f64, rho: f64) -> Law {
    let logs = normal(DVector::zeros(dimension), correlation(dimension, rho) * sigma * sigma);
    let back = |point: &mut [f64]| {
        point.iter_mut().for_each(|x| *x = x.ln());
        -point.iter().sum::<f64>()
    };
    let law = logs.mapped(|point| point.iter_mut().for_each(|z| *z = z.exp()), back);
    Law { bounds: vec![POSITIVE; dimension], ..law }
}

fn banana(dimension: usize) -> Law {
    let back = |x: &mut [f64]| {
        x[1] -= x[0] * x[0];
        0.0
    };
    centred(dimension, 0.0).mapped(|z| z[1] += z[0] * z[0], back)
}

/// The second column's deviation is the exponential of the first.
fn funnel() -> Law {
    let back = |x: &mut [f64]| {
        x[1] /= x[0].exp();
        -x[0]
    };
    centred(2, 0.0).mapped(|z| z[1] *= z[0].exp(), back)
}

fn product(first: Law, second: Law) -> Law {
    let (cut, bounds) = (first.bounds.len(), [first.bounds, second.bounds].concat());
    Law::new(
        bounds,
        move |rng| [(first.draw)(rng), (second.draw)(rng)].concat(),
        move |x| (first.log_density)(&x[..cut]) + (second.log_density)(&x[cut..]),
    )
}

/// From relative weights.
fn mixture(parts: Vec<(f64, Law)>) -> Law {
    let by_weight = WeightedIndex::new(parts.iter().map(|part| part.0)).expect("weights");
    let (total, laws) = (by_weight.total_weight(), parts.clone());
    Law::new(
        parts[0].1.bounds.clone(),
        move |rng| (laws[rng.sample(&by_weight)].1.draw)(rng),
        move |x| {
            log_sum_exp(Vec::from_iter(
                parts.iter().map(|(weight, law)| (weight / total).ln() + (law.log_density)(x)),
            ))
        },
    )
}

/// From each one's weight, mean and standard deviation.
fn of_normals(components: &[[f64; 3]]) -> Law {
    let part = |&[weight, mean, deviation]: &[f64; 3]| {
        (weight, normal(DVector::repeat(1, mean), DMatrix::repeat(1, 1, deviation * deviation)))
    };
    mixture(components.iter().map(part).collect())
}

/// Normal noise about a curve in the plane, which runs from 0 to 1.
fn along(curve: fn(f64) -> [f64; 2], noise: f64) -> Law {
    let part = |step: i32| {
        let centre = DVector::from_column_slice(&curve(f64::from(step) / 200.0));
        (1.0, normal(centre, correlation(2, 0.0) * noise * noise))
    };
    mixture((0..200).map(part).collect())
}

fn random_mixture(count: usize, dimension: usize) -> Law {
    let rng = &mut Pcg64::seed_from_u64(dimension as u64);
    let part = |_| {
        let mut normals = |columns| {
            DMatrix::from_fn(dimension, columns, |_, _| rng.sample::<f64, _>(StandardNormal))
        };
        let (centre, shape) = (normals(1).column(0) * 1.2, normals(dimension));
        let (weight, size) = (rng.random_range(1.0..3.0), rng.random_range(0.3..1.0_f64));
        let covariance = &shape * shape.transpose() * (size * size / dimension as f64);
        (weight, normal(centre, covariance + correlation(dimension, 0.0) * 0.05))
    };
    mixture((0..count).map(part).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::mean;

    /// For any density `g` within the support of `f`, the mean of `g / f` over draws from `f` is 1.
    #[test]
    fn each_density_is_that_of_its_draws() {
        let rng = &mut Pcg64::seed_from_u64(0);
        for (_, name, law) in all().into_iter().filter(|it| it.2.bounds.len() <= 2) {
            let points = Vec::from_iter((0..3000).map(|_| (law.draw)(rng)));
            // `g` is uniform on a square about the densest of a few draws, made small enough to hold
            // a thirtieth of the rest.
            let order = |a: &&Vec<f64>, b: &&Vec<f64>| {
                (law.log_density)(a).total_cmp(&(law.log_density)(b))
            };
            let centre = points[..5].iter().max_by(order).unwrap();
            let distance =
                |x: &Vec<f64>| x.iter().zip(centre).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
            let mut sorted = points.clone();
            sorted.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
            let near = &sorted[..100];
            let side = |column: usize| {
                let values = near.iter().map(|x| x[column]);
                values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
            };
            let volume: f64 = (0..centre.len()).map(side).product();
            let ratio = mean(near.iter().map(|x| (-(law.log_density)(x)).exp())) / 30.0 / volume;
            assert!((0.6..1.4).contains(&ratio), "{name}: {ratio}");
        }
    }
}
