//! Regions on the Earth as GeoJSON (RFC 7946).

use geojson::{FeatureCollection, Geometry, JsonObject, JsonValue};
use kde_cluster::Region;

/// A region, and the properties that it has besides its `density` and its `area_km2`.
pub(crate) struct Feature {
    pub(crate) region: Region,
    pub(crate) properties: Vec<(String, JsonValue)>,
}

/// A collection with one multipolygon for each feature. As in a table, a name that is taken gets a prefix.
pub(crate) fn geojson(features: Vec<Feature>) -> Vec<u8> {
    let feature = |Feature { region, properties: own }| {
        let mut properties = JsonObject::new();
        let measures = [("density", region.level), ("area_km2", region.area)];
        for (mut name, value) in
            own.into_iter().chain(measures.map(|(name, x)| (name.into(), x.into())))
        {
            while properties.contains_key(&name) {
                name.insert_str(0, "kde_");
            }
            properties.insert(name, value);
        }
        geojson::Feature {
            properties: Some(properties),
            ..Geometry::new_multi_polygon(region.polygons).into()
        }
    };
    let collection = FeatureCollection {
        bbox: None,
        features: features.into_iter().map(feature).collect(),
        foreign_members: None,
    };
    format!("{collection}\n").into_bytes()
}
