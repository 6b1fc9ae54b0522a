//! `--geo`, and the map files.

use std::io::Cursor;

use serde_json::Value;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::Tag;

use crate::{BIRDS, Folder};

const EVENTS: &str = include_str!("../../examples/events.csv");

/// A GeoTIFF's first band: its north-west corner, a cell's sides, its keys, and its rows from the north.
struct Raster {
    corner: [f64; 2],
    steps: [f64; 2],
    keys: Vec<u16>,
    rows: Vec<Vec<f64>>,
}

impl Raster {
    fn read(file: Vec<u8>) -> Self {
        let mut decoder = Decoder::new(Cursor::new(file)).unwrap();
        let [tie, scale] = [Tag::ModelTiepointTag, Tag::ModelPixelScaleTag]
            .map(|tag| decoder.get_tag_f64_vec(tag).unwrap());
        let (keys, width) = (
            decoder.get_tag_u16_vec(Tag::GeoKeyDirectoryTag).unwrap(),
            decoder.dimensions().unwrap().0,
        );
        let DecodingResult::F64(values) = decoder.read_image().unwrap() else { panic!() };
        let rows = values.chunks(width as usize).map(Vec::from).collect();
        Self { corner: [tie[3], tie[4]], steps: [scale[0], scale[1]], keys, rows }
    }

    fn mass_on_the_earth(&self) -> f64 {
        let sine = |edge: usize| (self.corner[1] - edge as f64 * self.steps[1]).to_radians().sin();
        let area = |row: usize| {
            6371.0088f64.powi(2) * self.steps[0].to_radians() * (sine(row) - sine(row + 1))
        };
        self.rows.iter().enumerate().map(|(at, row)| area(at) * row.iter().sum::<f64>()).sum()
    }
}

fn features(folder: &Folder, arguments: &str) -> Vec<Value> {
    folder.run(&format!("{arguments} -o out.geojson"));
    serde_json::from_slice::<Value>(&folder.read("out.geojson")).unwrap()["features"]
        .as_array()
        .unwrap()
        .clone()
}

/// Each polygon's outer ring, after a check that it is closed, anticlockwise and within the date line.
fn exteriors(feature: &Value) -> Vec<Vec<[f64; 2]>> {
    let polygons: Vec<Vec<Vec<[f64; 2]>>> =
        serde_json::from_value(feature["geometry"]["coordinates"].clone()).unwrap();
    for ring in polygons.iter().map(|polygon| &polygon[0]) {
        let area: f64 = ring
            .array_windows()
            .map(|[a, b]| (a[0] - b[0]) * (a[1] + b[1] - 2.0 * ring[0][1]))
            .sum();
        assert!(area > 0.0 && ring.first() == ring.last());
        assert!(ring.iter().all(|[x, y]| x.abs() <= 180.0 && y.abs() <= 90.0));
    }
    polygons.into_iter().map(|mut polygon| polygon.swap_remove(0)).collect()
}

#[test]
fn a_raster_holds_the_mass_where_the_rows_are_however_coarse_it_is() {
    let folder = Folder::with(EVENTS).and("pole.csv", "lat,lon\n89.5,10\n89,-150\n");
    let world = "--limits lon=-180..180 --limits lat=-90..90";
    for arguments in [
        "data.csv --grid 120,90".into(),
        "data.csv --grid 100 --columns lat,depth_km".into(),
        "data.csv --grid 100 --kernel biweight".into(),
        format!("data.csv --grid 36,18 {world}"),
        format!("data.csv --grid 36,18 {world} --bandwidth 0.1"),
        "pole.csv --grid 100 --bandwidth 80".into(),
    ] {
        folder.run(&format!("density {arguments} --geo lon,lat -o out.tif"));
        let raster = Raster::read(folder.read("out.tif"));
        assert!(
            (raster.mass_on_the_earth() - 1.0).abs() < 2e-3
                && raster.keys.ends_with(&[2048, 0, 1, 4326]),
            "{arguments}"
        );
    }
    folder.run("density data.csv --geo lon,lat --grid 200,100 --limits lon=170..-170 --limits lat=-30..-10 -o out.tif");
    let raster = Raster::read(folder.read("out.tif"));
    assert_eq!((raster.corner, raster.steps), ([170.0, -10.0], [0.1, 0.2]));
    let folder = folder.and("at.csv", "lon,lat\n-177.95,-22.1\n");
    folder
        .run("density data.csv --geo lon,lat --columns lon,lat --at at.csv")
        .has("density", &[raster.rows[60][120]]);
}

#[test]
fn a_planar_raster_takes_the_system_that_is_named() {
    let folder = Folder::with(BIRDS);
    folder.run("density data.csv --grid 80 --crs EPSG:32633 -o out.tif");
    let raster = Raster::read(folder.read("out.tif"));
    let mass = raster.rows.iter().flatten().sum::<f64>() * raster.steps[0] * raster.steps[1];
    assert!((mass - 1.0).abs() < 2e-3 && raster.keys.ends_with(&[3072, 0, 1, 32633]));
}

#[test]
fn a_raster_holds_the_mass_of_a_tight_group_inside_a_wide_one() {
    let row = |at: u32| {
        let (turn, spread) =
            (2.4 * f64::from(at), if at.is_multiple_of(2) { 10.0 } else { 3000.0 });
        let radius = spread * (-2.0 * (f64::from(at + 1) / 1001.0).ln()).sqrt();
        format!("{},{}\n", 5e5 + radius * turn.cos(), 4e6 + radius * turn.sin())
    };
    let folder = Folder::with(format!("x,y\n{}", String::from_iter((0..1000).map(row))));
    folder.run("density data.csv --grid 60 --crs EPSG:32633 -o out.tif");
    let raster = Raster::read(folder.read("out.tif"));
    let mass = raster.rows.iter().flatten().sum::<f64>() * raster.steps[0] * raster.steps[1];
    assert!((mass - 1.0).abs() < 2e-3, "{mass}");
}

#[test]
fn a_kernel_keeps_its_spread_on_a_fine_map_of_more_than_the_whole_circle() {
    let folder = Folder::with("lon,lat\n60,60\n");
    folder.run(
        "density data.csv --geo lon,lat --kernel epanechnikov --bandwidth 30 --grid 1000 \
         --limits lon=-180..181 --limits lat=-90..90 -o out.tif",
    );
    let raster = Raster::read(folder.read("out.tif"));
    let peak = raster.rows.iter().flatten().copied().fold(0.0, f64::max);
    assert!((raster.mass_on_the_earth() - 1.0).abs() < 2e-3 && (peak / 6.4e-4 - 1.0).abs() < 0.02);
}

#[test]
fn a_region_has_a_discs_area_at_a_pole_and_is_cut_at_the_date_line() {
    for (place, pieces) in [("20,30", 1), ("180,-17", 2), ("0,90", 1), ("359.99,0", 1)] {
        let folder = Folder::with(format!("x,y\n{place}\n"));
        for columns in ["x,y", "y,x"] {
            let found = features(
                &folder,
                &format!(
                    "density data.csv --geo x,y --columns {columns} --bandwidth 50 --mass 0.5,0.95"
                ),
            );
            for (feature, mass) in found.iter().zip([0.5, 0.95f64]) {
                let disc = -std::f64::consts::TAU * 2500.0 * (1.0 - mass).ln();
                assert!(
                    (feature["properties"]["area_km2"].as_f64().unwrap() / disc - 1.0).abs() < 3e-3,
                    "{place}"
                );
                assert_eq!(
                    (exteriors(feature).len(), &feature["properties"]["mass"]),
                    (pieces, &mass.into())
                );
            }
        }
    }
}

#[test]
fn every_task_sees_across_the_date_line() {
    let folder = Folder::with(EVENTS)
        .and("at.csv", "lat,lon\n-24,179.99\n-24,-179.99\n-24,180.01\n-16,171\n24,0\n");
    let place = "data.csv --geo lon,lat --exclude depth_km --at at.csv";
    assert_eq!(
        folder.run(&format!("cluster {place}")).column("cluster"),
        ["0", "0", "0", "1", "-1"]
    );
    assert_eq!(
        folder.run(&format!("novelty {place}")).column("novel"),
        ["false", "false", "false", "false", "true"]
    );
    let classes = folder.run(&format!("classify {place} --label kind --save out.kde"));
    assert_eq!(classes.column("predicted")[..4], ["deep", "deep", "deep", "shallow"]);
    assert_eq!(folder.run("classify out.kde --at at.csv").stdout, classes.stdout);
    let densities = folder.run(&format!("density {place}")).numbers("density");
    assert!(
        (densities[2] / densities[1] - 1.0).abs() < 1e-6
            && (densities[0] / densities[1] - 1.0).abs() < 0.1
    );

    let outlines = features(&folder, "cluster data.csv --geo lon,lat --save out.kde");
    assert_eq!(Vec::from_iter(outlines.iter().map(|it| exteriors(it).len())), [2, 1]);
    assert_eq!(features(&folder, "cluster out.kde"), outlines);
}

#[test]
fn every_picture_of_a_place_is_a_map_in_degrees() {
    let folder = Folder::with(EVENTS);
    for task in [
        "density",
        "density --by kind",
        "bandwidth",
        "sample -n 9",
        "cluster",
        "novelty",
        "classify --label kind",
    ] {
        for columns in ["lat,lon", "depth_km"] {
            folder
                .run(&format!("{task} data.csv --geo lon,lat --columns {columns} --plot out.svg"));
            let picture = String::from_utf8(folder.read("out.svg")).unwrap();
            assert!(
                ["170°E", "180°", "20°S"].iter().all(|tick| picture.contains(tick)),
                "{task} {columns}"
            );
        }
    }
}

#[test]
fn what_a_map_cannot_hold_is_refused() {
    let folder = Folder::with(EVENTS);
    for (arguments, cause) in [
        ("density data.csv --geo lat,lon", "line 2, column"),
        ("density data.csv --geo lat,lon", "are the columns swapped?"),
        ("density data.csv --geo lon", "two different columns"),
        ("density data.csv --geo lon,kind", "decimal degrees"),
        ("density data.csv --geo lon,lat --bandwidth 5,6,7", "one bandwidth"),
        ("density data.csv --geo lon,lat --grid 9 --limits lat=0..95 -o x.tif", "beyond 90"),
        ("density data.csv --geo lon,lat -o x.tif", "--grid"),
        ("density data.csv --geo lon,lat -o x.geojson", "--mass"),
        ("novelty data.csv --geo lon,lat -o x.geojson", "--mass"),
        ("density data.csv --columns lon,lat --mass 0.5 -o x.geojson", "pass --geo"),
        ("density data.csv --grid 9 -o x.tif", "two columns"),
        ("density data.csv --grid 9 --crs EPSG:32633", "GeoTIFF"),
        ("density data.csv --grid 9 --crs EPSG:4326 -o x.tif", "--geo"),
    ] {
        folder.refuses(arguments, cause);
    }
}
