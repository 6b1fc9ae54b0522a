"""Level sets as polygons, which geopandas, shapely and the like read."""

from typing import Any, NamedTuple


class Region(NamedTuple):
    """The part of a plane or a sphere inside some contours. It is a GeoJSON feature."""

    properties: dict[str, Any]
    """Its `mass` or `cluster`, the `density` along its border, and its area. That is
    `area_km2` on the Earth, and otherwise `area`."""
    polygons: list[list[list[list[float]]]]
    """Each is an anticlockwise ring and then its holes. A place's vertex is its longitude
    and latitude in degrees, and a polygon is cut in two at the date line."""

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        geometry = {"type": "MultiPolygon", "coordinates": self.polygons}
        return {"type": "Feature", "geometry": geometry, "properties": self.properties}


class Regions(list[Region]):
    """A list of regions, which is a GeoJSON feature collection."""

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        features = [region.__geo_interface__ for region in self]
        return {"type": "FeatureCollection", "features": features}


def as_regions(
    key: str, values: Any, found: list[tuple[float, float, Any]], is_on_earth: bool
) -> Regions:
    """The regions that the extension found, each with its value of one more property."""
    area_key = "area_km2" if is_on_earth else "area"
    return Regions(
        Region({key: value, "density": level, area_key: area}, polygons)
        for value, (level, area, polygons) in zip(values, found, strict=True)
    )
