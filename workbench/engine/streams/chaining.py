"""What becomes of a rule's rows, live and in a replay: actions, and events for other rules."""

import itertools
from collections.abc import Container

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.streams.actions.dispatcher import Dispatcher
from workbench.engine.streams.epl.outline import Outline
from workbench.engine.streams.times import Clock
from workbench.engine.tables import types

# A FROM with one of these names means whatever stream the rule is given to.
ANY_STREAM = (None, "events", "stream")


def act(dispatcher: Dispatcher, name: str, outline: Outline, rows: pa.Table, send: bool) -> None:
    if outline.actions:
        dispatcher.submit(name, outline.actions, rows, send=send)


def as_events(name: str, outline: Outline, rows: pa.Table, clock: Clock) -> pa.Table:
    """A row's time is its end, and its type the rule's name unless it has one.

    A window that excludes its end is dated just before it, and so falls into the longer windows
    that contain it.
    """
    if outline.bounds:
        times = rows[outline.bounds[1]]
        if outline.window is not None and outline.window.kind == "fixed":
            times = pc.subtract(times, pa.scalar(1, pa.duration(times.type.unit)))
        others = [column for column in rows.column_names if column != clock.time]
        rows = rows.select(others).add_column(0, clock.time, times)
    if clock.type in rows.column_names:
        return rows
    return rows.append_column(clock.type, pa.repeat(pa.scalar(name, types.STRING), len(rows)))


def unused_name(taken: Container[str]) -> str:
    """For a rule that has none."""
    return next(name for n in itertools.count(1) if (name := f"rule_{n}") not in taken)
