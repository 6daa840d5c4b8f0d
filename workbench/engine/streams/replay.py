"""A rule over a whole table, in the order of its times."""

import functools
from collections.abc import Callable, Iterator, Sequence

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
from workbench.engine.streams.running.operator import BATCH_ROWS
from workbench.engine.streams.running.shelf import JOINED_ROWS, Shelf, as_rows
from workbench.engine.streams.times import LAST_TICK, Clock, time_array
from workbench.engine.tables import coding, instants, types
from workbench.engine.tables.source import MemoryScan, Source

STAGE = "Replaying the events"


def replay(outline: Outline, source: Source, clock: Clock, memo: ColumnMemo) -> pa.Table:
    history = _History(outline, source, clock, memo)
    job, stretches = current_job(), history.stretches()
    tables: list[list[pa.RecordBatch]] = [[] for _ in stretches]
    runs = [
        history.run(stretch, kept.append) for stretch, kept in zip(stretches, tables, strict=True)
    ]
    reached = [stretch.start for stretch in stretches]

    def work(part: int, start: int, stop: int) -> None:
        while reached[part] < stop:
            reached[part] = next(runs[part])
            if history.nbytes > job.memory_limit:
                hint = "Narrow it with WHERE or HAVING, or use `wb.Workspace(memory_limit=...)`."
                raise LimitError("The rule's result needs more memory than it may use.", hint=hint)

    threads.run_morsels(STAGE, stretches, work)
    batches = [batch for kept in tables for batch in kept]
    if not batches:
        batches = [operator_for(history.plan, history.shelf, evidence=False).nothing().table]
    return pa.concat_tables((pa.table(batch) for batch in batches), promote_options="permissive")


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
        self._codes = dict(self._encode_texts()) if len(table) > BATCH_ROWS else {}
        self.nbytes = 0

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

    def stretches(self) -> list[range]:
        """Parts for threads, where a window needs few of the events before its part."""
        count, window = len(self.ticks), self.plan.outline.window
        if self.plan.keeps_state and (window is None or window.kind not in ("fixed", "sliding")):
            return [range(count)]
        parts = threads.split(count)
        is_cheap = all(part.start - self._first_needed(part) <= len(part) // 2 for part in parts)
        return parts if is_cheap else [range(count)]

    def _first_needed(self, stretch: range) -> int:
        window = self.plan.outline.window
        if window is None or not stretch.start:
            return stretch.start
        earliest = self.ticks[stretch.start] - window.size * self.plan.ticks_a_microsecond
        return int(np.searchsorted(self.ticks, earliest))

    def run(self, stretch: range, keep: Callable[[pa.RecordBatch], object]) -> Iterator[int]:
        """Replay a stretch, and say after each step how far it has come."""
        operator = operator_for(self.plan, self.shelf, evidence=False)
        for part in (range(self._first_needed(stretch), stretch.start), stretch):
            for rows in self._rows(part):
                stop = rows.first - 1 + rows.count
                watermark = int(self.ticks[stop]) if stop < len(self.ticks) else END_OF_TIME
                for finished in operator.step(operator.read(rows), watermark):
                    if part is stretch:
                        keep(finished.table)
                        self.nbytes += finished.table.nbytes
                    yield stretch.start
                yield max(stop, stretch.start)

    def _rows(self, part: range) -> Iterator[Rows]:
        first = 0
        for batch in self._batches:
            last = min(first + len(batch), part.stop)
            for start in range(max(first, part.start), last, BATCH_ROWS):
                stop = min(start + BATCH_ROWS, last)
                coded = {v: (c.codes[start:stop], c.values) for v, c in self._codes.items()}
                column = batch.slice(start - first, stop - start).column
                yield as_rows(self.plan, stop - start, column, start + 1, codes=coded)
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
    return column.take(order)
