"""Areas with straight edges in longitude and latitude, cut at the date line."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from workbench.engine.errors import PlaceError
from workbench.engine.spatial.coordinates import is_number
from workbench.engine.spatial.locator import OUTSIDE, Locator

# An anticlockwise ring is taken as written if no step is longer, in degrees of longitude.
LONGEST_WRITTEN_STEP = 270


def box_area(box: Any) -> shapely.Geometry:
    """From GeoJSON's west, south, east, north. A west beyond the east crosses the date line."""
    hint = "A box is `(west, south, east, north)`, in degrees."
    if not np.iterable(box) or len(box := list(box)) != 4 or not all(map(is_number, box)):
        raise PlaceError(f"`box` must be four numbers, not {box!r:.60}.", hint=hint)
    west, south, east, north = map(float, box)
    if not (-90 <= south < north <= 90 and abs(west) <= 360 >= abs(east) and west != east):
        raise PlaceError(
            f"The box {(west, south, east, north)} is empty or out of range.", hint=hint
        )
    return _cut(shapely.box(west, south, east + 360 * (east < west), north))


def flat_areas(shapes: Sequence[shapely.Geometry]) -> np.ndarray:
    """Each shape as valid polygons between longitudes -180 and 180."""
    areas = np.array(shapes, dtype=object)
    west, _, east, _ = shapely.bounds(areas).T
    is_plain = (west >= -180) & (east <= 180) & (east - west <= 180) & shapely.is_valid(areas)
    polygon_types = [shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON]
    is_plain &= np.isin(shapely.get_type_id(areas), polygon_types)
    for at in np.flatnonzero(~is_plain & ~shapely.is_empty(areas)):
        polygons = list(_polygons(areas[at]))
        if not polygons:
            subject = f"Shape {at + 1:,}" if len(areas) > 1 else "The shape"
            message = f"{subject} is a {areas[at].geom_type}, which has no inside."
            raise PlaceError(message, hint="Use a polygon, or `nearby` for a circle.")
        areas[at] = shapely.union_all([_flat_polygon(polygon) for polygon in polygons])
    return areas


def _polygons(shape: shapely.Geometry) -> Iterator[shapely.Polygon]:
    if isinstance(shape, shapely.Polygon) and not shape.is_empty:
        yield shape
    for part in getattr(shape, "geoms", ()):
        yield from _polygons(part)


def _flat_polygon(polygon: shapely.Polygon) -> shapely.Geometry:
    holes = [_enclosed(hole.reverse()) for hole in polygon.interiors]
    shell = _enclosed(polygon.exterior)
    return shell.difference(shapely.union_all(holes)) if holes else shell


def _enclosed(ring: shapely.LinearRing) -> shapely.Geometry:
    corners = shapely.get_coordinates(ring)
    steps = np.diff(corners[:, 0])
    longest = np.abs(steps[np.abs(steps) != 360]).max(initial=0)
    is_past_the_line = np.abs(corners[:, 0]).max() > 180 + 1e-9
    allowed = 360 if is_past_the_line else LONGEST_WRITTEN_STEP if ring.is_ccw else 180
    if not (ring.is_simple and longest <= allowed):
        turns = np.cumsum((steps < -180).astype(int) - (steps > 180))
        corners[1:, 0] += 360 * turns
        if turns[-1]:  # the ring goes round a pole
            pole = math.copysign(90, corners[:, 1].mean())
            corners = np.vstack([corners, (corners[-1, 0], pole), (corners[0, 0], pole)])
    return _cut(shapely.make_valid(shapely.Polygon(corners)))


def _cut(shape: shapely.Geometry) -> shapely.Geometry:
    shape = shapely.MultiPolygon(list(_polygons(shape)))
    if shape.is_empty or (shape.bounds[0] >= -180 and shape.bounds[2] <= 180):
        return shape
    first, last = (math.floor((lon + 180) / 360) for lon in shape.bounds[::2])
    pieces: list[shapely.Polygon] = []
    for shift in range(360 * first, 360 * last + 1, 360):
        piece = shape.intersection(shapely.box(shift - 180, -91, shift + 180, 91))
        moved = shapely.transform(piece, lambda corners, by=shift: corners - (by, 0))
        pieces.extend(_polygons(shapely.make_valid(moved)))
    return shapely.union_all(pieces)


def locate(areas: np.ndarray, lats: np.ndarray, lons: np.ndarray) -> np.ndarray:
    """The number of the first area that covers each point, or OUTSIDE."""
    locator = Locator(areas)
    found = locator.locate(lons, lats)
    # The date line has two longitudes, and a pole has them all.
    seam = np.flatnonzero(np.abs(lons) == 180)
    one, other = found[seam], locator.locate(-lons[seam], lats[seam])
    found[seam] = np.where((one == OUTSIDE) | ((other != OUTSIDE) & (other < one)), other, one)
    _, south, _, north = shapely.bounds(areas).T
    for pole, reaches in ((-90, south <= -90), (90, north >= 90)):
        if reaches.any():
            found[lats == pole] = reaches.argmax()
    return found


class FlatArea:
    """One area, prepared for many batches of points."""

    def __init__(self, shape: shapely.Geometry) -> None:
        [self.area] = flat_areas([shape])
        self._locator = Locator(np.array([self.area]))

    def holds(self, lons: np.ndarray, lats: np.ndarray) -> np.ndarray:
        return self._locator.locate(lons, lats) == 0
