//! Units, the weights' scale, rows of weight 0 and threads do not matter.

use kde_core::{Kernel, Points, Rule, Shape};
use proptest::{prelude::*, sample::select};

use super::{every_rule, widths, with};
use crate::{assert_close, normals, seeded};

/// Skewed values, rounded in the first column if `step` is not 0.
fn values(rows: usize, columns: usize, step: f64, seed: u64) -> Vec<f64> {
    let mut values = Vec::from_iter(normals(rows * columns, seed).iter().map(|x| (0.5 * x).exp()));
    if step > 0.0 {
        values.iter_mut().step_by(columns).for_each(|x| *x = (*x / step).round() * step);
    }
    values
}

fn assert_invariant(rule: Rule, kernel: Kernel, values: &[f64], columns: usize, scales: [f64; 3]) {
    let rows = values.len() / columns;
    let is_scalar =
        matches!(rule, Rule::LeastSquares(Shape::Scalar) | Rule::Likelihood(Shape::Scalar));
    let scales = if is_scalar { [scales[0]; 3] } else { scales };
    let builder = with(rule).kernel(kernel);
    for is_weighted in [false, true] {
        let weights = Vec::from_iter(
            (0..rows).map(|row| if is_weighted { 1.0 + (row % 5) as f64 } else { 1.0 }),
        );
        let plain = if is_weighted { builder.clone().weights(&weights) } else { builder.clone() };
        let expected = widths(plain.fit(Points::from_row_major(values, columns).unwrap()));

        let (mut moved, mut moved_weights) = (Vec::new(), Vec::new());
        for (at, (row, weight)) in values.chunks(columns).zip(weights).enumerate() {
            if at % 7 == 0 {
                moved.extend(std::iter::repeat_n(-1e9, columns));
                moved_weights.push(0.0);
            }
            moved.extend(row.iter().zip(scales).map(|(x, scale)| (x + 1000.0) * scale));
            moved_weights.push(weight * 3e-200);
        }
        let moved = Points::from_row_major(&moved, columns).unwrap();
        let found = widths(builder.clone().weights(moved_weights).fit(moved));
        for ((found, expected), scale) in found.into_iter().zip(expected).zip(scales) {
            assert_close(found, expected * scale.abs(), 1e-6);
        }
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn units_and_weightless_rows_do_not_matter(
        rule in select(every_rule()),
        kernel in select(vec![Kernel::Gaussian, Kernel::Epanechnikov]),
        rows in 8..120usize,
        columns in 1..4usize,
        step in select(vec![0.0, 0.01, 0.2]),
        scales in (1e-3..1e3, select(vec![1e-100, -60.0, 1e100]), -2.0..-0.1),
        seed: u64,
    ) {
        assert_invariant(rule, kernel, &values(rows, columns, step, seed), columns, scales.into());
    }
}

#[test]
fn nor_do_they_matter_to_bins_and_subsamples() {
    for (rule, columns) in [(Rule::Auto, 1), (Rule::Silverman, 1), (Rule::Auto, 2), (Rule::Auto, 3)]
    {
        let values = values(13_000, columns, 0.0, 1);
        assert_invariant(rule, Kernel::Gaussian, &values, columns, [0.37, 1e50, 60.0]);
    }
}

#[test]
fn threads_do_not_change_the_bits() {
    for (rows, columns) in [(600_000, 1), (30_000, 2)] {
        let values = values(rows, columns, 0.0, 2);
        let on_threads = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                widths(with(Rule::Auto).fit(Points::from_row_major(&values, columns).unwrap()))
            })
        };
        assert_eq!(on_threads(1), on_threads(3));
    }
}
