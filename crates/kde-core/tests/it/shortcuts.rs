//! Merged rows and upper bounds, against the estimate that they stand for.

use kde_core::nalgebra::{DMatrix, DVector};
use kde_core::{Condenser, Kde, Kernel, Points, TableKde};
use proptest::prelude::*;

use crate::{normals, seeded};

fn fit(seed: u64, (rows, columns): (usize, usize), kernel: Kernel, correlation: f64) -> Kde {
    let matrix =
        DMatrix::from_fn(columns, columns, |a, b| if a == b { 0.5 } else { 0.5 * correlation });
    let weights = Vec::from_iter((0..rows).map(|row| ((row + 1) % 4) as f64));
    let builder = Kde::builder().kernel(kernel).bandwidth(matrix).weights(weights);
    builder.fit(&DMatrix::from_vec(rows, columns, normals(rows * columns, seed))).unwrap()
}

fn mean(kde: &Kde) -> DVector<f64> {
    let rows = DMatrix::from_column_slice(kde.dimension(), kde.data().len(), kde.data().values());
    rows * DVector::from_iterator(kde.data().len(), kde.shares())
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn merging_keeps_the_mean_and_ends_at_the_rows(
        (seed, rows, columns, centres) in (any::<u32>(), 1..300usize, 1..6usize, 1..40usize),
        correlation in prop_oneof![Just(0.0), 0.0..0.95],
    ) {
        let kde = fit(seed.into(), (rows, columns), Kernel::Gaussian, correlation);
        let mut condenser = Condenser::new(&kde);
        let merged = condenser.estimate(centres)?;
        prop_assert_eq!(merged.data().len(), centres.min(kde.data().counted_rows().count()));
        prop_assert!((mean(&merged) - mean(&kde)).amax() < 1e-12);
        let logs = condenser.estimate(rows)?.log_density(kde.points())?;
        for (found, expected) in logs.iter().zip(kde.log_density(kde.points())?) {
            prop_assert!((found - expected).abs() < 3e-6);
        }
    }

    #[test]
    fn no_density_exceeds_its_bound(
        (seed, rows, columns) in (any::<u32>(), 1..20usize, 1..6usize),
        kernel in prop::sample::select(Kernel::BUILT_IN.to_vec()),
        correlation in prop_oneof![Just(0.0), 0.0..0.95],
    ) {
        let kde = TableKde::from(fit(seed.into(), (rows, columns), kernel, correlation));
        let values = Vec::from_iter(normals(100 * columns, 0).iter().map(|x| x.powi(3)));
        let points = Points::from_row_major(&values, columns)?;
        for (log, bound) in kde.log_density(points)?.into_iter().zip(kde.log_density_bounds(points)?) {
            prop_assert!(log <= bound + 2e-6 && bound <= kde.numbers().log_kernel_peak());
        }
    }
}
