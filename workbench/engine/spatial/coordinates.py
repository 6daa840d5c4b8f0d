"""Latitudes and longitudes: finding their columns, and checking them."""

import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import PlaceError, suggest
from workbench.engine.tables import types
from workbench.engine.tables.instants import name_rows
from workbench.engine.tables.storage import normalise_column
from workbench.engine.tables.tuples import is_tuples

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_PAIR = re.compile(r"\s*([-+]?\d+\.?\d*)\s*,\s*([-+]?\d+\.?\d*)\s*")
_POINT_TEXT = re.compile(r"\s*(POINT\b[ ZM]*\(|\{)", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")


class Axis(NamedTuple):
    option: str
    noun: str
    limit: int
    usual_names: tuple[str, ...]

    @property
    def rule(self) -> str:
        return f"a {self.noun} is from -{self.limit} to {self.limit}"


LATITUDE = Axis("lat", "latitude", 90, ("lat", "latitude", "breitengrad"))
LONGITUDE = Axis("lon", "longitude", 180, ("lon", "lng", "long", "longitude", "längengrad"))


def find_column(names: Sequence[str], given: str | None, axis: Axis) -> str:
    """The column that was named, or the only one with a usual name.

    >>> find_column(["id", "pickupLat", "pickupLon"], None, LATITUDE)
    'pickupLat'
    """
    if given is not None:
        if str(given) not in names:
            hint = suggest(str(given), names, "columns")
            raise PlaceError(f"There is no column `{given}`.", hint=hint)
        return str(given)
    found = [name for name in names if name.strip().lower() in axis.usual_names]
    found = found or [name for name in names if names_an_axis(name, axis)]
    if len(found) == 1:
        return found[0]
    advice = f'Name it, as in `wb.Places(table, {axis.option}="...")`.'
    if found:
        message = f"Several columns may hold the {axis.noun}: {', '.join(found)}."
        raise PlaceError(message, hint=advice)
    listed = suggest(axis.noun, names, "columns")
    raise PlaceError(f"No column is named like a {axis.noun}.", hint=f"{advice} {listed}".strip())


def find_columns(names: Sequence[str], lat: str | None, lon: str | None) -> tuple[str, str]:
    """Both columns. Where only one is named, the other is the one that is named alike.

    >>> find_columns(["from_lat", "from_lon", "to_lat", "to_lon"], "to_lat", None)
    ('to_lat', 'to_lon')
    """
    if lat is None and lon is not None:
        lat = _partner(names, str(lon), LATITUDE)
    elif lon is None and lat is not None:
        lon = _partner(names, str(lat), LONGITUDE)
    return find_column(names, lat, LATITUDE), find_column(names, lon, LONGITUDE)


def _partner(names: Sequence[str], given: str, axis: Axis) -> str | None:
    def rest(name: str) -> str:
        usual = (*LATITUDE.usual_names, *LONGITUDE.usual_names)
        return _WORD.sub(lambda word: "" if word[0].lower() in usual else word[0], name)

    found = [it for it in names if rest(it) == rest(given) and names_an_axis(it, axis)]
    return found[0] if len(found) == 1 else None


def names_an_axis(name: str, axis: Axis) -> bool:
    return name.strip().lower() in axis.usual_names or bool(_words(name) & set(axis.usual_names))


def _words(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}


def read_positions(table: pa.Table, lat: str, lon: str) -> tuple[np.ndarray, np.ndarray]:
    """Degrees. Both are NaN in a row that lacks either."""
    if lat == lon:
        raise PlaceError(f"The column `{lat}` cannot be both the latitude and the longitude.")
    lats, lons = _degrees(table[lat], lat), _degrees(table[lon], lon)
    for name, values, axis in ((lat, lats, LATITUDE), (lon, lons, LONGITUDE)):
        wrong = np.flatnonzero(np.abs(values) > axis.limit)
        if len(wrong):
            rows = name_rows(wrong, table[name])
            message = f"`{name}` is out of range in {rows}: {axis.rule}, not {values[wrong[0]]:g}."
            raise PlaceError(message, hint=_likely_cause(lats, lons, lat, lon))
    missing = np.isnan(lats) | np.isnan(lons)
    lats[missing] = lons[missing] = np.nan
    return lats, lons


def _likely_cause(lats: np.ndarray, lons: np.ndarray, lat: str, lon: str) -> str:
    if not (np.abs(lons) > 90).any() and not (np.abs(lats) > 180).any():
        return f'The columns look swapped. Try `lat="{lon}", lon="{lat}"`.'
    if not (np.abs(lats) > 90).any() and not ((lons < 0) | (lons > 360)).any():
        return "If the longitudes run from 0 to 360, subtract 360 from those above 180."
    return "Coordinates are decimal degrees. Use null where a position is not known."


def _degrees(column: pa.ChunkedArray, name: str) -> np.ndarray:
    """Always a copy, so that a later edit of the user's frame cannot outdate the index."""
    column = normalise_column(column)
    if column.type == types.STRING:
        texts = pc.utf8_trim_whitespace(column)
        texts = pc.if_else(pc.equal(texts, ""), None, texts)
        fits = pc.match_substring_regex(texts, _NUMBER).fill_null(True).to_numpy()
        if not fits.all():
            rows = name_rows(np.flatnonzero(~fits), column)
            hint = "Write decimal degrees, such as -73.98."
            raise PlaceError(f"`{name}` is not a number in {rows}.", hint=hint)
        column = texts
    elif not types.is_number(column.type) and column.type != types.NULL:
        raise PlaceError(f"The column `{name}` holds {types.kind_of(column.type)}s, not degrees.")
    return np.array(column.cast(pa.float64(), safe=False).to_numpy())


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Number) and not isinstance(value, (bool, complex))


def read_point(value: Any) -> tuple[float, float] | None:
    """The latitude and longitude of one point, or None if the value may be a table."""
    if isinstance(value, str) and (pair := _PAIR.fullmatch(value)):
        return checked_point([float(part) for part in pair.groups()])
    if isinstance(value, str) and _POINT_TEXT.match(value):
        from workbench.engine.spatial.shapes import read_shape

        value = read_shape(value, "The point")
    if not hasattr(value, "columns"):  # a GeoDataFrame has this interface too
        value = getattr(value, "__geo_interface__", value)
    if hasattr(value, "to_dict") and getattr(value, "ndim", 0) == 1:  # a row of a DataFrame
        value = value.to_dict()
    if isinstance(value, Mapping):
        if value.get("type") == "FeatureCollection":
            return None
        if value.get("type") == "Feature" and isinstance(value.get("geometry"), Mapping):
            value = value["geometry"]
        if value.get("type") == "Point" and "coordinates" in value:
            return checked_point(list(value["coordinates"])[1::-1])
        fields = {str(key): item for key, item in value.items()}
        return checked_point([fields[name] for name in find_columns(list(fields), None, None)])
    is_sequence = isinstance(value, (tuple, list, np.ndarray))
    if is_sequence and len(value) and not isinstance(value[0], Mapping) and not is_tuples(value):
        return checked_point(value)
    if is_number(value):
        raise PlaceError("A point is a pair, `(latitude, longitude)`, not one number.")
    return None


def checked_point(pair: Any) -> tuple[float, float]:
    if len(pair) != 2 or not all(map(is_number, pair)):
        raise PlaceError(f"A point is two numbers, `(latitude, longitude)`, not {pair!r:.60}.")
    lat, lon = map(float, pair)
    for value, axis in ((lat, LATITUDE), (lon, LONGITUDE)):
        if not abs(value) <= axis.limit:
            hint = "They look swapped." if abs(lon) <= 90 and abs(lat) <= 180 else ""
            raise PlaceError(f"The point is out of range: {axis.rule}, not {value:g}.", hint=hint)
    return lat, lon


def checked_metres(value: Any, option: str) -> float:
    if not is_number(value) or not value >= 0:
        raise PlaceError(f"`{option}` must be a number of metres from 0 up, not {value!r:.40}.")
    return float(value)


def checked_count(value: Any, option: str) -> int:
    if not is_number(value) or not isinstance(value, numbers.Integral) or value < 1:
        raise PlaceError(f"`{option}` must be a whole number from 1 up, not {value!r:.40}.")
    return min(int(value), np.iinfo(np.int64).max)
