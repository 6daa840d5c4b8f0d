"""What is doubtful about a log, and what was done about it."""

import functools
import unicodedata
from collections.abc import Callable, Collection

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ProcessError, suggest
from workbench.engine.process import samples
from workbench.engine.process.events import Events
from workbench.engine.tables import coding
from workbench.engine.tables.instants import NO_ROWS
from workbench.engine.tables.result import Result

# A check looks at the whole log, and gives what finds its events in any share of that.
type Finder = Callable[[Events], np.ndarray]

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


def _doing(events: Events, labels: Collection[str]) -> np.ndarray:
    return np.array([label in labels for label in events.labels], bool)


def _lookalikes(events: Events) -> Finder:
    counts = events.measure(samples.activities).counts.events
    seen, lookalikes = set(), set()
    for code in np.argsort(-counts, kind="stable"):
        plain = " ".join(unicodedata.normalize("NFKC", events.labels[code]).casefold().split())
        if plain in seen:
            lookalikes.add(events.labels[code])
        seen.add(plain)
    return lambda share: np.flatnonzero(_doing(share, lookalikes)[share.codes])


def _spans(events: Events) -> samples.Sample:
    return samples.all_cases(events, events.ends[events.lasts] - events.case_starts)


def _cut_off(events: Events, direction: int, reach: Callable[[], float]) -> Finder:
    """Of each case's first or last event, those that the export's window probably made so."""
    if not len(events) or not events.clock.timed:
        return lambda _: NO_ROWS

    def edges(share: Events) -> tuple[np.ndarray, np.ndarray]:
        these = share.lasts if direction > 0 else share.firsts
        return these, direction * share.ends[these]

    def outermost(share: Events) -> int:
        return edges(share)[1].max(initial=np.iinfo(np.int64).min)

    def chosen(share: Events, *, near: bool) -> np.ndarray:
        these, ticks = edges(share)
        return these[(ticks >= threshold) == near]

    threshold = max(events.shares.gather(outermost)) - reach()
    others = events.measure(lambda share: samples.counted(share, chosen(share, near=False)))
    counts = others.counts.events
    if not counts.any():
        return lambda _: NO_ROWS
    commonest = np.sort(counts)[::-1]
    rarest_usual = commonest[np.searchsorted(np.cumsum(commonest), USUAL_SHARE * counts.sum())]
    unusual = {events.labels[code] for code in np.flatnonzero(counts < rarest_usual)}

    def find(share: Events) -> np.ndarray:
        these = chosen(share, near=True)
        return these[_doing(share, unusual)[share.codes[these]]]

    return find


def _finders(events: Events, checks: Collection[str]) -> dict[str, Finder | None]:
    """None for a check that loading has made."""

    @functools.cache
    def reach() -> float:
        return events.measure(_spans).times.percentile(LONG_CASE_PERCENTILE)[0]

    makers: dict[str, Callable[[], Finder]] = {
        "ties": lambda: _ties,
        "out of order": lambda: _out_of_order,
        "duplicates": lambda: _duplicates,
        "lookalike activities": lambda: _lookalikes(events),
        "unfinished cases": lambda: _cut_off(events, 1, reach),
        "cases begun earlier": lambda: _cut_off(events, -1, reach),
    }
    return {check: makers[check]() if check in makers else None for check in checks}


def _rows(share: Events, check: str, find: Finder | None) -> np.ndarray:
    return share.origin.findings.get(check, NO_ROWS) if find is None else share.rows[find(share)]


def _count(events: Events, checks: Collection[str]) -> np.ndarray:
    def count(share: Events) -> np.ndarray:
        return np.array([len(_rows(share, *finder)) for finder in finders.items()])

    finders = _finders(events, checks)
    return events.shares.reduce(count, np.add.reduce)


def set_aside(events: Events) -> int:
    """How many of the source's rows are no part of any event."""
    checks = [check for check, effect in EFFECTS.items() if effect.startswith("Set aside")]
    return int(_count(events, checks).sum())


def report(events: Events) -> Result:
    origin = events.origin
    rows = list(zip(EFFECTS, _count(events, EFFECTS).tolist(), EFFECTS.values(), strict=True))
    rows.append(("empty traces", origin.empty_traces, "XES traces with no events. Not cases."))
    checks, counts, effects = zip(*rows, strict=True)
    shares = np.array(counts) / max(origin.row_count, 1)
    return Result(pa.table({"check": checks, "rows": counts, "share": shares, "effect": effects}))


def _source_rows(share: Events, check: str, find: Finder | None) -> pa.Table:
    rows, origin = _rows(share, check, find).astype(np.int64), share.origin
    columns = {name: coding.plain(origin.column(name)).take(rows) for name in origin.table.names}
    numbers = rows if origin.numbers is None else origin.numbers[rows]
    return pa.table([numbers + 1, *columns.values()], ["source_row", *columns])


def rows_behind(events: Events, check: str) -> Result:
    if check not in EFFECTS:
        raise ProcessError(f"There is no check `{check}`.", hint=suggest(check, EFFECTS, "checks"))
    find = _finders(events, [check])[check]
    table = pa.concat_tables(events.shares.gather(_source_rows, check, find))
    table = table.take(np.argsort(table[0].to_numpy()))
    return Result(pa.table(dict(zip(table.column_names, table.columns, strict=True))))
