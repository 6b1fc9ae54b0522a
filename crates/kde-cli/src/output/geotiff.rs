//! A raster as a GeoTIFF (OGC 19-008r4).

use std::io::Cursor;
use std::str::FromStr;

use anyhow::Result;
use tiff::encoder::{TiffEncoder, colortype::Gray64Float};
use tiff::tags::{ExtraSamples, Tag};

/// The keys of the model's type, the raster's type, and a geographic and a projected system's code.
const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const GEOGRAPHIC: u16 = 2048;
const PROJECTED: u16 = 3072;

/// The tag in which GDAL looks for the bands' names.
const GDAL_METADATA: Tag = Tag::Unknown(42112);

/// A coordinate reference system, by its EPSG code.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Crs(u16);

impl Crs {
    /// Longitude and latitude on WGS 84.
    pub(crate) const DEGREES: Self = Self(4326);
}

impl FromStr for Crs {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let code =
            text.trim().to_uppercase().strip_prefix("EPSG:").and_then(|code| code.parse().ok());
        match code.filter(|code| (1024..=32766).contains(code)).map(Self) {
            // All of these codes are geographic. They are of the common datums, up to WGS 84.
            Some(Self(4218..=4326)) => {
                Err("that is for longitudes and latitudes: pass --geo LON,LAT instead")
            }
            crs => crs.ok_or("give a projected system's code, as in EPSG:32633"),
        }
    }
}

/// Values in a rectangle of cells.
pub(crate) struct Raster {
    /// Along x and along y: the two outer edges, and the number of cells.
    pub(crate) axes: [(f64, f64, usize); 2],
    /// Each band's name and values, with y rising and varying fastest.
    pub(crate) bands: Vec<(String, Vec<f64>)>,
    pub(crate) crs: Option<Crs>,
}

impl Raster {
    pub(crate) fn geotiff(&self) -> Result<Vec<u8>> {
        let [(west, east, width), (south, north, height)] = self.axes;
        let mut file = Cursor::new(Vec::new());
        let mut encoder = TiffEncoder::new(&mut file)?;
        let mut image = encoder.new_image::<Gray64Float>(width.try_into()?, height.try_into()?)?;
        if self.bands.len() > 1 {
            image.extra_samples(&vec![ExtraSamples::Unspecified; self.bands.len() - 1])?;
        }
        let tags = image.encoder();
        let scale = [(east - west) / width as f64, (north - south) / height as f64, 0.0];
        tags.write_tag(Tag::ModelPixelScaleTag, &scale[..])?;
        tags.write_tag(Tag::ModelTiepointTag, &[0.0, 0.0, 0.0, west, north, 0.0][..])?;
        if let Some(crs) = self.crs {
            let (model, key) = if crs == Crs::DEGREES { (2, GEOGRAPHIC) } else { (1, PROJECTED) };
            // The version and the number of keys; then each key with its value. A pixel is an area.
            let keys = [
                [1, 1, 0, 3],
                [MODEL_TYPE, 0, 1, model],
                [RASTER_TYPE, 0, 1, 1],
                [key, 0, 1, crs.0],
            ];
            tags.write_tag(Tag::GeoKeyDirectoryTag, keys.as_flattened())?;
        }
        tags.write_tag(GDAL_METADATA, &*self.metadata())?;
        let mut values = Vec::with_capacity(width * height * self.bands.len());
        for cell in (0..height).rev().flat_map(|y| (0..width).map(move |x| x * height + y)) {
            values.extend(self.bands.iter().map(|band| band.1[cell]));
        }
        image.write_data(&values)?;
        Ok(file.into_inner())
    }

    /// The tag holds only ASCII, and GDAL undoes the escapes of a name twice.
    fn metadata(&self) -> String {
        let escaped = |letter: char| match letter {
            _ if letter.is_ascii_alphanumeric() => letter.into(),
            _ => format!("&amp;#{};", u32::from(letter)),
        };
        let item = |(at, (name, _)): (usize, &(String, _))| {
            let name: String = name.chars().map(escaped).collect();
            format!(r#"<Item name="DESCRIPTION" sample="{at}" role="description">{name}</Item>"#)
        };
        format!(
            "<GDALMetadata>{}</GDALMetadata>",
            self.bands.iter().enumerate().map(item).collect::<String>()
        )
    }
}
