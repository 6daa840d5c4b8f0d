"""The rule language read literally, in plain Python, on events whose `t` counts seconds."""

import math
import statistics
from dataclasses import dataclass, field

import numpy as np


def _or_none(function, fewest=1):
    return lambda values: function(values) if len(values) >= fewest else None


AGGREGATES = {
    "COUNT({})": len,
    "DISTINCT_COUNT({})": lambda values: len(set(values)),
    "MIN({})": _or_none(min),
    "MAX({})": _or_none(max),
    "FIRST({})": _or_none(lambda values: values[0]),
    "LAST({})": _or_none(lambda values: values[-1]),
    "COLLECT({})": list,
    "TOPN({}, 3)": lambda values: sorted(values, reverse=True)[:3],
}
ON_NUMBERS = {
    **AGGREGATES,
    "SUM({})": _or_none(sum),
    "AVG({})": _or_none(statistics.fmean),
    "VARIANCE({})": _or_none(lambda values: float(statistics.variance(values)), 2),
    "STDDEV({})": _or_none(statistics.stdev, 2),
    "PERCENTILE({}, 30)": _or_none(lambda values: float(np.percentile(values, 30))),
}


def aggregate(form, name, events):
    return ON_NUMBERS[form]([event[name] for event in events if event.get(name) is not None])


def on_time(events, delay):
    """The events that are not late, in event order."""
    kept, newest = [], -math.inf
    for event in events:
        if event["t"] >= newest - delay:
            kept.append(event)
        newest = max(newest, event["t"])
    ordered = sorted(kept, key=lambda event: event["t"])
    return [{**event, "n": number} for number, event in enumerate(ordered)]


def windows(events, key_of, kind, size, slide):
    """Each window as (start, end, its events), in the order of the rows."""
    by_key, found = {}, []
    for event in events:
        by_key.setdefault(key_of(event), []).append(event)
    for own in by_key.values():
        found += _windows_of_key(own, kind, size, slide)
    if kind in ("HOPPING", "SESSION"):
        return sorted(found, key=lambda window: (window[1], window[2][0]["n"]))
    return sorted(found, key=lambda window: window[2][-1]["n"])


def _windows_of_key(events, kind, size, slide):
    if kind == "HOPPING":
        for start in range((events[0]["t"] - size) // slide * slide, events[-1]["t"] + 1, slide):
            if inside := [event for event in events if start <= event["t"] < start + size]:
                yield start, start + size, inside
        return
    run = []
    for count, event in enumerate(events, 1):
        time, so_far = event["t"], events[:count]
        if kind == "RUNNING":
            yield time, time, so_far
        elif kind == "SLIDING":
            yield time - size, time, [other for other in so_far if other["t"] > time - size]
        elif kind == "COUNT" and count % slide == 0:
            yield so_far[-size:][0]["t"], time, so_far[-size:]
        elif kind == "SESSION":
            run.append(event)
            if count == len(events) or events[count]["t"] > time + size:
                yield run[0]["t"], time + size, run
                run = []


@dataclass
class Step:
    types: str
    least: int = 1
    most: float = 1
    negated: bool = False
    test: object = None

    def fits(self, event, taken):
        is_type = not self.types or event["type"] in self.types
        return is_type and (self.test is None or self.test(event, taken))


@dataclass(eq=False)
class Attempt:
    key: object
    taken: list = field(default_factory=list)

    def of(self, position):
        return [event for step, event in self.taken if step == position]

    @property
    def events(self):
        return [event for _, event in self.taken]


def matches(events, key_of, kind, steps, *, within, strict, overlapping):
    """Each match as (start, end, its attempt), in the order of the rows."""
    goal = max(at for at, step in enumerate(steps) if not step.negated)
    attempts, found = [], []

    def is_complete(attempt):
        if kind != "SEQ":
            return kind == "OR" or len(attempt.taken) == len(steps)
        return len(attempt.of(goal)) >= steps[goal].least

    def match(attempt, end):
        found.append((attempt.events[0]["t"], end, attempt))
        attempts.remove(attempt)
        for other in list(attempts):
            began_before = other.events[0]["n"] <= attempt.events[-1]["n"]
            if not overlapping and other.key == attempt.key and began_before:
                attempts.remove(other)

    def expire(now):
        for attempt in list(attempts):
            deadline = attempt.events[0]["t"] + within
            if attempt in attempts and deadline <= now:
                if steps[-1].negated and is_complete(attempt):
                    match(attempt, deadline)
                else:
                    attempts.remove(attempt)

    def take(attempt, position, event):
        attempt.taken.append((position, event))
        if matched := is_complete(attempt) and not steps[-1].negated:
            match(attempt, event["t"])
        return matched

    for event in events:
        expire(event["t"])
        matched = False
        for attempt in list(attempts):
            if attempt.key == key_of(event) and attempt in attempts:
                position = _next_position(kind, steps, attempt, event)
                if position == "dies" or (position is None and strict):
                    attempts.remove(attempt)
                elif position is not None:
                    matched |= take(attempt, position, event)
        new = Attempt(key_of(event))
        starts = [at for at, step in enumerate(steps) if kind != "SEQ" or at == 0]
        starts = [at for at in starts if steps[at].fits(event, new)]
        if starts and (overlapping or not matched):
            attempts.append(new)
            take(new, starts[0], event)
    expire(10**9)
    return found


def _next_position(kind, steps, attempt, event):
    if kind != "SEQ":
        unfilled = (at for at in range(len(steps)) if not attempt.of(at))
        return next((at for at in unfilled if steps[at].fits(event, attempt)), None)
    here = attempt.taken[-1][0]
    if len(attempt.of(here)) >= steps[here].least:
        forbidden = []
        for at in range(here + 1, len(steps)):
            if steps[at].negated:
                forbidden.append(steps[at])
            elif steps[at].fits(event, attempt):
                return at
            elif steps[at].least:
                break
        if any(step.fits(event, attempt) for step in forbidden):
            return "dies"
    if len(attempt.of(here)) < steps[here].most and steps[here].fits(event, attempt):
        return here
    return None
