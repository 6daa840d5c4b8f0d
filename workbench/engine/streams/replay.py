"""A rule over a whole table, in the order of its times."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from workbench.engine.columns import codes, threads
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.errors import LimitError, StreamError
from workbench.engine.expressions.tree import Variable
from workbench.engine.jobs import current_job
from workbench.engine.sorting.order import stable_order
from workbench.engine.streams.epl.fields import Layout
from workbench.engine.streams.epl.outline import Outline
from workbench.engine.streams.epl.plan import Plan
from workbench.engine.streams.epl.planning import check_outline, plan_rule
from workbench.engine.streams.running.choosing import operator_for
from workbench.engine.streams.running.columns import Rows
from workbench.engine.streams.running.machine import END_OF_TIME
from workbench.engine.streams.running.operator import Operator
from workbench.engine.streams.running.shelf import JOINED_ROWS, Shelf, as_rows
from workbench.engine.streams.running.taking import takeable_chunks
from workbench.engine.streams.times import LAST_TICK, Clock, time_array
from workbench.engine.tables import coding, instants, types
from workbench.engine.tables.source import MemoryScan, Source

STAGE = "Replaying the events"
LEAD_IN_SHARE = 0.08
# More than a live stream takes at once, as the threads wait for Python's lock between batches.
BATCH_ROWS = 1 << 18


def replay(outline: Outline, source: Source, clock: Clock, memo: ColumnMemo) -> pa.Table:
    """Each thread takes a stretch of time, and first reads enough before it to have the state.

    Where that is a guess, it is checked against the state that the stretch before it ends with.
    """
    history = _History(outline, source, clock, memo)
    parts = [_Part(history) for _ in history.stretches]
    _run(parts, history.stretches)
    for at, stretch in enumerate(history.stretches[1:], 1):
        if not np.array_equal(parts[at].began_with, parts[at - 1].operator.beginnings()):
            parts[at] = _Part(history, parts[at - 1].operator)
            _run(parts[at : at + 1], [stretch])
    batches = [batch for part in parts for batch in part.batches]
    tables = map(pa.table, batches or [parts[0].operator.nothing().table])
    return pa.concat_tables(tables, promote_options="permissive")


def _run(parts: Sequence[_Part], stretches: Sequence[range]) -> None:
    steps = [part.steps(stretch) for part, stretch in zip(parts, stretches, strict=True)]
    reached, job = [stretch.start for stretch in stretches], current_job()

    def work(at: int, start: int, stop: int) -> None:
        while reached[at] < stop:
            with job.running():
                reached[at] = next(steps[at])
            if sum(part.nbytes for part in parts) > job.memory_limit:
                hint = "Narrow it with WHERE or HAVING, or use `wb.Workspace(memory_limit=...)`."
                raise LimitError("The rule's result needs more memory than it may use.", hint=hint)

    threads.run_morsels(STAGE, stretches, work)


class _Part:
    """The replay of one stretch, from nothing or with the operator of the stretch before."""

    def __init__(self, history: _History, operator: Operator | None = None) -> None:
        self._history, self._is_new = history, operator is None
        self.operator = operator or operator_for(history.plan, history.shelf, evidence=False)
        self.began_with = self.operator.beginnings()
        self.batches: list[pa.RecordBatch] = []
        self.nbytes = 0

    def steps(self, stretch: range) -> Iterator[int]:
        """Says after each step how far it has come."""
        history, operator = self._history, self.operator
        for rows, watermark in history.batches(history.lead_in(stretch)) if self._is_new else ():
            for _ in operator.emit(operator.read(rows), watermark):
                yield stretch.start
        self.began_with = operator.beginnings()
        for rows, watermark in history.batches(stretch):
            for finished in operator.step(operator.read(rows), watermark):
                self.batches.append(finished.table)
                self.nbytes += finished.table.nbytes
                yield stretch.start
            yield rows.first - 1 + rows.count


class _History:
    """A table's events in order, on a shelf that threads share."""

    def __init__(self, outline: Outline, source: Source, clock: Clock, memo: ColumnMemo) -> None:
        names = list(source.names)
        if names:  # an empty list of dicts has none
            clock.require_time(names)
        draft = check_outline(outline, clock.time, clock.type)
        wanted = names if draft.reads_everything else [n for n in names if n in draft.used_names]
        scan = source.scan(wanted)
        table = scan.read() if names else pa.table({clock.time: pa.nulls(0)})
        times = _read_times(table[clock.time], clock)
        position = table.column_names.index(clock.time)
        table = table.set_column(position, clock.time, time_array(times.ticks, times.type))
        schema = pa.schema((field.name, types.normalise(field.type)) for field in table.schema)
        self.plan = _plan(outline, Layout(schema, clock.time, clock.type, bool(names)), names)

        self._memo, self._text = memo, table
        self._owner = scan.owner if isinstance(scan, MemoryScan) else scan
        self._order = stable_order(np.ascontiguousarray(times.ticks))
        table = _in_order(table, self._order)
        self.ticks = table[clock.time].to_numpy().view(np.int64) if len(table) else times.ticks
        if len(table) and max(-self.ticks[0], self.ticks[-1]) > LAST_TICK:
            hint = 'Cast the column to microseconds, as with `.dt.as_unit("us")`.'
            raise StreamError(f"A time in `{clock.time}` is too far from today.", hint=hint)
        if len(table) < JOINED_ROWS * max(column.num_chunks for column in table.columns):
            table = table.combine_chunks()
        self._batches = table.to_batches()
        self.shelf = Shelf(table.schema, self._batches)
        self._codes = dict(self._encode_texts()) if len(table) > BATCH_ROWS // 4 else {}
        self.stretches = self._split()

    def _encode_texts(self) -> Iterator[tuple[Variable, codes.Codes]]:
        """The codes of the text columns that the rule compares."""
        plan = self.plan
        tested = [plan.where, *plan.keys, *plan.conditions]
        tested += [
            r.value for r in plan.readings.values() if r.function in ("distinct", "min", "max")
        ]
        variables = {variable for value in tested for variable in value.variables}
        variables |= {
            v
            for read in variables & set(plan.readings)
            for v in plan.readings[read].value.variables
        }
        for variable, (name, *inner) in plan.fields.items():
            is_text = variable in variables and variable.type == types.STRING and not inner
            if is_text and (coded := self._encode(name)) is not None:
                in_order = coded.codes if self._order is None else coded.codes.take(self._order)
                yield variable, coded._replace(codes=in_order)

    def _encode(self, name: str) -> codes.Codes | None:
        column = self._text[name]
        if column.type not in (pa.string(), pa.string_view(), types.STRING):
            return coding.encode(column, name)
        most = len(column) // codes.ROWS_A_DISTINCT_TEXT
        return codes.remembered_codes(self._memo, self._owner, name, column, most)

    def _split(self) -> list[range]:
        count, outline = len(self.ticks), self.plan.outline
        has_no_end = not outline.bounds or (outline.window and outline.window.kind == "count")
        parts = threads.split(count)
        is_cheap = all(len(self.lead_in(part)) <= len(part) // 2 for part in parts)
        return parts if is_cheap and not (self.plan.keeps_state and has_no_end) else [range(count)]

    def lead_in(self, stretch: range) -> range:
        """The events before a stretch that its state depends on. For sessions and patterns, which
        may depend on any, those that it is likely to depend on.
        """
        outline, start = self.plan.outline, stretch.start
        if not (start and self.plan.keeps_state):
            return range(start, start)
        length = outline.window.size if outline.window else outline.within or 0

        def since(lengths: int) -> int:
            reach = lengths * length * self.plan.ticks_a_microsecond
            return int(np.searchsorted(self.ticks, max(int(self.ticks[start]) - reach, -LAST_TICK)))

        if outline.window and outline.window.kind != "session":
            return range(since(1), start)
        return range(max(0, min(since(2), start - int(len(stretch) * LEAD_IN_SHARE))), start)

    def batches(self, part: range) -> Iterator[tuple[Rows, int]]:
        """Each with the watermark that follows it."""
        first = 0
        for batch in self._batches:
            last = min(first + len(batch), part.stop)
            for start in range(max(first, part.start), last, BATCH_ROWS):
                stop = min(start + BATCH_ROWS, last)
                coded = {v: (c.codes[start:stop], c.values) for v, c in self._codes.items()}
                column = batch.slice(start - first, stop - start).column
                watermark = int(self.ticks[stop]) if stop < len(self.ticks) else END_OF_TIME
                yield as_rows(self.plan, stop - start, column, start + 1, codes=coded), watermark
            first += len(batch)


def _plan(outline: Outline, layout: Layout, names: Sequence[str]) -> Plan:
    """Columns that the rule does not use are not read, but a hint should know them."""
    unread = [pa.field(name, types.NULL) for name in names if name not in layout.schema.names]
    return plan_rule(outline, layout._replace(schema=pa.schema([*layout.schema, *unread])))


def _read_times(column: pa.ChunkedArray, clock: Clock) -> instants.Times:
    times = clock.read_column(column)
    for rows, problem in ((times.missing, "is empty"), (times.unreadable, "holds no time")):
        if len(rows):
            message = f"The column `{clock.time}` {problem} in {instants.name_rows(rows, column)}."
            raise StreamError(message, hint="Correct those rows, or filter them out first.")
    return times


def _in_order(table: pa.Table, order: np.ndarray | None) -> pa.Table:
    if order is None:
        return table
    tasks = [functools.partial(_take, column, order) for column in table.columns]
    return pa.table(threads.run_all("Ordering the events", tasks, len(table)), table.column_names)


def _take(column: pa.ChunkedArray, order: np.ndarray) -> pa.ChunkedArray:
    return takeable_chunks(column).take(order)
