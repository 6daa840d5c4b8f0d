"""Rules over tables: which table each reads, and what becomes of their actions."""

import time
from collections.abc import Sequence

import pyarrow as pa

from workbench.engine.aql.catalog import Catalog, Reference
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.errors import QueryError
from workbench.engine.expressions.binder import pointing_at
from workbench.engine.streams import chaining
from workbench.engine.streams.actions import Outlets
from workbench.engine.streams.actions.dispatcher import Dispatcher
from workbench.engine.streams.epl.outline import Outline
from workbench.engine.streams.epl.planning import located_in, outline_rules
from workbench.engine.streams.replay import replay
from workbench.engine.streams.times import Clock
from workbench.engine.tables.profile import Profile, Step
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import Source


class Replay(Result):
    """The rows of a rule over a table, and the records of its actions."""

    def __init__(self, table: pa.Table, profile: Profile, dispatcher: Dispatcher) -> None:
        super().__init__(table, profile=profile)
        self.alerts, self.logs = dispatcher.alerts, dispatcher.logs
        self.unsent, self.failures = dispatcher.unsent, dispatcher.failures
        self.counts = dispatcher.counts

    @property
    def note(self) -> str:
        """What the rows do not show about the actions."""
        notes = {
            "unsent": "were only recorded, as this is history: see `.unsent()` and `send=`",
            "failures": "failed: see `.failures()`",
        }
        counted = ((self.counts[kind], text) for kind, text in notes.items())
        return " ".join(f"{count:,} of its actions {text}." for count, text in counted if count)

    def __repr__(self) -> str:
        return f"{super().__repr__()} {self.note}".rstrip()


def run(
    text: str,
    catalog: Catalog,
    given: Sequence[str],
    clock: Clock,
    memo: ColumnMemo,
    send: bool,
    outlets: Outlets | None,
) -> Replay:
    """`given` names the tables that came with the call. No action runs unless all rules do."""
    outputs: dict[str, tuple[Outline, pa.Table]] = {}
    steps = []
    for outline in outline_rules(text, catalog.binds):
        started = time.perf_counter()
        with located_in(text):
            rows = replay(outline, _source(outline, outputs, catalog, given, clock), clock, memo)
        name = outline.name or chaining.unused_name(outputs)
        outputs[name] = outline, rows
        seconds = time.perf_counter() - started
        steps.append(Step(f"replay {name}", "kernels", rows=len(rows), seconds=seconds))
    dispatcher = Dispatcher(outlets)
    try:
        for name, (outline, table) in outputs.items():
            chaining.act(dispatcher, name, outline, table, send)
        dispatcher.drain()
    finally:
        dispatcher.close()
    profile = Profile(tuple(steps), "kernels", sum(step.seconds or 0 for step in steps))
    return Replay(rows, profile, dispatcher)


def _source(
    outline: Outline,
    outputs: dict[str, tuple[Outline, pa.Table]],
    catalog: Catalog,
    given: Sequence[str],
    clock: Clock,
) -> Source:
    name = outline.stream or "events"
    if outline.stream in outputs:
        return Result(chaining.as_events(name, *outputs[name], clock))
    if name in chaining.ANY_STREAM and name not in given and len(given) == 1:
        name = given[0]
    if outline.syntax.stream is not None:
        with pointing_at(outline.syntax.stream.span):
            return catalog.source(Reference("table", name))
    if name not in catalog.tables:
        raise QueryError("The rule does not say which table it reads.", hint="Add `FROM table`.")
    return catalog.source(Reference("table", name))
