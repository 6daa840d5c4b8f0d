"""A plan at work: events go in, in order, and rows come out."""

from collections.abc import Callable, Iterator

import numpy as np

from workbench.engine.expressions.tree import Expr, Variable
from workbench.engine.streams.epl.plan import Plan
from workbench.engine.streams.running.columns import CannotCompute, Rows, blank_rows, failures_among
from workbench.engine.streams.running.machine import NUMBER, ROW_LAST, ROW_WORDS, TIME
from workbench.engine.streams.running.output import Emitted, Finished, Origin, Output
from workbench.engine.streams.running.shelf import Shelf
from workbench.engine.streams.running.vocabulary import Vocabulary
from workbench.engine.streams.running.words import ROW_NUMBER, Feeds, Words

BATCH_ROWS = 1 << 16

type OnFailures = Callable[[Emitted, dict[int, CannotCompute]], None]
type State = dict[str, dict[str, np.ndarray]]


class Operator:
    """A rule without state, which gives a row for each event that passes. Others build on it.

    `read` may fail on an event, and changes nothing. `step` takes what it read.
    """

    def __init__(self, plan: Plan, shelf: Shelf) -> None:
        self.plan, self.shelf = plan, shelf
        self.texts = Vocabulary()
        self._feeds = Feeds(self.texts)
        self._prepare()

    def _prepare(self) -> None:
        origins = {variable: Origin("event", ROW_LAST) for variable in self.plan.readings}
        passes, *inputs = map(self._feeds.lower, (self.plan.where, self.plan.time, ROW_NUMBER))
        self._connect(passes, inputs, origins)

    def _connect(self, passes: Expr, inputs: list[Expr], origins: dict[Variable, Origin]) -> None:
        self._words = Words(self._feeds, passes, inputs)
        self._output = Output(self.plan, origins)

    @property
    def open_count(self) -> int:
        """How many keys have an open window, or how many attempts are open."""
        return 0

    def beginnings(self) -> np.ndarray:
        """The first events of the open sessions or attempts. They settle all else in the state."""
        return np.empty(0, np.int64)

    def read(self, rows: Rows) -> np.ndarray:
        return self._words(rows)

    def no_events(self) -> np.ndarray:
        return self._words(blank_rows(0))

    def step(
        self, events: np.ndarray, watermark: int, on_failures: OnFailures | None = None
    ) -> Iterator[Finished]:
        """Each batch that it yields holds only until the next is asked for.

        Given `on_failures`, rows that cannot be computed go there and are left out.
        """
        for emitted in self.emit(events, watermark):
            try:
                finished = self._finish(emitted)
            except CannotCompute:
                if on_failures is None:
                    raise
                finished = self._finish(self._without_failures(emitted, on_failures))
            if finished is not None:
                yield finished

    def _finish(self, emitted: Emitted) -> Finished | None:
        emitted = self._output.passing(emitted, self.shelf)
        if not len(emitted.rows):
            return None
        return Finished(self._output.table(emitted, self.shelf), emitted)

    def _without_failures(self, emitted: Emitted, on_failures: OnFailures) -> Emitted:
        count = len(emitted.rows)
        failures = failures_among(count, lambda places: self._finish(emitted.take(places)))
        on_failures(emitted, failures)
        return emitted.take(np.setdiff1d(np.arange(count), list(failures)))

    def nothing(self) -> Finished:
        """No rows, with the columns that rows would have."""
        rows = np.empty((0, ROW_WORDS + len(self.plan.readings) + 1), np.int64)
        emitted = Emitted(rows, rows[:, :2], rows)
        return Finished(self._output.table(emitted, self.shelf), emitted)

    def evidence(self, emitted: Emitted) -> tuple[np.ndarray, np.ndarray]:
        """For the latest events behind each row: where each row's start, and their numbers."""
        return np.arange(len(emitted.rows) + 1), emitted.rows[:, ROW_LAST]

    def emit(self, events: np.ndarray, watermark: int) -> Iterator[Emitted]:
        yield Emitted(events[:, [TIME, TIME, NUMBER, NUMBER]])

    def save(self) -> tuple[np.ndarray, State]:
        """The numbers of the events that are still needed, and the state, which renumbers them."""
        return np.empty(0, np.int64), {}

    def load(self, state: State) -> None:
        """Take over a saved state, whose events are on the shelf."""
