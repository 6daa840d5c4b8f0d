"""A table with dimensions and measures."""

import dataclasses
import importlib
import os
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from workbench.engine.cubes.explanation import Explanation, explain
from workbench.engine.cubes.fields import Dimensions, Field, Member, find, named_dimensions
from workbench.engine.cubes.measures import Measures
from workbench.engine.cubes.pivot import Pivot, View
from workbench.engine.cubes.selection import Cell
from workbench.engine.cubes.snapshot import Snapshot
from workbench.engine.errors import CubeError, suggest
from workbench.engine.jobs import as_job
from workbench.engine.placement import cluster_of
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source
from workbench.engine.workspace import Workspace, default_workspace

if TYPE_CHECKING:
    from workbench.engine.forecasting.forecast import Forecast

# The first view puts a field of at most this many members on an axis, where there is one.
MOST_FIRST_ROWS, MOST_FIRST_COLUMNS = 30, 12
MOST_OPEN_ROOTS = 3

type Selection = Cell | Mapping[str, Any]


class Cube:
    """A snapshot of a table, to pivot. What is left out is inferred from the columns.

    `dimensions` are columns, lists of levels, or with names also parent-child hierarchies.
    `measures` are AQL aggregates, or columns to sum.

    >>> rows = [{"shop": "a", "units": 2}, {"shop": "b", "units": 3}, {"shop": "a", "units": 4}]
    >>> cube = Cube(rows, dimensions=["shop"], measures={"sold": "SUM(units)"})
    >>> cube.pivot(rows=["shop"]).to_arrow().to_pydict()
    {'shop': ['a', 'b', 'Total'], 'sold': [6, 3, 9]}
    """

    # A cube that owns its rows, and refreshes itself when they change, need not copy them at once.
    reads_lazily: ClassVar[bool] = False

    def __init__(
        self,
        source: Any,
        dimensions: Dimensions | None = None,
        measures: Measures | None = None,
        *,
        workspace: Workspace | None = None,
    ) -> None:
        self.is_live = as_source(source).is_live
        self._source = source
        self._version: object = None
        self._given = None if dimensions is None else named_dimensions(dimensions), measures
        self._workspace = workspace
        self._taken: Snapshot | None = None
        self.refresh()

    @staticmethod
    def from_palo(folder: str | os.PathLike[str], name: str | int | None = None) -> Any:
        """A cube of a Palo database, by name or id. With one cube there, neither is needed."""
        # Imported late, because its cubes are a subclass of this one.
        return importlib.import_module("workbench.engine.cubes.palo").load_cube(folder, name)

    @as_job
    def refresh(self) -> None:
        """Read the source again. Pivots that exist keep their numbers."""
        former, version = self._taken, self._source.version if self.is_live else None
        self._taken = None if self.reads_lazily else self._take()
        self._version = version
        if former and self._taken and self.is_live:
            self._taken.named_before = former.named_before

    @property
    def is_outdated(self) -> bool:
        """Whether the source is a view that has changed since it was read."""
        return self.is_live and self._source.version != self._version

    def _take(self) -> Snapshot:
        return Snapshot(self._source, *self._given, self._workspace or default_workspace())

    @property
    def snapshot(self) -> Snapshot:
        if self._taken is None:
            self._taken = self._take()
        return self._taken

    @property
    def fields(self) -> dict[str, Field]:
        return dict(self.snapshot.fields)

    @property
    def dimensions(self) -> dict[str, tuple[str, ...]]:
        """The fields of each dimension, coarsest first."""
        dimensions: dict[str, tuple[str, ...]] = {}
        for field in self.snapshot.fields.values():
            dimensions[field.dimension] = (*dimensions.get(field.dimension, ()), field.name)
        return dimensions

    @property
    def measures(self) -> dict[str, str]:
        return dict(self.snapshot.texts)

    def __len__(self) -> int:
        return self.snapshot.size

    def __repr__(self) -> str:
        measures, dimensions = ", ".join(self.measures), ", ".join(self.dimensions)
        return f"<Cube: {measures} by {dimensions}; {len(self):,} rows>"

    def members(self, field: str) -> list[Member]:
        """A field's members in order. For a parent-child hierarchy, all its elements."""
        hierarchy = find(field, self.snapshot.fields, "field").hierarchy
        return list(self.snapshot.members(field) if hierarchy is None else hierarchy.members)

    def pivot(self, **view: Any) -> Pivot:
        """The measures by `rows` and `columns`. The keywords are the fields of `View`."""
        known = [part.name for part in dataclasses.fields(View)]
        for name in view.keys() - known:
            raise CubeError(
                f"A pivot has no option `{name}`.", hint=suggest(name, known, "options")
            )
        view = {name: value for name, value in view.items() if value is not None}
        for axis in view.keys() & {"rows", "columns"}:
            view[axis] = self._levels(view[axis])
        return Pivot(self.snapshot, View(**view))

    def _levels(self, names: Any) -> list[str]:
        """The name of a dimension stands for all its levels."""
        fields, dimensions = self.snapshot.fields, self.dimensions
        listed = [names] if isinstance(names, str) else names
        return [
            level
            for name in listed
            for level in ((name,) if name in fields else dimensions.get(name, (name,)))
        ]

    def value(self, measure: str, selection: Selection | None = None) -> Any:
        """One number: the measure of a cell, or of the members given for some fields."""
        cell = self._cell(selection)
        pivot = self.pivot(measures=[measure], filters=cell.filters, exclude=cell.exclude)
        return pivot.value(pivot.rows[0], pivot.columns[0], measure)

    def rows(self, selection: Selection | None = None) -> Result:
        """The table's rows behind a cell."""
        return self.snapshot.rows_in(self._cell(selection))

    def explain(self, measure: str, before: Selection, after: Selection) -> Explanation:
        """The members, of any dimension, that account for most of a difference."""
        return explain(self.snapshot, measure, self._cell(before), self._cell(after))

    @as_job
    def forecast(
        self,
        measure: str,
        horizon: int,
        *,
        by: str | Sequence[str] = (),
        time: str | None = None,
        freq: str | None = None,
        filters: Mapping[str, Any] | None = None,
        exclude: Mapping[str, Any] | None = None,
        model: str = "auto",
        level: float = 95,
        season: int | None = None,
    ) -> Forecast:
        """A measure's future, for each member at each level of `by`. Sums and counts add up."""
        # Imported late, because they load the models' kernels.
        from workbench.engine.cubes.forecasts import fit_measure
        from workbench.engine.forecasting.forecast import Call, Forecast, check, fitting_on
        from workbench.engine.forecasting.predictor import Method

        method, cell = Method(model, season), self.snapshot.cell(filters, exclude)
        check(method, horizon, level)
        method = fitting_on(cluster_of(self._workspace), method)
        predictor = fit_measure(self.snapshot, measure, self._levels(by), cell, time, freq, method)
        options: dict[str, Any] = {"by": by or None, "time": time, "freq": freq, "season": season}
        options |= {"filters": dict(filters or {}) or None, "exclude": dict(exclude or {}) or None}
        call = Call(weakref.ref(self), "cube", measure, options)
        return Forecast(predictor, horizon, level, call)

    def _cell(self, selection: Selection | None) -> Cell:
        return selection if isinstance(selection, Cell) else self.snapshot.cell(selection, None)

    def default_view(self) -> dict[str, Any]:
        """Keywords for a first pivot: a small dimension down, and time across."""
        snapshot, dimensions = self.snapshot, self.dimensions
        outermost = [snapshot.fields[levels[0]] for levels in dimensions.values()]
        dates = [field for field in outermost if field.period]
        # Text makes better headings than numbers do.
        others = sorted(
            (field for field in outermost if not field.period),
            key=lambda field: snapshot.facts.schema.field(field.column).type != "large_string",
        )

        def is_small(field: Field, most: int) -> bool:
            return field.hierarchy is not None or snapshot.has_members(field.name, most)

        down = next((field for field in others if is_small(field, MOST_FIRST_ROWS)), None)
        down = down or next(iter([*dates, *others]), None)
        candidates = (field for field in (*dates, *others) if field != down)
        across = next((f for f in candidates if f.period or is_small(f, MOST_FIRST_COLUMNS)), None)
        view: dict[str, Any] = {"measures": list(snapshot.measures)[:1]}
        for axis, field in (("rows", down), ("columns", across)):
            levels = list(dimensions[field.dimension]) if field else []
            if field and field.period:
                levels = levels[:3] if len(snapshot.members(field.name)) > 1 else levels[1:3]
            view[axis] = levels
            if field and field.hierarchy and len(roots := field.hierarchy.roots) <= MOST_OPEN_ROOTS:
                view[f"expand_{axis}"] = [[top] for top in roots if field.hierarchy.children(top)]
        # Adding up a hierarchy's members would mix plans with actuals, and revenue with cost.
        view["filters"] = {
            field.name: field.hierarchy.main_root()
            for field in outermost
            if field.hierarchy is not None and field not in (down, across) and field.hierarchy.roots
        }
        return view
