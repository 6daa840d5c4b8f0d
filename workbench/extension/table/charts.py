"""Choosing a chart for a table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import TableError, suggest
from workbench.engine.tables import types
from workbench.extension.table.cells import plain

MOST_BARS = 50
MOST_COLORS = 8
AGGREGATES = ["sum", "average", "min", "max", "count"]

_NUMBERS = ("number", "duration")
_LABELS = ("string", "bool")
_X_KINDS = {
    "bar": (*_LABELS, "timestamp", *_NUMBERS),
    "line": ("timestamp", *_NUMBERS, *_LABELS),
    "scatter": (*_NUMBERS, "timestamp"),
    "histogram": _NUMBERS,
}
_IDENTIFIER = re.compile(r"(^|[_ ])(id|ID)$|[a-z]I[dD]$")


@dataclass(frozen=True)
class Chart:
    """`y` is None where rows are counted."""

    kind: str
    x: str
    y: str | None
    color: str | None
    aggregate: str


def options(schema: pa.Schema, kind: str, *, x_decides: bool) -> dict[str, list[Any]]:
    """What each setting of a chart can be. With `x_decides`, the kind will follow `x`."""
    kinds = [kind for kind, x_kinds in _X_KINDS.items() if _columns(schema, x_kinds)]
    numbers = _columns(schema, _NUMBERS)
    grouped = kind in ("bar", "line")
    return {
        "kind": [kind for kind in kinds if numbers or kind != "scatter"],
        "x": _columns(schema, _X_KINDS["bar" if x_decides else kind]),
        "y": [] if kind == "histogram" else numbers,
        "aggregate": AGGREGATES if grouped and numbers else [],
        "color": [] if kind == "histogram" else [None, *_columns(schema, (*_LABELS, "number"))],
    }


def choose(sample: pa.Table, wishes: Mapping[str, Any]) -> Chart:
    """Complete the wishes to a chart that suits these rows."""
    schema = sample.schema
    _check(schema, wishes)
    kind = wishes.get("kind")
    x = wishes["x"] if "x" in wishes else _choose_x(schema, kind)
    y = wishes["y"] if "y" in wishes else _choose_y(schema, x)
    color = wishes["color"] if "color" in wishes else _choose_color(sample, x, y)
    kind = kind or _choose_kind(sample, x, y, color)
    aggregate = wishes.get("aggregate", "sum")
    if kind == "scatter":
        return Chart(kind, x, x if y is None else y, color, aggregate)
    if kind == "histogram":
        return Chart(kind, x, None, None, "count")
    if y is None or aggregate == "count":
        return Chart(kind, x, None, color, "count")
    return Chart(kind, x, y, color, aggregate)


def _check(schema: pa.Schema, wishes: Mapping[str, Any]) -> None:
    allowed = options(schema, "bar", x_decides=True) | {"aggregate": AGGREGATES}
    if not allowed["kind"]:
        raise TableError("A chart needs a column of numbers, texts or dates.")
    if wishes.get("kind") in _X_KINDS:
        allowed["x"] = _columns(schema, _X_KINDS[wishes["kind"]])
    for setting, value in wishes.items():
        if setting not in allowed:
            hint = suggest(setting, allowed, "settings")
            raise TableError(f"A chart has no setting `{setting}`.", hint=hint)
        if value not in allowed[setting]:
            hint = suggest(str(value), filter(None, allowed[setting]), "choices")
            raise TableError(f"The `{setting}` of this chart cannot be `{value}`.", hint=hint)


def kind_of(field: pa.Field) -> str:
    return types.kind_of(types.normalise(field.type))


def _columns(schema: pa.Schema, kinds: tuple[str, ...]) -> list[str]:
    return [field.name for field in schema if kind_of(field) in kinds]


def _choose_x(schema: pa.Schema, kind: str | None) -> str:
    preferred = _X_KINDS[kind] if kind else ("timestamp", *_LABELS, *_NUMBERS)
    candidates = [name for each in preferred for name in _columns(schema, (each,))]
    if kind == "histogram":
        return _choose_y(schema, None) or candidates[0]
    if kind == "scatter":
        return min(candidates, key=lambda name: bool(_IDENTIFIER.search(name)))
    return candidates[0]


def _choose_y(schema: pa.Schema, x: str | None) -> str | None:
    """The first amount, or else the last whole number: keys come before what is counted."""
    numbers = _columns(schema, _NUMBERS)
    measures = [name for name in numbers if name != x and not _IDENTIFIER.search(name)]
    amounts = (name for name in measures if not types.is_integer(schema.field(name).type))
    return next(amounts, measures[-1] if measures else None)


def _choose_color(sample: pa.Table, x: str, y: str | None) -> str | None:
    """The second key of a table that was grouped by two."""
    if _distinct(sample, x) > sample.num_rows * 0.75:  # any column might split a few repeats
        return None
    for field in sample.schema:
        is_key = kind_of(field) in _LABELS or types.is_integer(field.type)
        if is_key and field.name not in (x, y) and _distinct(sample, field.name) <= MOST_COLORS:
            pairs = pa.table({"x": plain(sample[x]), "color": plain(sample[field.name])})
            if pairs.group_by(["x", "color"]).aggregate([]).num_rows == sample.num_rows:
                return field.name
    return None


def _choose_kind(sample: pa.Table, x: str, y: str | None, color: str | None) -> str:
    field = sample.schema.field(x)
    if kind_of(field) not in _NUMBERS:
        return "line" if kind_of(field) == "timestamp" else "bar"
    if y is None:
        return "histogram"
    if not types.is_integer(field.type):
        return "scatter"
    distinct = _distinct(sample, x)
    if distinct <= MOST_BARS:
        return "bar"
    return "line" if color is not None or distinct == sample.num_rows else "scatter"


def _distinct(sample: pa.Table, name: str) -> int:
    return len(pc.unique(plain(sample[name])))
