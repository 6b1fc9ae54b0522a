//! The pictures of `kde density` and `kde sample`.

use anyhow::Result;
use kde_core::Mixture;
use kde_density::Density;
use plotters::style::RGBColor;

use super::REGION_TINT;
use super::marginal;
use crate::plot::figure::{Area, Figure, Key, Label, Layer, Panel, Point, Swatch, Symbol};
use crate::plot::marks::Marks;
use crate::plot::palette::{BLUE, INK, ORANGE, PAPER, dot, rug_tick, thick, thin, tint};
use crate::plot::trace::{self, Plane};
use crate::plot::view::{Column, Drawn, Framing, Shown, Smoothing, View, extremes};

/// The masses that the contours hold, unless others are asked for.
pub(super) const MASSES: [f64; 5] = [0.99, 0.9, 0.75, 0.5, 0.25];

/// The estimate with its rows, and the queries if they are other rows.
pub(crate) fn density(
    density: &Density,
    shown: &Shown,
    masses: &[f64],
    queries: Option<&Marks>,
) -> Result<Figure> {
    picture("Density", density, (shown, masses), queries.map(|marks| (marks, "queries")))
}

/// The estimate with the rows that were drawn from it.
pub(crate) fn sample(density: &Density, shown: &Shown, drawn: &Marks) -> Result<Figure> {
    picture("New rows from the density", density, (shown, &[]), Some((drawn, "new rows")))
}

fn picture(
    title: &str,
    density: &Density,
    (shown, masses): (&Shown, &[f64]),
    others: Option<(&Marks, &'static str)>,
) -> Result<Figure> {
    let masses = &outside_in(masses, &MASSES);
    let others = others.map(|(marks, noun)| (shown.marks(marks), noun));
    let others = others.as_ref().map(|(marks, noun)| (marks, *noun));
    let (kde, numeric) = (density.textbook().numbers(), density.textbook().numeric_columns());
    let marks = Marks::of(kde, |_| Some(0))?;
    let view = View::new(
        shown,
        &Smoothing::of(kde),
        &marks,
        others.map(|(marks, _)| marks),
        Framing::Tails,
    )?;
    let rows = view.pick(&marks, "rows");
    let picked = others.map(|(marks, noun)| view.pick(marks, noun));
    let other = |_| Symbol { is_edged: true, ..dot(ORANGE) };

    let line = |x: &Column| {
        let places = trace::abscissas(x, &rows);
        let heights = density.projection(&[numeric[x.index]])?.density(&places)?;
        let mut panel = filled_curve(x, x.density_curve(&places, heights));
        panel.layers.push(rows.rug(x, &panel.y, |_| dot(INK)));
        panel.layers.extend(picked.iter().map(|others| others.baseline_dots(x, other)));
        Ok(panel)
    };
    let plane = |x: &Column, y: &Column| {
        let contours = Contours::new(
            &density.projection(&[numeric[x.index], numeric[y.index]])?,
            masses,
            x,
            y,
        )?;
        let mut layers = contours.layers(x, y, &rows);
        layers.extend(picked.iter().map(|others| others.dots(x, y, other)));
        layers.extend(contours.labels(x, y).filter(|_| view.is_whole()));
        Ok(layers)
    };

    let mut legend = if kde.dimension() > 1 { Contours::legend(masses) } else { Vec::new() };
    if let Some((_, noun)) = others {
        let row = if kde.dimension() > 1 { row_dot() } else { rug_tick(INK) };
        legend.extend([Swatch::Dot(row).named("rows"), Swatch::Dot(other(None)).named(noun)]);
    }
    let mut caption = view.caption([&rows].into_iter().chain(&picked));
    if view.has_marginals() {
        caption.insert(0, format!("Each panel is the {} in its columns.", marginal::name([kde])));
    }
    Ok(Figure { title: title.to_owned(), layout: view.arrange(line, plane)?, legend, caption })
}

fn filled_curve(x: &Column, curve: Vec<Point>) -> Panel {
    let mut panel = x.panel_for(&x.density_label("density"), [&curve]);
    let fill = tint(BLUE, REGION_TINT);
    let area = Area { rings: vec![trace::under(&curve)], fill, beneath: None };
    panel.layers.insert(0, Layer::Areas(vec![area]));
    panel.layers.push(Layer::Lines(vec![curve], thick(BLUE)));
    panel
}

fn row_dot() -> Symbol {
    Symbol { radius: 1.9, opacity: 0.55, ..dot(INK) }
}

/// The masses that were asked for, or else the usual ones, from the greatest down.
pub(super) fn outside_in(asked: &[f64], usual: &[f64]) -> Vec<f64> {
    let mut masses = if asked.is_empty() { usual } else { asked }.to_vec();
    masses.sort_by(|a, b| b.total_cmp(a));
    masses.dedup();
    masses
}

/// From the outside in, the rings of each contour and the mass that it holds.
pub(super) struct Contours<'a>(Vec<Vec<Vec<Point>>>, &'a [f64]);

impl<'a> Contours<'a> {
    pub(super) fn new(kde: &Mixture, masses: &'a [f64], x: &Column, y: &Column) -> Result<Self> {
        Ok(Self(Plane::new(x, y)?.contours(kde, masses)?, masses))
    }

    pub(super) fn legend(masses: &[f64]) -> Vec<Key> {
        let key = |band| Swatch::Patch(fill(band, masses.len())).named(percent(masses[band]));
        let heading = Swatch::Heading.named("Mass within");
        [heading].into_iter().chain((0..masses.len()).rev().map(key)).collect()
    }

    /// The filled contours, with the rows over them.
    pub(super) fn layers(&self, x: &Column, y: &Column, rows: &Drawn) -> Vec<Layer> {
        let fill = |band| fill(band, self.0.len());
        let area = |(band, rings): (usize, &Vec<_>)| {
            let beneath = Some(band.checked_sub(1).map_or(PAPER, fill));
            Area { rings: rings.clone(), fill: fill(band), beneath }
        };
        vec![
            Layer::Areas(self.0.iter().enumerate().map(area).collect()),
            Layer::Lines(self.0.concat(), thin(tint(BLUE, 0.8))),
            rows.dots(x, y, |_| row_dot()),
        ]
    }

    /// A label for each contour, on its longest ring, where the other contours leave most room.
    fn labels(&self, x: &Column, y: &Column) -> impl Iterator<Item = Layer> {
        /// Places tried along a ring.
        const PLACES: usize = 100;
        /// A label would hide a ring that spans less than this part of the panel.
        const LEAST_SPAN: f64 = 0.08;

        // A label is about twice as wide as it is high.
        let on_page = |[across, up]: Point| [x.scale.fraction(across), 2.0 * y.scale.fraction(up)];
        (0..self.0.len()).rev().filter_map(move |band| {
            let ring = self.0[band].iter().max_by_key(|ring| ring.len())?;
            let (left, right) = extremes(ring.iter().map(|at| x.scale.fraction(at[0])));
            let (bottom, top) = extremes(ring.iter().map(|at| y.scale.fraction(at[1])));
            if (right - left).max(top - bottom) < LEAST_SPAN {
                return None;
            }
            let others = self.0.iter().enumerate().filter(|(other, _)| *other != band);
            let others: Vec<Point> =
                others.flat_map(|(_, rings)| rings.concat()).map(on_page).collect();
            let with_room = |&place: &Point| {
                let [across, up] = on_page(place);
                let distances = others.iter().map(|at| (at[0] - across).hypot(at[1] - up));
                (distances.fold(f64::INFINITY, f64::min), place)
            };
            let mut places: Vec<_> =
                ring.iter().step_by(ring.len().div_ceil(PLACES)).map(with_room).collect();
            places.sort_by(|a, b| b.0.total_cmp(&a.0));
            Some(Label::plain(
                percent(self.1[band]),
                places.into_iter().map(|(_, place)| place).collect(),
            ))
        })
    }
}

/// The tint inside one of so many contours, counted from the outside.
fn fill(band: usize, count: usize) -> RGBColor {
    tint(BLUE, 0.88 * ((band as f64 + 1.0) / (count as f64 + 0.5)).powf(1.4))
}

pub(super) fn percent(mass: f64) -> String {
    format!("{}%", (1e8 * mass).round() / 1e6)
}
