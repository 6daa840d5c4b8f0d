"""Where parcels were delivered."""

import numpy as np
import pandas as pd

from workbench.datasets.draws import Draws, texts

# A town's latitude, longitude and share of the parcels.
_TOWNS = {
    "Berlin": (52.52, 13.40, 6),
    "Hamburg": (53.50, 10.00, 3),
    "Munich": (48.14, 11.58, 4),
    "Cologne": (50.94, 6.96, 3),
    "Frankfurt": (50.11, 8.68, 2),
    "Leipzig": (51.34, 12.37, 1),
    "Prague": (50.08, 14.44, 2),
    "Vienna": (48.21, 16.37, 3),
    "Zurich": (47.38, 8.54, 2),
}
KILOMETRES_A_DEGREE = 111.2


def depots() -> pd.DataFrame:
    """One in each town: `depot`, `lat` and `lon`."""
    rows = [(name, lat, lon) for name, (lat, lon, _) in _TOWNS.items()]
    return pd.DataFrame(rows, columns=["depot", "lat", "lon"])


def deliveries(rows: int = 20_000, *, seed: int = 0) -> pd.DataFrame:
    """Parcels in and around the depots' towns: `parcel`, `service`, `hours`, `lat` and `lon`.

    >>> deliveries(1000).shape
    (1000, 5)
    """
    draws = Draws(rows, seed)
    lats, lons, shares = np.array(list(_TOWNS.values())).T
    town = draws.pick(shares.tolist())
    kilometres = np.where(draws.chance(0.15), 10 + 70 * draws.uniform(), draws.exponential(5))
    degrees, bearing = kilometres / KILOMETRES_A_DEGREE, 2 * np.pi * draws.uniform()
    is_express = draws.chance(0.2)
    hours = np.where(is_express, 4, 18) + kilometres / 3 + draws.exponential(3)
    east = degrees * np.sin(bearing) / np.cos(np.radians(lats[town]))
    columns = {
        "parcel": np.arange(1, rows + 1),
        "service": texts(["standard", "express"], is_express.astype(np.int64)),
        "hours": hours.round(1),
        "lat": (lats[town] + degrees * np.cos(bearing)).round(5),
        "lon": (lons[town] + east).round(5),
    }
    return pd.DataFrame(columns)
