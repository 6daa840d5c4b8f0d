"""Results that know where their rows are, and so show as a map."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.spatial import coordinates, vectors
from workbench.engine.tables.names import free_names
from workbench.engine.tables.result import Result


class Scene(NamedTuple):
    """What a map shows besides the rows. `marks` are latitudes and longitudes."""

    title: str
    color: str | None = None
    areas: Sequence[Any] = ()
    marks: tuple[np.ndarray, np.ndarray] | None = None
    radius: float | None = None
    center: tuple[float, float] | None = None
    span: float | None = None


class Located(Result):
    """Rows whose position is in the columns `lat` and `lon` name."""

    def __init__(self, table: pa.Table, lat: str, lon: str, scene: Scene) -> None:
        super().__init__(table)
        self.lat, self.lon, self.scene = lat, lon, scene

    def map(
        self,
        *,
        color: str | None = None,
        center: tuple[float, float] | None = None,
        span: float | None = None,
    ) -> Located:
        """The same rows, whose map starts with this colour column, centre and width in degrees."""
        scene = self.scene._replace(color=color or self.scene.color, center=center, span=span)
        return Located(self._table, self.lat, self.lon, scene)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.scene.title}>"


class Clusters(Located):
    """The input's rows in order, with `cluster` (-1 for noise) and `is_core`."""

    @property
    def count(self) -> int:
        """How many clusters there are."""
        return int(self._labels().max(initial=-1)) + 1

    def summary(self) -> Located:
        """A row for each cluster: `points`, its centre, and the `radius` that holds them all."""
        rows = np.flatnonzero(self._labels() >= 0)
        labels = self._labels()[rows]
        lats, lons = coordinates.read_positions(self._table, self.lat, self.lon)
        points = vectors.unit_vectors(lons[rows], lats[rows])
        sums = np.column_stack([np.bincount(labels, axis, self.count) for axis in points.T])
        centre_lons, centre_lats = vectors.degrees_of(sums)
        radii = np.zeros(self.count)
        np.maximum.at(radii, labels, vectors.metres_between(points, sums[labels]))
        columns = {
            "cluster": np.arange(self.count),
            "points": np.bincount(labels),
            "lat": centre_lats,
            "lon": centre_lons,
            "radius": radii,
        }
        return Located(pa.table(columns), "lat", "lon", Scene("Centres of clusters", "points"))

    def _labels(self) -> np.ndarray:
        return self._table["cluster"].fill_null(-1).to_numpy()


def with_columns[T: Located](
    kind: type[T], rows: pa.Table, lat: str, lon: str, added: dict[str, Any], scene: Scene
) -> T:
    """The rows and the added columns. A column that is in the way becomes `input_...`."""
    names = free_names(rows.column_names, list(added))
    renamed = dict(zip(rows.column_names, names, strict=True))
    table = pa.table([*rows.columns, *added.values()], names=[*names, *added])
    return kind(table, renamed[lat], renamed[lon], scene)


def prefixed(table: pa.Table, taken: Sequence[str], prefix: str) -> dict[str, pa.ChunkedArray]:
    """A second table's columns by name, with a prefix on the names that are taken."""
    columns: dict[str, pa.ChunkedArray] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        free = name
        while free in taken or free in columns or (free != name and free in table.column_names):
            free = prefix + free
        columns[free] = column
    return columns
