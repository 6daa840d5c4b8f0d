"""What `wb.Places` is given, as a source with a column of latitudes and one of longitudes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import PlaceError
from workbench.engine.spatial.coordinates import LATITUDE, LONGITUDE, names_an_axis
from workbench.engine.spatial.result import Located, Scene
from workbench.engine.tables.names import free_names
from workbench.engine.tables.source import Source
from workbench.engine.tables.sources import as_source
from workbench.engine.tables.tuples import with_names

POINT_COLUMNS = ("geometry", "geom", "the_geom", "point", "wkt", "geojson")


def with_positions(value: Any) -> Source:
    """Pairs are `(lat, lon)`. Without such columns, a column of points becomes `lat` and `lon`."""
    is_file = isinstance(value, (str, os.PathLike)) and Path(value).suffix.lower() == ".geojson"
    if is_file or (isinstance(value, Mapping) and value.get("type") == "FeatureCollection"):
        return _from_points(value)
    source = as_source(with_names(value, ["lat", "lon"]))
    axes = (LATITUDE, LONGITUDE)
    has_degrees = any(names_an_axis(name, axis) for name in source.names for axis in axes)
    found = [name for name in source.names if name.lower() in POINT_COLUMNS]
    if has_degrees or isinstance(source, Located) or len(found) != 1:
        return source
    # Arrow cannot hold the shapely objects of a DataFrame.
    return _from_points(value if hasattr(value, "iloc") else source, found[0])


def _from_points(value: Any, column: str | None = None) -> Source:
    import shapely

    from workbench.engine.spatial.shapes import read_regions

    shapes, others = read_regions(value, column)
    points = np.array(shapes, object)
    points[shapely.is_empty(points)] = None
    for row, point in enumerate(points, 1):
        if point is not None and point.geom_type != "Point":
            message = f"The shape in row {row:,} is a {point.geom_type}, not a point."
            raise PlaceError(message, hint="Pass areas to `within` or `locate`.")
    positions = {"lat": shapely.get_y(points), "lon": shapely.get_x(points)}
    names = [*free_names(others.column_names, list(positions)), *positions]
    columns = [*others.columns, *(pa.array(it, from_pandas=True) for it in positions.values())]
    return Located(pa.table(columns, names=names), "lat", "lon", Scene("Points"))
