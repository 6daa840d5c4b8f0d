"""Shapes as AQL reads them: edges are great circles, and a ring encloses its smaller side."""

import functools
import itertools
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np
import shapely

from workbench.engine.errors import PlaceError
from workbench.engine.expressions.functions.geo import DEPTHS, EARTH_RADIUS
from workbench.engine.extras import import_extra
from workbench.engine.spatial.patches import Patch, centre_of
from workbench.engine.spatial.vectors import degrees_of, unit_vectors


@functools.cache
def wgs84() -> Any:
    pyproj: ModuleType = import_extra("pyproj", extra="geodesy", purpose="The WGS 84 ellipsoid")
    return pyproj.Geod(ellps="WGS84")


def _vectors(shape: shapely.Geometry) -> np.ndarray:
    return unit_vectors(*shapely.get_coordinates(shape).T)


def _patches(shape: shapely.Geometry) -> Iterator[Patch]:
    """One patch if the shape fits in a hemisphere, or else those of its parts."""
    centre = centre_of(_vectors(shape))
    if centre is not None:
        yield Patch(shape, centre)
        return
    corners = shapely.get_coordinates(shape)
    if hasattr(shape, "geoms"):
        parts = list(shape.geoms)
    elif isinstance(shape, shapely.LineString) and len(corners) > 2:
        middle = len(corners) // 2
        parts = [shapely.LineString(corners[: middle + 1]), shapely.LineString(corners[middle:])]
    else:
        hint = "Cut it in two, or compare latitudes and longitudes."
        raise PlaceError("A ring or an edge does not fit in one hemisphere.", hint=hint)
    for part in parts:
        yield from _patches(part)


def _signed_area(ring: np.ndarray) -> float:
    """On the unit sphere, positive if anticlockwise. It sums triangles from the first corner."""
    apex, one, other = ring[0], ring[:-1], ring[1:]
    volumes = np.cross(one - apex, other - apex) @ apex
    return 2 * float(np.arctan2(volumes, 1 + (one + other) @ apex + np.vecdot(one, other)).sum())


def _moment(ring: np.ndarray) -> np.ndarray:
    """The integral of position over the area to the left of a ring."""
    steps = np.diff(ring, axis=0)
    normals = np.cross(ring[:-1], steps)
    angles = 2 * np.arcsin(np.linalg.norm(steps, axis=1) / 2)
    return (normals / np.sinc(angles / np.pi)[:, None]).sum(axis=0) / 2


class Spherical:
    """A shape that is not empty."""

    def __init__(self, shape: shapely.Geometry) -> None:
        if shape.geom_type not in DEPTHS:
            raise PlaceError(f"A {shape.geom_type} is not supported.")
        self._shape = shape
        self.dimensions = int(shapely.get_dimensions(shape))
        self._parts = [part for part in shapely.get_parts(shape) if not part.is_empty]

    @functools.cached_property
    def _rings(self) -> list[tuple[shapely.LinearRing, int, float]]:
        """Each ring, 1 for a shell or -1 for a hole, and its signed area."""
        return [
            (ring, -1 if at else 1, _signed_area(_vectors(ring)))
            for part in self._parts
            for at, ring in enumerate(shapely.get_rings(part))
        ]

    @functools.cached_property
    def patches(self) -> list[Patch]:
        patches = list(_patches(self._shape))
        for patch in patches:
            if not patch.flat.is_valid:
                patch.flat = shapely.make_valid(patch.flat)
        return patches

    def holds(self, lons: np.ndarray, lats: np.ndarray) -> np.ndarray:
        points, found = unit_vectors(lons, lats), np.zeros(len(lons), bool)
        for patch in self.patches:
            found |= patch.holds(points)
        return found

    def equals(self, other: Spherical) -> bool:
        """Whether they are the same set of points, whichever corner each starts from."""
        return self.dimensions == other.dimensions and self.contains(other) and other.contains(self)

    def contains(self, other: Spherical) -> bool:
        # Each of its parts may be in another of these patches.
        pieces = other.patches
        if len(self.patches) > 1:
            pieces = [patch for part in other._parts for patch in Spherical(part).patches]
        return all(any(it.covers(piece) for it in self.patches) for piece in pieces)

    def intersects(self, other: Spherical) -> bool:
        pairs = itertools.product(self.patches, other.patches)
        return any(mine.meets(theirs) for mine, theirs in pairs)

    def area(self, *, on_ellipsoid: bool) -> float:
        if self.dimensions < 2:
            return 0.0
        if on_ellipsoid:
            measure = wgs84().polygon_area_perimeter
            sizes = [sign * abs(measure(*ring.xy)[0]) for ring, sign, _ in self._rings]
        else:
            sizes = [sign * abs(area) * EARTH_RADIUS**2 for _, sign, area in self._rings]
        return sum(sizes)

    @functools.cached_property
    def centroid(self) -> tuple[float, float]:
        """The longitude and latitude above the centre of mass."""
        total = np.zeros(3)
        if self.dimensions == 2:
            for ring, sign, area in self._rings:
                total += sign * np.sign(area) * _moment(_vectors(ring))
        elif self.dimensions == 1:
            for line in map(_vectors, self._parts):
                sums, chords = line[1:] + line[:-1], np.linalg.norm(np.diff(line, axis=0), axis=1)
                total += (chords / np.linalg.norm(sums, axis=1)) @ sums
        if not total.any():
            total = _vectors(self._shape).sum(axis=0)
        lon, lat = degrees_of(total)
        return float(lon), float(lat)
