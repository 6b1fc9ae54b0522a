//! The picture of `kde classify`.

use anyhow::Result;
use kde_classify::{ClassDensity, Classifier, Component};
use kde_core::columns::Johnson;
use kde_core::{Points, Support};

use super::marginal;
use super::{REGION_TINT, query_key, query_symbol, row_symbol};
use crate::plot::figure::{Area, Figure, Label, Layer, Point, Swatch};
use crate::plot::marks::Marks;
use crate::plot::palette::{COLOURS, GREY, colour, symbol, thick, thin, tint};
use crate::plot::trace::{self, Plane};
use crate::plot::view::{Column, Drawn, Framing, Shown, Smoothing, View};
use crate::table::Label as Class;

/// The training rows by their class, on the regions where each class is predicted. A query's group
/// is the index of its prediction among the classes.
pub(crate) fn classes(
    classifier: &Classifier<Class>,
    shown: &Shown,
    queries: Option<&Marks>,
) -> Result<Figure> {
    let labels = classifier.classes();
    let (pattern, titles) = abridged(&labels.iter().map(Class::name).collect::<Vec<_>>());
    let (marks, queries) =
        (shown.marks(&training_rows(classifier)?), queries.map(|at| shown.marks(at)));
    let queries = queries.as_ref();
    let view = View::new(shown, &smoothings(classifier), &marks, queries, Framing::Rows)?;
    let (rows, queries) = (view.pick(&marks, "rows"), queries.map(|at| view.pick(at, "queries")));
    let row = |class| row_symbol(class, queries.is_some());
    let decide = |points: Points| {
        let place = |label: &Class| labels.partition_point(|other| other < label);
        Ok(classifier.predict(points)?.iter().map(place).collect::<Vec<usize>>())
    };
    let region =
        |class, rings| Area { rings, fill: tint(colour(Some(class)), REGION_TINT), beneath: None };

    let line = |x: &Column| {
        let places = trace::abscissas(x, &rows);
        let classes = classifier.densities().iter().zip(classifier.priors());
        let curves = classes.map(|(density, prior)| weighted_curve(density, prior, x, &places));
        let curves = curves.collect::<Result<Vec<_>>>()?;
        let mut panel = x.panel_for(&x.density_label("prior × density"), &curves);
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
        panel.layers.extend(queries.iter().map(|queries| queries.baseline_dots(x, query_symbol)));
        Ok(panel)
    };
    let plane = |x: &Column, y: &Column| {
        let regions = if view.is_whole() { Plane::new(x, y)?.regions(decide)? } else { Vec::new() };
        let borders = regions.iter().flat_map(|(_, rings)| rings.clone()).collect();
        let areas = regions.into_iter().map(|(class, rings)| region(class, rings)).collect();
        let mut layers =
            vec![Layer::Areas(areas), Layer::Lines(borders, thin(GREY)), rows.dots(x, y, row)];
        layers.extend(queries.iter().map(|queries| queries.dots(x, y, query_symbol)));
        // With more classes than colours, a legend is ambiguous, so the regions get labels too.
        if view.is_whole() && labels.len() > COLOURS.len() {
            let name = |(class, title)| {
                Label::boxed(title, central(&rows, class, x, y), colour(Some(class)))
            };
            layers.extend(titles.iter().enumerate().map(name));
        }
        Ok(layers)
    };

    let keys = titles
        .iter()
        .enumerate()
        .map(|(class, title)| Swatch::Dot(symbol(Some(class))).named(title));
    let mut legend = Vec::from_iter(queries.is_some().then(|| query_key("queries, as predicted")));
    legend.extend(pattern.map(|words| Swatch::Heading.named(words)).into_iter().chain(keys));
    let mut caption = view.caption([&rows].into_iter().chain(&queries));
    if view.has_marginals() {
        let components = classifier.densities().iter().flat_map(|density| density.components());
        let name = marginal::name(components.flat_map(Component::estimates));
        let words = format!(
            "Rows are projected onto each pair of columns. A curve is a class's prior times its {name}."
        );
        caption.insert(0, words);
    }
    let title = if view.is_whole() { "Decision regions" } else { "Classes" }.to_owned();
    Ok(Figure { title, layout: view.arrange(line, plane)?, legend, caption })
}

/// Shortens long names by the words that they all start and end with. Returns a heading that shows
/// those words, and what is left of each name. Merely cut to fit, the names could look the same.
fn abridged(names: &[&str]) -> (Option<String>, Vec<String>) {
    /// The characters that a legend has room for.
    const LONG: usize = 26;

    let words: Vec<Vec<&str>> =
        names.iter().map(|name| name.split_inclusive([' ', '_', '-', '/']).collect()).collect();
    let is_long = names.len() > 1 && names.iter().any(|name| name.chars().count() > LONG);
    // Each name keeps at least one word.
    let spare = words
        .iter()
        .filter(|_| is_long)
        .map(|name| name.len().saturating_sub(1))
        .min()
        .unwrap_or(0);
    let first = &words[0];
    let start = (0..spare).take_while(|&at| words.iter().all(|name| name[at] == first[at])).count();
    let agree_from_end = |back: &usize| {
        words.iter().all(|name| name[name.len() - back] == first[first.len() - back])
    };
    let end = (1..=spare - start).take_while(agree_from_end).count();
    let pattern = format!("{}… {}", first[..start].concat(), first[first.len() - end..].concat());
    let middles = words.iter().map(|name| name[start..name.len() - end].concat().trim().to_owned());
    ((start + end > 0).then_some(pattern), middles.collect())
}

fn training_rows(classifier: &Classifier<Class>) -> Result<Marks> {
    let mut marks = Marks::default();
    for (class, density) in classifier.densities().iter().enumerate() {
        // The rows' weights come from any estimate that has one kernel for each row.
        let rows = classifier.training_rows(class);
        let mut estimates = density.components().iter().flat_map(Component::estimates);
        let weights = estimates
            .find(|kde| kde.points().len() == rows.len())
            .map(|kde| kde.shares().collect());
        let weights: Vec<f64> =
            weights.unwrap_or_else(|| vec![1.0 / rows.len() as f64; rows.len()]);
        marks.add_weighted(rows, |row| (Some(class), weights[row] * rows.len() as f64))?;
    }
    Ok(marks)
}

/// For each column, the narrowest smoothing that any class has.
fn smoothings(classifier: &Classifier<Class>) -> Vec<Smoothing> {
    let each = classifier.densities().iter().flat_map(|density| {
        density.components().iter().map(move |component| {
            let columns =
                component.estimates().iter().flat_map(Smoothing::of).zip(component.maps());
            let units = density.units().unwrap_or(&[1.0]).iter().cycle();
            columns
                .zip(units)
                .map(|((smoothing, map), unit)| unmapped(smoothing, map, *unit))
                .collect()
        })
    });
    let narrower = |(a, b): (Smoothing, Smoothing)| if a.deviation <= b.deviation { a } else { b };
    let narrowest = each.reduce(|a: Vec<_>, b| a.into_iter().zip(b).map(narrower).collect());
    narrowest.unwrap_or_default()
}

/// An estimate's smoothing in the data's units. For a transformed column, it is that at the
/// transformation's centre.
fn unmapped(
    Smoothing { deviation, support }: Smoothing,
    map: Option<Johnson>,
    unit: f64,
) -> Smoothing {
    let end = |end: f64| map.filter(|_| end.is_finite()).map_or(end, |map| map.invert(end));
    let support = match support {
        Support::Bounded { low, high } => Support::Bounded { low: end(low), high: end(high) },
        other => other,
    };
    Smoothing {
        deviation: deviation
            * map.map_or(1.0, |map| (-map.log_jacobian(map.invert(0.0))).exp())
            * unit,
        support,
    }
}

/// A class's prior times its density along one numeric column.
fn weighted_curve(
    density: &ClassDensity,
    prior: f64,
    x: &Column,
    places: &[f64],
) -> Result<Vec<Point>> {
    let heights = density.log_marginal(x.index, places)?.into_iter().map(|log| prior * log.exp());
    Ok(x.density_curve(places, heights))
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
