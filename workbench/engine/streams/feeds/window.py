"""One window of a feed: it expires, tests, gathers and reduces rows."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from workbench.engine.errors import LimitError, StreamError
from workbench.engine.streams.feeds import functions, summary
from workbench.engine.streams.feeds.functions import Row, Values
from workbench.engine.streams.feeds.joins import Join, Joins
from workbench.engine.streams.feeds.options import Options
from workbench.engine.streams.feeds.runs import Accepted, Runs
from workbench.engine.streams.feeds.store import Store, Template
from workbench.engine.streams.latest import KEPT

if TYPE_CHECKING:
    from workbench.engine.streams.feeds.feed import Feed

MOST_ROWS = 10_000_000


class Window:
    """Made by `Feed.window`. Its feed calls the methods that take rows, one row at a time."""

    def __init__(
        self,
        feed: Feed,
        name: str,
        row_function: Callable[..., Any],
        reduce_function: Callable[[list[list[Any]]], Any],
        options: Options,
        parameters: Any,
    ) -> None:
        functions.require_function(reduce_function, "A reduce function")
        self.feed = feed
        self.name = name
        self.options = options
        self.parameters = parameters
        self.newest: int | None = None
        self._test = functions.with_all_arguments(row_function)
        self._reduce = reduce_function
        self._store = Store(name)
        self._runs = Runs(options, self._follows)
        self._is_periodic = options.match_type == "every"
        self._period: list[Values] = []
        self._joins: tuple[Join, ...] = ()
        self._joined: Joins | None = Joins()
        self._subscribers: dict[object, Callable[[Any], object]] = {}
        self._results: deque[Any] = deque(maxlen=KEPT)
        self._counts = {"rows": 0, "accepted": 0, "fired": 0, "failures": 0}

    def subscribe(self, callback: Callable[[Any], object]) -> Callable[[], None]:
        """`callback` gets each result of the reduce function. Gives `unsubscribe`."""
        functions.require_function(callback, "A subscriber")
        token = object()
        self._subscribers[token] = callback

        def unsubscribe() -> None:
            self._subscribers.pop(token, None)

        return unsubscribe

    def results(self) -> list[Any]:
        """The latest results of the reduce function, oldest first."""
        return list(self._results)

    @property
    def counts(self) -> dict[str, int]:
        return self._counts | {"held": len(self._store)}

    def search(self, template: Sequence[Any] | None = None, *, row: Row | None = None) -> list[Any]:
        """The accepted lists still in the window that equal the template, oldest first.

        `"_"` matches anything. Given a `row`, `"Obj.f"` stands for its field `f`.
        """
        if template is None:
            return self._store.lists()
        wanted = Template.read(template)
        return self._store.search(wanted if row is None else wanted.filled(row))

    def join(self, other: Window, template: Sequence[Any], *, substitute: bool = True) -> Window:
        """Search `other` for each new row, and give the row function what is found as `joins`."""
        if not isinstance(other, Window):
            message = f"Only a window can be joined, not a {type(other).__name__}."
            raise StreamError(message, hint="Get one with `feed['name']`.")
        join = Join(other.feed, other.name, Template.read(template), substitute)
        other._store.check(join.template)
        with self.feed.lock:
            if join not in self._joins:
                self._joins += (join,)
        return self

    def __repr__(self) -> str:
        return f"<Window {self.name} of {self.feed.name}: {self.options}>"

    def _repr_html_(self) -> str:
        return summary.html_table(f"A window of the feed {self.feed.name}", [self])

    def is_too_late(self, time: int, newest: int) -> bool:
        newest = newest if self.newest is None else max(newest, self.newest)
        size = self.options.size
        return time // size < newest // size if self._is_periodic else time < newest - size

    def look_up(self, row: Row) -> None:
        """Run the joins. If one fails, the row is rejected."""
        self._joined = Joins()
        try:
            for feed, name, template, substitutes in self._joins:
                found = feed[name]._store.search(template.filled(row) if substitutes else template)
                if found:
                    self._joined.append([feed.name, name, found])
        except Exception as error:
            self._joined = None
            self._fail("join", error, row)

    def advance(self, time: int) -> None:
        """Let time pass in a time window."""
        if self.newest is not None and time <= self.newest:
            return
        size = self.options.size
        if self._is_periodic and self.newest is not None and time // size > self.newest // size:
            self.end_period()
        self.newest = time
        self._expire(time - size)

    def take(self, row: Row, time: int) -> None:
        options, counts = self.options, self._counts
        counts["rows"] += 1
        number = counts["rows"]
        if options.is_timed:
            self.advance(time)
        else:
            self._expire(number - options.size + 1)

        row = dict(row)  # neither the caller nor another window's function can change it
        values = self._first_test(row)
        try:
            if values:
                self._accept(Accepted(number, row, values), time if options.is_timed else number)
            else:
                self._runs.reject()
        except LimitError as error:
            self._fail("limit", error, row)
        if self._is_periodic and not options.is_timed and number % options.size == 0:
            self.end_period()

    def end_period(self) -> None:
        period, self._period = self._period, []
        if len(period) >= self.options.matches > 0:
            self._fire(period)

    def _expire(self, oldest_kept: int) -> None:
        if numbers := self._store.expire(oldest_kept):
            self._runs.expire(numbers)

    def _first_test(self, row: Row) -> Values:
        if self._joined is None:
            return ()
        length = len(self._period) if self._is_periodic else self._runs.oldest_length
        try:
            answer = self._test(self.parameters, self._joined, row, None, length, True)
            return functions.accepted_values(answer, row)
        except Exception as error:
            self._fail("row function", error, row)
            return ()

    def _follows(self, row: Row, last: Row, length: int) -> bool:
        try:
            return bool(self._test(self.parameters, self._joined, row, last, length, False))
        except Exception as error:
            self._fail("row function", error, row)
            return False

    def _accept(self, accepted: Accepted, age: int) -> None:
        if len(self._store) >= MOST_ROWS:
            raise LimitError(f"The window would hold more than {MOST_ROWS:,} rows.")
        self._store.add(accepted.number, age, accepted.values)
        self._counts["accepted"] += 1
        if self._is_periodic:
            self._period.append(accepted.values)
            return
        for run in self._runs.accept(accepted):
            self._fire([each.values for each in run.values()])

    def _fire(self, matches: Iterable[Values]) -> None:
        self._counts["fired"] += 1
        lists = list(map(list, matches))
        try:
            result = self._reduce(lists)
        except Exception as error:
            self._fail("reduce function", error, lists)
            return
        self._results.append(result)
        for token in list(self._subscribers):
            self.feed.outbox.calls.append(functools.partial(self._tell, token, result))

    def _tell(self, token: object, result: Any) -> None:
        callback = self._subscribers.get(token)
        try:
            if callback is not None:
                callback(result)
        except Exception as error:
            self._fail("subscriber", error, result)

    def _fail(self, stage: str, error: Exception, given: object) -> None:
        with self.feed.lock:
            self._counts["failures"] += 1
            self.feed.failure_log.append(summary.failure(self.name, stage, error, given))
