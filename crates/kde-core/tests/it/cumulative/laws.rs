//! What holds for every distribution.

use kde_core::{Adaptive, Kde, KdeBuilder, Support};
use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::{can_be_enclosed, kernels};
use crate::{assert_close, normals};

const ROWS: usize = 40;

/// Rows from 0 to 4, many of them near 0.
fn rows() -> Vec<f64> {
    normals(ROWS, 1).into_iter().map(|x| (x * x).min(4.0)).collect()
}

/// Every combination of kernel, support, weights and adaptivity, in the given unit.
fn builders(unit: f64) -> Vec<KdeBuilder> {
    let (end, mut builders) = (4.0 * unit, Vec::new());
    let weights = Vec::from_iter(normals(ROWS, 2).into_iter().map(f64::exp));
    for kernel in kernels() {
        let supports: [Support; _] = [
            Support::Unbounded,
            (0.0..).into(),
            (..=end).into(),
            (0.0..=end).into(),
            Support::Periodic { start: 0.0, end },
        ];
        for support in supports.into_iter().take(if can_be_enclosed(&kernel) { 5 } else { 3 }) {
            let plain =
                Kde::builder().kernel(kernel.clone()).bandwidth(0.6 * unit).support(0, support);
            for builder in [plain.clone(), plain.weights(&weights)] {
                builders.extend([builder.clone(), builder.adaptive(Adaptive::Abramson)]);
            }
        }
    }
    builders
}

/// A Kolmogorov-Smirnov distance of `3.2 / sqrt(n)` has a false-alarm rate of `2 exp(-2 * 3.2^2)`
/// for each of 204 models, which is under 1e-6 for all together.
#[test]
fn draws_follow_the_cdf() {
    const DRAWS: usize = 6000;
    for (seed, builder) in (0..).zip(builders(1.0)) {
        let kde = builder.fit(&rows()).unwrap();
        let draws = kde.sample(DRAWS, &mut Pcg64::seed_from_u64(seed)).unwrap();
        let mut levels = kde.cdf(draws.as_slice()).unwrap();
        levels.sort_by(f64::total_cmp);
        let gap =
            |(rank, level): (usize, &f64)| (level * DRAWS as f64 - rank as f64 - 0.5).abs() + 0.5;
        let distance = levels.iter().enumerate().map(gap).fold(0.0, f64::max) / DRAWS as f64;
        assert!(distance < 3.2 / (DRAWS as f64).sqrt(), "{kde:?}: {distance}");
    }
}

#[test]
fn the_cdf_differentiates_to_the_density_and_quantiles_invert_it() {
    const STEP: f64 = 1.0 / (1 << 20) as f64;
    let points = [0.01, 0.37, 1.1, 2.9, 3.99];
    for builder in builders(1.0) {
        let kde = builder.tolerance(1e-12).fit(&rows()).unwrap();
        for (x, density) in points.into_iter().zip(kde.density(&points).unwrap()) {
            let ends = kde.cdf(&[x - STEP, x + STEP]).unwrap();
            assert!(((ends[1] - ends[0]) / (2.0 * STEP) - density).abs() < 2e-6, "{kde:?} at {x}");
            let next = x.next_up();
            assert_close(kde.probability(x, next).unwrap() / (next - x), density, 1e-11);
        }

        let levels = [1e-3, 0.3, 0.5, 0.8, 0.999];
        let found = kde.cdf(&kde.quantiles(&levels).unwrap()).unwrap();
        found.into_iter().zip(levels).for_each(|(found, level)| assert_close(found, level, 2e-12));
    }
}

#[test]
fn the_mass_is_one_and_the_cdf_never_falls() {
    let points = Vec::from_iter((0..=400).map(|step| f64::from(step) / 100.0));
    for builder in builders(1.0) {
        let kde = builder.tolerance(1e-3).fit(&rows()).unwrap();
        let (below, above) = (kde.cdf(&points).unwrap(), kde.survival(&points).unwrap());
        assert!(below.is_sorted() && above.iter().rev().is_sorted(), "{kde:?}");
        below.iter().zip(above).for_each(|(below, above)| assert_close(below + above, 1.0, 1e-3));

        let ends = kde.quantiles(&[0.0, 1.0]).unwrap();
        assert_eq!(kde.cdf(&ends).unwrap(), [0.0, 1.0], "{kde:?}");
        assert_eq!(kde.survival(&ends).unwrap(), [1.0, 0.0], "{kde:?}");
        assert_eq!(kde.probability(ends[0], ends[1]).unwrap(), 1.0, "{kde:?}");
        let cuts = [ends[0], 0.1, 0.3, 0.7, 1.5, ends[1]];
        let parts = cuts.windows(2).map(|cut| kde.probability(cut[0], cut[1]).unwrap());
        assert_close(parts.sum(), 1.0, 1e-3);
    }
}

#[test]
fn units_do_not_matter() {
    let results = |unit: f64, builder: &KdeBuilder| {
        let scaled = |values: &[f64]| Vec::from_iter(values.iter().map(|x| x * unit));
        let kde = builder.clone().tolerance(1e-9).fit(&scaled(&rows())).unwrap();
        let mut results = kde.survival(&scaled(&[0.2, 1.7, 3.9])).unwrap();
        results.push(kde.probability(0.3 * unit, 0.4 * unit).unwrap());
        results.extend(kde.quantiles(&[0.3, 0.7]).unwrap().iter().map(|x| x / unit));
        results
    };
    for unit in [1e-170, 1e170] {
        for (plain, scaled) in builders(1.0).iter().zip(&builders(unit)).step_by(3) {
            let pairs = results(unit, scaled).into_iter().zip(results(1.0, plain));
            pairs.for_each(|(found, expected)| assert_close(found, expected, 1e-7));
        }
    }
}

#[cfg(feature = "parallel")]
#[test]
fn threads_do_not_change_the_bits() {
    let (sample, queries) = (normals(70_000, 3), normals(70_000, 4));
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let kde = Kde::builder().bandwidth(0.01).fit(&sample).unwrap();
            let levels = kde.cdf(&queries).unwrap();
            (kde.quantiles(&levels[..5000]).unwrap(), levels)
        })
    };
    assert!(on(1) == on(3));
}
