//! Where each panel goes, and its axes.

use anyhow::Result;
use plotters::prelude::ChartBuilder;

use super::canvas::{Canvas, fine, font, rectangle, stroke, vertex};
use super::text;
use super::ticks::Ticks;
use crate::plot::figure::{Graduation, Layout, Panel, Point, Scale};
use crate::plot::palette::{INK, thin};

/// The side of a triangle of panels, and the space between its panels.
const TRIANGLE_SIDE: f64 = 700.0;
const TRIANGLE_GAP: f64 = 12.0;

/// How far a number may stick out past its panel's side, and stay clear of the next panel's.
const OVERHANG: f64 = TRIANGLE_GAP / 2.0 - 2.0;

/// The space between one panel of a row and the next one's label.
const ROW_GAP: f64 = 24.0;

/// The length of a tick mark. Plotters puts the numbers twice as far from the axis.
const TICK: f64 = 4.0;

/// Room for an axis's label, with the space between it and the numbers.
const LABEL_HEIGHT: f64 = text::MEDIUM + 9.0;

/// A panel in its place.
pub(super) struct Frame<'a> {
    pub(super) panel: &'a Panel,
    /// The top left of the rectangle inside the axes, and its size.
    pub(super) corner: Point,
    pub(super) size: Point,
    ticks: [Ticks; 2],
    /// The room for the numbers and the label of x and of y. Only tick marks fit in `TICK`.
    margins: [f64; 2],
}

/// The first frame is at the top left, and no label goes left of `left`.
pub(super) fn frames(layout: &Layout, [left, top]: Point) -> Vec<Frame<'_>> {
    match layout {
        Layout::Row { panels, height } => {
            let mut frames: Vec<Frame> = Vec::new();
            for (panel, width) in panels {
                let start = frames.last().map_or(left, |before| before.right() + ROW_GAP);
                let frame = Frame::new(panel, [*width, *height], ROW_GAP);
                frames.push(Frame { corner: [start + frame.margins[1], top], ..frame });
            }
            frames
        }
        Layout::Triangle { rows, corner } => triangle(rows, corner.as_ref(), [left, top]),
    }
}

fn triangle<'a>(
    rows: &'a [Vec<Panel>],
    corner: Option<&'a Panel>,
    [left, top]: Point,
) -> Vec<Frame<'a>> {
    let pitch = (TRIANGLE_SIDE + TRIANGLE_GAP) / rows.len() as f64;
    let size = [pitch - TRIANGLE_GAP; 2];
    let margin = |row: &'a Vec<Panel>| Frame::new(&row[0], size, OVERHANG).margins[1];
    let margin = rows[1..].iter().map(margin).fold(0.0, f64::max);
    let place = |row, column| [left + margin + pitch * column as f64, top + pitch * row as f64];
    let mut frames = Vec::new();
    for (row, panels) in rows.iter().enumerate() {
        for (column, panel) in panels.iter().enumerate() {
            let frame = Frame::new(panel, size, OVERHANG);
            let below = if row + 1 == rows.len() { frame.margins[0] } else { TICK };
            // The y axis of a panel on the diagonal is a density, which its row does not share.
            let beside = match column {
                _ if column == row => 0.0,
                0 => margin,
                _ => TICK,
            };
            frames.push(Frame { corner: place(row, column), margins: [below, beside], ..frame });
        }
    }
    frames.extend(corner.map(|panel| {
        let cells = rows.len() / 2;
        let side = pitch * cells as f64 - TRIANGLE_GAP;
        let height = side - 2.0 * LABEL_HEIGHT;
        // With an even number of rows, the diagonal touches this corner and leaves y no room.
        let is_cramped = rows.len().is_multiple_of(2);
        let inset =
            if is_cramped { Frame::new(panel, [side, height], OVERHANG).margins[1] } else { 0.0 };
        let [left, top] = place(0, rows.len() - cells);
        Frame { corner: [left + inset, top], ..Frame::new(panel, [side - inset, height], OVERHANG) }
    }));
    frames
}

impl<'a> Frame<'a> {
    fn new(panel: &'a Panel, size: Point, overhang: f64) -> Self {
        let x = Ticks::new(&panel.x, size[0], overhang, |number| text::width(number, text::SMALL));
        let y = Ticks::new(&panel.y, size[1], text::SMALL, |_| text::SMALL);
        let numbers =
            [if panel.x.graduation == Graduation::None { 0.0 } else { text::SMALL }, y.widest()];
        let margins = numbers.map(|extent| 2.0 * TICK + extent + LABEL_HEIGHT);
        Self { panel, corner: [0.0; 2], size, ticks: [x, y], margins }
    }

    pub(super) fn right(&self) -> f64 {
        self.corner[0] + self.size[0]
    }

    pub(super) fn bottom_of_labels(&self) -> f64 {
        self.corner[1] + self.size[1] + self.margins[0]
    }

    /// The pixel at a point of the data, which may be far outside the frame.
    pub(super) fn pixel(&self, [x, y]: Point) -> Point {
        let fractions = [self.panel.x.fraction(x), 1.0 - self.panel.y.fraction(y)];
        [0, 1].map(|axis| self.corner[axis] + fractions[axis] * self.size[axis])
    }

    /// The nearest pixel that is at least `inset` inside the frame.
    pub(super) fn clamp(&self, pixel: Point, inset: Point) -> Point {
        [0, 1].map(|axis| {
            let (start, end) = (self.corner[axis], self.corner[axis] + self.size[axis]);
            pixel[axis].max(start + inset[axis]).min(end - inset[axis])
        })
    }

    pub(super) fn draw_axes(&self, canvas: &Canvas) -> Result<()> {
        let ([left, top], [width, height], [below, beside]) =
            (self.corner, self.size, self.margins);
        let size = vertex([width + beside, height + below]);
        let area = canvas.0.clone().shrink(vertex([left - beside, top]), size);
        let mut chart = ChartBuilder::on(&area)
            .x_label_area_size(fine(below))
            .y_label_area_size(fine(beside))
            .build_cartesian_2d(self.ticks[0].clone(), self.ticks[1].clone())?;
        let has_text = self.margins.map(|margin| margin > TICK);
        let number = |axis: usize, fraction: f64| {
            if has_text[axis] { self.ticks[axis].number_at(fraction) } else { String::new() }
        };
        let label = |axis: usize, scale: &Scale| {
            let suffix = &self.ticks[axis].suffix;
            let room = self.size[axis] - text::width(suffix, text::MEDIUM);
            let label = text::fit(&scale.label, text::MEDIUM, room) + suffix;
            if has_text[axis] { label } else { String::new() }
        };
        chart
            .configure_mesh()
            .disable_mesh()
            .axis_style(stroke(thin(INK)))
            .set_all_tick_mark_size(fine(TICK))
            .label_style(font(text::SMALL))
            .axis_desc_style(font(text::MEDIUM))
            .x_label_formatter(&|&fraction| number(0, fraction))
            .y_label_formatter(&|&fraction| number(1, fraction))
            .x_desc(label(0, &self.panel.x))
            .y_desc(label(1, &self.panel.y))
            .draw()?;
        canvas.ring(&rectangle(self.corner, self.size), thin(INK))
    }
}
