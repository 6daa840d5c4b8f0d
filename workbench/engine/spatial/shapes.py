"""Shapes and tables of regions, from GeoJSON, WKT, WKB and shapely."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from workbench.engine.errors import PlaceError, suggest
from workbench.engine.expressions.functions.geo import LONGITUDE_FIRST
from workbench.engine.spatial.coordinates import is_number
from workbench.engine.tables.sources import as_source, is_table
from workbench.engine.tables.tuples import is_tuples

SHAPE_COLUMNS = ("geometry", "geom", "the_geom", "shape", "polygon", "boundary", "wkt", "geojson")
SHAPE_FILES = (".geojson", ".json", ".wkt")
_WKT = re.compile(
    r"\s*(MULTI)?(POINT|LINESTRING|POLYGON|GEOMETRYCOLLECTION)\b[ ZM]*(\(|EMPTY)", re.I
)
_FAILURES = (shapely.errors.ShapelyError, ValueError, TypeError, LookupError, AttributeError)


class Regions(NamedTuple):
    """`columns` has a row for each shape, or no columns if nothing describes them."""

    shapes: list[shapely.Geometry]
    columns: pa.Table


def read_shape(
    value: Any, subject: str = "The shape", order: str = LONGITUDE_FIRST
) -> shapely.Geometry:
    """One shape, longitude first. A missing one is empty. `subject` starts a message."""
    try:
        with np.errstate(invalid="ignore"):
            shape = _parsed(value)
    except _FAILURES as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(". \n")
        hint = "Use GeoJSON, WKT, WKB or a shapely geometry."
        raise PlaceError(f"{subject} cannot be read: {reason:.200}.", hint=hint) from None
    corners = shapely.get_coordinates(shape)
    # Past 180 is one way to write a shape across the date line. Borders often pass 90 by a hair.
    wrong = np.flatnonzero(~(np.abs(corners) <= (360, 90 + 1e-9)).all(axis=1))
    if len(wrong):
        lon, lat = corners[wrong[0]]
        message = f"{subject} has a corner out of range: longitude {lon:g}, latitude {lat:g}."
        raise PlaceError(message, hint=f"Corners are in degrees, with {order}.")
    return shape


def _parsed(value: Any) -> shapely.Geometry:
    if isinstance(value, shapely.Geometry):
        return value
    if value is None or value is pd.NA or (isinstance(value, float) and value != value):
        return shapely.Polygon()
    if isinstance(value, bytes):
        return shapely.from_wkb(value)
    if isinstance(value, str):
        return _parsed(json.loads(value)) if _is_json(value) else shapely.from_wkt(value)
    value = getattr(value, "__geo_interface__", value)
    if not isinstance(value, Mapping):
        raise TypeError(f"it is {value!r:.40}")
    return (
        _parsed(value["geometry"]) if value["type"] == "Feature" else shapely.geometry.shape(value)
    )


def _is_json(text: str) -> bool:
    return text.lstrip().startswith("{")


def read_regions(value: Any, column: str | None) -> Regions:
    """From one shape, a list or a dict of them, a FeatureCollection, a table, or a file."""
    if isinstance(value, (str, os.PathLike)):
        value = _opened(value)
    if isinstance(value, pd.Series):
        value = dict(value.items()) if value.index.is_unique else list(value)
    if isinstance(value, Mapping) and value.get("type") == "FeatureCollection":
        value = value.get("features") or []
    elif isinstance(value, Mapping) and not isinstance(value.get("type"), str):
        shapes = [read_shape(shape, f"The shape of `{name}`") for name, shape in value.items()]
        return Regions(shapes, as_source([{"region": name} for name in value]).to_arrow())
    if isinstance(value, (list, tuple, np.ndarray)):
        if any(map(is_number, value)) and len(value) == 4:
            raise PlaceError("Four numbers are not a shape.", hint="For a box, write `box=(...)`.")
        if is_tuples(value):
            hint = "For a ring of `(lon, lat)` corners, write `shapely.Polygon(corners)`."
            raise PlaceError("A list of pairs is not a shape.", hint=hint)
        return _from_list(list(value), column)
    return _from_table(value, column) if is_table(value) else _from_list([value], column)


def _opened(value: str | os.PathLike[str]) -> Any:
    if isinstance(value, str) and (_is_json(value) or _WKT.match(value)):
        text, subject = value, "The text"
    else:
        path = Path(value).expanduser()
        if path.suffix.lower() not in SHAPE_FILES:
            return as_source(value)
        try:
            text, subject = path.read_text("utf-8-sig"), f"`{path}`"
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", "it is not UTF-8")
            raise PlaceError(f"`{path}` cannot be read: {reason}.") from None
    if not text.lstrip().startswith(("{", "[")):
        return read_shape(text, subject)
    try:
        return json.loads(text)
    except ValueError as error:
        raise PlaceError(f"{subject} is not valid JSON: {error}.") from None


def _from_list(items: list[Any], column: str | None) -> Regions:
    def is_row(item: Any) -> bool:
        is_geojson = isinstance(item, Mapping) and {"coordinates", "geometries"} & item.keys()
        return isinstance(item, Mapping) and not is_geojson and item.get("type") != "Feature"

    if items and all(map(is_row, items)):
        return _from_table(pd.DataFrame(items, dtype=object), column)
    shapes = [
        read_shape(item, f"Shape {number:,}" if len(items) > 1 else "The shape")
        for number, item in enumerate(items, 1)
    ]
    return Regions(shapes, as_source(_evened(list(map(_properties, items)))).to_arrow())


def _properties(item: Any) -> dict[str, Any]:
    if not isinstance(item, Mapping):
        return {}
    properties = item.get("properties")
    described = dict(properties) if isinstance(properties, Mapping) else {}
    return {"id": item["id"], **described} if "id" in item else described


def _evened(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """GeoJSON lets a property be 7 in one feature and "7a" in the next. It is text then."""
    textual = {name for row in rows for name, value in row.items() if isinstance(value, str)}
    for row in rows:
        for name in textual & row.keys():
            if not isinstance(row[name], str | None):
                row[name] = json.dumps(row[name], default=str)
    return rows


def _from_table(table: Any, column: str | None) -> Regions:
    if isinstance(table, pd.DataFrame):  # Arrow cannot hold shapely's objects
        table = pd.DataFrame(table).rename(columns=str)
        name = _shape_column(list(table.columns), column)
        values, others = table[name].tolist(), as_source(table.drop(columns=name)).to_arrow()
    else:
        whole = as_source(table).to_arrow()
        name = _shape_column(whole.column_names, column)
        values, others = whole[name].to_pylist(), whole.drop_columns(name)
    shapes = [read_shape(it, f"`{name}` in row {row:,}") for row, it in enumerate(values, 1)]
    return Regions(shapes, others)


def _shape_column(names: list[str], given: str | None) -> str:
    if given is not None and given not in names:
        hint = suggest(str(given), names, "columns")
        raise PlaceError(f"The regions have no column `{given}`.", hint=hint)
    found = [given] if given else [name for name in names if name.lower() in SHAPE_COLUMNS]
    if len(found) != 1:
        hint = f'Name it with `shape="..."`. {suggest("geometry", names, "columns")}'
        raise PlaceError("It is not clear which column holds the regions' shapes.", hint=hint)
    return found[0]
