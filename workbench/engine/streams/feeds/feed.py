"""A named stream of rows with any number of windows."""

import datetime
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from workbench.engine.errors import StreamError, suggest
from workbench.engine.jobs import as_job, current_job
from workbench.engine.streams.feeds import summary
from workbench.engine.streams.feeds.functions import Row
from workbench.engine.streams.feeds.options import Options
from workbench.engine.streams.feeds.outbox import Outbox
from workbench.engine.streams.feeds.window import Window
from workbench.engine.streams.latest import KEPT
from workbench.engine.streams.times import Clock
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source

ROWS_AT_ONCE = 4096
_TIME_HINT = "A time is a datetime, ISO 8601 text, or seconds since 1970."

_IN_SECONDS = Clock(unit="s")


class Feed:
    """Rows go to each window, whose functions decide what it keeps and what it reports.

    `time` names the field that time windows read. Any thread may call any method.

    >>> trades = Feed("trades")
    >>> big = trades.window(
    ...     "big",
    ...     lambda row: [row["volume"]] if row["volume"] >= 100 else [],
    ...     lambda matches: sum(volume for [volume] in matches),
    ...     window_size=4,
    ...     number_of_matches=2,
    ... )
    >>> trades.push([{"volume": volume} for volume in (100, 5, 200, 300)])
    >>> big.results()
    [500]
    """

    def __init__(self, name: str, *, time: str = "timestamp") -> None:
        self.name = _checked_name(name, "feed")
        self.time = time
        self.lock = threading.RLock()
        self.outbox = Outbox()
        self.failure_log: deque[summary.Failure] = deque(maxlen=KEPT)
        self._windows: dict[str, Window] = {}  # replaced, never changed, so it needs no lock
        self._timed: list[Window] = []
        self._is_busy = False
        self._is_flushed = False

    def window(
        self,
        name: str,
        row_function: Callable[..., Any],
        reduce_function: Callable[[list[list[Any]]], Any] = list,
        *,
        window_size: float | datetime.timedelta | None = None,
        number_of_matches: int | None = None,
        window_type: str = "size",
        match_type: str = "standard",
        consecutive: bool | str = True,
        reset_strategy: str = "restart",
        parameters: Any = (),
    ) -> Window:
        """Add a window, in place of any with that name.

        The row function returns a list of values to accept a row, and an empty one to reject it.
        It gets those of `row`, `parameters`, `joins`, `other_row`, `sequence` and `first` that it
        names. The reduce function gets the accepted lists of a run that fires, oldest first.
        """
        name = _checked_name(name, "window")
        options = Options.read(
            window_size, number_of_matches, window_type, match_type, consecutive, reset_strategy
        )
        window = Window(self, name, row_function, reduce_function, options, parameters)
        with self.lock:
            self._check_open()
            self._set_windows(self._windows | {name: window})
        return window

    def remove(self, name: str) -> None:
        with self.lock:
            removed = self[name]
            self._set_windows({key: it for key, it in self._windows.items() if it is not removed})

    def __getitem__(self, name: str) -> Window:
        windows = self._windows
        if name not in windows:
            hint = suggest(str(name), windows, "windows")
            raise StreamError(f"The feed `{self.name}` has no window `{name}`.", hint=hint)
        return windows[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._windows)

    def push(self, rows: Any) -> None:
        """Take one dict, or the rows of any source in their order."""
        if isinstance(rows, (dict, Mapping)):
            self._take(rows, None)
        else:
            self._push_all(rows)

    def advance(self, time: object) -> None:
        """Say that it is now `time`, so that the time windows of a quiet feed move on."""
        instant = _IN_SECONDS.nanoseconds(time)
        if instant is None:
            raise StreamError(f"{time!r:.60} is not a time.", hint=_TIME_HINT)
        with self.lock:
            self._check_open()
            self._for_each(self._timed, lambda window: window.advance(instant))
        self.outbox.deliver()

    def flush(self) -> None:
        """End the feed: the last period of time closes, and subscribers have had every result."""
        with self.lock:
            if not self._is_flushed:
                self._check_open()
                self._is_flushed = True
                self._for_each(self._timed, Window.end_period)
        self.outbox.deliver(wait=True)

    def failures(self) -> Result:
        """The latest errors of row functions, reduce functions, joins and subscribers."""
        schema = pa.schema([(name, pa.large_string()) for name in summary.Failure._fields])
        with self.lock:
            return Result(pa.Table.from_pylist([it._asdict() for it in self.failure_log], schema))

    def __repr__(self) -> str:
        return f"<Feed {self.name}: {', '.join(self._windows) or 'no windows'}>"

    def _repr_html_(self) -> str:
        caption = f"Feed {self.name}{' (flushed)' * self._is_flushed}"
        return summary.html_table(caption, self._windows.values())

    def _set_windows(self, windows: dict[str, Window]) -> None:
        self._windows = windows
        self._timed = [window for window in windows.values() if window.options.is_timed]

    @as_job
    def _push_all(self, source: Any) -> None:
        self._check_not_flushed()
        rows: Iterable[Row]
        if isinstance(source, (list, tuple)) and all(isinstance(it, Mapping) for it in source):
            # They need not fit the types of a table.
            rows, count = source, len(source)
            given_times = (row.get(self.time) for row in source)
        else:
            table = as_source(source).to_arrow()
            rows, count = _rows_of(table), table.num_rows
            has_time = self.time in table.column_names
            timed_rows = _rows_of(table.select([self.time]) if has_time else table)
            given_times = (row.get(self.time) for row in timed_rows)
        # All are checked first, so that a push that fails has taken nothing.
        instants = self._checked_times(given_times) if self._timed else None
        job = current_job()
        for position, row in enumerate(rows):
            if position % ROWS_AT_ONCE == 0:
                job.report("Feeding", position / count)
            self._take(row, instants[position] if instants else None)

    def _checked_times(self, given: Iterable[object]) -> list[int]:
        instants, newest = [], None
        for position, value in enumerate(given):
            instant = self._instant(value, position)
            newest = instant if newest is None else max(newest, instant)
            self._check_in_time(instant, newest, value, position)
            instants.append(instant)
        return instants

    def _instant(self, value: object, position: int | None) -> int:
        instant = _IN_SECONDS.nanoseconds(value)
        if instant is None:
            found = "no" if value is None else f"{value!r:.60} as its"
            raise StreamError(
                f"{_row_name(position)} has {found} `{self.time}`, "
                f"and the feed `{self.name}` has a time window.",
                hint=f"{_TIME_HINT} Name another field with `wb.Feed(name, time=...)`.",
            )
        return instant

    def _check_in_time(
        self, instant: int, newest: int, value: object, position: int | None
    ) -> None:
        for window in self._timed:
            if window.is_too_late(instant, newest):
                raise StreamError(
                    f"{_row_name(position)} is too late for the window `{window.name}`, "
                    f"which has moved past its `{self.time}` of {value}.",
                    hint="Sort the rows by time, or pass them through a rule with a WATERMARK.",
                )

    def _take(self, row: Row, instant: int | None) -> None:
        with self.lock:
            self._check_open()
            if self._timed:
                value = row.get(self.time)
                instant = self._instant(value, None) if instant is None else instant
                self._check_in_time(instant, instant, value, None)
            windows = self._windows.values()
            for window in windows:
                window.look_up(row)
            self._for_each(windows, lambda window: window.take(row, instant or 0))
        self.outbox.deliver()

    def _for_each(self, windows: Iterable[Window], step: Callable[[Window], None]) -> None:
        self._is_busy = True
        try:
            for window in windows:
                step(window)
        finally:
            self._is_busy = False

    def _check_open(self) -> None:
        self._check_not_flushed()
        if self._is_busy:
            message = f"A row or reduce function cannot change its own feed, `{self.name}`."
            raise StreamError(message, hint="Do that in a subscriber.")

    def _check_not_flushed(self) -> None:
        if self._is_flushed:
            raise StreamError(f"The feed `{self.name}` has been flushed, which ended it.")


def _checked_name(name: object, kind: str) -> str:
    if not isinstance(name, str) or not name:
        raise StreamError(f"The name of a {kind} must be text, not {name!r:.60}.")
    return name


def _row_name(position: int | None) -> str:
    return "The row" if position is None else f"The row at position {position:,}"


def _rows_of(table: pa.Table) -> Iterator[Row]:
    for start in range(0, table.num_rows, ROWS_AT_ONCE):
        yield from Result(table[start : start + ROWS_AT_ONCE]).to_list()
