"""Signs of fraud that can be computed from an event log. None of them is proof."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from workbench.engine.errors import LLMError
from workbench.engine.llm.limits import check_number
from workbench.engine.llm.tasks.alignments import VariantAlignments
from workbench.engine.process.clock import DAY, HOUR
from workbench.engine.process.events import Events
from workbench.engine.process.groups import Summary, tally
from workbench.engine.process.log.log import EventLog
from workbench.engine.tables import types

RARE = 0.01
RARE_HOURS = 0.05
NIGHT_ENDS, NIGHT_BEGINS = 6, 22
THURSDAY, SATURDAY = 3, 5
RUSHED = 0.1
FAR_OUT_QUARTILE_RANGES = 3
NEAR_LIMIT = 0.95

MEANINGS = {
    "same_person": "one person did two activities that two different people must do",
    "skipped_step": "an activity that the process model requires was skipped",
    "rare_step": "an activity follows another in a way that is very rare",
    "unusual_person": "an activity was done by someone who hardly ever does it",
    "odd_hours": "an activity was done at night or on a weekend, which is rare for it",
    "rushed": "the case took less than a tenth of the usual time for its path",
    "high_amount": "the amount is far above the usual",
    "near_limit": "the amount is just below an approval limit",
}


class Indicator(NamedTuple):
    """`cases` marks the cases that show it, and `events` any events that it is about."""

    name: str
    cases: np.ndarray
    events: np.ndarray | None = None


def _of_events(name: str, events: Events, marked: np.ndarray) -> Indicator:
    return Indicator(name, events.count_in_cases(marked) > 0, marked)


def same_person(log: EventLog, pairs: Any) -> Indicator:
    is_pairs = isinstance(pairs, Sequence) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs
    )
    if not is_pairs:
        raise LLMError('`four_eyes` takes pairs of activities, as in [("Check", "Approve")].')
    events = log.events
    cases, marked = np.zeros(len(events.cases), bool), np.zeros(len(events), bool)
    for first, second in pairs:
        broken = np.zeros(len(events.cases), bool)
        broken[events.case_numbers(log.four_eyes(first, second).to_arrow()["case"])] = True
        marked |= (events.does(first) | events.does(second)) & broken[events.case_of_event]
        cases |= broken
    return Indicator("same_person", cases, marked)


def skipped_step(events: Events, alignments: VariantAlignments) -> Indicator:
    if not alignments.table["finished"].to_numpy().all():
        raise LLMError("Some cases are too hard to align.", hint="Leave out `model`.")
    skips = pc.list_value_length(alignments.table["skipped"]).to_numpy() > 0
    return Indicator("skipped_step", skips[events.variant_of_case])


def rare_step(events: Events) -> Indicator:
    """Rare steps and not rare variants, since in many logs most variants are rare."""
    steps = events.steps
    is_rare = tally(steps.of_event, len(steps.source), events.offsets).cases < RARE * len(
        events.cases
    )
    return _of_events("rare_step", events, np.append(is_rare, False)[steps.of_event])


def unusual_person(events: Events) -> Indicator:
    """Rare both in the activity and in the person's work, or a large team would all be unusual."""
    people, names = events.resources()
    known = np.flatnonzero(people >= 0)
    activities, people = events.codes[known], people[known]
    pairs = activities.astype(np.int64) * len(names) + people
    _, pair_of_event, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    totals = np.minimum(np.bincount(activities)[activities], np.bincount(people)[people])
    marked = np.zeros(len(events), bool)
    marked[known] = counts[pair_of_event] < RARE * totals
    return _of_events("unusual_person", events, marked)


def odd_hours(events: Events) -> Indicator:
    local = pc.local_timestamp(events.clock.instants(events.ends)).view(types.INTEGER).to_numpy()
    days, seconds = np.divmod(local // events.clock.per_second, DAY)
    is_night = (seconds < NIGHT_ENDS * HOUR) | (seconds >= NIGHT_BEGINS * HOUR)
    is_night &= seconds > 0  # midnight sharp is a date without a time
    is_odd = is_night | ((days + THURSDAY) % 7 >= SATURDAY)
    is_rare = np.bincount(events.codes, is_odd) < RARE_HOURS * np.bincount(events.codes)
    return _of_events("odd_hours", events, is_odd & is_rare[events.codes])


def rushed(events: Events) -> Indicator:
    durations, variants = events.durations, events.variant_of_case
    medians = Summary(variants, len(events.traces), durations).percentile(50)
    return Indicator("rushed", durations < RUSHED * medians[variants])


def case_amounts(events: Events, name: str) -> np.ndarray:
    """The largest amount of each case, or NaN."""
    column = events.attribute(name)
    if not types.is_number(column.type):
        raise LLMError(f"`{name}` holds {types.kind_of(column.type)}s, not amounts.")
    return np.fmax.reduceat(column.cast(types.FLOAT, safe=False).to_numpy(), events.firsts)


def of_amounts(amounts: np.ndarray, limit: float | None) -> Iterator[Indicator]:
    known = amounts[np.isfinite(amounts)]
    lower, upper = np.percentile(known, [25, 75]) if len(known) else (math.nan, math.nan)
    yield Indicator("high_amount", amounts > upper + FAR_OUT_QUARTILE_RANGES * (upper - lower))
    if limit is not None:
        check_number(limit, "limit", 0)
        yield Indicator("near_limit", (amounts >= NEAR_LIMIT * limit) & (amounts < limit))
