"""How accepted rows gather into runs, and when a run fires."""

from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from workbench.engine.errors import LimitError
from workbench.engine.streams.feeds.functions import Row, Values
from workbench.engine.streams.feeds.options import Options

MOST_RUNS = 10_000


class Accepted(NamedTuple):
    number: int
    row: Row
    values: Values


# By row number and in order of arrival: any row can leave, and both ends are found, at once.
type Run = OrderedDict[int, Accepted]


class Runs:
    """The open runs, oldest first. There are several only for a non-consecutive match_recognise.

    `follows(row, last, length)` says whether a row may join a run that ends with `last`.
    """

    def __init__(self, options: Options, follows: Callable[[Row, Row, int], bool]) -> None:
        self._options = options
        self._follows = follows
        self._compares = options.match_type == "match_recognise"
        self._runs: list[Run] = []

    @property
    def oldest_length(self) -> int:
        return len(self._runs[0]) if self._runs else 0

    def expire(self, numbers: list[int]) -> None:
        has_changed = False
        for run in self._runs:
            for number in numbers:
                has_changed |= run.pop(number, None) is not None
        if has_changed:
            self._runs = _distinct([run for run in self._runs if run])

    def reject(self) -> None:
        if self._options.consecutive:
            self._runs = []

    def accept(self, accepted: Accepted) -> list[Run]:
        """Gives the runs that fire."""
        joined = self._runs
        if self._compares:
            joined = [
                run
                for run in self._runs
                if self._follows(accepted.row, run[next(reversed(run))].row, len(run))
            ]
        if not self._runs or len(joined) < len(self._runs):
            if self._options.consecutive:
                self._runs = []
            if len(self._runs) >= MOST_RUNS:
                raise LimitError(f"It would open more than {MOST_RUNS:,} runs.")
            joined = [*joined, OrderedDict()]
            self._runs.append(joined[-1])
        for run in joined:
            run[accepted.number] = accepted
        firing = [run for run in joined if len(run) >= self._options.matches > 0]
        if firing and self._options.restarts:
            fired = set(map(id, firing))
            self._runs = [run for run in self._runs if id(run) not in fired]
        return firing


def _distinct(runs: list[Run]) -> list[Run]:
    """Of equal runs, the oldest stays."""
    if len(runs) < 2:
        return runs
    kept = []
    alike: dict[tuple[int, int, int], list[Run]] = {}
    for run in runs:
        others = alike.setdefault((len(run), next(iter(run)), next(reversed(run))), [])
        if all(run.keys() != other.keys() for other in others):
            others.append(run)
            kept.append(run)
    return kept
