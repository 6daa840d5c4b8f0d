"""Places on a map. Its other half is widgets/map/map.js."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import shapely
import traitlets

from workbench.engine.errors import PlaceError, suggest
from workbench.engine.expressions.functions.geo import EARTH_RADIUS
from workbench.engine.spatial import coordinates
from workbench.engine.spatial.cells import Cells, gather
from workbench.engine.spatial.places import Places
from workbench.engine.spatial.result import Located
from workbench.engine.tables import types
from workbench.engine.tables.result import Result
from workbench.extension.spatial import outlines, picture
from workbench.extension.spatial.colours import Colouring, colouring_of
from workbench.extension.spatial.viewport import NARROWEST, WIDEST, Viewport, northing
from workbench.extension.table.cells import static_columns
from workbench.extension.views.static import StaticColumn, describe_stretch, html_table, text_table
from workbench.extension.views.view import View, action

HEIGHT, STATIC_SIZE = 420, (720, 360)
CELL_PIXELS, STATIC_CELL_PIXELS = 4, 6
# Up to this many points on screen, only those on the same pixel share a dot.
FEW_POINTS = 2000
MOST_MARKS = 200
# An edge that is straight in degrees is bent on the map.
LONGEST_EDGE = 0.25
ROWS_LISTED, COLUMNS_LISTED = 5, 14


class Map(View):
    """Any table with positions. `center` is `(lat, lon)` and `span` the degrees across.

    Where they are None, the map fits its content. `color` names a column.
    """

    module = "map/map.js"
    color = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    center = traitlets.Any(None, allow_none=True).tag(sync=True)
    span = traitlets.Any(None, allow_none=True).tag(sync=True)
    width = traitlets.Int(900, min=100, max=8000).tag(sync=True)

    def __init__(self, source: Any, **state: Any) -> None:
        located = source if isinstance(source, Located) else Places(source)
        self._table, self._scene = table, scene = located.to_arrow(), located.scene
        self._lats, self._lons = coordinates.read_positions(table, located.lat, located.lon)
        self._ys = northing(self._lats)
        self._colouring: tuple[str | None, Colouring] = None, colouring_of(table, None)
        self._colours = [it.name for it in table.schema if not _is_nested(it.type)]
        shapes = {"areas": list(shapely.segmentize(np.array(scene.areas, object), LONGEST_EDGE))}
        if scene.marks and scene.radius:
            angle = min(scene.radius / EARTH_RADIUS, math.pi)
            shapes["circle"] = [outlines.circle(scene.marks[0][0], scene.marks[1][0], angle)]
        self._outlines = {name: outlines.Outlines(parts) for name, parts in shapes.items()}
        self._boxes = self._content(shapes)
        chosen = {"color": scene.color, "center": scene.center, "span": scene.span}
        super().__init__(**{**chosen, **state})

    @property
    def result(self) -> Result:
        """The rows on screen."""
        view = self._viewport(self.width, HEIGHT)
        left, bottom, right, top = view.bounds
        xs = view.wrapped(self._lons)
        shown = (xs >= left) & (xs <= right) & (self._ys >= bottom) & (self._ys <= top)
        return Result(self._table.filter(shown))

    def draw(self) -> dict[str, Any]:
        return self._draw(self._viewport(self.width, HEIGHT), CELL_PIXELS, precision=0.7)

    @action
    def describe(self, row: int) -> list[list[str | None]]:
        """The names and values of a row, for the label under the pointer."""
        return [[column.name, column.cells[0]] for column in self._listed(row, 1)]

    def static_html(self) -> str:
        screen = self._draw(self._viewport(*STATIC_SIZE), STATIC_CELL_PIXELS, precision=1.2)
        return picture.image(screen) + picture.legend(screen) + html_table(*self._static_table())

    def static_text(self) -> str:
        return text_table(*self._static_table())

    def _static_table(self) -> tuple[list[StaticColumn], str]:
        return self._listed(0, ROWS_LISTED), f"{self._scene.title}. {self._screen['stretch']}"

    def _listed(self, first: int, count: int) -> list[StaticColumn]:
        """Of many columns, the first and the last, which are the added ones."""
        columns = list(range(self._table.num_columns))
        del columns[COLUMNS_LISTED // 2 : -COLUMNS_LISTED // 2]
        return static_columns(self._table.select(columns).slice(first, count))

    def _content(self, shapes: dict[str, list[Any]]) -> np.ndarray:
        """Boxes around what the map should fit. Many points need only one box a degree."""
        lats, lons, marks = self._lats, self._lons, self._scene.marks
        if marks and len(marks[0]) == 1:
            lats, lons = np.append(lats, marks[0]), np.append(lons, marks[1])
        lats, lons = lats[~np.isnan(lats)], lons[~np.isnan(lons)]
        boxes = np.full((361, 4), np.nan)
        degrees = (lons + 180).astype(np.intp)
        for side, values in enumerate((lons, lats, lons, lats)):
            (np.fmin if side < 2 else np.fmax).at(boxes[:, side], degrees, values)
        around = shapes.get("circle", []) if len(lats) else shapes["areas"]
        boxes = np.vstack([boxes, shapely.bounds(shapely.get_parts(np.array(around, object)))])
        return boxes[~np.isnan(boxes[:, 0])]

    def _viewport(self, width: int, height: int) -> Viewport:
        view = Viewport.around(self._boxes, width, height)
        if self.center is not None:
            lat, lon = coordinates.checked_point(np.ravel(self.center).tolist())
            view = view._replace(lat=lat, lon=lon)
        if self.span is None:
            return view
        if not coordinates.is_number(self.span) or not NARROWEST <= self.span <= WIDEST:
            raise PlaceError(f"`span` must be a number of degrees from {NARROWEST} to {WIDEST:g}.")
        return view._replace(span=float(self.span))

    def _colour_by(self, name: str | None) -> Colouring:
        if name is not None and name not in self._colours:
            hint = suggest(name, self._colours, "columns")
            raise PlaceError(f"There is no column `{name}` to colour by.", hint=hint)
        if self._colouring[0] != name:
            self._colouring = name, colouring_of(self._table, name)
        return self._colouring[1]

    def _cells(self, view: Viewport, colouring: Colouring, pixels: int) -> Cells:
        left, _, _, top = view.bounds
        return gather(
            self._lons,
            self._ys,
            colouring.values,
            are_classes=colouring.are_classes,
            corner=(left, top),
            cells_a_unit=view.scale / pixels,
            shape=(math.ceil(view.height / pixels), math.ceil(view.width / pixels)),
        )

    def _dots(self, view: Viewport, colouring: Colouring, pixels: int) -> tuple[Cells, Any]:
        cells = self._cells(view, colouring, pixels)
        visible, size = cells.counts.sum(), pixels * 1.25
        if visible <= FEW_POINTS:
            pixels, size = 1, 8 if visible < FEW_POINTS / 10 else 5
            cells = self._cells(view, colouring, pixels)
        places = view.pixels(view.wrapped(self._lons[cells.rows]), self._ys[cells.rows])
        # Crowded cells are drawn on their grid, where they leave no gaps.
        corner = view.pixels(view.bounds[0], view.bounds[3])
        middles = ((places - corner) // pixels + 0.5) * pixels + corner
        x, y = np.where(cells.counts[:, None] > 2, middles, places + 0.5).astype(int).T
        columns = {"x": x, "y": y, "row": cells.rows, "count": cells.counts}
        columns["shade"] = colouring.shades(cells)
        return cells, {"size": size, **{name: it.tolist() for name, it in columns.items()}}

    def _marks(self, view: Viewport) -> str:
        """Crosses where the search started, or on the places that a table was matched with."""
        if not self._scene.marks:
            return ""
        lats, lons = self._scene.marks
        places = view.pixels(view.wrapped(lons), northing(lats)).round()
        places = places[((places >= 0) & (places <= (view.width, view.height))).all(axis=1)]
        shown = places if len(places) <= MOST_MARKS else places[:0]
        return "".join(f"M{x - 5:.0f} {y:.0f}h10m-5 -5v10" for x, y in shown)

    def _draw(self, view: Viewport, cell_pixels: int, precision: float) -> dict[str, Any]:
        colouring = self._colour_by(self.color)
        cells, dots = self._dots(view, colouring, cell_pixels)
        grid, labels = view.grid()
        drawn = {name: it.path(view, precision) for name, it in self._outlines.items()}
        missing = int(np.isnan(self._lats).sum())
        listed = self._listed(0, ROWS_LISTED)
        return {
            "title": self._scene.title,
            "note": f"{cells.counts.sum():,} in view"
            + f", {missing:,} without a position" * bool(missing),
            "color": self.color,
            "colors": self._colours,
            "view": {**view._asdict(), "narrowest": NARROWEST, "widest": WIDEST},
            "paths": {**outlines.background(view, precision), "grid": grid, **drawn},
            "labels": labels,
            "marks": self._marks(view),
            "dots": dots,
            "palette": colouring.palette,
            "legend": colouring.legend(cells),
            "scale": view.scale_bar(),
            "table": [[it.name, it.right_aligned, list(it.cells)] for it in listed],
            "stretch": describe_stretch("row", 0, ROWS_LISTED, len(self._table)),
        }


def _is_nested(type: pa.DataType) -> bool:
    return pa.types.is_nested(types.normalise(type))
