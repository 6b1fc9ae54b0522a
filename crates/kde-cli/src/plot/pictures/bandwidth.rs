//! The picture of `kde bandwidth`: the estimate, beside those at half and at twice its bandwidth.

use anyhow::Result;
use kde_core::{Bandwidth, Kde};

use super::density::{Contours, MASSES};
use super::marginal::{self, marginal};
use crate::plot::figure::{Figure, Label, Layer, Layout, Panel, Pen, Point, Swatch};
use crate::plot::marks::Marks;
use crate::plot::palette::{BLUE, INK, ORANGE, dot, thick};
use crate::plot::trace;
use crate::plot::view::{Column, Framing, LINE_SIZE, Shown, Smoothing, View};
use crate::report::rounded;

/// Each multiple of the bandwidth, and its name.
const MULTIPLES: [(f64, &str); 3] = [(0.5, "half"), (1.0, "chosen"), (2.0, "double")];

/// The size of each panel when there are several.
const SMALL_PLANE: Point = [250.0, 250.0];
const SMALL_LINE: Point = [170.0, 200.0];

pub(crate) fn bandwidth(kde: &Kde, shown: &Shown) -> Result<Figure> {
    let marks = Marks::of(kde, |_| Some(0))?;
    let view = View::new(shown, &Smoothing::of(kde), &marks, None, Framing::Tails)?;
    let rows = view.pick(&marks, "rows");
    let mut caption = view.caption([&rows]);
    let pens = [Pen { colour: ORANGE, width: 1.1 }, Pen { width: 2.2, ..thick(INK) }, thick(BLUE)];

    let curves = |x: &Column| {
        let (kde, places) = (marginal(kde, &[x.index])?, trace::abscissas(x, &rows));
        let curve =
            |(by, _)| Ok(x.density_curve(&places, widened(&kde, by)?.density(&places[..])?));
        let curves = MULTIPLES.into_iter().map(curve).collect::<Result<Vec<_>>>()?;
        let mut panel = x.panel_for(&x.density_label("density"), &curves);
        let line = |which: usize| Layer::Lines(vec![curves[which].clone()], pens[which]);
        panel.layers.extend([0, 2, 1].map(line));
        panel.layers.push(rows.rug(x, &panel.y, |_| dot(INK)));
        Ok(panel)
    };
    let contours = |x: &Column, y: &Column, (by, name): (f64, &str)| {
        let mut layers = Contours::new(
            &widened(&marginal(kde, &[x.index, y.index])?, by)?.into(),
            &MASSES,
            x,
            y,
        )?
        .layers(x, y, &rows);
        layers.push(Label::plain(name, vec![[x.scale.at(0.12), y.scale.at(0.95)]]));
        Ok(Panel { x: x.scale.clone(), y: y.scale.clone(), layers })
    };

    let keys = pens.iter().zip(MULTIPLES).map(|(&pen, (_, name))| Swatch::Line(pen).named(name));
    let keys = [Swatch::Heading.named("Bandwidth")].into_iter().chain(keys).collect();
    let (panels, [width, height], mut legend): (Result<Vec<Panel>>, _, _) = match &view.columns[..]
    {
        [x] => (curves(x).map(|panel| vec![panel]), LINE_SIZE, keys),
        [x, y] => {
            let panels = MULTIPLES.into_iter().map(|multiple| contours(x, y, multiple));
            (panels.collect(), view.plane_size(SMALL_PLANE), Contours::legend(&MASSES))
        }
        columns => {
            caption
                .insert(0, format!("Each panel is the {} in its column.", marginal::name([kde])));
            (columns.iter().map(curves).collect(), SMALL_LINE, keys)
        }
    };
    legend.extend(["", "Chosen"].map(|text| Swatch::Heading.named(text)));
    for Column { index, scale, .. } in &view.columns {
        let width = rounded(kde.bandwidth().per_axis()[*index]);
        let unit = if view.is_map { " km" } else { "" };
        legend.push(Swatch::Heading.named(format!("{}: {width}{unit}", scale.label)));
    }
    let panels = panels?.into_iter().map(|panel| (panel, width)).collect();
    let title = "The density at half, once and twice the chosen bandwidth".to_owned();
    Ok(Figure { title, layout: Layout::Row { panels, height }, legend, caption })
}

fn widened(kde: &Kde, by: f64) -> Result<Kde> {
    let bandwidth = match kde.bandwidth().matrix() {
        Some(matrix) => Bandwidth::Matrix(matrix * by.powi(2)),
        None => {
            Bandwidth::PerAxis(kde.bandwidth().per_axis().iter().map(|width| by * width).collect())
        }
    };
    Ok(kde.to_builder().bandwidth(bandwidth).fit(kde.points())?)
}
