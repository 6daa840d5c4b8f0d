"""From a partitioned table to shares of whole cases."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.errors import count_of
from workbench.engine.parts import Parts
from workbench.engine.process.events import Events
from workbench.engine.process.loading.columns import GUESS, Columns, find_columns
from workbench.engine.process.loading.load import read_events
from workbench.engine.process.loading.values import bad_rows
from workbench.engine.process.origin import Origin
from workbench.engine.remote import held
from workbench.engine.remote.logs.events import SpreadEvents
from workbench.engine.remote.spread import SpreadSource
from workbench.engine.tables import types, witnesses
from workbench.engine.tables.sources import ArrowSource

type Numbered = tuple[pa.Table, np.ndarray]


class _Problem(NamedTuple):
    """The first row of a share that has it, and how many do."""

    row: int
    cell: Any
    rows: int


class _Share(NamedTuple):
    """`problems` has an entry for each check, by its column and its words, in the order made."""

    events: Events
    problems: dict[tuple[str, str], list[_Problem]]


class _Whole(NamedTuple):
    """What each share must know of the others."""

    rows: int
    labels: frozenset[str]
    last_ticks: list[int]
    started: frozenset[str]
    problems: dict[tuple[str, str], list[_Problem]]


def _witnesses(shares: Parts[Numbered], schema: pa.Schema, name: str) -> pa.ChunkedArray:
    if types.is_instant(type := schema.field(name).type):
        return witnesses.of_instants(type)
    return shares.reduce(lambda share: witnesses.witnesses_of(share[0][name]), witnesses.merged)


def _read(share: Numbered, columns: Columns, options: Mapping[str, Any]) -> _Share:
    table, numbers = share
    problems: dict[tuple[str, str], list[_Problem]] = {}

    def note(column: str, problem: str, rows: np.ndarray) -> None:
        problems[column, problem] = [
            _Problem(int(numbers[row]), table[column][row].as_py(), len(rows))
            for row in rows[:1].tolist()
        ]

    origin = Origin(ArrowSource(table, table), columns, numbers=numbers)
    return _Share(read_events(origin, note, **options), problems)


def _own_part(share: _Share) -> _Whole:
    events, started = share.events, set()
    if events.origin.columns.has_lifecycles:
        from workbench.engine.process.loading.lifecycle import started_activities

        started = started_activities(events)
    last_ticks = [events.origin.last_tick] if len(events) else []
    return _Whole(
        events.origin.row_count,
        events.origin.labels,
        last_ticks,
        frozenset(started),
        share.problems,
    )


def _whole(parts: list[_Whole]) -> _Whole:
    rows, labels, last_ticks, started, problems = zip(*parts, strict=True)
    return _Whole(
        sum(rows),
        frozenset().union(*labels),
        sorted(tick for own in last_ticks for tick in own)[-1:],
        frozenset().union(*started),
        {check: [it for own in problems for it in own[check]] for check in problems[0]},
    )


def _settled(share: _Share, whole: _Whole) -> Events:
    origin = dataclasses.replace(
        share.events.origin,
        row_count=whole.rows,
        labels=whole.labels,
        last_tick=max(whole.last_ticks, default=0),
        findings=dict(share.events.origin.findings),
    )
    events = dataclasses.replace(share.events, origin=origin)
    if not origin.columns.has_lifecycles:
        return events
    from workbench.engine.process.loading.lifecycle import pair_lifecycles

    return pair_lifecycles(events, whole.started)


def _refuse(whole: _Whole) -> None:
    for (column, problem), found in whole.problems.items():
        if found:
            row, cell, _ = min(found)
            shown = f" (`{cell:.40}`)" if isinstance(cell, str) and cell.strip() else ""
            rows = count_of(sum(it.rows for it in found), "row")
            raise bad_rows(column, problem, f"{rows}, first in {row + 1:,}{shown}, counting from 1")


def load_events(
    spread: SpreadSource,
    given: Mapping[str, Any],
    *,
    unit: str | None,
    dayfirst: bool | None,
    drop_invalid: bool,
) -> SpreadEvents:
    columns, schema = find_columns(spread.names, given), spread.schema_of(spread.names)
    tables = held.shares_of(spread, columns.case, stage="Working on the log's cases")
    times = [name for name in (columns.timestamp, columns.start) if name is not None]
    options: dict[str, Any] = {"unit": unit, "dayfirst": dayfirst}
    options["witnesses"] = {name: _witnesses(tables, schema, name) for name in times}

    no_rows = schema.empty_table(), np.empty(0, np.int64)
    blank = _read(no_rows, columns, options)
    shares = tables.map(_read, columns, options)
    whole = shares.reduce(_own_part, _whole)
    if not drop_invalid:
        _refuse(whole)
    if columns.has_lifecycles and given["lifecycle"] is not GUESS:
        from workbench.engine.process.loading.lifecycle import check_words

        check_words(shares.map(lambda share: share.events), columns)
    return SpreadEvents(shares.map(_settled, whole), _settled(blank, whole))
