//! The picture of `kde classify`.

use std::fmt::Display;

use anyhow::Result;
use kde_classify::{ClassDensity, Classifier, Component};
use kde_core::Points;

use super::shadow::{self, shadow};
use super::{REGION_TINT, query_symbol, row_symbol};
use crate::plot::figure::{Area, Figure, Label, Layer, Point, Swatch, Symbol};
use crate::plot::marks::Marks;
use crate::plot::palette::{COLOURS, GREY, PAPER, colour, symbol, thick, thin, tint};
use crate::plot::trace::{self, Plane};
use crate::plot::view::{Column, Drawn, Framing, Smoothing, View};

/// The training rows by their class, on the regions where each class is predicted. A query's group
/// is the place of its prediction among the classes.
pub(crate) fn classes<L: Display + Ord + Clone>(
    classifier: &Classifier<L>,
    names: &[String],
    queries: Option<&Marks>,
) -> Result<Figure> {
    let labels = classifier.classes();
    let marks = training_rows(classifier)?;
    let view = View::new(names, &smoothings(classifier), &marks, queries, Framing::Rows)?;
    let (rows, queries) = (view.pick(&marks, "rows"), queries.map(|at| view.pick(at, "queries")));
    let row = |class| row_symbol(class, queries.is_some());
    let decide = |points: Points| {
        let place = |label: &L| labels.partition_point(|other| other < label);
        Ok(classifier.predict(points)?.iter().map(place).collect::<Vec<usize>>())
    };
    let region =
        |class, rings| Area { rings, fill: tint(colour(Some(class)), REGION_TINT), beneath: None };

    let line = |x: &Column| {
        let places = trace::abscissas(x, &rows);
        let classes = classifier.densities().iter().zip(classifier.priors());
        let curves = classes.map(|(density, prior)| weighted_curve(density, prior, x, &places));
        let curves = curves.collect::<Result<Vec<_>>>()?;
        let mut panel = x.panel_for("prior × density", &curves);
        if view.is_whole() {
            let top = trace::curve(&places, vec![panel.y.high; places.len()]);
            let decisions = decide(places[..].into())?;
            let band = |(class, top)| region(class, vec![trace::under(top)]);
            panel
                .layers
                .insert(0, Layer::Areas(trace::stretches(&top, &decisions).map(band).collect()));
        }
        let pen = if labels.len() > COLOURS.len() { thin } else { thick };
        let stroke = |(class, curve)| Layer::Lines(vec![curve], pen(colour(Some(class))));
        panel.layers.extend(curves.into_iter().enumerate().map(stroke));
        panel.layers.push(rows.rug(x, &panel.y, row));
        panel.layers.extend(queries.iter().map(|queries| queries.beads(x, query_symbol)));
        Ok(panel)
    };
    let plane = |x: &Column, y: &Column| {
        let regions = if view.is_whole() { Plane::new(x, y)?.regions(decide)? } else { Vec::new() };
        let borders = regions.iter().flat_map(|(_, rings)| rings.clone()).collect();
        let areas = regions.into_iter().map(|(class, rings)| region(class, rings)).collect();
        let mut layers =
            vec![Layer::Areas(areas), Layer::Lines(borders, thin(GREY)), rows.dots(x, y, row)];
        layers.extend(queries.iter().map(|queries| queries.dots(x, y, query_symbol)));
        // Once colours come round again, a legend alone is hard work.
        if view.is_whole() && labels.len() > COLOURS.len() {
            let name = |(class, label): (usize, &L)| {
                Label::boxed(label, central(&rows, class, x, y), colour(Some(class)))
            };
            layers.extend(labels.iter().enumerate().map(name));
        }
        Ok(layers)
    };

    let key =
        |(class, label): (usize, &L)| Swatch::Dot(symbol(Some(class))).named(label.to_string());
    let mut legend: Vec<_> = labels.iter().enumerate().map(key).collect();
    if queries.is_some() {
        let hollow = Symbol { colour: PAPER, ..query_symbol(Some(0)) };
        legend.insert(0, Swatch::Dot(hollow).named("queries, as predicted"));
    }
    let mut caption = view.caption([&rows].into_iter().chain(&queries));
    if !view.is_whole() {
        let components = classifier.densities()[0].components();
        let name = shadow::name(components.iter().flat_map(Component::estimates));
        let words = format!(
            "Rows are projected onto each pair of columns. A curve is a class's prior times its {name}."
        );
        caption.insert(0, words);
    }
    let title = if view.is_whole() { "Decision regions" } else { "Classes" }.to_owned();
    Ok(Figure { title, layout: view.arrange(line, plane)?, legend, caption })
}

fn training_rows<L: Ord + Clone>(classifier: &Classifier<L>) -> Result<Marks> {
    let mut marks = Marks::default();
    for (class, density) in classifier.densities().iter().enumerate() {
        // An estimate with a kernel for each row has their weights, even if it has moved them.
        let rows = classifier.training_rows(class);
        let mut estimates = density.components().iter().flat_map(Component::estimates);
        let shares = estimates
            .find(|kde| kde.points().len() == rows.len())
            .map(|kde| kde.shares().collect());
        let shares: Vec<f64> = shares.unwrap_or_else(|| vec![1.0 / rows.len() as f64; rows.len()]);
        marks.add_weighted(rows, |row| (Some(class), shares[row] * rows.len() as f64))?;
    }
    Ok(marks)
}

/// For each column, the narrowest smoothing that any class has.
fn smoothings<L: Ord + Clone>(classifier: &Classifier<L>) -> Vec<Smoothing> {
    let each = classifier.densities().iter().flat_map(|density| {
        let in_data_units = move |(column, smoothing): (usize, Smoothing)| Smoothing {
            deviation: smoothing.deviation * unit(density, column),
            ..smoothing
        };
        density.components().iter().map(move |component| {
            let columns = component.estimates().iter().flat_map(Smoothing::of);
            columns.enumerate().map(in_data_units).collect()
        })
    });
    let narrower = |(a, b): (Smoothing, Smoothing)| if a.deviation <= b.deviation { a } else { b };
    let narrowest = each.reduce(|a: Vec<_>, b| a.into_iter().zip(b).map(narrower).collect());
    narrowest.unwrap_or_default()
}

/// What 1 in a class's estimates is in the data.
fn unit(density: &ClassDensity, column: usize) -> f64 {
    density.units().map_or(1.0, |units| units[column])
}

/// A class's prior times its density along one column.
fn weighted_curve(
    density: &ClassDensity,
    prior: f64,
    x: &Column,
    places: &[f64],
) -> Result<Vec<Point>> {
    let (mut heights, unit) = (vec![0.0; places.len()], unit(density, x.index));
    let scaled = Vec::from_iter(places.iter().map(|place| place / unit));
    for component in density.components() {
        let kde = match component.estimates() {
            [joint] => shadow(joint, &[x.index])?,
            by_column => by_column[x.index].clone(),
        };
        for (height, density) in heights.iter_mut().zip(kde.density(&scaled)?) {
            *height += prior * component.weight() * density / unit;
        }
    }
    Ok(trace::curve(places, heights))
}

/// A class's rows, from the nearest to their median outward.
fn central(rows: &Drawn, class: usize, x: &Column, y: &Column) -> Vec<Point> {
    let members = rows.marks.iter().filter(|mark| mark.group == Some(class));
    let mut places: Vec<Point> =
        members.map(|mark| [x.place(mark.point), y.place(mark.point)]).collect();
    let median = [0, 1].map(|axis| {
        places.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
        places.get(places.len() / 2).map_or(0.0, |place| place[axis])
    });
    let apart =
        |column: &Column, a: f64, b: f64| column.scale.fraction(a) - column.scale.fraction(b);
    let distance = |at: &Point| apart(x, at[0], median[0]).hypot(apart(y, at[1], median[1]));
    places.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
    places
}
