"""The tables of doses that were given and ordered: reading them, and pairing their rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import LLMError
from workbench.engine.llm.tasks.common import require_column, texts_of
from workbench.engine.tables import coding, types
from workbench.engine.tables.instants import name_rows, read_times
from workbench.engine.tables.sources import as_source

type Column = str | tuple[str, str]

GIVEN, ORDERS = range(2)
_TABLE_NAMES = ("`given`", "`orders`")
_USUAL_UNIT_COLUMNS = ("dose_unit", "unit")


def read_doses(
    table: Any, side: int, columns: Mapping[str, Column], unit: Column | None
) -> pa.Table:
    """A column for each role. All are text but `time`, and the dose has its unit.

    `order_id` and `patient_id` keep their types, so that a result joins the user's tables.
    """
    source = as_source(table)
    names = {role: _name_on(side, column, role) for role, column in columns.items()}
    usual = [name for name in _USUAL_UNIT_COLUMNS if name in source.names]
    if unit is not None or usual:
        names["unit"] = usual[0] if unit is None else _name_on(side, unit, "unit")
    for name in names.values():
        require_column(source, name, _TABLE_NAMES[side])
    read = source.scan(list(dict.fromkeys(names.values()))).read()
    found = {role: _filled_texts(read[name]) for role, name in names.items() if role != "time"}
    if (units := found.pop("unit", None)) is not None:
        is_bare = pc.and_(pc.match_substring_regex(found["dose"], r"^[\d.,]+$"), units.is_valid())
        joined = pc.binary_join_element_wise(found["dose"], units, pa.scalar(" ", types.STRING))
        found["dose"] = pc.if_else(is_bare, joined, found["dose"])
    found |= {f"{role}_id": coding.plain(read[names[role]]) for role in ("order", "patient")}
    return pa.table(found | {"time": _times(read[names["time"]], names["time"], side)})


def _name_on(side: int, column: Column, role: str) -> str:
    if isinstance(column, str):
        return column
    if not isinstance(column, tuple | list) or len(column) != len(_TABLE_NAMES):
        raise LLMError(f"`{role}` takes a column's name, or its names in `given` and `orders`.")
    return column[side]


def _filled_texts(column: pa.ChunkedArray) -> pa.Array:
    texts = pc.utf8_trim_whitespace(texts_of(column))
    if types.is_float(column.type):  # one gap makes pandas hold a column of ids as floats
        texts = pc.replace_substring_regex(texts, r"\.0$", "")
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _times(column: pa.ChunkedArray, name: str, side: int) -> pa.Array:
    times = read_times(column, name, unit=None, dayfirst=None)
    if len(times.unreadable):
        rows = name_rows(times.unreadable, coding.plain(column))
        raise LLMError(f"`{name}` of {_TABLE_NAMES[side]} is not a time in {rows}.")
    is_missing = np.zeros(len(column), bool)
    is_missing[times.missing] = True
    instants = pa.array(times.ticks, mask=is_missing).view(times.type)
    return instants.cast(pa.timestamp("us", times.type.tz), safe=False)


def pair_with_orders(given: pa.Table, orders: pa.Table) -> pa.Array:
    """For each dose, the row of its order that it was meant for, or null if it has no order.

    That is the row with its drug, if there is one, that is nearest in time. Where there are no
    times, one with its dose is preferred.
    """
    both_timed = all(table["time"].null_count < len(table) for table in (given, orders))
    if both_timed and (given["time"].type.tz is None) != (orders["time"].type.tz is None):
        raise LLMError("The times of one table have a zone, and those of the other have none.")
    of_order = _first_alike(given, orders, [])
    of_drug = _first_alike(given, orders, ["drug"])
    of_dose = _first_alike(given, orders, ["drug", "dose"])
    return pc.coalesce(
        _nearest(given, orders, of_drug),
        of_dose[GIVEN],
        of_drug[GIVEN],
        _nearest(given, orders, of_order),
        of_order[GIVEN],
    )


def _first_alike(given: pa.Table, orders: pa.Table, roles: Sequence[str]) -> list[pa.Array]:
    """For the rows of both tables, the first row of `orders` with the same order and `roles`."""
    separator = pa.scalar("\0", types.STRING)
    keys = []
    for table in (given, orders):
        parts = [table["order"], *(pc.utf8_lower(table[role]) for role in roles)]
        keys.append(pc.binary_join_element_wise(*parts, separator).combine_chunks())
    return [pc.index_in(each, keys[ORDERS], skip_nulls=True) for each in keys]


def _nearest(given: pa.Table, orders: pa.Table, groups: Sequence[pa.Array]) -> pa.Array:
    frames = []
    for table, group, name in zip((given, orders), groups, ("dose", "row"), strict=True):
        ticks = table["time"].cast(types.INTEGER)
        rows = pa.table({"group": group, "time": ticks, name: np.arange(len(table))})
        frames.append(rows.drop_null().sort_by("time").to_pandas())
    pairs = pd.merge_asof(*frames, on="time", by="group", direction="nearest").dropna()
    nearest = np.full(len(given), -1, np.int32)
    nearest[pairs["dose"].to_numpy()] = pairs["row"].to_numpy()
    return pa.array(nearest, mask=nearest < 0)
