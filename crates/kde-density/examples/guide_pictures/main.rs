//! Draws the pictures of the guides to bandwidths and to the default density, from seeded samples:
//! `cargo run -p kde-density --example guide_pictures -- docs/bandwidth`

mod svg;

use std::error::Error;
use std::f64::consts::TAU;
use std::ops::Range;
use std::path::PathBuf;

use kde_core::nalgebra::{DMatrix, DVector};
use kde_core::{Adaptive, Kde, Result, Rule, Shape, Support};
use kde_density::Density;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_pcg::Pcg64;
use svg::{BLUE, Chart, GREY, ORANGE};

/// A little over one for each pixel.
const CURVE_STEPS: u32 = 240;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("give a folder for the pictures")?);
    std::fs::create_dir_all(&folder)?;
    let rng = || Pcg64::seed_from_u64(1);
    let pictures = [
        ("rules.svg", rules(&mut rng())?),
        ("skewed.svg", skewed(&mut rng())?),
        ("shapes.svg", shapes(&mut rng())?),
        ("supports.svg", vec![bounds(&mut rng())?, period(&mut rng())?, heavy_tail(&mut rng())?]),
    ];
    for (name, charts) in pictures {
        std::fs::write(folder.join(name), svg::picture(&charts))?;
    }
    Ok(())
}

/// Three rules, on a broad hump beside narrow peaks.
fn rules(rng: &mut Pcg64) -> Result<Vec<Chart>> {
    let parts = [(-1.8, 0.7), (-1.8, 0.7), (-1.8, 0.7), (0.8, 0.15), (1.7, 0.15), (2.6, 0.15)];
    let mut draw = || {
        let (mean, deviation) = parts[rng.random_range(0..parts.len())];
        mean + deviation * normal(rng)
    };
    let sample = Vec::from_iter((0..600).map(|_| draw()));
    let truth =
        |x| parts.iter().map(|&(mean, deviation)| bell(x - mean, deviation)).sum::<f64>() / 6.0;
    let chart = |rule: Rule| {
        let kde = Kde::builder().bandwidth(rule).fit(&sample)?;
        let note = format!("bandwidth {:.2}", kde.bandwidth().per_axis()[0]);
        let chart = Chart::new(rule.name(), &note, -4.0..4.0, 0.0..0.5);
        Ok(chart.line(GREY, curve(-4.0..4.0, truth)).line(BLUE, estimate(&kde, -4.0..4.0)?))
    };
    [Rule::Silverman, Rule::SheatherJones, Rule::Auto].into_iter().map(chart).collect()
}

/// The kernel of each shape, to two bandwidths, on two tilted bands.
fn shapes(rng: &mut Pcg64) -> Result<Vec<Chart>> {
    let mut draw = |row: usize| {
        let x = 2.0 * normal(rng);
        [x, 0.5 * x + 0.12 * normal(rng) + if row.is_multiple_of(2) { 0.6 } else { -0.6 }]
    };
    let rows = Vec::from_iter((0..2200).map(&mut draw));
    let (sample, fresh) = rows.split_at(200);
    let chart = |shape: Shape| {
        let kde = Kde::builder().bandwidth(Rule::Likelihood(shape)).fit(sample)?;
        let score = kde.log_density(fresh)?.iter().sum::<f64>() / fresh.len() as f64;
        let variances =
            DVector::from_row_slice(kde.bandwidth().per_axis()).map(|width| width * width);
        let matrix =
            kde.bandwidth().matrix().cloned().unwrap_or(DMatrix::from_diagonal(&variances));
        let (width, lean) = (matrix[(0, 0)].sqrt(), matrix[(1, 0)] / matrix[(0, 0)].sqrt());
        let height = (matrix[(1, 1)] - lean * lean).sqrt();
        let outline = steps(0.0..TAU, 60)
            .map(f64::sin_cos)
            .map(|(sin, cos)| [2.0 * width * cos - 3.0, 2.0 * (lean * cos + height * sin) + 2.2]);
        let note = format!("log density of fresh rows {score:.2}");
        Ok(Chart::new(shape.name(), &note, -6.0..6.0, -4.0..4.0)
            .dots(GREY, sample)
            .line(BLUE, outline))
    };
    Shape::ALL.into_iter().map(chart).collect()
}

fn bounds(rng: &mut Pcg64) -> Result<Chart> {
    let waits = Vec::from_iter((0..800).map(|_| normal(rng).abs()));
    let (plain, bounded) = (Kde::fit(&waits)?, Kde::builder().support(0, 0.0..).fit(&waits)?);
    let truth = |x: f64| if x < 0.0 { 0.0 } else { 2.0 * bell(x, 1.0) };
    Ok(Chart::new("A bound", "values that cannot be negative", -0.5..3.0, 0.0..1.0)
        .line(GREY, curve(-0.5..3.0, truth))
        .line(ORANGE, estimate(&plain, -0.5..3.0)?)
        .line(BLUE, estimate(&bounded, -0.5..3.0)?))
}

fn period(rng: &mut Pcg64) -> Result<Chart> {
    let day = Support::Periodic { start: 0.0, end: 24.0 };
    let hours = Vec::from_iter((0..800).map(|_| day.fold(23.0 + 3.0 * normal(rng))));
    let (plain, periodic) = (Kde::fit(&hours)?, Kde::builder().support(0, day).fit(&hours)?);
    Ok(Chart::new("A period", "hours, with a peak near midnight", 0.0..24.0, 0.0..0.17)
        .line(GREY, curve(0.0..24.0, |x| bell(x - 23.0, 3.0) + bell(x + 1.0, 3.0)))
        .line(ORANGE, estimate(&plain, 0.0..24.0)?)
        .line(BLUE, estimate(&periodic, 0.0..24.0)?))
}

/// Student's t with 2 degrees of freedom.
fn heavy_tail(rng: &mut Pcg64) -> Result<Chart> {
    let sample = Vec::from_iter((0..2000).map(|_| normal(rng) / rng.sample::<f64, _>(Exp1).sqrt()));
    let (fixed, adaptive) =
        (Kde::fit(&sample)?, Kde::builder().adaptive(Adaptive::Abramson).fit(&sample)?);
    let in_logs = |kde| {
        Ok::<_, kde_core::Error>(estimate(kde, -15.0..15.0)?.into_iter().map(|[x, f]| [x, f.ln()]))
    };
    Ok(Chart::new("Adaptive widths", "a heavy tail, on a log scale", -15.0..15.0, -11.0..0.0)
        .line(GREY, curve(-15.0..15.0, |x| -1.5 * (2.0 + x * x).ln()))
        .line(ORANGE, in_logs(&fixed)?)
        .line(BLUE, in_logs(&adaptive)?))
}

/// The default density beside the textbook estimate, on a lognormal sample.
fn skewed(rng: &mut Pcg64) -> Result<Vec<Chart>> {
    let sample = Vec::from_iter((0..1500).map(|_| normal(rng).exp()));
    let density = Density::fit(&sample)?;
    let chart = |chart: Chart, range: Range<f64>, scale: fn(f64) -> f64| -> Result<Chart> {
        let (places, truth) = (Vec::from_iter(steps(range, CURVE_STEPS)), |x: f64| {
            if x > 0.0 { bell(x.ln(), 1.0) / x } else { 0.0 }
        });
        let line = |heights: Vec<f64>| places.iter().zip(heights).map(|(&x, f)| [x, scale(f)]);
        Ok(chart
            .line(GREY, line(places.iter().copied().map(truth).collect()))
            .line(ORANGE, line(density.textbook().density(&places)?))
            .line(BLUE, line(density.density(&places)?)))
    };
    Ok(vec![
        chart(
            Chart::new("The bulk", "1500 lognormal rows", -0.5..5.0, 0.0..0.75),
            -0.5..5.0,
            |f| f,
        )?,
        chart(
            Chart::new("The tail", "the log of the density", 2.0..20.0, -12.0..0.0),
            2.0..20.0,
            |f| f.ln().max(-12.0),
        )?,
    ])
}

fn normal(rng: &mut Pcg64) -> f64 {
    rng.sample(StandardNormal)
}

fn bell(x: f64, deviation: f64) -> f64 {
    (-0.5 * (x / deviation).powi(2)).exp() / (TAU.sqrt() * deviation)
}

fn steps(range: Range<f64>, count: u32) -> impl Iterator<Item = f64> {
    (0..=count)
        .map(move |at| range.start + (range.end - range.start) * f64::from(at) / f64::from(count))
}

fn curve(range: Range<f64>, function: impl Fn(f64) -> f64) -> impl Iterator<Item = [f64; 2]> {
    steps(range, CURVE_STEPS).map(move |x| [x, function(x)])
}

fn estimate(kde: &Kde, range: Range<f64>) -> Result<Vec<[f64; 2]>> {
    steps(range, CURVE_STEPS).map(|x| Ok([x, kde.density_at(&[x])?])).collect()
}
