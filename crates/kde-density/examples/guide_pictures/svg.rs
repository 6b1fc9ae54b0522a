//! Just enough SVG for a row of small charts.

use std::ops::Range;

pub(crate) const GREY: &str = "#b4bcc6";
pub(crate) const BLUE: &str = "#2f6fb3";
pub(crate) const ORANGE: &str = "#d9822b";

/// A chart's size, and the room around it, in pixels.
const WIDTH: f64 = 210.0;
const HEIGHT: f64 = 140.0;
const SIDE: f64 = 14.0;
const TOP: f64 = 42.0;
const BOTTOM: f64 = 24.0;

pub(crate) struct Chart {
    xs: Range<f64>,
    ys: Range<f64>,
    labels: String,
    marks: String,
}

impl Chart {
    pub(crate) fn new(title: &str, note: &str, xs: Range<f64>, ys: Range<f64>) -> Self {
        let below = HEIGHT + 14.0;
        let labels = format!(
            "<text y='-24' font-weight='bold'>{title}</text><text y='-9'>{note}</text>\
             <text y='{below}'>{}</text><text x='{WIDTH}' y='{below}' text-anchor='end'>{}</text>\
             <path d='M0 {HEIGHT}H{WIDTH}' stroke='#24292f'/>\n",
            xs.start, xs.end
        );
        Self { xs, ys, labels, marks: String::new() }
    }

    pub(crate) fn line(mut self, colour: &str, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let points = Vec::from_iter(points.into_iter().map(|point| self.pixel(point))).join(" ");
        self.marks += &format!(
            "<polyline points='{points}' fill='none' stroke='{colour}' stroke-width='1.6'/>\n"
        );
        self
    }

    pub(crate) fn dots(mut self, colour: &str, points: &[[f64; 2]]) -> Self {
        let dots =
            String::from_iter(points.iter().map(|&point| format!("M{}h.1", self.pixel(point))));
        self.marks += &format!(
            "<path d='{dots}' stroke='{colour}' stroke-width='2.5' stroke-linecap='round'/>\n"
        );
        self
    }

    /// Points above or below the chart are drawn at its edge.
    fn pixel(&self, [x, y]: [f64; 2]) -> String {
        let along = |value: f64, range: &Range<f64>| {
            ((value - range.start) / (range.end - range.start)).clamp(0.0, 1.0)
        };
        format!("{:.1},{:.1}", WIDTH * along(x, &self.xs), HEIGHT * (1.0 - along(y, &self.ys)))
    }
}

/// The charts side by side, on white.
pub(crate) fn picture(charts: &[Chart]) -> String {
    let (pitch, height) = (WIDTH + 2.0 * SIDE, TOP + HEIGHT + BOTTOM);
    let width = pitch * charts.len() as f64;
    let group = |(at, chart): (usize, &Chart)| {
        let left = SIDE + pitch * at as f64;
        format!("<g transform='translate({left} {TOP})'>\n{}{}</g>\n", chart.marks, chart.labels)
    };
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         viewBox='0 0 {width} {height}' font-family='sans-serif' font-size='11' fill='#24292f'>\n\
         <rect width='{width}' height='{height}' fill='white'/>\n{}</svg>\n",
        String::from_iter(charts.iter().enumerate().map(group))
    )
}
