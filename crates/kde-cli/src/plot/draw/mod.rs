//! From a [`Figure`] to SVG with plotters, and from that to PNG with resvg.
//!
//! Plotters' own bitmaps have no smooth edges, and this way both formats show the same picture.

mod canvas;
mod layers;
mod layout;
mod legend;
mod path;
mod text;
mod ticks;

use anyhow::{Context, Result};
use plotters::prelude::{IntoDrawingArea, SVGBackend};
use plotters::style::text_anchor::HPos;
use resvg::{tiny_skia, usvg};

use self::canvas::{Canvas, SUBPIXELS};
use self::layout::Frame;
use self::legend::Legend;
use super::figure::Figure;
use super::palette::{INK, PAPER, tint};

/// The space around everything, and between the panels and the legend or the caption.
const MARGIN: f64 = 16.0;

/// Room for the title, and the distance between the caption's lines.
const TITLE_HEIGHT: f64 = 28.0;
const CAPTION_LEADING: f64 = 15.0;

/// A PNG's pixels for each of the SVG's. A single panel is then 300 dots an inch at 15 cm wide.
const PNG_SCALE: f32 = 2.5;

/// Attributes that plotters gives every dot, and that change nothing: a third of a file.
const DEFAULTS: [&str; 2] = [r#" stroke="none" stroke-width="1""#, r#" opacity="1""#];

pub(super) fn svg(figure: &Figure) -> Result<String> {
    let frames = layout::frames(&figure.layout, [MARGIN, MARGIN + TITLE_HEIGHT]);
    let [left, top] = frames[0].corner;
    let right = frames.iter().map(Frame::right).fold(0.0, f64::max);
    let bottom = frames.iter().map(Frame::bottom_of_labels).fold(0.0, f64::max);
    let legend = Legend::new(&figure.legend, bottom - top);
    let beside = frames.iter().filter(|frame| frame.corner[1] < top + legend.height() + MARGIN);
    let clear = beside.map(Frame::right).fold(0.0, f64::max);
    let legend_left = (clear + MARGIN).max(right - legend.width());
    let width = (legend_left + legend.width() + MARGIN).ceil();
    let room = width - left - MARGIN;
    let caption = text::wrap(&figure.caption.join(" "), text::SMALL, room);
    let height = (bottom + MARGIN + CAPTION_LEADING * caption.len() as f64).ceil();

    let mut svg = String::new();
    let size = [width, height].map(|length| (length * SUBPIXELS) as u32);
    {
        let canvas = Canvas(SVGBackend::with_string(&mut svg, size.into()).into_drawing_area());
        canvas.0.fill(&PAPER)?;
        let title = text::fit(&figure.title, text::LARGE, room);
        canvas.text(&title, [left, MARGIN + text::LARGE / 2.0], text::LARGE, INK, HPos::Left)?;
        for frame in &frames {
            layers::draw(&canvas, frame)?;
            frame.draw_axes(&canvas)?;
        }
        legend.draw(&canvas, [legend_left, top])?;
        for (number, line) in caption.iter().enumerate() {
            let at = [left, bottom + MARGIN + CAPTION_LEADING * number as f64];
            canvas.text(line, at, text::SMALL, tint(INK, 0.75), HPos::Left)?;
        }
        canvas.0.present()?;
    }
    // The view box stays in subpixels, and the size goes back to pixels.
    let drawn = format!(r#"width="{}" height="{}""#, size[0], size[1]);
    let shown = format!(r#"width="{width}" height="{height}" stroke-linejoin="round""#);
    Ok(DEFAULTS.iter().fold(svg.replacen(&drawn, &shown, 1), |svg, idle| svg.replace(idle, "")))
}

pub(super) fn png(svg: &str) -> Result<Vec<u8>> {
    let fonts = usvg::FontdbResolver::new(|| {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_font_data(dejavu::sans::regular().to_vec());
        // For the scripts that the built-in font lacks, such as Chinese.
        fonts.load_system_fonts();
        fonts
    });
    let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)?;
    let size = tree.size().to_int_size().scale_by(PNG_SCALE);
    let pixmap = size.and_then(|size| tiny_skia::Pixmap::new(size.width(), size.height()));
    let mut pixmap = pixmap.context("the picture is too large for a PNG")?;
    let scale = tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE);
    resvg::render(&tree, scale, &mut pixmap.as_mut());
    Ok(pixmap.encode_png()?)
}
