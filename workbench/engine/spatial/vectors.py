"""Positions as vectors from the centre of the Earth, along an array's last axis."""

import numpy as np

from workbench.engine.expressions.functions.geo import EARTH_RADIUS


def unit_vectors(lons: np.ndarray, lats: np.ndarray) -> np.ndarray:
    lons, lats = np.radians(lons), np.radians(lats)
    across = np.cos(lats)
    return np.stack([across * np.cos(lons), across * np.sin(lons), np.sin(lats)], axis=-1)


def degrees_of(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Longitudes and latitudes. The vectors may have any length."""
    x, y, z = vectors.T
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def metres_between(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    sines = np.linalg.norm(np.cross(one, other), axis=-1)
    return EARTH_RADIUS * np.arctan2(sines, np.vecdot(one, other))


def frame_around(centre: np.ndarray) -> np.ndarray:
    """Three right-handed axes as columns, of which the last points to `centre`."""
    up = centre / np.linalg.norm(centre)
    across = np.cross(np.eye(3)[np.abs(up).argmin()], up)
    across /= np.linalg.norm(across)
    return np.column_stack([across, np.cross(up, across), up])


def describe_metres(metres: float) -> str:
    """
    >>> describe_metres(250), describe_metres(1_500_000)
    ('250 m', '1,500 km')
    """
    return f"{metres:,.6g} m" if metres < 1000 else f"{metres / 1000:,.6g} km"
