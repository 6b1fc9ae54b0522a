//! Draws what is inside a panel's axes.

use std::f64::consts::TAU;

use anyhow::Result;
use plotters::style::Color;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, rectangle};
use super::layout::Frame;
use super::path::{signed_area, simplify};
use super::text;
use crate::plot::figure::{Area, Label, Layer, Pen, Point, Symbol};
use crate::plot::palette::{INK, PAPER, thin};

/// The length of the arrowhead for a dot beyond the axes.
const ARROWHEAD: f64 = 7.0;

/// The widest label inside a panel, and the space around its text.
const LABEL_WIDTH: f64 = 90.0;
const LABEL_PADDING: Point = [2.0, 1.0];

pub(super) fn draw(canvas: &Canvas, frame: &Frame) -> Result<()> {
    let mut labels = Vec::new();
    frame.panel.layers.iter().try_for_each(|layer| match layer {
        Layer::Areas(areas) => draw_areas(canvas, frame, areas),
        Layer::Lines(lines, pen) => {
            lines.iter().try_for_each(|line| draw_line(canvas, frame, line, *pen))
        }
        Layer::Dots(dots) => {
            dots.iter().try_for_each(|&(at, symbol)| draw_dot(canvas, frame, at, symbol))
        }
        Layer::Label(label) => draw_label(canvas, frame, label, &mut labels),
    })
}

/// Plotters has no polygons with holes. Painting rings from large to small comes to the same.
fn draw_areas(canvas: &Canvas, frame: &Frame, areas: &[Area]) -> Result<()> {
    let mut rings = Vec::new();
    for area in areas {
        for ring in &area.rings {
            let ring = simplify(&clamped(frame, ring));
            let size = signed_area(&ring);
            let colour = if size > 0.0 { Some(area.fill) } else { area.beneath };
            rings.extend(colour.map(|colour| (size.abs(), ring, colour)));
        }
    }
    rings.retain(|(size, ..)| *size > 0.0);
    rings.sort_by(|a, b| b.0.total_cmp(&a.0));
    rings.iter().try_for_each(|(_, ring, colour)| canvas.fill(ring, *colour))
}

/// Leaves out the stretches that are beyond the axes.
fn draw_line(canvas: &Canvas, frame: &Frame, line: &[Point], pen: Pen) -> Result<()> {
    let stretches = line.chunk_by(|&from, &to| frame.panel.holds(from) || frame.panel.holds(to));
    let mut stretches = stretches.filter(|stretch| stretch.len() > 1);
    stretches.try_for_each(|stretch| canvas.line(&simplify(&clamped(frame, stretch)), pen))
}

fn clamped(frame: &Frame, path: &[Point]) -> Vec<Point> {
    path.iter().map(|&point| frame.clamp(frame.pixel(point), [0.0; 2])).collect()
}

fn draw_dot(canvas: &Canvas, frame: &Frame, at: Point, symbol: Symbol) -> Result<()> {
    let pixel = frame.pixel(at);
    if frame.panel.holds(at) {
        return canvas.symbol(pixel, symbol);
    }
    let side = |value: f64, low: f64, high: f64| f64::from(value > high) - f64::from(value < low);
    let (x, y) = (&frame.panel.x, &frame.panel.y);
    let heading = (-side(at[1], y.low, y.high)).atan2(side(at[0], x.low, x.high));
    let tip = frame.clamp(pixel, [1.0; 2]);
    let barb = |turn: f64| {
        let (sin, cos) = (heading + TAU * turn).sin_cos();
        [tip[0] + ARROWHEAD * cos, tip[1] + ARROWHEAD * sin]
    };
    let notch = [0, 1].map(|axis| 0.4 * tip[axis] + 0.6 * barb(0.5)[axis]);
    canvas.fill(&[tip, barb(0.42), notch, barb(0.58)], symbol.colour)
}

/// `labels` has the centre and the half size of each label so far.
fn draw_label(
    canvas: &Canvas,
    frame: &Frame,
    Label { text, places, edge }: &Label,
    labels: &mut Vec<(Point, Point)>,
) -> Result<()> {
    let text = text::fit(text, text::SMALL, LABEL_WIDTH);
    let half = [
        text::width(&text, text::SMALL) / 2.0 + LABEL_PADDING[0],
        text::SMALL / 2.0 + LABEL_PADDING[1],
    ];
    let is_free = |&centre: &Point| {
        let clears = |(other, other_half): &(Point, Point)| {
            (0..2).any(|axis| (centre[axis] - other[axis]).abs() > half[axis] + other_half[axis])
        };
        labels.iter().all(clears)
    };
    let places = places.iter().filter(|&&place| frame.panel.holds(place));
    let Some(centre) = places.map(|&place| frame.clamp(frame.pixel(place), half)).find(is_free)
    else {
        return Ok(());
    };
    labels.push((centre, half));
    let plate = rectangle([centre[0] - half[0], centre[1] - half[1]], half.map(|half| 2.0 * half));
    canvas.fill(&plate, PAPER.mix(if edge.is_some() { 1.0 } else { 0.85 }))?;
    if let Some(colour) = *edge {
        canvas.ring(&plate, thin(colour))?;
    }
    canvas.text(&text, centre, text::SMALL, INK, HPos::Center)
}
