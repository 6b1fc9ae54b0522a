//! Every engine, forced, against a plain sum.

mod case;
mod dense;
mod gradients;
mod oracle;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use case::{Case, Settings};
use kde_engine::{Engine, Grid, Kernel, KernelSum, Level, Metric, Model, Queries, Scale, Sources};
use oracle::Oracle;

/// Seeded, unless `PROPTEST_RNG_SEED` says otherwise. `PROPTEST_CASES` overrides the count.
fn seeded(cases: u32) -> ProptestConfig {
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        // Settings that do not suit are passed over, and there are more of them in a longer run.
        max_global_rejects: 1 << 16,
        ..Default::default()
    };
    proptest::test_runner::contextualize_config(config)
}

/// Each set of vector instructions that this machine has.
fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lower = [best.as_avx2().map(Level::Avx2)];
    #[cfg(not(target_arch = "x86_64"))]
    let lower = [None];
    lower.into_iter().flatten().chain([Level::baseline(), best]).collect()
}

/// `None` where the model does not suit the engine.
fn engines(case: &Case, engine: Option<Engine>) -> Option<KernelSum> {
    let mut model = case.model();
    let levels = levels();
    model.level = levels[case.settings.seed as usize % levels.len()];
    KernelSum::new(model, engine).ok()
}

fn leaving_out(model: &Model) -> Queries<'_> {
    let rows = (0..model.sources.len() as u32).map(Some).collect();
    Queries::at(model, model.sources.values()).leaving_out(rows)
}

/// Checks the results of lowest density, and an even choice of the others.
fn check_logs(
    case: &Case,
    points: &[f64],
    logs: &[f64],
    leave_out: bool,
) -> Result<(), TestCaseError> {
    let (oracle, dimension) = (Oracle::new(case), case.settings.dimension);
    prop_assert_eq!(logs.len() * dimension, points.len());
    prop_assert!(logs.iter().all(|log| !log.is_nan()));
    let mut order = Vec::from_iter(0..logs.len());
    order.sort_by(|&a, &b| logs[a].total_cmp(&logs[b]));
    let positive = order.iter().filter(|&&query| logs[query].is_finite());
    for &query in positive.take(8).chain(order.iter().step_by(logs.len().div_ceil(24))) {
        let point = &points[query * dimension..][..dimension];
        let (least, most) = oracle.log_density(point, leave_out.then_some(query));
        let tolerance = case.settings.tolerance;
        let allowed = least + (-tolerance).ln_1p()..=most + tolerance.ln_1p();
        prop_assert!(
            allowed.contains(&logs[query]),
            "{} at {point:?} is not in {allowed:?}",
            logs[query]
        );
    }
    Ok(())
}

fn check_points(settings: Settings, engine: Option<Engine>) -> Result<(), TestCaseError> {
    let case = Case::new(settings);
    let engines = engines(&case, engine).ok_or(TestCaseError::reject("unsuitable"))?;
    let model = engines.model();
    let logs = engines.evaluate(&Queries::at(model, &case.queries), Scale::Log);
    check_logs(&case, &case.queries, &logs, false)?;

    let one = &case.queries[..case.settings.dimension];
    check_logs(&case, one, &engines.evaluate(&Queries::at(model, one), Scale::Log), false)?;

    let densities = engines.evaluate(&Queries::at(model, &case.queries), Scale::Linear);
    for (density, log) in densities.into_iter().zip(&logs).filter(|(_, log)| log.abs() < 700.0) {
        prop_assert!(
            (density.ln() - log).abs()
                <= 8.0 * f64::EPSILON * (40.0 + log.abs() + model.log_peak.abs())
        );
    }
    check_backgrounds(&case, &engines, &logs)?;
    check_logs(&case, &case.rows, &engines.evaluate(&leaving_out(model), Scale::Log), true)
}

/// Sums with backgrounds, and comparisons with a level, against `logs` that are known to be right.
fn check_backgrounds(case: &Case, engines: &KernelSum, logs: &[f64]) -> Result<(), TestCaseError> {
    let (model, tolerance) = (engines.model(), case.settings.tolerance);
    let queries = || Queries::at(model, &case.queries);
    let sums = Vec::from_iter(logs.iter().map(|log| (log - model.log_peak).exp()));
    let rounding = 1e-14 * (700.0 + model.log_peak.abs());
    let (least, most) =
        ((1.0 - rounding) / (1.0 + tolerance), (1.0 + rounding) / (1.0 - tolerance));

    let backgrounds =
        Vec::from_iter((0..sums.len()).map(|at| [0.0, 1e-190, 1e-9, 1e-4, 3.0][at % 5]));
    let rough = engines.evaluate(&queries().with_backgrounds(backgrounds.clone()), Scale::Sum);
    for ((sum, background), rough) in sums.iter().zip(backgrounds).zip(rough) {
        let error = tolerance * (sum * most + background) + f64::MIN_POSITIVE;
        prop_assert!(
            (sum * least - error..=sum * most + error).contains(&rough),
            "{rough} for {sum}"
        );
    }

    let level = logs[case.settings.seed as usize % logs.len()];
    for (log, reaches) in logs.iter().zip(engines.reaches(queries(), level)) {
        let is_close = (log - level).abs() <= (most / least).ln() + 1e-14 * log.abs();
        prop_assert!(reaches == (*log >= level) || is_close, "{log} against {level}");
    }
    Ok(())
}

fn check_grid(settings: Settings, engine: Option<Engine>) -> Result<(), TestCaseError> {
    let case = Case::new(settings);
    let engines = engines(&case, engine).ok_or(TestCaseError::reject("unsuitable"))?;
    let (grid, oracle): (Grid, _) = (case.grid(), Oracle::new(&case));
    let values = engines.evaluate_grid(&grid, 0.0);
    prop_assert_eq!(values.len(), grid.len());
    prop_assert!(values.iter().all(|&value| value >= 0.0));

    let mut order = Vec::from_iter(0..values.len());
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    let peak = oracle.log_density(&grid.nodes([order[0]]), None).1.exp();
    let positive = order.iter().rev().filter(|&&node| values[node] > 0.0);
    for &node in positive.take(16).chain(order.iter().step_by(values.len().div_ceil(48))) {
        let (least, most) = oracle.log_density(&grid.nodes([node]), None);
        let outside = case.settings.kernel.is_compact() && most == f64::NEG_INFINITY;
        let (least, most) = (least.exp(), most.exp());
        let error = if outside {
            0.0
        } else {
            case.settings.tolerance * most.max(1e-6 * peak) + f64::MIN_POSITIVE
        };
        let allowed = least - error..=most + error;
        prop_assert!(
            allowed.contains(&values[node]),
            "{} at node {node} is not in {allowed:?}",
            values[node]
        );
    }
    Ok(())
}

fn any_kernel() -> Vec<Kernel> {
    Kernel::BUILT_IN.into_iter().chain(case::custom_kernels()).collect()
}

fn smooth() -> Vec<Kernel> {
    vec![Kernel::Gaussian, Kernel::Gaussian, Kernel::Cauchy]
}

fn polynomial() -> Vec<Kernel> {
    vec![Kernel::Epanechnikov, Kernel::Biweight, Kernel::Triweight]
}

fn stamped() -> Vec<Kernel> {
    Kernel::BUILT_IN
        .into_iter()
        .filter(Kernel::is_compact)
        .chain([Kernel::Gaussian, Kernel::Gaussian])
        .collect()
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn tile_keeps_the_bound(settings in Settings::any(any_kernel(), 128, 600)) {
        check_points(settings, Some(Engine::Tile))?;
    }

    #[test]
    fn tree_keeps_the_bound(settings in Settings::any(any_kernel(), 128, 1500)) {
        check_points(settings, Some(Engine::Tree))?;
    }

    /// A few queries divide the rows among threads, and only the second call keeps their leaves.
    #[test]
    fn tile_keeps_the_bound_in_strips(
        settings in Settings::any(any_kernel(), 30, 12_000),
        count in 12..=32usize,
    ) {
        let case = Case::new(Settings { rows: 8200 + settings.rows, ..settings });
        let engines = engines(&case, Some(Engine::Tile)).unwrap();
        let (model, width) = (engines.model(), count * case.settings.dimension);
        let points = &case.queries[case.queries.len() - width..];
        let [first, second] = [(); 2].map(|()| engines.evaluate(&Queries::at(model, points), Scale::Log));
        prop_assert_eq!(&first, &second);
        check_logs(&case, points, &first, false)?;

        let own = leaving_out(model).select(&Vec::from_iter(0..count));
        check_logs(&case, &case.rows[..width], &engines.evaluate(&own, Scale::Log), true)?;
    }

    /// Bandwidths go from where only the nearest row counts to where all do.
    #[test]
    fn the_screen_keeps_the_bound(
        settings in Settings::any(Kernel::BUILT_IN.to_vec(), 1, 700),
        dimension in prop_oneof![4 => 24..80usize, 1 => 80..400usize],
        engine in prop::sample::select(vec![Engine::Tile, Engine::Tree]),
        is_gaussian in any::<bool>(),
    ) {
        let kernel = if is_gaussian { Kernel::Gaussian } else { settings.kernel.clone() };
        check_points(Settings { kernel, dimension, ..settings }, Some(engine))?;
    }

    #[test]
    fn a_lazy_tree_keeps_the_bound(settings in Settings::any(Kernel::BUILT_IN.to_vec(), 3, 6000)) {
        check_points(Settings { rows: 4100 + settings.rows / 4, ..settings }, Some(Engine::Tree))?;
    }

    #[test]
    fn a_tree_of_end_rows_keeps_the_bound(
        settings in Settings::any(vec![Kernel::Triangular, Kernel::Cosine, Kernel::Exponential], 1, 6000),
    ) {
        check_points(settings, Some(Engine::Tree))?;
    }

    #[test]
    fn lattice_keeps_the_bound(settings in Settings::any(smooth(), 3, 3000)) {
        check_points(settings, Some(Engine::Lattice))?;
    }

    #[test]
    fn lattice_keeps_the_bound_on_a_grid(settings in Settings::any(smooth(), 3, 2000)) {
        check_grid(settings, Some(Engine::Lattice))?;
    }

    #[test]
    fn stamp_keeps_the_bound(settings in Settings::any(stamped(), 3, 2000)) {
        check_grid(settings, Some(Engine::Stamp))?;
    }

    #[test]
    fn sweep_keeps_the_bound(settings in Settings::any(polynomial(), 3, 5000)) {
        check_grid(settings, Some(Engine::Sweep))?;
    }

    #[test]
    fn sweep_keeps_the_bound_on_a_line(settings in Settings::any(polynomial(), 1, 2000)) {
        check_grid(settings, Some(Engine::Sweep))?;
    }

    #[test]
    fn the_planned_engine_keeps_the_bound(settings in Settings::any(any_kernel(), 4, 2000)) {
        check_grid(settings.clone(), None)?;
        check_points(settings, None)?;
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    /// Large and wide enough that nodes take their moments from their descendants.
    #[test]
    fn moved_moments_keep_the_bound(
        settings in Settings::any([vec![Kernel::Uniform], polynomial()].concat(), 4, 1),
    ) {
        let case = Case::new(Settings { rows: 30_000, smoothing: 40.0, ..settings });
        let engines = engines(&case, Some(Engine::Tree)).unwrap();
        let queries = case.queries.repeat(8);
        let logs = engines.evaluate(&Queries::at(engines.model(), &queries), Scale::Log);
        check_logs(&case, &queries, &logs, false)?;
    }

    /// Large enough that rows and queries are cut into several pieces.
    #[test]
    fn large_samples_keep_the_bound(
        settings in Settings::any([vec![Kernel::Gaussian; 3], polynomial()].concat(), 3, 1),
    ) {
        let settings = Settings { rows: 70_000, tolerance: settings.tolerance.max(1e-8), ..settings };
        check_grid(settings.clone(), None)?;
        check_points(settings, None)?;
    }
}

#[cfg(feature = "parallel")]
#[test]
fn threads_do_not_change_the_bits() {
    use Engine::*;
    use Kernel::{Cauchy, Epanechnikov, Gaussian};

    let mut runs = vec![(Tile, Gaussian, 5, 3000), (Tree, Gaussian, 6, 10_000)];
    runs.extend([(Tile, Gaussian, 100, 3000), (Tree, Gaussian, 40, 5000)]);
    for dimension in 1..=3 {
        runs.extend([
            (Tree, Epanechnikov, dimension, 20_000),
            (Lattice, Gaussian, dimension, 70_000),
            (Lattice, Cauchy, dimension, 5000),
            (Stamp, Epanechnikov, dimension, 70_000),
            (Sweep, Epanechnikov, dimension, 70_000),
        ]);
    }
    for (engine, kernel, dimension, rows) in runs {
        let case = Case::new(Settings::plain(kernel, dimension, rows));
        let bits = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let engines = KernelSum::new(case.model(), Some(engine)).unwrap();
                let mut values = engines.evaluate(&leaving_out(engines.model()), Scale::Log);
                if dimension <= 3 {
                    values.extend(engines.evaluate_grid(&case.grid(), 0.0));
                }
                Vec::from_iter(values.into_iter().map(f64::to_bits))
            })
        };
        assert!(bits(1) == bits(5), "{engine} in {dimension} dimensions");
    }
}

/// The bound would also hold if an engine handed every query on, so check that they don't.
#[test]
fn the_fast_engines_certify_ordinary_queries() {
    for dimension in 1..=3 {
        let check = |name: &str, sums: Vec<f64>| {
            let uncertified = sums.iter().filter(|sum| sum.is_nan()).count();
            assert!(
                uncertified * 50 <= sums.len(),
                "{name}, d = {dimension}: {uncertified} of {}",
                sums.len()
            );
        };
        for kernel in [Kernel::Gaussian, Kernel::Cauchy] {
            let case = Case::new(Settings::plain(kernel.clone(), dimension, 20_000));
            let engines = KernelSum::new(case.model(), None).unwrap();
            let queries = Queries::at(engines.model(), &case.rows);
            check(kernel.name(), engines.certified_on_lattice(&queries).unwrap());
            if kernel == Kernel::Gaussian && dimension > 1 {
                check(
                    "lattice onto a grid",
                    engines.certified_on_grid(Engine::Lattice, &case.grid()).unwrap(),
                );
            }
        }
        let case = Case::new(Settings {
            smoothing: 4.0,
            ..Settings::plain(Kernel::Biweight, dimension, 20_000)
        });
        let (engines, grid) = (KernelSum::new(case.model(), None).unwrap(), case.grid());
        check("stamp", engines.certified_on_grid(Engine::Stamp, &grid).unwrap());
        check("sweep", engines.certified_on_grid(Engine::Sweep, &grid).unwrap());
    }
}

/// The mirror images of a bounded column lie there, and each would cost the tree thousands of rows.
#[test]
fn the_line_serves_past_the_dense_end_of_a_skewed_sample() {
    const WIDTH: f64 = 0.05;
    for sign in [1.0, -1.0] {
        let rows = Vec::from_iter((1..=200_000).map(|at| sign * (2e5 / f64::from(at) - 1.0)));
        let (sources, metric) = (Sources::new(&rows, 1, None), Metric::diagonal(vec![WIDTH]));
        let kernel = Kernel::Gaussian.in_dimension(1).unwrap();
        let model = Model::new(sources.unwrap().into(), kernel, metric.unwrap(), 1e-6);
        let engines = KernelSum::new(model, None).unwrap();
        let points = [0.5, 2.0, 5.0].map(|gap| -sign * gap * WIDTH);
        let sums =
            engines.certified_on_lattice(&Queries::at(engines.model(), &points[..])).unwrap();
        for (point, sum) in points.iter().zip(sums) {
            let terms = rows.iter().map(|row| (-0.5 * ((point - row) / WIDTH).powi(2)).exp());
            let exact = terms.sum::<f64>() / rows.len() as f64;
            assert!((sum / exact - 1.0).abs() < 1e-6, "{sum} for {exact} at {point}");
        }
    }
}

#[test]
fn the_lattice_reads_a_thin_grid_as_points() {
    for (lens, is_direct) in
        [(&[100_000, 2, 2][..], false), (&[2, 1_000_000], false), (&[128; 3], true)]
    {
        let model = Case::new(Settings::plain(Kernel::Gaussian, lens.len(), 10_000)).model();
        let grid = Grid::new(lens.iter().map(|&len| (-2.0, 2.0, len))).unwrap();
        let sums = KernelSum::new(model, None).unwrap().certified_on_grid(Engine::Lattice, &grid);
        assert_eq!(sums.is_some(), is_direct, "{lens:?}");
    }
}
