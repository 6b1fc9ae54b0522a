//! The legend, in columns beside the panels, where it can cover nothing.

use anyhow::Result;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, rectangle};
use super::text;
use crate::plot::figure::{Key, Point, Swatch};
use crate::plot::palette::{GREY, INK, thin};

const LEADING: f64 = 18.0;
const SWATCH_WIDTH: f64 = 16.0;
const GAP: f64 = 7.0;
const MAX_TEXT_WIDTH: f64 = 170.0;
const MAX_COLUMNS: usize = 2;

pub(super) struct Legend<'a> {
    columns: Vec<Vec<(&'a Swatch, String)>>,
}

impl<'a> Legend<'a> {
    pub(super) fn new(keys: &'a [Key], height: f64) -> Self {
        let rows = ((height / LEADING) as usize).max(1);
        let line = |key: &'a Key| (&key.swatch, text::fit(&key.text, text::SMALL, MAX_TEXT_WIDTH));
        let mut lines: Vec<_> = keys.iter().take(rows * MAX_COLUMNS).map(line).collect();
        if lines.len() < keys.len() {
            lines.pop();
            lines.push((&Swatch::Heading, format!("and {} more", keys.len() - lines.len())));
        }
        let even_rows = lines.len().div_ceil(lines.len().div_ceil(rows).max(1)).max(1);
        Self { columns: lines.chunks(even_rows).map(<[_]>::to_vec).collect() }
    }

    pub(super) fn width(&self) -> f64 {
        self.columns.iter().map(|column| column_width(column)).sum()
    }

    pub(super) fn height(&self) -> f64 {
        LEADING * self.columns.first().map_or(0, Vec::len) as f64
    }

    pub(super) fn draw(&self, canvas: &Canvas, [mut left, top]: Point) -> Result<()> {
        for column in &self.columns {
            for (row, (swatch, text)) in column.iter().enumerate() {
                let middle = top + text::SMALL / 2.0 + LEADING * row as f64;
                draw_swatch(canvas, swatch, [left, middle])?;
                canvas.text(text, [left + indent(swatch), middle], text::SMALL, INK, HPos::Left)?;
            }
            left += column_width(column);
        }
        Ok(())
    }
}

fn indent(swatch: &Swatch) -> f64 {
    if matches!(swatch, Swatch::Heading) { 0.0 } else { SWATCH_WIDTH + GAP }
}

fn column_width(column: &[(&Swatch, String)]) -> f64 {
    let widths =
        column.iter().map(|(swatch, text)| indent(swatch) + text::width(text, text::SMALL));
    widths.fold(0.0, f64::max) + GAP
}

fn draw_swatch(canvas: &Canvas, swatch: &Swatch, [left, middle]: Point) -> Result<()> {
    match *swatch {
        Swatch::Heading => Ok(()),
        Swatch::Patch(colour) => {
            let patch = rectangle([left, middle - text::SMALL / 2.0], [SWATCH_WIDTH, text::SMALL]);
            canvas.fill(&patch, colour)?;
            canvas.ring(&patch, thin(GREY))
        }
        Swatch::Line(pen) => canvas.line(&[[left, middle], [left + SWATCH_WIDTH, middle]], pen),
        Swatch::Dot(symbol) => canvas.symbol([left + SWATCH_WIDTH / 2.0, middle], symbol),
    }
}
