"""What is doubtful about a log, and what was done about it."""

import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ProcessError, suggest
from workbench.engine.process.events import Events
from workbench.engine.tables import coding
from workbench.engine.tables.instants import NO_ROWS
from workbench.engine.tables.result import Result

SET_ASIDE = "Set aside."
# The activities with which this share of undisturbed cases end count as the usual ends.
USUAL_SHARE = 0.95
LONG_CASE_PERCENTILE = 90

EFFECTS = {
    "blank rows": SET_ASIDE,
    "missing cases": SET_ASIDE,
    "missing activities": SET_ASIDE,
    "missing times": SET_ASIDE,
    "unreadable times": SET_ASIDE,
    "other lifecycle steps": "Set aside: they neither start nor end an activity.",
    "unpaired starts": "Kept as events that take no time.",
    "unpaired ends": "Kept as events that take no time.",
    "starts after ends": "Kept as events that take no time.",
    "ties": "At the same time as the event before. Kept in the order of rows, or of `order=`.",
    "out of order": "In a row above an earlier event of their case. Sorted by time.",
    "duplicates": "The same case, activity and time as another event. Kept.",
    "lookalike activities": "Spelt as a commoner one but for case, spaces or Unicode. Kept apart.",
    "unfinished cases": "Their last events: near the log's end, and no usual way to end. Kept.",
    "cases begun earlier": "Their first events: near the log's start, and no usual start. Kept.",
}


def _following(events: Events, differs: np.ndarray) -> np.ndarray:
    """The events, but for the first of each case, where `differs` holds of them and the last."""
    marked = np.zeros(len(events), bool)
    marked[1:] = differs
    marked[events.firsts] = False
    return np.flatnonzero(marked)


def _ties(events: Events) -> np.ndarray:
    return _following(events, (events.ends[1:] == events.ends[:-1]) & events.clock.timed)


def _out_of_order(events: Events) -> np.ndarray:
    return _following(events, events.rows[1:] < events.rows[:-1])


def _duplicates(events: Events) -> np.ndarray:
    ties = _ties(events)
    together = np.union1d(ties - 1, ties)
    instants = np.cumsum(~np.isin(together, ties))
    _, firsts = np.unique(instants << 32 | events.codes[together], return_index=True)
    return np.delete(together, firsts)


def _lookalikes(events: Events) -> np.ndarray:
    counts = np.bincount(events.codes, minlength=len(events.labels))
    seen, is_lookalike = set(), np.zeros(len(counts), bool)
    for code in np.argsort(-counts, kind="stable"):
        plain = " ".join(unicodedata.normalize("NFKC", events.labels[code]).casefold().split())
        is_lookalike[code] = plain in seen
        seen.add(plain)
    return np.flatnonzero(is_lookalike[events.codes])


def _cut_off(events: Events, edges: np.ndarray, direction: int) -> np.ndarray:
    """Of each case's first or last event, those that the export's window probably made so."""
    if not len(events) or not events.clock.timed:
        return NO_ROWS
    starts, ends = events.case_starts, events.ends[events.lasts]
    reach = np.percentile(ends - starts, LONG_CASE_PERCENTILE)
    ticks = direction * events.ends[edges]
    is_near = ticks >= ticks.max() - reach
    counts = np.bincount(events.codes[edges[~is_near]], minlength=len(events.activities))
    if not counts.any():
        return NO_ROWS
    commonest = np.sort(counts)[::-1]
    rarest_usual = commonest[np.searchsorted(np.cumsum(commonest), USUAL_SHARE * counts.sum())]
    return edges[is_near & (counts[events.codes[edges]] < rarest_usual)]


_CHECKS: dict[str, Callable[[Events], np.ndarray]] = {
    "ties": _ties,
    "out of order": _out_of_order,
    "duplicates": _duplicates,
    "lookalike activities": _lookalikes,
    "unfinished cases": lambda events: _cut_off(events, events.lasts, 1),
    "cases begun earlier": lambda events: _cut_off(events, events.firsts, -1),
}


def _rows(events: Events, check: str) -> np.ndarray:
    if check in _CHECKS:
        return events.rows[_CHECKS[check](events)]
    return events.origin.findings.get(check, NO_ROWS)


def set_aside(events: Events) -> int:
    """How many of the source's rows are no part of any event."""
    checks = [check for check, effect in EFFECTS.items() if effect.startswith("Set aside")]
    return sum(len(_rows(events, check)) for check in checks)


def report(events: Events) -> Result:
    origin = events.origin
    rows = [(check, len(_rows(events, check)), effect) for check, effect in EFFECTS.items()]
    rows.append(("empty traces", origin.empty_traces, "XES traces with no events. Not cases."))
    checks, counts, effects = zip(*rows, strict=True)
    shares = np.array(counts) / max(origin.row_count, 1)
    return Result(pa.table({"check": checks, "rows": counts, "share": shares, "effect": effects}))


def rows_behind(events: Events, check: str) -> Result:
    if check not in EFFECTS:
        raise ProcessError(f"There is no check `{check}`.", hint=suggest(check, EFFECTS, "checks"))
    rows, origin = np.sort(_rows(events, check)).astype(np.int64), events.origin
    columns = {name: coding.plain(origin.column(name)).take(rows) for name in origin.table.names}
    return Result(pa.table({"source_row": rows + 1} | columns))
