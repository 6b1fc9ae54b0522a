//! Fitting and evaluating, for comparing one change with another: `cargo bench -p kde-benches`.

mod features;

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use kde_benches::{Job, Shape, Workload};
use kde_core::Kernel::{Cauchy, Epanechnikov};

fn points(criterion: &mut Criterion) {
    let points = |dimension| Workload::new(Job::Density, dimension, 20_000);
    let dimensions = [1, 2, 3, 4, 8, 16, 64].map(points);
    let kernels = [(2, Epanechnikov), (5, Epanechnikov), (2, Cauchy)]
        .map(|(dimension, kernel)| points(dimension).with_kernel(kernel));
    let shapes =
        [Shape::Blob, Shape::HeavyTails, Shape::Tied].map(|shape| Workload { shape, ..points(2) });
    let bandwidths = [0.2, 5.0].map(|bandwidth_factor| Workload { bandwidth_factor, ..points(2) });
    measure(criterion, &[&dimensions[..], &kernels, &shapes, &bandwidths].concat());
}

fn grids(criterion: &mut Criterion) {
    for (side, dimension, rows) in
        [(512, 1, 1000), (4096, 1, 100_000), (128, 2, 10_000), (32, 3, 10_000)]
    {
        let gaussian = Workload::new(Job::Grid(side), dimension, rows);
        measure(criterion, &[gaussian.clone(), gaussian.with_kernel(Epanechnikov)]);
    }
}

fn one_query(criterion: &mut Criterion) {
    let workload = |d| Workload { queries: 1000, ..Workload::new(Job::OneQuery, d, 100_000) };
    measure(criterion, &[1, 2, 8].map(workload));
}

fn leave_one_out(criterion: &mut Criterion) {
    measure(criterion, &[1, 2, 4, 16].map(|d| Workload::new(Job::LeaveOneOut, d, 20_000)));
}

/// Fitting is timed too, except for single queries, which share one model and its index.
fn measure(criterion: &mut Criterion, workloads: &[Workload]) {
    let mut group = criterion.benchmark_group("kde");
    group.sampling_mode(SamplingMode::Flat);
    for workload in workloads {
        let problem = workload.generate();
        let fit = || problem.fit(None).expect("a valid workload");
        let shared = (workload.job == Job::OneQuery).then(fit);
        group.throughput(Throughput::Elements(workload.outputs() as u64));
        group.bench_function(workload.to_string(), |bencher| {
            bencher.iter(|| {
                problem.evaluate(&shared.clone().unwrap_or_else(fit)).expect("valid queries")
            });
        });
    }
    group.finish();
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = points, grids, one_query, leave_one_out, features::features
}
criterion_main!(benches);
