//! The picture of `kde density --by`: each group's estimate, one over another.

use anyhow::Result;
use kde_density::Density;

use super::density::{outside_in, percent};
use super::{marginal, query_key, query_symbol, row_symbol};
use crate::model::group_names;
use crate::plot::figure::{Figure, Layer, Pen, Swatch, Symbol};
use crate::plot::marks::Marks;
use crate::plot::palette::{INK, PAPER, colour, symbol, thick};
use crate::plot::trace::{self, Plane};
use crate::plot::view::{Column, Framing, Shown, Smoothing, View};
use crate::table::Sheet;

/// The masses that each group's contours hold, unless others are asked for.
const MASSES: [f64; 2] = [0.9, 0.5];

/// The groups are the categories of the sheet's last feature.
pub(crate) fn groups(
    each: &[Density],
    sheet: &Sheet,
    mut shown: Shown,
    masses: &[f64],
    queries: Option<&Marks>,
) -> Result<Figure> {
    let (masses, numeric) = (outside_in(masses, &MASSES), each[0].textbook().numeric_columns());
    shown.has_others = numeric.len() < each[0].dimension();
    let (mut marks, kdes) =
        (Marks::default(), each.iter().map(|density| density.textbook().numbers()));
    for (group, kde) in kdes.clone().enumerate() {
        let weights = Vec::from_iter(kde.shares());
        marks
            .add_weighted(kde.points(), |row| (Some(group), weights[row] * weights.len() as f64))?;
    }
    let wider = |(a, b): (Smoothing, Smoothing)| if a.deviation < b.deviation { b } else { a };
    let widest =
        kdes.clone().map(Smoothing::of).reduce(|a, b| a.into_iter().zip(b).map(wider).collect());
    let queries = queries.map(|marks| shown.marks(marks));
    let view =
        View::new(&shown, &widest.unwrap_or_default(), &marks, queries.as_ref(), Framing::Tails)?;
    let (rows, queries) =
        (view.pick(&marks, "rows"), queries.as_ref().map(|at| view.pick(at, "queries")));
    let row = |group| row_symbol(group, true);
    let query = |_| Symbol { colour: PAPER, ..query_symbol(Some(0)) };
    // The inner contours are the thicker.
    let pen = |colour, band: usize| Pen {
        colour,
        width: 0.9 + 1.3 * (band as f64 + 0.25) / masses.len() as f64,
    };

    let line = |x: &Column| {
        let places = trace::abscissas(x, &rows);
        let curve = |density: &Density| {
            Ok(x.density_curve(&places, density.projection(&[numeric[x.index]])?.density(&places)?))
        };
        let curves = each.iter().map(curve).collect::<Result<Vec<_>>>()?;
        let mut panel = x.panel_for(&x.density_label("density"), &curves);
        let stroke = |(group, curve)| Layer::Lines(vec![curve], thick(colour(Some(group))));
        panel.layers.extend(curves.into_iter().enumerate().map(stroke));
        panel.layers.push(rows.rug(x, &panel.y, symbol));
        panel.layers.extend(queries.iter().map(|queries| queries.baseline_dots(x, query)));
        Ok(panel)
    };
    let plane = |x: &Column, y: &Column| {
        let (plane, mut layers) = (Plane::new(x, y)?, vec![rows.dots(x, y, row)]);
        for (group, density) in each.iter().enumerate() {
            let contours = plane
                .contours(&density.projection(&[numeric[x.index], numeric[y.index]])?, &masses)?;
            let stroke = |(band, rings)| Layer::Lines(rings, pen(colour(Some(group)), band));
            layers.extend(contours.into_iter().enumerate().map(stroke));
        }
        layers.extend(queries.iter().map(|queries| queries.dots(x, y, query)));
        Ok(layers)
    };

    let (column, has_planes) =
        (sheet.feature_names().pop().unwrap_or_default(), view.columns.len() > 1);
    let mut legend = Vec::from_iter(queries.is_some().then(|| query_key("queries")));
    if has_planes {
        legend.push(Swatch::Heading.named("Mass within"));
        legend.extend(
            masses
                .iter()
                .enumerate()
                .rev()
                .map(|(band, &mass)| Swatch::Line(pen(INK, band)).named(percent(mass))),
        );
    }
    let swatch = |group| {
        if has_planes { Swatch::Dot(symbol(group)) } else { Swatch::Line(thick(colour(group))) }
    };
    legend.push(Swatch::Heading.named(&column));
    legend.extend(
        group_names(sheet).iter().enumerate().map(|(group, name)| swatch(Some(group)).named(name)),
    );
    let mut caption = vec!["Each group's density integrates to 1, whatever its size.".to_owned()];
    caption.extend(
        view.has_marginals()
            .then(|| format!("Each panel is the {} in its columns.", marginal::name(kdes))),
    );
    caption.extend(view.caption([&rows].into_iter().chain(&queries)));
    Ok(Figure {
        title: format!("Density by {column}"),
        layout: view.arrange(line, plane)?,
        legend,
        caption,
    })
}
