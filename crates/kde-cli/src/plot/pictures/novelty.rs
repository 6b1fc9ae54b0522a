//! The picture of `kde novelty`.

use anyhow::Result;
use kde_core::Points;
use kde_novelty::{NoveltyDetector, Scores};

use super::{marginal, query_symbol};
use crate::plot::figure::{Area, Figure, Layer, Pen, Shape, Swatch, Symbol};
use crate::plot::marks::Marks;
use crate::plot::palette::{BLUE, GREY, INK, PAPER, VERMILION, dot, rug_tick, thick, thin, tint};
use crate::plot::trace::{self, Plane};
use crate::plot::view::{Column, Framing, Shown, Smoothing, View};

/// The groups of the marks.
const NOMINAL: Option<usize> = Some(0);
const NOVEL: Option<usize> = None;

/// A bounded sample of the rows that a detector has scored.
#[derive(Default)]
pub(crate) struct Scored {
    marks: Marks,
    log_threshold: Option<f64>,
}

impl Scored {
    /// Offers a batch of rows, whose scores begin at `start`.
    pub(crate) fn add(&mut self, points: Points, scores: &Scores, start: usize) -> Result<()> {
        self.log_threshold = Some(scores.log_threshold());
        // If there are too many novel rows to draw, the most novel are the likeliest to stay.
        self.marks.add_weighted(points, |row| match scores.flags()[start + row] {
            true => (NOVEL, scores.p_values()[start + row].max(f64::EPSILON).recip()),
            false => (NOMINAL, 1.0),
        })
    }
}

/// The scored rows with the novel ones flagged, and the boundary of what is nominal. The rows are
/// the detector's own unless they `are_queries`.
pub(crate) fn novelty(
    detector: &NoveltyDetector,
    shown: &Shown,
    scored: &Scored,
    are_queries: bool,
) -> Result<Figure> {
    let kde = detector.kde();
    let marks = shown.marks(&scored.marks);
    let training = Marks::of(kde, |_| NOMINAL)?;
    let view = View::new(shown, &Smoothing::of(kde), &training, Some(&marks), Framing::Outlines)?;
    let rows = view.pick(&training, "training rows");
    let [nominal, novel] = [NOMINAL, NOVEL].map(|group| marks.only(group));
    let (nominal, novel) =
        (view.pick(&nominal, "nominal rows"), view.pick(&novel, "novel rows").unweighted());
    let log_threshold = scored.log_threshold.unwrap_or_else(|| detector.log_threshold());
    let is_mapped = detector.mapped_density().is_some();
    let is_nominal = |points: Points| match log_threshold {
        f64::NEG_INFINITY => Ok(detector.is_novel(points)?.into_iter().map(|flag| !flag).collect()),
        _ if is_mapped => {
            Ok(detector.score(points)?.scores().iter().map(|&it| it >= log_threshold).collect())
        }
        _ => Ok(kde.log_density_reaches(points, log_threshold)?),
    };
    let fill = tint(BLUE, 0.14);
    let boundary = Pen { width: 1.3, ..thick(BLUE) };
    let [training_dot, nominal_dot] =
        [GREY, BLUE].map(|colour| Symbol { radius: 2.4, opacity: 0.8, ..dot(colour) });
    let nominal_dot = if are_queries { query_symbol(NOMINAL) } else { nominal_dot };
    let cross = Symbol { shape: Shape::Cross, radius: 3.4, ..dot(VERMILION) };

    let line = |x: &Column| {
        let curve = marginal::curve(kde, x, &rows)?;
        let mut panel = x.panel_for("density", [&curve]);
        if view.is_whole() {
            let places: Vec<f64> = curve.iter().map(|point| point[0]).collect();
            let decisions: Vec<bool> = is_nominal(places[..].into())?;
            let stretches =
                trace::stretches(&curve, &decisions).filter(|(is_nominal, _)| *is_nominal);
            let rings = stretches.map(|(_, stretch)| trace::under(stretch)).collect();
            panel.layers.insert(0, Layer::Areas(vec![Area { rings, fill, beneath: None }]));
            let level = [x.scale.low, x.scale.high].map(|end| [end, log_threshold.exp()]);
            panel
                .layers
                .extend((!is_mapped).then(|| Layer::Lines(vec![level.to_vec()], thin(INK))));
        }
        panel.layers.push(Layer::Lines(vec![curve], thick(BLUE)));
        panel
            .layers
            .extend([nominal.rug(x, &panel.y, |_| nominal_dot), novel.baseline_dots(x, |_| cross)]);
        Ok(panel)
    };
    let plane = |x: &Column, y: &Column| {
        let mut layers = Vec::new();
        let regions =
            if view.is_whole() { Plane::new(x, y)?.regions(is_nominal)? } else { Vec::new() };
        if let Some((true, rings)) = regions.into_iter().next_back() {
            layers.push(Layer::Areas(vec![Area {
                rings: rings.clone(),
                fill,
                beneath: Some(PAPER),
            }]));
            layers.push(Layer::Lines(rings, boundary));
        }
        layers.extend(are_queries.then(|| rows.dots(x, y, |_| training_dot)));
        layers.extend([nominal.dots(x, y, |_| nominal_dot), novel.dots(x, y, |_| cross)]);
        Ok(layers)
    };

    let shows_training = are_queries && kde.dimension() > 1;
    let keys = [
        Some(Swatch::Dot(cross).named("novel")),
        Some(
            Swatch::Dot(if kde.dimension() > 1 { nominal_dot } else { rug_tick(BLUE) })
                .named("nominal"),
        ),
        shows_training.then(|| Swatch::Dot(training_dot).named("training rows")),
        view.is_whole().then(|| Swatch::Patch(fill).named("nominal region")),
        (view.is_whole() && kde.dimension() == 1 && !is_mapped)
            .then(|| Swatch::Line(thin(INK)).named("threshold")),
    ];
    let mut caption =
        view.caption([&novel, &nominal].into_iter().chain(shows_training.then_some(&rows)));
    if view.has_marginals() {
        let name = marginal::name([kde]);
        caption.insert(0, format!("Rows are scored in all columns, and projected onto each pair. A curve is the {name}."));
    } else if view.is_whole() && !are_queries {
        caption.insert(
            0,
            "Each row is scored without its own kernel, so a novel one may lie inside the region."
                .to_owned(),
        );
    }
    if novel.marks.len() < scored.marks.count_of(NOVEL) {
        caption.push("The most novel are the likeliest to be drawn.".to_owned());
    }
    let noun = if are_queries { "queries" } else { "rows" };
    let title =
        format!("Novel: {} of {} {noun}", scored.marks.count_of(NOVEL), scored.marks.count());
    Ok(Figure {
        title,
        layout: view.arrange(line, plane)?,
        legend: keys.into_iter().flatten().collect(),
        caption,
    })
}
