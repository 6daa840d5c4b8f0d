"""A rule's state as named columns, free of addresses, of the numbers of texts, and of values that
its events can give again. So it can be loaded by a plan whose columns have wider types, and by
another process.
"""

from collections.abc import Iterator

import numpy as np

from workbench.engine.streams.epl.plan import EVERY_STEP
from workbench.engine.streams.running import machine, measures
from workbench.engine.streams.running.layout import Measure
from workbench.engine.streams.running.operator import State
from workbench.engine.streams.running.stateful import StatefulOperator

type Columns = dict[str, np.ndarray]

# A column whose name ends like this holds the numbers of events.
EVENT = "event"

_HEADER = {
    "start": machine.START,
    "mark": machine.MARK,
    "first event": machine.FIRST,
    "last event": machine.LAST,
    "end": machine.END,
}
_SPREAD = (("count", np.float64), ("mean", np.float64), ("squares", np.float64))
_PARTS: dict[int, tuple[tuple[str, type], ...]] = {
    measures.COUNT: (("count", np.int64),),
    measures.SUM: (("count", np.int64), ("sum", np.int64)),
    measures.FLOAT_SUM: (("count", np.int64), ("sum", np.float64)),
    measures.MEAN: (("count", np.int64), ("sum", np.float64)),
    measures.VARIANCE: _SPREAD,
    measures.DEVIATION: _SPREAD,
}


def _stored_words(operator: StatefulOperator) -> Iterator[tuple[str, int, type]]:
    yield from ((name, word, np.int64) for name, word in _HEADER.items())
    for measure, first in operator.layout.word_of.items():
        if measure.kind == measures.LATEST and measure.step == EVERY_STEP:
            yield "last event", first, np.int64
        elif not measure.is_bag:
            for at, (part, dtype) in enumerate(_PARTS.get(measure.kind, ((EVENT, np.int64),))):
                yield f"{measure.name}: {part}", first + at, dtype


def save_records(operator: StatefulOperator, records: np.ndarray) -> Columns:
    stored = _stored_words(operator)
    return {name: records[:, word].copy().view(dtype) for name, word, dtype in stored}


def load_records(
    operator: StatefulOperator, columns: Columns, width: int, events: np.ndarray
) -> np.ndarray:
    records = np.zeros((len(columns["mark"]), width), np.int64)
    for name, word, dtype in _stored_words(operator):
        records[:, word] = columns[name].astype(dtype).view(np.int64)
    for measure, word in operator.layout.word_of.items():
        if measure.chooses and measure.words > 1:
            records[:, word + 1] = _values(operator, measure, events, records[:, word])
    return records


def _values(
    operator: StatefulOperator, measure: Measure, events: np.ndarray, numbers: np.ndarray
) -> np.ndarray:
    return events[numbers, operator.word_of[measure.value]]


def _bags(operator: StatefulOperator) -> Iterator[tuple[int, Measure]]:
    return ((at, measure) for at, measure in enumerate(operator.layout.measures) if measure.is_bag)


def save_bags(operator: StatefulOperator, pool: int, owners: np.ndarray) -> State:
    """An item's owner is its place among the `owners`."""
    state, lists = {}, operator.pools[machine.LISTS]
    for at, measure in _bags(operator):
        counts = np.empty(len(owners), np.int64)
        lists.empty()
        measures.list_bags(operator.address, pool, at, np.ascontiguousarray(owners), counts)
        events, copies = lists.records[1:].T.copy()
        places = np.repeat(np.arange(len(owners)), counts)
        state[f"values of {measure.name}"] = {"owner": places, EVENT: events, "copies": copies}
    return state


def load_bags(
    operator: StatefulOperator, state: State, pool: int, owners: np.ndarray, events: np.ndarray
) -> None:
    for at, measure in _bags(operator):
        saved = state[f"values of {measure.name}"]
        if measure.kind == measures.PILE:  # a tree may have been saved under this name
            saved = {name: np.repeat(column, saved["copies"]) for name, column in saved.items()}
        values = _values(operator, measure, events, saved[EVENT])
        items = np.column_stack([owners[saved["owner"]], values, saved[EVENT], saved["copies"]])
        measures.fill_bags(operator.address, pool, at, items)


def renumber(state: State, count: int) -> tuple[np.ndarray, State]:
    """The events that a state refers to, of `count`, and the state with them counted from 1."""
    columns = [(table, name) for table in state.values() for name in table if name.endswith(EVENT)]
    used = np.zeros(count + 1, bool)
    for table, name in columns:
        used[table[name]] = True
    used[0] = False
    numbers = np.cumsum(used)
    for table, name in columns:
        table[name] = numbers[table[name]]
    return np.flatnonzero(used), state


def chains(owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For records 1, 2, ...: the next and the previous one with the same owner, or 0."""
    order = np.argsort(owners, kind="stable")
    same = owners[order][1:] == owners[order][:-1]
    following, preceding = np.zeros((2, len(owners)), np.int64)
    following[order[:-1][same]] = order[1:][same] + 1
    preceding[order[1:][same]] = order[:-1][same] + 1
    return following, preceding
