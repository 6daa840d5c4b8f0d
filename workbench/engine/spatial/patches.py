"""Pieces of shapes on the sphere, flattened so that GEOS can compare them.

Seen from the centre of the Earth, on a plane that touches it, every great circle is a straight
line. That holds for one hemisphere, so a patch is a piece that fits in one.
"""

import functools

import numpy as np
import shapely

from workbench.engine.spatial.locator import Locator
from workbench.engine.spatial.vectors import frame_around, unit_vectors

# The least cosine between a patch's centre and its corners: they are within 89.9 degrees.
HORIZON = 2e-3
# What is this near to a boundary is on it. At a patch's centre it is 0.06 mm.
TOLERANCE = 1e-11
CENTRING_STEPS = 2000


def centre_of(corners: np.ndarray) -> np.ndarray | None:
    """The middle of a hemisphere that holds all of these unit vectors, if there is one."""
    # Gilbert's method: that is the direction of the point of their hull nearest to the origin.
    centre = corners.mean(axis=0)
    for _ in range(CENTRING_STEPS):
        heights = corners @ centre
        length = np.linalg.norm(centre)
        if length < HORIZON:
            break
        if heights.min() > max(HORIZON * length, length**2 / 2):
            return centre
        step = corners[heights.argmin()] - centre
        centre = centre - step * (centre @ step) / (step @ step)
    return None


def _flattened(seen: np.ndarray) -> np.ndarray:
    return seen[:, :2] / seen[:, 2:]


class Patch:
    """`flat` is the piece in the plane that `frame` spans."""

    def __init__(self, piece: shapely.Geometry, centre: np.ndarray) -> None:
        self.frame = frame_around(centre)
        self.flat = shapely.transform(
            piece, lambda corners: _flattened(unit_vectors(*corners.T) @ self.frame)
        )

    @functools.cached_property
    def grown(self) -> shapely.Geometry:
        return self.flat.buffer(TOLERANCE, cap_style="square", join_style="mitre")

    @functools.cached_property
    def _locator(self) -> Locator:
        return Locator(np.array([self.grown]))

    def holds(self, points: np.ndarray) -> np.ndarray:
        """For each unit vector, whether it is in the patch."""
        x, y, height = self.frame.T @ points.T
        height[height < HORIZON / 2] = np.nan
        return self._locator.locate(x / height, y / height) == 0

    def covers(self, other: Patch) -> bool:
        seen, is_whole = self._view_of(other)
        return is_whole and self.grown.covers(seen)

    def meets(self, other: Patch) -> bool:
        return self.grown.intersects(self._view_of(other)[0])

    def _view_of(self, other: Patch) -> tuple[shapely.Geometry, bool]:
        """The part of another patch that is above this one's horizon, and whether that is all."""
        turn = other.frame.T @ self.frame

        def seen(corners: np.ndarray) -> np.ndarray:
            return corners @ turn[:2] + turn[2]

        def is_above(corners: np.ndarray) -> np.ndarray:
            return seen(corners)[:, 2] >= HORIZON / 2

        visible, above = other.flat, is_above(shapely.get_coordinates(other.flat))
        if not above.any():
            return shapely.Polygon(), False
        if not above.all():
            # In the other's plane the horizon is a line, and a large square stands for one side.
            slope = np.linalg.norm(turn[:2, 2])
            up, size = turn[:2, 2] / slope, 4 / HORIZON
            foot, along = up * (HORIZON / 2 - turn[2, 2]) / slope, np.array([-up[1], up[0]])
            square = np.array([-along, along, along + up, up - along]) * size + foot
            visible = visible.intersection(shapely.Polygon(square))
        return shapely.transform(visible, lambda xy: _flattened(seen(xy))), bool(above.all())
