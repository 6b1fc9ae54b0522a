//! The profile of a table: its robust scales, far point masses, skew and repeated rows.

use kde_core::columns::Johnson;
use kde_core::data::{ColumnProfile, Table};
use kde_core::{Kde, Points, Settings};

use crate::{assert_close, normals};

fn table(values: &[f64], width: usize) -> Table {
    Settings::default().check_table(Points::from_row_major(values, width).unwrap()).unwrap()
}

fn profile(values: &[f64]) -> ColumnProfile {
    table(values, 1).profiles().remove(0).unwrap()
}

fn widths(values: &[f64], width: usize) -> Vec<f64> {
    Kde::fit(Points::from_row_major(values, width).unwrap()).unwrap().bandwidth().per_axis().into()
}

#[test]
fn a_far_code_leaves_the_other_rows_their_bandwidth() {
    for (width, every, code) in [(4, 33, -9999.0), (2, 10, -9999.0), (1, 10, 999.0), (8, 4, 1e30)] {
        let mut values = normals(4000 * width, 1);
        values.iter_mut().step_by(2 * width).for_each(|x| *x += 8.0);
        let expected = widths(&values, width);
        values.chunks_mut(width).skip(1).step_by(every).for_each(|row| row[0] = code);
        widths(&values, width).iter().zip(expected).for_each(|(&a, b)| assert_close(a, b, 0.2));
    }
}

#[test]
fn distant_clouds_get_the_bandwidth_of_one() {
    for (clouds, distance) in [(2, 75.0), (3, 20.0), (5, 1e6)] {
        let mut values = normals(2000 * clouds, 2);
        values
            .chunks_mut(2)
            .enumerate()
            .for_each(|(at, row)| row[0] += distance * (at % clouds) as f64);
        widths(&values, 2).into_iter().for_each(|width| assert_close(width, 0.33, 0.25));
    }
}

#[test]
fn only_a_point_mass_far_from_the_rest_is_a_far_mass() {
    let masses = |values: Vec<f64>| Vec::from_iter(profile(&values).far_masses().map(|it| it.0));
    let with = |rest: Vec<f64>, more: &[f64]| [rest, more.repeat(40)].concat();
    assert_eq!(masses(with(normals(900, 3), &[-999.0, 77.0])), [-999.0, 77.0]);
    assert_eq!(masses(with([1.0, 2.0, 3.0, 4.0, 5.0].repeat(100), &[99.0])), [99.0]);
    assert_eq!(masses(with(normals(900, 3), &[0.0, 4.0])), [0.0; 0]);
    assert_eq!(masses([0.0, 1.0].repeat(100)), [0.0; 0]);
    assert_eq!(masses([1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0].repeat(50)), [0.0; 0]);
    assert_eq!(
        masses(normals(2000, 4).iter().map(|z| (3.0 * z).exp().round()).collect()),
        [0.0; 0]
    );
}

#[test]
fn skewed_and_heavy_tailed_columns_get_a_map() {
    let fit = |shape: fn(f64) -> f64| {
        Johnson::fit(&profile(&Vec::from_iter(normals(1000, 5).into_iter().map(shape))))
    };
    assert!(
        fit(|z| z).is_none() && fit(f64::tanh).is_none() && fit(|z| f64::from(z > 1.0)).is_none()
    );
    assert!(fit(|z| if z > 1.5 { -9999.0 } else { z }).is_none());
    assert!(fit(|z| z * z * z).unwrap().invert(0.0).abs() < 0.01);
    let (right, left) = (fit(f64::exp).unwrap(), fit(|z| -z.exp()).unwrap());
    assert!(right.invert(0.0) < 0.1);
    assert_close(left.apply(-5.0), -right.apply(5.0), 1e-9);
}

#[test]
fn copies_are_told_from_coincidences_and_from_common_values() {
    let copies = |values: &[f64]| {
        table(values, 4).originals().iter().enumerate().filter(|(at, first)| at != *first).count()
    };
    let values = normals(4000, 6);
    assert_eq!(copies(&values.repeat(3)), 2000);
    assert_eq!(copies(&[&values[..], &[50.0; 8]].concat()), 1);
    assert_eq!(copies(&[&values[..], &[0.0; 1200]].concat()), 0);
    assert_eq!(copies(&Vec::from_iter(values.iter().map(|x| x.signum()))), 0);
}
