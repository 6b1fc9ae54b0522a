//! The format that an output's name promises.

use std::path::Path;

use anyhow::{Error, Result, anyhow, bail};

/// The extensions of formats that the results are never written in. Any that is not listed
/// promises nothing, as in `out.txt` or the names of temporary files.
const FOREIGN: &str = "7z br bz2 gz lz4 tar tgz xz zip zst \
    doc docx htm html md numbers ods pdf rtf tex xls xlsb xlsm xlsx \
    json jsonl msgpack ndjson toml xml yaml yml \
    arff arrow arrows avro db dbf dta duckdb feather fits h5 hdf hdf5 ipc joblib mat nc npy npz \
    kde onnx orc pickle pkl rda rdata rds sas7bdat sav sql sqlite sqlite3 xpt zarr \
    gpkg grib kml kmz shp vtk bmp eps gif jpeg jpg png ps svg webp";

#[derive(Clone, Copy)]
pub(super) enum ResultFormat {
    Delimited(u8),
    Parquet,
    Map(MapFormat),
}

/// A file for a geographic information system.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MapFormat {
    GeoTiff,
    GeoJson,
}

impl ResultFormat {
    pub(super) fn of(path: &Path) -> Result<Self> {
        match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
            "tsv" | "tab" => Ok(Self::Delimited(b'\t')),
            "parquet" | "parq" | "pq" => Ok(Self::Parquet),
            "tif" | "tiff" => Ok(Self::Map(MapFormat::GeoTiff)),
            "geojson" => Ok(Self::Map(MapFormat::GeoJson)),
            other if FOREIGN.split(' ').any(|known| known == other) => bail!(
                "--output cannot write the format that the name {} promises: end it in .csv, .tsv \
                 or .parquet, or for a map in .tif or .geojson (--plot draws a picture, and --save writes a model)",
                path.display()
            ),
            _ => Ok(Self::Delimited(b',')),
        }
    }
}

impl MapFormat {
    /// The error for results that this format cannot hold.
    pub(crate) fn refusal(self) -> Error {
        let (name, use_) = match self {
            Self::GeoTiff => ("GeoTIFF", "`kde density --grid`"),
            Self::GeoJson => ("GeoJSON", "`kde density --mass` and `kde cluster`"),
        };
        anyhow!(
            "--output cannot write the format that its name promises: {name} holds only the plain results \
             of {use_}. For a table, end it in .csv, .tsv or .parquet"
        )
    }
}
