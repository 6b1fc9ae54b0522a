//! The picture of `kde cluster`.

use anyhow::Result;
use kde_cluster::{Clustering, Contour, Error, Outline, Region};

use super::{REGION_TINT, marginal, query_key, query_symbol, row_symbol, tree};
use crate::plot::figure::{Area, Figure, Label, Layer, Layout, Pen, Point, Swatch};
use crate::plot::marks::Marks;
use crate::plot::palette::{INK, PAPER, colour, symbol, thick, tint};
use crate::plot::trace;
use crate::plot::view::{Column, Framing, Shown, Smoothing, View};

/// The rows by their cluster, with the clusters' outlines and the tree that they were cut from.
pub(crate) fn clusters(
    clustering: &Clustering,
    shown: &Shown,
    queries: Option<&Marks>,
) -> Result<Figure> {
    // The estimate's first columns are the numeric ones.
    let kde = &marginal::marginal(clustering.kde(), &Vec::from_iter(0..shown.names.len()))?;
    let queries = queries.map(|marks| shown.marks(marks));
    let queries = queries.as_ref();
    let marks = Marks::of(kde, |row| clustering.labels()[row])?;
    let view = View::new(shown, &Smoothing::of(kde), &marks, queries, Framing::Outlines)?;
    let (rows, queries) = (view.pick(&marks, "rows"), queries.map(|at| view.pick(at, "queries")));
    let row = |cluster| row_symbol(cluster, queries.is_some());
    let clusters = clustering.clusters()?;
    let regions = if view.is_map && view.is_whole() { clustering.regions()? } else { Vec::new() };
    let contours = match if view.is_map { Ok(Vec::new()) } else { clustering.contours() } {
        Err(_) if clustering.coding().is_some() => Vec::new(),
        Err(Error::NoContours { .. } | Error::NoGrid | Error::RegionTooLarge) => Vec::new(),
        contours => contours?,
    };
    let area = |cluster, rings| Area {
        rings,
        fill: tint(colour(cluster), REGION_TINT),
        beneath: Some(PAPER),
    };

    let line = |x: &Column| {
        let curve = marginal::curve(kde, x, &rows)?;
        let mut panel = x.panel_for("density", [&curve]);
        if view.is_whole() {
            let places: Vec<f64> = curve.iter().map(|point| point[0]).collect();
            let labels = clustering.predict(&places[..])?;
            let stretches = trace::stretches(&curve, &labels).filter(|(label, _)| label.is_some());
            let areas = stretches.map(|(label, stretch)| area(label, vec![trace::under(stretch)]));
            panel.layers.insert(0, Layer::Areas(areas.collect()));
        }
        panel.layers.extend([
            Layer::Lines(vec![curve], Pen { width: 1.3, ..thick(INK) }),
            rows.rug(x, &panel.y, row),
        ]);
        panel.layers.extend(contours.iter().map(outline));
        panel.layers.extend(queries.iter().map(|queries| queries.baseline_dots(x, query_symbol)));
        for (number, cluster) in clusters.iter().enumerate().filter(|_| view.is_whole()) {
            panel.layers.push(tree::number_over(
                number,
                [x.place(&cluster.mode), cluster.density],
                &panel.y,
            ));
        }
        Ok(panel)
    };
    let plane = |x: &Column, y: &Column| {
        let areas = contours.iter().map(|contour| area(Some(contour.cluster), paths(contour)));
        let mut layers = vec![Layer::Areas(areas.collect())];
        layers.extend(contours.iter().map(outline));
        for (cluster, region) in regions.iter().enumerate() {
            let (rings, lines) = on_map(region, x);
            layers.extend([
                Layer::Areas(vec![area(Some(cluster), rings)]),
                Layer::Lines(lines, outline_pen(cluster)),
            ]);
        }
        layers.push(rows.dots(x, y, row));
        layers.extend(queries.iter().map(|queries| queries.dots(x, y, query_symbol)));
        for (number, cluster) in clusters.iter().enumerate().filter(|_| view.is_whole()) {
            let mode = [x.place(&cluster.mode), y.place(&cluster.mode)];
            layers.push(Label::boxed(number, vec![mode], colour(Some(number))));
        }
        Ok(layers)
    };

    let mut layout = view.arrange(line, plane)?;
    let (mut tree, tree_width) = tree::panel(clustering, &clusters);
    match &mut layout {
        Layout::Row { panels, .. } => {
            if kde.dimension() == 1 && view.is_whole() {
                tree.y = panels[0].0.y.clone();
            }
            panels.push((tree, tree_width));
        }
        Layout::Triangle { corner, .. } => *corner = Some(tree),
    }

    let mut legend = Vec::from_iter(queries.is_some().then(|| query_key("queries")));
    legend.push(Swatch::Heading.named("Share of rows"));
    if marks.count_of(None) > 0 {
        let noise = 1.0 - clusters.iter().map(|cluster| cluster.share).sum::<f64>();
        legend.push(Swatch::Dot(symbol(None)).named(format!("noise: {}", percent(noise))));
    }
    for (number, cluster) in clusters.iter().enumerate() {
        legend.push(
            Swatch::Dot(symbol(Some(number)))
                .named(format!("{number}: {}", percent(cluster.share))),
        );
    }
    let mut caption = vec!["In the tree, each peak is a bar from its top down to the saddle where it joins a higher one.".to_owned()];
    if view.has_marginals() {
        let name = marginal::name([kde]);
        caption.insert(
            0,
            format!("Rows are projected onto each pair of columns. A curve is the {name}."),
        );
    }
    caption.extend(view.caption([&rows].into_iter().chain(&queries)));
    let title = match clusters.len() {
        1 => "1 cluster".to_owned(),
        count => format!("{count} clusters"),
    };
    Ok(Figure { title, layout, legend, caption })
}

/// A contour's rings; or, of one column, a line across the peak at the contour's level.
fn paths(contour: &Contour) -> Vec<Vec<[f64; 2]>> {
    match &contour.outline {
        &Outline::Interval { start, end } => {
            vec![vec![[start, contour.level], [end, contour.level]]]
        }
        Outline::Polygon { exterior, holes } => {
            [exterior].into_iter().chain(holes).cloned().collect()
        }
    }
}

fn outline(contour: &Contour) -> Layer {
    Layer::Lines(paths(contour), outline_pen(contour.cluster))
}

fn outline_pen(cluster: usize) -> Pen {
    Pen { colour: colour(Some(cluster)), width: 1.3 }
}

/// A region's rings, wherever the map's longitudes show them, and its border without the cuts at the date line.
fn on_map(region: &Region, x: &Column) -> (Vec<Vec<Point>>, Vec<Vec<Point>>) {
    let [first, last] = [x.scale.low, x.scale.high].map(|end| (end / 360.0).round() as i32);
    let (mut rings, mut lines) = (Vec::new(), Vec::new());
    for (turns, ring) in (first..=last)
        .flat_map(|turns| region.polygons.iter().flatten().map(move |ring| (turns, ring)))
    {
        let shifted = |path: &[Point]| {
            Vec::from_iter(path.iter().map(|&[x, y]| [x + 360.0 * f64::from(turns), y]))
        };
        rings.push(shifted(ring));
        lines.extend(
            ring.chunk_by(|from, to| from[0].abs().min(to[0].abs()) < 180.0 - 1e-9).map(shifted),
        );
    }
    (rings, lines)
}

fn percent(fraction: f64) -> String {
    if fraction < 0.0005 { "under 0.1%".to_owned() } else { format!("{:.1}%", 100.0 * fraction) }
}
