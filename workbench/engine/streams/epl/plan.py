"""A rule bound to the columns of its stream."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from workbench.engine.errors import QueryError
from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Expr, Variable
from workbench.engine.streams.epl.outline import Outline

type Path = tuple[str, ...]

# The step of a reading that covers every event taken.
EVERY_STEP = -1


class Reading(NamedTuple):
    """Something read off the events of a window, an attempt or one of its steps.

    `function` is an aggregate, "latest" for the last event's value even where that is NULL, or
    "start" and "end" for the bounds. `value` is over one event's fields. `name` stays the same
    when the stream's columns change, and so finds the reading's state in a checkpoint.
    """

    function: str
    name: str
    step: int = EVERY_STEP
    value: Expr = tree.TRUE
    setting: float = 0


@dataclass(frozen=True)
class Plan:
    """`where` and `keys` are over `fields`, `having` and `columns` over `readings`, and each step's
    condition over both. `unseen` has the error for each field that no event has had so far.
    """

    outline: Outline
    time: Variable
    fields: Mapping[Variable, Path]
    readings: Mapping[Variable, Reading]
    where: Expr
    keys: tuple[Expr, ...]
    conditions: tuple[Expr, ...]
    having: Expr
    columns: Mapping[str, Expr]
    unseen: Mapping[Path, QueryError]
    reads_everything: bool

    @property
    def keeps_state(self) -> bool:
        functions = {reading.function for reading in self.readings.values()}
        return bool(self.outline.bounds) or not functions <= {"latest"}

    @property
    def ticks_a_microsecond(self) -> int:
        return 1000 if self.time.type.unit == "ns" else 1

    @property
    def used_names(self) -> list[str]:
        return list(dict.fromkeys(path[0] for path in self.fields.values()))
