"""Seeded points in awkward places, and distances by brute force."""

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import haversine_distances

RADIUS = 6_371_000
CENTRES = [(0, 180), (90, 0), (-89.99, 40), (48, 11), (0, 0)]


def scatter(seed, rows=600):
    """Blobs of about a kilometre on the date line, the poles and elsewhere, with repeats."""
    random = np.random.default_rng(seed)
    lat, lon = np.radians(CENTRES)[random.integers(len(CENTRES), size=rows)].T
    vectors = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    x, y, z = vectors + random.normal(size=(3, rows)) * random.choice([200, 1500], rows) / RADIUS
    frame = pd.DataFrame(
        {"lat": np.degrees(np.arctan2(z, np.hypot(x, y))), "lon": np.degrees(np.arctan2(y, x))}
    )
    chosen = np.where(random.random(rows) < 0.2, random.integers(3, size=rows), np.arange(rows))
    return frame.iloc[chosen].reset_index(drop=True).assign(id=np.arange(rows))


def radians(frame):
    return np.radians(frame[["lat", "lon"]].to_numpy())


def distances(one, other):
    return haversine_distances(radians(one), radians(other)) * RADIUS
