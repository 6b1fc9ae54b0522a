//! The pictures of `--plot`.
//!
//! ```text
//! model, marks -> view -> pictures/ -> Figure -> draw/ -> SVG -> PNG
//! ```
//!
//! `pictures/` says what to show, in the data's units, and `draw/` turns that into pixels.

mod appearance;
mod draw;
mod figure;
mod marks;
mod palette;
mod pictures;
mod trace;
mod view;

use std::path::Path;

use anyhow::{Result, bail};

pub(crate) use appearance::Appearance;
pub(crate) use figure::Figure;
pub(crate) use marks::Marks;
pub(crate) use pictures::{Scored, bandwidth, classes, clusters, density, groups, novelty, sample};
pub(crate) use view::Shown;

/// The kind of file that a picture is written as.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Format {
    Svg,
    Png,
}

impl Format {
    pub(crate) fn of(path: &Path) -> Result<Self> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "svg" => Ok(Self::Svg),
            Some(extension) if extension == "png" => Ok(Self::Png),
            _ => bail!("--plot needs a name that ends in .svg or .png, not {}", path.display()),
        }
    }
}

impl Figure {
    /// The contents of the picture's file.
    pub(crate) fn render(&self, format: Format) -> Result<Vec<u8>> {
        let svg = draw::svg(self)?;
        match format {
            Format::Svg => Ok(svg.into_bytes()),
            Format::Png => draw::png(&svg),
        }
    }
}
