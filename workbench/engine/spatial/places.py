"""`wb.Places`: a table whose rows are somewhere on the Earth."""

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import PlaceError, count_of
from workbench.engine.jobs import as_job
from workbench.engine.spatial import coordinates
from workbench.engine.spatial.coordinates import checked_count, checked_metres
from workbench.engine.spatial.opening import with_positions
from workbench.engine.spatial.result import Clusters, Located, Scene, prefixed, with_columns
from workbench.engine.spatial.vectors import describe_metres
from workbench.engine.tables.sources import as_source
from workbench.engine.tables.storage import normalise_column

# Modules with kernels are imported where they are used, so that compiling shows as progress.
if TYPE_CHECKING:
    from workbench.engine.spatial.tree import Tree

# Queries are put in rough order of place, so that one after another reads the same memory.
QUERIES_A_LEAF = 512
BYTES_A_MATCH = 40


class Places(Located):
    """The rows of any source, with a latitude and a longitude in degrees. Distances are metres.

    A row that lacks either is kept, but is near nothing and inside nothing.

    >>> cities = [
    ...     {"city": "Suva", "lat": -18.14, "lon": 178.44},
    ...     {"city": "Apia", "lat": -13.83, "lon": -171.76},
    ... ]
    >>> Places(cities).nearest((-17.0, -179.0)).to_list()[0]["city"]
    'Suva'
    """

    @as_job
    def __init__(self, source: Any, *, lat: str | None = None, lon: str | None = None) -> None:
        source = with_positions(source) if lat is None and lon is None else as_source(source)
        if isinstance(source, Located) and lat in (None, source.lat) and lon in (None, source.lon):
            lat, lon = source.lat, source.lon
        lat, lon = coordinates.find_columns(source.names, lat, lon)
        if len(set(source.names)) < len(source.names):
            name = max(source.names, key=list(source.names).count)
            raise PlaceError(f"Several columns are named `{name}`.", hint="Rename them.")
        table = source.to_arrow()
        self._lats, self._lons = coordinates.read_positions(table, lat, lon)
        self.missing = int(np.isnan(self._lats).sum())
        table = pa.table(list(map(_own, table.columns)), names=table.column_names)
        super().__init__(table, lat, lon, Scene(count_of(len(table), "place")))

    @as_job
    def nearby(self, to: Any, radius: float) -> Located:
        """The places within `radius` of a point `(lat, lon)`, nearest first, with `distance`.

        If `to` is a table, the result has a row for each pair of one of its rows and a place.
        """
        radius = checked_metres(radius, "radius")
        return self._search(to, None, radius, f"within {describe_metres(radius)}")

    @as_job
    def nearest(self, to: Any = None, k: int = 1, *, radius: float | None = None) -> Located:
        """The `k` places nearest to a point `(lat, lon)` or to each row of a table.

        A row with no place within `radius` is kept, with nulls. With no `to`, each place gets its
        nearest others.
        """
        k = checked_count(k, "k")
        reach = math.inf if radius is None else checked_metres(radius, "radius")
        return self._search(to, k, reach, "nearest first")

    @as_job
    def dbscan(self, radius: float, *, min_samples: int = 5) -> Clusters:
        """Clusters, whose core places have `min_samples` places within `radius`, own included."""
        from workbench.engine.spatial.clusters import dbscan

        radius = checked_metres(radius, "radius")
        min_samples = checked_count(min_samples, "min_samples")
        labels, is_core = dbscan(self._tree, len(self), radius, min_samples)
        missing = np.isnan(self._lats) if self.missing else None
        added = {"cluster": pa.array(labels, mask=missing), "is_core": pa.array(is_core)}
        clusters = count_of(labels.max(initial=-1) + 1, "cluster")
        title = f"{clusters} with {(labels >= 0).sum():,} of {count_of(len(self), 'place')}"
        scene = Scene(title, "cluster")
        return with_columns(Clusters, self._table, self.lat, self.lon, added, scene)

    @as_job
    def within(self, area: Any = None, *, box: Any = None, shape: str | None = None) -> Located:
        """The places inside an area, or any of several, or a box `(west, south, east, north)`."""
        from workbench.engine.spatial import areas, shapes

        if (area is None) == (box is None):
            raise PlaceError("`within` takes either an area or `box=(west, south, east, north)`.")
        if box is None:
            flat = areas.flat_areas(shapes.read_regions(area, shape).shapes)
        else:
            flat = np.array([areas.box_area(box)])
        rows = self._table.filter(areas.locate(flat, self._lats, self._lons) >= 0)
        title = f"{len(rows):,} of {count_of(len(self), 'place')} inside"
        return Located(rows, self.lat, self.lon, Scene(title, areas=list(flat)))

    @as_job
    def locate(self, regions: Any, *, shape: str | None = None) -> Located:
        """Every row, with the columns of the first region that it is in, or nulls.

        `shape` names the column of shapes in a table of regions.
        """
        from workbench.engine.spatial import areas, shapes

        outlines, columns = shapes.read_regions(regions, shape)
        if not columns.num_columns:
            columns = pa.table({"region": np.arange(len(outlines))})
        flat = areas.flat_areas(outlines)
        found = areas.locate(flat, self._lats, self._lons)
        added = prefixed(_take(columns, found), self.names, "region_")
        title = f"{(found >= 0).sum():,} of {count_of(len(self), 'place')} in a region"
        labels = (name for name, column in added.items() if not pa.types.is_nested(column.type))
        scene = Scene(title, next(labels, None), list(flat))
        return with_columns(Located, self._table, self.lat, self.lon, added, scene)

    @functools.cached_property
    def _tree(self) -> Tree:
        from workbench.engine.spatial import tree

        return tree.build(self._lats, self._lons)

    @functools.cached_property
    def _bytes_a_row(self) -> float:
        return self._table.nbytes / max(len(self), 1)

    def _search(self, to: Any, k: int | None, radius: float, manner: str) -> Located:
        from workbench.engine.spatial import neighbours, tree

        point = coordinates.read_point(to)
        if point is None:
            return self._pair(self if to is None else _as_places(to), to is None, k, radius, manner)
        marks = np.array(point[:1]), np.array(point[1:])
        _, rows, metres = neighbours.search(self._tree, tree.build(*marks), 1, k, radius, 0)
        rows, metres = rows[rows >= 0], metres[rows >= 0]
        title = f"{count_of(len(rows), 'place')}, {manner}"
        scene = Scene(title, "distance", marks=marks, radius=radius if radius < math.inf else None)
        added = {"distance": metres}
        return with_columns(Located, self._table.take(rows), self.lat, self.lon, added, scene)

    def _pair(
        self, others: Places, skip_own: bool, k: int | None, radius: float, manner: str
    ) -> Located:
        from workbench.engine.spatial import neighbours, tree

        queries = self._tree if skip_own else tree.build(others._lats, others._lons, QUERIES_A_LEAF)
        size = BYTES_A_MATCH + self._bytes_a_row + others._bytes_a_row
        counts, rows, metres = neighbours.search(self._tree, queries, len(others), k, radius, size)
        left = others._table
        if (counts != 1).any():
            left = left.take(np.repeat(np.arange(len(others)), counts))
        added = prefixed(_take(self._table, rows), [*others.names, "distance"], "place_")
        matched = rows >= 0
        added["distance"] = pa.array(metres, mask=None if matched.all() else ~matched)
        title = (
            f"{count_of(int(matched.sum()), 'pair')} for {count_of(len(others), 'row')}, {manner}"
        )
        scene = Scene(title, "distance", marks=None if skip_own else (self._lats, self._lons))
        return with_columns(Located, left, others.lat, others.lon, added, scene)


def _as_places(source: Any) -> Places:
    return source if isinstance(source, Places) else Places(source)


def _take(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """The rows with these numbers, and nulls for negative ones."""
    absent = rows < 0
    positions = pa.array(rows, mask=absent if absent.any() else None)
    columns = [_takeable(column).take(positions) for column in table.columns]
    return pa.table(columns, names=table.column_names)


def _takeable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow cannot take rows from some layouts, such as the views of text that Polars gives."""
    is_plain = pa.types.is_primitive(column.type) or column.type == pa.string()
    if pa.types.is_dictionary(column.type):
        is_plain = column.type.value_type in (pa.string(), pa.large_string())
    return column if is_plain else normalise_column(column)


def _own(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers may share memory with a frame that the user goes on to edit."""
    if pa.types.is_primitive(column.type) and column.num_chunks:
        return pa.chunked_array([pa.concat_arrays(column.chunks)])
    return _takeable(column)
